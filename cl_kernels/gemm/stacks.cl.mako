## Products of many small matrices, CPU form. The sums of a row stay in registers, in a vector for
## each binary digit of its `width`, so that no lane is idle.
##
##   most: the greatest depth
##   a_dtype, b_dtype; and sum_dtype, finish, out and batch_rank as in packed.cl.mako
##
## Launch a group of one for each `run` of the matrices.
<%
    # The first column of each vector, and its type.
    parts = [(width & -2 * n, lib.type(sum_dtype, n)) for n in (16, 8, 4, 2, 1) if width & n]

    def factors(dtype, t, address, stride):
        own = lib.type(dtype, t.lanes)
        load = lib.helper("memory", "load", own)
        return f"{lib.cast(own, t)}({load}({address}, {stride}, {t.lanes}))"
%>
KERNEL(1) gemm_stacks(
    ${memory.parameter("out", "")}, ${memory.parameter("a")}, ${memory.parameter("b")},
    ${io.parameters(scalars)}
    ${loops.parameters("batch", batch_rank, ["out", "a", "b"])}
    index_t a_outer_stride, index_t a_depth_stride, index_t b_outer_stride, index_t b_depth_stride,
    index_t out_row_stride, index_t out_column_stride, int rows, int depth, long matrices, int run)
{
    ${memory.pointers(out=out.dtype, a=a_dtype, b=b_dtype)}
    const long first = (long)get_group_id(0) * run;
    for (long matrix = first; matrix < min(first + run, matrices); matrix++) {
        ${loops.locate("batch", batch_rank, ["out", "a", "b"], "matrix")}
% for j, t in parts:
        ${t} b${j}[${most}];
        <% start = f"b + (b_batch + k * b_depth_stride + {j} * b_outer_stride)" %>
        for (int k = 0; k < depth; k++) b${j}[k] = ${factors(b_dtype, t, start, "b_outer_stride")};
% endfor
        for (int row = 0; row < rows; row++) {
% for j, t in parts:
            ${t} sum${j} = ${lib.helper("values", "zero", t)}();
% endfor
            for (int k = 0; k < depth; k++) {
                const index_t at = a_batch + row * a_outer_stride + k * a_depth_stride;
% for j, t in parts:
                <% multiply_add = lib.op("multiply_add", t, t, t) %>
                sum${j} = ${multiply_add}(${factors(a_dtype, t, "a + at", 0)}, b${j}[k], sum${j});
% endfor
            }
% for j, t in parts:
            <%
                at = f"out_batch + row * out_row_stride + {j} * out_column_stride"
                step, n, others = "out_column_stride", t.lanes, (out,) * reads_output + scalars
                given = [f"sum{j}", *(capture(io.read, x, n, at, step, n) for x in others)]
            %>
            { ${io.compute(finish, n, given, (out,), lambda x: at, lambda x: step, n)} }
% endfor
        }
    }
}
