"""What the formats share: attributes and conversions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from .._core import Casting, DType, dtypes
from .._core.layout import Shape, resolve_reshape
from .._numpy import namespace as pt
from .._numpy.base import Tensor, require_choice
from .._numpy.reduce.call import finished
from .._runtime.device import Device
from ._entries import Entries, as_size
from ._inputs import checked_shape, values_of

# The class of each format, among the arrays and among the matrices.
KINDS: dict[str, Any] = {}
MATRIX_KINDS: dict[str, Any] = {}
_TITLES = {
    "csr": "Compressed Sparse Row",
    "csc": "Compressed Sparse Column",
    "coo": "COOrdinate",
    "dia": "DIAgonal",
    "bsr": "Block Sparse Row",
}


def built(format: str, shape: Shape, entries: Entries, is_flipped: bool = False) -> Any:
    """A sparse array, and never a matrix."""
    return Stored._built(format, shape, entries, is_flipped)


def entries_of(x: Stored, is_flipped: bool = False) -> Entries:
    """The entries of a sparse array or matrix, or if `is_flipped` those of its transpose."""
    return x._oriented(is_flipped)


class Stored:
    format: ClassVar[str]
    maxprint = 50  # the most entries that `str` lists
    _kinds: ClassVar[dict[str, Any]] = KINDS  # of results
    _shape: Shape
    _entries: Entries
    _is_flipped: bool  # the entries are those of the transpose: always in CSC, and never in CSR

    @classmethod
    def _built(cls, format: str, shape: Shape, entries: Entries, is_flipped: bool = False) -> Any:
        require_choice("format", format, KINDS)
        array = object.__new__(cls._kinds[format])
        array._hold(shape, entries, is_flipped)
        return array

    def _hold(self, shape: Shape, entries: Entries, is_flipped: bool) -> None:
        if self.format != "coo":
            if self.format != "csr" and len(shape) == 1:
                name = self.format.upper()
                raise ValueError(f"a {name} array has two axes: use CSR or COO for a vector")
            if is_flipped != (self.format == "csc"):
                entries, is_flipped = entries.transposed(), not is_flipped
            entries = entries.grouped()
        self._shape, self._entries, self._is_flipped = shape, entries, is_flipped

    def _oriented(self, is_flipped: bool = False) -> Entries:
        return self._entries if is_flipped == self._is_flipped else self._entries.transposed()

    def _operand(self, is_flipped: bool = False) -> Entries:
        """The entries for work that SciPy does in CSR, to which it converts a COO array first."""
        entries = self._oriented(is_flipped)
        return entries.merged() if self.format == "coo" else entries

    def _like(self, entries: Entries) -> Any:
        return self._built(self.format, self._shape, entries, self._is_flipped)

    def _apart(self, entries: Entries) -> Entries:
        """With data that a write to this array cannot change."""
        is_shared = entries.data.storage is self._entries.data.storage
        return entries.holding(entries.data.copy()) if is_shared else entries

    def _mapped(self, function: Callable[[Tensor], Tensor]) -> Any:
        """For a function that keeps zeros, and need not be linear."""
        entries = self._entries.merged()
        return self._like(self._apart(entries.holding(function(entries.data))))

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes, which is 1 or 2."""
        return len(self._shape)

    @property
    def dtype(self) -> DType:
        """The dtype of the entries."""
        return self._entries.data.dtype

    @property
    def device(self) -> Device:
        """The device that holds the entries."""
        return self._entries.data.device

    @property
    def nnz(self) -> int:
        """The number of stored entries, with duplicates and explicit zeros."""
        return self._entries.pattern.size

    size = nnz

    @property
    def data(self) -> Tensor:
        """The stored values. Writing to them changes the array."""
        return self._entries.data.view()

    @data.setter
    def data(self, given: Any) -> None:
        values = values_of(given, None, self.device)
        if values.shape != (self.nnz,):
            raise ValueError(f"data must have shape ({self.nnz},), not {values.shape}")
        self._entries = self._entries.holding(values)

    @property
    def has_canonical_format(self) -> bool:
        """Whether the entries are sorted, and no place has two."""
        keys = self._oriented(self.format == "csc").pattern.keys()
        return bool((keys[:-1] < keys[1:]).all())

    @has_canonical_format.setter
    def has_canonical_format(self, claim: bool) -> None:
        """SciPy's programs set this hint. It is ignored, since a wrong one would spoil results."""

    def sum_duplicates(self) -> None:
        """Sort the entries and add up those that share a place, in this array."""
        is_flipped = self.format == "csc"
        self._hold(self._shape, self._oriented(is_flipped).merged(), is_flipped)

    def eliminate_zeros(self) -> None:
        """Remove the entries that are zero from this array."""
        self._entries = self._entries.pruned()

    def copy(self) -> Any:
        """Return an array with its own copy of the data."""
        return self._like(self._apart(self._entries))

    def astype(self, dtype: DTypeLike, casting: Casting = "unsafe", copy: bool = True) -> Any:
        """Return the array in another dtype. Duplicates add up in it, if it can hold them."""
        if dtypes.normalise(dtype) == self.dtype:
            return self.copy() if copy else self
        if not pt.can_cast(self.dtype, dtype, casting):
            raise TypeError(f"cannot cast from {self.dtype} to {dtype} by the rule {casting!r}")
        return self._like(self._entries.cast(dtypes.normalise(dtype)).merged())

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        """Return the array in a format, such as "csr". Duplicates add up on the way from COO."""
        if format in (None, self.format):
            return self.copy() if copy else self
        is_flipped = format == "csc" if self.format == "coo" else self._is_flipped
        entries = self._oriented(is_flipped).merged() if self.format == "coo" else self._entries
        result = self._built(str(format), self._shape, entries, is_flipped)
        if copy or format != "coo":
            result._entries = self._apart(result._entries)
        return result

    def tocsr(self, copy: bool = False) -> Any:
        """Return the array in CSR format."""
        return self.asformat("csr", copy)

    def tocsc(self, copy: bool = False) -> Any:
        """Return the array in CSC format."""
        return self.asformat("csc", copy)

    def tocoo(self, copy: bool = False) -> Any:
        """Return the array in COO format."""
        return self.asformat("coo", copy)

    def todia(self, copy: bool = False) -> Any:
        """Return the array in DIA format."""
        return self.asformat("dia", copy)

    def tobsr(self, blocksize: tuple[int, int] | None = None, copy: bool = False) -> Any:
        """Return the array in BSR format. Its blocks are single elements, if it has none yet."""
        return self._kinds["bsr"](self, copy=copy, blocksize=blocksize)

    def toarray(self, order: str | None = None, out: Tensor | None = None) -> Tensor:
        """Return all the elements as a tensor."""
        if order is not None and out is not None:
            raise ValueError("`out` has an order of its own, so `order` must be None")
        matrix = self._entries.to_dense()
        matrix = (matrix.T if self._is_flipped else matrix).reshape(self._shape)
        order = order or "CF"[self.format == "csc"]
        return finished("toarray", pt.asarray(matrix, order=order), out)

    todense = toarray

    def transpose(self, axes: tuple[int, ...] | None = None, copy: bool = False) -> Any:
        """Return the transpose, which shares the data unless `copy`. CSR and CSC swap."""
        if axes is not None and tuple(np.atleast_1d(axes)) != (1, 0)[-self.ndim :]:
            raise ValueError(f"a sparse array can only reverse its axes, not take axes {axes}")
        own = self.copy() if copy else self
        if self.ndim == 1:
            return own
        format = {"csr": "csc", "csc": "csr"}.get(self.format, self.format)
        return self._built(format, self._shape[::-1], own._entries, not self._is_flipped)

    @property
    def T(self) -> Any:
        """The transpose."""
        return self.transpose()

    def reshape(self, *shape: Any, order: str = "C", copy: bool = False) -> Any:
        """Return the elements in another shape of one or two axes, as a COO array."""
        new = checked_shape(resolve_reshape(self._shape, shape[0] if len(shape) == 1 else shape))
        require_choice("order", order, ("C", "F"))
        own = self.copy() if copy else self
        if new == self._shape:
            return own
        if order == "F":
            return own.T.reshape(new[::-1]).T
        return self._built("coo", new, own._oriented().reshaped(as_size(new)))

    def nonzero(self) -> tuple[Tensor, ...]:
        """Return, for each axis, the coordinates of the elements that are not zero."""
        pattern = self._oriented().merged().pruned().pattern
        return (pattern.rows.copy(), pattern.columns.copy())[-self.ndim :]

    def __bool__(self) -> bool:
        if math.prod(self._shape) != 1:
            raise ValueError("the truth value of a sparse array is ambiguous: use count_nonzero()")
        return bool(self.toarray())

    def __array__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(
            "a sparse array never turns dense by itself: use `@` and its own methods, or call "
            "`.toarray()` for a tensor or `.get()` for SciPy's sparse array"
        )

    def __repr__(self) -> str:
        kind = "matrix" if self._kinds is MATRIX_KINDS else "array"
        return (
            f"<{_TITLES[self.format]} sparse {kind} of dtype '{self.dtype}'\n"
            f"\twith {self.nnz} stored elements and shape {self._shape}>"
        )

    def __str__(self) -> str:
        """List the entries. Of more than `maxprint`, only the first and the last are downloaded."""
        if not self.nnz:
            return repr(self)
        pattern, data = self._oriented()
        coordinates = (pattern.rows, pattern.columns)[-self.ndim :]

        def listed(part: slice) -> list[str]:
            places = zip(*(each[part].tolist() for each in coordinates))
            return [f"  {place}\t{value!s}" for place, value in zip(places, data[part].numpy())]

        if self.nnz <= self.maxprint:
            lines = listed(slice(None))
        else:
            head = self.maxprint // 2
            tail = self.nnz - (self.maxprint - head)
            lines = [*listed(slice(head)), "  :\t:", *listed(slice(tail, None))]
        return "\n".join([repr(self), "  Coords\tValues", *lines])
