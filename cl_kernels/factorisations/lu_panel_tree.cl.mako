## LU with partial pivoting of a tall column-major panel, in place. GPU form.
##
## The order and the results are those of lu_panel_runs.cl.mako. The items share out the rows,
## and find the pivot in two rounds through local memory. A column is divided by its pivot while
## the next one is updated.
##
##   dtype, group_size
##   width: the most columns, at most group_size
##   item_rows: how many rows an item has in flight
##
## Launch one group per matrix. Needs rows >= columns.
<%namespace name="common" file="common.cl.mako"/>
<%
    t = lib.type(dtype)
    finalists = 1 << (group_size.bit_length() - 1) // 2
%>
<%def name="compete(rank, row)" filter="trim">
if (${rank} > best || (${rank} == best && ${row} < best_row)) best = ${rank}, best_row = ${row};
</%def>
KERNEL(${group_size}) factor_lu_panel_tree(
    ${common.panel_parameters("index_t")})
{
    const int item = get_local_id(0);
    ${common.own_panel(t)}
    local ${t} upper[${width}][${width}], pivot_row[${width}];
    local ${t.real} ranks[${group_size}], final_ranks[${finalists}];
    local int ranked_rows[${group_size}], final_rows[${finalists}];

    ${t} pivot = ${common.from_real(t, "1")};
    for (int j = 0; j < columns; j++) {
        ${t.real} best = -1;
        int best_row = j;
        for (index_t first = j + item; first < rows; first += ${group_size * item_rows}) {
            ## Beyond the edge, take the first row again: those sums are never used.
% for n in range(item_rows):
            const index_t row${n} =
                first + ${n * group_size} < rows ? first + ${n * group_size} : first;
            ${t} sum${n} = ${common.read(t, f"panel + j * pitch + row{n}")};
            ${t} newest${n} = ${common.read(t, f"panel + max(j - 1, 0) * pitch + row{n}")};
% endfor
            #pragma unroll 4
            for (int k = 0; k < j - 1; k++) {
% for n in range(item_rows):
                <% lower = capture(common.read, t, f"panel + k * pitch + row{n}") %>
                sum${n} = ${common.less_product(t, f"sum{n}", "upper[k][j]", lower)};
% endfor
            }
% for n in range(item_rows):
            if (first + ${n * group_size} < rows) {
                if (j > 0) {
                    newest${n} = ${lib.op("divide", t, t)}(newest${n}, pivot);
                    sum${n} = ${common.less_product(t, f"sum{n}", "upper[j - 1][j]", f"newest{n}")};
                    ${common.write(t, f"panel + (j - 1) * pitch + row{n}", f"newest{n}")}
                    ${common.write(t, f"panel + j * pitch + row{n}", f"sum{n}")}
                }
                const ${t.real} rank = ${common.pivot_rank(t, f"sum{n}")};
                if (rank > best) best = rank, best_row = row${n};
            }
% endfor
        }
        ranks[item] = best;
        ranked_rows[item] = best_row;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (item < ${finalists}) {
            #pragma unroll
            for (int n = 1; n < ${group_size // finalists}; n++) {
                const ${t.real} rank = ranks[item + n * ${finalists}];
                const int row = ranked_rows[item + n * ${finalists}];
                ${compete("rank", "row")}
            }
            final_ranks[item] = best;
            final_rows[item] = best_row;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < columns) {
            #pragma unroll
            for (int n = 0; n < ${finalists}; n++) {
                const ${t.real} rank = final_ranks[n];
                const int row = final_rows[n];
                ${compete("rank", "row")}
            }
            global ${t.stored} *column = panel + item * pitch;
            pivot_row[item] = ${common.read(t, "column + best_row")};
            column[best_row] = column[j];
            if (item == 0) {
                pivots[j] = first_position + best_row;
                if (best == 0) ${common.fail("first_position + j")}
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        pivot = pivot_row[j];
        if (${common.is_zero(t, "pivot")}) pivot = ${common.from_real(t, "1")};
        if (item < columns) {
            ${t} sum = pivot_row[item];
            if (item > j) {
                #pragma unroll 4
                for (int k = 0; k < j; k++)
                    sum = ${common.less_product(t, "sum", "pivot_row[k]", "upper[k][item]")};
                upper[j][item] = sum;
            }
            ${common.write(t, "panel + item * pitch + j", "sum")}
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    global ${t.stored} *last = panel + (columns - 1) * pitch;
    <% quotient = f"{lib.op('divide', t, t)}({capture(common.read, t, 'last + row')}, pivot)" %>
    for (index_t row = columns + item; row < rows; row += ${group_size})
        ${common.write(t, "last + row", quotient)}
}
