"""Finds a few ranks in one long line without sorting it, as Floyd and Rivest do.

A sorted sample gives two values that almost surely enclose a rank. One pass counts what lies below
them and another keeps what lies between, about 2% of the line, so only that is sorted. The count
shows when the sample has misled, and then the whole line is sorted: the result is always exact.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from ..._engine.fuse import fuse
from ..._plans.reduce.recipes import extremes
from .. import families as pt
from ..base import Tensor

_SAMPLE = 2**15
_SHORTEST_LINE = 2**21
_MOST_RANKS = 3


def beats_sorting(lines: Tensor, ranks: int) -> bool:
    is_one_long_line = len(lines) == 1 and lines.size >= _SHORTEST_LINE
    return is_one_long_line and ranks <= _MOST_RANKS and lines.dtype.kind in "iuf"


@fuse
def count_numbers(lines: Tensor) -> Tensor:
    return pt.count_nonzero(~pt.isnan(lines), -1, keepdims=True)


@fuse
def _count_below(line: Tensor, low: Any) -> Tensor:
    return pt.count_nonzero(line < low)


@fuse
def _is_between(line: Tensor, low: Any, high: Any) -> Tensor:
    return (line >= low) & (line <= high)


def at_ranks(line: Tensor, count: int, pairs: Sequence[tuple[int, int]]) -> Tensor:
    """A row with the values of each pair of neighbouring ranks, among `count` that are not NaN."""
    # The line may be a flattened table. A step that is coprime to its size visits every column.
    step = next(n for n in itertools.count(line.size // _SAMPLE) if math.gcd(n, line.size) == 1)
    sample = pt.sort(line[::step])
    sampled = count_numbers(sample).item()
    margin = 2 * math.isqrt(sampled) + 1  # four standard deviations of a rank in the sample
    least, most = map(line.dtype.type, extremes(line.dtype))
    found = []
    for below, above in pairs:
        centre = below * sampled // count
        low = sample[centre - margin] if centre >= margin else least
        high = sample[centre + margin] if centre + margin < sampled else most
        skipped = _count_below(line, low).item()
        near = line[_is_between(line, low, high)]
        if not skipped <= below <= above < skipped + near.size:
            return pt.take(pt.sort(line), pairs)
        found.append(pt.take(pt.sort(near), [below - skipped, above - skipped]))
    return pt.stack(found)
