"""Linear filters: without feedback, recursive with a state, and run in both directions."""

import operator
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike, NDArray

from .._core import current_options, implied_dtype
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, dense, differentiable, require_choice
from .._numpy.correlate.sliding import sliding_sums
from .._plans.common.operands import element_strides
from .._plans.signal.cascade import Cascade
from .._plans.signal.polyphase import Rates, plan_polyphase, taps_order
from .._plans.signal.recursion import MOST_ORDER, MOST_SECTIONS, Lines, plan_cascade, plan_feedback
from ..linalg import pinv
from ._design import steady_state
from ._lines import as_lines, beside, inexact, numbers, on_host, padded, time_last, working_dtype

__all__ = ["filtfilt", "lfilter", "sosfilt", "sosfiltfilt"]

PadType: TypeAlias = Literal["odd", "even", "constant"] | None

_EXTENSIONS = {"odd": "antireflect", "even": "reflect", "constant": "edge", None: None}


def filtered(operation: str, x: Tensor, taps: Any, rates: Rates) -> Tensor:
    """The lines of `x`, with zeros beyond their ends, through a filter between two rates.

    `taps` may also be on the host.
    """
    device, (up, down, shift, outputs) = x.device, rates
    shape = (*x.shape[:-1], outputs)
    if not (x.size and outputs):
        return pt.zeros(shape, x.dtype, device=device)
    count, length = len(taps), x.shape[-1]
    if up == down == 1 and count <= min(length, outputs):
        before, after = count - 1 - shift, outputs + shift - length
        lines = padded(x[..., max(-before, 0) :], max(before, 0), max(after, 0))
        sums = sliding_sums(operation, as_lines(lines), beside(x, taps[None, ::-1], x.dtype))
        return sums[:, :outputs].reshape(shape)
    whole = np.pad(taps, (0, -count % up))
    table = beside(x, whole.reshape(-1, up)[::-1].T.copy(taps_order(device)), x.dtype)
    lines, out = as_lines(x), Tensor.empty(device, shape, x.dtype, dense=True)
    launch = plan_polyphase(device, current_options(), operation, rates, lines.layout, table.layout)
    launch((out, lines, table))
    return out


@differentiable("lfilter", "x zi")
def lfilter(
    b: ArrayLike, a: ArrayLike, x: Operand, axis: int = -1, zi: Operand | None = None
) -> Any:
    """Return `x` through the filter with numerator `b` and denominator `a`, along `axis`.

    `zi` is the state to start from: like `x`, but with `max(len(a), len(b)) - 1` values along
    `axis`. With it, the result is `(y, zf)`, where `zf` is the `zi` of the stream's next piece.
    """
    b, a = _polynomials(b, a)
    x = time_last("lfilter", x, axis, zi)
    shape = (*x.shape[:-1], max(len(a), len(b)) - 1)
    given = [] if zi is None else [zi := numbers("zi", zi)]
    dtype = working_dtype(x, b.dtype, a.dtype, *(each.dtype for each in given))
    if given:
        state = beside(x, zi, dtype)
        state = pt.moveaxis(state, axis, -1) if state.ndim == x.ndim else state
        fits = all(n in (1, m) for n, m in zip(state.shape, shape))
        if not fits or state.shape[x.ndim - 1 :] != shape[-1:]:
            expected = np.moveaxis(np.broadcast_to(0, shape), -1, axis).shape
            raise ValueError(f"zi must have shape {expected}, not {given[0].shape}")
        state = pt.broadcast_to(state, shape)
    else:
        state = pt.zeros(shape, dtype, device=x.device)
    b, a = (each.astype(dtype) / dtype.type(a[0]) for each in (b, a))
    y, state = _rational(b, a, pt.astype(x, dtype, copy=False), state)
    y = pt.moveaxis(_as_result_of(x, y), -1, axis)
    return (y, pt.moveaxis(state, -1, axis)) if given else y


@differentiable("sosfilt")
def sosfilt(sos: ArrayLike, x: Operand, axis: int = -1, zi: Operand | None = None) -> Any:
    """Return `x` through a cascade of second-order sections, along `axis`.

    Each row of `sos` is `b0, b1, b2, 1, a1, a2`. `zi` is the state to start from: for each section,
    like `x` but with 2 values along `axis`. With it, the result is `(y, zf)`, as for `lfilter`.
    """
    sos = _sections(sos)
    x = time_last("sosfilt", x, axis, zi)
    batch, axis = x.shape[:-1], normalize_axis_index(axis, x.ndim)
    given = [] if zi is None else [zi := numbers("zi", zi)]
    dtype = working_dtype(x, sos.dtype, *(each.dtype for each in given))
    if given:
        expected = (len(sos), *batch[:axis], 2, *batch[axis:])
        if given[0].shape != expected:
            raise ValueError(f"zi must have shape {expected}, not {given[0].shape}")
        state = pt.moveaxis(beside(x, zi, dtype), (0, axis + 1), (-2, -1))
    else:
        state = pt.zeros((*batch, len(sos), 2), dtype, device=x.device)
    y, sos, ends = pt.astype(x, dtype, copy=False), sos.astype(dtype), []
    for first in range(0, len(sos), MOST_SECTIONS):
        some = slice(first, first + MOST_SECTIONS)
        cascade = Cascade.of(sos[some, :3], sos[some, 3:])
        y, end = _cascaded("sosfilt", cascade, y, state[..., some, :])
        ends.append(end)
    y = pt.moveaxis(_as_result_of(x, y), -1, axis)
    return (y, pt.moveaxis(pt.concat(ends, -2), (-2, -1), (0, axis + 1))) if given else y


def as_taps(name: str, values: Any) -> Any:
    taps = numbers(name, values)
    if taps.ndim != 1 or not taps.size:
        raise ValueError(f"{name} must be 1-d and not empty, not of shape {taps.shape}")
    return taps


def _polynomials(b: ArrayLike, a: ArrayLike) -> list[NDArray[Any]]:
    both = [as_taps(name, np.atleast_1d(on_host(name, x))) for name, x in (("b", b), ("a", a))]
    if both[1][0] == 0:
        raise ValueError("a[0] must not be 0")
    return both


def _sections(sos: ArrayLike) -> NDArray[Any]:
    sos = np.atleast_2d(on_host("sos", sos))
    if sos.ndim != 2 or sos.shape[1] != 6 or not sos.size:
        raise ValueError(f"sos must have shape (sections, 6), not {sos.shape}")
    if (sos[:, 3] != 1).any():
        raise ValueError(f"sos[:, 3] must be all ones, not {sos[:, 3]}")
    return sos


def _as_result_of(x: Tensor, y: Tensor) -> Tensor:
    """A recursive filter's output `y`, in the dtype that `default_float` implies for its input.

    The filter itself runs in its coefficients' precision, because rounding them moves its poles.
    """
    return pt.astype(y, implied_dtype(y.dtype, x), copy=False)


def _cascaded(name: str, cascade: Cascade, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    if not x.size:
        return pt.copy(x), pt.copy(state)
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
        rest = pt.zeros((*x.shape[:-1], poles), x.dtype, device=x.device)
        y, end = _rational(np.ones(1, x.dtype), a, sums[..., :length], rest)
        sums[..., length : length + poles] += end
        return y, pt.copy(sums[..., length:])
    if poles and x.size:
        sums, taps = dense(sums), beside(x, -a[1:], x.dtype)
        lines = Lines(x.size // length, length, length + order)
        for launch in plan_feedback(x.device, current_options(), "lfilter", x.dtype, poles, lines):
            launch((sums, taps))
    return sums[..., :length], pt.copy(sums[..., length:])


def filtfilt(
    b: ArrayLike,
    a: ArrayLike,
    x: Operand,
    axis: int = -1,
    padtype: PadType = "odd",
    padlen: int | None = None,
    method: Literal["pad", "gust"] = "pad",
    irlen: int | None = None,
) -> Tensor:
    """Return `x` through `lfilter` forwards and then backwards.

    Method "pad" extends each end by `padlen` samples, and starts each run in the steady state.
    "gust" starts from Gustafsson's states, whose effect it follows for `irlen` samples, or for all.
    """
    require_choice("method", method, ("pad", "gust"))
    b, a = _polynomials(b, a)
    given = time_last("filtfilt", x, axis)
    x = inexact(given, b.dtype, a.dtype)
    if method == "gust":
        return pt.moveaxis(_as_result_of(given, _with_matched_states(b, a, x, irlen)), -1, axis)
    steady = beside(x, steady_state(b, a), x.dtype)

    def run(x: Tensor) -> Tensor:
        return lfilter(b, a, x, zi=x[..., :1] * steady)[0]

    y = _both_ways(run, x, padtype, padlen, 3 * max(len(a), len(b)))
    return pt.moveaxis(_as_result_of(given, y), -1, axis)


def sosfiltfilt(
    sos: ArrayLike, x: Operand, axis: int = -1, padtype: PadType = "odd", padlen: int | None = None
) -> Tensor:
    """Return `x` through `sosfilt` forwards and then backwards, padded as by `filtfilt`."""
    sos = _sections(sos)
    given = time_last("sosfiltfilt", x, axis)
    x = inexact(given, sos.dtype)
    states, level = [], 1.0
    for section in sos.astype(np.result_type(sos, np.float64)):
        states.append(level * steady_state(section[:3], section[3:]))
        level *= section[:3].sum() / section[3:].sum()
    steady = beside(x, np.reshape(states, (len(sos), *[1] * (x.ndim - 1), 2)), x.dtype)

    def run(x: Tensor) -> Tensor:
        return sosfilt(sos, x, zi=x[..., :1] * steady)[0]

    order = 2 * len(sos) - min(sos[:, last].tolist().count(0) for last in (2, 5))
    y = _both_ways(run, x, padtype, padlen, 3 * (order + 1))
    return pt.moveaxis(_as_result_of(given, y), -1, axis)


def _both_ways(
    run: Callable[[Tensor], Tensor], x: Tensor, padtype: PadType, padlen: int | None, usual: int
) -> Tensor:
    require_choice("padtype", padtype, _EXTENSIONS)
    edge = 0 if padtype is None else operator.index(usual if padlen is None else padlen)
    if not 0 <= edge < (length := x.shape[-1]):
        raise ValueError(f"padlen must be from 0 to below the signal's length {length}, not {edge}")
    forwards = run(padded(x, edge, edge, _EXTENSIONS[padtype]))
    return run(forwards[..., ::-1])[..., ::-1][..., edge : edge + length]


def _with_matched_states(b: NDArray[Any], a: NDArray[Any], x: Tensor, irlen: int | None) -> Tensor:
    """Starts from the states with which it matters least which direction comes first."""

    def forwards(x: Tensor) -> Tensor:
        return lfilter(b, a, x)

    def backwards(x: Tensor) -> Tensor:
        return lfilter(b, a, x[..., ::-1])[..., ::-1]

    y, order, length = backwards(forwards(x)), max(len(a), len(b)) - 1, x.shape[-1]
    if irlen is not None and operator.index(irlen) < 1:
        raise ValueError(f"irlen must be positive, not {irlen}")
    if not (order and x.size):
        return y
    reach = length if irlen is None or length <= 2 * irlen else irlen
    # What each element of the first run's state adds to that run's output, and to the second's
    silence = pt.zeros((order, reach), x.dtype, device=x.device)
    once = lfilter(b, a, silence, zi=pt.eye(order, dtype=x.dtype, device=x.device))[0]
    once, twice = (padded(each, 0, length - reach) for each in (once, backwards(once)))
    mismatches = pt.concat([twice - once, (once - twice)[:, ::-1]])
    states = (forwards(backwards(x)) - y) @ pinv(mismatches)
    return y + states @ pt.concat([twice, once[:, ::-1]])
