"""A polynomial of a sparse Hermitian matrix that spreads the eigenvalues at one end apart.

A Lanczos step spends most of its time on keeping its basis orthogonal. On a Chebyshev polynomial of
the matrix, each step takes several cheap products, and nearly that many times fewer are needed. The
polynomial stays within [-1, 1] on the unwanted eigenvalues and rises through the wanted ones, so it
has the same extreme eigenvectors in the same order.
"""

import math
from typing import Any, NamedTuple

from ..._numpy import namespace as pt
from ..._numpy.base.tensor import Tensor

# With more entries in a row, a product costs as much as the orthogonalisation that it saves.
MOST_ENTRIES_PER_ROW = 32
_LEAST_DEGREE, _MOST_DEGREE = 4, 16
# The wanted eigenvalues must go to about this range, or rounding would blur the lesser ones.
_LEAST_GAIN, _MOST_GAIN = 1.5, 10
_MOST_SLACK = 2.5  # by which Gershgorin's bound may widen the spectrum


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
