"""Runs each device's cases in a process of its own, and survives that process."""

import dataclasses
import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import IO

from .._runtime import debug, processes
from .._runtime.device import Device
from . import worker
from .catalogue import Outcome
from .worker import MARK, Order

STARTUP = "driver/start"
_LEAST_STARTUP_SECONDS = 60
_MOST_LINES_KEPT = 20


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


def sweep(
    devices: Sequence[Device],
    order: Order,
    time_limit: float,
    jobs: int = 1,
    on_progress: Callable[[DeviceReport], None] = lambda report: None,
) -> list[DeviceReport]:
    """`time_limit` is in seconds per case. Each device's cases go to `jobs` processes."""
    reports = [DeviceReport(device) for device in devices]
    parts = [
        dataclasses.replace(
            order, share=order.share + job * order.shares, shares=order.shares * jobs
        )
        for job in range(jobs)
    ]
    stopping = threading.Event()
    with ThreadPoolExecutor(max(os.cpu_count() or 1, jobs)) as pool:
        runs = [
            pool.submit(_supervise, report, part, time_limit, on_progress, stopping)
            for report in reports
            for part in parts
        ]
        try:
            for run in runs:
                run.result()
        finally:
            stopping.set()  # Ctrl-C reaches the running workers too; start no more
    return reports


def _forward(stream: IO[str], lines: queue.Queue[str | None]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(None)


def _supervise(
    report: DeviceReport,
    order: Order,
    time_limit: float,
    on_progress: Callable[[DeviceReport], None],
    stopping: threading.Event,
) -> None:
    if stopping.is_set():
        return
    child = subprocess.Popen(
        processes.python_command(
            worker.__name__, report.device._found.key, json.dumps(dataclasses.asdict(order))
        ),
        # Workers run side by side, and the references' BLAS threads would fight over the cores.
        env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    lines: queue.Queue[str | None] = queue.Queue()
    threading.Thread(target=_forward, args=(child.stdout, lines), daemon=True).start()
    running, deadline = STARTUP, time.monotonic() + max(time_limit, _LEAST_STARTUP_SECONDS)
    said: list[str] = []
    try:
        while (line := lines.get(timeout=max(deadline - time.monotonic(), 0))) is not None:
            if stopping.is_set() or report.has_died:
                return
            if not line.startswith(MARK):
                if debug.SHOWS_LAUNCHES:
                    sys.stderr.write(line)
                elif line.strip() and len(said) < _MOST_LINES_KEPT:
                    said.append(line)
                continue
            message = json.loads(line.removeprefix(MARK))
            if "done" in message:
                return
            report.total += message.get("total", 0)
            if "starting" in message:
                running, deadline, said = message["starting"], time.monotonic() + time_limit, []
            if "outcome" in message:
                report.outcomes.append(_judged(Outcome(**message["outcome"]), report.device, said))
            on_progress(report)
        fate = f"the process ended with {processes.describe_exit(child.wait())}"
    except queue.Empty:
        fate = f"no result within the time limit of {time_limit:g} s"
    finally:
        child.kill()
        child.wait()
    if report.has_died:
        return
    report.has_died = True
    report.outcomes.append(
        Outcome(
            running, "failed", f"{fate}; its further cases did not run\n{''.join(said)}".strip()
        )
    )
    on_progress(report)


def _judged(outcome: Outcome, device: Device, said: list[str]) -> Outcome:
    """A simulator reports an invalid access or a race by printing it."""
    said = [line for line in said if not re.fullmatch(r"\d+ warnings? generated.\s*", line)]
    if device.kind == "simulator" and said and outcome.status == "passed":
        return Outcome(outcome.id, "failed", "".join(said), outcome.seconds)
    return outcome
