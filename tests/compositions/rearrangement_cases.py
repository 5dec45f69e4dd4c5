"""Rearrangements and small products from the Array API standard and NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt
from portable_tensor._tools.sweep.comparing import compare, epsilon, require
from portable_tensor._tools.sweep.kit import DType, Menu, Shape, Trial, dtypes

_LAYOUTS = ("mixed", "strided")
_DTYPES = (dtypes.float32, dtypes.int16, dtypes.complex128)
_INF, _NAN = float("inf"), float("nan")

# The operands' shapes, and the call for either library. On small whole numbers each is exact.
_CALLS: dict[str, tuple[tuple[Shape, ...], Callable[..., Any]]] = {
    "roll": (((5, 6, 7, 3),), lambda xp, x, **k: xp.roll(x, (2, -8, 3, 1, 1), (*range(4), 0), **k)),
    "roll-flat": (((9, 37),), lambda xp, x, **k: xp.roll(x, 40, **k)),
    "tile": (((5, 19),), lambda xp, x, **k: xp.tile(x, (2, 1, 3), **k)),
    "vstack": (((3, 19), (19,)), lambda xp, *parts, **k: xp.vstack(parts, **k)),
    "hstack": (((7, 19), (7, 2)), lambda xp, *parts, **k: xp.hstack(parts, **k)),
    "dstack": (((1, 19), (19,), (1, 19, 2)), lambda xp, *parts, **k: xp.dstack(parts, **k)),
    "column_stack": (((19,), (19, 3)), lambda xp, *parts, **k: xp.column_stack(parts, **k)),
    "append": (((3, 19), (5,)), lambda xp, x, y, **k: xp.append(x, y, **k)),
    "diff": (((9, 37), (2, 37)), lambda xp, x, y, **k: xp.diff(x, 2, 0, y, x[0, 0], **k)),
    "diag": (((19,),), lambda xp, x, **k: xp.diag(x, -2, **k)),
    "count_nonzero": (((9, 5, 37),), lambda xp, x, **k: xp.count_nonzero(x, (0, 2), **k)),
    "ptp": (((9, 37),), lambda xp, x, **k: xp.ptp(x, 1, keepdims=True, **k)),
    "cross": (((3, 5, 1), (3, 1, 19)), lambda xp, x, y, **k: xp.cross(x, y, axis=-3, **k)),
    "kron": (((2, 3, 5), (4, 7)), lambda xp, x, y, **k: xp.kron(x, y, **k)),
    "dot": (((2, 3, 5), (4, 5, 3)), lambda xp, x, y, **k: xp.dot(x, y, **k)),
    "inner": (((3, 5), (2, 4, 5)), lambda xp, x, y, **k: xp.inner(x, y, **k)),
    "inner-scalar": (((1,), (3, 5)), lambda xp, x, y, **k: xp.inner(x[0], y, **k)),
    "vdot": (((6, 35), (35, 6)), lambda xp, x, y, **k: xp.vdot(x, y, **k)),
    "matrix_power": (((2, 3, 3),), lambda xp, x, **k: xp.linalg.matrix_power(x, 5, **k)),
}


def _check_call(name: str, trial: Trial, dtype: DType, layout: str) -> None:
    shapes, call = _CALLS[name]
    values = [trial.whole(shape, dtype, 2) for shape in shapes]
    expected = np.asarray(call(np, *values))
    operands = [trial.operand(each, layout) for each in values]
    trial.expect(call(pt, *operands), expected)
    trial.expect_written(lambda out: call(pt, *operands, out=out), layout, expected)

    # The output starts a little way into the first operand.
    first = values[0]
    shared = pt.zeros(max(first.nbytes, expected.nbytes) + 16, pt.uint8)
    operands[0] = shared[: first.nbytes].view(dtype).reshape(first.shape)
    operands[0][...] = first
    out = shared[16 : 16 + expected.nbytes].view(expected.dtype).reshape(expected.shape)
    trial.expect(call(pt, *operands, out=out), expected)


def _check_empty(trial: Trial, dtype: DType) -> None:
    values = np.zeros((0, 3), dtype)
    calls: list[Callable[[Any, Any], Any]] = [
        lambda xp, x: xp.roll(x, 1, 0),
        lambda xp, x: xp.roll(x, 1),
        lambda xp, x: xp.tile(x, (2, 2)),
        lambda xp, x: xp.diff(x, 5),
        lambda xp, x: xp.diag(x[:, 0], 2),
        lambda xp, x: xp.count_nonzero(x, 0),
        lambda xp, x: xp.cross(x, x),
        lambda xp, x: xp.kron(x, x.T),
        lambda xp, x: xp.vdot(x, x),
        lambda xp, x: xp.nan_to_num(x),
        lambda xp, x: xp.meshgrid(x[:, 0], xp.zeros(2, dtype))[0],
        lambda xp, x: xp.linalg.matrix_power(x[:, :0], 0),
    ]
    for call in calls:
        trial.expect(call(pt, pt.asarray(values)), call(np, values))


def _check_views(trial: Trial, dtype: DType, layout: str) -> None:
    values, x = trial.pair((6, 7), dtype, layout)
    calls: list[Callable[[Any, Any], Any]] = [
        lambda xp, x: xp.unstack(x, axis=-1),
        lambda xp, x: xp.split(x, 3),
        lambda xp, x: xp.split(x, [2, -2, 9], axis=1),
        lambda xp, x: xp.array_split(x, 4, axis=1),
        lambda xp, x: xp.atleast_2d(x, x[0], x[0, 0]),
        lambda xp, x: xp.meshgrid(x[0], x[:, 0], x[1, :2]),
        lambda xp, x: xp.meshgrid(x[0], x[:, 0], indexing="ij", sparse=True),
        lambda xp, x: [xp.diag(x, 2), xp.flipud(x), xp.fliplr(x)],
        lambda xp, x: [xp.rot90(x, k, axes) for k in range(-1, 3) for axes in ((0, 1), (-1, 0))],
        lambda xp, x: [*xp.vsplit(x, 2), *xp.hsplit(x, [3]), *xp.hsplit(x[0], [3])],
        lambda xp, x: xp.where(x > x[0, 0]),
    ]
    for call in calls:
        trial.expect_all(call(pt, x), call(np, values))


def _check_elements(trial: Trial, dtype: DType, layout: str) -> None:
    values, x = trial.pair((5, 6), dtype, layout)
    for a in (x, values):
        a[0, 1], a[-1, 2] = a[-1, 2], a[0, 1]  # each was read before either is written
        for i in range(5):
            a[i, i] = a[:, -1][4 - i]
    trial.expect(x, values)
    trial.expect_error(IndexError, lambda: x.__setitem__((5, 0), x[0, 0]))
    trial.expect_error(ValueError, lambda: pt.broadcast_to(x, x.shape).__setitem__((0, 0), x[0, 0]))


def _check_fill_diagonal(trial: Trial, dtype: DType, layout: str) -> None:
    for shape in ((19, 7), (7, 19), (3, 3, 3), (0, 3)):
        values, x = trial.pair(shape, dtype, layout)
        for fill in (lambda a: 3, lambda a: [1, 2], lambda a: a[::-1]):
            np.fill_diagonal(values, np.copy(fill(values)))
            pt.fill_diagonal(x, fill(x))
            trial.expect(x, values)


def _check_logspace(trial: Trial, dtype: DType) -> None:
    expected = np.logspace(-2, 3, 37, False, 2, dtype)
    result = pt.logspace(-2, 3, 37, False, 2, dtype)
    # 16 ulp for the power, and the rest for the exponent's rounding
    trial.expect(result, expected, 24 * epsilon(dtype) * expected)


def _check_nan_to_num(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((9, 37), dtype)
    values[0, :3] = _NAN, _INF, -_INF
    if dtype.kind == "c":
        values.imag[0, 1:4] = _NAN, _INF, -_INF
    x = trial.operand(values, layout)
    trial.expect(pt.nan_to_num(x), np.nan_to_num(values))
    require(pt.nan_to_num(x, False, 1, 2, 3) is x, "copy=False gave another tensor")
    trial.expect(x, np.nan_to_num(values, nan=1, posinf=2, neginf=3))


def _check_angle(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((9, 37), dtype)
    for in_degrees in (False, True):
        expected = np.angle(values, in_degrees)
        result = pt.angle(trial.operand(values, layout), in_degrees)
        trial.expect(result, expected, 12 * epsilon(dtype) * np.abs(expected))


def _check_eig(trial: Trial, dtype: DType, layout: str) -> None:
    matrices, x = trial.pair((2, 7, 7), dtype, layout)
    values, vectors = (each.numpy() for each in pt.linalg.eig(x))
    require(values.dtype == np.result_type(dtype, "F"), f"the eigenvalues are {values.dtype}")
    tolerance = 200 * epsilon(dtype)
    compare(vectors * values[:, None], matrices @ vectors, tolerance)
    compare(np.linalg.norm(vectors, axis=1), np.ones((2, 7)), tolerance)
    compare(pt.linalg.eigvals(x).numpy().sum(-1), np.linalg.trace(matrices), tolerance)


def cases(menu: Menu) -> None:
    for name in _CALLS:
        menu.cross(name, partial(_check_call, name), _DTYPES, _LAYOUTS)
    menu.cross("empty", _check_empty, _DTYPES)
    menu.cross("views", _check_views, _DTYPES, _LAYOUTS)
    menu.cross("elements", _check_elements, dtypes.NUMERIC, _LAYOUTS)
    menu.cross("fill_diagonal", _check_fill_diagonal, _DTYPES, _LAYOUTS)
    menu.cross("logspace", _check_logspace, dtypes.FLOATS[1:])
    inexact = (*dtypes.FLOATS, *dtypes.COMPLEXES)
    menu.cross("nan_to_num", _check_nan_to_num, inexact, _LAYOUTS)
    menu.cross("angle", _check_angle, inexact[1:], _LAYOUTS)
    menu.cross("eig", _check_eig, inexact[1:], _LAYOUTS)
