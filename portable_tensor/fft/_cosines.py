"""The cosine and sine transforms of types 1 to 4, with the arguments of `scipy.fft`.

`n`, `s` and `norm` are as for `fft`. `orthogonalize`, which by default goes with `norm="ortho"`,
weights the end terms so that the transform's matrix is orthogonal. `overwrite_x` and `workers` have
no effect.

Each is a Fourier transform between two element-wise passes.
Types 2 to 4 take the even samples and then the odd ones backwards (Makhoul's order), which needs no
longer a transform than the signal. Their sine forms negate the odd samples and reverse the terms.
"""

import cmath
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._core import Builder, DType, Expression, dtypes, inexact_dtype, variant
from .._core.layout import ShapeLike, as_extents, memoize, order_like
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, aligned, as_operand, new_tensor, run_map
from ._along_axes import Norm, checked_length, periods_of, power_of
from ._transforms import fft, irfft, rfft

__all__ = ["dct", "dctn", "dst", "dstn", "idct", "idctn", "idst", "idstn"]

_INVERSE_TYPES = {1: 1, 2: 3, 3: 2, 4: 4}
_ROOT_2 = math.sqrt(2)


def _one_axis(
    name: str,
    x: Operand,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    n = None if n is None else checked_length(name, operator.index(n))
    return _many_axes(name, x, type, n, operator.index(axis), norm, orthogonalize=orthogonalize)


def _many_axes(
    name: str,
    x: Operand,
    type: int = 2,
    s: ShapeLike | None = None,
    axes: int | Sequence[int] | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Tensor:
    x, is_inverse, is_sine = as_operand(x), name.startswith("i"), "dst" in name
    dtypes.require_numeric(x.dtype, name)
    if type not in _INVERSE_TYPES:
        raise ValueError(f"the type of {name} must be 1, 2, 3 or 4, not {type!r}")
    is_orthogonal = norm == "ortho" if orthogonalize is None else bool(orthogonalize)
    form = _Form(_INVERSE_TYPES[type] if is_inverse else type, is_sine, is_orthogonal)
    power, s = power_of(name, norm), None if s is None else as_extents(s)
    axes = None if axes is None else normalize_axis_tuple(axes, x.ndim)
    lengths = dict(periods_of(name, x.shape, s, axes))
    for n in lengths.values():
        if n < (least := 2 if type == 1 and not is_sine else 1):
            raise ValueError(f"{name} of type {type} needs {least} or more points, not {n}")

    dtype = dtypes.float32 if x.dtype == dtypes.float16 else inexact_dtype(x.dtype)
    x = aligned(pt.astype(x, dtype, copy=not lengths))
    for axis, n in lengths.items():
        lines = x.swapaxes(axis, -1)[..., :n]
        if missing := n - lines.shape[-1]:
            lines = pt.pad(lines, [(0, 0)] * (x.ndim - 1) + [(0, missing)])
        scale = _period_of(form, n) ** -power
        lines = _along_last_axis(form, lines, scale) if lines.size else pt.copy(lines)
        x = lines.swapaxes(axis, -1)
    return x


dct = variant(_one_axis, "dct", "Return the discrete cosine transform of `n` points along `axis`.")
dst = variant(_one_axis, "dst", "Return the discrete sine transform of `n` points along `axis`.")
idct = variant(_one_axis, "idct", "Return the inverse of `dct` of the same `type`.")
idst = variant(_one_axis, "idst", "Return the inverse of `dst` of the same `type`.")
dctn = variant(
    _many_axes, "dctn", "Return `dct` along `axes`: by default the last `len(s)`, or all."
)
dstn = variant(
    _many_axes, "dstn", "Return `dst` along `axes`: by default the last `len(s)`, or all."
)
idctn = variant(_many_axes, "idctn", "Return the inverse of `dctn` of the same `type`.")
idstn = variant(_many_axes, "idstn", "Return the inverse of `dstn` of the same `type`.")


class _Form(NamedTuple):
    type: int
    is_sine: bool
    is_orthogonal: bool


def _period_of(form: _Form, n: int) -> int:
    """The factor by which a transform of `n` points and its inverse multiply."""
    return 2 * (n + (0 if form.type > 1 else 1 if form.is_sine else -1))


def _along_last_axis(form: _Form, x: Tensor, scale: float) -> Tensor:
    """`x` is inexact, aligned and not empty."""
    out = _like(x, x.shape[-1], x.dtype)
    transform = (_first, _second, _third, _fourth)[form.type - 1]
    parts = [(out.real, x.real), (out.imag, x.imag)] if x.dtype.kind == "c" else [(out, x)]
    for target, source in parts:
        transform(form, target, source, scale)
    return out


def _like(x: Tensor, length: int, dtype: DType) -> Tensor:
    return new_tensor(x.device, (*x.shape[:-1], length), dtype, order_like(x.layout, "K"))


def _turns(like: Tensor, count: int, first: float, step: float, scale: float) -> Tensor:
    """scale * exp(-i pi (first + k step)) for each k, as complex numbers of the precision given."""
    device = like.device
    middle = count // 2  # small angles round least
    places = pt.arange(
        -middle, count - middle, dtype=device.widened(dtypes.real_of(like.dtype)), device=device
    )
    at_middle = scale * cmath.exp(-1j * math.pi * (first + middle * step))
    turns = pt.exp(places * (-1j * math.pi * step)) * at_middle
    return pt.astype(turns, np.result_type(like.dtype, dtypes.complex64), copy=False)


def _map(expression: Expression, outputs: list[Tensor], *arguments: Any) -> None:
    """Two outputs in one kernel, since their elements share the memory that they come from."""
    if outputs[0].size:
        run_map("dct", expression, outputs, arguments)


@memoize
def _signing(dtype: DType) -> Expression:
    build = Builder([dtype] * 3)
    even, odd, sign = build.arguments
    return build.finish(even, build.apply("multiply", odd, sign))


def _reorder(target: Tensor, source: Tensor, negates_odd: bool, is_undone: bool = False) -> None:
    """Into Makhoul's order, or back from it."""
    natural, folded = (target, source) if is_undone else (source, target)
    pairs, is_odd = divmod(source.shape[-1], 2)
    sides = [
        [natural[..., : 2 * pairs : 2], natural[..., 1::2], natural[..., -1]],
        [folded[..., :pairs], folded[..., ::-1][..., :pairs], folded[..., pairs]],
    ]
    inputs, outputs = reversed(sides) if is_undone else sides
    sign = source.dtype.type(-1 if negates_odd else 1)
    _map(_signing(source.dtype), outputs[:2], *inputs[:2], sign)
    if is_odd:
        outputs[2][...] = inputs[2]


def _first(form: _Form, out: Tensor, x: Tensor, scale: float) -> None:
    n = x.shape[-1]
    period = _period_of(form, n)
    if form.is_sine:
        shifted = _like(x, n + 1, x.dtype)
        shifted[..., :1], shifted[..., 1:] = 0, x
        pt.multiply(rfft(shifted, period)[..., 1:-1].imag, -2 * scale, out=out)
        return
    weighted, ends = x * 2, np.s_[..., :: n - 1]
    weighted[ends] = x[ends] * (_ROOT_2 if form.is_orthogonal else 1)
    pt.multiply(rfft(weighted, period).real, scale, out=out)
    if form.is_orthogonal:
        out[ends] /= _ROOT_2


@memoize
def _splitting(dtype: DType) -> Expression:
    build, real = Builder([dtype] * 2), dtypes.real_of(dtype)
    turned = build.apply("multiply", *build.arguments)
    low, high = (build.apply(part, turned, dtype=real) for part in ("real", "imag"))
    return build.finish(low, build.apply("negative", high))


def _second(form: _Form, out: Tensor, x: Tensor, scale: float) -> None:
    """Term k of the spectrum, turned, has result k as its real part and gives n - k too."""
    n, folded = x.shape[-1], _like(x, x.shape[-1], x.dtype)
    _reorder(folded, x, form.is_sine)
    spectrum, out = rfft(folded), out[..., ::-1] if form.is_sine else out
    count = (n - 1) // 2
    turns = _turns(x, count, 0.5 / n, 0.5 / n, 2 * scale)
    halves = [out[..., 1 : count + 1], out[..., ::-1][..., :count]]
    _map(_splitting(spectrum.dtype), halves, spectrum[..., 1 : count + 1], turns)
    first = _ROOT_2 if form.is_orthogonal else 2
    pt.multiply(spectrum[..., :1].real, first * scale, out=out[..., :1])
    if n % 2 == 0:
        pt.multiply(spectrum[..., -1:].real, _ROOT_2 * scale, out=out[..., n // 2 : n // 2 + 1])


def _third(form: _Form, out: Tensor, x: Tensor, scale: float) -> None:
    """The steps of type 2, backwards."""
    n, x = x.shape[-1], x[..., ::-1] if form.is_sine else x
    count, turns = n // 2, _turns(x, n // 2, -0.5 / n, -0.5 / n, scale)
    spectrum = _like(x, count + 1, turns.dtype)
    spectrum[..., :1] = x[..., :1] * (scale * (_ROOT_2 if form.is_orthogonal else 1))
    terms = x[..., 1 : count + 1] - 1j * x[..., ::-1][..., :count]
    pt.multiply(terms, turns, out=spectrum[..., 1:])
    _reorder(out, irfft(spectrum, n, norm="forward"), form.is_sine, is_undone=True)


def _fourth(form: _Form, out: Tensor, x: Tensor, scale: float) -> None:
    n, folded = x.shape[-1], _like(x, x.shape[-1], x.dtype)
    _reorder(folded, x, not form.is_sine)
    spectrum = fft(folded * _turns(x, n, 0, 1 / n, 1))
    turned = spectrum * _turns(x, n, 0.25 / n, 0.5 / n, 2 * scale)
    (out[..., ::-1] if form.is_sine else out)[...] = turned.real
