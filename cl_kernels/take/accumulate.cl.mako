## The GPU form of a sum at indices. With atomics, it takes each of `values` into the cell that its
## index names on one axis. Floats need two launches: see fixed_point.cl.mako.
##
##   stage:      "scales" or "digits" for floats, or "integers", whose cells are plain sums
##   given:      the values' dtype, which is real
##   entry:      the unsigned dtype that this stage updates
##   words:      the entries of a cell in this stage
##   local_size: 0, or at least the number of entries. Each group then collects its values in local
##               memory, where collisions cost far less, and hands on only its totals.
##   dtype:      the indices' integer type. Each lies in -extent <= index < extent
##   rank, run, group_size: see walk.cl.mako
##
## Launch any number of groups.
<%namespace name="fixed" file="fixed_point.cl.mako"/>
<%namespace name="walk" file="walk.cl.mako"/>
<%
    operands, t = ["values", "cell", "indices"], lib.type(entry)
    term_t = lib.type(given) if stage == "integers" else lib.type(given).unsigned
    space = "local" if local_size else "global"
%>
<%def name="updating(space)">
INLINE void update_${space}(volatile ${space} ${t} *entry, ${t} value)
{
    if (!value) return;
    % if t.bits == 32:
    atomic_${"max" if stage == "scales" else "add"}(entry, value);
    % else:
#if defined(cl_khr_int64_base_atomics) && ${int(space == "global")}
    atom_add(entry, value);
#else
    ## Whichever addition wraps the lower half passes the carry on, so the order does not matter.
    volatile ${space} uint *halves = (volatile ${space} uint *)entry;
    const uint low = value;
    const uint high = (value >> 32) + (low && atomic_add(halves, low) > ~low);
    if (high) atomic_add(halves + 1, high);
#endif
    % endif
}
</%def>
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
${updating("global")}
${updating("local") if local_size else ""}
${fixed.terms(given) if stage != "integers" else ""}

KERNEL(${group_size}) accumulate(
    ${memory.parameter("cells", "")}, ${memory.parameter("values")}, ${memory.parameter("indices")},
    ${walk.parameters(operands)}, index_t extent, index_t axis_stride,
    index_t entries, long scales_start, int digit_bits, int is_negated)
{
    ${memory.pointers(values=term_t, indices=dtype)}
    global uint *scales = (global uint *)(cells_buffer + cells_offset + scales_start);
    global ${t} *global_entries =
        ${"scales" if stage == "scales" else f"(global {t} *)(cells_buffer + cells_offset)"};
% if local_size:
    local ${t} local_entries[${local_size}];
    for (int n = get_local_id(0); n < entries; n += ${group_size}) local_entries[n] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
% endif
    <%walk:each_element operands="${operands}">
        ${walk.slot()}
        const index_t cell = cell_at + slot * axis_stride;
        ${space} ${t} *own = ${space}_entries + cell * ${words};
% if stage == "integers":
        const ${t} term = values[values_at];
        update_${space}(own, is_negated ? -term : term);
% else:
        const ${term_t} term = values[values_at] ^ (is_negated ? SIGN_BIT : 0);
    % if stage == "scales":
        update_${space}(own, scale_of(term));
    % else:
        const uint scale = scales[cell];
        % for word in range(words):
        update_${space}(own + ${word}, digit_of(term, scale, ${word}, digit_bits));
        % endfor
    % endif
% endif
    </%walk:each_element>
% if local_size:
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int n = get_local_id(0); n < entries; n += ${group_size})
        update_global(global_entries + n, local_entries[n]);
% endif
}
