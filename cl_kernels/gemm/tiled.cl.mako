## A batch of matrix products, portable GPU form. tiles.cl.mako lists the parameters.
##
##                 tile.columns
##                +------------+  b: tile.depth lines at a time
##      depth     +------------+
##     +--+       +------------+  A group computes one tile. Slices of a and b pass through two
##     |a |  rows |  ..    ..  |  local buffers: while one is multiplied, the next slice waits in
##     |  |       |  ..    ..  |  registers. A work item sums item_rows x item_columns results,
##     +--+       +------------+  in squares of `fragment`, spread evenly over the tile.
<%namespace name="tiles" file="/gemm/tiles.cl.mako"/>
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
%>
<%def name="fetch(is_first)">
% for side in (a, b):
    <%
        source, wide = lib.type(side.dtype, side.lanes), lib.type(sum_dtype, side.lanes)
        cast = "" if source == wide else lib.op("cast", source, result=wide)
        if side.is_conjugated:  # then the source has the sums' dtype
            cast = lib.op("conj", wide)
    %>
    % for load in side.loads(tile):
        if (${side.name}_loads${load}${f" && {side.name}_k{load} < first_depth" * is_first}) {
            ${tiles.address(side, load)}
            ${side.name}_next${load} = ${cast}(${lib.helper("memory", "load", source, "aligned")}(from, 1, ${side.lanes}));
        }
    % endfor
% endfor
        ${tiles.advance(is_first)}
</%def>
<%def name="stage(buffer)">
% for side in (a, b):
    <% name, pitch = side.name, side.size(tile) + padding %>
    % for load in side.loads(tile):
        if (${name}_loads${load})
            ${lib.helper("memory", "store", lib.type(sum_dtype, side.lanes), "aligned", "local")}(
                ${name}_slices + ${buffer} * ${tile.depth * pitch} + ${name}_k${load} * ${pitch} + ${name}_outer${load},
                ${pitch if side.along_depth else 1}, ${side.lanes}, ${name}_next${load});
    % endfor
% endfor
</%def>
KERNEL(${tile.group_size}) gemm_tiled(${tiles.parameters()})
{
    ${tiles.begin()}
% for side in (a, b):
    <% wide = lib.type(sum_dtype, side.lanes) %>
    local ${t.stored} ${side.name}_slices[${2 * tile.depth * (side.size(tile) + padding)}] __attribute__((aligned(16)));
    % for load in side.loads(tile):
    ${wide} ${side.name}_next${load} = ${lib.helper("values", "zero", wide)}();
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

    ${tiles.write(fragment, [
        (row // fragment * fragment * items_down + row % fragment, column * fragment * items_across, f"sum{row}_{column}")
        for row in range(tile.item_rows) for column in range(tile.item_columns // fragment)
    ])}
}
