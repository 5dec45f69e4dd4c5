"""CuPy's results, where they differ from NumPy's in silence.

CuPy's arrays are our tensors, so a tensor cannot say whose rules hold. The code that uses it does.
`take_effect` wraps some methods of tensors, which then look at their caller wherever the two
libraries differ. A program that never calls it pays nothing.
"""

import functools
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._numpy import namespace as pt
from .._numpy.base import Tensor
from .._numpy.map.ufunc import Binary, Unary
from .._runtime import recording
from .._tensor.view import SCALAR_ACCESS
from ._modules import MODULES, Function, with_cupy_keywords

# A module shows whose rules it expects by holding one of these.
_CUPY: set[int] = set()
_NUMPY = {id(x) for name, x in sys.modules.copy().items() if name.startswith("portable_tensor")}
_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift"
# These give C order in CuPy, and the order of their operands in NumPy.
_IN_C_ORDER = (
    "all any argmax argmin clip conj cumprod cumsum max mean min prod round std sum var amax amin "
    "around concat concatenate dstack hstack nanmax nanmean nanmin nansum stack vstack where"
)


def _caller_expects_cupy() -> bool:
    """Whether CuPy's rules hold for the code that called this function's caller.

    They never do for our own code. Otherwise the nearest module on the stack that has imported
    either namespace decides.
    """
    frame = caller = sys._getframe(1).f_back
    while frame is not None:
        if frame.f_globals.get("__name__", "").partition(".")[0] != "portable_tensor":
            held = {*map(id, frame.f_globals.values())}
            if held & _CUPY or {"cupy", "portable_tensor.cupy"} & {*frame.f_code.co_names}:
                return True
            if held & _NUMPY:
                return False
        elif frame is caller:
            return False
        elif frame.f_globals["__name__"].endswith(".recorded_call"):
            recording.invalidate("its callers decide whether CuPy's rules or NumPy's hold")
        frame = frame.f_back
    return True


def _entries(key: Any) -> tuple[Any, ...]:
    return key if isinstance(key, tuple) else (key,)


def wrapped_indices(x: Tensor, key: Any) -> tuple[Any, ...]:
    """`key` with its arrays of integers brought into range. A plain integer stays as it is."""
    entries = [
        pt.asarray(each, device=x.device) if np.ndim(each) or isinstance(each, Tensor) else each
        for each in _entries(key)
    ]
    kinds = [each.dtype.kind if isinstance(each, Tensor) else "" for each in entries]
    widths = [
        each.ndim if kind == "b" else int(not (each is None or each is ... or type(each) is bool))
        for each, kind in zip(entries, kinds)
    ]
    axis = 0
    for place, (each, kind, width) in enumerate(zip(entries, kinds, widths)):
        if kind in ("i", "u") and 0 <= axis < x.ndim and x.shape[axis]:
            entries[place] = (each.astype(np.int64) % x.shape[axis])[...]
        axis += x.ndim - sum(widths) if each is ... else width
    return tuple(entries)


def _must_wrap_first(key: Any) -> bool:
    """A replay of `pt.jit` cannot catch the error of an index that is out of range."""
    return bool(recording.live()) and any(type(each) is Tensor for each in _entries(key))


def _indexing(plain: Function) -> Function:
    """An element is a view, a 0-d index gives a copy, and arrays of indices wrap around."""

    def getitem(x: Tensor, key: Any) -> Tensor:
        entries, integers, has_scalar = _entries(key), 0, False
        for each in entries:
            if type(each) is Tensor:
                has_scalar |= each.access in SCALAR_ACCESS
            elif type(each) is int or isinstance(each, np.integer):
                integers += 1
        is_element = integers == len(entries) == x.ndim
        if (is_element or has_scalar or x.access == "scalar") and _caller_expects_cupy():
            if x.access == "scalar":
                x.access = "write"
            if is_element:
                return plain(x, (*entries, ...))
            key = tuple(each[...] if type(each) is Tensor else each for each in entries)
        if _must_wrap_first(key) and _caller_expects_cupy():
            key = wrapped_indices(x, key)
        try:
            return plain(x, key)
        except IndexError:
            if not _caller_expects_cupy():
                raise
        return plain(x, wrapped_indices(x, key))

    return getitem


def _assigning(plain: Function) -> Function:
    def setitem(x: Tensor, key: Any, value: Any) -> None:
        if _must_wrap_first(key) and _caller_expects_cupy():
            key = wrapped_indices(x, key)
        try:
            return plain(x, key, value)
        except IndexError:  # Indices are checked before anything is written.
            if not _caller_expects_cupy():
                raise
        plain(x, wrapped_indices(x, key), value)

    return setitem


def _iterating(plain: Function) -> Function:
    return lambda x: (
        (x[place, ...] for place in range(len(x)))
        if x.ndim == 1 and _caller_expects_cupy()
        else plain(x)
    )


def _in_place(plain: Function) -> Function:
    """A result without axes is an array, so `total += 1` changes it for all who hold it."""

    def operator(x: Tensor, other: Any) -> Tensor:
        if x.access in SCALAR_ACCESS and _caller_expects_cupy():
            x.access = "write"
        return plain(x, other)

    return operator


def _in_c_order(plain: Function) -> Function:
    """A raw kernel sees only memory, so the order of a result is part of its meaning."""

    def ordered(*arguments: Any, **keywords: Any) -> Any:
        result = plain(*arguments, **keywords)
        if type(result) is not Tensor or len(result.layout.shape) < 2:
            return result
        if result.layout.is_contiguous("C") or keywords.get("order") or not _caller_expects_cupy():
            return result
        given = (*arguments, *_entries(keywords.get("out")))
        return result if any(result is each for each in given) else result.copy()

    return ordered


def _casting(plain: Function) -> Function:
    """A float beyond the range of a wide integer type becomes the nearer end of that range."""

    def astype(x: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
        result = plain(x, *arguments, **keywords)
        is_rounded = x.dtype.kind == "f" and result.dtype.kind in "iu" and result.itemsize >= 4
        if is_rounded and _caller_expects_cupy():
            limits, x = np.iinfo(result.dtype), pt.astype(x, np.promote_types(x.dtype, "f"))
            pt.copyto(result, result.dtype.type(limits.max), where=x >= float(limits.max + 1))
            pt.copyto(result, result.dtype.type(limits.min), where=x <= float(limits.min))
        return result

    return astype


def _with_keywords(plain: Function) -> Function:
    theirs = with_cupy_keywords(plain)
    return lambda *given, **named: (theirs if _caller_expects_cupy() else plain)(*given, **named)


def _attribute(name: str, value: Function) -> None:
    def getter(x: Tensor) -> Any:
        if _caller_expects_cupy():
            return value(x)
        raise AttributeError(f"'Tensor' object has no attribute {name!r}")

    setattr(Tensor, name, property(getter))


def take_effect() -> None:
    """Call this once, when all of CuPy's modules have been made."""
    _CUPY.update(map(id, MODULES.values()))
    _attribute("reduced_view", lambda x: x.view)
    # Libraries look for these two to tell a CuPy array. They lack the pointer that CUDA needs.
    _attribute("data", lambda x: SimpleNamespace(device=x.device))
    _attribute("__cuda_array_interface__", lambda x: {"shape": x.shape, "typestr": x.dtype.str})
    for owner, form, names, wrapper in (
        (Tensor, "__{}__", "getitem", _indexing),
        (Tensor, "__{}__", "setitem", _assigning),
        (Tensor, "__{}__", "iter", _iterating),
        (Tensor, "__i{}__", _BINARY, _in_place),
        (Tensor, "__r{}__", _BINARY, _in_c_order),
        (Tensor, "__{}__", f"{_BINARY} eq ne lt le gt ge neg pos abs invert", _in_c_order),
        (Tensor, "{}", "astype", _casting),
        (Tensor, "{}", "__init__ get put set take", _with_keywords),
        (Tensor, "{}", f"{_IN_C_ORDER} __array_ufunc__", _in_c_order),
        (MODULES["cupy"], "{}", _IN_C_ORDER, _in_c_order),
        (Unary, "{}", "__call__", _in_c_order),
        (Binary, "{}", "__call__", _in_c_order),
    ):
        for name in map(form.format, names.split()):
            if plain := getattr(owner, name, None):
                setattr(owner, name, functools.wraps(plain)(wrapper(plain)))
