"""CuPy's devices, and the queries of `cupy.cuda.runtime`.

A query that only CUDA can answer raises, since a program would choose its features by the answer.
"""

import functools
import operator
from typing import Any, NoReturn

from .._core.errors import DeviceError
from .._runtime import device as _device
from .._runtime import selection

__all__ = ["deviceCanAccessPeer", "deviceSynchronize", "getDevice", "getDeviceCount"]
__all__ += ["getDeviceProperties", "memGetInfo", "runtimeGetVersion", "setDevice"]


@functools.cache
def _numbered() -> list[_device.Device]:
    """The current device and its like, so that work for all GPUs is not spread over CPUs too."""
    first = selection.device()
    others = [each for each in selection.matching(first.platform) if each is not first]
    return [first, *(x for x in others if (x.platform, x.kind) == (first.platform, first.kind))]


def _number_of(device: _device.Device) -> int:
    if device not in _numbered():  # The program has chosen it with `pt.device`.
        _numbered().append(device)
    return _numbered().index(device)


class _AnyDevice(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, _device.Device)


class Device(metaclass=_AnyDevice):
    """The device of this number, or the current one. It is a `pt.Device`, as `x.device` is."""

    def __new__(cls, device: Any = None) -> Any:
        if device is None or isinstance(device, _device.Device):
            return selection.device(device)
        if not 0 <= operator.index(device) < getDeviceCount():
            raise DeviceError(f"invalid device ordinal {device}: there are {getDeviceCount()}")
        return _numbered()[device]


def getDeviceCount() -> int:
    return len(_numbered())


def getDevice() -> int:
    return _number_of(selection.device())


def setDevice(device: Any) -> Any:
    """Make a device current in this thread, until the end of any enclosing `with device:`."""
    chosen: Any = Device(device)
    _device.entered_devices.set((*_device.entered_devices.get()[:-1], chosen))
    return chosen


def deviceSynchronize() -> None:
    selection.device().synchronize()


def deviceCanAccessPeer(device: int, peerDevice: int) -> int:
    return 0


def runtimeGetVersion() -> NoReturn:
    raise DeviceError("an OpenCL device has no CUDA version")


def memGetInfo(device: _device.Device | None = None) -> tuple[int, int]:
    """The bytes that this process may still take, and the device's. OpenCL hides others' use."""
    stats = selection.device(device).memory_stats()
    most = min(stats["limit_bytes"], stats["total_bytes"])
    return max(most - stats["active_bytes"] - stats["cached_bytes"], 0), stats["total_bytes"]


def getDeviceProperties(device: Any) -> dict[str, Any]:
    """Those of CUDA's properties that OpenCL reports, or that CUDA's language fixes."""
    chosen: Any = Device(device)
    handle, limits = chosen.found.handle, chosen.settings.limits
    threads = min(limits.group_size, 1024)
    return {
        "name": chosen.name.encode(),
        "totalGlobalMem": handle.global_mem_size,
        "totalConstMem": handle.max_constant_buffer_size,
        "sharedMemPerBlock": limits.local_memory,
        "multiProcessorCount": chosen.compute_units,
        "clockRate": handle.max_clock_frequency * 1000,
        "integrated": int(handle.host_unified_memory),
        "maxThreadsPerBlock": threads,
        "maxThreadsDim": (threads, threads, min(threads, 64)),
        "maxGridSize": (2**31 - 1, 65535, 65535),
        "warpSize": 32,
    }


def _attributes(device: _device.Device) -> dict[str, int]:
    known = getDeviceProperties(device)
    same = ("clockRate", "integrated", "maxThreadsPerBlock", "multiProcessorCount", "warpSize")
    return {
        **{name[0].upper() + name[1:]: known[name] for name in same},
        **{f"MaxBlockDim{axis}": most for axis, most in zip("XYZ", known["maxThreadsDim"])},
        **{f"MaxGridDim{axis}": most for axis, most in zip("XYZ", known["maxGridSize"])},
        "MaxSharedMemoryPerBlock": known["sharedMemPerBlock"],
    }


for _name, _member in {
    "id": property(_number_of),
    "__int__": _number_of,
    "use": setDevice,
    "mem_info": property(memGetInfo),
    "attributes": property(_attributes),
}.items():
    setattr(_device.Device, _name, _member)
