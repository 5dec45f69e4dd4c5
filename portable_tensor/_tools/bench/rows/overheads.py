"""What an operation costs apart from its kernel: small launches, and transfers."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import array_peer, has_room, normal, our_runner, unless_equal
from ..timing import Contest, Runner


def _adds(x: Any) -> Any:
    """Each sum feeds the next, so that none can be skipped or shared."""
    total = x
    for _ in range(1000):
        total = total + x
    return total


def _small_adds(fuses: bool, device: pt.Device) -> Contest:
    import pyopencl.array
    import pyopencl.tools

    a = normal((1024,))
    rivals = array_peer(device, _adds, a) if peers.cupy_on(device) else {}
    # At its best: with a pool, which it does not use unasked.
    pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(device.queue))
    theirs = pyopencl.array.to_device(device.queue, a, allocator=pool)
    with warnings.catch_warnings(action="ignore", category=pyopencl.CompilerWarning):
        theirs + theirs
    rivals["pyopencl.array"] = Runner(lambda: _adds(theirs), device.synchronize)

    def unfused(x: pt.Tensor) -> pt.Tensor:
        with pt.options(fuse=False):
            return _adds(x)

    ours = our_runner(device, _adds if fuses else unfused, a)
    return Contest(ours, unless_equal(_adds(a)), 1, "thousand/s", rivals)


def _upload(nbytes: int, device: pt.Device) -> Contest:
    a = np.arange(nbytes // 4, dtype=np.int32)
    rivals = {"NumPy's copy": Runner(a.copy)}
    if cupy := peers.cupy_on(device):
        rivals = {"CuPy": Runner(lambda: cupy.asarray(a), cupy.cuda.Device().synchronize)}
    ours = Runner(lambda: pt.asarray(a, device=device), device.synchronize)
    return Contest(ours, unless_equal(a), nbytes / 1e9, "GB/s", rivals)


def _download(nbytes: int, device: pt.Device) -> Contest:
    a = np.arange(nbytes // 4, dtype=np.int32)
    download = (lambda x: x.get()) if peers.cupy_on(device) else np.copy
    return Contest(
        our_runner(device, pt.Tensor.numpy, a),
        lambda result: 0 if np.array_equal(result, a) else np.inf,
        nbytes / 1e9,
        "GB/s",
        array_peer(device, download, a, names=("NumPy's copy", "CuPy")),
    )


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    nbytes, size = (2**30, "1 GiB") if has_room(device) else (2**26, "64 MiB")
    return {
        "1000 small adds": functools.partial(_small_adds, False),
        "1000 small adds, fused": functools.partial(_small_adds, True),
        f"upload {size}": functools.partial(_upload, nbytes),
        f"download {size}": functools.partial(_download, nbytes),
    }
