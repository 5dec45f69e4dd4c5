"""Changes to where a sparse array has entries. Each one rebuilds the array."""

import math
from typing import Any

from .._numpy import namespace as pt
from .._numpy.base.tensor import Tensor
from .._numpy.take.gather import take_slices
from ._base import KINDS, Stored
from ._entries import Entries, Pattern, as_size, edges_of, joined, keys_of
from ._indexing import places_of
from ._inputs import checked_shape, is_scipys, values_of


class Editing(Stored):
    def _assign(self, rows: Tensor, columns: Tensor, values: Tensor) -> None:
        """The three broadcast. The last value for a place wins, and a zero adds no entry."""
        is_flipped = self.format == "csc"
        old = self._oriented(is_flipped).merged()
        size = old.pattern.shape
        keys = keys_of(size, *(rows, columns)[:: -1 if is_flipped else 1])
        keys, values = keys.reshape(-1), pt.broadcast_to(values, keys.shape).reshape(-1)
        if not keys.size:
            return
        order = pt.argsort(keys)
        lasts = order[edges_of(take_slices(keys, order))[1:]]
        new = Entries(Pattern.of_keys(size, take_slices(keys, lasts)), take_slices(values, lasts))
        own, keys = old.pattern.keys(), new.pattern.keys()
        parts = [old.kept(~pt.isin(own, keys)), new.kept((new.data != 0) | pt.isin(keys, own))]
        self._hold(self._shape, joined(size, parts).merged(), is_flipped)

    def __setitem__(self, key: Any, value: Any) -> None:
        key = self._unmasked(key)
        rows, columns, shape = places_of(self._entries.data, self._shape, key)
        is_sparse = isinstance(value, Stored) or is_scipys(value)
        dense = self._kinds["coo"](value).toarray() if is_sparse else value
        values = values_of(dense, self.dtype, self.device)
        # As in SciPy, a row and a column of one length can stand for each other.
        if [n for n in values.shape if n != 1] == [n for n in shape if n != 1]:
            values = values.reshape(shape)
        values = values.reshape(()) if values.size == 1 else values
        self._assign(rows, columns, pt.broadcast_to(values, shape))

    def setdiag(self, values: Any, k: int = 0) -> None:
        """Write a scalar along diagonal `k`, or as many of a vector's elements as fit."""
        if self.ndim != 2 or (k and not -self._shape[0] < k < self._shape[1]):
            raise ValueError(f"an array of shape {self._shape} has no diagonal {k}")
        values = values_of(values, self.dtype, self.device)
        length = min(self._shape[0] + min(k, 0), self._shape[1] - max(k, 0))
        values = values[:length] if values.ndim else values
        steps = pt.arange(len(values) if values.ndim else length, device=self.device)
        self._assign(steps - min(k, 0), steps + max(k, 0), values)

    def resize(self, *shape: Any) -> None:
        """Change the shape in place. Entries keep their places, and those outside it are lost."""
        new = checked_shape(shape[0] if len(shape) == 1 else shape)
        if len(new) != self.ndim:  # as in SciPy, the elements then keep their order
            if self._kinds is not KINDS or self.format == "csc":
                raise ValueError(f"a {type(self).__name__} has two axes, not shape {new}")
            flat = self.tocoo().reshape(-1)
            flat.resize(math.prod(new))
            self._hold(new, flat.reshape(new)._oriented(), False)
            return
        size, entries = as_size(new[::-1] if self._is_flipped else new), self._entries
        old, data = entries.kept(
            (entries.pattern.rows < size[0]) & (entries.pattern.columns < size[1])
        )
        flags = {"is_grouped": old.is_grouped, "is_canonical": old.is_canonical}
        pattern = Pattern(size, old.rows, old.columns, None, **flags)
        self._hold(new, Entries(pattern, data), self._is_flipped)
