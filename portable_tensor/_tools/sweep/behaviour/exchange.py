"""Tensors that pass through DLPack, pyopencl, pickles and NumPy's files and functions."""

import io
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

import portable_tensor as pt

from ..comparing import compare, compare_bits, require
from ..kit import DType, Menu, Trial, dtypes

_LAYOUTS = ("C", "F", "offset", "strided")
_DTYPES = (dtypes.float32, dtypes.int8, dtypes.float16, dtypes.complex128)


def _through_file(save: Callable[..., None], x: pt.Tensor) -> Any:
    file = io.BytesIO()
    save(file, x)
    file.seek(0)
    return pt.load(file)


_ROUND_TRIPS: dict[str, Callable[[pt.Tensor], pt.Tensor]] = {
    "dlpack": lambda x: pt.from_dlpack(np.from_dlpack(x)[::-1])[::-1],
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "save": lambda x: _through_file(pt.save, x),
    "savez": lambda x: _through_file(pt.savez, x)["arr_0"],
    "asnumpy": lambda x: pt.asarray(pt.asnumpy(x, order="F")),
}


def _check_round_trip(name: str, trial: Trial, dtype: DType, layout: str) -> None:
    for shape in ((9, 37), (0, 3), (1,)):
        values = trial.raw(shape, dtype)
        x = trial.operand(values, layout)
        result = _ROUND_TRIPS[name](x)
        require(result.device is x.device, f"the tensor came back on {result.device}")
        require(not pt.shares_memory(x, result), "the copy shares its source's memory")
        compare_bits(result.numpy(), values)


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


def _check_printing(trial: Trial, dtype: DType, layout: str) -> None:
    values, x = trial.pair((9, 3, 50), dtype, layout)
    with pt.profile() as profile:
        text = str(x)
    require(text == str(values), f"printed {text}, expected {values}")
    most = 6 * 3 * 6 * dtype.itemsize
    require(profile.bytes_to_host <= most, f"printing downloaded {profile.bytes_to_host} bytes")


def _check_numpy_calls(trial: Trial, layout: str) -> None:
    values = trial.rng.integers(-4, 5, (6, 37)).astype(np.float32)
    calls: list[Callable[[Any], Any]] = [
        lambda x: np.sum(a=x, axis=1),
        lambda x: np.maximum.reduce(x),
        lambda x: np.subtract.outer(x[0], values[:, 0]),
        lambda x: np.negative(x, out=np.ones_like(x), where=x > 0),
        lambda x: np.zeros(3, np.float32, like=x),
    ]
    x = trial.operand(values, layout)
    for call in calls:
        with pt.options(implicit_download=False):
            result = call(x)
        compare(result.numpy(), call(values))


def cases(menu: Menu) -> None:
    for name in _ROUND_TRIPS:
        menu.cross(name, partial(_check_round_trip, name), _DTYPES, _LAYOUTS)
    menu.cross("pyopencl", _check_shared, _DTYPES, _LAYOUTS)
    menu.cross("pyopencl-queue", _check_other_queue)
    menu.cross("printing", _check_printing, _DTYPES, _LAYOUTS)
    menu.cross("numpy", _check_numpy_calls, _LAYOUTS)
