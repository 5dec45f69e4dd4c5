"""SciPy's older `*_matrix` classes, which always have two axes, and whose `*` is the product."""

import functools
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core import Shape, variant
from .._numpy import namespace as pt
from .._numpy.base import Tensor, require_output
from .._numpy.reduce.call import Axes
from ._arithmetic import Sparse
from ._base import KINDS, MATRIX_KINDS
from ._entries import Entries, as_size
from ._formats import Compressed, Coordinates, sparray


def _keeping_axes(method: Any) -> Callable[..., Any]:
    """A reduction along one axis gives a row or a column."""

    @functools.wraps(method)
    def reduce(self: "spmatrix", axis: Axes = None, *arguments: Any, **keywords: Any) -> Any:
        axes = () if axis is None else normalize_axis_tuple(axis, 2)
        out = keywords.get("out")
        if len(axes) == 1 and isinstance(out, Tensor):
            keywords["out"] = pt.squeeze(out, axes[0])
        elif isinstance(out, Tensor):
            require_output(out, (1, 1), method.__name__)
            keywords["out"] = out[0, 0, ...]
        result = method(self._as_array(), axis, *arguments, **keywords)
        if out is not None or len(axes) != 1:
            return result if out is None else out
        row = result[None] if isinstance(result, Tensor) else coo_matrix(result)
        return row.T if axes[0] else row

    return reduce


class spmatrix(Sparse):
    """The base class of sparse matrices. `*` is the matrix product, and `**` the matrix power.

    Where SciPy gives a `numpy.matrix`, the result is a tensor of two axes.
    """

    _kinds = MATRIX_KINDS

    def _hold(self, shape: Shape, entries: Entries, is_flipped: bool) -> None:
        super()._hold(as_size(shape), entries, is_flipped)

    def _as_array(self) -> Any:
        return KINDS[self.format](self)

    def __mul__(self, other: Any) -> Any:
        return self.__matmul__(other) if np.ndim(other) else self.multiply(other)

    def __rmul__(self, other: Any) -> Any:
        return self.__rmatmul__(other) if np.ndim(other) else self.multiply(other)

    def __pow__(self, power: Any) -> Any:  # type: ignore[override]
        if self._shape[0] != self._shape[1]:
            raise TypeError(f"a matrix of shape {self._shape} is not square, so it has no power")
        if np.ndim(power) or np.iscomplexobj(power) or power % 1 or power < 0:
            raise ValueError(f"the exponent must be an integer that is not negative, not {power}")
        if power == 0:
            steps = pt.arange(self._shape[0], device=self.device)
            return csr_matrix((pt.ones_like(steps, self.dtype), (steps, steps)), self._shape)
        if power == 1:
            return self.copy()
        half = self ** (power // 2)
        return self @ half @ half if power % 2 else half @ half

    sum, mean = map(_keeping_axes, (Sparse.sum, Sparse.mean))
    max, min = map(_keeping_axes, (Sparse.max, Sparse.min))
    nanmax, nanmin = map(_keeping_axes, (Sparse.nanmax, Sparse.nanmin))
    argmax, argmin = map(_keeping_axes, (Sparse.argmax, Sparse.argmin))

    def count_nonzero(self, axis: Axes = None) -> Tensor:
        """Return the number of elements that are not zero: in all, or a vector along `axis`."""
        return self._as_array().count_nonzero(axis)

    def getnnz(self, axis: int | None = None) -> Any:
        """Return the number of stored entries: in all, or a vector along `axis`."""
        if (lines := self._lines(axis)) is None:
            return self.nnz
        return pt.diff(lines.grouped().pattern.indptr)

    def getrow(self, i: int) -> Any:
        """Return row `i`, in CSR format."""
        return self[operator.index(i), :].tocsr()

    def getcol(self, j: int) -> Any:
        """Return column `j`."""
        return self[:, operator.index(j)]

    def getH(self) -> Any:
        """Return the conjugate transpose."""
        return self.conj().T

    def getformat(self) -> str:
        """Return `format`."""
        return self.format

    def get_shape(self) -> Shape:
        """Return `shape`."""
        return self._shape

    def set_shape(self, shape: Shape) -> None:
        """Reshape the matrix in place."""
        new = self.reshape(shape)
        self._hold(new.shape, new._entries, new._is_flipped)

    shape = property(get_shape, set_shape, doc="The length of each axis. Setting it reshapes.")

    def asfptype(self) -> Self:
        """Return the matrix in the narrowest floating dtype that holds its elements."""
        return self.astype(np.result_type(self.dtype, np.float32), copy=False)


class csr_matrix(spmatrix, Compressed):
    """A sparse matrix that is stored row by row. It is built as a `csr_array` is."""

    format = "csr"


class csc_matrix(spmatrix, Compressed):
    """A sparse matrix that is stored column by column. It is built as a `csc_array` is."""

    format = "csc"


class coo_matrix(spmatrix, Coordinates):
    """A sparse matrix that stores each entry's coordinates. It is built as a `coo_array` is."""


MATRIX_KINDS.update(csr=csr_matrix, csc=csc_matrix, coo=coo_matrix)


def coo_kind_for(operands: Iterable[Any]) -> Any:
    """As in SciPy, a result is an array if an operand is one, and else a matrix."""
    arrays = sparray, getattr(sys.modules.get("scipy.sparse"), "sparray", sparray)
    return KINDS["coo"] if any(isinstance(x, arrays) for x in operands) else coo_matrix


def isspmatrix(x: object) -> bool:
    """Return whether `x` is a sparse matrix, and not a sparse array."""
    return isinstance(x, spmatrix)


def _is_matrix_of(name: str, x: object) -> bool:
    return isinstance(x, MATRIX_KINDS[name.removeprefix("isspmatrix_")])


isspmatrix_csr = variant(_is_matrix_of, "isspmatrix_csr", "Return whether `x` is a `csr_matrix`.")
isspmatrix_csc = variant(_is_matrix_of, "isspmatrix_csc", "Return whether `x` is a `csc_matrix`.")
isspmatrix_coo = variant(_is_matrix_of, "isspmatrix_coo", "Return whether `x` is a `coo_matrix`.")
