"""Picks items out of sequences without a loop in Python, for code that runs at every launch."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any


def picker(numbers: Sequence[int]) -> Callable[[Sequence[Any]], Any]:
    """A C function that takes these items of a sequence, and gives a sequence of them."""
    if len(numbers) > 1:
        return itemgetter(*numbers)
    return itemgetter(slice(numbers[0], numbers[0] + 1 or None) if numbers else slice(0))
