## What the kernels of banded systems share. An item takes one column of the right-hand sides, so
## it repeats its neighbours' work on the matrix and needs nothing from them.

## A loop with constant bounds. Unrolling it keeps small private arrays in registers.
<%def name="each(name, start, stop)" filter="trim">
${'_Pragma("unroll") ' * is_unrolled}for (int ${name} = ${start}; ${name} < ${stop}; ${name}++)
</%def>

## Declares `work`: this item's room for `height` rows of `width` values. The values of a group's
## items alternate in memory, so that they move together.
<%def name="own_work(t, height, width)" filter="trim">
${memory.pointer("work", t)}
    work += (index_t)get_group_id(0) * ${height} * ${width * group_size} + get_local_id(0);
</%def>

<%def name="kept(row, width, entry)" filter="trim">
work + ((${row}) * ${width} + ${entry}) * ${group_size}
</%def>
