## Evaluates a spline at one point for each element of `out`. All tensors are contiguous.
##
##   source, target: the dtypes of the spline's coefficients `image`, and of `out`
##   real:     see reals.cl.mako. None if `source` is `target` and no order is above 0
##   orders:   for each axis of `image`; None where a point's coordinate is that of its element
##   pieces:   for each tap, the polynomial that gives its weight, highest power first
##   points:   None, or the dtype of `coordinates`, which has a row for each axis
##   terms:    without those, the axes of `out` on which each coordinate depends. It is
##             origin + the sum of step * (index * stretch + stretch - 1) over them
##   is_fixed: whether coordinates are fixed-point numbers; see places.cl.mako
##   out_rank, group_size
##   steps_inside: whether affine points well inside `image` are found by adding numbers with 32
##             bits on each side of their point, which is enough for the weights of a float
##   has_constant_taps: whether taps outside `image` have the value `cval`
##
## `image` has `padding` more elements on each side of an axis. `boundary` extends it, and `rule`
## says what first happens to a point outside. A group takes 2^across_shift * turns columns of
## `out`, in group_size >> across_shift rows.
<%namespace name="places" file="places.cl.mako"/>
<%namespace name="reals" file="reals.cl.mako"/>
<%
    axes, last = range(len(orders)), out_rank - 1
    moving = [axis for axis in axes if orders[axis] is not None]
    stepped = moving if steps_inside else []
    t, extended = lib.type(target), lib.helper("boundaries", "extended", lib.type(index_dtype))
%>
% if real is None:
typedef float real_t;
% else:
${reals.arithmetic(real, source)}
${reals.rounding(real, target)}
% endif
${places.fixed_points() if is_fixed else places.doubles()}
#define DOUBT (1l << 12)
enum { EXTENDS, ENDS, REPEATS };

## An index that the boundary treats like `centre`, near enough for index_t. `below` is the floor of
## the point, and `centre` is that too or, for an even order, the nearest whole number.
static index_t brought_near(
    long centre, long below, bool is_exact, bool is_tie, index_t length, int boundary, int rule)
{
    if (boundary <= NEAREST) return clamp(centre, -64l, (long)length + 64);
    const long period = rule == REPEATS ? length - 1
        : boundary == WRAP ? length : 2l * length - 2 * (boundary == MIRROR);
    if (!period) return 0;
    long rest = below < 0 ? period - 1 - (long)((ulong)~below % period) : (ulong)below % period;
    if (rule == REPEATS && below < 0 && is_exact && !rest) rest = period;
    ## Halfway between two samples, the later one in the image wins, also in its reflection.
    const bool is_reflected = rule == EXTENDS && boundary != WRAP
        && rest >= length - (boundary == MIRROR && below < 0);
    rest += centre - below - (is_tie && is_reflected);
    return rest > length ? rest - period : rest;
}

<%def name="stride(axis)">${1 if axis == len(orders) - 1 else f"stride{axis}"}</%def>

## Defines sumN for N = `axis`: the weighted sum over the taps on that axis and those after it.
<%def name="summed(axis, taps)">
<% kind, outside = (t.stored, "fill") if real is None else ("real_t", "cval") %>
% if axis == len(orders):
    <% value = f"{'' if real is None else 'real_of'}(image[{' + '.join(taps)}])" %>
    const ${kind} sum${axis} =
        ${f"({' | '.join(taps)}) < 0 ? {outside} : " * has_constant_taps}${value};
% elif orders[axis]:
    <% count = math.prod((order or 0) + 1 for order in orders[axis:]) %>
    real_t sum${axis} = 0;
    #pragma unroll${"" if count <= 64 else " 1"}
    for (int tap${axis} = 0; tap${axis} <= ${orders[axis]}; tap${axis}++) {
        ${summed(axis + 1, [*taps, f"at{axis}[tap{axis}]"])}
        sum${axis} = plus_product(sum${axis}, weights${axis}[tap${axis}], sum${axis + 1});
    }
% else:
    ${summed(axis + 1, [*taps, f"at{axis}[0]"])}
    const ${kind} sum${axis} = sum${axis + 1};
% endif
</%def>

<%def name="coordinate(axis, column)" filter="trim">
% if points is not None:
<% kind = "whole" if points.kind == "i" else "bits" if points.itemsize == 8 else "float" %>
place_of_${kind}(coordinates[${axis} * rows * columns + element])
% elif last in terms[axis]:
moved(base${axis}, scaled(PLACE(step${axis}_${last}), (${column} + 1) * stretch - 1))
% else:
base${axis}
% endif
</%def>

<%def name="taps_from(axis, start)">
    #pragma unroll
    for (int tap = 0; tap <= ${orders[axis]}; tap++) at${axis}[tap] = (${start}) * ${stride(axis)};
</%def>

## These two fill atN and `fraction` for N = `axis`. The first may end the element's turn instead.
<%def name="taps_anywhere(axis, order)">
    const place_t x = ${coordinate(axis, "column")};
    const place_t centred = ${"x" if order % 2 else "moved(x, HALF)"};
    const index_t length = length${axis}, margin = ${order // 2} - padding;
    if (is_between(x, margin, length - 1 - ${order // 2} - padding)) {
        const index_t start = split(centred, &fraction) - margin;
        ${taps_from(axis, "start + tap")}
    } else {
        const long below = floor_of(x);
        const bool is_outside = below < 0 || below >= length - !is_whole(x);
        const bool is_huge = below <= -(1l << 62) || below >= 1l << 62;
        if (below == LONG_MIN || is_huge && boundary != NEAREST || is_outside && rule == ENDS) {
            out[element] = fill;
            continue;
        }
        const index_t centre = !is_outside ? floor_of(centred) : brought_near(
            floor_of(centred), below, is_whole(x), ${0 if order else "is_whole(centred)"},
            length, boundary, rule);
        fraction = fraction_of(centred);
        ${taps_from(axis, f"{extended}(centre - margin + tap, length, boundary)")}
    }
</%def>

<%def name="taps_inside(axis, order)">
    const ulong centred = rough${axis} + DOUBT + ${0 if order % 2 else "(1ul << 31)"};
    fraction = (uint)centred * 0x1p-32f;
    ${taps_from(axis, "(index_t)(centred >> 32) + tap")}
</%def>

<%def name="evaluate(find_taps)">
% for axis, order in enumerate(orders):
    % if order is None:
    const index_t at${axis}[] = {${"column" if axis == last else f"index{axis} * stride{axis}"}};
    % else:
    index_t at${axis}[${order + 1}];
    real_t weights${axis}[${order + 1}];
    {
        real_t fraction;
        ${find_taps(axis, order)}
        % for tap, (highest, *others) in enumerate(pieces if order else ()):
        weights${axis}[${tap}] = ${reals.literal(real, highest)};
            % for factor in others:
        weights${axis}[${tap}] =
            plus_product(${reals.literal(real, factor)}, weights${axis}[${tap}], fraction);
            % endfor
        % endfor
    }
    % endif
% endfor
    ${summed(0, [])}
% if real is None:
    out[element] = sum0;
% else:
    ${lib.helper("memory", "store", t)}(out + element, 1, 1, rounded(sum0));
% endif
</%def>

KERNEL(${group_size}) resample(
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("image", "const", "restrict")},
% if points is not None:
    ${memory.parameter("coordinates", "const", "restrict")},
% endif
    ${t.stored} fill, ${"" if real is None else "real_t cval,"}
% for axis in moving if points is None else []:
    % for name in [f"origin{axis}", *(f"step{axis}_{other}" for other in terms[axis])]:
    long ${name}_high, ${f"long {name}_low," if is_fixed else ""}
    % endfor
% endfor
% for axis in axes:
    index_t length${axis}, index_t stride${axis},
% endfor
% for axis in range(1, last):
    index_t extent${axis}, uindex_t magic${axis}, int shift${axis},
% endfor
    index_t rows, index_t columns, index_t blocks, uindex_t block_magic, int block_shift,
    int across_shift, int turns, int stretch, int padding, int boundary, int rule)
{
    ${memory.pointers(out=t, image=source)}
    const int item = get_local_id(0), across = 1 << across_shift;
    const index_t block_row = quotient(get_group_id(0), block_magic, block_shift);
    const index_t row = block_row * (${group_size} >> across_shift) + (item >> across_shift);
    if (row >= rows) return;
    const index_t first = ((index_t)get_group_id(0) - block_row * blocks) * across * turns;
    const index_t end = min(first + across * turns, columns);
% if points is not None:
    ${memory.pointers(coordinates="long" if points.itemsize == 8 else points)}
% else:
    index_t index0 = row;
    % for axis in reversed(range(1, last)):
    const index_t index${axis} =
        index0 - quotient(index0, magic${axis}, shift${axis}) * extent${axis};
    index0 = quotient(index0, magic${axis}, shift${axis});
    % endfor
    % for axis in moving:
    place_t base${axis} = PLACE(origin${axis});
        % for other in terms[axis]:
            % if other != last:
    base${axis} = moved(
        base${axis}, scaled(PLACE(step${axis}_${other}), (index${other} + 1) * stretch - 1));
            % endif
        % endfor
    % endfor
% endif
    index_t column = first + (item & across - 1);
% for axis in stepped:
    ## `rough` is below `span` where all taps are inside, by more than its error.
    <% reach = orders[axis] // 2 %>
    ulong rough${axis} = fixed_of(${coordinate(axis, "column")})
        + ((ulong)(padding - ${reach}) << 32) - DOUBT;
    <% step = f"scaled(PLACE(step{axis}_{last}), across * stretch)" %>
    const ulong pace${axis} = ${f"fixed_of({step})" if last in terms[axis] else 0};
    const ulong span${axis} =
        max(((long)length${axis} - ${2 * reach + 1}) * (1l << 32) - 2 * DOUBT, 0l);
% endfor
    for (; column < end; column += across${"".join(f", rough{n} += pace{n}" for n in stepped)}) {
        const index_t element = row * columns + column;
% if stepped:
        if (${" & ".join(f"rough{axis} < span{axis}" for axis in stepped)}) {
            ${evaluate(taps_inside)}
            continue;
        }
% endif
        ${evaluate(taps_anywhere)}
    }
}
