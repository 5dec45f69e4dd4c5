## Values in registers. Here and in the rest of lib/, `t` is a ClType: a dtype and a lane count.
<%namespace name="maths" file="maths.cl.mako"/>

<%def name="complex_type(name, t)">
typedef struct { ${t.real} re, im; } ${t};
INLINE ${t} make_${t}(${t.real} re, ${t.real} im) { ${t} z; z.re = re; z.im = im; return z; }
</%def>

## Lane `lane` of `value`; or, with "lo" or "hi", half of its lanes.
<%def name="part(t, value, lane)" filter="trim">
<%
    is_half = isinstance(lane, str)
    selector = "." + lane if is_half else f".s{lane:x}"
%>
% if t.lanes == 1:
${value}
% elif t.kind == "c":
<% part_t = lib.type(t.dtype, t.lanes // 2 if is_half else 1) %>
make_${part_t}(${value}.re${selector}, ${value}.im${selector})
% else:
${value}${selector}
% endif
</%def>

## A vector from one scalar per lane, or from one scalar for all.
<%def name="vector(t, scalars)" filter="trim">
% if t.kind == "c":
<% re, im = (", ".join(s + field for s in scalars) for field in (".re", ".im")) %>
make_${t}((${t.real})(${re}), (${t.real})(${im}))
% else:
(${t})(${", ".join(scalars)})
% endif
</%def>

## C's conversion of a real value to `t`.
<%def name="convert(t, value)" filter="trim">
${f"({t})" if t.lanes == 1 else f"convert_{t}"}(${value})
</%def>

## A bool from a C comparison, which gives -1 for true in vectors.
<%def name="truth(t, condition)" filter="trim">
% if t.lanes == 1:
(uchar)((${condition}) != 0)
% else:
(convert_${t.truth}(${condition}) & (uchar)1)
% endif
</%def>

<%def name="splat(name, t)">
INLINE ${t} ${name}(${t.scalar} a) { return ${vector(t, ["a"])}; }
</%def>

<%def name="zero(name, t)">
INLINE ${t} ${name}(void) { return ${f"make_{t}(0, 0)" if t.kind == "c" else "0"}; }
</%def>

<%def name="signature(name, operands, result)" filter="trim">
${result} ${name}(${", ".join(f"{t} {letter}" for t, letter in zip(operands, "abcd"))})
</%def>

## A scalar operation's function. Its body is the def `op` in `family`, with operands a, b, c, d.
<%def name="operation(name, family, op, operands, result)">
<%
    is_complex_maths = family == "maths" and operands[0].kind == "c"
    types = [*operands, result] if op == "cast" else operands
    if family == "maths" and not is_complex_maths and not hasattr(maths, op):
        body = f"return {op}({', '.join('ab'[:len(operands)])});"
    else:
        body = lib.snippet("complex_maths" if is_complex_maths else family, op, *types)
%>
${"static" if is_complex_maths else "INLINE"} ${signature(name, operands, result)}
{
    ${body}
}
</%def>

## The vector form of an operation whose body branches.
<%def name="lane_by_lane(name, family, op, operands, result)">
<% scalar_form = lib.op(op, *(t.scalar for t in operands), result=result.scalar) %>
static ${signature(name + "_lane", [t.scalar for t in operands], result.scalar)}
{
    return ${scalar_form}(${", ".join("abcd"[:len(operands)])});
}
INLINE ${signature(name, operands, result)}
{
% for lane in range(result.lanes):
    <% parts = [capture(part, t, letter, lane) for t, letter in zip(operands, "abcd")] %>
    const ${result.scalar} r${lane} = ${name}_lane(${", ".join(parts)});
% endfor
    return ${vector(result, [f"r{lane}" for lane in range(result.lanes)])};
}
</%def>

<%def name="evaluate(expression, lanes, arguments, targets)">
<%
    types = [lib.type(dtype, lanes) for dtype in expression.dtypes]
    table_steps = [step for step in expression.steps if step.operation in ("gather", "scatter")]
    tables = {step.operands[0] for step in table_steps}
%>
{
% for value, argument in enumerate(arguments):
    % if value not in tables:
        const ${types[value]} v${value} = ${argument};
    % endif
% endfor
% for value, step in enumerate(expression.steps, len(arguments)):
<%
    t, operands = types[value], [types[operand] for operand in step.operands]
    if step.operation in ("gather", "scatter"):
        function = lib.helper("tables", step.operation, operands[0], operands[1].word)
    else:
        function = lib.op(step.operation, *operands, result=t)
    names = [arguments[each] if each in tables else f"v{each}" for each in step.operands]
    call = f"{function}({', '.join(names)})"
    if t.is_half and step.operation != "cast":
        call = lib.helper("memory", "round_to_half", t, "float") + f"({call})"
%>
        const ${t} v${value} = ${call};
% endfor
% for target, value in zip(targets, expression.results):
        ${target} = v${value};
% endfor
    }
</%def>
