## Moves values between memory and registers.

## The two parameters that pass a tensor.
<%def name="parameter(name, const='const', restrict='')" filter="trim">
<% lib.constness[name] = const %>
global ${const} uchar *${restrict} ${name}_buffer, long ${name}_offset
</%def>

## The pointer to a tensor's first element, which is const if its buffer is. `t` is a type, a dtype
## or the name of a type of C.
<%def name="pointer(name, t)" filter="trim">
<% t = lib.type(t) if isinstance(t, numpy.dtype) else t %>
<% address = f"global {lib.constness[name]} {getattr(t, 'stored', t)} *" %>
${address}${name} = (${address})(${name}_buffer + ${name}_offset);
</%def>

<%def name="pointers(**types)" filter="trim">
% for name, t in types.items():
    ${pointer(name, t)}
% endfor
</%def>

## vload_half and vstore_half work on devices without float16 arithmetic.
<%def name="half_from_bits(name, t)">
CASTS_ADDRESS ${t} ${name}(ushort${t.suffix} bits)
{
    return vload_half${t.suffix}(0, (const private half *)&bits);
}
</%def>

<%def name="half_bits(name, t, source)">
CASTS_ADDRESS ushort${t.suffix} ${name}(${source}${t.suffix} a)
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

## The value of real words as they are stored, and the reverse. Any byte but 0 is a true bool.
<%def name="decoded(t, words)" filter="trim">
% if t.kind == "b":
min((${t})(${words}), (${t})1)
% else:
${f"{lib.helper('memory', 'half_from_bits', t)}({words})" if t.is_half else words}
% endif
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

## Wide vectors are a CPU's. There, unrolling the paths for tails and strides would triple the
## time that a kernel takes to compile.
<%def name="unrolling(t, alignment)" filter="trim">
#pragma unroll${"" if t.lanes <= 4 or alignment == "aligned" else " 1"}
</%def>

## The value of the whole run of elements at `p`.
<%def name="run_at(t, p, alignment, space)" filter="trim">
<%
    words = t.stored_word + t.suffix
    low, high = (
        f"(({space} const {words} *){p})[{number}]" if alignment == "aligned"
        else f"vload{t.lanes}({number}, ({space} const {t.stored_word} *){p})"
        for number in range(2)
    )
%>
% if t.kind == "c":
make_${t}((${words})(${low}.even, ${high}.even), (${words})(${low}.odd, ${high}.odd))
% else:
${decoded(t, low)}
% endif
</%def>

<%def name="backwards(t)" filter="trim">
.s${"".join(f"{lane:x}" for lane in reversed(range(t.lanes)))}
</%def>

## The `valid` elements at p, p + stride, ... Further lanes repeat the last of them.
## With `alignment` "aligned", a whole run at stride 1 must start on a multiple of its size.
## With "reversed" the stride is -1, and with "alternate" 2. Runs of real numbers are then shuffled.
<%def name="load(name, t, alignment='unaligned', space='global')">
INLINE ${t} ${name}(${space} const ${t.stored} *p, index_t stride, int valid)
{
% if t.lanes == 1:
    return ${lib.helper("memory", "spread", t)}(*p);
% else:
    % if alignment in ("reversed", "alternate") and t.kind != "c":
    if (valid == ${t.lanes}) {
        <% words, last = t.stored_word + t.suffix, t.lanes - 1 %>
        % if alignment == "reversed":
        const ${words} run = vload${t.lanes}(0, p - ${last})${backwards(t)};
        % else:
        const ${words} run =
            (${words})(vload${t.lanes}(0, p).even, vload${t.lanes}(0, p + ${last}).odd);
        % endif
        return ${decoded(t, "run")};
    }
    % endif
    if (stride == 1 && valid == ${t.lanes}) return ${run_at(t, "p", alignment, space)};
    if (stride == 0) return ${lib.helper("memory", "spread", t)}(*p);
    ${t.stored} gathered[${t.lanes}];
    ${unrolling(t, alignment)}
    for (int lane = 0; lane < ${t.lanes}; lane++) gathered[lane] = p[min(lane, valid - 1) * stride];
    return ${run_at(t, "gathered", "unaligned", "private")};
% endif
}
</%def>

## Writes the whole of `a` to the run of elements at `p`.
<%def name="write_run(t, p, alignment, space)" filter="trim">
<%
    words = t.stored_word + t.suffix
    if t.kind == "c":
        pairs = [f"a.re.s{lane:x}, a.im.s{lane:x}" for lane in range(t.lanes)]
        halves = pairs[: t.lanes // 2], pairs[t.lanes // 2 :]
        vectors = [f"({words})({', '.join(half)})" for half in halves]
    else:
        vectors = [capture(encoded, t, "a")]
%>
% for number, vector in enumerate(vectors):
    % if alignment == "aligned":
        ((${space} ${words} *)${p})[${number}] = ${vector};
    % else:
        vstore${t.lanes}(${vector}, ${number}, (${space} ${t.stored_word} *)${p});
    % endif
% endfor
</%def>

## Writes the first `valid` lanes; otherwise as `load`. If it `skips`, only those from `first` on.
<%def name="store(name, t, alignment='unaligned', space='global', skips=False)">
INLINE void ${name}(
    ${space} ${t.stored} *p, index_t stride, int valid, ${t} a${", int first" * skips})
{
% if t.lanes == 1:
    *p = ${f"({t.stored})(a.re, a.im)" if t.kind == "c" else encoded(t, "a")};
% else:
    % if alignment == "reversed" and t.kind != "c":
    if (valid == ${t.lanes}${" && first == 0" * skips}) {
        vstore${t.lanes}((${encoded(t, "a")})${backwards(t)}, 0, p - ${t.lanes - 1});
        return;
    }
    % endif
    if (stride == 1 && valid == ${t.lanes}${" && first == 0" * skips}) {
        ${write_run(t, "p", alignment, space)}
        return;
    }
    ${t.stored} scattered[${t.lanes}];
    ${write_run(t, "scattered", "unaligned", "private")}
    ${unrolling(t, alignment)}
    for (int lane = ${"first" if skips else 0}; lane < ${t.lanes}; lane++)
        if (lane < valid) p[lane * stride] = scattered[lane];
% endif
}
</%def>

## first, first + stride, ...: an element's position, as `load` would step through it.
<%def name="iota(name, t)">
INLINE ${t} ${name}(index_t first, index_t stride, int valid)
{
    const ${t.unsigned} ramp = (${t.unsigned})(${", ".join(map(str, range(t.lanes)))});
    const ${t.unsigned} lanes = min(ramp, (${t.unsigned})(valid - 1));
    return as_${t}((${t.unsigned})(first) + (${t.unsigned})(stride) * lanes);
}
</%def>
