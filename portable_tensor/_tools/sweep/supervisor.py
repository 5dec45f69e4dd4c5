"""Runs each device's cases in a process of its own, and survives that process."""

import contextlib
import dataclasses
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from threading import Event

from ..._runtime.device import Device
from . import worker
from .catalogue import Outcome
from .child import LEAST_STARTUP_SECONDS, Child, ChildDied
from .worker import Order

STARTUP = "driver/start"


@dataclass
class DeviceReport:
    device: Device
    total: int = 0
    has_died: bool = False  # one of its processes crashed or hung, so the others stop too
    outcomes: list[Outcome] = field(default_factory=list)

    def counts(self, family: str | None = None) -> dict[str, int]:
        seen = Counter(each.status for each in self.outcomes if family in (None, each.family))
        return {status: seen[status] for status in ("passed", "failed", "skipped")}

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]


Progress = Callable[[DeviceReport], None]


def sweep(
    devices: Sequence[Device], order: Order, time_limit: float, jobs: int, on_progress: Progress
) -> list[DeviceReport]:
    """`time_limit` is in seconds per case. Each device's cases go to `jobs` processes."""
    reports = [DeviceReport(device) for device in devices]
    shares = range(order.share, order.shares * jobs, order.shares)
    parts = [dataclasses.replace(order, share=at, shares=order.shares * jobs) for at in shares]
    stopping = Event()
    with ThreadPoolExecutor(max(os.cpu_count() or 1, jobs)) as pool:
        supervise = partial(_supervise, time_limit, on_progress, stopping)
        runs = [pool.submit(supervise, report, part) for report in reports for part in parts]
        try:
            for run in runs:
                run.result()
        finally:
            stopping.set()  # Ctrl-C reaches the running workers too; start no more
    return reports


def _supervise(
    time_limit: float, on_progress: Progress, stopping: Event, report: DeviceReport, order: Order
) -> None:
    if stopping.is_set():
        return
    arguments = report.device.found.key, json.dumps(dataclasses.asdict(order))
    running = STARTUP
    # Workers run side by side, and the references' BLAS threads would fight over the cores.
    with contextlib.closing(Child(worker.__name__, *arguments, blas_threads=1)) as child:
        try:
            message = child.receive(max(time_limit, LEAST_STARTUP_SECONDS))
            while not ("done" in message or stopping.is_set() or report.has_died):
                report.total += message.get("total", 0)
                running = message.get("starting", running)
                if "outcome" in message:
                    outcome = Outcome(**message["outcome"])
                    report.outcomes.append(_judged(outcome, report.device, child.said))
                on_progress(report)
                message = child.receive(time_limit)
        except ChildDied as fate:
            if not report.has_died:
                report.has_died = True
                fault = f"{fate}\nThe further cases did not run."
                report.outcomes.append(Outcome(running, "failed", fault))
                on_progress(report)


def _judged(outcome: Outcome, device: Device, said: list[str]) -> Outcome:
    """A simulator reports an invalid access or a race by printing it."""
    said = [line for line in said if not re.fullmatch(r"\d+ warnings? generated.\s*", line)]
    if device.kind == "simulator" and said and outcome.status == "passed":
        return Outcome(outcome.id, "failed", "".join(said), outcome.seconds)
    return outcome
