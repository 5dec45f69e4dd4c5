## A batch of matrix products, CPU form, on the panels of pack.cl.mako.
##
## A work item computes a block of panels_down x panels_across register tiles. It goes through the
## depth in slices: one panel of b stays in the first-level cache while the block's panels of a
## stream from the second. Sums wait in a private array, so the output is written once.
##
##   item_rows, item_vectors, lanes: a register tile is item_rows x item_vectors vectors. With
##       item_vectors of b and one of a, they must fit the processor's registers
##   most_tiles: the most register tiles in a block
##   sum_dtype:  the type of the panels and the sums
##   finish:     an expression of the sum, the output's old value if `reads_output` or else any
##       `extra` (one tensor, with strides of its own and no batch), and `scalars`
##   triangle:   "upper" or "lower" skips the register tiles that lie wholly outside it. "upper"
##       also skips the terms with b[k, j] for j > k + b_diagonal, which must be zero
##   out, batch_rank: the batch strides of a and b count packed matrices
##   in_place:   None, or an InPlace. Then a and b are not packed beforehand, and their strides
##       count elements: a is read where it lies, and the item packs each panel of b as it needs it
##
## Launch a group of one per block, for each split of the depth, for each matrix. Each split writes
## its own output, `out_split_stride` apart. Needs a depth of at least 1.
<%namespace name="panels" file="/gemm/panels.cl.mako"/>
<%
    t = lib.type(sum_dtype, lanes)
    scalar_t = lib.type(sum_dtype)
    registers = [(row, vector) for row in range(item_rows) for vector in range(item_vectors)]
    panel_width = item_vectors * lanes

    a_step = "a_depth_stride" if in_place else item_rows

    def factor(row):
        if not in_place:
            return f"a_line[{row}]"
        value = f"{lib.helper('memory', 'load', scalar_t)}(a_line + a_row{row}, 1, 1)"
        return f"{lib.op('conj', scalar_t)}({value})" if in_place.conjugates_a else value

    def is_outside(i, j):
        top, left = f"(first_a + {i}) * {item_rows}", f"(first_b + {j}) * {panel_width}"
        if triangle == "upper":
            return f"{top} >= {left} + {panel_width}"
        return f"{left} >= {top} + {item_rows}"
%>
KERNEL(1) gemm_packed(
    ${memory.parameter("out", "")}, ${memory.parameter("a")}, ${memory.parameter("b")},
    ${io.parameters(extra + scalars)}
    ${"index_t extra_row_stride, index_t extra_column_stride," * len(extra)}
    ${loops.parameters("batch", batch_rank, ["out", "a", "b"])}
% if in_place:
    index_t a_outer_stride, index_t a_depth_stride, index_t b_outer_stride, index_t b_depth_stride,
% endif
    index_t out_row_stride, index_t out_column_stride, index_t out_split_stride,
    index_t rows, index_t columns, index_t depth, index_t depth_per_split, int splits,
    int slice_depth, index_t a_panels, index_t b_panels, int panels_down, int panels_across,
    int blocks_down, int blocks_across
    ${", index_t b_diagonal" * (triangle == "upper")})
{
    ${memory.pointers(out=out.dtype)}
    index_t item = get_group_id(0);
    const index_t first_a = item % blocks_down * panels_down;
    item /= blocks_down;
    const index_t first_b = item % blocks_across * panels_across;
    item /= blocks_across;
    const int split = item % splits;
    ${loops.locate("batch", batch_rank, ["out", "a", "b"], "item / splits")}
    const int down = min((index_t)panels_down, a_panels - first_a);
    const int across = min((index_t)panels_across, b_panels - first_b);
% if in_place:
    ${memory.pointers(a=scalar_t, b=in_place.b_dtype)}
    ${t} panel[${in_place.most_depth * item_vectors}];
% else:
    global const ${scalar_t} *a = (global const ${scalar_t} *)(a_buffer + a_offset)
        + ((long)a_batch * a_panels + first_a) * depth * ${item_rows};
    global const ${t} *b = (global const ${t} *)(b_buffer + b_offset)
        + ((long)b_batch * b_panels + first_b) * depth * ${item_vectors};
% endif

    ${t} sums[${most_tiles}][${len(registers)}];
    const index_t first_k = split * depth_per_split;
    const index_t end_k = first_k + min(depth_per_split, depth - first_k);
    for (index_t slice = first_k; slice < end_k; slice += slice_depth) {
        const int length = min((index_t)slice_depth, end_k - slice);
        for (int j = 0; j < across; j++) {
% if in_place:
        const index_t left = (first_b + j) * ${panel_width};
        ${panels.pack(
            in_place.b_dtype, sum_dtype, in_place.conjugates_b, lanes, item_vectors,
            space="private", target="panel",
            source="b + (b_batch + left * b_outer_stride + slice * b_depth_stride)",
            prefix="b_", available="columns - left", length="length")}
% endif
        for (int i = 0; i < down; i++) {
% if triangle:
            if (${is_outside("i", "j")}) continue;
% endif
% if in_place:
            const index_t top = (first_a + i) * ${item_rows};
            global const ${scalar_t.stored} *a_line =
                a + (a_batch + top * a_outer_stride + slice * a_depth_stride);
            ## Beyond the edge, read the last row again: those sums are never written.
    % for row in range(item_rows):
            const long a_row${row} = min((index_t)${row}, rows - 1 - top) * a_outer_stride;
    % endfor
            private const ${t} *b_line = panel;
% else:
            global const ${scalar_t} *a_line = a + ((long)i * depth + slice) * ${item_rows};
            global const ${t} *b_line = b + ((long)j * depth + slice) * ${item_vectors};
% endif
% for row, vector in registers:
            ${t} sum${row}_${vector} = ${lib.helper("values", "zero", t)}();
% endfor
            int k = 0;
% if triangle == "upper":
            const index_t zero_terms = (first_b + j) * ${panel_width} - b_diagonal - slice;
            k = clamp(zero_terms, (index_t)0, (index_t)length);
            a_line += k * ${a_step};
            b_line += k * ${item_vectors};
% endif
            #pragma unroll 4
            for (; k < length; k++, a_line += ${a_step}, b_line += ${item_vectors}) {
% for vector in range(item_vectors):
                const ${t} b${vector} = b_line[${vector}];
% endfor
<% multiply_add, splat = lib.op("multiply_add", t, t, t), lib.helper("values", "splat", t) %>
% for row, vector in registers:
                <% total = f"sum{row}_{vector}" %>
                ${total} = ${multiply_add}(${splat}(${factor(row)}), b${vector}, ${total});
% endfor
            }
            private ${t} *saved = sums[j * down + i];
            if (slice == first_k) {
% for place, (row, vector) in enumerate(registers):
                saved[${place}] = sum${row}_${vector};
% endfor
            } else {
% for place, (row, vector) in enumerate(registers):
                saved[${place}] = ${lib.op("add", t, t)}(saved[${place}], sum${row}_${vector});
% endfor
            }
        }
        }
    }

    ${io.pointers(extra)}
    out += out_batch + split * out_split_stride;
    const index_t first_row = first_a * ${item_rows}, first_column = first_b * ${panel_width};
    const int height = min((index_t)down * ${item_rows}, rows - first_row);
    const int width = min((index_t)across * ${panel_width}, columns - first_column);
    for (int row = 0; row < height; row++)
    for (int vector = 0; vector * ${lanes} < width; vector++) {
% if triangle:
        if (${is_outside(f"row / {item_rows}", f"vector / {item_vectors}")}) continue;
% endif
        const int valid = min(${lanes}, width - vector * ${lanes});
        const index_t column = first_column + vector * ${lanes};
        const index_t at = (first_row + row) * out_row_stride + column * out_column_stride;
        const int tile = vector / ${item_vectors} * down + row / ${item_rows};
        const int in_tile = row % ${item_rows} * ${item_vectors} + vector % ${item_vectors};
        const ${t} sum = sums[tile][in_tile];
        <%
            others = (out,) * reads_output + scalars
            reads = [capture(io.read, x, lanes, "at", "out_column_stride", "valid") for x in others]
            extra_at = "(first_row + row) * extra_row_stride + column * extra_column_stride"
            reads[:0] = [
                capture(io.read, x, lanes, extra_at, "extra_column_stride", "valid") for x in extra
            ]
        %>
        ${io.compute(finish, lanes, ["sum"] + reads, (out,),
                     lambda x: "at", lambda x: "out_column_stride", "valid")}
    }
}
