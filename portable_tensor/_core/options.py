"""Settings that hold inside a `with pt.options(...)` block."""

import dataclasses
import operator
import os
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .dtypes import DType, float32, float64, int32, int64
from .thread_variable import ThreadVariable, holding

_PRECISIONS = ("highest", "tf32x3", "tf32")
_UNCHANGED: Any = dataclasses.MISSING


class Options(NamedTuple):
    """Part of every plan's key."""

    index_dtype: DType | None = None
    max_groups: int | None = None
    debug_strides: bool = False
    implicit_download: bool = True
    matmul_precision: str = "highest"
    fuse: bool = True
    default_float: DType = float64
    # Not public: a tile of devices.toml, for the GPU products that it can compute.
    forced_tile: Hashable = None
    # Not public: the CPU's product packs its operands however small they are.
    always_packs: bool = False


def _as_default_float(given: Any, name: str) -> DType:
    with suppress(TypeError, ValueError, SyntaxError):  # NumPy raises all three for unknown dtypes
        if given is not None and (dtype := np.dtype(given)) in (float32, float64):
            return dtype
    raise ValueError(f"{name} must be float32 or float64, not {given!r}")


_DEFAULT = Options(
    fuse=os.environ.get("PORTABLE_TENSOR_FUSE", "").strip() != "0",
    default_float=_as_default_float(
        os.environ.get("PORTABLE_TENSOR_DEFAULT_FLOAT", "").strip() or float64,
        "PORTABLE_TENSOR_DEFAULT_FLOAT",
    ),
)
_current = ThreadVariable("options", _DEFAULT)


def current_options() -> Options:
    return _current.get()


@contextmanager
def options(
    *,
    index_dtype: DTypeLike | None = _UNCHANGED,
    max_groups: int | None = _UNCHANGED,
    debug_strides: bool = _UNCHANGED,
    implicit_download: bool = _UNCHANGED,
    matmul_precision: str = _UNCHANGED,
    fuse: bool = _UNCHANGED,
    default_float: DTypeLike = _UNCHANGED,
) -> Iterator[None]:
    """Change settings for this thread or task, inside a `with` block. Blocks nest.

    index_dtype: int32 or int64 for the kernels' index arithmetic. None, the default, takes the
        narrowest that holds every offset.
    max_groups: the most work-groups that an element-wise, patch or random kernel launches.
    debug_strides: give new matrices odd row pitches, to expose code that assumes contiguity.
    implicit_download: with False, `np.asarray(x)` raises; `x.numpy()` still works.
    matmul_precision: the least precision that float32 products may use: "highest" (true
        float32), "tf32x3" or "tf32".
    fuse: with False, each operation is launched at its call, in a kernel of its own.
    default_float: with float32, a float64 that nobody asked for becomes float32, as that of
        `zeros(3)` or of a quotient of integers. `dtype=float64` and float64 operands still give
        float64. The variable PORTABLE_TENSOR_DEFAULT_FLOAT sets it for the whole process.
    """
    changes = {name: value for name, value in {**locals()}.items() if value is not _UNCHANGED}
    if changes.get("index_dtype") is not None:
        changes["index_dtype"] = np.dtype(changes["index_dtype"])
        if changes["index_dtype"] not in (int32, int64):
            raise ValueError(f"index_dtype must be int32 or int64, not {changes['index_dtype']}")
    if changes.get("max_groups") is not None:
        changes["max_groups"] = operator.index(changes["max_groups"])
        if changes["max_groups"] < 1:
            raise ValueError(f"max_groups must be at least 1, not {max_groups}")
    if changes.get("matmul_precision", "highest") not in _PRECISIONS:
        raise ValueError(f"matmul_precision must be one of {_PRECISIONS}, not {matmul_precision!r}")
    if "default_float" in changes:
        changes["default_float"] = _as_default_float(default_float, "default_float")
    with changed_options(**changes):
        yield


def changed_options(**changes: Any) -> AbstractContextManager[None]:
    return holding(_current, _current.get()._replace(**changes))
