"""Filters and cosine transforms, straight from their definitions."""

import numpy as np

from . import Array


def lfilter(b: Array, a: Array, x: Array, state: Array) -> tuple[Array, Array]:
    """Along the last axis, in the precision of `x`. `b` and `a` have one length, and a[0] is 1."""
    y, length = np.empty_like(x), x.shape[-1]
    owed = np.zeros((*x.shape[:-1], length + len(a) - 1), x.dtype)
    owed[..., : len(a) - 1] = state
    for now in range(length):
        y[..., now] = b[0] * x[..., now] + owed[..., now]
        owed[..., now + 1 : now + len(a)] += b[1:] * x[..., now, None] - a[1:] * y[..., now, None]
    return y, owed[..., length:]


def sosfilt(sos: Array, x: Array, states: Array) -> tuple[Array, Array]:
    ends = []
    for section, state in zip(sos, states):
        x, end = lfilter(section[:3], section[3:], x, state)
        ends.append(end)
    return x, np.array(ends)


def convolve(x: Array, taps: Array) -> Array:
    """Every overlap."""
    out = np.zeros(np.add(x.shape, taps.shape) - 1, np.result_type(x, taps))
    for corner, tap in np.ndenumerate(taps):
        out[*(slice(at, at + extent) for at, extent in zip(corner, x.shape))] += tap * x
    return out


def upfirdn(taps: Array, x: Array, up: int, down: int) -> Array:
    """Along the rows of a matrix."""
    raised = np.zeros((len(x), (x.shape[1] - 1) * up + 1), x.dtype)
    raised[:, ::up] = x
    return convolve(raised, taps[None])[:, ::down]


def cosine_matrix(kind: int, n: int, is_sine: bool) -> Array:
    """Terms by samples, without a norm."""
    grid = np.arange(n, dtype=np.longdouble)
    terms = grid + (0.5 if kind in (3, 4) else is_sine)
    samples = grid + (0.5 if kind in (2, 4) else is_sine)
    half_period = n if kind > 1 else n + 1 if is_sine else n - 1
    angles = np.outer(terms, samples) * (4 * np.arctan(np.longdouble(1)) / half_period)
    # A sample on an axis of the symmetry has no mirror image.
    return (np.sin if is_sine else np.cos)(angles) * np.where(samples % half_period, 2, 1)
