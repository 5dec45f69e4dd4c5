"""Sums, diagonals and extremes of sparse arrays."""

import math
import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from .._core import dtypes, inexact_dtype
from .._numpy import namespace as pt
from .._numpy.base import Tensor, as_result
from .._numpy.reduce.call import Axes, finished
from .._numpy.reduce.reductions import total_dtype
from .._numpy.take.gather import take_slices
from ._base import Stored
from ._entries import Entries, scattered


class Reductions(Stored):
    def _lines(self, axis: Axes) -> Entries | None:
        """A row for each result of a reduction along `axis`, or None if there is just one."""
        axes = range(self.ndim) if axis is None else normalize_axis_tuple(axis, self.ndim)
        if not axes:
            raise ValueError("a sparse array is reduced along at least one axis")
        return None if len(axes) == self.ndim else self._oriented(axes[0] == 0)

    def sum(
        self, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None
    ) -> Tensor:
        """Return the sum of all elements, or a dense vector of the sums along `axis`."""
        lines, dtype = self._lines(axis), total_dtype(self._entries.data, dtype, out, "sum")
        # SciPy's total is that of `toarray()`, in which narrow integers may have wrapped.
        whole = self._entries if lines or self.dtype.kind in "fc" else self._entries.merged()
        entries = (lines or whole).cast(dtype)
        return finished("sum", entries.row_sums() if lines else entries.data.sum(dtype=dtype), out)

    def mean(
        self, axis: Axes = None, dtype: DTypeLike | None = None, out: Tensor | None = None
    ) -> Tensor:
        """Return the mean of all elements, or a dense vector of the means along `axis`."""
        lines = self._lines(axis)
        count = lines.pattern.shape[1] if lines else math.prod(self._shape)
        inexact = inexact_dtype(self.dtype)
        widened = self._like(self._entries.cast(pt.result_type(inexact, "f")))
        means = widened.sum(axis) / float(count)
        return finished("mean", means.astype(inexact if dtype is None else dtype), out)

    def count_nonzero(self, axis: Axes = None) -> Tensor:
        """Return the number of elements that are not zero: in all, or along `axis`."""
        return self._mapped(lambda data: data != 0).sum(axis)

    def _on_diagonal(self, k: int) -> tuple[Entries, int]:
        """Those entries, and the diagonal's length."""
        if self.ndim != 2:
            raise ValueError(f"a diagonal needs two axes, not shape {self._shape}")
        pattern, k = self._entries.pattern, operator.index(k)
        k = min(max(-k if self._is_flipped else k, -pattern.shape[0]), pattern.shape[1])
        length = min(pattern.shape[0] + min(k, 0), pattern.shape[1] - max(k, 0))
        return self._entries.kept(pattern.columns - pattern.rows == k).merged(), length

    def diagonal(self, k: int = 0) -> Tensor:
        """Return diagonal `k` as a dense vector. Those above the main one have positive `k`."""
        (pattern, data), length = self._on_diagonal(k)
        return scattered(data, pt.minimum(pattern.rows, pattern.columns), length)

    def trace(self, offset: int = 0) -> Tensor:
        """Return the sum of a diagonal."""
        return self._on_diagonal(offset)[0].data.sum()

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
