"""The functions of `cupyx`, and those of `cupyx.scipy` that `pt.scipy` lacks."""

import contextlib
import math
import time
from typing import Any, NamedTuple

import numpy as np

import portable_tensor as pt

from ._memory import alloc_pinned_memory
from ._modules import Function

__all__ = ["empty_like_pinned", "empty_pinned", "rsqrt", "zeros_like_pinned", "zeros_pinned"]

_MOST_UNKNOWNS = 2**13


def rsqrt(x: Any, out: pt.Tensor | None = None) -> pt.Tensor:
    return pt.divide(1, pt.sqrt(x), out)


def zeros_pinned(shape: Any, dtype: Any = float, order: Any = "C") -> np.ndarray:
    memory = alloc_pinned_memory(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    memory.fill(0)
    return np.ndarray(shape, dtype, memory, order=order)


def zeros_like_pinned(a: Any, dtype: Any = None, order: str = "K", *, shape: Any = None) -> Any:
    order = "CF"[a.flags.fnc] if order in "KA" else order
    return zeros_pinned(a.shape if shape is None else shape, dtype or a.dtype, order)


empty_pinned, empty_like_pinned = zeros_pinned, zeros_like_pinned


class Timings(NamedTuple):
    """The seconds of each call until it returned, and in one row, until the device had finished."""

    name: str
    cpu_times: np.ndarray
    gpu_times: np.ndarray

    def to_str(self, show_gpu: bool = True) -> str:
        rows = [("CPU", self.cpu_times), ("GPU-0", self.gpu_times)][: 1 + show_gpu]
        cells = [f"{x}: {t.mean() * 1e6:9.3f} us +/- {t.std() * 1e6:6.3f}" for x, t in rows]
        return f"{self.name:<20}: " + "    ".join(cells)

    def __str__(self) -> str:
        return self.to_str()


def benchmark(
    func: Function,
    args: tuple[Any, ...] = (),
    kwargs: dict[str, Any] | None = None,
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
) -> Timings:
    """Time `n_repeat` calls of `func`, or as many as fit in `max_duration` seconds."""

    def timed() -> tuple[float, float]:
        start = time.perf_counter()
        _result = func(*args, **(kwargs or {}))  # Work whose result is dropped would never run.
        returned = time.perf_counter()
        pt.device().synchronize()
        return returned - start, time.perf_counter() - start

    for _ in range(n_warmup):
        timed()
    pt.device().synchronize()
    end, rows = time.perf_counter() + max_duration, [timed()]
    while len(rows) < n_repeat and time.perf_counter() < end:
        rows.append(timed())
    times = np.array(rows).T
    return Timings(name or getattr(func, "__name__", repr(func)), times[0], times[1:])


class Unused(contextlib.nullcontext[None], contextlib.ContextDecorator):
    """Stands for what we do without: NVTX's marks, FFT plans and the allocator of transfers."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__()

    clear = set_size = set_memsize = __init__


def entropy(pk: Any, qk: Any = None, base: float | None = None, axis: int = 0) -> pt.Tensor:
    """The entropy of the distribution `pk`, or its divergence from `qk`."""
    given = [pk] if qk is None else pt.broadcast_arrays(pk, qk)
    p, *q = [x / x.sum(axis, keepdims=True) for x in given]
    total = (pt.special.rel_entr(p, *q) if q else pt.special.entr(p)).sum(axis)
    return total if base is None else total / math.log(base)


def spsolve(A: Any, b: pt.Tensor) -> pt.Tensor:
    """Solve a sparse system as a dense one."""
    if A.shape[0] > _MOST_UNKNOWNS:
        raise NotImplementedError(f"spsolve takes {_MOST_UNKNOWNS} unknowns: use `cg` or `gmres`")
    return pt.linalg.solve(A.toarray(), b)
