"""Differences between neighbouring elements."""

import operator

from numpy.lib.array_utils import normalize_axis_index

from ..base.apply import Operand, apply
from ..base.checks import check_output
from ..base.copies import as_operand, as_operands, delivered
from ..base.tensor import Tensor
from .joins import concat
from .views import broadcast_to

__all__ = ["diff"]


def diff(
    x: Operand,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return each element less the one before it on `axis`, `n` times over.

    `prepend` and `append` are joined to `x` first; a scalar fills one slice. Bools give whether
    neighbours differ.
    """
    x, n = as_operand(x, prepend, append, out), operator.index(n)
    if n < 0:
        raise ValueError(f"the order of a difference must not be negative, not {n}")
    if not x.ndim:
        raise ValueError("diff needs at least one dimension")
    axis = normalize_axis_index(axis, x.ndim)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    parts = as_operands([part for part in (prepend, x, append) if part is not None], out)
    if len(parts) > 1:
        x = concat([p if p.ndim else broadcast_to(p, (*before, 1, *after)) for p in parts], axis)
    check_output("diff", out, (*before, max(x.shape[axis] - n, 0), *after), x.dtype)
    name, whole = "not_equal" if x.dtype.kind == "b" else "subtract", [slice(None)] * axis
    for remaining in reversed(range(min(n, x.shape[axis]))):
        x = apply(name, (x[*whole, 1:], x[*whole, :-1]), None if remaining else out)
    return delivered(x, out)
