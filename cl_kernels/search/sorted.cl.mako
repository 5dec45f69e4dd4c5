## For each of `count` values, counts the elements of a sorted table that precede it, or with
## `is_right` that it does not precede. All are contiguous, and the table has `length` > 0.
##
##   dtype:    see order.cl.mako
##   together: searches that a work item makes in step, so that their loads overlap: a vector's
##             lanes
##   group_size
##
## Launch any number of groups: they stride over `blocks`.
<%namespace name="order" file="/sort/order.cl.mako"/>
${order.order(dtype)}
<%
    places = lib.type(index_dtype, together)
    keys = f"{'ulong' if dtype.itemsize == 8 else 'uint'}{together}"

    def each(text):
        return ", ".join(text.format(n=n) for n in range(together))
%>
% if dtype.kind == "c":
INLINE bool is_before(value_t element, value_t value, int is_right)
{
    return is_right ? !precedes(value, element, 0) : precedes(element, value, 0);
}
% else:
## In vectors, since a CPU's compiler makes scalar choices into branches, which mispredict.
${order.key_function("keys_of", lib.type(dtype), together)}
% endif

KERNEL(${group_size}) search_sorted(
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("table")},
    ${memory.parameter("values")},
    index_t length, index_t count, index_t blocks, int turns, int is_right)
{
    ${memory.pointers(out="long", table="value_t", values="value_t")}
    for (uindex_t block = get_group_id(0); block < blocks; block += get_num_groups(0))
    for (int turn = 0; turn < turns; turn++) {
        const index_t first = (block * turns + turn) * ${together * group_size} + get_local_id(0);
        if (first >= count) break;
% for n in range(together):
        const value_t value${n} = values[min(first + ${n * group_size}, count - 1)];
% endfor
% if dtype.kind != "c":
        const ${keys} sought = keys_of((${keys})(${each("value{n}")}), 0);
% endif
        ${places} found = 0;
        for (index_t left = length + 1; left > 1; left -= left >> 1) {
            const index_t step = left >> 1;
            global const value_t *ahead = table + (step - 1);
% if dtype.kind == "c":
            <% answers = each("is_before(ahead[found.s{n:x}], value{n}, is_right)") %>
            found += step & -(${places})(${answers});
% else:
            const ${keys} met = keys_of((${keys})(${each("ahead[found.s{n:x}]")}), 0);
            found += step & convert_${places}(is_right ? met <= sought : met < sought);
% endif
        }
% for n in range(together):
        if (first + ${n * group_size} < count) out[first + ${n * group_size}] = found.s${f"{n:x}"};
% endfor
    }
}
