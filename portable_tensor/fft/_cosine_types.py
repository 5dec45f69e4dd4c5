"""Each type of cosine and sine transform as a Fourier transform between two element-wise passes.

Types 2 to 4 take the even samples and then the odd ones backwards (Makhoul's order), which needs no
longer a transform than the signal. Their sine forms negate the odd samples and reverse the terms.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from .._core import dtypes
from .._core.dtypes import DType
from .._core.expression import Builder, Expression
from .._core.layout import memoize, order_like
from .._numpy.arrays.creation import arange
from .._numpy.base.copies import astype
from .._numpy.base.expressions import run_map
from .._numpy.base.tensor import Tensor, new_tensor
from .._numpy.map.arithmetic import multiply
from .._numpy.map.maths import exp
from ._transforms import fft, irfft, rfft

_ROOT_2 = math.sqrt(2)


class Variant(NamedTuple):
    type: int
    is_sine: bool
    is_orthogonal: bool


def period_of(variant: Variant, n: int) -> int:
    """The factor by which a transform of `n` points and its inverse multiply."""
    return 2 * (n + (0 if variant.type > 1 else 1 if variant.is_sine else -1))


def along_last_axis(variant: Variant, x: Tensor, scale: float) -> Tensor:
    """`x` is inexact, aligned and not empty."""
    out = _like(x, x.shape[-1], x.dtype)
    transform = (_first, _second, _third, _fourth)[variant.type - 1]
    parts = [(out.real, x.real), (out.imag, x.imag)] if x.dtype.kind == "c" else [(out, x)]
    for target, source in parts:
        transform(variant, target, source, scale)
    return out


def _like(x: Tensor, length: int, dtype: DType) -> Tensor:
    return new_tensor(x.device, (*x.shape[:-1], length), dtype, order_like(x.layout, "K"))


def _turns(like: Tensor, count: int, first: float, step: float, scale: float) -> Tensor:
    """scale * exp(-i pi (first + k step)) for each k, as complex numbers of the precision given."""
    device = like.device
    middle = count // 2  # small angles round least
    places = arange(
        -middle, count - middle, dtype=device.widened(dtypes.real_of(like.dtype)), device=device
    )
    at_middle = scale * cmath.exp(-1j * math.pi * (first + middle * step))
    turns = exp(places * (-1j * math.pi * step)) * at_middle
    return astype(turns, np.result_type(like.dtype, dtypes.complex64), copy=False)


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


def _first(variant: Variant, out: Tensor, x: Tensor, scale: float) -> None:
    n = x.shape[-1]
    period = period_of(variant, n)
    if variant.is_sine:
        shifted = _like(x, n + 1, x.dtype)
        shifted[..., :1], shifted[..., 1:] = 0, x
        multiply(rfft(shifted, period)[..., 1:-1].imag, -2 * scale, out=out)
        return
    weighted, ends = x * 2, np.s_[..., :: n - 1]
    weighted[ends] = x[ends] * (_ROOT_2 if variant.is_orthogonal else 1)
    multiply(rfft(weighted, period).real, scale, out=out)
    if variant.is_orthogonal:
        out[ends] /= _ROOT_2


@memoize
def _splitting(dtype: DType) -> Expression:
    build, real = Builder([dtype] * 2), dtypes.real_of(dtype)
    turned = build.apply("multiply", *build.arguments)
    low, high = (build.apply(part, turned, dtype=real) for part in ("real", "imag"))
    return build.finish(low, build.apply("negative", high))


def _second(variant: Variant, out: Tensor, x: Tensor, scale: float) -> None:
    """Term k of the spectrum, turned, has result k as its real part and gives n - k too."""
    n, folded = x.shape[-1], _like(x, x.shape[-1], x.dtype)
    _reorder(folded, x, variant.is_sine)
    spectrum, out = rfft(folded), out[..., ::-1] if variant.is_sine else out
    count = (n - 1) // 2
    turns = _turns(x, count, 0.5 / n, 0.5 / n, 2 * scale)
    halves = [out[..., 1 : count + 1], out[..., ::-1][..., :count]]
    _map(_splitting(spectrum.dtype), halves, spectrum[..., 1 : count + 1], turns)
    first = _ROOT_2 if variant.is_orthogonal else 2
    multiply(spectrum[..., :1].real, first * scale, out=out[..., :1])
    if n % 2 == 0:
        multiply(spectrum[..., -1:].real, _ROOT_2 * scale, out=out[..., n // 2 : n // 2 + 1])


def _third(variant: Variant, out: Tensor, x: Tensor, scale: float) -> None:
    """The steps of type 2, backwards."""
    n, x = x.shape[-1], x[..., ::-1] if variant.is_sine else x
    count, turns = n // 2, _turns(x, n // 2, -0.5 / n, -0.5 / n, scale)
    spectrum = _like(x, count + 1, turns.dtype)
    spectrum[..., :1] = x[..., :1] * (scale * (_ROOT_2 if variant.is_orthogonal else 1))
    terms = x[..., 1 : count + 1] - 1j * x[..., ::-1][..., :count]
    multiply(terms, turns, out=spectrum[..., 1:])
    _reorder(out, irfft(spectrum, n, norm="forward"), variant.is_sine, is_undone=True)


def _fourth(variant: Variant, out: Tensor, x: Tensor, scale: float) -> None:
    n, folded = x.shape[-1], _like(x, x.shape[-1], x.dtype)
    _reorder(folded, x, not variant.is_sine)
    spectrum = fft(folded * _turns(x, n, 0, 1 / n, 1))
    turned = spectrum * _turns(x, n, 0.25 / n, 0.5 / n, 2 * scale)
    (out[..., ::-1] if variant.is_sine else out)[...] = turned.real
