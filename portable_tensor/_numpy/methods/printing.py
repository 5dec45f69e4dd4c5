"""Prints tensors as NumPy would, and downloads only what is shown."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import Tensor


def _edges(x: Tensor, edge: int) -> NDArray[Any]:
    """The first and last `edge` items of each long axis, around a filler that prints as "..."."""
    axes = []
    for extent, stride in zip(x.shape, x.strides):
        is_long = extent > 2 * edge
        axes += [(2, (extent - edge) * stride), (edge, stride)] if is_long else [(extent, stride)]
    shape, strides = zip(*axes)
    shown = x.with_layout(x.layout._replace(shape=shape, strides=strides)).numpy()
    shown = shown.reshape([min(extent, 2 * edge) for extent in x.shape])
    for axis, extent in enumerate(x.shape):
        if extent > 2 * edge:
            shown = shown.take([*range(edge), 0, *range(edge, 2 * edge)], axis)
    return shown


def values(x: Tensor, separator: str = " ", prefix: str = "") -> str:
    if not x.shape:
        return str(x.numpy())
    settings = np.get_printoptions()
    if x.size <= settings["threshold"]:
        return np.array2string(x.numpy(), separator=separator, prefix=prefix)
    shown = _edges(x, max(settings["edgeitems"], 1))
    return np.array2string(shown, separator=separator, prefix=prefix, threshold=0)


def represent(x: Tensor) -> str:
    hides_shape = x.size == 0 or x.size > np.get_printoptions()["threshold"]
    shape = f", shape={x.shape}" if hides_shape else ""
    return f"Tensor({values(x, ', ', 'Tensor(')}{shape}, dtype={x.dtype})"
