"""A snapshot of all the Python state that a piece of code can reach.

`Snapshot` takes some values, usually a function and its arguments. It follows containers, the
variables that functions name, and those attributes of objects that any reached code names. It gives
a hashable key, the tensors that it met, and the first thing that it does not know to be steady.

If there is no such thing, then equal keys mean that the code does the same, apart from the values
in its tensors. If a run also leaves the snapshot as it was, that run had no effect but on tensors.
"""

import argparse
import collections
import collections.abc
import contextlib
import dataclasses
import enum
import functools
import hashlib
import itertools
import re
import struct
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np

from .._engine.fuse import fuse
from .._numpy.base.tensor import Tensor
from .._numpy.map.ufunc import Ufunc
from .._runtime.device import Device
from .._tensor.storage import Storage
from ..random import Generator, Philox, RandomState
from . import known
from .bytecode import TEXT_METHODS, Uses, uses_of, with_inner_code
from .kernel import Kernel

_MOST_PARTS = 100_000
_IMMUTABLE_TYPE = 1 << 8  # a flag that only classes written in C have
_MISSING = object()  # stands for a variable without a value, and marks references in the key
EMPTY_CELL = types.CellType()  # equals any other without a value
_bits_of = struct.Struct("d").pack  # tells 0.0 from -0.0, and a NaN equals itself

_NAMES_AN_ATTRIBUTE = re.compile(r"{[^}:]*\.").search  # as "{0.step}" does
_CACHED_FUNCTION = type(functools.cache(abs))
_ATOMS = frozenset({int, bool, str, bytes, type(None), type(...)})
_CONSTRUCTORS = frozenset({"__new__", "__init__", "__post_init__", "__del__", "_missing_"})
# Python calls other special methods unasked. These run only if the code names or implies them.
_ON_REQUEST = (_CONSTRUCTORS | TEXT_METHODS).union(
    "__enter__ __exit__ __copy__ __deepcopy__ __reduce__ __reduce_ex__ __getstate__ __setstate__ "  # noqa: SIM905
    "__getnewargs__ __replace__ __dir__ __init_subclass__ __annotate__ __annotate_func__ __dict__ "
    "__weakref__ __doc__ __module__".split()
)
# Libraries look for these on any object that they are given.
_PROTOCOLS = frozenset(
    "__array_interface__ __array_struct__ __array_priority__ dtype keys matmat matvec ndim "  # noqa: SIM905
    "rmatmat rmatvec shape size toarray".split()
)
_IMPLIED = {id(type): _CONSTRUCTORS, **dict.fromkeys(map(id, (str, repr, format)), TEXT_METHODS)}
# The code of the decorators that only call the function in `__wrapped__`.
WRAPPERS = {fuse(abs).__code__, np.errstate()(abs).__code__}


class _Stop(Exception):
    """Ends the walk early."""


class Snapshot:
    """`attributes` may be those of an earlier snapshot, which only saves a second walk.

    The walk ends at the first unsteady thing, unless `is_complete`.
    """

    def __init__(
        self,
        roots: tuple[Any, ...],
        attributes: frozenset[str] = frozenset(),
        is_complete: bool = False,
    ) -> None:
        self._roots, self._is_complete = roots, is_complete
        self.attributes = attributes or _PROTOCOLS
        self.reason = ""  # why the code is not known to be steady
        self.is_lasting = True  # whether a later call is likely to have that reason too
        self.source = ""  # an iterator, a clock or random numbers that the code reaches
        self._must_repeat = True
        try:
            while self._must_repeat:
                self._walk()
        except _Stop:
            pass
        except Exception as error:  # such as objects nested too deeply, or changed by a thread
            self.reason = self.reason or f"it cannot be inspected ({error!r})"

    def _walk(self) -> None:
        self.parts: list[Any] = []  # the key
        self.objects: list[Any] = []  # all whose identity matters, in the order of the walk
        self.storages: dict[Storage, tuple[int, Tensor]] = {}  # a number, and its first tensor
        self.functions: list[tuple[types.FunctionType, Uses]] = []  # those that were inspected
        self._numbers: dict[int, int] = {}  # places in `objects`, by id
        self._classes: set[tuple[type, bool]] = set()
        self._arrays: dict[int, tuple[int, int]] = {}  # a number and an address, for each memory
        self._must_repeat = self._has_chosen = False
        self._add(self._roots)
        # What a view was cut from is no part of the key.
        if not self.attributes.isdisjoint(("base", "owndata", "setflags", "flags")) and any(
            type(x) in (Tensor, np.ndarray) and x.base is not None for x in self.objects
        ):
            self._refuse("it may use the `base` or the `flags` of a view")
        if not self.attributes.isdisjoint(("format", "format_map")):
            self._use(TEXT_METHODS)
            constants = (x for code in self.codes() for x in code.co_consts)
            if any(type(x) is str and _NAMES_AN_ATTRIBUTE(x) for x in (*self.parts, *constants)):
                self._refuse("it may take an attribute through `format`")

    def codes(self) -> list[types.CodeType]:
        """All that was inspected."""
        return [code for f, _ in self.functions for code in with_inner_code(f.__code__)]

    def is_current(self) -> bool:
        """Whether all is still as it was, down to which objects stand where."""
        now = Snapshot(self._roots, self.attributes, self._is_complete)
        old, new = ((x.reason, x.parts, x._numbers, [*x.storages]) for x in (self, now))
        return old == new

    def _refuse(self, reason: str, is_lasting: bool = True) -> None:
        if not self.reason:
            self.reason, self.is_lasting = reason, is_lasting
        if not self._is_complete:
            raise _Stop

    def _unknown(self, value: Any) -> None:
        is_named = callable(value) and hasattr(value, "__qualname__")
        named = value if is_named else type(value)
        module = str(getattr(named, "__module__", None) or "builtins")
        name = f"{module}.{named.__qualname__}".removeprefix("builtins.")
        name = name if is_named else f"an object of type {name}"
        if known.is_changing(module) or (
            issubclass(type(value), collections.abc.Iterator) and not hasattr(named, "fileno")
        ):
            self.source = name
        self._refuse(f"it uses {name}, which is not known to be steady")
        if type(value) is _CACHED_FUNCTION:  # a trace must still see what the function does
            self._add([value.__wrapped__])

    def _use(self, attributes: frozenset[str]) -> None:
        """From now on, follow these attributes too."""
        if not attributes <= self.attributes:
            self.attributes |= attributes
            self._must_repeat |= self._has_chosen

    def _add(self, values: Iterable[Any]) -> None:
        parts, numbers = self.parts, self._numbers
        for value in values:
            kind: Any = type(value)
            if kind in _ATOMS:
                parts += kind, value
            elif kind is float:
                parts += kind, _bits_of(value)
            elif kind is tuple:  # which equal tuples are one object is up to Python
                parts.append(kind)
                self._add(value)
            elif (key := id(value)) in numbers:
                parts += _MISSING, numbers[key]
            elif key in known.STEADY:
                parts += _MISSING, None, key
                if key in _IMPLIED:
                    self._use(_IMPLIED[key])
            else:
                if kind is not Tensor and issubclass(kind, Tensor):
                    value.layout  # noqa: B018 (this makes a masked value a plain tensor)
                    kind = type(value)
                read, is_value = (Snapshot._tensor, False) if kind is Tensor else _reader_of(kind)
                if not is_value:
                    numbers[key] = len(numbers)
                    self.objects.append(value)
                parts.append(kind)
                read(self, value)
        parts.append(None)
        if len(parts) > _MOST_PARTS:
            self._refuse("it reaches too many objects to watch")
            raise _Stop

    def _add_named(self, members: dict[str, Any]) -> None:
        self.parts += members
        self._add(members.values())

    def _add_used(self, members: dict[str, Any]) -> None:
        self._has_chosen, used = True, self.attributes
        self._add_named({name: x for name, x in members.items() if name in used})

    def _tensor(self, x: Tensor) -> None:
        storage, layout = x.storage, x.layout
        number, first = self.storages.setdefault(storage, (len(self.storages), x))
        # A write to a whole storage may use the gaps in it. A part may lie anywhere in its own.
        is_whole = layout == storage.layout and not x.offset and not storage.is_exported
        place = number, x.offset - first.offset, x.offset % 16, is_whole
        self.parts += x.device, layout, x.access, place

    def _array(self, array: np.ndarray) -> None:
        if array.dtype.hasobject:
            return self._refuse("it uses a NumPy array of objects")
        address, owner = array.__array_interface__["data"][0], array
        while getattr(owner, "base", None) is not None:
            owner = owner.base  # type: ignore[assignment]
        number, first = self._arrays.setdefault(id(owner), (len(self._arrays), address))
        self.parts += array.dtype, array.shape, array.strides, array.flags.writeable
        self.parts += number, address - first, hashlib.blake2b(array.tobytes()).digest()

    def _number(self, value: Any) -> None:
        self.parts.append((np.asarray(value).dtype, np.asarray(value).tobytes()))

    def _container(self, value: Any) -> None:
        self._add(_CONTENTS[type(value)](value))

    def _itself(self, value: Any) -> None:
        self.parts.append(value)

    def _itself_and_attributes(self, value: Any) -> None:
        """For a library's object, on which users can still set attributes of their own."""
        self.parts.append(value)
        self._add_used({name: x for name, x in vars(value).items() if name[0] != "_"})

    def _generator(self, value: Any) -> None:
        """A replay draws from the generator that was recorded, wherever its streams then stand."""
        self.source = "a generator of pt.random"
        self._itself_and_attributes(value)

    def _ufunc(self, value: np.ufunc) -> None:
        if all("O" in loop for loop in value.types):  # `frompyfunc` hides a Python function in it
            self._unknown(value)
        self.parts.append(value)

    def _module(self, module: types.ModuleType) -> None:
        members, self._has_chosen = vars(module), True
        self.parts.append(module)
        self._add_named({name: members[name] for name in self.attributes if name in members})
        if module is not np and not known.is_ours(module.__name__):
            self._add([members.get("__getattr__")])

    def _builtin(self, method: Any) -> None:
        """A method written in C. It is as steady as its object, and its name, are."""
        owner = method.__self__ if hasattr(method, "__self__") else method.__objclass__
        if owner is None or type(owner) is types.ModuleType:
            self._unknown(method)
        elif not known.is_steady_attribute(method.__name__):
            self._refuse(f"it uses the method `{method.__name__}`")
        self._add([method.__name__, owner])

    def _function(self, function: types.FunctionType) -> None:
        code, variables = function.__code__, function.__globals__
        builtins = cast(Any, function).__builtins__  # mypy's cache forgets this attribute.
        if known.is_library(module := variables.get("__name__") or ""):
            if code in WRAPPERS:
                self._add_used(vars(function))
                return self._add([code.co_name, vars(function).get("__wrapped__")])
            if not known.is_steady_function(function):
                return self._unknown(function)
            if known.is_changing(module):
                self.source = "a generator of pt.random"
            return self._itself_and_attributes(function)
        uses = uses_of(code)
        self.parts.append(code)
        self.functions.append((function, uses))
        for line, what in uses.unsteady:
            self._refuse(f"line {line} of {code.co_filename} {what}")
        for name in _unsteady_among(uses.attributes):
            self._refuse(f"{code.co_name} uses the attribute `{name}`")
        self._use(uses.attributes.union(_CONSTRUCTORS if "__class__" in uses.attributes else ()))
        values: list[Any] = [function.__name__, function.__defaults__, function.__kwdefaults__]
        for name in uses.imports:
            if name not in sys.modules:
                self._refuse(f"it imports {name}", is_lasting=False)
            values.append(sys.modules.get(name))
        for is_global, name, taken in uses.variables:
            if is_global:
                value = variables.get(name, _MISSING)
                value = builtins.get(name, value) if value is _MISSING else value
            elif name in code.co_freevars:
                cell = function.__closure__[code.co_freevars.index(name)]  # type: ignore[index]
                value = _MISSING if cell == EMPTY_CELL else cell.cell_contents
            else:  # a variable of the function's own
                continue
            # Of `np.pi` only the number is reached, and not the rest of NumPy.
            for attribute in taken:
                if type(value) is not types.ModuleType or attribute not in vars(value):
                    break
                value = vars(value)[attribute]
            values.append(value)
        self._add(values)
        if vars(function):
            self._add_used(vars(function))

    def _class(self, kind: Any, can_be_called: bool = True) -> None:
        """Constructors matter only if the code has the class itself, and not just an instance."""
        if (kind, can_be_called) in self._classes:
            return
        self._classes.add((kind, can_be_called))
        self.parts.append(kind)
        if type(kind) not in known.METACLASSES:
            return self._unknown(kind)
        is_whole = any(known.is_ours(base.__module__) for base in kind.__mro__)
        for base in kind.__mro__:
            is_listed = base in known.BASES or (can_be_called and id(base) in known.STEADY)
            if is_listed or known.is_ours(base.__module__):
                continue
            members, self._has_chosen = vars(base), True
            if _is_opaque(base):
                return self._unknown(base)
            used = self.attributes | _CONSTRUCTORS if can_be_called else self.attributes
            chosen = {
                name: x
                for name, x in members.items()
                if (name in used or _is_called_unasked(name, x, is_whole)) and not _is_generated(x)
            }
            if "__exit__" in chosen:
                self._refuse(f"the `__exit__` of {base.__name__} may catch exceptions")
            self._add_named(chosen)
            if any(type(x) is classmethod for x in chosen.values()):
                self._use(_CONSTRUCTORS)
            if "__init__" in used:
                self._add([members.get("_field_defaults")])
                for field in members.get("__dataclass_fields__", {}).values():
                    made = field.default, field.default_factory
                    self._add(x for x in made if x is not dataclasses.MISSING)
        if can_be_called and issubclass(kind, enum.Enum):
            self._add(kind.__members__.values())

    def _object(self, value: Any) -> None:
        kind: Any = type(value)
        has_dict, slots, contents, is_whole = _structure_of(kind)
        self._class(kind, can_be_called=False)
        members = dict(object.__getattribute__(value, "__dict__")) if has_dict else {}
        for name, slot in slots:
            with contextlib.suppress(AttributeError):
                members[name] = slot.__get__(value)
        if is_whole:
            self._add_named({name: x for name, x in members.items() if name[:2] != "__"})
        else:
            self._add_used(members)
        if contents:
            self._add(contents(value))


@functools.lru_cache(maxsize=4096)
def _unsteady_among(attributes: frozenset[str]) -> list[str]:
    return sorted(name for name in attributes if not known.is_steady_attribute(name))


def _is_opaque(kind: type) -> bool:
    """Whether the class is a library's or is compiled, so that it may hide state."""
    is_compiled = type(vars(kind).get("__new__")) is types.BuiltinFunctionType
    is_compiled |= bool(kind.__flags__ & _IMMUTABLE_TYPE)
    return is_compiled or known.is_library(kind.__module__)


def _is_called_unasked(name: str, member: Any, is_whole: bool) -> bool:
    """Whether Python, or if `is_whole` a base class of ours, may call this member of a class."""
    if name[:2] != "__" or name[-2:] != "__":
        return is_whole and name != "_abc_impl"
    return name not in _ON_REQUEST and (callable(member) or hasattr(type(member), "__get__"))


def _is_generated(member: Any) -> bool:
    """Whether the standard library wrote this member of a dataclass, a named tuple or an enum.

    Those only read and write the fields, which the snapshot has.
    """
    if type(member) in (classmethod, staticmethod):
        member = member.__func__
    if type(member) is not types.FunctionType:
        return type(member) in _FIELD_TYPES and not getattr(member, "fget", None)
    module = member.__globals__.get("__name__") or ""
    if module in ("dataclasses", "reprlib"):  # they wrap `__repr__`
        return _is_generated(vars(member).get("__wrapped__"))
    is_of_dataclass = member.__code__.co_qualname.startswith("__create_fn__.")
    is_of_tuple = module.startswith(("collections", "namedtuple_"))
    return is_of_dataclass or (is_of_tuple and member.__name__ in dir(_Pair)) or module == "enum"


_Pair = collections.namedtuple("_Pair", "first second")
_FIELD_TYPES = (types.MemberDescriptorType, type(_Pair.first), enum.property)


def _pairs(items: Any) -> Callable[[Any], Iterable[Any]]:
    return lambda mapping: itertools.chain.from_iterable(items(mapping))


# What each container holds. These bypass the methods of a user's subclass.
_CONTENTS: dict[type, Callable[[Any], Iterable[Any]]] = {
    **{kind: kind.__iter__ for kind in (tuple, list, set, frozenset)},
    **{kind: kind.__getnewargs__ for kind in (int, float, str)},
    dict: _pairs(dict.items),
    collections.OrderedDict: _pairs(collections.OrderedDict.items),
    collections.deque: lambda x: [x.maxlen, *collections.deque.__iter__(x)],
    collections.defaultdict: lambda x: [x.default_factory, *dict.items(x)],
}


@functools.lru_cache(maxsize=1024)
def _structure_of(kind: Any) -> tuple[bool, list[tuple[str, Any]], Any, bool]:
    """Whether instances have a dict, their slots, the reader of their contents, and whether
    code that is not inspected may read any of their attributes."""
    members = (x for base in reversed(kind.__mro__) for x in vars(base).items())
    slots = [x for x in members if type(x[1]) is types.MemberDescriptorType and x[0] != "__dict__"]
    contents = next((_CONTENTS[base] for base in kind.__mro__ if base in _CONTENTS), None)
    is_whole = issubclass(kind, types.SimpleNamespace | argparse.Namespace | enum.Enum)
    is_whole |= any(known.is_ours(base.__module__) for base in kind.__mro__)
    is_whole |= dataclasses.is_dataclass(kind)
    return any("__dict__" in vars(base) for base in kind.__mro__), slots, contents, is_whole


Reader = Callable[[Snapshot, Any], None]


def _fields(*names: str) -> Reader:
    return lambda snapshot, value: snapshot._add([getattr(value, name) for name in names])


# For objects that never change, and whose identity means nothing.
_VALUE_READERS: dict[Any, Reader] = {
    **dict.fromkeys({complex, *np.sctypeDict.values()} - {np.void, np.object_}, Snapshot._number),
    **dict.fromkeys((slice, range), _fields("start", "stop", "step")),
    frozenset: Snapshot._container,
}
_READERS: dict[Any, Reader] = {
    **dict.fromkeys((list, dict, set), Snapshot._container),
    object: lambda snapshot, value: None,
    np.ndarray: Snapshot._array,
    np.ufunc: Snapshot._ufunc,
    np.poly1d: _fields("coeffs", "variable"),
    types.FunctionType: Snapshot._function,
    types.ModuleType: Snapshot._module,
    types.MethodType: _fields("__func__", "__self__"),
    **dict.fromkeys((types.BuiltinMethodType, types.MethodDescriptorType), Snapshot._builtin),
    **dict.fromkeys((types.MethodWrapperType, types.WrapperDescriptorType), Snapshot._builtin),
    types.UnionType: _fields("__args__"),
    types.GenericAlias: _fields("__origin__"),
    functools.partial: _fields("func", "args", "keywords"),
    functools.cached_property: _fields("func"),
    property: _fields("fget", "fset", "fdel"),
    **dict.fromkeys((staticmethod, classmethod), _fields("__func__")),
    Device: Snapshot._itself,
    Kernel: Snapshot._itself_and_attributes,
}


@functools.lru_cache(maxsize=1024)
def _reader_of(kind: type) -> tuple[Reader, bool]:
    """How to read an instance, and whether it is a value without an identity."""
    if kind in _VALUE_READERS or issubclass(kind, np.dtype):
        return _VALUE_READERS.get(kind, Snapshot._itself), True
    if kind in _READERS:
        return _READERS[kind], False
    if issubclass(kind, type):
        return Snapshot._class, False
    if known.is_ours(kind.__module__) and issubclass(kind, Ufunc):
        return Snapshot._itself, False
    if known.is_ours(kind.__module__) and issubclass(kind, Generator | RandomState | Philox):
        return Snapshot._generator, False
    if kind in known.BASES or known.is_ours(kind.__module__) or not _is_opaque(kind):
        return Snapshot._object, False
    return Snapshot._unknown, False
