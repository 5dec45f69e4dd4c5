"""Lays out CuPy's modules. What needs CUDA itself is absent, as in a CuPy built without it."""

import functools
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import scipy
from . import _cuda_c, _cupyx, _devices, _memory, _rules, _streams
from ._modules import MODULES, Function, module

_memos: list[Any] = []


def memoize(for_each_device: bool = False) -> Function:
    """Make a decorator that keeps a function's results, by its arguments and perhaps the device."""

    def decorate(function: Function) -> Function:
        _memos.append(memo := functools.cache(lambda _, /, *a, **k: function(*a, **k)))
        return functools.wraps(function)(
            lambda *given, **named: memo(for_each_device and pt.device(), *given, **named)
        )

    return decorate


def clear_memo() -> None:
    """Forget all that `memoize` has kept."""
    for memo in _memos:
        memo.cache_clear()


def fuse(function: Function | None = None, *, kernel_name: str | None = None) -> Function:
    """`pt.fuse`, as a decorator with or without parentheses."""
    return pt.fuse if function is None else pt.fuse(function)


def is_available() -> bool:
    """Whether there is a usable device."""
    return bool(pt.devices())


def _chooser(ours: str, theirs: str) -> Function:
    def get_array_module(*args: Any) -> Any:
        """CuPy's module if any argument is on a device, and else the host's."""
        return __import__(theirs) if pt.get_array_module(*args) is np else MODULES[ours]

    return get_array_module


def _scatter(ufunc: Any) -> Function:
    return lambda a, slices, value: ufunc.at(a, _rules.wrapped_indices(a, slices), value)


_shared = [name for name in vars(pt)["__all__"] if name in vars(np) or name == "asnumpy"]
cupy = module(
    "cupy",
    SimpleNamespace(**{name: getattr(pt, name) for name in _shared}),
    np.exceptions,
    _cuda_c,
    RankWarning=np.exceptions.RankWarning,
    isscalar=np.isscalar,
    fromDlpack=pt.from_dlpack,
    memoize=memoize,
    clear_memo=clear_memo,
    fuse=fuse,
    is_available=is_available,
    get_array_module=_chooser("cupy", "numpy"),
    get_default_memory_pool=functools.cache(_memory.MemoryPool),
    get_default_pinned_memory_pool=functools.cache(_memory.PinnedMemoryPool),
)
module("cupy.exceptions", np.exceptions, RankWarning=np.exceptions.RankWarning)
_inner = ("lib.stride_tricks", "polynomial.polynomial", "polynomial.polyutils")
for _name in ("fft", "linalg", "polynomial", "random", "testing", *_inner):
    module(f"cupy.{_name}", attrgetter(_name)(pt))
module("cupy.testing", assert_warns=np.testing.assert_warns)
module("cupy.fft.config", get_plan_cache=_cupyx.Unused, clear_plan_cache=_cupyx.Unused)

module("cupy.cuda.device", Device=_devices.Device, get_device_id=_devices.getDevice)
module("cupy.cuda.runtime", _devices, CUDARuntimeError=pt.DeviceError, is_hip=False)
module("cupy.cuda.runtime", driverGetVersion=_devices.runtimeGetVersion)
module("cupy.cuda.compiler", CompileException=_cuda_c.CompileException)
module("cupy.cuda.stream", _streams)
module("cupy.cuda.memory", _memory, OutOfMemoryError=MemoryError, malloc_managed=_memory.alloc)
module("cupy.cuda.pinned_memory", _memory)
module("cupy.cuda", nccl=SimpleNamespace(available=False))
module("cupy.cuda", set_pinned_memory_allocator=_cupyx.Unused)
module("cupy.cuda.nvtx", available=False, RangePush=_cupyx.Unused, RangePop=_cupyx.Unused)
module("cupy.cuda.texture")  # Libraries import it whether or not they go on to use it.
module("cupy.cuda", _streams, cupy.cuda.device, cupy.cuda.memory, is_available=is_available)

# These are private, but libraries that began as parts of CuPy use them.
module("cupy._util", memoize=memoize)
module("cupy._core", _cuda_c, elementwise_copy=lambda x, out: pt.copyto(out, x, "unsafe"))
module("cupy._core._scalar", get_typename=lambda x: _cuda_c.elementwise.WORDS[np.dtype(x)])
module("cupy._core.internal")

module("cupyx", _cupyx, scatter_add=_scatter(pt.add))
module("cupyx", scatter_max=_scatter(pt.maximum), scatter_min=_scatter(pt.minimum))
module("cupyx.profiler", benchmark=_cupyx.benchmark, time_range=_cupyx.Unused)
module("cupyx.scipy", get_array_module=_chooser("cupyx.scipy", "scipy"))
for _name in (*scipy.__all__, "signal.windows", "sparse.linalg", "spatial.distance"):
    module(f"cupyx.scipy.{_name}", attrgetter(_name)(scipy))
module("cupyx.scipy.fft", get_fft_plan=_cupyx.Unused)
module("cupyx.scipy.fft", **{x: vars(pt.fft)[x] for x in ("__ua_domain__", "__ua_function__")})
module("cupyx.scipy.fftpack", get_fft_plan=_cupyx.Unused)
module("cupyx.scipy.sparse.linalg", spsolve=_cupyx.spsolve)
module("cupyx.scipy.stats", entropy=_cupyx.entropy)

_rules.take_effect()
