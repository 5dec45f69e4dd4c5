"""Functions that make tensors. Without `device`, they use the current one."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import Builder, DType, Layout, ShapeLike, dtypes, host_array, variant
from ..._core.layout import Shape, as_order, as_shape, axis_order, dense_layout, memoize, order_like
from ..._core.options import Options, current_options
from ..._core.promotion import default_float, defaults_for, implied_array, implied_dtype
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._plans.common.operands import Iota
from ..._plans.reduce.recipes import accumulator_for
from ..._runtime import selection, sharing
from ..._runtime.device import Device
from ..._runtime.selection import DeviceSpec
from ..._tensor.view import new_layout
from ..base.copies import as_array, astype, fill, filled, has_order
from ..base.expressions import defer, recorded
from ..base.tensor import Flattened, Tensor, new_result, new_tensor, wrap
from ..base.transfers import upload
from .joins import stack

__all__ = ["arange", "array", "asarray", "ascontiguousarray", "asfortranarray", "empty"]
__all__ += ["empty_like", "eye", "from_buffer", "full", "full_like", "identity", "ones"]
__all__ += ["ones_like", "zeros", "zeros_like"]

_LEAST_CLEARED_IN_WORDS = 2**22  # bytes


def _chosen(dtype: DTypeLike | None, default: DTypeLike, source: Any = None) -> DType:
    """`dtype`, or else the `default` that NumPy would take from `source`."""
    if dtype is None:
        return implied_dtype(dtypes.normalise(default), source)
    return dtypes.normalise(dtype)


def _holds_tensors(obj: Any) -> bool:
    """Looks at first items only: a long list of numbers must not be walked twice."""
    while isinstance(obj, (list, tuple)) and obj:
        obj = obj[0]
    return isinstance(obj, Tensor)


def _from_pyopencl(array: Any) -> Tensor:
    """A view of a pyopencl array's memory, on the device whose context it is in."""
    device = sharing.device_of(array, selection.device())
    dtype = dtypes.normalise(array.dtype)
    if not array.dtype.isnative:
        raise TypeError(f"a pyopencl array of {array.dtype} cannot be shared: swap its bytes first")
    layout = Layout(tuple(map(int, array.shape)), tuple(map(int, array.strides)), dtype)
    if not layout.size:
        return new_tensor(device, layout.shape, dtype)
    buffer, start, size, is_writeable = device.memory.adopt(array.base_data)
    first, end = (int(array.offset) + reach for reach in layout.byte_range())
    if first < 0 or end > size:
        raise ValueError(f"the pyopencl array spans bytes {first} to {end} of a buffer of {size}")
    sharing.borrow(device, array)
    view = wrap(device, buffer, start + int(array.offset), layout)
    repeats = any(extent > 1 and not step for extent, step in zip(layout.shape, layout.strides))
    view.access = "write" if is_writeable and not repeats else "read"
    return view


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: DeviceSpec = None,
    copy: bool | None = None,
) -> Tensor:
    """Return `obj` as a tensor. Host data is copied; a NumPy array keeps its C or F order.

    A tensor is returned as it is, unless it needs another dtype, device or order, or `copy` is
    True. With `copy=False`, needing a copy raises ValueError. A pyopencl array in the context of
    a device shares its memory.
    """
    if sharing.is_pyopencl_array(obj):
        obj = _from_pyopencl(obj)
    elif isinstance(obj, Flattened):
        obj = obj.copy()
    if isinstance(obj, Tensor):
        target = obj.device if device is None else selection.device(device)
        dtype = obj.dtype if dtype is None else dtypes.normalise(dtype)
        fits = target is obj.device and dtype == obj.dtype and has_order(obj, order or "K")
        if copy is False and not fits:
            raise ValueError("another dtype, device or order needs a copy, but copy=False")
        obj = obj if copy is False else as_array(obj)
        if fits and not copy:
            return obj
        return astype(obj, dtype, copy=bool(copy), device=target, order=order or "K")
    if copy is False:
        raise ValueError("data from the host must be copied to the device, but copy=False")
    order = order and as_order(order, "KACF")
    if _holds_tensors(obj):
        with defaults_for(dtypes.optional(dtype)):
            joined = stack([asarray(part) if _holds_tensors(part) else part for part in obj])
        return asarray(joined, dtype, "F" if order == "F" else "C", device=device)

    target = selection.device(device)
    values = implied_array(obj) if dtype is None else host_array(obj, dtypes.normalise(dtype))
    return upload(values, target, None if order in ("K", "A") else order)


def array(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceSpec = None,
    order: str | None = None,
    copy: bool | None = True,
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
) -> Tensor:
    """Return a new tensor with the values of `obj`: `asarray`, but copying by default.

    Leading axes of length 1 are added up to `ndmin`. More than a positive `ndmax` is an error.
    """
    x = asarray(obj, dtype, device=device, order=order, copy=copy)
    if 0 < ndmax < x.ndim:
        raise ValueError(f"shape {x.shape} has more axes than ndmax={ndmax}")
    return x._select((None,) * (ndmin - x.ndim)) if x.ndim < ndmin else x


def ascontiguousarray(obj: Any, /, dtype: DTypeLike | None = None) -> Tensor:
    """Return `obj` as a tensor in C order with at least one axis, copied only if it must be."""
    return array(obj, dtype, order="C", copy=None, ndmin=1)


def asfortranarray(obj: Any, /, dtype: DTypeLike | None = None) -> Tensor:
    """Return `obj` as a tensor in F order with at least one axis, copied only if it must be."""
    return array(obj, dtype, order="F", copy=None, ndmin=1)


def from_buffer(
    buffer: Any,
    shape: ShapeLike,
    dtype: DTypeLike,
    *,
    device: DeviceSpec,
    offset: int = 0,
    order: str = "C",
) -> Tensor:
    """View a `pyopencl.Buffer` of `device.queue.context` as a tensor, from a byte offset.

    Nothing is copied. Work on the buffer in another queue must be finished first.
    """
    target, shape, offset = selection.device(device), as_shape(shape), operator.index(offset)
    layout = dense_layout(shape, dtypes.normalise(dtype), axis_order(order, len(shape)))
    whole, start, size, is_writeable = target.memory.adopt(buffer)
    if offset < 0 or offset + layout.byte_range()[1] > size:
        raise ValueError(
            f"shape {shape} of {layout.dtype} needs {layout.byte_range()[1]} bytes from offset "
            f"{offset}, but the buffer has {size}"
        )
    view = wrap(target, whole, start + offset, layout)
    view.access = "write" if is_writeable else "read"
    return view


def empty(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceSpec = None
) -> Tensor:
    """Return a tensor of undefined values. The default dtype is float64."""
    return new_tensor(*_described(shape, dtype, order, device))


def _described(
    shape: ShapeLike, dtype: DTypeLike | None, order: str, device: DeviceSpec
) -> tuple[Device, Shape, DType, Shape]:
    """A new tensor's device, shape, dtype and order of axes."""
    target, shape = selection.device(device), as_shape(shape)
    dtype = default_float() if dtype is None else dtypes.normalise(dtype)
    return target, shape, dtype, axis_order(order, len(shape))


def _zeroed(device: Device, shape: Shape, dtype: DType, axes: Shape) -> Tensor:
    size = dtype.itemsize
    if not dtype.names and (size >= 4 or math.prod(shape) * size < _LEAST_CLEARED_IN_WORDS):
        return filled(0, device, shape, dtype, axes)
    # The whole allocation at once, so the layout and dtype do not matter. That does not fuse.
    fresh = new_result(device, shape, dtype, axes)
    nbytes = fresh.layout.byte_range()[1]
    word = dtypes.unsigned_of_size(math.gcd(nbytes, 4))
    fill(
        fresh.with_layout(Layout((nbytes // word.itemsize,), (word.itemsize,), word)), word.type(0)
    )
    return fresh


def zeros(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceSpec = None
) -> Tensor:
    """Return a tensor of zeros."""
    return _zeroed(*_described(shape, dtype, order, device))


def ones(
    shape: ShapeLike, dtype: DTypeLike | None = None, order: str = "C", *, device: DeviceSpec = None
) -> Tensor:
    """Return a tensor of ones."""
    return filled(1, *_described(shape, dtype, order, device))


def full(
    shape: ShapeLike,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: DeviceSpec = None,
) -> Tensor:
    """Return a tensor filled with `fill_value`, which also gives the default dtype."""
    if isinstance(fill_value, Tensor):
        device, own_dtype = fill_value.device if device is None else device, fill_value.dtype
    else:
        own_dtype = np.asarray(fill_value).dtype
    dtype = _chosen(dtype, own_dtype, fill_value)
    return filled(fill_value, *_described(shape, dtype, order, device))


def _like(
    x: Any, dtype: DTypeLike | None, order: str, shape: ShapeLike | None, device: DeviceSpec
) -> tuple[Device, Shape, DType, Shape]:
    if isinstance(x, Tensor):
        target, layout = x.device if device is None else selection.device(device), x.layout
    else:
        target, host = selection.device(device), np.asarray(x)
        layout = Layout(host.shape, host.strides, host.dtype)
    dtype = x.dtype if dtype is None and type(x) is Tensor else _chosen(dtype, layout.dtype, x)
    extents, axes = layout.shape if shape is None else as_shape(shape), order_like(layout, order)
    if len(extents) != len(axes):
        name = as_order(order, "KACF")
        is_fortran = name == "F" or (name == "A" and list(axes) != sorted(axes))
        axes = axis_order("CF"[is_fortran], len(extents))
    return target, extents, dtype, axes


def _new_like(
    name: str,
    x: Any,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceSpec = None,
) -> Tensor:
    described = _like(x, dtype, order, shape, device)
    if name == "ones_like":
        return filled(1, *described)
    return (_zeroed if name == "zeros_like" else new_tensor)(*described)


empty_like = variant(
    _new_like,
    "empty_like",
    "Return a tensor of undefined values with the shape, dtype, order and device of `x`.",
)
zeros_like = variant(
    _new_like, "zeros_like", "Return zeros with the shape, dtype, order and device of `x`."
)
ones_like = variant(
    _new_like, "ones_like", "Return ones with the shape, dtype, order and device of `x`."
)


def full_like(
    x: Any,
    /,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: ShapeLike | None = None,
    *,
    device: DeviceSpec = None,
) -> Tensor:
    """Return `fill_value` with the shape, dtype, order and device of `x`."""
    return filled(fill_value, *_like(x, dtype, order, shape, device))


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, (Tensor, np.generic, np.ndarray)) else value


@functools.cache
def _counting(position: DType, dtype: DType) -> tuple[Operation, DType]:
    """The operation of `arange`, and the dtype of its start and step."""
    working = dtypes.int8 if dtype.kind == "b" else accumulator_for(dtype)
    build = Builder([position, working, working])
    value = build.apply("add", 1, build.apply("multiply", build.cast(0, working), 2))
    return operation_of("arange", build.finish(build.cast(value, dtype))), working


def arange(
    start_or_stop: Any = None,
    /,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    start: Any = None,
    device: DeviceSpec = None,
    order: str = "C",
) -> Tensor:
    """Return `start, start + step, ...` up to but without `stop`. One argument is the stop."""
    if start is None:
        start, stop = (0, start_or_stop) if stop is None else (start_or_stop, stop)
    elif start_or_stop is not None:
        raise TypeError(f"arange has two starts, {start_or_stop} and {start}")
    if stop is None:
        raise TypeError("arange needs a stop")
    start, stop, step = map(_number, (start, stop, step))
    start, step = 0 if start is None else start, 1 if step is None else step
    # Other numbers cannot be a cache's keys, since 0.0 equals -0.0 and 0.
    plan = _plan_whole_range if type(start) is type(stop) is type(step) is int else _plan_range
    as_order(order, "CF")
    call, operands, layout = plan(current_options(), start, stop, step, dtypes.optional(dtype))
    return recorded(selection.device(device), call, operands, layout)


def _plan_range(
    options: Options, start: Any, stop: Any, step: Any, dtype: DType | None
) -> tuple[Call | None, tuple[Any, ...], Layout]:
    if step == 0:
        raise ZeroDivisionError("arange's step must not be zero")
    are_whole = all(isinstance(value, int) for value in (start, stop, step))
    if not are_whole and not math.isfinite((stop - start) / step):
        raise ValueError(f"arange cannot count from {start} to {stop} in steps of {step}")
    count = max(-((start - stop) // step) if are_whole else math.ceil((stop - start) / step), 0)
    dtype = _chosen(dtype, int if are_whole else float)
    dtypes.require_numeric(dtype, "arange")
    if dtype.kind == "b" and count > 2:
        raise TypeError("arange gives at most two bools")
    layout, _ = new_layout(options, (count,), dtype)
    if not count:
        return None, (), layout
    operation, working = _counting(dtypes.position_dtype(count), dtype)
    # As NumPy does, take the step from the first two values in their own dtype.
    ends = np.array([start, start + step * (count > 1)], dtype).astype(working, copy=False)
    operands = Iota((1,)), ends[0], (ends[1:] - ends[:1])[0]
    return call_of(operation, (operands[0], None, None), layout), operands, layout


_plan_whole_range = memoize(_plan_range)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: DeviceSpec = None,
) -> Tensor:
    """Return `N` rows of `M` with ones on diagonal `k`, which is above the main one if positive."""
    result = new_result(*_described((N, N if M is None else M), dtype, order, device))
    dtypes.require_numeric(result.dtype, "eye")
    rows, columns = result.shape
    position = dtypes.position_dtype(rows + columns)
    diagonal = position.type(min(max(operator.index(k), -rows), columns))
    defer(_on_diagonal(position, result.dtype), (Iota((-1, 1)), diagonal), result)
    return result


@functools.cache
def _on_diagonal(position: DType, dtype: DType) -> Operation:
    build = Builder([position, position])
    return operation_of("eye", build.finish(build.cast(build.test("equal", 0, 1), dtype)))


def identity(
    n: int, dtype: DTypeLike | None = None, *, device: DeviceSpec = None, order: str = "C"
) -> Tensor:
    """Return the `n` by `n` identity matrix."""
    return eye(n, dtype=dtype, device=device, order=order)
