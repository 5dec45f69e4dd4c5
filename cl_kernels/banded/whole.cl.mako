## Solves banded systems by Gaussian elimination with partial pivoting, as LAPACK's gbsv does.
##
##   dtype, group_size, is_unrolled
##   lower, upper: the numbers of diagonals below and above the main one
##
## `bands` is (systems, lower + upper + 1, order) in LAPACK's storage, and `sides` and `out` are
## (systems, order, columns). All are dense. A zero pivot sets the int32 `status` to 0.
## Launch an item for each system and column: `items` in all.
<%namespace name="band" file="common.cl.mako"/>
<%namespace name="common" file="/factorisations/common.cl.mako"/>
<%
    t = lib.type(dtype)
    zero, divide = lib.helper("values", "zero", t) + "()", lib.op("divide", t, t)
    width = lower + upper + 1
    kept = capture(band.kept, "i", width + 1, "c")
%>
## Loads equation `row` into a[r], from the unknown `first` on. Beyond the matrix it is zero.
<%def name="load(r, row, first)" filter="trim">
${band.each("c", 0, width)} {
            const index_t j = ${first} + c, diagonal = ${upper} + ${row} - j;
            a[${r}][c] = ${zero};
            if (${row} < order && j < order && diagonal >= 0)
                a[${r}][c] = ${common.read(t, "bands + diagonal * order + j")};
        }
        a[${r}][${width}] = ${zero};
        if (${row} < order) a[${r}][${width}] = ${common.read(t, f"sides + ({row}) * columns")};
</%def>
KERNEL(${group_size}) banded_whole(
    ${memory.parameter("out", "")}, ${memory.parameter("work", "")},
    ${memory.parameter("status", "")}, ${memory.parameter("bands")}, ${memory.parameter("sides")},
    index_t order, index_t columns, index_t items)
{
    if (get_global_id(0) >= items) return;
    const index_t item = get_global_id(0), system = item / columns;
    ${memory.pointers(out=t, bands=t, sides=t)}
    ${band.own_work(t, "order", width + 1)}
    bands += system * ${width} * order;
    sides += system * order * columns + item % columns;
    out += system * order * columns + item % columns;

    ## The equations that hold unknown i, from that unknown on. The right-hand side comes last.
    ${t} a[${lower + 1}][${width + 1}];
    ${band.each("r", 0, lower)} {
        ${load("r", "r", 0)}
    }
    bool is_singular = false;
    for (index_t i = 0; i < order; i++) {
        ${load(lower, f"i + {lower}", "i")}
        ${band.each("r", 1, lower + 1)} {
            const bool swaps =
                ${common.pivot_rank(t, "a[r][0]")} > ${common.pivot_rank(t, "a[0][0]")};
            ${band.each("c", 0, width + 1)} {
                const ${t} top = a[0][c], own = a[r][c];
                a[0][c] = swaps ? own : top;
                a[r][c] = swaps ? top : own;
            }
        }
        ${t} pivots[${width + 1}];
        ${band.each("c", 0, width + 1)} {
            pivots[c] = a[0][c];
            ${common.write(t, kept, "pivots[c]")}
        }
        is_singular |= ${common.is_zero(t, "pivots[0]")};
        ${band.each("r", 0, lower)} {
            const ${t} factor = ${divide}(a[r + 1][0], pivots[0]);
            ${band.each("c", 1, width + 1)}
                a[r][c - (c < ${width})] =
                    ${common.less_product(t, "a[r + 1][c]", "factor", "pivots[c]")};
            a[r][${width - 1}] = ${zero};
        }
    }
    if (is_singular) atomic_min((global int *)(status_buffer + status_offset), 0);

    ${t} x[${width}];
    ${band.each("c", 0, width)} x[c] = ${zero};
    for (index_t i = order - 1; i >= 0; i--) {
        ${t} row[${width + 1}];
        ${band.each("c", 0, width + 1)} row[c] = ${common.read(t, kept)};
        ${t} sum = row[${width}];
        ${band.each("back", 1, width)} {
            const int c = ${width} - back;
            x[c] = x[c - 1];
            sum = ${common.less_product(t, "sum", "row[c]", "x[c]")};
        }
        x[0] = ${divide}(sum, row[0]);
        ${common.write(t, "out + i * columns", "x[0]")}
    }
}
