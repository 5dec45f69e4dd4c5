"""The cosine and sine transforms of types 1 to 4, with the arguments of `scipy.fft`.

`n`, `s` and `norm` are as for `fft`. `orthogonalize`, which by default goes with `norm="ortho"`,
weights the end terms so that the transform's matrix is orthogonal. `overwrite_x` and `workers` have
no effect.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from .._core import dtypes
from .._core.layout import ShapeLike, as_extents
from .._core.promotion import inexact_dtype
from .._numpy.arrays.padding import pad
from .._numpy.base.apply import Operand
from .._numpy.base.copies import aligned, as_operand, astype, copy
from .._numpy.base.tensor import Tensor
from ._along_axes import Norm
from ._cosine_types import Variant, along_last_axis, period_of

__all__ = ["dct", "dctn", "dst", "dstn", "idct", "idctn", "idst", "idstn"]

_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}
_FORWARD_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


def _along_one_axis(name: str, summary: str) -> Callable[..., Tensor]:
    def transform(
        x: Operand,
        type: int = 2,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Tensor:
        if n is not None and operator.index(n) < 1:
            raise ValueError(f"{name} needs at least one point, not {n}")
        return _transformed(name, x, type, n, operator.index(axis), norm, orthogonalize)

    return named(transform, name, summary)


def _along_many_axes(name: str, summary: str) -> Callable[..., Tensor]:
    def transform(
        x: Operand,
        type: int = 2,
        s: ShapeLike | None = None,
        axes: int | Sequence[int] | None = None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        orthogonalize: bool | None = None,
    ) -> Tensor:
        return _transformed(name, x, type, s, axes, norm, orthogonalize)

    return named(transform, name, summary)


def named(function: Any, name: str, summary: str) -> Callable[..., Tensor]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return function


dct = _along_one_axis("dct", "Return the discrete cosine transform of `n` points along `axis`.")
dst = _along_one_axis("dst", "Return the discrete sine transform of `n` points along `axis`.")
idct = _along_one_axis("idct", "Return the inverse of `dct` of the same `type`.")
idst = _along_one_axis("idst", "Return the inverse of `dst` of the same `type`.")
dctn = _along_many_axes("dctn", "Return `dct` along `axes`: by default the last `len(s)`, or all.")
dstn = _along_many_axes("dstn", "Return `dst` along `axes`: by default the last `len(s)`, or all.")
idctn = _along_many_axes("idctn", "Return the inverse of `dctn` of the same `type`.")
idstn = _along_many_axes("idstn", "Return the inverse of `dstn` of the same `type`.")


def _lengths_by_axis(
    name: str, x: Tensor, s: ShapeLike | None, axes: int | Sequence[int] | None
) -> dict[int, int]:
    given = None if s is None else as_extents(s)
    if axes is None:
        axes = range(-len(x.shape if given is None else given), 0)
    axes = normalize_axis_tuple(axes, x.ndim)
    if given is not None and len(given) != len(axes):
        raise ValueError(f"{name} needs one length for each of axes {axes}, not {given}")
    return {axis: x.shape[axis] if n == -1 else n for axis, n in zip(axes, given or [-1] * x.ndim)}


def _transformed(
    name: str,
    x: Operand,
    kind: int,
    s: ShapeLike | None,
    axes: int | Sequence[int] | None,
    norm: Norm,
    orthogonalize: bool | None,
) -> Tensor:
    x, is_inverse, is_sine = as_operand(x), name.startswith("i"), "dst" in name
    dtypes.require_numeric(x.dtype, name)
    if kind not in _INVERSE_TYPES:
        raise ValueError(f"the type of {name} must be 1, 2, 3 or 4, not {kind!r}")
    if norm not in _FORWARD_POWERS:
        raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    is_orthogonal = norm == "ortho" if orthogonalize is None else bool(orthogonalize)
    variant = Variant(_INVERSE_TYPES[kind] if is_inverse else kind, is_sine, is_orthogonal)
    power = 1 - _FORWARD_POWERS[norm] if is_inverse else _FORWARD_POWERS[norm]
    lengths = _lengths_by_axis(name, x, s, axes)
    for n in lengths.values():
        if n < (least := 2 if kind == 1 and not is_sine else 1):
            raise ValueError(f"{name} of type {kind} needs {least} or more points, not {n}")

    dtype = dtypes.float32 if x.dtype == dtypes.float16 else inexact_dtype(x.dtype)
    x = aligned(astype(x, dtype, copy=not lengths))
    for axis, n in lengths.items():
        lines = x.swapaxes(axis, -1)[..., :n]
        if missing := n - lines.shape[-1]:
            lines = pad(lines, [(0, 0)] * (x.ndim - 1) + [(0, missing)])
        scale = period_of(variant, n) ** -power
        x = (along_last_axis(variant, lines, scale) if lines.size else copy(lines)).swapaxes(
            axis, -1
        )
    return x
