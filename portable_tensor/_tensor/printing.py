"""Prints tensors as NumPy would, and downloads only what is shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .namespace import pt

if TYPE_CHECKING:
    from .tensor import Tensor


def values(x: Tensor, separator: str = " ", prefix: str = "") -> str:
    settings = np.get_printoptions()
    threshold, edge = settings["threshold"], settings["edgeitems"]
    if x.size > threshold:
        threshold = 0
        for axis, extent in enumerate(x.shape):
            if extent > 2 * edge + 1:  # one more than is shown, so that NumPy still prints "..."
                before = (slice(None),) * axis
                ends = x[*before, : edge + 1], x[*before, extent - edge :]
                x = pt.concat(ends, axis=axis)
    if not x.shape:
        return str(x.numpy())
    return np.array2string(x.numpy(), separator=separator, prefix=prefix, threshold=threshold)


def represent(x: Tensor) -> str:
    hides_shape = x.size == 0 or x.size > np.get_printoptions()["threshold"]
    shape = f", shape={x.shape}" if hides_shape else ""
    return f"Tensor({values(x, ', ', 'Tensor(')}{shape}, dtype={x.dtype})"
