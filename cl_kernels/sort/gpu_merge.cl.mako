## Merges neighbouring sorted runs of `width`, GPU form; see order.cl.mako and staged.cl.mako.
## A group finds the stretches of both runs that make up its tile of the result, and stages them.
##
##   per_item, group_size: a tile has their product of elements
##
## Launch a group per tile.
<%namespace name="order" file="order.cl.mako"/>
<%namespace name="tile" file="staged.cl.mako"/>
${order.order(dtype)}
${order.split("global", "index_t")}
${order.split("local", "int")}
KERNEL(${group_size}) merge_runs(${order.parameters(positions)}, index_t width)
{
    ${order.pointers(positions)}
    ${tile.declare(positions, per_item, group_size)}
    ${order.share_of_merge(per_item * group_size)}
    local index_t splits[2];
    for (int edge = item; edge < 2; edge += ${group_size})
        splits[edge] = global_split(source + pair, left, right, edge ? end : begin, descending);
    barrier(CLK_LOCAL_MEM_FENCE);

    const int count = end - begin, lefts = splits[1] - splits[0], rights = count - lefts;
    const index_t first_left = pair + splits[0], first_right = pair + left + (begin - splits[0]);
    ## All loads are issued before the first is waited for.
% for k in range(per_item):
    {
        const int slot = min(${k * group_size} + item, count - 1);
        const index_t at = slot < lefts ? first_left + slot : first_right + (slot - lefts);
        own[${k}] = source[at];
    % if positions:
        own_positions[${k}] = source_positions[at];
    % endif
    }
% endfor
% for k in range(per_item):
    staged[${k * group_size} + item] = own[${k}];
    % if positions:
    staged_positions[${k * group_size} + item] = own_positions[${k}];
    % endif
% endfor
    barrier(CLK_LOCAL_MEM_FENCE);

    const int skipped = item * ${per_item}, held = count - skipped;
    ${tile.merge(positions, per_item, "0", "lefts", "rights", "skipped")}
    ${tile.publish(positions, per_item)}
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++) {
        const int slot = k * ${group_size} + item;
        if (slot < count) {
            <% at = "pair + begin + slot" %>
            ${order.write(positions, at, "staged[slot]", "staged_positions[slot]")}
        }
    }
}
