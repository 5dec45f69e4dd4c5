"""Recursive filters, which take and return their state."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, NDArray

from .._core.options import current_options
from .._numpy.arrays.creation import zeros
from .._numpy.arrays.joins import concat
from .._numpy.arrays.views import broadcast_to, moveaxis
from .._numpy.base.apply import Operand
from .._numpy.base.copies import astype, copy, dense
from .._numpy.base.tensor import Tensor
from .._plans.common.operands import element_strides
from .._plans.signal.cascade import Cascade
from .._plans.signal.polyphase import Rates
from .._plans.signal.recursion import MOST_ORDER, MOST_SECTIONS, Lines, plan_cascade, plan_feedback
from ._direct import filtered
from ._lines import as_lines, as_result_of, beside, numbers, on_host, time_last, working_dtype

__all__ = ["lfilter", "sosfilt"]


def lfilter(
    b: ArrayLike, a: ArrayLike, x: Operand, axis: int = -1, zi: Operand | None = None
) -> Any:
    """Return `x` through the filter with numerator `b` and denominator `a`, along `axis`.

    `zi` is the state to start from: like `x`, but with `max(len(a), len(b)) - 1` values along
    `axis`. With it, the result is `(y, zf)`, where `zf` is the `zi` of the stream's next piece.
    """
    b, a = polynomials(b, a)
    x = time_last("lfilter", x, axis, zi)
    shape = (*x.shape[:-1], max(len(a), len(b)) - 1)
    given = [] if zi is None else [zi := numbers("zi", zi)]
    dtype = working_dtype(x, b.dtype, a.dtype, *(each.dtype for each in given))
    if given:
        state = beside(x, zi, dtype)
        state = moveaxis(state, axis, -1) if state.ndim == x.ndim else state
        fits = all(n in (1, m) for n, m in zip(state.shape, shape))
        if not fits or state.shape[x.ndim - 1 :] != shape[-1:]:
            expected = np.moveaxis(np.broadcast_to(0, shape), -1, axis).shape
            raise ValueError(f"zi must have shape {expected}, not {given[0].shape}")
        state = broadcast_to(state, shape)
    else:
        state = zeros(shape, dtype, device=x.device)
    b, a = (each.astype(dtype) / dtype.type(a[0]) for each in (b, a))
    y, state = _rational(b, a, astype(x, dtype, copy=False), state)
    y = moveaxis(as_result_of(x, y), -1, axis)
    return (y, moveaxis(state, -1, axis)) if given else y


def sosfilt(sos: ArrayLike, x: Operand, axis: int = -1, zi: Operand | None = None) -> Any:
    """Return `x` through a cascade of second-order sections, along `axis`.

    Each row of `sos` is `b0, b1, b2, 1, a1, a2`. `zi` is the state to start from: for each section,
    like `x` but with 2 values along `axis`. With it, the result is `(y, zf)`, as for `lfilter`.
    """
    sos = sections(sos)
    x = time_last("sosfilt", x, axis, zi)
    batch, axis = x.shape[:-1], normalize_axis_index(axis, x.ndim)
    given = [] if zi is None else [zi := numbers("zi", zi)]
    dtype = working_dtype(x, sos.dtype, *(each.dtype for each in given))
    if given:
        expected = (len(sos), *batch[:axis], 2, *batch[axis:])
        if given[0].shape != expected:
            raise ValueError(f"zi must have shape {expected}, not {given[0].shape}")
        state = moveaxis(beside(x, zi, dtype), (0, axis + 1), (-2, -1))
    else:
        state = zeros((*batch, len(sos), 2), dtype, device=x.device)
    y, sos, ends = astype(x, dtype, copy=False), sos.astype(dtype), []
    for first in range(0, len(sos), MOST_SECTIONS):
        some = slice(first, first + MOST_SECTIONS)
        cascade = Cascade.of(sos[some, :3], sos[some, 3:])
        y, end = _cascaded("sosfilt", cascade, y, state[..., some, :])
        ends.append(end)
    y = moveaxis(as_result_of(x, y), -1, axis)
    return (y, moveaxis(concat(ends, -2), (-2, -1), (0, axis + 1))) if given else y


def polynomials(b: ArrayLike, a: ArrayLike) -> list[NDArray[Any]]:
    both = [np.atleast_1d(on_host(name, values)) for name, values in (("b", b), ("a", a))]
    for name, values in zip("ba", both):
        if values.ndim > 1 or not values.size:
            raise ValueError(f"{name} must be 1-d and not empty, not of shape {values.shape}")
    if both[1][0] == 0:
        raise ValueError("a[0] must not be 0")
    return both


def sections(sos: ArrayLike) -> NDArray[Any]:
    sos = np.atleast_2d(on_host("sos", sos))
    if sos.ndim != 2 or sos.shape[1] != 6 or not sos.size:
        raise ValueError(f"sos must have shape (sections, 6), not {sos.shape}")
    if (sos[:, 3] != 1).any():
        raise ValueError(f"sos[:, 3] must be all ones, not {sos[:, 3]}")
    return sos


def _cascaded(name: str, cascade: Cascade, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    if not x.size:
        return copy(x), copy(state)
    device, lines = x.device, as_lines(x)
    y, end = (Tensor.empty(device, each.shape, x.dtype, dense=True) for each in (x, state))
    geometry = Lines(len(lines), x.shape[-1], element_strides(lines.layout)[0])
    plan_cascade(device, current_options(), name, cascade, geometry)(y, end, lines, dense(state))
    return y, end


def _rational(b: NDArray[Any], a: NDArray[Any], x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    length, order, poles = x.shape[-1], state.shape[-1], len(a) - 1
    if poles > 0 and order <= MOST_ORDER:
        b, a = (np.pad(each, (0, order + 1 - len(each)))[None] for each in (b, a))
        return _cascaded("lfilter", Cascade.of(b, a), x, state)
    # The state is what earlier samples add to the next outputs, so it follows them in `sums`.
    sums = filtered("lfilter", x, b, Rates(1, 1, 0, length + order))
    sums[..., :order] += state
    if 0 < poles <= MOST_ORDER:
        rest = zeros((*x.shape[:-1], poles), x.dtype, device=x.device)
        y, end = _rational(np.ones(1, x.dtype), a, sums[..., :length], rest)
        sums[..., length : length + poles] += end
        return y, copy(sums[..., length:])
    if poles and x.size:
        sums, taps = dense(sums), beside(x, -a[1:], x.dtype)
        lines = Lines(x.size // length, length, length + order)
        for launch in plan_feedback(x.device, current_options(), "lfilter", x.dtype, poles, lines):
            launch((sums, taps))
    return sums[..., :length], copy(sums[..., length:])
