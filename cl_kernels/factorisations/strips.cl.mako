## Forward substitution, x = inverse(triangle) @ x, and Cholesky of one block. CPU form.
##
##      triangle          x           A strip of `lanes` columns waits in the first-level cache.
##     |\       |    |  |####|    |   Each `item_rows` of its rows take the products with all rows
##     |##\     |    |  |####|    |   above them in registers, as a matrix product would, and then
##     |....\   |    |  |....|    |   solve their own small triangle.
##
##   dtype, lanes, item_rows, most_rows
##   factors: x is a Hermitian block, and `triangle` is its own conjugate transpose. Strips then
##       go from left to right, and turn the upper triangle into U, where x = U^H U
##
## Launch a group of one for each `strips_per_item` strips of each matrix: all of them, if it
## `factors`. Row k is position first_position + k * direction of a matrix of size `order`.
<%namespace name="common" file="common.cl.mako"/>
<%
    t, wide = lib.type(dtype), lib.type(dtype, lanes)
    splat = lib.helper("values", "splat", wide)

    def coefficient(row, k):
        value = capture(common.read, t, f"line{row} + ({k}) * triangle_column_stride")
        return capture(common.conjugate_if, t, "is_conjugated", value)

    def less_multiple(row, k, known):
        factor = f"{splat}({coefficient(row, k)})"
        return capture(common.less_product, wide, f"sum{row}", factor, known)
%>
KERNEL(1) factor_strips(
    ${common.substitution_parameters()}, int strips_per_item, int items_across)
{
    const index_t matrix = get_group_id(0) / items_across;
    const index_t first = (index_t)(get_group_id(0) % items_across) * strips_per_item * ${lanes};
    ${common.matrix("x", t)}
    ${common.matrix("triangle", t)}
    ${wide} strip[${most_rows}];

    for (index_t left = first; left < min(columns, first + strips_per_item * ${lanes});
         left += ${lanes}) {
        const int valid = min((index_t)${lanes}, columns - left);
        const int height = ${"left + valid" if factors else "rows"};
        global ${t.stored} *column = x + left * x_column_stride;
        <% load = lib.helper("memory", "load", wide) %>
        for (int row = 0; row < height; row++)
            strip[row] = ${load}(column + row * x_row_stride, x_column_stride, valid);

        for (int top = 0; top < height; top += ${item_rows}) {
            ## Beyond the edge, take the last row again: those sums are never used.
% for row in range(item_rows):
            global const ${t.stored} *line${row} =
                triangle + min(top + ${row}, height - 1) * triangle_row_stride;
            ${wide} sum${row} = strip[min(top + ${row}, height - 1)];
% endfor
            #pragma unroll 2
            for (index_t k = 0; k < top; k++) {
                const ${wide} known = strip[k];
% for row in range(item_rows):
                sum${row} = ${less_multiple(row, "k", "known")};
% endfor
            }
% for row in range(item_rows):
            if (top + ${row} == height) break;
            {
                const int row = top + ${row};
    % for above in range(row):
                sum${row} = ${less_multiple(row, f"top + {above}", f"sum{above}")};
    % endfor
    % if factors:
                ${t.real} pivot;
                if (row < left) {
                    pivot = ${common.real_part(t, coefficient(row, "row"))};
                } else {
                    ${wide.real} real_parts = ${common.real_part(wide, f"sum{row}")};
                    pivot = ((private ${t.real} *)&real_parts)[row - left];
                    if (!(pivot > 0 && pivot < INFINITY)) ${common.fail("first_position + row")}
                    pivot = sqrt(pivot);
                }
                <% divide_by_real = lib.op("divide_by_real", wide, wide.real, result=wide) %>
                sum${row} = ${divide_by_real}(sum${row}, (${wide.real})pivot);
    % else:
                if (!has_unit_diagonal) {
                    const ${t} pivot = ${coefficient(row, "row")};
                    if (${common.is_zero(t, "pivot")})
                        ${common.fail("first_position + row * direction")}
                    sum${row} = ${lib.op("divide", wide, wide)}(sum${row}, ${splat}(pivot));
                }
    % endif
                strip[row] = sum${row};
    % if factors:
                ## The rows below read this one as part of the triangle.
                <%
                    store = lib.helper("memory", "store", wide)
                    diagonal = capture(common.from_real, t, "pivot")
                %>
                ${store}(column + row * x_row_stride, 1, valid, sum${row});
                if (row >= left) ${common.write(t, "x + row * x_row_stride + row", diagonal)}
    % endif
            }
% endfor
        }
% if not factors:
        <% store = lib.helper("memory", "store", wide) %>
        for (int row = 0; row < height; row++)
            ${store}(column + row * x_row_stride, x_column_stride, valid, strip[row]);
% endif
    }
}
