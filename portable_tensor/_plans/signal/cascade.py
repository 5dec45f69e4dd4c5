"""A recursive filter as data, and how its state moves over many samples."""

import decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import DType, dtypes

# Squaring a matrix whose entries cancel loses twice their digits, and two words must remain.
_EXACT_ENOUGH = decimal.Context(prec=90, traps=[])
_as_decimals: Any = np.frompyfunc(decimal.Decimal, 1, 1)


class Cascade(NamedTuple):
    """Filters of one order, each of which feeds the next."""

    packed: bytes  # the coefficients, as cl_kernels/signal/cascade.cl.mako reads them
    dtype: DType
    stages: int
    order: int

    @classmethod
    def of(cls, b: NDArray[Any], a: NDArray[Any]) -> "Cascade":
        """`b` and `a` have a row for each stage, and one dtype. Each row of `a` starts with 1."""
        return cls(np.hstack([b, -a[:, 1:]]).tobytes(), b.dtype, len(b), b.shape[1] - 1)

    @property
    def coefficients(self) -> NDArray[Any]:
        return np.frombuffer(self.packed, self.dtype).reshape(self.stages, -1)

    @property
    def words(self) -> int:
        """The real numbers in the state."""
        return self.stages * self.order * (2 if self.dtype.kind == "c" else 1)


def _transition(cascade: Cascade) -> NDArray[Any]:
    """The real matrix that takes the state one step further, without input."""
    order, given = cascade.order, cascade.coefficients[..., None, None]
    # A complex factor is a 2x2 matrix on the real and imaginary parts.
    parts = 2 if cascade.dtype.kind == "c" else 1
    blocks = given.real * np.eye(2) + given.imag * np.array([[0, -1], [1, 0]])
    factors = _as_decimals(blocks[..., :parts, :parts])
    states = _as_decimals(np.eye(cascade.words)).reshape(cascade.stages, order, parts, -1)
    sample = states[0, 0] * 0
    for stage, state in zip(factors, states):
        y = stage[0] @ sample + state[0]
        later = np.concatenate([state[1:], state[:1] * 0])
        state[...] = stage[1 : order + 1] @ sample + stage[order + 1 :] @ y + later
        sample = y
    return states.reshape(cascade.words, -1)


def powers(cascade: Cascade, steps: int, count: int) -> NDArray[Any] | None:
    """The transitions over `steps`, a power of two, and over `count - 1` doublings of that.

    Each is by columns, as high and then low words. None if they grow so large that a product
    could overflow before the filter's own output does.
    """
    real = dtypes.real_of(cascade.dtype)
    bound, found = float(np.finfo(real).max) ** 0.5, []
    with decimal.localcontext(_EXACT_ENOUGH), np.errstate(all="ignore"):
        power = _transition(cascade).T
        for doublings in range(1, steps.bit_length() + count - 1):
            power = power @ power
            if 2**doublings >= steps:
                high = power.astype(np.float64).astype(real)
                if not (abs(high) < bound).all():
                    return None
                low = (power - _as_decimals(high.astype(np.float64))).astype(np.float64)
                found.append((high, low))
    return np.array(found, real)
