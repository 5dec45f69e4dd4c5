"""Decides whether a candidate is faster, beyond the noise."""

import statistics
from collections.abc import Sequence

ROUNDS = 9
_LEAST_GAIN = 1.03
# Noise alone wins all rounds but one in 2% of trials, and a winner must do so twice.
_LEAST_GAIN_IN_A_ROUND = 1.01
_MOST_ROUNDS_LOST = 1
_LEAST_GAIN_ON_A_WORKLOAD = 0.95

# For each round and workload, the time with the present settings over the candidate's.
Gains = Sequence[Sequence[float]]


def is_lost(gains: Gains) -> bool:
    """Whether further rounds would be wasted."""
    means = list(map(statistics.geometric_mean, gains))
    return sum(mean < _LEAST_GAIN_IN_A_ROUND for mean in means) > _MOST_ROUNDS_LOST


def overall(gains: Gains) -> float:
    return statistics.median(map(statistics.geometric_mean, gains))


def by_workload(gains: Gains) -> list[float]:
    return list(map(statistics.median, zip(*gains)))


def is_won(gains: Gains) -> bool:
    return (
        len(gains) >= ROUNDS
        and not is_lost(gains)
        and overall(gains) >= _LEAST_GAIN
        and min(by_workload(gains)) >= _LEAST_GAIN_ON_A_WORKLOAD
    )
