"""Copies and casts, and the staging that makes any operand safe for a kernel."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import Casting, DType, Options, current_options, dtypes, host_array
from ..._core.expression import Builder, conversion, identity
from ..._core.layout import Layout, Shape, as_order, memoize, order_like, overlap
from ..._core.promotion import implied_array, implied_dtype
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._engine.recorder import recorder_of
from ..._plans.map.plan import plan_copy
from ..._runtime.device import Device
from ..._runtime.selection import DeviceSpec
from ..._tensor.view import SCALAR_ACCESS, new_layout
from .checks import (
    check_output,
    common_device,
    is_dense,
    is_same_view,
    require_writeable,
    shares_memory,
)
from .expressions import defer, run_map
from .tensor import Flattened, Tensor, as_result, new_result, new_tensor, promise
from .transfers import upload

PLAIN_NUMBERS = (int, float, bool)


def as_tensor(value: Any, device: Device | None = None) -> Tensor:
    """A tensor as it is; anything else uploaded to `device`, or to the current one."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Flattened):
        return value.copy()
    return upload(host_array(value), device or common_device(()))


def as_operands(values: Sequence[Any], *others: Any) -> list[Tensor]:
    """A call's operands as tensors on one device. `others` are its other arguments and dtypes.

    Unlike in `as_tensor`, lists follow `default_float`, unless an argument has double precision.
    """
    device = common_device((*values, *others))
    if {*map(type, values)} == {Tensor}:
        return list(values)
    real = implied_dtype(dtypes.float64, *values, *others)
    return [
        as_tensor(x if isinstance(x, Tensor | Flattened) else implied_array(x, real), device)
        for x in values
    ]


def as_operand(value: Any, *others: Any) -> Tensor:
    """`as_operands` for one value."""
    if not isinstance(value, Tensor):
        return as_operands((value,), *others)[0]
    for other in others:
        if isinstance(other, Tensor):
            common_device((value, other))
    return value


def as_real(operation: str, value: Any, *others: Any) -> Tensor:
    """`as_operand` for real numbers."""
    x = as_operand(value, *others)
    if x.dtype.kind not in "biuf":
        raise TypeError(f"{operation} needs real numbers, not {x.dtype}")
    return x


def as_mask(where: Any, like: Tensor) -> Tensor:
    """A `where=` argument as bools of the shape of `like`."""
    given = where if isinstance(where, Tensor | np.ndarray) else np.asarray(where, bool)
    mask = as_tensor(given, common_device((like, where)))
    if mask.dtype.kind != "b":
        raise TypeError(f"`where` must hold bools, not {mask.dtype}")
    return mask.with_layout(mask.layout.broadcast(like.shape))


def copyto(dst: Tensor, src: Any, casting: Casting = "same_kind", where: Any = True) -> None:
    """Copy the values of a tensor, array or scalar into `dst`, at the places that `where` picks.

    Both broadcast, and may overlap `dst`.
    """
    if where is not True:
        _copy_where(dst, src, casting, where)
        return
    if type(src) is Tensor is type(dst) and dst.access == "write" and src.device is dst.device:
        target, source, is_apart = dst.layout, src.layout, src.storage is not dst.storage
        if not is_apart and src.offset == dst.offset and source == target:
            return  # as after `x[key] += 1`
        call = plain_copy(source, target)
        if call and (is_apart or not overlap(source, src.offset, target, dst.offset)):
            recorder_of(dst.device).write(current_options(), call, (src,), dst)
            return
    require_writeable(dst)
    src = src.copy() if isinstance(src, Flattened) else src
    if isinstance(src, Tensor):
        common_device((dst, src))
    if casting != "unsafe":
        is_weak = type(src) in (bool, int, float, complex)
        if is_weak:
            given = np.result_type(src, dst.dtype)
        else:
            given = (src if isinstance(src, Tensor) else np.asarray(src)).dtype
        dtypes.require_castable(given, dst.dtype, "copyto", casting)
    if not isinstance(src, Tensor):
        if type(src) in PLAIN_NUMBERS and not dst.dtype.names and dst.layout.is_aligned:
            fill(dst, dst.dtype.type(src))
            return
        values = host_array(src, dst.dtype)
        if values.ndim == 0 and not dst.dtype.names and dst.layout.is_aligned:
            fill(dst, values.flat[0])
            return
        src = upload(values, dst.device)
    src = fitted_to(src, dst.shape)
    if not (is_same_view(src, dst) and src.dtype == dst.dtype):
        assign(dst, copy(src) if shares_memory(src, dst) else src)


def fitted_to(value: Tensor, shape: Shape) -> Tensor:
    """`value` without spare leading axes of one element. It must broadcast to `shape`."""
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = value[0, ...]
    value.layout.broadcast(shape)
    return value


def _copy_where(dst: Tensor, src: Any, casting: Casting, where: Any) -> None:
    require_writeable(dst)
    mask = apart_from(dst, as_mask(where, dst))
    values = new_result(dst.device, dst.shape, dst.dtype, order_like(dst.layout, "K"))
    copyto(values, src, casting)
    _blend(dst, mask, values)


def _blend(out: Tensor, mask: Tensor, values: Tensor) -> None:
    for field in out.dtype.names or ():
        part = out[field]
        _blend(part, mask[(..., *[None] * (part.ndim - mask.ndim))], values[field])
    if not out.dtype.names:
        build = Builder([dtypes.bool_, out.dtype, out.dtype])
        choice, values = build.finish(build.apply("where", 0, 1, 2)), aligned(values)
        through_aligned(out, lambda x: run_map("where", choice, [x], (mask, values, x)), keep=True)


def fill(out: Tensor, value: np.generic) -> None:
    if out.layout.dtype.char == "e":  # as a float, a NaN could lose its payload
        out, value = out.view(np.uint16), value.view(np.uint16)
    if call := _filling(out.layout):
        recorder_of(out.device).write(current_options(), call, (value,), out)


def filled(value: Any, device: Device, shape: Shape, dtype: DType, axes: Shape) -> Tensor:
    """A new tensor to which `value` is assigned."""
    options = current_options()
    layout, nbytes = new_layout(options, shape, dtype, axes)
    if type(value) in PLAIN_NUMBERS and dtype.char not in "eV" and (call := _filling(layout)):
        return recorder_of(device).compute(options, call, (dtype.type(value),), Tensor, "write")
    result = promise(device, layout, nbytes)
    result[...] = value
    return result


@memoize
def _filling(out: Layout) -> Call | None:
    return None if 0 in out.shape else call_of(_moving("fill", out.dtype), (None,), out)


@functools.cache
def _moving(name: str, dtype: DType) -> Operation:
    return operation_of(name, identity([dtype]))


@memoize
def plain_copy(source: Layout, target: Layout) -> Call | None:
    """The usual copy, which needs no further check. None for any other."""
    is_plain = source.dtype == target.dtype and target.dtype.char not in "?eV"
    fits = source.shape in (target.shape, ()) and 0 not in target.shape
    if not (is_plain and fits and source.is_aligned and target.is_aligned):
        return None
    return call_of(_moving("copy", target.dtype), (source,), target)


def assign(out: Tensor, source: Tensor, operation: str = "copy") -> None:
    """out[...] = source, which must not overlap it."""
    if source.dtype == out.dtype:
        _copy_bits(out, source, operation)
        return
    if source.dtype.names or out.dtype.names:
        raise TypeError(f"cannot cast from {source.dtype} to {out.dtype}: copy field by field")
    dtypes.warn_of_lost_imaginary(source.dtype, out.dtype)
    cast = _casting(source.dtype, out.dtype)
    through_aligned(out, lambda target: defer(cast, (aligned(source),), target))


@functools.cache
def _casting(source: DType, target: DType) -> Operation:
    return operation_of("astype", conversion(source, target))


def _copy_bits(out: Tensor, source: Tensor, name: str) -> None:
    target, given = out.layout, source.layout
    # A kernel tidies the bools and the float16 NaNs that it loads, unless it made them itself.
    keeps_bits = target.dtype.char not in "?eV" or (
        given == source.storage.layout and recorder_of(out.device).will_write(source.storage)
    )
    if keeps_bits and target.is_aligned and given.is_aligned:
        defer(_moving(name, target.dtype), (source,), out)
    elif launch := plan_copy(out.device, current_options(), name, target, given):
        launch((out, source))


def delivered(result: Tensor, out: Tensor | None, casting: Casting = "same_kind") -> Tensor:
    """`result`, in the checked `out` if there is one."""
    if out is None:
        return as_result(result)
    if out is result:
        return result
    copyto(out, result, casting)
    return out


def converted(x: Tensor, dtype: DType, order: str) -> Tensor:
    options = current_options()
    if type(x) is Tensor and (call := _converting(options, x.layout, dtype, order)):
        return recorder_of(x.device).compute(options, call, (x,), Tensor, "write")
    result = new_result(x.device, x.shape, dtype, order_like(x.layout, order))
    assign(result, x)
    return result


@memoize
def _converting(options: Options, x: Layout, dtype: DType, order: str) -> Call | None:
    """The usual copy or cast, which needs no further check or warning. None for any other."""
    target, _ = new_layout(options, x.shape, dtype, order_like(x, order))
    if dtype == x.dtype:
        return plain_copy(x, target)
    is_plain = x.dtype.kind in "biuf" and not dtype.names and x.is_aligned and x.size
    return call_of(_casting(x.dtype, dtype), (x,), target) if is_plain else None


def copy(x: Any, /, order: str = "K", subok: bool = False) -> Tensor:
    """Return a copy in order "C", "F", or "K" to keep the order in memory."""
    x = as_tensor(x)
    return converted(x, x.dtype, order)


def as_array(x: Tensor) -> Tensor:
    """`x`; or, since an array made from a scalar shares nothing with it, a copy."""
    return copy(x) if x.access in SCALAR_ACCESS else x


def has_order(x: Tensor, order: str) -> bool:
    order = as_order(order, "KACF")
    return order == "K" or any(map(x.layout.is_contiguous, order.replace("A", "CF")))


def astype(
    x: Any, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceSpec = None, order: str = "K"
) -> Tensor:
    """Return the values of `x` converted to `dtype`.

    With `copy=False`, `x` itself is returned if it needs no change. Floats become integers by
    truncation; as in NumPy, the result is undefined for NaN and values out of range.
    """
    x = as_tensor(x)
    dtype = dtypes.normalise(dtype)
    if copy or dtype != x.dtype or not has_order(x, order):
        is_scalar = x.access in SCALAR_ACCESS
        x = converted(x, dtype, order)
        x = as_result(x) if is_scalar else x
    return x if device is None else x.to_device(device)


def dense(x: Tensor, dtype: DType | None = None) -> Tensor:
    """`x` as aligned and contiguous elements, of `dtype` if that is given."""
    dtype = x.dtype if dtype is None else dtype
    if x.dtype == dtype and is_dense(x):
        return x
    result = new_tensor(x.device, x.shape, dtype, dense=True)
    assign(result, x)
    return result


def aligned(x: Tensor) -> Tensor:
    """`x`, or a copy if its elements lie off their natural boundaries."""
    return x if x.layout.is_aligned else copy(x)


def apart_from(out: Tensor | None, x: Tensor) -> Tensor:
    """`x` in a form that a kernel can read while it writes `out`."""
    return copy(x) if out is not None and shares_memory(x, out) else aligned(x)


def with_elementwise_output(operation: str, x: Tensor, out: Tensor | None) -> tuple[Tensor, Tensor]:
    """`x` in a form safe to read, and the checked or new output for a result like `x`."""
    if out is None:
        new = new_result(x.device, x.shape, x.dtype, order_like(x.layout, "K"))
        return aligned(x), as_result(new)
    check_output(operation, out, x.shape, x.dtype)
    return aligned(x) if is_same_view(x, out) else apart_from(out, x), out


def through_aligned(out: Tensor, write: Callable[[Tensor], object], keep: bool = False) -> Tensor:
    """Have `write` fill `out`, or an aligned stand-in, which has the old values if `keep`."""
    if out.layout.is_aligned:
        write(out)
    else:
        stand_in = copy(out) if keep else new_tensor(out.device, out.shape, out.dtype)
        write(stand_in)
        assign(out, stand_in)
    return out
