"""Adds values at indices without sorting them: see `_plans/take/sums.py`."""

from ..._core import dtypes
from ..._core.options import current_options
from ..._plans.take.sums import plan_election, plan_sums
from ..arrays.creation import zeros
from ..base.copies import dense
from ..base.tensor import Tensor, new_tensor
from .keys import Selection


def is_sum(operation: str, dtype: dtypes.DType) -> bool:
    """Whether `add_at` takes this update of a table of `dtype`. Adding bools is a logical or."""
    return operation in ("add", "subtract") and dtype.kind != "b"


def _elected_turns(operation: str, slots: Tensor, extent: int) -> Tensor:
    """For each of the contiguous slots, a turn that it shares with just the slots equal to it."""
    device, options = slots.device, current_options()
    launch, size = plan_election(device, options, operation, slots.dtype, slots.size, extent)
    turns = new_tensor(device, slots.shape, dtypes.int32, dense=True)
    launch([turns, zeros(size, dtypes.int32, device=device), slots])
    return turns


def add_at(operation: str, chosen: Selection, values: Tensor) -> None:
    """The operands are aligned and apart, and `values` have the shape of the selection."""
    table, slots, axis = chosen
    layouts = table.layout, slots.layout, values.layout
    plan = plan_sums(table.device, current_options(), operation, *layouts, axis)
    cells, places = table, slots
    if plan.elects:
        slots = dense(slots)
        places = _elected_turns(operation, slots, table.shape[axis])
    if plan.cells:
        cells = new_tensor(table.device, plan.cells.shape, plan.cells.dtype)
        cells.fill(-0.0 if cells.dtype.kind == "f" else 0)
    for launch in plan.passes:
        launch([cells, values, places])
    if plan.finish:
        plan.finish([table, cells, slots])
