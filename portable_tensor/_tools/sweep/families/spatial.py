"""Distances and neighbours, against the differences of all pairs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt
from portable_tensor.scipy.spatial import KDTree, distance

from ..comparing import compare, compare_bits, epsilon, require, widened
from ..kit import REALS, Array, DType, Menu, Trial

_LAYOUTS = ("C", "F", "strided")


def _entropy(a: Any, b: Any) -> Any:
    a, b = (x / x.sum(-1, keepdims=True) for x in (a, b))
    return np.sqrt((a * np.log(2 * a / (a + b)) + b * np.log(2 * b / (a + b))).sum(-1) / 2)


# One metric for each of the kernel's terms, as a function of two points and the weights.
_METRICS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "euclidean": lambda a, b, w: np.sqrt(((a - b) ** 2).sum(-1)),
    "braycurtis": lambda a, b, w: (w * abs(a - b)).sum(-1) / (w * abs(a + b)).sum(-1),
    "chebyshev": lambda a, b, w: abs(a - b)[..., w > 0].max(-1),
    "minkowski": lambda a, b, w: (w * abs(a - b) ** 3).sum(-1) ** (1 / np.longdouble(3)),
    "canberra": lambda a, b, w: (w * abs(a - b) / (abs(a) + abs(b))).sum(-1),
    "hamming": lambda a, b, w: (w * (a != b)).sum(-1) / w.sum(),
    "russellrao": lambda a, b, w: 1 - (w * (a != 0) * (b != 0)).sum(-1) / w.sum(),
    "mahalanobis": lambda a, b, w: np.sqrt(((a - b) @ w * (a - b)).sum(-1)),
    "jensenshannon": lambda a, b, w: _entropy(a, b),
}


def _check_distances(metric: str, trial: Trial, dtype: DType, layout: str) -> None:
    """The points are far from the origin, where a formula of dot products would cancel."""
    a, b = (trial.values((rows, 5), dtype, 4000) for rows in (21, 70))
    if metric in ("hamming", "russellrao", "jensenshannon"):
        a, b = (np.floor(x % 3) + (metric == "jensenshannon") for x in (a, b))
    w: Any = np.array([1, 0, 2, 0.5, 3], dtype)
    keywords: dict[str, Any] = {} if metric in ("euclidean", "jensenshannon") else {"w": w}
    if metric == "minkowski":
        keywords["p"] = 3
    if metric == "mahalanobis":
        keywords = {"VI": (w := 9 * np.eye(5, dtype=dtype) + w)}
    first, second = trial.operand(a, layout), trial.operand(b, layout)
    with pt.options(default_float=dtype):
        results = [
            distance.cdist(first, second, metric, **keywords),
            distance.pdist(second, metric, **keywords),
            distance.cdist(first[:0], second, metric, **keywords),
        ]
    across, among = (_METRICS[metric](widened(x)[:, None], widened(b), widened(w)) for x in (a, b))
    for result, expected in zip(results, (across, among[np.triu_indices(len(b), 1)], across[:0])):
        scale = expected + (metric in ("russellrao", "jensenshannon"))  # these are differences
        trial.expect(result, expected, 32 * epsilon(dtype) * scale, dtype)
    square = distance.squareform(results[1])
    compare_bits(square.numpy()[np.triu_indices(len(b), 1)], results[1].numpy())
    compare_bits(distance.squareform(square).numpy(), results[1].numpy())


def _gaps(x: Array, data: Array, p: float, box: Any) -> Array:
    gaps = abs(x[:, None].astype(float) - data)
    for axis in np.flatnonzero(box or ()):
        gaps[..., axis] = np.minimum(gaps[..., axis] % box[axis], -gaps[..., axis] % box[axis])
    return np.linalg.norm(gaps, p, axis=-1)


def _check_tree(axes: int, p: float, box: Any, trial: Trial, dtype: DType, layout: str) -> None:
    """Whole coordinates make ties, repeats and exact sums. No distance is close to a radius."""
    size, rng = 150, trial.rng
    data = np.floor(32 * rng.random((size, axes)) ** 3).astype(dtype)
    x = rng.integers(-8, 40, (37, axes)).astype(dtype)
    gaps, own = _gaps(x, data, p, box), _gaps(data, data, p, box)
    with pt.options(default_float=dtype):
        tree, queries = KDTree(trial.operand(data, layout), boxsize=box), trial.operand(x, layout)
    radii = np.quantile(gaps, 0.3) * rng.uniform(0, 2, len(x))
    for k, bound in ((5, radii.mean()), (size + 2, np.inf)):
        distances, indices = (each.numpy() for each in tree.query(queries, k, 0, p, bound))
        near = np.where(gaps < bound, gaps, np.inf)
        padded = np.pad(near, [(0, 0), (0, 2)], constant_values=np.inf)
        expected = np.sort(padded)[:, :k]
        compare(distances, expected, 32 * epsilon(dtype) * expected)
        compare(np.take_along_axis(padded, indices, 1), expected, 32 * epsilon(dtype) * expected)
        ordered = np.sort(indices)
        require(np.all((np.diff(ordered) > 0) | (ordered[:, 1:] == size)), "a neighbour repeats")
    indices, indptr = tree.query_ball_point(queries, radii, p, output_type="csr")
    rows, columns = np.nonzero(gaps <= radii[:, None])
    trial.expect(indices, columns)
    trial.expect(indptr, np.searchsorted(rows, np.arange(len(x) + 1)))
    radius = np.quantile(own, 0.1) + 1 / 512
    pairs = {*map(tuple, np.argwhere(np.triu(own <= radius, 1)).tolist())}
    require(tree.query_pairs(radius, p) == pairs, "the pairs differ")


def _check_many_queries(trial: Trial, dtype: DType) -> None:
    """These are enough to be sorted by their leaves first."""
    data, x = trial.values((600, 1), dtype), trial.values((2**13, 1), dtype)
    with pt.options(default_float=dtype):
        distances, indices = KDTree(pt.asarray(data)).query(pt.asarray(x), p=1)
    trial.expect(distances, abs(x - data.T).min(axis=1))
    trial.expect(distances, abs(x - data[indices.numpy()])[:, 0])


def cases(menu: Menu) -> None:
    for metric in _METRICS:
        menu.cross(metric, partial(_check_distances, metric), REALS, _LAYOUTS)
    menu.cross("tree", partial(_check_tree, 3, 2, None), REALS, _LAYOUTS)
    menu.cross("tree-periodic", partial(_check_tree, 2, np.inf, (32, 0)), REALS, _LAYOUTS)
    menu.cross("tree-wide", partial(_check_tree, 10, 3, None), REALS, _LAYOUTS)
    menu.cross("many-queries", _check_many_queries, REALS)
