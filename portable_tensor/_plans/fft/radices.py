"""The arithmetic of Fourier transforms: how a length splits, and its roots of unity."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._core.layout import Shape, memoize

# A butterfly takes the square of a prime in steps, and twice the prime in registers.
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31)
_QUARTER_TURNS = np.array([1, -1j, -1, 1j])


def is_smooth(length: int, largest: int) -> bool:
    """Whether all of the prime factors have butterflies, and are at most `largest`."""
    product = math.prod(prime for prime in _PRIMES if prime <= largest)
    return pow(product, length.bit_length(), length) == 0


def roomy_length(least: int) -> int:
    """A fast length from `least` on. There are few of these, so few kernels are compiled."""
    return min(odd << (-(-least // odd) - 1).bit_length() for odd in (1, 3, 5))


@memoize
def factors(length: int, largest: int) -> Shape:
    """A smooth length as few and even factors, the greatest first. Only primes pass `largest`."""
    if length <= largest or length in _PRIMES:
        return (length,)
    firsts = {*range(2, largest + 1), *_PRIMES}
    splits = (
        tuple(sorted((first, *factors(length // first, largest)), reverse=True))
        for first in firsts
        if length % first == 0
    )
    return min(splits, key=lambda split: (len(split), sum(split), split))


def roots(powers: ArrayLike, length: int) -> NDArray[Any]:
    """exp(-2 pi i powers / length), in the host's best precision. Quarter turns are exact."""
    quarters, rest = np.divmod(8 * np.asarray(powers, np.int64) + length, 2 * length)
    angles = (rest - length).astype(np.longdouble) / length * np.arctan(np.longdouble(1))
    return (np.cos(angles) - 1j * np.sin(angles)) * _QUARTER_TURNS[quarters % 4]
