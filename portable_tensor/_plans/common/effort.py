"""Estimates the operations of an expression, for a launch's budget."""

from ..._core.expression import Expression
from ..._core.special_ops import OPERATIONS

# By the file of cl_kernels/lib/ that has the operation. The others take a few instructions.
_EFFORTS = {"maths": 50, "special": 200, "bessel": 200, "gamma": 400, "incomplete": 4000}
_EFFORTS |= {"integrals": 2000, "zeta": 2000, "bessel_orders": 4000, "orthogonal": 8000}
_PLAIN_EFFORT = 4


def effort_of(expression: Expression) -> int:
    """For one element. An expression without steps still has to move it."""
    rows = [OPERATIONS.get(step.operation) for step in expression.steps]
    families = [row.family if row else "" for row in rows]
    return _PLAIN_EFFORT + sum(_EFFORTS.get(family, _PLAIN_EFFORT) for family in families)
