## What both forms of a Fourier pass share: the parameters, and how one element comes and goes.
##
## A pass gives many lines the forward transform. A line is a whole signal, or for a long signal one
## of the interleaved parts of a step of Stockham's algorithm. The nest `line` gives its signal's
## offsets (`source`, `out`), its first positions in the signal (`from`, `to`), and its `phase`.
##
##   dtype: the complex type of the arithmetic
##   ends:  see `Ends` in _plans/fft/plan.py
##   rank:  axes of the nest `line`
##
## The source has `source_count` elements, and zeros after them. The first `out_count` results are
## kept. A sign of -1 conjugates. `table` is laid out by _plans/fft/tables.py.
<%! OPERANDS = ["out", "source", "to", "from", "phase"] %>

<%def name="tensors()" filter="trim">
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("source", "const", "restrict")},
    ${memory.parameter("table", "const", "restrict")},
% for name in ["chirp"] * ends.has_chirp + ["weights"] * ends.has_weights:
    ${memory.parameter(name)},
% endfor
</%def>

<%def name="numbers()" filter="trim">
    ${lib.type(dtype).word} scale, ${loops.parameters("line", rank, OPERANDS)}
    index_t lines, index_t period, int twists, int fine, int fine_shift,
    index_t source_stride, index_t from_step, index_t source_count, int source_sign,
    index_t out_stride, index_t to_step, index_t out_count, int out_sign
</%def>

<%def name="pointers()" filter="trim">
<% t = lib.type(dtype) %>
    ${memory.pointers(out=t.real if ends.is_out_real else t)}
    ${memory.pointers(source=t.real if ends.is_source_real else t)}
% for name in ["table"] + ["chirp"] * ends.has_chirp + ["weights"] * ends.has_weights:
    ${memory.pointer(name, t)}
% endfor
</%def>

<%def name="locate(number)" filter="trim">
${loops.locate("line", rank, OPERANDS, number)}
</%def>

## Sets `target` to the element at `position` of the signal at `offset`. Loads are clamped rather
## than guarded, so that they can all be under way at once. Unless it `multiplies`, the chirp is
## left to the caller, as the weights are by `put`.
<%def name="fetch(target, offset, position, multiplies=True)" filter="trim">
<% t = lib.type(dtype) %>
    {
        const index_t at = ${position};
% if ends.is_hermitian:
        const index_t stored = at >= period ? source_count : min(at, period - at);
% else:
        const index_t stored = at;
% endif
        const ${t.word if ends.is_source_real else t.stored} x =
            source[${offset} + min(stored, source_count - 1) * source_stride];
% if ends.is_source_real:
        ${t} z = make_${t}(x, 0);
% elif ends.is_hermitian:
        ${t} z = make_${t}(x.x,
            at == 0 || at == period - at ? 0 : x.y * (stored == at ? source_sign : -source_sign));
% else:
        ${t} z = make_${t}(x.x, x.y * source_sign);
% endif
% if ends.has_chirp and multiplies:
        z = ${lib.helper("fourier", "times", t)}(z, make_${t}(chirp[at].x, -chirp[at].y));
% endif
        ${target} = make_${t}(stored < source_count ? z.re : 0, stored < source_count ? z.im : 0);
    }
</%def>

<%def name="put(value, offset, position, multiplies=True)" filter="trim">
<% t = lib.type(dtype) %>
    if (${position} < out_count) {
        const index_t at = ${position};
        ${t} z = ${value};
% if ends.has_weights and multiplies:
        z = ${lib.helper("fourier", "times", t)}(z, make_${t}(weights[at].x, weights[at].y));
% endif
% if ends.is_out_real:
        out[${offset} + at * out_stride] = z.re * scale;
% else:
        out[${offset} + at * out_stride] = (${t.stored})(z.re * scale, z.im * (scale * out_sign));
% endif
    }
</%def>
