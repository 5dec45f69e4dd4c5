"""`RawKernel` and `RawModule`, whose kernels are whole `__global__` functions."""

import operator
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.layout import Shape, memoize
from ..._numpy.base.checks import common_device
from ..._numpy.base.tensor import Tensor
from ..._runtime.device import Device
from ..._runtime.programs.launches import Launch
from .launching import Globals, planned, translate
from .records import Parameter, Source


def _source(code: str, entry: str, options: Sequence[str], ending: str = "") -> Source:
    name = re.sub(r"\W+", "_", entry, flags=re.ASCII).strip("_")
    return Source(name, f'#include "code"\n{ending}', (("code", code),), entry, tuple(options))


class RawKernel:
    """The `__global__` function `name` of `code`, which is CUDA C++. It compiles at its first call.

    Of `options`, -D, -U, -I and --fmad=false have an effect. The other keywords have none.
    """

    def __init__(
        self,
        code: str,
        name: str,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        *,
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        jitify: bool = False,
    ) -> None:
        self.code, self.name, self.options, self.backend = code, name, tuple(options), backend
        self.source, self.globals = _source(code, name, options), Globals()

    def __call__(
        self,
        grid: Shape,
        block: Shape,
        args: Sequence[Any],
        *,
        shared_mem: int = 0,
        stream: Any = None,
    ) -> None:
        """Launch `grid` blocks of `block` threads, each with `shared_mem` bytes of dynamic shared
        memory. An array is passed as a pointer to its first element, whatever its strides."""
        translation = translate(self.source)
        parameters = translation.parameters
        if len(args) != len(parameters):
            raise TypeError(f"{self.name} takes {len(parameters)} arguments, but got {len(args)}")
        values = [_argument(self.name, *pair) for pair in zip(parameters, args)]
        tensors = [x for x in values if isinstance(x, Tensor)]
        device = common_device(tensors)
        launch = _plan(
            self.source,
            device,
            (_extents(grid), _extents(block)),
            sum(x.nbytes for x in tensors),
            operator.index(shared_mem),
            tuple(number for number, x in enumerate(values) if x is None),
        )
        scalars = [x for x in values if isinstance(x, np.generic)]
        launch(tensors + self.globals.of(translation, device), scalars)

    def compile(self, log_stream: Any = None) -> None:
        """Translate the kernel now. The device's code depends on the block, so it comes later."""
        translate(self.source)

    @property
    def max_threads_per_block(self) -> int:
        """The largest block that the current device can run."""
        limit = common_device(()).settings.limits.group_size
        return min(limit, 1024) if translate(self.source).is_cooperative else 1024

    @property
    def shared_size_bytes(self) -> int:
        """The size of the kernel's static shared memory."""
        return sum(size for *_, size in translate(self.source).shared)

    @property
    def attributes(self) -> dict[str, int]:
        """Those of CUDA's attributes that have a meaning here."""
        return {key: getattr(self, key) for key in ("max_threads_per_block", "shared_size_bytes")}


@memoize
def _plan(
    source: Source, device: Device, geometry: Any, nbytes: int, shared: int, nulls: Shape
) -> Launch:
    return planned(source, device, geometry, nbytes, {}, shared, nulls)


def _extents(given: Shape) -> Shape:
    if not isinstance(given, tuple | list) or not 1 <= len(given) <= 3:
        raise TypeError(f"a grid or a block is a tuple of one to three numbers, not {given!r}")
    return tuple(map(int, given))


def _argument(kernel: str, parameter: Parameter, x: Any) -> Tensor | np.generic | None:
    """CUDA takes any bytes for any parameter. This takes only what has a clear meaning."""
    dtype = np.dtype(parameter.dtype)
    if parameter.is_pointer and isinstance(x, Tensor):
        # On a device without float64 arrays default to float32, and a kernel would overrun them.
        if dtype.char not in "dD" or x.dtype.char not in "fF":
            return x
    elif parameter.is_pointer:
        if x is None or (isinstance(x, int | np.integer) and x == 0):
            return None
    elif isinstance(x, int | float | complex | np.generic | np.ndarray):
        value = np.asarray(x)
        if "V" in (dtype.kind, value.dtype.kind) and value.nbytes == dtype.itemsize:
            return np.void(value.tobytes())
        allowed = {"f": "biuf", "c": "biufc", "V": ""}.get(dtype.kind, "biu")
        if value.size == 1 and value.dtype.kind in allowed:
            return value.astype(dtype).flat[0]
    given = f"{type(x).__name__} of {x.dtype}" if np.ndim(x) else repr(x)
    wanted = "an array on the device" if parameter.is_pointer else "a scalar on the host"
    raise TypeError(f"{parameter.name} of {kernel} must be {wanted}, of {dtype}, not {given}")


class RawModule:
    """CUDA C++ with several kernels, which share its global variables. See `RawKernel`."""

    def __init__(
        self,
        *,
        code: str | None = None,
        path: str | None = None,
        options: Sequence[str] = (),
        backend: str = "nvrtc",
        translate_cucomplex: bool = False,
        enable_cooperative_groups: bool = False,
        name_expressions: Sequence[str] | None = None,
        jitify: bool = False,
    ) -> None:
        if code is None or path is not None:
            raise TypeError("RawModule needs `code`: a cubin or PTX file runs only under CUDA")
        self.code, self.options, self.backend = code, tuple(options), backend
        self.name_expressions, self.globals = name_expressions, Globals()

    def get_function(self, name: str) -> RawKernel:
        """The kernel of this name, which may have template arguments, as in `scale<float>`."""
        kernel = RawKernel(self.code, name, self.options, self.backend)
        kernel.globals = self.globals
        return kernel

    def get_global(self, name: str) -> Tensor:
        """The bytes of a `__constant__` or `__device__` variable on the current device."""
        user = f"__global__ void _user() {{ &{name}; }}"
        found = self.globals.of(
            translate(_source(self.code, "_user", self.options, user)), common_device(())
        )
        if not found:
            raise ValueError(f"{name} is not a variable in the device's memory")
        return found[0]

    def compile(self, log_stream: Any = None) -> None:
        """Check the code now, and translate the kernels of `name_expressions`."""
        translate(_source(self.code, "_none", self.options, "__global__ void _none() {}"))
        for name in self.name_expressions or ():
            self.get_function(name).compile()
