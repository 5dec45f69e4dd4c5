"""Checks a transform's arguments, and runs it one axis at a time."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core import DType, Options, current_options, dtypes, inexact_dtype
from .._core.layout import Layout, Shape, order_like
from .._numpy.base import Operand, aligned, as_operand, astype, delivered, differentiable
from .._numpy.base.checks import check_output, common_device, require_choice, shares_memory
from .._numpy.base.tensor import Tensor, allocate
from .._plans.common.operands import cached_plan
from .._plans.fft.plan import Transform, plan_transform
from .._runtime.device import Device
from .._tensor.view import new_layout

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None

# The power of the length that divides a forward transform.
_FORWARD_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}
# The other side has half of the last axis.
_REAL_SIDES = {"rfft": "input", "irfft": "output", "hfft": "output", "ihfft": "input"}


class _AxisTransform(NamedTuple):
    transform: Transform
    scale: float
    layout: Layout
    nbytes: int


def transformed(
    name: str, x: Operand, lengths: Shape | None, axes: Shape | None, norm: Norm, out: Tensor | None
) -> Tensor:
    device, options = common_device((x, out)), current_options()
    x = as_operand(x, out)
    dtype, steps = _steps(device, options, name, x.layout, lengths, axes, norm)
    if not steps:
        check_output(name, out, x.shape, dtype)
        return delivered(astype(x, dtype), out)
    check_output(name, out, steps[-1].layout.shape, steps[-1].layout.dtype)
    x = aligned(x) if x.dtype == dtype else astype(x, dtype)
    for step in steps:
        fits = out is not None and out.dtype == step.layout.dtype and out.layout.is_aligned
        if out is not None and fits and step is steps[-1] and not shares_memory(out, x):
            result = out
        else:
            result = allocate(device, step.layout, step.nbytes)
        if not x.size:
            result.fill(0)
        else:
            _launch(step.transform, x, step.scale, result)
        x = result
    return delivered(x, out)


@differentiable("fft", "x")
def _launch(transform: Transform, x: Tensor, scale: float, out: Tensor) -> None:
    plan_transform(x.device, current_options(), transform, out.layout, x.layout)(out, x, scale)


def checked_length(name: str, length: int) -> int:
    if length < 1:
        raise ValueError(f"{name} needs at least one point along each axis, not {length}")
    return length


def power_of(name: str, norm: Norm) -> float:
    require_choice("norm", norm, _FORWARD_POWERS)
    return 1 - _FORWARD_POWERS[norm] if name.startswith("i") else _FORWARD_POWERS[norm]


def periods_of(
    name: str, shape: Shape, lengths: Shape | None, axes: Shape | None
) -> list[tuple[int, int]]:
    """Each axis with the length of its transform."""
    real_side = _REAL_SIDES.get(name.rstrip("2n"))
    if axes is None:
        axes = tuple(range(-len(shape if lengths is None else lengths), 0))
    axes = tuple(normalize_axis_index(axis, len(shape)) for axis in axes)
    if real_side and not axes:
        raise np.exceptions.AxisError(f"{name} needs at least one axis")
    if lengths is None:
        lengths = tuple(shape[axis] for axis in axes)
        if real_side == "output":
            lengths = (*lengths[:-1], 2 * (lengths[-1] - 1))
    elif len(lengths) != len(axes):
        raise ValueError(f"{name} needs one length for each of axes {axes}, not {lengths}")
    else:
        lengths = tuple(shape[axis] if n == -1 else n for axis, n in zip(axes, lengths))
    return [(axis, checked_length(name, length)) for axis, length in zip(axes, lengths)]


@cached_plan
def _steps(
    device: Device,
    options: Options,
    name: str,
    x: Layout,
    lengths: Shape | None,
    axes: Shape | None,
    norm: Norm,
) -> tuple[DType, list[_AxisTransform]]:
    """The dtype that the input must have, and the transforms in their order."""
    dtypes.require_numeric(x.dtype, name)
    real_side = _REAL_SIDES.get(name.rstrip("2n"))
    if real_side == "input" and x.dtype.kind == "c":
        raise TypeError(f"{name} takes real numbers, not {x.dtype}")
    power, sign = power_of(name, norm), -1 if name.startswith("i") else 1
    complex_dtype = np.result_type(inexact_dtype(x.dtype), dtypes.complex64)
    real_dtype = dtypes.real_of(complex_dtype)

    periods = periods_of(name, x.shape, lengths, axes)
    if real_side != "output":
        periods.reverse()
    shape, steps = list(x.shape), []
    for number, (axis, period) in enumerate(periods):
        is_halved = real_side == "input" and number == 0
        is_real = real_side == "output" and number == len(periods) - 1
        shape[axis] = period // 2 + 1 if is_halved else period
        dtype = real_dtype if is_real else complex_dtype
        layout, nbytes = new_layout(options, tuple(shape), dtype, order_like(x, "K"))
        transform = Transform(name, axis, period, sign, sign, is_call=number == 0)
        steps.append(_AxisTransform(transform, period**-power, layout, nbytes))
    stays_real = x.dtype.kind != "c" and real_side != "output" and steps
    return real_dtype if stays_real else complex_dtype, steps
