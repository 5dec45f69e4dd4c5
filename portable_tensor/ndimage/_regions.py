"""The pixels of an image in groups by their labels, and reductions over each group."""

from typing import Any, NamedTuple

import numpy as np

from .._core import dtypes
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_tensor, new_tensor
from .._numpy.scan.cumulative import edges_of, scan
from .._numpy.take.gather import take_slices
from ._arguments import as_image


def positions_in(image: Tensor) -> Tensor:
    """Each pixel's place in the flattened image."""
    dtype = dtypes.position_dtype(image.size)
    return pt.arange(image.size, dtype=dtype, device=image.device).reshape(image.shape)


class Stretches(NamedTuple):
    """The stretches of equal neighbours in a vector."""

    heads: Tensor  # whether each element starts one
    lasts: Tensor  # where each ends

    @classmethod
    def of(cls, values: Tensor, row: int) -> "Stretches":
        """One also ends at each multiple of `row`."""
        edges = edges_of(values)
        edges[:: max(row, 1)] = True
        return cls(edges[:-1], pt.flatnonzero(edges[1:]))

    def reduced(self, operation: str, values: Tensor, dtype: dtypes.DType) -> Tensor:
        running = new_tensor(values.device, values.shape, dtype)
        return take_slices(scan("ndimage", operation, running, values, 0, self.heads), self.lasts)

    def firsts(self) -> Tensor:
        firsts = pt.zeros(self.lasts.size, dtypes.int64, device=self.lasts.device)
        firsts[1:] = self.lasts[:-1] + 1
        return firsts


class Groups:
    """The pixels by their labels, in ascending order of those.

    Labels come in runs along the rows. So a reduction goes over each run first, and only the runs
    are sorted.
    """

    def __init__(self, labels: Tensor) -> None:
        flat = labels.reshape(-1)
        self.runs = Stretches.of(flat, labels.shape[-1] if labels.ndim else 1)
        self._run_labels = take_slices(flat, self.runs.lasts)
        self._order = pt.argsort(self._run_labels)
        ranked = take_slices(self._run_labels, self._order)
        self._equals = Stretches.of(ranked, ranked.size)
        self.labels = take_slices(ranked, self._equals.lasts)

    def across_runs(self, operation: str, of_runs: Tensor) -> Tensor:
        return self._equals.reduced(operation, take_slices(of_runs, self._order), of_runs.dtype)

    def reduced(self, operation: str, values: Tensor, dtype: dtypes.DType | None = None) -> Tensor:
        """`operation` is "add", "minimum" or "maximum", and `values` has one for each pixel."""
        dtype = values.dtype if dtype is None else dtype
        return self.across_runs(operation, self.runs.reduced(operation, values.reshape(-1), dtype))

    def counts(self) -> Tensor:
        return self.across_runs("add", self.runs.lasts - self.runs.firsts() + 1)

    def spread(self, of_groups: Tensor) -> Tensor:
        """Each pixel's group's value, as a vector."""
        of_runs = take_slices(of_groups, pt.searchsorted(self.labels, self._run_labels))
        dtype = dtypes.position_dtype(self.runs.heads.size + 1)
        return take_slices(of_runs, pt.cumsum(self.runs.heads, dtype=dtype) - 1)


class Regions:
    """What `labels` and `index` choose from an image.

    Unless `index` is a sequence, that is one region: the `mask`, or all if that is None.
    """

    def __init__(
        self, input: Operand, labels: Any, index: Any, takes_complex: bool = False
    ) -> None:
        self.image = as_image(input, labels, index, takes_complex=takes_complex)
        self.mask: Tensor | None = None
        self.is_many = False
        if labels is None:
            return
        self.image, labels = pt.broadcast_arrays(self.image, as_image(labels, self.image))
        if index is None or not (index.ndim if isinstance(index, Tensor) else np.ndim(index)):
            self.mask = labels > 0 if index is None else labels == index
            return
        self.is_many, self.labels, self.groups = True, labels, Groups(labels)
        self.index = as_image(as_tensor(index, labels.device), labels)
        known = self.groups.labels
        self._slots = pt.searchsorted(known, self.index).clip(0, max(known.size - 1, 0))
        self.is_found = pt.zeros(self.index.shape, dtypes.bool_, device=labels.device)
        if known.size:
            self.is_found = take_slices(known, self._slots) == self.index

    def chosen(self, of_groups: Tensor, missing: float = 0) -> Tensor:
        """The value for each label of `index`."""
        if not of_groups.size:
            return pt.astype(pt.where(self.is_found, missing, missing), of_groups.dtype)
        return pt.where(
            self.is_found, take_slices(of_groups, self._slots), of_groups.dtype.type(missing)
        )

    def values(self, of_pixels: Tensor) -> Tensor:
        """Those of the one region, as a vector."""
        return of_pixels.reshape(-1) if self.mask is None else of_pixels[self.mask]
