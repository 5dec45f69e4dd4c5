"""Evenly spaced values between two ends."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import Builder, DType, Expression, defaults_for, dtypes, host_array, implied_dtype
from ..._core.layout import as_shape, axis_order, broadcast_shapes, memoize
from ..._plans.common.operands import Iota
from ..._runtime import selection
from ..._runtime.selection import DeviceSpec
from ..base import Operand, Tensor, aligned, astype, common_device, new_result, run_map
from .creation import asarray
from .views import broadcast_arrays, expand_dims, moveaxis, ndim

__all__ = ["linspace", "logspace"]


@memoize
def _ramp(position: DType, working: DType, dtype: DType, may_underflow: bool) -> Expression:
    build = Builder([position, position, *[working] * 6])
    at, last, start, stop, step, span, steps, zero = build.arguments
    count = build.cast(at, working)
    rise = build.apply("multiply", count, step)
    if may_underflow:  # a step of zero, between ends that differ
        share = build.apply("multiply", build.apply("divide", count, steps), span)
        rise = build.apply("where", build.test("equal", step, zero), share, rise)
    value = build.apply(
        "where", build.test("equal", at, last), stop, build.apply("add", rise, start)
    )
    if dtype.kind in "iu":
        value = build.apply("floor", value)
    return build.finish(build.cast(value, dtype))


def linspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceSpec = None,
    order: str = "C",
) -> Any:
    """Return `num` evenly spaced values from `start` to `stop`, and with `retstep` their spacing.

    Ends that are arrays broadcast, and the values run along the new `axis`.
    """
    (num,) = as_shape(operator.index(num))
    target = common_device((start, stop)) if device is None else selection.device(device)
    ends: Any = [
        x if isinstance(x, Tensor | int | float | complex) else host_array(x) for x in (start, stop)
    ]
    working = dtypes.normalise(np.result_type(*(getattr(x, "dtype", x) for x in ends), 1.0))
    dtype = implied_dtype(working, start, stop) if dtype is None else dtypes.normalise(dtype)
    if dtype.kind in "fc":  # whole numbers are found in full precision
        working = implied_dtype(working, start, stop, dtype)
    dtypes.require_numeric(dtype, "linspace")
    dtypes.warn_of_lost_imaginary(working, dtype)
    # Half precision cannot count beyond 2048.
    working = np.result_type(working, dtypes.float32)
    if any(isinstance(x, Tensor) or np.ndim(x) for x in ends):
        first, last = (aligned(asarray(x, working, device=target)) for x in ends)
    else:
        first, last = map(working.type, ends)
    shape, steps = (num, *broadcast_shapes(first.shape, last.shape)), num - bool(endpoint)
    result = new_result(target, shape, dtype, axis_order(order, len(shape)))
    moved = moveaxis(result, 0, axis) if axis else result
    position, divisor = dtypes.position_dtype(num), working.type(max(steps, 1))
    span = last - first
    step = span / divisor
    places = (
        Iota((1, *[0] * (len(shape) - 1))),
        position.type(num - 1 if endpoint and num > 1 else -1),
    )
    numbers = first, last, step, span, divisor, working.type(0)
    ramp = _ramp(position, working, dtype, isinstance(step, Tensor) or not step)
    run_map("linspace", ramp, [result], (*places, *numbers))
    return (moved, step if steps > 0 else np.nan) if retstep else moved


def logspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceSpec = None,
) -> Tensor:
    """Return `base` to the powers that `linspace` gives."""
    wanted = dtypes.optional(dtype)
    is_whole = wanted is not None and wanted.kind in "iu"
    with defaults_for(start, stop, base, dtypes.float64 if is_whole else wanted):
        if ndim(base):
            place = common_device((start, stop, base)) if device is None else device
            start, stop, base = broadcast_arrays(
                *(asarray(x, device=place) for x in (start, stop, base))
            )
            base = expand_dims(base, axis)
        powers = base ** linspace(start, stop, num, endpoint, axis=axis, device=device)
    return powers if dtype is None else astype(powers, dtype, copy=False)
