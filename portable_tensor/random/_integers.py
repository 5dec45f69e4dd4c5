"""Draws unbiased integers."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import dtypes
from .._core.dtypes import DType
from .._core.layout import Shape, ShapeLike
from .._engine.bounds import declare
from .._numpy.base.copies import as_tensor, assign, copyto
from .._numpy.base.tensor import Tensor, new_tensor
from .._runtime.device import Device
from ._outputs import output, output_dtype, refuse, require_on
from ._streams import Streams


def fill_integers(streams: Streams, out: Tensor, low: int, span: int) -> Tensor:
    """Fill `out` with values from `low` to `low + span - 1`, which its dtype holds."""
    bits, unsigned = 32 if span <= 2**32 else 64, dtypes.unsigned_of_size(out.itemsize)
    scalars = (
        dtypes.unsigned_of_size(bits // 8).type(span % 2**bits),
        unsigned.type(low % 2 ** (8 * out.itemsize)),
    )
    streams.fill(out.view(unsigned), "integers", bits, scalars)
    return out


def draw_below(streams: Streams, spans: Tensor, shape: Shape) -> Tensor:
    """Contiguous uint64 values below `spans`, which broadcast to `shape`. 0 stands for 2^64."""
    values = new_tensor(spans.device, shape, dtypes.uint64, dense=True)
    assign(values, spans)
    return streams.fill(values, "below", 64)


def _bound(device: Device, value: Any) -> Any:
    """A Python int, or a tensor of integers. As in NumPy, a single float is cut towards zero."""
    require_on(device, value)
    if not isinstance(value, Tensor) and np.ndim(value) == 0:
        return int(value) if isinstance(value, float | np.floating) else operator.index(value)
    bound = as_tensor(value, device)
    if bound.dtype.kind not in "iu":
        raise TypeError(f"integers needs bounds of an integer dtype, not {bound.dtype}")
    return bound


def _require_valid(low: Any, high: Any, endpoint: bool, dtype: DType) -> None:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for is_wrong, complaint in (
        (low < least, f"low is out of bounds for {dtype}"),
        (high > most + (not endpoint), f"high is out of bounds for {dtype}"),
        (low > high, "low > high") if endpoint else (low >= high, "low >= high"),
    ):
        bounds = (
            "" if isinstance(is_wrong, Tensor) or not is_wrong else f", with {low=} and {high=}"
        )
        refuse(is_wrong, f"integers: {complaint}{bounds}")


def _wrapped(bound: Any) -> Any:
    """Modulo 2^64."""
    return bound.astype(dtypes.uint64) if isinstance(bound, Tensor) else np.uint64(bound % 2**64)


def draw_integers(
    streams: Streams,
    device: Device,
    low: Any,
    high: Any,
    size: ShapeLike | None,
    dtype: DTypeLike | None,
    endpoint: bool,
    out: Tensor | None,
) -> Tensor:
    dtype = output_dtype(device, dtype, out, dtypes.int64)
    if dtype.kind not in "biu":
        raise TypeError(f"integers gives an integer dtype or bool, not {dtype}")
    low, high = _bound(device, low), _bound(device, high)
    is_new, out = out is None, output("integers", device, size, dtype, out, low, high)
    if out.size == 0:
        return out
    _require_valid(low, high, endpoint, dtype)
    if isinstance(low, int) and isinstance(high, int):
        fill_integers(streams, out, low, high - low + endpoint)
        if is_new:
            declare(out, low, high - 1 + endpoint)
        return out
    low, high = _wrapped(low), _wrapped(high)
    values = draw_below(streams, high - low + int(endpoint), out.shape)
    values += low
    copyto(out, values, casting="unsafe")
    return out
