## What the kernels over a window share. A group copies a tile of the image, with its margins, to
## local memory, in the held form of lib/folds.cl.mako. There each tap of the window is one offset,
## whatever the rank, and outputs are numbered along the staged rows:
##
##      0  1  2  3  4 | 5  6       A tile of 2 x 5 and a window of 3 x 3, whose taps are at
##      7  8  9 10 11 |            0, 1, 2, 7, 8, 9, 14, 15 and 16. The span is 12. Outputs 5 and 6
##     ---------------+            are computed and dropped.
##
## A window too large for that is taken in pieces. `table` has, for each piece, where it starts on
## each axis and the number of the tap after its last; and then each tap's offset.
##
##   source, held, target: the dtypes of the image, of the tile and of the output
##   rank: both tensors are contiguous. The last axis may interleave `channels`.
##   group_size, lanes: a staged row has whole vectors
##   capacity, most_rows: the elements and the rows that a staged tile can have
##   depth: the loads that an item has under way
##
## Launch a group for each tile.

<%def name="parameters()" filter="trim">
    ${memory.parameter("out", "")}, ${memory.parameter("image")},
    ${memory.parameter("table")}, ${memory.parameter("weights")},
    ${lib.type(source if held.kind == "u" else held).stored} cval,
    ${lib.type(held).real} adjustment,
    ${loops.parameters("grid", rank, [])}
% for axis in range(rank):
    index_t extent${axis}, int tile${axis}, int staged${axis},
% endfor
    int mode, int channels, int rows, uint pitch_magic, int span, int pieces
</%def>

<%def name="begin()">
<%
    one, last = lib.type(held), rank - 1
    cval = lib.helper("memory", "spread", lib.type(source) if one.kind == "u" else one) + "(cval)"
%>
    ${memory.pointers(out=target, image=source, table="int")}
    global const int *offsets = table + pieces * ${rank + 1};
    local ${one.stored} tile[${capacity}] __attribute__((aligned(64)));
    ## Where each staged row starts in the image and in the output, or -1
    local index_t sources[${most_rows}], targets[${most_rows}];
    const int item = get_local_id(0), pitch = staged${last};
    ${loops.locate("grid", rank, [], "get_group_id(0)")}
    const index_t width = extent${last}, first_column = grid_at${last} * tile${last};
    const int columns = min((index_t)tile${last}, width - first_column);
    const ${one} outside = ${entered(1, cval) if one.kind == "u" else cval};
</%def>

<%def name="entered(count, value)" filter="trim">
${lib.helper("folds", "entered", lib.type(held, count), source)}(${value}, adjustment)
</%def>

## The held vector at `place` in the tile.
<%def name="read(place)" filter="trim">
<% load = lib.helper("memory", "load", lib.type(held, lanes), "unaligned", "local") %>
${load}(tile + (${place}), 1, ${lanes})
</%def>

<%def name="barrier()">${"barrier(CLK_LOCAL_MEM_FENCE);" * (group_size > 1)}</%def>

## The head of a loop over the taps of `piece`.
<%def name="each_tap()" filter="trim">
for (int tap = piece ? table[piece * ${rank + 1} - 1] : 0,
        end = table[piece * ${rank + 1} + ${rank}]; tap < end; tap++)
</%def>

<%def name="stage(piece)">
<%
    t, one, across = lib.type(held, lanes), lib.type(held), min(group_size, 32)
    extended = lib.helper("boundaries", "extended", lib.type(index_dtype))
    load, load_one = (lib.helper("memory", "load", lib.type(source, n)) for n in (lanes, 1))
    put, put_one = (lib.helper("memory", "store", each, "unaligned", "local") for each in (t, one))
%>
{
    global const int *starts = table + ${piece} * ${rank + 1};
    for (int row = item; row < rows; row += ${group_size}) {
        index_t from = 0, to = 0, stride = width;
        bool is_read = true, is_written = true;
        uint rest = row;
% for axis in reversed(range(rank - 1)):
        {
            const int step = rest ${f"% staged{axis}" * bool(axis)};
            const index_t at = grid_at${axis} * tile${axis} + step;
            const index_t found = ${extended}(at + starts[${axis}], extent${axis}, mode);
            is_read &= found >= 0;
            is_written &= step < tile${axis} && at < extent${axis};
            from += found * stride;
            to += min(at, extent${axis} - 1) * stride;
            stride *= extent${axis};
            rest /= staged${axis};
        }
% endfor
        sources[row] = is_read ? from : -1;
        targets[row] = is_written ? to + first_column : -1;
    }
    ${barrier()}

    ## The columns that lie in the image. A row's last vector may overlap the one before.
    const index_t shift = first_column + starts[${rank - 1}];
    const int left = clamp(-shift, (index_t)0, (index_t)pitch);
    const int right = clamp(width - shift, (index_t)left, (index_t)pitch);
    const int inside = right - left < ${lanes} ? 0 : right - left;
    const int vectors = (inside + ${lanes - 1}) / ${lanes}, count = rows * vectors;
    const uint magic = 0x7fffffffu / max(vectors, 1) + 1;
    for (int first = item; first < count; first += ${depth * group_size}) {
% for turn in range(depth):
        const int number${turn} = min(first + ${turn * group_size}, count - 1);
        const int row${turn} = mul_hi(2u * number${turn}, magic);
        int column${turn} = left + (number${turn} - row${turn} * vectors) * ${lanes};
    % if lanes > 1:
        column${turn} = min(column${turn}, right - ${lanes});
    % endif
        const index_t from${turn} = sources[row${turn}];
        const ${lib.type(source, lanes)} value${turn} =
            ${load}(image + (max(from${turn}, (index_t)0) + shift + column${turn}), 1, ${lanes});
% endfor
% for turn in range(depth):
        if (first + ${turn * group_size} < count) {
            ${t} value = ${entered(lanes, f"value{turn}")};
            if (from${turn} < 0) value = ${lib.helper("values", "splat", t)}(outside);
            ${put}(tile + row${turn} * pitch + column${turn}, 1, ${lanes}, value);
        }
% endfor
    }

    for (int number = item % ${across}; number < pitch - inside; number += ${across}) {
        const int column = number < left ? number : number + inside;
        const index_t at = shift + column, pixel = (at < 0 ? at - channels + 1 : at) / channels;
        const index_t found = ${extended}(pixel, width / channels, mode);
        for (int row = item / ${across}; row < rows; row += ${group_size // across}) {
            const index_t from = sources[row] + at + (found - pixel) * channels;
            ${one} value = outside;
            if (found >= 0 && sources[row] >= 0)
                value = ${entered(1, f"{load_one}(image + from, 1, 1)")};
            ${put_one}(tile + row * pitch + column, 1, 1, value);
        }
    }
    ${barrier()}
}
</%def>

## Finishes and stores the held vector `value`, whose first output is number `place`.
<%def name="write(value)">
<%
    finished = lib.helper("folds", "finished", lib.type(held, lanes), target)
    store = lib.helper("memory", "store", lib.type(target, lanes))
%>
if (place < span) {
    const int row = mul_hi(2u * place, pitch_magic), column = place - row * pitch;
    const int valid = min(columns - column, ${lanes});
    if (valid > 0 && targets[row] >= 0)
        ${store}(out + (targets[row] + column), 1, valid, ${finished}(${value}, adjustment));
}
</%def>
