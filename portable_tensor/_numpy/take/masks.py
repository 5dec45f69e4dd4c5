"""Masked updates, such as `z[m] = z[m] ** 2 + c[m]`, without a count of the mask and its wait.

There `z[m]` gives a `_Masked` tensor, which holds snapshots of all of `z` and of `m`. Element-wise
work runs on the whole snapshot, and an assignment through the same mask takes the result with
`where`. The engine fuses all that into one kernel, and the snapshots are never stored.

Any other use asks for the tensor's layout, storage or offset. That compacts the value, and turns
the object into a plain tensor with just the elements that it would always have had. So the choice
of which reads to defer only decides the speed.
"""

import dis
import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any
from weakref import WeakSet

import numpy as np

from ..._core import DType, Shape, host_array
from ..._core.atomic import Token, atomically, new_token
from ..._runtime import recording
from ..base import Tensor, astype, copy
from ..base.apply import apply
from ..scan.known_masks import Version, known_positions, version_of
from ..scan.nonzero import positions_of
from .keys import Chosen, Key, KeyForm, picked

# Work on rows that are not selected costs more than a count does, unless there is little of it. By
# the kernels' form, these are the bytes that it may take in any case, and per flag of the mask.
_WORTH_IN_BYTES = {"cpu": (2**17, 16), "gpu": (2**24, 64)}
# So many values may be at full size at once, and together they fit in half of one allocation.
_MOST_DEFERRED = 32
_ENDS_OF_STATEMENTS = ("STORE_", "RETURN_", "YIELD_", "POP_TOP", "JUMP_BACKWARD")
_NUMBERS = (int, float, complex, np.number, np.bool_)
_SLOTS: dict[str, Any] = {name: getattr(Tensor, name) for name in ("storage", "offset", "layout")}


@dataclass(eq=False)
class _Site:
    """A place in a program that reads through a mask."""

    defers: bool | None = None  # Each deferred read clears this, and its assignment sets it again.
    was_compacted: bool = False


_site = functools.lru_cache(maxsize=2**10)(lambda *place: _Site())


@dataclass(frozen=True, eq=False)
class _Masking:
    """The value `full[mask]`. Nothing writes to these two snapshots."""

    full: Tensor
    mask: Tensor
    original: Tensor  # This is the program's own mask, which had this version.
    version: Version
    sites: frozenset[_Site]
    token: Token = field(default_factory=new_token)  # It is spent when the tensor's value changes.

    def is_from(self, mask: Tensor) -> bool:
        return version_of(mask) == self.version and not mask.storage.is_exported

    def compacted(self) -> Tensor:
        for site in self.sites:
            site.was_compacted = True
        # The positions of the original serve its other uses too.
        positions = positions_of(self.original) if self.is_from(self.original) else None
        if positions is None or not self.is_from(self.original):
            positions = positions_of(self.mask)
        form = KeyForm((0,), (range(self.mask.ndim),), 0)
        return picked(Chosen(self.full, [positions], form, positions.shape))


_alive: WeakSet[_Masking] = WeakSet()


def _deferred_of(x: Any) -> _Masking | None:
    state = _SLOTS["storage"].__get__(x) if type(x) is _Masked else None
    return state if type(state) is _Masking else None


def _compacting(slot: Any) -> Any:
    """A property that compacts the value, and then is the plain tensor's `slot`."""

    def compact(x: Tensor) -> Tensor:
        while state := _deferred_of(x):
            plain = state.compacted()
            filling = [(each.__set__, x, each.__get__(plain)) for each in _SLOTS.values()]
            becoming = setattr, x, "__class__", Tensor
            atomically([(state.token.clear,), *filling, becoming], state.token)
        return x

    return property(
        lambda x: slot.__get__(compact(x)), lambda x, new: slot.__set__(compact(x), new)
    )


class _Masked(Tensor):
    """Its slot `storage` holds a `_Masking`. With a slot of its own it could not change class."""

    __slots__ = ()
    storage, offset, layout = map(_compacting, _SLOTS.values())

    @classmethod
    def holding(cls, state: _Masking) -> Tensor:
        x = object.__new__(cls)
        x._device, x.access = state.full.device, "write"
        _SLOTS["storage"].__set__(x, state)
        _alive.add(state)
        return x

    @property
    def dtype(self) -> DType:
        state = _deferred_of(self)
        return state.full.dtype if state else self.layout.dtype

    def apply_at_full_size(
        self, name: str, operands: Sequence[Any], out: Tensor | None, power: str
    ) -> Tensor | None:
        """`apply`; or None if it has to work on compacted values."""
        own = _deferred_of(self)
        if own is None or len(_alive) >= _MOST_DEFERRED or not (out is None or out is self):
            return None
        arguments, sites = [], own.sites
        for x in operands:
            if state := own if x is self else _deferred_of(x):
                if state.version != own.version or state.full.ndim != own.full.ndim:
                    return None
                x, sites = state.full, sites | state.sites
            elif not _is_same_for_all(x, own.full.shape[own.mask.ndim :]):
                return None
            arguments.append(x)
        try:
            full = apply(name, arguments, None if out is None else copy(own.full), power)
        except ValueError:  # The message must name the shapes of the compacted values.
            return None
        new = replace(own, full=full, sites=sites, token=new_token())
        if out is None:
            return self.holding(new)
        _alive.add(new)
        done: list[None] = []
        change = (own.token.clear,), (_SLOTS["storage"].__set__, self, new), (done.append, None)
        atomically(change, own.token)
        return self if done else None


_Masked.__name__ = _Masked.__qualname__ = "Tensor"  # Messages name it.


def _is_same_for_all(x: Any, row: Shape) -> bool:
    """Whether an operand gives the same to each selected row, however many there are."""
    if type(x) is Tensor:
        return x.shape in ((), row[-1:])
    return isinstance(x, _NUMBERS)


def _lone_mask(key: Key) -> Tensor | None:
    mask = key.arrays[0]
    is_lone = len(key.arrays) == 1 and isinstance(mask, Tensor)
    return mask if is_lone and mask.dtype.kind == "b" and mask.size else None  # type: ignore[return-value]


def _is_assigned(frame: FrameType) -> bool:
    """Whether the statement that the frame is running seems to end in `x[key] = value`."""
    names = map(dis.opname.__getitem__, frame.f_code.co_code[frame.f_lasti :: 2])
    return next((x for x in names if x.startswith(_ENDS_OF_STATEMENTS)), "") == "STORE_SUBSCR"


def deferred_read(key: Key) -> Tensor | None:
    """The elements of a key that is a mask over the first axes, if an update is to follow."""
    mask, (view, _, form) = _lone_mask(key), key
    # The program called `__getitem__`, which called this function's caller.
    frame = sys._getframe(2).f_back
    if frame and frame.f_globals.get("__name__") == "portable_tensor.cupy._rules":
        frame = frame.f_back  # That file wraps `__getitem__`.
    if mask is None or frame is None or form.axes[0] != range(mask.ndim):
        return None
    code = frame.f_code
    site = _site(id(code), code.co_filename, code.co_firstlineno, frame.f_lasti)
    if site.defers is None:
        site.defers = _is_assigned(frame)
    is_likely = site.defers and not site.was_compacted
    if recording.current.get():  # A count would spoil it. Rewritten statements hide their ends.
        is_likely = _is_assigned(frame) or code.co_qualname == "<caller>"
    if not (is_likely and _suits(view, mask)):
        return None
    version = version_of(mask)
    snapshots = copy(view), apply("logical_and", (mask, mask), None)
    state = _Masking(*snapshots, mask, version, frozenset({site}))
    site.defers = False
    return _Masked.holding(state) if state.is_from(mask) else None


def _is_worth_full_size(view: Tensor, mask: Tensor) -> bool:
    free, per_flag = _WORTH_IN_BYTES[view.device.settings.map.form]
    return view.nbytes <= free + per_flag * mask.size


def _suits(view: Tensor, mask: Tensor) -> bool:
    most = view.device.memory.most_bytes // (2 * _MOST_DEFERRED)
    return (
        0 < view.nbytes <= most
        and _is_worth_full_size(view, mask)
        and view.dtype.char not in "?eV"  # A kernel would tidy their bits.
        and not (view.storage.is_exported or mask.storage.is_exported)
        and len(_alive) < _MOST_DEFERRED
        and known_positions(mask) is None
    )


def _minds_waits(x: Tensor) -> bool:
    """A wait leaves a GPU idle, and a replay cannot count at all."""
    return x.device.settings.map.form == "gpu" or recording.current.get() is not None


def assign_by_where(key: Key, value: Any) -> bool:
    """Assign through a key that is a mask, if that needs no count. Was it done?"""
    mask, (view, _, form) = _lone_mask(key), key
    if mask is None or view.dtype.names:
        return False
    row = view.shape[form.axes[0].start + mask.ndim :]
    if state := _deferred_of(value):
        is_alike = state.is_from(mask) and state.full.shape == view.shape
        if not is_alike or form.axes[0].start or view.dtype.char == "e":
            return False
        mask, value = state.mask, astype(state.full, view.dtype, copy=False)
        for site in state.sites:
            site.defers = True
    elif not (_is_worth_full_size(view, mask) or _minds_waits(view)):
        return False
    elif isinstance(value, Tensor):
        is_row = form.place == form.axes[0].start and _is_same_for_all(value, row)
        if value.ndim and not (is_row and view.dtype.char != "e"):
            return False
        value = astype(value, view.dtype, copy=False)
    elif np.isscalar(value) or getattr(value, "shape", None) == ():
        value = host_array(value, view.dtype)[()]
    else:
        return False
    apply("where", (mask[(..., *[None] * len(row))] if row else mask, value, view), view)
    return True
