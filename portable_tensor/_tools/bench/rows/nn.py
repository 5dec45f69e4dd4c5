"""Benchmarks of fused functions, stencils and network layers."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt

from ...reference import nn as reference
from .. import peers
from ..runners import array_peer, has_room, normal, our_runner, torch_peer, unless_equal
from ..timing import Contest, Runner
from . import resnet


def _fused_chain(side: int, device: pt.Device) -> Contest:
    a, b = normal((side, side), 0), normal((side, side), 1)
    cupy = peers.cupy_on(device)

    def chain(xp: Any) -> Callable[..., Any]:
        def rectified(a: Any, b: Any) -> Any:  # CuPy names its kernel after this, so no lambda
            return xp.maximum(a * b + a * 2 - 1, 0)

        return rectified

    rivals = array_peer(device, chain(cupy or np), a, b)
    if cupy:
        rivals |= array_peer(device, cupy.fuse(chain(cupy)), a, b, names=("", "cupy.fuse"))
    elif numexpr := peers.installed("numexpr"):
        # Python's numbers, or its `maximum`, would make it compute in float64.
        names = {"a": a, "b": b} | {
            name: np.float32(n) for n, name in enumerate(("zero", "one", "two"))
        }
        formula = "where(a * b + a * two - one < zero, zero, a * b + a * two - one)"
        rivals["numexpr"] = Runner(lambda: numexpr.evaluate(formula, names))
    ours = our_runner(device, pt.fuse(chain(pt)), a, b)
    return Contest(ours, unless_equal(chain(np)(a, b)), 3 * a.nbytes / 1e9, "GB/s", rivals)


def _five_points(index: Any, out: Any, x: Any) -> None:
    i, j = index
    out[i, j] = (
        x[i, j + 1] + x[i + 2, j + 1] + x[i + 1, j] + x[i + 1, j + 2] + x[i + 1, j + 1]
    ) * 0.2


def _stencil(device: pt.Device) -> Contest:
    def by_slices(x: Any) -> Any:
        return (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] + x[1:-1, 1:-1]) * 0.2

    def by_coordinates(x: pt.Tensor) -> pt.Tensor:
        out = pt.empty((4094, 4094), x.dtype, device=device)
        pt.for_each(out.shape, _five_points, out, x)
        return out

    a = normal((4096, 4096))
    ours, rivals = our_runner(device, by_coordinates, a), array_peer(device, by_slices, a)
    return Contest(ours, unless_equal(by_slices(a)), 2 * a.nbytes / 1e9, "GB/s", rivals)


def _softmax(device: pt.Device) -> Contest:
    a = normal((4096, 4096))
    expected = np.exp(reference.log_softmax(a.astype(float), -1))
    rivals = torch_peer(device, lambda torch, x: torch.softmax(x, -1), a)
    if device.kind == "cpu" and (special := peers.installed("scipy.special")):
        rivals["SciPy"] = Runner(lambda: special.softmax(a, -1))

    def error(result: pt.Tensor) -> float:
        return float(np.abs(result.numpy() / expected - 1).max()) / 3e-6

    return Contest(our_runner(device, pt.nn.softmax, a), error, 2 * a.nbytes / 1e9, "GB/s", rivals)


def _resnet(batch: int, device: pt.Device) -> Contest:
    images, weights = normal((batch, 3, 224, 224)), resnet.random_weights()

    def converted(convert: Callable[[Any], Any]) -> dict[str, Any]:
        return {name: tuple(map(convert, pair)) for name, pair in weights.items()}

    rivals = {}
    if found := peers.torch_on(device):
        torch, place = found
        torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
        theirs, layers = converted(lambda x: torch.from_numpy(x).to(place)), torch.nn.functional
        steps = (
            layers.conv2d,
            layers.max_pool2d,
            lambda x, y=None: (x if y is None else x.add_(y)).relu_(),
        )
        rivals = torch_peer(device, lambda _, x: resnet.forward(x, theirs, *steps), images)

    def error(result: pt.Tensor) -> float:
        expected = resnet.forward(
            images[-1:].astype(float),
            weights,
            lambda x, w, b, stride, padding: (
                reference.conv(x, w, 1, [stride] * 2, [padding] * 2, [1, 1]) + b[:, None, None]
            ),
            lambda x, *_: reference.windows(x, -np.inf, [3, 3], [2, 2], [(1, 1)] * 2, [1, 1]).max(
                axis=2
            ),
            lambda x, y=0: np.maximum(x + y, 0),
        )
        return float(np.abs(result[-1:].numpy() - expected).max() / np.abs(expected).max()) / 1e-4

    own = converted(lambda x: pt.asarray(x, device=device))

    def relu(x: pt.Tensor, y: pt.Tensor | None = None) -> pt.Tensor:
        return pt.maximum(x if y is None else x + y, 0)

    forward = pt.jit(lambda x: resnet.forward(x, own, pt.nn.conv, pt.nn.max_pool, relu))
    ours = our_runner(device, forward, images)
    return Contest(ours, error, len(images), "images/s", rivals)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    side = 16384 if has_room(device) else 4096
    return {
        f"fused chain {side}x{side}": functools.partial(_fused_chain, side),
        "stencil 4096x4096": _stencil,
        "softmax 4096x4096": _softmax,
        "ResNet-18 batch 32, jit": functools.partial(_resnet, 32),
        "ResNet-18 batch 1, jit": functools.partial(_resnet, 1),
    }
