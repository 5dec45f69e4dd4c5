"""Running sums, products and other folds. Results are the same from run to run on one device."""

import numpy as np
from numpy.typing import DTypeLike

from ..._core import Builder, current_options, dtypes, order_like, variant
from ..._core.host_arrays import require_none_missing
from ..._plans.scan.in_order import plan_in_order
from ..._plans.scan.plan import plan_scan
from ..arrays.views import with_axis
from ..base import Tensor, differentiable, new_tensor
from ..base.apply import Operand, apply, loop_types
from ..base.checks import check_output, common_device, is_same_view
from ..base.copies import aligned, apart_from, as_operand, delivered, fill, filled
from ..reduce.reductions import total_dtype, without_nan

__all__ = ["cumprod", "cumsum", "cumulative_prod", "cumulative_sum"]


@differentiable("{operation}_accumulate", "x")
def scan(name: str, operation: str, out: Tensor, x: Tensor, axis: int, *heads: Tensor) -> Tensor:
    """Fill the aligned `out` with the running results of a scalar operation, in its dtype.

    With `heads`, contiguous bools along `axis`, the scan starts afresh wherever one is true.
    """
    if out.size:
        x = aligned(x) if is_same_view(x, out) else apart_from(out, x)
        layouts = out.layout, x.layout
        plan = plan_scan(x.device, current_options(), name, operation, *layouts, axis, bool(heads))
        plan(out, x, *heads)
    return out


def edges_of(keys: Tensor) -> Tensor:
    """Whether each key starts a run of equal ones; and a last True."""
    edges = filled(True, keys.device, (keys.size + 1,), dtypes.bool_, (0,))
    apply("not_equal", (keys[1:], keys[:-1]), edges[1:-1])
    return edges


def fold_in_order(
    name: str,
    states: Tensor,
    bounds: tuple[Tensor, Tensor],
    longest: int,
    *values: Tensor,
    keeps_all: bool = False,
) -> None:
    """Update `states[r]` with each of `values[bounds[0][r] : bounds[1][r]]` in turn.

    All are contiguous and aligned. No run is longer than `longest`, and a unary operation has no
    values. Each result is cast to the states' dtype. With `keeps_all`, it also replaces its value.
    """
    if not states.size:
        return
    types = [x.dtype for x in (states, *values)]
    *loop, result = loop_types(name, types)
    if name == "pow" and result.kind == "i":  # for its error at a negative exponent
        apply(name, (result.type(1), *values), None)
    build = Builder(types)
    step = build.apply(name, *map(build.cast, build.arguments, loop), dtype=result)
    expression = build.finish(build.cast(step, states.dtype))
    sizes = len(states), states.size // len(states), longest
    launch, firsts = plan_in_order(
        states.device, current_options(), name, expression, keeps_all, *sizes
    )
    for first in firsts:
        launch((states, *bounds, *values), (np.int64(first),))


def _cumulative(
    name: str,
    x: Operand,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    include_initial: bool = False,
) -> Tensor:
    device = common_device((x, out))
    require_none_missing(x, name)
    x = as_operand(x, out, dtypes.optional(dtype))
    if axis is None and x.ndim > 1 and name.startswith("cumulative"):
        raise ValueError(f"{name} needs an axis for a tensor of shape {x.shape}")
    x, axis = with_axis(x, axis)
    dtypes.require_numeric(x.dtype, name)
    dtype = total_dtype(x, dtype, out, name)
    shape = (*x.shape[:axis], x.shape[axis] + bool(include_initial), *x.shape[axis + 1 :])
    check_output(name, out, shape, dtype, "unsafe")

    if out is not None and out.dtype == dtype and out.layout.is_aligned:
        result = out
    else:
        result = new_tensor(device, shape, dtype, order_like(x.layout, "K"))
    is_sum, whole = name.endswith("sum"), [slice(None)] * axis
    rest = result[*whole, 1:] if include_initial else result
    scan(name, "add" if is_sum else "multiply", rest, x, axis)
    if include_initial:
        fill(result[*whole, :1], dtype.type(0 if is_sum else 1))
    return delivered(result, out, "unsafe")


def running(
    name: str,
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    if name.startswith("nan"):
        x, name = without_nan(name, x, out), name.removeprefix("nan")
    return _cumulative(name, x, axis=axis, dtype=dtype, out=out)


cumulative_sum = variant(
    _cumulative,
    "cumulative_sum",
    """Return the running sums along `axis`, which only a vector may leave out.

    `include_initial` puts a 0 first. Integers are summed in 64 bits unless `dtype` is given. Floats
    are summed in about twice their precision, so the error does not grow with the length.
    """,
)
cumulative_prod = variant(
    _cumulative,
    "cumulative_prod",
    """Return the running products along `axis`, which only a vector may leave out.

    `include_initial` puts a 1 first. Integers are multiplied in 64 bits unless `dtype` is given.
    A float product that overflows or underflows does not spoil later ones that are in range.
    """,
)
cumsum = variant(
    running, "cumsum", "Return `cumulative_sum` along `axis`, or of the flattened `x`."
)
cumprod = variant(
    running, "cumprod", "Return `cumulative_prod` along `axis`, or of the flattened `x`."
)
