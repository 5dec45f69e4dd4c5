"""Uploads, downloads and mirrors."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import portable_tensor as pt

from ..comparing import bytes_of, compare_bits
from ..kit import LAYOUTS, Array, DType, Menu, Trial, dtypes

# Around each change of method: queued from a copy, direct, and staged in whole and broken pieces.
_BYTES = (1, 2**16, 2**16 + 1, 12 * 2**20 - 1, 12 * 2**20, 41 * 2**20 + 3)


def _mapped(values: Array, folder: Path) -> Array:
    np.save(folder / "values.npy", values)
    return np.load(folder / "values.npy", mmap_mode="r")


_HOST_ARRAYS: dict[str, Callable[[Array, Path], Array]] = {
    "swapped": lambda x, _: x.astype(x.dtype.newbyteorder()),
    "unaligned": lambda x, _: np.ndarray(x.shape, x.dtype, bytearray(b"\0" + x.tobytes()), 1),
    "read-only": lambda x, _: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "mapped": _mapped,
}


def _check_host_array(trial: Trial, kind: str, dtype: DType) -> None:
    """Every way that an array gets to the device, and back where it can be written."""
    for shape in ((7, 5), (301, 223)):
        values = trial.values(shape, dtype)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            array = _HOST_ARRAYS[kind](values, Path(folder))
            for part in (np.asanyarray, np.transpose, lambda x: x[::-2, 1:]):
                compare_bits(pt.asarray(part(array)).numpy(), part(values))
            target = pt.empty(shape, dtype)
            target[...] = array
            compare_bits(target.numpy(), values)
            compare_bits((target == array).numpy(), np.full(shape, True))
            if array.flags.writeable and array.dtype.isnative:
                compare_bits(pt.asarray(values[::-1]).numpy(out=array), values[::-1])


def _check_round_trip(trial: Trial, nbytes: int) -> None:
    """Kernels check the upload and feed the download, so that two faults cannot cancel out."""
    values = trial.raw((nbytes,), dtypes.uint8)
    source = values.copy()
    x = pt.asarray(source)
    source[:] = 0  # the upload has a copy
    compare_bits(x[::-4099].numpy(), values[::-4099])
    compare_bits((~x).numpy(), ~values)
    around = np.zeros(nbytes + 1, np.uint8)
    x[1:].numpy(out=around[1:-1])
    compare_bits(around, np.r_[np.uint8(0), values[1:], np.uint8(0)])


def _check_download(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.raw((37, 50), dtype)
    x = trial.operand(values, layout)
    compare_bits(x.numpy(), values)
    gapped = np.zeros((37, 100), dtype)
    for out in (np.empty_like(values), np.empty_like(values, order="F"), gapped[::-1, ::2]):
        compare_bits(x.numpy(out=out), values)
    compare_bits(gapped[:, 1::2], np.zeros_like(values))


def _check_mirror(trial: Trial, dtype: DType, order: str) -> None:
    for shape, debug_strides in (((517, 117), False), ((5, 6), True), ((0, 3), False)):
        with pt.options(debug_strides=debug_strides):
            mirror = pt.Mirror(shape, dtype, order=order)
        tensor, values = mirror.tensor, trial.raw(shape, dtype)
        assert tensor is not None
        compare_bits(mirror.host, np.zeros(shape, dtype))
        compare_bits(tensor.numpy(), np.zeros(shape, dtype))
        mirror.host = values
        mirror.sync_device()
        tensor[...] = tensor[::-1]
        mirror.sync_host()
        compare_bits(mirror.host, values[::-1])
        earlier = tensor.copy()
        bytes_of(mirror.host)[...] = 0  # must not reach the copy, which may still be queued
        mirror.sync_device()
        compare_bits(earlier.numpy(), values[::-1])
        compare_bits(tensor.copy().numpy(), np.zeros(shape, dtype))


def cases(menu: Menu) -> None:
    every, kinds = dtypes.NUMERIC, list(_HOST_ARRAYS)
    menu.cross("upload", _check_host_array, kinds, every, sample=len(kinds))
    menu.cross("download", _check_download, every, LAYOUTS[:-1])
    menu.cross("mirror", _check_mirror, every, ["C", "F"])
    for nbytes in _BYTES if menu.full else _BYTES[1::4]:
        menu.add("round-trip", _check_round_trip, nbytes, is_large=nbytes > 2**20)
