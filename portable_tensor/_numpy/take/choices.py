"""Chosen or writes elements by conditions and by flat indices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core import DType, dtypes, result_dtype
from ..._core.layout import broadcast_shapes, reshaped
from ..arrays.creation import asarray, zeros_like
from ..arrays.joins import stack
from ..arrays.patterns import cycled
from ..arrays.views import broadcast_arrays, broadcast_to, ndim, reshape, with_axis
from ..base import Tensor
from ..base.apply import Operand, apply, operand_type, uploaded
from ..base.checks import check_output, common_device, require_writeable
from ..base.copies import as_operand, as_tensor, astype, copyto, delivered
from ..scan.cumulative import cumsum
from ..scan.nonzero import coordinates_of, flatnonzero
from .checks import checked_indices
from .gather import Mode, gather, operands_of, take, take_slices, wrapped_or_clipped
from .positions import within

__all__ = ["choose", "compress", "extract", "piecewise", "place", "put", "putmask", "select"]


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
