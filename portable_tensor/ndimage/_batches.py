"""Runs a function that was written for one window on many at once.

A `WindowBatch` is the stand-in for such a window. It holds a tensor of all the windows, and each
operation on it runs at once on that tensor, along the axes of a window alone.
"""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core import Shape
from .._custom.stand_ins import Batch, refuse, trace
from .._numpy.arrays.views import broadcast_to
from .._numpy.base import Tensor, as_tensor
from .._numpy.base.apply import apply
from .._runtime.device import Device

_STATISTICS = ("argmax", "argmin", "cumsum", "max", "mean", "min", "prod", "std", "sum", "var")
_METHODS = (*_STATISTICS, "all", "any")
_WITH_AN_AXIS = {
    *_METHODS,
    *(f"nan{name}" for name in (*_STATISTICS, "median", "percentile", "quantile")),
    *("amax", "amin", "argsort", "average", "count_nonzero", "cumprod", "diff", "median"),
    *("norm", "percentile", "ptp", "quantile", "sort"),
}
_ELEMENTWISE = {"clip", "isclose", "nan_to_num", "round", "where"}


class WindowBatch(Batch):
    """An array for each of many places. It hides the first axis of `values`, which counts them."""

    def __init__(self, values: Tensor) -> None:
        super().__init__(values)
        self.ndim = values.ndim - 1

    @property
    def shape(self) -> Shape:
        return self.values.shape[1:]

    @property
    def size(self) -> int:
        return self.values.size // len(self.values)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["WindowBatch"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> "WindowBatch":
        return WindowBatch(self.values[self._key(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.values[self._key(key)] = _aligned([value, self[key]])[0]

    def _key(self, key: Any) -> tuple[Any, ...]:
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, WindowBatch) for part in parts):
            refuse("index by")
        arrays = sum(np.ndim(part) > 0 for part in parts)
        if arrays and len(parts) > 2:  # NumPy could put their axes before the hidden one
            raise TypeError("a traced window takes arrays as indices on at most two axes")
        return (slice(None), *parts)

    def copy(self) -> "WindowBatch":
        return self.astype(self.dtype)

    def reshape(self, *shape: Any) -> "WindowBatch":
        return WindowBatch(self.values.reshape(len(self.values), *np.ravel(shape).tolist()))

    def ravel(self) -> "WindowBatch":
        return self.reshape(-1)

    def dot(self, other: Any) -> "WindowBatch":
        if self.ndim != 1 or np.ndim(other) != 1:
            raise TypeError("a traced window takes products of two vectors only")
        return np.sum(self * other)

    __matmul__ = __rmatmul__ = dot

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in (*_METHODS, "clip", "round"):
            raise AttributeError(f"a traced window has no attribute {name!r}")
        return lambda *arguments, **keywords: getattr(np, name)(self, *arguments, **keywords)

    def _apply(self, name: str, operands: Sequence[Any], power: str) -> "WindowBatch":
        """Makes our own element-wise functions take a batch."""
        return WindowBatch(apply(name, _aligned(operands), None, power))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if ufunc is np.matmul:
            return self.dot(inputs[inputs[0] is self])
        (out,) = keywords.pop("out", (None,))
        if method != "__call__" or keywords or ufunc.nout != 1:
            return NotImplemented
        result = WindowBatch(ufunc(*_aligned(inputs)))
        if out is None or not out.ndim:  # as with NumPy's scalars, `+=` makes a new value
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        name = function.__name__
        if name in ("ndim", "shape", "size"):
            return getattr(self, name)
        if name in ("dot", "inner"):
            return self.dot(arguments[arguments[0] is self])
        if name in ("copy", "ravel", "reshape"):
            return getattr(self, name)(*arguments[1:])
        if name in _ELEMENTWISE and (name != "where" or len(arguments) == 3):
            return WindowBatch(function(*_aligned(arguments), **keywords))
        if name not in _WITH_AN_AXIS or arguments[0] is not self:
            return NotImplemented
        signature = inspect.signature(function)
        given = signature.bind(*arguments, **keywords).arguments
        del given[next(iter(given))]
        axis = given.pop("axis", signature.parameters["axis"].default)
        if np.ndim(given.get("q", 0)) or any(isinstance(x, WindowBatch) for x in given.values()):
            return NotImplemented
        if axis is None:
            return WindowBatch(function(self.ravel().values, axis=1, **given))
        axes = tuple(each + 1 for each in normalize_axis_tuple(axis, self.ndim))
        return WindowBatch(function(self.values, axis=axes if np.ndim(axis) else axes[0], **given))


def _aligned(operands: Sequence[Any]) -> list[Any]:
    """`operands` with each batch as a tensor, so that the hidden axes broadcast together."""
    ndim = max(map(np.ndim, operands))
    return [
        x.values[(slice(None), *[None] * (ndim - x.ndim))] if isinstance(x, WindowBatch) else x
        for x in operands
    ]


def for_batches(
    function: Callable[..., Any], arguments: Iterable[Any], keywords: Mapping[str, Any] | None
) -> Callable[..., Any]:
    """Gives a tracer of `function` with its further arguments.

    The tracer takes `run`, which calls the function that it is given on batches, and returns a
    tensor. Python's `max` or our `median` becomes NumPy's.
    """
    if not callable(function):
        raise RuntimeError(f"function must be callable, not {type(function).__name__}")
    name, package = getattr(function, "__name__", ""), getattr(function, "__module__", "") or ""
    if name in _WITH_AN_AXIS and package.split(".")[0] in ("builtins", "portable_tensor"):
        function = getattr(np, name, None) or getattr(np.linalg, name)
    arguments, keywords = tuple(arguments), dict(keywords or {})

    def call(*batches: WindowBatch) -> Any:
        return function(*batches, *arguments, **keywords)

    roots = function, arguments, keywords
    are_equal = functools.partial(np.array_equal, equal_nan=True)
    return lambda run: trace("a generic filter", roots, lambda: run(call), None, are_equal)


def unbatched(result: Any, count: int, device: Device) -> Tensor:
    """The one number at each of `count` places."""
    if np.size(result) != 1:
        raise TypeError(f"function must return one number, not shape {np.shape(result)}")
    values = result.values if isinstance(result, WindowBatch) else as_tensor(result, device)
    return broadcast_to(values.reshape(-1), (count,)).copy()
