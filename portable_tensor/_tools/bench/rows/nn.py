"""Benchmarks of fused functions, stencils and network layers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import portable_tensor as pt

from ...reference import nn as reference
from .. import peers, runners
from ..runners import Contest, Job, Runner, Workloads, array_peer, has_room, normal, our_runner


def _im2col(images: int) -> Contest:
    x = normal((images, 64, 56, 56))
    expected = reference.im2col(x, (3, 3), (1, 1), (1, 1), (1, 1))

    def with_numpy() -> runners.Array:
        windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
        return windows.transpose(0, 1, 4, 5, 2, 3).reshape(expected.shape)

    rivals = {} if peers.cupy() else {"NumPy": Runner(with_numpy)}
    rivals |= runners.torch_peer(lambda torch, x: torch.nn.functional.unfold(x, 3, padding=1), x)
    ours = our_runner(lambda image: pt.nn.im2col(image, 3, padding=1), x)
    return Contest(
        ours, runners.unless_equal(expected), (x.nbytes + expected.nbytes) / 1e9, "GB/s", rivals
    )


def _fused_chain(side: int) -> Contest:
    a, b = normal((side, side), 0), normal((side, side), 1)
    cupy = peers.cupy()

    def chain(xp: Any) -> Callable[..., Any]:
        def rectified(a: Any, b: Any) -> Any:  # CuPy names its kernel after this, so no lambda
            return xp.maximum(a * b + a * 2 - 1, 0)

        return rectified

    rivals = array_peer(chain(cupy or np), a, b)
    if cupy:
        rivals |= array_peer(cupy.fuse(chain(cupy)), a, b, names=("", "cupy.fuse"))
    elif numexpr := peers.installed("numexpr"):
        # Python's numbers, or its `maximum`, would make it compute in float64.
        names = {"a": a, "b": b, **dict(zip(("zero", "one", "two"), np.arange(3, dtype="f")))}
        formula = "where(a * b + a * two - one < zero, zero, a * b + a * two - one)"
        rivals["numexpr"] = Runner(lambda: numexpr.evaluate(formula, names))
    ours = our_runner(pt.fuse(chain(pt)), a, b)
    return Contest(ours, runners.unless_equal(chain(np)(a, b)), 3 * a.nbytes / 1e9, "GB/s", rivals)


def _five_points(index: Any, out: Any, x: Any) -> None:
    i, j = index
    around = x[i, j + 1] + x[i + 2, j + 1] + x[i + 1, j] + x[i + 1, j + 2]
    out[i, j] = (around + x[i + 1, j + 1]) * 0.2


def _stencil() -> Contest:
    def by_slices(x: Any) -> Any:
        return (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] + x[1:-1, 1:-1]) * 0.2

    def by_coordinates(x: pt.Tensor) -> pt.Tensor:
        out = pt.empty((4094, 4094), x.dtype)
        pt.for_each(out.shape, _five_points, out, x)
        return out

    a = normal((4096, 4096))
    ours, rivals = our_runner(by_coordinates, a), array_peer(by_slices, a)
    return Contest(ours, runners.unless_equal(by_slices(a)), 2 * a.nbytes / 1e9, "GB/s", rivals)


def _softmax() -> Contest:
    a = normal((4096, 4096))
    expected = np.exp(reference.log_softmax(a.astype(float), -1))
    rivals = runners.torch_peer(lambda torch, x: torch.softmax(x, -1), a)
    if pt.device().kind == "cpu" and (special := peers.installed("scipy.special")):
        rivals["SciPy"] = Runner(lambda: special.softmax(a, -1))

    def error(result: pt.Tensor) -> float:
        return float(np.abs(result.numpy() / expected - 1).max()) / 3e-6

    return Contest(our_runner(pt.nn.softmax, a), error, 2 * a.nbytes / 1e9, "GB/s", rivals)


def _attention(dtype: str) -> Contest:
    name, arrays = "scaled_dot_product_attention", normal((3, 8, 16, 1024, 64)).astype(dtype)
    q, k, v = arrays[:, -1, -1].astype(float)
    last, bound = reference.attention(q, k, v, 0), 8 * np.finfo(dtype).eps
    rivals = runners.torch_peer(lambda torch, *x: getattr(torch.nn.functional, name)(*x), *arrays)
    ours = our_runner(getattr(pt.nn, name), *arrays)
    return Contest(
        ours, lambda x: abs(x[-1, -1].numpy() - last).max() / bound, 2**35 / 1e9, "GFLOP/s", rivals
    )


def _resnet_weights() -> dict[str, Any]:
    """A weight and a bias per layer, as they are once batch normalisation is folded in."""
    rng, widths = np.random.default_rng(0), (64, 128, 256, 512)
    shapes: dict[str, Any] = {"stem": (64, 3, 7, 7)}
    for stage, (before, width) in enumerate(zip((64, *widths), widths)):
        shapes[f"{stage}.0.first"] = width, before, 3, 3
        for name in ("0.second", "1.first", "1.second"):
            shapes[f"{stage}.{name}"] = width, width, 3, 3
        if stage:
            shapes[f"{stage}.0.shortcut"] = width, before, 1, 1
    draw: Any = partial(rng.standard_normal, dtype=np.float32)
    return {
        name: (draw(shape) / np.float32(np.prod(shape[1:]) ** 0.5), draw(shape[0]) / 10)
        for name, shape in (shapes | {"classes": (1000, 512)}).items()
    }


def _forward(x: Any, weights: dict[str, Any], conv: Job, max_pool: Job, relu: Job) -> Any:
    """ResNet-18 for inference. `relu` takes a tensor, and perhaps another to add to it first."""

    def layer(name: str, x: Any, stride: int = 1) -> Any:
        return conv(x, *weights[name], stride=stride, padding=weights[name][0].shape[-1] // 2)

    x = max_pool(relu(layer("stem", x, 2)), 3, 2, 1)
    for block in (f"{stage}.{number}" for stage in range(4) for number in range(2)):
        shrinks = f"{block}.shortcut" in weights
        inner = relu(layer(f"{block}.first", x, 1 + shrinks))
        second = layer(f"{block}.second", inner)
        x = relu(second, layer(f"{block}.shortcut", x, 2) if shrinks else x)
    weight, bias = weights["classes"]
    return x.mean((2, 3)) @ weight.T + bias


def _relu(xp: Any, x: Any, y: Any = None) -> Any:
    return xp.maximum(x if y is None else x + y, 0)


def _resnet(batch: int) -> Contest:
    images, weights = normal((batch, 3, 224, 224)), _resnet_weights()

    def converted(convert: Callable[[Any], Any]) -> dict[str, Any]:
        return {name: tuple(map(convert, pair)) for name, pair in weights.items()}

    rivals = {}
    if found := peers.torch():
        torch, place = found
        torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
        theirs, layers = converted(lambda x: torch.from_numpy(x).to(place)), torch.nn.functional

        def relu(x: Any, y: Any = None) -> Any:
            return (x if y is None else x.add_(y)).relu_()

        steps = layers.conv2d, layers.max_pool2d, relu
        rivals = runners.torch_peer(lambda _, x: _forward(x, theirs, *steps), images)

    def conv(
        x: runners.Array, w: runners.Array, b: runners.Array, stride: int, padding: int
    ) -> runners.Array:
        return reference.conv(x, w, 1, [stride] * 2, [padding] * 2, [1, 1]) + b[:, None, None]

    def pool(x: runners.Array, *_: int) -> runners.Array:
        return reference.windows(x, -np.inf, [3, 3], [2, 2], [(1, 1)] * 2, [1, 1]).max(axis=2)

    def error(result: pt.Tensor) -> float:
        expected = _forward(images[-1:].astype(float), weights, conv, pool, partial(_relu, np))
        return float(np.abs(result[-1:].numpy() - expected).max() / np.abs(expected).max()) / 1e-4

    own = converted(pt.asarray)
    forward = pt.jit(lambda x: _forward(x, own, pt.nn.conv, pt.nn.max_pool, partial(_relu, pt)))
    ours = our_runner(forward, images)
    return Contest(ours, error, len(images), "images/s", rivals)


def workloads_for(device: pt.Device) -> Workloads:
    side, images = (16384, 64) if has_room(device) else (4096, 16)
    return {
        f"im2col {images}x64x56x56": partial(_im2col, images),
        f"fused chain {side}x{side}": partial(_fused_chain, side),
        "stencil 4096x4096": _stencil,
        "softmax 4096x4096": _softmax,
        **{f"attention {x} 8x16x1024x64": partial(_attention, x) for x in ("float32", "float16")},
        "ResNet-18 batch 32, jit": partial(_resnet, 32),
        "ResNet-18 batch 1, jit": partial(_resnet, 1),
    }
