"""Cuts integers into limbs, which are short enough for float64 transforms to convolve exactly."""

from typing import NamedTuple

from .._core import dtypes
from .._core.loops import ceil_div
from .._numpy.base.copies import astype
from .._numpy.base.tensor import Tensor

# The error of a transformed sum is a few epsilons of the product of the operands' norms. If that
# product has at most so many bits, the error stays far below one half.
_EXACT_BITS = 45


class Limb(NamedTuple):
    """`bits` bits of each element, from `shift` on. The top limb also has the sign."""

    shift: int
    bits: int
    is_top: bool

    def of(self, x: Tensor) -> Tensor:
        part = x >> self.shift if self.shift else x
        return astype(part if self.is_top else part & (2**self.bits - 1), dtypes.float64)


def _limbs(bits: int, width: int) -> list[Limb]:
    count = ceil_div(bits, width)
    return [Limb(place * width, width, place == count - 1) for place in range(count)]


def limb_pairs(a: Tensor, b: Tensor) -> list[tuple[Limb, Limb]]:
    """The pairs whose convolutions make up that of `a` and `b`, which have one dtype.

    This waits for their largest values, since most integers need only one limb.
    """
    a_bits, b_bits = (max(-int(x.min()), int(x.max()), 1).bit_length() for x in (a, b))
    room = _EXACT_BITS - ceil_div((a.size * b.size).bit_length(), 2)
    a_width = min(a_bits, max(room // 2, room - b_bits))
    return [
        (first, second)
        for first in _limbs(a_bits, a_width)
        for second in _limbs(b_bits, room - a_width)
        if first.shift + second.shift < 8 * a.itemsize  # the others wrap to zero
    ]
