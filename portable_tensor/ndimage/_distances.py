"""Distance transforms: how far each pixel is from the nearest zero, and where that is."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import DType, current_options, dtypes, implied_dtype
from .._numpy.arrays.joins import stack
from .._numpy.base import Operand, Tensor, new_tensor, require_writeable
from .._numpy.map.functions import where
from .._numpy.scan.cumulative import scan
from .._numpy.scan.nonzero import coordinates_of
from .._plans.ndimage.components import plan_bits, words_shape
from .._plans.ndimage.distances import DistanceTransform, plan_distances
from ._arguments import Output, as_image, on_host, per_axis
from ._chamfer import last_nearest, two_pass_chamfer
from ._labels import as_bytes
from ._structures import generate_binary_structure

__all__ = ["distance_transform_bf", "distance_transform_cdt", "distance_transform_edt"]

_METRICS = dict.fromkeys(("taxicab", "cityblock", "manhattan"), "taxicab")
_METRICS["chessboard"] = "chessboard"


class _Results:
    """The distances and the indices that a call wants, and where each goes."""

    def __init__(
        self,
        image: Tensor,
        dtype: DType,
        wanted: tuple[bool, bool],
        given: tuple[Tensor | None, Tensor | None],
        error: type[Exception] = RuntimeError,
    ) -> None:
        if not any(wanted):
            raise RuntimeError("at least one of return_distances/return_indices must be True")
        kinds = [
            ("distances", image.shape, implied_dtype(dtype, image, given[0])),
            ("indices", (image.ndim, *image.shape), dtypes.int32),
        ]
        outputs = []
        for (name, shape, needed), is_wanted, tensor in zip(kinds, wanted, given):
            if tensor is not None:
                if not is_wanted:
                    raise RuntimeError(f"return_{name} must be True if {name} is supplied")
                require_writeable(tensor)
                if tensor.shape != shape:
                    raise error(f"{name} array has wrong shape: {tensor.shape}, not {shape}")
                if tensor.dtype != needed:
                    raise error(f"{name} array must be {needed}, not {tensor.dtype}")
            outputs.append(Output(image.device, shape, needed, tensor) if is_wanted else None)
        self.distances, self.indices = outputs

    def deliver(self, *results: Tensor | None) -> Any:
        """Those of the wanted results that the caller gave no tensor for."""
        returned = []
        for output, result in zip((self.distances, self.indices), results):
            if output is not None:
                result = output.deliver(output.place() if result is None else result)
                returned += [result] * (output.given is None)
        return tuple(returned) if len(returned) == 2 else returned[0] if returned else None


def _nearest_zeros(
    name: str,
    image: Tensor,
    metric: str,
    spacings: Sequence[float] | None,
    results: _Results,
    last_wins: bool = False,
) -> tuple[Tensor | None, Tensor | None]:
    """The wanted distances and indices, or None for an empty image."""
    if not image.size:
        return None, None
    device, options = image.device, current_options()
    added = max(2 - image.ndim, 0)
    shape = (1,) * added + image.shape
    wanted = results.distances is not None, results.indices is not None
    real = dtypes.float64
    if results.distances is not None and metric == "euclidean":
        real = results.distances.dtype
    job = DistanceTransform(
        shape, metric, real, spacings is not None, *wanted, last_wins, bool(added)
    )
    passes = plan_distances(device, options, name, job)

    known = [new_tensor(device, words_shape(shape), dtypes.int32, dense=True) for _ in range(3)]
    plan_bits(device, options, name, shape, "zeros")((*known, as_bytes(image)))
    _, lasts, firsts = known
    scan(name, "maximum", lasts, lasts, 1)
    scan(name, "minimum", firsts[:, ::-1], firsts[:, ::-1], 1)

    scalars = [] if spacings is None else list(np.array([1] * added + list(spacings), real))
    distances = []
    for done, (launch, stacks) in enumerate(passes.launches, 1):
        is_last, keys = done == len(passes.launches), []
        if not is_last or results.indices is not None:
            keys.append(new_tensor(device, image.shape, passes.key_dtype, dense=True))
        if is_last and results.distances is not None:
            distances.append(results.distances.place())
        launch((stacks.allocate(), *keys, *distances, *known), scalars[-done - 1 :])
        known = keys
    indices = None
    if results.indices is not None:
        rows = [
            where(known[0] < 0, -int(axis == 0), known[0] >> low & mask).astype(dtypes.int32)
            for axis, (low, mask) in enumerate(passes.fields[added:])
        ]
        indices = stack(rows) if rows else None
    return distances[0] if distances else None, indices


def _spacings(sampling: Any, ndim: int) -> list[float] | None:
    """None if they are all 1."""
    spacings = [float(x) for x in per_axis(1 if sampling is None else sampling, ndim, "sampling")]
    if not all(map(math.isfinite, spacings)):
        raise ValueError(f"sampling must be finite, not {spacings}")
    return None if all(x == 1 for x in spacings) else spacings


def _indices_of(positions: Tensor | None) -> Tensor | None:
    if positions is None or not positions.ndim:
        return None
    return stack(coordinates_of(positions, positions.shape))


def distance_transform_edt(
    input: Operand,
    sampling: float | Sequence[float] | None = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Tensor | None = None,
    indices: Tensor | None = None,
) -> Any:
    """Return each pixel's exact Euclidean distance from the nearest zero of `input`, as float64.

    `sampling` is the spacing of the pixels on each axis. `return_indices` adds the int32
    coordinates of those zeros, with a first axis that goes over the axes of `input`. A result is
    not returned if it goes into the tensor `distances` or `indices`.
    """
    image = as_image(input, distances, indices, takes_complex=True)
    image = image if image.ndim else image.reshape(1)
    wanted, given = (return_distances, return_indices), (distances, indices)
    results = _Results(image, dtypes.float64, wanted, given)
    spacings = _spacings(sampling, image.ndim)
    found = _nearest_zeros("distance_transform_edt", image, "euclidean", spacings, results)
    return results.deliver(*found)


def distance_transform_cdt(
    input: Operand,
    metric: str | Operand = "chessboard",
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Tensor | None = None,
    indices: Tensor | None = None,
) -> Any:
    """Return the int32 count of steps from each pixel to the nearest zero, or -1 if there is none.

    `metric` is "taxicab", "chessboard", or a structure with 3 cells on each axis that marks the
    steps. The other arguments are those of `distance_transform_edt`.
    """
    image = as_image(input, distances, indices, takes_complex=True)
    wanted, given = (return_distances, return_indices), (distances, indices)
    results = _Results(image, dtypes.int32, wanted, given, ValueError)
    if not isinstance(metric, str):
        structure = on_host(metric, bool)
        if structure.shape != (3,) * image.ndim:
            raise ValueError(f"metric sizes must be equal to 3 on each axis, not {structure.shape}")
    elif metric not in _METRICS:
        raise ValueError(f"invalid metric provided: {metric!r} is none of {list(_METRICS)}")
    elif results.indices is None:
        found = _nearest_zeros("distance_transform_cdt", image, _METRICS[metric], None, results)
        return results.deliver(*found)
    else:
        connectivity = image.ndim if metric == "chessboard" else 1
        structure = generate_binary_structure(image.ndim, connectivity)
    if not image.size:
        return results.deliver(None, None)
    steps, nearest = two_pass_chamfer(image, structure, results.indices is not None)
    return results.deliver(steps, _indices_of(nearest))


def distance_transform_bf(
    input: Operand,
    metric: str = "euclidean",
    sampling: float | Sequence[float] | None = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Tensor | None = None,
    indices: Tensor | None = None,
) -> Any:
    """Return what SciPy's search by brute force does, in the time of the other two transforms.

    `metric` is "euclidean", which alone uses `sampling`; or "taxicab" or "chessboard", which give
    uint32. The other arguments are those of `distance_transform_edt`.
    """
    name, metric = "distance_transform_bf", metric.lower()
    image = as_image(input, distances, indices, takes_complex=True)
    if metric != "euclidean" and metric not in _METRICS:
        raise RuntimeError(f"distance metric not supported: {metric!r}")
    dtype = dtypes.float64 if metric == "euclidean" else dtypes.uint32
    results = _Results(image, dtype, (return_distances, return_indices), (distances, indices))
    spacings = _spacings(sampling, image.ndim)
    if not image.size:
        return results.deliver(None, None)
    if metric == "euclidean":
        has_zero = ~image.all()
        found, nearest = _nearest_zeros(name, image, metric, spacings, results, last_wins=True)
        return results.deliver(
            None if found is None else where(has_zero, found, math.sqrt(np.finfo(found.dtype).max)),
            None if nearest is None else nearest * has_zero,
        )
    if results.indices is None:
        return results.deliver(*_nearest_zeros(name, image, _METRICS[metric], None, results))
    connectivity = image.ndim if metric == "chessboard" else 1
    steps, positions = last_nearest(image, generate_binary_structure(image.ndim, connectivity))
    return results.deliver(steps, _indices_of(positions))
