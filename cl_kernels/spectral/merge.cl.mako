## Cuppen's divide and conquer for tridiagonal matrices, with Gu and Eisenstat's vectors; see
## tridiagonal.cl.mako for `bands`. A level merges the halves of each block of `width` rows. Their
## eigenvalues are `values`, in any order, and their vectors the lines of `vectors`; those of the
## whole block go to `values` and `merged`. Outside its block a line stays zero.
##
## Launch "tear" once, on zeroed `vectors` and `merged`, then the other `stages` in order for each
## level. The team's dtype is real. A matrix has `per_matrix` units of work: its blocks for
## "deflate", tiles of four lines by LANES elements for "combine", and else its rows.
<%namespace name="lines" file="lines.cl.mako"/>
<%
    t, wide, four = lib.type(team.dtype), lib.type(team.dtype, team.lanes), lib.type(team.dtype, 4)
    load_wide, store_wide = lib.helper("memory", "load", wide), lib.helper("memory", "store", wide)
    real_fields = ["pole", "weight", "base", "offset", "cosine", "sine"]
    int_fields = ["line", "source", "partner"]
%>
${lines.vocabulary(team)}
## A block's view of the arrays. The first `kept` places hold the secular equation
##     1 + sum of weight[i]^2 / (pole[i] - x) = 0,
## scaled by 2^-power, whose root j is base[j] + offset[j]. `source` names each place's old line.
typedef struct {
    global real *value, *vectors, ${", ".join("*" + name for name in real_fields)};
    global int ${", ".join("*" + name for name in int_fields)}, *kept, *power;
    int size, split;
    long n;
    real coupling;
} Block;

INLINE void sort(Block b, int own)
{
    const real value = b.value[own];
    int place = 0;
    #pragma unroll 4
    for (int other = 0; other < b.size; other++)
        place += (b.value[other] < value) | ((b.value[other] == value) & (other < own));
    const real edge = b.split >= b.size ? 0 : b.vectors[own * b.n + b.split - (own < b.split)];
    b.pole[place] = value;
    b.weight[place] = own >= b.split && b.coupling < 0 ? -edge : edge;
    b.line[place] = own;
}

INLINE void set_aside(Block b, int place, real value, int line, int partner)
{
    b.value[place] = value;
    b.source[place] = line;
    b.partner[place] = partner;
}

## Sets aside, from the end, each pair that the coupling hardly changes, and one of any two close
## ones.
INLINE void deflate(Block b)
{
    const real rho = fabs(b.coupling);
    const real size =
        fmax(fmax(fabs(b.pole[0]), fabs(b.pole[b.size - 1])), fmax(2 * rho, NEGLIGIBLE));
    const real tolerance = 2 * EPSILON * size;
    const int power = ilogb(size);
    const real shrink = ldexp((real)1, -power), gain = sqrt(rho * shrink);
    int kept = 0, aside = b.size, held = -1;
    real held_pole = 0, held_z = 0;
    for (int place = 0; place < b.size; place++) {
        real pole = b.pole[place], z = b.weight[place];
        const int line = b.line[place];
        if (rho * fabs(z) <= tolerance) {
            set_aside(b, --aside, pole, line, -1);
            continue;
        }
        if (held >= 0) {
            const real squares = z * z + held_z * held_z, gap = pole - held_pole;
            if (fabs(gap * z * held_z) <= tolerance * squares) {
                const real length = sqrt(squares), sine = -held_z / length;
                set_aside(b, --aside, held_pole + gap * sine * sine, held, line);
                b.cosine[aside] = z / length;
                b.sine[aside] = sine;
                pole -= gap * sine * sine;
                z = length;
            } else {
                b.pole[kept] = held_pole * shrink;
                b.weight[kept] = held_z * gain;
                b.source[kept++] = held;
            }
        }
        held = line;
        held_pole = pole;
        held_z = z;
    }
    if (held >= 0) {
        b.pole[kept] = held_pole * shrink;
        b.weight[kept] = held_z * gain;
        b.source[kept++] = held;
    }
    *b.kept = kept;
    *b.power = power;
}

## The rotations of `deflate`, on one element of every line.
INLINE void rotate_close_lines(Block b, int own)
{
    for (int place = b.size - 1, kept = *b.kept; place >= kept; place--) {
        if (b.partner[place] < 0) continue;
        global real *x = b.vectors + (b.source[place] * b.n + own),
            *y = b.vectors + (b.partner[place] * b.n + own);
        const real old = *x;
        *x = b.cosine[place] * old + b.sine[place] * *y;
        *y = b.cosine[place] * *y - b.sine[place] * old;
    }
}

## The secular terms `first` to `last` at base + offset: their sum and its slope.
INLINE ${t}2 secular_terms(Block b, int first, int last, real base, real offset)
{
    wide sums = 0, slopes = 0;
    for (; first + LANES <= last; first += LANES) {
        const wide weight = get_wide(b.weight + first),
            ratio = weight / (get_wide(b.pole + first) - base - offset);
        sums += weight * ratio;
        slopes += ratio * ratio;
    }
    ${t}2 both = (${t}2)(lane_sum(sums), lane_sum(slopes));
    for (; first < last; first++) {
        const real ratio = b.weight[first] / (b.pole[first] - base - offset);
        both += (${t}2)(b.weight[first] * ratio, ratio * ratio);
    }
    return both;
}

## Finds a root as its distance from the nearer pole, by a model with two poles inside a bracket.
INLINE void solve(Block b, int own)
{
    const int kept = *b.kept;
    if (own >= kept) return;
    const bool is_last = own == kept - 1;
    ## The squared weights sum to less than 2, which bounds the last root.
    const real gap = is_last ? 4 : b.pole[own + 1] - b.pole[own];
    real base = b.pole[own], side = 1, x = gap / 2,
        low = EPSILON * EPSILON * EPSILON * EPSILON, high = gap;
    for (int turn = 0; turn < ${2 * t.bits + 16}; turn++) {
        const ${t}2 left = secular_terms(b, 0, own + 1, base, side * x),
            right = secular_terms(b, own + 1, kept, base, side * x);
        if (turn == 0 && !is_last && 1 + left.x + right.x < 0) {
            base = b.pole[own + 1];
            side = -1;
        }
        const real f = side * (1 + left.x + right.x);
        if (fabs(f) <= EPSILON * (1 - left.x + right.x)) break;
        if (f < 0) low = x; else high = x;
        const real near_slope = side > 0 ? left.y : right.y,
            far_slope = side > 0 ? right.y : left.y;
        const real near_weight = near_slope * x * x, far_weight = far_slope * (gap - x) * (gap - x);
        const real level = f + near_slope * x - far_slope * (gap - x),
            rest = level * gap + far_weight;
        const real root =
            sqrt((rest - near_weight) * (rest - near_weight) + 4 * near_weight * far_weight);
        const real next = rest + near_weight > 0
            ? 2 * near_weight * gap / (rest + near_weight + root)
            : (rest + near_weight - root) / (2 * level);
        if (fabs(next - x) <= 2 * EPSILON * x || high - low <= 2 * EPSILON * high) break;
        ## If the model is slow, every other turn halves the bracket's logarithm, which must end.
        x = next > low && next < high && (turn < 12 || turn % 2) ? next : sqrt(low) * sqrt(high);
    }
    b.base[own] = base;
    b.offset[own] = side * x;
    b.value[own] = ldexp(base + side * x, *b.power);
}

## The weight for which the computed roots are exact, which makes the vectors orthogonal.
INLINE void reweigh(Block b, int own)
{
    const int kept = *b.kept;
    if (own >= kept) return;
    const real pole = b.pole[own];
    real product = 1;
    #pragma unroll 4
    for (int root = 0; root < kept; root++)
        product *= root == own ? 1 : (b.base[root] - pole + b.offset[root]) / (b.pole[root] - pole);
    b.weight[own] =
        copysign(sqrt(fabs(product * (b.base[own] - pole + b.offset[own]))), b.weight[own]);
}

## Elements from `at` of up to four new lines from `first`.
INLINE void combine(Block b, global real *merged, int first, int count, int at)
{
    const int kept = *b.kept, valid = min(LANES, b.size - at);
    wide sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
    ${four} squares = 0;
    if (first < kept) {
        <% load_four = lib.helper("memory", "load", four) %>
        const ${four} base = ${load_four}(b.base + first, 1, min(4, kept - first));
        const ${four} offset = ${load_four}(b.offset + first, 1, min(4, kept - first));
        for (int place = 0; place < kept; place++) {
            const ${four} share = b.weight[place] / (b.pole[place] - base - offset);
            const wide old = ${load_wide}(b.vectors + (b.source[place] * b.n + at), 1, valid);
            squares += share * share;
% for line in range(4):
            sum${line} += share.s${line} * old;
% endfor
        }
    }
% for line in range(4):
    if (${line} < count)
        ${store_wide}(merged + ((first + ${line}) * b.n + at), 1, valid, first + ${line} < kept
            ? sum${line} / sqrt(squares.s${line})
            : ${load_wide}(b.vectors + (b.source[first + ${line}] * b.n + at), 1, valid));
% endfor
}

KERNEL(GROUP) merge(
    ${memory.parameter("merged", "")}, ${memory.parameter("vectors", "")},
    ${memory.parameter("values", "")}, ${memory.parameter("bands")},
    ${memory.parameter("reals", "")}, ${memory.parameter("ints", "")},
    int stage, int n, int width, int tiles_across, long per_matrix, long units)
{
    ${memory.pointers(merged=t, vectors=t, values=t, bands=t, reals=t, ints="int")}
    EACH_UNIT(unit, units) {
        const long matrix = unit / per_matrix, number = unit - matrix * per_matrix;
        const int row = stage == ${stages.index("deflate")} ? number * width
            : stage == ${stages.index("combine")} ? number / tiles_across * min(4, width) : number;
        const int start = row & -width, own = row - start;
        const long corner = (matrix * n + start) * n + start;
        global const real *diagonal = bands + matrix * 2 * n, *below = diagonal + n;
        Block b;
        b.n = n;
        b.size = min(width, n - start);
        b.split = width / 2;
        b.value = values + (matrix * n + start);
        b.vectors = vectors + corner;
% for place, name in enumerate(real_fields):
        b.${name} = reals + ((matrix * ${len(real_fields)} + ${place}) * n + start);
% endfor
% for place, name in enumerate([*int_fields, "kept", "power"]):
        b.${name} = ints + ((matrix * ${len(int_fields) + 2} + ${place}) * n + start);
% endfor
        b.coupling = width > 1 && b.split < b.size ? below[start + b.split - 1] : 0;
        if (stage == ${stages.index("tear")}) {
            *b.value = diagonal[row] - (row > 0 ? fabs(below[row - 1]) : 0)
                - (row < n - 1 ? fabs(below[row]) : 0);
            *b.vectors = 1;
        } else if (stage == ${stages.index("sort")}) {
            sort(b, own);
        } else if (stage == ${stages.index("deflate")}) {
            deflate(b);
        } else if (stage == ${stages.index("solve")}) {
            rotate_close_lines(b, own);
            solve(b, own);
        } else if (stage == ${stages.index("reweigh")}) {
            reweigh(b, own);
        } else {
            const int at = number % tiles_across * LANES;
            if (at < b.size) combine(b, merged + corner, own, min(4, b.size - own), at);
        }
    }
}
