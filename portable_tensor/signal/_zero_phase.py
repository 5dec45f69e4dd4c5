"""Filters that run forwards and then backwards, so that they delay nothing."""

import operator
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._numpy.arrays.creation import eye, zeros
from .._numpy.arrays.joins import concat
from .._numpy.arrays.views import moveaxis
from .._numpy.base import require_choice
from .._numpy.base.apply import Operand
from .._numpy.base.tensor import Tensor
from ..linalg import pinv
from ._design import steady_state
from ._lines import as_result_of, beside, inexact, padded, time_last
from ._recursive import lfilter, polynomials, sections, sosfilt

__all__ = ["filtfilt", "sosfiltfilt"]

PadType: TypeAlias = Literal["odd", "even", "constant"] | None

_EXTENSIONS = {"odd": "antireflect", "even": "reflect", "constant": "edge", None: None}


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
    b, a = polynomials(b, a)
    given = time_last("filtfilt", x, axis)
    x = inexact(given, b.dtype, a.dtype)
    if method == "gust":
        return moveaxis(as_result_of(given, _with_matched_states(b, a, x, irlen)), -1, axis)
    steady = beside(x, steady_state(b, a), x.dtype)

    def run(x: Tensor) -> Tensor:
        return lfilter(b, a, x, zi=x[..., :1] * steady)[0]

    y = _both_ways(run, x, padtype, padlen, 3 * max(len(a), len(b)))
    return moveaxis(as_result_of(given, y), -1, axis)


def sosfiltfilt(
    sos: ArrayLike, x: Operand, axis: int = -1, padtype: PadType = "odd", padlen: int | None = None
) -> Tensor:
    """Return `x` through `sosfilt` forwards and then backwards, padded as by `filtfilt`."""
    sos = sections(sos)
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
    return moveaxis(as_result_of(given, y), -1, axis)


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
    silence = zeros((order, reach), x.dtype, device=x.device)
    once = lfilter(b, a, silence, zi=eye(order, dtype=x.dtype, device=x.device))[0]
    once, twice = (padded(each, 0, length - reach) for each in (once, backwards(once)))
    mismatches = concat([twice - once, (once - twice)[:, ::-1]])
    states = (forwards(backwards(x)) - y) @ pinv(mismatches)
    return y + states @ concat([twice, once[:, ::-1]])
