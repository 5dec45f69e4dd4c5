"""`pt.jit`."""

import functools
import threading
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from .._core.layout import Layout
from .._core.options import current_options
from .._engine.fuse import fuse
from .._numpy.base.tensor import Tensor
from .._runtime import recording, selection
from .._runtime.deferred import flush_every_device
from .._runtime.programs.program import Program
from .signature import Signature, Unsteady

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# For each function. A launch counts as 1 KiB, beside the constants that were uploaded.
_MOST_RECORDINGS, _MOST_BYTES = 32, 2**29
# A first call often fills a cache, and the next can then be recorded.
_FAILURES_BEFORE_WARNING = 3
_CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)


class _Given(NamedTuple):
    """A result that is one of the signature's tensors."""

    number: int


class _Viewed(NamedTuple):
    """A result that is a new tensor. The inputs' storages are numbered first."""

    storage: int
    offset: int
    device: Any
    layout: Layout
    access: Any


def _mapped(function: Callable[[Any], Any], tree: Any) -> Any:
    kind = type(tree)
    if kind is dict:
        return {key: _mapped(function, value) for key, value in tree.items()}
    if kind in (list, tuple):
        return kind([_mapped(function, each) for each in tree])
    if hasattr(kind, "_make") and kind not in (_Given, _Viewed):
        return kind._make([_mapped(function, each) for each in tree])
    return function(tree)


class _Recorded:
    def __init__(self, recorded: recording.Recording, signature: Signature, result: Any) -> None:
        given = {id(x): number for number, x in enumerate(signature.tensors)}
        storages = {storage: number for storage, (number, _) in signature.storages.items()}

        devices = {}

        def described(x: Any) -> Any:
            if isinstance(x, _CONSTANTS):
                return x
            if not isinstance(x, Tensor):
                raise Unsteady(f"it returns a {type(x).__name__}")
            if id(x) in given:
                return _Given(given[id(x)])
            x.buffer  # noqa: B018 (a result that nothing wrote has none yet)
            devices[x.storage] = x.device
            number = storages.setdefault(x.storage, len(storages))
            return _Viewed(number, x.offset, x.device, x.layout, x.access)

        self._result = _mapped(described, result)
        self._starts = [first.offset for _, first in signature.storages.values()]
        fresh = list(storages)[len(self._starts) :]
        self._fresh = [(devices[x], x.layout, x.nbytes) for x in fresh]
        instructions = recorded.instructions([x.buffer for x in fresh])
        if recorded.flaw:
            raise Unsteady(recorded.flaw)
        self._program = Program(instructions)
        self.nbytes = 1024 * len(instructions) + self._program.kept_bytes

    def __call__(self, signature: Signature) -> Any:
        storages, firsts = list(signature.storages), [x for _, x in signature.storages.values()]
        shifts = [x.offset - start for x, start in zip(firsts, self._starts)]
        fresh = [Tensor.allocated(*fields) for fields in self._fresh]  # type: ignore[arg-type]
        self._program.run([x.buffer for x in firsts + fresh], shifts + [0] * len(fresh))
        storages += [x.storage for x in fresh]

        def built(x: Any) -> Any:
            if type(x) is not _Viewed:
                return signature.tensors[x.number] if type(x) is _Given else x
            offset = x.offset + (shifts[x.storage] if x.storage < len(shifts) else 0)
            return Tensor.of_storage(x.device, storages[x.storage], offset, x.layout, x.access)

        return _mapped(built, self._result)


class _Jitted:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._recordings: dict[tuple[Any, ...], _Recorded] = {}  # the oldest first
        self._lock = threading.Lock()
        self._failures = 0

    def call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        options, run = current_options(), functools.partial(self.function, *arguments, **keywords)
        if recording.current.get() or not options.fuse:
            return run()
        roots = self.function, arguments, keywords
        try:
            signature = Signature(*roots)
        except Unsteady as flaw:
            self._fail(flaw)
            return run()
        key = options, selection.device(), *signature.parts
        if recorded := self._recordings.get(key):
            return recorded(signature)

        flush_every_device()
        made = recording.Recording([x.buffer for _, x in signature.storages.values()])
        with recording.recorded(made):
            result = fuse(run)()
            flush_every_device()
        try:
            after = Signature(*roots)
            if after.parts != signature.parts or list(after.storages) != list(signature.storages):
                raise Unsteady("it changes a variable, an attribute or a container that it reads")
            self._keep(key, _Recorded(made, signature, result))
        except Unsteady as flaw:
            self._fail(flaw)
        return result

    def _keep(self, key: tuple[Any, ...], recorded: _Recorded) -> None:
        with self._lock:
            kept = self._recordings
            kept[key], self._failures = recorded, 0
            while (
                len(kept) > _MOST_RECORDINGS or sum(x.nbytes for x in kept.values()) > _MOST_BYTES
            ):
                del kept[next(iter(kept))]

    def _fail(self, flaw: Unsteady) -> None:
        self._failures += 1
        if self._failures == _FAILURES_BEFORE_WARNING:
            name = getattr(self.function, "__name__", "the function")
            message = f"pt.jit cannot replay {name}, so it runs as plain code: {flaw}"
            warnings.warn(message, RuntimeWarning, stacklevel=4)


def jit(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a function of tensors so that later calls replay its launches, without its Python.

    It is recorded anew when a tensor's shape, dtype, layout or overlap changes, or any other value
    among its arguments and the variables that it uses. Writes to tensors take effect at each call.
    Reading a tensor's values inside raises TypeError.
    """
    jitted = _Jitted(function)

    @functools.wraps(function)
    def replaying(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        return jitted.call(arguments, keywords)

    return replaying
