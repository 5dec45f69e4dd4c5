"""Fourier, cosine and sine transforms with the signatures of `scipy.fft`.

`overwrite_x` and `workers` change nothing, and `plan` must be None.
"""

# ruff: noqa: F403

import operator
from typing import TYPE_CHECKING, Any

from ..fft import _cosines, _frequencies, _scipy_forms
from ..fft._cosines import *
from ..fft._frequencies import fftshift as fftshift
from ..fft._frequencies import ifftshift as ifftshift
from ..fft._scipy_forms import *

if not TYPE_CHECKING:
    __all__ = ["next_fast_len", "prev_fast_len", *_cosines.__all__, *_frequencies.__all__]
    __all__ += _scipy_forms.__all__


def fftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """Return the frequency of each term of `fft`: a tensor, or an array of the namespace `xp`."""
    return (xp.fft if xp else _frequencies).fftfreq(n, d=d, device=device)


def rfftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """Return the frequency of each term of `rfft`, as `fftfreq` does."""
    return (xp.fft if xp else _frequencies).rfftfreq(n, d=d, device=device)


def _odd_parts(target: int, real: bool, most: int) -> list[int]:
    """The odd numbers up to `most` that have only the prime factors of a fast length."""
    if target < 0:
        raise ValueError(f"the target length must be positive, not {target}")
    if target >= 2**63:
        raise ValueError(f"the target length {target} is too large")
    parts = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        for part in parts:  # which also visits the parts that it appends
            if part * prime <= most:
                parts.append(part * prime)
    return parts


def next_fast_len(target: int, real: bool = False) -> int:
    """Return the least length from `target` on with no prime factor above 11, or if `real`, 5."""
    parts = _odd_parts(target := operator.index(target), real, 2 * target)
    return target and min(odd << ((target - 1) // odd).bit_length() for odd in parts)


def prev_fast_len(target: int, real: bool = False) -> int:
    """Return the greatest length up to `target` that `next_fast_len` could give."""
    parts = _odd_parts(target := operator.index(target), real, target)
    return target and max(odd << (target // odd).bit_length() - 1 for odd in parts)
