"""The special functions, over their whole range and at their special cases."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...._core.special_ops import SPECIAL_OPS
from ...reference import special as reference
from ...reference import special_orders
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
    trial.expect_written(lambda y: function(*operands, out=y), layout, expected, tolerance, dtype)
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


# Functions with orders and degrees, and integrals, in each regime of their kernels
_FEW = (7, 19)
_ORDER_ULPS = 64
Draw = Callable[[np.random.Generator], Array]


def _between(low: float, high: float) -> Draw:
    return lambda rng: rng.uniform(low, high, _FEW)


def _whole(low: int, stop: int) -> Draw:
    return lambda rng: rng.integers(low, stop, _FEW)


def _sizes(low: float, high: float, negative: float = 0) -> Draw:
    """From 10^low to 10^high, with that share of them negative."""
    return lambda rng: 10 ** rng.uniform(low, high, _FEW) * np.sign(rng.random(_FEW) - negative)


def _around_zero(low: float, high: float) -> Draw:
    return lambda rng: _sizes(low, high)(rng) * np.exp(1j * _between(-3.1, 3.1)(rng))


def _bessel_operands(rng: np.random.Generator) -> list[Array]:
    """Orders away from the whole numbers. A third of the points are near the turning point."""
    v = np.floor(_sizes(-1, 2.5, 0.2)(rng)) + _between(0.1, 0.9)(rng)
    turning = np.abs(np.abs(v) + np.cbrt(v) * _between(-12, 12)(rng))
    return [v, np.where(rng.random(_FEW) < 0.33, turning, _sizes(-1, 2.3)(rng))]


_BESSEL = ("jv", "yv", "iv", "kv", "ive", "kve")
_DEGREE, _INSIDE = _whole(0, 12), _between(-1, 1)
# By the function's name, and any word for the variant.
_DRAWS: dict[str, tuple[Draw, ...]] = {
    "binom": (_sizes(-1, 2, 0.3), _sizes(-1, 2, 0.3)),
    "zeta": (_sizes(-2, 1.5, 0.5),),
    "zeta-hurwitz": (_between(1.01, 12), _sizes(-2, 3)),
    "polygamma": (_whole(0, 6), _sizes(-2, 2)),
    "exp1": (_sizes(-4, 1.9),),
    "exp1-complex": (_around_zero(-1, 1.9),),
    "expi": (_sizes(-2, 1.9, 0.3),),
    "expi-complex": (_around_zero(-1, 1.9),),
    "ellipk": (_between(-9, 0.999),),
    "ellipkm1": (_sizes(-20, 20),),
    "ellipe": (lambda rng: 1 - _sizes(-6, 12)(rng),),
    "wofz": (_around_zero(-2, 0.95),),
    "fresnel": (_between(-4, 4),),
    "lambertw": (_around_zero(-2, 2), _whole(-2, 3)),
    "eval_jacobi": (_DEGREE, _between(-0.9, 4), _between(-0.9, 4), _INSIDE),
    "eval_gegenbauer": (_DEGREE, _between(0.1, 4), _INSIDE),
    "eval_chebyt": (_whole(-50, 50), _INSIDE),
    "eval_genlaguerre": (_DEGREE, _between(-0.9, 4), _between(-1, 20)),
    "eval_hermite": (_DEGREE, _between(-4, 4)),
    "sph_harm_y": (_whole(6, 14), _whole(-6, 7), _between(0, 1), _between(0, 3.1)),
}
_ADAPTED: dict[str, Callable[..., Any]] = {
    "fresnel": lambda x: pt.stack(pt.special.fresnel(x)),
    "sph_harm_y": lambda n, m, phi, theta: pt.special.sph_harm_y(n, m, theta, phi),
}


def _check_orders(variant: str, trial: Trial, dtype: DType, layout: str) -> None:
    name = variant.partition("-")[0]
    if name in _BESSEL:
        drawn = _bessel_operands(trial.rng)
    else:
        drawn = [draw(trial.rng) for draw in _DRAWS[variant]]
    kinds = {"f": dtype, "c": np.result_type(dtype, dtypes.complex64), "i": dtypes.int64}
    values = [x.astype(kinds[x.dtype.kind]) for x in drawn]
    function = _ADAPTED.get(name) or getattr(pt.special, name)
    actual = function(*(trial.operand(x, layout) for x in values))
    wide = [x.astype(np.result_type(x, np.longdouble)) for x in values]
    expected = getattr(special_orders, name)(*wide)
    # The error may also be what rounding the point would cause, which counts near zeros.
    wide[0 if name == "lambertw" else -1] *= 1 + 2.0**-30
    sensitivity = np.abs(getattr(special_orders, name)(*wide) - expected) * 2**30
    size = np.abs(expected) * (1 + np.abs(np.log(np.abs(expected))) / 8)
    if name == "sph_harm_y":  # the recurrence rounds the angle's cosine, which counts at the poles
        sensitivity += np.abs(expected) * values[0] ** 2 / 16
    compare(actual.numpy(), expected, _ORDER_ULPS * epsilon(dtype) * (size + sensitivity / 4))
    empty = function(*(trial.operand(x, layout)[:0] for x in values))
    shape = (*expected.shape[:-2], 0, _FEW[1])
    trial.expect(empty, np.empty(shape, kinds[expected.dtype.kind]))


def cases(menu: Menu) -> None:
    for name, row in SPECIAL_OPS.items():
        if hasattr(reference, name):
            accepted = REALS + dtypes.COMPLEXES * row.takes_complex
            menu.cross(name, partial(_check, name), accepted, ("C", "strided", "offset"))
    menu.cross("fused", _check_fused, (*REALS, dtypes.int16))
    # A new row of the table fails here until one of the two references has it.
    for name in dict.fromkeys([*(x for x in SPECIAL_OPS if not hasattr(reference, x)), *_DRAWS]):
        menu.cross(name, partial(_check_orders, name), REALS, ("C", "strided", "offset"))
