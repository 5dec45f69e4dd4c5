"""Contracts two tensors with labelled axes: as a batch of matrices, or element by element."""

import math
from typing import NamedTuple, TypeAlias

from ..._core import Options, current_options, result_dtype
from ..._core.layout import Layout, Shape, reshaped
from ..._plans.common.operands import cached_plan
from ..._runtime.device import Device
from ..._tensor.view import new_layout
from ..arrays.views import reshape
from ..base import Tensor
from ..map.arithmetic import multiply
from ..reduce.unrolling import Planned, unrolled
from .matmul import has_tiny_side, matmul, summed_products

# A label is a letter; or an axis of "...", counted from the last; or an axis of tensordot.
Label: TypeAlias = str | int
Labels: TypeAlias = tuple[Label, ...]

# Up to this rank, the result of tensordot is in C order. Beyond it, that order would shuffle the
# elements of a tensor whose axes have been moved so much that no kernel could move them quickly.
_MOST_ORDERED_AXES = 6


class Pair(NamedTuple):
    """The labels of two tensors' axes. Both have those that are summed."""

    a: Labels
    b: Labels
    summed: frozenset[Label]

    @property
    def groups(self) -> tuple[Labels, Labels, Labels, Labels]:
        """The labels of the batch, the rows, the columns and the depth."""
        return (
            tuple(x for x in self.a if x in self.b and x not in self.summed),
            tuple(x for x in self.a if x not in self.b),
            tuple(x for x in self.b if x not in self.a),
            tuple(x for x in self.a if x in self.summed),
        )

    @property
    def result(self) -> Labels:
        batch, rows, columns, _ = self.groups
        return batch + rows + columns


class _AsMatrices(NamedTuple):
    views: tuple[Layout, Layout]  # Each tensor's axes are put in order, and then reshaped.
    shapes: tuple[Shape, Shape]
    result: Shape


def contract(name: str, a: Tensor, b: Tensor, pair: Pair) -> Tensor:
    """The sums of products. Their axes are those of `pair.result`."""
    found = _plan(a.device, current_options(), name, a.layout, b.layout, pair)
    if isinstance(found, Planned):
        return found.record((a, b))
    (left, right), (left_shape, right_shape), shape = found
    factors = _as_shape(a, left, left_shape), _as_shape(b, right, right_shape)
    product = (matmul if pair.summed else multiply)(*factors)
    return _as_shape(product, product.layout, shape)


def _as_shape(x: Tensor, view: Layout, shape: Shape) -> Tensor:
    layout = reshaped(view, shape)
    if layout is None:
        return reshape(x.with_layout(view), shape)
    return x if layout == x.layout else x.with_layout(layout)


@cached_plan
def _plan(
    device: Device, options: Options, name: str, a: Layout, b: Layout, pair: Pair
) -> Planned | _AsMatrices:
    extents = dict(zip(pair.a + pair.b, a.shape + b.shape))
    batch, rows, columns, depth = pair.groups
    m, n, k = (math.prod(extents[x] for x in group) for group in (rows, columns, depth))
    shape = tuple(extents[x] for x in pair.result)
    kinds = {a.dtype.kind, b.dtype.kind}
    stack = shape[: len(batch)]
    is_tiny = has_tiny_side(device, math.prod(stack), m, n, k)
    if depth and is_tiny and a.is_aligned and b.is_aligned and kinds <= {*"biufc"}:
        is_ordered = name == "tensordot" and len(shape) <= _MOST_ORDERED_AXES
        order = None if is_ordered else _following(a, b, pair)
        out, _ = new_layout(options, shape, result_dtype(a, b), order)
        labels = pair.result + depth
        axes = tuple(range(len(shape), len(labels)))
        operation = summed_products(options, name, axes, a.dtype, b.dtype, None)
        factors = _along(a, pair.a, labels), _along(b, pair.b, labels)
        domain = tuple(extents[x] for x in labels)
        if found := unrolled(device, options, operation, factors, domain, out):
            return found
    views = _along(a, pair.a, batch + rows + depth), _along(b, pair.b, batch + depth + columns)
    return _AsMatrices(views, ((*stack, m, k), (*stack, k, n)), shape)


def _along(x: Layout, own: Labels, labels: Labels) -> Layout:
    """`x` with an axis for each of `labels`. Those that are not its own have one element."""
    return x.followed_by(1).permuted([own.index(each) if each in own else -1 for each in labels])


def _following(a: Layout, b: Layout, pair: Pair) -> Shape:
    """The result's axes, slowest first, in the order of the larger tensor's.

    The axes that come from the smaller tensor take the places of those that are summed.
    """
    large, labels = (a, pair.a) if a.size >= b.size else (b, pair.b)
    gaps = dict(zip(labels, map(abs, large.strides)))
    result, freed = pair.result, [gaps[x] for x in pair.groups[3]]
    for number, label in enumerate([x for x in result if x not in labels]):
        gaps[label] = freed[min(number, len(freed) - 1)]
    return tuple(sorted(range(len(result)), key=lambda axis: -gaps[result[axis]]))
