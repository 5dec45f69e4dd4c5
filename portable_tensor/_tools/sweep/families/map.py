"""Every row of the scalar table, and the element-wise functions built from them."""

import contextlib
import itertools
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...._core.scalar_ops import COMPARISONS, SCALAR_OPS, ScalarOp
from ..comparing import compare, epsilon, require, widened
from ..kit import INDEX_DTYPES, LAYOUTS, Array, DType, Menu, Trial, dtypes

# Larger than a tile, and no multiple of any vector.
_SHAPE = (35, 67)
# NumPy's choice between 0.0 and -0.0 depends on its build.
_EITHER_ZERO = {"maximum", "minimum", "fmax", "fmin", "clip", "nextafter"}


def _special_values(dtype: DType, name: str) -> list[Any]:
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        signed = [-1, -7, info.min + 1] if dtype.kind == "i" else []
        return [0, 1, 2, 7, info.bits - 1, info.bits, info.min, info.max, *signed]
    if dtype.kind == "f":
        return [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -3.0, 100.0, 1e-3, 6e4, np.inf, -np.inf, np.nan]
    if dtype.kind == "b":
        return [False, True]
    finite = [2 + 0j, -2 + 0j, complex(-2, -0.0), 2j, 1 + 1j, 1 - 1j, 1e-3j, 30 - 4j]
    # NumPy's complex arithmetic on infinities depends on its build.
    if SCALAR_OPS[name].family == "logic":
        return [*finite, 0j, complex(np.nan, 1), complex(1, np.nan), complex(1, np.inf)]
    return finite


def _operands(trial: Trial, op: ScalarOp, dtype: DType) -> list[Array]:
    """Random values, led by every combination of the special ones."""
    operands = [trial.values(_SHAPE, dtype) for _ in range(op.arity)]
    special = list(itertools.product(_special_values(dtype, op.name), repeat=op.arity))
    for operand, column in zip(operands, np.array(special, dtype).T):
        if dtype.kind in "iu":
            operand[::2] %= 40
        operand.flat[: len(column[:1000])] = column[:1000]
    if op.name == "pow" and dtype.kind in "iu":
        operands[1] %= 70
    if op.name in ("pow", "float_power") and dtype.kind == "c":
        operands[1][np.abs(operands[1]) > 5] = 3
    if op.name == "reciprocal" and dtype.kind in "biu":
        operands[0][operands[0] == 0] = 1  # undefined in NumPy
    if op.name == "ldexp":  # far from denormals, which a device may flush
        operands[1] = (trial.values(_SHAPE, dtypes.int32) % 9 - 4).astype(dtypes.int64)
        operands[1][0, :40:3] = 2**40
    if op.name == "spacing" and dtype.kind != "c":  # likewise
        operands[0][operands[0] == 0] = 1
    if op.name == "where":
        operands[0] = trial.values(_SHAPE, dtypes.bool_)
    return operands


def _reference(op: ScalarOp, operands: list[Any]) -> tuple[Array, Any, DType]:
    """The expected values, their tolerance, and the result's dtype."""
    plain = np.asarray(op.twin(*operands))
    dtype = plain.dtype
    if dtype.kind not in "fc":
        return plain, 0, dtype
    is_complex = any(np.iscomplexobj(x) for x in operands)
    if not op.ulps and not (is_complex and op.name in ("multiply", "square", "abs", "sign")):
        return plain, 0, dtype
    keeps_complex = is_complex and op.name == "abs"
    inputs = [np.asarray(x, x.dtype if keeps_complex else dtype) for x in operands]
    precise = op.twin(*map(widened, inputs))
    if op.name == "floor_divide":  # with infinities we follow the standard, and NumPy does not
        precise = np.where(np.isinf(inputs[0]) | np.isinf(inputs[1]), np.divide(*inputs), plain)
    size = np.abs(precise)
    if op.name.startswith("logaddexp"):  # a sum, which may cancel
        size = size + 1
    if is_complex and op.name == "log1p":  # NumPy's loses digits near zero
        size = size + 1 / 64
    # A complex function is a few real ones; a power's error also grows with its exponent.
    ulps = 4 * op.ulps + 4 if is_complex else op.ulps + 0.5
    if dtype == dtypes.float16:  # computed in float32, and rounded once
        spacing = np.spacing(np.abs(precise.astype(dtype))).astype(float)
        return precise, 0.51 * spacing + ulps * 2.0**-23 * size, dtype
    return precise, ulps * epsilon(dtype) * size, dtype


def _check(name: str, trial: Trial, dtype: DType, layout: str) -> None:
    op, function = SCALAR_OPS[name], getattr(pt, name)
    values = _operands(trial, op, dtype)
    if layout == "broadcast":
        values[-1], layout = values[-1][:, :1], "C"
        values[0] = values[0][0] if op.arity > 1 else values[0]
    expected, tolerance, result_dtype = _reference(op, values)
    operands = [trial.operand(x, layout) for x in values]
    shape = expected.shape
    actual = trial.written(lambda out: function(*operands, out=out), shape, result_dtype, layout)
    compare(actual, expected, tolerance, signed_zeros=name not in _EITHER_ZERO)

    empty = function(*(x[:0, ...] for x in pt.broadcast_arrays(*operands)))
    require(empty.shape == (0, expected.shape[1]), f"an empty result has shape {empty.shape}")
    require(empty.dtype == result_dtype, f"dtype {empty.dtype}, expected {result_dtype}")


def _check_overlap(name: str, trial: Trial, dtype: DType) -> None:
    op = SCALAR_OPS[name]
    values = [x.ravel() for x in _operands(trial, op, dtype)]
    expected, tolerance, result_dtype = _reference(op, values)
    # The output's bytes start a little way into the last operand's.
    count = len(values[-1])
    shared = pt.zeros(16 * count + 48, pt.uint8)
    last = shared[: values[-1].nbytes].view(values[-1].dtype)
    last[...] = values[-1]
    out = shared[48 : 48 + count * result_dtype.itemsize].view(result_dtype)
    getattr(pt, name)(*map(pt.asarray, values[:-1]), last, out=out)
    compare(out.numpy(), expected, tolerance)


def _check_promotion(trial: Trial, first: DType, second: DType) -> None:
    a, b = trial.values((70,), first), trial.values((70,), second)
    dtype = np.result_type(a, b)
    trial.expect(pt.asarray(a) + pt.asarray(b), a.astype(dtype) + b.astype(dtype))
    if {first, second} == {dtypes.int64, dtypes.uint64}:
        b[:9] = a[:9].astype(second)
        for name in sorted(COMPARISONS):
            trial.expect(getattr(pt, name)(a, b), getattr(np, name)(a, b))


def _check_widening(trial: Trial, narrow: DType, wide: DType) -> None:
    """These test a sign just after a cast, and compilers rewrite such comparisons."""
    specials = (_special_values(dtype, "") for dtype in (narrow, wide))
    a, b = map(np.array, zip(*itertools.product(*specials)), (narrow, wide))
    x, y = pt.asarray(a), pt.asarray(b)
    is_integer = np.result_type(a, b).kind in "iu"
    for name in ("less", *("floor_divide", "remainder") * is_integer):
        trial.expect(getattr(pt, name)(x, y), getattr(np, name)(a, b))
        trial.expect(getattr(pt, name)(y, x), getattr(np, name)(b, a))


def _check_scalars(trial: Trial, dtype: DType, layout: str) -> None:
    values = (trial.rng.random(_SHAPE) * 9 + 1).astype(dtype)
    x = trial.operand(values, layout)
    for function in (
        lambda v: 3 - v * 1,
        lambda v: v * 0.1,
        lambda v: v**2,
        lambda v: v**0.5,
        lambda v: v**-1.0,
    ):
        expected = function(values)
        ulps = 12 if dtype.kind == "c" else 3.5
        trial.expect(function(x), expected, ulps * epsilon(expected.dtype) * np.abs(expected))
    trial.expect(x < 300, values < 300)


def _check_round(trial: Trial, dtype: DType, layout: str) -> None:
    values = (trial.rng.integers(0, 400, _SHAPE) / 4).astype(dtype)
    x = trial.operand(values, layout)
    for decimals in (0, 1, -1):
        expected = np.round(values, decimals)
        trial.expect(pt.round(x, decimals), expected, 3 * epsilon(dtype) * np.abs(expected))


def _check_divmod(trial: Trial, dtype: DType, layout: str) -> None:
    a, b = (trial.rng.integers(1, 100, _SHAPE).astype(dtype) for _ in range(2))
    x, y = trial.operand(a, layout), trial.operand(b, layout)
    trial.expect_all(pt.divmod(x, y, out=(y, x)), np.divmod(a, b))


def _check_parts(trial: Trial, dtype: DType, layout: str) -> None:
    (values,) = _operands(trial, SCALAR_OPS["fabs"], dtype)
    x = trial.operand(values, layout)
    for name in ("frexp", "modf"):
        trial.expect_all(getattr(pt, name)(x), getattr(np, name)(values))


def _accepted_dtypes(op: ScalarOp) -> list[DType]:
    accepted = []
    for dtype in dtypes.NUMERIC:
        with contextlib.suppress(TypeError), np.errstate(all="ignore"):
            ones = [np.ones(1, dtype)] * op.arity
            op.twin(*([ones[0], 1] if op.name == "ldexp" else ones))
            accepted.append(dtype)
    return accepted


def cases(menu: Menu) -> None:
    layouts = (*LAYOUTS, "broadcast")
    for name, op in SCALAR_OPS.items():
        menu.family, accepted = op.family, _accepted_dtypes(op)
        menu.cross(name, partial(_check, name), accepted, layouts)
        if menu.full or name in ("add", "exp"):
            menu.cross(f"{name}-overlap", partial(_check_overlap, name), accepted)
    menu.family = "arithmetic"
    # Each layout class, and so each kernel variant, with both index types.
    for layout, index in itertools.product(layouts, INDEX_DTYPES):
        menu.add("subtract", partial(_check, "subtract"), dtypes.float32, layout, index=index)
    numbers = dtypes.NUMERIC[1:]
    menu.cross("promotion", _check_promotion, numbers, dtypes.NUMERIC, sample=2)
    menu.add("widening", _check_widening, dtypes.int32, dtypes.int64)
    wider = dtypes.uint32, dtypes.int64, dtypes.uint64
    menu.cross("widening", _check_widening, dtypes.INTEGERS, wider, sample=0)
    menu.cross("scalars", _check_scalars, numbers, ("C", "strided"))
    menu.cross("round", _check_round, numbers, ("C", "strided"))
    menu.cross("divmod", _check_divmod, numbers[:-2], ("C", "strided"))
    menu.cross("parts", _check_parts, dtypes.FLOATS, ("C", "strided"))
