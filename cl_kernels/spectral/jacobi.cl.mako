## One-sided Jacobi: rotates pairs of the n lines until they are orthogonal, and with `has_vectors`
## the lines of `vectors` alike; see lines.cl.mako.
##
## The lines form `blocks` blocks, an even number, of `block` lines. Launch a group per matrix and
## pair of blocks, for each `meeting` below blocks - 1: that is a sweep, and `unsettled` is raised
## if another is needed. With two blocks the kernel itself takes up to `sweeps`, and marks the
## exponent of a matrix that needs more as SPOILT.
<%namespace name="lines" file="lines.cl.mako"/>
<% t = lib.type(team.dtype) %>
${lines.vocabulary(team)}
typedef ${t.real}4 real4;
${lines.crew_sum(team, "crew_sum", "real4")}

## The players at `table` in round `turn` of a tournament of an even number of players.
INLINE int2 opponents(int players, int turn, int table)
{
    const int ring = players - 1, ahead = turn + table, behind = turn - table;
    return (int2)(ahead - (ahead >= ring ? ring : 0),
        table ? behind + (behind < 0 ? ring : 0) : ring);
}

## The cosine is 1 - `shortfall`: rounding it would make the lines drift in length.
INLINE void turn_pair(global stored *x, global stored *y, scalar sine, real shortfall, int pitch)
{
<%
    # A GPU item loads several elements before it stores any, so that it waits only once.
    held = min(team.crew_size, 32 // team.dtype.itemsize)
%>
    const wide less = spread(MAKE(-shortfall, 0)),
        to_x = spread(scaled(conjugate(sine), -1)), to_y = spread(sine);
    for (int first = ITEM % CREW * LANES; first < pitch; first += ${held} * CREW * LANES) {
% for turn in range(held):
        const int at${turn} = first + ${turn} * CREW * LANES;
        const wide a${turn} = at${turn} < pitch ? get_wide(x + at${turn}) : spread(ZERO);
        const wide b${turn} = at${turn} < pitch ? get_wide(y + at${turn}) : spread(ZERO);
% endfor
% for turn in range(held):
        if (at${turn} < pitch) {
            put_wide(x + at${turn},
                wide_add(a${turn}, wide_multiply_add(to_x, b${turn}, wide_times(less, a${turn}))));
            put_wide(y + at${turn},
                wide_add(b${turn}, wide_multiply_add(to_y, a${turn}, wide_times(less, b${turn}))));
        }
% endfor
    }
}

KERNEL(GROUP) jacobi(
    ${memory.parameter("lines", "")}, ${memory.parameter("vectors", "")},
    ${memory.parameter("exponents", "")}, ${memory.parameter("unsettled", "")},
    int meeting, int n, int pitch, int block, int blocks, int sweeps, int has_vectors)
{
    ${memory.pointers(lines=t, vectors=t, exponents="int", unsettled="int")}
    local real4 partial[GROUP];
    local int latest_busy_sweep;
    const long matrix = get_group_id(0) / (blocks / 2);
    const int2 starts = opponents(blocks, meeting, get_group_id(0) % (blocks / 2)) * block;
    const real tolerance = EPSILON * fmax((real)1, sqrt((real)n) / 8),
        least = EPSILON * EPSILON * EPSILON * EPSILON;
    lines += matrix * n * pitch;
    vectors += matrix * n * pitch;
    if (ITEM == 0) latest_busy_sweep = -1;
    SYNC();
    for (int sweep = 0; sweep < sweeps; sweep++) {
        bool is_busy = false;
        ## Pairs within a block have their turn at the first meeting.
        for (int turn = 0; turn < (meeting ? block : 2 * block - 1); turn++) {
            for (int next = 0; next < block; next += CREWS) {
                const int table = next + OWN_CREW;
                const int2 seats = meeting ? (int2)(table, block + (table + turn) % block)
                    : opponents(2 * block, turn, table);
                const int i = seats.x < block ? starts.x + seats.x : starts.y + seats.x - block;
                const int j = seats.y < block ? starts.x + seats.y : starts.y + seats.y - block;
                global stored *x = lines + (long)i * pitch, *y = lines + (long)j * pitch;
                wide_real xx = 0, yy = 0;
                wide xy = spread(ZERO);
                #pragma unroll 4
                ALONG(at, 0, table < block && i < n && j < n ? pitch : 0) {
                    const wide a = get_wide(x + at), b = get_wide(y + at);
                    xx += SQUARED(a);
                    yy += SQUARED(b);
                    xy = wide_multiply_add(wide_conjugate(a), b, xy);
                }
                const real4 sums = crew_sum(
                    (real4)(lane_sum(xx), lane_sum(yy), RE(total(xy)), IM(total(xy))), partial);
                const scalar overlap = MAKE(sums.z, sums.w);
                const real size = MAGNITUDE(overlap),
                    allowed = tolerance * sqrt(sums.x) * sqrt(sums.y);
                if (size > allowed && fmin(sums.x, sums.y) > least) {
                    ## Rounding alone can leave overlaps near the tolerance, and must not prolong
                    ## the work.
                    is_busy |= size > 4 * allowed;
                    const real difference = sums.y - sums.x,
                        unit = 1 / fmax(fabs(difference), 2 * size);
                    const real run = fabs(difference) * unit, rise = 2 * size * unit;
                    const real tangent =
                        copysign(rise / (run + sqrt(run * run + rise * rise)), difference);
                    const real secant = sqrt(1 + tangent * tangent), sine = tangent / secant;
                    const real shortfall = sine * tangent / (1 + secant);
                    const scalar phased = scaled(MAKE(sums.z / size, sums.w / size), sine);
                    turn_pair(x, y, phased, shortfall, pitch);
                    if (has_vectors)
                        turn_pair(vectors + (long)i * pitch, vectors + (long)j * pitch,
                            phased, shortfall, pitch);
                }
            }
            SYNC();
        }
        if (is_busy) atomic_max(&latest_busy_sweep, sweep);
        SYNC();
        const bool is_settled = latest_busy_sweep < sweep;
        SYNC();
        if (is_settled) return;
    }
    if (ITEM == 0 && blocks == 2) exponents[matrix] = SPOILT;
    if (ITEM == 0 && blocks > 2) atomic_max(unsettled, 1);
}
