## Counts how often each of 0 to `bins` - 1 occurs among `count` contiguous indices, all in range.
## The caller adds up the rows of `table`.
##
##   dtype:      the indices' integer type
##   is_cpu:     whether each group, of one item, fills a row of its own, of int64. In the GPU form
##               the table is of uint32, starts as zeros, and has a row for every 2^31 indices
##   local_bins: in the GPU form, 0 or at least `bins`: a group first counts in local memory
##   group_size
##
## Launch a group for every `run` indices.
KERNEL(${group_size}) tally(
    ${memory.parameter("table", "", "restrict")}, ${memory.parameter("indices")},
    index_t count, index_t bins, index_t run)
{
    <% entry = "long" if is_cpu else "uint" %>
    global ${entry} *table = (global ${entry} *)(table_buffer + table_offset);
    ${memory.pointers(indices=dtype)}
    const index_t start = get_group_id(0) * run, end = start + min(run, count - start);
% if is_cpu:
    table += get_group_id(0) * bins;
    for (index_t bin = 0; bin < bins; bin++) table[bin] = 0;
    for (index_t k = start; k < end; k++) table[indices[k]]++;
% else:
    const int item = get_local_id(0);
    table += ((long)start >> 31) * bins;
    % if local_bins:
    local uint counts[${local_bins}];
    for (int bin = item; bin < bins; bin += ${group_size}) counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t k = start + item; k < end; k += ${group_size}) atomic_inc(counts + indices[k]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int bin = item; bin < bins; bin += ${group_size})
        if (counts[bin]) atomic_add(table + bin, counts[bin]);
    % else:
    for (index_t k = start + item; k < end; k += ${group_size}) atomic_inc(table + indices[k]);
    % endif
% endif
}
