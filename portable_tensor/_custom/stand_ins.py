"""What all traces share: the bases of their stand-ins, and the way to run one.

A trace calls a user's function once, with a stand-in for the values of many elements. It is right
only if the function cannot tell the stand-in from a number, and would do the same at each call.
Where either may fail, `trace` raises TypeError, whatever the function does with exceptions.
"""

import functools
import sys
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .._core import DType, current_options, dtypes
from .._core.thread_variable import holding
from . import known
from .snapshot import Snapshot
from .updates import Update

Result = TypeVar("Result")

_PYTHON_TYPES = {"b": bool, "i": int, "u": int, "f": float, "c": complex}
# The errors that stand-ins have raised in the present trace.
_refusals: ContextVar[list[TypeError]] = ContextVar("refusals")


class StandIn:
    """A value that differs from one element to the next.

    A subclass says how it is held, and takes NumPy's operators from a further base class. If
    `is_python`, it stands for one of Python's own numbers, whose bools count as 0 and 1.
    """

    is_python = False
    dtype: DType
    ndim: int
    astype: Callable[..., Any]
    updates: Sequence[Update] = ()  # In `for_each`, these are the updates that it could be.

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this. Only the libraries that compute with a stand-in see its class."""
        caller = sys._getframe(1)
        module = caller.f_globals.get("__name__", "")
        is_inside = module.startswith(("numpy", "portable_tensor")) and known.is_library(module)
        if is_inside and caller.f_code.co_name != "isscalar":
            return type(self)
        if self.is_python:
            return _PYTHON_TYPES[self.dtype.kind]
        return np.ndarray if self.ndim else self.dtype.type

    def follow_python(self, operator: str, operands: tuple[Any, ...]) -> None:
        """Called on the result of an operator of Python's numbers, such as "add"."""
        self.is_python = True

    def __bool__(self) -> bool:
        refuse("branch on")

    def _convert(self, *arguments: object, **keywords: object) -> Any:
        refuse("convert")

    __array__: Callable[..., Any] = _convert
    __int__ = __float__ = __complex__ = __index__ = _convert
    __str__ = __repr__ = __format__ = _convert


class Batch(StandIn, NDArrayOperatorsMixin):
    """A stand-in that holds the values of all elements, and computes on them all at once."""

    def __init__(self, values: Any) -> None:
        self.values, self.dtype = values, values.dtype

    def astype(self, dtype: Any) -> Self:
        return self.following(self.values.astype(dtype), [self])

    def following(self, values: Any, operands: Sequence[Any]) -> Self:
        """The batch of `values`, which were computed from `operands`."""
        return type(self)(values)


class StandInArray:
    """What the function of `for_each` sees in place of an array with the layout of `like`."""

    def __init__(self, like: Any, read: Callable[..., Any], write: Callable[..., Any]) -> None:
        self.shape, self.dtype, self.ndim = like.shape, like.dtype, len(like.shape)
        self._read, self._write = read, write

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        return self._read(self._indices(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        self._write(self._indices(key), value)

    def _indices(self, key: Any) -> tuple[Any, ...]:
        indices, rank = key if isinstance(key, tuple) else (key,), self.ndim
        kinds = [getattr(index, "dtype", np.dtype(type(index))).kind for index in indices]
        if len(indices) != rank or not set(kinds) <= {"i", "u"}:
            raise IndexError(f"for_each takes one integer index for each of an array's {rank} axes")
        return indices


def refuse(attempt: str) -> NoReturn:
    error = TypeError(
        f"a traced value stands for many elements at once, so Python cannot {attempt} it: use "
        "`np.where(condition, a, b)`, NumPy's ufuncs and `astype`"
    )
    _refusals.get([]).append(error)
    raise error


def _is_python(x: Any) -> bool:
    return x.is_python if isinstance(x, StandIn) else type(x) in (bool, int, float, complex)


def _add_operator(name: str, form: str, counts_bools: bool) -> None:
    """`form` is "r" for the reflected operator, "i" for the one in place, or empty."""
    method = f"__{form}{name}__"

    def operator(*operands: Any) -> Any:
        is_python = all(map(_is_python, operands))
        if is_python and form == "i":
            return NotImplemented  # Python then makes a new value with the plain operator
        if is_python and counts_bools:
            operands = tuple(
                x.astype(dtypes.int64) if isinstance(x, StandIn) and x.dtype.kind == "b" else x
                for x in operands
            )
        result = getattr(super(StandIn, operands[0]), method)(*operands[1:])
        if is_python:
            for part in result if type(result) is tuple else [result]:
                part.follow_python(name, operands[:: -1 if form else 1])
        return result

    setattr(StandIn, method, operator)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift"):
    for _form in ("", "r", "i"):
        _add_operator(_name, _form, True)
for _name in ("and", "or", "xor"):
    for _form in ("", "r", "i"):
        _add_operator(_name, _form, False)
for _name in ("neg", "pos", "abs", "divmod"):
    _add_operator(_name, "", True)
for _name in ("invert", "eq", "ne", "lt", "le", "gt", "ge"):
    _add_operator(_name, "", False)
StandIn.__hash__ = None  # type: ignore[assignment,method-assign]


def _require_traceable(tool: str, snapshot: Snapshot) -> None:
    for function, uses in snapshot.functions:
        path = function.__code__.co_filename
        # Another installed package may be reached through an object that only gives a constant.
        first = snapshot.functions[0][0]
        package, own = (str(x.__globals__.get("__name__")).split(".")[0] for x in (function, first))
        if uses.untraceable and (package == own or "site-packages" not in path):
            line, what = uses.untraceable[0]
            raise TypeError(f"{tool} cannot trace line {line} of {path}, which {what}")


def _guarded(run: Callable[[], Result]) -> Result:
    with holding(_refusals, refusals := list[TypeError]()):
        result = run()
    if refusals:  # something has caught it
        raise refusals[0]
    return result


@functools.lru_cache(maxsize=1024)
def _cache_entry(key: Hashable) -> list[Any]:
    """Empty until a trace is put in."""
    return []


def trace(
    tool: str,
    roots: tuple[Any, ...],
    run: Callable[[], Result],
    key: Hashable = None,
    are_equal: Callable[[Result, Result], Any] | None = None,
) -> Result:
    """Return `run()`, which calls the user's function. `roots` are it and its plain arguments.

    With a `key` for all else that `run` depends on, the result of steady roots is reused.
    With `are_equal`, a function whose result may change from call to call is refused.
    """
    snapshot = Snapshot(roots, is_complete=True)
    entry = []
    if key is not None and not (snapshot.reason or snapshot.source or snapshot.storages):
        entry = _cache_entry((tool, key, current_options(), *snapshot.parts))
    if entry:
        return entry[0]
    _require_traceable(tool, snapshot)
    result = _guarded(run)
    if not (snapshot.reason or snapshot.source) and snapshot.is_current():
        entry.append(result)
    elif are_equal:
        between = Snapshot(roots, is_complete=True)  # the first call may have filled a cache
        if snapshot.source or not are_equal(result, _guarded(run)) or not between.is_current():
            cause = f"it uses {snapshot.source}, which" if snapshot.source else "what it does"
            raise TypeError(
                f"{tool} calls the function once for all elements, but {cause} changes from call "
                "to call: pass random numbers or a count as an operand"
            )
    return result
