"""The arguments that the functions of this package share. The errors have SciPy's types."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._core import DType, Shape, dtypes, host_array, implied_dtype
from .._core.boundaries import Boundary
from .._numpy.base import Tensor, as_operand, astype, copy, copyto, new_tensor
from .._numpy.base.checks import common_device, is_dense, require_writeable, shares_memory
from .._runtime.device import Device

OutputLike: TypeAlias = Tensor | DTypeLike | None

_BOUNDARIES = {boundary.name.lower(): boundary for boundary in Boundary} | {
    "grid-constant": Boundary.CONSTANT,
    "grid-wrap": Boundary.WRAP,
    "grid-mirror": Boundary.REFLECT,
}


def as_image(input: Any, *others: Any, takes_complex: bool = False) -> Tensor:
    """`input` as a tensor, on the one device of the tensors among it and `others`."""
    image = as_operand(input, *others)
    dtypes.require_numeric(image.dtype, "ndimage")
    if image.dtype.kind == "c" and not takes_complex:
        raise TypeError("Complex type not supported: take the real part, or the magnitude")
    return image


def on_host(parameter: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A small parameter that decides which kernels run, such as a footprint."""
    return host_array(parameter.numpy() if isinstance(parameter, Tensor) else parameter, dtype)


def per_axis(value: Any, count: int, name: str) -> list[Any]:
    """One value for each of `count` axes, from a sequence of that length or from one for all."""
    if isinstance(value, Tensor):
        value = value.numpy()
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value] * count
    values = list(value)
    if len(values) != count:
        raise RuntimeError(
            f"a sequence argument must have length equal to input rank: {name} has "
            f"{len(values)} values for {count} axes"
        )
    return values


def boundary_of(mode: Any) -> Boundary:
    """How `mode` extends a line. Filters make no difference between "wrap" and "grid-wrap"."""
    if not isinstance(mode, str) and isinstance(mode, Iterable):
        raise RuntimeError("A sequence of modes is not supported here: give one for all axes")
    if mode not in _BOUNDARIES:
        raise RuntimeError(f"boundary mode not supported: {mode!r} is none of {list(_BOUNDARIES)}")
    return _BOUNDARIES[mode]


def working_dtype(*involved: DType) -> DType:
    """The real type to compute in: float32 if all are floats that it holds, or else float64."""
    is_single = all(x.kind in "fc" and not dtypes.is_double(x) for x in involved)
    return dtypes.float32 if is_single else dtypes.float64


class Output(NamedTuple):
    """Where a result goes."""

    device: Device
    shape: Shape
    dtype: DType
    given: Tensor | None

    def place(self, *read: Tensor) -> Tensor:
        """A contiguous tensor that a kernel can write while it reads `read`. Then `deliver` it."""
        given = self.given
        if given is not None and is_dense(given) and not any(shares_memory(given, x) for x in read):
            return given
        return new_tensor(self.device, self.shape, self.dtype, dense=True)

    def deliver(self, result: Tensor) -> Tensor:
        """`result`, cast as by `astype`, in the given tensor if there is one."""
        if self.given is None:
            return result if result.dtype == self.dtype else astype(result, self.dtype)
        if result is not self.given:
            copyto(self.given, result, casting="unsafe")
        return self.given

    def deliver_copy(self, image: Tensor) -> Tensor:
        """As `deliver`, for a tensor that the caller still holds."""
        return self.deliver(copy(image) if self.given is None else image)


def without_dtype(output: OutputLike) -> OutputLike:
    """For the functions in which SciPy ignores an `output` that is a dtype."""
    return output if isinstance(output, Tensor | np.ndarray) else None


def output_for(
    output: OutputLike,
    image: Tensor,
    *,
    shape: Shape | None = None,
    default: DType | None = None,
    is_complex: bool = False,
) -> Output:
    """Checks `output`, which is a tensor, a dtype or None. The defaults are those of `image`."""
    device, shape = image.device, image.shape if shape is None else tuple(shape)
    if isinstance(output, Tensor | np.ndarray):
        require_writeable(output)
        assert isinstance(output, Tensor)
        common_device((image, output))
        if output.shape != shape:
            raise RuntimeError(f"output shape not correct: it is {output.shape}, not {shape}")
        dtype, given = output.dtype, output
    elif output is None:
        dtype, given = image.dtype if default is None else default, None
    else:
        dtype, given = np.dtype(output), None
    if dtype.kind not in "biufc":
        raise RuntimeError(f"output must have numeric dtype, not {dtype}")
    if output is float or output is complex:  # nobody chose the precision
        dtype = implied_dtype(dtype, image)
    if is_complex and dtype.kind != "c":
        if isinstance(output, Tensor | str):
            raise RuntimeError(f"output must have complex dtype, not {dtype}")
        if output is not None:
            warnings.warn("promoting specified output dtype to complex", stacklevel=3)
        dtype = implied_dtype(np.promote_types(dtype, dtypes.complex64), dtype, image)
    return Output(device, shape, dtypes.normalise(dtype), given)
