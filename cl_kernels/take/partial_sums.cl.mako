## Adds each of `count` values to the entry that its index names, in one of `copies` copies of a
## table of `extent` entries. Each copy belongs to one work item, so no sum depends on timing.
##
##   dtype:      the indices' integer type. They are in range, and may be negative
##   given:      the values' dtype
##   entry:      the table's dtype, int64 or float64
##   is_negated: whether to subtract instead
##   together:   how many entries an item fetches before it waits for the first
##   group_size
##
## Item n takes up to `run` values, from number n * `gap` on in steps of `step`.
## Launch an item for each copy.
<%namespace name="memory" file="/lib/memory.cl.mako"/>
<%
    t, given_t, index_type = lib.type(entry), lib.type(given), lib.type(dtype)
    # Unsigned sums wrap, where signed ones would be undefined.
    total = t if t.kind == "f" else t.unsigned
%>
<%def name="add(batch)">
    % for n in range(batch):
        const ${index_type} index${n} = indices[(at + ${n} * step) * indices_stride];
        const index_t slot${n} = (index${n} + (index${n} < 0 ? extent : 0)) * slot_stride;
        <%
            term = lib.helper("memory", "load", given_t)
            term += f"(values + (at + {n} * step) * values_stride, 0, 1)"
            term = term if given_t == t else f"{lib.op('cast', given_t, result=t)}({term})"
        %>
        const ${total} term${n} = ${term};
        ${total} sum${n} = table[slot${n}];
    % endfor
    % for n in range(batch):
        % for earlier in range(n):
        if (slot${n} == slot${earlier}) sum${n} = sum${earlier};
        % endfor
        table[slot${n}] = sum${n} ${"-" if is_negated else "+"}= term${n};
    % endfor
</%def>
KERNEL(${group_size}) partial_sums(
    ${memory.parameter("table", "", "restrict")}, ${memory.parameter("indices")},
    ${memory.parameter("values")},
    index_t count, index_t extent, index_t copies, index_t run, index_t gap, index_t step,
    index_t copy_stride, index_t slot_stride, index_t indices_stride, index_t values_stride)
{
    ${memory.pointer("table", total, "")}
    ${memory.pointer("indices", index_type)}
    ${memory.pointer("values", given_t)}
    const index_t item = get_global_id(0);
    if (item >= copies) return;
    table += item * copy_stride;
    index_t at = item * gap, left = min(run, (count - at - 1) / step + 1);
% if together > 1:
    for (; left >= ${together}; left -= ${together}, at += ${together} * step) {
        ${add(together)}
    }
% endif
    for (; left > 0; left--, at += step) {
        ${add(1)}
    }
}
