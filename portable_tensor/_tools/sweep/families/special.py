"""The special functions, over their whole range and at their special cases."""

import itertools
from functools import partial

import numpy as np

import portable_tensor as pt

from ...._core.special_ops import SPECIAL_OPS
from ...reference import special as reference
from ..comparing import compare, epsilon, require, widened
from ..kit import REALS, Array, DType, Menu, Trial, dtypes

_SHAPE = (23, 67)
_EDGES = (0.0, -0.0, 0.25, 0.5, 1.0, -1.0, 1.5, 2.0, -2.0, -2.5, 6.0, np.inf, -np.inf, np.nan)
# OpenCL allows erf and erfc 16 ulp, and sets no limit for lgamma: we hold it to the same.
# The others are a few steps of at most 3 each.
_ULPS = dict.fromkeys(("erf", "erfc", "gammaln"), 16.5)
_ULPS |= dict.fromkeys(("erfcx", "ndtr", "log_ndtr", "erfinv", "erfcinv", "ndtri"), 22)
_ULPS |= dict.fromkeys(("gamma", "betaln"), 22)  # OpenCL allows pow 16
_OTHER_ULPS, _TAIL_ULPS = 8, 48


def _points(trial: Trial, dtype: DType) -> Array:
    """Every magnitude, both tails, and the neighbourhoods of ends, zeros and poles."""
    rng, info, count = trial.rng, np.finfo(dtype), 250
    signs = rng.choice([-1, 1], count)
    tail = np.sqrt(-2 * np.log(float(info.tiny)))
    parts = [
        rng.uniform(-1, 2, count),
        rng.uniform(-tail, tail, count),
        rng.uniform(-1, 1, count) * info.maxexp * 0.68,
        signs * 2.0 ** rng.uniform(info.minexp + 4, info.maxexp - 1, count),
        rng.choice([-3, -1, 0, 0.5, 1, 2], count)
        + signs * 2.0 ** -rng.uniform(1, info.nmant, count),
    ]
    return np.resize(np.concatenate(parts), _SHAPE).astype(dtype)


def _parameters(trial: Trial, name: str) -> list[Array]:
    """Shapes from 0.01 to 1,000, and points from the mean to far into both tails."""
    rng = trial.rng
    a, b = 10 ** rng.uniform(-2, 3, (2, *_SHAPE))
    scores = rng.normal(0, 1, _SHAPE) * 10 ** rng.uniform(-1, 1, _SHAPE)
    if name in ("beta", "betaln"):
        return [np.where(rng.random(_SHAPE) < 0.2, -x % 9 - 9, x) for x in (a, b)]
    if name == "stdtr":
        return [a, scores]
    if SPECIAL_OPS[name].arity == 2:
        return [a, (a + 1) * np.exp(scores / np.sqrt(a + 1))]
    ratio = np.exp(np.clip(scores * np.sqrt(1 / (a + 1) + 1 / (b + 1)), -8, 8))
    return [a, b, 1 / (1 + ratio * (b + 1) / (a + 1)) if name.startswith("beta") else ratio]


def _operands(trial: Trial, name: str, dtype: DType) -> list[Array]:
    arity = SPECIAL_OPS[name].arity
    if arity > 1 and SPECIAL_OPS[name].family != "special":
        return [x.astype(dtype) for x in _parameters(trial, name)]
    if dtype.kind == "c":
        operands = [trial.values(_SHAPE, dtype) for _ in range(arity)]
        operands[0][0], operands[1][0, :4] = 0, (0, -1, np.inf, np.nan)
        return operands
    operands = [_points(trial, dtype) for _ in range(arity)]
    edges = np.array(list(itertools.product(_EDGES, repeat=arity)))
    for operand, column in zip(operands, edges.T):
        operand.flat[-len(column) :] = column
    return operands


def _tolerance(name: str, first: Array, expected: Array) -> Array:
    ulps, size = _ULPS.get(name, _OTHER_ULPS), np.abs(expected)
    if name == "gammaln":  # below zero it is a difference, which may cancel; so is the reference
        size = size + np.where(first < 0, 4, 1 / 64)
    if name == "digamma":
        size = size + np.where(first < 0, np.log(2 + np.abs(first)), 1 / 64)
    if name[0] in "jy":  # near a zero, the error goes with the height of the waves
        size = size + np.minimum(np.abs(first), 1 / np.sqrt(1 + np.abs(first))) / 2
    if name == "betaln":
        size = size + 1
    if name == "beta" or SPECIAL_OPS[name].family == "incomplete":  # these are exponentials
        ulps, size = _TAIL_ULPS, size * (1 + np.abs(np.log(size)) / 4)
    if first.dtype.kind == "c":  # a logarithm near zero has the error of its argument
        ulps, size = 3 * ulps, size + np.abs(first) / 64
    return ulps * epsilon(first.dtype) * size


def _check(name: str, trial: Trial, dtype: DType, layout: str) -> None:
    function, values = getattr(pt.special, name), _operands(trial, name, dtype)
    wide = (x.astype(np.result_type(x, np.longdouble)) for x in values)
    expected, operands = getattr(reference, name)(*wide), [trial.operand(x, layout) for x in values]
    tolerance = _tolerance(name, values[0], expected)
    trial.expect_written(
        lambda out: function(*operands, out=out), layout, expected, tolerance, dtype
    )
    empty = function(*(x[:0] for x in operands))
    require((empty.shape, empty.dtype) == ((0, _SHAPE[1]), dtype), f"an empty result is {empty!r}")


def _check_fused(trial: Trial, dtype: DType) -> None:
    """One kernel gives the bits of the separate ones, also in place, and from integers."""

    def formula(x: pt.Tensor) -> pt.Tensor:
        return pt.special.xlogy(pt.special.ndtr(x), pt.special.expit(x) + 1)

    values = trial.values(_SHAPE, dtype) if dtype.kind == "f" else np.arange(-9, 9, dtype=dtype)
    x = pt.asarray(values)
    separate = formula(x)
    with pt.profile() as profile:
        fused = pt.fuse(formula)(x)
    require(profile.launches == 1, f"{profile.launches} launches, expected 1")
    trial.expect(fused, separate.numpy(), dtype=dtype if dtype.kind == "f" else dtypes.float64)
    before = widened(fused.numpy())
    pt.special.expit(fused[::-1], out=fused)
    compare(fused.numpy(), reference.expit(before[::-1]), _OTHER_ULPS * epsilon(fused.dtype))


def cases(menu: Menu) -> None:
    for name, row in SPECIAL_OPS.items():
        if hasattr(reference, name):  # special_orders.py has the others
            accepted = REALS + dtypes.COMPLEXES * row.takes_complex
            menu.cross(name, partial(_check, name), accepted, ("C", "strided", "offset"))
    menu.cross("fused", _check_fused, (*REALS, dtypes.int16))
