## Writes `count` values of a stream, from its value `position` on, to the contiguous `out`.
## A block of the generator gives `per_block` values, so a value depends on its place in the stream
## and on nothing else.
##
##   distribution: "uniform", "normal" or "exponential": `shift + scale * value`, with uniform
##                 values at most `ceiling`;
##                 "integers": `shift` plus a number below `span`, where 0 stands for 2^bits;
##                 "below": a number below the span that its element of `out` holds beforehand
##   dtype:        of `out`: a float type, or an unsigned one
##   bits:         random bits that a value takes, 32 or 64. For a float type, its own width
##   is_verbatim:  take the keys as the random bits
##   lanes:        blocks in a unit of work, one in each lane of a vector; 1 for "below"
##   per_block, group_size
##
## Launch any number of groups: they stride over `turns`, which must cover every unit.
<%namespace name="philox" file="philox.cl.mako"/>
<%namespace name="converters" file="converters.cl.mako"/>
<%
    t = lib.type(dtype, lanes)
    word = t.of(numpy.dtype(f"u{bits // 8}"))
    generated = t.of(numpy.dtype("u8" if distribution == "uniform" else "u4"))
    values, per_unit = range(per_block), per_block * lanes
    if generated.bits == bits:
        words = [f"w{k}" for k in values]
    elif bits == 32:
        words = [f"convert_{word}(w{k // 2} >> {k % 2 * 32})" for k in values]
    else:
        words = [f"upsample(w{2 * k + 1}, w{2 * k})" for k in values]
    selectors = [f".s{lane:x}" if lanes > 1 else "" for lane in range(lanes)]
    in_order = [f"v{k}{selector}" for selector in selectors for k in values]
    pack = lanes if lanes > 1 else min(per_block, 16 // dtype.itemsize)
    packs = [
        f"({t.word}{pack})({', '.join(in_order[k : k + pack])})" for k in range(0, per_unit, pack)
    ]
%>
<%def name="generate(generated, attempt='0')">
% if is_verbatim:
    ${philox.verbatim(generated)}
% elif generated.bits == 64:
    ${philox.philox4x64(generated)}
% else:
    ${philox.philox4x32(generated, attempt)}
% endif
</%def>
% if t.kind == "f":
${getattr(converters, distribution)(t)}
% endif
KERNEL(${group_size}) random_fill(
    ${memory.parameter("out", "")}, ulong key0, ulong key1, ulong position,
% if t.kind == "f":
    ${t.word} shift, ${t.word} scale, ${f"{t.word} ceiling," if distribution == "uniform" else ""}
% elif distribution == "integers":
    ${word.word} span, ${t.word} shift,
% endif
    index_t count, index_t turns, index_t units_per_item)
{
    ${memory.pointers(out=t)}
    const int skipped = position % ${per_block};
% if distribution == "integers":
    const ${word.word} threshold = span ? -span % span : 0;
% endif
    for (uindex_t turn = get_group_id(0); turn < turns; turn += get_num_groups(0))
    for (int step = 0; step < units_per_item; step++) {
        const index_t unit = (turn * units_per_item + step) * ${group_size} + get_local_id(0);
        const index_t begin = unit * ${per_unit} - skipped;
        if (begin >= count) break;
        const ulong block = position / ${per_block} + (ulong)unit * ${lanes};
% if t.kind == "f":
        ${generate(generated)}
        ${t} ${", ".join(f"v{k}" for k in values)};
    % for k in values:
        % if distribution != "normal":
        v${k} = ${distribution}(${words[k]});
        % elif k % 2 == 0:
        normal(${words[k]}, ${words[k + 1]}, &v${k}, &v${k + 1});
        % endif
        v${k} = shift + scale * v${k};
        % if distribution == "uniform":
        v${k} = min(v${k}, (${t})ceiling);
        % endif
    % endfor
% else:
        ## Lemire's method: the high half of word * span is unbiased, once the words whose low half
        ## is below 2^bits % span are rejected. Each attempt has a stream of its own.
    % for k in values:
        % if distribution == "below":
        const ${word} span${k} = begin + ${k} >= 0 && begin + ${k} < count ? out[begin + ${k}] : 1;
        const ${word} threshold${k} = span${k} ? -span${k} % span${k} : 0;
        % else:
        const ${word} span${k} = span, threshold${k} = threshold;
        % endif
        ${word} kept${k} = 0;
        ${word.mask} rejected${k} = -1;
    % endfor
        <% rejected = " | ".join(f"rejected{k}" for k in values) %>
        for (uint attempt = 0; ${f"any({rejected})" if lanes > 1 else rejected}; attempt++) {
            ${generate(generated, "attempt")}
    % for k in values:
            kept${k} = rejected${k} ? ${words[k]} : kept${k};
            rejected${k} = kept${k} * span${k} < threshold${k};
    % endfor
        }
    % for k in values:
        const ${word} offset${k} = span${k} == 0 ? kept${k} : mul_hi(kept${k}, span${k});
        const ${t} v${k} = convert_${t}(offset${k})${" + shift" * (distribution == "integers")};
    % endfor
% endif
        const bool is_whole = begin >= 0 && begin + ${per_unit} <= count;
% if lanes > 1:
        ${t.word} by_lane[${per_unit}];
        if (is_whole) {
    % for number, vector in enumerate(packs):
            vstore${pack}(${vector}, ${number}, out + begin);
    % endfor
            continue;
        }
    % for k in values:
        vstore${lanes}(v${k}, ${k}, by_lane);
    % endfor
        #pragma unroll 1
        for (int k = begin < 0 ? skipped : 0; k < min(count - begin, (index_t)${per_unit}); k++)
            out[begin + k] = by_lane[k % ${per_block} * ${lanes} + k / ${per_block}];
% else:
        if (is_whole && (out_offset / ${dtype.itemsize} - skipped) % ${pack} == 0) {
    % for number, vector in enumerate(packs):
            ((global ${t.word}${pack} *)(out + begin))[${number}] = ${vector};
    % endfor
            continue;
        }
    % for k in values:
        if (begin + ${k} >= 0 && begin + ${k} < count) out[begin + ${k}] = v${k};
    % endfor
% endif
    }
}
