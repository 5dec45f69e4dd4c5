"""What a case works with: seeded values, operands in a given layout, and checked outputs."""

import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt

from ..._core import DType, Shape
from ..reference import Array
from .comparing import Mismatch, bytes_of, compare, compare_bits, require, sum_tolerance, widened

# "mixed" alternates C and F between an operation's operands.
LAYOUTS = ("C", "F", "offset", "pitched", "strided", "mixed")

View = Callable[[Any], Any]


def _embedding(shape: Shape, layout: str) -> tuple[Shape, View]:
    """The shape of a C-ordered parent, and the function that cuts `shape` in `layout` from it."""
    if layout == "F":
        return shape[::-1], lambda parent: parent.T
    if layout == "offset":  # contiguous, but off every vector boundary
        return (math.prod(shape) + 2,), lambda parent: parent[1:-1].reshape(shape)
    if layout == "pitched" and shape:  # rows that start on vector boundaries, with gaps between
        pitch = shape[-1] // 16 * 16 + 32
        return (*shape[:-1], pitch), lambda parent: parent[..., 16 : 16 + shape[-1]]
    if layout == "strided" and shape:
        steps = tuple(np.s_[1::2] if axis % 2 else np.s_[-2::-2] for axis in range(len(shape)))
        return tuple(2 * extent + 1 for extent in shape), lambda parent: parent[steps]
    return shape, lambda parent: parent


class Trial:
    def __init__(self, device: pt.Device, case_id: str) -> None:
        self.device = device
        self.rng = np.random.default_rng(zlib.crc32(case_id.encode()))
        self.printout = ""  # shown in a verbose report
        self._mixed_operands = 0

    def values(self, shape: Shape, dtype: DType, centre: float = 0) -> Array:
        """Normal floats around `centre`, or integers from the dtype's whole range."""
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype.kind in "iu":
            return self.raw(shape, dtype)
        values = self.rng.normal(centre, 1, shape)
        if dtype.kind == "c":
            values = values + 1j * self.rng.normal(0, 1, shape)
        return np.asarray(values, dtype)

    def whole(self, shape: Shape, dtype: DType, most: int = 1) -> Array:
        """Small whole numbers, so that no order of summing rounds."""
        real, imaginary = self.rng.integers(-most, most + 1, (2, *shape))
        return (real + 1j * imaginary if dtype.kind == "c" else real).astype(dtype)

    def raw(self, shape: Shape, dtype: DType) -> Array:
        """Random bytes."""
        stored = bytearray(self.rng.bytes(math.prod(shape) * dtype.itemsize))
        return np.frombuffer(stored, dtype).reshape(shape)

    def _embed(self, shape: Shape, dtype: DType, layout: str) -> tuple[Array, View]:
        if layout == "mixed":
            self._mixed_operands += 1
            layout = "CF"[self._mixed_operands % 2]
        parent_shape, view = _embedding(shape, layout)
        parent = np.empty(parent_shape, dtype)
        bytes_of(parent)[...] = 0xFF  # NaN, so that a stray read spoils the result
        return parent, view

    def operand(self, values: Array, layout: str) -> pt.Tensor:
        """`values` on the device. NumPy lays them out, so no kernel takes part."""
        parent, view = self._embed(values.shape, values.dtype, layout)
        bytes_of(view(parent))[...] = bytes_of(values)
        return view(pt.asarray(parent))

    def pair(self, shape: Shape, dtype: DType, layout: str) -> tuple[Array, pt.Tensor]:
        """New values, on the host and as an operand."""
        values = self.values(shape, dtype)
        return values, self.operand(values, layout)

    def written(self, write: View, shape: Shape, dtype: DType, layout: str, old: Any = None) -> Any:
        """What `write` puts in a poisoned output. The elements around it must stay as they were."""
        parent, view = self._embed(shape, dtype, layout)
        if old is not None:
            view(parent)[...] = old
        on_device = pt.asarray(parent)
        write(view(on_device))
        after = on_device.numpy()
        bytes_of(view(parent))[...] = bytes_of(view(after))
        compare_bits(after, parent, "elements around the output")
        return view(after)

    def expect(
        self, result: pt.Tensor, expected: Any, tolerance: Any = 0.0, dtype: DType | None = None
    ) -> None:
        """`result` has the values of `expected`, and its dtype unless `dtype` is given."""
        dtype = np.asarray(expected).dtype if dtype is None else dtype
        require(result.dtype == dtype, f"dtype {result.dtype}, expected {dtype}")
        compare(result.numpy(), expected, tolerance)

    def expect_all(self, results: Any, expected: Any) -> None:
        require(len(results) == len(expected), f"{len(results)} results, expected {len(expected)}")
        for result, each in zip(results, expected):
            self.expect(result, each)

    def expect_product(self, result: pt.Tensor, a: Array, b: Array) -> None:
        tolerance = sum_tolerance(a.dtype, a.shape[-1], np.abs(a) @ np.abs(b))
        self.expect(result, widened(a) @ widened(b), tolerance, a.dtype)

    def expect_written(
        self,
        write: View,
        layout: str,
        expected: Any,
        tolerance: Any = 0.0,
        dtype: DType | None = None,
        old: Any = None,
    ) -> None:
        """As `expect`, for what is `written`."""
        dtype = expected.dtype if dtype is None else dtype
        compare(self.written(write, np.shape(expected), dtype, layout, old), expected, tolerance)

    def expect_bits_written(self, write: View, layout: str, expected: Any, old: Any = None) -> None:
        compare_bits(self.written(write, expected.shape, expected.dtype, layout, old), expected)

    def expect_error(self, error: type[Exception], action: Callable[[], object]) -> str:
        """Returns the message."""
        try:
            action()
        except error as raised:
            return str(raised)
        raise Mismatch(f"expected {error.__name__}, but nothing was raised")
