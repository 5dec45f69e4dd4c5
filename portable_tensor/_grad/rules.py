"""The rule `of_NAME` is for the functions that are marked `@differentiable("NAME", operands)`.

It takes `g`, the result's gradient, and by name whichever it needs of the function's arguments, of
its `result`, of `like`, which has the arguments without their values, and of `is_used`, which says
which results have a gradient. Only those are kept. It returns a gradient for each operand, or a
function that gives one. If `chosen.table` is updated, `g` is its shadow, and the rule updates that.
A rule without `g` is a composition that takes the function's place.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from .. import fft, linalg, ndimage, nn, signal
from .._numpy import namespace as pt
from .._numpy.base import Tensor, require
from .._numpy.correlate.sliding import sliding_sums
from .._numpy.scan.cumulative import scan
from .._numpy.take.scatter import Selection, put, take_slices
from ..linalg._operands import adjoint as h
from ..linalg._solving import solve_system
from ..ndimage._windows import as_window
from ..sparse._products import times_dense


def _along(x: Tensor, axis: int, start: int, stop: int) -> Tensor:
    """That stretch of an axis, with zeros beyond its ends."""
    widths = [(0, 0)] * x.ndim
    widths[axis] = max(min(stop, 0) - start, 0), max(stop - max(start, x.shape[axis]), 0)
    x = x[*[slice(None)] * (axis % x.ndim), max(start, 0) : max(stop, 0)]
    return pt.pad(x, widths) if any(widths[axis]) else x


def of_remap(g: Tensor, mode: Any, moves: Any, like: Any) -> Tensor:
    if mode == "wrap" and g.shape == like["x"].shape and moves:
        return pt.roll(g, [-move[1] for move in moves], [move[0] for move in moves])
    for axis, before, extent in moves:
        end = before + like["x"].shape[axis]
        padded, g, border = g, _along(g, axis, before, end), np.r_[:before, end:extent]
        if mode != "constant" and border.size:
            sources = np.pad(np.arange(end - before), (before, extent - end), mode)[border]
            pt.add.at(g := g.copy(), (*[slice(None)] * axis, sources), padded.take(border, axis))
    return g


def of_put(g: Tensor, chosen: Selection, is_distinct: bool) -> Tensor:
    _, slots, axis = chosen
    taken = take_slices(g, slots, axis)
    put(Selection(g, slots, axis), pt.zeros_like(g, shape=()), is_distinct)
    if is_distinct:
        return taken
    turns = pt.arange(slots.size, device=g.device).reshape(slots.shape)
    put(Selection(last := pt.empty_like(turns, shape=g.shape[axis]), slots, 0), turns, False)
    is_last = take_slices(last, slots) == turns
    return pt.where(is_last[..., *[None] * (g.ndim - axis - 1)], taken, 0)


def of_add_at(g: Tensor, chosen: Selection) -> Tensor:
    return take_slices(g, *chosen[1:])


def of_add_accumulate(g: Tensor, axis: int, heads: Any) -> Tensor:
    out, tails = pt.empty_like(g), (pt.roll(x[::-1], 1) for x in heads)
    return pt.flip(scan("gradient", "add", out, pt.flip(g, axis), axis, *tails), axis)


def of_multiply_accumulate(g: Tensor, x: Tensor, result: Tensor, axis: int, heads: Any) -> Tensor:
    """Solve `r[i] = g[i] + x[i + 1] * r[i + 1]` by doubling. Dividing by `x` would fail at 0."""
    require(not heads, "`multiply.reduceat` has no gradient rule: see `pt.custom_vjp`", TypeError)
    factors = _along(x.conj(), axis, 1, (length := x.shape[axis]) + 1)
    for step in (2**n for n in range((length - 1).bit_length())):
        g = g + factors * _along(g, axis, step, length + step)
        factors = factors * _along(factors, axis, step, length + step)
    first = pt.ones_like(_along(g, axis, 0, 1))
    return g * pt.concat([first, _along(result, axis, 0, length - 1).conj()], axis)


def of_sort(x: Tensor, axis: int | None, descending: bool, out: Any) -> Tensor:
    return pt.take_along_axis(x, pt.argsort(x, axis, descending=descending), axis, out=out)


def of_fft(g: Tensor, transform: Any, scale: float, like: Any) -> Tensor:
    axis, period, is_inverse = transform.axis, transform.period, transform.source_sign < 0
    if g.dtype.kind == "c":
        g = fft.fft(g, period, axis) if is_inverse else fft.ifft(g, period, axis, "forward")
    else:  # Each frequency but the first and the middle one also stood for its mirror image.
        g = fft.rfft(g, period, axis) if is_inverse else fft.rfft(g, period, axis).conj()
        g[*[slice(None)] * axis, 1 : (period + 1) // 2] *= 2
    return _along(g if scale == 1 else g * scale, axis, 0, like["x"].shape[axis])


def of_softmax(g: Tensor, name: str, result: Tensor, axis: int) -> Tensor:
    y = result if name == "softmax" else pt.exp(result)
    y = pt.where(pt.isnan(y) & (g == 0), 0, y)  # A later `where` did not choose this line.
    g = g * y if name == "softmax" else g
    return g - y * g.sum(axis, keepdims=True)


def of_logsumexp(g: Any, a: Tensor, b: Any, axis: Any, keepdims: bool, result: Any) -> Any:
    g, y = (g[0] * result[1], result[0]) if type(g) is list else (g, result)
    g, y = (x if keepdims or axis is None else pt.expand_dims(x, axis) for x in (g, y))
    shares = g * pt.exp(pt.where((g == 0) & ~pt.isfinite(y), 0, a - y))
    return shares if b is None else pt.where(b == 0, 0, shares * b), shares


def of_im2col(g: Tensor, like: Any) -> Tensor:
    """It and `col2im` are each other's adjoints."""
    own = {key: like[key] for key in ("kernel", "stride", "padding", "dilation")}
    return nn.im2col(g, **own) if "cols" in like else nn.col2im(g, like["x"].shape[2:], **own)


def of_conv(g: Tensor, x: Tensor, weight: Tensor, groups: int, like: Any) -> Any:
    like, depth = like | {"kernel": weight.shape[2:]}, math.prod(weight.shape[1:])
    filters = weight.reshape(groups, len(weight) // groups, depth)
    rows = g.reshape(len(x), *filters.shape[:2], math.prod(g.shape[2:]))
    columns = of_im2col(x, like | {"cols": None}).reshape(len(x), groups, depth, rows.shape[3])
    shape, of_bias = (len(x), groups * depth, *g.shape[2:]), g.sum((0, *range(2, g.ndim)))
    of_weight = (rows @ h(columns)).sum(0).reshape(weight.shape)
    return lambda: of_im2col((h(filters) @ rows).reshape(shape), like), of_weight, of_bias


def of_sliding_sums(g: Tensor, operation: str, x: Tensor, taps: Tensor, starts: Any) -> Any:
    wide, padded = x.conj(), pt.pad(g, [(n - 1, n - 1) for n in taps.shape])
    if starts is not None:
        wide = _along(wide, 0, starts.start, starts.stop + len(taps) - 1)
        padded = _along(padded, 0, -starts.start, len(x) + len(taps) - 1 - starts.start)
    of_x = sliding_sums(operation, padded, pt.flip(taps).conj())
    return of_x, lambda: sliding_sums(operation, wide, g)


def of_lfilter(g: Any, b: Any, a: Any, axis: int) -> Any:
    g, of_state = g if type(g) is list else (g, None)
    b, a = (np.conj(np.atleast_1d(x)).astype(g.dtype) for x in (b, a))
    b, a, one, order = b / a[0], a / a[0], np.ones(1, g.dtype), max(len(b), len(a)) - 1
    line = pt.flip(g, axis)
    if of_state is not None:  # The last state continues the output, but before the feedback.
        line = pt.concat([signal.lfilter(a, one, pt.flip(of_state, axis), axis), line], axis)

    def through(numerator: Any, count: int) -> Tensor:
        return _along(pt.flip(signal.lfilter(numerator, a, line, axis), axis), axis, 0, count)

    return through(b, g.shape[axis]), lambda: through(one, order)


def of_sosfilt(sos: Any, x: Any, axis: int, zi: Any) -> Any:
    ends: list[Tensor] = []
    for number, row in enumerate(np.atleast_2d(sos)):
        x = signal.lfilter(row[:3], row[3:], x, axis, None if zi is None else zi[number])
        x, ends[number:] = (x, []) if zi is None else (x[0], [x[1]])
    return x if zi is None else (x, pt.stack(ends))


def of_window_sums(g: Tensor, over: Any, divisor: float) -> Tensor:
    window = over if hasattr(over, "weights") else as_window(over, g.ndim)
    weights = np.zeros(window.shape)
    weights[window.footprint] = np.frombuffer(window.weights) if window.weights else 1
    padded = pt.pad(g, [(n // 2, (n - 1) // 2) for n in weights.shape])
    padded = ndimage.convolve(padded, weights / divisor, mode="constant")
    moves = [(n, window.before[n], padded.shape[n]) for n in range(g.ndim) if weights.shape[n] > 1]
    return of_remap(padded, over.boundary.pad_mode, moves, {"x": g})


def of_product(g: Tensor, left: Tensor, right: Tensor, alpha: Any, beta: Any) -> Any:
    scaled = g if alpha == 1 else g * alpha.conjugate()
    b, scaled = (right[:, None], scaled[..., None]) if right.ndim == 1 else (right, scaled)
    a, scaled = (left[None], scaled[..., None, :]) if left.ndim == 1 else (left, scaled)

    def of_right() -> Tensor:  # For one matrix, the whole batch is one deep product.
        x, y = (x.reshape(-1, x.shape[-1]) if b.ndim == 2 and x.size else x for x in (a, scaled))
        return (h(x) @ y)[..., 0] if right.ndim == 1 else h(x) @ y

    return lambda: scaled @ h(b), of_right, g * beta.conjugate() if beta else None


def of_sparse_product(g: Tensor, matrix: Any, x: Tensor) -> Any:
    def of_entries() -> Tensor:
        terms = take_slices(g, matrix.pattern.rows) * take_slices(x, matrix.pattern.columns).conj()
        return terms.sum(tuple(range(1, x.ndim)))

    return of_entries, lambda: times_dense(matrix.transposed(), g.conj()).conj()


def of_solve(g: Tensor, matrices: Tensor, plan: Any, result: Tensor, like: Any) -> Any:
    g, x = (g[..., None], result[..., None]) if like["sides"].ndim == 1 else (g, result)
    flags = getattr(plan, "keywords", {})  # Only a triangular solver has any.
    if is_factor := flags.get("then_adjoint"):
        sides = linalg.cho_solve(matrices, g)
    else:
        turned = partial(plan, lower=not flags["lower"]) if flags else plan
        sides = solve_system("gradient", h(matrices), g, None, turned)
    whole, k = -sides @ h(x), flags.get("has_unit_diagonal", 0)
    whole = (whole + h(whole)) @ pt.tril(matrices) if is_factor else whole
    whole = whole if not flags else pt.tril(whole, -k) if flags["lower"] else pt.triu(whole, k)
    return whole, sides.reshape(result.shape)


def of_inv(g: Tensor, result: Tensor) -> Tensor:
    return -h(result) @ g @ h(result)


def of_det(g: Any, x: Tensor, result: Any) -> Tensor:
    if type(g) is list:  # A complex sign turns with the imaginary part of the logarithm.
        g, result = g[1] + (turn := g[0] * result[0].conj()) - turn.real, 1
    return (g * result.conjugate())[..., None, None] * h(linalg.inv(x))


def _on_diagonal(values: Tensor, others: Any = 0) -> Tensor:
    is_diagonal = pt.eye(values.shape[-1], dtype=bool, device=values.device)
    return pt.where(is_diagonal, values[..., None], others)


def _folded(g: Tensor, is_upper: bool) -> Tensor:
    """The gradient of the one triangle that is read, from that of the Hermitian matrix."""
    return _on_diagonal(linalg.diagonal(g).real, (pt.triu if is_upper else pt.tril)(g + h(g)))


def of_cholesky(g: Tensor, result: Tensor, upper: bool) -> Tensor:
    factor, solve = result if upper else h(result), linalg.solve_triangular
    inner = pt.tril(factor @ pt.tril(h(g) if upper else g))
    inner = _on_diagonal(linalg.diagonal(inner).real / 2, inner)
    return _folded(solve(factor, h(solve(factor, inner))), upper)


def _rotation(diagonal: Any, turning: Tensor, values: Tensor, phases: Tensor) -> Tensor:
    """`diagonal` on the diagonal, and elsewhere `turning` divided by the gaps between values."""
    if phases.dtype.kind == "c" and phases.size:
        most = abs(phases).max() * pt.finfo(phases.dtype).eps ** 0.5
        is_free = abs(linalg.diagonal(phases).imag) > most
        require(~is_free, "the result depends on the arbitrary phases of complex vectors")
    gaps = _on_diagonal(pt.ones_like(values), values[..., None, :] - values[..., None])
    return _on_diagonal(diagonal, turning / pt.where((gaps == 0) & (turning == 0), 1, gaps))


def _require_distinct(values: Tensor, g: Tensor, *of_vectors: Tensor) -> None:
    """The vectors of equal values are arbitrary, so what passes through them would be wrong.

    Values that differ only by rounding are allowed if neither they nor their vectors are used.
    """
    has_gradient = sum(((x != 0).any(-2) for x in of_vectors), g != 0)
    noise = 32 * pt.finfo(values.dtype).eps * abs(values).max(-1, keepdims=True, initial=0)
    is_lost = abs(pt.diff(values)) <= noise * (has_gradient[..., 1:] | has_gradient[..., :-1])
    require(~is_lost, "the vectors of `eigh` and `svd` have no gradient where values are equal")


def of_eigh(g: Any, result: Any, UPLO: str, is_used: Any) -> Tensor:
    if is_used[1]:
        _require_distinct(result[0], *g)
    (w, v), inner = result, h(result[1]) @ g[1]
    return _folded(v @ _rotation(g[0], (inner - h(inner)) / 2, w, inner) @ h(v), UPLO in "Uu")


def of_svd(g: Any, result: Any, is_used: Any) -> Tensor:
    (u, s, vh), (gu, gs, gvh), row, n = result, g, result[1][..., None, :], result[1].shape[-1]
    if not (is_used[0] or is_used[2]):
        return u[..., :n] * gs[..., None, :] @ vh[..., :n, :]
    for further in (x for x in (gu[..., n:], gvh[..., n:, :]) if x.size):
        require(further == 0, "the further vectors of full_matrices=True have no gradient")
    u, v, gu, gv = (x[..., :n] for x in (u, h(vh), gu, h(gvh)))
    _require_distinct(s, gs, gu, gv)
    left, right = h(u) @ gu, h(v) @ gv
    turning = (left - h(left)) * row + s[..., None] * (right - h(right))
    gs = gs + 1j * linalg.diagonal(left).imag / s if u.dtype.kind == "c" else gs
    total = u @ _rotation(gs, turning, s * s, left + right) @ h(v)
    total = total + (gu - u @ left) / row @ h(v) if u.shape[-2] > n else total
    return total + u @ h((gv - v @ right) / row) if v.shape[-2] > n else total
