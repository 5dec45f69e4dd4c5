## Writes the positions of the true elements among `length` contiguous bools, in order. `totals`
## has, for each chunk of `run`, their count up to its end; see state.cl.mako.
##
##   recipe:     a sum of index_t
##   group_size
##   per_item:   0 for the CPU form. Else elements for each item; a group's must cover a chunk
##
## Launch a group per chunk.
<%namespace name="scan" file="state.cl.mako"/>
${scan.state(recipe, None)}
KERNEL(${group_size}) true_positions(
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("totals")},
    ${memory.parameter("source")},
    index_t length, int run)
{
    ${memory.pointers(totals="index_t")}
    const index_t number = get_group_id(0), start = number * run;
    const index_t earlier = number > 0 ? totals[number - 1] : 0;
    const int found = totals[number] - earlier;
    global long *out = (global long *)(out_buffer + out_offset) + earlier;
    global const uchar *source = source_buffer + source_offset + start;
% if not per_item:
    const int count = min((index_t)run, length - start);
    for (int k = 0, next = 0; next < found;) {
        if (k + 32 <= count
            && !any((vload16(0, source + k) | vload16(1, source + k)) != (uchar16)0)) {
            k += 32;
            continue;
        }
        ## No branch to mispredict: a false element's position is written over by the next.
        for (const int end = k + 32; k < end && next < found; k++) {
            out[next] = start + k;
            next += source[k] != 0;
        }
    }
% else:
    local state_t partial[${2 * group_size}];
    local int staged[${group_size * per_item}];
    const int item = get_local_id(0), member = item, first = item * ${per_item};
    const int count = min((index_t)run, length - start);
    uint flags = 0;
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++)
        flags |= (uint)((source[min(first + k, count - 1)] != 0) & (first + k < count)) << k;
    state_t running = state_of(popcount(flags), 0);
    ${scan.team_scan(group_size, group_size)}
    #pragma unroll
    for (int k = 0; k < ${per_item}; k++)
        if (flags >> k & 1) staged[running.value++] = first + k;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = item; k < found; k += ${group_size}) out[k] = start + staged[k];
% endif
}
