"""A matrix's stored entries, whatever its format: where they lie, and what they hold."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from .._core import DType, Shape, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Tensor, dense, differentiable, new_tensor
from .._numpy.scan.cumulative import edges_of, scan
from .._numpy.search.sorted_search import owners_of
from .._numpy.take.gather import take_slices
from .._numpy.take.keys import Selection
from .._numpy.take.scatter import put

Size: TypeAlias = tuple[int, int]


def as_size(shape: Shape) -> Size:
    """A vector is stored as one row."""
    return (1, *shape)[-2], shape[-1]


def require_size(shape: Size) -> None:
    if max(shape[0], 1) * max(shape[1], 1) >= 2**63:
        raise ValueError(f"a sparse array has fewer than 2**63 places, and shape {shape} has not")


def _key_dtype(shape: Size) -> DType:
    return dtypes.position_dtype(max(shape[0], 1) * shape[1])


def keys_of(shape: Size, rows: Tensor, columns: Tensor) -> Tensor:
    """The numbers of these places, counted row by row."""
    dtype = _key_dtype(shape)
    return rows.astype(dtype, copy=False) * shape[1] + columns.astype(dtype, copy=False)


def running(operation: str, values: Tensor, edges: Tensor) -> Tensor:
    """The running results of a scalar operation, which start afresh at each of `edges_of`."""
    out = new_tensor(values.device, values.shape, values.dtype)
    return scan(f"sparse {operation}", operation, out, values, 0, edges[:-1])


def scattered(values: Tensor, places: Tensor, length: int) -> Tensor:
    """A vector of zeros, with `values` at the distinct `places`."""
    result = pt.zeros(length, values.dtype, device=values.device)
    put(Selection(result, places, 0), values, is_distinct=True)
    return result


class Ranges:
    """Many ranges, one after another."""

    def __init__(self, starts: Tensor, stops: Tensor) -> None:
        self._ends = pt.cumsum(stops - starts)
        self._shifts = stops - self._ends
        self.total = int(self._ends[-1]) if stops.size else 0

    def members(self, first: int, end: int) -> tuple[Tensor, Tensor]:
        """The numbers from the `first` to before the `end` of all, and the range that has each."""
        turns = pt.arange(first, end, device=self._ends.device)
        owners = owners_of((self._ends - first).clip(0, end - first), end - first)
        return turns + take_slices(self._shifts, owners), owners


class Pattern:
    """Where entries lie. It never changes, so arrays share it and what is derived from it.

    Kernels trust its tensors: they are in range, and no user can write to them. A pattern is
    grouped if its rows ascend, and canonical if its keys strictly do. It is given `rows` or
    `indptr`. The latter is made only on demand, since there may be far more rows than entries.
    """

    def __init__(
        self,
        shape: Size,
        rows: Tensor | None,
        columns: Tensor,
        indptr: Tensor | None = None,
        *,
        is_grouped: bool = False,
        is_canonical: bool = False,
    ) -> None:
        self.shape, self.size, self.device = shape, columns.size, columns.device
        self.dtype = dtypes.position_dtype(max(*shape, self.size))
        self.columns = dense(columns, self.dtype)
        self._rows, self._indptr = (
            x if x is None else dense(x, self.dtype) for x in (rows, indptr)
        )
        self.is_canonical = is_canonical or self.size < 2
        self.is_grouped = is_grouped or self.is_canonical or rows is None
        self.is_canonical_once_grouped = False
        self._tile_starts: dict[int, Tensor] = {}

    @classmethod
    def of_keys(cls, shape: Size, keys: Tensor, is_canonical: bool = True) -> Pattern:
        keys = keys.astype(_key_dtype(shape), copy=False)
        rows = keys // max(shape[1], 1)
        return cls(shape, rows, keys - rows * shape[1], is_canonical=is_canonical)

    def in_order(self, shape: Size, rows: Tensor, columns: Tensor) -> Pattern:
        """The pattern of some of these places, which keep their order."""
        flags = {"is_grouped": self.is_grouped, "is_canonical": self.is_canonical}
        return Pattern(shape, rows, columns, None, **flags)

    @property
    def rows(self) -> Tensor:
        if self._rows is not None:
            return self._rows
        return dense(owners_of(self.indptr[1:], self.size), self.dtype)

    @property
    def indptr(self) -> Tensor:
        """Of a grouped pattern."""
        if self._indptr is None:
            every = pt.arange(self.shape[0] + 1, dtype=self.dtype, device=self.device)
            self._indptr = dense(pt.searchsorted(self.rows, every), self.dtype)
        return self._indptr

    def keys(self) -> Tensor:
        return keys_of(self.shape, self.rows, self.columns)

    def ranges(self, rows: Tensor) -> Ranges:
        """The entries of each of `rows`, in a grouped pattern."""
        if self._indptr is None:
            rows = rows.astype(self.dtype, copy=False)
            return Ranges(*(pt.searchsorted(self.rows, rows, side) for side in ("left", "right")))
        return Ranges(take_slices(self._indptr, rows), take_slices(self._indptr[1:], rows))

    def union(self, other: Pattern) -> tuple[Pattern, Tensor, Tensor]:
        """Of two canonical patterns, with the places of each one's entries. It needs no sort."""
        own, keys = pt.pad(self.keys(), (0, 1), constant_values=-1), other.keys()
        before = pt.searchsorted(own[:-1], keys)
        is_new = take_slices(own, before) != keys
        theirs, size = before + pt.cumsum(is_new) - is_new, self.size + int(is_new.sum())
        ours = pt.flatnonzero(~scattered(is_new, theirs, size))
        merged = scattered(keys, theirs, size)
        put(Selection(merged, ours, 0), own[:-1], is_distinct=True)
        return Pattern.of_keys(self.shape, merged), ours, theirs

    def tile_starts(self, tile_size: int, tiles: int) -> Tensor:
        """As cl_kernels/sparse/path.cl.mako defines them."""
        if tile_size not in self._tile_starts:
            marks = self.indptr[1:] + pt.arange(self.shape[0], device=self.device)
            cuts = pt.arange(0, (tiles + 1) * tile_size, tile_size, device=self.device)
            self._tile_starts[tile_size] = pt.searchsorted(marks, cuts)
        return self._tile_starts[tile_size]

    @cached_property
    def transposed(self) -> Pattern:
        pattern = Pattern(self.shape[::-1], self.columns, self.rows)
        pattern.is_canonical_once_grouped = self.is_canonical
        return pattern

    @cached_property
    def grouping(self) -> tuple[Pattern, Tensor]:
        """The grouped pattern, and the stable order that gives it."""
        order = pt.argsort(self.rows).astype(self.dtype)
        rows, columns = take_slices(self.rows, order), take_slices(self.columns, order)
        is_sorted = self.is_canonical_once_grouped
        return Pattern(self.shape, rows, columns, is_grouped=True, is_canonical=is_sorted), order

    @cached_property
    def merging(self) -> tuple[Pattern, Tensor, Tensor, Tensor]:
        """The canonical pattern; the order of the keys; their runs' edges, and last places."""
        keys = self.keys()
        order = pt.argsort(keys).astype(self.dtype)
        keys = take_slices(keys, order)
        edges = edges_of(keys)
        lasts = pt.flatnonzero(edges[1:]).astype(self.dtype)
        return Pattern.of_keys(self.shape, take_slices(keys, lasts)), order, edges, lasts


class Entries(NamedTuple):
    """A method's result may share `data`. Entries in one place add up, in their own dtype."""

    pattern: Pattern
    data: Tensor

    @classmethod
    @differentiable("dropping zeros")
    def of_dense(cls, matrix: Tensor) -> Entries:
        flat = matrix.reshape(-1)
        keys = pt.flatnonzero(flat)
        return cls(Pattern.of_keys(as_size(matrix.shape), keys), take_slices(flat, keys))

    def holding(self, data: Tensor) -> Entries:
        return Entries(self.pattern, data)

    def transposed(self) -> Entries:
        return Entries(self.pattern.transposed, self.data)

    def reshaped(self, shape: Size) -> Entries:
        if shape == self.pattern.shape:
            return self
        pattern = Pattern.of_keys(shape, self.pattern.keys(), self.pattern.is_canonical)
        return Entries(pattern, self.data)

    def grouped(self) -> Entries:
        if self.pattern.is_grouped:
            return self
        pattern, order = self.pattern.grouping
        return Entries(pattern, take_slices(self.data, order))

    def merged(self) -> Entries:
        """In canonical form. The first time, this waits for the number of places."""
        if self.pattern.is_canonical or self.pattern.is_canonical_once_grouped:
            return self.grouped()
        pattern, order, edges, lasts = self.pattern.merging
        data = take_slices(self.data, order)
        if lasts.size < data.size:
            data = take_slices(running("add", data, edges), lasts)
        return Entries(pattern, data)

    def cast(self, dtype: DType) -> Entries:
        """For work that is linear. As in SciPy, entries in one place then add up in the new dtype.

        Only a dtype that cannot hold them makes them meet first, so that 5 and -5 are not True.
        """
        if dtype == self.data.dtype:
            return self
        own = self if np.can_cast(self.data.dtype, dtype, "same_kind") else self.merged()
        return own.holding(own.data.astype(dtype))

    def kept(self, mask: Tensor) -> Entries:
        """Those where `mask` is not zero. This waits for their number."""
        old, places = self.pattern, pt.flatnonzero(mask)
        if places.size == old.size:
            return self
        rows, columns, data = (take_slices(x, places) for x in (old.rows, old.columns, self.data))
        return Entries(old.in_order(old.shape, rows, columns), data)

    @differentiable("dropping zeros")
    def pruned(self) -> Entries:
        return self.kept(self.data)

    def at(self, keys: Tensor) -> Tensor:
        """The matrix's values at these places."""
        pattern, data = self.merged()
        if not pattern.size:
            return pt.zeros(keys.shape, data.dtype, device=data.device)
        own = pattern.keys()
        nearest = pt.searchsorted(own[:-1], keys)
        zero = data.dtype.type(0)
        return pt.where(take_slices(own, nearest) == keys, take_slices(data, nearest), zero)

    def to_dense(self) -> Tensor:
        rows, columns = self.pattern.shape
        pattern, data = self.merged()
        return scattered(data, pattern.keys(), rows * columns).reshape(rows, columns)

    def row_sums(self) -> Tensor:
        pattern, data = self.grouped()
        if not pattern.size:
            return pt.zeros(pattern.shape[0], data.dtype, device=data.device)
        sums = running("add", data, edges_of(pattern.rows))
        starts, stops = pattern.indptr[:-1], pattern.indptr[1:]
        return pt.where(starts < stops, take_slices(sums, stops - 1), data.dtype.type(0))

    def row_extremes(self, operation: str, is_explicit: bool = False) -> Entries:
        """One row with, say, the "maximum" of each. Missing zeros count, unless `is_explicit`."""
        pattern, data = self.merged()
        rows = pattern.rows
        edges = edges_of(rows)
        bounds = pt.flatnonzero(edges)
        starts, stops = bounds[:-1], bounds[1:]
        found = take_slices(running(operation, data, edges), stops - 1)
        if not is_explicit:
            with_zero = getattr(pt, operation)(found, data.dtype.type(0))
            found = pt.where(stops - starts < pattern.shape[1], with_zero, found)
        places = Pattern.of_keys((1, pattern.shape[0]), take_slices(rows, starts))
        return Entries(places, found).pruned()


def joined(shape: Size, parts: list[Entries], go_rightwards: bool = False) -> Entries:
    """As one matrix. If they `go_rightwards`, each part's share of a row follows the last one's."""
    rows = pt.concat([part.pattern.rows for part in parts])
    pattern = Pattern(shape, rows, pt.concat([part.pattern.columns for part in parts]))
    pattern.is_canonical_once_grouped = go_rightwards and all(x.is_canonical for x, _ in parts)
    return Entries(pattern, pt.concat([part.data for part in parts]))
