"""`pt.vectorize`, which turns a function of numbers into an element-wise operation.

It takes the function and the operands' dtypes, and traces each path through it. The results go to
the engine like those of any ufunc. They are NumPy's values, or the call raises an error.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import DType, broadcast_shapes, dtypes, implied_dtype
from .._engine.operations import Operation, operation_of
from .._numpy.base import Tensor, aligned, new_result, on_every_call
from .._numpy.base.expressions import defer
from .._numpy.routines.applying import apply_by_signature
from .._numpy.routines.operands import as_numbers
from .paths import FAULTS, PathTracer
from .stand_ins import trace


class _TracedResult(NamedTuple):
    operation: Operation
    sources: list[Any]  # NumPy scalars, and the places of tensors among the operands
    dtype: DType


class _TracedFunction(NamedTuple):
    results: list[_TracedResult]
    is_tuple: bool
    faults: _TracedResult | None  # For each element, this has 0 or the number of NumPy's error.

    def content(self) -> list[Any]:
        """Equal for traces that compute the same."""
        return [
            (each.operation.expression, [np.asarray(x).tobytes() for x in each.sources])
            for each in self.results
        ]


def _traced(
    call: Callable[..., Any], kinds: Sequence[DType], wanted: Sequence[DType]
) -> _TracedFunction:
    # NumPy finds the dtypes by a call with its own scalars, and the values with Python's numbers.
    if not wanted:
        wanted = PathTracer(call, kinds, as_python=False).result_dtypes()
    tracer = PathTracer(call, kinds, as_python=True)
    results, faults = tracer.merged(wanted)

    def output(node: int) -> _TracedResult:
        expression, sources = tracer.lowered([node])
        return _TracedResult(
            operation_of("vectorize", expression), sources, expression.result_dtypes[0]
        )

    return _TracedFunction(
        list(map(output, results)), tracer.is_tuple, None if faults is None else output(faults)
    )


def _raise_any(faults: Tensor) -> None:
    if faults.size and (number := faults.max().item()):
        error, message = FAULTS[number - 1]
        raise error(f"vectorize: {message}")


def _run(outputs: _TracedFunction, tensors: Sequence[Tensor]) -> Any:
    shape = broadcast_shapes(*(x.shape for x in tensors))

    def computed(each: _TracedResult) -> Tensor:
        result = new_result(tensors[0].device, shape, each.dtype)
        arguments = [aligned(tensors[x]) if type(x) is int else x for x in each.sources]
        defer(each.operation, arguments, result)
        return result

    if outputs.faults:
        on_every_call(_raise_any, computed(outputs.faults))
    results = tuple(map(computed, outputs.results))
    return results if outputs.is_tuple else results[0]


class vectorize:
    """Turns a function of numbers into one kernel over broadcast tensors.

    The function is traced as in `for_each`. It may branch on its operands: it is called once for
    each path, and each element takes the result of its own. Operands act as Python's numbers,
    as in NumPy, so a division by zero or an integer that does not fit raises an error.
    `otypes` gives the results' dtypes. `excluded` names the arguments, by place or by keyword, that
    are passed as they are. Without `pyfunc`, this is a decorator.

    With a `signature` such as "(m,n),(n)->(m)" nothing is traced: a loop in Python calls the
    function on tensors with those last axes.
    """

    def __new__(cls, pyfunc: Callable[..., Any] | None = None, *rest: Any, **named: Any) -> Any:
        return functools.partial(cls, **named) if pyfunc is None and named else super().__new__(cls)

    def __init__(
        self,
        pyfunc: Callable[..., Any],
        otypes: Iterable[Any] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if not callable(pyfunc):
            raise TypeError(f"vectorize needs a function, not {type(pyfunc).__name__}")
        functools.update_wrapper(self, pyfunc, updated=())
        self.__doc__ = doc or self.__doc__
        self.pyfunc, self.excluded = pyfunc, set(excluded or ())
        self.signature = signature
        self.otypes = None if otypes is None else list(otypes)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        given: dict[Any, Any] = {**dict(enumerate(arguments)), **keywords}
        keys = [key for key in given if key not in self.excluded]

        def call(*operands: Any) -> Any:
            named = given | dict(zip(keys, operands))
            return self.pyfunc(*[named.pop(place) for place in range(len(arguments))], **named)

        if not keys:
            return call()
        tensors = as_numbers("vectorize", *map(given.get, keys))
        wanted = [
            implied_dtype(dtypes.float64, *tensors) if x is float else dtypes.normalise(x)
            for x in self.otypes or ()
        ]
        if self.signature is not None:
            return apply_by_signature(call, self.signature, tensors, wanted)
        kinds = [x.dtype for x in tensors]
        outputs = trace(
            "vectorize",
            (self.pyfunc, *(given[key] for key in given if key not in keys)),
            lambda: _traced(call, kinds, wanted),
            tuple(map(tuple, (given, keys, kinds, wanted))),
            lambda first, second: first.content() == second.content(),
        )
        return _run(outputs, tensors)
