"""Extends a tensor at its edges."""

from typing import Any, Literal, get_args

import numpy as np

from ..._core.host_arrays import host_array
from ..base.apply import Operand
from ..base.checks import check_output, common_device
from ..base.copies import as_tensor, delivered
from ..base.tensor import Tensor, new_result
from .remapping import Move, moved_shape, remap

Mode = Literal["constant", "edge", "reflect", "symmetric", "wrap"]


def _pairs(name: str, given: Any, rank: int) -> Any:
    try:
        return np.broadcast_to(host_array(given), (rank, 2))
    except ValueError:
        raise ValueError(
            f"{name} must be a number, a pair, or a pair for each of {rank} axes, not {given}"
        ) from None


def pad(
    x: Operand,
    pad_width: Any,
    mode: Mode = "constant",
    *,
    constant_values: Any = 0,
    out: Tensor | None = None,
) -> Tensor:
    """Return `x` extended on each axis, as `numpy.pad` does.

    `pad_width` and `constant_values` are one number, a pair (before, after), or a pair per axis.
    """
    x = as_tensor(x, common_device((x, out)))
    if mode not in get_args(Mode):
        raise ValueError(f"mode must be one of {get_args(Mode)}, not {mode!r}")
    widths, constants = (
        _pairs("pad_width", pad_width, x.ndim),
        _pairs("constant_values", constant_values, x.ndim),
    )
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad_width must hold integers, not {pad_width}")
    if (widths < 0).any():
        raise ValueError(f"pad_width must not be negative, not {pad_width}")
    if mode != "constant" and any(
        pair.any() and not extent for pair, extent in zip(widths, x.shape)
    ):
        raise ValueError(f"only mode 'constant' can extend an empty axis of shape {x.shape}")
    pairs = constants.tolist() if mode == "constant" else [()] * x.ndim
    moves = [
        Move(axis, before, before + x.shape[axis] + after, pairs[axis])
        for axis, (before, after) in enumerate(widths.tolist())
        if before or after
    ]
    shape = moved_shape(x.shape, moves)
    check_output("pad", out, shape, x.dtype)
    result = out
    if result is None or result.dtype != x.dtype:
        result = new_result(x.device, shape, x.dtype)
    remap("pad", mode, x, moves, result)
    return delivered(result, out)
