## A batch of matrix products, GPU form.
##
##                 tile.columns
##                +------------+  b: tile.depth lines at a time
##      depth     +------------+
##     +--+       +------------+  A group computes one tile. Slices of a and b pass through two
##     |a |  rows |  ..    ..  |  local buffers: while one is multiplied, the next slice waits in
##     |  |       |  ..    ..  |  registers. A work item sums item_rows x item_columns results,
##     +--+       +------------+  in squares of `fragment`, spread evenly over the tile.
##
##   tile:      a Tile of devices.toml
##   a, b:      a Loader each. Both are seen as (outer, depth): rows of a, columns of b
##   sum_dtype: the type of the sums, and of the local buffers
##   finish:    an expression of the sum, the output's old value if `reads_output`, and `scalars`
##   triangle:  "upper" or "lower" skips the tiles that lie wholly outside it
##   window_ranks: if given, b is an image, and its loader does the im2col. Element (outer, k) is
##              at the offset of `outer` in the nest `pixel` plus that of k in the nest `tap`
##   out, batch_rank
##
## Launch tiles_down * tiles_across groups for each split of the depth, for each matrix. Each
## split writes its own output, `out_split_stride` apart. Needs a depth of at least 1.
<%namespace name="loops" file="/lib/loops.cl.mako"/>
<%namespace name="io" file="/lib/operands.cl.mako"/>
<%namespace name="memory" file="/lib/memory.cl.mako"/>
<%namespace name="values" file="/lib/values.cl.mako"/>
<%
    t = lib.type(sum_dtype)
    fragment = min(max(16 // sum_dtype.itemsize, 1), tile.item_rows, tile.item_columns)
    fragment_t = lib.type(sum_dtype, fragment)
    padding = 16 // sum_dtype.itemsize
    items_down, items_across = tile.rows // tile.item_rows, tile.columns // tile.item_columns
    ## Each 32 neighbouring items form a block of 4 x 8, so that they read few distinct fragments.
    block_across = min(8, items_across)
    block_down = min(4, items_down)
    sides = [("a", a, tile.rows, "rows", "first_row"), ("b", b, tile.columns, "columns", "first_column")]
    band = 8

    def loads(loader, size):
        return range(-(-size * tile.depth // (loader.lanes * tile.group_size)))
%>
## Where this item's load number `load` lies in a slice. With more items than elements, some
## stay idle.
<%def name="place(name, loader, size, load)">
<%
    packs = (tile.depth if loader.along_depth else size) // loader.lanes
    fast, slow = ("k", "outer") if loader.along_depth else ("outer", "k")
    fits = size * tile.depth >= loader.lanes * tile.group_size
%>
    % if tile.group_size % packs == 0:
    const int ${name}_${fast}${load} = item % ${packs} * ${loader.lanes}, ${name}_${slow}${load} = item / ${packs} + ${load * tile.group_size // packs};
    % else:
    const int ${name}_${fast}${load} = (item + ${load * tile.group_size}) % ${packs} * ${loader.lanes}, ${name}_${slow}${load} = (item + ${load * tile.group_size}) / ${packs};
    % endif
    const bool ${name}_loads${load} = ${"true" if fits else f"item < {size * tile.depth // loader.lanes}"};
</%def>
<%def name="fetch(is_first)">
% for name, loader, size, _, _ in sides:
    <%
        source, wide = lib.type(loader.dtype, loader.lanes), lib.type(sum_dtype, loader.lanes)
        cast = "" if source == wide else lib.op("cast", source, result=wide)
        if loader.is_conjugated:  # then the source has the sums' dtype
            cast = lib.op("conj", wide)
    %>
    % for load in loads(loader, size):
        if (${name}_loads${load}${f" && {name}_k{load} < first_depth" * is_first}) {
        % if name == "b" and window_ranks:
            ${loops.locate("tap", window_ranks[1], ["b"], f"next_k + b_k{load}")}
            global const ${source.stored} *from = b + (b_at${load} + b_tap);
        % else:
            global const ${source.stored} *from = ${name} + ${name}_at${load};
        % endif
            ${name}_next${load} = ${cast}(${lib.helper("memory", "load", source, "aligned")}(from, 1, ${loader.lanes}));
        }
    % endfor
        ${name} += ${"first_depth" if is_first else tile.depth} * ${"1" if loader.along_depth and loader.lanes > 1 else name + "_depth_stride"};
% endfor
% if window_ranks:
        next_k += ${"first_depth" if is_first else tile.depth};
% endif
</%def>
<%def name="stage(buffer)">
% for name, loader, size, _, _ in sides:
    <% wide = lib.type(sum_dtype, loader.lanes) %>
    % for load in loads(loader, size):
        if (${name}_loads${load})
            ${lib.helper("memory", "store", wide, "aligned", "local")}(
                ${name}_slices + ${buffer} * ${tile.depth * (size + padding)} + ${name}_k${load} * ${size + padding} + ${name}_outer${load},
                ${size + padding if loader.along_depth else 1}, ${loader.lanes}, ${name}_next${load});
    % endfor
% endfor
</%def>
KERNEL(${tile.group_size}) gemm_tiled(
    ${memory.parameter("out", "")}, ${memory.parameter("a")}, ${memory.parameter("b")},
    ${io.parameters(scalars)}
    ${loops.parameters("batch", batch_rank, ["out", "a", "b"])}
% for nest, rank in zip(("pixel", "tap"), window_ranks or ()):
    ${loops.parameters(nest, rank, ["b"])}
% endfor
    index_t a_outer_stride, index_t a_depth_stride, index_t b_outer_stride, index_t b_depth_stride,
    index_t out_row_stride, index_t out_column_stride, index_t out_split_stride, int out_is_aligned,
    index_t rows, index_t columns, index_t depth, index_t depth_per_split, int splits,
    int tiles_down, int tiles_across)
{
    ${memory.pointer("out", lib.type(out.dtype), "")}
    const int item = get_local_id(0);
    int group = get_group_id(0);
    const int tile = group % (tiles_down * tiles_across);
    group /= tiles_down * tiles_across;
    const int split = group % splits;
    ${loops.locate("batch", batch_rank, ["out", "a", "b"], "group / splits")}
    ## Tiles go down bands of rows, so that the groups in flight share their operands in the cache.
    const int band_top = tile / (${band} * tiles_across) * ${band}, in_band = tile - band_top * tiles_across;
    const int band_height = min(${band}, tiles_down - band_top);
    const index_t first_row = (index_t)(band_top + in_band % band_height) * ${tile.rows};
    const index_t first_column = (index_t)(in_band / band_height) * ${tile.columns};
% if triangle == "upper":
    if (first_row >= first_column + ${tile.columns}) return;
% elif triangle == "lower":
    if (first_column >= first_row + ${tile.rows}) return;
% endif

    const index_t first_k = split * depth_per_split, own_depth = min(depth_per_split, depth - first_k);
% if window_ranks:
    index_t next_k = first_k;
% endif
    ## The first slice is the short one, which keeps the main loop free of bounds checks.
    const int first_depth = (own_depth - 1) % ${tile.depth} + 1;
% for name, loader, size, extent, first in sides:
    ${memory.pointer(name, lib.type(loader.dtype))}
    ${name} += ${name}_batch + first_k * ${name}_depth_stride;
    local ${t.stored} ${name}_slices[${2 * tile.depth * (size + padding)}] __attribute__((aligned(16)));
    % for load in loads(loader, size):
    ${place(name, loader, size, load)}
    ## Beyond the edge, read the last line again: those sums are never written.
        % if name == "b" and window_ranks:
    index_t b_at${load};
    {
        ${loops.locate("pixel", window_ranks[0], ["b"], f"min(first_column + b_outer{load}, columns - 1)")}
        b_at${load} = b_pixel;
    }
        % else:
    const index_t ${name}_at${load} = min(${first} + ${name}_outer${load}, (${extent} - 1) & ${-1 if loader.along_depth else -loader.lanes}) * ${name}_outer_stride
        + ${name}_k${load} * ${name}_depth_stride;
        % endif
    ${lib.type(sum_dtype, loader.lanes)} ${name}_next${load} = ${lib.helper("values", "zero", lib.type(sum_dtype, loader.lanes))}();
    % endfor
% endfor

    const int block = item / ${block_down * block_across};
    const int own_row = (block / ${items_across // block_across} * ${block_down} + item / ${block_across} % ${block_down}) * ${fragment};
    const int own_column = (block % ${items_across // block_across} * ${block_across} + item % ${block_across}) * ${fragment};
% for row in range(tile.item_rows):
    ${fragment_t} ${", ".join(f"sum{row}_{column} = {lib.helper('values', 'zero', fragment_t)}()" for column in range(tile.item_columns // fragment))};
% endfor

    ${fetch(True)}
    int buffer = 0;
    for (index_t slices_left = (own_depth - 1) / ${tile.depth}; slices_left >= 0; slices_left--) {
        ${stage("buffer")}
        barrier(CLK_LOCAL_MEM_FENCE);
        if (slices_left > 0) {
            ${fetch(False)}
        }
        local const ${t.stored} *a_line = a_slices + buffer * ${tile.depth * (tile.rows + padding)} + own_row;
        local const ${t.stored} *b_line = b_slices + buffer * ${tile.depth * (tile.columns + padding)} + own_column;
        <% read = lib.helper("memory", "load", fragment_t, "aligned", "local") %>
        #pragma unroll
        for (int k = 0; k < ${tile.depth}; k++) {
% for row in range(tile.item_rows // fragment):
            const ${fragment_t} a${row} = ${read}(a_line + k * ${tile.rows + padding} + ${row * fragment * items_down}, 1, ${fragment});
% endfor
% for column in range(tile.item_columns // fragment):
            const ${fragment_t} b${column} = ${read}(b_line + k * ${tile.columns + padding} + ${column * fragment * items_across}, 1, ${fragment});
% endfor
% for row in range(tile.item_rows):
    % for column in range(tile.item_columns // fragment):
            sum${row}_${column} = ${lib.op("multiply_add", fragment_t, fragment_t, fragment_t)}(
                ${lib.helper("values", "splat", fragment_t)}(${values.part(fragment_t, f"a{row // fragment}", row % fragment)}), b${column}, sum${row}_${column});
    % endfor
% endfor
        }
        buffer ^= 1;
    }

    out += out_batch + split * out_split_stride;
<% out_t = lib.type(out.dtype, fragment) %>
% for row in range(tile.item_rows):
    % for column in range(tile.item_columns // fragment):
    {
        const index_t row = first_row + own_row + ${row // fragment * fragment * items_down + row % fragment};
        const index_t column = first_column + own_column + ${column * fragment * items_across};
        if (row < rows && column < columns) {
            const int valid = min((index_t)${fragment}, columns - column);
            const index_t at = row * out_row_stride + column * out_column_stride;
            ${out_t} result;
            ${lib.evaluate(finish, fragment,
                           [f"sum{row}_{column}"] + [capture(io.read, x, fragment, "at", "out_column_stride", "valid") for x in (out,) * reads_output + scalars],
                           ["result"])}
            if (out_is_aligned && valid == ${fragment}) ${lib.helper("memory", "store", out_t, "aligned")}(out + at, 1, ${fragment}, result);
            else ${lib.helper("memory", "store", out_t, "unaligned")}(out + at, out_column_stride, valid, result);
        }
    }
    % endfor
% endfor
}
