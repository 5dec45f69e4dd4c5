"""A tape notes, for each operation on tracked tensors, how to pull its gradient back.

The values that this needs are kept as views, and are copied only before they are overwritten.
"""

import contextlib
import functools
import re
import threading
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn
from weakref import WeakKeyDictionary, WeakValueDictionary, proxy

from .._core import dtypes
from .._core.thread_variable import ThreadVariable, holding
from .._numpy.base.copies import Tensor, copyto
from .._tensor.storage import Storage
from .._tensor.taping import tapes
from .shadows import Place, Shadows, laid_out

# Text, truth values and whole numbers have no gradient to lose.
_READERS = ("__repr__", "__str__", "__format__", "__bool__", "__int__")
# While an operation runs that the tapes have noted as a whole, these are its storages.
hidden: ThreadVariable[frozenset[Storage]] = ThreadVariable("hidden storages", frozenset())


class Tape:
    """Inside its `with` block, it hears of the operations of all threads."""

    def __init__(self) -> None:
        self.variables: WeakKeyDictionary[Storage, Any] = WeakKeyDictionary()
        self.kept: WeakKeyDictionary[Storage, Any] = WeakKeyDictionary()
        self.steps: list[Callable[[Shadows], None]] = []
        self.log: Log | None = None  # Inside a checkpoint, this takes the operations.
        self.thread = threading.get_ident()
        self.fault: Exception | None = None

    def __enter__(self) -> "Tape":
        tapes.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        tapes.remove(self)

    def keep(self, x: Tensor) -> Tensor:
        """A read-only tensor that will always have the values that `x` has now."""
        x = x.copy("K") if x.storage.is_exported else x  # Other code may write it at any time.
        view = Tensor.of_storage(x.device, x.storage, x.offset, x.layout, "read")
        views = self.kept.get(x.storage) or self.kept.setdefault(x.storage, WeakValueDictionary())
        return views.setdefault((x.offset, x.layout), view)

    def place(self, x: Tensor, is_written: bool = False) -> Place | None:
        """None unless `x` is tracked. Floats become so when a step of the tape writes them."""
        storage, own = x.storage, x.layout
        if is_written and own.dtype.kind in "fc" and storage not in self.variables:
            if storage.is_exported or storage.layout is None:
                refuse([], "cannot pass a gradient through memory that other code can reach")
            self.variables[storage] = Storage(None, storage.layout, 0)
        if (variable := self.variables.get(storage)) is None or not own.size:
            return None
        if dtypes.real_of(own.dtype) != dtypes.real_of(whole := variable.layout.dtype):
            refuse([x], f"has no gradient rule for a view of {whole} as {own.dtype}")
        return Place(variable, x.offset, own)


def tracking(tensors: Iterable[Tensor]) -> list[Tape]:
    """The tapes that track any of these, from the outermost to the innermost."""
    storages = {x.storage for x in tensors} - hidden.get()
    return [tape for tape in tapes[:] if any(map(tape.variables.__contains__, storages))]


def hiding(tensors: Iterable[Tensor]) -> contextlib.AbstractContextManager[None]:
    """Inside the block, no tape hears what this thread does with these tensors."""
    return holding(hidden, frozenset(x.storage for x in tensors))


def on_write(storage: Any, *only: Tape) -> None:
    """Before a write, copy each view that a tape keeps, or the whole storage if that is smaller."""
    while views := [x for own in only or tapes[:] for x in own.kept.pop(storage, {}).values()]:
        with hiding(()):  # A second derivative must follow the copy.
            whole = Tensor.of_storage(views[0].device, storage, 0, storage.layout)
            is_shared = sum(x.nbytes for x in views) >= whole.nbytes
            whole = laid_out(whole, whole.layout) if is_shared else whole
            for x in views:
                moved = whole.with_layout(x.layout, x.offset) if is_shared else x.copy("K")
                x.storage, x.offset, x.layout = moved.storage, moved.offset, moved.layout
    for log in filter(None, [tape.log for tape in tapes[:]]):
        log.slots.pop(storage, None)


def _called() -> str:
    """The function of this package that the program called."""
    name = "grad"
    for frame, _ in traceback.walk_stack(None):
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        if not module.startswith("portable_tensor.") or "._tools" in module:
            break
        own = "" if "<locals>" in code.co_qualname else code.co_name  # Wrappers don't count.
        is_public = re.fullmatch(r"(?!__array_[fu])([a-z]\w*|__\w+__)", own)
        if own in ("__init__", "__call__"):
            own = getattr(owner := frame.f_locals.get("self"), "__name__", type(owner).__name__)
        elif not is_public or code.co_varnames[:1] == ("name",):
            own = frame.f_locals.get("name", "")  # Functions that share a body pass it their name.
        name = own if own and isinstance(own, str) and "._grad" not in module else name
    return name


def refuse(tensors: Iterable[Tensor], complaint: str = "has no gradient rule") -> NoReturn:
    error = TypeError(
        f"`{_called()}` {complaint}. Give it a rule with `pt.custom_vjp`; or, if no gradient "
        "should pass through it, apply it to `pt.stop_gradient(x)`"
    )
    # `grad` raises it again, since code that catches it may go on without part of the gradient.
    for tape in tracking(tensors) or [x for x in tapes[:] if x.thread == threading.get_ident()]:
        tape.fault = error
    raise error


def on_buffer(x: Tensor, is_written: bool = False) -> None:
    """Refuse whatever has no rule. All work outside the engine asks for a buffer, so comes here."""
    if tracking([x]) and _called() not in _READERS:
        refuse([x], "has no gradient rule, or takes values to the host")
    if is_written:
        on_write(x.storage)


def observe(run: Any, tensors: Any, prepare: Any, listeners: Any, has_target: bool = False) -> None:
    """Do `run(*tensors)`, which gives its outputs, as one step of each of the `listeners`.

    `prepare(keep, places)` keeps the operands that the step needs. Unless there is no gradient, it
    gives a function that keeps the outputs and gives the step, `pull(places, written, shadows)`.
    If the operation `has_target`, its last tensor is only written.
    """
    if hidden.get():  # The operation that is running uses a tensor that its rule does not know.
        refuse(tensors)
    notes = []
    for tape in listeners:
        finish, log = prepare(tape.keep, places := [*map(tape.place, tensors)]), tape.log
        notes.append((tape, places, finish, log and log.begin(run, tensors, has_target)))
    with hiding(tensors):
        outputs = run(*tensors)
    for tape, places, finish, end_log in notes:
        written = [finish and tape.place(x, True) for x in outputs]
        if end_log:
            end_log(outputs)
        elif any(written):
            tape.steps.append(functools.partial(finish(outputs), places, written))


@dataclass(eq=False)
class _Slot:
    """Stands for a storage. `initial` has its values, unless the logged operations write them."""

    initial: Tensor | None = None
    variable: Storage | None = None
    last: int = 0  # This is the number of the last operation that uses it.


class Log:
    """The operations inside a checkpoint. Whatever none of them computed is kept."""

    def __init__(self, tape: Tape) -> None:
        self._tape = proxy(tape)  # A strong reference would make a cycle with the tape's steps.
        self.slots: WeakKeyDictionary[Storage, _Slot] = WeakKeyDictionary()
        self._operations: list[tuple[Any, list[Any], list[Any]]] = []

    @staticmethod
    def on_allocation(storage: Storage) -> None:
        """New memory has no values that a checkpoint would have to keep."""
        for log in filter(None, [tape.log for tape in tapes[:]]):
            log.slots[storage] = _Slot()

    def begin(self, run: Any, tensors: Any, has_target: bool) -> Any:
        """Call this before an operation, and what it returns with the outputs."""
        slots = {}
        for x in tensors:
            storage, is_target = x.storage, has_target and x is tensors[-1]
            if storage.is_exported:
                refuse([], "cannot use memory that other code can reach inside a checkpoint")
            is_blank = storage.buffer is None and not storage.may_be_pending
            if storage in self.slots or is_blank or (is_target and x.layout == storage.layout):
                slots[storage] = self.slots.get(storage) or _Slot()
            elif not is_target:
                whole = Tensor.of_storage(x.device, storage, 0, storage.layout)
                slots[storage] = self.slots[storage] = _Slot(self._tape.keep(whole))

        def noted(x: Tensor) -> Any:
            # A storage that the block writes in part and never reads need not be kept.
            slot = slots.get(x.storage) or _Slot()
            slot.variable, slot.last = self._tape.variables.get(x.storage), len(self._operations)
            return slot, x.device, x.storage.layout, x.storage.nbytes, x.offset, x.layout

        def end(outputs: list[Tensor]) -> None:
            slots.update({x.storage: _Slot() for x in outputs if not has_target} | slots)
            self.slots.update(slots)
            self._operations.append((run, [*map(noted, tensors)], [*map(noted, outputs)]))

        return end

    def pull(self, shadows: Shadows) -> None:
        """Do the operations again under a tape with the same variables, and pull that back."""
        storages: dict[_Slot, Storage] = {}
        written = {view[0] for _, _, outputs in self._operations for view in outputs}

        def view(slot: _Slot, device: Any, whole: Any, nbytes: int, *place: Any) -> Tensor:
            if slot not in storages:
                x = slot.initial
                x = laid_out(x, whole) if x is not None and slot in written else x
                storages[slot] = Storage(None, whole, nbytes) if x is None else x.storage
                if slot.variable:
                    tape.variables[storages[slot]] = slot.variable
            return Tensor.of_storage(device, storages[slot], *place)

        with Tape() as tape:
            for number, (run, tensors, outputs) in enumerate(self._operations):
                for result, output in zip(run(*(view(*x) for x in tensors)), outputs):
                    copyto(view(*output), result)
                for slot in {x[0] for x in tensors + outputs if x[0].last == number}:
                    del storages[slot]
            tape.variables.clear()
            while tape.steps:
                tape.steps.pop()(shadows)
