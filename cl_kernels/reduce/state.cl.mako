## What both forms of a reduction share. `recipe` is a `Recipe` of `_plans/reduce/recipes.py`.
##
## A state is one variable per field: a value, and for argmin and argmax its position. Elements
## are combined in short blocks, and blocks into a total. A float sum also keeps what each
## addition to the total lost, so its error does not grow with its length.
<%!
    def fields(recipe, state, index=""):
        return [f"{state}{field}{index}" for field in range(len(recipe.state_dtypes))]
%>

<%def name="parameters(outputs, arguments, scalars, kept_rank, reduced_rank)" filter="trim">
<% inputs = [x.name for x in arguments if x.role != "scalar"] %>
    ${io.parameters(outputs + arguments + scalars)}
    ${loops.parameters("kept", kept_rank, [x.name for x in outputs] + inputs)}
    ${loops.parameters("reduced", reduced_rank, inputs)}
    ${" ".join(f"index_t {x.name}_lane_stride, index_t {x.name}_split_stride," for x in outputs)}
    ${" ".join(f"index_t {name}_lane_stride," for name in inputs)}
    index_t steps, index_t steps_per_split,
</%def>

<%def name="declare(recipe, lanes, state, length='')" filter="trim">
% for name, dtype in zip(fields(recipe, state, length), recipe.state_dtypes):
    ${lib.type(dtype, lanes)} ${name};
% endfor
</%def>

<%def name="neutral(recipe, lanes, field)" filter="trim">
${lib.helper("memory", "spread", lib.type(recipe.state_dtypes[field], lanes))}(neutral${field})
</%def>

<%def name="reset(recipe, lanes, state, index='')" filter="trim">
% for field, name in enumerate(fields(recipe, state, index)):
    ${name} = ${neutral(recipe, lanes, field)};
% endfor
</%def>

<%def name="combine(recipe, lanes, state, others, index='')" filter="trim">
<% own = fields(recipe, state, index) %>
    ${lib.evaluate(recipe.combine, lanes, own + others, own)}
</%def>

## Declares `element`: the state of the inputs at `offset`, a function of the operand.
<%def name="element(recipe, lanes, arguments, offset, valid)" filter="trim">
    ${declare(recipe, lanes, "element")}
<%
    inputs = [
        capture(io.read, x, lanes, offset(x), x.name + "_lane_stride", valid) for x in arguments
    ]
%>
    ${lib.evaluate(recipe.element, lanes, inputs, fields(recipe, "element"))}
</%def>

<%def name="absorb_block(recipe, lanes, index='')" filter="trim">
% if recipe.is_compensated:
    <% t = lib.type(recipe.state_dtypes[0], lanes) %>
    ${lib.snippet("compensated", "accumulate", t, "total0" + index, "lost0" + index, "block0")}
% else:
    ${combine(recipe, lanes, "total", fields(recipe, "block"), index)}
% endif
</%def>

<%def name="settle(recipe, lanes, index='')" filter="trim">
% if recipe.settle:
    ${lib.evaluate(recipe.settle, lanes, ["total0" + index, "lost0" + index], ["total0" + index])}
% endif
</%def>

## Declares `folded1_`: the lanes of the state `names` combined pairwise into one.
<%def name="fold_lanes(recipe, lanes, names)" filter="trim">
    ${declare(recipe, lanes, f"folded{lanes}_")}
% for target, name in zip(fields(recipe, f"folded{lanes}_"), names):
    ${target} = ${name};
% endfor
% for width in (width for width in (16, 8, 4, 2) if width <= lanes):
<%
    halves = [
        capture(values.part, lib.type(dtype, width), name, half)
        for half in ("lo", "hi")
        for name, dtype in zip(fields(recipe, f"folded{width}_"), recipe.state_dtypes)
    ]
%>
    ${declare(recipe, width // 2, f"folded{width // 2}_")}
    ${lib.evaluate(recipe.combine, width // 2, halves, fields(recipe, f"folded{width // 2}_"))}
% endfor
</%def>

## Writes the outputs from the state `names`. Each lies `further` of its strides `step` on.
## `outputs` ends with any sides: tensors that the finish reads at the output's own place.
<%def name="write(recipe, lanes, names, outputs, scalars, valid, further='0', step='lane_stride')"
    filter="trim">
<%
    def offset(x):
        return f"{x.name}_kept + split * {x.name}_split_stride + {further} * {x.name}_{step}"

    def stride(x):
        return x.name + "_lane_stride"

    written = [x for x in outputs if x.is_written]
    extra = [*outputs[: recipe.reads_output], *outputs[len(written):], *scalars[len(names):]]
    inputs = names + [capture(io.read, x, lanes, offset(x), stride(x), valid) for x in extra]
%>
    ${io.compute(recipe.finish, lanes, inputs, written, offset, stride, valid)}
</%def>
