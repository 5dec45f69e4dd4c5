## What the GPU forms of the product share. A group computes one tile of one matrix, from slices
## of a and b that pass through local memory.
##
##   tile:      a tile of devices.toml
##   a, b:      a Loader each. Both are seen as (outer, depth): rows of a, columns of b
##   sum_dtype: the type of the sums
##   finish:    an expression of the sum, the output's old value if `reads_output` or else any
##       `extra` (one tensor, with strides of its own and no batch), and `scalars`
##   triangle:  "upper" or "lower" skips the tiles that lie wholly outside it
##   window_ranks: if given, b is an image, and its loader does the im2col. Element (outer, k) is
##              at the offset of `outer` in the nest `pixel` plus that of k in the nest `tap`
##   out, batch_rank
##
## There are tiles_down * tiles_across groups for each split of the depth, for each matrix, and a
## launch takes those from `first_group` on. Each split writes its own output, `out_split_stride`
## apart. Needs a depth of at least 1.
<%def name="parameters()" filter="trim">
    ${memory.parameter("out", "")}, ${memory.parameter("a")}, ${memory.parameter("b")},
    ${io.parameters(extra + scalars)}
    ${"index_t extra_row_stride, index_t extra_column_stride," * len(extra)}
    ${loops.parameters("batch", batch_rank, ["out", "a", "b"])}
% for nest, rank in zip(("pixel", "tap"), window_ranks or ()):
    ${loops.parameters(nest, rank, ["b"])}
% endfor
    index_t a_outer_stride, index_t a_depth_stride, index_t b_outer_stride, index_t b_depth_stride,
    index_t out_row_stride, index_t out_column_stride, index_t out_split_stride, int out_is_aligned,
    index_t rows, index_t columns, index_t depth, index_t depth_per_split, int splits,
    int tiles_down, int tiles_across
</%def>

## Finds the group's tile and its part of the depth, and this item's loads.
<%def name="begin()">
<% band = 8 %>
    const int item = get_local_id(0);
    int group = get_group_id(0);
    const int tile = group % (tiles_down * tiles_across);
    group /= tiles_down * tiles_across;
    const int split = group % splits;
    ${loops.locate("batch", batch_rank, ["out", "a", "b"], "group / splits")}
    ## Tiles go down bands of rows, so that the groups in flight share their operands in the cache.
    const int band_top = tile / (${band} * tiles_across) * ${band};
    const int in_band = tile - band_top * tiles_across;
    const int band_height = min(${band}, tiles_down - band_top);
    const index_t first_row = (index_t)(band_top + in_band % band_height) * ${tile.rows};
    const index_t first_column = (index_t)(in_band / band_height) * ${tile.columns};
% if triangle == "upper":
    if (first_row >= first_column + ${tile.columns}) return;
% elif triangle == "lower":
    if (first_column >= first_row + ${tile.rows}) return;
% endif

    const index_t first_k = split * depth_per_split;
    const index_t own_depth = min(depth_per_split, depth - first_k);
% if window_ranks:
    index_t next_k = first_k;
% endif
    ## The first slice is the short one, which keeps the main loop free of bounds checks.
    const int first_depth = (own_depth - 1) % ${tile.depth} + 1;
% for side, extent, first in [(a, "rows", "first_row"), (b, "columns", "first_column")]:
    <% name = side.name %>
    ${memory.pointer(name, side.dtype)}
    ${name} += ${name}_batch + first_k * ${name}_depth_stride;
    % for load in side.loads(tile):
    ${place(side, load)}
    ## Beyond the edge, read the last line again: those sums are never written.
        % if name == "b" and window_ranks:
    index_t b_at${load};
    {
        <% pixel = f"min(first_column + b_outer{load}, columns - 1)" %>
        ${loops.locate("pixel", window_ranks[0], ["b"], pixel)}
        b_at${load} = b_pixel;
    }
        % else:
    <% last = f"({extent} - 1) & {-1 if side.along_depth else -side.lanes}" %>
    const index_t ${name}_at${load} =
        min(${first} + ${name}_outer${load}, ${last}) * ${name}_outer_stride
        + ${name}_k${load} * ${name}_depth_stride;
        % endif
    % endfor
% endfor
</%def>

## Where this item's load number `load` lies in a slice. With more items than elements, some
## stay idle.
<%def name="place(side, load)">
<%
    name, size = side.name, side.size(tile)
    packs = (tile.depth if side.along_depth else size) // side.lanes
    fast, slow = ("k", "outer") if side.along_depth else ("outer", "k")
    loads = size * tile.depth // side.lanes
    earlier = load * tile.group_size
%>
    % if tile.group_size % packs == 0:
    const int ${name}_${fast}${load} = item % ${packs} * ${side.lanes};
    const int ${name}_${slow}${load} = item / ${packs} + ${earlier // packs};
    % else:
    const int ${name}_${fast}${load} = (item + ${earlier}) % ${packs} * ${side.lanes};
    const int ${name}_${slow}${load} = (item + ${earlier}) / ${packs};
    % endif
    const bool ${name}_loads${load} = ${"true" if loads >= tile.group_size else f"item < {loads}"};
</%def>

## Declares `b_tap`: the offset in the image of line `k` of the next slice.
<%def name="tap(k)">
    ${loops.locate("tap", window_ranks[1], ["b"], f"next_k + {k}")}
</%def>

## Declares `from`: the address of a load in the next slice. `taps` may hold each line's `b_tap`.
<%def name="address(side, load, taps='')">
% if side.name == "b" and window_ranks:
    % if taps:
    const index_t b_tap = ${taps}[b_k${load}];
    % else:
    ${tap(f"b_k{load}")}
    % endif
    global const ${lib.type(b.dtype).stored} *from = b + (b_at${load} + b_tap);
% else:
    global const ${lib.type(side.dtype).stored} *from = ${side.name} + ${side.name}_at${load};
% endif
</%def>

<%def name="advance(is_first)">
<% step = "first_depth" if is_first else tile.depth %>
% for side in (a, b):
    <% stride = 1 if side.along_depth and side.lanes > 1 else side.name + "_depth_stride" %>
    ${side.name} += ${step} * ${stride};
% endfor
% if window_ranks:
    next_k += ${step};
% endif
</%def>

## Finishes and writes an item's sums. `runs` lists (row, column, sum): a vector of `lanes` sums
## and its place, counted from (own_row, own_column) in the tile.
<%def name="write(lanes, runs)">
<%
    out_t = lib.type(out.dtype, lanes)
    # A load cannot pass a store that may alias it, so old values are read many at a time.
    at_once = max(128 // (lanes * out.dtype.itemsize), 1)

    def aligned(access):
        return lib.helper("memory", access, out_t, "aligned")

    def address_of(row, column):
        return f"out + {row} * out_row_stride + {column}"

    def extra_at(row, column, valid):
        offset = f"({row}) * extra_row_stride + ({column}) * extra_column_stride"
        return capture(io.read, extra[0], lanes, offset, "extra_column_stride", valid)
%>
    ${memory.pointers(out=out.dtype)}
    ${io.pointers(extra)}
    out += out_batch + split * out_split_stride;
    if (out_is_aligned
        && rows - first_row >= ${tile.rows} && columns - first_column >= ${tile.columns}) {
        out += (first_row + own_row) * out_row_stride + first_column + own_column;
% for first in range(0, len(runs), at_once):
    % for row, column, _ in runs[first : first + at_once] * reads_output:
        const ${out_t} old${row}_${column} =
            ${aligned("load")}(${address_of(row, column)}, 1, ${lanes});
    % endfor
    % for row, column, _ in runs[first : first + at_once] * len(extra):
        const ${lib.type(extra[0].dtype, lanes)} old${row}_${column} = ${extra_at(
            f"first_row + own_row + {row}", f"first_column + own_column + {column}", lanes)};
    % endfor
    % for row, column, total in runs[first : first + at_once]:
        {
            ${finished(lanes, total, f"old{row}_{column}")}
            ${aligned("store")}(${address_of(row, column)}, 1, ${lanes}, result);
        }
    % endfor
% endfor
        return;
    }
<%
    old = capture(io.read, out, lanes, "at", "out_column_stride", "valid") if reads_output else ""
    old = extra_at("row", "column", "valid") if extra else old
    store = lib.helper("memory", "store", out_t, "unaligned")
%>
% for row, column, total in runs:
    {
        const index_t row = first_row + own_row + ${row};
        const index_t column = first_column + own_column + ${column};
        if (row < rows && column < columns) {
            const int valid = min((index_t)${lanes}, columns - column);
            const index_t at = row * out_row_stride + column * out_column_stride;
            ${finished(lanes, total, old)}
            ${store}(out + at, out_column_stride, valid, result);
        }
    }
% endfor
</%def>

<%def name="finished(lanes, total, old)">
<% spread_scalars = [capture(io.read, x, lanes, "", "", "") for x in scalars] %>
    ${lib.type(out.dtype, lanes)} result;
    ${lib.evaluate(finish, lanes, [total] + [old] * (reads_output or len(extra)) + spread_scalars,
                   ["result"])}
</%def>
