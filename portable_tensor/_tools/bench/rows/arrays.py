"""Work that memory limits, selections and scatters, small launches, and transfers."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pyopencl.array
import pyopencl.tools

import portable_tensor as pt

from .. import peers, runners
from ..runners import Array, Contest, Job, Runner, Workloads, normal, our_runner, unless_equal


def _streamed(function: Job, operands: int, side: int) -> Contest:
    arrays = [normal((side, side), seed) for seed in range(operands)]
    expected = function(*arrays)
    nbytes = sum(array.nbytes for array in (*arrays, expected))
    return runners.contest(function, arrays, unless_equal(expected), nbytes / 1e9, "GB/s")


def _sum(axis: int | None, side: int) -> Contest:
    a = normal((side, side)) + np.float32(1)

    def error(result: pt.Tensor) -> float:
        return np.max(np.abs(result.numpy() / a.sum(axis, np.float64) - 1)) / 1e-6

    return runners.contest(lambda x: x.sum(axis), [a], error, a.nbytes / 1e9, "GB/s")


def _cumulative_sum(shape: tuple[int, ...], axis: int | None) -> Contest:
    a = normal(shape)

    def error(result: pt.Tensor) -> float:
        """A unit in the last place of the largest sum is allowed."""
        expected = np.cumsum(a, axis, np.float64)
        allowed = np.finfo(a.dtype).eps * np.abs(expected).max()
        expected -= result.numpy()
        return np.abs(expected, out=expected).max() / allowed

    return runners.contest(lambda x: x.cumsum(axis), [a], error, 2 * a.nbytes / 1e9, "GB/s")


def _exact(function: Job, *arrays: Array) -> Contest:
    """The rate counts the elements of the last array."""
    error = unless_equal(function(*arrays))
    return runners.contest(function, arrays, error, arrays[-1].size / 1e6, "million/s")


def _assigning(count: int) -> Contest:
    def assigned(indices: Any, values: Any) -> Any:
        result = np.empty_like(values)
        result[indices] = values
        return result

    return _exact(assigned, np.random.default_rng(0).permutation(count), normal((count,)))


def _adding_at(count: int) -> Contest:
    def totals(start: Any, indices: Any, values: Any) -> Any:
        np.add.at(result := start.copy(), indices, values)
        return result

    indices = np.random.default_rng(0).integers(0, 1000, count)
    whole = normal((count,)).round()  # so that the order of the sums does not matter
    return _exact(totals, np.zeros(1000, whole.dtype), indices, whole)


def _argsort(*shape: int) -> Contest:
    a, stable = normal(shape), partial(np.argsort, kind="stable")
    ours, error = our_runner(pt.argsort, a), unless_equal(stable(a))
    return Contest(ours, error, a.size / 1e6, "million/s", runners.array_peer(stable, a))


def _adds(x: Any) -> Any:
    """Each sum feeds the next, so that none can be skipped or shared."""
    total = x
    for _ in range(1000):
        total = total + x
    return total


def _small_adds(fuses: bool) -> Contest:
    a, device = normal((1024,)), pt.device()
    rivals = runners.array_peer(_adds, a) if peers.cupy() else {}
    # At its best: with a pool, which it does not use unasked.
    pool = pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(device.queue))
    theirs = pyopencl.array.to_device(device.queue, a, allocator=pool)
    with warnings.catch_warnings(action="ignore", category=pyopencl.CompilerWarning):
        theirs + theirs
    rivals["pyopencl.array"] = Runner(lambda: _adds(theirs), device.synchronize)

    def unfused(x: pt.Tensor) -> pt.Tensor:
        with pt.options(fuse=False):
            return _adds(x)

    ours = our_runner(_adds if fuses else unfused, a)
    return Contest(ours, unless_equal(_adds(a)), 1, "thousand/s", rivals)


def _transfer(count: int, is_upload: bool) -> Contest:
    a, cupy, names = np.arange(count, dtype=np.int32), peers.cupy(), ("NumPy's copy", "CuPy")
    if is_upload:
        ours = our_runner(lambda: pt.asarray(a))
        rivals = runners.array_peer(partial(cupy.asarray, a) if cupy else a.copy, names=names)
    else:
        ours = our_runner(pt.Tensor.numpy, a)
        rivals = runners.array_peer((lambda x: x.get()) if cupy else np.copy, a, names=names)
    return Contest(ours, unless_equal(a), a.nbytes / 1e9, "GB/s", rivals)


def workloads_for(device: pt.Device) -> Workloads:
    power, size = (28, "1 GiB") if runners.has_room(device) else (24, "64 MiB")
    side, many = 2 ** (power // 2), (2**24,)
    square = f"{side}x{side}"
    return {
        f"copy {square}": partial(_streamed, lambda x: x.copy(), 1, side),
        f"add {square}": partial(_streamed, lambda x, y: x + y, 2, side),
        f"sum {square}": partial(_sum, None, side),
        f"sum axis 0 {square}": partial(_sum, 0, side),
        f"sum axis 1 {square}": partial(_sum, 1, side),
        f"argmax axis 0 {square}": partial(_streamed, lambda x: x.argmax(0), 1, side),
        f"argmax axis 1 {square}": partial(_streamed, lambda x: x.argmax(1), 1, side),
        f"transposed copy {square}": partial(_streamed, lambda x: x.T.copy("C"), 1, side),
        "1000 small adds": partial(_small_adds, False),
        "1000 small adds, fused": partial(_small_adds, True),
        f"upload {size}": partial(_transfer, 2**power, True),
        f"download {size}": partial(_transfer, 2**power, False),
        f"cumulative sum 2^{power}": partial(_cumulative_sum, (2**power,), None),
        f"cumulative sum {square}, axis 0": partial(_cumulative_sum, (side, side), 0),
        "boolean mask 2^24": lambda: _exact(lambda x, b: x[b], normal(many), normal(many, 1) > 0),
        "searchsorted 2^22 in 2^16": lambda: _exact(
            lambda table, x: table.searchsorted(x), np.sort(normal((2**16,), 1)), normal((2**22,))
        ),
        "histogram 2^24 in 100 bins": lambda: _exact(
            lambda x: np.histogram(x, 100, (-4, 4))[0], normal(many)
        ),
        "assignment by 2^24 indices": partial(_assigning, 2**24),
        "add.at 2^24 in 1000": partial(_adding_at, 2**24),
        "stable argsort 2^24": partial(_argsort, 2**24),
        "stable argsort 65536x64": partial(_argsort, 65536, 64),
    }
