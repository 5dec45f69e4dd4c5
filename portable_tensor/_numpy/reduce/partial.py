"""Reductions of only some elements, or from a first value. The choice fuses into the kernel."""

from typing import Any, NamedTuple

import numpy as np

from ..._core import DType, Shape, dtypes
from ..._plans.reduce.recipes import accumulator_for
from ..arrays.creation import asarray
from ..base import Tensor, common_device
from ..base.apply import apply
from ..base.copies import as_mask, astype, copy
from .call import Reduction, reduce

# Each kind's operation, and the element that changes nothing, if it has one.
KINDS = {
    "sum": ("add", 0),
    "prod": ("multiply", 1),
    "max": ("maximum", None),
    "min": ("minimum", None),
    "nanmax": ("fmax", None),
    "nanmin": ("fmin", None),
    "all": ("logical_and", True),
    "any": ("logical_or", False),
}


def first_value(initial: Any, x: Tensor, dtype: DType) -> Tensor:
    start = asarray(initial, dtype, device=common_device((x, initial)))
    if start.ndim:
        raise ValueError(f"initial must be one number, not of shape {start.shape}")
    return start


def from_initial(call: Reduction, x: Tensor, initial: Any, where: Any) -> Tensor:
    """`call`, one of `KINDS`, of any `initial` and the elements that `where` picks."""
    operation, neutral = KINDS[call.name]
    start = None if initial is None else first_value(initial, x, call.result_dtype)
    if where is not True:
        if neutral is None and start is None:
            raise ValueError(f"{call.name} has no identity, so `where` needs `initial`")
        filler = start if neutral is None else call.input_dtype.type(neutral)
        x = apply(
            "where", (as_mask(where, x), astype(x, call.input_dtype, copy=False), filler), None
        )
    if start is None:
        return reduce(call, (x,), None)
    if neutral is None and not x.size:
        return apply("add", (reduce(call._replace(name="sum"), (x,), None), start), None)
    return apply(operation, (start, reduce(call, (x,), None)), None)


class Sample(NamedTuple):
    """The elements of `x` that count, over `axes`."""

    x: Tensor
    axes: Shape
    where: Any = True
    skips_nan: bool = False

    def _mask(self) -> Tensor:
        """Made anew for each use, so that it is fused rather than stored."""
        if not self.skips_nan:
            return as_mask(self.where, self.x)
        is_number = apply("equal", (self.x, self.x), None)
        return is_number if self.where is True else is_number & as_mask(self.where, self.x)

    def _sum(self, values: Tensor, dtype: DType) -> Tensor:
        picked = apply("where", (self._mask(), values, values.dtype.type(0)), None)
        return reduce(Reduction("sum", self.axes, True, dtype, dtype, dtype), (picked,), None)

    def counts(self, dtype: DType) -> Tensor:
        counter = dtypes.position_dtype(self.x.size)
        call = Reduction("sum", self.axes, True, dtypes.bool_, counter, dtypes.real_of(dtype))
        return reduce(call, (self._mask(),), None)

    def mean(self, dtype: DType) -> Tensor:
        """With the reduced axes kept, in the accumulator for `dtype`."""
        state = accumulator_for(dtype)
        return self._sum(self.x, state) / self.counts(state)

    def variance(self, state: DType, ddof: float, means: Tensor | None) -> Tensor:
        """As `mean`. Without a degree of freedom, it is NaN if NaN is skipped."""
        counts = self.counts(state)
        if means is None:
            means = copy(self._sum(self.x, state) / counts)  # once, not for each element
        deviations = astype(self.x, state, copy=False) - means
        squares = apply("square", (abs(deviations) if state.kind == "c" else deviations,), None)
        total, freedom = self._sum(squares, squares.dtype), counts - float(ddof)
        if self.skips_nan:
            return apply("where", (freedom > 0, total / freedom, np.nan), None)
        return total / apply("maximum", (freedom, 0), None)
