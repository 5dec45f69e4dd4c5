"""One call of a distribution: it checks the parameters, and launches the sampling kernel."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .._core import dtypes
from .._core.dtypes import DType
from .._core.layout import Shape, ShapeLike, as_shape, broadcast_shapes
from .._core.promotion import default_float
from .._numpy.arrays.creation import asarray
from .._numpy.base.checks import is_dense
from .._numpy.base.copies import assign
from .._numpy.base.tensor import Tensor, as_result, new_tensor
from .._runtime.device import Device
from ._outputs import real_numbers, refuse
from ._streams import Streams

Size: TypeAlias = ShapeLike | None
Kind: TypeAlias = DTypeLike | None


class Sampler:
    """What the methods of Generator and RandomState draw with."""

    _device: Device
    _streams: Streams


class Draw:
    """Parameters stay where they were given until the launch, and keep their precision.

    So what follows from numbers on the host, such as `1 - p`, is exact in float32 too.
    """

    def __init__(
        self, sampler: Sampler, name: str, size: Size, dtype: Kind = None, is_discrete: bool = False
    ) -> None:
        self.device, self._streams, self._name = sampler._device, sampler._streams, name
        self._size = None if size is None else as_shape(size)
        self._shapes: list[Shape] = []
        default = dtypes.int64 if is_discrete else default_float()
        self.dtype = default if dtype is None else dtypes.normalise(dtype)
        if self.dtype.kind not in "biuf":
            raise TypeError(f"{name} gives real numbers, not {self.dtype}")
        is_narrow = not is_discrete and self.dtype in (dtypes.float16, dtypes.float32)
        self.working: DType = dtypes.float32 if is_narrow else dtypes.float64
        self._drawn_dtype = dtypes.int64 if is_discrete else self.working

    def refuse(self, is_wrong: Any, complaint: str) -> None:
        refuse(is_wrong, f"{self._name} {complaint}")

    def broadcast_with(self, shape: Shape) -> None:
        self._shapes.append(shape)

    @property
    def shape(self) -> Shape:
        """`size`, or without it the shape that the parameters broadcast to."""
        common = broadcast_shapes(*self._shapes) if any(self._shapes) else ()
        if self._size is None:
            return common
        if common and broadcast_shapes(common, self._size) != self._size:
            raise ValueError(
                f"{self._name} has parameters of shape {common}, which do not fit size={self._size}"
            )
        return self._size

    def real(self, value: Any, broadcasts: bool = True) -> Any:
        x = real_numbers(self.device, value)
        if broadcasts:
            self.broadcast_with(x.shape)
        if isinstance(x, Tensor):
            return x.astype(
                dtypes.float64 if x.dtype == dtypes.float64 else self.working, copy=False
            )
        return x.astype(dtypes.float64, copy=False)[()]

    def positive(self, name: str, value: Any) -> Any:
        """As in NumPy, a NaN passes, and gives NaN."""
        x = self.real(value)
        self.refuse(x <= 0, f"needs {name} > 0")
        return x

    def not_negative(self, name: str, value: Any) -> Any:
        x = self.real(value)
        self.refuse(x < 0, f"needs {name} >= 0")
        return x

    def count(self, name: str, value: Any, broadcasts: bool = True) -> Any:
        """As in NumPy, a single float is cut to a whole number, and an array of them is refused."""
        x = real_numbers(self.device, value)
        if x.dtype.kind == "f" and x.ndim and x.size:
            raise TypeError(f"{self._name} needs integers for {name}, not {x.dtype}")
        if broadcasts:
            self.broadcast_with(x.shape)
        self.refuse(~((x >= 0) & (x < 2**63)), f"needs 0 <= {name} < 2**63")
        return x.astype(dtypes.int64, copy=False)[()]

    def together(self, *parameters: Any) -> list[Any]:
        """For arithmetic between them: if one is a tensor, arrays become tensors too."""
        if not any(isinstance(x, Tensor) for x in parameters):
            return list(parameters)
        return [
            self.on_device(x) if x.ndim or isinstance(x, Tensor) else float(x) for x in parameters
        ]

    def on_device(self, x: Any) -> Tensor:
        """Floats from the host take the kernel's precision."""
        is_host_float = not isinstance(x, Tensor) and x.dtype.kind == "f"
        return asarray(x, self.working if is_host_float else None, device=self.device)

    def values(self, law: str, shape: Shape, *parameters: Any) -> Tensor:
        """Of a law of cl_kernels/random/, whose integer parameters are those of dtype int64."""
        out = new_tensor(self.device, shape, self._drawn_dtype, dense=True)
        with np.errstate(over="ignore"):
            prepared = [self._for_kernel(x, shape) for x in parameters]
        return self._streams.sample(out, law, self.working, prepared)

    def _for_kernel(self, x: Any, shape: Shape) -> Any:
        dtype = dtypes.int64 if getattr(x, "dtype", None) == dtypes.int64 else self.working
        if not isinstance(x, Tensor) and np.ndim(x) == 0:
            return dtype.type(x)
        x = asarray(x, dtype, device=self.device)
        last_axes = shape[len(shape) - x.ndim :]
        if x.shape == last_axes and is_dense(x):
            return x
        dense = new_tensor(self.device, last_axes, dtype, dense=True)
        assign(dense, x)
        return dense

    def result(self, law: str, *parameters: Any) -> Tensor:
        values = self.values(law, self.shape, *parameters).astype(self.dtype, copy=False)
        return as_result(values) if self._size is None else values
