"""Special functions with orders and degrees, and integrals, in each regime of their kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...._core.special_ops import SPECIAL_OPS
from ...reference import special as plain_reference
from ...reference import special_orders as reference
from ..comparing import compare, epsilon
from ..kit import REALS, Array, DType, Menu, Trial, dtypes

_SHAPE = (7, 19)
_ULPS = 64
Draw = Callable[[np.random.Generator], Array]


def _between(low: float, high: float) -> Draw:
    return lambda rng: rng.uniform(low, high, _SHAPE)


def _whole(low: int, stop: int) -> Draw:
    return lambda rng: rng.integers(low, stop, _SHAPE)


def _sizes(low: float, high: float, negative: float = 0) -> Draw:
    """From 10^low to 10^high, with that share of them negative."""
    return lambda rng: 10 ** rng.uniform(low, high, _SHAPE) * np.sign(rng.random(_SHAPE) - negative)


def _around_zero(low: float, high: float) -> Draw:
    return lambda rng: _sizes(low, high)(rng) * np.exp(1j * _between(-3.1, 3.1)(rng))


def _bessel_operands(rng: np.random.Generator) -> list[Array]:
    """Orders away from the whole numbers. A third of the points are near the turning point."""
    v = np.floor(_sizes(-1, 2.5, 0.2)(rng)) + _between(0.1, 0.9)(rng)
    turning = np.abs(np.abs(v) + np.cbrt(v) * _between(-12, 12)(rng))
    return [v, np.where(rng.random(_SHAPE) < 0.33, turning, _sizes(-1, 2.3)(rng))]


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


def _check(variant: str, trial: Trial, dtype: DType, layout: str) -> None:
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
    expected = getattr(reference, name)(*wide)
    # The error may also be what rounding the point would cause, which counts near zeros.
    wide[0 if name == "lambertw" else -1] *= 1 + 2.0**-30
    sensitivity = np.abs(getattr(reference, name)(*wide) - expected) * 2**30
    size = np.abs(expected) * (1 + np.abs(np.log(np.abs(expected))) / 8)
    if name == "sph_harm_y":  # the recurrence rounds the angle's cosine, which counts at the poles
        sensitivity += np.abs(expected) * values[0] ** 2 / 16
    compare(actual.numpy(), expected, _ULPS * epsilon(dtype) * (size + sensitivity / 4))
    empty = function(*(trial.operand(x, layout)[:0] for x in values))
    shape = (*expected.shape[:-2], 0, _SHAPE[1])
    trial.expect(empty, np.empty(shape, kinds[expected.dtype.kind]))


def cases(menu: Menu) -> None:
    menu.family = "special"
    # A new row of the table fails here until one of the two files has its reference.
    further = [name for name in SPECIAL_OPS if not hasattr(plain_reference, name)]
    for name in dict.fromkeys([*further, *_DRAWS]):
        menu.cross(name, partial(_check, name), REALS, ("C", "strided", "offset"))
