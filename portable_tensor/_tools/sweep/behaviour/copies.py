"""Creation, copies, casts and views. All of it is exact, but for evenly spaced floats."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ..comparing import compare, compare_bits, epsilon, require
from ..kit import LAYOUTS, DType, Menu, Trial, dtypes

_SHAPE = (3, 35, 67)
_PACKED = np.dtype([("tag", "u1"), ("value", "f4"), ("pair", "i2", (2,))])

_VIEWS: tuple[Callable[[Any, Any], Any], ...] = (
    lambda xp, x: x[1, 30:3:-4, None, -60::7],
    lambda xp, x: x[..., 5:5],
    lambda xp, x: x[2, -1, 7],
    lambda xp, x: xp.reshape(x, (15, -1, 67)),
    lambda xp, x: x.reshape((67, 5, 21), order="F"),
    lambda xp, x: xp.ravel(x),
    lambda xp, x: xp.permute_dims(x, (1, 2, 0)),
    lambda xp, x: xp.matrix_transpose(xp.transpose(x)),
    lambda xp, x: xp.moveaxis(xp.swapaxes(x, 0, 1), 0, -1),
    lambda xp, x: xp.squeeze(xp.expand_dims(xp.flip(x, (0, 2)), (0, -1)), 0),
    lambda xp, x: xp.broadcast_to(x[:, :1], (2, 3, 4, 67)),
    lambda xp, x: xp.broadcast_arrays(x[:, :1], x[0])[0],
    lambda xp, x: xp.real(x),
    lambda xp, x: xp.imag(x),
    lambda xp, x: xp.concat([x, x[:, :0], x[:, 3:9]], axis=1),
    lambda xp, x: xp.stack([x, x[::-1]], axis=2),
)


def _check_constants(trial: Trial, dtype: DType, order: Any) -> None:
    for shape in (_SHAPE, (), (4, 0)):
        like = pt.empty(shape, dtype, order=order)
        filled: Any = partial(pt.full, fill_value=7), pt.zeros, pt.ones
        tensors = [make(shape, dtype=dtype, order=order) for make in filled]
        tensors += [pt.full_like(like, 7), pt.zeros_like(like), pt.ones_like(like)]
        for made, value in zip(tensors, (7, 0, 1) * 2):
            trial.expect(made, np.full(shape, value, dtype))
            require(made.flags[f"{order}_CONTIGUOUS"], f"strides {made.strides} are not {order}")


def _check_ramps(trial: Trial, dtype: DType, order: Any) -> None:
    trial.expect(pt.arange(3, 120, 2, dtype), np.arange(3, 120, 2, dtype=dtype))
    trial.expect(pt.arange(5, 5, dtype=dtype), np.arange(5, 5, dtype=dtype))
    trial.expect(pt.eye(35, 67, -2, dtype, order=order), np.eye(35, 67, -2, dtype))
    spaced = np.linspace(1, 9, 33, dtype=dtype)
    trial.expect(pt.linspace(1, 9, 33, dtype=dtype), spaced, epsilon(dtype) * 9)


def _check_copy(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.raw(_SHAPE, dtype)  # NaN payloads must survive
    x = trial.operand(values, layout)
    trial.expect_bits_written(lambda out: pt.copyto(out, x), layout, values)
    compare_bits(x.copy("F").numpy(), values)
    x[1:] = x[:-1, ::-1]
    compare_bits(x.numpy(), np.concatenate([values[:1], values[:-1, ::-1]]))


def _check_fill(trial: Trial, dtype: DType, layout: str) -> None:
    value = trial.values((), dtype)
    trial.expect_bits_written(lambda out: out.fill(value), layout, np.full(_SHAPE, value))


def _check_views(trial: Trial, dtype: DType, layout: str) -> None:
    values, x = trial.pair(_SHAPE, dtype, layout)
    for view in _VIEWS:
        compare_bits(view(pt, x).numpy(), np.asarray(view(np, values)))


def _check_cast(trial: Trial, source: DType, target: DType) -> None:
    values = trial.values((300,), source)
    if source.kind in "fc" and target.kind in "iu":  # out of range is undefined
        values = np.clip(values.real * 40, 0 if target.kind == "u" else -127, 127).astype(source)
    elif source.kind in "fc":
        # The last two round wrongly to float16 by way of float32, and overflow it.
        edges = np.array([0, -0.0, np.inf, np.nan, 1e-6, 1 + 2**-11 + 2**-30, 65520])
        values[:7] = edges.astype(source)
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        compare(pt.asarray(values).astype(target).numpy(), values.astype(target), signed_zeros=True)


def _check_records(trial: Trial, layout: str) -> None:
    """Packed fields lie off their natural boundaries."""
    values = trial.raw((5, 9), _PACKED)
    values["value"] = trial.values((5, 9), dtypes.float32)
    x = trial.operand(values, layout)
    x["value"] += x["value"][::-1]
    values["value"] += values["value"][::-1]
    x[1, 2:] = values[1, 2:] = (1, 2.5, (3, 4))
    compare_bits(x.numpy(), values)
    trial.expect(x["pair"].max(axis=2), values["pair"].max(axis=2))


def _check_steps(trial: Trial, dtype: DType) -> None:
    """Long runs backwards and in twos, which a CPU shuffles. They reach both ends of the memory."""
    values = trial.values((3, 43_701), dtype)
    half = values.shape[1] // 2 + 1
    x = pt.asarray(values)

    def views(x: Any) -> list[Any]:
        return [x[:, ::2], x[:, half - 1 :: -1], x[:, : -half - 1 : -1], x[:, :half]]

    def pick(xp: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
        return xp.where(a == d, b, xp.maximum(c, a))

    def check(write: Callable[[pt.Tensor], object], expected: Any) -> None:
        actual = trial.written(lambda out: write(out[:, ::-1]), expected.shape, dtype, "offset")
        compare(actual[:, ::-1], expected)

    check(lambda out: pt.copyto(out, x[:, ::2]), values[:, ::2])
    # With this many operands, a row's last vector overlaps the one before it.
    fused = pt.fuse(lambda out, *operands: pt.copyto(out, pick(pt, *operands)))
    check(lambda out: fused(out, *views(x)), pick(np, *views(values)))
    x[:, ::2], values[:, ::2] = views(x)[2], views(values)[2]
    trial.expect(x, values)


def cases(menu: Menu) -> None:
    menu.family, every, orders = "creation", dtypes.NUMERIC, ("C", "F")
    menu.cross("constants", _check_constants, every, orders, sample=2)
    menu.cross("ramps", _check_ramps, every[1:], orders, sample=2)
    menu.cross("fill", _check_fill, every, LAYOUTS, sample=2)
    menu.family = "copies"
    menu.cross("copy", _check_copy, every, LAYOUTS, sample=3)
    menu.add("copy", _check_copy, dtypes.float32, "mixed")
    menu.cross("steps", _check_steps, every, sample=(dtypes.float32,))
    menu.cross("views", _check_views, every, LAYOUTS)
    menu.cross("astype", _check_cast, every[1:], every[::-1], sample=7)
    menu.cross("astype", _check_cast, every[:1], every, sample=0)
    menu.cross("records", _check_records, LAYOUTS)
