## Replaces each of `count` tickets by the index of the first running total that exceeds it.
## The `length` totals ascend, and the last exceeds every ticket. All are contiguous ulong.
##
##   group_size, units_per_item
##
## Launch any number of groups: they stride over `turns`, which must cover every ticket.
<%namespace name="memory" file="/lib/memory.cl.mako"/>
KERNEL(${group_size}) random_pick(
    ${memory.parameter("tickets", "")}, ${memory.parameter("totals")},
    index_t count, index_t length, index_t turns)
{
    global ulong *tickets = (global ulong *)(tickets_buffer + tickets_offset);
    global const ulong *totals = (global const ulong *)(totals_buffer + totals_offset);
    for (uindex_t turn = get_group_id(0); turn < turns; turn += get_num_groups(0))
    for (int step = 0; step < ${units_per_item}; step++) {
        const index_t at = (turn * ${units_per_item} + step) * ${group_size} + get_local_id(0);
        if (at >= count) break;
        const ulong ticket = tickets[at];
        index_t first = 0;
        for (index_t left = length; left > 1; left -= left / 2)
            first += totals[first + left / 2 - 1] <= ticket ? left / 2 : 0;
        tickets[at] = first;
    }
}
