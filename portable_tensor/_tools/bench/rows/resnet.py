"""ResNet-18 for inference, over any library's convolution and pooling."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WIDTHS = (64, 128, 256, 512)


def _shapes() -> Iterator[tuple[str, tuple[int, ...]]]:
    yield "stem", (64, 3, 7, 7)
    for stage, (before, width) in enumerate(zip((64, *_WIDTHS), _WIDTHS)):
        yield f"{stage}.0.first", (width, before, 3, 3)
        for name in ("0.second", "1.first", "1.second"):
            yield f"{stage}.{name}", (width, width, 3, 3)
        if stage:
            yield f"{stage}.0.shortcut", (width, before, 1, 1)
    yield "classes", (1000, 512)


def random_weights() -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
    """A weight and a bias per layer, as they are once batch normalisation is folded in."""
    rng = np.random.default_rng(0)
    return {
        name: (
            rng.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5),
            rng.standard_normal(shape[0], np.float32) / 10,
        )
        for name, shape in _shapes()
    }


def forward(
    x: Any,
    weights: Mapping[str, Any],
    conv: Callable[..., Any],
    max_pool: Callable[..., Any],
    relu: Callable[..., Any],
) -> Any:
    """`relu` takes a tensor, and optionally a second one to add to it first."""

    def layer(name: str, x: Any, stride: int = 1) -> Any:
        return conv(x, *weights[name], stride=stride, padding=weights[name][0].shape[-1] // 2)

    x = max_pool(relu(layer("stem", x, 2)), 3, 2, 1)
    for block in (f"{stage}.{number}" for stage in range(4) for number in range(2)):
        shrinks = f"{block}.shortcut" in weights
        inner = relu(layer(f"{block}.first", x, 1 + shrinks))
        x = relu(
            layer(f"{block}.second", inner), layer(f"{block}.shortcut", x, 2) if shrinks else x
        )
    weight, bias = weights["classes"]
    return x.mean((2, 3)) @ weight.T + bias
