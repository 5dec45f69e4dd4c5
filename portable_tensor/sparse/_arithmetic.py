"""The operators of sparse arrays."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .._core import Shape, dtypes, implied_dtype, inexact_dtype, result_dtype
from .._numpy import namespace as pt
from .._numpy.base import Tensor, as_operand, as_result, common_device
from . import _products
from ._entries import Entries, as_size
from ._indexing import Indexing
from ._inputs import is_scipys
from ._reductions import Reductions

Function = Callable[[Any, Any], Any]
_NUMBERS = (int, float, complex, np.number, np.bool_)


def _binary(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """The method gets a number, or a tensor or a sparse array on the same device."""

    @functools.wraps(method)
    def checked(self: Sparse, other: Any) -> Any:
        if is_scipys(other):
            other = self._kinds.get(other.format, self._kinds["csr"])(other, device=self.device)
        elif isinstance(other, np.ndarray | list | tuple):
            other = as_operand(other, self._entries.data)
        if isinstance(other, Tensor | Sparse):
            values = other if isinstance(other, Tensor) else other._entries.data
            common_device((self._entries.data, values))
            dtypes.require_numeric(other.dtype, "a sparse array")
        elif not isinstance(other, _NUMBERS):
            return NotImplemented
        return method(self, other)

    return checked


def _elementwise(function: Function, doc: str = "") -> Callable[[Any, Any], Any]:
    """`function` must also take NumPy's scalars, to show what it makes of a zero."""

    def method(self: Sparse, other: Any) -> Any:
        return self._combine(function, other)

    method.__doc__ = doc
    return _binary(method)


def _keeping_zero(name: str) -> Callable[[Any], Any]:
    def method(self: Sparse) -> Any:
        return self._mapped(getattr(pt, name))

    method.__doc__ = f"Return `{name}` of each element."
    return method


class Sparse(Reductions, Indexing):
    """What sparse arrays and sparse matrices share."""

    # NumPy's operators defer to ours. With `__array_ufunc__ = None`, those in place would raise.
    __array_priority__ = 10.1

    def _combine(self, function: Function, other: Any) -> Any:
        if isinstance(other, Tensor) and other.ndim:
            pt.broadcast_shapes(self._shape, other.shape)
            return function(self.toarray(), other)
        is_sparse = isinstance(other, Sparse)
        if is_sparse and other.shape != self._shape:
            if function in (operator.eq, operator.ne):  # as in SciPy
                return function is operator.ne
            raise ValueError(f"sparse arrays of shapes {self._shape} and {other.shape} differ")
        number = other.item() if isinstance(other, Tensor) else 0 if is_sparse else other
        if function(np.float64(0), number):
            raise NotImplementedError(
                "this would fill every zero of a sparse array: use `.toarray()` if that is meant"
            )
        is_flipped = self.format == "csc"
        own = self._operand(is_flipped)
        if is_sparse:
            entries = _products.combined(function, own, other._operand(is_flipped))
        else:
            own = own.merged()
            entries = own.holding(function(own.data, other)).pruned()
        return self._built("csc" if is_flipped else "csr", self._shape, entries, is_flipped)

    @_binary
    def __add__(self, other: Any) -> Any:
        if isinstance(other, _NUMBERS) and other == 0:  # as `sum` starts, so the dtype stays
            return self.copy()
        if isinstance(other, Tensor) and other.ndim:  # SciPy adds each entry to the dense operand
            dtype = result_dtype(self.dtype, other)
            return self.astype(dtype, copy=False).toarray() + other
        return self._combine(operator.add, other)

    __radd__ = __add__
    __sub__ = _elementwise(operator.sub)
    __rsub__ = _elementwise(lambda own, other: other - own)
    __eq__ = _elementwise(operator.eq)
    __ne__ = _elementwise(operator.ne)
    __lt__, __le__ = _elementwise(operator.lt), _elementwise(operator.le)
    __gt__, __ge__ = _elementwise(operator.gt), _elementwise(operator.ge)
    __hash__ = None  # type: ignore[assignment]
    maximum = _elementwise(np.maximum, "Return the greater of each pair of elements.")
    minimum = _elementwise(np.minimum, "Return the lesser of each pair of elements.")

    __abs__ = _keeping_zero("abs")
    sqrt, log1p, expm1 = map(_keeping_zero, ("sqrt", "log1p", "expm1"))
    sin, tan, sinh, tanh = map(_keeping_zero, ("sin", "tan", "sinh", "tanh"))
    arcsin, arctan = map(_keeping_zero, ("arcsin", "arctan"))
    arcsinh, arctanh = map(_keeping_zero, ("arcsinh", "arctanh"))
    deg2rad, rad2deg = map(_keeping_zero, ("deg2rad", "rad2deg"))
    sign, rint, floor, ceil, trunc = map(_keeping_zero, ("sign", "rint", "floor", "ceil", "trunc"))

    def __neg__(self) -> Any:
        if self.dtype.kind == "b":
            raise NotImplementedError("a sparse array of bools cannot be negated")
        return self._like(self._entries.holding(-self._entries.data))

    def __round__(self, ndigits: int = 0) -> Any:
        return self._mapped(lambda data: pt.round(data, ndigits))

    @property
    def real(self) -> Any:
        """The real parts."""
        return self._like(self._entries.holding(self._entries.data.real))

    @property
    def imag(self) -> Any:
        """The imaginary parts."""
        return self._like(self._entries.holding(self._entries.data.imag.copy()))

    def conjugate(self, copy: bool = True) -> Any:
        """Return the complex conjugate. Without `copy`, a real array returns itself."""
        if self.dtype.kind != "c":
            return self.copy() if copy else self
        return self._like(self._entries.holding(self._entries.data.conj()))

    conj = conjugate

    def power(self, n: Any, dtype: DTypeLike | None = None) -> Any:
        """Return each stored element to the power of the scalar `n`, which is not 0."""
        if np.ndim(n) or n == 0:
            raise NotImplementedError("the exponent of a sparse array is one number, and not 0")
        return (self if dtype is None else self.astype(dtype))._mapped(lambda data: data**n)

    __pow__ = power

    def _scale(self, function: Function, other: Any, dtype: Any) -> Any:
        """Multiplies or divides by a scalar or by a dense tensor, in `dtype`."""
        if not getattr(other, "ndim", 0):
            own = self._entries.cast(dtype)
            return self._like(own.holding(function(own.data, other)))
        shape = pt.broadcast_shapes(self._shape, other.shape)
        if len(shape) > 2:
            raise ValueError(f"a sparse array has one or two axes, not shape {shape}")
        pattern, data = _products.stretched(self._operand().cast(dtype), as_size(shape))
        factors = _products.values_under(pattern, other.reshape(as_size(other.shape)))
        return self._built("coo", shape, Entries(pattern, function(data, factors)))

    @_binary
    def multiply(self, other: Any) -> Any:
        """Return the element-wise product, which is sparse. The operands broadcast."""
        if not isinstance(other, Sparse):
            return self._scale(operator.mul, other, pt.result_type(self._entries.data, other))
        if other.shape == self._shape:
            return self._combine(operator.mul, other)
        shape = pt.broadcast_shapes(self._shape, other.shape)
        dtype = result_dtype(self.dtype, other.dtype)
        a, b = (x._operand().cast(dtype).merged() for x in (self, other))
        a, b = (b, a) if b.pattern.shape == as_size(shape) else (a, b)
        if a.pattern.shape == as_size(shape):
            entries = a.holding(a.data * _products.values_under(a.pattern, b))
        else:  # a column and a row
            entries = _products.kronecker(a, b)
        return self._built("csc" if self.format == "csc" else "csr", shape, entries.pruned())

    __mul__ = __rmul__ = multiply

    @_binary
    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, Sparse):
            raise NotImplementedError(
                "the quotient of two sparse arrays is full of NaN: divide by `.toarray()`"
            )
        dtype = inexact_dtype(pt.result_type(self._entries.data, other))
        if not getattr(other, "ndim", 0) and self.dtype.kind != "c":  # as in SciPy
            dtype = implied_dtype(np.result_type(dtype, dtypes.float64), dtype)
        return self._scale(operator.truediv, other, dtype)

    def _scale_in_place(self, function: Function, other: Any) -> Self:
        if not isinstance(other, (*_NUMBERS, Tensor, np.ndarray)) or np.ndim(other):
            return NotImplemented
        function(self._entries.data, other)
        return self

    def __imul__(self, other: Any) -> Self:
        return self._scale_in_place(operator.imul, other)

    def __itruediv__(self, other: Any) -> Self:
        return self._scale_in_place(operator.itruediv, other)

    @_binary
    def __matmul__(self, other: Any) -> Any:
        return _product(self, other)

    @_binary
    def __rmatmul__(self, other: Any) -> Any:
        return _product(other, self)

    def dot(self, other: Any) -> Any:
        """Return the matrix product; or, with a scalar, the scaled array."""
        return self * other if isinstance(other, _NUMBERS) else self @ other


def _product(a: Any, b: Any) -> Any:
    shapes: list[Shape] = [getattr(x, "shape", ()) for x in (a, b)]
    if not all(len(shape) in (1, 2) for shape in shapes) or shapes[0][-1] != shapes[1][0]:
        raise ValueError(
            f"matmul with a sparse array needs vectors or matrices that match, not shapes "
            f"{shapes[0]} and {shapes[1]}"
        )
    shape = (*a.shape[:-1], *b.shape[1:])
    if isinstance(b, Tensor):
        product = _products.times_dense(a._oriented(), b)
        return product if a.ndim == 2 else as_result(product.reshape(shape))
    if isinstance(a, Tensor):
        return as_result(_products.times_dense(b._oriented(b.ndim == 2), a.T).T.reshape(shape))
    entries = _products.times_sparse(a._operand(), b._operand(b.ndim == 1))
    if len(shape) == 2:
        return a._built("csc" if a.format == "csc" else "csr", shape, entries)
    if not shape:
        return entries.to_dense()[0, 0]
    return a._built("coo", shape, entries.reshaped(as_size(shape)))
