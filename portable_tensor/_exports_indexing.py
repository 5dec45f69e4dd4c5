"""Public names."""

from ._ops.finding import argwhere, flatnonzero, nonzero
from ._ops.scans import cumprod, cumsum, cumulative_prod, cumulative_sum

__all__ = [
    "argwhere",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "flatnonzero",
    "nonzero",
]
