"""CLBlast as a peer, on our own queue and buffers."""

import ctypes
from collections.abc import Callable
from ctypes import c_size_t, c_void_p
from typing import Any

import portable_tensor as pt

_ROW_MAJOR, _AS_STORED, _TRANSPOSED = 101, 111, 112


def _order(x: pt.Tensor) -> int:
    return _AS_STORED if x.strides[-1] == x.itemsize else _TRANSPOSED


def _operand(x: pt.Tensor) -> list[Any]:
    """Its buffer and offset, the step between its lines, and that between its matrices."""
    steps = [max(x.strides[-2:]), *x.strides[:-2]]
    return [c_void_p(x.buffer.int_ptr), c_size_t(0), *(c_size_t(n // x.itemsize) for n in steps)]


def product(a: pt.Tensor, b: pt.Tensor) -> Callable[[], pt.Tensor] | None:
    """`a @ b` for matrices, stacks of them, or a matrix and a vector, if CLBlast is installed."""
    try:
        library = ctypes.CDLL("libclblast.so.1")
    except OSError:
        return None
    letter, number = ("S", ctypes.c_float) if a.itemsize == 4 else ("D", ctypes.c_double)
    out = pt.zeros_like(a @ b)
    operands = [number(1), *_operand(a), *_operand(b), number(0), *_operand(out)]
    if b.ndim == 1:
        name, arguments = "gemv", [_order(a), *map(c_size_t, a.shape), *operands]
    else:
        name = "gemm" if a.ndim == 2 else "gemmStridedBatched"
        sizes = map(c_size_t, (*out.shape[-2:], a.shape[-1]))
        arguments = [_order(a), _order(b), *sizes, *operands, *map(c_size_t, a.shape[:-2])]
    routine, queue = getattr(library, f"CLBlast{letter}{name}"), c_void_p(a.device.queue.int_ptr)

    def multiply() -> pt.Tensor:
        if status := routine(_ROW_MAJOR, *arguments, ctypes.byref(queue), None):
            raise RuntimeError(f"CLBlast failed with status {status}")
        return out

    return multiply
