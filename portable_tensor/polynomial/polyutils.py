"""Tidies series of coefficients, the lowest first. Trimming waits to learn the length."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core import implied_dtype
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor
from .._numpy.routines.operands import as_numbers

__all__ = ["as_series", "trimcoef", "trimseq"]


def trimseq(seq: Operand) -> Tensor:
    """Return a view of a vector without its last zeros. The first element always stays."""
    (x,) = as_numbers("trimseq", seq)
    if len(x) and x.ndim > 1:
        raise ValueError(f"trimseq needs a vector, not shape {x.shape}")
    return x[: max(len(pt.trim_zeros(x, "b")), 1)]


def as_series(alist: Iterable[Any], trim: bool = True) -> list[Tensor]:
    """Return a copy of each series as a vector, all in one float or complex dtype."""
    series = [pt.atleast_1d(x) for x in as_numbers("as_series", *alist)]
    for x in series:
        if x.ndim > 1 or not x.size or x.dtype.kind == "b":
            raise ValueError(f"a series is one or more numbers, not {x.dtype} in shape {x.shape}")
    dtype = implied_dtype(np.dtype(pt.common_type(*series)), *series)
    return [pt.astype(trimseq(x) if trim else x, dtype) for x in series]


def trimcoef(c: Operand, tol: float = 0) -> Tensor:
    """Return a series without its last coefficients of magnitude up to `tol`, or a single zero."""
    if tol < 0:
        raise ValueError(f"tol must not be negative, not {tol}")
    (x,) = as_series([c], trim=False)
    length = len(pt.trim_zeros(abs(x) > tol, "b"))
    return x[:length] if length else x[:1] * 0
