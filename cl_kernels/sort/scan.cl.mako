## Replaces each entry of a line by the sum of those before it; see radix.cl.mako. The lines in
## `table` have few `entries`, and their whole sums go to `sums`.
##
##   group_size
##
## Launch a group per line.
<%namespace name="radix" file="radix.cl.mako"/>
KERNEL(${group_size}) scan_lines(
    ${memory.parameter("table", "")}, ${memory.parameter("sums", "")}, index_t entries)
{
    ## The stale counts of a skipped pass may overflow.
    global uindex_t *line =
        (global uindex_t *)(table_buffer + table_offset) + get_group_id(0) * entries;
    const int item = get_local_id(0);
    const index_t share = (entries + ${group_size - 1}) / ${group_size};
    const index_t begin = item * share, end = min(begin + share, entries);
% if group_size == 1:
    uindex_t next = 0;
% else:
    local uindex_t partial[${2 * group_size}];
    uindex_t sum = 0;
    for (index_t k = begin; k < end; k++) sum += line[k];
    ${radix.group_scan("uindex_t", group_size)}
    uindex_t next = before;
% endif
    for (index_t k = begin; k < end; k++) {
        const uindex_t entry = line[k];
        line[k] = next;
        next += entry;
    }
    global uindex_t *sums = (global uindex_t *)(sums_buffer + sums_offset);
    if (item == 0) sums[get_group_id(0)] = ${"next" if group_size == 1 else "total"};
}
