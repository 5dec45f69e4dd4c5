"""Python's operators on tensors."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from ..._core.scalar_ops import SCALAR_OPS
from ..._tensor.view import SCALAR_ACCESS
from .. import namespace as pt
from ..base.apply import apply, quick_operator
from ..base.tensor import Flattened, Tensor, adds_to_tensor, as_result

Binary: TypeAlias = "Callable[[Any, Any], Tensor]"

_HOST_OPERANDS = (int, float, complex, np.number, np.bool_, np.ndarray, list, tuple, range)
_QUICK = SCALAR_OPS.keys() - {"pow"}
_USUAL = frozenset({Tensor, int, float})


def is_operand(value: object) -> bool:
    return isinstance(value, _OPERANDS)


def _function(name: str) -> Callable[[str, Any, Any], Any]:
    """A call like `apply`. Most operators are that very function, which saves a few calls."""
    if name in SCALAR_OPS:
        return apply
    return lambda name, pair, out: getattr(pt, name)(*pair, *[out][: out is not None])


def _binary(name: str, side: Literal["left", "right"] = "left") -> Binary:
    """The operator whose tensor stands on `side`."""
    function, is_left = _function(name), side == "left"

    def operator(self: Tensor, other: Any) -> Tensor:
        if type(other) in _USUAL or _takes(name, self, other):
            return function(name, (self, other) if is_left else (other, self), None)
        return NotImplemented

    return quick_operator(name, side, operator) if name in _QUICK else operator


def _in_place(name: str) -> Binary:
    function = _function(name)

    def operator(self: Tensor, other: Any) -> Tensor:
        # As with a NumPy scalar, `total += 1` makes a new value.
        if self.access in SCALAR_ACCESS:
            return NotImplemented
        if type(other) in _USUAL or _takes(name, self, other):
            return function(name, (self, other), self)
        # A sparse array's reflected operator would make a new tensor, which views would miss.
        if name in ("add", "subtract") and hasattr(other, "toarray"):
            return function(name, (self, other.toarray()), self)
        return NotImplemented

    return quick_operator(name, "out", operator) if name in _QUICK else operator


def _takes(name: str, x: Tensor, other: Any) -> bool:
    if name == "multiply" and isinstance(other, list | tuple) and isinstance(x, Tensor):
        # `[0] * x.sum()` repeats the list, as it does with NumPy's scalars.
        return not (x.access in SCALAR_ACCESS and x.dtype.kind in "iu")
    if name == "multiply" and isinstance(other, np.matrix):
        raise TypeError(
            "`*` with a numpy.matrix is a matrix product: write `@` for that, or "
            "`pt.multiply` for the element-wise one"
        )
    return is_operand(other)


def _all_three(name: str) -> tuple[Binary, Binary, Binary]:
    return _binary(name), _binary(name, "right"), _in_place(name)


def _equality(name: str, method: str) -> Binary:
    """Python's own last resort would compare the two objects, and give one bool."""

    def operator(self: Tensor, other: Any) -> Tensor:
        if isinstance(other, _OPERANDS):
            return getattr(pt, name)(self, other)
        if (theirs := getattr(type(other), method)(other, self)) is not NotImplemented:
            return theirs
        if np.ndim(other) or isinstance(other, numbers.Number):
            return getattr(pt, name)(self, other)
        return as_result(pt.full(self.shape, name == "not_equal", device=self.device))

    return quick_operator(name, "left", operator)


def _unary(name: str) -> Callable[[Any], Tensor]:
    return lambda self: getattr(pt, name)(self)


@adds_to_tensor
class Operators:
    __slots__: tuple[str, ...] = ()

    __add__, __radd__, __iadd__ = _all_three("add")
    __sub__, __rsub__, __isub__ = _all_three("subtract")
    __mul__, __rmul__, __imul__ = _all_three("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _all_three("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _all_three("floor_divide")
    __mod__, __rmod__, __imod__ = _all_three("remainder")
    __pow__, __rpow__, __ipow__ = _all_three("pow")
    __matmul__, __rmatmul__, __imatmul__ = _all_three("matmul")
    __and__, __rand__, __iand__ = _all_three("bitwise_and")
    __or__, __ror__, __ior__ = _all_three("bitwise_or")
    __xor__, __rxor__, __ixor__ = _all_three("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _all_three("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _all_three("bitwise_right_shift")
    __divmod__: Callable[[Any, Any], Any] = _binary("divmod")
    __rdivmod__: Callable[[Any, Any], Any] = _binary("divmod", "right")

    __eq__: Binary = _equality("equal", "__eq__")  # type: ignore[assignment]
    __ne__: Binary = _equality("not_equal", "__ne__")  # type: ignore[assignment]
    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")

    __neg__ = _unary("negative")
    __pos__ = _unary("positive")
    __abs__ = _unary("abs")
    __invert__ = _unary("bitwise_invert")

    def __hash__(self: Any) -> int:
        """As in NumPy, a scalar can be a key. pandas' `isin` finds nothing if it cannot."""
        if self.access not in SCALAR_ACCESS:
            raise TypeError("unhashable type: 'Tensor'")
        return hash(self.item())


_OPERANDS = (Tensor, Operators, Flattened, *_HOST_OPERANDS)
