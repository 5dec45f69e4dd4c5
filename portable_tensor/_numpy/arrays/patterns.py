"""Functions that copy a tensor's elements into a pattern."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core import Shape, ShapeLike, as_extents, as_shape, ceil_div, memoize, order_like
from ..base import Operand, Tensor, copies, new_result
from ..base.checks import check_output, common_device, output_or_new, require_choice
from ..base.copies import apart_from, as_operand, as_tensor, assign, delivered
from .remapping import Move, Moves, remap
from .views import broadcast_arrays, reshape

__all__ = ["meshgrid", "roll", "tile"]


def roll(
    x: Operand,
    /,
    shift: int | Sequence[int],
    axis: int | Sequence[int] | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return the elements moved `shift` places along `axis`, coming round at the end.

    Without `axis` they move in C order, and the shape stays.
    """
    x = as_operand(x, out)
    check_output("roll", out, x.shape, x.dtype)
    if axis is None and x.ndim != 1:
        rolled = reshape(roll(reshape(x, -1), shift, 0), x.shape)
        return rolled if out is None else delivered(rolled, out)
    moves = _roll_moves(x.shape, as_extents(shift), as_extents(0 if axis is None else axis))
    result = out
    if result is None or result.dtype != x.dtype:
        result = new_result(x.device, x.shape, x.dtype, order_like(x.layout, "K"))
    remap("roll", "wrap", x, moves, result)
    return result if out is None else delivered(result, out)


@memoize
def _roll_moves(shape: Shape, shifts: Shape, axes: Shape) -> Moves:
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError(f"roll cannot pair the shifts {shifts} with the axes {axes}")
    totals = [0] * len(shape)
    for places, each in np.broadcast(np.array(shifts, object), np.array(axes, object)):
        totals[normalize_axis_index(each, len(shape))] += places
    return tuple(
        Move(each, (n + extent // 2) % extent - extent // 2, extent)  # the shorter way round
        for each, (n, extent) in enumerate(zip(totals, shape))
        if 0 not in shape and n % extent
    )


def interleaved(outer: Sequence[int], inner: Sequence[int]) -> list[int]:
    """The shape in which each axis is split into blocks, and places within a block."""
    return [extent for pair in zip(outer, inner, strict=True) for extent in pair]


def tile(x: Operand, /, reps: ShapeLike, *, out: Tensor | None = None) -> Tensor:
    """Return `x` repeated whole along each axis. The shorter of the two gets leading ones."""
    x, counts = as_operand(x, out), as_shape(reps)
    rank = max(x.ndim, len(counts))
    counts, block = ((1,) * (rank - len(each)) + each for each in (counts, x.shape))
    shape = tuple(map(operator.mul, counts, block))
    out = output_or_new("tile", out, x.device, shape, x.dtype)
    if out.size:
        blocks = reshape(out, interleaved(counts, block), copy=False)
        assign(blocks, reshape(apart_from(out, x), interleaved([1] * rank, block)), "tile")
    return out


def cycled(x: Tensor, count: int) -> Tensor:
    """The first `count` elements of `x` in C order, over and over if it has fewer but some."""
    x = reshape(x, -1)
    return (tile(x, ceil_div(count, x.size)) if 0 < x.size < count else x)[:count]


def meshgrid(
    *arrays: Any, indexing: str = "xy", copy: bool = True, sparse: bool = False
) -> tuple[Tensor, ...]:
    """Return the coordinates of the grid that the vectors span, a tensor for each.

    Vector `i` runs along axis `i`, except that `indexing="xy"` swaps the first two. With `sparse`
    the other axes have length 1. With `copy=False` the results are views.
    """
    require_choice("indexing", indexing, ("xy", "ij"))
    if not arrays:
        return ()
    device, axes = common_device(arrays), list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = tuple(
        reshape(as_tensor(x, device), [-1 if axis == own else 1 for axis in range(len(axes))])
        for x, own in zip(arrays, axes)
    )
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple(copies.copy(grid, "C") for grid in grids) if copy else grids
