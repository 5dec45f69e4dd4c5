## Moves values between memory and registers.
<%namespace name="values" file="values.cl.mako"/>

## The two parameters that pass a tensor, and the pointer to its first element.
<%def name="parameter(name, const='const')" filter="trim">
global ${const} uchar *${name}_buffer, long ${name}_offset
</%def>

<%def name="pointer(name, t, const='const')" filter="trim">
global ${const} ${t.stored} *${name} = (global ${const} ${t.stored} *)(${name}_buffer + ${name}_offset);
</%def>

## vload_half and vstore_half work on devices without float16 arithmetic.
<%def name="half_from_bits(name, t)">
INLINE ${t} ${name}(ushort${t.suffix} bits)
{
    return vload_half${t.suffix}(0, (const private half *)&bits);
}
</%def>

<%def name="half_bits(name, t, source)">
INLINE ushort${t.suffix} ${name}(${source}${t.suffix} a)
{
    ushort${t.suffix} bits;
    vstore_half${t.suffix}_rte(a, 0, (private half *)&bits);
    return bits;
}
</%def>

<%def name="round_to_half(name, t, source)">
<% bits = lib.helper("memory", "half_bits", t, source) %>
INLINE ${t} ${name}(${source}${t.suffix} a) { return ${decoded(t, f"{bits}(a)")}; }
</%def>

## The value of real words as they are stored, and the reverse.
<%def name="decoded(t, words)" filter="trim">
${f"{lib.helper('memory', 'half_from_bits', t)}({words})" if t.is_half else words}
</%def>

<%def name="encoded(t, value)" filter="trim">
${f"{lib.helper('memory', 'half_bits', t, 'float')}({value})" if t.is_half else value}
</%def>

## One stored element, such as a scalar argument, in every lane.
<%def name="spread(name, t)">
INLINE ${t} ${name}(${t.stored} a)
{
% if t.kind == "c":
    return make_${t}(a.x, a.y);
% else:
    return (${t})(${decoded(t.scalar, "a")});
% endif
}
</%def>

## The `valid` elements at p, p + stride, ... Further lanes repeat the last of them.
## With `alignment` "aligned", a whole run at stride 1 must start on a multiple of its size.
<%def name="load(name, t, alignment='unaligned', space='global')">
<%
    word, words = t.stored_word, t.stored_word + t.suffix

    def run(number):
        if alignment == "aligned":
            return f"(({space} const {words} *)p)[{number}]"
        return f"vload{t.lanes}({number}, ({space} const {word} *)p)"

    elements = [f"e{lane}" for lane in range(t.lanes)]
%>
INLINE ${t} ${name}(${space} const ${t.stored} *p, index_t stride, int valid)
{
% if t.lanes == 1:
    return ${lib.helper("memory", "spread", t)}(*p);
% else:
    if (stride == 1 && valid == ${t.lanes}) {
    % if t.kind == "c":
        const ${words} low = ${run(0)}, high = ${run(1)};
        return make_${t}((${words})(low.even, high.even), (${words})(low.odd, high.odd));
    % else:
        return ${decoded(t, run(0))};
    % endif
    }
    if (stride == 0) return ${lib.helper("memory", "spread", t)}(*p);
    % for lane, element in enumerate(elements):
    const ${t.stored} ${element} = *p; if (valid > ${lane + 1}) p += stride;
    % endfor
    % if t.kind == "c":
    return make_${t}((${words})(${", ".join(e + ".x" for e in elements)}), (${words})(${", ".join(e + ".y" for e in elements)}));
    % else:
    return ${decoded(t, f"({words})({', '.join(elements)})")};
    % endif
% endif
}
</%def>

## Writes the first `valid` lanes; otherwise as `load`.
<%def name="store(name, t, alignment='unaligned', space='global')">
<%
    word, words = t.stored_word, t.stored_word + t.suffix

    def run(number, value):
        if alignment == "aligned":
            return f"(({space} {words} *)p)[{number}] = {value};"
        return f"vstore{t.lanes}({value}, {number}, ({space} {word} *)p);"

    def pair(lane):
        return "a.re, a.im" if t.lanes == 1 else f"a.re.s{lane:x}, a.im.s{lane:x}"

    def element(lane):
        return f"({t.stored})({pair(lane)})" if t.kind == "c" else "bits" + f".s{lane:x}" * (t.lanes > 1)
%>
INLINE void ${name}(${space} ${t.stored} *p, index_t stride, int valid, ${t} a)
{
% if t.kind != "c":
    const ${words} bits = ${encoded(t, "a")};
% endif
% if t.lanes > 1:
    if (stride == 1 && valid == ${t.lanes}) {
    % if t.kind == "c":
        % for number in range(2):
        ${run(number, f"({words})({', '.join(pair(number * t.lanes // 2 + lane) for lane in range(t.lanes // 2))})")}
        % endfor
    % else:
        ${run(0, "bits")}
    % endif
        return;
    }
% endif
    *p = ${element(0)};
% for lane in range(1, t.lanes):
    if (valid == ${lane}) return; p += stride; *p = ${element(lane)};
% endfor
}
</%def>

## first, first + stride, ...: an element's position, as `load` would step through it.
<%def name="positions(name, t)">
INLINE ${t} ${name}(index_t first, index_t stride)
{
    const ${t.unsigned} lanes = (${t.unsigned})(${", ".join(map(str, range(t.lanes)))});
    return as_${t}((${t.unsigned})(first) + (${t.unsigned})(stride) * lanes);
}
</%def>
