## Forward substitution, x = inverse(triangle) @ x, with a tall triangle and few columns. GPU form.
##
## A group takes `width` columns of x, in bands of `band` rows, and a work item has one element of
## each band. It first subtracts what the earlier bands contribute. Then the band's rows are
## finished one by one, and each is shared with the rows below it through local memory.
##
##   dtype, width, group_size: a multiple of `width`
##   most_rows: most_rows * width elements must fit local memory
##
## Launch a group for each `width` columns of each matrix. Row k is position
## first_position + k * direction of a matrix of size `order`.
<%namespace name="common" file="common.cl.mako"/>
<% t, band = lib.type(dtype), group_size // width %>
KERNEL(${group_size}) factor_rows(${common.substitution_parameters()}, int groups_across)
{
    const int own = get_local_id(0) % ${width};
    const index_t matrix = get_group_id(0) / groups_across;
    const index_t column = (index_t)(get_group_id(0) % groups_across) * ${width} + own;
    ${common.matrix("x", t)}
    ${common.matrix("triangle", t)}
    local ${t} known[${most_rows}][${width}];

    for (int start = 0; start < rows; start += ${band}) {
        const int row = start + get_local_id(0) / ${width}, stop = min(start + ${band}, rows);
        const bool is_inside = row < rows && column < columns;
        const index_t line = min(row, rows - 1) * triangle_row_stride;
        <% address = "triangle + line + {} * triangle_column_stride".format %>
        ## Each coefficient is read a step early, so that the step before it hides its latency.
        ${t} next = ${common.read(t, address("start"))};
        ${t} value = next;
        if (is_inside) {
            value = ${common.read(t, "x + row * x_row_stride + column * x_column_stride")};
            #pragma unroll 16
            for (int k = 0; k < start; k++) {
                const ${t} given = ${common.read(t, address("k"))};
                const ${t} factor = ${common.conjugate_if(t, "is_conjugated", "given")};
                value = ${common.less_product(t, "value", "known[k][own]", "factor")};
            }
        }
        for (int k = start; k < stop; k++) {
            const ${t} factor = ${common.conjugate_if(t, "is_conjugated", "next")};
            if (is_inside && k < row) next = ${common.read(t, address("(k + 1)"))};
            if (is_inside && k == row) {
                if (!has_unit_diagonal) {
                    if (column == 0 && ${common.is_zero(t, "factor")})
                        ${common.fail("first_position + k * direction")}
                    value = ${lib.op("divide", t, t)}(value, factor);
                }
                known[k][own] = value;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
            if (is_inside && k < row)
                value = ${common.less_product(t, "value", "known[k][own]", "factor")};
        }
        if (is_inside)
            ${common.write(t, "x + row * x_row_stride + column * x_column_stride", "value")}
    }
}
