"""`pt.vectorize`."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from .._core import dtypes
from .._core.dtypes import DType
from .._core.layout import broadcast_shapes
from .._core.promotion import default_float, implied_dtype
from .._engine.operations import Operation, operation_of
from .._numpy.base.apply import NEGATIVE_POWER
from .._numpy.base.copies import aligned
from .._numpy.base.expressions import defer
from .._numpy.base.host_steps import on_every_call
from .._numpy.base.tensor import Tensor, new_result
from .._numpy.routines.applying import apply_by_signature
from .._numpy.routines.operands import as_numbers
from .._runtime.device import Device
from .fingerprints import Changeable, fingerprint
from .graph import Node, are_alike, lowered
from .paths import Paths
from .traced import Traced

_MOST_PROGRAMS = 512


class _Trace(NamedTuple):
    results: list[Node]
    is_tuple: bool
    is_refused: Node | None  # holds where an integer has a negative power


class _Map(NamedTuple):
    operation: Operation
    leaves: list[Any]  # NumPy scalars, and the places of tensors
    dtype: DType


class _Program(NamedTuple):
    results: list[_Map]
    is_tuple: bool
    is_refused: _Map | None


_programs: dict[Hashable, _Program] = {}


def _traced(
    device: Device, call: Callable[..., Any], operands: Sequence[Node], wanted: Sequence[DType]
) -> _Trace:
    space, forms = Paths(device), set()  # whether a path gave a tuple, and how many results

    def run() -> tuple[Any, ...]:
        results = call(*(Traced(space, node) for node in operands))
        parts = results if isinstance(results, tuple) else (results,)
        forms.add((parts is results, len(parts)))
        return parts

    space.follow(run)
    (is_tuple, count), *others = forms
    if others or len(wanted) not in (0, count):
        raise ValueError(f"a path gives {count} results, but another path or `otypes` does not")
    results = [space.merged(place, wanted[place] if wanted else None) for place in range(count)]
    is_refused = space.merged(-1, dtypes.bool_) if space.has_powers else None
    return _Trace(results, is_tuple, is_refused)


def _widened(operand: Node) -> Node:
    """NumPy passes Python's numbers, which do not overflow in the middle of a function."""
    if operand.dtype == dtypes.float16:
        return operand.cast(dtypes.float32)
    is_narrow = operand.dtype.kind in "biu" and operand.dtype.itemsize < 8
    return operand.cast(dtypes.int64) if is_narrow else operand


def _as_map(root: Node) -> _Map:
    expression, leaves = lowered([root])
    return _Map(operation_of("vectorize", expression), leaves, root.dtype)


def _program(
    device: Device,
    call: Callable[..., Any],
    kinds: Sequence[DType],
    wanted: Sequence[DType],
    is_steady: bool,
) -> _Program:
    # A leaf holds its tensor's place, so that the program serves other tensors too.
    leaves = [Node(dtype, value=place) for place, dtype in enumerate(kinds)]
    operands = list(map(_widened, leaves))
    if not wanted and operands != leaves:
        wanted = [node.dtype for node in _traced(device, call, leaves, ()).results]
    results, is_tuple, is_refused = _traced(device, call, operands, wanted)
    again = () if is_steady else _traced(device, call, operands, wanted).results
    if not all(map(are_alike, results, again)):
        raise TypeError(
            "vectorize calls the function once for all elements, but its result changes from call "
            "to call: pass random numbers or a count as an operand"
        )
    check = _as_map(is_refused) if is_refused else None
    return _Program(list(map(_as_map, results)), is_tuple, check)


def _refuse_power(is_refused: Tensor) -> None:
    if is_refused.any():
        raise ValueError(NEGATIVE_POWER)


def _run(program: _Program, tensors: Sequence[Tensor]) -> Any:
    shape = broadcast_shapes(*(x.shape for x in tensors))

    def computed(each: _Map) -> Tensor:
        result = new_result(tensors[0].device, shape, each.dtype)
        arguments = [aligned(tensors[leaf]) if type(leaf) is int else leaf for leaf in each.leaves]
        defer(each.operation, arguments, result)
        return result

    if program.is_refused:
        on_every_call(_refuse_power, computed(program.is_refused))
    results = tuple(map(computed, program.results))
    return results if program.is_tuple else results[0]


class vectorize:
    """Turns a function of numbers into one kernel over broadcast tensors.

    The function is traced as in `for_each`. It may branch on its operands: it is called once for
    each path, and each element takes the result of its own. Integers and float16 are widened.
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
        device = tensors[0].device
        wanted = [
            implied_dtype(dtypes.float64, *tensors) if each is float else dtypes.normalise(each)
            for each in self.otypes or ()
        ]
        if self.signature is not None:
            return apply_by_signature(call, self.signature, tensors, wanted)
        kinds = [x.dtype for x in tensors]
        try:
            marks = fingerprint((self.pyfunc, *(given[key] for key in given if key not in keys)))
        except Changeable:
            return _run(_program(device, call, kinds, wanted, is_steady=False), tensors)
        key = device, default_float(), marks, *map(tuple, (given, keys, kinds, wanted))
        if not (program := _programs.get(key)):
            if len(_programs) >= _MOST_PROGRAMS:
                _programs.clear()
            program = _programs[key] = _program(device, call, kinds, wanted, is_steady=True)
        return _run(program, tensors)
