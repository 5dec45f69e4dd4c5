"""Reductions that skip NaN, quantiles, covariances and closeness."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt
from portable_tensor._numpy.statistics.quantiles import METHODS
from portable_tensor._tools.sweep.comparing import compare, epsilon, require, widened
from portable_tensor._tools.sweep.kit import Array, DType, Menu, Shape, Trial, dtypes

_LAYOUTS = ("C", "strided")
_REALS = (dtypes.float32, dtypes.float64, dtypes.float16, dtypes.int16)
_DTYPES = (*_REALS, dtypes.complex64)
_SHAPE = (5, 6, 37)
_AXES = {"first": 0, "outer": (0, 2), "all": None}
_FRACTIONS = np.array([0, 0.1, 0.25, 0.5, 0.7, 0.99, 1])

# The error allowed, in epsilons of the result's magnitude. The values are near 4 and never cancel.
_NAN_REDUCTIONS = {"nansum": 16, "nanmean": 20, "nanvar": 200, "nanstd": 200}
_NAN_REDUCTIONS |= {"nanmin": 0, "nanmax": 0, "median": 1, "nanmedian": 1}


def _with_gaps(trial: Trial, dtype: DType, everywhere: bool = True) -> Array:
    """Values with a slice of only NaN along each axis, and others scattered or not."""
    if dtype.kind not in "fc":
        return trial.rng.integers(1, 100, _SHAPE).astype(dtype)
    values = trial.values(_SHAPE, dtype, centre=4)
    values[:, 1] = np.nan
    if everywhere:
        values[trial.rng.random(_SHAPE) < 0.3] = np.nan
    return values


def _expect_both_ways(trial: Trial, call: Any, layout: str, *expectation: Any) -> None:
    """As a new tensor, and in `out`. `expectation` is the values, their tolerance and dtype."""
    trial.expect(call(), *expectation)
    trial.expect_written(lambda out: call(out=out), layout, *expectation)


def _check_reduction(name: str, trial: Trial, dtype: DType, axes: str, layout: str) -> None:
    values = _with_gaps(trial, dtype, everywhere=name != "median")
    keywords: dict[str, Any] = {"axis": _AXES[axes], "keepdims": layout == "C"}
    if name in ("nanvar", "nanstd"):
        keywords["ddof"] = 1
    result = getattr(np, name)(values, **keywords).dtype
    expected = getattr(np, name)(widened(values), **keywords)
    # Half precision is summed in single, and rounded once.
    ulps = min(_NAN_REDUCTIONS[name], 1) if dtype == dtypes.float16 else _NAN_REDUCTIONS[name]
    tolerance = ulps * epsilon(result) * np.abs(expected)
    call = partial(getattr(pt, name), trial.operand(values, layout), **keywords)
    _expect_both_ways(trial, call, layout, expected, tolerance, result)


def _check_exact(name: str, trial: Trial, dtype: DType, layout: str) -> None:
    """On signs and a few twos, with many ties, these have no rounding."""
    values = trial.rng.choice([-1, 1, 2], (7, 37), p=[0.45, 0.45, 0.1]).astype(dtype)
    values[2:] = np.sign(values[2:])
    if dtype.kind in "fc":
        values[1:, ::3] = np.nan
    x = trial.operand(values, layout)
    for axis in (1, 0) if dtype == dtypes.float16 else (1, 0, None):
        expected = getattr(np, name)(values, axis)
        call = partial(getattr(pt, name), x, axis)
        _expect_both_ways(trial, call, layout, expected, 0, expected.dtype)


def _check_quantile(name: str, trial: Trial, dtype: DType, axes: str, layout: str) -> None:
    values = _with_gaps(trial, dtype, everywhere=name.startswith("nan"))
    x, whole = trial.operand(values, layout), 100 if name.endswith("percentile") else 1
    inexact = dtype if dtype.kind == "f" else dtypes.float64
    for q, result in ((0.3 * whole, inexact), (_FRACTIONS * whole, dtypes.float64)):
        keywords = {"axis": _AXES[axes], "keepdims": layout == "C"}
        expected = getattr(np, name)(values.astype(np.float64), q, **keywords)
        tolerance = 4 * epsilon(result) * np.abs(expected)
        call = partial(getattr(pt, name), x, q, **keywords)
        _expect_both_ways(trial, call, layout, expected, tolerance, result)


def _check_method(trial: Trial, method: str) -> None:
    """Row n has n numbers, so the places fall on elements, between them, and past either end."""
    values = trial.values((22, 21), dtypes.float32, centre=4)
    values[np.arange(22)[:, None] <= np.arange(21)] = np.nan
    x = pt.asarray(values)
    for name, rows in (("nanquantile", slice(None)), ("quantile", slice(-2, None))):
        reference = values[rows].astype(np.float64)
        expected = getattr(np, name)(reference, _FRACTIONS, 1, method=method)
        result = getattr(pt, name)(x[rows], _FRACTIONS, 1, method=method)
        compare(result.numpy(), expected, 4 * epsilon(result.dtype) * 8)


def _check_long_line(trial: Trial, dtype: DType) -> None:
    """A sample guides these. The last line has its greatest values just where that looks."""
    size = 2**21
    values = (trial.rng.normal(size=size) * 1000).astype(dtype)
    misleading = values.copy()
    misleading[::65] = 30_000
    lines = [values, np.sort(values)[::-1], np.sign(values), misleading]
    if dtype.kind == "f":
        lines += [np.where(values > 500, np.nan, values), np.full_like(values, np.nan)]
    ways: Any = ([0, 0.3, 1], "nearest"), ([0.5], "midpoint")
    for line in lines:
        x = pt.asarray(line)
        for q, method in ways:
            expected = np.nanquantile(line.astype(float), q, method=method)
            result = pt.nanquantile(x, q, method=method).numpy()
            compare(result, expected, epsilon(result.dtype) * np.abs(expected))
    expected = np.median(lines[-2].astype(float))
    compare(pt.median(pt.asarray(lines[-2])).numpy(), expected)


def _check_extremes(trial: Trial, dtype: DType) -> None:
    inf, nan, most = np.inf, np.nan, np.finfo(dtype).max
    x = pt.asarray([[1, inf, inf], [-inf, 2, inf], [-most, most, nan], [nan, -inf, nan]], dtype)
    trial.expect(pt.nanmedian(x, 1), np.array([inf, 2, 0, -inf], dtype))
    quarter = np.array([inf, -inf, -most / 2, -inf], dtype)
    trial.expect(pt.nanquantile(x, 0.25, 1), quarter, epsilon(dtype) * float(most))
    trial.expect(pt.nanargmax(x, 1), np.array([1, 2, 1, 1]))
    trial.expect(pt.nanvar(x[:2], 1), np.array([nan, nan], dtype))
    trial.expect_error(ValueError, lambda: pt.nanargmin(x[2:], 0))


def _check_empty(trial: Trial, dtype: DType) -> None:
    values = np.zeros((0, 3), dtype)
    x = pt.asarray(values)
    for name in ("nansum", "nanprod", "nanmean", "nanvar", "median", "nanmedian"):
        for axis in (0, 1):
            trial.expect(getattr(pt, name)(x, axis), getattr(np, name)(values, axis))
    trial.expect(pt.quantile(x, [0.1, 0.9], 1), np.zeros((2, 0)))
    trial.expect(pt.cov(x), np.zeros((0, 0)))
    trial.expect(pt.cov(x.T), np.full((3, 3), np.nan))
    trial.expect_error(ValueError, lambda: pt.nanmax(x, 0))
    require(pt.allclose(x, x) and not pt.array_equal(x, x.T), "empty tensors compare wrongly")


def _check_overlap(trial: Trial, dtype: DType) -> None:
    values = trial.values((9, 9), dtype, centre=4)
    calls: list[Callable[..., Any]] = [
        lambda xp, x, **k: xp.nansum(x, 1, **k),
        lambda xp, x, **k: xp.nanmean(x, 1, **k),
        lambda xp, x, **k: xp.nanmax(x, 1, **k),
        lambda xp, x, **k: xp.median(x, 1, **k),
        lambda xp, x, **k: xp.average(x, 1, x[0], **k),
        lambda xp, x, **k: xp.cov(x, dtype=dtype, **k),
    ]
    for call in calls:
        x, expected = pt.asarray(values), call(np, values)
        result = call(pt, x, out=x[0] if expected.ndim == 1 else x)
        trial.expect(result, expected, 200 * epsilon(dtype))


def _numbers(trial: Trial, shape: Shape, dtype: DType) -> Array:
    if dtype.kind in "fc":
        return trial.values(shape, dtype, centre=4)
    return trial.rng.integers(1, 8, shape).astype(dtype)


def _check_average(trial: Trial, dtype: DType, layout: str) -> None:
    values = _numbers(trial, _SHAPE, dtype)
    x = trial.operand(values, layout)
    for axis, shape in ((1, _SHAPE), ((2, 0), (37, 5))):
        weights = trial.rng.integers(1, 8, shape).astype(dtypes.real_of(dtype))
        dtype = np.average(values, axis, weights).dtype
        expected = np.average(widened(values), axis, widened(weights), returned=True)
        results = pt.average(x, axis, trial.operand(weights, layout), returned=True)
        ulps = 1 if dtype == dtypes.float16 else 20
        for result, each in zip(results, expected, strict=True):
            trial.expect(result, each, ulps * epsilon(dtype) * np.abs(each), dtype)
        dtype = values.dtype
    trial.expect_error(ZeroDivisionError, lambda: pt.average(x, 0, [1, -1, 0, 2, -2]))


def _check_covariance(name: str, trial: Trial, dtype: DType, layout: str) -> None:
    values, more = _numbers(trial, (7, 83), dtype), _numbers(trial, (83,), dtype)
    repeats, importance = trial.rng.integers(0, 4, 83), trial.rng.random(83).astype("f")
    calls: list[Callable[..., Any]] = [
        lambda f, x, y, **k: f(x, **k),
        lambda f, x, y, **k: f(x.T, y, rowvar=False, **k),
        lambda f, x, y, **k: f(y, **k),
    ]
    if name == "cov":
        calls += [
            lambda f, x, y, **k: f(x, bias=True, fweights=repeats, **k),
            lambda f, x, y, **k: f(x, ddof=2, fweights=repeats, aweights=importance, **k),
        ]
    operands = trial.operand(values, layout), trial.operand(more, layout)
    for each in calls:
        expected = each(getattr(np, name), values, more)
        tolerance = 30 * epsilon(expected.dtype) * np.abs(expected).max()
        call = partial(each, getattr(pt, name), *operands)
        _expect_both_ways(trial, call, layout, expected, tolerance, expected.dtype)


def _check_closeness(trial: Trial, dtype: DType, layout: str) -> None:
    a = _numbers(trial, (9, 37), dtype)
    b = (a * trial.rng.choice([1, 1.01, 2], a.shape)).astype(dtype)
    if dtype.kind in "fc":
        a[0, :5] = np.nan, np.nan, np.inf, np.inf, 1
        b[0, :5] = np.nan, 1, np.inf, -np.inf, np.inf
    else:
        a[0, 0], b[0, 0] = np.iinfo(dtype).max, np.iinfo(dtype).min
    x, y = trial.operand(a, layout), trial.operand(b, layout)
    for equal_nan in (False, True):
        expected = np.isclose(a, b, 0.05, 0, equal_nan)
        call = partial(pt.isclose, x, y, 0.05, 0, equal_nan)
        _expect_both_ways(trial, call, layout, expected, 0, dtypes.bool_)
    trial.expect(pt.isclose(x, 4, atol=0.75), np.isclose(a, 4, atol=0.75))
    answers = [
        pt.allclose(x, x, equal_nan=True),
        not pt.allclose(x[1:], y[1:]),
        pt.array_equal(x, x, equal_nan=True),
        pt.array_equal(x, x) == (dtype.kind not in "fc"),
        pt.array_equiv(x[1], x[1:2]),
        not pt.array_equiv(x[1], x[1:]),
        not pt.array_equiv(x[1], x[1, 1:]),
    ]
    require(all(answer is True for answer in answers), f"some of these are not True: {answers}")


def cases(menu: Menu) -> None:
    for name in _NAN_REDUCTIONS:
        menu.cross(name, partial(_check_reduction, name), _DTYPES, list(_AXES), _LAYOUTS)
    for name in ("nanprod", "nancumsum", "nancumprod", "nanargmin", "nanargmax"):
        menu.cross(name, partial(_check_exact, name), _DTYPES, _LAYOUTS)
    for name in ("quantile", "nanquantile", "percentile", "nanpercentile"):
        menu.cross(name, partial(_check_quantile, name), _REALS, list(_AXES), _LAYOUTS)
    for name in ("cov", "corrcoef"):
        menu.cross(name, partial(_check_covariance, name), _DTYPES, _LAYOUTS)
    menu.cross("quantile-methods", _check_method, list(METHODS))
    menu.cross("quantile-long", _check_long_line, _REALS, is_large=True)
    menu.cross("average", _check_average, _DTYPES, _LAYOUTS)
    menu.cross("isclose", _check_closeness, _DTYPES, _LAYOUTS)
    menu.cross("extremes", _check_extremes, dtypes.FLOATS)
    menu.cross("empty", _check_empty, _REALS[:2])
    menu.cross("overlap", _check_overlap, _REALS[:2])
