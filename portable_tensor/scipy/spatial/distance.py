"""Distances between all pairs of points, as in `scipy.spatial.distance`."""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ... import linalg
from ..._core import current_options, dtypes, implied_dtype
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, new_tensor, require
from ..._numpy.base.copies import as_operand, as_operands, delivered, dense
from ..._numpy.take.gather import take_slices
from ..._plans.spatial.plan import plan_pairs

__all__ = ["cdist", "pdist", "squareform"]

Metric = str | Callable[..., Any]


def _parameter(name: str, given: Operand, rank: int, points: Tensor) -> Tensor:
    value, shape = pt.asarray(given, points.dtype, device=points.device), points.shape[1:] * rank
    if value.shape != shape:
        raise ValueError(f"{name} must have shape {shape} for these points, not {value.shape}")
    return value


@dataclass(frozen=True)
class _Pairs:
    """Each row of `a` with each row of `b`. The public methods are the metrics."""

    a: Tensor
    b: Tensor
    is_condensed: bool
    weights: Tensor | None = None

    def _fold(self, term: str, has_root: bool = False, power: float = 0) -> Tensor:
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
            is_weighted=self.weights is not None,
            has_root=has_root,
            is_condensed=self.is_condensed,
        )
        out = new_tensor(device, shape, dtype, dense=True)
        first, second = dense(self.a, dtype), dense(self.b.T, dtype)
        weights = first if self.weights is None else dense(self.weights, dtype)
        launch([out, first, second, weights], [dtype.type(power)])
        return out

    def _mapped(self, function: Callable[[Tensor], Tensor]) -> "_Pairs":
        a = function(self.a).astype(self.a.dtype, copy=False)
        b = a if self.is_condensed else function(self.b).astype(a.dtype, copy=False)
        return replace(self, a=a, b=b)

    def _weighted(self, x: Tensor) -> Tensor:
        return x if self.weights is None else x * self.weights

    def _total(self) -> Tensor | int:
        return self.a.shape[1] if self.weights is None else self.weights.sum()

    def _observations(self) -> Tensor:
        return self.a if self.is_condensed else pt.concat([self.a, self.b])

    def euclidean(self) -> Tensor:
        return self._fold("square", has_root=True)

    def sqeuclidean(self) -> Tensor:
        return self._fold("square")

    def cityblock(self) -> Tensor:
        return self._fold("gap")

    def chebyshev(self) -> Tensor:
        return self._fold("largest")

    def minkowski(self, p: float = 2) -> Tensor:
        if not p > 0:
            raise ValueError(f"p must be greater than 0, not {p}")
        if named := {1: self.cityblock, 2: self.euclidean, math.inf: self.chebyshev}.get(float(p)):
            return named()
        return self._fold("power", power=p) ** (1 / float(p))

    def seuclidean(self, V: Operand | None = None) -> Tensor:
        variances = self._observations().var(0, ddof=1) if V is None else V
        return replace(self, weights=1 / _parameter("V", variances, 1, self.a)).euclidean()

    def mahalanobis(self, VI: Operand | None = None) -> Tensor:
        if VI is None:
            points = self._observations()
            if len(points) <= points.shape[1]:
                raise ValueError(
                    f"The number of observations ({len(points)}) is too small; the covariance "
                    f"matrix is singular. At least {points.shape[1] + 1} are required."
                )
            VI = linalg.inv(pt.atleast_2d(pt.cov(points.T))).T
        pairs = replace(self, weights=_parameter("VI", VI, 2, self.a))
        return pairs._fold("quadratic", has_root=True)

    def cosine(self) -> Tensor:
        # Half the squared distance of unit vectors does not cancel, as 1 - cos does.
        units = self._mapped(lambda x: x / pt.sqrt(self._weighted(x * x).sum(1, keepdims=True)))
        return pt.minimum(units._fold("square") / 2, 2)

    def correlation(self, centered: bool = True) -> Tensor:
        def centred(x: Tensor) -> Tensor:
            return x - self._weighted(x).sum(1, keepdims=True) / self._total()

        return (self._mapped(centred) if centered else self).cosine()

    def canberra(self) -> Tensor:
        return self._fold("canberra")

    def braycurtis(self) -> Tensor:
        return self._fold("gap") / self._fold("sum")

    def jensenshannon(self) -> Tensor:
        shares = self._mapped(lambda x: x / x.sum(1, keepdims=True))
        return pt.sqrt(pt.maximum(shares._fold("entropy"), 0) / 2)

    def hamming(self) -> Tensor:
        return self._fold("unequal") / self._total()

    def _matches(self) -> tuple[Tensor, Tensor]:
        """How many features are true in both points, and how many in just one."""
        truths = self._mapped(lambda x: x != 0)
        return truths._fold("product"), truths._fold("gap")

    def jaccard(self) -> Tensor:
        both, one = self._matches()
        return pt.where(one == 0, 0, one / (both + one))

    def dice(self) -> Tensor:
        # SciPy does not make bools of the points for this metric alone.
        both = self._fold("product")
        one = replace(self, b=1 - self.b)._fold("product")
        one += replace(self, a=1 - self.a)._fold("product")
        return one / (2 * both + one)

    def sokalsneath(self) -> Tensor:
        both, one = self._matches()
        return 2 * one / (both + 2 * one)

    def rogerstanimoto(self) -> Tensor:
        one = self._mapped(lambda x: x != 0)._fold("gap")
        return 2 * one / (self._total() + one)

    def russellrao(self) -> Tensor:
        both, total = self._mapped(lambda x: x != 0)._fold("product"), self._total()
        return (total - both) / total

    def yule(self) -> Tensor:
        truths = self._mapped(lambda x: x != 0)
        both, first, second, neither = (
            replace(self, a=a, b=b)._fold("product")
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
_UNWEIGHTED = ("jensenshannon", "mahalanobis", "seuclidean")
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
    method, weights = _METRICS[metric.lower()], None
    if method.__name__ not in _UNWEIGHTED and (w := keywords.pop("w", None)) is not None:
        weights = _parameter("w", w, 1, a)
        require(~(weights < 0), "Input weights should be all non-negative")
    return delivered(method(_Pairs(a, b, is_condensed, weights), **keywords), out)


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
            require(is_valid, "a distance matrix must be symmetric with a zero diagonal")
        return x[places[:, None] < places]
    if math.comb(side, 2) != len(x):
        raise ValueError(f"a vector of {len(x)} distances is not that of all pairs of any points")
    if not len(x):
        return pt.zeros((1, 1), x.dtype, device=x.device)
    i, j = pt.minimum(places[:, None], places), pt.maximum(places[:, None], places)
    picked = take_slices(x, pt.maximum((i * (2 * side - 3 - i) >> 1) + j - 1, 0))
    return pt.where(places[:, None] == places, x.dtype.type(0), picked)
