"""Functions that are short compositions of products, inverses and views."""

import math
import operator
from collections.abc import Sequence

from numpy.linalg import LinAlgError
from numpy.typing import DTypeLike

from .._core import dtypes
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_operand, as_operands, check_output, delivered
from .._numpy.gemm import matrices
from ._lu import inv, solve
from ._operands import as_square_matrices

__all__ = ["diagonal", "matrix_power", "multi_dot", "outer", "tensorinv", "tensorsolve", "trace"]


def diagonal(x: Operand, /, *, offset: int = 0) -> Tensor:
    """Return a view of each matrix's diagonal."""
    return matrices.diagonal(x, offset, -2, -1)


def trace(
    x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None, out: Tensor | None = None
) -> Tensor:
    """Return the sum of each matrix's diagonal."""
    return matrices.trace(x, offset, -2, -1, dtype, out)


def outer(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return the matrix of `x1[i] * x2[j]`, for two vectors."""
    a, b = as_operands((x1, x2), out)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"linalg.outer needs two vectors, not shapes {a.shape} and {b.shape}")
    return matrices.outer(a, b, out)


def matrix_power(x: Operand, /, n: int, *, out: Tensor | None = None) -> Tensor:
    """Return each square matrix to the power `n`. A negative one inverts first, as `inv` does."""
    x, n = as_square_matrices(x, "matrix_power", out), operator.index(n)
    dtypes.require_numeric(x.dtype, "matrix_power")
    if n < 0:
        x, n = inv(x), -n
    check_output("matrix_power", out, x.shape, x.dtype)
    if n == 0:
        x = pt.broadcast_to(pt.eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape)
    if n <= 1:
        return pt.copy(x, "C") if out is None else delivered(x, out)
    power = x
    for bit in f"{n:b}"[1:]:
        power = pt.matmul(power, power)
        if bit == "1":
            power = pt.matmul(power, x)
    return delivered(power, out)


def _cheapest_splits(sides: Sequence[int]) -> dict[tuple[int, int], int]:
    """Where to split each run of factors. Factor i has `sides[i]` rows."""
    costs, splits = {(start, start + 1): 0 for start in range(len(sides) - 1)}, {}
    for length in range(2, len(sides)):
        for start, end in zip(range(len(sides)), range(length, len(sides))):
            costs[start, end], splits[start, end] = min(
                (costs[start, at] + costs[at, end] + sides[start] * sides[at] * sides[end], at)
                for at in range(start + 1, end)
            )
    return splits


def multi_dot(arrays: Sequence[Operand], *, out: Tensor | None = None) -> Tensor:
    """Return the product of two or more matrices, grouped so that it takes the fewest operations.

    The first and the last may be vectors.
    """
    factors = as_operands(arrays, out)
    shapes = [x.shape for x in factors]
    if len(factors) < 2:
        raise ValueError(f"multi_dot needs at least two factors, not {len(factors)}")
    if len(factors) == 2:
        return pt.dot(factors[0], factors[1], out)
    first, *inner, last = shapes
    if {len(first), len(last)} - {1, 2} or any(len(shape) != 2 for shape in inner):
        raise LinAlgError(f"multi_dot needs matrices, or vectors at the ends, not shapes {shapes}")
    sides = [math.prod(first[:-1]), *(shape[0] for shape in shapes[1:]), math.prod(last[1:])]
    splits = _cheapest_splits(sides)

    def product(start: int, end: int, out: Tensor | None = None) -> Tensor:
        if end == start + 1:
            return factors[start]
        return pt.dot(product(start, splits[start, end]), product(splits[start, end], end), out)

    return product(0, len(factors), out)


def _as_square(operation: str, a: Tensor, leading: int) -> Tensor:
    rows, columns = math.prod(a.shape[:leading]), math.prod(a.shape[leading:])
    if rows != columns:
        raise LinAlgError(
            f"{operation}: the first {leading} axes of shape {a.shape} must hold as many elements "
            "as the others"
        )
    return a.reshape(rows, columns)


def tensorinv(a: Operand, ind: int = 2) -> Tensor:
    """Return the inverse of `a` under `tensordot(inverse, a, ind)`."""
    a = as_operand(a)
    if ind < 1 or not a.ndim:
        raise ValueError(f"tensorinv needs axes and a positive ind, not shape {a.shape} and {ind}")
    return inv(_as_square("tensorinv", a, ind)).reshape(a.shape[ind:] + a.shape[:ind])


def tensorsolve(a: Operand, b: Operand, axes: Sequence[int] | None = None) -> Tensor:
    """Return `x` with `tensordot(a, x, x.ndim) = b`. Any `axes` of `a` first move to its end."""
    a, b = as_operands((a, b))
    if axes is not None:
        a = pt.moveaxis(a, axes, range(-len(axes), 0))
    return solve(_as_square("tensorsolve", a, b.ndim), b.reshape(-1)).reshape(a.shape[b.ndim :])
