"""Everything that a call under `pt.jit` can depend on: its arguments, and all that it can reach."""

import argparse
import collections
import enum
import functools
import hashlib
import random
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._numpy.base.tensor import Tensor
from .._tensor.storage import Storage
from .variables import variables_of

# Their functions and objects, and the standard library's, are taken to stay as they are.
_LIBRARIES = ("numpy", "scipy", "pyopencl", "portable_tensor")
# Except that these modules' objects hold tensors, or users' functions.
_WITH_STATE = (
    "portable_tensor._custom.vectorize",
    "portable_tensor._numpy.routines.stacking",
    "portable_tensor._packed",
    "portable_tensor.polynomial",
    "portable_tensor.sparse",
)
_UNSTEADY_MODULES = ("time", "datetime", "random", "secrets", "uuid", "numpy.random")
_MOST_PARTS = 100_000
_MISSING = object()


class Unsteady(Exception):
    """The call depends on something that can change without a sign."""


class _Same:
    """Stands for an object's identity, and keeps it from being reused."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


@functools.cache
def _is_library(module: str | None) -> bool:
    name = module or ""
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names:  # unless it is a user's own `wave.py`
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or file.startswith(sys.base_prefix)
    return package in _LIBRARIES and not name.startswith("portable_tensor._tools")


class Signature:
    """`parts` is equal for calls that make the same launches, on the buffers of `storages`."""

    def __init__(self, *roots: Any) -> None:
        self.parts: list[Any] = []
        self.tensors: list[Tensor] = []
        self.storages: dict[Storage, tuple[int, Tensor]] = {}  # a number, and its first tensor
        self._seen: dict[int, tuple[int, Any]] = {}
        try:
            self._items(roots)
        except RecursionError:
            raise Unsteady("what it reaches is nested too deeply") from None

    def _items(self, values: Any) -> None:
        parts = self.parts
        for value in values:
            kind: Any = type(value)
            if kind is Tensor:
                self._tensor(value)
            elif kind in _PLAIN:
                parts += kind, value
            elif kind is float:
                parts.append(value.hex())  # tells 0.0 from -0.0, and NaN equals itself
            elif id(value) in self._seen:
                parts += _MISSING, self._seen[id(value)][0]
            else:
                if kind is not tuple:  # which equal ones are one object is up to Python
                    self._seen[id(value)] = len(self._seen), value
                parts.append(kind)
                _reader_of(kind)(self, value)
        parts.append(None)
        if len(parts) > _MOST_PARTS:
            raise Unsteady("it reaches too many objects to watch")

    def _tensor(self, x: Tensor) -> None:
        storage, layout = x.storage, x.layout
        number, first = self.storages.setdefault(storage, (len(self.storages), x))
        # A write to a whole storage may use the gaps in it. A part may lie anywhere in its own.
        is_whole = layout == storage.layout and not x.offset and not storage.is_exported
        place = number, x.offset - first.offset, x.offset % 16, is_whole
        self.parts += x.device, layout, x.access, place
        self.tensors.append(x)

    def _by_identity(self, value: Any) -> None:
        self.parts.append(_Same(value))

    def _by_bytes(self, value: Any) -> None:
        array = np.asarray(value)
        if array.dtype.hasobject:
            self._items([array.shape, array.tolist()])
        else:
            digest = hashlib.blake2b(array.tobytes()).digest()
            self.parts += array.dtype, array.shape, array.strides, digest

    def _mapping(self, value: Any) -> None:
        self._items(value)
        self._items(value.values())

    def _object(self, value: Any) -> None:
        kind: Any = type(value)
        slots = _slots_of(kind)
        self._items([kind, getattr(value, "__dict__", None)])
        self._items([getattr(value, name, _MISSING) for name in slots])
        if isinstance(value, dict):
            self._mapping(value)
        elif isinstance(value, list | tuple | set):
            self._items(value)
        elif isinstance(value, int | float | str):
            self.parts.append(value)

    def _class(self, value: type) -> None:
        self.parts.append(value)
        for base in value.__mro__:
            if not _is_library(base.__module__):
                self._items([x for name, x in vars(base).items() if name not in _OF_EVERY_CLASS])

    def _module(self, value: types.ModuleType) -> None:
        if value.__name__ in _UNSTEADY_MODULES:
            raise Unsteady(f"it uses the module {value.__name__}")
        self.parts.append(value)
        if not _is_library(value.__name__):
            self._items([x for name, x in vars(value).items() if not name.startswith("__")])

    def _method(self, value: Any) -> None:
        owner = value.__self__
        if isinstance(value, types.MethodType):
            self._items([value.__func__, owner])
        else:
            self._items([value.__qualname__, owner])

    def _function(self, function: types.FunctionType) -> None:
        if _is_library(function.__globals__.get("__name__")):
            self.parts.append(function.__code__)
            if wrapped := vars(function).get("__wrapped__"):
                self._items([wrapped])
            else:
                self.parts.append(function)
            return
        self.parts.append(function.__code__)
        self._items([function.__defaults__, function.__kwdefaults__, vars(function) or None])
        self._items(_captured(function))

    def _refuse(self, value: Any) -> None:
        raise Unsteady(f"it uses a {type(value).__name__}, whose state cannot be watched")


def _captured(function: types.FunctionType) -> Iterator[Any]:
    """Of a module, only the attributes that the code names."""
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or ()))
    paths, assigned, imports, _ = variables_of(code)
    for name in imports:
        if name not in sys.modules:  # not yet, or it is relative
            raise Unsteady(f"it imports {name or 'a module'}")
        yield sys.modules[name]
    for is_global, name, attributes, is_tally in paths + assigned:
        if is_global:
            value = function.__globals__.get(name)
        elif name in cells:
            try:
                value = cells[name].cell_contents
            except ValueError:  # not assigned yet
                value = _MISSING
        else:  # a variable of the function's own
            continue
        for attribute in attributes:
            if isinstance(value, types.ModuleType) and value.__name__ not in _UNSTEADY_MODULES:
                value = getattr(value, attribute, value)
        if not (is_tally and _is_only_a_tally(value, attributes)):
            yield value


def _is_only_a_tally(value: Any, attributes: tuple[str, ...]) -> bool:
    if attributes == ("append",):
        return isinstance(value, list)
    entries = (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    )
    return all(type(each) is int for each in entries)


_PLAIN = frozenset({int, bool, str, bytes, type(None), type(...), range})
_OF_EVERY_CLASS = frozenset(
    "__module__ __doc__ __dict__ __weakref__ __annotations__ __dataclass_fields__ _abc_impl".split()  # noqa: SIM905
)


@functools.cache
def _slots_of(kind: type) -> list[str]:
    fields = (item for base in kind.__mro__ for item in vars(base).items())
    return [name for name, field in fields if isinstance(field, types.MemberDescriptorType)]


def _of(*names: str) -> Callable[[Signature, Any], None]:
    return lambda signature, value: signature._items([getattr(value, name) for name in names])


# The first that fits a library's type says how its values are read.
_READERS: list[tuple[Any, Callable[[Signature, Any], None]]] = [
    (Tensor, Signature._tensor),
    (tuple | list | collections.deque | set | frozenset, Signature._items),
    (dict | types.MappingProxyType, Signature._mapping),
    (np.ndarray | np.generic | complex | bytearray, Signature._by_bytes),
    (types.FunctionType, Signature._function),
    (types.MethodType | types.BuiltinMethodType, Signature._method),
    (types.ModuleType, Signature._module),
    (type, Signature._class),
    (slice, _of("start", "stop", "step")),
    (functools.partial, _of("func", "args", "keywords")),
    (property, _of("fget")),
    (staticmethod | classmethod, _of("__func__")),
    (types.SimpleNamespace | argparse.Namespace | np.poly1d, Signature._object),
    (np.random.Generator | np.random.RandomState | random.Random | Iterator, Signature._refuse),
]


@functools.lru_cache(maxsize=1024)
def _reader_of(kind: type) -> Callable[[Signature, Any], None]:
    if issubclass(kind, enum.Enum):
        return Signature._by_identity
    is_users = not _is_library(kind.__module__) and not issubclass(kind, type | np.ndarray)
    if is_users or kind.__module__.startswith(_WITH_STATE):
        return Signature._object
    fitting = (reader for kinds, reader in _READERS if issubclass(kind, kinds))
    return next(fitting, Signature._by_identity)
