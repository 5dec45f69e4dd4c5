"""Solves long or wide banded systems in parallel, by Wright's structured orthogonal factorisation.

In a staircase, equation i holds `overlap + step` unknowns from number `i // step * step` on, and
those numbers wrap around. A band is a staircase with a step of 1. A run of equations shares
`overlap` unknowns with each neighbouring run. Eliminating its other unknowns leaves `overlap`
equations, and those of all runs form a shorter staircase with a step of `overlap`.

The elimination is orthogonal. Partial pivoting would be unsafe here, because the coefficients of a
run's first unknowns can grow exponentially.
"""

import numpy as np

from ... import linalg
from ..._core import current_options
from ..._core.loops import round_up
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor, dense, new_tensor
from ..._plans.banded.plan import PartsPlan, plan_parts
from ...lib.stride_tricks import as_strided
from ...linalg._operands import adjoint


def solve_in_parts(bands: Tensor, lower: int, sides: Tensor, status: Tensor) -> Tensor:
    """The operands are those of cl_kernels/banded/whole.cl.mako."""
    (systems, width, order), device = bands.shape, bands.device
    # Equations of the form x = 0 bring the order up to a multiple of the overlap.
    padded = round_up(order, width - 1)
    entries = pt.zeros((systems, width, padded + width), bands.dtype, device=device)
    entries[..., lower : lower + order] = bands[:, ::-1]
    entries[:, lower, lower + order :] = 1
    batch_stride, pitch, itemsize = entries.strides
    rows = as_strided(entries, (systems, padded, width), (batch_stride, itemsize, pitch + itemsize))
    if padded > order:
        # LAPACK's storage has unused corners, which would now lie in the added equations.
        rows[:, order:] = pt.arange(width, device=device) == lower
        sides = pt.pad(sides, ((0, 0), (0, padded - order), (0, 0)))
    # Rotating equations of very different sizes would lose the smaller. Powers of two are exact.
    largest, most = pt.max(abs(rows), -1, keepdims=True), int(np.finfo(rows.dtype).maxexp) - 1
    scales = pt.ldexp(pt.ones_like(largest), pt.minimum(-pt.frexp(largest)[1], most))
    unknowns = _solve(rows * scales, sides * scales, 1, status)
    return pt.roll(unknowns, -lower, 1)[:, :order]


def _solve(rows: Tensor, sides: Tensor, step: int, status: Tensor) -> Tensor:
    """`rows` is (systems, equations, overlap + step). `sides` has the shape of the result."""
    (systems, order, columns), device, dtype = sides.shape, sides.device, sides.dtype
    overlap = rows.shape[-1] - step
    if step < overlap and (order == overlap or not _plan(sides, overlap, step)):
        return _solve(_in_blocks(rows), sides, overlap, status)
    if order == overlap:
        return linalg.solve(rows[..., :overlap] + rows[..., overlap:], sides)
    if not (plan := _plan(sides, overlap, step)):
        return _solve_by_pairs(rows, sides, status)
    left_rows, left_sides, work, unknowns = (
        new_tensor(device, shape, dtype, dense=True)
        for shape in (
            (systems, plan.parts * overlap, 2 * overlap),
            (systems, plan.parts * overlap, columns),
            (plan.work_size,),
            sides.shape,
        )
    )
    plan.forward((left_rows, left_sides, work, status, dense(rows, dtype), dense(sides, dtype)))
    plan.backward((unknowns, work, dense(_solve(left_rows, left_sides, overlap, status), dtype)))
    return unknowns


def _plan(sides: Tensor, overlap: int, step: int) -> PartsPlan | None:
    return plan_parts(sides.device, current_options(), sides.dtype, overlap, step, sides.shape)


def _in_blocks(rows: Tensor) -> Tensor:
    """A staircase with a step of 1 as one whose step is its overlap."""
    systems, order, width = rows.shape
    overlap = width - 1
    blocks = pt.zeros((systems, order, 2 * overlap), rows.dtype, device=rows.device)
    batch_stride, pitch, itemsize = blocks.strides
    shape = (systems, order // overlap, overlap, width)
    strides = (batch_stride, overlap * pitch, pitch + itemsize, itemsize)
    as_strided(blocks, shape, strides)[...] = rows.reshape(shape)
    return blocks


def _solve_by_pairs(rows: Tensor, sides: Tensor, status: Tensor) -> Tensor:
    """Halves a staircase whose step is its overlap, with a QR factorisation for each two steps."""
    (systems, _, columns), size = sides.shape, rows.shape[-1] // 2
    blocks = pt.concat([rows, sides], -1).reshape(systems, -1, size, 2 * size + columns)
    pairs = blocks.shape[1] // 2
    first, second = blocks[:, : 2 * pairs : 2], blocks[:, 1::2]
    inner = pt.concat([first[..., size : 2 * size], second[..., :size]], -2)
    outer = pt.concat([first, second], -2)
    outer[..., :size, size : 2 * size] = outer[..., size:, :size] = 0
    q, r = linalg.qr(inner, "complete")
    outer = adjoint(q) @ outer
    left = pt.concat([outer[..., size:, :], blocks[:, 2 * pairs :]], 1)
    left = left.reshape(systems, -1, 2 * size + columns)
    shared = _solve(left[..., : 2 * size], left[..., 2 * size :], size, status)
    shared = shared.reshape(systems, -1, size, columns)
    around = pt.concat([shared, pt.roll(shared, -1, 1)], -2)[:, :pairs]
    known = outer[..., :size, 2 * size :] - outer[..., :size, : 2 * size] @ around
    unknowns = pt.empty((*blocks.shape[:-1], columns), sides.dtype, device=sides.device)
    unknowns[:, ::2] = shared
    unknowns[:, 1::2] = linalg.solve_triangular(r[..., :size, :], known)
    return unknowns.reshape(sides.shape)
