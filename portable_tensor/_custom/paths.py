"""Traces a function of numbers that branches, with one call for each path through it.

It takes the function and its operands' dtypes, and gives nodes in which each element takes the
result of its own path. NumPy's `vectorize` computes with Python's numbers, which raise errors where
a device's wrap around or give NaN. A further node tells where an element would meet such an error.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import DType, default_float, dtypes, result_dtype
from .._numpy.base.apply import NEGATIVE_POWER
from .stand_ins import refuse
from .traced import Traced, Tracer

_MOST_PATHS = 64

Fault = tuple[type[Exception], str]
# An element that meets several reports its first, and a call reports the last of this list.
FAULTS = _OUT_OF_RANGE, _OVERFLOW, _COMPLEX, _NEGATIVE_SHIFT, _NEGATIVE_POWER, _BY_ZERO = (
    (OverflowError, "a result does not fit the result's dtype: pass a wider one in `otypes`"),
    (OverflowError, "an integer needs more than 64 bits: NumPy's ufuncs wrap around instead"),
    (ValueError, "a negative number has a fractional power: `np.power` gives NaN instead"),
    (ValueError, "negative shift count"),
    (ValueError, NEGATIVE_POWER),
    (ZeroDivisionError, "division by zero: `np.divide` gives infinity or NaN instead"),
)
# Python's operators whose integers can outgrow their operands, and the same on floats.
_GROWING: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "pow", "neg", "abs")},
    "lshift": lambda x, count: x * 2**count,
}


class _Path(NamedTuple):
    conditions: list[int]  # an element takes the first path whose conditions all hold
    results: tuple[Any, ...]
    faults: list[tuple[Fault, Any]]  # each with the condition under which it happens


def _widened(dtype: DType) -> DType:
    """The dtype that stands for the Python number of such an element."""
    if dtype.kind in "fc":
        return np.promote_types(dtype, default_float())
    return dtypes.int64 if dtype.kind in "iu" and dtype.itemsize < 8 else dtype


class PathTracer(Tracer):
    name = "vectorize"

    def __init__(self, call: Callable[..., Any], kinds: Sequence[DType], as_python: bool) -> None:
        super().__init__(())
        self._constants: dict[tuple[DType, bytes], int] = {}
        self._ranges: dict[int, tuple[int, int]] = {}  # the least and greatest value of some nodes
        self._choices: list[bool] = []  # at each branch of the present path
        self._paths: list[_Path] = []
        # The source of an argument is its tensor's place, so that the trace serves other tensors.
        operands = [Traced(self, self.argument(place, kind)) for place, kind in enumerate(kinds)]
        if as_python:
            operands = [x.astype(_widened(x.dtype)) for x in operands]
            for x in operands:
                x.is_python = True
        forms = set()  # whether a path gave a tuple, and how many results
        while not self._paths or self._choose_next_path():
            self._branches, self._path, self.negative_powers = 0, _Path([], (), []), []
            results = call(*operands)
            parts = results if isinstance(results, tuple) else (results,)
            forms.add((parts is results, len(parts)))
            for x in parts:
                if not isinstance(x, Traced | int | float | complex | np.number | np.bool_):
                    raise TypeError(f"vectorize needs numbers as results, not {type(x).__name__}")
            self._path.faults.extend((_NEGATIVE_POWER, each) for each in self.negative_powers)
            self._paths.append(self._path._replace(results=parts))
        (self.is_tuple, self._count), *others = forms
        if others:
            raise ValueError("the paths give different numbers of results, which `otypes` cannot")

    def _choose_next_path(self) -> bool:
        while self._choices and not self._choices[-1]:
            self._choices.pop()
        if self._choices:
            self._choices[-1] = False
        return bool(self._choices)

    def constant(self, value: np.generic) -> int:
        """Each path meets the constants anew, and each new node would take a kernel argument."""
        if (key := (value.dtype, value.tobytes())) not in self._constants:
            self._constants[key] = super().constant(value)
        return self._constants[key]

    def branch(self, condition: int) -> bool:
        if self._branches == len(self._choices):
            self._choices.append(True)
        if len(self._paths) + sum(self._choices) >= _MOST_PATHS:  # each True leaves a path open
            raise ValueError(
                f"vectorize follows at most {_MOST_PATHS} paths through a function, so values "
                "cannot decide how long a loop runs: write such a loop in a `pt.Kernel`"
            )
        choice = self._choices[self._branches]
        self._branches += 1
        if choice:
            self._path.conditions.append(condition)
        return choice

    def _range_of(self, x: Any) -> tuple[int, int]:
        """The least and the greatest value that an integer can have."""
        if not isinstance(x, Traced):
            return int(x), int(x)
        step, dtype = self.build.steps.get(x.node), x.dtype
        if step and step.operation == "cast":
            source = Traced(self, step.operands[0])
            if np.can_cast(source.dtype, dtype):
                return self._range_of(source)
        whole = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return self._ranges.get(x.node, whole)

    def _note(self, fault: Fault, *conditions: Any) -> None:
        """The present path meets `fault` where all the conditions hold."""
        if all(isinstance(each, Traced) or each for each in conditions):
            self._path.faults.append((fault, functools.reduce(np.logical_and, conditions)))

    def check_python(self, operator: str, operands: Sequence[Any], result: Traced) -> None:
        counted, self.operations = self.operations, 0  # the checks are not the user's operations
        first, last = operands[0], operands[-1]
        if operator == "invert" and result.dtype.kind == "b":
            refuse("take `~` as `not` for")
        if operator in ("truediv", "floordiv", "mod", "divmod"):
            self._note(_BY_ZERO, np.equal(last, 0))
        elif operator == "pow" and result.dtype.kind == "f":
            self._note(_BY_ZERO, np.equal(first, 0), np.less(last, 0))
            if np.result_type(getattr(last, "dtype", last)).kind == "f":
                self._note(_COMPLEX, np.less(first, 0), np.less(np.floor(last), last))
        elif operator in ("lshift", "rshift") and self._range_of(last)[0] < 0:
            self._note(_NEGATIVE_SHIFT, np.less(last, 0))
        if operator in _GROWING and result.dtype.kind in "iu":
            self._check_growth(operator, operands, result)
        self.operations = counted

    def _check_growth(self, name: str, operands: Sequence[Any], result: Traced) -> None:
        ranges, limits = list(map(self._range_of, operands)), np.iinfo(result.dtype)
        if name not in ("pow", "lshift") or 0 <= ranges[1][0] == ranges[1][1] < 64:
            extremes = [(low, min(max(low, 0), high), high) for low, high in ranges]
            values = list(itertools.starmap(_GROWING[name], itertools.product(*extremes)))
            if limits.min <= min(values) and max(values) <= limits.max:
                self._ranges[result.node] = min(values), max(values)
                return
        # A result that has wrapped lies a multiple of 2**64 away from its estimate in floats.
        floats = [Traced(self, self.node(x, dtypes.float32)) for x in (*operands, result)]
        self._note(_OVERFLOW, abs(_GROWING[name](*floats[:-1]) - floats[-1]) > 2.0**62)

    def _check_cast(self, x: Any, dtype: DType) -> None:
        if not isinstance(x, Traced) or dtype.kind not in "iu":
            return
        limits, self.operations = np.iinfo(dtype), 0
        if x.dtype.kind == "f":
            whole = np.trunc(x.astype(np.promote_types(x.dtype, dtypes.float32)))
            self._note(_OUT_OF_RANGE, ~((whole >= limits.min) & (whole < float(limits.max + 1))))
        elif x.dtype.kind in "iu":
            low, high = self._range_of(x)
            self._note(_OUT_OF_RANGE, low < limits.min and np.less(x, limits.min))
            self._note(_OUT_OF_RANGE, high > limits.max and np.greater(x, limits.max))

    def result_dtypes(self) -> list[DType]:
        """For each result, a dtype that holds it on every path."""
        return [result_dtype(*values) for values in zip(*(path.results for path in self._paths))]

    def _chosen(self, values: Sequence[Any], dtype: DType) -> int:
        """The node that has, for each element, the one of `values` that belongs to its path."""
        node = self.node(values[-1], dtype)
        for path, value in zip(self._paths[-2::-1], values[-2::-1]):
            holds = functools.reduce(
                functools.partial(self.build.test, "logical_and"), path.conditions
            )
            node = self.build.apply("where", holds, self.node(value, dtype), node)
        return node

    def merged(self, wanted: Sequence[DType]) -> tuple[list[int], int | None]:
        """The nodes of the results, and that of each element's fault, if there can be one."""
        if len(wanted) != self._count:
            raise ValueError(f"the function gives {self._count} results, but `otypes` does not")
        numbers = []
        for self._path in self._paths:  # noqa: B020 (the checks add to the present path)
            for x, dtype in zip(self._path.results, wanted):
                self._check_cast(x, dtype)
            node = self.node(0, dtypes.int8)
            for fault, condition in reversed(self._path.faults):
                own = self.node(FAULTS.index(fault) + 1, dtypes.int8)
                node = self.build.apply("where", self.node(condition, dtypes.bool_), own, node)
            numbers.append(Traced(self, node))
        columns = zip(*(path.results for path in self._paths))
        results = [self._chosen(values, dtype) for values, dtype in zip(columns, wanted)]
        can_fail = any(path.faults for path in self._paths)
        return results, self._chosen(numbers, dtypes.int8) if can_fail else None
