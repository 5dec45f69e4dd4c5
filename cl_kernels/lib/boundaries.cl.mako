## What lies past the ends of an axis. `_core/boundaries.py` has the modes and their arithmetic.
<%!
    from portable_tensor._core.boundaries import Boundary, Fold, folded

    class Unsigned(str):
        """C text for the arithmetic of `Fold.of`. Twice a length fits only an unsigned index."""

        def __rmul__(self, factor):
            return Unsigned(f"({factor} * {self})")

        def __sub__(self, term):
            return Unsigned(f"({self} - {term})")

    def in_c(name, a, b):
        """No operand of "minimum" is negative."""
        return {
            "maximum": f"max({a}, (index_t){b})", "minimum": f"min((uindex_t){a}, {b})",
            "remainder": f"within_period({a}, {b})", "subtract": f"({a} - {b})",
        }[name]
%>
## The index in [0, length) whose element stands at `at`, however far outside that is; or -1 where
## a constant does. `t` is the index type, and `mode` is a `Boundary`.
<%def name="extended(name, t)">
enum { ${", ".join(mode.name for mode in Boundary)} };
INLINE uindex_t within_period(index_t at, uindex_t period)
{
    const uindex_t rest = (at < 0 ? ~at : at) % period;
    return at < 0 ? period - 1 - rest : rest;
}
INLINE ${t} ${name}(${t} at, ${t} length, int mode)
{
    if (at >= 0 && at < length) return at;
    if (mode == CONSTANT) return -1;
    if (length == 1) return 0;
% for mode in list(Boundary)[1:]:
    <% fold = Fold.of(mode.pad_mode, Unsigned("(uindex_t)length")) %>
    ${f"if (mode == {mode.name})" * (mode < max(Boundary))}
        return ${folded(in_c, "at", mode.pad_mode, fold, is_far=True)};
% endfor
}
</%def>
