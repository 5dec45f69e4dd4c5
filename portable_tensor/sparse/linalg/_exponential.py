"""The exponential of an operator times vectors, by Taylor series over short stages.

This follows Al-Mohy and Higham. The norm only chooses the stages: each series goes on until its
terms are seen to be negligible, so a poor estimate costs time and not accuracy.
"""

import math
import warnings
from typing import Any

import numpy as np

from ..._core import dtypes
from ..._engine.fuse import fuse
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor, as_tensor, is_tracked
from ...random import default_rng
from .._construct import eye_array
from .._formats import csr_array, issparse
from .._inputs import is_scipys
from ._iteration import dot, normalised, or_one, square_operator, steady_product, working_dtype
from ._lanczos import Product
from ._operators import LinearOperator, aslinearoperator, device_of, is_matrix

# The norm of one stage. A series can lose a factor of its exponential to cancellation.
_SINGLE_REACH, _DOUBLE_REACH = 3.0, 7.0
_NORM_POWERS = 8
# This many terms suffice for any vector. One vector's own terms say nothing about its gradient.
_TERMS_FOR_GRADIENTS = 45


def _shifted(A: LinearOperator, trace: Any, like: Tensor) -> tuple[Product, Any, float]:
    """The product with `A - mean * I`, the mean eigenvalue, and the growth rate of its powers."""
    n, dtype, device = A.shape[0], like.dtype, like.device
    if is_matrix(A):
        matrix = A.args[0].astype(dtype, copy=False)
        mean = as_tensor(matrix.trace() if trace is None else trace, device).astype(dtype) / n
        identity = (eye_array if issparse(matrix) else pt.eye)(n, dtype=dtype, device=device)
        matrix = matrix - (identity * mean).astype(dtype, copy=False)
        product = steady_product(aslinearoperator(matrix), dtype)
        # The powers of the magnitudes bound those of the matrix, and their norms are quick to find.
        probe, grow = pt.ones(n, dtypes.real_of(dtype), device=device), abs(matrix).dot
    else:
        whole = steady_product(A, dtype)
        probe = default_rng(0, device).standard_normal(n, dtypes.real_of(dtype)).astype(dtype)
        if trace is None:
            message = "Trace of LinearOperator not available, it will be estimated. Pass `traceA`."
            warnings.warn(message, stacklevel=4)
            trace = n * dot(unit := normalised(probe)[0], whole(unit))
        mean = as_tensor(trace, device).astype(dtype) / n
        product = grow = lambda x: whole(x) - mean * x
    gains = []
    for _ in range(_NORM_POWERS + 1):
        gains.append(gain := pt.max(abs(probe)))
        probe = grow(probe / or_one(gain))
    return product, mean, float(pt.exp(pt.mean(pt.log(pt.stack(gains[1:])))))


class _Flow:
    """Multiplies by `expm(time * A)`, and remembers how many terms the last series took."""

    def __init__(self, product: Product, mean: Tensor, growth: float) -> None:
        if not math.isfinite(growth):
            raise ValueError("expm_multiply: A must not contain infs or NaNs")
        self.product, self.mean, self.growth, self.terms = product, mean, growth, 2

    def __call__(self, x: Tensor, time: Any) -> Tensor:
        reach = _DOUBLE_REACH if dtypes.is_double(x.dtype) else _SINGLE_REACH
        stages = math.ceil(abs(time) * self.growth / reach) or int(time != 0)
        for _ in range(stages):
            x = self._series(x, time / stages) * pt.exp(self.mean * (time / stages))
        return x

    def _series(self, total: Tensor, time: Any) -> Tensor:
        term, count, roundoff = total, 0, float(np.finfo(total.dtype).eps) / 2
        while True:
            count += 1
            last, term = term, self.product(term) * (time / count)
            total = total + term
            if count >= max(self.terms, _TERMS_FOR_GRADIENTS * is_tracked(term)):
                tail, size = (pt.max(x, 0) for x in (abs(last) + abs(term), abs(total)))
                if not pt.any(tail > roundoff * size):
                    return total
                self.terms = count + 2


@fuse
def expm_multiply(
    A: Any,
    B: Any,
    start: Any = None,
    stop: Any = None,
    num: int | None = None,
    endpoint: bool | None = None,
    traceA: Any = None,
) -> Any:
    """Return `expm(A) @ B`, for a vector or a matrix `B`, without forming the exponential.

    With the arguments of `linspace`, the result has `expm(t * A) @ B` for each `t` along a first
    axis. `traceA` saves estimating the trace of a `LinearOperator`.
    """
    device = device_of(A, B)
    A, is_sparse = square_operator("A", A, device), issparse(B) or is_scipys(B)
    x = csr_array(B, device=device).toarray() if is_sparse else as_tensor(B, device)
    if x.ndim not in (1, 2) or len(x) != A.shape[0]:
        raise ValueError(f"shapes of matrices A {A.shape} and B {x.shape} are incompatible")
    is_single = all(each is None for each in (start, stop, num, endpoint))
    times = [1.0]
    if not is_single:
        times = np.linspace(
            start, stop, 50 if num is None else num, endpoint in (None, True)
        ).tolist()
        if len(times) < 2:
            raise ValueError("at least two time points are required")
    dtype = working_dtype(A, x)
    x = x.astype(np.result_type(dtype, times[0], getattr(traceA, "item", lambda: traceA or 0)()))
    results = pt.empty((len(times), *x.shape), x.dtype, device=device)
    if x.size:
        flow = _Flow(*_shifted(A, traceA, x))
        for place, (last, time) in enumerate(zip([0, *times], times)):
            x = results[place] = flow(x, time - last)
    if is_single:
        return csr_array(results[0]) if is_sparse else results[0]
    return results
