"""Packed triangular matrices."""

from __future__ import annotations

from typing import Any, Self

from .. import linalg
from .._core.dtypes import int32
from .._core.expression import Builder, identity
from .._core.stored import stable_name
from .._numpy.arrays.creation import eye
from .._numpy.base import Tensor, new_tensor
from .._plans.common.operands import Iota
from .._plans.packed.plan import Area
from .base import PackedMatrix, packed_from, run_elements, square_matrix


@stable_name
class PackedTriangular(PackedMatrix):
    """A lower triangular matrix that stores only its triangle, by rows, in `.data`.

    Its transpose `.T` is upper triangular, and has the same data.
    """

    _is_upper = False

    @classmethod
    def from_dense(cls, m: Any) -> Self:
        """Pack the lower triangle of a square matrix. The rest of it is not read."""
        m = square_matrix(m)
        return cls(packed_from(identity([m.dtype]), m))

    @property
    def _triangles(self) -> tuple[bool, bool]:
        return not self._is_upper, self._is_upper

    def _with_data(self, data: Tensor) -> Self:
        result = type(self)(data)
        result._is_upper = self._is_upper
        return result

    @property
    def T(self) -> Self:
        """The transpose, without a copy."""
        result = type(self)(self._data)
        result._is_upper = not self._is_upper
        return result

    def to_dense(self) -> Tensor:
        """Return the whole matrix, zeros included, as a new tensor."""
        build = Builder([self.dtype, self.dtype, int32, int32])
        stored, zero, height, ground = build.arguments
        expression = build.finish(
            build.apply("where", build.test("greater", height, ground), zero, stored)
        )
        beyond = Iota((1, -1) if self._is_upper else (-1, 1))
        arguments = self._data, self.dtype.type(0), beyond, int32.type(0)
        dense = new_tensor(self.device, self.shape, self.dtype)
        return run_elements("unpack", expression, Area(self.shape), dense, arguments)

    def solve(self, b: Any) -> Tensor:
        """Return `x` with `self @ x == b`, for a vector or matrix `b`."""
        return linalg.solve_triangular(self.to_dense(), b, lower=not self._is_upper)

    def inv(self) -> Self:
        """Return the triangular inverse. A zero on the diagonal raises LinAlgError."""
        inverse = self.solve(eye(self._n, dtype=self.dtype, device=self.device))
        return self._with_data(self.from_dense(inverse.T if self._is_upper else inverse)._data)

    def __repr__(self) -> str:
        side = "upper" if self._is_upper else "lower"
        return super().__repr__().replace(" of shape", f" ({side}) of shape")
