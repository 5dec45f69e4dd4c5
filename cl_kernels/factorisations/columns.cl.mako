## Forward substitution, x = inverse(triangle) @ x. GPU form.
##
## A work item holds one column of x in registers. Each step finishes the first value, and moves
## the others up as it updates them, so the loop needs no unrolling to name its registers.
##
##   dtype, group_size
##   width: the most rows. width^2 elements must fit local memory
##
## Launch a group for each `group_size` columns of each matrix. Row k is position
## first_position + k * direction of a matrix of size `order`.
<%namespace name="common" file="common.cl.mako"/>
<% t = lib.type(dtype) %>
KERNEL(${group_size}) factor_columns(${common.substitution_parameters()}, int groups_across)
{
    const int item = get_local_id(0);
    const index_t matrix = get_group_id(0) / groups_across;
    const index_t column = (index_t)(get_group_id(0) % groups_across) * ${group_size} + item;
    ${common.matrix("x", t)}
    ${common.matrix("triangle", t)}
    ## Each column of the triangle, from the diagonal down.
    local ${t} from_diagonal[${width}][${width}] __attribute__((aligned(16)));
    #pragma unroll 8
    for (int place = item; place < rows * ${width}; place += ${group_size}) {
        const int k = place / ${width}, row = min(k + place % ${width}, rows - 1);
        <% address = "triangle + row * triangle_row_stride + k * triangle_column_stride" %>
        const ${t} value = ${common.read(t, address)};
        from_diagonal[k][place % ${width}] = ${common.conjugate_if(t, "is_conjugated", "value")};
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (column >= columns) return;

    x += column * x_column_stride;
% for row in range(width):
    ${t} x${row} = ${common.read(t, f"x + min({row}, rows - 1) * x_row_stride")};
% endfor
    int k = 0;
% for live in range(width, 0, -max(width // 4, 1)):
    #pragma unroll 1
    for (; rows - k > ${live - max(width // 4, 1)}; k++) {
        ${t} known = x0;
        if (!has_unit_diagonal) {
            const ${t} pivot = from_diagonal[k][0];
            if (column == 0 && ${common.is_zero(t, "pivot")})
                ${common.fail("first_position + k * direction")}
            known = ${lib.op("divide", t, t)}(known, pivot);
        }
        ${common.write(t, "x + k * x_row_stride", "known")}
    % for row in range(1, live):
        x${row - 1} = ${common.less_product(t, f"x{row}", "known", f"from_diagonal[k][{row}]")};
    % endfor
    }
% endfor
}
