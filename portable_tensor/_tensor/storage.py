"""The memory that a tensor and all of its views share."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.layout import Layout
from .._runtime.commands import Buffer


class Lost(NamedTuple):
    """Takes the place of a buffer whose values were never computed, and says why."""

    reason: str


class Stamp:
    """Stands for one version of a storage's values, and holds what the host knows of them."""

    bounds: Any = None  # This is for all the elements: see _engine/bounds.py.
    origin: Any = None  # This is the call that made a mask: see _numpy/scan/known_masks.py.
    parts: tuple[Any, ...] = ()  # These are the views that were checked, with what was found.
    scanned: int = 0  # This is what checks of its parts have cost, in elements.


class Storage:
    """It gets its buffer when its values are first needed, and then never gets another.

    While the engine has a pending write to it, the buffer holds the values from before that write.
    """

    __slots__ = (
        "__weakref__",
        "buffer",
        "is_exported",
        "layout",
        "may_be_pending",
        "nbytes",
        "owner",
        "stamp",
    )

    def __init__(self, buffer: Buffer, layout: Layout | None, nbytes: int) -> None:
        self.buffer, self.nbytes = buffer, nbytes
        self.layout = layout  # This is that of the tensor that it was made for, which covers it.
        # If other code can reach the buffer, work on it is never deferred.
        self.is_exported = layout is None
        # Once it has views, this is a weak reference to their `base`.
        self.owner: Callable[[], Any] | None = None
        self.stamp: Stamp | None = None
        # Unless this is set, no deferred work uses it. It stays set until the storage is exported.
        self.may_be_pending = False

    def allow_pending(self) -> bool:
        """Note that deferred work will use the storage; or give False, if it is exported."""
        self.may_be_pending = not self.is_exported
        return self.may_be_pending

    def stamped(self) -> Stamp:
        """The value that `stamp` keeps until the values may have changed, unless it is exported."""
        if (stamp := self.stamp) is None:
            self.stamp = stamp = Stamp()
        return stamp
