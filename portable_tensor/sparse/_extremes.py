"""The greatest and least elements of sparse arrays, and their places."""

import math
from typing import Any

from .._core import dtypes
from .._numpy import namespace as pt
from .._numpy.base.tensor import Tensor, as_result
from .._numpy.reduce.call import Axes
from .._numpy.take.gather import take_slices
from ._base import Stored
from ._entries import Entries


class Extremes(Stored):
    def _reduced_rows(self, operation: str, axis: Axes, out: None) -> tuple[Entries, bool]:
        """A row for each result, and whether there is one result for the whole array."""
        if out is not None:
            raise ValueError(f"the {operation} of a sparse array takes no `out`")
        lines = self._lines(axis)
        rows = lines or self._oriented().reshaped((1, math.prod(self._shape)))
        if not rows.pattern.shape[1]:
            raise ValueError(f"an empty axis has no {operation}")
        return rows, lines is None

    def _extreme(self, operation: str, axis: Axes, out: None, explicit: bool) -> Any:
        rows, is_whole = self._reduced_rows(operation, axis, out)
        found = rows.row_extremes(operation, explicit)
        if is_whole:
            return found.to_dense()[0, 0]
        return self._built("coo", found.pattern.shape[1:], found)

    def _place_of_extreme(self, operation: str, axis: Axes, out: None, explicit: bool) -> Tensor:
        rows, is_whole = self._reduced_rows(operation, axis, out)
        pattern, data = rows = rows.merged()
        if explicit and is_whole and not pattern.size:
            raise ValueError(f"an array without entries has no explicit {operation}")
        best, length = rows.row_extremes(operation, explicit).to_dense()[0], pattern.shape[1]
        is_best = (data == take_slices(best, pattern.rows)) | (data != data)
        # Counted from the row's end, so that 0 stands for no entry.
        places = pt.where(is_best, pattern.columns.astype(dtypes.int64) - length, 0)
        first = rows.holding(places).row_extremes("minimum").to_dense()[0] + length
        if not explicit:
            # The entries before a row's first missing zero are those with no gap before them.
            starts = take_slices(pattern.indptr, pattern.rows)
            ranks = pt.arange(pattern.size, device=data.device) - starts
            first_zero = rows.holding((ranks == pattern.columns).astype(dtypes.int64)).row_sums()
            first = pt.where(best == 0, pt.minimum(first, first_zero), first)
        first = first % length
        return as_result(first.reshape(())) if is_whole else first

    def max(self, axis: Axes = None, out: None = None, *, explicit: bool = False) -> Any:
        """Return the greatest element, or a COO vector of those along `axis`.

        Zeros that are not stored count too, unless `explicit`.
        """
        return self._extreme("maximum", axis, out, explicit)

    def min(self, axis: Axes = None, out: None = None, *, explicit: bool = False) -> Any:
        """Return the least element, as `max` does the greatest."""
        return self._extreme("minimum", axis, out, explicit)

    def nanmax(self, axis: Axes = None, out: None = None, *, explicit: bool = False) -> Any:
        """Return `max` of the elements that are not NaN."""
        return self._extreme("fmax", axis, out, explicit)

    def nanmin(self, axis: Axes = None, out: None = None, *, explicit: bool = False) -> Any:
        """Return `min` of the elements that are not NaN."""
        return self._extreme("fmin", axis, out, explicit)

    def argmax(self, axis: Axes = None, out: None = None, *, explicit: bool = False) -> Tensor:
        """Return the first place of `max`: along `axis`, or counted row by row."""
        return self._place_of_extreme("maximum", axis, out, explicit)

    def argmin(self, axis: Axes = None, out: None = None, *, explicit: bool = False) -> Tensor:
        """Return the first place of `min`: along `axis`, or counted row by row."""
        return self._place_of_extreme("minimum", axis, out, explicit)
