"""Checks a transform's arguments, and runs it one axis at a time."""

import operator
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core import dtypes
from .._core.dtypes import DType
from .._core.layout import Layout, Shape, as_extents, order_like
from .._core.options import Options, current_options
from .._core.promotion import inexact_dtype
from .._numpy.base.apply import Operand
from .._numpy.base.checks import check_output, common_device, shares_memory
from .._numpy.base.copies import aligned, as_operand, astype, delivered
from .._numpy.base.tensor import Tensor, allocate
from .._plans.common.operands import cached_plan
from .._plans.fft.plan import Transform, plan_transform
from .._runtime.device import Device
from .._tensor.view import new_layout

Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None

# The power of the length that divides a forward transform.
_FORWARD_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


class Kind(NamedTuple):
    name: str
    is_inverse: bool = False
    real_side: Literal["", "input", "output"] = ""  # the other side has half of the last axis


class _AxisTransform(NamedTuple):
    transform: Transform
    scale: float
    layout: Layout
    nbytes: int


def along_axis(
    kind: Kind, x: Operand, n: int | None, axis: int, norm: Norm, out: Tensor | None
) -> Tensor:
    lengths = None if n is None else (_checked_length(kind, operator.index(n)),)
    return _transformed(kind, x, lengths, (operator.index(axis),), norm, out)


def along_axes(
    kind: Kind,
    x: Operand,
    s: Sequence[int] | None,
    axes: Sequence[int] | None,
    norm: Norm,
    out: Tensor | None,
) -> Tensor:
    lengths, axes = (None if given is None else as_extents(given) for given in (s, axes))
    return _transformed(kind, x, lengths, axes, norm, out)


def _transformed(
    kind: Kind,
    x: Operand,
    lengths: Shape | None,
    axes: Shape | None,
    norm: Norm,
    out: Tensor | None,
) -> Tensor:
    device, options = common_device((x, out)), current_options()
    x = as_operand(x, out)
    dtype, steps = _steps(device, options, kind, x.layout, lengths, axes, norm)
    if not steps:
        check_output(kind.name, out, x.shape, dtype)
        return delivered(astype(x, dtype), out)
    check_output(kind.name, out, steps[-1].layout.shape, steps[-1].layout.dtype)
    x = aligned(x) if x.dtype == dtype else astype(x, dtype)
    for step in steps:
        if out is not None and step is steps[-1] and _can_write(out, step.layout.dtype, x):
            result = out
        else:
            result = allocate(device, step.layout, step.nbytes)
        if not x.size:
            result.fill(0)
        else:
            plan = plan_transform(device, options, step.transform, result.layout, x.layout)
            plan(result, x, step.scale)
        x = result
    return delivered(x, out)


def _can_write(out: Tensor, dtype: DType, source: Tensor) -> bool:
    return out.dtype == dtype and out.layout.is_aligned and not shares_memory(out, source)


def _checked_length(kind: Kind, length: int) -> int:
    if length < 1:
        raise ValueError(f"{kind.name} needs at least one point along each axis, not {length}")
    return length


def _periods(
    kind: Kind, shape: Shape, lengths: Shape | None, axes: Shape | None
) -> list[tuple[int, int]]:
    """Each axis with the length of its transform."""
    if axes is None:
        axes = tuple(range(-len(shape if lengths is None else lengths), 0))
    axes = tuple(normalize_axis_index(axis, len(shape)) for axis in axes)
    if kind.real_side and not axes:
        raise np.exceptions.AxisError(f"{kind.name} needs at least one axis")
    if lengths is None:
        lengths = tuple(shape[axis] for axis in axes)
        if kind.real_side == "output":
            lengths = (*lengths[:-1], 2 * (lengths[-1] - 1))
    elif len(lengths) != len(axes):
        raise ValueError(f"{kind.name} needs one length for each of axes {axes}, not {lengths}")
    else:
        lengths = tuple(shape[axis] if n == -1 else n for axis, n in zip(axes, lengths))
    return [(axis, _checked_length(kind, length)) for axis, length in zip(axes, lengths)]


@cached_plan
def _steps(
    device: Device,
    options: Options,
    kind: Kind,
    x: Layout,
    lengths: Shape | None,
    axes: Shape | None,
    norm: Norm,
) -> tuple[DType, list[_AxisTransform]]:
    """The dtype that the input must have, and the transforms in their order."""
    dtypes.require_numeric(x.dtype, kind.name)
    if kind.real_side == "input" and x.dtype.kind == "c":
        raise TypeError(f"{kind.name} takes real numbers, not {x.dtype}")
    if norm not in _FORWARD_POWERS:
        raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    power = 1 - _FORWARD_POWERS[norm] if kind.is_inverse else _FORWARD_POWERS[norm]
    sign = -1 if kind.is_inverse else 1
    complex_dtype = np.result_type(inexact_dtype(x.dtype), dtypes.complex64)
    real_dtype = dtypes.real_of(complex_dtype)

    periods = _periods(kind, x.shape, lengths, axes)
    if kind.real_side != "output":
        periods.reverse()
    shape, steps = list(x.shape), []
    for number, (axis, period) in enumerate(periods):
        is_halved = kind.real_side == "input" and number == 0
        is_real = kind.real_side == "output" and number == len(periods) - 1
        shape[axis] = period // 2 + 1 if is_halved else period
        dtype = real_dtype if is_real else complex_dtype
        layout, nbytes = new_layout(options, tuple(shape), dtype, order_like(x, "K"))
        transform = Transform(kind.name, axis, period, sign, sign, is_call=number == 0)
        steps.append(_AxisTransform(transform, period**-power, layout, nbytes))
    stays_real = x.dtype.kind != "c" and kind.real_side != "output" and steps
    return real_dtype if stays_real else complex_dtype, steps
