## A Fourier pass (see ends.cl.mako), CPU form: a pack of lines, one in each lane of a vector, goes
## through all its stages in an array that stays in the cache.
##
## The stages work in place, so result k ends up in slot `order[k]`.
##
##   lanes:   lines in a pack
##   longest: the most elements in a line
##   radices: those that occur, in the order of the stages; `stages<radix>` counts each
##
## Launch a group of one for each `packs_per_item` packs.
<%namespace name="passes" file="ends.cl.mako"/>
<%
    t, half = lib.type(dtype, lanes), lanes // 2
    times, spread = lib.helper("fourier", "times", t), lib.helper("memory", "spread", t)
    # Whole vectors can move where the elements need no treatment of their own.
    is_source_plain = not ends.is_hermitian or ends.twist

    def interleaved(row):
        """The lanes of `row` after one round of `transpose_halves`."""
        upper, lower, first = row // 2, row // 2 + half // 2, row % 2 * half // 2
        columns = [side + first + column for side in (0, half) for column in range(half // 2)]
        return ", ".join(f"v{upper}.s{column}, v{lower}.s{column}" for column in columns)

    def source_halves(row):
        """A vector of the elements from j on: of line `row`, and of the line `half` further."""
        starts = [f"source + sources[{lane}] + froms[{lane}] + j" for lane in (row, row + half)]
        low, high = (f"vload{half}(0, (global const {t.word} *)({start}))" for start in starts)
        return f"({t.real})({low}, {high})"

    def scaled_parts(step):
        z = f"get(work, order[k + {step}])"
        return f"{z}.re * scale, {z}.im * (scale * out_sign)"
%>
INLINE ${t} get(const ${t.word} *work, int slot)
{
    return make_${t}(vload${lanes}(2 * slot, work), vload${lanes}(2 * slot + 1, work));
}

INLINE void set(${t.word} *work, int slot, ${t} z)
{
    vstore${lanes}(z.re, 2 * slot, work);
    vstore${lanes}(z.im, 2 * slot + 1, work);
}

## Transposes the square that the vectors' low halves make, and that of their high halves.
INLINE void transpose_halves(${t.real} *v)
{
% for _ in range(half.bit_length() - 1):
    {
        const ${t.real} ${", ".join(f"v{row} = v[{row}]" for row in range(half))};
    % for row in range(half):
        v[${row}] = (${t.real})(${interleaved(row)});
    % endfor
    }
% endfor
}

## Twists each slot with its mirror image. Slot `length` is one past the line.
<%def name="twist_all(slot)" filter="trim">
<% twist = lib.helper("fourier", "twist", t) %>
        for (int k = 0; 2 * k <= length; k++) {
            const ${t} low = get(work, ${slot("k")}), high = get(work, ${slot("length - k")});
            set(work, ${slot("k")}, ${twist}(low, high, ${spread}(table[twists + k])));
            set(work, ${slot("length - k")},
                ${twist}(high, low, ${spread}(table[twists + length - k])));
        }
</%def>
% if ends.has_phase:
<% root = lib.helper("fourier", "root", t.scalar) %>
INLINE ${t} roots_of(global const ${t.stored} *fine, int shift, const index_t *phases, int k)
{
    ${t.word} parts[${2 * lanes}];
    for (int lane = 0; lane < ${lanes}; lane++) {
        const ${t.scalar} z = ${root}(fine, shift, phases[lane] * k);
        parts[lane] = z.re;
        parts[${lanes} + lane] = z.im;
    }
    return get(parts, 0);
}
% endif
% if ends.has_chirp or ends.has_weights:
## Each lane's entry of `table`, at its own of `starts`, of which `last` is the greatest.
INLINE ${t} entries_of(global const ${t.stored} *table, const index_t *starts, index_t last)
{
    if (!last) return ${spread}(table[0]);
    ${t.word} parts[${2 * lanes}];
    for (int lane = 0; lane < ${lanes}; lane++) {
        parts[lane] = table[starts[lane]].x;
        parts[${lanes} + lane] = table[starts[lane]].y;
    }
    return get(parts, 0);
}
% endif

KERNEL(1) fft_packs(
    ${passes.tensors()} ${memory.parameter("order")}, ${passes.numbers()},
    ${" ".join(f"int stages{radix}," for radix in radices)} int length, int packs_per_item)
{
    ${passes.pointers()}
    ${memory.pointers(order="int")}
    ${t.word} work[${2 * lanes * (longest + 1)}] __attribute__((aligned(64)));
    const int inputs = length + ${int(ends.twist == "before")},
        outputs = length + ${int(ends.twist == "after")};
    const index_t first_line = (index_t)get_group_id(0) * packs_per_item * ${lanes};
    for (index_t line = first_line; line < min(lines, first_line + packs_per_item * ${lanes});
         line += ${lanes}) {
        ## Lanes past the last line repeat it.
        index_t sources[${lanes}], outs[${lanes}], froms[${lanes}], tos[${lanes}], phases[${lanes}],
            last_from = 0, last_to = 0;
        bool sources_adjoin = true, outs_adjoin = true;
        #pragma unroll 1
        for (int lane = 0; lane < ${lanes}; lane++) {
            ${passes.locate("min(line + lane, lines - 1)")}
            sources[lane] = source_line, outs[lane] = out_line,
                froms[lane] = from_line, tos[lane] = to_line, phases[lane] = phase_line;
            last_from = max(last_from, from_line), last_to = max(last_to, to_line);
            sources_adjoin &= source_line + from_line * source_stride
                == sources[0] + froms[0] * source_stride + lane;
            outs_adjoin &= out_line + to_line * out_stride == outs[0] + tos[0] * out_stride + lane;
        }

        int j = 0;
% if is_source_plain:
        if (sources_adjoin)
            for (; j < inputs && last_from + j * from_step < source_count; j++) {
                <% address = "source + sources[0] + (froms[0] + j * from_step) * source_stride" %>
    % if ends.is_source_real:
                set(work, j, make_${t}(vload${lanes}(0, ${address}), 0));
    % else:
                const ${t} z = ${memory.run_at(t, f"({address})", "unaligned", "global")};
                set(work, j, make_${t}(z.re, z.im * source_sign));
    % endif
            }
    % if not ends.is_source_real:
        else if (source_stride == 1 && from_step == 1)
            for (; j + ${half // 2} <= min((index_t)inputs, source_count - last_from);
                 j += ${half // 2}) {
                ${t.real} v[] = {${", ".join(map(source_halves, range(half)))}};
                transpose_halves(v);
        % for step in range(half // 2):
                set(work, j + ${step}, make_${t}(v[${2 * step}], v[${2 * step + 1}] * source_sign));
        % endfor
            }
    % endif
% endif
        for (; j < inputs && j * from_step < ${"source_count" if is_source_plain else "period"};
             j++)
            #pragma unroll 1
            for (int lane = 0; lane < ${lanes}; lane++) {
                ${t.scalar} fetched;
                ${passes.fetch("fetched", "sources[lane]", "froms[lane] + j * from_step", False)}
                work[j * ${2 * lanes} + lane] = fetched.re;
                work[j * ${2 * lanes} + ${lanes} + lane] = fetched.im;
            }
% if ends.has_chirp:
        for (int n = 0; n < j; n++) {
            const ${t} z = entries_of(chirp + n * from_step, froms, last_from);
            set(work, n, ${times}(get(work, n), make_${t}(z.re, -z.im)));
        }
% endif
        for (; j < inputs; j++) set(work, j, make_${t}(0, 0));
% if ends.twist == "before":
        set(work, 0, make_${t}(get(work, 0).re, 0));
        set(work, length, make_${t}(get(work, length).re, 0));
        ${twist_all(str)}
% endif

        int rest = length;
        global const ${t.stored} *twiddles = table;
% for radix in radices:
        for (int stage = 0; stage < stages${radix}; stage++) {
            rest /= ${radix};
            for (int block = 0; block < length; block += rest * ${radix})
                for (int r = 0; r < rest; r++) {
                    <% legs = [f"get(work, block + r + {j} * rest)" for j in range(radix)] %>
                    ${t} v[] = {${", ".join(legs)}};
                    ${lib.helper("fourier", "butterfly", t, radix)}(v);
                    if (r) {
    % for k in range(1, radix):
                        <% twiddle = f"{spread}(twiddles[r * {radix - 1} + {k - 1}])" %>
                        v[${k}] = ${times}(v[${k}], ${twiddle});
    % endfor
                    }
    % for k in range(radix):
                    set(work, block + r + ${k} * rest, v[${k}]);
    % endfor
                }
            twiddles += rest * ${radix - 1};
        }
% endfor
% if ends.twist == "after":
        set(work, length, get(work, 0));
        ${twist_all("order[{}]".format)}
% elif ends.has_phase:
        ## Looking a root up takes a step for each lane, so most are products of two.
        ${t} near[16];
        for (int k = 0; k < min(16, length); k++)
            near[k] = roots_of(table + fine, fine_shift, phases, k);
        for (int first = 0; first < length; first += 16) {
            const ${t} far = roots_of(table + fine, fine_shift, phases, first);
            for (int k = first; k < min(first + 16, length); k++)
                set(work, order[k], ${times}(get(work, order[k]), ${times}(far, near[k - first])));
        }
% endif

% if ends.has_weights:
        for (int k = 0; k < outputs && k * to_step < out_count; k++) {
            const ${t} weight = entries_of(weights + k * to_step, tos, last_to);
            set(work, order[k], ${times}(get(work, order[k]), weight));
        }
% endif
        int k = 0;
        if (outs_adjoin)
            for (; k < outputs && last_to + k * to_step < out_count; k++) {
                const ${t} z = get(work, order[k]),
                    a = make_${t}(z.re * scale, z.im * (scale * out_sign));
                <% address = "out + outs[0] + (tos[0] + k * to_step) * out_stride" %>
% if ends.is_out_real:
                vstore${lanes}(a.re, 0, ${address});
% else:
                ${memory.write_run(t, f"({address})", "unaligned", "global")}
% endif
            }
% if not ends.is_out_real:
        else if (out_stride == 1 && to_step == 1)
            for (; k + ${half // 2} <= min((index_t)outputs, out_count - last_to);
                 k += ${half // 2}) {
                ${t.real} v[] = {${", ".join(map(scaled_parts, range(half // 2)))}};
                transpose_halves(v);
    % for lane in range(lanes):
                vstore${half}(v[${lane % half}].${"lo" if lane < half else "hi"}, 0,
                    (global ${t.word} *)(out + outs[${lane}] + tos[${lane}] + k));
    % endfor
            }
% endif
        for (; k < outputs && k * to_step < out_count; k++) {
            const ${t.word} *result = work + order[k] * ${2 * lanes};
            <% value = f"make_{t.scalar}(result[lane], result[{lanes} + lane])" %>
            #pragma unroll 1
            for (int lane = 0; lane < ${lanes}; lane++)
                ${passes.put(value, "outs[lane]", "tos[lane] + k * to_step", False)}
        }
    }
}
