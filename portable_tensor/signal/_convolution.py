"""Convolution and correlation in any number of dimensions."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import fft
from .._core import Shape, dtypes, result_dtype
from .._core.loops import ceil_div, power_of_two_above
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, dense, on_every_call, require_choice, warn_unless
from .._numpy.correlate.sliding import Mode, sliding_sums
from .._plans.fft.radices import roomy_length
from .._plans.gemm.plan import Scaling
from ._lines import as_signals, inexact, on_host, working_dtype

__all__ = ["convolve", "convolve2d", "correlate", "correlate2d", "fftconvolve", "oaconvolve"]

Method: TypeAlias = Literal["auto", "direct", "fft"]
Boundary: TypeAlias = Literal["fill", "wrap", "symm"]

_BOUNDARIES = {"fill": "constant", "wrap": "wrap", "symm": "symmetric"}
_BOUNDARIES |= {"pad": "constant", "circular": "wrap", "symmetric": "symmetric"}
# Three transforms take about as long as so many products for each element of the full result.
_PRODUCTS_PER_TRANSFORMED = {"cpu": 256, "gpu": 96}
_LEAST_TRANSFORMED_PRODUCTS = 2**22
_LEAST_BLOCK = 1024
# The error of a transformed sum is a few epsilons of the product of the operands' norms. If that
# product has at most so many bits, the error stays far below one half.
_EXACT_BITS = 45


def convolve(in1: Operand, in2: Operand, mode: Mode = "full", method: Method = "auto") -> Tensor:
    """Return the convolution of two tensors of one rank.

    Mode "full" gives every overlap, "same" the middle ones in the shape of `in1`, and "valid" only
    the complete ones. Method "auto" takes the faster way. Integers are exact by every method.
    """
    return _convolved("convolve", *_operands("convolve", in1, in2, mode), mode, method)


def correlate(in1: Operand, in2: Operand, mode: Mode = "full", method: Method = "auto") -> Tensor:
    """Return `convolve` of `in1` with the reversed conjugate of `in2`."""
    a, b = _operands("correlate", in1, in2, mode)
    return _convolved("correlate", a, pt.flip(b.conj()), mode, method)


def convolve2d(
    in1: Operand, in2: Operand, mode: Mode = "full", boundary: Boundary = "fill", fillvalue: Any = 0
) -> Tensor:
    """Return the convolution of two matrices, by direct sums.

    Beyond its edges, `in1` is `fillvalue`, repeats ("wrap") or is mirrored ("symm").
    """
    a, b = _operands("convolve2d", in1, in2, mode)
    return _of_matrices("convolve2d", a, b, mode, boundary, fillvalue, rounds_up=False)


def correlate2d(
    in1: Operand, in2: Operand, mode: Mode = "full", boundary: Boundary = "fill", fillvalue: Any = 0
) -> Tensor:
    """Return the correlation of two matrices. The other arguments are those of `convolve2d`."""
    a, b = _operands("correlate2d", in1, in2, mode)
    b = pt.flip(b.conj())
    return _of_matrices("correlate2d", a, b, mode, boundary, fillvalue, rounds_up=True)


def fftconvolve(
    in1: Operand, in2: Operand, mode: Mode = "full", axes: int | Sequence[int] | None = None
) -> Tensor:
    """Return `convolve` along `axes`, by Fourier transforms. The other axes broadcast."""
    return _transformed("fftconvolve", *_operands("fftconvolve", in1, in2, mode), mode, axes)


def oaconvolve(
    in1: Operand, in2: Operand, mode: Mode = "full", axes: int | Sequence[int] | None = None
) -> Tensor:
    """Return `fftconvolve`, by short transforms of blocks where one input is far the longer."""
    a, b = _operands("oaconvolve", in1, in2, mode)
    return _transformed("oaconvolve", a, b, mode, axes, may_cut=True)


def _operands(name: str, in1: Operand, in2: Operand, mode: Mode) -> tuple[Tensor, Tensor]:
    require_choice("mode", mode, get_args(Mode))
    a, b = as_signals(name, in1, in2)
    if a.ndim != b.ndim:
        raise ValueError(f"{name} needs inputs of one dimensionality, not {a.shape} and {b.shape}")
    return a, b


def _kept(mode: Mode, a: Shape, b: Shape, axes: Shape, rounds_up: bool = False) -> list[slice]:
    """The part of the full result that `mode` keeps."""
    if mode == "valid" and {np.sign(a[axis] - b[axis]) for axis in axes} >= {1, -1}:
        raise ValueError(
            f"in mode 'valid', one input must be at least as large as the other on every axis, "
            f"unlike {a} and {b}"
        )
    kept = []
    for axis, (n, m) in enumerate(zip(a, b)):
        full = n + m - 1 if axis in axes else max(n, m)
        count = {"full": full, "same": n, "valid": abs(n - m) + 1 if axis in axes else full}[mode]
        start = (full - count + rounds_up) // 2
        kept.append(slice(start, start + count))
    return kept


def _convolved(name: str, a: Tensor, b: Tensor, mode: Mode, method: Method) -> Tensor:
    require_choice("method", method, get_args(Method))
    if not (a.size and b.size):
        raise ValueError(f"{name} needs inputs that are not empty, not {a.shape} and {b.shape}")
    dtype = result_dtype(a, b)
    kept = _kept(mode, a.shape, b.shape, tuple(range(a.ndim)))
    affordable = {"direct": 0, "auto": _affordable_transforms(a, b, kept), "fft": math.inf}[method]
    if affordable < 1 or not a.ndim:
        return _directly(name, a, b, mode, kept)
    if dtype.kind not in "fc":
        a, b = (pt.astype(x, dtype, copy=False) for x in (a, b))
        if len(pairs := _limb_pairs(a, b)) > affordable:
            return _directly(name, a, b, mode, kept)
        total: Any = 0
        for first, second in pairs:  # in int64, a sum that is too large wraps as a direct one does
            sums = _transformed(name, first.of(a), second.of(b), mode, None, may_cut=True)
            total = total + (pt.astype(pt.rint(sums), dtypes.int64) << (first.shift + second.shift))
        return pt.astype(total, dtype, copy=False)

    def mend_spreading(is_finite: Tensor, result: Tensor, a: Tensor, b: Tensor) -> None:
        if not is_finite:
            result[...] = _directly(name, a, b, mode, kept)

    result = _transformed(name, a, b, mode, None, may_cut=True)
    if method == "auto":
        on_every_call(mend_spreading, pt.isfinite(result).all(), result, a, b)
    else:
        message = "a transform has spread a NaN or an infinity beyond its sums: use method='direct'"
        warn_unless(pt.isfinite(result), message, RuntimeWarning)
    return pt.astype(result, dtype, copy=False)


def _affordable_transforms(a: Tensor, b: Tensor, kept: list[slice]) -> float:
    """How many convolutions by transforms take as long as the direct sums."""
    products = min(a.size, b.size) * math.prod(part.stop - part.start for part in kept)
    full = math.prod(n + m - 1 for n, m in zip(a.shape, b.shape))
    cost = full * _PRODUCTS_PER_TRANSFORMED[a.device.settings.signal.form]
    return products / max(cost, _LEAST_TRANSFORMED_PRODUCTS)


def _directly(name: str, a: Tensor, b: Tensor, mode: Mode, kept: list[slice]) -> Tensor:
    if a.ndim == 1 and (mode != "same" or a.size >= b.size):
        return pt.convolve(a, b, mode)
    return _summed(name, *((a, b) if a.size >= b.size else (b, a)), kept)


def _of_matrices(
    name: str, a: Tensor, b: Tensor, mode: Mode, boundary: str, fillvalue: Any, rounds_up: bool
) -> Tensor:
    require_choice("boundary", boundary, _BOUNDARIES)
    if a.ndim != 2 or not b.size:
        raise ValueError(f"{name} needs 2-d inputs and some taps, not {a.shape} and {b.shape}")
    fill = on_host("fillvalue", fillvalue)
    if fill.size != 1 or (fill.dtype.kind == "c" and "c" not in a.dtype.kind + b.dtype.kind):
        raise ValueError(f"fillvalue must be one number of the result's kind, not {fillvalue!r}")
    kept = _kept(mode, a.shape, b.shape, (0, 1), rounds_up)
    if mode == "valid" and a.size < b.size:
        a, b = b, a
    return _summed(name, a, b, kept, _BOUNDARIES[boundary], fill.item())


def _summed(
    name: str, x: Tensor, taps: Tensor, kept: list[slice], boundary: Any = "constant", fill: Any = 0
) -> Tensor:
    dtype = result_dtype(x, taps)
    if not x.ndim:
        return x * taps
    if 0 in (shape := [part.stop - part.start for part in kept]):
        return pt.zeros(shape, dtype, device=x.device)
    widths = np.array(
        [(m - 1 - part.start, part.stop - n) for part, n, m in zip(kept, x.shape, taps.shape)]
    )
    x = pt.astype(x, dtype, copy=False)
    x = x[*(slice(max(-early, 0), n + late) for (early, late), n in zip(widths.tolist(), x.shape))]
    if (widths > 0).any():
        filling = {"constant_values": fill} if boundary == "constant" else {}
        x = pt.pad(x, widths.clip(0), boundary, **filling)
    working = Scaling(dtype).sum_dtype
    sums = sliding_sums(name, dense(x, working), dense(pt.flip(taps), working))
    return pt.astype(sums, dtype, copy=False, order="C")


def _transformed(
    name: str, a: Tensor, b: Tensor, mode: Mode, axes: Any, may_cut: bool = False
) -> Tensor:
    if not a.ndim:
        return a * b
    dtype = np.result_type(working_dtype(a), working_dtype(b))
    if not (a.size and b.size):
        return pt.empty(0, dtype, device=a.device)
    chosen = normalize_axis_tuple(range(a.ndim) if axes is None else axes, a.ndim)
    axes = tuple(axis for axis in sorted(chosen) if 1 not in (a.shape[axis], b.shape[axis]))
    others = [{a.shape[axis], b.shape[axis], 1} for axis in range(a.ndim) if axis not in axes]
    if not chosen or any(len(extents) > 2 for extents in others):
        raise ValueError(
            f"{name} needs some axes to convolve and shapes that broadcast on the others, not "
            f"axes {chosen} of {a.shape} and {b.shape}"
        )
    kept = _kept(mode, a.shape, b.shape, axes)
    if not axes:
        return (a * b)[*kept]
    a, b = (inexact(x, dtypes.real_of(dtype)) for x in (a, b))
    lengths = {axis: roomy_length(a.shape[axis] + b.shape[axis] - 1) for axis in axes}
    axis = max(axes, key=lambda axis: lengths[axis] / min(a.shape[axis], b.shape[axis]))
    short, long = sorted((a, b), key=lambda x: x.shape[axis])
    block = max(power_of_two_above(4 * short.shape[axis]), _LEAST_BLOCK)
    if may_cut and 4 * block <= lengths[axis]:
        return _in_blocks(long, short, lengths | {axis: block}, axis)[*kept]
    return _circular(a, b, lengths)[*kept]


def _circular(a: Tensor, b: Tensor, lengths: dict[int, int]) -> Tensor:
    is_real = "c" not in a.dtype.kind + b.dtype.kind
    there, back = (fft.rfftn, fft.irfftn) if is_real else (fft.fftn, fft.ifftn)
    s, axes = tuple(lengths.values()), tuple(lengths)
    return back(there(a, s, axes) * there(b, s, axes), s, axes)


def _in_blocks(long: Tensor, short: Tensor, lengths: dict[int, int], axis: int) -> Tensor:
    """The blocks along `axis` overlap by as much as a circular convolution spoils."""
    block, spoiled = lengths[axis], short.shape[axis] - 1
    step = block - spoiled
    count = ceil_div(long.shape[axis] + spoiled, step)
    widths = {axis: (spoiled, count * step - long.shape[axis])}
    leading = (slice(None),) * axis
    blocks = pt.sliding_window_view(pt.pad(long, widths), block, axis)[*leading, ::step]
    shifted = {each + (each >= axis): length for each, length in lengths.items()}
    sums = _circular(pt.moveaxis(blocks, -1, axis + 1), short[*leading, None], shifted)
    sums = sums[*leading, :, spoiled:]
    return sums.reshape(*sums.shape[:axis], count * step, *sums.shape[axis + 2 :])


class _Limb(NamedTuple):
    """Few enough `bits` of each integer, from `shift` on, for float64 to convolve exactly."""

    shift: int
    bits: int
    is_top: bool  # and so has the sign too

    def of(self, x: Tensor) -> Tensor:
        part = x >> self.shift if self.shift else x
        return pt.astype(part if self.is_top else part & (2**self.bits - 1), dtypes.float64)


def _limbs(bits: int, width: int) -> list[_Limb]:
    count = ceil_div(bits, width)
    return [_Limb(place * width, width, place == count - 1) for place in range(count)]


def _limb_pairs(a: Tensor, b: Tensor) -> list[tuple[_Limb, _Limb]]:
    """The pairs whose convolutions make up that of `a` and `b`, which have one dtype.

    This waits for their largest values, since most integers need only one limb.
    """
    a_bits, b_bits = (max(-int(x.min()), int(x.max()), 1).bit_length() for x in (a, b))
    room = _EXACT_BITS - ceil_div((a.size * b.size).bit_length(), 2)
    a_width = min(a_bits, max(room // 2, room - b_bits))
    return [
        (first, second)
        for first in _limbs(a_bits, a_width)
        for second in _limbs(b_bits, room - a_width)
        if first.shift + second.shift < 8 * a.itemsize  # the others wrap to zero
    ]
