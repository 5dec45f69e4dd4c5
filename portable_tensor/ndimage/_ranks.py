"""Minimum, maximum and rank filters."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import dtypes, variant
from .._core.boundaries import Boundary
from .._numpy.base import Operand, Tensor, astype, dense
from .._plans.ndimage.running import Line
from . import _windows as windows
from ._arguments import Output, OutputLike, as_image, output_for
from ._folds import GREATEST, LEAST, as_elements, picks, truncated
from ._long_ranks import ranks_along
from ._windows import Axes, Modes, Pass, Sizes, chosen_axes, in_passes

__all__ = ["maximum_filter", "maximum_filter1d", "median_filter", "minimum_filter"]
__all__ += ["minimum_filter1d", "percentile_filter", "rank_filter"]

# Up to this length, visiting every element of each window is quicker than sorting the image.
_LONGEST_VISITED_LINE = 256


def _extremes(
    name: str,
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    image, rank = as_image(input, output), LEAST if name == "minimum_filter" else GREATEST
    if footprint is not None:  # Here, a warning about `size` points at the caller's line.
        size, footprint = None, windows.footprint_of(size, footprint, 0)
    passes = extreme_passes(name, rank, image, size, footprint, mode, cval, origin, axes)
    return in_passes(passes, image, output_for(output, image))


def _line_extremes(
    name: str,
    input: Operand,
    size: int,
    axis: int = -1,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
) -> Tensor:
    image, rank = as_image(input, output), LEAST if name == "minimum_filter1d" else GREATEST
    line = windows.line_of(size, axis, origin, mode, image.ndim)
    return _along(name, line, cval, rank, image, output_for(output, image))


_OF_WINDOWS = """Return the {} element of each window, or NaN if it holds one.

    For a box, the work does not grow with its size.
    """
_OF_LINES = "Return the {} of each `size` neighbours along `axis`."
minimum_filter = variant(_extremes, "minimum_filter", _OF_WINDOWS.format("least"))
maximum_filter = variant(_extremes, "maximum_filter", _OF_WINDOWS.format("greatest"))
minimum_filter1d = variant(_line_extremes, "minimum_filter1d", _OF_LINES.format("least"))
maximum_filter1d = variant(_line_extremes, "maximum_filter1d", _OF_LINES.format("greatest"))


def extreme_passes(
    name: str,
    rank: int,
    image: Tensor,
    size: Sizes | None,
    footprint: Any,
    mode: Modes,
    cval: float,
    origin: Sizes,
    axes: Axes,
    is_reflected: bool = False,
) -> list[Pass]:
    """The checked passes of a minimum or maximum filter. A box takes one for each axis."""
    chosen = chosen_axes(axes, image.ndim)
    if footprint is not None or size is None:
        marks = windows.footprint_of(size, footprint, len(chosen))
        if not marks.any():
            raise ValueError("All-zero footprint is not supported")
        if not marks.all():
            window = windows.window_of(marks, origin, mode, chosen, image.ndim, "footprint")
            window = windows.reflected(window) if is_reflected else window
            return [partial(picks, name, window, cval, rank)]
        size = marks.shape
    lines = windows.lines_of(size, origin, mode, chosen, image.ndim)
    if is_reflected:
        lines = [line._replace(before=line.size - 1 - line.before) for line in lines]
    return [partial(_along, name, line, cval, rank) for line in lines]


def _along(name: str, line: Line, cval: float, rank: int, image: Tensor, output: Output) -> Tensor:
    """Along a line, SciPy compares `cval` as it is, even if the image's dtype cannot hold it."""
    dtype, is_filled = image.dtype, line.boundary == Boundary.CONSTANT
    if is_filled and dtype.kind != "f" and as_elements(cval, dtype) != cval:
        if output.dtype.kind == "f":
            image = astype(image, dtypes.float64)
        elif dtype == dtypes.uint64:
            cval = max(cval, 0)
        else:
            image = astype(image, dtypes.int64)
    return picks(name, line, cval, rank, image, output)


def rank_filter(
    input: Operand,
    rank: int,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the element at index `rank` of each sorted window. NaN sorts last."""
    rank = operator.index(rank)
    arguments = input, size, footprint, output, mode, cval, origin, axes
    return _ranked("rank_filter", lambda taps: rank + taps * (rank < 0), arguments)


def median_filter(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the middle element of each sorted window, or the upper of two. NaN sorts last."""
    arguments = input, size, footprint, output, mode, cval, origin, axes
    return _ranked("median_filter", lambda taps: taps // 2, arguments)


def percentile_filter(
    input: Operand,
    percentile: float,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the element of each window at `percentile`, which counts from 100 if negative."""
    if not -100 <= percentile <= 100:
        raise RuntimeError(f"invalid percentile {percentile}: it must be from -100 to 100")
    share = float(percentile) + 100 * (percentile < 0)
    arguments = input, size, footprint, output, mode, cval, origin, axes
    return _ranked("percentile_filter", lambda n: min(int(n * share / 100), n - 1), arguments)


def _ranked(name: str, rank_among: Callable[[int], int], arguments: tuple[Any, ...]) -> Tensor:
    input, size, footprint, output, mode, cval, origin, axes = arguments
    image = as_image(input, output)
    target, chosen = output_for(output, image), chosen_axes(axes, image.ndim)
    marks = windows.footprint_of(size, footprint, len(chosen))
    taps = int(np.count_nonzero(marks))
    if not 0 <= (rank := rank_among(taps)) < taps:
        raise RuntimeError(f"rank not within filter footprint size: it has {taps} elements")
    if 0 < rank < taps - 1:
        window = windows.window_of(marks, origin, mode, chosen, image.ndim, "footprint")
        axis = int(np.argmax(window.shape))
        is_line = taps == marks.size == window.shape[axis]
        if is_line and image.size and _LONGEST_VISITED_LINE < taps <= image.shape[axis]:
            line = Line(axis, taps, window.before[axis], window.boundary)
            return truncated(dense(ranks_along(line, cval, rank, image)), target)
        return picks(name, window, cval, rank, image, target)
    rank = GREATEST if rank else LEAST
    passes = extreme_passes(name, rank, image, None, marks, mode, cval, origin, chosen)
    return in_passes(passes, image, target)
