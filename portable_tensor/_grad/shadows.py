"""Gradients as the backward pass sums them. Each storage has a shadow, which is laid out as it is.

So a view's gradient is the same view of the shadow, and views and writes in place need no rules.
"""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from .._core.layout import Layout, memoize, overlap, repeats_elements
from .._numpy import namespace as pt
from .._numpy.base.tensor import Tensor, promise
from .._numpy.take.scatter import Selection, combine
from .._tensor.storage import Storage

_MOST_PARTS = 12


class Place(NamedTuple):
    """A view of a tracked storage. `variable` stands for that storage, and holds no values."""

    variable: Storage
    offset: int
    layout: Layout


def laid_out(x: Tensor, layout: Layout) -> Tensor:
    """A copy of `x` that has just this layout."""
    result = promise(x.device, layout, layout.byte_range()[1])
    result[...] = x
    return result


@memoize
def _geometry(layout: Layout) -> Layout:
    """The same for all layouts of the same elements. Broadcast axes shrink to one element."""
    axes = [(n, step) if n > 1 and step else (1, 0) for n, step in zip(*layout[:2])]
    return Layout(tuple(n for n, _ in axes), tuple(step for _, step in axes), layout.dtype)


class _Shadow:
    """The sum of `parts`, by their offsets and layouts, and of `total`, which is for the whole.

    Sums make new tensors where they can, since those fuse and a write to a view does not.
    """

    def __init__(self, layout: Any) -> None:
        self._layout, self._whole = layout, _geometry(layout)
        self._parts: dict[tuple[int, Layout], Tensor] = {}
        self._total: Tensor | None = None
        self._is_own = False  # Until it is true, `total` may be shared and must not be written.

    def add(self, offset: int, layout: Layout, g: Tensor) -> None:
        key = offset, layout
        self._parts[key] = self._parts[key] + g if key in self._parts else g
        if len(self._parts) > _MOST_PARTS:
            self._settle()

    def take(self, offset: int, layout: Layout, clears: bool) -> Tensor | None:
        key = offset, layout
        others = (x for x in self._parts if x != key)
        if self._total is None and not any(overlap(layout, offset, x[1], x[0]) for x in others):
            return self._parts.pop(key, None) if clears else self._parts.get(key)
        self._settle()
        if key == (0, self._whole):
            g, self._total, self._is_own = self._total, None if clears else self._total, False
        elif not clears and 2 * layout.size >= self._whole.size:
            g, self._is_own = self.view(*key), False
        else:
            g = self.view(*key).copy("K")
            if clears:
                self.view(*key, g)[...] = 0
        return g

    def view(self, offset: int, layout: Layout, writer: Tensor | None = None) -> Tensor:
        """A view of the whole sum. To write it, pass any tensor on its device as `writer`."""
        self._settle()
        if (total := self._total) is None:
            total = pt.zeros_like(writer, self._whole.dtype, shape=())
        is_shared = writer is not None and not self._is_own
        if is_shared or self._total is None or _geometry(total.layout) != self._whole:
            total = self._total = laid_out(total, self._layout)
            self._is_own = True
        return total.with_layout(layout, offset, "write")

    def _settle(self) -> None:
        """Add the parts to the total, those that must be added in place last."""
        parts, self._parts, rest = self._parts, {}, []
        for (offset, layout), g in parts.items():
            if (offset, layout) == (0, self._whole):
                pass
            elif not offset and g.nbytes == self._layout.byte_range()[1]:  # as for a transpose
                g = g if _geometry(g.layout) == layout else laid_out(g, layout)
                g = g.with_layout(self._layout)
            else:
                rest.append((offset, layout, g))
                continue
            self._is_own = self._total is not None
            self._total = g if self._total is None else self._total + g
        for offset, layout, g in rest:
            self.view(offset, layout, g)[...] += g


class Shadows(WeakKeyDictionary[Storage, _Shadow]):
    """The shadows of one backward pass. Each is freed when no step that is left refers to it."""

    def of(self, place: Place) -> _Shadow:
        return self.get(own := place.variable) or self.setdefault(own, _Shadow(own.layout))

    def take(self, place: Place | None, clears: bool = True) -> Tensor | None:
        """The gradient of what was written to a view, or None for zeros."""
        return place and self.of(place).take(place.offset, _geometry(place.layout), clears)

    def add(self, place: Place | None, g: Tensor | None) -> None:
        """`g` has the shape that the view was broadcast to, and any dtype."""
        if place is None or g is None or not g.size:
            return
        layout = _geometry(place.layout)
        g = g.real if g.dtype.kind == "c" != layout.dtype.kind else g
        if not g.shape == layout.shape == place.layout.shape:
            g = pt.broadcast_to(g, pt.broadcast_shapes(g.shape, place.layout.shape))
            shape = (1,) * (g.ndim - len(layout.shape)) + layout.shape
            axes = tuple(axis for axis, n in enumerate(shape) if n != g.shape[axis])
            g = (g.sum(axes) if axes else g).reshape(layout.shape)
        if repeats_elements(layout):
            ramps = (pt.arange(n, device=g.device) * step for n, step in zip(*layout[:2]))
            self.add_at(place, pt.asarray(sum(pt.ix_(*ramps))) // layout.dtype.itemsize, g)
        else:
            self.of(place).add(place.offset, layout, g.astype(layout.dtype, copy=False))

    def add_at(self, place: Place, offsets: Tensor, g: Tensor) -> None:
        """Add to the elements that lie so many after the view's first."""
        (low, high), dtype = place.layout.byte_range(), place.layout.dtype
        span = Layout(((high - low) // dtype.itemsize,), (dtype.itemsize,), dtype)
        line = self.of(place).view(place.offset + low, span, g)
        combine("add", Selection(line, offsets - low // dtype.itemsize, 0), g.astype(dtype))
