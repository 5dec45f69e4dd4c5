"""Distances between all pairs of points, as in `scipy.spatial.distance`."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ... import linalg
from ..._core import dtypes
from ..._core.options import current_options
from ..._core.promotion import implied_dtype
from ..._numpy import namespace as pt
from ..._numpy.base.apply import Operand
from ..._numpy.base.copies import as_operand, as_operands, delivered, dense
from ..._numpy.base.tensor import Tensor, new_tensor
from ..._numpy.take.gather import take_slices
from ..._plans.spatial.plan import plan_pairs
from ..linalg._operands import require

__all__ = ["cdist", "pdist", "squareform"]

Metric = str | Callable[..., Any]


@dataclass(frozen=True)
class _Pairs:
    """Each row of `a` with each row of `b`. The public methods are the metrics."""

    a: Tensor
    b: Tensor
    is_condensed: bool

    def _fold(
        self, term: str, weights: Tensor | None = None, has_root: bool = False, power: float = 0
    ) -> Tensor:
        device, dtype = self.a.device, self.a.dtype
        (rows, depth), columns = self.a.shape, len(self.b)
        shape = (rows * (rows - 1) // 2,) if self.is_condensed else (rows, columns)
        if not depth or 0 in shape:
            return pt.zeros(shape, dtype, device=device)
        launch = plan_pairs(
            device,
            current_options(),
            dtype,
            (rows, columns, depth),
            term,
            is_weighted=weights is not None,
            has_root=has_root,
            is_condensed=self.is_condensed,
        )
        out = new_tensor(device, shape, dtype, dense=True)
        first, second = dense(self.a, dtype), dense(self.b.T, dtype)
        weights = first if weights is None else dense(weights, dtype)
        launch([out, first, second, weights], [dtype.type(power)])
        return out

    def _mapped(self, function: Callable[[Tensor], Tensor]) -> "_Pairs":
        a = function(self.a).astype(self.a.dtype, copy=False)
        b = a if self.is_condensed else function(self.b).astype(a.dtype, copy=False)
        return _Pairs(a, b, self.is_condensed)

    def _parameter(self, name: str, given: Operand, rank: int) -> Tensor:
        value = pt.asarray(given, self.a.dtype, device=self.a.device)
        shape = self.a.shape[1:] * rank
        if value.shape != shape:
            raise ValueError(f"{name} must have shape {shape} for these points, not {value.shape}")
        return value

    def _weights(self, w: Operand | None) -> Tensor | None:
        if w is None:
            return None
        weights = self._parameter("w", w, 1)
        require(~pt.any(weights < 0), ValueError, "Input weights should be all non-negative")
        return weights

    def _total(self, weights: Tensor | None) -> Tensor | int:
        return self.a.shape[1] if weights is None else weights.sum()

    def _observations(self) -> Tensor:
        return self.a if self.is_condensed else pt.concat([self.a, self.b])

    def euclidean(self, w: Operand | None = None) -> Tensor:
        return self._fold("square", self._weights(w), has_root=True)

    def sqeuclidean(self, w: Operand | None = None) -> Tensor:
        return self._fold("square", self._weights(w))

    def cityblock(self, w: Operand | None = None) -> Tensor:
        return self._fold("gap", self._weights(w))

    def chebyshev(self, w: Operand | None = None) -> Tensor:
        return self._fold("largest", self._weights(w))

    def minkowski(self, p: float = 2, w: Operand | None = None) -> Tensor:
        if not p > 0:
            raise ValueError(f"p must be greater than 0, not {p}")
        if named := {1: self.cityblock, 2: self.euclidean, math.inf: self.chebyshev}.get(float(p)):
            return named(w)
        return self._fold("power", self._weights(w), power=p) ** (1 / float(p))

    def seuclidean(self, V: Operand | None = None) -> Tensor:
        variances = self._observations().var(0, ddof=1) if V is None else V
        return self._fold("square", 1 / self._parameter("V", variances, 1), has_root=True)

    def mahalanobis(self, VI: Operand | None = None) -> Tensor:
        if VI is None:
            points = self._observations()
            if len(points) <= points.shape[1]:
                raise ValueError(
                    f"The number of observations ({len(points)}) is too small; the covariance "
                    f"matrix is singular. At least {points.shape[1] + 1} are required."
                )
            VI = linalg.inv(pt.atleast_2d(pt.cov(points.T))).T
        return self._fold("quadratic", self._parameter("VI", VI, 2), has_root=True)

    def cosine(self, w: Operand | None = None) -> Tensor:
        # Half the squared distance of unit vectors does not cancel, as 1 - cos does.
        weights = self._weights(w)

        def unit(x: Tensor) -> Tensor:
            squares = x * x if weights is None else x * x * weights
            return x / pt.sqrt(squares.sum(1, keepdims=True))

        return pt.minimum(self._mapped(unit)._fold("square", weights) / 2, 2)

    def correlation(self, w: Operand | None = None, centered: bool = True) -> Tensor:
        weights = self._weights(w)

        def centred(x: Tensor) -> Tensor:
            sums = (x if weights is None else x * weights).sum(1, keepdims=True)
            return x - sums / self._total(weights)

        return (self._mapped(centred) if centered else self).cosine(w)

    def canberra(self, w: Operand | None = None) -> Tensor:
        return self._fold("canberra", self._weights(w))

    def braycurtis(self, w: Operand | None = None) -> Tensor:
        weights = self._weights(w)
        return self._fold("gap", weights) / self._fold("sum", weights)

    def jensenshannon(self) -> Tensor:
        shares = self._mapped(lambda x: x / x.sum(1, keepdims=True))
        return pt.sqrt(pt.maximum(shares._fold("entropy"), 0) / 2)

    def hamming(self, w: Operand | None = None) -> Tensor:
        weights = self._weights(w)
        return self._fold("unequal", weights) / self._total(weights)

    def _matches(self, weights: Tensor | None) -> tuple[Tensor, Tensor]:
        """How many features are true in both points, and how many in just one."""
        truths = self._mapped(lambda x: x != 0)
        return truths._fold("product", weights), truths._fold("gap", weights)

    def jaccard(self, w: Operand | None = None) -> Tensor:
        both, one = self._matches(self._weights(w))
        return pt.where(one == 0, 0, one / (both + one))

    def dice(self, w: Operand | None = None) -> Tensor:
        # SciPy does not make bools of the points for this metric alone.
        weights = self._weights(w)
        both = self._fold("product", weights)
        one = _Pairs(self.a, 1 - self.b, self.is_condensed)._fold("product", weights)
        one += _Pairs(1 - self.a, self.b, self.is_condensed)._fold("product", weights)
        return one / (2 * both + one)

    def sokalsneath(self, w: Operand | None = None) -> Tensor:
        both, one = self._matches(self._weights(w))
        return 2 * one / (both + 2 * one)

    def rogerstanimoto(self, w: Operand | None = None) -> Tensor:
        weights = self._weights(w)
        one = self._mapped(lambda x: x != 0)._fold("gap", weights)
        return 2 * one / (self._total(weights) + one)

    def russellrao(self, w: Operand | None = None) -> Tensor:
        weights = self._weights(w)
        both, total = self._mapped(lambda x: x != 0)._fold("product", weights), self._total(weights)
        return (total - both) / total

    def yule(self, w: Operand | None = None) -> Tensor:
        weights, truths = self._weights(w), self._mapped(lambda x: x != 0)
        both, first, second, neither = (
            _Pairs(a, b, self.is_condensed)._fold("product", weights)
            for a in (truths.a, 1 - truths.a)
            for b in (truths.b, 1 - truths.b)
        )
        crossed = first * second
        return pt.where(crossed == 0, 0, 2 * crossed / (both * neither + crossed))


_ALIASES = {
    "chebyshev": "chebychev cheby cheb ch",
    "cityblock": "cblock cb c",
    "correlation": "co",
    "cosine": "cos",
    "euclidean": "euclid eu e",
    "hamming": "matching hamm ha h",
    "jaccard": "jacc ja j",
    "jensenshannon": "js",
    "mahalanobis": "mahal mah",
    "minkowski": "mi m pnorm",
    "seuclidean": "se s",
    "sqeuclidean": "sqe sqeuclid",
}
_METRICS = {
    alias: method
    for name, method in inspect.getmembers(_Pairs, inspect.isfunction)
    if not name.startswith("_")
    for alias in (name, *_ALIASES.get(name, "").split())
}


def _distances(
    given: tuple[Operand, ...], metric: Metric, out: Tensor | None, keywords: dict[str, Any]
) -> Tensor:
    points = as_operands(given, out, *(x for x in keywords.values() if isinstance(x, Tensor)))
    a, b, is_condensed = points[0], points[-1], len(points) == 1
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
        raise ValueError(
            "points must be 2-dimensional arrays with the same number of columns, not of shape "
            + " and ".join(str(x.shape) for x in points)
        )
    dtype = implied_dtype(dtypes.float64, *points)
    shape = (math.comb(len(a), 2),) if is_condensed else (len(a), len(b))
    if out is not None and (out.shape, out.dtype) != (shape, dtype):
        raise ValueError(f"out must be {dtype} of shape {shape}, not {out.dtype} of {out.shape}")
    if getattr(metric, "__module__", None) == "scipy.spatial.distance":
        metric = metric.__name__  # type: ignore[union-attr]
    if callable(metric):
        function = functools.partial(metric, **keywords)
        result = pt.empty(math.prod(shape), dtype, device=a.device)
        pairs = ((u, v) for i, u in enumerate(a) for v in (b[i + 1 :] if is_condensed else b))
        for place, pair in enumerate(pairs):
            result[place] = function(*pair)
        return delivered(result.reshape(shape), out)
    if not isinstance(metric, str):
        raise TypeError(f"metric must be a string or a function, not {metric!r}")
    if metric.lower() not in _METRICS:
        raise ValueError(f"Unknown Distance Metric: {metric}")
    if any(x.dtype.kind not in "biuf" for x in points):
        raise ValueError(f"points must be real, not {a.dtype} and {b.dtype}")
    a = a.astype(dtype, copy=False)
    b = a if is_condensed else b.astype(dtype, copy=False)
    return delivered(_METRICS[metric.lower()](_Pairs(a, b, is_condensed), **keywords), out)


def cdist(
    XA: Operand,
    XB: Operand,
    metric: Metric = "euclidean",
    *,
    out: Tensor | None = None,
    **kwargs: Any,
) -> Tensor:
    """Return the float64 matrix of the distances from each row of `XA` to each row of `XB`.

    `metric` is any of SciPy's names, with its keywords `w`, `p`, `V` or `VI`. A function of your
    own is called with two tensors for each pair, which is slow.
    """
    return _distances((XA, XB), metric, out, kwargs)


def pdist(
    X: Operand, metric: Metric = "euclidean", *, out: Tensor | None = None, **kwargs: Any
) -> Tensor:
    """Return the distance from each row of `X` to each later row, in one vector. See `cdist`."""
    return _distances((X,), metric, out, kwargs)


def squareform(X: Operand, force: str = "no", checks: bool = True) -> Tensor:
    """Turn a vector from `pdist` into a symmetric matrix, or such a matrix into the vector.

    `force` is "tomatrix" or "tovector" to accept only one direction. With `checks`, the call waits
    to see that a matrix is symmetric and has a zero diagonal.
    """
    x = as_operand(X)
    ranks = {"tomatrix": (1,), "tovector": (2,)}.get(force.lower(), (1, 2))
    if x.ndim not in ranks or x.shape[0] != x.shape[-1]:
        raise ValueError(
            f"squareform with force={force!r} needs a vector or a square matrix, not {x.shape}"
        )
    side = len(x) if x.ndim == 2 else math.isqrt(2 * len(x)) + 1
    places = pt.arange(side, device=x.device)
    if x.ndim == 2:
        if checks:
            is_valid = pt.all(x == x.T) & pt.all(x.diagonal() == 0)
            require(
                is_valid, ValueError, "a distance matrix must be symmetric with a zero diagonal"
            )
        return x[places[:, None] < places]
    if math.comb(side, 2) != len(x):
        raise ValueError(f"a vector of {len(x)} distances is not that of all pairs of any points")
    if not len(x):
        return pt.zeros((1, 1), x.dtype, device=x.device)
    i, j = pt.minimum(places[:, None], places), pt.maximum(places[:, None], places)
    picked = take_slices(x, pt.maximum((i * (2 * side - 3 - i) >> 1) + j - 1, 0))
    return pt.where(places[:, None] == places, x.dtype.type(0), picked)
