"""The special cases in which the Array API standard differs from NumPy."""

import numpy as np

import portable_tensor as pt

from ..comparing import compare
from ..kit import DType, Menu, Trial, dtypes

_INF, _NAN = float("inf"), float("nan")
# Each case has the operands, and then the result.
_SPECIAL_CASES: dict[str, list[tuple[complex, ...]]] = {
    "floor_divide": [
        *((a * _INF, 2 * b, a * b * _INF) for a in (1, -1) for b in (1, -1)),
        *((3, -_INF, -0.0), (-3, _INF, -0.0), (3, _INF, 0.0), (_INF, _INF, _NAN)),
    ],
    "expm1": [
        (complex(-0.0, 0), 0j),
        (complex(-_INF, 4), complex(-1, -0.0)),
        (complex(-_INF, _INF), complex(-1, 0)),
        (complex(_INF, 0), complex(_INF, 0)),
        (complex(_NAN, 0), complex(_NAN, 0)),
    ],
    "tanh": [(complex(_INF, 2), complex(1, 0)), (complex(-_INF, -2), complex(-1, -0.0))],
}


def _check_special_cases(trial: Trial, name: str, dtype: DType) -> None:
    # Long enough for a kernel's vectors, and with a scalar tail.
    *operands, expected = np.array(_SPECIAL_CASES[name] * 11, dtype).T
    result = getattr(pt, name)(*map(pt.asarray, operands)).numpy()
    for part in (np.real, np.imag):
        compare(part(result), part(expected), signed_zeros=True)


def _check_power_of_half(trial: Trial, dtype: DType) -> None:
    bases, roots = np.array([(-_INF, _INF), (-0.0, 0.0), (-1, _NAN), (_INF, _INF)] * 11, dtype).T
    compare((pt.asarray(bases) ** 0.5).numpy(), roots, signed_zeros=True)


def cases(menu: Menu) -> None:
    menu.cross("pow-special", _check_power_of_half, dtypes.FLOATS)
    for name in _SPECIAL_CASES:
        kinds = dtypes.FLOATS if name == "floor_divide" else dtypes.COMPLEXES
        menu.cross("special", _check_special_cases, [name], kinds)
