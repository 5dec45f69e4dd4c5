"""Plans substitution with triangles, and the products that every blocked algorithm leans on."""

import math
from typing import Any

from ..._core.loops import ceil_div, round_up
from ..._runtime.instructions import input_place
from ..common import Device, Layout, Options, Shape, cached_plan
from ..gemm.plan import Scaling, plan_gemm
from ..gemm.product import A, Structure
from .copy import CopyRule, Rules, StatusUse, copy
from .planner import STATUS, Block, Factorisation, Planner
from .tiny import is_tiny, plan_tiny

ALL, REVERSED = slice(None), slice(None, None, -1)

_CPU_MOST_ROWS = 256
_CPU_STRIP_BYTES, _CPU_ITEM_ROWS = 64, 4
_CPU_WORK_PER_ITEM = 2**18  # multiply-adds
_GPU_MOST_COLUMN_BYTES = 256
_GPU_GROUP_SIZE = 128
# With few columns, launches take longer than arithmetic, so one launch takes a taller triangle.
_TALL_ROW_BYTES, _TALL_MOST_COLUMNS, _TALL_GROUPS_PER_UNIT = 64, 8, 4


def gpu_group_size(planner: Planner) -> int:
    """Of the kernels that give each work item a column."""
    return min(planner.device.settings.factor.group_size, _GPU_GROUP_SIZE)


def most_rows(planner: Planner) -> int:
    """Of the triangles that one launch takes. On a GPU they fit 16 KiB of local memory."""
    if planner.is_cpu:
        return _CPU_MOST_ROWS
    column_bytes = min(planner.held_bytes, _GPU_MOST_COLUMN_BYTES)
    return min(column_bytes // planner.dtype.itemsize, gpu_group_size(planner) // 2)


def _tall_width(planner: Planner) -> int:
    """The columns that a group of the kernel for tall triangles takes."""
    room = planner.device.settings.limits.local_memory // (2 * planner.tall_rows)
    row_bytes = min(_TALL_ROW_BYTES, planner.held_bytes // 4, 1 << room.bit_length() - 1)
    return min(row_bytes // planner.dtype.itemsize or 1, _TALL_MOST_COLUMNS, planner.tall_rows)


def _rows_at_once(planner: Planner, columns: int) -> int:
    groups = planner.matrices * ceil_div(columns, _tall_width(planner))
    are_few = groups <= _TALL_GROUPS_PER_UNIT * planner.device.compute_units
    return planner.tall_rows if are_few and not planner.is_cpu else most_rows(planner)


def multiply(
    planner: Planner,
    out: Block,
    a: Block,
    b: Block,
    alpha: int = -1,
    *,
    accumulates: bool = True,
    conjugates_a: bool = False,
    triangle: str = "",
    b_diagonal: int | None = None,
) -> None:
    """out += alpha * a @ b, or with `=` unless it `accumulates`. See `Structure` for the rest."""
    if not out.layout.size:
        return
    conjugated = A if conjugates_a and planner.dtype.kind == "c" else None
    scaling = Scaling(planner.dtype, True, accumulates)
    structure = Structure(triangle, conjugated, saves_memory=True, b_diagonal=b_diagonal)
    call = planner.device, planner.options, planner.operation, scaling
    plan = plan_gemm(*call, out.layout, a.layout, b.layout, structure, is_call=False)
    scalars = map(planner.dtype.type, [alpha, *[1] * accumulates])
    planner.add(plan, (out.place, a.place, b.place), *scalars)


def substitute_block(
    planner: Planner,
    triangle: Block,
    x: Block,
    first_position: int,
    direction: int = 1,
    *,
    is_conjugated: bool = False,
    has_unit_diagonal: bool = False,
    factors: bool = False,
) -> None:
    """One launch of forward substitution. Only the CPU form `factors`: see its template."""
    constants = {
        f"{name}_{axis}_stride": block.stride(number)
        for name, block in (("x", x), ("triangle", triangle))
        for number, axis in enumerate(("batch", "row", "column"))
    } | {
        "rows": x.rows,
        "columns": x.columns,
        "is_conjugated": is_conjugated,
        "has_unit_diagonal": has_unit_diagonal,
        "first_position": first_position,
        "direction": direction,
    }
    parameters: dict[str, Any] = {"index_dtype": planner.index_dtype(x, triangle)}
    if planner.is_cpu:
        lanes = _CPU_STRIP_BYTES // planner.dtype.itemsize
        strips = ceil_div(x.columns, lanes)
        per_item = strips if factors else ceil_div(_CPU_WORK_PER_ITEM, lanes * max(x.rows, 32) ** 2)
        template, across = "strips", ceil_div(strips, per_item)
        parameters |= {
            "lanes": lanes,
            "item_rows": _CPU_ITEM_ROWS,
            "most_rows": _CPU_MOST_ROWS,
            "factors": factors,
        }
        constants |= {"strips_per_item": per_item, "items_across": across}
    elif x.rows > most_rows(planner):
        width = _tall_width(planner)
        template, across = "rows", ceil_div(x.columns, width)
        parameters |= {"group_size": planner.tall_rows, "width": width}
        constants["groups_across"] = across
    else:
        template, across = "columns", ceil_div(x.columns, gpu_group_size(planner))
        parameters |= {"group_size": gpu_group_size(planner), "width": most_rows(planner)}
        constants["groups_across"] = across
    places = x.place, triangle.place, STATUS
    effort = 4 * x.columns * x.rows**2
    planner.launch(template, parameters, planner.matrices * across, places, constants, effort)


def substitute(
    planner: Planner,
    triangle: Block,
    x: Block,
    first_position: int = 0,
    *,
    lower: bool,
    is_conjugated: bool = False,
    has_unit_diagonal: bool = False,
) -> None:
    """x = inverse(triangle) @ x, by halves, so that most of the work is in large products."""
    kind = {"is_conjugated": is_conjugated, "has_unit_diagonal": has_unit_diagonal}
    at_once = _rows_at_once(planner, x.columns)
    if x.rows <= at_once:
        if lower:
            substitute_block(planner, triangle, x, first_position, **kind)
        else:  # read backwards, an upper triangle is a lower one
            triangle, x = triangle(REVERSED, REVERSED), x(REVERSED, ALL)
            substitute_block(planner, triangle, x, first_position + x.rows - 1, -1, **kind)
        return
    # A CPU's product packs its operands, and the halves of an even cut take the least memory.
    cut = round_up(x.rows // 2, 16 if planner.is_cpu else at_once)
    first, second = (slice(0, cut), slice(cut, x.rows))[:: 1 if lower else -1]
    for part in (first, second):
        if part is second:
            coupling = triangle(second, first)
            multiply(planner, x(second, ALL), coupling, x(first, ALL), conjugates_a=is_conjugated)
        position = first_position + part.start
        substitute(planner, triangle(part, part), x(part, ALL), position, lower=lower, **kind)


def folded_columns(batch: Shape, b: Layout) -> int:
    """The right-hand sides of each matrix in `batch`, which broadcasts to the batch of `b`."""
    return math.prod(b.shape[:-2]) // math.prod(batch) * b.shape[-1]


def unfolded(x: Block, batch: Shape, b: Layout) -> Block:
    """`x` in the shape of `b`. Right-hand sides that share a matrix lie side by side in `x`."""
    layout = x.spread(batch).layout
    strides, step = list(layout.strides), b.shape[-1] * layout.strides[-1]
    for axis in reversed(range(len(batch))):
        if batch[axis] == 1:
            strides[axis] = step
            step *= b.shape[axis]
    return Block(x.place, layout._replace(shape=b.shape, strides=tuple(strides)))


@cached_plan
def plan_triangular_solve(
    device: Device,
    options: Options,
    out: Layout,
    a: Layout,
    b: Layout,
    lower: bool,
    then_adjoint: bool,
    has_unit_diagonal: bool = False,
) -> Factorisation:
    """Solves with a triangle of `a`, and `then_adjoint` with its conjugate transpose.

    Run it on (out, a, b). `b` has the shape of `out`, and `a` broadcasts to their batch.
    """
    batch, n = a.shape[:-2], a.shape[-1]
    operation = "cho_solve" if then_adjoint else "solve_triangular"
    planner = Planner(device, options, operation, a.dtype, math.prod(batch), n)
    if is_tiny(device, a.dtype, n):
        method = ("lower" if lower else "upper") + " unit" * has_unit_diagonal
        return plan_tiny(planner, operation if then_adjoint else method, out, a, b)
    triangle, x = planner.row_major(n, n), planner.row_major(n, folded_columns(batch, b))
    below, above = (CopyRule.COPY, CopyRule.KEEP)[:: 1 if lower else -1]
    rules = Rules(below, CopyRule.ONE if has_unit_diagonal else CopyRule.COPY, above)
    copy(planner, triangle.spread(batch), Block(input_place(2), a), rules, StatusUse.CLEAR)
    copy(planner, unfolded(x, batch, b), Block(input_place(3), b))
    substitute(planner, triangle, x, lower=lower)
    if then_adjoint:
        substitute(planner, triangle.transposed, x, lower=not lower, is_conjugated=True)
    copy(planner, Block(input_place(1), out), unfolded(x, batch, b), status=StatusUse.OBEY)
    return planner.finish()
