"""Chooses or writes elements by conditions and by flat positions, and converts those positions."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core import DType, broadcast_shapes, dtypes, result_dtype
from ..._core.layout import ShapeLike, as_shape, axis_order, dense_layout, reshaped
from ..._engine.bounds import interval_of
from ..._runtime.device import Device
from ..arrays.creation import asarray, zeros_like
from ..arrays.joins import stack
from ..arrays.patterns import cycled
from ..arrays.views import broadcast_arrays, broadcast_to, ndim, reshape, with_axis
from ..base import Tensor, as_result, check_output, common_device, on_every_call, require_writeable
from ..base.apply import Operand, apply, operand_type, uploaded
from ..base.copies import as_operand, as_tensor, astype, copyto, delivered
from ..scan.cumulative import cumsum
from ..scan.nonzero import coordinates_of, flatnonzero
from .addressing import combined_slots
from .checks import Indices, checked_indices, require_within
from .gather import Mode, as_indices, gather, operands_of, take, take_slices, wrapped_or_clipped

__all__ = ["choose", "compress", "extract", "piecewise", "place", "put", "putmask", "select"]


def within(given: Operand, extent: int, mode: Mode, device: Device) -> Tensor:
    """A new int64 tensor of numbers from 0 to below `extent`."""
    indices = as_indices(given)
    if indices.dtype.kind not in "biu":
        raise TypeError(f"indices must be whole numbers, not {indices.dtype}")

    def check(indices: Indices) -> None:
        require_within(indices, range(extent), f"size {extent}", ValueError)

    if indices.size and (mode == "raise" or not extent):
        if not isinstance(indices, Tensor):
            check(indices)
        elif (known := interval_of(indices)).low < 0 or known.high >= extent:
            on_every_call(check, indices)
    return wrapped_or_clipped(indices, extent, mode, device)


def unravel_index(indices: Operand, shape: ShapeLike, order: str = "C") -> tuple[Tensor, ...]:
    """Return, for each axis, the coordinates of these positions in the flattened `shape`."""
    shape = as_shape(shape)
    axes = axis_order(order, len(shape))
    positions = within(indices, math.prod(shape), "raise", common_device([indices]))
    rows = coordinates_of(reshape(positions, -1), [shape[axis] for axis in axes])
    return tuple(as_result(reshape(rows[axis], positions.shape)) for axis in axes)


def ravel_multi_index(
    multi_index: Sequence[Operand] | Tensor,
    dims: ShapeLike,
    mode: Mode | Sequence[Mode] = "raise",
    order: str = "C",
) -> Tensor:
    """Return the positions, in the flattened shape `dims`, of these coordinates for each axis.

    `mode` says, for all axes or for each, what becomes of a coordinate out of range.
    """
    shape, coordinates = as_shape(dims), list(multi_index)
    modes = [mode] * len(shape) if isinstance(mode, str) else mode
    if not 0 < len(shape) == len(coordinates) == len(modes):
        raise ValueError(
            f"shape {shape} needs coordinates and a mode for each axis, "
            f"not {len(coordinates)} and {len(modes)}"
        )
    if math.prod(shape) >= 2**63:
        raise ValueError(f"shape {shape} has too many elements for int64 positions")
    device = common_device(coordinates)
    checked = [within(*each, device) for each in zip(coordinates, shape, modes)]
    strides = dense_layout(shape, dtypes.uint8, axis_order(order, len(shape))).strides
    common = broadcast_shapes(*(each.shape for each in checked))
    return as_result(combined_slots(common, 0, checked, tuple(zip(shape, strides))))


def _values_for(name: str, x: Tensor, values: Operand) -> Tensor:
    require_writeable(x)
    if name != "put" and isinstance(values, Tensor | np.ndarray):
        dtypes.require_castable(values.dtype, x.dtype, name, "safe")
    return reshape(asarray(values, x.dtype, device=common_device((x, values))), -1)


def _mask_for(name: str, x: Tensor, given: Operand) -> Tensor:
    mask = asarray(given, dtypes.bool_, device=common_device((x, given)))
    if mask.size != x.size:
        raise ValueError(f"{name} needs a mask of the size of shape {x.shape}, not {mask.shape}")
    return reshape(mask, x.shape)


def flat_subscript(x: Tensor, positions: Tensor) -> tuple[Tensor, Any]:
    """A view of `x` and its key for a vector of positions in C order, which are in range."""
    if (layout := reshaped(x.layout, (x.size,))) is not None:
        return x.with_layout(layout), positions
    return x, tuple(coordinates_of(astype(positions, dtypes.int64, copy=False), x.shape))


def put(x: Tensor, /, ind: Operand, v: Operand, mode: Mode = "raise") -> None:
    """Write the values `v`, repeated if they are too few, at positions of the flattened `x`.

    `mode` is as in `take`. Of equal positions, the last wins.
    """
    values, (x, indices) = _values_for("put", x, v), operands_of("put", x, ind)
    if mode == "raise" or not x.size:
        (indices,), mode = checked_indices(x.device, [(indices, 0, x.size)]), "wrap"
    positions = reshape(wrapped_or_clipped(indices, x.size, mode, x.device), -1)
    if values.size and positions.size:
        target, key = flat_subscript(x, positions)
        target[key] = values if values.size == 1 else cycled(values, positions.size)


def putmask(x: Tensor, /, mask: Operand, values: Operand) -> None:
    """Where `mask` is true, write the element of `values` that has the same flat position.

    Too few values are repeated.
    """
    flat, mask = _values_for("putmask", x, values), _mask_for("putmask", x, mask)
    if flat.size:
        copyto(x, flat if flat.size == 1 else reshape(cycled(flat, x.size), x.shape), where=mask)


def place(x: Tensor, /, mask: Operand, vals: Operand) -> None:
    """Write `vals` in turn, and over again if they are too few, where `mask` is true."""
    values, mask = _values_for("place", x, vals), _mask_for("place", x, mask)
    if values.size > 1:
        turns = reshape((cumsum(mask) - 1) % values.size, x.shape)
        values = take_slices(values, turns)
    elif not values.size:
        if mask.any():
            raise ValueError("place needs at least one value, since the mask picks an element")
        return
    copyto(x, values, where=mask)


def _in_one_dtype(values: Sequence[Any], like: Tensor) -> tuple[list[Any], DType]:
    """The arrays as tensors, and what they and the scalars promote to."""
    operands = uploaded(values, like)
    return operands, result_dtype(*map(operand_type, operands))


def choose(
    x: Operand,
    /,
    choices: Sequence[Operand] | Tensor,
    out: Tensor | None = None,
    mode: Mode = "raise",
) -> Tensor:
    """Return at each place the element of `choices[x]`. All of them broadcast with `x`.

    `mode` is as in `take`, except that a negative number is out of range, and raises ValueError.
    """
    listed = [choices] if isinstance(choices, Tensor) else list(choices)
    x = as_operand(x, out, *listed)
    if not (len(choices) if isinstance(choices, Tensor) else listed):
        raise ValueError("choose needs at least one choice")
    if not isinstance(choices, Tensor):
        operands, dtype = _in_one_dtype(listed, x)
        choices = stack(
            broadcast_arrays(*(asarray(each, dtype, device=x.device) for each in operands))
        )
    shape = broadcast_shapes(x.shape, choices.shape[1:])
    check_output("choose", out, shape, choices.dtype, "unsafe")
    indices = within(x, len(choices), mode, x.device)
    table = choices[:, *[None] * (len(shape) + 1 - choices.ndim)]
    return delivered(
        reshape(gather("choose", table, indices, 0, (1, *shape), None), shape), out, "unsafe"
    )


def compress(
    condition: Operand, x: Operand, /, axis: int | None = None, out: Tensor | None = None
) -> Tensor:
    """Return the slices along `axis`, or flattened elements, where the vector `condition` is true.

    A short `condition` is false beyond its end. The call waits for the count.
    """
    device = common_device((condition, x, out))
    x, condition = as_tensor(x, device), as_tensor(condition, device)
    if condition.ndim != 1:
        raise ValueError(f"compress needs a vector as its condition, not shape {condition.shape}")
    x, axis = with_axis(x, axis)
    pick = take if condition.size > x.shape[axis] else take_slices
    return pick(x, flatnonzero(condition), axis, out)


def extract(condition: Operand, x: Operand, /) -> Tensor:
    """Return the elements of `x` where `condition` is true. Both are flattened first."""
    return compress(reshape(as_operand(condition, x), -1), x)


def select(
    condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0
) -> Tensor:
    """Return at each place the choice of the first condition that holds, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(
            "select needs at least one condition, and a choice for each, "
            f"not {len(condlist)} and {len(choicelist)}"
        )
    conditions, choices = list(condlist), [*choicelist, default]
    device = common_device(conditions + choices)
    masks = [as_tensor(each, device) for each in conditions]
    for mask in masks:
        if mask.dtype.kind != "b":
            raise TypeError(f"select needs conditions of bools, not {mask.dtype}")
    choices, dtype = _in_one_dtype(choices, masks[0])
    result = choices.pop()
    result = asarray(result, dtype, device=device)
    for mask, choice in zip(masks[::-1], choices[::-1]):
        result = apply("where", (mask, choice, result), None)
    return result


def piecewise(x: Operand, condlist: Any, funclist: Any, *args: Any, **kw: Any) -> Tensor:
    """Return, where each condition holds, its entry of `funclist`: a number or a function.

    A function gets only its own elements of `x`, and then `args` and `kw`. A later condition wins.
    One further entry serves where none holds; without it the result is 0 there.
    """
    listed = condlist if isinstance(condlist, list | tuple) else [condlist]
    x = as_operand(x, *listed)
    if np.isscalar(condlist) or (x.ndim and not ndim(condlist[0])):
        condlist = [condlist]
    masks = [asarray(each, dtypes.bool_, device=x.device) for each in condlist]
    if len(funclist) - len(masks) not in (0, 1):
        raise ValueError(
            f"{len(masks)} conditions need as many functions or one more, not {len(funclist)}"
        )
    if len(funclist) > len(masks):
        masks.append(~stack(broadcast_arrays(*masks)).any(0))
    result = zeros_like(x)
    for mask, piece in zip(masks, funclist):
        mask = broadcast_to(mask, x.shape) if not mask.ndim else mask
        if not callable(piece):
            result[mask] = piece
        elif (own := x[mask]).size:
            result[mask] = piece(own, *args, **kw)
    return result
