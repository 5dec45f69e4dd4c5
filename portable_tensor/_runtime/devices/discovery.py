"""Lists every device of every OpenCL platform, once each. Builds nothing.

`discover` asks the OpenCL loader once, and gives a `Found` for each device and an `Unusable` for
each driver that offers none. A driver's error is reported there, and hides no other driver's
devices.
"""

import functools
import platform as host
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyopencl as cl

from .. import forking
from ..debug import log
from . import drivers

KINDS = ("gpu", "integrated", "accelerator", "cpu", "simulator")


@dataclass(frozen=True)
class Found:
    """A device as its driver describes it."""

    name: str
    platform: str
    platform_version: str
    vendor: str
    driver_version: str
    kind: str
    vector_bits: int
    ordinal: int  # This tells apart identical devices of one platform.
    handle: cl.Device = field(compare=False, repr=False)

    @property
    def key(self) -> str:
        """Names this device in any process on this machine."""
        parts = self.platform, self.platform_version, self.name, self.driver_version, self.ordinal
        return "|".join(map(str, parts))

    @property
    def target(self) -> str:
        """Equal, on any machine, for the devices that can run each other's binaries."""
        processor = _processor() if self.kind == "cpu" else ""
        return "|".join([self.runtime, self.name, self.driver_version, processor])

    @property
    def runtime(self) -> str:
        return f"{self.platform} {self.platform_version}"

    def matches(self, text: str) -> bool:
        return any(text.casefold() in part.casefold() for part in (self.name, self.runtime))


@dataclass(frozen=True)
class Unusable:
    name: str
    platform: str
    reason: str
    remedy: str


@functools.cache
def _processor() -> str:
    """Tells apart the processors that a runtime gives one name."""
    return f"{host.machine()} {np.show_config(mode='dicts').get('SIMD Extensions')}"


def kind_of(device: cl.Device) -> str:
    is_gpu, is_cpu = device.type & cl.device_type.GPU, device.type & cl.device_type.CPU
    if is_gpu and is_cpu:  # Only a simulator claims to be both.
        return "simulator"
    if is_gpu:
        return "integrated" if device.host_unified_memory else "gpu"
    return "cpu" if is_cpu else "accelerator"


def _devices_of(platform: cl.Platform) -> list[Found]:
    seen: Counter[str] = Counter()
    found = []
    for device in platform.get_devices():
        found.append(
            Found(
                name=device.name.strip(),
                platform=platform.name.strip(),
                platform_version=" ".join(platform.version.split()),
                vendor=device.vendor.strip(),
                driver_version=device.driver_version.strip(),
                kind=kind_of(device),
                vector_bits=32 * device.native_vector_width_float,
                ordinal=seen[device.name],
                handle=device,
            )
        )
        seen[device.name] += 1
    return found


def survey(platforms: list[cl.Platform]) -> tuple[list[Found], list[Unusable]]:
    # Dictionaries, because the loader lists a platform again for each file that names it.
    found: dict[Found, None] = {}
    empty: dict[Unusable, None] = {}
    for platform in platforms:
        reason = "the platform has no devices"
        try:
            devices = _devices_of(platform)
        except cl.Error as error:
            devices, reason = [], f"{reason} ({error})"
        found.update(dict.fromkeys(devices))
        if not devices:
            remedy = "nothing, unless you have hardware for it: then check its kernel driver"
            if platform.name == "rusticl":
                remedy = "set RUSTICL_ENABLE to your Mesa driver: radeonsi, iris or llvmpipe"
            empty[Unusable(platform.name, platform.name, reason, remedy)] = None
    return list(found), list(empty)


@functools.cache
def discover() -> tuple[list[Found], list[Unusable]]:
    """The devices; and the platforms that have none, and the drivers that gave no platform."""
    forking.note_driver_use()
    drivers.give_pocl_a_writable_cache()
    try:
        platforms = cl.get_platforms()
    except cl.Error:  # The loader reports "no platforms" as an error.
        platforms = []
    found, unusable = survey(list(platforms))
    for library in drivers.named_without_platforms():
        reason = "OCL_ICD_FILENAMES names this library, but it gave no platform"
        log.info("%s: %s", library, reason)
        unusable.append(Unusable(library, "none", reason, drivers.NO_PLATFORM_REMEDY))
    return found, unusable
