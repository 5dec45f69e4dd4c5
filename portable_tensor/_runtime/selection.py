"""Chooses among the usable devices.

`device` takes an index, a kind or part of a name, and gives a `Device`. A device is probed before
it is first given out, and is then the same object for the life of the process.
"""

import copyreg
import operator
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

from .._core.errors import DeviceError
from .._core.stored import stable_name
from . import probe
from .debug import log
from .device import Device, entered_devices
from .devices import config, drivers
from .devices.discovery import KINDS, Found, Unusable, discover
from .forking import never_released, setup_guard

DeviceSpec: TypeAlias = Device | int | str | None

_KEY = re.compile(r"(.*\|){3}\d+")  # `Found.key` has this form.

_faults: dict[Found, Unusable | None] = {}
opened: dict[Found, Device] = {}
never_released.append(opened)
_chosen: dict[int | str, Device] = {}
_default: Device | None = None


def _candidates() -> list[Found]:
    settings = config.load()
    return sorted(
        (found for found in discover()[0] if not settings.exclusion(found)), key=settings.rank
    )


def _usable(candidates: list[Found]) -> Iterator[Device]:
    """Probes only as far as the caller reads."""
    for found in candidates:
        if found not in _faults:
            _faults[found] = probe.fault_of(found)
        if _faults[found] is None:
            if found not in opened:
                opened[found] = Device(found)
            yield opened[found]


def probe_all(*, fresh: bool = False) -> None:
    with setup_guard.lock, ThreadPoolExecutor(os.cpu_count()) as pool:
        pending = [found for found in _candidates() if fresh or found not in _faults]
        faults = pool.map(lambda found: probe.fault_of(found, fresh=fresh), pending)
        _faults.update(zip(pending, faults))


def devices() -> tuple[Device, ...]:
    """Return every usable device of every platform, best first.

    The order is discrete GPUs, integrated GPUs, accelerators, CPUs, simulators.
    """
    probe_all()
    with setup_guard.lock:
        return tuple(_usable(_candidates()))


def unusable() -> list[Unusable]:
    """Every platform or device that `devices` leaves out, with the reason."""
    probe_all()
    found, empty_platforms = discover()
    excluded = [
        Unusable(
            device.name,
            device.platform,
            f"devices.toml excludes {part!r}",
            "set `selection.exclude` in your devices.toml to a list without it",
        )
        for device in found
        if (part := config.load().exclusion(device))
    ]
    return [fault for fault in _faults.values() if fault] + excluded + empty_platforms


def matching(spec: int | str) -> Iterator[Device]:
    """The usable devices that `spec` names, best first."""
    candidates = _candidates()
    if isinstance(spec, int) or spec.strip().isdecimal():
        usable, index = devices(), int(spec)
        return iter([usable[index]] if -len(usable) <= index < len(usable) else [])
    text = spec.strip()
    if text.casefold() in KINDS:
        kinds = ("gpu", "integrated") if text.casefold() == "gpu" else (text.casefold(),)
        return _usable([found for found in candidates if found.kind in kinds])
    exact = [found for found in candidates if found.key == spec]
    # A pickled device outlives an update of its driver.
    updated = [found for found in candidates if found.key.split("|")[::2] == spec.split("|")[::2]]
    return _usable(exact or updated or [found for found in candidates if found.matches(text)])


@stable_name
def device(spec: DeviceSpec = None) -> Device:
    """Return the current device, or the best one that `spec` names.

    `spec` is an index into `devices()`, a kind such as "gpu" or "cpu", or part of a device's
    name or platform. "gpu" also matches integrated GPUs. `with pt.device(spec):` makes the
    device current for this thread or task.
    """
    if isinstance(spec, Device):
        return spec
    if isinstance(spec, str) and spec not in _chosen and _KEY.fullmatch(spec):
        # A pickle holds this call. It must open even on a machine that lacks its device.
        with setup_guard.lock:
            is_absent = next(matching(spec), None) is None
        if is_absent:
            return device()
    if spec is None:
        if entered := entered_devices.get():
            return entered[-1]
        if _default is not None:
            return _default
        spec = os.environ.get("PORTABLE_TENSOR_DEVICE", "")
    if not isinstance(spec, str):
        try:
            spec = operator.index(spec)
        except TypeError:
            raise TypeError(
                f"a device is chosen by a Device, an int or text, not {spec!r}"
            ) from None
    if spec not in _chosen:
        with setup_guard.lock:
            best = next(matching(spec), None)
        if best is None:
            raise DeviceError(_no_match(spec))
        asked = "by default" if spec == "" else f"for {spec!r}"
        log.info("chose %s, with driver %s, %s", best, best.found.driver_version, asked)
        _chosen[spec] = best
    return _chosen[spec]


# A pickled device is this call, with the device's key.
copyreg.pickle(Device, lambda each: (device, (each.found.key,)))


def set_default_device(spec: DeviceSpec) -> None:
    """Set the device that this process uses outside `with` blocks. None undoes that."""
    global _default
    _default = None if spec is None else device(spec)


def _no_match(spec: int | str) -> str:
    usable = devices()
    lines = [f"no usable OpenCL device matches {spec!r}." if usable else "no usable OpenCL device."]
    lines += [
        f"  {index}: {device.name} ({device.kind}, {device.platform})"
        for index, device in enumerate(usable)
    ]
    lines += [f"  unusable: {row.name}: {row.reason}. Remedy: {row.remedy}" for row in unusable()]
    if not usable or spec == "gpu":
        lines.append(drivers.installation_advice(with_cpu=not usable))
    return "\n".join(lines)
