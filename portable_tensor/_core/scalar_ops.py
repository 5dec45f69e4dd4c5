"""The table of scalar operations.

A row drives the type rule, the kernel generator and the sweep. The C body of each is the Mako
def of the same name in `cl_kernels/lib/<family>.cl.mako`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import dtypes
from .dtypes import DType

# A tensor's dtype, or the type of a Python scalar, which adapts to the other operands.
OperandType: TypeAlias = DType | type[int] | type[float] | type[complex]


@dataclass(frozen=True)
class ScalarOp:
    name: str
    family: str
    twin: Callable[..., Any]  # NumPy's version, which also gives the type rule
    ulps: float = 0  # the error that OpenCL allows for real floats; 0 is exact
    lanewise: str = ""  # dtype kinds whose C body branches, and so takes no vectors

    @property
    def arity(self) -> int:
        return getattr(self.twin, "nin", None) or {"where": 3, "clip": 3}.get(self.name, 1)

    def resolve(self, operands: Sequence[OperandType]) -> tuple[DType, ...]:
        """The dtypes that the operands are cast to, and then the result's."""
        for operand in operands:
            if isinstance(operand, np.dtype):
                dtypes.require_numeric(operand, self.name)
        if self.name == "where":
            return (dtypes.bool_, *[promote(operands[1:])] * 3)
        if not isinstance(self.twin, np.ufunc):
            return (promote(operands),) * (self.arity + 1)
        if not any(isinstance(operand, np.dtype) for operand in operands):
            operands = [np.dtype(operand) for operand in operands]
        try:
            resolved = self.twin.resolve_dtypes((*operands, None))
        except TypeError as error:
            listed = ", ".join(getattr(operand, "__name__", str(operand)) for operand in operands)
            raise TypeError(f"{self.name} is not defined for ({listed}): {error}") from None
        return tuple(map(dtypes.normalise, resolved))


def promote(operands: Sequence[OperandType]) -> DType:
    """NumPy 2's promotion, in which Python scalars count only by their kind."""
    return dtypes.normalise(
        np.result_type(*(kind if isinstance(kind, np.dtype) else kind(0) for kind in operands))
    )


def _rows(family: str, names: str, ulps: float = 0, lanewise: str = "") -> list[ScalarOp]:
    return [ScalarOp(name, family, getattr(np, name), ulps, lanewise) for name in names.split()]


_ROWS = (
    *_rows("arithmetic", "add subtract multiply negative positive abs fabs square conj clip"),
    *_rows("arithmetic", "heaviside copysign ldexp floor ceil trunc rint"),
    *_rows("arithmetic", "sign maximum minimum fmax fmin", 0, "c"),
    *_rows("arithmetic", "nextafter spacing", 0, "f"),
    *_rows("arithmetic", "fmod gcd lcm", 0, "iu"),
    *_rows("arithmetic", "remainder", 0, "iuf"),
    *_rows("arithmetic", "divide", 2.5, "c"),
    *_rows("arithmetic", "floor_divide", 2.5, "iuf"),
    *_rows("arithmetic", "reciprocal", 2.5, "iuc"),
    *_rows("arithmetic", "pow", 16, "iuc"),
    *_rows("arithmetic", "float_power", 16, "c"),
    *_rows("logic", "equal not_equal less less_equal greater greater_equal"),
    *_rows("logic", "isnan isinf isfinite signbit where"),
    *_rows("logic", "logical_and logical_or logical_xor logical_not"),
    *_rows("logic", "bitwise_and bitwise_or bitwise_xor bitwise_invert"),
    *_rows("logic", "bitwise_left_shift bitwise_right_shift bitwise_count"),
    *_rows("maths", "deg2rad rad2deg", 1),
    *_rows("maths", "cbrt", 2),
    *_rows("maths", "log1p", 2, "c"),
    *_rows("maths", "sqrt exp exp2 expm1 log log2 log10", 3, "c"),
    *_rows("maths", "hypot", 4),
    *_rows("maths", "sin cos asin acos sinh cosh asinh acosh", 4, "c"),
    *_rows("maths", "tan atan tanh atanh", 5, "c"),
    *_rows("maths", "atan2", 6),
    *_rows("maths", "logaddexp logaddexp2", 8),
)
SCALAR_OPS = {row.name: row for row in _ROWS}

COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})
