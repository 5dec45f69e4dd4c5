"""Packed symmetric matrices."""

from __future__ import annotations

from typing import Any, Literal, Self

from .. import linalg
from .._core import Builder, DType, ceil_div, dtypes, identity, inexact_dtype, result_dtype
from .._core.stored import stable_name
from .._numpy.arrays.views import broadcast_to
from .._numpy.base import Tensor, new_tensor, require_choice, require_writeable
from .._numpy.base.apply import operand_type
from .._numpy.base.copies import apart_from, as_operand
from .._numpy.gemm.matmul import as_factor, matmul
from .._plans.gemm.plan import Scaling
from .._plans.packed.plan import Area
from .._plans.reduce.recipes import accumulator_for
from .base import PackedMatrix, packed_from, run_elements, square_matrix
from .triangular import PackedTriangular

_MOST_ASYMMETRY = 0.01
# A Gram matrix is formed in this many bands of rows, so its scratch is a part of the packed size.
_GRAM_BANDS = 8
_LEAST_BAND_ROWS = 32


@stable_name
class PackedSymmetric(PackedMatrix):
    """A symmetric matrix that stores only its lower triangle, by rows, in `.data`.

    `m[i, j]` and `m[j, i]` are one element, so a complex one is symmetric, not Hermitian.
    """

    _triangles = (True, True)

    @classmethod
    def from_dense(
        cls, m: Any, take: Literal["lower", "upper", "mean", "mean_checked"] = "lower"
    ) -> Self:
        """Pack a square matrix from its lower triangle, its upper one, or their mean.

        "mean_checked" raises ValueError if, over the lower triangle, the sum of `abs(m - m.T)`
        exceeds 1% of the sum of `abs(m + m.T)`.
        """
        require_choice("take", take, ("lower", "upper", "mean", "mean_checked"))
        m = square_matrix(m)
        if take in ("lower", "upper"):
            return cls(packed_from(identity([m.dtype]), m if take == "lower" else m.T))
        dtype = inexact_dtype(m.dtype)
        if take == "mean_checked":
            skew, size = (
                _magnitude(operation, m, accumulator_for(dtype))
                for operation in ("subtract", "add")
            )
            if (skew > _MOST_ASYMMETRY * size).item():
                raise ValueError(
                    f"the matrix is not symmetric: its triangles differ by "
                    f"{float(skew / size):.1%} of their sum, and the limit is {_MOST_ASYMMETRY:.0%}"
                )
        build = Builder([m.dtype, m.dtype, dtype])
        halves = [build.apply("multiply", build.cast(side, dtype), 2) for side in (0, 1)]
        return cls(packed_from(build.finish(build.apply("add", *halves)), m, m.T, dtype.type(0.5)))

    @property
    def T(self) -> Self:
        """The matrix itself."""
        return self

    def to_dense(self) -> Tensor:
        """Return the whole matrix, with both triangles, as a new tensor."""
        dense = new_tensor(self.device, self.shape, self.dtype)
        return run_elements("unpack", identity([self.dtype]), Area(self.shape), dense, [self._data])

    def cholesky(self) -> PackedTriangular:
        """Return `L` with `L @ L.T == self`. If it is not positive definite, raise LinAlgError."""
        if self.dtype.kind == "c":
            raise TypeError(
                "a complex symmetric matrix has no Cholesky factor: only a Hermitian one has"
            )
        return PackedTriangular.from_dense(linalg.cholesky(self.to_dense()))

    def inv(self) -> Self:
        """Return the inverse. The matrix may be indefinite; a singular one raises LinAlgError."""
        return self.from_dense(linalg.inv(self.to_dense()), "mean")

    def add_outer(self, v: Any, alpha: complex = 1) -> Self:
        """Add `alpha * outer(v, v)` in place, and return this matrix."""
        v, alpha = self._update_operand("add_outer", v, 1), as_factor("alpha", alpha)
        dtype = accumulator_for(self._update_dtype("add_outer", v, alpha))
        build = Builder([self.dtype, v.dtype, v.dtype, dtype])
        old, left, right, factor = (build.cast(value, dtype) for value in build.arguments)
        term = build.apply("multiply", factor, build.apply("multiply", left, right))
        expression = build.finish(build.cast(build.apply("add", old, term), self.dtype))
        rows = broadcast_to(v, self.shape)
        arguments = self._data, rows.T, rows, dtype.type(alpha)
        run_elements("add_outer", expression, Area(self.shape), self._data, arguments)
        return self

    def add_gram(self, m: Any, alpha: complex = 1, beta: complex = 1) -> Self:
        """Become `alpha * m @ m.T + beta * self` in place, and return this matrix.

        With `beta=0` the old values are not read.
        """
        m = self._update_operand("add_gram", m, 2)
        alpha, beta = as_factor("alpha", alpha), as_factor("beta", beta)
        scaling = Scaling(self._update_dtype("add_gram", m, alpha, beta), True, beta != 0)
        m = m.astype(scaling.sum_dtype, copy=False)
        factors = [scaling.scalar_dtype.type(factor) for factor in (alpha, beta)]
        rest = [self._data, *factors] if scaling.has_beta else factors[:1]
        height = max(ceil_div(self._n, _GRAM_BANDS), _LEAST_BAND_ROWS)
        for top in range(0, self._n, height):
            band = matmul(m[top : top + height], m[: top + height].T)
            region, finish = Area(band.shape, top), scaling.finish(self.dtype)
            run_elements("add_gram", finish, region, self._data, [band, *rest])
        return self

    def _update_operand(self, name: str, operand: Any, rank: int) -> Tensor:
        require_writeable(self._data)
        x = as_operand(operand, self._data)
        dtypes.require_numeric(x.dtype, name)
        if x.ndim != rank or len(x) != self._n:
            wanted = f"({self._n},)" if rank == 1 else f"({self._n}, k)"
            raise ValueError(f"{name} needs an operand of shape {wanted}, not {x.shape}")
        return apart_from(self._data, x)

    def _update_dtype(self, name: str, *operands: Any) -> DType:
        dtype = result_dtype(*map(operand_type, (self._data, *operands)))
        dtypes.require_castable(dtype, self.dtype, name)
        return dtype


def _magnitude(operation: str, m: Tensor, dtype: DType) -> Tensor:
    """The sum over the lower triangle of `abs(operation(m, m.T))`."""
    build = Builder([m.dtype, m.dtype])
    combined = build.apply(operation, build.cast(0, dtype), build.cast(1, dtype))
    return packed_from(
        build.finish(build.apply("abs", combined, dtype=dtypes.real_of(dtype))), m, m.T
    ).sum()
