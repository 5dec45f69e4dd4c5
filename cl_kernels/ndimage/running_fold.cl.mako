## The sum or the greatest key of each `size` neighbours along the middle axis of a contiguous
## (outer, length, inner) tensor, at a cost that does not depend on `size`.
##
## The extended line is cut into blocks of `size`, so each window is the end of one block and the
## start of the next (van Herk's method). An item folds its block backwards into `ends`, and then
## the next one forwards. Nothing is subtracted, so a NaN spoils only the windows that hold it.
##
## A window far longer than the line comes without its outer `periods_before` and `periods_after`
## repeats of the `period` elements next to each end. They change only a sum.
##
##   source, held, target: see lib/folds.cl.mako
##   lanes: neighbours on the inner axis that an item takes
##   depth: the loads that an item has under way
##
## Launch `items` work items: one for each outer place, block and inner vector.
<%
    t, s, result = (lib.type(dtype, lanes) for dtype in (held, source, target))
    entered, joined = lib.helper("folds", "entered", t, source), lib.helper("folds", "joined", t)
    zero, cval_t = lib.helper("values", "zero", t), s if t.kind == "u" else t
    cval = lib.helper("memory", "spread", cval_t) + "(cval)"
%>
## Declares `value<turn>`: the held elements at `at`, and from there in `direction`.
<%def name="fetch(at, direction, turns)">
<%
    extended = lib.helper("boundaries", "extended", lib.type(index_dtype))
    load = lib.helper("memory", "load", s)
%>
% for turn in range(turns):
        const index_t found${turn} = ${extended}(${at} ${direction} ${turn}, length, mode);
% endfor
% for turn in range(turns):
        ${t} value${turn} = ${entered}(
            ${load}(image + max(found${turn}, (index_t)0) * inner, 1, valid), adjustment);
        if (found${turn} < 0) value${turn} = outside;
    % if t.kind == "c":
        value${turn}.re *= scale, value${turn}.im *= scale;
    % endif
% endfor
</%def>

KERNEL(${group_size}) running_fold(
    ${memory.parameter("out", "")}, ${memory.parameter("ends", "")}, ${memory.parameter("image")},
    ${cval_t.stored} cval, ${t.real.scalar} adjustment, ${loops.parameters("grid", 3, [])}
    index_t items, index_t length, index_t inner, index_t size, index_t before, int mode,
    index_t period, index_t periods_before, index_t periods_after,
    index_t ends_per_item, index_t ends_per_step)
{
    ${memory.pointers(out=result, ends=t, image=s)}
    const index_t item = get_global_id(0);
    if (item >= items) return;
    ${loops.locate("grid", 3, [], "item")}
    const index_t column = grid_at2 * ${lanes}, line = grid_at0 * length * inner + column;
    const index_t first = grid_at1 * size, count = min(size, length - first);
    const int valid = min((index_t)${lanes}, inner - column);
    image += line;
    out += line + first * inner;
    ends += item * ends_per_item;
    const ${t} outside = ${f"{entered}({cval}, adjustment)" if t.kind == "u" else cval};
% if t.kind == "c":
    ## A power of two rounds nothing, and keeps a sum of large floats from overflowing.
    const float scale = ldexp(0.5f, -ilogb(adjustment));
    adjustment *= scale;
% endif

    ${t} total = ${zero}();
    for (index_t step = size - 1; step >= 0; step -= ${depth}) {
        ${fetch("first - before + step", "-", depth)}
% for turn in range(depth):
        total = ${joined}(total, value${turn});
        if (step >= ${turn} && step - ${turn} < count)
            ${lib.helper("memory", "store", t)}(
                ends + (step - ${turn}) * ends_per_step, 1, ${lanes}, total);
% endfor
    }
    total = ${zero}();
% if t.kind != "u":
    for (int side = 0; side < 2; side++) {
        const index_t periods = side ? periods_after : periods_before;
        if (!periods) continue;
        ${t} sum = ${zero}();
        for (index_t step = 0; step < period; step++) {
            ${fetch("(side ? length : -period) + step", "+", 1)}
            sum = ${joined}(sum, value0);
        }
        const ${t} times = ${lib.helper("folds", "entered", t, index_dtype)}(periods, 0);
        total = ${lib.helper("folds", "weighted", t)}(total, sum, times);
    }
% endif
    for (index_t step = 0; step < count; step += ${depth}) {
        ${fetch("first - before + size + step", "+", depth)}
% for turn in range(depth):
        const ${t} end${turn} = ${lib.helper("memory", "load", t)}(
            ends + min(step + ${turn}, count - 1) * ends_per_step, 1, ${lanes});
% endfor
% for turn in range(depth):
        if (step + ${turn} < count)
            ${lib.helper("memory", "store", result)}(
                out + (step + ${turn}) * inner, 1, valid,
                ${lib.helper("folds", "finished", t, target)}(
                    ${joined}(end${turn}, total), adjustment));
        total = ${joined}(total, value${turn});
% endfor
    }
}
