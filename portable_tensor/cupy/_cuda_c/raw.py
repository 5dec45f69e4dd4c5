"""`RawKernel` and `RawModule`, whose kernels are whole `__global__` functions."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._numpy.base import Tensor, common_device
from .launching import launch, translate, variables
from .records import Source


def _source(code: str, entry: str, options: Sequence[str], ending: str = "") -> Source:
    if isinstance(options, str):
        raise TypeError(f"options must be a tuple of strings, such as ({options!r},)")
    main = f'#include "code"\n{ending}\nauto _entry = &{entry};'
    return Source(re.sub(r"\W+", "_", entry, flags=re.ASCII), main, (("code", code),), (*options,))


class RawKernel:
    """The `__global__` function `name` of `code`, which is CUDA C++. It compiles at its first call.

    Of `options`, -D, -U, -I and --fmad=false have an effect. CuPy's other keywords have none.
    """

    def __init__(
        self, code: str, name: str, options: Sequence[str] = (), *_: Any, **__: Any
    ) -> None:
        self.code, self.name, self.options = code, name, options
        self.source, self.variables = _source(code, name, options), dict[Any, Tensor]()

    def __call__(
        self, grid: Any, block: Any, args: Any, shared_mem: int = 0, stream: Any = None
    ) -> None:
        """Launch `grid` blocks of `block` threads, each with `shared_mem` bytes of dynamic shared
        memory. An array is passed as a pointer to its first element, whatever its strides."""
        parameters = translate(self.source).parameters
        if len(args) != len(parameters):
            raise TypeError(f"{self.name} takes {len(parameters)} arguments, but got {len(args)}")
        if not all(isinstance(x, tuple | list) and 0 < len(x) < 4 for x in (grid, block)):
            raise TypeError(f"a grid and a block are tuples of 1 to 3 numbers, not {grid}, {block}")
        sizes = map(int, (*(*grid, 1, 1)[:3], *(*block, 1, 1)[:3], shared_mem))
        values = [self._argument(x, *parameter) for x, parameter in zip(args, parameters)]
        launch(self.source, tuple(sizes), values, self.variables)

    def _argument(self, x: Any, name: str, spelling: str, dtype_name: str) -> Any:
        """CUDA takes any bytes for any parameter. This takes only what has a clear meaning."""
        dtype, is_pointer = np.dtype(dtype_name), spelling.endswith("*")
        # On a device without float64 arrays default to float32, and a kernel would overrun them.
        is_narrow = isinstance(x, Tensor) and dtype.char in "dD" and x.dtype.char in "fF"
        if is_pointer and isinstance(x, Tensor) and not is_narrow:
            return x
        if is_pointer and (x is None or (isinstance(x, int | np.integer) and x == 0)):
            return None
        if not is_pointer and isinstance(x, int | float | complex | np.generic | np.ndarray):
            value = np.asarray(x)
            kinds = {"f": "biuf", "c": "biufc", "V": ""}.get(dtype.kind, "biu")
            if dtype.kind == "V" and value.nbytes == dtype.itemsize:
                return np.void(value.tobytes())
            if value.size == 1 and value.dtype.kind in kinds:
                return value.astype(dtype).flat[0]
        wanted = f"{'an array' if is_pointer else 'a host scalar'} of {dtype}"
        given = f"{type(x).__name__} {getattr(x, 'dtype', '')}"
        raise TypeError(f"{name} of {self.name} must be {wanted}, not {given}")

    def compile(self, log_stream: Any = None) -> None:
        """Translate the kernel now. The device's code depends on the block, so it comes later."""
        translate(self.source)

    @property
    def max_threads_per_block(self) -> int:
        """The largest block that the current device can run with barriers."""
        return min(common_device(()).settings.limits.group_size, 1024)


class RawModule:
    """CUDA C++ with several kernels, which share its global variables. See `RawKernel`."""

    def __init__(self, *, code: str | None = None, options: Sequence[str] = (), **_: Any) -> None:
        if code is None:
            raise TypeError("RawModule needs `code`: a cubin or PTX file runs only under CUDA")
        self.code, self.options, self.variables = code, options, dict[Any, Tensor]()

    def get_function(self, name: str) -> RawKernel:
        """The kernel of this name, which may have template arguments, as in `scale<float>`."""
        kernel = RawKernel(self.code, name, self.options)
        kernel.variables = self.variables
        return kernel

    def get_global(self, name: str) -> Tensor:
        """The bytes of a `__constant__` or `__device__` variable on the current device."""
        source = _source(self.code, "_use", self.options, f"__global__ void _use() {{ &{name}; }}")
        if not (found := variables(source, common_device(()), self.variables)):
            raise ValueError(f"{name} is not a variable in the device's memory")
        return found[0]

    def compile(self, log_stream: Any = None) -> None:
        """Check now that the code is valid C++."""
        translate(_source(self.code, "_none", self.options, "__global__ void _none() {}"))
