"""Looks over the kernels that a case built: their templates, and what they ask of the device."""

import contextlib
from collections.abc import Iterator

import pyopencl as cl

from ..._runtime.device import Device
from .comparing import require

# NVIDIA reports the alignment of this kernel's array too, but does not hold it against its limit:
# tiles of exactly 48 KiB run.
_UNCOUNTED_BYTES = {"gemm/cores": 128}


@contextlib.contextmanager
def audited(device: Device) -> Iterator[set[str]]:
    """Gives a set that gets the templates of the kernels first built inside the block.

    A driver enforces only its own limits, so this enforces the lower ones of devices.toml.
    """
    built, limits = device.compiler.kernels, device.settings.limits
    # Where the limit is the driver's own, its count can be off: Mesa 22 reports double.
    is_memory_lowered = limits.local_memory < device.found.handle.local_mem_size
    earlier = set(built)
    templates: set[str] = set()
    yield templates
    device.deferred.flush()
    for kernel in set(built) - earlier:
        template, about = kernel.origin[0], kernel.handle.get_work_group_info
        templates.add(template)
        nbytes = about(cl.kernel_work_group_info.LOCAL_MEM_SIZE, device.found.handle)
        nbytes -= _UNCOUNTED_BYTES.get(template, 0)
        items, *_ = about(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, device.found.handle)
        require(
            (nbytes <= limits.local_memory or not is_memory_lowered) and items <= limits.group_size,
            f"{template} takes {nbytes} bytes of local memory and groups of {items}, but the "
            f"limits are {limits.local_memory} and {limits.group_size}",
        )
