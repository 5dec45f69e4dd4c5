"""Extends a tensor at its edges."""

from typing import Any, Literal, get_args

import numpy as np

from ..._core.host_arrays import host_array
from ..base.apply import Operand
from ..base.checks import check_output, common_device
from ..base.copies import as_tensor, copyto, delivered
from ..base.tensor import Tensor, new_tensor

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
    inner = [
        slice(before, before + extent) for (before, _), extent in zip(widths.tolist(), x.shape)
    ]
    shape = tuple(extent + sum(pair) for extent, pair in zip(x.shape, widths.tolist()))
    check_output("pad", out, shape, x.dtype)
    result = (
        out if out is not None and out.dtype == x.dtype else new_tensor(x.device, shape, x.dtype)
    )
    constants = (
        [[x.dtype.type(value) for value in pair] for pair in constants.tolist()]
        if not x.dtype.names
        else constants
    )
    copyto(result[*inner, ...], x)
    for axis in range(x.ndim):
        # Earlier axes are whole by now, which fills the corners.
        lines = result[*[slice(None)] * axis, :, *inner[axis + 1 :]].swapaxes(axis, -1)
        before, after = widths[axis].tolist()
        for side, width, other, constant in (
            (lines[..., ::-1], before, after, 0),
            (lines, after, before, 1),
        ):
            if width and lines.size:
                _extend(side[..., other:], x.shape[axis], mode, constants[axis][constant])
    return delivered(result, out)


def _extend(lines: Tensor, known: int, mode: Mode, constant: Any) -> None:
    """Fills the last axis beyond its first `known` elements."""
    if mode == "constant":
        lines[..., known:] = constant
    elif mode == "edge" or known == 1:
        lines[..., known:] = lines[..., known - 1 : known]
    else:
        period = known
        if mode != "wrap":  # after one mirrored copy, these repeat too
            mirrored = lines[..., :known][..., ::-1][..., (mode == "reflect") :]
            rest = lines[..., known : known + mirrored.shape[-1]]
            rest[...] = mirrored[..., : rest.shape[-1]]
            known, period = known + rest.shape[-1], 2 * mirrored.shape[-1]
        while known < lines.shape[-1]:
            rest = lines[..., known : known + period]
            rest[...] = lines[..., known - period : known - period + rest.shape[-1]]
            known, period = known + rest.shape[-1], 2 * period
