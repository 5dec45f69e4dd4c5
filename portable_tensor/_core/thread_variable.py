"""A setting that belongs to one thread, and within that thread to one asyncio task."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, TypeVar

Value = TypeVar("Value")


class ThreadVariable(threading.local, Generic[Value]):
    """A `ContextVar` that no other thread inherits.

    Free-threaded Python starts each thread with a copy of its starter's context. A pool's worker
    would then keep, for all its life, the `with` blocks that were open when it started. Here each
    thread has a variable of its own, since `threading.local` calls `__init__` once in each.
    """

    def __init__(self, name: str, default: Value) -> None:
        variable = ContextVar(name, default=default)
        self.get, self.set, self.reset = variable.get, variable.set, variable.reset


@contextmanager
def holding(variable: ThreadVariable[Value] | ContextVar[Value], value: Value) -> Iterator[None]:
    """Inside the block, the variable has this value."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
