## Philox with 10 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011).
## Each def declares the words w0 to w3 of a block, or of `lanes` blocks in a row, from the
## kernel's `key0`, `key1` and `block`.

<%def name="lane_numbers(word, lanes)" filter="trim">
${"0" if lanes == 1 else f"({word}{lanes})({', '.join(map(str, range(lanes)))})"}
</%def>

<%def name="rounds(t, keys, multipliers, bumps)">
% for turn in range(10):
    {
    % for name, word, multiplier in zip("ab", ("w0", "w2"), multipliers):
        % if t.bits == 64:
        const ${t} ${name}_high = mul_hi(${word}, (${t})${hex(multiplier)}ul),
            ${name}_low = ${word} * ${hex(multiplier)}ul;
        % else:
        const ulong${t.suffix} ${name} = convert_ulong${t.suffix}(${word}) * ${hex(multiplier)}ul;
        const ${t} ${name}_high = convert_${t}(${name} >> 32), ${name}_low = convert_${t}(${name});
        % endif
    % endfor
        <%
            added = [bump * turn % 2**t.bits for bump in bumps]
            key = [f"({first} + ({t.word}){more:#x}ul)" for first, more in zip(keys, added)]
        %>
        w0 = b_high ^ w1 ^ ${key[0]};
        w2 = a_high ^ w3 ^ ${key[1]};
        w1 = b_low;
        w3 = a_low;
    }
% endfor
</%def>

## NumPy's stream, whose counter starts at 1.
<%def name="philox4x64(t)">
<%
    multipliers = [0xD2E7470EE14C6C93, 0xCA5A826395121157]
    bumps = [0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B]
%>
    ${t} w0 = block + 1 + ${lane_numbers("ulong", t.lanes)}, w1 = 0, w2 = 0, w3 = 0;
    ${rounds(t, ["key0", "key1"], multipliers, bumps)}
</%def>

## Far cheaper on GPUs and in vectors. The key is `key0`. The counter is the block in its low 64
## bits, and `key1` plus `attempt` in its high ones.
<%def name="philox4x32(t, attempt)">
<% multipliers, bumps = [0xD2511F53, 0xCD9E8D57], [0x9E3779B9, 0xBB67AE85] %>
    const ulong${t.suffix} counter = block + ${lane_numbers("ulong", t.lanes)};
    ${t} w0 = convert_${t}(counter), w1 = convert_${t}(counter >> 32);
    ${t} w2 = (uint)key1 + ${attempt}, w3 = (uint)(key1 >> 32);
    ${rounds(t, ["(uint)key0", "(uint)(key0 >> 32)"], multipliers, bumps)}
</%def>

## The keys themselves, so that the sweep can put chosen bits through the converters.
<%def name="verbatim(t)">
    const ${t} w0 = (${t.word})key0, w1 = (${t.word})(key0 >> ${t.bits % 64}),
        w2 = (${t.word})key1, w3 = (${t.word})(key1 >> ${t.bits % 64});
</%def>
