"""Packs flags into the bits of bytes. Eight flags at a time are one little-endian uint64."""

import operator

from ..._core import ceil_div, dtypes
from ..arrays.creation import ascontiguousarray, empty, zeros
from ..arrays.views import moveaxis, with_axis
from ..base import Operand, Tensor, as_operand, astype, require_choice

__all__ = ["packbits", "unpackbits"]

_ONES = 0x0101010101010101
# Byte i has the bit that holds flag i; and the same, with the bytes reversed.
_BITS = {"little": 0x8040201008040201, "big": 0x0102040810204080}
_REVERSED_BITS = {"little": _BITS["big"], "big": _BITS["little"]}


def _lines(x: Tensor, axis: int | None, bitorder: str) -> tuple[Tensor, int]:
    """`x` with the axis last, and the place that it came from."""
    require_choice("bitorder", bitorder, _BITS)
    x, axis = with_axis(x, axis)
    return moveaxis(x, axis, -1), axis


def _as_flags(words: Tensor) -> Tensor:
    """1 in each byte that is not zero. The sum carries any of its lower bits to its top."""
    lower = 0x7F * _ONES
    return ((words & lower) + lower | words) >> 7 & _ONES


def packbits(x: Operand, /, axis: int | None = None, bitorder: str = "big") -> Tensor:
    """Return uint8 with a bit for each element along `axis`, or of the flattened `x`.

    The bit is set if the element is not zero. With `bitorder="big"` the first is the highest.
    """
    x = as_operand(x)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits needs bools or integers, not {x.dtype}")
    lines, axis = _lines(x, axis, bitorder)
    *batch, length = lines.shape
    if length % 8 or x.itemsize > 1 or lines.strides[-1] != 1:
        padded = empty((*batch, 8 * ceil_div(length, 8)), dtypes.bool_, device=x.device)
        padded[..., :length] = lines
        padded[..., length:] = False
        lines = padded
    # The product gathers each flag, at its own bit, in the highest byte.
    flags = _as_flags(lines.view(dtypes.uint64))
    packed = astype(flags * _REVERSED_BITS[bitorder] >> 56, dtypes.uint8)
    return ascontiguousarray(moveaxis(packed, -1, axis))


def unpackbits(
    x: Operand, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Tensor:
    """Return a uint8 for each bit of the uint8 along `axis`, or of the flattened `x`.

    `count` keeps so many, with zeros after the last; or, if negative, drops so many.
    """
    x = as_operand(x)
    if x.dtype != dtypes.uint8:
        raise TypeError(f"unpackbits needs uint8, not {x.dtype}")
    lines, axis = _lines(x, axis, bitorder)
    length = 8 * lines.shape[-1]
    count = length if count is None else operator.index(count)
    if count < -length:
        raise ValueError(f"cannot drop {-count} of {length} bits")
    copies = astype(lines, dtypes.uint64, order="C") * _ONES
    flags = _as_flags(copies & _BITS[bitorder]).view(dtypes.uint8)
    if count > length:
        flags, known = zeros((*lines.shape[:-1], count), dtypes.uint8, device=x.device), flags
        flags[..., :length] = known
    return ascontiguousarray(moveaxis(flags[..., :count], -1, axis))
