## Counts the digits in each tile; see radix.cl.mako.
##
##   dtype, group_size
##   tile: elements in a tile
##
## Launch a group per tile.
<%namespace name="order" file="order.cl.mako"/>
<%namespace name="radix" file="radix.cl.mako"/>
${order.order(dtype)}
KERNEL(${group_size}) count_digits(
    ${memory.parameter("table", "")}, ${memory.parameter("source")},
    index_t length, index_t tiles_per_row, int descending, int digit_shift)
{
    global const value_t *source = (global const value_t *)(source_buffer + source_offset);
    ${radix.this_tile(tile)}
% if group_size == 1:
    int counts[256] = {0};
    for (int k = 0; k < count; k++) counts[${radix.digit("source[start + k]")}]++;
    for (int digit = 0; digit < 256; digit++) ${radix.entry("digit")} = counts[digit];
% else:
    local int counts[256];
    const int item = get_local_id(0);
    for (int digit = item; digit < 256; digit += ${group_size}) counts[digit] = 0;
    % for first in range(0, tile, group_size):
    const value_t value${first} = source[start + min(${first} + item, count - 1)];
    % endfor
    barrier(CLK_LOCAL_MEM_FENCE);
    % for first in range(0, tile, group_size):
    if (${first} + item < count) atomic_inc(counts + ${radix.digit(f"value{first}")});
    % endfor
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int digit = item; digit < 256; digit += ${group_size})
        ${radix.entry("digit")} = counts[digit];
% endif
}
