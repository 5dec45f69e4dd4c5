"""Statistics of labelled regions. Sums have the same bits from run to run."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import DType, defined_names, dtypes, implied_dtype, inexact_dtype
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_tensor
from .._numpy.take.gather import take_slices
from ._regions import Regions, positions_in


def _widest(x: Tensor) -> DType:
    return implied_dtype(np.result_type(x.dtype, dtypes.float64), x)


def _group_sums(regions: Regions, values: Tensor) -> Tensor:
    """Integers are summed exactly where that cannot overflow."""
    is_exact = values.dtype.kind in "biu" and values.itemsize < 8
    sums = regions.groups.reduced("add", values, dtypes.int64 if is_exact else _widest(values))
    return pt.astype(sums, _widest(values), copy=False)


def _sums(regions: Regions, values: Tensor, dtype: DType | None = None) -> Tensor:
    """`dtype` is for one region. Those of many are always those of `_widest`."""
    if regions.is_many:
        return regions.chosen(_group_sums(regions, values))
    if regions.mask is not None:
        values = pt.where(regions.mask, values, values.dtype.type(0))
    return values.sum(dtype=dtype)


def _averages(regions: Regions, values: Tensor) -> Tensor:
    if regions.is_many:
        return regions.chosen(_group_means(regions, values), math.nan)
    count = values.size if regions.mask is None else regions.mask.sum()
    return _sums(regions, values, _widest(values)) / count


def _group_means(regions: Regions, values: Tensor) -> Tensor:
    return _group_sums(regions, values) / regions.groups.counts()


def sum_labels(input: Operand, labels: Operand | None = None, index: Any = None) -> Tensor:
    """Return the sum of `input` over the pixels that have each label of `index`.

    `labels` broadcasts against `input`. A sequence of labels gives float64 of its shape. One label
    gives one sum, and so does no `index`, which takes all labels above 0, or no `labels` at all.
    """
    regions = Regions(input, labels, index, takes_complex=True)
    return _sums(regions, regions.image)


def sum(input: Operand, labels: Operand | None = None, index: Any = None) -> Tensor:
    """Return `sum_labels`."""
    return sum_labels(input, labels, index)


def mean(input: Operand, labels: Operand | None = None, index: Any = None) -> Tensor:
    """Return each region's mean as float64, or NaN if it is empty. See `sum_labels`."""
    regions = Regions(input, labels, index, takes_complex=True)
    return _averages(regions, regions.image)


def variance(input: Operand, labels: Operand | None = None, index: Any = None) -> Tensor:
    """Return each region's mean squared distance from its mean. See `mean`."""
    regions = Regions(input, labels, index, takes_complex=True)
    image, dtype = regions.image, _widest(regions.image)
    if not np.can_cast(image.dtype, dtype):  # wide integers, under `default_float`
        image = pt.astype(image, dtypes.float64)
    if regions.is_many:
        gaps = image.reshape(-1) - regions.groups.spread(_group_means(regions, image))
    else:
        gaps = image - _averages(regions, image)
    squares = gaps * (pt.conj(gaps) if gaps.dtype.kind == "c" else gaps)
    return pt.astype(_averages(regions, squares), dtype, copy=False)


def standard_deviation(input: Operand, labels: Operand | None = None, index: Any = None) -> Tensor:
    """Return the square root of `variance`."""
    return pt.sqrt(variance(input, labels, index))


def center_of_mass(input: Operand, labels: Operand | None = None, index: Any = None) -> Any:
    """Return each region's mean coordinates, weighted by `input`, as a tuple of Python floats.

    A sequence of labels gives a list of them. See `sum_labels`.
    """
    regions = Regions(input, labels, index)
    image, real, centres = regions.image, _widest(regions.image), []
    mass = _sums(regions, image, real)
    for axis, extent in enumerate(image.shape):
        along = pt.arange(extent, dtype=real, device=image.device)
        moments = image * along.reshape(extent, *[1] * (image.ndim - 1 - axis))
        centres.append((_sums(regions, moments, real) / mass).reshape(-1).tolist())
    return _as_tuples(regions, centres)


def _as_tuples(regions: Regions, rows: list[list[Any]]) -> Any:
    """From a row for each axis."""
    return list(zip(*rows)) if regions.is_many else tuple(row[0] for row in rows)


def _group_extremes(regions: Regions, operation: str) -> Tensor:
    """As in SciPy, a NaN counts as the greatest value."""
    image, groups = regions.image, regions.groups
    if operation == "maximum" or image.dtype.kind != "f":
        return groups.reduced(operation, image)
    least = groups.reduced(operation, pt.where(pt.isnan(image), math.inf, image))
    return pt.where(groups.reduced("minimum", pt.isnan(image)), math.nan, least)


def _extremes(regions: Regions, operation: str) -> Tensor:
    if regions.is_many:
        return regions.chosen(_group_extremes(regions, operation))
    values = regions.values(regions.image)
    return values.min() if operation == "minimum" else values.max()


def _extreme_positions(regions: Regions, operation: str) -> Any:
    image, positions = regions.image, positions_in(regions.image)
    if regions.is_many:
        flat, best = image.reshape(-1), regions.groups.spread(_group_extremes(regions, operation))
        is_best = (flat == best) | (pt.isnan(flat) & pt.isnan(best))
        candidates = pt.where(is_best, positions.reshape(-1), image.size)
        found = regions.chosen(regions.groups.reduced("minimum", candidates))
    else:
        values = regions.values(image)
        place = values.argmin() if operation == "minimum" else values.argmax()
        found = take_slices(regions.values(positions), place)
    rows = np.unravel_index(found.numpy().ravel(), image.shape) if image.ndim else ()
    return _as_tuples(regions, [row.tolist() for row in rows])


def minimum(input: Operand, labels: Operand | None = None, index: Any = None) -> Tensor:
    """Return each region's least value, or 0 for a listed label that is absent.

    See `sum_labels`.
    """
    return _extremes(Regions(input, labels, index), "minimum")


def maximum(input: Operand, labels: Operand | None = None, index: Any = None) -> Tensor:
    """Return each region's greatest value. See `minimum`."""
    return _extremes(Regions(input, labels, index), "maximum")


def minimum_position(input: Operand, labels: Operand | None = None, index: Any = None) -> Any:
    """Return the coordinates of each region's first least value, as a tuple of Python integers.

    A sequence of labels gives a list of them. See `sum_labels`.
    """
    return _extreme_positions(Regions(input, labels, index), "minimum")


def maximum_position(input: Operand, labels: Operand | None = None, index: Any = None) -> Any:
    """Return the coordinates of each region's first greatest value. See `minimum_position`."""
    return _extreme_positions(Regions(input, labels, index), "maximum")


def extrema(input: Operand, labels: Operand | None = None, index: Any = None) -> tuple[Any, ...]:
    """Return `minimum`, `maximum`, `minimum_position` and `maximum_position`."""
    regions, both = Regions(input, labels, index), ("minimum", "maximum")
    return tuple(find(regions, each) for find in (_extremes, _extreme_positions) for each in both)


def _stretches(regions: Regions) -> tuple[Tensor, Tensor]:
    """Where each label's pixels start once they are sorted by label, and their number."""
    counts = regions.groups.counts()
    return regions.chosen(counts.cumsum() - counts), regions.chosen(counts)


def median(input: Operand, labels: Operand | None = None, index: Any = None) -> Tensor:
    """Return each region's median, or NaN if it is empty. See `sum_labels`."""
    regions = Regions(input, labels, index)
    if not regions.is_many:
        return pt.median(regions.values(regions.image))
    flat, real = regions.image.reshape(-1), inexact_dtype(regions.image.dtype)
    if not flat.size:
        return pt.full(regions.index.shape, math.nan, real, device=flat.device)
    order = pt.lexsort((flat, regions.labels.reshape(-1)))
    starts, counts = _stretches(regions)
    low, high = (
        pt.astype(take_slices(flat, take_slices(order, place)), real)
        for place in (starts + (counts - 1).clip(0, None) // 2, starts + counts // 2)
    )
    return pt.where(regions.is_found, pt.where(low == high, low, low / 2 + high / 2), math.nan)


def _require_labels(labels: Any, index: Any) -> None:
    if labels is None and index is not None:
        raise ValueError("index without defined labels")


def histogram(
    input: Operand,
    min: float,
    max: float,
    bins: int,
    labels: Operand | None = None,
    index: Any = None,
) -> Any:
    """Return a region's int64 counts in `bins` equal bins from `min` to `max`.

    A sequence of labels gives a list of them. An absent label has None. See `sum_labels`.
    """
    _require_labels(labels, index)
    edges = np.linspace(float(min), float(max), bins + 1)
    if (edges[1:] < edges[:-1]).any():
        raise ValueError(f"min must not be above max, but {min} is above {max}")
    regions = Regions(input, labels, index)
    flat = regions.image.reshape(-1) if regions.is_many else regions.values(regions.image)
    places = _bins_of(flat, edges)
    if not regions.is_many:
        is_absent = index is not None and not flat.size
        return None if is_absent else pt.bincount(places, minlength=bins + 2)[1:-1]
    wanted = regions.is_found.reshape(-1).tolist()
    if not any(wanted):
        return [None] * len(wanted)
    # Only the groups that are asked for get a row of the table. Row 0 takes the others.
    numbers = pt.arange(1, regions.groups.labels.size + 1, device=flat.device)
    is_asked = pt.zeros(numbers.size + 1, dtypes.bool_, device=flat.device)
    is_asked[regions.chosen(numbers)] = True
    rows = is_asked[1:].cumsum() * is_asked[1:]
    cells = regions.groups.spread(rows) * (bins + 2) + places
    table = pt.bincount(cells, minlength=(len(wanted) + 1) * (bins + 2)).reshape(-1, bins + 2)
    counts = take_slices(table[:, 1:-1], regions.chosen(rows).reshape(-1))
    return [row if is_found else None for row, is_found in zip(counts, wanted)]


def _bins_of(values: Tensor, edges: Any) -> Tensor:
    """Each value's bin, counted from 1. Those outside get 0 or the number after the last."""
    edges = np.append(edges[:-1], np.nextafter(edges[-1], math.inf))  # the last edge is inside
    narrow = edges.astype(np.result_type(values.dtype, dtypes.float32))  # rounded up, below
    narrow = np.where(narrow < edges, np.nextafter(narrow, math.inf), narrow)
    return pt.searchsorted(
        as_tensor(narrow, values.device), pt.astype(values, narrow.dtype), "right"
    )


def labeled_comprehension(
    input: Operand,
    labels: Operand | None,
    index: Any,
    func: Callable[..., Any],
    out_dtype: DTypeLike,
    default: Any,
    pass_positions: bool = False,
) -> Any:
    """Return `func` of each region's values, or `default` for an absent label. See `sum_labels`.

    `func` gets a vector on the device, and with `pass_positions` also the pixels' flat positions.
    The results form a tensor of `out_dtype`, or a list if that is `object`.
    """
    _require_labels(labels, index)
    regions = Regions(input, labels, index, takes_complex=True)
    image, device = regions.image, regions.image.device
    if regions.is_many:
        order = pt.argsort(regions.labels.reshape(-1))
        ranked = [take_slices(image.reshape(-1), order), *[order] * pass_positions]
        spans = zip(*(x.reshape(-1).tolist() for x in _stretches(regions)))
    else:
        ranked = [regions.values(image)]
        if pass_positions:
            ranked.append(pt.astype(regions.values(positions_in(image)), dtypes.int64))
        if index is None:
            return func(*ranked)
        spans = zip([0], [ranked[0].size])
    found = [
        func(*(x[start : start + count] for x in ranked)) if count else default
        for start, count in spans
    ]
    if np.dtype(out_dtype).hasobject:
        return found if regions.is_many else found[0]
    dtype = implied_dtype(dtypes.float64, image) if out_dtype is float else out_dtype
    results = pt.zeros(len(found), dtype, device=device)
    for number, value in enumerate(found):
        results[number] = value
    return results.reshape(regions.index.shape) if regions.is_many else results[0]


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
