"""What all draws share: the checks of their parameters and outputs, and the sampling kernel."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .._core import DType, Shape, ShapeLike, as_shape, dtypes, host_array
from .._core.promotion import default_float, implied_dtype
from .._numpy import namespace as pt
from .._numpy.base import Tensor, as_result, dense, new_tensor, on_every_call
from .._numpy.base.checks import require_output, require_writeable
from .._runtime.device import Device
from ._streams import Streams

Size: TypeAlias = ShapeLike | None
Kind: TypeAlias = DTypeLike | None


def require_on(device: Device, *values: Any) -> None:
    for value in values:
        if isinstance(value, Tensor) and value.device is not device:
            raise ValueError(
                f"the generator is on {device}, but a tensor is on {value.device}: "
                "move it with `x.to_device(device)`, or pass `device=` to default_rng"
            )


def real_numbers(device: Device, value: Any) -> Any:
    """A parameter as a tensor, if it is one, and else as a NumPy array."""
    require_on(device, value)
    if type(value) is int and abs(value) >= 2**63:  # NumPy might make an object of it
        value = float(value)
    x = value if isinstance(value, Tensor) else host_array(value)
    if x.dtype.kind not in "biuf":
        raise TypeError(f"a distribution's parameters are real numbers, not {x.dtype}")
    return x


def refuse(is_wrong: Any, complaint: str) -> None:
    """Unlike a `require` of the opposite comparison, this lets NaN pass."""

    def check(flag: Any) -> None:
        if flag:
            raise ValueError(complaint)

    if isinstance(is_wrong, Tensor):
        on_every_call(check, is_wrong.any())
    else:
        check(is_wrong.any() if getattr(is_wrong, "ndim", 0) else is_wrong)


def as_drawn(values: Tensor, size: Size, out: Tensor | None) -> Tensor:
    return as_result(values) if size is None and out is None else values


class Sampler:
    """What the methods of Generator and RandomState draw with."""

    _device: Device
    _streams: Streams

    def _draw(self, name: str, size: Size, dtype: Kind, is_discrete: bool = False) -> "Draw":
        return Draw(self._device, self._streams, name, size, dtype, is_discrete)

    def _dtype(self, dtype: Kind, out: Tensor | None, default: DType) -> DType:
        """`dtype`, else that of `out`, else what becomes of `default`."""
        if out is None:
            return implied_dtype(default) if dtype is None else dtypes.normalise(dtype)
        require_writeable(out)
        require_on(self._device, out)
        if dtype is not None and dtypes.normalise(dtype) != out.dtype:
            raise TypeError(f"dtype is {dtypes.normalise(dtype)}, but `out` has dtype {out.dtype}")
        return out.dtype

    def _output(self, name: str, size: Size, dtype: DType, out: Any, *parameters: Any) -> Tensor:
        """`out` or a new tensor, of a shape that the tensors among `parameters` broadcast to."""
        tensors = [x for x in parameters if isinstance(x, Tensor)]
        if size is not None:
            shape = as_shape(size)
        else:
            shape = pt.broadcast_shapes(*(x.shape for x in tensors)) if out is None else out.shape
        for x in tensors:
            x.layout.broadcast(shape)
        if out is None:
            return new_tensor(self._device, shape, dtype)
        require_output(out, shape, name)
        return out


class Draw:
    """Parameters stay where they were given until the launch, and keep their precision.

    So what follows from numbers on the host, such as `1 - p`, is exact in float32 too.
    """

    def __init__(
        self, device: Device, source: Streams, name: str, size: Size, dtype: Kind, is_discrete: bool
    ) -> None:
        self.device, self._streams, self._name = device, source, name
        self._size = None if size is None else as_shape(size)
        self.shapes: list[Shape] = []  # of the parameters that broadcast
        default = dtypes.int64 if is_discrete else default_float()
        self.dtype = default if dtype is None else dtypes.normalise(dtype)
        if self.dtype.kind not in "biuf":
            raise TypeError(f"{name} gives real numbers, not {self.dtype}")
        is_narrow = not is_discrete and self.dtype in (dtypes.float16, dtypes.float32)
        self.working: DType = dtypes.float32 if is_narrow else dtypes.float64
        self._drawn_dtype = dtypes.int64 if is_discrete else self.working

    def refuse(self, is_wrong: Any, complaint: str) -> None:
        refuse(is_wrong, f"{self._name} {complaint}")

    @property
    def shape(self) -> Shape:
        """`size`, or without it the shape that the parameters broadcast to."""
        common = pt.broadcast_shapes(*self.shapes) if any(self.shapes) else ()
        if self._size is None:
            return common
        if common and pt.broadcast_shapes(common, self._size) != self._size:
            raise ValueError(
                f"{self._name} has parameters of shape {common}, which do not fit size={self._size}"
            )
        return self._size

    def real(self, value: Any, broadcasts: bool = True) -> Any:
        x = real_numbers(self.device, value)
        if broadcasts:
            self.shapes.append(x.shape)
        if isinstance(x, Tensor):
            return x if x.dtype == dtypes.float64 else x.astype(self.working, copy=False)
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
            self.shapes.append(x.shape)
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
        return pt.asarray(x, self.working if is_host_float else None, device=self.device)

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
        x = pt.asarray(x, dtype, device=self.device)
        last_axes = shape[len(shape) - x.ndim :]
        return dense(x if x.shape == last_axes else pt.broadcast_to(x, last_axes))

    def result(self, law: str, *parameters: Any) -> Tensor:
        values = self.values(law, self.shape, *parameters).astype(self.dtype, copy=False)
        return as_result(values) if self._size is None else values
