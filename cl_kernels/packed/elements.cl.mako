## An element-wise expression over rows of a square matrix, where some operands are packed.
##
## A packed operand holds the lower triangle by rows. Reading it above the diagonal gives the
## mirrored element; a packed output is written on and below the diagonal only.
##
##   expression, out, arguments: what to compute, and its operands
##   packed: the names of the packed ones. Their `lane_stride` is that of their data
##   run:    columns in a unit of work: 1 on GPUs, more on CPUs
##   group_size
##
## The nest `unit` is (rows, runs), and counts from `first_row`. With `columns` = 1 and
## `columns_per_row` = 1 it follows the diagonal. Launch any number of groups.
<%
    operands = (out, *arguments)
    walked = [x.name for x in operands if x.role != "scalar"]
    end_column = "row + 1" if out.name in packed else "columns"

    def offset(x):
        if x.name in packed:
            return f"place * {x.name}_lane_stride"
        return f"{x.name}_unit + ahead * {x.name}_lane_stride"
%>
KERNEL(${group_size}) packed_elements(
    ${io.parameters(operands)}
    ${loops.parameters("unit", 2, walked)}
    ${" ".join(f"index_t {name}_lane_stride," for name in walked)}
    index_t first_row, index_t columns, index_t columns_per_row, index_t units)
{
    ${io.pointers(operands)}
    for (long unit = get_global_id(0); unit < units; unit += get_global_size(0)) {
        ${loops.locate("unit", 2, walked, "unit")}
        const index_t row = first_row + unit_at0, first_column = unit_at1 * ${run};
        const int length = min((index_t)${run}, ${end_column} - first_column);
        for (int ahead = 0; ahead < length; ahead++) {
            const index_t column = first_column + ahead + row * columns_per_row;
            const index_t place = max(row, column) * (max(row, column) + 1) / 2 + min(row, column);
            <% inputs = [capture(io.read, x, 1, offset(x), "0", "1") for x in arguments] %>
            ${io.compute(expression, 1, inputs, (out,), offset, lambda x: "0", "1")}
        }
    }
}
