"""`pt.profile`: what ran on the devices, and for how long.

Launches and transfers report their `Work` and their event here, and each open `Profile` turns those
into a table or a trace. Pending work is launched at both ends of a block, so a profile has the work
that was asked for inside it.
"""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, TypeVar

import pyopencl as cl

from .._core.files import replacing
from .deferred import flush_every_device
from .forking import DriverGuard

# Events hold driver memory, so a long profile turns the oldest into plain numbers.
_MOST_PENDING = 4096


class Work(NamedTuple):
    """What one launch or transfer does."""

    operation: str
    variant: str  # This names the kernel and its layout class. It is empty for a transfer.
    nbytes: int = 0
    flops: int = 0
    is_call: bool = True  # This is False for an operation's further launches.
    effort: int = 0  # This estimates the operations besides `flops`, for programs/budget.py.
    is_emulated: bool = False  # Its float64 is computed in software.


class Span(NamedTuple):
    work: Work
    device: str
    start_ns: int
    end_ns: int


class Profile:
    """The record of a `with pt.profile()` block. `print` it for a table per operation.

    launches: kernels launched.
    compiles: kernels compiled from source; those from the disk cache do not count.
    bytes_to_host, bytes_to_device: bytes transferred.
    """

    def __init__(self) -> None:
        self.launches = 0
        self.compiles = 0
        self.bytes_to_host = 0
        self.bytes_to_device = 0
        self._pending: deque[tuple[Work, str, cl.Event, int]] = deque()
        self._spans: list[Span] = []

    def _add(self, work: Work, device: str, event: cl.Event, clock_mhz: int) -> None:
        if work.variant:
            self.launches += 1
        elif work.operation == "upload":
            self.bytes_to_device += work.nbytes
        else:
            self.bytes_to_host += work.nbytes
        self._pending.append((work, device, event, clock_mhz))
        self._settle(_MOST_PENDING)

    def _settle(self, keep: int) -> None:
        while len(self._pending) > keep:
            try:
                work, device, event, clock_mhz = self._pending.popleft()
            except IndexError:  # A signal handler has just taken the last.
                return
            event.wait()
            ticks = event.profile.start, event.profile.end
            self._spans.append(Span(work, device, *(x * 1000 // clock_mhz for x in ticks)))

    def _finished_spans(self) -> list[Span]:
        with guard.lock:
            self._settle(0)
            return list(self._spans)

    def _by_operation(self) -> dict[str, list[Span]]:
        """The operation that took the most time comes first."""
        groups: dict[str, list[Span]] = {}
        for span in self._finished_spans():
            name = span.work.operation + " (emulated float64)" * span.work.is_emulated
            groups.setdefault(name, []).append(span)
        return dict(sorted(groups.items(), key=lambda row: -_nanoseconds(row[1])))

    def __str__(self) -> str:
        by_operation = self._by_operation()
        width = max(map(len, ["operation", *by_operation]))
        lines = [f"{'operation':<{width}}  {'calls':>7}  {'device ms':>10}  rate"]
        for name, spans in by_operation.items():
            calls = sum(span.work.is_call for span in spans)
            milliseconds = _nanoseconds(spans) / 1e6
            lines.append(f"{name:<{width}}  {calls:>7}  {milliseconds:>10.3f}  {_rate(spans)}")
        lines.append(
            f"{self.launches} launches, {self.compiles} compiles, "
            f"{self.bytes_to_device:,} bytes to the device, {self.bytes_to_host:,} to the host"
        )
        return "\n".join(lines)

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a Chrome trace, for Perfetto or chrome://tracing, with a track per device."""
        spans = self._finished_spans()
        events: list[dict[str, object]] = []
        for track, device in enumerate(dict.fromkeys(span.device for span in spans)):
            own = [span for span in spans if span.device == device]
            origin = min(span.start_ns for span in own)  # Each device has its own clock.
            where = {"pid": 0, "tid": track}
            events.append({"name": "thread_name", "ph": "M", "args": {"name": device}, **where})
            events += [
                {
                    "name": span.work.operation,
                    "ph": "X",
                    "ts": (span.start_ns - origin) / 1e3,
                    "dur": (span.end_ns - span.start_ns) / 1e3,
                    "args": {"kernel": span.work.variant, "bytes": span.work.nbytes}
                    | ({"float64": "emulated"} if span.work.is_emulated else {}),
                    **where,
                }
                for span in own
            ]
        with replacing(path) as draft:
            draft.write_text(json.dumps({"traceEvents": events}), encoding="utf-8")


def summary(record: Profile) -> str:
    """One line that says where the time went."""
    spans = record._finished_spans()
    waits = sum(not span.work.variant and span.work.operation != "upload" for span in spans)
    longest = [*record._by_operation().items()][:2]
    parts = "".join(f", {_nanoseconds(own) / 1e6:.3f} in {name}" for name, own in longest)
    counts = f"{record.launches} launches, {waits} downloads"
    return f"{counts}, {_nanoseconds(spans) / 1e6:.3f} ms on the device{parts}"


def _nanoseconds(spans: list[Span]) -> int:
    return sum(span.end_ns - span.start_ns for span in spans)


def _rate(spans: list[Span]) -> str:
    if not (nanoseconds := _nanoseconds(spans)):
        return "-"
    if flops := sum(span.work.flops for span in spans):
        return f"{flops / nanoseconds:.1f} GFLOP/s"
    return f"{sum(span.work.nbytes for span in spans) / nanoseconds:.1f} GB/s"


class VariantLog:
    """Notes which kernels ran. Unlike a profile, it leaves them on their usual path."""

    def __init__(self) -> None:
        self.variants: set[str] = set()


Listener = TypeVar("Listener", Profile, VariantLog)
active: list[Profile] = []
logs: list[VariantLog] = []
guard = DriverGuard()  # A signal handler may launch while its thread holds this.


@contextmanager
def listening(listener: Listener) -> Iterator[Listener]:
    listeners: list[Any] = active if isinstance(listener, Profile) else logs
    flush_every_device()
    with guard.lock:
        listeners.append(listener)
    try:
        yield listener
        flush_every_device()
    finally:
        with guard.lock:
            listeners.remove(listener)


def profile() -> AbstractContextManager[Profile]:
    """Record every launch, compile and transfer of this process inside a `with` block."""
    return listening(Profile())


def record(work: Work, device: str, event: cl.Event, clock_mhz: int) -> None:
    with guard.lock:
        for listener in list(active):
            listener._add(work, device, event, clock_mhz)


def record_compile() -> None:
    with guard.lock:
        for listener in active:
            listener.compiles += 1
