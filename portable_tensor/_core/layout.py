"""Where a tensor's elements lie: shapes, byte strides, and the arithmetic on them."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, SupportsIndex, TypeAlias, TypeVar, cast

import numpy as np

from .dtypes import DType

Shape: TypeAlias = tuple[int, ...]
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

MAX_RANK = 64
WIDEST_ACCESS = 16

Function = TypeVar("Function", bound=Callable[..., Any])
MEMOIZED: list[Any] = []  # The engine empties these along with its own caches.


def memoize(function: Function) -> Function:
    """For pure functions of layouts: programs use a few layouts over and over."""
    MEMOIZED.append(cached := functools.lru_cache(maxsize=4096)(function))
    return cast(Function, cached)


class Layout(NamedTuple):
    """All that a launch plan knows of a tensor. The offset itself is a launch argument."""

    shape: Shape
    strides: Shape
    dtype: DType
    alignment: int = WIDEST_ACCESS  # of the first element, in bytes

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    @memoize
    def common_alignment(self) -> int:
        """The largest power of two that divides every element's address."""
        moving = (stride for stride, extent in zip(self.strides, self.shape) if extent > 1)
        return math.gcd(self.alignment, *moving)

    @property
    @memoize
    def is_aligned(self) -> bool:
        """Whether kernels can read the elements as their own type. Packed fields may not be."""
        return self.common_alignment % self.dtype.itemsize == 0

    @memoize
    def byte_range(self) -> tuple[int, int]:
        """The first byte and the one past the last, counted from the first element."""
        if 0 in self.shape:
            return 0, 0
        reaches = [stride * (extent - 1) for stride, extent in zip(self.strides, self.shape)]
        below = sum(reach for reach in reaches if reach < 0)
        return below, sum(reaches) - below + self.dtype.itemsize

    @memoize
    def is_contiguous(self, order: str = "C") -> bool:
        axes = list(zip(self.shape, self.strides))
        expected = self.dtype.itemsize
        for extent, stride in axes if order == "F" else reversed(axes):
            if extent != 1 and stride != expected:
                return 0 in self.shape
            expected *= extent
        return True

    def permuted(self, axes: Sequence[int]) -> "Layout":
        return self._replace(
            shape=tuple(self.shape[axis] for axis in axes),
            strides=tuple(self.strides[axis] for axis in axes),
        )

    @memoize
    def followed_by(self, count: int) -> "Layout":
        """The layout with so many further axes of one element at its end."""
        return self._replace(shape=self.shape + (1,) * count, strides=self.strides + (0,) * count)

    def in_parts(self, part: DType) -> "Layout":
        """The layout with a last axis over the parts of an element, which have this dtype."""
        shape = (*self.shape, self.dtype.itemsize // part.itemsize)
        return Layout(shape, (*self.strides, part.itemsize), part, self.alignment)

    @memoize
    def with_new_axis(self, axis: int) -> "Layout":
        """The layout with a further axis of one element, which is `axis` of the result."""
        axes = list(range(len(self.shape)))
        axes.insert(axis % (len(axes) + 1), -1)
        return self.followed_by(1).permuted(axes)

    @memoize
    def broadcast(self, shape: Shape) -> "Layout":
        if shape == self.shape:
            return self
        added = len(shape) - len(self.shape)
        if added < 0 or any(old not in (1, new) for old, new in zip(self.shape, shape[added:])):
            raise ValueError(f"could not broadcast from shape {self.shape} into shape {shape}")
        kept = (0 if extent == 1 else stride for extent, stride in zip(self.shape, self.strides))
        return Layout(shape, (0,) * added + tuple(kept), self.dtype, self.alignment)


def alignment_of(offset: int) -> int:
    return math.gcd(offset, WIDEST_ACCESS)


def as_extents(shape: Any) -> Shape:
    """A shape argument as a tuple of ints, signs unchecked."""
    if type(shape) is int:
        return (shape,)
    is_sequence = hasattr(shape, "__iter__") and getattr(shape, "ndim", 1) != 0
    extents = tuple(map(operator.index, shape if is_sequence else (shape,)))
    if len(extents) > MAX_RANK:
        raise ValueError(f"a tensor has at most {MAX_RANK} dimensions, not {len(extents)}")
    return extents


def as_shape(shape: ShapeLike) -> Shape:
    extents = as_extents(shape)
    if extents and min(extents) < 0:
        raise ValueError(f"negative dimensions are not allowed: {extents}")
    return extents


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    """Return the shape that all of `shapes` broadcast to."""
    given = [as_shape(shape) for shape in shapes]
    result = [1] * max(map(len, given), default=0)
    for shape in given:
        for axis, extent in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = extent
            elif extent not in (1, result[axis]):
                listed = " ".join(map(str, given))
                raise ValueError(f"operands could not be broadcast together with shapes {listed}")
    return tuple(result)


def as_order(order: str | None, names: str) -> str:
    """One of the capitals in `names`. None stands for the first."""
    name = names[0] if order is None else order.upper() if isinstance(order, str) else ""
    if len(name) != 1 or name not in names:
        raise ValueError(f"order must be one of {list(names)}, not {order!r}")
    return name


def axis_order(order: str | None, rank: int) -> Shape:
    """The axes from slowest to fastest for order "C" or "F"."""
    if order not in ("C", "F"):
        order = as_order(order, "CF")
    return tuple(range(rank))[:: 1 if order == "C" else -1]


def shared_axis_order(layouts: Iterable[Layout], rank: int) -> Shape:
    """The axes from slowest to fastest in which NumPy walks operands of one shape.

    It is an insertion sort from C order. An axis passes another only if every operand that moves
    along both agrees, and no operand has a say on an axis that it is broadcast along.
    """
    gaps = [[abs(step) * (extent > 1) for extent, step in zip(*x[:2])] for x in layouts]
    order: list[int] = []
    for axis in reversed(range(rank)):
        place = 0
        for at, other in enumerate(order):
            votes = [own[axis] < own[other] for own in gaps if own[axis] and own[other]]
            if not all(votes):
                break
            place = at + 1 if votes else place
        order.insert(place, axis)
    return tuple(order)


@memoize
def order_like(layout: Layout, order: str | None) -> Shape:
    """The axes from slowest to fastest for a copy of `layout` in order "C", "F", "A" or "K"."""
    order, rank = as_order(order, "KACF"), len(layout.shape)
    if order == "K" and not (layout.is_contiguous("C") or layout.is_contiguous("F")):
        return tuple(sorted(range(rank), key=lambda axis: -abs(layout.strides[axis])))
    if order in ("A", "K"):
        order = "F" if layout.is_contiguous("F") and not layout.is_contiguous("C") else "C"
    return axis_order(order, rank)


@memoize
def dense_layout(
    shape: Shape, dtype: DType, axes: Shape | None = None, odd_pitch: bool = False
) -> Layout:
    """A new tensor's layout, with `axes` running from slowest to fastest (default: C order)."""
    strides = [0] * len(shape)
    step = dtype.itemsize
    for place, axis in enumerate(reversed(range(len(shape)) if axes is None else axes)):
        strides[axis] = step
        extent = max(shape[axis], 1)
        step *= (extent + 1) | 1 if odd_pitch and place == 0 else extent
    return Layout(shape, tuple(strides), dtype)


def resolve_reshape(old: Shape, requested: ShapeLike) -> Shape:
    """`requested` with its -1 worked out, checked against the size of `old`."""
    shape, size = as_extents(requested), math.prod(old)
    if math.prod(shape) == size and min(shape, default=0) >= 0:
        return shape
    known = math.prod(extent for extent in shape if extent != -1)
    resolved = shape
    if shape.count(-1) == 1 and known > 0:
        resolved = tuple(size // known if extent == -1 else extent for extent in shape)
    if math.prod(resolved) != size or any(extent < 0 for extent in resolved):
        raise ValueError(f"cannot reshape a tensor of shape {old} into shape {shape}")
    return resolved


@memoize
def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """The same elements in C order under `shape`, or None if no strides can express that."""
    if layout.is_contiguous():
        return dense_layout(shape, layout.dtype)._replace(alignment=layout.alignment)
    axes = [axis for axis in zip(layout.shape, layout.strides) if axis[0] != 1]
    strides = []
    left, step = 1, layout.dtype.itemsize  # of the evenly spaced run that is being cut up
    for extent in reversed(shape):
        while left % extent:
            next_extent, next_stride = axes.pop()
            if left == 1:
                step = next_stride
            elif next_stride != left * step:
                return None
            left *= next_extent
        strides.append(step)
        left, step = left // extent, step * extent
    return layout._replace(shape=shape, strides=tuple(reversed(strides)))


def reinterpreted(layout: Layout, dtype: DType) -> Layout:
    """The same bytes as elements of `dtype`."""
    old, new = layout.dtype.itemsize, dtype.itemsize
    if old == new:
        return layout._replace(dtype=dtype)
    if not layout.shape or (layout.shape[-1] > 1 and layout.size and layout.strides[-1] != old):
        raise ValueError("to change the item size, a tensor needs a contiguous last axis")
    extent, rest = divmod(layout.shape[-1] * old, new)
    if rest:
        raise ValueError(
            f"a last axis of {layout.shape[-1] * old} bytes does not divide into {dtype}"
        )
    return Layout(
        (*layout.shape[:-1], extent), (*layout.strides[:-1], new), dtype, layout.alignment
    )


def repeats_elements(layout: Layout) -> bool:
    """Whether two elements may share a byte, as those of a broadcast view or of windows do."""
    reach = layout.dtype.itemsize
    for step, extent in sorted(zip(map(abs, layout.strides), layout.shape)):
        if extent > 1 and step < reach:
            return 0 not in layout.shape
        reach += step * max(extent - 1, 0)
    return False


class _Addresses:
    """Lets NumPy reason about a layout's addresses. They are never read."""

    _BASE = 1 << 48  # leaves room for offsets below it

    def __init__(self, layout: Layout, offset: int) -> None:
        self.__array_interface__ = {
            "version": 3,
            "shape": layout.shape,
            "strides": layout.strides,
            "typestr": f"|V{layout.dtype.itemsize}",
            "descr": [("", f"|V{layout.dtype.itemsize}")],  # NumPy 2.1.0 crashes without it
            "data": (self._BASE + offset, True),
        }


def overlap(first: Layout, first_offset: int, second: Layout, second_offset: int) -> bool:
    """Whether two views of one buffer may share a byte. True when it is too hard to tell."""
    (low, high), (other_low, other_high) = first.byte_range(), second.byte_range()
    shift = second_offset - first_offset
    return low < other_high + shift and other_low + shift < high and _meet(first, second, shift)


@memoize
def _meet(first: Layout, second: Layout, shift: int) -> bool:
    views = np.asarray(_Addresses(first, 0)), np.asarray(_Addresses(second, shift))
    return np.may_share_memory(*views, max_work=1000)  # type: ignore[arg-type]
