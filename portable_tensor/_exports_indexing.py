"""Public names."""

from ._ops.binning import bincount, histogram
from ._ops.finding import argwhere, flatnonzero, nonzero
from ._ops.interpolation import interp
from ._ops.positions import ravel_multi_index, unravel_index
from ._ops.scans import cumprod, cumsum, cumulative_prod, cumulative_sum
from ._ops.searching import digitize, isin, repeat, searchsorted
from ._ops.sets import unique, unique_all, unique_counts, unique_inverse, unique_values
from ._ops.sorting import argpartition, partition
from ._ops.subscripting import put_along_axis

__all__ = [
    "argpartition",
    "argwhere",
    "bincount",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "digitize",
    "flatnonzero",
    "histogram",
    "interp",
    "isin",
    "nonzero",
    "partition",
    "put_along_axis",
    "ravel_multi_index",
    "repeat",
    "searchsorted",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unravel_index",
]
