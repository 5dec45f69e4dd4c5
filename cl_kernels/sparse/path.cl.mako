## What the kernels of `out = matrix @ x` share. The matrix is in CSR form, with at least one entry.
## `x` and `out` are contiguous, and have `width` columns.
##
## The path lists each row's entries and then a mark for its end, so an empty row is one step:
##
##   e e e | | e e e e e e e e e e e e | e |
##   -tile 0-- -tile 1-- -tile 2-- -tile 3--
##
## It is cut into tiles of `tile_size` steps, which all cost the same. `starts[tile]` is the number
## of marks before a tile, and so its first row. For each mark that it holds, a tile writes its part
## of that row's sum to `out`. The sum of what follows its last mark goes to its row of `carries`.

<%def name="parameters()" filter="trim">
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("carries", "", "restrict")},
    ${memory.parameter("starts")}, ${memory.parameter("indptr")},
    ${memory.parameter("indices", "const", "restrict")},
    ${memory.parameter("data", "const", "restrict")}, ${memory.parameter("x", "const", "restrict")},
    index_t entries, index_t width, index_t tiles, index_t tile_size
</%def>

## Declares the pointers, and the rows and entries of `tile`. `last_row` does not end in it.
<%def name="enter(t, position)" filter="trim">
    ${memory.pointers(out=t, carries=t, indptr=position, indices=position, data=t, x=t)}
    ${memory.pointers(starts="long")}
    const index_t first_row = starts[tile], last_row = starts[tile + 1];
    const index_t first = tile * tile_size - first_row;
    const index_t end = min((tile + 1) * tile_size - last_row, entries);
</%def>
