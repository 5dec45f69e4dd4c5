"""Grey morphology."""

import math
import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import dtypes
from .._numpy.base.apply import Operand
from .._numpy.base.copies import astype
from .._numpy.base.tensor import Tensor
from .._numpy.map.arithmetic import maximum, minimum
from .._plans.ndimage.windows import Window
from ._arguments import (
    Axes,
    Output,
    OutputLike,
    as_image,
    chosen_axes,
    on_host,
    output_for,
    without_dtype,
)
from ._folds import GREATEST, LEAST, as_elements, picks
from ._ranks import extreme_passes
from ._windows import Modes, Pass, Sizes, in_passes, reflected, window_of

__all__ = [
    "black_tophat",
    "grey_closing",
    "grey_dilation",
    "grey_erosion",
    "grey_opening",
    "morphological_gradient",
    "morphological_laplace",
    "white_tophat",
]


class _GreyCall(NamedTuple):
    """A call's checked arguments."""

    image: Tensor
    output: Output
    erosion: Pass
    dilation: Pass

    @property
    def like_image(self) -> Output:
        return output_for(None, self.image)

    @property
    def like_output(self) -> Output:
        return self.output._replace(given=None)

    def opened(self, output: Output) -> Tensor:
        return self.dilation(self.erosion(self.image, self.like_image), output)

    def closed(self, output: Output) -> Tensor:
        return self.erosion(self.dilation(self.image, self.like_image), output)


def _operators(
    name: str,
    input: Operand,
    size: Sizes | None,
    footprint: Any,
    structure: Any,
    output: OutputLike,
    mode: Modes,
    cval: float,
    origin: Sizes,
    axes: Axes,
) -> _GreyCall:
    if size is None and footprint is None and structure is None:
        raise ValueError("size, footprint, or structure must be specified")
    if size is not None and footprint is not None:
        warnings.warn("ignoring size because footprint is set", stacklevel=3)
        size = None
    image = as_image(input, output)
    target = output_for(output, image)
    if structure is None:
        marks = None if footprint is None else on_host(footprint, bool)
        arguments = image, size, marks, mode, cval, origin, axes
        erosion = partial(in_passes, extreme_passes(name, LEAST, *arguments))
        dilation = partial(in_passes, extreme_passes(name, GREATEST, *arguments, is_reflected=True))
        return _GreyCall(image, target, erosion, dilation)
    heights = on_host(structure, np.float64)
    marks = np.ones(heights.shape, bool) if footprint is None else on_host(footprint, bool)
    window = window_of(marks, origin, mode, chosen_axes(axes, image.ndim), image.ndim, "footprint")
    if heights.shape != marks.shape:
        raise RuntimeError(f"structure has shape {heights.shape}, but footprint has {marks.shape}")
    if not marks.any():
        raise ValueError("All-zero footprint is not supported")
    erosion = partial(_with_heights, name, window, -heights[marks], cval, LEAST)
    dilation = partial(_with_heights, name, reflected(window), heights[marks][::-1], cval, GREATEST)
    return _GreyCall(image, target, erosion, dilation)


def _with_heights(
    name: str,
    window: Window,
    heights: NDArray[Any],
    cval: float,
    rank: int,
    image: Tensor,
    output: Output,
) -> Tensor:
    """The extreme of each window plus `heights`.

    SciPy adds in the image's dtype, so integers wrap; but at the first tap it adds in float64.
    Its bools are bytes, whose values beyond 1 count in the next step.
    """
    if output.dtype.kind == "b" or image.dtype.kind == "b":
        image = image.view(dtypes.uint8) if image.dtype.kind == "b" else image
        wanted = output_for(dtypes.uint8 if output.dtype.kind == "b" else output.dtype, image)
        result = _with_heights(name, window, heights, cval, rank, image, wanted)
        return output.deliver(result.view(output.dtype))
    weights = as_elements(heights, image.dtype)
    if image.dtype.kind == "f" or not heights[0]:
        return picks(name, window._replace(weights=weights.tobytes()), cval, rank, image, output)
    own = output_for(None, image)
    is_first = np.arange(len(window.marks)) == window.marks.index(1)
    first = picks(name, window._replace(marks=is_first.tobytes()), cval, rank, image, own)
    height = float(heights[0])
    if output.dtype.kind == "f" or image.dtype == dtypes.uint64 or not abs(height) < 2**62:
        result = astype(first, dtypes.float64) + height
    else:  # the truncated sum, which needs no float64
        result = astype(first, dtypes.int64) + math.floor(height)
        result = result if height.is_integer() else result + (result < 0)
    if len(heights) > 1:
        marks = window.footprint.ravel() & ~is_first
        others = window._replace(marks=marks.tobytes(), weights=weights[1:].tobytes())
        extreme = minimum if rank == LEAST else maximum
        result = extreme(result, picks(name, others, cval, rank, image, own))
    return output.deliver(result)


def grey_erosion(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    structure: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the least of each window minus the heights `structure`."""
    arguments = input, size, footprint, structure, output, mode, cval, origin, axes
    call = _operators("grey_erosion", *arguments)
    return call.erosion(call.image, call.output)


def grey_dilation(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    structure: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the greatest of each reflected window plus the heights `structure`."""
    arguments = input, size, footprint, structure, output, mode, cval, origin, axes
    call = _operators("grey_dilation", *arguments)
    return call.dilation(call.image, call.output)


def grey_opening(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    structure: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the dilation of the erosion, which removes bright details."""
    arguments = input, size, footprint, structure, output, mode, cval, origin, axes
    call = _operators("grey_opening", *arguments)
    return call.opened(call.output)


def grey_closing(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    structure: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the erosion of the dilation, which removes dark details."""
    arguments = input, size, footprint, structure, output, mode, cval, origin, axes
    call = _operators("grey_closing", *arguments)
    return call.closed(call.output)


def morphological_gradient(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    structure: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the dilation minus the erosion."""
    arguments = input, size, footprint, structure, without_dtype(output), mode, cval, origin, axes
    call = _operators("morphological_gradient", *arguments)
    dilated = call.dilation(call.image, call.like_image)
    return call.output.deliver(dilated - call.erosion(call.image, call.like_output))


def morphological_laplace(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    structure: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the dilation plus the erosion, minus twice `input`."""
    arguments = input, size, footprint, structure, without_dtype(output), mode, cval, origin, axes
    call = _operators("morphological_laplace", *arguments)
    both = call.dilation(call.image, call.like_image) + call.erosion(call.image, call.like_output)
    return call.output.deliver(both - call.image - call.image)


def white_tophat(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    structure: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return `input` minus its opening: the bright details."""
    arguments = input, size, footprint, structure, output, mode, cval, origin, axes
    call = _operators("white_tophat", *arguments)
    return call.output.deliver(_difference(call.image, call.opened(call.like_output)))


def black_tophat(
    input: Operand,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    structure: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the closing minus `input`: the dark details."""
    arguments = input, size, footprint, structure, output, mode, cval, origin, axes
    call = _operators("black_tophat", *arguments)
    return call.output.deliver(_difference(call.closed(call.like_output), call.image))


def _difference(a: Tensor, b: Tensor) -> Tensor:
    return a ^ b if a.dtype == b.dtype == dtypes.bool_ else a - b
