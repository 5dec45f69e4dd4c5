"""Grey morphology."""

import inspect
import math
import warnings
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec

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

Parameters = ParamSpec("Parameters")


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


def _checked(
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
) -> _GreyCall:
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


def _taking(
    checks: Callable[Concatenate[str, Parameters], _GreyCall],
) -> Callable[[Callable[[_GreyCall], Tensor]], Callable[Parameters, Tensor]]:
    """A decorator that gives an operator the parameters of `checks`, after its name."""
    shown = list(inspect.signature(checks).parameters.values())[1:]

    def decorate(operator: Callable[[_GreyCall], Tensor]) -> Callable[Parameters, Tensor]:
        @wraps(operator)
        def public(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Tensor:
            return operator(checks(operator.__name__, *arguments, **keywords))

        vars(public)["__signature__"] = inspect.Signature(shown, return_annotation=Tensor)
        return public

    return decorate


@_taking(_checked)
def grey_erosion(call: _GreyCall) -> Tensor:
    """Return the least of each window minus the heights `structure`."""
    return call.erosion(call.image, call.output)


@_taking(_checked)
def grey_dilation(call: _GreyCall) -> Tensor:
    """Return the greatest of each reflected window plus the heights `structure`."""
    return call.dilation(call.image, call.output)


@_taking(_checked)
def grey_opening(call: _GreyCall) -> Tensor:
    """Return the dilation of the erosion, which removes bright details."""
    return call.opened(call.output)


@_taking(_checked)
def grey_closing(call: _GreyCall) -> Tensor:
    """Return the erosion of the dilation, which removes dark details."""
    return call.closed(call.output)


@_taking(_checked)
def morphological_gradient(call: _GreyCall) -> Tensor:
    """Return the dilation minus the erosion."""
    dilated = call.dilation(call.image, call.like_image)
    return call.output.deliver(dilated - call.erosion(call.image, call.like_output))


@_taking(_checked)
def morphological_laplace(call: _GreyCall) -> Tensor:
    """Return the dilation plus the erosion, minus twice `input`."""
    both = call.dilation(call.image, call.like_image) + call.erosion(call.image, call.like_output)
    return call.output.deliver(both - call.image - call.image)


@_taking(_checked)
def white_tophat(call: _GreyCall) -> Tensor:
    """Return `input` minus its opening: the bright details."""
    return call.output.deliver(_difference(call.image, call.opened(call.like_output)))


@_taking(_checked)
def black_tophat(call: _GreyCall) -> Tensor:
    """Return the closing minus `input`: the dark details."""
    return call.output.deliver(_difference(call.closed(call.like_output), call.image))


def _difference(a: Tensor, b: Tensor) -> Tensor:
    return a ^ b if a.dtype == b.dtype == dtypes.bool_ else a - b
