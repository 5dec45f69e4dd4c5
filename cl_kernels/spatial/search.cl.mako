## Searches a k-d tree, with one work item for each of `count` queries.
##
## The tree is complete: node 1 is its root, node n has the children 2n and 2n + 1, and the leaves
## are the nodes from `leaves` on. Leaf number i holds `leaf_size` of the `size` points, from place
## i * leaf_size. `points` has a row of `pitch` for each axis, and `labels` their first indices. A
## node's row of `boxes` has its least coordinates and then its negated greatest ones, or infinities
## if it is empty. `queries` has a row for each point, and the items take them in `order`.
##
##   task:        "locate" writes to `found` the leaf that lies nearest
##                "nearest" writes the `k` least distances below `radii[0]` to `distances`, in
##                order, and their labels to `found`
##                "count" writes to `found` how many points lie within the query's own radius
##                "list" writes their labels to `found`, before the place that `ends` has for it
##   only_later:  whether the queries are the tree's own points, which look only at later places
##   norm:        1, 2, "max", or "power" for the argument `power`
##   axes:        the number of coordinates, or 0 to take the argument `any_axes`
##   capacity:    at least `k` to keep the neighbours in private memory, or 0
##   is_periodic: whether axes wrap around at `periods`, which is infinite for those that do not
##   is_ordered:  whether `order` is used
##   dtype, group_size
<%
    t, d = lib.type(dtype), axes or "any_axes"
    unroll = "#pragma unroll" if axes else ""

    # Distances are compared as sums of powers, without their root.
    def raised(x):
        return {2: f"{x} * {x}", "power": f"pow({x}, power)"}.get(norm, x)

    def fold(total, x):
        if norm == "max":
            return f"{total} = {x} > {total} ? {x} : {total}"
        return f"{total} += {raised(x)}"
%>
## Declares `name`, the distance to the nearest point of a node's box, or to the furthest. Rounding
## is monotonic, so these bound the rounded distances of its points.
<%def name="to_box(t, d, unroll, fold, name, node, is_furthest=False)">
        ${t} ${name} = 0;
        ${unroll}
        for (int axis = 0; axis < ${d}; axis++) {
            const ${t} below = boxes[(${node}) * 2 * ${d} + axis] - x[axis];
            const ${t} above = boxes[((${node}) * 2 + 1) * ${d} + axis] + x[axis];
            const ${t} across = -(below < above ? below : above);
% if is_furthest:
            const ${t} gap = across;
% else:
            ${t} gap = below > above ? below : above;
    % if is_periodic:
            gap = periods[axis] - across < gap ? periods[axis] - across : gap;
    % endif
            gap = gap > 0 ? gap : 0;
% endif
            ${fold(name, "gap")};
        }
</%def>

## Puts (distance, place) at the top of a heap of `length`, whose top is its greatest, and sifts it.
<%def name="sift(length)">
            int hole = 0;
            for (int child = 1; child < ${length}; child = 2 * hole + 1) {
                child += child + 1 < ${length} && best[child + 1] > best[child];
                if (!(best[child] > distance)) break;
                best[hole] = best[child];
                places[hole] = places[child];
                hole = child;
            }
            best[hole] = distance;
            places[hole] = place;
</%def>

KERNEL(${group_size}) search_tree(
    ${memory.parameter("found", "")},
% if task == "nearest":
    ${memory.parameter("distances", "")},
% endif
% for name in ("points", "labels", "boxes", "periods", "queries", "order", "radii", "ends"):
    ${memory.parameter(name)},
% endfor
    ${t} power, index_t count, index_t size, index_t pitch, index_t leaves, index_t leaf_size,
    int any_axes, int k, int radius_step)
{
    ${memory.pointers(found=label_dtype, points=t, boxes=t, periods=t, queries=t, radii=t)}
    ${memory.pointers(labels=label_dtype, order=label_dtype, ends=label_dtype)}
    if (get_global_id(0) >= count) return;
    const index_t query = ${"order[get_global_id(0)]" if is_ordered else "get_global_id(0)"};
% if axes:
    ${t} x[${axes}];
    #pragma unroll
    for (int axis = 0; axis < ${axes}; axis++) x[axis] = queries[query * ${axes} + axis];
% else:
    global const ${t} *x = queries + query * any_axes;
% endif
    index_t node = 1;
% if task == "locate":
    while (node < leaves) {
        ${to_box(t, d, unroll, fold, "to_left", "2 * node")}
        ${to_box(t, d, unroll, fold, "to_right", "2 * node + 1")}
        node = 2 * node + (to_right < to_left);
    }
    found[query] = node;
% else:
    const ${t} radius = radii[query * radius_step];
    ${t} bound = radius < 0 ? -1 : ${raised("radius")};
    % if task == "nearest":
    ${memory.pointers(distances=t)}
        % if capacity:
    ${t} best[${capacity}];
    index_t places[${capacity}];
        % else:
    global ${t} *best = distances + query * k;
    global long *places = found + query * k;
        % endif
    for (int n = 0; n < k; n++) {
        best[n] = bound;
        places[n] = size;
    }
    % else:
    long tally = 0;
    % endif
    <% within = "<" if task == "nearest" else "<=" %>
    ## In place of a stack, bit i of `trail` says that the sibling of the i-th ancestor is due.
    ## `is_near` says whether the node's box reaches within the bound.
    uindex_t trail = 0;
    bool is_near = true;
    while (true) {
    % if task == "nearest":
        while (is_near && node < leaves) {
            ${to_box(t, d, unroll, fold, "to_left", "2 * node")}
            ${to_box(t, d, unroll, fold, "to_right", "2 * node + 1")}
            node = 2 * node + (to_right < to_left);
            is_near = to_left < bound || to_right < bound;
            trail = 2 * trail + (to_left < bound && to_right < bound);
        }
        const index_t start = (node - leaves) * leaf_size, stop = min(start + leaf_size, size);
    % else:
        ## The node holds the points from `start` to `stop`.
        const int height = clz(node) - clz(leaves);
        index_t start = ((node << height) - leaves) * leaf_size;
        const index_t stop = min(start + (leaf_size << height), size);
        % if only_later:
        start = max(start, query + 1);
        % endif
        is_near = is_near && start < stop;
        ${to_box(t, d, unroll, fold, "furthest", "node", True)}
        if (is_near && furthest <= bound) {
        % if task == "list":
            for (index_t place = start; place < stop; place++)
                found[ends[query] - ++tally] = labels[place];
        % else:
            tally += stop - start;
        % endif
            is_near = false;
        }
        if (is_near && node < leaves) {
            node = 2 * node;
            trail = 2 * trail + 1;
            ${to_box(t, d, unroll, fold, "to_left", "node")}
            is_near = to_left <= bound;
            continue;
        }
    % endif
        if (is_near) for (index_t place = start; place < stop; place++) {
            ${t} distance = 0;
            ${unroll}
            for (int axis = 0; axis < ${d}; axis++) {
                ${t} gap = fabs(points[axis * pitch + place] - x[axis]);
    % if is_periodic:
                gap = periods[axis] - gap < gap ? periods[axis] - gap : gap;
    % endif
                ${fold("distance", "gap")};
            }
            if (!(distance ${within} bound)) continue;
    % if task == "nearest":
            ${sift("k")}
            bound = best[0];
    % elif task == "list":
            found[ends[query] - ++tally] = labels[place];
    % else:
            tally++;
    % endif
        }
        if (!trail) break;
        const int rise = popcount((trail & -trail) - 1);
        node = (node >> rise) ^ 1;
        trail = (trail >> rise) ^ 1;
        ${to_box(t, d, unroll, fold, "to_sibling", "node")}
        is_near = to_sibling ${within} bound;
    }
    % if task == "count":
    found[query] = tally;
    % elif task == "nearest":
    ## Takes the greatest from the heap, until it is empty.
    for (int last = k - 1; last >= 0; last--) {
        const ${t} greatest = best[0], distance = best[last];
        const index_t taken = places[0], place = places[last];
        ${sift("last")}
        <% roots = {2: "sqrt(greatest)", "power": "pow(greatest, 1 / power)"} %>
        distances[query * k + last] = taken < size ? ${roots.get(norm, "greatest")} : INFINITY;
        found[query * k + last] = taken < size ? labels[taken] : size;
    }
    % endif
% endif
}
