"""A process that works with a driver on our behalf, so that we outlive its crash or hang."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from typing import Any

from ..._runtime import debug, processes

LEAST_STARTUP_SECONDS = 60
# Drivers print to the same stream.
_MARK = "portable_tensor:"
_MOST_LINES_KEPT = 20


class ChildDied(Exception):
    """The process crashed, or was too slow and has been ended."""


class Child:
    """Runs `main(*arguments)` of `module`, which uses `requests` and `reply`."""

    def __init__(self, module: str, *arguments: str, blas_threads: int | None = None) -> None:
        defaults = {"OPENBLAS_NUM_THREADS": str(blas_threads)} if blas_threads else {}
        self.said: list[str] = []  # what it printed before its latest reply, besides replies
        self._lines: queue.Queue[str | None] = queue.Queue()
        self._process: Any = subprocess.Popen(
            processes.python_command(module, *arguments),
            env={**defaults, **os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        threading.Thread(target=self._forward, daemon=True).start()

    def _forward(self) -> None:
        with self._process.stdout as stream:
            for line in stream:
                self._lines.put(line)
        self._lines.put(None)

    def request(self, **message: Any) -> None:
        with contextlib.suppress(OSError):  # `receive` will say how it ended
            print(json.dumps(message), file=self._process.stdin, flush=True)

    def receive(self, time_limit: float) -> dict[str, Any]:
        deadline, self.said = time.monotonic() + time_limit, []
        try:
            while line := self._lines.get(timeout=max(deadline - time.monotonic(), 0)):
                if line.startswith(_MARK):
                    return json.loads(line.removeprefix(_MARK))
                if debug.SHOWS_LAUNCHES:
                    sys.stderr.write(line)
                elif line.strip() and len(self.said) < _MOST_LINES_KEPT:
                    self.said.append(line)
            fate = f"the process ended with {processes.describe_exit(self._process.wait())}"
        except queue.Empty:
            fate = f"no result within the time limit of {round(time_limit, 1):g} s"
        self.close()
        raise ChildDied(f"{fate}\n{''.join(self.said)}".strip())

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self._process.stdin.close()


def requests() -> Iterator[dict[str, Any]]:
    """In the child: the parent's requests, until the parent is gone."""
    return map(json.loads, sys.stdin)


def described(error: Exception) -> str:
    return "".join(traceback.format_exception_only(error)).strip()


def reply(**message: Any) -> None:
    """In the child: what the parent's `receive` returns."""
    print(f"\n{_MARK}{json.dumps(message)}", flush=True)
