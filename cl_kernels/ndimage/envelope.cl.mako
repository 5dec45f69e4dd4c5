## One axis of a distance transform. Each pixel knows its nearest zero among those that differ from
## it only on the `done` later axes. This finds the nearest when the axis before those is free too.
##
## A zero is known by its key, which has its coordinates as fields of bits; -1 is none. Of equally
## near ones, that with the least `key ^ flip` wins. Along a line, each pixel's zero has a cost that
## grows to both sides, and the answer is the lower envelope of those costs, built on a stack.
##
##   done:      with 1, the zeros come from a packed image, and the running maximum of its `lasts`
##              and minimum of its `firsts` along the rows; with more, from `known` keys
##   metric:    "euclidean", "taxicab" or "chessboard"
##   sampled:   None, or the dtype of a Euclidean metric's spacings
##   distance:  None, or on the last pass the dtype of the `distances`
##   gives_keys, group_size
##   lanes:     the neighbouring lines that an item takes
##
## Launch an item for each `band` pixels of `lanes` lines, with 2 * band * lanes words of `stacks`.
## With several lanes, a band is a whole line.
<%
    is_euclidean, later = metric == "euclidean", range(1, done + 1)
    cost = lib.type(sampled) if sampled else "index_t"
    word, read = lib.type(index_dtype), ["bits", "lasts", "firsts"] if done == 1 else ["known"]
%>
typedef ${cost} cost_t;
typedef struct { index_t key, at; cost_t height; } Zero;

INLINE cost_t along(index_t gap, cost_t spacing)
{
    return ${"(gap * spacing) * (gap * spacing)" if is_euclidean else "abs(gap)"};
}

INLINE cost_t joined(cost_t a, cost_t b)
{
    return ${"max(a, b)" if metric == "chessboard" else "a + b"};
}

INLINE cost_t cost_at(index_t at, Zero zero, cost_t spacing)
{
    return joined(along(at - zero.at, spacing), zero.height);
}

## Once this holds, it holds further on.
INLINE bool wins_at(index_t at, Zero late, Zero early, cost_t spacing, index_t flip)
{
% if is_euclidean:
    const cost_t gain = spacing * spacing * (late.at - early.at) * (2 * at - late.at - early.at);
    const cost_t loss = late.height - early.height;
    return gain > loss | gain == loss & (late.key ^ flip) < (early.key ^ flip);
% else:
    return cost_at(at, late, spacing) < cost_at(at, early, spacing);
% endif
}

## The first place where `late` wins, given that it loses at `lost` and wins at `won`.
INLINE index_t takeover(
    index_t lost, index_t won, Zero late, Zero early, cost_t spacing, index_t flip)
{
% if is_euclidean:
    const float slope = 2 * spacing * spacing * (late.at - early.at);
    const float ahead = (late.at + early.at - 2 * lost) * 0.5f
        + native_divide((float)(late.height - early.height), slope);
    const index_t near = min(lost + 1 + (ahead > 0 && ahead < 1e9f ? (int)ahead : 0), won);
    if (!wins_at(near, late, early, spacing, flip)) lost = near;
    else if (wins_at(near - 1, late, early, spacing, flip)) won = near - 1;
    else return near;
    ## A tie, or rounding, mostly puts the guess only one off.
    if (won < near && !wins_at(won - 1, late, early, spacing, flip)) return won;
% endif
    while (won - lost > 1) {
        const index_t middle = lost + (won - lost >> 1);
        if (wins_at(middle, late, early, spacing, flip)) won = middle;
        else lost = middle;
    }
    return won;
}

% if done == 1:
## The column of the nearest zero in a row that has one. `word` is that of `column`.
INLINE index_t nearest_in_row(
    global const int *bits, global const int *lasts, global const int *firsts,
    index_t word, index_t column, index_t width, index_t flip)
{
    const uint before = (uint)bits[word] << (31 - (column & 31));
    const uint after = (uint)bits[word] >> (column & 31);
    const index_t last = column >= 32 ? lasts[word - 1] : -1;
    const index_t first = (column | 31) + 1 < width ? firsts[word + 1] : INT_MAX;
    const index_t left = before ? column - clz(before) : last;
    const index_t right = after ? column + 31 - clz(after & -after) : first;
    return right != INT_MAX && (left < 0 || right - column < column - left - flip) ? right : left;
}
% endif

KERNEL(${group_size}) envelope(
% for name in ["stacks"] + ["keys"] * gives_keys + ["distances"] * bool(distance):
    ${memory.parameter(name, "", "restrict")},
% endfor
% for name in read:
    ${memory.parameter(name, "const", "restrict")},
% endfor
% for axis in range(done + 1):
    ${f"{cost} spacing{axis}," if sampled else ""}
% endfor
% for axis in range(done + 1):
    index_t extent${axis}, int field${axis}, index_t mask${axis},
% endfor
    index_t inner, index_t row_items, index_t items, index_t band, index_t bands, index_t flip,
    int ghost_axis)
{
    ${memory.pointers(**dict.fromkeys(read, "int" if done == 1 else word))}
    ${memory.pointer("keys", word) if gives_keys else ""}
    ${memory.pointer("distances", distance) if distance else ""}
    global ${word}2 *stack = (global ${word}2 *)(stacks_buffer + stacks_offset)
        + (get_group_id(0) * band * ${group_size} + get_local_id(0)) * ${lanes};
% if not sampled:
    const cost_t ${", ".join(f"spacing{axis} = 1" for axis in range(done + 1))};
% endif
    index_t rest = get_global_id(0);
    if (rest >= items) return;
    const index_t width = extent${done}, column = rest % row_items * ${lanes};
    rest /= row_items;
    index_t line = column, pitch = width;
% for axis in reversed(range(1, done)):
    const index_t at${axis} = rest % extent${axis};
    rest /= extent${axis}, line += at${axis} * pitch, pitch *= extent${axis};
% endfor
    const index_t first = rest % bands * band, last = min(first + band, extent0) - 1;
    const index_t outer = rest / bands;
    const int valid = ${f"min(width - column, (index_t){lanes})" if lanes > 1 else 1};
    line += outer * extent0 * inner;

<%def name="height(key)" filter="trim"><%
    terms = [
        f"along(({key} >> field{axis} & mask{axis}) - "
        + (f"at{axis}" if axis < done else "column - lane") + f", spacing{axis})"
        for axis in later
    ]
    text = terms.pop()
    for term in terms:
        text = f"joined({term}, {text})"
%>${text}</%def>
<%def name="zero_here()">
% if done == 1:
    const index_t row = (outer * extent0 + at) * (width + 31 >> 5);
    if (firsts[row] == INT_MAX) continue;
    const index_t found =
        nearest_in_row(bits, lasts, firsts, row + (column >> 5), column + lane, width, flip);
    const Zero zero = {found << field1 | at << field0, at, along(found - column - lane, spacing1)};
% else:
    const index_t found = known[line + at * inner + lane];
    if (found < 0) continue;
    const Zero zero = {found | at << field0, at, ${height("found")}};
% endif
</%def>
<%def name="pop()">
    const ${word}2 entry = stack[(--depth[lane] - 1) * ${group_size * lanes} + lane];
    top[lane] = (Zero){entry.x, entry.x >> field0 & mask0, ${height("entry.x")}};
    since[lane] = entry.y;
</%def>
    ## The top of each stack, which is nearest from `since` on, is not in memory.
    Zero top[${lanes}];
    index_t since[${lanes}], depth[${lanes}];
    for (int lane = 0; lane < ${lanes}; lane++) depth[lane] = 0;

    index_t from = first;
% if lanes == 1:
    ## No zero before the one that is nearest to the band's first pixel can matter.
    cost_t least = -1;
    for (index_t at = first; at >= 0 && (least < 0 || along(first - at, spacing0) <= least); at--) {
        const int lane = 0;
        ${zero_here()}
        const cost_t cost = cost_at(first, zero, spacing0);
        if (least < 0 || cost <= least) least = cost, from = at;
    }
% endif
    for (index_t at = from; at < extent0; at++) {
        if (at > last && depth[0] && along(at - last, spacing0) > cost_at(last, top[0], spacing0))
            break;
        for (int lane = 0; lane < valid; lane++) {
            ${zero_here()}
            if (depth[lane] && !wins_at(last, zero, top[lane], spacing0, flip)) continue;
            while (depth[lane] > 1 && wins_at(since[lane], zero, top[lane], spacing0, flip)) {
                ${pop()}
            }
            if (!depth[lane] || wins_at(since[lane], zero, top[lane], spacing0, flip)) {
                since[lane] = first, depth[lane] = 1;
            } else {
                stack[(depth[lane]++ - 1) * ${group_size * lanes} + lane] =
                    (${word}2)(top[lane].key, since[lane]);
                since[lane] = takeover(since[lane], last, zero, top[lane], spacing0, flip);
            }
            top[lane] = zero;
        }
    }

    for (int lane = 0; lane < valid; lane++) {
        if (depth[lane]) continue;
        ## As in SciPy, an image without zeros has one at (-1, 0, 0, ...).
        const index_t ghost = 0;
        top[lane] = (Zero){-1, ghost_axis - 1, ${height("ghost")}};
        if (ghost_axis) top[lane].height = along(column + lane + 1, spacing${done});
        since[lane] = first;
    }
    for (index_t at = last; at >= first; at--) {
        for (int lane = 0; lane < valid; lane++) {
            if (at < since[lane]) {
                ${pop()}
            }
            const index_t pixel = line + at * inner + lane;
            ${"keys[pixel] = top[lane].key;" if gives_keys else ""}
% if distance:
            const ${lib.type(distance)} cost = cost_at(at, top[lane], spacing0);
            distances[pixel] = ${"sqrt(cost)" if is_euclidean else "depth[lane] ? cost : -1"};
% endif
        }
    }
}
