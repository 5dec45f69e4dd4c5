"""Turns a filter's axes, size, footprint and origin into a window."""

import operator
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from .._core import Shape
from .._core.boundaries import Boundary
from .._numpy.arrays.padding import pad
from .._numpy.base import Tensor
from .._plans.ndimage.running import Line
from .._plans.ndimage.windows import Window
from ._arguments import Output, boundary_of, on_host, per_axis

Axes: TypeAlias = int | Iterable[int] | None
Sizes: TypeAlias = int | Sequence[int]
Modes: TypeAlias = str | Sequence[str]
Pass: TypeAlias = Callable[[Tensor, Output], Tensor]


def chosen_axes(axes: Axes, ndim: int) -> Shape:
    """`axes` counted from 0, in the order given. None means all."""
    if axes is None:
        return tuple(range(ndim))
    if not isinstance(axes, Iterable) and not np.isscalar(axes):
        raise ValueError(f"axes must be an integer, iterable of integers, or None, not {axes!r}")
    listed: Any = axes if isinstance(axes, Iterable) else [axes]
    chosen = tuple(map(operator.index, listed))
    if not all(-ndim <= axis < ndim for axis in chosen):
        raise np.exceptions.AxisError(f"axes {chosen} are out of range for {ndim} dimensions")
    chosen = tuple(axis % ndim for axis in chosen)
    if len(set(chosen)) != len(chosen):
        raise ValueError(f"axes must be unique, not {axes}")
    return chosen


def footprint_of(size: Sizes | None, footprint: Any, count: int) -> NDArray[np.bool_]:
    """`footprint`, or else a box of `size` on `count` axes."""
    if footprint is None:
        if size is None:
            raise RuntimeError("no footprint or filter size provided")
        return np.ones(per_axis(size, count, "size"), bool)
    if size is not None:
        warnings.warn("ignoring size because footprint is set", stacklevel=4)
    return on_host(footprint, bool)


def window_of(
    marks: NDArray[np.bool_], origin: Sizes, mode: Any, axes: Shape, ndim: int, name: str
) -> Window:
    """The window whose taps are `marks`, which is the argument `name`.

    As in SciPy, the axes of `marks` are the image's in their own order, whatever that of `axes`.
    """
    if marks.ndim != len(axes):
        raise RuntimeError(f"{name}.ndim ({marks.ndim}) must match len(axes) ({len(axes)})")
    if not marks.size:
        raise RuntimeError(f"{name} must not be empty, but has shape {marks.shape}")
    sides = dict(zip(sorted(axes), marks.shape))
    origins = dict(zip(axes if len(axes) < ndim else sides, per_axis(origin, len(axes), "origin")))
    shape = tuple(sides.get(axis, 1) for axis in range(ndim))
    before = tuple(_before(side, origins.get(axis, 0)) for axis, side in enumerate(shape))
    return Window(shape, before, boundary_of(mode), marks.tobytes())


def line_of(size: int, axis: int, origin: int, mode: str, ndim: int) -> Line:
    axis = normalize_axis_index(axis, ndim)
    if operator.index(size) < 1:
        raise RuntimeError(f"incorrect filter size: it must be at least 1, not {size}")
    return Line(axis, int(size), _before(size, origin), boundary_of(mode))


def lines_of(size: Sizes, origin: Sizes, mode: Modes, axes: Shape, ndim: int) -> list[Line]:
    """The sides of a box, without those that would change nothing."""
    given = {"size": size, "origin": origin, "mode": mode}
    columns = (per_axis(value, len(axes), name) for name, value in given.items())
    return [
        line_of(int(side), axis, shift, each, ndim)
        for axis, side, shift, each in zip(axes, *columns)
        if side > 1
    ]


def _before(side: int, origin: int) -> int:
    before = int(side) // 2 + operator.index(origin)
    if not 0 <= before < side:
        raise ValueError(
            f"invalid origin {origin}: for a size of {side} it must be from {-(side // 2)} to "
            f"{(side - 1) // 2}"
        )
    return before


def as_window(line: Line, ndim: int) -> Window:
    shape = tuple(line.size if axis == line.axis else 1 for axis in range(ndim))
    before = tuple(line.before if axis == line.axis else 0 for axis in range(ndim))
    return Window(shape, before, line.boundary, b"\1" * line.size, is_line=True)


def reflected(window: Window) -> Window:
    """`window`, which has no weights yet, turned about the output's place."""
    before = tuple(side - 1 - each for side, each in zip(window.shape, window.before))
    return window._replace(before=before, marks=window.marks[::-1])


def padded(image: Tensor, window: Window, cval: Any) -> Tensor:
    """`image` with the elements that `window` reaches beyond its edges."""
    widths = [(before, side - 1 - before) for side, before in zip(window.shape, window.before)]
    fill = {"constant_values": cval} if window.boundary == Boundary.CONSTANT else {}
    return pad(image, widths or 0, window.boundary.pad_mode, **fill)


def in_passes(passes: Sequence[Pass], image: Tensor, output: Output) -> Tensor:
    """Each pass rounds to the output's dtype, as SciPy's do."""
    if not passes:
        return output.deliver_copy(image)
    for each in passes[:-1]:
        image = each(image, output._replace(given=None))
    return passes[-1](image, output)
