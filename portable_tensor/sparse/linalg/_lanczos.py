"""Extreme eigenvalues of Hermitian operators, by Wu and Simon's Lanczos method with thick restarts.

A cycle of steps never waits for the device, and its small eigenproblem stays there too. The host
waits once for each cycle, to learn whether it has converged.

A Lanczos step spends most of its time on keeping its basis orthogonal. On a Chebyshev polynomial of
the matrix, each step takes several cheap products, and nearly that many times fewer are needed. The
polynomial stays within [-1, 1] on the unwanted eigenvalues and rises through the wanted ones, so it
has the same extreme eigenvectors in the same order.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ... import linalg
from ..._core import dtypes
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor
from ..._numpy.take.gather import take_slices
from ...random import Generator
from ._iteration import dot

# With more entries in a row, a product costs as much as the orthogonalisation that it saves.
MOST_ENTRIES_PER_ROW = 32
_LEAST_DEGREE, _MOST_DEGREE = 4, 16
# The wanted eigenvalues must go to about this range, or rounding would blur the lesser ones.
_LEAST_GAIN, _MOST_GAIN = 1.5, 10
_MOST_SLACK = 2.5  # by which Gershgorin's bound may widen the spectrum
Product: TypeAlias = Callable[[Tensor], Tensor]

# A vector is orthogonal to rounding if the last projection took at most this share of its length.
_MOST_TAKEN = 0.5
_MOST_PROJECTIONS = 3
_TRIAL_CYCLES = 4  # whose Ritz values choose a polynomial


class Chebyshev(NamedTuple):
    """The polynomial of `(matrix - centre) / radius`. A negative radius favours the low end."""

    matrix: Any
    centre: float
    radius: float
    degree: int

    def times(self, x: Tensor) -> Tensor:
        last, x = x, (self.matrix @ x - self.centre * x) * (1 / self.radius)
        for _ in range(self.degree - 1):
            last, x = x, (self.matrix @ x - self.centre * x) * (2 / self.radius) - last
        return x

    def allowed_residuals(self, gains: Tensor, tolerance: float) -> Tensor:
        """For the polynomial's eigenvalues `gains`, so that the matrix's meet `tolerance`."""
        gains = pt.maximum(gains, 1)
        places = pt.cosh(pt.acosh(gains) / self.degree)
        return tolerance * abs(self.centre / self.radius + places) * (gains - 1) / (places + 1)


def filter_for(matrix: Any, which: str, marks: Tensor) -> Chebyshev | None:
    """None if no polynomial would be safe and faster.

    `marks` are Ritz values: the least, the greatest, the first and the last that are wanted, and a
    later one. Ritz values interlace the eigenvalues, so all wanted ones lie beyond that later one.
    """
    diagonal = matrix.diagonal().real
    radii = abs(matrix).sum(1).reshape(-1) - abs(diagonal)
    bounds = pt.stack([pt.min(diagonal - radii), pt.max(diagonal + radii)])
    low, high, least, greatest, first, last, cut = pt.concat([bounds, marks]).tolist()
    is_high = first > cut
    far, far_seen = (low, least) if is_high else (high, greatest)
    is_one_ended = {
        "LM": cut * (first - cut) > 0 and abs(far) <= abs(cut) and last * cut > 0,
        "SM": high <= 0 if is_high else low >= 0,
        "BE": False,
    }.get(which, True)
    if not (is_one_ended and 0 < abs(far - cut) <= _MOST_SLACK * abs(far_seen - cut)):
        return None
    centre, radius = (cut + far) / 2, (cut - far) / 2
    fastest, slowest = (math.acosh(max((x - centre) / radius, 1)) for x in (first, last))
    degree = min(int(math.acosh(_MOST_GAIN) / fastest), _MOST_DEGREE) if fastest else 0
    if degree < _LEAST_DEGREE or math.cosh(degree * slowest) < _LEAST_GAIN:
        return None
    return Chebyshev(matrix, centre, radius, degree)


class ArpackError(RuntimeError):
    """An eigensolver has failed. It has SciPy's name, though it does not use ARPACK."""


class ArpackNoConvergence(ArpackError):
    """`maxiter` ran out. `eigenvalues` and `eigenvectors` hold the pairs that had converged."""

    def __init__(self, msg: str, eigenvalues: Tensor, eigenvectors: Tensor) -> None:
        super().__init__(msg)
        self.eigenvalues, self.eigenvectors = eigenvalues, eigenvectors


class Eigenpairs(NamedTuple):
    """The most wanted come first. `is_converged` is None if they all are."""

    values: Tensor
    vectors: Tensor  # as rows
    is_converged: Tensor | None

    def require_converged(self) -> None:
        if (mask := self.is_converged) is not None:
            values, rows = self.values[mask], self.vectors[mask]
            message = f"No convergence: {len(values)} of {len(mask)} eigenvectors converged"
            raise ArpackNoConvergence(message, values, rows.T)


class _Basis:
    """Orthonormal rows V with `A V[:-1] = T V[:-1] + betas[-1] e V[-1]`, for the projection T.

    With `metric`, that operator defines the inner product, and `duals` holds its images of V.
    """

    def __init__(
        self, product: Product, metric: Product | None, start: Tensor, size: int, rng: Generator
    ) -> None:
        self.product, self.metric, self.rng, self.size = product, metric, rng, size
        real, device = dtypes.real_of(start.dtype), start.device
        self.rows = pt.empty((size + 1, len(start)), start.dtype, device=device)
        self.duals = pt.empty_like(self.rows) if metric else self.rows
        self.alphas, self.betas = pt.zeros((2, size), start.dtype, device=device)
        # What the last projection of each step took away, and the kept rows' part of T.
        self.taken = pt.zeros((size, size), start.dtype, device=device)
        self.head = pt.zeros((size, size), real, device=device)
        self.kept = 0
        self._append(start, 0)

    def _project(self, x: Tensor, count: int, parts: Tensor) -> Tensor:
        """`x` less its parts along the first `count` rows, which go to `parts`."""
        pt.vecdot(self.duals[:count], x, out=parts)
        return x - parts @ self.rows[:count]

    def _append(self, x: Tensor, place: int) -> Tensor:
        """Store the unit vector, and return the length."""
        if self.metric:
            dual = self.metric(x)
            length = pt.sqrt(dot(x, dual).real)
            pt.divide(dual, length, out=self.duals[place])
        else:
            length = linalg.vector_norm(x)
        pt.divide(x, length, out=self.rows[place])
        return length

    def _append_carefully(self, x: Tensor, place: int) -> Tensor | None:
        """Waits after each projection. None if `x` lies in the span of the rows before it."""
        for _ in range(_MOST_PROJECTIONS if place < len(x) else 0):
            parts = pt.empty(place, x.dtype, device=x.device)
            length = self._append(x := self._project(x, place, parts), place)
            if linalg.vector_norm(parts) < _MOST_TAKEN * length:
                return length
        return None

    def extend(self, is_careful: bool) -> None:
        """Fill the rows after the kept ones. Unless `is_careful`, ask `is_sound` afterwards."""
        for j in range(self.kept, self.size):
            row = self.rows[j]
            image = self.product(row)
            # The recurrence takes the large parts, so one projection is enough for the rest.
            if j == self.kept:
                image = self._project(image, j + 1, self.taken[j, : j + 1])
                self.alphas[j] = self.taken[j, j]
            else:
                alpha = self.alphas[j] = dot(self.duals[j], image)
                image = image - alpha * row - self.betas[j - 1] * self.rows[j - 1]
            image = self._project(image, j + 1, self.taken[j, : j + 1])
            length = (self._append_carefully if is_careful else self._append)(image, j + 1)
            self.betas[j] = 0 if length is None else length
            # The rows span an invariant subspace, so the search goes on in a new direction.
            if length is None and self._append_carefully(self._random(), j + 1) is None:
                self.rows[j + 1] = self.duals[j + 1] = 0

    def _random(self) -> Tensor:
        row = self.rows[0]
        return self.rng.standard_normal(len(row), self.head.dtype).astype(row.dtype, copy=False)

    def is_sound(self) -> Tensor:
        taken = linalg.vector_norm(self.taken[self.kept :], axis=1)
        return pt.all(taken < _MOST_TAKEN * self.betas[self.kept :].real)

    def ritz_pairs(self) -> tuple[Tensor, Tensor]:
        """The ascending eigenvalues of T, and its eigenvectors as columns."""
        i, j = (steps := pt.arange(self.size, device=self.rows.device))[:, None], steps
        diagonal = (self.alphas + linalg.diagonal(self.taken)).real
        tail = pt.where(i == j, diagonal, pt.where(i == j + 1, self.betas.real, 0))
        # Reversed, the last components of the eigenvectors are the first. No reflection of the
        # eigensolver touches those, so they can be seen to fall below its rounding.
        values, vectors = linalg.eigh(pt.where(j < self.kept, self.head, tail)[::-1, ::-1], "U")
        return values, vectors[::-1]

    def restart(self, values: Tensor, vectors: Tensor) -> None:
        """Keep only these Ritz pairs, and the last row."""
        kept = self.kept = len(values)
        for rows in (self.rows, self.duals) if self.metric else (self.rows,):
            rows[:kept], rows[kept] = vectors.T @ rows[:-1], rows[-1]
        self.head[...] = 0
        self.head[:kept, :kept] = pt.diag(values)
        self.head[kept, :kept] = self.betas[-1].real * vectors[-1]


def _by_priority(values: Tensor, which: str) -> Tensor:
    """The places of ascending `values`, with the most wanted first."""
    if which == "BE":  # from each end in turn, the high one first
        steps = pt.arange(len(values), device=values.device)
        return pt.where(steps % 2, steps // 2, len(values) - 1 - steps // 2)
    keys = abs(values) if which[1] == "M" else values
    return pt.argsort(-keys if which[0] == "L" else keys)


class Request(NamedTuple):
    """`wanted` eigenpairs, from at most `cycles` cycles with a basis of `size` vectors."""

    wanted: int
    which: str
    tolerance: float
    size: int
    cycles: int
    start: Tensor
    rng: Generator


def lanczos(
    request: Request,
    product: Product,
    metric: Product | None = None,
    matrix: Any = None,
    polynomial: Chebyshev | None = None,
) -> Eigenpairs:
    """If `product` is that of a very sparse `matrix`, a slow search goes on with a `polynomial`."""
    count, which, tolerance, size, cycles, start, rng = request
    basis, epsilon = _Basis(product, metric, start, size, rng), float(np.finfo(start.dtype).eps)
    # Further Ritz vectors keep the neighbours of the wanted ones out of the way.
    kept = count + (size - count) // 3
    is_careful, last_values = size == len(start), pt.full_like(basis.betas[:count].real, math.nan)
    cycle = 0
    while True:
        basis.extend(is_careful)
        spectrum, vectors = basis.ritz_pairs()
        order = _by_priority(spectrum, which)[:kept]
        values, vectors = take_slices(spectrum, order), take_slices(vectors, order, 1)
        wanted, noise = values[:count], epsilon * pt.max(abs(spectrum))
        if polynomial:
            allowed = polynomial.allowed_residuals(wanted, tolerance)
        else:
            allowed = tolerance * abs(wanted)
        is_converged = abs(basis.betas[-1] * vectors[-1, :count]) <= pt.maximum(allowed, noise)
        if is_careful and size < len(start):
            # Each invariant subspace gives a repeated eigenvalue only once, and more may follow.
            is_converged &= abs(wanted - last_values) <= size * noise + allowed
            last_values = wanted
        facts = [basis.is_sound(), noise < math.inf, pt.all(is_converged)]
        is_sound, is_finite, is_done = pt.stack(facts).tolist()
        if not (is_sound or is_careful):
            is_careful = True
            continue
        if not is_finite:
            raise ArpackError("the operator gives NaN or infinity, or M is not positive definite")
        if is_done or (cycle := cycle + 1) == cycles:
            rows = vectors[:, :count].T @ basis.rows[:-1]
            if polynomial:
                wanted = pt.vecdot(rows, (polynomial.matrix @ rows.T).T).real
            return Eigenpairs(wanted, rows, None if is_done else is_converged)
        if cycle == _TRIAL_CYCLES and matrix is not None:
            marks = pt.stack([spectrum[0], spectrum[-1], wanted[0], wanted[-1], values[-1]])
            if found := filter_for(matrix, which, marks):
                del basis
                request = request._replace(which="LA", cycles=cycles - cycle)
                return lanczos(request, found.times, polynomial=found)
        basis.restart(values, vectors)
