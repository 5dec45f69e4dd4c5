"""A balanced k-d tree that is built and searched on the device, with SciPy's interface."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import sparse
from ..._core import ceil_div, current_options, dtypes, implied_dtype
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_operand, dense, new_tensor, require, require_choice
from ..._numpy.search.sorted_search import owners_of
from ..._numpy.take.gather import gather, take_slices
from ..._plans.spatial.plan import TreeSearch, TreeShape, plan_tree_search
from ...linalg import vector_norm

_LEAF_SIZE = 16
_MOST_LEVELS_PER_SORT = 4
_LEAST_ORDERED_QUERIES = 2**13


def _boxes(points: Tensor, nodes: int) -> Tensor:
    """The least and the negated greatest coordinates of each node's points, along a first axis."""
    parts = points.reshape(len(points), nodes, -1)
    return pt.concat([pt.fmin.reduce(parts, 2), -pt.fmax.reduce(parts, 2)])


@dataclass(frozen=True)
class Tree:
    """The arrays that cl_kernels/spatial/search.cl.mako describes."""

    shape: TreeShape
    points: Tensor
    labels: Tensor
    boxes: Tensor
    periods: Tensor | None

    @classmethod
    def of(cls, data: Tensor, periods: Tensor | None) -> "Tree":
        """Cells are cut by rank, not by position, so clusters and outliers leave it balanced."""
        (size, axes), device = data.shape, data.device
        depth = max(ceil_div(size, _LEAF_SIZE) - 1, 0).bit_length()
        leaves = 2**depth
        leaf_size = max(ceil_div(size, leaves), 1)
        # NaN fills the last leaves. Sorts leave it at the end, and `fmin` passes over it.
        points = pt.full((axes, leaves * leaf_size), math.nan, data.dtype, device=device)
        points[:, :size] = data.T
        points, labels = dense(points, data.dtype), pt.arange(points.shape[1], device=device)
        level = 0
        while level < depth:
            # One sort along each cell's widest axis gives several levels. Enough are left for the
            # other axes, so that the leaves come out as near to cubes as the points allow.
            cells = 2**level
            bounds = _boxes(points, cells)
            widest = pt.argmin(bounds[:axes] + bounds[axes:], axis=0)
            rows = points.reshape(axes, cells, -1)
            keys = gather("KDTree", rows, widest[None, :, None], 0, (1, *rows.shape[1:]), None)[0]
            starts = pt.arange(0, len(labels), keys.shape[1], device=device)
            order = (pt.argsort(keys, axis=1) + starts[:, None]).reshape(-1)
            points, labels = take_slices(points, order, 1), take_slices(labels, order)
            level += min(ceil_div(depth - level, axes), _MOST_LEVELS_PER_SORT)
        levels = [pt.fmin(_boxes(points, leaves), math.inf).T]
        while len(levels[-1]) > 1:
            levels.append(pt.minimum(levels[-1][::2], levels[-1][1::2]))
        boxes = dense(pt.concat([levels[-1], *reversed(levels)]), data.dtype)
        shape = TreeShape(data.dtype, size, axes, leaves, leaf_size, periods is not None)
        return cls(shape, dense(points, data.dtype), dense(labels, dtypes.int64), boxes, periods)

    def order_for(self, queries: Tensor) -> Tensor | None:
        """An order in which neighbouring items walk the same nodes, if it is worth a sort."""
        if len(queries) < _LEAST_ORDERED_QUERIES or self.shape.leaves < 64:
            return None
        leaves = new_tensor(queries.device, queries.shape[:1], dtypes.int64, dense=True)
        self.search(TreeSearch("locate", len(queries)), [leaves], queries, None, queries)
        return pt.argsort(leaves.astype(dtypes.uint32))

    def search(
        self,
        search: TreeSearch,
        outputs: list[Tensor],
        queries: Tensor,
        order: Tensor | None,
        radii: Tensor,
        ends: Tensor | None = None,
    ) -> None:
        """Fill `outputs`. All tensors are contiguous."""
        if not outputs[0].size:
            return
        search = search._replace(is_ordered=order is not None, has_radii=radii.ndim == 1)
        launch = plan_tree_search(queries.device, current_options(), self.shape, search)
        inputs = self.points, self.labels, self.boxes, self.periods, queries, order, radii, ends
        # The kernel does not read an operand that is None.
        given = [self.labels if x is None else x for x in inputs]
        launch([*outputs, *given], [self.shape.dtype.type(search.p)])


def _norm(p: float) -> float:
    if not p >= 1:
        raise ValueError(f"Only p-norms with 1<=p<=infinity permitted, not {p}")
    return float(p)


class KDTree:
    """An index of the rows of `data`, for finding the neighbours of points.

    With `boxsize`, each axis whose size is not 0 wraps around, and the data must lie in
    [0, boxsize). The tree is always balanced and searches its own copy of the points, so
    `leafsize`, `compact_nodes` and `balanced_tree` change nothing. Searches are exact, whatever
    `eps` is, and use the whole device, whatever `workers` is. Each call waits to check that its
    points are finite.
    """

    def __init__(
        self,
        data: Operand,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: Operand | None = None,
    ) -> None:
        data = as_operand(data, boxsize)
        if data.dtype.kind not in "biuf":
            raise TypeError(f"KDTree does not work with {data.dtype} data")
        if data.ndim != 2 or not data.shape[1]:
            raise ValueError(f"data must be of shape (n, m) with m > 0, not {data.shape}")
        if leafsize < 1:
            raise ValueError(f"leafsize must be at least 1, not {leafsize}")
        self.data = data.astype(implied_dtype(dtypes.float64, data), copy=bool(copy_data))
        self.n, self.m = data.shape
        self.leafsize = leafsize
        require(pt.isfinite(data), "data must be finite, without nan or inf")
        self.boxsize, periods = None, None
        if boxsize is not None:
            self.boxsize = pt.broadcast_to(self._real(boxsize), (self.m,)).copy()
            periods = dense(pt.where(self.boxsize > 0, self.boxsize, math.inf), self.data.dtype)
            is_inside = ((self.data >= 0) | ~(self.boxsize > 0)) & (self.data < periods)
            require(is_inside, "data must lie inside the periodic box")
        self._tree = Tree.of(self.data, periods)

    @property
    def mins(self) -> Tensor:
        """The least coordinate along each axis."""
        return self._tree.boxes[1, : self.m].copy()

    @property
    def maxes(self) -> Tensor:
        """The greatest coordinate along each axis."""
        return -self._tree.boxes[1, self.m :]

    @property
    def indices(self) -> Tensor:
        """The rows of `data`, in the order of the leaves."""
        return self._tree.labels[: self.n].copy()

    @property
    def size(self) -> int:
        """The number of nodes."""
        return 2 * self._tree.shape.leaves - 1

    def _real(self, x: Operand) -> Tensor:
        x = as_operand(x, self.data)
        if x.dtype.kind not in "biuf":
            raise TypeError(f"KDTree does not work with {x.dtype} data")
        return x.astype(self.data.dtype, copy=False)

    def _queries(self, x: Operand) -> tuple[Tensor, tuple[int, ...]]:
        """The points as contiguous rows inside any periodic box, and the shape of their batch."""
        x = self._real(x)
        if x.shape[-1:] != (self.m,):
            raise ValueError(f"x must consist of vectors of length {self.m}, not be {x.shape}")
        require(pt.isfinite(x), "x must be finite, without nan or inf")
        if (periods := self._tree.periods) is not None:
            x = pt.where(pt.isinf(periods), x, x % periods)
        return dense(x.reshape(-1, self.m), x.dtype), x.shape[:-1]

    def query(
        self,
        x: Operand,
        k: Any = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = math.inf,
        workers: int = 1,
    ) -> tuple[Tensor, Tensor]:
        """Return the distances and the indices of the `k` nearest neighbours of each point.

        They lie along a last axis, nearest first, which `k=1` leaves out. A sequence `k` picks
        neighbours by their rank, from 1. One that is missing, or not below `distance_upper_bound`,
        has an infinite distance and the index `n`. `p` chooses the Minkowski norm.
        """
        ranks = np.asarray(k.tolist() if isinstance(k, Tensor) else k)
        if ranks.ndim > 1 or not ranks.size or ranks.dtype.kind not in "iuf" or (ranks < 1).any():
            raise ValueError(f"k must be an integer of at least 1, or a sequence of them, not {k}")
        search = TreeSearch("nearest", 0, _norm(p), int(ranks.max()))
        queries, batch = self._queries(x)
        shape = len(queries), search.k
        outputs = [
            new_tensor(queries.device, shape, dtype, dense=True)
            for dtype in (dtypes.int64, queries.dtype)
        ]
        order, bound = self._tree.order_for(queries), self._real(float(distance_upper_bound))
        self._tree.search(search._replace(queries=len(queries)), outputs, queries, order, bound)
        picked = ranks.astype(int) - 1 if ranks.ndim else 0 if search.k == 1 else slice(None)
        indices, distances = (each.reshape(*batch, search.k)[..., picked][()] for each in outputs)
        return distances, indices

    def _counts(
        self, search: TreeSearch, queries: Tensor, order: Tensor | None, radii: Tensor
    ) -> Tensor:
        counts = new_tensor(queries.device, queries.shape[:1], dtypes.int64, dense=True)
        self._tree.search(search, [counts], queries, order, radii)
        return counts

    def _listed(
        self, search: TreeSearch, queries: Tensor, order: Tensor | None, radii: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Where each query's neighbours end, and their indices. Counting first sizes the answer."""
        ends = pt.cumsum(self._counts(search, queries, order, radii))
        total = int(ends[-1]) if len(ends) else 0
        found = new_tensor(queries.device, (total,), dtypes.int64, dense=True)
        listing = search._replace(task="list", k=2 ** (total // max(len(ends), 1)).bit_length())
        self._tree.search(listing, [found], queries, order, radii, ends)
        return ends, found

    def query_ball_point(
        self,
        x: Operand,
        r: Operand,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int = 1,
        return_sorted: bool | None = None,
        return_length: bool = False,
        *,
        output_type: str = "list",
    ) -> Any:
        """Return the indices of the points within `r` of each point of `x`.

        As in SciPy they are Python lists, in an array of objects if `x` has several points, and so
        are downloaded. Two forms stay on the device: `return_length` gives just their numbers, and
        `output_type="csr"` gives the tensors `(indices, indptr)`, where the neighbours of the i-th
        point are `indices[indptr[i]:indptr[i + 1]]`. `return_sorted` makes them ascend, and is on
        by default if `x` has several points.
        """
        require_choice("output_type", output_type, ("list", "csr"))
        (queries, batch), radii = self._queries(x), self._real(r)
        radii = pt.broadcast_to(radii, batch).reshape(-1) if radii.ndim else radii
        search = TreeSearch("count", len(queries), _norm(p))
        arguments = search, queries, self._tree.order_for(queries), dense(radii, radii.dtype)
        if return_length:
            return self._counts(*arguments).reshape(batch)[()]
        ends, found = self._listed(*arguments)
        if (bool(batch) if return_sorted is None else return_sorted) and len(found):
            shift = owners_of(ends, len(found)) * self.n
            found = pt.sort(shift + found) - shift
        indptr = pt.pad(ends, (1, 0))
        if output_type == "csr":
            return found, indptr
        indices = found.tolist()
        lists = (indices[start:stop] for start, stop in itertools.pairwise(indptr.tolist()))
        return np.fromiter(lists, object, len(ends)).reshape(batch)[()]

    def query_ball_tree(
        self, other: "KDTree", r: float, p: float = 2.0, eps: float = 0.0
    ) -> list[list[int]]:
        """Return, for each of this tree's points, a list of those of `other` within `r`."""
        return other.query_ball_point(self.data, r, p).tolist()

    def count_neighbors(self, other: "KDTree", r: Operand, p: float = 2.0) -> Tensor:
        """Return, for each of `r`, how many pairs of a point from each tree lie within it."""
        radii = self._real(r)
        counts = pt.empty(radii.size, dtypes.int64, device=radii.device)
        for place, radius in enumerate(radii.reshape(-1)):
            counts[place] = other.query_ball_point(self.data, radius, p, return_length=True).sum()
        return counts.reshape(radii.shape)[()]

    def query_pairs(
        self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set"
    ) -> Any:
        """Return the pairs `(i, j)` with `i < j` whose points lie within `r` of each other.

        As in SciPy they are a Python set, and so are downloaded. With `output_type="ndarray"` they
        are the rows of a tensor, in no particular order.
        """
        require_choice("output_type", output_type, ("set", "ndarray"))
        tree, search = self._tree, TreeSearch("count", self.n, _norm(p), only_later=True)
        queries = dense(tree.points[:, : self.n].T, self.data.dtype)
        ends, second = self._listed(search, queries, None, self._real(float(r)))
        first = take_slices(tree.labels, owners_of(ends, len(second)))
        pairs = pt.stack([pt.minimum(first, second), pt.maximum(first, second)], axis=1)
        return set(map(tuple, pairs.tolist())) if output_type == "set" else pairs

    def sparse_distance_matrix(
        self, other: "KDTree", max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """Return the distances within `max_distance`, from this tree's points to those of `other`.

        "dok_matrix" gives a `csr_matrix`, which is indexed in the same way. "coo_matrix" gives
        that, "ndarray" a tensor with the fields i, j and v, and "dict" a downloaded dict.
        """
        require_choice("output_type", output_type, ("dok_matrix", "coo_matrix", "ndarray", "dict"))
        j, indptr = other.query_ball_point(self.data, max_distance, p, output_type="csr")
        i = owners_of(indptr[1:], len(j))
        gaps = abs(take_slices(self.data, i) - take_slices(other.data, j))
        if other.boxsize is not None:
            around = gaps % other.boxsize
            gaps = pt.where(other.boxsize > 0, pt.minimum(around, other.boxsize - around), gaps)
        v = vector_norm(gaps, axis=1, ord=p)
        if output_type == "dict":
            return dict(zip(zip(i.tolist(), j.tolist()), v.tolist()))
        if output_type == "ndarray":
            fields = np.dtype([("i", np.intp), ("j", np.intp), ("v", v.dtype)], align=True)
            records = pt.empty(len(v), fields, device=v.device)
            records["i"], records["j"], records["v"] = i, j, v
            return records
        matrix = sparse.csr_matrix((v, j, indptr), (self.n, other.n))
        return matrix.tocoo(copy=False) if output_type == "coo_matrix" else matrix


cKDTree = KDTree
