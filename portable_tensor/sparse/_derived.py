"""DIA and BSR. Their entries are stored as in CSR, and their own arrays are made when read."""

import math
from typing import Any

from numpy.typing import DTypeLike

from .._core import Shape, as_shape, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Tensor, is_tracked
from .._runtime.device import Device
from ._arithmetic import Sparse
from ._base import KINDS, MATRIX_KINDS, built
from ._entries import Entries, Pattern, as_size, keys_of, scattered
from ._formats import Format, is_shape, read_only, sparray
from ._inputs import from_compressed, from_coordinates, values_of
from ._matrices import spmatrix

__all__ = ["bsr_array", "bsr_matrix", "dia_array", "dia_matrix"]


class Diagonals(Format):
    format = "dia"

    def _parse(
        self, given: Any, shape: Shape | None, dtype: DTypeLike | None, device: Device
    ) -> Sparse:
        if not isinstance(given, tuple) or is_shape(given):
            return super()._parse(given, shape, dtype, device)
        if len(given) != 2 or shape is None or len(shape) != 2:
            raise ValueError("a DIA array takes (data, offsets), with a `shape` of two axes")
        data = pt.atleast_2d(values_of(given[0], dtype, device))
        offsets = pt.atleast_1d(pt.asarray(given[1], dtypes.int64, device=device))
        if data.ndim != 2 or offsets.shape != (len(data),) or len(pt.unique(offsets)) != len(data):
            raise ValueError(f"data of shape {data.shape} needs a distinct offset for each row")
        data = data[:, : shape[1]]
        rows = pt.arange(data.shape[1], device=device) - offsets[:, None]
        # A zero has a gradient too, so it is stored while one is taken.
        is_kept = (rows >= 0) & (rows < shape[0]) & ((data != 0) | is_tracked(data))
        entries, _ = from_coordinates(data[is_kept], (rows[is_kept], is_kept.nonzero()[1]), shape)
        return built("coo", shape, entries)

    @property
    def offsets(self) -> Tensor:
        """The diagonals that have entries, in ascending order. A read-only copy."""
        pattern = self._entries.pattern
        return read_only(pt.unique(pattern.columns - pattern.rows))

    @property  # type: ignore[misc]
    def data(self) -> Tensor:
        """A row for each of `offsets`, with each element in its own column. A read-only copy."""
        (pattern, data), offsets = self._entries.merged(), self.offsets
        size = len(offsets), self._shape[1]
        diagonals = pt.searchsorted(offsets, pattern.columns - pattern.rows)
        keys = keys_of(size, diagonals, pattern.columns)
        return read_only(scattered(data, keys, math.prod(size)).reshape(size))

    def get(self) -> Any:
        """Return a copy on the host, as SciPy's class of the same name."""
        return self.tocsr().get().todia()


class Blocks(Format):
    format = "bsr"
    _blocksize: Shape = (1, 1)

    def __init__(self, arg1: Any, *arguments: Any, blocksize: Any = None, **keywords: Any) -> None:
        """`arg1` is as for COO, or `(data, indices, indptr)` with a block in each `data[k]`."""
        super().__init__(arg1, *arguments, **keywords)
        size = getattr(arg1, "blocksize", self._blocksize) if blocksize is None else blocksize
        size = as_shape(size)
        if len(size) != 2 or not all(size) or any(n % m for n, m in zip(self._shape, size)):
            raise ValueError(f"blocks of shape {size} do not tile shape {self._shape}")
        self._blocksize = size

    def _parse(
        self, given: Any, shape: Shape | None, dtype: DTypeLike | None, device: Device
    ) -> Sparse:
        if not isinstance(given, tuple) or is_shape(given) or len(given) != 3:
            return super()._parse(given, shape, dtype, device)
        data = values_of(given[0], dtype, device)
        if data.ndim != 3 or not all(data.shape[1:]):
            raise ValueError(f"data must have three axes, for its blocks, not shape {data.shape}")
        height, width = self._blocksize = data.shape[1:]
        grid = shape and tuple(n // m for n, m in zip(as_size(shape), self._blocksize))
        (blocks, _), grid = from_compressed(data[:, 0, 0], given[1], given[2], grid)
        data = data[: blocks.size]
        rows, columns = (
            x.astype(dtypes.int64)[:, None, None] for x in (blocks.rows, blocks.columns)
        )
        rows = rows * height + pt.arange(height, device=device)[:, None]
        columns = columns * width + pt.arange(width, device=device)
        coordinates = [pt.broadcast_to(x, data.shape).reshape(-1) for x in (rows, columns)]
        size = grid[0] * height, grid[1] * width
        return built("coo", size, from_coordinates(data.reshape(-1), coordinates, size)[0])

    def _like(self, entries: Entries) -> Any:
        return super()._like(entries).tobsr(self.blocksize)

    def transpose(self, axes: tuple[int, ...] | None = None, copy: bool = False) -> Any:
        """Return the transpose, whose blocks are transposed too."""
        return super().transpose(axes, copy).tobsr(self.blocksize[::-1])

    @property
    def blocksize(self) -> tuple[int, int]:
        """The shape of a block. It shrinks if `resize` cuts through blocks."""
        return as_size(tuple(map(math.gcd, self._blocksize, self._shape)))

    def _grid(self, pattern: Pattern) -> tuple[Pattern, Tensor]:
        """Where the blocks lie among blocks, and the block of each entry."""
        height, width = self.blocksize
        size = self._shape[0] // height, self._shape[1] // width
        keys = keys_of(size, pattern.rows // height, pattern.columns // width)
        keys, owners = pt.unique(keys, return_inverse=True)
        return Pattern.of_keys(size, keys), owners

    @property
    def indices(self) -> Tensor:
        """Each block's column, counted in blocks. A read-only copy."""
        return read_only(self._grid(self._entries.pattern)[0].columns)

    @property
    def indptr(self) -> Tensor:
        """Where each row of blocks starts in `data` and `indices`. A read-only copy."""
        return read_only(self._grid(self._entries.pattern)[0].indptr)

    @property  # type: ignore[misc]
    def data(self) -> Tensor:
        """The blocks that have entries, along a first axis. A read-only copy."""
        (pattern, data), (height, width) = self._entries.merged(), self.blocksize
        grid, owners = self._grid(pattern)
        places = (owners * height + pattern.rows % height) * width + pattern.columns % width
        blocks = scattered(data, places, grid.size * height * width)
        return read_only(blocks.reshape(grid.size, height, width))

    def get(self) -> Any:
        """Return a copy on the host, as SciPy's class of the same name."""
        return self.tocsr().get().tobsr(self.blocksize)


class dia_array(Diagonals, sparray):
    """A sparse array of diagonals. `(data, offsets)` puts `data[k, j]` in column j of each."""


class dia_matrix(spmatrix, Diagonals):
    """A sparse matrix of diagonals. It is built as a `dia_array` is."""


class bsr_array(Blocks, sparray):
    """A sparse array of dense blocks, whose shape is `blocksize`."""


class bsr_matrix(spmatrix, Blocks):
    """A sparse matrix of dense blocks. It is built as a `bsr_array` is."""


KINDS.update(dia=dia_array, bsr=bsr_array)
MATRIX_KINDS.update(dia=dia_matrix, bsr=bsr_matrix)
