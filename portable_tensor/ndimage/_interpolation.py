"""Geometric transforms, by interpolation with splines of order 0 to 5."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core import Shape, as_shape, defined_names, dtypes
from .._core.options import changed_options
from .._numpy.base import Operand, Tensor, as_tensor, astype, dense, new_tensor
from .._numpy.routines.indices import indices
from ._arguments import Output, OutputLike, as_image, on_host, output_for, per_axis, working_dtype
from ._splines import Affine, Spline, checked_order, mode_of, prefiltered


def _output(output: OutputLike, image: Tensor, shape: Shape) -> Output:
    if not image.ndim or not shape:
        raise RuntimeError("input and output rank must be > 0")
    return output_for(output, image, shape=shape, is_complex=image.dtype.kind == "c")


def _spline(name: str, order: int, mode: str, cval: complex, prefilter: bool) -> Spline:
    return Spline(name, checked_order(order), mode_of(mode), complex(cval), prefilter)


def _filtered(
    image: Tensor, order: int, axes: Iterable[int], output: OutputLike, mode: str
) -> Tensor:
    is_complex, extension = image.dtype.kind == "c", mode_of(mode)
    if is_complex and (output is float or output is np.float64):
        output = complex if output is float else np.complex128
    target = output_for(output, image, is_complex=is_complex)
    if order < 2 or not image.size or not image.ndim:
        return target.deliver_copy(image)
    real, kept = working_dtype(target.dtype), dtypes.real_of(target.dtype)
    parts = [image.real, image.imag] if is_complex else [image]
    for axis in axes:
        parts = [prefiltered(x, real, axis, order, extension) for x in parts]
        parts = [astype(x, kept, copy=False) for x in parts]
    if not is_complex:
        return target.deliver(parts[0])
    result = new_tensor(image.device, image.shape, target.dtype)
    result.real[...], result.imag[...] = parts
    return target.deliver(result)


def spline_filter1d(
    input: Operand, order: int = 3, axis: int = -1, output: OutputLike = float, mode: str = "mirror"
) -> Tensor:
    """Return the coefficients of the spline of `order` through the samples along `axis`."""
    image = as_image(input, output, takes_complex=True)
    axes = [normalize_axis_index(axis, image.ndim)] if checked_order(order) > 1 else []
    return _filtered(image, order, axes, output, mode)


def spline_filter(
    input: Operand, order: int = 3, output: OutputLike = float, mode: str = "mirror"
) -> Tensor:
    """Return the coefficients of the spline of `order`, from 2 to 5, through all samples.

    The transforms take them with `prefilter=False`, which saves time on repeated calls.
    """
    image = as_image(input, output, takes_complex=True)
    return _filtered(image, checked_order(order, 2), range(image.ndim), output, mode)


def _listed(coordinates: Operand, image: Tensor) -> Tensor:
    points = as_image(as_tensor(coordinates, image.device), image)
    dtype = np.result_type(points.dtype, np.float32) if points.dtype.kind == "f" else dtypes.int64
    return dense(points, dtype)


def map_coordinates(
    input: Operand,
    coordinates: Operand,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Tensor:
    """Return the values of `input` at `coordinates`, whose first axis goes over those of `input`.

    A spline of `order` gives the values between the samples: 0 takes the nearest, 1 is linear and
    3 cubic. Without `prefilter`, `input` is taken as its coefficients. Outside the samples, `mode`
    "constant" gives `cval`, and "wrap" repeats them with the last on top of the first. The others
    interpolate an extended grid: "grid-constant", "grid-wrap", "nearest", "reflect" and "mirror".
    Integer results are rounded, and kept within their dtype's range.
    """
    spline = _spline("map_coordinates", order, mode, cval, prefilter)
    image = as_image(input, coordinates, output, takes_complex=True)
    points = _listed(coordinates, image)
    shape = points.shape
    target = _output(output, image, shape[1:])
    if shape[0] != image.ndim:
        raise RuntimeError(f"invalid shape for coordinate array: {shape} for {image.ndim} axes")
    return spline.sample(image, points, target)


def geometric_transform(
    input: Operand,
    mapping: Callable[..., Sequence[Any]],
    output_shape: Sequence[int] | None = None,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    extra_arguments: Sequence[Any] = (),
    extra_keywords: dict[str, Any] | None = None,
) -> Tensor:
    """Return `map_coordinates` at the points that `mapping` gives for the result's indices.

    `mapping` is called once, with a tuple of int64 tensors that broadcast to `output_shape`, and
    the extra arguments. It returns a coordinate for each axis of `input`.
    """
    spline = _spline("geometric_transform", order, mode, cval, prefilter)
    image = as_image(input, output, takes_complex=True)
    shape = image.shape if output_shape is None else as_shape(output_shape)
    target, device = _output(output, image, shape), image.device
    grids = indices(shape, sparse=True, device=device)
    with changed_options(default_float=dtypes.float64):  # coordinates need all their digits
        mapped = mapping(grids, *extra_arguments, **extra_keywords or {})
    if len(mapped) != image.ndim:
        raise RuntimeError(f"mapping gave {len(mapped)} coordinates for {image.ndim} axes")
    coordinates = new_tensor(device, (image.ndim, *shape), dtypes.float64, dense=True)
    for axis, values in enumerate(mapped):
        coordinates[axis] = values
    return spline.sample(image, coordinates, target)


def affine_transform(
    input: Operand,
    matrix: Operand,
    offset: float | Sequence[float] = 0.0,
    output_shape: Sequence[int] | None = None,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Tensor:
    """Return, at each index, the value of `input` at `matrix @ index + offset`.

    A vector stands for a diagonal matrix. A matrix with one more column, and perhaps the last row
    of homogeneous coordinates, has the offset in it. See `map_coordinates` for the rest.
    """
    spline = _spline("affine_transform", order, mode, cval, prefilter)
    image = as_image(input, output, takes_complex=True)
    if output_shape is None:
        output_shape = output.shape if isinstance(output, Tensor) else image.shape
    target, rank = _output(output, image, as_shape(output_shape)), image.ndim
    steps = on_host(matrix, float)
    if steps.ndim not in (1, 2) or not len(steps):
        raise RuntimeError(f"no proper affine matrix provided: its shape is {steps.shape}")
    is_diagonal = steps.ndim == 1
    if is_diagonal:
        steps = np.diag(steps)
    elif steps.shape in ((rank, rank + 1), (rank + 1, rank + 1)):
        if (steps[rank:] != np.eye(rank + 1)[rank]).any():
            raise ValueError(f"a homogeneous matrix ends with (0, ..., 0, 1), not {steps[rank]}")
        steps, offset = steps[:rank, :rank], steps[:rank, rank].tolist()
    if steps.shape != (rank, len(target.shape)):
        raise RuntimeError(
            f"affine matrix has wrong number of rows or columns: {steps.shape}, where the input "
            f"has {rank} axes and the output {len(target.shape)}"
        )
    return spline.sample(image, Affine(steps, _vector(offset, rank, "offset"), is_diagonal), target)


def _vector(values: Any, rank: int, name: str) -> Any:
    vector = np.array([on_host(x, float) for x in per_axis(values, rank, name)])
    if vector.ndim != 1:
        raise RuntimeError(f"no proper {name} provided: its shape is {vector.shape}")
    return vector


def shift(
    input: Operand,
    shift: float | Sequence[float],
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Tensor:
    """Return `input` moved by `shift` along each axis. See `map_coordinates` for the rest."""
    spline = _spline("shift", order, mode, cval, prefilter)
    image = as_image(input, output, takes_complex=True)
    target = _output(output, image, image.shape)
    points = Affine(np.eye(image.ndim), -_vector(shift, image.ndim, "shift"), is_diagonal=True)
    return spline.sample(image, points, target)


def zoom(
    input: Operand,
    zoom: float | Sequence[float],
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Tensor:
    """Return `input` with each axis `zoom` times as long. See `map_coordinates` for the rest.

    The first and last pixels' centres stay in place, or with `grid_mode` their outer edges.
    """
    spline = _spline("zoom", order, mode, cval, prefilter)
    image = as_image(input, output, takes_complex=True)
    factors = _vector(zoom, image.ndim, "zoom")
    shape = as_shape([round(extent) for extent in factors * image.shape])
    target = _output(output, image, shape)
    if prefilter and (factors == 1).all():
        return target.deliver_copy(image)
    if mode in ("constant", "wrap"):
        if grid_mode:
            advice = f"It is recommended to use mode = grid-{mode} instead of {mode} with grid_mode"
            warnings.warn(advice, stacklevel=2)
        else:  # no point is outside, although rounding can put the last one there
            spline = spline._replace(mode=mode_of("mirror"))
    spans = [(old - (not grid_mode), new - (not grid_mode)) for old, new in zip(image.shape, shape)]
    steps = np.diag([old / new if new else 1.0 for old, new in spans])
    offset = np.full(image.ndim, -0.5 if grid_mode else 0.0)
    return spline.sample(image, Affine(steps, offset, True, from_edges=bool(grid_mode)), target)


def _turn(degrees: float) -> Any:
    """The matrix of a rotation, which is exact for quarter turns."""
    if not math.isfinite(degrees):
        raise ValueError(f"angle must be finite, not {degrees}")
    quarters = math.floor(abs(degrees) / 90 + 0.5)
    rest = math.radians(abs(degrees) - 90 * quarters)
    turned = complex(math.cos(rest), math.sin(rest)) * 1j ** (quarters % 4)
    sine = -turned.imag if degrees < 0 else turned.imag
    return np.array([[turned.real, sine], [-sine, turned.real]])


def rotate(
    input: Operand,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: OutputLike = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Tensor:
    """Return `input` turned by `angle` degrees about its centre, in the plane of two `axes`.

    With `reshape`, the result is large enough to hold it all. See `map_coordinates` for the rest.
    """
    spline = _spline("rotate", order, mode, cval, prefilter)
    image = as_image(input, output, takes_complex=True)
    if image.ndim < 2:
        raise ValueError("input array should be at least 2D")
    if len(axes) != 2 or not all(float(axis).is_integer() for axis in axes):
        raise ValueError(f"axes should contain exactly two integer values, not {axes}")
    plane = sorted(normalize_axis_index(int(axis), image.ndim) for axis in axes)
    if plane[0] == plane[1]:
        raise ValueError(f"invalid rotation plane specified: {axes} are one axis")
    turn, shape = _turn(float(angle)), np.array(image.shape)
    sides = shape[plane]
    if reshape:
        shape[plane] = np.abs(turn) @ sides + 0.5
    target = _output(output, image, tuple(shape.tolist()))
    matrix, offset = np.eye(image.ndim), np.zeros(image.ndim)
    matrix[np.ix_(plane, plane)] = turn
    offset[plane] = (sides - 1) / 2 - turn @ ((shape[plane] - 1) / 2)
    return spline.sample(image, Affine(matrix, offset, axes=tuple(plane)), target)


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
