"""Calls whose plain form must give NumPy's number or an error, where it is easy to give another."""

import itertools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt
from portable_tensor._tools.sweep.comparing import compare, require
from portable_tensor._tools.sweep.kit import DType, Menu, Trial, dtypes


def _designs(rng: np.random.Generator) -> dict[str, tuple[Any, Any]]:
    """Columns, and the coefficients that give the right-hand side."""
    years, steps = np.arange(2010, 2021), np.arange(100)
    ones, group, noise = np.ones(100), steps % 2, rng.normal(size=(3, 100))
    return {
        "years": ([years, ones[:11]], [2, -3000]),
        "large_steps": ([ones, steps * 1e4], [500, 2e-4]),
        "cubic": ([steps**power for power in range(4)], [4e5, -3e3, 20, 1]),
        "scales": (noise * [[1e-4], [1], [1e5]], [1e4, 2, 3e-5]),
        "multiples": ([[1, 2, 3], [2, 4, 6]], [1, 2]),
        "dummies": ([ones, group, 1 - group, steps * 1e3], [5, 2, 3, 1e-4]),
        "large_twins": ([steps * 1e3, steps * 1e3, ones], [1e-2, 1e-2, 500]),
        "late": ([years + 10**6, ones[:11]], [2, -2e6]),
        "wide": ([[1e5, 2e5], [1, 0], [0, 1]], [1e-5, 1, -2]),
    }


def least_squares(trial: Trial, name: str, dtype: DType) -> None:
    columns, coefficients = _designs(trial.rng)[name]
    a = (np.transpose(columns) * (1 + 1j if dtype.kind == "c" else 1)).astype(dtype)
    b = (a @ np.array(coefficients, float)).astype(dtype)
    wide = np.result_type(dtype, np.float64)
    solution, _, rank, values = np.linalg.lstsq(a.astype(wide), b.astype(wide))
    # What a few roundings of each element of `b` can change.
    inverse = np.linalg.pinv(a.astype(wide), rtol=1e-13)
    allowed = 2**-17 * (abs(inverse) @ abs(b)) + 2**-12 * abs(solution)
    if rank < len(solution):  # the part in the null space is zero only to the rounding of the whole
        allowed += 2**-22 * np.linalg.norm(solution)
    result = pt.linalg.lstsq(pt.asarray(a), pt.asarray(b))
    trial.expect(result.rank, rank, dtype=dtypes.int32)
    trial.expect(result.solution, solution, allowed, dtype)
    compare(result.singular_values.numpy()[:rank], values[:rank], 2**-14 * values[:rank])
    trial.expect(pt.linalg.pinv(pt.asarray(a)) @ b, solution, allowed, dtype)


def pinv_of_many_rows(trial: Trial, rows: int) -> None:
    a = (trial.rng.normal(size=(rows, 2)) * [1, 0.01]).astype(np.float32)
    x = pt.asarray(a)
    compare((pt.linalg.pinv(x) @ x).numpy(), np.eye(2), 1e-3)


def _statements(text: str) -> list[str]:
    return [each.strip() for line in text.strip().splitlines() for each in line.split(";")]


def wider_output(trial: Trial) -> None:
    halves, large = np.full((2, 2), 60000, np.float16), np.full((2, 2), 2**30, np.int32)
    spread = np.array([[0, 2000], [4000, 6000]], np.float16)
    calls: list[tuple[str, Any, tuple[int, ...]]] = [
        *((name, halves, ()) for name in ("sum", "nansum", "trace", "mean", "nanmean")),
        *((name, halves, (4,)) for name in ("cumsum", "nancumsum")),
        *((name, x, ()) for name in ("prod", "nanprod") for x in (halves, large)),
        ("cumprod", large, (4,)),
        ("var", spread, ()),
        ("nanvar", spread, ()),
    ]
    for name, values, shape in calls:
        expected = getattr(np, name)(values.astype(np.float64))
        out = getattr(pt, name)(pt.asarray(values), out=pt.empty(shape, pt.float32))
        trial.expect(out, expected, 2**-20 * expected, dtypes.float32)
    out = pt.einsum("ij->", pt.asarray(halves), out=pt.empty((), pt.float32))
    trial.expect(out, np.float32(240000))


def wider_values_at(trial: Trial) -> None:
    x = pt.asarray([50, 50], pt.int32)
    pt.minimum.at(x, [0, 0], np.array([2**40, 60]))
    trial.expect(x, np.array([50, 50], np.int32))
    small = pt.full(2, 2**-10, pt.float16)
    pt.multiply.at(small, [0], np.array([2**17], np.float32))
    trial.expect(small, np.array([128, 2**-10], np.float16))


def negative_powers(trial: Trial) -> None:
    x, exponents = pt.full(4, 10), -pt.arange(4)

    def power(index: Any, out: Any, exponent: Any) -> None:
        out[index] = 10 ** exponent[index]

    for action in (
        lambda: 10**exponents,
        lambda: x ** np.arange(-1, 3),
        lambda: operator.ipow(x, exponents),
        lambda: pt.fuse(pt.pow)(x, exponents),
        lambda: pt.for_each(4, power, pt.empty_like(x), exponents),
    ):
        trial.expect_error(ValueError, action)
    trial.expect(x**-exponents, [1, 10, 100, 1000])


_ON_BOOLS = """
b.astype("i4"); b.astype("f4"); b.sum(); ~b; b & b[::-1]; b ^ True; b == True; b + b; b * 3
b.all(0); b.max(0); b.argmax(); b.argmin(1); xp.count_nonzero(b); b.cumsum(); b.mean()
xp.where(b, 1, 5); b @ b.T; xp.flatnonzero(b); xp.sort(b.ravel()); xp.argsort(b, stable=True)
xp.unique(b); xp.diff(b); b[b]; xp.argsort(b.ravel(), stable=True); xp.bincount(b.ravel())
xp.isin(b, [True]); xp.repeat(b[0], b[1]); xp.searchsorted(b[0, :1], b); xp.convolve(b[0], b[1])
xp.tril(b); b.astype("i1") @ b.T
"""


def true_bytes(trial: Trial, columns: int) -> None:
    stored = trial.rng.choice(np.array([0, 7, 2, 1, 255], np.uint8), (20, columns))
    for statement in _statements(_ON_BOOLS):
        expected = np.asarray(eval(statement, {"xp": np, "b": stored != 0}))
        result = eval(statement, {"xp": pt, "b": pt.asarray(stored).view(bool)}).numpy()
        same = np.allclose(result, expected) and result.shape == expected.shape
        require(same, f"{statement} is wrong where a true byte is not 1")


# For each coordinate `i`, on the array `h`, with repeated indices `k` and values `v`.
_ACCUMULATING = """
h[k[i]] += 1; h[k[i]] -= v[i]; h[k[i] % 2] = v[i] + h[k[i] % 2] - 2; h[k[i]] *= v[i]; h[0] += v[i]
h[k[i]] = np.maximum(h[k[i]], v[i]); h[i // 2] = np.minimum(v[i], h[i // 2])
h[i] += v[i]\\nh[i + 1] += 1; h[k[i]] += 1\\nh[k[i] + 1] -= v[i]; h[k[i]] += 1\\nh[k[i]] += v[i]
h[(3 * i) % 7] = 2 * h[(3 * i) % 7] + 1
"""
_COLLIDING = """
h[k[i]] = 2 * h[k[i]] + 1; h[k[i]] += h[k[i]]; h[k[i]] += 1\\nv[i] = h[k[i]]; h[0] = v[i] - h[0]
h[k[i]] = np.where(v[i] > 2, v[i], h[k[i]]); h[k[i]] += 0.5; h[k[i]] += 1\\nh[k[i]] *= 2
h[k[i]] |= 8
"""


def updates(trial: Trial, place: str) -> None:
    """They equal a plain loop's, or raise before anything is written."""
    placed: Callable[[Any], Any] = pt.asarray if place == "device" else np.array
    start = [np.array(x, np.int32) for x in ([3] * 8, [0, 0, 0, 1, 4, 1], [5, 1, 7, 2, 2, -3])]
    for statement in _statements(_ACCUMULATING) + _statements(_COLLIDING):

        def function(index: Any, h: Any, k: Any, v: Any, code: str = statement) -> None:
            exec(code.replace("\\n", "\n"), {"np": np, "i": index[0], "h": h, "k": k, "v": v})

        arrays, expected = [placed(x) for x in start], [x.copy() for x in start]
        if statement in _statements(_COLLIDING):
            trial.expect_error(ValueError, partial(pt.for_each, 6, function, *arrays))
        else:
            pt.for_each(6, function, *arrays)
            for i in range(6):
                function((i,), expected[0], expected[1], expected[2])
        same = all(x.tolist() == y.tolist() for x, y in zip(arrays, expected))
        require(same, f"{statement} gives {arrays[0]}, not {expected[0]}")


def cases(menu: Menu) -> None:
    for check in (wider_output, wider_values_at, negative_powers):
        menu.add(check.__name__, check)
    for place in ("device", "host"):
        menu.add("updates", updates, place)
    for columns, rows in ((35, 100_000), (3001, 9_000_000))[: 1 + menu.full]:
        menu.add("true_bytes", true_bytes, columns, is_large=columns > 35)
        menu.add("pinv_of_many_rows", pinv_of_many_rows, rows, is_large=True)
    kinds = (dtypes.float32, dtypes.complex64, dtypes.float64)[: None if menu.full else 1]
    for name, dtype in itertools.product(_designs(np.random.default_rng(0)), kinds):
        menu.add("least_squares", least_squares, name, dtype)
