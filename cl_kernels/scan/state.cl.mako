## What the kernels of a scan share. `_plans/scan/plan.py` plans them.
##
## Lines are cut into chunks, and a unit of the nest `unit` is a chunk. One launch finds the
## chunks' totals, the same kernels scan those, and a last launch scans each chunk onwards from
## the total before it. Every kernel takes
##   recipe:    see `Recipe` in the plan
##   source:    the dtype that is read, or None for states. What is written is then states too
##   is_totals: whether to write only each chunk's total
##   rank, group_size
## Among the nest's operands, `start` is a chunk's place in its line.
<%! OPERANDS = ["out", "source", "totals", "start", "column"] %>

<%def name="cast(value, *route)" filter="trim">
<%
    for old, new in zip(route, route[1:]):
        if old != new:
            value = f"{lib.op('cast', lib.type(old), result=lib.type(new))}({value})"
%>
${value}
</%def>

<%def name="neutral(operation, t)" filter="trim">
<%
    sign = "-" if operation == "maximum" else ""
    limit = t.word.upper().replace("SHORT", "SHRT")
    if operation in ("add", "multiply"):
        parts = ["1", "0"] if operation == "multiply" else ["-0.0f" if t.kind in "fc" else "0"] * 2
    elif t.kind in "fc":
        parts = [sign + "INFINITY"] * 2
    elif t.kind == "i":
        parts = [limit + ("_MIN" if sign else "_MAX")]
    else:
        parts = ["0" if sign else "1" if t.kind == "b" else limit + "_MAX"]
%>
${f"make_{t}({', '.join(parts)})" if t.kind == "c" else parts[0]}
</%def>

## state_t, with nothing(), joined(earlier, later), and for elements lifted() and result_of().
<%def name="state(recipe, source)">
<%
    t, result = lib.type(recipe.carrier), lib.type(recipe.dtype)
    parts = [".re", ".im"] if t.kind == "c" else [""]
    combine = lib.op(recipe.operation, t, t)
%>
typedef struct {
% for name, dtype in recipe.fields:
    ${lib.type(dtype)} ${name};
% endfor
} state_t;

INLINE state_t state_of(${t} value, int is_head)
{
    state_t s;
    s.value = value;
% if recipe.is_compensated:
    s.error = ${lib.helper("values", "zero", t)}();
% elif recipe.is_scaled:
    s.exponent = 0;
    const ${t.real} size =
        ${"fmax(fabs(value.re), fabs(value.im))" if t.kind == "c" else "fabs(value)"};
    if ((size > 0x1p30f && size < INFINITY) || (size < 0x1p-30f && size > 0)) {
        const int exponent = ilogb(size);
    % for part in parts:
        s.value${part} = ldexp(value${part}, -exponent);
    % endfor
        s.exponent = exponent;
    }
% endif
% if recipe.is_segmented:
    s.has_head = is_head;
% endif
    return s;
}

INLINE state_t nothing(void) { return state_of(${neutral(recipe.operation, t)}, 0); }

INLINE state_t joined(state_t a, state_t b)
{
    <% has_head = "a.has_head" if recipe.is_segmented else 0 %>
    state_t s = state_of(${combine}(a.value, b.value), ${has_head});
% if recipe.is_compensated:
    const ${t} error = ${lib.helper("compensated", "sum_error", t)}(a.value, b.value, s.value);
    s.error = ${combine}(a.error, ${combine}(b.error, error));
% elif recipe.is_scaled:
    s.exponent += a.exponent + b.exponent;
% endif
% if recipe.is_segmented:
    ## Field by field: Oclgrind cannot copy the three bytes of padding after a one-byte value.
    if (b.has_head) {
    % for name, _ in recipe.fields:
        s.${name} = b.${name};
    % endfor
    }
% endif
    return s;
}

% if source is None:
typedef state_t source_t;
typedef state_t out_t;
#define element_of(stored) (stored)
#define lifted(element, place) (element)
#define result_of(s) (s)
% else:
typedef ${lib.type(source).stored} source_t;
typedef ${result.stored} out_t;
INLINE out_t stored_of(${result} a)
{
    return ${"(out_t)(a.re, a.im)" if t.kind == "c" else capture(memory.encoded, result, "a")};
}
INLINE out_t element_of(source_t stored)
{
    <% read = lib.helper("memory", "spread", lib.type(source)) + "(stored)" %>
    return stored_of(${cast(read, source, recipe.dtype)});
}
<%
    element = lib.helper("memory", "spread", result) + "(element)"
    is_head = "heads_buffer[heads_offset + (place)]" if recipe.is_segmented else 0
%>
#define lifted(element, place) state_of(${cast(element, recipe.dtype, recipe.carrier)}, ${is_head})
INLINE out_t result_of(state_t s)
{
    % for part in parts:
        % if recipe.is_compensated:
    ## Beside an infinity the error is NaN, and adding an error of 0 would lose the sign of -0.
    if (fabs(s.error${part}) > 0) s.value${part} += s.error${part};
        % elif recipe.is_scaled:
    if (s.exponent) s.value${part} = ldexp(s.value${part}, (int)clamp(s.exponent, -4096L, 4096L));
        % endif
    % endfor
    return stored_of(${cast("s.value", recipe.carrier, recipe.dtype)});
}
% endif
</%def>

<%def name="parameters(recipe, source, is_totals, rank)" filter="trim">
% if not is_totals:
    ${memory.parameter("out", "")},
% endif
    ${memory.parameter("totals", "" if is_totals else "const")}, ${memory.parameter("source")},
% if recipe.is_segmented and source is not None:
    ${memory.parameter("heads")},
% endif
    ${loops.parameters("unit", rank, OPERANDS)}
    index_t out_step, index_t source_step, index_t totals_step, index_t length, index_t units
</%def>

## Declares the pointers to the start of unit `number`, and `count`: its length, up to `run`.
<%def name="locate(is_totals, rank, number, run)" filter="trim">
    ${loops.locate("unit", rank, OPERANDS, number)}
% if not is_totals:
    global out_t *out = (global out_t *)(out_buffer + out_offset) + out_unit;
% endif
    global state_t *totals = (global state_t *)(totals_buffer + totals_offset) + totals_unit;
    global const source_t *source = (global const source_t *)(source_buffer + source_offset)
        + source_unit;
    const int count = min((index_t)(${run}), length - start_unit);
</%def>

## Replaces `running` by the join of it over the earlier items of its team, and declares `through`,
## which includes the item's own. `partial` is a local array of twice the group's size.
<%def name="team_scan(group_size, team)" filter="trim">
    state_t through = running;
    int side = 0;
    partial[item] = through;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < ${team}; reach *= 2) {
        if (member >= reach) through = joined(partial[side + item - reach], through);
        side = ${group_size} - side;
        partial[side + item] = through;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    running = nothing();
    if (member > 0) running = partial[side + item - 1];
</%def>
