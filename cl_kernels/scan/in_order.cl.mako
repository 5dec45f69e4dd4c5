## Applies an operation whose order matters, such as subtraction, to one value after another.
## Run r has the rows of `values` from starts[r] up to stops[r].
## A work item updates one element of row r of `states` with the run's values in its column.
## All tensors are contiguous, and rows have `width` elements.
##
##   expression: the new state, from the state and, unless the operation is unary, the value
##   keeps_all:  whether each value is replaced by the state that it gave
##   group_size
##
## Launch a work item for each of the `count` states. A launch takes `steps` values of each run,
## from its value number `first` on.
<%
    t, *given = map(lib.type, expression.arguments)
    load, store = (lib.helper("memory", name, t) for name in ("load", "store"))
    operands = [f"{lib.helper('memory', 'load', each)}(values + at, 0, 1)" for each in given]
%>
KERNEL(${group_size}) in_order(
    ${memory.parameter("states", "")}, ${memory.parameter("starts")}, ${memory.parameter("stops")},
% if given:
    ${memory.parameter("values", "" if keeps_all else "const")},
% endif
    long first, long steps, long width, long count)
{
    const long item = get_global_id(0), run = item / width, column = item - run * width;
    if (item >= count) return;
    ${memory.pointers(states=t, starts="long", stops="long", **dict(zip(["values"], given)))}
    const long start = starts[run] + first, stop = min(start + steps, stops[run]);
    ${t} state = ${load}(states + item, 0, 1);
    for (long row = start; row < stop; row++) {
        const long at = row * width + column;
        ${lib.evaluate(expression, 1, ["state", *operands], ["state"])}
% if keeps_all:
        ${store}(values + at, 0, 1, state);
% endif
    }
    ${store}(states + item, 0, 1, state);
}
