## What the kernels of the radix sort share; see also order.cl.mako. A pass orders each row by one
## byte of the keys, lowest first, in three steps: count, scan (twice) and scatter.
##
## `table` holds index_t: from 0, a count for each (row, digit, tile), which the first scan turns
## into the count in the row's earlier tiles; from `totals`, a count for each (row, digit), which
## the second scan turns into the count of the row's lesser digits.

## For a launch of one group per tile: this tile's `count` elements, from `start` on.
<%def name="this_tile(tile)" filter="trim">
    global index_t *table = (global index_t *)(table_buffer + table_offset);
    const index_t row = (index_t)get_group_id(0) / tiles_per_row,
        number = (index_t)get_group_id(0) - row * tiles_per_row;
    const index_t column = number * ${tile}, start = row * length + column;
    const int count = min((index_t)${tile}, length - column);
</%def>

<%def name="digit(value)" filter="trim">
((uint)(key_of(${value}, descending) >> digit_shift) & 255)
</%def>

<%def name="entry(digit)" filter="trim">
table[(row * 256 + ${digit}) * tiles_per_row + number]
</%def>

## After both scans: where this tile's first element with `digit` goes.
<%def name="destination(digit)" filter="trim">
row * length + table[totals + row * 256 + ${digit}] + ${entry(digit)}
</%def>

## Declares `before` and `total`: the sums of `sum` over the group's earlier items, and over all.
## `partial` is a local array of twice the group's size.
<%def name="group_scan(kind, group_size)" filter="trim">
<% levels = group_size.bit_length() - 1 %>
    ${kind} running = sum;
% for level in range(levels + 1):
    partial[${level % 2 * group_size} + item] = running;
    barrier(CLK_LOCAL_MEM_FENCE);
    % if level < levels:
    if (item >= ${1 << level}) running += partial[${level % 2 * group_size} + item - ${1 << level}];
    % endif
% endfor
    <% last = levels % 2 * group_size + group_size - 1 %>
    const ${kind} before = running - sum, total = partial[${last}];
</%def>
