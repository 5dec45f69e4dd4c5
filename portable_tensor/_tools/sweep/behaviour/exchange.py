"""Tensors that share their memory with pyopencl's arrays."""

from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

import portable_tensor as pt

from ..comparing import compare_bits, require
from ..kit import DType, Menu, Trial, dtypes

_LAYOUTS = ("C", "F", "offset", "strided")
_DTYPES = (dtypes.float32, dtypes.int8, dtypes.float16, dtypes.complex128)


def _check_shared(trial: Trial, dtype: DType, layout: str) -> None:
    values, new = trial.raw((9, 37), dtype), trial.raw((9, 37), dtype)

    def write_through_pyopencl(out: pt.Tensor) -> None:
        with pt.profile() as profile:
            again = pt.asarray(out.to_pyopencl(), copy=False)
        require(profile.launches + profile.bytes_to_host == 0, "sharing made a copy")
        compare_bits(again.numpy(), values)
        again[...] = new

    trial.expect_bits_written(write_through_pyopencl, layout, new, values)


def _check_other_queue(trial: Trial) -> None:
    """Neither side waits on the host, so only the queues' order makes the values right."""
    queue = cl.CommandQueue(trial.device.queue.context)
    values = trial.rng.integers(0, 100, 5000, np.int32)
    x = pt.asarray(values) + 1
    theirs: Any = pyopencl.array.empty(queue, x.shape, x.dtype)
    cl.enqueue_copy(queue, theirs.data, x.to_pyopencl(queue).data, byte_count=x.nbytes)
    del x  # its buffer must not be written again before that copy
    pt.zeros(5000, pt.int32)
    trial.expect(pt.asarray(theirs) + 1, values + 2)


def cases(menu: Menu) -> None:
    menu.cross("pyopencl", _check_shared, _DTYPES, _LAYOUTS)
    menu.cross("pyopencl-queue", _check_other_queue)
