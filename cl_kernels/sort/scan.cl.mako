## Replaces each entry of a line by the sum of those before it; see radix.cl.mako. Lines of
## `entries` lie in `table` from `first` on, and their whole sums go to `sums` and on.
##
##   group_size
##
## Launch a group per line.
<%namespace name="radix" file="radix.cl.mako"/>
KERNEL(${group_size}) scan_lines(
    ${memory.parameter("table", "")}, index_t first, index_t entries, index_t sums)
{
    global index_t *table = (global index_t *)(table_buffer + table_offset);
    global index_t *line = table + first + get_group_id(0) * entries;
    const int item = get_local_id(0);
    const index_t share = (entries + ${group_size - 1}) / ${group_size};
    const index_t begin = item * share, end = min(begin + share, entries);
% if group_size == 1:
    index_t next = 0;
% else:
    local index_t partial[${2 * group_size}];
    index_t sum = 0;
    for (index_t k = begin; k < end; k++) sum += line[k];
    ${radix.group_scan("index_t", group_size)}
    index_t next = before;
% endif
    for (index_t k = begin; k < end; k++) {
        const index_t entry = line[k];
        line[k] = next;
        next += entry;
    }
    if (item == 0) table[sums + get_group_id(0)] = ${"next" if group_size == 1 else "total"};
}
