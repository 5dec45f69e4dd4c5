"""Interpolation between scattered points with radial basis functions."""

import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any

from numpy.linalg import LinAlgError

from ... import linalg, special
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor
from ..._numpy.take.gather import take_slices
from ..._runtime import recording
from ..spatial import KDTree, distance
from ._operands import places, samples

# Each function of the distance, and the least degree of a polynomial that makes it solvable.
_KERNELS: dict[str, tuple[Callable[[Tensor], Tensor], int]] = {
    "linear": (lambda r: -r, 0),
    "thin_plate_spline": (lambda r: special.xlogy(r * r, r), 1),
    "cubic": (lambda r: r * r * r, 1),
    "quintic": (lambda r: -r * (r * r) ** 2, 2),
    "multiquadric": (lambda r: -pt.sqrt(r * r + 1), 0),
    "inverse_multiquadric": (lambda r: 1 / pt.sqrt(r * r + 1), -1),
    "inverse_quadratic": (lambda r: 1 / (r * r + 1), -1),
    "gaussian": (lambda r: pt.exp(-r * r), -1),
}
_SCALE_INVARIANT = ("linear", "thin_plate_spline", "cubic", "quintic")
_CHUNK_ELEMENTS = 2**24  # of the matrices that a call holds at one time


class RBFInterpolator:
    """A sum of radial functions around the points `y`, and a polynomial, that fits the values `d`.

    `kernel` names the function, whose argument is `epsilon` times the distance. `smoothing` lets
    the fit miss the values. With `neighbors`, each result uses only that many of the nearest
    points, which avoids one dense system of all.
    """

    def __init__(
        self,
        y: Operand,
        d: Operand,
        neighbors: int | None = None,
        smoothing: Operand = 0.0,
        kernel: str = "thin_plate_spline",
        epsilon: float | None = None,
        degree: int | None = None,
    ) -> None:
        (y, d), kernel = samples(y, d), kernel.lower()
        smoothing = places(smoothing, y)
        if y.ndim != 2 or d.shape[:1] != y.shape[:1] or smoothing.shape not in ((), y.shape[:1]):
            raise ValueError(
                f"`y` must be 2-dimensional, and `d` and any array `smoothing` must have a row for "
                f"each point, but their shapes are {y.shape}, {d.shape} and {smoothing.shape}"
            )
        if kernel not in _KERNELS:
            raise ValueError(f"`kernel` must be one of {list(_KERNELS)}, not {kernel!r}")
        if epsilon is None and kernel not in _SCALE_INVARIANT:
            raise ValueError(
                f"`epsilon` must be specified unless `kernel` is in {_SCALE_INVARIANT}"
            )
        least = _KERNELS[kernel][1]
        degree = max(least, 0) if degree is None else int(degree)
        if degree < -1:
            raise ValueError(f"`degree` must be at least -1, not {degree}")
        if -1 < degree < least:
            message = f"`degree` should not be below {least} except -1 when `kernel` is {kernel!r}"
            warnings.warn(message, UserWarning, stacklevel=2)
        self._monomials = [
            axes
            for each in range(degree + 1)
            for axes in itertools.combinations_with_replacement(range(y.shape[1]), each)
        ]
        self.neighbors = None if neighbors is None else int(min(neighbors, len(y)))
        if (len(y) if self.neighbors is None else self.neighbors) < max(len(self._monomials), 1):
            raise ValueError(
                f"At least {max(len(self._monomials), 1)} data points are required when `degree` "
                f"is {degree} and the number of dimensions is {y.shape[1]}."
            )
        self.y, self.d, self.d_shape = y, d.reshape(len(d), math.prod(d.shape[1:])), d.shape[1:]
        self.smoothing, self.kernel = pt.broadcast_to(smoothing, y.shape[:1]), kernel
        self.epsilon = 1.0 if epsilon is None else float(epsilon)
        if self.neighbors is None:
            self._coefficients = self._solve(y, self.d, self.smoothing)
        else:
            self._tree = KDTree(y)

    def _basis(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """The radial functions around `y`, and the monomials, at `x`. Both may be batches."""
        if y.ndim == 2:
            r = distance.cdist(x, y)
        else:
            gaps = (x[..., axis, None] - y[..., None, :, axis] for axis in range(y.shape[-1]))
            r = pt.sqrt(sum(gap * gap for gap in gaps))
        # The monomials are of coordinates from -1 to 1, which keeps the system well scaled.
        low, high = y.min(axis=-2, keepdims=True), y.max(axis=-2, keepdims=True)
        unit = (x - (low + high) / 2) / pt.where(high > low, (high - low) / 2, 1)
        one: Any = pt.ones_like(unit[..., :1])
        monomials = [
            math.prod((unit[..., axis, None] for axis in axes), start=one)
            for axes in self._monomials
        ]
        return _KERNELS[self.kernel][0](r * self.epsilon), pt.concat([one[..., :0], *monomials], -1)

    def _solve(self, y: Tensor, d: Tensor, smoothing: Tensor) -> Tensor:
        (radial, monomials), count, terms = self._basis(y, y), y.shape[-2], len(self._monomials)
        system = pt.zeros((*y.shape[:-2], *[count + terms] * 2), y.dtype, device=y.device)
        diagonal = pt.eye(count, dtype=y.dtype, device=y.device) * smoothing[..., None]
        system[..., :count, :count] = radial + diagonal
        system[..., :count, count:], system[..., count:, :count] = monomials, monomials.mT
        recording.invalidate("a replay could not reword the error of singular interpolation")
        try:
            return linalg.solve(system, pt.pad(d, [(0, 0)] * (d.ndim - 2) + [(0, terms), (0, 0)]))
        except LinAlgError:
            raise LinAlgError(
                "Singular matrix. Points repeat, or the matrix of monomials does not have full "
                "column rank at them."
            ) from None

    def _evaluate(self, x: Tensor) -> Tensor:
        if self.neighbors is None:
            y, coefficients = self.y, self._coefficients
        else:
            nearest = self._tree.query(x, self.neighbors)[1].reshape(len(x), self.neighbors)
            y, d, smoothing = (
                take_slices(each, nearest) for each in (self.y, self.d, self.smoothing)
            )
            x, coefficients = x[:, None], self._solve(y, d, smoothing)
        (radial, monomials), count = self._basis(x, y), y.shape[-2]
        value = radial @ coefficients[..., :count, :] + monomials @ coefficients[..., count:, :]
        return value.reshape(len(x), *self.d_shape)

    def __call__(self, x: Operand) -> Tensor:
        """Return the values at the rows of `x`."""
        x = places(x, self.y)
        if x.ndim != 2 or x.shape[1] != self.y.shape[1]:
            raise ValueError(
                f"`x` must be 2-dimensional with {self.y.shape[1]} columns, not of shape {x.shape}"
            )
        each = (
            len(self.y) if self.neighbors is None else (self.neighbors + len(self._monomials)) ** 2
        )
        step = max(_CHUNK_ELEMENTS // each, 1)
        out = pt.empty((len(x), *self.d_shape), self.d.dtype, device=x.device)
        for start in range(0, len(x), step):
            out[start : start + step] = self._evaluate(x[start : start + step])
        return out
