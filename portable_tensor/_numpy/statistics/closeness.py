"""Whether tensors are equal, or nearly so."""

from typing import Any

import numpy as np

from ..._core import dtypes
from ..._engine.fuse import fuse
from .. import families as pt
from ..base import Tensor, as_tensor, common_device
from ..base.apply import Operand, uploaded

__all__ = ["allclose", "array_equal", "array_equiv", "isclose"]


def _equal(a: Any, b: Any, equal_nan: bool) -> Tensor:
    return pt.equal(a, b) | (pt.isnan(a) & pt.isnan(b)) if equal_nan else pt.equal(a, b)


@fuse
def isclose(
    a: Operand,
    b: Operand,
    rtol: Operand = 1e-5,
    atol: Operand = 1e-8,
    equal_nan: bool = False,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return whether `abs(a - b) <= atol + rtol * abs(b)`, element by element.

    An infinity is close only to itself, and NaN to NaN only with `equal_nan`.
    """
    device = common_device((a, b, rtol, atol, out))
    a, b, rtol, atol = uploaded((a, b, rtol, atol), out)
    if not isinstance(b, Tensor):  # a Python scalar adapts to `a`
        kind = np.result_type(getattr(a, "dtype", a), b, 1.0)
        b = pt.full((), b, kind, device=device)
    if b.dtype.kind not in "fc":  # integers' differences would overflow
        b = b.astype(dtypes.float64)
    if not isinstance(a, Tensor):
        a = pt.full((), a, np.result_type(a, b.dtype), device=device)
    near = (abs(a - b) <= atol + rtol * abs(b)) & pt.isfinite(b)
    return pt.logical_or(near, _equal(a, b, equal_nan), out=out)


@fuse
def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> bool:
    """Return whether `isclose` holds for every element. The call waits for the answer."""
    return pt.all(isclose(a, b, rtol, atol, equal_nan)).item()


@fuse
def array_equal(a1: Operand, a2: Operand, equal_nan: bool = False) -> bool:
    """Return whether two tensors have the same shape and values. The call waits for the answer."""
    device = common_device((a1, a2))
    a1, a2 = as_tensor(a1, device), as_tensor(a2, device)
    return a1.shape == a2.shape and pt.all(_equal(a1, a2, equal_nan)).item()


def array_equiv(a1: Operand, a2: Operand) -> bool:
    """Return whether two tensors broadcast together, and then have the same values."""
    device = common_device((a1, a2))
    both = as_tensor(a1, device), as_tensor(a2, device)
    try:
        first, second = pt.broadcast_arrays(*both)
    except ValueError:
        return False
    return array_equal(first, second)
