## Cuts staircase systems into parts, and eliminates the unknowns that only one part holds. That
## leaves `overlap` equations of each part, in the unknowns that it shares with its two neighbours.
## scipy/linalg/_staircase.py describes these systems, and why rotations do the elimination.
##
##   dtype, group_size, is_unrolled
##   overlap, step: equation i holds overlap + step unknowns, from i / step * step on
##   is_backward:   whether to find the eliminated unknowns from the shared ones
##
## `rows` is (systems, order, overlap + step), and `sides` and `out` are (systems, order, columns).
## `left_rows` is (systems, parts * overlap, 2 * overlap), and `left_sides` and `shared` are
## (systems, parts * overlap, columns). All are dense. A part has `length` equations, or at the end
## fewer. `length` and `order` are multiples of `overlap`. `status` is as in whole.cl.mako.
## Launch an item for each system, part and column: `items` in all.
<%namespace name="band" file="common.cl.mako"/>
<%namespace name="common" file="/factorisations/common.cl.mako"/>
<%
    t = lib.type(dtype)
    zero, divide = lib.helper("values", "zero", t) + "()", lib.op("divide", t, t)
    # A working equation has a moving window of unknowns, the part's first `overlap` unknowns, and
    # the right-hand side.
    window = overlap + step
    side = window + overlap
    kept = capture(band.kept, f"i - {overlap} + j", side + 1, "c")
    written = ["out"] if is_backward else ["left_rows", "left_sides", "work", "status"]
    read = ["work", "shared"] if is_backward else ["rows", "sides"]
%>
KERNEL(${group_size}) banded_parts(
% for name in written + read:
    ${memory.parameter(name, "const" * (name in read))},
% endfor
    index_t order, index_t columns, index_t parts, index_t length, index_t items)
{
    if (get_global_id(0) >= items) return;
    const index_t item = get_global_id(0), column = item % columns, number = item / columns;
    const index_t system = number / parts, part = number % parts;
    const index_t first = system * order + part * length;
    const index_t count = min(length, order - part * length);
    ${memory.pointers(**{name: t for name in written + read if name not in ("work", "status")})}
    ${band.own_work(t, f"(length - {overlap})", side + 1)}
% if is_backward:
    out += first * columns + column;
    shared += system * parts * ${overlap} * columns + column;
    const index_t own = part * ${overlap}, next = (part + 1) % parts * ${overlap};
    ${t} x[${side}];
    ${band.each("c", 0, overlap)} {
        x[c] = ${common.read(t, "shared + (next + c) * columns")};
        x[${window} + c] = ${common.read(t, "shared + (own + c) * columns")};
        ${common.write(t, "out + c * columns", f"x[{window} + c]")}
    }
    for (index_t i = count - ${step}; i >= ${overlap}; i -= ${step}) {
        ${band.each("back", 1, overlap + 1)} x[${window} - back] = x[${overlap} - back];
        ${band.each("back", 1, step + 1)} {
            const int j = ${step} - back;
            ${t} row[${side + 1}];
            ${band.each("c", 0, side + 1)} row[c] = ${common.read(t, kept)};
            ${t} sum = row[${side}];
            ${band.each("c", 1, side)}
                if (c > j) sum = ${common.less_product(t, "sum", "row[c]", "x[c]")};
            x[j] = ${divide}(sum, row[j]);
            ${common.write(t, "out + (i + j) * columns", "x[j]")}
        }
    }
% else:
<%
    multiply, multiply_add = lib.op("multiply", t, t), lib.op("multiply_add", t, t, t)
    size, hypot = lib.op("abs", t, result=t.real), lib.op("hypot", t.real, t.real)
    cosine, sine = (capture(common.conjugate_if, t, "true", x) for x in ("cosine", "sine"))
%>
    rows += first * ${window};
    sides += first * columns + column;
    ${t} a[${window}][${side + 1}];
    ${band.each("r", 0, overlap)} {
        ${band.each("c", 0, side)} a[r][c] = ${zero};
        ${band.each("c", 0, window)} {
            const int unknown = r / ${step} * ${step} + c;
            a[r][unknown < ${overlap} ? ${window} + unknown : unknown - ${overlap}] =
                ${common.read(t, f"rows + r * {window} + c")};
        }
        a[r][${side}] = ${common.read(t, "sides + r * columns")};
    }
    bool is_singular = false;
    for (index_t i = ${overlap}; i < count; i += ${step}) {
        ${band.each("j", 0, step)} {
            ${band.each("c", 0, window)}
                a[${overlap} + j][c] = ${common.read(t, f"rows + (i + j) * {window} + c")};
            ${band.each("c", window, side)} a[${overlap} + j][c] = ${zero};
            a[${overlap} + j][${side}] = ${common.read(t, "sides + (i + j) * columns")};
        }
        ${band.each("j", 0, step)} {
            ${band.each("r", 1, window)} {
                if (r <= j || (${common.is_zero(t, "a[r][j]")})) continue;
                const ${t} radius =
                    ${common.from_real(t, f"{hypot}({size}(a[j][j]), {size}(a[r][j]))")};
                const ${t} cosine = ${divide}(a[j][j], radius), sine = ${divide}(a[r][j], radius);
                ${band.each("c", 0, side + 1)} {
                    const ${t} top = a[j][c], own = a[r][c];
                    a[j][c] = ${multiply_add}(${cosine}, top, ${multiply}(${sine}, own));
                    a[r][c] = ${common.less_product(t, f"{multiply}(cosine, own)", "sine", "top")};
                }
            }
            is_singular |= ${common.is_zero(t, "a[j][j]")};
            ${band.each("c", 0, side + 1)} ${common.write(t, kept, "a[j][c]")}
        }
        ${band.each("r", 0, overlap)} {
            ${band.each("c", 0, overlap)} a[r][c] = a[r + ${step}][c + ${step}];
            ${band.each("c", overlap, window)} a[r][c] = ${zero};
            ${band.each("c", window, side + 1)} a[r][c] = a[r + ${step}][c];
        }
    }
    if (is_singular) atomic_min((global int *)(status_buffer + status_offset), 0);
    ${band.each("r", 0, overlap)} {
        const index_t row = number * ${overlap} + r;
        ${common.write(t, "left_sides + row * columns + column", f"a[r][{side}]")}
        if (column == 0) {
            ${band.each("c", 0, overlap)} {
                ${common.write(t, f"left_rows + row * {2 * overlap} + c", f"a[r][{window} + c]")}
                ${common.write(t, f"left_rows + row * {2 * overlap} + {overlap} + c", "a[r][c]")}
            }
        }
    }
% endif
}
