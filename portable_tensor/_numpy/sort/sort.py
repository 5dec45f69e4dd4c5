"""Stable sorts along one axis."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from ..._core import ShapeLike, as_extents, current_options, dtypes, variant
from ..._engine.bounds import declare
from ..._plans.sort.plan import plan_sort
from ..arrays.views import moveaxis, reshape
from ..base import Operand, Tensor, as_operand, as_tensor, assign, dense, differentiable, new_tensor
from ..base.checks import common_device, is_dense, output_or_new, shares_memory

__all__ = ["argpartition", "argsort", "partition", "sort"]


_SORTS = ("quicksort", "mergesort", "heapsort", "stable")


def _check_method(kind: str | None, order: Any, kinds: tuple[str, ...]) -> None:
    """NumPy goes by the first letter of `kind`."""
    if kind is not None and str(kind)[:1].lower() not in [each[0] for each in kinds]:
        raise ValueError(f"kind must be one of {kinds}, not {kind!r}")
    if order is not None:
        raise ValueError(f"only numbers can be sorted, so there is no field for order={order!r}")


@differentiable("{name}")
def _sorted(
    name: str,
    x: Operand,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
    out: Tensor | None = None,
) -> Tensor:
    _check_method(kind, order, _SORTS)
    device, gives_positions = common_device((x, out)), name == "argsort"
    x = as_tensor(x, device) if gives_positions else as_operand(x, out)
    dtypes.require_numeric(x.dtype, name)
    if axis is None or (gives_positions and not x.ndim):
        x, axis = reshape(x, -1), axis or 0
    axis = normalize_axis_index(axis, x.ndim)
    dtype = dtypes.int64 if gives_positions else x.dtype
    is_new, out = out is None, output_or_new(name, out, device, x.shape, dtype)
    if x.size == 0:
        return out

    # The kernels read and write contiguous rows.
    lines, sorted_lines = moveaxis(x, axis, -1), moveaxis(out, axis, -1)
    source, result = dense(lines), sorted_lines
    if not is_dense(result) or out.dtype != dtype or shares_memory(source, out):
        result = new_tensor(device, lines.shape, dtype, dense=True)
    rows, length = x.size // x.shape[axis], x.shape[axis]
    options = current_options()
    plan = plan_sort(device, options, x.dtype, rows, length, bool(descending), gives_positions)
    plan(result, source)
    if result is not sorted_lines:
        assign(sorted_lines, result)
    if is_new and gives_positions:
        declare(out, 0, length - 1, is_distinct=rows == 1)
    return out


def _partitioned(
    name: str,
    x: Operand,
    /,
    kth: ShapeLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> Tensor:
    _check_method(kind, order, ("introselect",))
    x = as_operand(x)
    length = x.size if axis is None else x.shape[normalize_axis_index(axis, x.ndim)]
    for place in as_extents(kth):
        if x.size and not -length <= place < length:
            raise ValueError(f"kth {place} is out of bounds for an axis of {length}")
    return _sorted(name.replace("partition", "sort"), x, axis)


sort = variant(
    _sorted,
    "sort",
    """Return the values of `x` in order along `axis`, or flattened if `axis` is None.

    NaN comes last in either direction, -0.0 equals 0.0, and complex numbers compare by real part,
    then imaginary part. Equal elements keep their order, whatever `kind` and `stable` say.
    """,
)
argsort = variant(
    _sorted,
    "argsort",
    """Return the int64 indices along `axis` that put `x` in the order of `sort`.

    The indices of equal elements ascend, also with `descending`, whatever `kind` and `stable` say.
    """,
)
partition = variant(
    _partitioned,
    "partition",
    """Return `x` with the elements at `kth` in their sorted places, and none greater before them.

    It costs as much as `sort`.
    """,
)
argpartition = variant(
    _partitioned,
    "argpartition",
    "Return the int64 indices along `axis` that put `x` in the order of `partition`.",
)
