"""Filters, labels, distance transforms and interpolation, of `pt.ndimage`."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import portable_tensor as pt

from ...reference import ndimage as reference
from .. import peers, runners
from ..runners import Array, Contest, Job, Rivals, Runner, Workloads, normal, our_runner, scipy_peer

_WEIGHTS = normal((7, 7), 1) / 7
_CROSS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]])
# The reference filters a corner of this side, of which this much is far enough from the cut.
_CORNER, _CHECKED = 48, 32
# About the first axis by 10 degrees and the last by 20; the volume's middle stays in place.
_TILT, _TURN = math.radians(10), math.radians(20)
_ROTATION = np.array(
    [[1, 0, 0], [0, math.cos(_TILT), -math.sin(_TILT)], [0, math.sin(_TILT), math.cos(_TILT)]]
) @ np.array(
    [[math.cos(_TURN), -math.sin(_TURN), 0], [math.sin(_TURN), math.cos(_TURN), 0], [0, 0, 1]]
)


class _Filter(NamedTuple):
    function: str  # of ndimage
    arguments: tuple[Any, ...]
    expected: Callable[[Array], Any]
    cle_function: str  # of pyclesperanto, whose edges are always "nearest"
    cle_keywords: dict[str, Any]


def _of_boxes(function: str, cle_function: str, fold: Any, side: int, rank: int = 2) -> _Filter:
    radii = {"radius_z": 0} | {f"radius_{axis}": side // 2 for axis in "xyz"[:rank]}
    windows = partial(reference.windows, footprint=np.ones((side,) * rank))
    return _Filter(function, (side,), lambda x: fold(windows(x), -1), cle_function, radii)


def _gaussian(rank: int) -> _Filter:
    sigmas, expected = {f"sigma_{x}": 2 for x in "xyz"[:rank]}, partial(reference.gaussian, sigma=2)
    return _Filter("gaussian_filter", (2,), expected, "gaussian_blur", sigmas)


def _eroded(x: Array) -> Any:
    return reference.windows(x, _CROSS, "constant").all(axis=-1)


_CORRELATED = partial(reference.correlate, weights=_WEIGHTS)
_CORRELATE = _Filter("correlate", (_WEIGHTS,), _CORRELATED, "convolve", {"input_image1": _WEIGHTS})
_RADII = {"radius_x": 1, "radius_y": 1, "radius_z": 0, "connectivity": "sphere"}
_EROSION = _Filter("binary_erosion", (), _eroded, "binary_erode", _RADII)


def _clesperanto(function: str, image: Array, **keywords: Any) -> Rivals:
    device = pt.device()
    cle = peers.installed("pyclesperanto") if device.kind != "cpu" else None
    if not (cle and device.name in cle.list_available_devices()):
        return {}
    cle.select_device(device.name)
    cle.wait_for_kernel_to_finish(True)
    pushed = cle.push(image.view(np.uint8) if image.dtype == bool else image)
    keywords = {key: cle.push(x) if isinstance(x, np.ndarray) else x for key, x in keywords.items()}
    return {"pyclesperanto": Runner(partial(getattr(cle, function), pushed, **keywords))}


def _filtering(work: _Filter, shape: tuple[int, ...]) -> Contest:
    image = normal(shape) > -1 if work is _EROSION else normal(shape)
    corner, checked = ((slice(side),) * len(shape) for side in (_CORNER, _CHECKED))

    def error(result: pt.Tensor) -> float:
        expected = work.expected(image[corner].astype(np.float64))[checked]
        allowed = 32 * np.finfo(np.float32).eps
        return float(np.abs(result[checked].numpy() - expected.astype(np.float64)).max() / allowed)

    def job(ndimage: Any, x: Any, *weights: Any) -> Any:
        return getattr(ndimage, work.function)(x, *weights or work.arguments)

    rivals = scipy_peer("ndimage", job, image, *filter(np.ndim, work.arguments))
    rivals |= _clesperanto(work.cle_function, image, **work.cle_keywords)
    ours = our_runner(partial(job, pt.ndimage), image)
    return Contest(ours, error, image.size / 1e6, "million/s", rivals)


def _like_the_peer(job: Job, image: Array, tolerance: float, cle: str = "", **keys: Any) -> Contest:
    """`job` takes an ndimage module. `cle` names pyclesperanto's function, which takes `keys`."""
    rivals = scipy_peer("ndimage", job, image)
    (peer,) = rivals.values()

    def error(result: pt.Tensor) -> float:
        expected = peer.call().get() if peers.cupy() else peer.call()
        return np.abs(result.numpy() - expected).max() / tolerance

    rivals |= _clesperanto(cle, image, **keys) if cle and peers.cupy() else {}
    ours = our_runner(partial(job, pt.ndimage), image)
    return Contest(ours, error, image.size / 1e6, "million/s", rivals)


def _mask(side: int, grain: int) -> Array:
    """Half true, in blobs about `grain` pixels across."""
    return (pt.ndimage.zoom(pt.asarray(normal((side // grain,) * 2)), grain) > 0).numpy()


def _labelling(side: int, grain: int) -> Contest:
    mask, cle = _mask(side, grain), "connected_component_labeling"
    return _like_the_peer(lambda m, x: m.label(x)[0], mask, 0.5, cle, connectivity="sphere")


def _distances(side: int, grain: int) -> Contest:
    return _like_the_peer(lambda m, x: m.distance_transform_edt(x), _mask(side, grain), 1e-4)


def _affine(shape: tuple[int, ...]) -> Contest:
    middle = (np.array(shape) - 1) / 2
    matrix = np.column_stack([_ROTATION, middle - _ROTATION @ middle])
    cupy = peers.cupy()
    on_card = matrix if cupy is None else cupy.asarray(matrix)
    # pyclesperanto lists the axes from the last, and maps the input to the output.
    forward = np.linalg.inv(np.vstack([matrix[::-1, [2, 1, 0, 3]], [0, 0, 0, 1]])).ravel().tolist()

    def call(ndimage: Any, x: Any) -> Any:
        given = matrix if ndimage is pt.ndimage else on_card
        return ndimage.affine_transform(x, given, order=1, mode="nearest")

    keys: Any = {"transform_matrix": forward, "interpolate": True}
    # CuPy's coordinates are float32, here and in a rotation.
    return _like_the_peer(call, normal(shape), 1e-3, "affine_transform", **keys)


def _rotation(side: int) -> Contest:
    keywords = {"reshape": False, "order": 3, "mode": "mirror"}
    return _like_the_peer(lambda m, x: m.rotate(x, 30, **keywords), normal((side, side)), 2e-2)


def workloads_for(device: pt.Device) -> Workloads:
    side, volume = (8192, (256, 512, 512)) if runners.has_room(device) else (2048, (128, 256, 256))
    image, flat, deep = (side, side), f"{side}x{side}", "x".join(map(str, volume))
    median = partial(_of_boxes, "median_filter", "median", np.median)
    uniform = _of_boxes("uniform_filter", "mean_filter", np.mean, 15)
    maximum = _of_boxes("maximum_filter", "maximum_filter", np.max, 15)
    filters: Workloads = {
        f"Gaussian filter, sigma 2, {flat}": partial(_filtering, _gaussian(2), image),
        f"Gaussian filter, sigma 2, {deep}": partial(_filtering, _gaussian(3), volume),
        f"uniform filter 15, {flat}": partial(_filtering, uniform, image),
        f"median filter 3x3, {flat}": partial(_filtering, median(3), image),
        f"median filter 5x5, {flat}": partial(_filtering, median(5), image),
        f"median filter 3x3x3, {deep}": partial(_filtering, median(3, 3), volume),
        f"correlate 7x7, {flat}": partial(_filtering, _CORRELATE, image),
        f"maximum filter 15, {flat}": partial(_filtering, maximum, image),
        f"binary erosion, {flat}": partial(_filtering, _EROSION, image),
    }
    if not (peers.cupy() or peers.installed("scipy")):  # one of them checks the results below
        return filters
    return filters | {
        f"label {flat}, blobs": partial(_labelling, side, 16),
        f"label {flat}, noise": partial(_labelling, side, 1),
        f"Euclidean distances {flat}, blobs": partial(_distances, side, 16),
        f"Euclidean distances {flat}, large blobs": partial(_distances, side, 256),
        f"affine transform {deep}, order 1": partial(_affine, volume),
        f"rotate {flat}, order 3": partial(_rotation, side),
    }
