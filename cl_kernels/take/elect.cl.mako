## Writes to `elected`, for each of the contiguous indices, the turn of one index that names the
## same slot. Equal slots get the same turn. Which of their turns it is depends on timing.
##
##   dtype: the indices' integer type. Each lies in -extent <= index < extent
##   rank, run, group_size: see walk.cl.mako
##
## `table` is a hash table of 2^`table_bits` zeros, more than there are indices. An entry becomes 1
## plus the turn that reached it first. Launch any number of groups.
<%namespace name="walk" file="walk.cl.mako"/>
KERNEL(${group_size}) elect(
    ${memory.parameter("elected", "")}, ${memory.parameter("table", "")},
    ${memory.parameter("indices")},
    ${walk.parameters(["indices"])}, index_t extent, int table_bits)
{
    ${memory.pointers(elected="int", table="int", indices=dtype)}
    <%walk:each_element operands="${['indices']}">
        ${walk.slot()}
        ## Fibonacci hashing, with a second round so that no regular stride makes long chains.
        const ulong mixed = (ulong)slot * 0x9E3779B97F4A7C15;
        uint place = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15 >> (64 - table_bits);
        int turn;
        while ((turn = atomic_cmpxchg(table + place, 0, (int)indices_at + 1) - 1) >= 0) {
            if (indices[turn] + (indices[turn] < 0 ? extent : 0) == slot) break;
            place = (place + 1) & ((1u << table_bits) - 1);
        }
        elected[indices_at] = turn < 0 ? indices_at : turn;
    </%walk:each_element>
}
