"""CSR, CSC and COO, and their stored form."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import Shape, ShapeLike
from .._core.stored import require_format, stable_name
from .._numpy import namespace as pt
from .._numpy.base import Tensor, common_device
from .._numpy.take.gather import take_slices
from .._runtime import selection
from .._runtime.device import Device
from .._runtime.selection import DeviceSpec
from ._arithmetic import Sparse
from ._base import KINDS, MATRIX_KINDS, built
from ._entries import Entries, Pattern
from ._inputs import checked_shape, from_compressed, from_coordinates, is_scipys, values_of

__all__ = ["coo_array", "csc_array", "csr_array", "issparse", "sparray"]

_OWN_ATTRIBUTES = ("_shape", "_entries", "_is_flipped")  # a subclass may have more


def _stored_kinds() -> dict[str, Any]:
    """The classes, by their names in a pickle."""
    return KINDS | {kind.__name__: kind for kind in MATRIX_KINDS.values()}


def is_shape(given: tuple[Any, ...]) -> bool:
    return all(isinstance(each, int | float | np.number) for each in given)


def read_only(indices: Tensor) -> Tensor:
    """A copy, since a view can be made writeable; and read-only, since a write would be lost."""
    shown = indices.copy()
    shown.setflags(write=False)
    return shown


def _from_parts(format: str, data: Tensor, indices: tuple[Any, ...], shape: Shape | None) -> Sparse:
    if len(indices) == 1:
        entries, shape = from_coordinates(data, indices[0], shape)
        return built("coo", shape, entries)
    if format == "coo" or len(indices) != 2:
        raise ValueError(
            "a tuple must be a shape or (data, (row, col)); or, for CSR and CSC, "
            "(data, indices, indptr)"
        )
    step = -1 if format == "csc" else 1
    entries, shape = from_compressed(data, indices[0], indices[1], shape and shape[::step])
    return built(format, shape[::step], entries, format == "csc")


def _parts_of(matrix: Any) -> tuple[Any, ...]:
    """Of SciPy's matrix or ours, in CSR, CSC or COO."""
    if matrix.format == "coo":
        return matrix.data, matrix.coords
    return matrix.data, matrix.indices, matrix.indptr


def _tensors_in(given: Any) -> list[Tensor]:
    if isinstance(given, tuple):
        parts = [x for part in given for x in (part if isinstance(part, tuple) else [part])]
        return [x for x in parts if isinstance(x, Tensor)]
    return [given._entries.data] if isinstance(given, Sparse) else _tensors_in((given,))


class sparray(Sparse):
    """The base class of sparse arrays. `*` is element-wise, and `@` is the matrix product."""


class Format(Sparse):
    def __init__(
        self,
        arg1: Any,
        shape: ShapeLike | None = None,
        dtype: DTypeLike | None = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
        device: DeviceSpec = None,
    ) -> None:
        """`arg1` is a dense array, a sparse one of ours or SciPy's, a shape, `(data, (row, col))`
        or, except for COO, `(data, indices, indptr)`.

        Indices are checked and copied. A tensor of data may be shared, unless `copy`.
        """
        home = common_device(_tensors_in(arg1)) if device is None else selection.device(device)
        shape = None if shape is None else checked_shape(shape)
        if maxprint is not None:
            self.maxprint = maxprint
        array = self._parse(arg1, shape, dtype, home)
        if array.ndim == 1 and self._kinds is MATRIX_KINDS:
            array = array.reshape(1, *array.shape)
        if shape not in (None, array.shape):
            raise ValueError(f"the input has shape {array.shape}, not {shape}")
        array = array if dtype is None else array.astype(dtype, copy=False)
        array = array.asformat(self.format, copy)
        self._hold(array.shape, array._entries, array._is_flipped)

    def _parse(
        self, given: Any, shape: Shape | None, dtype: DTypeLike | None, device: Device
    ) -> Sparse:
        """In whichever format comes most directly. It may share the data, or have another dtype."""
        if isinstance(given, Sparse) and given.device is device:
            return given
        if isinstance(given, Sparse) or is_scipys(given):
            given = given if given.format in ("csr", "csc", "coo") else given.tocsr()
            data, *indices = _parts_of(given)
            data = values_of(data, None, device)
            return _from_parts(given.format, data, tuple(indices), checked_shape(given.shape))
        if not isinstance(given, tuple):
            matrix = values_of(given, dtype, device)
            matrix = pt.atleast_2d(matrix) if self._kinds is MATRIX_KINDS else matrix
            return built("coo", checked_shape(matrix.shape), Entries.of_dense(matrix))
        if not is_shape(given):
            return _from_parts(self.format, values_of(given[0], dtype, device), given[1:], shape)
        nothing = [()] * len(given)
        return _from_parts(
            self.format, pt.zeros(0, dtype, device=device), (nothing,), checked_shape(given)
        )

    def get(self) -> Any:
        """Return a copy on the host, as SciPy's class of the same name."""
        data, *indices = _parts_of(self)
        if self.format == "coo":
            parts = [tuple(x.numpy() for x in indices[0])]
        else:
            parts = [x.numpy() for x in indices]
        kind = getattr(importlib.import_module("scipy.sparse"), self._kinds[self.format].__name__)
        return kind((data.numpy(), *parts), shape=self._shape)

    def to_device(self, device: DeviceSpec, /) -> Any:
        """Return the array on `device`: itself if it is there, else a copy."""
        is_there = selection.device(device) is self.device
        return self if is_there else self._kinds[self.format](self, device=selection.device(device))

    def __reduce__(self) -> tuple[Any, ...]:
        kind = {each: name for name, each in _stored_kinds().items()}.get(type(self), type(self))
        extras = {name: x for name, x in vars(self).items() if name not in _OWN_ATTRIBUTES}
        fields = kind, self._shape, self._entries.data.view(), self.tocoo(copy=False).coords
        return _restore_sparse, (1, *fields), extras or None


class Compressed(Format):
    @property
    def indices(self) -> Tensor:
        """Each entry's column in CSR, and its row in CSC. A read-only copy."""
        return read_only(self._entries.pattern.columns)

    @property
    def indptr(self) -> Tensor:
        """Where each row's entries start in CSR, or each column's in CSC. A read-only copy."""
        return read_only(self._entries.pattern.indptr)

    @property
    def has_sorted_indices(self) -> bool:
        """Whether `indices` ascend within each row or column."""
        keys = self._entries.pattern.keys()
        return bool((keys[:-1] <= keys[1:]).all())

    @has_sorted_indices.setter
    def has_sorted_indices(self, claim: bool) -> None:
        """Ignored, as a claim of `has_canonical_format` is."""

    def tocoo(self, copy: bool = True) -> Any:
        """Return the array in COO format, with its own data unless `copy` is False."""
        return self.asformat("coo", copy)

    def sorted_indices(self) -> Any:
        """Return a copy whose `indices` ascend within each row or column."""
        (result := self.copy()).sort_indices()
        return result

    def prune(self) -> None:
        """Do nothing: the arrays never have spare room."""

    def check_format(self, full_check: bool = True) -> None:
        """Do nothing: the indices were checked when the array was built, and cannot be written."""

    def sort_indices(self) -> None:
        """Make `indices` ascend within each row or column, in this array."""
        old, data = self._entries
        if not old.is_canonical:
            order = pt.argsort(old.keys())
            pattern = Pattern(old.shape, old.rows, take_slices(old.columns, order), is_grouped=True)
            self._entries = Entries(pattern, take_slices(data, order))


class csr_array(Compressed, sparray):
    """A sparse array that is stored row by row. It is the quickest in `matrix @ x`."""

    format = "csr"


class csc_array(Compressed, sparray):
    """A sparse array that is stored column by column. It is the quickest in `x @ matrix`."""

    format = "csc"


class Coordinates(Format):
    format = "coo"

    @property
    def coords(self) -> tuple[Tensor, ...]:
        """The entries' coordinates on each axis. Read-only copies."""
        return (self.row, self.col)[-self.ndim :]

    @property
    def row(self) -> Tensor:
        """Each entry's row. A read-only copy."""
        pattern = self._entries.pattern
        return read_only(pattern.columns if self._is_flipped else pattern.rows)

    @property
    def col(self) -> Tensor:
        """Each entry's column. A read-only copy."""
        pattern = self._entries.pattern
        return read_only(pattern.rows if self._is_flipped else pattern.columns)


class coo_array(Coordinates, sparray):
    """A sparse array that stores each entry's coordinates, in any order."""


KINDS.update(csr=csr_array, csc=csc_array, coo=coo_array)


def issparse(x: object) -> bool:
    """Return whether `x` is one of this module's sparse arrays or matrices."""
    return isinstance(x, Sparse)


@stable_name
def _restore_sparse(version: int, *fields: Any) -> Sparse:
    """Format 1 is the class's name or a subclass, the shape, the data, and the coordinates.

    Those are in the entries' order, and are checked again.
    """
    require_format("sparse array", version, 1)
    kind, shape, data, coordinates = fields
    array: Sparse = object.__new__(_stored_kinds().get(kind, kind))
    step = -1 if array.format == "csc" else 1
    entries, _ = from_coordinates(data, coordinates[::step], shape[::step])
    array._hold(shape, entries, array.format == "csc")
    return array
