"""Softmax and its logarithm."""

from numpy.lib.array_utils import normalize_axis_index

from .._core.dtypes import DType
from .._core.layout import order_like
from .._core.options import current_options
from .._core.promotion import inexact_dtype
from .._engine.fuse import fuse
from .._numpy.base.apply import Operand
from .._numpy.base.checks import check_output, is_same_view
from .._numpy.base.copies import aligned, apart_from, as_operand, astype
from .._numpy.base.tensor import Tensor, new_tensor
from .._numpy.map import maths
from .._numpy.map.arithmetic import divide, subtract
from .._plans.nn.rows import plan_rows
from .._plans.reduce.recipes import accumulator_for


def softmax(x: Operand, /, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """Return `exp(x)` over its sum along `axis`, without overflow."""
    return _normalise("softmax", x, axis, out)


def log_softmax(x: Operand, /, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """Return the logarithm of `softmax`, accurate also where that would be zero."""
    return _normalise("log_softmax", x, axis, out)


def real_tensor(name: str, x: Operand, *others: Operand | None) -> Tensor:
    """`x` on the device that it shares with `others`."""
    x = as_operand(x, *others)
    if x.dtype.kind not in "biuf":
        raise TypeError(f"{name} needs real numbers, not {x.dtype}")
    return x


def _normalise(name: str, x: Operand, axis: int, out: Tensor | None) -> Tensor:
    x = real_tensor(name, x, out)
    axis = normalize_axis_index(axis, x.ndim)
    dtype = inexact_dtype(x.dtype)
    if out is None:
        out = new_tensor(x.device, x.shape, dtype, order_like(x.layout, "K"))
    else:
        check_output(name, out, x.shape, dtype)
        x = x if is_same_view(x, out) else apart_from(out, x)
    x, working = aligned(x), accumulator_for(dtype)
    if launch := plan_rows(x.device, current_options(), name, working, axis, out.layout, x.layout):
        launch((out, x))
    elif x.size:
        _along_any_axis(name, x, axis, working, out)
    return out


@fuse
def _along_any_axis(name: str, x: Tensor, axis: int, working: DType, out: Tensor) -> None:
    most = x.max(axis, keepdims=True)

    def shifted() -> Tensor:
        return astype(x, working, copy=False) - most

    total = maths.exp(shifted()).sum(axis, keepdims=True)
    if name == "softmax":
        divide(maths.exp(shifted()), total, out=out)
    else:
        subtract(shifted(), maths.log(total), out=out)
