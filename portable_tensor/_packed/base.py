"""What packed symmetric and triangular matrices share."""

from __future__ import annotations

import math
import numbers
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .._core import DType, Expression, current_options, dtypes, identity, result_dtype
from .._core.stored import require_format, stable_name
from .._numpy import namespace as pt
from .._numpy.base import Tensor, aligned, as_operand, new_tensor
from .._numpy.base.expressions import split_arguments
from .._plans.packed.plan import Area, plan_elements, plan_matvec
from .._runtime.device import Device
from .._runtime.selection import DeviceSpec

_MATRICES = (Tensor, np.ndarray, list, tuple)
_OWN_ATTRIBUTES = ("_data", "_n", "_is_upper")  # a subclass may have more

Matrix = TypeVar("Matrix", bound="PackedMatrix")


def _operator(name: str, in_place: bool = False) -> Callable[[Matrix, Any], Matrix]:
    def method(self: Any, other: Any) -> Any:
        if (operand := self._operand(name, other)) is None:
            return NotImplemented
        result = getattr(pt, name)(self._data, operand, self._data if in_place else None)
        return self if in_place else self._with_data(result)

    return method


class PackedMatrix(ABC):
    # Makes NumPy's operators defer to ours.
    __array_ufunc__ = None
    # Without this, Python would iterate by indexing with single integers.
    __iter__ = None

    def __init__(
        self, data: Any, dtype: DTypeLike | None = None, *, device: DeviceSpec = None
    ) -> None:
        """`data` is the lower triangle in `np.tril_indices` order. A tensor is not copied."""
        self._data = aligned(pt.asarray(data, dtype, device=device))
        dtypes.require_numeric(self._data.dtype, type(self).__name__)
        self._n = math.isqrt(2 * self._data.size)
        if self._data.shape != (self._n * (self._n + 1) // 2,):
            raise ValueError(
                f"packed data is 1-d with n(n + 1)/2 elements, not of shape {self._data.shape}"
            )
        self._data = self._data.view()  # so that `reset` on the caller's tensor cannot resize ours

    @classmethod
    def zeros(cls, n: int, dtype: DTypeLike | None = None, *, device: DeviceSpec = None) -> Self:
        """Return an `n` by `n` matrix of zeros."""
        if operator.index(n) < 0:
            raise ValueError(f"a matrix cannot have {n} rows")
        return cls(pt.zeros(n * (n + 1) // 2, dtype, device=device))

    @property
    def data(self) -> Tensor:
        """The stored triangle, by rows. Writing to it changes the matrix."""
        return self._data.view()

    @data.setter
    def data(self, values: Any) -> None:
        self._data[...] = values

    @property
    def shape(self) -> tuple[int, int]:
        """(n, n)."""
        return self._n, self._n

    @property
    def dtype(self) -> DType:
        """The dtype of the elements."""
        return self._data.dtype

    @property
    def device(self) -> Device:
        """The device that holds the elements."""
        return self._data.device

    @property
    @abstractmethod
    def _triangles(self) -> tuple[bool, bool]:
        """Whether the matrix has elements below its diagonal, and above."""

    @abstractmethod
    def to_dense(self) -> Tensor:
        """Return the whole matrix as a new tensor."""

    def _with_data(self, data: Tensor) -> Self:
        return type(self)(data)

    def copy(self) -> Self:
        """Return a matrix with its own copy of the data."""
        return self._with_data(self._data.copy())

    def trace(self) -> Tensor:
        """Return the sum of the diagonal, as a 0-d tensor."""
        diagonal = new_tensor(self.device, (self._n, 1), self.dtype)
        region = Area(diagonal.shape, is_diagonal=True)
        return run_elements("trace", identity([self.dtype]), region, diagonal, [self._data]).sum()

    def _place(self, key: Any) -> int | None:
        """Where element `key` is in the data, or None for one that is always zero."""
        is_pair = isinstance(key, tuple) and len(key) == 2
        if not (is_pair and all(hasattr(i, "__index__") for i in key)):
            raise IndexError(f"a packed matrix takes two integers as its index, not {key!r}")
        row, column = map(operator.index, key)
        if not (-self._n <= row < self._n and -self._n <= column < self._n):
            raise IndexError(f"index ({row}, {column}) is out of bounds for shape {self.shape}")
        row, column = row % self._n, column % self._n
        if row != column and not self._triangles[row < column]:
            return None
        return max(row, column) * (max(row, column) + 1) // 2 + min(row, column)

    def __getitem__(self, key: Any) -> Tensor:
        place = self._place(key)
        if place is None:
            return pt.zeros((), self.dtype, device=self.device)
        return self._data[place]

    def __setitem__(self, key: Any, value: Any) -> None:
        if (place := self._place(key)) is None:
            raise IndexError(f"element {key} lies outside the triangle, and is always zero")
        self._data[place] = value

    def __neg__(self) -> Self:
        return self._with_data(-self._data)

    def _operand(self, name: str, other: Any) -> Any:
        """What the data meets: another's data in a sum, or a number. None if `other` is neither."""
        if name in ("multiply", "divide"):
            is_0d = isinstance(other, Tensor | np.ndarray) and other.ndim == 0
            return other if is_0d or isinstance(other, int | float | complex | np.number) else None
        if not isinstance(other, PackedMatrix):
            return None
        if (other.shape, other._triangles) != (self.shape, self._triangles):
            raise ValueError(
                f"{self!r} and {other!r} do not have the same elements: use to_dense()"
            )
        return other._data

    __mul__ = __rmul__ = _operator("multiply")
    __imul__ = _operator("multiply", in_place=True)
    __truediv__, __itruediv__ = _operator("divide"), _operator("divide", in_place=True)
    __add__, __iadd__ = _operator("add"), _operator("add", in_place=True)
    __sub__, __isub__ = _operator("subtract"), _operator("subtract", in_place=True)

    def __matmul__(self, other: Any) -> Tensor:
        """A vector meets the packed data. For a matrix, this unpacks for the tuned product."""
        if isinstance(other, PackedMatrix):
            other = other.to_dense()
        if not isinstance(other, _MATRICES):
            return NotImplemented
        x = as_operand(other, self._data)
        return self._times_vector(x, *self._triangles) if x.ndim == 1 else self.to_dense() @ x

    def __rmatmul__(self, other: Any) -> Tensor:
        if not isinstance(other, _MATRICES):
            return NotImplemented
        x = as_operand(other, self._data)
        return self._times_vector(x, *self._triangles[::-1]) if x.ndim == 1 else x @ self.to_dense()

    def _times_vector(self, vector: Tensor, has_lower: bool, has_upper: bool) -> Tensor:
        dtypes.require_numeric(vector.dtype, "matmul")
        if len(vector) != self._n:
            raise ValueError(f"matmul: shapes {self.shape} and {vector.shape} do not match")
        dtype = result_dtype(self.dtype, vector)
        out, vector = new_tensor(self.device, vector.shape, dtype), aligned(vector)
        if self._n:
            layouts = self._data.layout, vector.layout
            launch = plan_matvec(
                self.device, current_options(), dtype, *layouts, has_lower, has_upper
            )
            launch((out, self._data, vector))
        return out

    def __reduce__(self) -> tuple[Any, ...]:
        extras = {name: x for name, x in vars(self).items() if name not in _OWN_ATTRIBUTES}
        return _restore_packed, (1, type(self), self._data, not self._triangles[0]), extras or None

    def __eq__(self, other: object) -> bool:
        if isinstance(other, (PackedMatrix, numbers.Number, *_MATRICES)) and other is not self:
            raise TypeError("packed matrices have no `==`: compare `.data` or `to_dense()`")
        return other is self

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of shape {self.shape}, {self.dtype}>"


@stable_name
def _restore_packed(version: int, *fields: Any) -> Any:
    """Format 1 is the class, the packed data, and whether it is an upper triangle."""
    require_format("packed matrix", version, 1)
    kind, data, is_upper = fields
    matrix = kind.__new__(kind)
    PackedMatrix.__init__(matrix, data)
    return matrix.T if is_upper else matrix


def run_elements(
    operation: str, expression: Expression, region: Area, out: Tensor, arguments: Sequence[Any]
) -> Tensor:
    """1-d tensors are packed data. The others have the region's shape. All are aligned."""
    if 0 not in region.shape:
        sources, tensors, scalars = split_arguments(arguments)
        launch = plan_elements(
            out.device, current_options(), operation, expression, region, out.layout, sources
        )
        launch((out, *tensors), scalars)
    return out


def packed_from(expression: Expression, m: Tensor, *others: Any) -> Tensor:
    """The packed data of `expression` of a square matrix and further arguments."""
    data = new_tensor(m.device, (len(m) * (len(m) + 1) // 2,), expression.result_dtypes[0])
    return run_elements("pack", expression, Area(m.shape), data, (m, *others))


def square_matrix(m: Any) -> Tensor:
    m = as_operand(m)
    dtypes.require_numeric(m.dtype, "packing")
    if m.ndim != 2 or m.shape[0] != m.shape[1]:
        raise ValueError(f"only a square matrix can be packed, not shape {m.shape}")
    return aligned(m)
