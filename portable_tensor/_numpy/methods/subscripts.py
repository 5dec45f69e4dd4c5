"""`x[key]` and `x[key] = value`."""

from __future__ import annotations

from typing import Any

from ..._core import indexing
from ..._core.layout import Layout
from ..._tensor.view import Access
from .. import namespace as pt
from ..base.copies import as_array
from ..base.tensor import Tensor, adds_to_tensor
from ..take import elements, selections


@adds_to_tensor
class Subscripts:
    __slots__: tuple[str, ...] = ()
    _access: Access

    def _select(self: Any, key: Any) -> Tensor:
        if not isinstance(key, str):
            shape, strides, shift = indexing.basic_view(self._layout, key)
            return self._view(Layout(shape, strides, self.dtype), shift)
        layout, shift = indexing.field_view(self._layout, key)
        return self._view(layout._replace(dtype=self._device._required(layout.dtype)), shift)

    def __getitem__(self: Any, key: Any) -> Tensor:
        """A view, or a copy if the key has an array, or an integer for every axis."""
        if (element := elements.read(self, key)) is not None:
            return element
        if not indexing.is_basic(key):
            return selections.selected(self, key)
        view = as_array(self)._select(key)
        if view.shape or self.dtype.names or indexing.has_ellipsis(key):
            return view
        element = pt.copy(view)
        element._access = "element" if self.shape else "scalar"
        return element

    def __setitem__(self: Any, key: Any, value: Any) -> None:
        if elements.write(self, key, value):
            return
        if self._access == "scalar":
            self._access = "write"
        if indexing.is_basic(key):
            pt.copyto(self._select(key), value, casting="unsafe")
        else:
            selections.assign_selected(self, key, value)
