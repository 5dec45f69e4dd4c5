"""Lets slow work finish when a timer's handler keeps asking for the same work."""

import functools
import signal
import threading
from typing import Any, cast

from .layout import Function


class _Held:
    """Signals that wait, and the handlers that they are waiting for. Ctrl-C never waits."""

    def __init__(self) -> None:
        self.handlers: dict[int, Any] = {}
        self.arrived: set[int] = set()

    def hold(self) -> None:
        if not self.handlers and threading.current_thread() is threading.main_thread():
            for number in signal.valid_signals() - {signal.SIGINT}:
                if callable(handler := signal.getsignal(number)) and handler != self.note:
                    self.handlers[number] = handler
                    signal.signal(number, self.note)

    def note(self, number: int, frame: object) -> None:
        self.arrived.add(number)

    def release(self) -> None:
        for number, handler in self.handlers.items():
            if signal.getsignal(number) == self.note:  # A handler may have set another.
                signal.signal(number, handler)
        for number in self.arrived:
            signal.raise_signal(number)


def finishes_when_reentered(function: Function) -> Function:
    """For a slow function whose result is cached, such as a compilation.

    A handler that interrupts it may call it again, and be interrupted in turn, until the stack
    overflows. So from such an inner call on, signals wait until the outer call has finished.
    """
    thread = threading.local()

    @functools.wraps(function)
    def finishing(*arguments: Any, **keywords: Any) -> Any:
        if outer := getattr(thread, "held", None):
            outer.hold()
            return function(*arguments, **keywords)
        held = _Held()
        try:
            thread.held = held
            return function(*arguments, **keywords)
        finally:
            thread.held = None
            held.release()

    return cast(Function, finishing)
