## The operands of a kernel that evaluates an expression: see `Operand` in
## `_plans/common/operands.py`.

## Tensors come first, then scalars.
<%def name="parameters(operands)" filter="trim">
% for x in operands:
    % if x.is_tensor:
    ${memory.parameter(x.name, "" if x.is_written else "const")},
    % endif
% endfor
% for x in operands:
    % if x.role == "scalar":
    ${lib.type(x.dtype).stored} ${x.name},
    % endif
% endfor
</%def>

<%def name="pointers(operands)" filter="trim">
    ${memory.pointers(**{x.name: x.dtype for x in operands if x.is_tensor})}
</%def>

## `lanes` values of `x`, from `offset` on. A stride that `x.access` fixes replaces `stride`.
<%def name="read(x, lanes, offset, stride, valid)" filter="trim">
<%
    t = lib.type(x.dtype, lanes)
    stride = x.fixed_stride or stride
%>
% if x.role == "scalar":
${lib.helper("memory", "spread", t)}(${x.name})
% elif x.is_table:
${x.name}
% elif x.role == "iota":
${lib.helper("memory", "iota", t)}(${offset}, ${stride}, ${valid})
% else:
${lib.helper("memory", "load", t, x.alignment)}(${x.name} + (${offset}), ${stride}, ${valid})
% endif
</%def>

<%def name="write(x, lanes, offset, stride, valid, value, skipped='')" filter="trim">
<%
    space = ("global", True) if skipped else ()
    store = lib.helper("memory", "store", lib.type(x.dtype, lanes), x.alignment, *space)
    ending = f"{value}, {skipped}" if skipped else value
%>
${store}(${x.name} + (${offset}), ${x.fixed_stride or stride}, ${valid}, ${ending});
</%def>

## Evaluates `expression` of `arguments`, and writes its results. `offset` and `stride` are
## functions that give an output's. Any `skipped` counts first lanes that are not written.
<%def name="compute(expression, lanes, arguments, outputs, offset, stride, valid, skipped='')"
    filter="trim">
% for x in outputs:
    ${lib.type(x.dtype, lanes)} ${x.name}_result;
% endfor
    ${lib.evaluate(expression, lanes, arguments, [x.name + "_result" for x in outputs])}
% for x in outputs:
    ${write(x, lanes, offset(x), stride(x), valid, x.name + "_result", skipped)}
% endfor
</%def>
