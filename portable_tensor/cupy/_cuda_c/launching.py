"""Translates a `Source`, keeps the result in the kernel cache, and plans its launches."""

import ast
import functools
import hashlib
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..._core.errors import DeviceError
from ..._core.layout import Shape
from ..._core.loops import power_of_two_above
from ..._numpy.base.copies import as_tensor
from ..._numpy.base.tensor import Tensor
from ..._runtime import folders, recording
from ..._runtime.device import Device
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import Launch
from .records import Parameter, Source, Translation, Variable

_MOST_THREADS, _MOST_BLOCKS = 1024, 2**31 - 1  # CUDA has these limits too.


@functools.cache
def _fingerprint() -> str:
    files = [*Path(__file__).parent.glob("*.py"), *folders.SHIPPED.glob("cl_kernels/cuda/*")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


@functools.lru_cache(maxsize=1024)
def translate(source: Source) -> Translation:
    key = f"{_fingerprint()}\n{source!r}"
    if cached := folders.read_cached("translations", key):
        types, functions, entry, listed, variables, *rest = ast.literal_eval(cached.decode())
        records = tuple(map(Parameter._make, listed)), tuple(map(Variable._make, variables))
        return Translation(types, functions, entry, *records, *rest)
    try:
        from . import cursors, statements
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{source.name} is CUDA C++, which needs libclang: pip install 'portable-tensor[cupy]'"
        ) from error
    kernel, reads_disk = cursors.parse(source)
    x = statements.translated(kernel, source)
    if not reads_disk:  # The key does not cover such a file.
        plain = (*x[:3], [*map(tuple, x.parameters)], [*map(tuple, x.variables)], *x[5:])
        folders.write_cached("translations", key, repr(plain).encode())
    return x


class Globals:
    """The tensors that hold the global variables of a module, on each device."""

    def __init__(self) -> None:
        self._tensors: dict[tuple[Device, str, bytes], Tensor] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Globals, ()

    def of(self, translation: Translation, device: Device) -> list[Tensor]:
        keys = [(device, x.identity, x.initial) for x in translation.variables]
        for key in keys:
            if key not in self._tensors:
                recording.invalidate("a CUDA kernel's global variables are made during it")
                self._tensors[key] = as_tensor(np.frombuffer(key[2], np.uint8), device)
        return [self._tensors[key] for key in keys]


def planned(
    source: Source,
    device: Device,
    geometry: tuple[Shape, Shape],
    nbytes: int,
    constants: Mapping[str, int],
    dynamic_bytes: int = 0,
    nulls: tuple[int, ...] = (),
) -> Launch:
    """`geometry` is the grid and the block. The launch takes the pointers' tensors and then the
    global variables. `constants` fills the last parameters, and `nulls` numbers null pointers."""
    x, limits, name = translate(source), device.settings.limits, source.name
    grid, block = ((*extents, 1, 1)[:3] for extents in geometry)
    threads, blocks = math.prod(block), math.prod(grid)
    if min(*grid, *block) < 1 or threads > _MOST_THREADS or blocks > _MOST_BLOCKS:
        raise ValueError(f"{name} cannot run on a grid of {grid} blocks of {block} threads")
    if x.is_cooperative and threads > limits.group_size:
        raise DeviceError(
            f"{name} has barriers or shared memory in blocks of {threads} threads, but "
            f"{device.name} allows {limits.group_size}"
        )
    if x.has_loops and device.settings.quirks.most_loop_steps < 2**40:
        raise DeviceError(f"{device.name} cuts long loops short, and {name} has loops")
    static_bytes = sum(size + -size % 16 for *_, size in x.shared)
    room = limits.local_memory - static_bytes - 16 * ("count_threads" in x.functions)
    if dynamic_bytes > room:
        raise DeviceError(
            f"{name} needs {static_bytes + dynamic_bytes} bytes of shared memory, but "
            f"{device.name} has {limits.local_memory}"
        )
    # Threads that do not cooperate can run in several groups for each block.
    group_size = next(n for n in range(min(threads, limits.group_size), 0, -1) if threads % n == 0)
    kernel = device.compiler.kernel(
        "cuda/frame",
        name=name,
        translation=x,
        block=block,
        group_size=group_size,
        is_flat=blocks == grid[0],
        dynamic_bytes=min(power_of_two_above(max(dynamic_bytes, 16)), room),  # Few sizes compile.
        nulls=nulls,
        contracts=not any("fmad=false" in option for option in source.options),
    )
    numbers = {parameter.name: number for number, parameter in enumerate(x.parameters)}
    filled = {f"a{numbers[key]}": value for key, value in constants.items()}
    filled |= dict(zip(("grid_x", "grid_y", "grid_z"), grid))
    groups = blocks * threads // group_size
    return Launch(kernel, groups, group_size, filled, Work(name, "cuda", nbytes))
