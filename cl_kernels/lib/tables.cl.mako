## Access to memory at computed offsets.

## Lanes where `mask` is false read the first element, so the table must have one. A branch would
## hold the loads back, and llvmpipe miscompiles a long chain of them.
<%def name="gather(name, t, offset_word)">
<% offset_t = offset_word + t.suffix %>
INLINE ${t} ${name}(global const ${t.stored} *table, ${offset_t} offset, ${t.truth} mask)
{
<% load = lib.helper("memory", "load", t.scalar) %>
% if t.lanes <= 4:
    % for number in range(t.lanes):
    <% lane = f".s{number}" * (t.lanes > 1) %>
    const ${t.scalar} lane${number} = ${load}(table + (mask${lane} ? offset${lane} : 0), 0, 1);
    % endfor
    <% gathered = [f"lane{number}" for number in range(t.lanes)] %>
    return ${"lane0" if t.lanes == 1 else capture(values.vector, t, gathered)};
% else:
    ## Away from its edges, a stencil's lanes are neighbours.
    const ${offset_t} ramp = (${offset_t})(${", ".join(map(str, range(t.lanes)))});
    if (all((offset - ramp == offset.s0) & -convert_${offset_t}(mask)))
        return ${lib.helper("memory", "load", t)}(table + offset.s0, 1, ${t.lanes});
    if (!any(-convert_${offset_t}(mask))) return ${lib.helper("memory", "spread", t)}(*table);
    const ${offset_t} at = offset & -convert_${offset_t}(mask);
    const ${t.stored} gathered[] = {${", ".join(f"table[at.s{n:x}]" for n in range(t.lanes))}};
    return ${lib.helper("memory", "load", t, "unaligned", "private")}(gathered, 1, ${t.lanes});
% endif
}
</%def>

## Lanes where `mask` is false write nothing.
<%def name="scatter(name, t, offset_word)">
<% offset_t, store = offset_word + t.suffix, lib.helper("memory", "store", t.scalar) %>
INLINE ${t.truth} ${name}(global ${t.stored} *table, ${offset_t} offset, ${t.truth} mask, ${t} a)
{
% for number in range(t.lanes):
    <% lane = f".s{number:x}" * (t.lanes > 1) %>
    if (mask${lane}) ${store}(table + offset${lane}, 0, 1, ${values.part(t, "a", number)});
% endfor
    return mask;
}
</%def>
