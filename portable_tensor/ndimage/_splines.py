"""The spline through an image, and its values at a set of points."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import DType, Shape, current_options, dtypes
from .._core.boundaries import Boundary
from .._numpy.base import Tensor, dense, new_tensor
from .._plans.ndimage.splines import Mode, OutsideRule, Resampling, plan_prefilter, plan_resample
from ._arguments import Output, boundary_of, working_dtype
from ._folds import as_elements

# SciPy filters this many samples beyond the edge, where the extension does not repeat.
_PADDING = 12
_RULES = {"constant": OutsideRule.ENDS, "wrap": OutsideRule.REPEATS}


def mode_of(name: str) -> Mode:
    boundary = boundary_of(name)
    return Mode(Boundary.MIRROR, _RULES[name]) if name in _RULES else Mode(boundary)


def checked_order(order: int, least: int = 0) -> int:
    if not least <= operator.index(order) <= 5:
        raise RuntimeError(f"spline order not supported: {order} is not from {least} to 5")
    return int(order)


class Affine(NamedTuple):
    """Points at `matrix @ index + offset`."""

    matrix: NDArray[Any]
    offset: NDArray[Any]
    is_diagonal: bool = False
    axes: Shape | None = None  # those of a plane; on any other, a point keeps its index
    from_edges: bool = False  # whether to add a half to each index first

    def terms(self) -> tuple[Shape, ...]:
        rows, columns = self.matrix.shape
        if self.is_diagonal:
            return tuple((axis,) for axis in range(rows))
        return (self.axes or tuple(range(columns)),) * rows

    def reach(self, shape: Shape) -> float:
        """A bound on the coordinates for a result of `shape`."""
        reach = (np.abs(self.matrix) @ shape + np.abs(self.offset)).max()
        if not reach < 2**61:
            raise ValueError(f"coordinates must be finite and below 2^61, but would reach {reach}")
        return float(reach)

    def arguments(self, is_fixed: bool) -> list[np.int64]:
        """The bits of doubles, or of fixed-point numbers of two words each."""
        steps, terms = self.matrix / (1 + self.from_edges), self.terms()
        numbers = [
            number
            for axis in self.axes or range(len(terms))
            for number in (self.offset[axis], *(steps[axis, other] for other in terms[axis]))
        ]
        if not is_fixed:
            return list(np.array(numbers).view(np.int64))
        fixed = (divmod(round(math.ldexp(number, 64)), 2**64) for number in numbers)
        return list(np.array([(x % 2**64, y) for x, y in fixed], np.uint64).view(np.int64).flat)


def _as_element(number: float, dtype: DType) -> Any:
    """Rounded as the kernel rounds its results."""
    if dtype.kind == "f":
        return as_elements(number, dtype)[()]
    if dtype.kind == "b":
        return np.bool_(abs(number) >= 1)
    limits, number = np.iinfo(dtype), float(np.nan_to_num(number))
    return dtype.type(min(max(int(number + math.copysign(0.5, number)), limits.min), limits.max))


def prefiltered(
    image: Tensor, real: DType, axis: int, order: int, mode: Mode, padding: int = 0, cval: float = 0
) -> Tensor:
    """The coefficients along one axis of a real image that is not empty."""
    device, shape = image.device, list(image.shape)
    shape[axis] += 2 * padding
    result = new_tensor(device, tuple(shape), real, dense=True)
    launch = plan_prefilter(
        device, current_options(), image.dtype, real, image.shape, axis, order, mode, padding
    )
    launch((result, dense(image)), (as_elements(cval, real)[()],))
    return result


class Spline(NamedTuple):
    """How a function of this name interpolates."""

    operation: str
    order: int
    mode: Mode
    cval: complex
    prefilter: bool

    def sample(self, image: Tensor, points: Tensor | Affine, output: Output) -> Tensor:
        """A tensor of points is contiguous, with a first axis that goes over the image's axes."""
        if self.cval.imag and output.dtype.kind != "c":
            raise TypeError(f"cval must be real for a result of {output.dtype}, not {self.cval}")
        if not math.prod(output.shape):
            return output.deliver(output.place())
        if not image.size:
            result = output.place()
            is_complex = output.dtype.kind == "c"
            result[...] = self.cval if is_complex else _as_element(self.cval.real, output.dtype)
            return output.deliver(result)
        if output.dtype.kind != "c":
            return output.deliver(self._sample_real(image, points, output))
        part = output._replace(dtype=dtypes.real_of(output.dtype), given=None)
        result = new_tensor(image.device, output.shape, output.dtype)
        result.real[...] = self._sample_real(image.real, points, part)
        imaginary = self._replace(cval=self.cval.imag)
        result.imag[...] = imaginary._sample_real(image.imag, points, part)
        return output.deliver(result)

    def _sample_real(self, image: Tensor, points: Tensor | Affine, output: Output) -> Tensor:
        device, cval = image.device, self.cval.real
        real = dtypes.float64 if image.dtype == dtypes.float64 else working_dtype(output.dtype)
        is_copy = self.order == 0 and image.dtype == output.dtype
        # Fixed-point coordinates are as exact as doubles, and faster than emulated ones.
        is_fixed = not device.settings.limits.float64 and (is_copy or real == dtypes.float32)
        scalars = [_as_element(cval, output.dtype)] + [as_elements(cval, real)[()]] * (not is_copy)
        axes: Shape = tuple(range(image.ndim))
        given: dict[str, Any] = {"points": None, "terms": (), "stretch": 1, "is_near": False}
        if isinstance(points, Tensor):
            read, given["points"] = [points], points.dtype
        else:
            read, axes = [], points.axes or axes
            given |= {"terms": points.terms(), "stretch": 1 + points.from_edges}
            given["is_near"] = points.reach(output.shape) < 2**29
            scalars += points.arguments(is_fixed)

        padding = 0
        if self.prefilter and self.order > 1:
            padding = 0 if self.mode.is_periodic else _PADDING
            padded_with = cval if image.dtype.kind == "f" else float(np.trunc(cval))  # as in SciPy
            for axis in axes:
                image = prefiltered(image, real, axis, self.order, self.mode, padding, padded_with)
        job = Resampling(
            source=image.dtype,
            target=output.dtype,
            real=None if is_copy else real,
            image_shape=image.shape,
            out_shape=output.shape,
            orders=tuple(self.order if axis in axes else None for axis in range(image.ndim)),
            is_fixed=is_fixed,
            padding=padding,
            mode=self.mode,
            **given,
        )
        launch = plan_resample(device, current_options(), self.operation, job)
        image = dense(image)
        result = output.place(image, *read)
        launch((result, image, *read), scalars)
        return result
