"""Runs jobs on several threads, for work that releases the GIL: compiling, and large transfers.

The calling thread takes jobs too, and waits only for helpers that have started. So all jobs get
done even if no helper can run, and a signal handler that uses this never waits for the code that it
has interrupted.
"""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import TypeVar

from . import profiler
from .forking import DriverGuard

Item = TypeVar("Item")

CORES = os.cpu_count() or 1
_helpers = futures.ThreadPoolExecutor(max(CORES, 2), "portable_tensor")
_starting = DriverGuard()  # The pool's own locks cannot be taken twice by one thread.


def taken(shared: deque[Item]) -> Item | None:
    """The first item of a queue that several threads take from, if there is one."""
    try:
        return shared.popleft()
    except IndexError:
        return None


def side_by_side(
    job: Callable[[Item], object], items: Iterable[Item], threads: int, device: DriverGuard
) -> None:
    """Call `job` on each item, in any order, on up to so many threads. Jobs may use the device."""
    waiting = deque(items)

    def work() -> None:
        while (item := taken(waiting)) is not None:
            job(item)

    # A helper would wait for ever for a lock that this thread holds.
    is_nested = any(guard.is_held() for guard in (device, profiler.guard, _starting))
    helping = []
    try:
        # No thread can start once the main one has ended.
        with _starting.lock, contextlib.suppress(RuntimeError):
            for _ in range(0 if is_nested else min(threads, len(waiting)) - 1):
                helping.append(_helpers.submit(work))
        work()
    finally:
        waiting.clear()
        helping = [helper for helper in helping if not helper.cancel()]
        futures.wait(helping)
    for helper in helping:
        helper.result()


def in_background(job: Callable[[], object]) -> bool:
    """Start a job that nothing waits for, except the end of the process. Could it be started?"""
    if not _starting.is_held():
        with _starting.lock, contextlib.suppress(RuntimeError):
            return bool(_helpers.submit(job))
    return False
