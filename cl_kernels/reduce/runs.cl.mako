## A reduction, CPU form. With a product as its element it is the matrix-vector kernel.
##
##   recipe, outputs, arguments, scalars: what to compute, and its operands
##   kept_rank, reduced_rank: axes of the nests `kept` and `reduced`
##   along: the nest that the vectors of `lanes` elements follow; its last axis has `columns`
##     "reduced": that axis counts vectors. A unit of work is one output. Up to `strip`
##                neighbouring units take turns by blocks: several runs stream faster than one.
##     "kept":    that axis counts strips of `strip` vectors. A unit is a strip of outputs, so
##                that the inputs are read in long runs.
##   block: steps in a block
##   ascends: whether any positions rise from each step to the next
##
## Launch a group of one for each `units_per_item` units. Each split of the reduced axes has
## kept_count units and writes its own outputs, `split_stride` apart.
<%namespace name="state" file="state.cl.mako"/>
<%
    fields = state.module.fields
    inputs = [x.name for x in arguments if x.role != "scalar"]
    walked = [x.name for x in outputs] + inputs
    fastest = reduced_rank - 1
    is_flat = along == "reduced" and any(x.access == "unit" for x in arguments)
    # From one pack to the next: a vector further along the strip, or the next output.
    pack_stride = "lane_stride" if along == "kept" else f"kept_stride{kept_rank - 1}"
    further = f"pack * {lanes}" if along == "kept" else "pack"

    def offset(x):
        return (f"{x.name}_kept + {x.name}_reduced + ahead * {x.name}_reduced_stride{fastest}"
                f" + {further} * {x.name}_{pack_stride}")
%>
<%def name="take()">
% if ascends and recipe.advance:
    <% own = fields(recipe, "block") %>
    ${lib.evaluate(recipe.advance, lanes, own + fields(recipe, "element"), own)}
% else:
    ${state.combine(recipe, lanes, "block", fields(recipe, "element"))}
% endif
</%def>
## Gives the lanes of `element` from `valid` on their neutral values.
<%def name="neutralise_tail()">
    const int${lanes} ramp = (int${lanes})(${", ".join(map(str, range(lanes)))});
    const uchar${lanes} inside = convert_uchar${lanes}(ramp < valid) & (uchar)1;
% for field, dtype in enumerate(recipe.state_dtypes):
    <%
        t = lib.type(dtype, lanes)
        where = lib.op("where", t.truth, t, t)
    %>
    element${field} = ${where}(inside, element${field}, ${state.neutral(recipe, lanes, field)});
% endfor
</%def>
KERNEL(1) reduce_runs(
    ${state.parameters(outputs, arguments, scalars, kept_rank, reduced_rank)}
    index_t kept_count, index_t columns, index_t run_length, index_t units, int units_per_item)
{
    ${io.pointers(outputs + arguments)}
    ${state.declare(recipe, lanes, "total", f"[{strip}]")}
    ${state.declare(recipe, lanes, "lost", f"[{strip}]")}
    const index_t first_unit = get_group_id(0) * units_per_item;
    const index_t end_unit = min(units, first_unit + units_per_item);
    for (index_t unit = first_unit; unit < end_unit;) {
        const index_t split = unit / kept_count;
        ${loops.locate("kept", kept_rank, walked, "unit - split * kept_count")}
% if along == "kept":
        const index_t first_column = kept_at${kept_rank - 1} * ${strip * lanes};
        const int width = min((index_t)${strip * lanes}, columns - first_column);
        const int packs = (width + ${lanes - 1}) / ${lanes};
% elif strip == 1:
        const int packs = 1;
% else:
        const index_t left_in_row = kept_extent${kept_rank - 1} - kept_at${kept_rank - 1};
        const int packs = min(min((index_t)${strip}, end_unit - unit), left_in_row);
% endif
        for (int pack = 0; pack < packs; pack++) {
            ${state.reset(recipe, lanes, "total", "[pack]")}
            ${state.reset(recipe, lanes, "lost", "[pack]")}
        }
        index_t step = split * steps_per_split;
        const index_t end = step + min(steps_per_split, steps - step);
        while (step < end) {
            ${loops.locate("reduced", reduced_rank, inputs, "step")}
            const index_t left_in_run = run_length - reduced_at${fastest};
            const int count = min(min((index_t)${block}, end - step), left_in_run);
% if is_flat:
            const int whole = min((index_t)count, columns / ${lanes} - reduced_at${fastest});
% endif
            for (int pack = 0; pack < packs; pack++) {
                ${state.declare(recipe, lanes, "block")}
                ${state.reset(recipe, lanes, "block")}
                int ahead = 0;
% if is_flat:
                ## Whole vectors of contiguous operands need no test.
                for (; ahead < whole; ahead++) {
                    ${state.element(recipe, lanes, arguments, offset, lanes)}
                    ${take()}
                }
% endif
                for (; ahead < count; ahead++) {
% if along == "kept":
                    const int valid = min(${lanes}, width - pack * ${lanes});
% else:
                    const index_t column = (reduced_at${fastest} + ahead) * ${lanes};
                    const int valid = min((index_t)${lanes}, columns - column);
% endif
                    ${state.element(recipe, lanes, arguments, offset, "valid")}
% if along == "reduced":
                    if (valid < ${lanes}) {
                        ${neutralise_tail()}
                    }
% endif
                    ${take()}
                }
                ${state.absorb_block(recipe, lanes, "[pack]")}
            }
            step += count;
        }
        for (int pack = 0; pack < packs; pack++) {
            ${state.settle(recipe, lanes, "[pack]")}
% if along == "kept":
            ${state.write(recipe, lanes, fields(recipe, "total", "[pack]"), outputs, scalars,
                          f"min({lanes}, width - pack * {lanes})", further)}
% else:
            ${state.fold_lanes(recipe, lanes, fields(recipe, "total", "[pack]"))}
            ${state.write(recipe, 1, fields(recipe, "folded1_"), outputs, scalars, 1,
                          further, pack_stride)}
% endif
        }
        unit += ${1 if along == "kept" else "packs"};
    }
}
