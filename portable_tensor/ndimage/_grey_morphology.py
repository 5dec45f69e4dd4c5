"""Grey morphology."""

import math
import warnings
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import defined_names, dtypes, variant
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor
from .._plans.ndimage.windows import Window
from ._arguments import Output, OutputLike, as_image, on_host, output_for, without_dtype
from ._folds import GREATEST, LEAST, as_elements, picks
from ._ranks import extreme_passes
from ._windows import Axes, Modes, Pass, Sizes, chosen_axes, in_passes, reflected, window_of


def _grey(
    name: str,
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
    if size is None and footprint is None and structure is None:
        raise ValueError("size, footprint, or structure must be specified")
    if size is not None and footprint is not None:
        warnings.warn("ignoring size because footprint is set", stacklevel=3)
        size = None
    if name in ("morphological_gradient", "morphological_laplace"):
        output = without_dtype(output)
    image = as_image(input, output)
    target = output_for(output, image)
    if structure is None:
        marks = None if footprint is None else on_host(footprint, bool)
        arguments = image, size, marks, mode, cval, origin, axes
        erosion = partial(in_passes, extreme_passes(name, LEAST, *arguments))
        dilation = partial(in_passes, extreme_passes(name, GREATEST, *arguments, is_reflected=True))
        return _composed(name, erosion, dilation, image, target)
    heights = on_host(structure, np.float64)
    marks = np.ones(heights.shape, bool) if footprint is None else on_host(footprint, bool)
    window = window_of(marks, origin, mode, chosen_axes(axes, image.ndim), image.ndim, "footprint")
    if heights.shape != marks.shape:
        raise RuntimeError(f"structure has shape {heights.shape}, but footprint has {marks.shape}")
    if not marks.any():
        raise ValueError("All-zero footprint is not supported")
    erosion = partial(_with_heights, name, window, -heights[marks], cval, LEAST)
    dilation = partial(_with_heights, name, reflected(window), heights[marks][::-1], cval, GREATEST)
    return _composed(name, erosion, dilation, image, target)


def _composed(name: str, erosion: Pass, dilation: Pass, image: Tensor, output: Output) -> Tensor:
    """The operator of this name. Its steps round to the dtypes that SciPy's do."""
    like_image, like_output = output_for(None, image), output._replace(given=None)
    match name:
        case "grey_erosion":
            return erosion(image, output)
        case "grey_dilation":
            return dilation(image, output)
        case "grey_opening":
            return dilation(erosion(image, like_image), output)
        case "grey_closing":
            return erosion(dilation(image, like_image), output)
        case "morphological_gradient":
            result = dilation(image, like_image) - erosion(image, like_output)
        case "morphological_laplace":
            result = dilation(image, like_image) + erosion(image, like_output) - image - image
        case "white_tophat":
            result = _difference(image, dilation(erosion(image, like_image), like_output))
        case _:
            result = _difference(erosion(dilation(image, like_image), like_output), image)
    return output.deliver(result)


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
        result = pt.astype(first, dtypes.float64) + height
    else:  # the truncated sum, which needs no float64
        result = pt.astype(first, dtypes.int64) + math.floor(height)
        result = result if height.is_integer() else result + (result < 0)
    if len(heights) > 1:
        marks = window.footprint.ravel() & ~is_first
        others = window._replace(marks=marks.tobytes(), weights=weights[1:].tobytes())
        extreme = pt.minimum if rank == LEAST else pt.maximum
        result = extreme(result, picks(name, others, cval, rank, image, own))
    return output.deliver(result)


def _difference(a: Tensor, b: Tensor) -> Tensor:
    return a ^ b if a.dtype == b.dtype == dtypes.bool_ else a - b


grey_erosion = variant(
    _grey, "grey_erosion", "Return the least of each window minus the heights `structure`."
)
grey_dilation = variant(
    _grey,
    "grey_dilation",
    "Return the greatest of each reflected window plus the heights `structure`.",
)
grey_opening = variant(
    _grey, "grey_opening", "Return the dilation of the erosion, which removes bright details."
)
grey_closing = variant(
    _grey, "grey_closing", "Return the erosion of the dilation, which removes dark details."
)
morphological_gradient = variant(
    _grey, "morphological_gradient", "Return the dilation minus the erosion."
)
morphological_laplace = variant(
    _grey, "morphological_laplace", "Return the dilation plus the erosion, minus twice `input`."
)
white_tophat = variant(
    _grey, "white_tophat", "Return `input` minus its opening: the bright details."
)
black_tophat = variant(_grey, "black_tophat", "Return the closing minus `input`: the dark details.")


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
