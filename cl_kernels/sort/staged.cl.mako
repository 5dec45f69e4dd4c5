## The GPU forms' merge in local memory. A group holds a tile in `staged`, and each of its items
## holds `per_item` neighbouring elements in `own`. An odd `per_item` avoids bank conflicts.

<%def name="declare(positions, per_item, group_size)" filter="trim">
    local value_t staged[${per_item * group_size}];
    value_t own[${per_item}];
% if positions:
    local index_t staged_positions[${per_item * group_size}];
    index_t own_positions[${per_item}];
% endif
    const int item = get_local_id(0);
</%def>

## Fills `own` with `held` elements of the merge of two staged runs, which start at `start` and
## have `left` and `right` elements, after skipping `skipped` of it.
<%def name="merge(positions, per_item, start, left, right, skipped)" filter="trim">
    if (held > 0) {
        const int middle = ${start} + ${left}, stop = middle + ${right};
        const int from_left =
            local_split(staged + ${start}, ${left}, ${right}, ${skipped}, descending);
        int a = ${start} + from_left, b = middle + ${skipped} - from_left;
        value_t at_a = staged[min(a, stop - 1)], at_b = staged[min(b, stop - 1)];
        #pragma unroll
        for (int k = 0; k < ${per_item}; k++) {
            const bool takes_b = a >= middle || (b < stop && precedes(at_b, at_a, descending));
            const int taken = takes_b ? b++ : a++;
            own[k] = takes_b ? at_b : at_a;
% if positions:
            own_positions[k] = staged_positions[min(taken, stop - 1)];
% endif
            const value_t next = staged[min(taken + 1, stop - 1)];
            if (takes_b) at_b = next;
            else at_a = next;
        }
    }
</%def>

## Puts the `held` elements of `own` into the tile, between barriers.
<%def name="publish(positions, per_item)" filter="trim">
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++)
        if (k < held) {
            staged[item * ${per_item} + k] = own[k];
% if positions:
            staged_positions[item * ${per_item} + k] = own_positions[k];
% endif
        }
    barrier(CLK_LOCAL_MEM_FENCE);
</%def>
