"""Binary morphology."""

import itertools
import operator
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import defined_names, dtypes, variant
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor
from .._plans.ndimage.running import Line
from .._plans.ndimage.windows import Window
from .._runtime import recording
from ._arguments import Output, OutputLike, as_image, on_host, output_for, without_dtype
from ._distances import distance_transform_cdt
from ._folds import GREATEST, LEAST, picks
from ._labels import flooded
from ._structures import generate_binary_structure
from ._windows import Axes, Sizes, chosen_axes, in_passes, reflected, window_of

# Asking whether anything still changes waits for the device.
_STEPS_BETWEEN_CHECKS = 32
# More steps take longer than a distance transform.
_MOST_STEPS = 64
# A box with more taps is taken one axis at a time.
_LARGEST_WHOLE_BOX = 25

_cross = cache(partial(generate_binary_structure, connectivity=1))


class _Steps(NamedTuple):
    """A call's checked arguments."""

    name: str
    window: Window
    iterations: int = 1
    mask: Tensor | None = None
    border: bool = False

    def eroded(self, image: Tensor) -> Tensor:
        return self._repeated(self.window, LEAST, image)

    def dilated(self, image: Tensor) -> Tensor:
        return self._repeated(reflected(self.window), GREATEST, image)

    def _repeated(self, window: Window, rank: int, image: Tensor) -> Tensor:
        is_far = self.iterations > _MOST_STEPS and self.mask is None and image.size
        if is_far and (metric := _metric_of(window)):
            return self._within_reach(metric, rank, image)
        image = self._step(window, rank, image)
        if self.iterations < 1:
            offsets = np.argwhere(window.footprint) - window.before
            if window.footprint[window.before] and np.array_equal(offsets, -offsets[::-1]):
                return self._flooded(offsets, rank, image)
        may_stop = self.iterations < 1 or not recording.active
        for done in itertools.count(1) if self.iterations < 1 else range(1, self.iterations):
            last, image = image, self._step(window, rank, image)
            if may_stop and done % _STEPS_BETWEEN_CHECKS == 0 and (last == image).all():
                break
        return image

    def _step(self, window: Window, rank: int, image: Tensor) -> Tensor:
        parts: list[Any] = [window]
        if 1 not in window.marks:
            result = pt.full(image.shape, rank == LEAST, device=image.device)
        else:
            if 0 not in window.marks and len(window.marks) > _LARGEST_WHOLE_BOX:
                sides = enumerate(zip(window.shape, window.before))
                parts = [Line(axis, *side, window.boundary) for axis, side in sides if side[0] > 1]
            passes = [partial(picks, self.name, part, self.border, rank) for part in parts]
            result = in_passes(passes, image, output_for(None, image))
        return result if self.mask is None else pt.where(self.mask, result, image)

    def _within_reach(self, metric: str, rank: int, image: Tensor) -> Tensor:
        """The result of all the steps, from each pixel's distance to the nearest that spreads."""
        framed = pt.pad(image, 1, constant_values=self.border)
        distances = distance_transform_cdt(framed if rank == LEAST else ~framed, metric)
        inner = distances[(slice(1, -1),) * image.ndim]
        reached = (inner >= 0) & (inner <= self.iterations)
        return ~reached if rank == LEAST else reached

    def _flooded(self, offsets: NDArray[Any], rank: int, image: Tensor) -> Tensor:
        """Where a symmetric structure ends, without a launch for each step of the way."""
        seeds = image if rank == GREATEST else ~image
        mask = pt.full(image.shape, True, device=image.device) if self.mask is None else self.mask
        reached = seeds | flooded(seeds, mask, offsets)
        return reached if rank == GREATEST else ~reached


def _metric_of(window: Window) -> str | None:
    """The distance that counts the steps of this structure, if it is the cross or the small box."""
    ndim = len(window.shape)
    if not ndim or (window.shape, window.before) != ((3,) * ndim, (1,) * ndim):
        return None
    if np.array_equal(window.footprint, _cross(ndim)):
        return "taxicab"
    return "chessboard" if window.footprint.all() else None


def _window(image: Tensor, structure: Any, origin: Sizes, axes: Axes) -> Window:
    chosen = chosen_axes(axes, image.ndim)
    marks = _cross(len(chosen)) if structure is None else on_host(structure, bool)
    return window_of(marks, origin, "constant", chosen, image.ndim, "structure")


def _checked(
    name: str,
    input: Operand,
    structure: Any,
    iterations: int,
    mask: Operand | None,
    output: OutputLike,
    border_value: int,
    origin: Sizes,
    axes: Axes,
) -> tuple[Tensor, _Steps, Output]:
    try:
        iterations = operator.index(iterations)
    except TypeError:
        raise TypeError(f"iterations must be an integer, not {iterations!r}") from None
    image = as_image(input, mask, output)
    window = _window(image, structure, origin, axes)
    target = output_for(without_dtype(output), image, default=dtypes.bool_)
    if target.dtype.kind == "c":
        raise TypeError(f"{name} cannot write to a complex output")
    if mask is not None:
        mask = as_image(mask, image)
        if mask.shape != image.shape:
            raise RuntimeError(f"mask has shape {mask.shape}, but input has {image.shape}")
        mask = pt.astype(mask, dtypes.bool_, copy=False)
    steps = _Steps(name, window, iterations, mask, bool(border_value))
    return pt.astype(image, dtypes.bool_, copy=False), steps, target


def _one_way(
    name: str,
    input: Operand,
    structure: ArrayLike | Tensor | None = None,
    iterations: int = 1,
    mask: Operand | None = None,
    output: OutputLike = None,
    border_value: int = 0,
    origin: Sizes = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Tensor:
    arguments = input, structure, iterations, mask, output, border_value, origin, axes
    image, steps, target = _checked(name, *arguments)
    return target.deliver((steps.eroded if name == "binary_erosion" else steps.dilated)(image))


def _both_ways(
    name: str,
    input: Operand,
    structure: ArrayLike | Tensor | None = None,
    iterations: int = 1,
    output: OutputLike = None,
    origin: Sizes = 0,
    mask: Operand | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Axes = None,
) -> Tensor:
    arguments = input, structure, iterations, mask, output, border_value, origin, axes
    image, steps, target = _checked(name, *arguments)
    if name == "binary_opening":
        return target.deliver(steps.dilated(steps.eroded(image)))
    return target.deliver(steps.eroded(steps.dilated(image)))


binary_erosion = variant(
    _one_way,
    "binary_erosion",
    """Return where `structure` covers only true elements. By default it is a cross.

    Only elements under `mask` change. With `iterations` below 1, it repeats until none does.
    `brute_force` has no effect.
    """,
)
binary_dilation = variant(
    _one_way,
    "binary_dilation",
    "Return what `structure` covers from each true element. See `binary_erosion`.",
)
binary_opening = variant(
    _both_ways, "binary_opening", "Return the dilation of the erosion, which removes small objects."
)
binary_closing = variant(
    _both_ways, "binary_closing", "Return the erosion of the dilation, which fills small holes."
)


def binary_hit_or_miss(
    input: Operand,
    structure1: ArrayLike | Tensor | None = None,
    structure2: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    origin1: Sizes = 0,
    origin2: Sizes | None = None,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return where `structure1` covers only true elements, and `structure2` only false ones.

    By default, `structure2` is the complement of `structure1`.
    """
    arguments = input, structure1, 1, None, output, 0, origin1, axes
    image, hits, target = _checked("binary_hit_or_miss", *arguments)
    if structure2 is None:
        sides = [hits.window.shape[axis] for axis in sorted(chosen_axes(axes, image.ndim))]
        structure2 = ~hits.window.footprint.reshape(sides)
    window = _window(image, structure2, origin1 if origin2 is None else origin2, axes)
    misses = _Steps(hits.name, reflected(window))  # which a dilation reflects back
    return target.deliver(hits.eroded(image) & ~misses.dilated(image))


def binary_propagation(
    input: Operand,
    structure: Operand | None = None,
    mask: Operand | None = None,
    output: OutputLike = None,
    border_value: int = 0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return `input` dilated within `mask` until nothing changes. See `binary_dilation`.

    If `structure` is symmetric about a true centre, the launches do not depend on the image.
    """
    return binary_dilation(input, structure, -1, mask, output, border_value, origin, axes=axes)


def binary_fill_holes(
    input: Operand,
    structure: Operand | None = None,
    output: OutputLike = None,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return `input` as bools, true also where no path of zeros leads to the edge.

    `structure` marks the steps of such a path. See `binary_propagation`.
    """
    image = as_image(input, output, takes_complex=True)
    target = output_for(without_dtype(output), image, default=dtypes.bool_)
    nothing = pt.zeros(image.shape, dtypes.bool_, device=image.device)
    return target.deliver(
        ~binary_propagation(nothing, structure, image == 0, None, 1, origin, axes=axes)
    )


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
