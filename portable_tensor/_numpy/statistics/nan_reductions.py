"""Reductions that leave NaN out. The test for NaN is fused into each reduction's kernel.

Where NumPy warns of a slice with no numbers, these give the same NaN and do not wait to warn.
"""

from ..._core import variant
from ..._engine.fuse import fuse
from .. import families as pt
from ..base import Operand, Tensor
from ..reduce.call import finished, prepare
from ..reduce.reductions import extreme, mean_of, spread, total
from ..scan.cumulative import running

__all__ = ["nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin"]
__all__ += ["nanprod", "nanstd", "nansum", "nanvar"]


def _position(
    name: str,
    x: Operand,
    /,
    axis: int | None = None,
    out: Tensor | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    x, axes = prepare(name, x, axis, out)
    if x.dtype.kind not in "fc":
        return getattr(pt, name.removeprefix("nan"))(x, axis, out, keepdims=keepdims)
    extremes = extreme(name.replace("arg", ""), x, axes, None, True)
    # An infinity in place of NaN would tie with a true one.
    places = pt.argmax(x == extremes, axis, keepdims=keepdims)
    if pt.any(pt.isnan(extremes)).item():
        raise ValueError(f"{name} has no value over axes {axes}: a slice is all NaN")
    return finished(name, places, out)


nansum = fuse(variant(total, "nansum", "Return the sum over `axis`, with NaN counted as 0."))
nanprod = fuse(variant(total, "nanprod", "Return the product over `axis`, with NaN counted as 1."))
nancumsum = fuse(
    variant(
        running,
        "nancumsum",
        "Return the running sums along `axis`, or of the flattened `x`, with NaN counted as 0.",
    )
)
nancumprod = fuse(
    variant(
        running,
        "nancumprod",
        "Return the running products along `axis`, or of the flattened `x`, with NaN counted as 1.",
    )
)
nanmean = fuse(
    variant(
        mean_of, "nanmean", "Return the mean of the numbers over `axis`: NaN where there are none."
    )
)
nanvar = fuse(
    variant(
        spread,
        "nanvar",
        """Return the variance of the numbers over `axis`.

    The divisor is their count less `correction` (or `ddof`). Unless that is positive, it is NaN.
    """,
    )
)
nanstd = fuse(
    variant(
        spread,
        "nanstd",
        "Return the standard deviation of the numbers over `axis`: the square root of `nanvar`.",
    )
)
nanmin = variant(
    extreme,
    "nanmin",
    "Return the least number over `axis`: NaN where there is none. An empty axis raises.",
)
nanmax = variant(
    extreme,
    "nanmax",
    "Return the greatest number over `axis`: NaN where there is none. An empty axis raises.",
)
nanargmin = fuse(
    variant(
        _position,
        "nanargmin",
        "Return the position of the first least number. It waits, to raise if a slice is all NaN.",
    )
)
nanargmax = fuse(
    variant(
        _position,
        "nanargmax",
        "Return the position of the first greatest number. It waits, as `nanargmin` does.",
    )
)
