"""Adds many values into a short vector, without sorting their indices."""

import numpy as np

from ..._core import dtypes
from ..._core.options import current_options
from ..._plans.take.sums import copies_for, plan_partial_sums
from ..arrays.views import reshape
from ..base.copies import astype, copyto
from ..base.tensor import Tensor, new_tensor
from .keys import Selection

_MINUS_ZERO_BITS = int(np.float64(-0.0).view(np.int64))


def sums_in_copies(operation: str, chosen: Selection, values: Tensor) -> bool:
    table, slots, axis = chosen
    kinds = {table.dtype.kind, values.dtype.kind}
    # Floats are summed in float64, which is not worth emulating for narrower ones.
    is_wide = table.device.widened(table.dtype) == dtypes.float64
    return (
        operation in ("add", "subtract")
        and (kinds <= {"i", "u"} or (kinds == {"f"} and is_wide))
        and table.size == table.shape[axis]
        and copies_for(table.device, slots.size, table.size) > 1
    )


def sum_in_copies(operation: str, chosen: Selection, values: Tensor) -> None:
    """The operands are aligned, and `values` have the shape of the selection."""
    table, slots, values = (reshape(x, -1) for x in (chosen.table, chosen.slots, values))
    launch, layout, axis = plan_partial_sums(
        table.device, current_options(), operation, slots.layout, values.layout, table.size
    )
    copies = new_tensor(table.device, layout.shape, layout.dtype, dense=True)
    copies.fill(-0.0 if layout.dtype.kind == "f" else 0)
    launch([copies, slots, values])
    if layout.dtype.kind == "i":
        table += astype(copies.sum(axis), table.dtype, copy=False)
        return
    # Adding -0.0 changes no number. Those places keep their very bits, as they may be the gaps
    # of a view.
    bits = np.dtype(f"u{table.itemsize}")
    is_changed = copies.view(dtypes.int64).max(axis) != _MINUS_ZERO_BITS
    totals = astype(table + copies.sum(axis), table.dtype, copy=False)
    copyto(table.view(bits), totals.view(bits), where=is_changed)
