"""Histograms of points with several coordinates."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core import dtypes, implied_dtype
from .. import families as pt
from ..base import Operand, Tensor, as_operand, as_real, common_device
from ..search.bins import bins_of, edges_for, flat_weights, span_of, tally
from .operands import as_tensors

__all__ = ["histogram2d", "histogramdd"]


def _coordinates(sample: Any) -> list[Tensor]:
    """A vector for each axis, all of one dtype."""
    if hasattr(sample, "shape"):
        points = as_operand(sample)
        if points.ndim > 2:
            raise ValueError(f"a sample has a row for each point, not shape {points.shape}")
        columns = list(points.T) if points.ndim == 2 else [pt.reshape(points, -1)]
    else:
        columns = as_tensors(*(sample if len(sample) and pt.ndim(sample[0]) else [sample]))
    if len(shapes := {x.shape for x in columns}) != 1 or columns[0].ndim != 1:
        raise ValueError(f"the coordinates must be vectors of one length, not {sorted(shapes)}")
    dtype = np.result_type(*(as_real("a histogram", x).dtype for x in columns))
    dtype = dtypes.uint8 if dtype.kind == "b" else dtype
    return [pt.astype(x, dtype, copy=False) for x in columns]


def _edges(x: Tensor, bins: Any, limits: Any) -> tuple[Tensor, Any]:
    """As `edges_for`, but a range of Python's numbers gives float64 whatever the dtype of `x`."""
    if pt.ndim(bins):
        return edges_for(x, bins, None)
    if (count := operator.index(bins)) < 1:
        raise ValueError(f"the number of bins must be positive, not {count}")
    edges = np.linspace(*span_of(x, limits), count + 1)
    return pt.asarray(edges, device=x.device), edges


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Sequence[Any] | None = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Return the float64 count or weight of the points in each cell, and each axis's edges.

    `sample` has a row for each point, or is a sequence with a vector for each axis. `bins` is one
    count, or a count or edges for each axis. `range` has a pair or None for each. See `histogram`.
    """
    columns = _coordinates(sample)
    rank = len(columns)
    bins = list(bins) if np.iterable(bins) else [bins] * rank
    limits = [None] * rank if range is None else range
    if not len(bins) == len(limits) == rank:
        raise ValueError(
            f"{rank} axes need as many bins and ranges, not {len(bins)}, {len(limits)}"
        )
    common_device((*columns, *bins, weights))
    wide = implied_dtype(dtypes.float64, *columns, *bins, weights)
    if weights is not None:
        weights = flat_weights(weights, columns[0])
        dtypes.require_castable(weights.dtype, wide, "histogramdd")
        weights = pt.astype(weights, wide, copy=False)
    axes = [_edges(*each) for each in zip(columns, bins, limits)]
    edges = [each for each, _ in axes]
    shape = [each.size - 1 for each in edges]
    # Cells count from 1, so that 0 stands for all that lies outside.
    cells: Any = 1
    index = dtypes.position_dtype(math.prod(shape) + 1)
    for x, both_edges, extent in zip(columns, axes, shape):
        place = pt.astype(bins_of(x, *both_edges), index, copy=False)
        cells = ((cells - 1) * extent + place) * ((cells > 0) & (place > 0))
    counts = pt.astype(pt.reshape(tally(cells, math.prod(shape) + 1, weights)[1:], shape), wide)
    if density:
        counts = counts / counts.sum()
        for axis, each in enumerate(edges):
            counts = counts / (each[1:] - each[:-1])[:, *[None] * (rank - axis - 1)]
    edges = [pt.astype(each, implied_dtype(each.dtype, wide), copy=False) for each in edges]
    return pt.astype(counts, wide, copy=False), edges


def histogram2d(
    x: Operand,
    y: Operand,
    bins: Any = 10,
    range: Sequence[Any] | None = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Return `histogramdd` of the points (x, y), with each axis's edges as a result of its own.

    `bins` may also be one vector of more than two edges, for both axes.
    """
    if np.iterable(bins) and operator.length_hint(bins) > 2:
        bins = [bins, bins]
    counts, (x_edges, y_edges) = histogramdd(as_tensors(x, y), bins, range, density, weights)
    return counts, x_edges, y_edges
