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
<%
    t = lib.type(sum_dtype)
    fragment = min(max(16 // sum_dtype.itemsize, 1), tile.item_rows, tile.item_columns)
    fragment_t = lib.type(sum_dtype, fragment)
    padding = 16 // sum_dtype.itemsize
    items_down, items_across = tile.rows // tile.item_rows, tile.columns // tile.item_columns
    ## Each 32 neighbouring items form a block of 4 x 8, so that they read few distinct fragments.
    block_across = min(8, items_across)
    block_down = min(4, items_down)
    blocks_across = items_across // block_across
    fragments_down, fragments_across = tile.item_rows // fragment, tile.item_columns // fragment
    ## From one of an item's fragments to its next.
    row_gap, column_gap = fragment * items_down, fragment * items_across
    a_pitch, b_pitch = tile.rows + padding, tile.columns + padding
%>
<%def name="fetch(is_first)">
% for side in (a, b):
    <%
        source, wide = lib.type(side.dtype, side.lanes), lib.type(sum_dtype, side.lanes)
        # A conjugated source has the sums' dtype.
        cast = lib.op("conj", wide) if side.is_conjugated else lib.cast(source, wide)
        read = lib.helper("memory", "load", source, "aligned")
    %>
    % for load in side.loads(tile):
        if (${side.name}_loads${load}${f" && {side.name}_k{load} < first_depth" * is_first}) {
            ${tiles.address(side, load, "" if is_first else "taps[buffer]")}
            ${side.name}_next${load} = ${cast}(${read}(from, 1, ${side.lanes}));
        }
    % endfor
% endfor
        ${tiles.advance(is_first)}
</%def>
<%def name="stage(buffer)">
% for side in (a, b):
    <%
        name, pitch = side.name, side.size(tile) + padding
        store = lib.helper("memory", "store", lib.type(sum_dtype, side.lanes), "aligned", "local")
        start = f"{name}_slices + {buffer} * {tile.depth * pitch}"
    %>
    % for load in side.loads(tile):
        if (${name}_loads${load})
            ${store}(
                ${start} + ${name}_k${load} * ${pitch} + ${name}_outer${load},
                ${pitch if side.along_depth else 1}, ${side.lanes}, ${name}_next${load});
    % endfor
% endfor
</%def>
KERNEL(${tile.group_size}) gemm_tiled(${tiles.parameters()})
{
    ${tiles.begin()}
% for side in (a, b):
    <%
        wide = lib.type(sum_dtype, side.lanes)
        slice_size = tile.depth * (side.size(tile) + padding)
    %>
    local ${t.stored} ${side.name}_slices[${2 * slice_size}] __attribute__((aligned(16)));
    % for load in side.loads(tile):
    ${wide} ${side.name}_next${load} = ${lib.helper("values", "zero", wide)}();
    % endfor
% endfor
% if window_ranks:
    local index_t taps[2][${tile.depth}] __attribute__((aligned(16)));
% endif

    const int block = item / ${block_down * block_across};
    const int item_y = block / ${blocks_across} * ${block_down}
        + item / ${block_across} % ${block_down};
    const int item_x = block % ${blocks_across} * ${block_across} + item % ${block_across};
    const int own_row = item_y * ${fragment}, own_column = item_x * ${fragment};
<% zero = lib.helper("values", "zero", fragment_t) %>
% for row in range(tile.item_rows):
    % for column in range(fragments_across):
    ${fragment_t} sum${row}_${column} = ${zero}();
    % endfor
% endfor

    ${fetch(True)}
    int buffer = 0;
    for (index_t slices_left = (own_depth - 1) / ${tile.depth}; slices_left >= 0; slices_left--) {
        ${stage("buffer")}
% if window_ranks:
        for (int k = item; k < ${tile.depth} && slices_left > 0; k += ${tile.group_size}) {
            ${tiles.tap("k")}
            taps[buffer][k] = b_tap;
        }
% endif
        barrier(CLK_LOCAL_MEM_FENCE);
        if (slices_left > 0) {
            ${fetch(False)}
        }
        local const ${t.stored} *a_line = a_slices + buffer * ${tile.depth * a_pitch} + own_row;
        local const ${t.stored} *b_line = b_slices + buffer * ${tile.depth * b_pitch} + own_column;
        <%
            read = lib.helper("memory", "load", fragment_t, "aligned", "local")
            multiply_add = lib.op("multiply_add", fragment_t, fragment_t, fragment_t)
            splat = lib.helper("values", "splat", fragment_t)
        %>
        #pragma unroll
        for (int k = 0; k < ${tile.depth}; k++) {
% for row in range(fragments_down):
            const ${fragment_t} a${row} =
                ${read}(a_line + k * ${a_pitch} + ${row * row_gap}, 1, ${fragment});
% endfor
% for column in range(fragments_across):
            const ${fragment_t} b${column} =
                ${read}(b_line + k * ${b_pitch} + ${column * column_gap}, 1, ${fragment});
% endfor
% for row in range(tile.item_rows):
    <% factor = capture(values.part, fragment_t, f"a{row // fragment}", row % fragment) %>
    % for column in range(fragments_across):
            <% total = f"sum{row}_{column}" %>
            ${total} = ${multiply_add}(${splat}(${factor}), b${column}, ${total});
    % endfor
% endfor
        }
        buffer ^= 1;
    }

    ${tiles.write(fragment, [
        (row // fragment * row_gap + row % fragment, column * column_gap, f"sum{row}_{column}")
        for row in range(tile.item_rows) for column in range(fragments_across)
    ])}
}
