"""Matrices that are known by their products.

An operator keeps its parts as attributes, never in closures, so that `pt.jit` can watch them.
"""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import DType, ShapeLike, as_shape, dtypes
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_operand, as_tensor
from ..._runtime import selection
from ..._runtime.device import Device
from .._arithmetic import Sparse
from .._formats import csr_array
from .._inputs import is_scipys

Product = Callable[[Tensor], Any]


class LinearOperator:
    """`LinearOperator(shape, matvec, rmatvec=None, matmat=None, dtype=None, rmatmat=None)`

    The functions take and return tensors: `matvec(x)` is `A @ x`, and `rmatvec(x)` is `A.H @ x`.
    Without `dtype`, `matvec` is called once to find it. A subclass instead calls
    `super().__init__(dtype, shape)`, and defines `_matvec` or `_matmat`, and perhaps `_rmatvec`,
    `_rmatmat` or `_adjoint`.
    """

    ndim = 2
    args: tuple[Any, ...] = ()  # what the operator is made of
    __array_ufunc__ = None  # makes NumPy's operators defer to ours
    _device: Device | None = None  # to which host operands go, if not the current one

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        return object.__new__(_Functions if cls is LinearOperator else cls)

    def __init__(self, dtype: DTypeLike | None, shape: ShapeLike) -> None:
        self.dtype, self.shape = None if dtype is None else np.dtype(dtype), as_shape(shape)
        if len(self.shape) != 2:
            raise ValueError(f"a linear operator has two axes, not shape {self.shape}")

    def _defines(self, name: str) -> bool:
        return name in vars(self) or getattr(type(self), name) is not getattr(LinearOperator, name)

    def _matvec(self, x: Tensor) -> Any:
        if not self._defines("_matmat"):
            raise NotImplementedError("this linear operator defines neither matvec nor matmat")
        return self.matmat(x.reshape(-1, 1))

    def _rmatvec(self, x: Tensor) -> Any:
        if self._defines("_adjoint"):
            return self.H.matvec(x)
        if not self._defines("_rmatmat"):
            raise NotImplementedError("this linear operator does not define rmatvec")
        return self.rmatmat(x.reshape(-1, 1))

    def _matmat(self, x: Tensor) -> Any:
        return pt.hstack([self.matvec(column[:, None]) for column in x.T])

    def _rmatmat(self, x: Tensor) -> Any:
        if self._defines("_adjoint"):
            return self.H.matmat(x)
        return pt.hstack([self.rmatvec(column[:, None]) for column in x.T])

    def _adjoint(self) -> LinearOperator:
        return _Derived("adjoint", self.shape[::-1], self)

    def _transpose(self) -> LinearOperator:
        return _Derived("conjugate", self.shape[::-1], self.H)

    def _apply(
        self, product: Product, given: Operand, shape: tuple[int, ...], many: bool
    ) -> Tensor:
        x = as_tensor(given, self._device)
        fits = x.ndim == 2 if many else x.shape[1:] in ((), (1,))
        if not fits or x.shape[:1] != shape[1:]:
            raise ValueError(f"an operator of shape {shape} cannot multiply shape {x.shape}")
        result, wanted = as_tensor(product(x), x.device), (shape[0], *x.shape[1:])
        return result if result.shape == wanted else result.reshape(wanted)

    def matvec(self, x: Operand) -> Tensor:
        """Return `A @ x`, for a vector or one column."""
        return self._apply(self._matvec, x, self.shape, False)

    def rmatvec(self, x: Operand) -> Tensor:
        """Return `A.H @ x`, for a vector or one column."""
        return self._apply(self._rmatvec, x, self.shape[::-1], False)

    def matmat(self, X: Operand) -> Tensor:
        """Return `A @ X`, for a dense matrix."""
        return self._apply(self._matmat, X, self.shape, True)

    def rmatmat(self, X: Operand) -> Tensor:
        """Return `A.H @ X`, for a dense matrix."""
        return self._apply(self._rmatmat, X, self.shape[::-1], True)

    def adjoint(self) -> LinearOperator:
        """Return the conjugate transpose."""
        return self._adjoint()

    def transpose(self) -> LinearOperator:
        """Return the transpose."""
        return self._transpose()

    H, T = property(adjoint), property(transpose)

    def dot(self, x: Any) -> Any:
        """Return the product with a dense array; or an operator, with another one or a scalar."""
        if isinstance(x, LinearOperator):
            if self.shape[1] != x.shape[0]:
                raise ValueError(f"operators of shapes {self.shape} and {x.shape} do not match")
            return _Derived("product", (self.shape[0], x.shape[1]), self, x)
        if isinstance(x, Sparse) or is_scipys(x):
            raise TypeError("to multiply by a sparse array, wrap it in `aslinearoperator`")
        if not np.ndim(x):
            return _Derived("scaled", self.shape, self, x)
        x = as_tensor(x, self._device)
        return self.matvec(x) if x.shape[1:] in ((), (1,)) else self.matmat(x)

    __mul__ = __call__ = dot

    def __rmul__(self, x: Any) -> Any:
        return self.T.dot(as_tensor(x, self._device).T).T if np.ndim(x) else self.dot(x)

    def __matmul__(self, x: Any) -> Any:
        return self.dot(_unless_scalar(x))

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_unless_scalar(x))

    def __truediv__(self, divisor: Any) -> Any:
        if np.ndim(divisor):
            raise ValueError("a linear operator can only be divided by a scalar")
        return self.dot(1 / divisor)

    def __neg__(self) -> Any:
        return self.dot(-1)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, LinearOperator):
            return NotImplemented
        if other.shape != self.shape:
            raise ValueError(f"operators of shapes {self.shape} and {other.shape} cannot be added")
        return _Derived("sum", self.shape, self, other)

    def __sub__(self, other: Any) -> Any:
        return self + -other if isinstance(other, LinearOperator) else NotImplemented

    def __pow__(self, count: int) -> Any:
        if self.shape[0] != self.shape[1] or operator.index(count) < 0:
            raise ValueError(f"an operator of shape {self.shape} has no power {count}")
        return _Derived("power", self.shape, self, operator.index(count))

    def __repr__(self) -> str:
        return f"<LinearOperator of shape {self.shape}, {self.dtype}>"


def _unless_scalar(x: Any) -> Any:
    if not np.ndim(x):
        raise ValueError("`@` takes no scalar: write `*`")
    return x


class _Functions(LinearOperator):
    def __init__(
        self,
        shape: ShapeLike,
        matvec: Product | None,
        rmatvec: Product | None = None,
        matmat: Product | None = None,
        dtype: DTypeLike | None = None,
        rmatmat: Product | None = None,
    ) -> None:
        super().__init__(dtype, shape)
        given = {"_matvec": matvec, "_rmatvec": rmatvec, "_matmat": matmat, "_rmatmat": rmatmat}
        vars(self).update({name: each for name, each in given.items() if each is not None})
        if dtype is None:
            try:  # int8 widens no other type
                self.dtype = self.matvec(pt.zeros(self.shape[1], dtypes.int8)).dtype
            except OverflowError:  # as in `400 * x`
                self.dtype = self.matvec(pt.zeros(self.shape[1], dtypes.int64)).dtype


class _Matrix(LinearOperator):
    def __init__(self, matrix: Tensor | Sparse) -> None:
        super().__init__(matrix.dtype, matrix.shape)
        self.A, self.args, self._device = matrix, (matrix,), matrix.device

    def _matmat(self, x: Tensor) -> Any:
        return self.A @ x

    def _rmatmat(self, x: Tensor) -> Any:
        return (self.A.T @ x.conj()).conj() if self.A.dtype.kind == "c" else self.A.T @ x

    _matvec, _rmatvec = _matmat, _rmatmat

    def _adjoint(self) -> LinearOperator:
        return _Matrix(self.A.T.conj() if self.A.dtype.kind == "c" else self.A.T)


def steady(A: LinearOperator, dtype: DType) -> LinearOperator:
    """The form that is quickest for many products with vectors of `dtype`."""
    if not isinstance(A, _Matrix):
        return A
    matrix = A.A.astype(np.result_type(A.A.dtype, dtype), copy=False)
    return _Matrix(matrix.tocsr() if isinstance(matrix, Sparse) else matrix)


def device_of(*operands: Any) -> Device:
    """That of the first which has one. What is still on the host goes there."""
    for each in operands:
        if isinstance(each, Tensor | Sparse):
            return each.device
        if isinstance(each, LinearOperator) and each._device:
            return each._device
    return selection.device()


def is_matrix(A: LinearOperator) -> bool:
    """Whether `A` holds its elements, and so multiplies vectors of any dtype."""
    return isinstance(A, _Matrix)


class _Derived(LinearOperator):
    """Made of an operator, and for some kinds of a second one or a number."""

    def __init__(self, kind: str, shape: ShapeLike, *args: Any) -> None:
        types = [getattr(each, "dtype", each) for each in args[: 1 if kind == "power" else 2]]
        is_known = all(each is not None for each in types)
        super().__init__(np.result_type(*types) if is_known else None, shape)
        self._kind, self.args, self._device = kind, args, args[0]._device

    def _matmat(self, x: Tensor) -> Any:
        first, second = self.args[0], self.args[-1]
        match self._kind:
            case "adjoint":
                return first.rmatvec(x) if x.shape[1:] in ((), (1,)) else first.rmatmat(x)
            case "conjugate":
                return first.dot(x.conj()).conj()
            case "scaled":
                return second * first.dot(x)
            case "sum":
                return first.dot(x) + second.dot(x)
            case "product":
                return first.dot(second.dot(x))
        return functools.reduce(lambda y, _: first.dot(y), range(second), x.copy())

    _matvec = _matmat

    def _adjoint(self) -> LinearOperator:
        first, second = self.args[0], self.args[-1]
        match self._kind:
            case "adjoint":
                return first
            case "conjugate":
                return first.T
            case "scaled":
                return first.H * second.conjugate()
            case "sum":
                return first.H + second.H
            case "product":
                return second.H * first.H
        return first.H**second


def aslinearoperator(A: Any) -> LinearOperator:
    """Return a dense or sparse matrix, or an object with `shape` and `matvec`, as an operator.

    A matrix on the host is uploaded once, to the current device.
    """
    if isinstance(A, LinearOperator):
        return A
    if isinstance(A, Sparse) or is_scipys(A):
        return _Matrix(A if isinstance(A, Sparse) else csr_array(A))
    if isinstance(A, Tensor | np.ndarray):
        return _Matrix(pt.atleast_2d(as_operand(A)))
    if isinstance(A, getattr(sys.modules.get("scipy.sparse.linalg"), "LinearOperator", ())):
        raise TypeError(
            "SciPy's LinearOperator would copy every vector to the host: use "
            "`pt.sparse.linalg.LinearOperator`, with `x.numpy()` in its functions if that is meant"
        )
    if not (hasattr(A, "shape") and hasattr(A, "matvec")):
        raise TypeError(f"a {type(A).__name__} is no matrix, and has no `shape` and `matvec`")
    optional = {name: getattr(A, name, None) for name in ("rmatvec", "matmat", "dtype", "rmatmat")}
    return _Functions(A.shape, A.matvec, **optional)
