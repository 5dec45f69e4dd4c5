"""Finds out in a child process whether a device can build and run a kernel.

Some runtimes abort the process at the first launch, so the user's process cannot try. `fault_of`
takes a device, and gives the reason why it is unusable or None.
"""

import json
import platform
import secrets
import shutil
import subprocess
import sys
import time

import numpy as np
import pyopencl as cl

from . import folders, processes
from .debug import log
from .devices import drivers
from .devices.discovery import Found, Unusable, discover
from .devices.settings import Quirks
from .programs import compiler, templates

_TIME_LIMIT = 120
# How long a failure is believed. Its cause may pass: a full disk, or a GPU that others had filled.
_FAULT_SECONDS = 600
_TOO_OLD = f"this runtime predates your processor: install {drivers.CPU_DRIVERS}"
_REMEDIES = {
    "unknown target CPU": _TOO_OLD,
    "LLVM ERROR: Do not know how to": _TOO_OLD,
    "linking": "PoCL needs the system's linker `ld`: install binutils, or the [cpu] extra",
}
_GENERAL_REMEDY = "update or reinstall this driver, or exclude it in devices.toml"
# In a frozen program, the command that leads to `main`: see _tools/freezing/rthooks.
_FROZEN_COMMAND = getattr(sys, "_portable_tensor_probe", None)


def fault_of(device: Found, *, fresh: bool = False) -> Unusable | None:
    """Why `device` cannot be used, or None. The verdict is cached unless `fresh`."""
    if hasattr(sys, "frozen") and not _FROZEN_COMMAND:
        log.warning("%s is not probed: that would start this frozen program again", device.name)
        return None
    linker = shutil.which("ld") if device.kind == "cpu" else ""
    key = f"{device.target}|{device.ordinal}|{linker}"
    reason = None if fresh else _cached_verdict(key)
    if reason is None:
        try:
            reason = _run_probe(device)
            verdict = json.dumps([reason, platform.node(), time.time()])
            folders.write_cached("verdicts", key, verdict.encode())
        except subprocess.TimeoutExpired:
            reason = f"a test kernel did not finish in {_TIME_LIMIT} s"
    if not reason:
        return None
    remedy = next((cure for sign, cure in _REMEDIES.items() if sign in reason), _GENERAL_REMEDY)
    if device.matches("PoCL") and remedy == _GENERAL_REMEDY and not shutil.which("ld"):
        remedy = _REMEDIES["linking"]
    log.warning("refused %s (%s): %s. Remedy: %s", device.name, device.platform, reason, remedy)
    return Unusable(device.name, device.platform, reason, remedy)


def _cached_verdict(key: str) -> str | None:
    """A success holds on any machine, so that an image can carry it. A failure is one machine's."""
    if (cached := folders.read_cached("verdicts", key)) is None:
        return None
    reason, machine, stamp = json.loads(cached)
    is_current = machine == platform.node() and abs(time.time() - stamp) <= _FAULT_SECONDS
    return reason if is_current or not reason else None


def _run_probe(device: Found) -> str:
    child = subprocess.run(
        [*(_FROZEN_COMMAND or processes.python_command(__name__)), device.key],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_TIME_LIMIT,
        # Or Ctrl-C would end it, and count against the device. The second is for Windows.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    if child.returncode == 0:
        return ""
    said = " ".join(child.stderr.split())[-400:]
    return f"a test kernel ended in {processes.describe_exit(child.returncode)}: {said}"


def main(key: str) -> None:
    """The child's side."""
    handle = next(device.handle for device in discover()[0] if device.key == key)
    # A new number each time, or the driver's cache would hide a missing compiler or linker.
    number = secrets.randbits(23)
    result = np.arange(16, dtype=np.float32)
    expected = result + number
    try:
        context = cl.Context([handle])
        queue = cl.CommandQueue(context)
        program = compiler.compile_source(
            context, templates.render("probe", Quirks(), number=number), ""
        )
        kernel = compiler.kernel_of(program, "probe")
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
        kernel.set_arg(0, buffer)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        cl.enqueue_copy(queue, result, buffer)
    except (cl.Error, RuntimeError) as error:
        sys.exit(str(error))
    if (result != expected).any():
        sys.exit(f"it wrote {result} for {expected}")
