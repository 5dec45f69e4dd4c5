"""The stand-in that builds an expression, for `for_each` and `vectorize`.

A `Tracer` owns the expression's `Builder`, and knows what each of its arguments will be given: a
constant, a coordinate or part of a tensor. A `Traced` is one value of that builder. Each operation
on it adds steps with the dtypes that the same operation has on tensors.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._core import DType, Shape, dtypes
from .._core.expression import Builder, Expression
from .._core.host_arrays import host_array
from .._interop import numpy_ufuncs
from .._numpy import namespace as pt
from .._numpy.base import Tensor
from .._numpy.base.apply import loop_types, operand_type
from .._numpy.methods.operators import Operators
from .._plans.common.operands import Iota
from .stand_ins import StandIn, refuse
from .updates import continued

# Compilers may take minutes for this many, and Intel's crashes on a chain three times as long.
_MOST_OPERATIONS = 1000


class AffineIndex(NamedTuple):
    """`constant` plus the sum of `factors` times the coordinates."""

    factors: Shape
    constant: int

    def plus(self, other: AffineIndex, times: int = 1) -> AffineIndex:
        factors = tuple(own + times * more for own, more in zip(self.factors, other.factors))
        return AffineIndex(factors, self.constant + times * other.constant)

    def bounds(self, shape: Shape) -> tuple[int, int]:
        """The least and the greatest value over all coordinates."""
        reaches = [factor * (extent - 1) for factor, extent in zip(self.factors, shape)]
        below = sum(reach for reach in reaches if reach < 0)
        return self.constant + below, self.constant + sum(reaches) - below


class Tracer:
    """One trace, over the coordinates of `shape`. A node is the number of a builder's value."""

    name = "for_each"

    def __init__(self, shape: Shape) -> None:
        self.shape, self.build = shape, Builder()
        self.sources: dict[int, Any] = {}  # what each argument is given
        self.zero = AffineIndex((0,) * len(shape), 0)
        self.operations = 0
        self.negative_powers: list[Any] = []  # conditions under which NumPy would raise
        self._positions: dict[tuple[Shape, DType], int] = {}

    def argument(self, source: Any, dtype: DType) -> int:
        node = self.build.argument(dtype)
        self.sources[node] = source
        return node

    def constant(self, value: np.generic) -> int:
        """Equal constants stay apart, so that a kernel does not depend on their values."""
        return self.argument(value, value.dtype)

    def count_operation(self) -> None:
        self.operations += 1
        if self.operations > _MOST_OPERATIONS:
            raise ValueError(
                f"{self.name} unrolls Python's loops, and takes at most {_MOST_OPERATIONS:,} "
                "operations: split the function, or write the loop in a `pt.Kernel`"
            )

    def branch(self, condition: int) -> bool:
        """Which way Python's `if` goes."""
        refuse("branch on")

    def check_python(self, operator: str, operands: Sequence[Any], result: Traced) -> None:
        """A place to note where Python would differ. Coordinates are int64, and just wrap."""

    def coordinates(self) -> tuple[Traced, ...]:
        axes = range(len(self.shape))
        values = [
            self.value_of(AffineIndex(tuple(int(n == axis) for n in axes), 0)) for axis in axes
        ]
        for value in values:
            value.is_python = True
        return tuple(values)

    def value_of(self, form: AffineIndex, dtype: DType = dtypes.int64) -> Traced:
        if (form.factors, dtype) not in self._positions:
            self._positions[form.factors, dtype] = self.argument(Iota(form.factors), dtype)
        terms = self._positions[form.factors, dtype], self.constant(dtype.type(form.constant))
        return Traced(
            self, self.build.apply("add", *terms), form if dtype == dtypes.int64 else None
        )

    def affine(self, value: Any) -> AffineIndex | None:
        if isinstance(value, int | np.signedinteger):
            return self.zero._replace(constant=int(value))
        return value.affine if isinstance(value, Traced) else None

    def node(self, value: Any, dtype: DType) -> int:
        if isinstance(value, Traced):
            if value.tracer is not self:
                raise TypeError(f"inside {self.name}, a value was kept from another trace")
            return self.build.cast(value.node, dtype)
        if isinstance(value, Tensor | Sequence) or np.ndim(value):
            raise TypeError(
                f"inside {self.name}, operands are single numbers: pass an array to `for_each` as "
                "an argument, and index it"
            )
        return self.constant(dtypes.as_scalar(value, dtype, "an operand"))

    def are_alike(self, first: int, second: int) -> bool:
        """Whether two nodes compute the same, if equal constants count as one."""
        numbers: dict[int, int] = {}
        seen: dict[Any, int] = {}
        for node in self.build.needed_by(first, second):
            key: Any = self.sources.get(node)
            if step := self.build.steps.get(node):
                key = step.operation, *(numbers[each] for each in step.operands)
            elif isinstance(key, np.generic):
                key = key.tobytes()
            numbers[node] = seen.setdefault((self.build.dtypes[node], key), len(seen))
        return numbers[first] == numbers[second]

    def lowered(
        self, results: Sequence[int], effects: Sequence[int] = ()
    ) -> tuple[Expression, list[Any]]:
        """The expression of `results` that also runs `effects`, and its arguments' sources."""
        needed = self.build.needed_by(*results, *effects)
        sources = [self.sources[node] for node in needed if node in self.sources]
        return self.build.finish(*results, keep=needed), sources


def _affine_result(tracer: Tracer, name: str, operands: Sequence[Any]) -> AffineIndex | None:
    forms = [form for x in operands if (form := tracer.affine(x)) is not None]
    if len(forms) != len(operands):
        return None
    if name in ("add", "subtract"):
        return forms[0].plus(forms[1], 1 if name == "add" else -1)
    if name == "negative":
        return tracer.zero.plus(forms[0], -1)
    if name == "multiply":
        for form, factor in (forms, forms[::-1]):
            if not any(factor.factors):
                return tracer.zero.plus(form, factor.constant)
    return None


class Traced(StandIn, Operators):
    """One number at each coordinate. Operators, NumPy's ufuncs and `pt`'s functions take it."""

    access = "element"  # so that `+=` makes a new value
    shape, ndim = (), 0

    def __init__(self, tracer: Tracer, node: int, affine: AffineIndex | None = None) -> None:
        self.tracer, self.node, self.affine = tracer, node, affine
        self.dtype = tracer.build.dtypes[node]

    real = property(lambda self: self._part("real"))
    imag = property(lambda self: self._part("imag"))

    def _part(self, name: str) -> Traced:
        node = self.tracer.build.apply(name, self.node, dtype=dtypes.real_of(self.dtype))
        part = Traced(self.tracer, node)
        part.is_python = self.is_python
        return part

    def astype(self, dtype: DTypeLike) -> Traced:
        return Traced(self.tracer, self.tracer.node(self, dtypes.normalise(dtype)))

    def follow_python(self, operator: str, operands: tuple[Any, ...]) -> None:
        self.tracer.check_python(operator, operands, self)
        self.is_python = True

    def _apply(self, name: str, operands: Sequence[Any], power: str) -> Traced:
        tracer = self.tracer
        form = _affine_result(tracer, name, operands)
        # Large multipliers are hashes, which must wrap as int64 does.
        if form is not None and max(map(abs, (*form.bounds(tracer.shape), *form.factors))) < 2**62:
            return tracer.value_of(form)
        tracer.count_operation()
        operands = [
            x if isinstance(x, Traced | int | float | complex) else host_array(x)[()]
            for x in operands
        ]
        types = [
            x.dtype if isinstance(x, Traced | np.ndarray) else operand_type(x) for x in operands
        ]
        *loop_dtypes, dtype = loop_types(name, types)
        nodes = [tracer.node(x, kind) for x, kind in zip(operands, loop_dtypes)]
        if name == "pow" and dtype.kind == "i" and isinstance(operands[1], Traced):
            tracer.negative_powers.append(operands[1] < 0)
        result = Traced(
            tracer, tracer.build.apply(power or name, *nodes[: 1 if power else None], dtype=dtype)
        )
        result.updates = continued(name, operands, lambda side: Traced(tracer, nodes[side]))
        return result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return numpy_ufuncs.call(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        known: dict[Any, Any] = {np.where: pt.where, np.clip: pt.clip, np.astype: Traced.astype}
        return known[function](*arguments, **keywords) if function in known else NotImplemented

    def __bool__(self) -> bool:
        return self.tracer.branch(self.tracer.node(self, dtypes.bool_))
