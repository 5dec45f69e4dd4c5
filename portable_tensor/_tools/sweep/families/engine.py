"""Fused kernels, and the quick plans that small operands get unless an index type is forced."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...._plans.megakernel import plan as megakernels
from ..comparing import compare_bits, require, sum_tolerance, widened
from ..kit import LAYOUTS, REALS, DType, Menu, Shape, Trial, dtypes

_SHAPE = (35, 67)


def _require_same_bits(function: Callable[[], Sequence[pt.Tensor]]) -> Sequence[pt.Tensor]:
    fused = pt.fuse(function)()
    with pt.options(fuse=False):
        for one, other in zip(fused, function()):
            compare_bits(one.numpy(), other.numpy())
    return fused


def _chain(xp: Any, a: Any, b: Any) -> tuple[Any, Any]:
    shared = a * b[0] + a[::-1] * 2
    return xp.maximum(shared - 1, 0), xp.where(shared > b, shared, a).astype(np.float32)


def _check_fused(trial: Trial, dtype: DType, layout: str) -> None:
    """These operations are exact, so NumPy gives the eager bits."""
    (a, x), (b, y) = (trial.pair(_SHAPE, dtype, layout) for _ in range(2))
    with pt.profile() as profile:
        results = pt.fuse(_chain)(pt, x, y)
    orders = {result.flags.c_contiguous for result in results}  # each has a kernel of its own
    require(profile.launches == len(orders), f"{profile.launches} launches")
    trial.expect_all(results, _chain(np, a, b))
    require(pt.fuse(_chain)(pt, x[:, :0], y[:, :0])[0].shape == (35, 0), "an empty result's shape")


def _check_fused_maths(trial: Trial, dtype: DType, layout: str) -> None:
    def function(x: pt.Tensor) -> list[pt.Tensor]:
        return [pt.exp(x) * x + x, pt.log1p(pt.sin(x) ** 2).sum(1), pt.tanh(x[0] * 2).max()]

    x = trial.operand(trial.values(_SHAPE, dtype), layout)
    _require_same_bits(partial(function, x))


def _check_fused_reduction(trial: Trial, dtype: DType, layout: str) -> None:
    (a, x), (b, y) = trial.pair(_SHAPE, dtype, layout), trial.pair(_SHAPE[1:], dtype, layout)
    with pt.profile() as profile:
        loss = pt.fuse(lambda: pt.sum((x - y) ** 2, axis=1))()
    with pt.profile() as bare:  # small groups split even this sum in two
        _held = pt.sum(x, axis=1)
    require(profile.launches == bare.launches, f"{profile.launches} launches, not {bare.launches}")
    expected = widened((a - b) ** 2).sum(axis=1)
    trial.expect(loss, expected, sum_tolerance(dtype, 67, expected), dtype)


def _check_fused_writes(trial: Trial, dtype: DType, layout: str) -> None:
    def function(x: Any) -> Any:
        before = x + x
        x += x[::-1] + x
        before += x
        return before + x.max()

    a, x = trial.pair(_SHAPE, dtype, layout)
    trial.expect(pt.fuse(function)(x), function(a))
    trial.expect(x, a)


def _stencil(xp: Any, a: Any, b: Any) -> list[Any]:
    a[1:-1, 1:-1] = 2 * (b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1] - a[1:-1, 1:-1])
    a[1:] -= a[:-1] + b[1:]
    a[0] = a[1]
    return [a]


def _views(xp: Any, a: Any, b: Any) -> list[Any]:
    ramp = xp.arange(len(a), dtype=a.dtype)[:, None]
    return [(a * 2)[::-1, 1:] - (b + a[0])[:, :-1] + ramp, (a - b).T[2] * a[3, 4]]


def _shifts(xp: Any, a: Any, b: Any) -> list[Any]:
    around = xp.roll(a, 1, 0) + xp.roll(a, (-2, 3), (0, 1)) - b
    return [around, xp.pad(a, (1, 2), "reflect") + xp.pad(b, (2, 1), constant_values=3)]


def _masks(xp: Any, a: Any, b: Any) -> list[Any]:
    a, b = a.copy("C"), b.copy("C")
    chosen = a > 0
    a[chosen] = a[chosen] * 2 + b[chosen]
    chosen[0] = True
    return [a, b[chosen].sum(keepdims=True)]


def _tails(xp: Any, a: Any, b: Any) -> list[Any]:
    sums = (a * b).sum(0, a.dtype) * 2 + b[0], (a - b[0]).sum(1, a.dtype) - a[:, 1]
    a[3, 5] -= a[3, :5] @ a[:5, 5]
    return [*sums, xp.maximum(a @ b[0], a[:, 2]), a[:, 0] @ b + 1, (a + b).argmax(1) + 1, a]


def _products(xp: Any, a: Any, b: Any) -> list[Any]:
    square = a[:, :35].copy()
    square[1:] = a[1:] @ b.T - 2 * square[1:]
    return [square, xp.maximum(a.T @ b + b[0], 0)]


def _lengths(xp: Any, a: Any, b: Any) -> list[Any]:
    for n in (1, 2, 9, 17, 35):
        a[:n, :n] += b[:n, -n:].T
        a[-1, :n] = b[:3, :n].sum(0) - b[:n, :n].max(1)
    return [a]


_PROGRAMS = {
    each.__name__[1:]: each
    for each in (_stencil, _views, _shifts, _masks, _tails, _products, _lengths)
}


def _on_both(trial: Trial, dtype: DType, layout: str, program: Any, shape: Shape) -> Any:
    """On small whole numbers every sum is exact, so the order of its terms cannot show."""
    a, b = (np.round(trial.values(shape, dtypes.float32)).astype(dtype) for _ in range(2))
    results = _require_same_bits(lambda: program(pt, *(trial.operand(x, layout) for x in (a, b))))
    return results, program(np, a, b)


def _check_program(trial: Trial, dtype: DType, layout: str, name: str) -> None:
    trial.expect_all(*_on_both(trial, dtype, layout, _PROGRAMS[name], _SHAPE))


def _short_sums(xp: Any, a: Any, b: Any) -> list[Any]:
    weighted = (a * b[0]).sum(1, a.dtype), (a - b)[:, ::-1].prod(1, a.dtype, keepdims=True)
    return [*weighted, a.T.max(0) - b.min(1), (a + b).argmax(1), (a > b).any(1)]


def _tiny_products(xp: Any, a: Any, b: Any) -> list[Any]:
    stack = a[:, None] * b[:, :2, None]
    gate, state = a[:4, :2].reshape(2, 2, 2), b[: 2**13, :2].reshape((2,) * 14)
    products = a @ b[:3] + 1, b[:2] @ a.T, stack @ stack.mT, xp.einsum("ij,ij->i", a, b)
    return [*products, *(xp.tensordot(gate, state, (1, axis)) for axis in (5, 12))]


def _check_large(trial: Trial, dtype: DType, layout: str, program: Any, shape: Any) -> None:
    """For operands that are too large for the quick plans."""
    for result, expected in zip(*_on_both(trial, dtype, layout, program, shape), strict=True):
        trial.expect(result + 0, expected + 0)  # A sum's order may change the sign of a zero.


def _check_order(trial: Trial, dtype: DType, layout: str, rows: int, columns: int) -> None:
    """A fused sum must take its terms in the order of the unfused one."""
    a, b = (trial.operand(trial.values((rows, columns), dtype), layout) for _ in range(2))

    def sums() -> list[pt.Tensor]:
        tails = [(a * b[0]).sum(0) * 3 + b[1], (a[:, :1] - b).sum(1) - b[:, 1], (2 * a) @ b[0] + 1]
        return [*tails, (a * b).sum() + 1, (a[1:] - b[:1]).mean(), a[:24] @ b[:24].T - b[0, 0]]

    _require_same_bits(sums)


def _normalised(xp: Any, x: Any, weights: Any, axis: int) -> list[Any]:
    """A softmax in place, and a normalisation whose scale is a stage of its own."""
    powers = xp.exp(x - x.max(axis, keepdims=True))
    powers /= powers.sum(axis, keepdims=True)
    centred = powers - powers.mean(axis, keepdims=True)
    scale = xp.exp(-(centred * centred).sum(axis, keepdims=True))
    return [centred * scale * weights, scale]


def _check_stages(trial: Trial, dtype: DType, layout: str, shape: str, axis: int) -> None:
    extents = tuple(map(int, shape.split("x")))
    (a, x), (b, weights) = trial.pair(extents, dtype, layout), trial.pair(extents[-1:], dtype, "C")
    with pt.profile() as fused:
        pt.fuse(_normalised)(pt, x, weights, axis)
    if layout == "C" and axis == -1 and trial.device.max_argument_bytes > 3000:
        require(fused.launches == 1, f"{fused.launches} launches")
    results = _require_same_bits(lambda: _normalised(pt, x, weights, axis))
    for result, expected in zip(results, _normalised(np, widened(a), widened(b), axis)):
        trial.expect(result, expected, 64 * np.finfo(dtype).eps * (1 + abs(b).max()), dtype)


def _across_rows(xp: Any, a: Any, b: Any) -> list[Any]:
    """Each statement reads or overwrites other rows than its own, so it cannot be a stage."""
    turned = a - a.max(1, keepdims=True)[::-1]
    square = b[: b.shape[1]]
    crossed = square - square.min(1)
    a[::-1] = b - a.max(1, keepdims=True)
    return [turned, crossed, a]


def _check_megakernel(trial: Trial, dtype: DType, layout: str) -> None:
    """Small launches must give the same bits as functions of one kernel as on their own."""

    def steps(a: pt.Tensor, v: pt.Tensor) -> pt.Tensor:
        for row in range(1, 6):
            a[row, row:] = a[row - 1, row:] * 2 - v[:-row]
            v[row] = a[row, :row] @ v[:row] - (a[:, row] * 3).max() + a[1].argmin()
            v[: _SHAPE[0]] -= a[:, :row].sum(1)
            a[:4] -= a[:4].max(1, keepdims=True)
        return v * 2

    hosts = trial.values(_SHAPE, dtype), trial.values(_SHAPE[1:], dtype)
    plain, merged = ([trial.operand(x, layout) for x in hosts] for _ in range(2))
    with megakernels.at_once(), pt.profile() as profile:
        replayed = pt.jit(steps)
        results = [replayed(*merged) for _ in range(2)]
    is_possible = trial.device.settings.quirks.most_loop_steps >= megakernels.LEAST_LOOP_STEPS
    require((" in one)" in str(profile)) == is_possible, f"no megakernel ran:\n{profile}")
    for got, expected in zip([*results, *merged], [steps(*plain), steps(*plain), *plain]):
        compare_bits(got.numpy(), expected.numpy())


def cases(menu: Menu) -> None:
    floats, layouts = dtypes.FLOATS, LAYOUTS[:-1]
    numbers = (*floats, dtypes.int8, dtypes.int64)
    menu.cross("chain", _check_fused, numbers, LAYOUTS)
    menu.cross("maths", _check_fused_maths, floats if menu.full else floats[1:2], LAYOUTS)
    menu.cross("reduction", _check_fused_reduction, floats, layouts)
    menu.cross("writes", _check_fused_writes, numbers, layouts)
    menu.cross("megakernel", _check_megakernel, numbers, layouts, quick="only")
    exact = (*REALS, dtypes.int64)
    large = {_short_sums: (8200, 3), _tiny_products: (8200, 3), _across_rows: (400, 256)}
    for program, extents in large.items():
        check = partial(_check_large, program=program, shape=extents)
        menu.cross(program.__name__[1:], check, (*exact, dtypes.int8), layouts, is_large=True)
    for name in _PROGRAMS:
        menu.cross("program", _check_program, exact, layouts, [name], quick="too")
    for rows, columns in ((35, 67), (300, 1024), (24, 9001)):
        choices: Any = floats, layouts, [rows], [columns]
        menu.cross("order", _check_order, *choices, is_large=columns > 67, quick="too")
    shapes = ("35x67", -1), ("35x67", 0), ("5x7x24", 1), ("300x256", -1), ("90x20x24", 1)
    for number, (shape, axis) in enumerate(shapes):
        choices = REALS, layouts, [shape], [axis]
        menu.cross("stages", _check_stages, *choices, is_large=number > 2, quick="too")
