"""The distributions of vectors, which lie along a last axis that is added to `size`."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import linalg
from .._core import dtypes
from .._core.loops import power_of_two_above
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, require, require_choice, warn_unless
from ._continuous import Continuous
from ._discrete import MOST_OF_A_COLOUR
from ._draws import Draw, Kind, Size, real_numbers

_NOT_A_COVARIANCE = "multivariate_normal needs a symmetric positive semidefinite covariance"


def _shared_out(
    draw: Draw, total: Any, weights: Any, first_share: Callable[[Tensor, Tensor, Tensor], Tensor]
) -> Tensor:
    """Divides `total` between the halves of `weights`, then between their halves, and so on.

    `first_share` draws the first half's share, from the count and the weights of the two.
    """
    shape, width = draw.shape, weights.shape[-1]
    levels = [pt.pad(draw.on_device(weights), {-1: (0, power_of_two_above(width) - width)})]
    while levels[-1].shape[-1] > 1:
        levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
    counts = pt.broadcast_to(draw.on_device(total), shape)[..., None]
    for level in reversed(levels[:-1]):
        first = first_share(counts, level[..., ::2], level[..., 1::2])
        counts = pt.stack([first, counts - first], axis=-1).reshape(*shape, level.shape[-1])
    return counts[..., :width].astype(draw.dtype, order="C")


def _root_of(cov: Tensor, method: str, check_valid: str, tolerance: float) -> Tensor:
    """A matrix that gives `cov` when multiplied by its transpose."""
    if method == "cholesky":
        return linalg.cholesky(cov)
    # Scaled to correlations, so that small variances are not lost in the rounding of large ones.
    info = np.finfo(cov.dtype)
    rounding = abs(cov).max() * float(info.eps) + float(info.tiny)
    # A variance that is itself rounding is raised until no correlation exceeds 1.
    implied = (abs(cov) / pt.sqrt(pt.maximum(cov.diagonal(), rounding))).max(1)
    scales = pt.maximum(pt.sqrt(abs(cov.diagonal()) + float(info.tiny)), implied)[:, None]
    values, vectors = linalg.eigh(cov / scales / scales.T)
    root = scales * vectors * pt.sqrt(abs(values))
    if check_valid != "ignore":
        is_close = abs(root @ root.T - cov) <= tolerance * (1 + abs(cov)) + 8 * len(cov) * rounding
        if check_valid == "raise":
            require(is_close, _NOT_A_COVARIANCE)
        else:
            warn_unless(is_close, _NOT_A_COVARIANCE, RuntimeWarning)
    return root


class Vectors(Continuous):
    def dirichlet(self, alpha: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return vectors of shares that sum to 1, whose means are in proportion to `alpha`."""
        draw = self._draw("dirichlet", size, dtype)
        weights = draw.real(alpha, broadcasts=False)
        if weights.ndim != 1:
            raise ValueError(f"dirichlet needs a vector for alpha, not shape {weights.shape}")
        draw.refuse(~(weights >= 0), "needs alpha >= 0")
        shape = (*draw.shape, len(weights))
        if 0 in shape:
            return pt.empty(shape, draw.dtype, device=draw.device)
        top = weights.max()
        logs = draw.values("log_gamma", shape, weights, top, weights / (top + (top == 0)))
        # Undo the kernel's factor only now, when the greatest of each vector is 0.
        factor = np.clip(top, np.finfo(logs.dtype).tiny, 1).astype(logs.dtype)
        shares = pt.exp((logs - logs.max(-1, keepdims=True)) / factor)
        shares = pt.where(top == 0, 0, shares / shares.sum(-1, keepdims=True))
        return shares.astype(draw.dtype, copy=False)

    def multinomial(
        self, n: Operand, pvals: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return how often each outcome comes up in `n` trials.

        The last axis of `pvals` has their probabilities. The last one is what the others leave.
        """
        draw = self._draw("multinomial", size, dtype, is_discrete=True)
        given = real_numbers(draw.device, pvals)
        trials, p = draw.count("n", n), draw.real(given, broadcasts=False)
        if p.ndim == 0 or p.shape[-1] == 0:
            raise ValueError(f"multinomial needs at least one outcome, not shape {p.shape}")
        draw.shapes.append(p.shape[:-1])
        draw.refuse(~((p >= 0) & (p <= 1)), "needs 0 <= pvals <= 1")
        last = 1 - p[..., :-1].sum(-1, keepdims=True)
        epsilon = max(float(np.finfo(x.dtype).eps) for x in (p, given) if x.dtype.kind == "f")
        draw.refuse(last < -max(1e-12, 16 * epsilon), "needs sum(pvals[:-1]) <= 1")

        def first_share(counts: Tensor, first: Tensor, second: Tensor) -> Tensor:
            """From the smaller chance, whose complement may round to 1."""
            least = pt.minimum(first, second)
            chance = pt.where(least == 0, 0, least / (first + second))
            drawn = draw.values("binomial", counts.shape, counts, chance)
            return pt.where(first < second, drawn, counts - drawn)

        weights = np.concatenate([p[..., :-1], np.maximum(last, 0)], axis=-1)
        return _shared_out(draw, trials, weights, first_share)

    def multivariate_hypergeometric(
        self, colors: Operand, nsample: int, size: Size = None, method: str = "marginals"
    ) -> Tensor:
        """Return the items of each colour among `nsample` that are taken from all of `colors`.

        The two methods, "marginals" and "count", are the same here.
        """
        require_choice("method", method, ("marginals", "count"))
        draw = self._draw("multivariate_hypergeometric", size, None, is_discrete=True)
        taken = draw.count("nsample", operator.index(nsample))
        items = draw.count("colors", colors, broadcasts=False)
        if items.ndim != 1:
            raise ValueError(f"colors must be a vector, not of shape {items.shape}")
        total = np.minimum(items, MOST_OF_A_COLOUR).sum()
        draw.refuse(total >= MOST_OF_A_COLOUR, f"needs sum(colors) below {MOST_OF_A_COLOUR:,}")
        draw.refuse(taken > total, "needs nsample <= sum(colors)")

        def first_share(counts: Tensor, first: Tensor, second: Tensor) -> Tensor:
            return draw.values("hypergeometric", counts.shape, first, second, counts)

        return _shared_out(draw, taken, items, first_share)

    def multivariate_normal(
        self,
        mean: Operand,
        cov: Operand,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        method: str = "svd",
        dtype: Kind = None,
    ) -> Tensor:
        """Return normal vectors with `mean` and the covariance matrix `cov`.

        `check_valid` is "warn", "raise" or "ignore", for a `cov` that is not positive semidefinite
        within `tol` and rounding. The methods "svd" and "eigh" are the same here; "cholesky" is
        faster, and needs a definite matrix.
        """
        require_choice("method", method, ("svd", "eigh", "cholesky"))
        require_choice("check_valid", check_valid, ("warn", "raise", "ignore"))
        draw = self._draw("multivariate_normal", size, dtype)
        centre, matrix = (real_numbers(draw.device, x) for x in (mean, cov))
        if centre.ndim != 1 or centre.size == 0 or matrix.shape != 2 * centre.shape:
            raise ValueError(
                "multivariate_normal needs a mean of shape (n,) and a cov of shape (n, n), "
                f"not {centre.shape} and {matrix.shape}"
            )
        device, working, shape = draw.device, draw.working, (*draw.shape, len(centre))
        matrix = pt.asarray(matrix, dtypes.float64, device=device)
        root = _root_of(matrix, method, check_valid, tol).astype(working, copy=False)
        values = self._unbounded("normal", 0, 1, shape, working)
        values = values @ root.T + pt.asarray(centre, working, device=device)
        return values.astype(draw.dtype, copy=False)
