"""What users of Kaldi, Eigen and Caffe rely on. The sample has these whole."""

import itertools
from typing import Any

import numpy as np
import pyopencl as cl

import portable_tensor as pt

from ...reference import patches as reference
from ..comparing import compare_bits, require
from ..kit import INDEX_DTYPES, REALS, DType, Menu, Trial, dtypes

_PAIR = np.dtype([("first", np.int32), ("second", np.int32)])


def device_arrays(trial: Trial, element: Any, order: Any) -> None:
    """Kaldi's CuArray."""
    dtype = _PAIR if isinstance(element, str) else element
    value = np.array((7, -9) if dtype.names else 7, dtype)
    shapes = [(0,), (1,), (8,), (27,), (64,), (3, 9)]
    with pt.profile() as profile:
        for debug_strides, shape in itertools.product((False, True), shapes):
            with pt.options(debug_strides=debug_strides):
                host = trial.raw(shape, dtype)
                if dtype.kind == "f" and host.size:
                    host.view(np.uint8).flat[1 : dtype.itemsize] = 0xFF  # a NaN with a payload
                host = np.asarray(host, order=order)
                x = pt.asarray(host)
                compare_bits(x.numpy(), host)
                compare_bits(x.numpy(out=np.empty_like(host)), host)
                for old_length, source in ((0, host), (5, x)):
                    y = pt.zeros(old_length, dtype)
                    y.copy_from(source)
                    compare_bits(y.numpy(), host)
                for new_shape in (shape, (shape[0] + 3,)):
                    x.reset(new_shape)
                    compare_bits(x.numpy(), np.zeros(new_shape, dtype))
                    x.fill(value)
                    compare_bits(x.numpy(), np.full(new_shape, value))
    require("fill" in str(profile) and profile.bytes_to_host, f"the profile is:\n{profile}")
    trial.printout = str(profile)


def eigen_patches(trial: Trial, dtype: DType, order: Any) -> None:
    """Eigen's extract_patches, also over a caller's buffer."""
    host = np.asarray(trial.values((2, 3, 5, 7), dtype), order=order)
    queue, offset = trial.device.queue, 3 * dtype.itemsize
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, offset + host.nbytes)
    cl.enqueue_copy(queue, buffer, host.ravel(order), dst_offset=offset)
    where: Any = {"device": trial.device, "offset": offset, "order": order}
    viewed = pt.from_buffer(buffer, host.shape, dtype, **where)
    for patch in ((1, 1, 1, 1), (2, 3, 5, 7), (1, 2, 2, 1), (1, 2, 3, 5)):
        expected = reference.extract_patches(host, patch, order)
        patches = pt.extract_patches(pt.asarray(host), patch, order=order)
        require(patches.flags[f"{order}_CONTIGUOUS"], f"strides {patches.strides} are not {order}")
        compare_bits(patches.numpy(), expected)
        out = pt.empty(expected.shape, dtype, order=order)
        pt.extract_patches(viewed, patch, order=order, out=out)
        compare_bits(out.numpy(), expected)


def caffe_im2col(trial: Trial, dtype: DType, order: Any) -> None:
    """Caffe's im2col: on grids that are too small, and an image at a time."""
    host = np.asarray(trial.values((5, 500, 10, 10), dtype), order=order)
    expected = reference.im2col(host, (3, 3), (2, 2), (0, 0), (1, 1))
    x = pt.asarray(host)
    compare_bits(pt.nn.im2col(x, 3, stride=2).numpy(), expected)
    full_grid = 5 * 500 * 4 * 4 // 256
    for shortfall in range(2, 9):
        with pt.options(max_groups=full_grid // shortfall):
            compare_bits(pt.nn.im2col(x, 3, stride=2).numpy(), expected)
    y = pt.empty((5, 4500, 4, 4), dtype, order=order)
    for n in range(5):
        pt.nn.im2col(x[n : n + 1], 3, stride=2, out=y[n : n + 1])
    compare_bits(y.numpy(), expected)


def cases(menu: Menu) -> None:
    for order, index in itertools.product("CF", INDEX_DTYPES):
        for element in (*REALS, dtypes.int32, "pair"):
            menu.add("device-arrays", device_arrays, element, order, index=index)
        for dtype in REALS:
            menu.add("patches", eigen_patches, dtype, order, index=index)
            menu.add("im2col", caffe_im2col, dtype, order, index=index, is_large=True)
