"""Translates a `Source`, keeps the result in the kernel cache, and launches it."""

import ast
import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..._core import loops
from ..._core.errors import DeviceError
from ..._numpy.base import Tensor, as_tensor, common_device
from ..._plans.common import Device, Launch, Layout, Shape, Work, cached_plan
from ..._runtime import folders
from .records import Source, Translation


@functools.lru_cache(maxsize=1024)
def translate(source: Source, masks_branches: bool = False) -> Translation:
    """With `masks_branches`, no branch holds a barrier, even one that all threads take."""
    files = [*Path(__file__).parent.glob("*.py"), *folders.SHIPPED.glob("cl_kernels/cuda/*")]
    key = repr([source, masks_branches, *(path.read_bytes() for path in sorted(files))])
    if cached := folders.read_cached("translations", key):
        return Translation(*ast.literal_eval(cached.decode()))
    try:
        from . import cursors, statements
    except ModuleNotFoundError as error:
        raise ImportError("CUDA C++ needs libclang: pip install 'portable-tensor[cupy]'") from error
    kernel, reads_disk = cursors.parse(source)
    translation = statements.Printer(source, masks_branches).translated(kernel)
    if not reads_disk:  # The key does not cover such a file.
        folders.write_cached("translations", key, repr(tuple(translation)).encode())
    return translation


def variables(source: Source, device: Device, kept: dict[Any, Tensor]) -> list[Tensor]:
    """The tensors of a kernel's global variables, which its module has `kept`."""
    keys = [(device, identity, first) for _, identity, first in translate(source).variables]
    kept |= {x: as_tensor(np.frombuffer(x[2], np.uint8), device) for x in keys if x not in kept}
    return [kept[key] for key in keys]


def launch(source: Source, sizes: Shape, values: list[Any], kept: dict[Any, Tensor]) -> None:
    """`sizes` has a grid's and a block's extents, and the bytes of dynamic shared memory."""
    device = common_device(tensors := [x for x in values if isinstance(x, Tensor)])
    planned = _plan(source, device, sizes, (*map(type, values),), *[x.layout for x in tensors])
    scalars = [x for x in values if isinstance(x, np.generic)]
    has_variables = len(tensors) < len(planned.kernel.written)
    planned(tensors + variables(source, device, kept) if has_variables else tensors, scalars)


@cached_plan
def _plan(source: Source, device: Device, sizes: Shape, kinds: Any, *layouts: Layout) -> Launch:
    nulls = tuple(number for number, kind in enumerate(kinds) if kind is type(None))
    nbytes = sum(x.size * x.dtype.itemsize for x in layouts)
    x, limits, name = translate(source), device.settings.limits, source.name
    if device.settings.quirks.branches_with_barriers_fail and "barrier(" in x.code:
        x = translate(source, masks_branches=True)
    blocks, threads, dynamic = math.prod(sizes[:3]), math.prod(sizes[3:6]), sizes[6]
    if min(sizes[:6]) < 1 or threads > 1024 or blocks >= 2**31:
        raise ValueError(f"{name} cannot run {sizes[:3]} blocks of {sizes[3:6]} threads")
    refusal = f"{name} cannot run on {device.name}, which"
    # Threads that do not cooperate can run in several groups for each block.
    group_size = next(n for n in range(min(threads, limits.group_size), 0, -1) if threads % n == 0)
    if group_size < threads and ("barrier(" in x.code or " local *" in x.code):
        raise DeviceError(f"{refusal} allows {limits.group_size} threads in a block, not {threads}")
    if x.has_loops and device.settings.quirks.most_loop_steps < 2**40:
        raise DeviceError(f"{refusal} cuts long loops short")
    room = limits.local_memory - sum(loops.round_up(size, 16) for _, size in x.shared)
    if dynamic > (room := room - 16 * ("any_thread" in x.code)):
        raise DeviceError(f"{refusal} lacks {dynamic - room} bytes of shared memory for it")
    dynamic = min(loops.power_of_two_above(max(dynamic, 16)), room)  # Thus few sizes are compiled.
    shape: Any = {"block": sizes[3:6], "group_size": group_size, "is_flat": blocks == sizes[0]}
    is_nvidia = "cl_nv_device_attribute_query" in (handle := device.found.handle).extensions
    shape["is_ptx"] = is_nvidia and handle.compute_capability_major_nv >= 6 and limits.float64
    kernel = device.compiler.kernel(
        "cuda/frame", source=source, x=x, dynamic=dynamic, nulls=nulls, **shape
    )
    grid = dict(zip(("grid_x", "grid_y", "grid_z"), sizes))
    return Launch(
        kernel, blocks * threads // group_size, group_size, grid, Work(name, "cuda", nbytes)
    )
