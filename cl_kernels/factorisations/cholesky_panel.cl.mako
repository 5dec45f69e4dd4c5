## One block row of U, where source = U^H U. GPU form.
##
##      width items   the other items
##     +-----------+-----------------+- - -   Every group factors the diagonal block for itself,
##     | diagonal  |  this group's   |        which saves a launch. A work item holds a column in
##     | block     |  columns        |        registers, as in columns.cl.mako. Each step passes
##     +-----------+-----------------+- - -   one row of the diagonal block through local memory.
##
##   dtype, group_size
##   width: the most rows, a power of two below group_size
##
## `source` and `factor` start on the diagonal, and have the same strides. They may be one matrix
## unless `writes_diagonal_block`. Launch a group for each group_size - width columns after the
## diagonal block, and at least one, for each matrix.
<%namespace name="common" file="common.cl.mako"/>
<%
    t = lib.type(dtype)

    def scaled(value):
        if t.kind == "c":
            return f"make_{t}({value}.re * scale, {value}.im * scale)"
        return f"{value} * scale"
%>
KERNEL(${group_size}) factor_cholesky_panel(
    ${memory.parameter("factor", "")}, ${memory.parameter("source")},
    ${memory.parameter("status", "")},
    index_t factor_batch_stride, index_t source_batch_stride, index_t pitch,
    int rows, index_t columns,
    int writes_diagonal_block, index_t order, index_t first_position, int groups_across)
{
    const int item = get_local_id(0), part = get_group_id(0) % groups_across;
    const index_t matrix = get_group_id(0) / groups_across;
    ${common.matrix("factor", t)}
    ${common.matrix("source", t)}
    const bool is_in_block = item < ${width};
    const index_t column =
        is_in_block ? item : rows + (index_t)part * ${group_size - width} + item - ${width};
    const bool exists = column < (is_in_block ? rows : columns);
    const bool writes = exists && (!is_in_block || (part == 0 && writes_diagonal_block));
    ## Row k from the diagonal on. With two buffers, one barrier per step is enough.
    local ${t} from_diagonal[2][${width}] __attribute__((aligned(16)));

    source += exists ? column : 0;
% for row in range(width):
    ${t} x${row} = ${common.read(t, f"source + min({row}, rows - 1) * pitch")};
% endfor
    int k = 0, first_failure = rows;
    if (is_in_block) from_diagonal[0][item] = x0;
    factor += column;
% for live in range(width, 0, -max(width // 4, 1)):
    #pragma unroll 1
    for (; rows - k > ${live - max(width // 4, 1)}; k++) {
        local const ${t} *line = from_diagonal[k & 1];
        barrier(CLK_LOCAL_MEM_FENCE);
        const ${t.real} pivot = ${common.real_part(t, "line[0]")}, scale = rsqrt(pivot);
        ${t} finished = ${scaled("x0")};
        const ${t} multiplier = ${scaled("finished")};
    % for row in range(1, live):
        const ${t} above${row} = ${lib.op("conj", t)}(line[${row}]);
    % endfor
    % for row in range(1, live):
        x${row - 1} = ${common.less_product(t, f"x{row}", "multiplier", f"above{row}")};
        % if row == 1:
        ## The next step waits only for this.
        if (is_in_block) from_diagonal[~k & 1][(item - k - 1) & ${width - 1}] = x0;
        % endif
    % endfor
    % if t.kind == "c":
        if (column == k) finished.im = 0;
    % endif
        if (writes) ${common.write(t, "factor", "finished")}
        factor += pitch;
        first_failure = pivot > 0 && pivot < INFINITY ? first_failure : min(first_failure, k);
    }
% endfor
    if (first_failure < rows && item == 0) ${common.fail("first_position + first_failure")}
}
