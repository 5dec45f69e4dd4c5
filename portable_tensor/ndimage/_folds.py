"""Runs the filters' kernels on checked arguments: sums, extremes and ranks of windows."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import DType, current_options, dtypes
from .._core.boundaries import Boundary
from .._numpy.arrays.creation import zeros
from .._numpy.base import Tensor, astype, copyto, dense, differentiable, new_tensor
from .._numpy.patches.windows import sliding_window_view
from .._plans.ndimage.running import Line, plan_running
from .._plans.ndimage.windows import FoldDtypes, Window, as_held, in_line_order, plan_window
from ._arguments import Output
from ._windows import as_window, padded

LEAST, GREATEST = 0, -1  # as ranks
# Up to this size, visiting each tap of a line is faster than a running fold.
_LONGEST_VISITED = 48
_MOST_FLOAT32_TAPS = 1024
# Unless this many lines lie side by side, a running fold works on the transposed image.
_LEAST_LINES = 16


def truncated(result: Tensor, output: Output) -> Tensor:
    """Delivers `result`. As in SciPy, a bool is a truncated byte, so 0.5 is false."""
    is_cut = output.dtype.kind == "b" and result.dtype.kind != "b"
    return output.deliver(astype(result, dtypes.uint8, copy=False) if is_cut else result)


def weighted_sums(name: str, window: Window, cval: Any, image: Tensor, output: Output) -> Tensor:
    """`window` has real weights."""
    if not window.weights:
        return output.deliver(zeros(image.shape, output.dtype, device=image.device))
    return _sums(name, window, cval, 1, image, output)


def means(name: str, line: Line, cval: Any, image: Tensor, output: Output) -> Tensor:
    if line.size > _LONGEST_VISITED:
        return _sums(name, line, cval, line.size, image, output)
    # A power of two rounds nothing, and keeps a sum of large floats from overflowing.
    weight = 0.5 ** line.size.bit_length() if image.dtype.kind in "fc" else 1.0
    window = as_window(line, image.ndim)._replace(weights=np.full(line.size, weight).tobytes())
    return _sums(name, window, cval, weight * line.size, image, output)


@differentiable("window_sums", "image")
def _sums(
    name: str, over: Window | Line, cval: Any, divisor: float, image: Tensor, output: Output
) -> Tensor:
    if image.dtype.kind == "c":
        result, part = output.place(image), Output(*output[:2], dtypes.real_of(output.dtype), None)
        for take in (np.real, np.imag):
            copyto(take(result), _sums(name, over, take(cval), divisor, take(image), part))
        return output.deliver(result)
    cval = _real(cval) if over.boundary == Boundary.CONSTANT else 0.0
    target = dtypes.uint8 if output.dtype.kind == "b" else dtypes.real_of(output.dtype)
    if isinstance(over, Window) and _suits_float32(over, cval, image.dtype, target):
        held = dtypes.float32
    elif not image.device.settings.limits.float64 and _suits_pairs(over, image.dtype, target):
        held = dtypes.complex64
    else:
        held = dtypes.float64
    constant = as_held(cval, held)[()] if cval else held.type(0)
    scalars = constant, dtypes.real_of(held).type(divisor)
    return _run(name, over, FoldDtypes(image.dtype, held, target), scalars, image, output)


def _real(cval: Any) -> float:
    if np.iscomplexobj(cval):
        raise TypeError(f"cval must be real for a real image, not {cval}")
    return float(cval)


def _suits_pairs(over: Window | Line, source: DType, target: DType) -> bool:
    """Whether compensated float32 sums are as precise as the output, however long they are."""
    if not np.can_cast(source, dtypes.float32) or target.kind != "f" or target.itemsize > 4:
        return False
    return isinstance(over, Line) or 2.0**-100 < abs(np.frombuffer(over.weights)).max() < 2.0**100


@functools.lru_cache(maxsize=128)
def _suits_float32(window: Window, cval: float, source: DType, target: DType) -> bool:
    """Whether float32 sums are exact, or as precise as the output."""
    weights = np.frombuffer(window.weights)
    if not np.can_cast(source, dtypes.float32) or len(weights) > _MOST_FLOAT32_TAPS:
        return False
    if target.kind == "f":
        return _suits_pairs(window, source, target)
    is_whole = source.kind != "f" and cval.is_integer() and np.array_equal(weights, weights.round())
    return is_whole and np.abs(weights).sum() * max(256**source.itemsize, abs(cval)) < 2**23


def picks(
    name: str, over: Window | Line, cval: Any, rank: int, image: Tensor, output: Output
) -> Tensor:
    """The element of `rank` in each window. Only LEAST and GREATEST take a line."""
    dtype = image.dtype
    if isinstance(over, Line) and over.size <= _LONGEST_VISITED:
        over = as_window(over, image.ndim)
    key = dtypes.unsigned_of_size(max(dtype.itemsize, 4) if dtype.kind == "f" else dtype.itemsize)
    flip = key.type((dtype.kind == "i") << (8 * key.itemsize - 1))
    cval = as_elements(cval if over.boundary == Boundary.CONSTANT else 0, dtype)
    if dtype.kind == "i":  # the flipped sign bit is all that sets it apart
        image, cval = image.view(key), cval.view(key)
    arithmetic, scalars = FoldDtypes(image.dtype, key, dtype), (cval[()], flip if rank else ~flip)
    return _run(name, over, arithmetic, scalars, image, output, rank if rank > 0 else None)


def as_elements(values: Any, dtype: DType) -> NDArray[Any]:
    """Real `values` as C casts them: integers wrap. An infinite one becomes the nearest."""
    values = np.asarray(values)
    if values.dtype.kind not in "biuf":
        values = np.asarray(_real(values))
    with np.errstate(all="ignore"):
        if dtype.kind in "iu" and values.dtype.kind == "f":
            limits, wrapped = np.iinfo(dtype), values.astype(np.int64).astype(dtype)
            wrapped = np.where(values >= 2.0**63, dtype.type(limits.max), wrapped)
            return np.where(values < -(2.0**63), dtype.type(limits.min), wrapped)
        return values.astype(dtype)


def _run(
    name: str,
    over: Window | Line,
    arithmetic: FoldDtypes,
    scalars: Sequence[Any],
    image: Tensor,
    output: Output,
    wanted: int | None = None,
) -> Tensor:
    device, shape, dtype = image.device, image.shape, arithmetic.target
    if arithmetic.held.kind == "u":
        arithmetic = arithmetic._replace(target=arithmetic.source)
    if not image.size:
        return output.deliver(output.place())
    if isinstance(over, Line):
        result = _running(name, over, arithmetic, scalars, dense(image))
        return truncated(result.view(dtype), output)
    plan = plan_window(device, current_options(), name, arithmetic, shape, over, wanted)
    if plan is None:
        return truncated(astype(_tap_by_tap(over, image, *scalars), dtype), output)
    image = dense(image)
    direct = output if output.dtype == dtype else Output(device, shape, dtype, None)
    plan(result := direct.place(image), image, scalars)
    return truncated(result, output)


def _tap_by_tap(window: Window, image: Tensor, cval: Any, divisor: Any) -> Tensor:
    """The weighted sums in float64 and in SciPy's order, for a window of any size."""
    places, weights, sign = np.argwhere(window.footprint), np.frombuffer(window.weights), 0
    if window.is_line:
        places, weights, sign = in_line_order(places, weights)
    taps = sliding_window_view(padded(astype(image, dtypes.float64), window, cval), image.shape)
    total: Any = 0
    for place, weight in zip(places, weights):
        total = total + weight * (taps[*place] + sign * taps[*~place] if sign else taps[*place])
    return total / divisor


def _running(
    name: str, line: Line, arithmetic: FoldDtypes, scalars: Sequence[Any], image: Tensor
) -> Tensor:
    device, shape = image.device, image.shape
    outer, inner = math.prod(shape[: line.axis]), math.prod(shape[line.axis + 1 :])
    sides = outer, shape[line.axis], inner
    if is_turned := inner < _LEAST_LINES <= outer:
        image, sides = dense(image.reshape(outer, -1).T), (1, sides[1], inner * outer)
    result = new_tensor(device, image.shape, arithmetic.target, dense=True)
    plan_running(device, current_options(), name, arithmetic, sides, line)(result, image, scalars)
    return dense(result.T).reshape(shape) if is_turned else result
