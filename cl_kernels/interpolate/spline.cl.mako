## Evaluates a tensor product of B-splines at `count` points. Beyond its knots it extrapolates.
##
## `points` is (count, axes), `out` is (count, width), and `coefficients` is (size0, size1, ...,
## width). `knots` has those of each axis in turn: size + degree + 1 of them, ascending. All are
## contiguous. The argument `derivative` of an axis is at most its degree.
##
##   degrees: one for each axis
##   dtype, group_size
##
## Launch `parts` work items for each point, which share its columns.
<%
    t, axes = lib.type(dtype), range(len(degrees))
    unroll = "#pragma unroll" + " 1" * (math.prod(k + 1 for k in degrees) > 64)
%>
KERNEL(${group_size}) spline(
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("points")},
    ${memory.parameter("knots")}, ${memory.parameter("coefficients")},
% for axis in axes:
    index_t size${axis}, int derivative${axis},
% endfor
    index_t count, index_t width, index_t parts)
{
    ${memory.pointers(out=t, points=t, knots=t, coefficients=t)}
    const index_t item = get_global_id(0), point = parts == 1 ? item : item / parts;
    if (point >= count) return;
    index_t corner = 0;
% for axis, k in enumerate(degrees):
    ${t} basis${axis}[${k + 1}];
    {
        const ${t} x = points[point * ${len(degrees)} + ${axis}];
        global const ${t} *starts = knots + ${k};
        const index_t spans = size${axis} - ${k};
        ## On even knots the first guess is right, and the search is skipped.
        const ${t} guess = (x - starts[0]) * (spans / (starts[spans] - starts[0]));
        index_t span = guess > 0 && guess < spans ? min((index_t)guess, spans - 1) : 0;
        if (!(starts[span] <= x && x < starts[span + 1])) {
            span = 0;
            for (index_t left = spans; left > 1; left -= left >> 1)
                span += starts[span + (left >> 1)] <= x ? left >> 1 : 0;
        }
        ## De Boor's recurrence raises the degree, and its last rounds differentiate.
        basis${axis}[0] = isnan(x) ? x : 1;
    % for degree in range(1, k + 1):
        basis${axis}[${degree}] = 0;
        % for j in reversed(range(degree)):
        {
            const ${t} low = starts[span + ${j + 1 - degree}];
            const ${t} length = starts[span + ${j + 1}] - low;
            const bool is_slope = derivative${axis} > ${k - degree};
            const ${t} old = length == 0 ? 0 : basis${axis}[${j}];
            const ${t} share = (is_slope ? ${degree} : x - low) / (length == 0 ? 1 : length);
            basis${axis}[${j + 1}] += old * share;
            basis${axis}[${j}] = old * ((is_slope ? 0 : 1) - share);
        }
        % endfor
    % endfor
        corner = corner * size${axis} + span;
        knots += size${axis} + ${k + 1};
    }
% endfor
    for (index_t column = item - point * parts; column < width; column += parts) {
        const index_t step0 = 0;
        ${t} total0 = 0;
% for axis, k in enumerate(degrees):
        ${unroll}
        for (int j${axis} = 0; j${axis} <= ${k}; j${axis}++) {
            const index_t step${axis + 1} = step${axis} * size${axis} + j${axis};
            ${t} total${axis + 1} = 0;
% endfor
            total${len(degrees)} = coefficients[(corner + step${len(degrees)}) * width + column];
% for axis in reversed(axes):
            total${axis} += basis${axis}[j${axis}] * total${axis + 1};
        }
% endfor
        out[point * width + column] = total0;
    }
}
