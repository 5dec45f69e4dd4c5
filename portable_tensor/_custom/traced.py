"""The numbers that a function of coordinates computes with while it is traced."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from .._core import dtypes
from .._core.dtypes import DType
from .._core.host_arrays import host_array
from .._core.layout import Shape
from .._interop import numpy_ufuncs
from .._numpy.base.apply import loop_types, operand_type
from .._numpy.base.tensor import Tensor
from .._numpy.map import arithmetic, logic
from .._numpy.methods.operators import Operators
from .._plans.common.operands import Position
from .._runtime.device import Device
from .graph import Node
from .updates import Update, continued

# Compilers may take minutes for this many, and Intel's crashes on a chain three times as long.
_MOST_OPERATIONS = 1000


class Affine(NamedTuple):
    """`constant` plus the sum of `factors` times the coordinates."""

    factors: Shape
    constant: int

    def plus(self, other: Affine, times: int = 1) -> Affine:
        factors = tuple(own + times * more for own, more in zip(self.factors, other.factors))
        return Affine(factors, self.constant + times * other.constant)

    def bounds(self, shape: Shape) -> tuple[int, int]:
        """The least and the greatest value over all coordinates."""
        reaches = [factor * (extent - 1) for factor, extent in zip(self.factors, shape)]
        below = sum(reach for reach in reaches if reach < 0)
        return self.constant + below, self.constant + sum(reaches) - below


class Space:
    """The coordinates that one call of `for_each` covers."""

    name = "for_each"

    def __init__(self, device: Device, shape: Shape) -> None:
        self.device, self.shape = device, shape
        self.zero = Affine((0,) * len(shape), 0)
        self._positions: dict[tuple[Shape, DType], Node] = {}
        self._operations = 0
        self.negative_powers: list[Any] = []  # conditions under which NumPy would raise

    def count_operation(self) -> None:
        self._operations += 1
        if self._operations > _MOST_OPERATIONS:
            raise ValueError(
                f"{self.name} unrolls Python's loops, and takes at most {_MOST_OPERATIONS:,} "
                "operations: split the function, or write the loop in a `pt.Kernel`"
            )

    def no_value(self, attempt: str) -> TypeError:
        return TypeError(
            f"inside {self.name} a value differs from one coordinate to the next, so Python cannot "
            f"{attempt} it: use `np.where(condition, a, b)`, NumPy's ufuncs and `astype`"
        )

    def branch(self, condition: Node) -> bool:
        """Which way Python's `if` goes."""
        raise self.no_value("branch on")

    def coordinates(self) -> tuple[Traced, ...]:
        axes = range(len(self.shape))
        return tuple(self.value_of(Affine(tuple(int(n == axis) for n in axes), 0)) for axis in axes)

    def position(self, factors: Shape, dtype: DType) -> Node:
        return self._positions.setdefault((factors, dtype), Node(dtype, value=Position(factors)))

    def value_of(self, form: Affine, dtype: DType = dtypes.int64) -> Traced:
        terms = self.position(form.factors, dtype), Node(dtype, value=dtype.type(form.constant))
        return Traced(self, Node(dtype, "add", terms), form if dtype == dtypes.int64 else None)

    def affine(self, value: Any) -> Affine | None:
        if isinstance(value, int | np.signedinteger):
            return self.zero._replace(constant=int(value))
        return value._affine if isinstance(value, Traced) else None

    def node(self, value: Any, dtype: DType) -> Node:
        if isinstance(value, Traced):
            return value._node.cast(dtype)
        if isinstance(value, Tensor | Sequence) or np.ndim(value):
            raise TypeError(
                f"inside {self.name}, operands are single numbers: pass an array to `for_each` as "
                "an argument, and index it"
            )
        return Node(dtype, value=dtypes.as_scalar(value, dtype, "an operand"))


def _affine_result(space: Space, name: str, operands: Sequence[Any]) -> Affine | None:
    forms = [form for x in operands if (form := space.affine(x)) is not None]
    if len(forms) != len(operands):
        return None
    if name in ("add", "subtract"):
        return forms[0].plus(forms[1], 1 if name == "add" else -1)
    if name == "negative":
        return space.zero.plus(forms[0], -1)
    if name == "multiply":
        for form, factor in (forms, forms[::-1]):
            if not any(factor.factors):
                return space.zero.plus(form, factor.constant)
    return None


class Traced(Operators):
    """One number at each coordinate. Operators, NumPy's ufuncs and `pt`'s functions take it."""

    __slots__ = ("_affine", "_node", "_space", "_updates")
    access = "element"  # so that `+=` makes a new value
    shape, ndim = (), 0

    def __init__(self, space: Space, node: Node, affine: Affine | None = None) -> None:
        self._space, self._node, self._affine = space, node, affine
        self._updates: Sequence[Update] = ()

    @property
    def dtype(self) -> DType:
        return self._node.dtype

    @property
    def real(self) -> Traced:
        return self._part("real")

    @property
    def imag(self) -> Traced:
        return self._part("imag")

    def _part(self, name: str) -> Traced:
        return Traced(self._space, Node(dtypes.real_of(self.dtype), name, (self._node,)))

    def astype(self, dtype: DTypeLike) -> Traced:
        return Traced(self._space, self._node.cast(dtypes.normalise(dtype)))

    def _apply(self, name: str, operands: Sequence[Any], power: str) -> Traced:
        space = self._space
        form = _affine_result(space, name, operands)
        # Large multipliers are hashes, which must wrap as int64 does.
        if form is not None and max(map(abs, (*form.bounds(space.shape), *form.factors))) < 2**62:
            return space.value_of(form)
        space.count_operation()
        operands = [
            x if isinstance(x, Traced | int | float | complex) else host_array(x)[()]
            for x in operands
        ]
        types = [
            x.dtype if isinstance(x, Traced | np.ndarray) else operand_type(x) for x in operands
        ]
        *loop_dtypes, dtype = loop_types(name, types)
        nodes = [space.node(x, kind) for x, kind in zip(operands, loop_dtypes)]
        if name == "pow" and dtype.kind == "i" and isinstance(operands[1], Traced):
            space.negative_powers.append(operands[1] < 0)
        result = Traced(space, Node(dtype, power or name, tuple(nodes[: 1 if power else None])))
        known = [getattr(x, "_updates", ()) for x in operands]
        result._updates = continued(name, known, nodes.__getitem__)
        return result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return numpy_ufuncs.call(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        known: dict[Any, Any] = {
            np.where: logic.where,
            np.clip: arithmetic.clip,
            np.astype: Traced.astype,
        }
        return known[function](*arguments, **keywords) if function in known else NotImplemented

    def __bool__(self) -> bool:
        return self._space.branch(self._node.cast(dtypes.bool_))

    def _has_no_value(self, *arguments: object, **keywords: object) -> NoReturn:
        raise self._space.no_value("convert")

    __int__ = __float__ = __complex__ = __index__ = __array__ = _has_no_value
