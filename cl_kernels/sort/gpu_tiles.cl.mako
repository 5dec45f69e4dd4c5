## Sorts each tile of each row in local memory, GPU form; see order.cl.mako and staged.cl.mako.
##
##   per_item, group_size: a tile has their product of elements
##
## A row takes 2^`row_shift` items: a whole group if it is long, so launch a group per tile; or
## fewer, and then a group sorts `group_size >> row_shift` rows side by side.
<%namespace name="order" file="order.cl.mako"/>
<%namespace name="tile" file="staged.cl.mako"/>
${order.order(dtype)}
${order.split("local", "int")}
<%def name="each_slot()">
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++) {
        const int slot = k * ${group_size} + item, line = slot / ${per_item} >> row_shift;
        const int place = slot - (line * ${per_item} << row_shift);
        if (place < count && first_row + line < rows) {
            const index_t at = (first_row + line) * length + column + place;
            ${caller.body()}
        }
    }
</%def>
KERNEL(${group_size}) sort_tiles(${order.parameters(positions)}, int row_shift)
{
    ${order.pointers(positions)}
    ${tile.declare(positions, per_item, group_size)}
    const index_t band = (index_t)get_group_id(0) / tiles_per_row,
        first_row = band * (${group_size} >> row_shift);
    const index_t column =
        ((index_t)get_group_id(0) - band * tiles_per_row) * ${per_item * group_size};
    const int count = min((index_t)${per_item * group_size}, length - column);
    <%self:each_slot>staged[slot] = source[at];</%self:each_slot>
    barrier(CLK_LOCAL_MEM_FENCE);

    const int rank = item & ((1 << row_shift) - 1);
    const int held = first_row + (item >> row_shift) < rows ? count - rank * ${per_item} : 0;
    if (held > 0) {
% for k in range(per_item):
        own[${k}] = staged[item * ${per_item} + min(${k}, held - 1)];
    % if positions:
        own_positions[${k}] = column + rank * ${per_item} + ${k};
    % endif
% endfor
        ## Odd-even transposition: swapping only neighbours keeps ties in order.
% for k in [k for turn in range(per_item) for k in range(turn % 2, per_item - 1, 2)]:
        {
            const bool swaps = (${k + 1} < held) & precedes(own[${k + 1}], own[${k}], descending);
    % for array, kind in [("own", "value_t"), ("own_positions", "index_t")][: 1 + positions]:
            const ${kind} ${array}_low = swaps ? ${array}[${k + 1}] : ${array}[${k}];
            ${array}[${k + 1}] = swaps ? ${array}[${k}] : ${array}[${k + 1}];
            ${array}[${k}] = ${array}_low;
    % endfor
        }
% endfor
    }
    ${tile.publish(positions, per_item)}

    for (int level = 0; level < row_shift; level++) {
        const int width = ${per_item} << level, rank_in_pair = rank & ((2 << level) - 1);
        const int rest = count - (rank - rank_in_pair) * ${per_item};
        const int left = min(width, rest), right = min(width, rest - left);
        const int start = (item - rank_in_pair) * ${per_item}, skipped = rank_in_pair * ${per_item};
        ${tile.merge(positions, per_item, "start", "left", "right", "skipped")}
        ${tile.publish(positions, per_item)}
    }
    <%self:each_slot>
        ${order.write(positions, "at", "staged[slot]", "staged_positions[slot]")}
    </%self:each_slot>
}
