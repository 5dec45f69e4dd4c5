"""Builds a balanced k-d tree on the device, and launches searches in it."""

import math
from dataclasses import dataclass

from ..._core import dtypes
from ..._core.loops import ceil_div
from ..._core.options import current_options
from ..._numpy import namespace as pt
from ..._numpy.base.copies import dense
from ..._numpy.base.tensor import Tensor, new_tensor
from ..._numpy.take.gather import gather, take_slices
from ..._plans.spatial.plan import TreeSearch, TreeShape, plan_tree_search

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
