## A Fourier pass (see ends.cl.mako), GPU form: Stockham's stages, with the lines in registers.
##
## Before a stage of radix R, a line is [R][rest][done]; after it, [rest][R][done]. A butterfly is
## one (rest, done). Between stages the values change hands through local memory, the real parts
## and then the imaginary ones, which halves the memory needed.
##
##   team: see `Team` in _plans/fft/forms.py
##
## Launch a group of `team.items * team.lines` for each `team.lines` lines.
<%namespace name="passes" file="ends.cl.mako"/>
<%
    t, length, last = lib.type(dtype), team.length, len(team.stages) - 1
    times, spread = lib.helper("fourier", "times", t), lib.helper("memory", "spread", t)

    def side(number):
        """The first stage's items lie as suits the source, the later ones' as suits the output."""
        return "late" if number else "early"

    def butterflies(number):
        """For each of an item's butterflies: its values, its number, and whether there is one."""
        count = length // team.stages[number].radix
        for turn, first in enumerate(range(0, count, team.items)):
            own = f"({side(number)}_item + {first})"
            values = f"v{number}_{turn}"
            if first + team.items > count:
                yield values, f"min({own}, {count - 1}u)", f"{own} < {count}"
            else:
                yield values, own, "true"

    def slot(stage, number, place):
        padding = f"({place}) / {stage.block} * {stage.padding}"
        return f"exchange[{side(number)}_line * {team.pitch} + {place} + {padding}]"

    def destination(stage, own, k):
        start = f"{own} / {stage.done} * {stage.done * stage.radix}"
        return f"{start} + {own} % {stage.done} + {k * stage.done}"

    def inputs(number):
        """The (variable, place) of each value that an item takes into stage `number`."""
        radix = team.stages[number].radix
        return [
            (f"{values}[{j}]", f"{own} + {j * length // radix}")
            for values, own, _ in butterflies(number)
            for j in range(radix)
        ]

    def mirrors():
        """The (variable, place) of the mirror image of each of an item's results."""
        stage = team.stages[last]
        for values, own, _ in butterflies(last):
            for k in range(stage.radix):
                place = f"({length - k * stage.done} - {own})"
                yield f"{values}_mirror[{k}]", f"{place} % {length}" if k == 0 else place
%>
## Moves the results of stage `number` to each (variable, place) of `wanted`.
<%def name="exchange(number, reader, wanted)" filter="trim">
<% stage = team.stages[number] %>
% for part in ("re", "im"):
    % if number or part == "im":
    barrier(CLK_LOCAL_MEM_FENCE);
    % endif
    % for values, own, exists in butterflies(number):
    if (${exists}) {
        % for k in range(stage.radix):
        ${slot(stage, number, destination(stage, own, k))} = ${values}[${k}].${part};
        % endfor
    }
    % endfor
    barrier(CLK_LOCAL_MEM_FENCE);
    % for variable, place in wanted:
    ${variable}.${part} = ${slot(stage, reader, place)};
    % endfor
% endfor
</%def>
KERNEL(${team.items * team.lines}) fft_staged(${passes.tensors()} ${passes.numbers()})
{
    ${passes.pointers()}
% if last or ends.twist == "after":
    local ${t.word} exchange[${team.lines * team.pitch}];
% endif
    const uint item = get_local_id(0);
% for name, is_across in (("early", team.reads_across), ("late", team.writes_across)):
    const uint ${name}_line = item ${f"% {team.lines}" if is_across else f"/ {team.items}"};
    const uint ${name}_item = item ${f"/ {team.lines}" if is_across else f"% {team.items}"};
% endfor
    const index_t first_line = (index_t)get_group_id(0) * ${team.lines};
% for number, stage in enumerate(team.stages):
    ${t} ${", ".join(f"{values}[{stage.radix}]" for values, _, _ in butterflies(number))};
% endfor
    {
        ${passes.locate("min(first_line + (index_t)early_line, lines - 1)")}
% for values, own, _ in butterflies(0):
    % for j in range(team.stages[0].radix):
        <% place = f"(index_t)({own} + {j * team.stages[0].rest})" %>
        ${passes.fetch(f"{values}[{j}]", "source_line", f"from_line + {place} * from_step")}
        % if ends.twist == "before":
        {
            ${t} mirror;
            ${passes.fetch("mirror", "source_line", f"{length} - {place}")}
            <% twist = lib.helper("fourier", "twist", t) %>
            ${values}[${j}] = ${twist}(${values}[${j}], mirror,
                ${spread}(table[twists + ${place}]));
        }
        % endif
    % endfor
% endfor
    }
% for number, stage in enumerate(team.stages):
    % for values, own, _ in butterflies(number):
    ${lib.helper("fourier", "butterfly", t, stage.radix)}(${values});
        % for k in range(1, stage.radix if number < last else 0):
    <% twiddle = f"table[{stage.twiddles + (k - 1) * stage.rest} + {own} / {stage.done}]" %>
    ${values}[${k}] = ${times}(${values}[${k}], ${spread}(${twiddle}));
        % endfor
    % endfor
    % if number < last:
    ${exchange(number, number + 1, inputs(number + 1))}
    % endif
% endfor
<% stage = team.stages[last] %>
% if ends.twist == "after":
    ${t} ${", ".join(f"{values}_mirror[{stage.radix}]" for values, _, _ in butterflies(last))};
    ${exchange(last, last, list(mirrors()))}
% endif
    const index_t line = first_line + (index_t)${side(last)}_line;
    if (line >= lines) return;
    ${passes.locate("line")}
% for values, own, exists in butterflies(last):
    if (${exists}) {
    % if ends.has_phase:
        ## Of the two factors, this one serves the whole butterfly, and the other the whole line.
        <% root = lib.helper("fourier", "root", t) %>
        const ${t} own_root = ${root}(table + fine, fine_shift, phase_line * (index_t)${own});
    % endif
    % for k in range(stage.radix):
        <%
            value, place = f"{values}[{k}]", f"(index_t)({own} + {k * stage.done})"
            if ends.has_phase:
                line_root = f"{root}(table + fine, fine_shift, phase_line * {k * stage.done})"
                value = f"{times}({value}, {times}(own_root, {line_root}))"
            if ends.twist == "after":
                twist = lib.helper("fourier", "twist", t)
                value = f"{twist}({value}, {values}_mirror[{k}], {spread}(table[twists + {place}]))"
        %>
        ${passes.put(value, "out_line", f"to_line + {place} * to_step")}
    % endfor
    }
% endfor
% if ends.twist == "after":
    if (${side(last)}_item == 0)
        ${passes.put(f"make_{t}(2 * (v{last}_0[0].re - v{last}_0[0].im), 0)", "out_line", length)}
% endif
}
