"""`x[key]` and `x[key] = value`."""

from __future__ import annotations

import functools
from typing import Any
from weakref import ref

from ..._core import current_options, dtypes, indexing
from ..._core.layout import MAX_RANK, WIDEST_ACCESS, Layout, Shape, alignment_of
from ..._engine.operations import Call
from ..._engine.recorder import recorder_of
from ..._tensor.view import Access
from ..base.copies import as_array, assign, copyto, plain_copy
from ..base.tensor import Tensor, adds_to_tensor, new_result
from ..take import selections

_MOST_ENTRIES = MAX_RANK // 2
_ALIGNMENTS = [alignment_of(offset) for offset in range(WIDEST_ACCESS)]
_of_storage, _new_tuple = Tensor.of_storage, tuple.__new__


@adds_to_tensor
class Subscripts:
    __slots__: tuple[str, ...] = ()
    access: Access

    def _select(self: Any, key: Any) -> Tensor:
        if not isinstance(key, str):
            shape, strides, shift = indexing.basic_view(self.layout, key)
            return self.with_layout(Layout(shape, strides, self.dtype), shift)
        layout, shift = indexing.field_view(self.layout, key)
        return self.with_layout(layout._replace(dtype=dtypes.normalise(layout.dtype)), shift)

    def __getitem__(self: Any, key: Any) -> Tensor:
        """A view, or a copy if the key has an array, or an integer for every axis."""
        if (view := self._sliced(key)) is None:
            if not indexing.is_basic(key):
                return selections.selected(self, key)
            view = as_array(self)._select(key)
            if indexing.has_ellipsis(key):
                return view
        layout = view.layout
        if layout.shape or layout.dtype.names:
            return view
        if call := _element_copy(layout):
            access: Access = "element" if self.layout.shape else "scalar"
            return recorder_of(self._device).compute(
                current_options(), call, (view,), Tensor, access
            )
        element = new_result(view.device, (), layout.dtype)
        assign(element, view)
        element.access = "element" if self.layout.shape else "scalar"
        return element

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        if (view := self._sliced(key)) is None:
            if self.access == "scalar":
                self.access = "write"
            if not indexing.is_basic(key):
                selections.assign_selected(self, key, value)
                return
            view = self._select(key)
        copyto(view, value, "unsafe")

    def _sliced(self: Any, key: Any) -> Tensor | None:
        """The short way for the usual keys: slices, None, and Python's integers in range."""
        shape, strides, dtype, _ = self.layout
        if type(key) is not tuple:
            key = (key,)
        rank = len(shape)
        if not (key and rank) or len(key) > _MOST_ENTRIES:
            return None
        extents: Shape = ()
        steps: Shape = ()
        offset, axis = self.offset, 0
        for entry in key:  # `zip` would take a third of the time
            if entry is None and rank < _MOST_ENTRIES:
                extents, steps = (*extents, 1), (*steps, 0)
                continue
            if axis == rank:
                return None
            extent, stride = shape[axis], strides[axis]
            axis += 1
            if type(entry) is slice:
                start, stop, step = entry.indices(extent)
                extent = stop - start if step == 1 else len(range(start, stop, step))
                if extent > 0:
                    offset += start * stride
                    extents += (extent,)
                else:
                    extents += (0,)
                steps += (stride * step if extent > 1 else stride,)
            elif type(entry) is int and -extent <= entry < extent:
                offset += entry % extent * stride
            else:
                return None
        if axis < rank:
            extents, steps = extents + shape[axis:], steps + strides[axis:]
        storage = self.storage
        if storage.owner is None:
            storage.owner = ref(self)
        layout = _new_tuple(Layout, (extents, steps, dtype, _ALIGNMENTS[offset % WIDEST_ACCESS]))
        return _of_storage(self._device, storage, offset, layout, self.access)


@functools.cache
def _element_copy(layout: Layout) -> Call | None:
    return plain_copy(layout, Layout((), (), layout.dtype))
