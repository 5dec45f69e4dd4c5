## LU with partial pivoting of a tall column-major panel, in place. CPU form.
##
## Crout's order: a column takes all its updates at once, in vectors, and then gives its pivot.
## `pivots` gets, for each column, the row of the whole matrix that was swapped with the diagonal's.
## A zero pivot is recorded as a failure, and its column stays zero.
##
##   dtype, lanes
##   width: the most columns
##
## Launch a group of one per matrix. Needs rows >= columns.
<%namespace name="common" file="common.cl.mako"/>
<%
    t, wide = lib.type(dtype), lib.type(dtype, lanes)
    splat = lib.helper("values", "splat", wide)
    load, store = lib.helper("memory", "load", wide), lib.helper("memory", "store", wide)
    stages = [(wide, 4), (wide, 1), (t, 1)]

    def read(address):
        return capture(common.read, t, address)
%>
KERNEL(1) factor_lu_panel_runs(
    ${common.panel_parameters("index_t")})
{
    ${common.own_panel(t)}

    for (int j = 0; j < columns; j++) {
        global ${t.stored} *column = panel + j * pitch;
        ${t} above[${width}];
        for (int k = 0; k < j; k++) above[k] = ${common.read(t, "column + k")};

        ## Only a run that beats the best so far is searched element by element.
        ${t.real} best = -1;
        index_t best_row = j, row = j;
% for run, count in stages:
        <% load_run = lib.helper("memory", "load", run) %>
        for (; row + ${run.lanes * count} <= rows; row += ${run.lanes * count}) {
    % for n in range(count):
            ${run} sum${n} = ${load_run}(column + row + ${n * run.lanes}, 1, ${run.lanes});
    % endfor
            for (int k = 0; k < j; k++) {
                const ${run} factor = ${lib.helper("values", "splat", run)}(above[k]);
    % for n in range(count):
                <%
                    address = f"panel + k * pitch + row + {n * run.lanes}"
                    left = f"{load_run}({address}, 1, {run.lanes})"
                %>
                sum${n} = ${common.less_product(run, f"sum{n}", "factor", left)};
    % endfor
            }
            ${run.real} largest = 0;
            <% store_run = lib.helper("memory", "store", run) %>
    % for n in range(count):
            ${store_run}(column + row + ${n * run.lanes}, 1, ${run.lanes}, sum${n});
            largest = max(largest, ${common.pivot_rank(run, f"sum{n}")});
    % endfor
            if (${"any" * (run.lanes > 1)}(largest > best))
                for (index_t each = row; each < row + ${run.lanes * count}; each++) {
                    const ${t} value = ${common.read(t, "column + each")};
                    const ${t.real} rank = ${common.pivot_rank(t, "value")};
                    if (rank > best) best = rank, best_row = each;
                }
        }
% endfor

        pivots[j] = first_position + best_row;
        for (int c = 0; c < columns; c++) {
            const ${t.stored} moved = panel[c * pitch + best_row];
            panel[c * pitch + best_row] = panel[c * pitch + j];
            panel[c * pitch + j] = moved;
        }
        for (int c = j + 1; c < columns; c++) {
            ${t} sum = ${common.read(t, "panel + c * pitch + j")};
            <% lower, upper = read("panel + k * pitch + j"), read("panel + c * pitch + k") %>
            for (int k = 0; k < j; k++) sum = ${common.less_product(t, "sum", lower, upper)};
            ${common.write(t, "panel + c * pitch + j", "sum")}
        }

        if (best == 0) {
            ${common.fail("first_position + j")}
            continue;
        }
        const ${t} pivot = ${common.read(t, "column + j")};
        <% divide_wide, divide = lib.op("divide", wide, wide), lib.op("divide", t, t) %>
        for (row = j + 1; row + ${lanes} <= rows; row += ${lanes})
            ${store}(column + row, 1, ${lanes},
                ${divide_wide}(${load}(column + row, 1, ${lanes}), ${splat}(pivot)));
        for (; row < rows; row++)
            ${common.write(t, "column + row", f"{divide}({read('column + row')}, pivot)")}
    }
}
