## Access to memory at computed offsets.
<%namespace name="values" file="values.cl.mako"/>

## Lanes where `mask` is false read the first element, so the table must have one. A branch would
## hold the loads back, and llvmpipe miscompiles a long chain of them.
<%def name="gather(name, t, offset_word)">
INLINE ${t} ${name}(global const ${t.stored} *table, ${offset_word}${t.suffix} offset, ${t.truth} mask)
{
<% load = lib.helper("memory", "load", t.scalar) %>
% if t.lanes <= 4:
    <%
        def lane(vector, number):
            return vector + f".s{number}" * (t.lanes > 1)
    %>
    % for number in range(t.lanes):
    const ${t.scalar} lane${number} = ${load}(table + (${lane("mask", number)} ? ${lane("offset", number)} : 0), 0, 1);
    % endfor
    return ${"lane0" if t.lanes == 1 else capture(values.vector, t, [f"lane{number}" for number in range(t.lanes)])};
% else:
    ## Away from its edges, a stencil's lanes are neighbours.
    const ${offset_word}${t.lanes} ramp = (${offset_word}${t.lanes})(${", ".join(map(str, range(t.lanes)))});
    if (all((offset - ramp == offset.s0) & -convert_${offset_word}${t.lanes}(mask)))
        return ${lib.helper("memory", "load", t)}(table + offset.s0, 1, ${t.lanes});
    ${offset_word} offsets[${t.lanes}];
    uchar masks[${t.lanes}];
    ${t.stored} gathered[${t.lanes}];
    vstore${t.lanes}(offset, 0, offsets);
    vstore${t.lanes}(mask, 0, masks);
    #pragma unroll 1
    for (int lane = 0; lane < ${t.lanes}; lane++) gathered[lane] = table[masks[lane] ? offsets[lane] : 0];
    return ${lib.helper("memory", "load", t, "unaligned", "private")}(gathered, 1, ${t.lanes});
% endif
}
</%def>

## Lanes where `mask` is false write nothing.
<%def name="scatter(name, t, offset_word)">
INLINE ${t.truth} ${name}(global ${t.stored} *table, ${offset_word}${t.suffix} offset, ${t.truth} mask, ${t} a)
{
% for number in range(t.lanes):
    <% lane = f".s{number:x}" * (t.lanes > 1) %>
    if (mask${lane}) ${lib.helper("memory", "store", t.scalar)}(table + offset${lane}, 0, 1, ${values.part(t, "a", number)});
% endfor
    return mask;
}
</%def>
