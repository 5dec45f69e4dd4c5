"""The rules that choose a histogram's number of bins, from a few statistics of its values."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..arrays.joins import stack
from ..base import Tensor
from ..sort.sort import sort

_RULES = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")


def _cross_validated(size: int, counts_in: Callable[[int], Tensor]) -> int:
    """Stone's rule: the number of bins with the least leave-one-out error."""
    most = max(100, math.isqrt(size))
    risks = [
        count * (2 - (size + 1) * ((counts_in(count) / size) ** 2).sum())
        for count in range(1, most + 1)
    ]
    if (best := int(stack(risks).argmin()) + 1) == most:
        warnings.warn(f"Stone's rule stopped at {most} bins", RuntimeWarning, stacklevel=6)
    return best


def _quartile(ranked: Tensor, number: int) -> float:
    below, quarters = divmod(number * (len(ranked) - 1), 4)
    low, high = ranked[below : below + 2].tolist()
    return low + (high - low) * quarters / 4


def _width(rule: str, x: Tensor, spread: Any, counts_in: Callable[[int], Tensor]) -> Any:
    size = x.size
    if rule == "auto":
        least = _width("sqrt", x, spread, counts_in) / 2
        robust, sturges = (_width(each, x, spread, counts_in) for each in ("fd", "sturges"))
        return min(max(robust, least), sturges)
    if rule == "fd":
        ranked = sort(x)
        return 2 * (_quartile(ranked, 3) - _quartile(ranked, 1)) * size ** (-1 / 3)
    if rule == "scott":
        return (24 * math.sqrt(math.pi) / size) ** (1 / 3) * float(x.std())
    if rule == "stone":
        return spread / _cross_validated(size, counts_in)
    if rule == "doane":
        if size <= 2:
            return 0
        skew = abs(float((((x - x.mean()) / x.std()) ** 3).mean()))
        noise = math.sqrt(6 * (size - 2) / ((size + 1) * (size + 3)))
        return spread / (1 + math.log2(size) + math.log2(1 + skew / noise))
    counts = {"sqrt": np.sqrt(size), "sturges": np.log2(size) + 1, "rice": 2 * size ** (1 / 3)}
    return spread / counts[rule]


def _length(low: Any, high: Any) -> Any:
    """Floats keep their dtype, since NumPy's rounding decides where a count is nearly whole."""
    low, high = (int(end) if isinstance(end, np.integer) else end for end in (low, high))
    return high - low


def bin_count(
    rule: str, x: Tensor, span: tuple[Any, Any], counts_in: Callable[[int], Tensor]
) -> int:
    """`x` lies inside `span`. `counts_in` gives the histogram for a number of bins."""
    if rule not in _RULES:
        raise ValueError(f"bins must be a count, edges, or one of {_RULES}, not {rule!r}")
    spread = _length(x.min().numpy()[()], x.max().numpy()[()]) if x.size else 0
    if not (width := spread and _width(rule, x, spread, counts_in)):
        return 1
    width = max(width, 1) if x.dtype.kind in "iu" else width
    return math.ceil(_length(*span) / width)
