"""Turns the use of OpenCL in a forked child, which would hang, into an error.

Each device has a `DriverGuard`, whose lock is taken before the driver is called. In the child of a
process that has used a driver, every such lock raises `DeviceError` instead.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from typing import NoReturn

from .._core.errors import DeviceError

_MESSAGE = (
    "OpenCL cannot be used in a process that was forked after its parent had used it. "
    "Start workers with the 'spawn' method: multiprocessing.get_context('spawn')"
)


class _Refusal:
    def __enter__(self) -> NoReturn:
        raise DeviceError(_MESSAGE)

    def __exit__(self, *error: object) -> None: ...


class DriverGuard:
    """Every call into a driver happens inside `with guard.lock`.

    Kernel arguments are not thread-safe, nor are some drivers. After a fork, the lock refuses.
    """

    def __init__(self) -> None:
        self.lock: threading.RLock | _Refusal = threading.RLock()
        _guards.append(self)

    def is_held(self) -> bool:
        """Whether this thread holds the lock, as it may when a signal handler interrupts it."""
        return isinstance(self.lock, _Refusal) or self.lock._is_owned()  # type: ignore[attr-defined]


_guards: list[DriverGuard] = []
_drivers_started = False
# Driver objects that a forked child must not release, not even as it exits: that would hang.
never_released: list[object] = []
# Held while devices are listed and opened.
setup_guard = DriverGuard()


def note_driver_use() -> None:
    global _drivers_started
    _drivers_started = True


def _refuse_in_child() -> None:
    if _drivers_started:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(never_released))
        for guard in _guards:
            guard.lock = _Refusal()
        _skip_exit_handlers()


def _skip_exit_handlers() -> None:
    """Intel's runtime has one that waits for its threads, which the child lacks.

    Handlers run from the newest to the oldest, after Python's own. Only glibc has `on_exit`.
    """
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc._exit, None)
        libc.__cxa_atexit(libc.fflush, None, None)


def after_fork(action: Callable[[], object]) -> None:
    """Have every forked child do `action` first."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


after_fork(_refuse_in_child)
