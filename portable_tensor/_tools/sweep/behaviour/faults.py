"""The kinds of fault in the family `edge-cases`, each in every operation that could have it."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...._custom.recorded_call import Fallback, record
from ...._custom.snapshot import Snapshot
from ..calls import CALLS, SIDE, PublicCall
from ..comparing import compare, compare_bits, require
from ..kit import Array, Menu, Trial, dtypes

# Other families bound each operation's rounding. These faults give wholly wrong elements.
_SLACK = 2**-16
# These have no kernels of their own, and so no family that the sample would take them from.
_COMPOSED = """interp tile vstack column_stack diff diag ptp cross kron dot vdot linalg.matrix_power
nan_to_num angle nansum nanmean nanvar nanmax nanargmin nancumsum median nanquantile cov corrcoef
weighted_average isclose least_squares linalg.pinv"""


def _downloaded(result: Any) -> list[Array]:
    return list(map(pt.asnumpy, result if isinstance(result, tuple | list) else [result]))


def _reference(call: PublicCall, values: Sequence[Array]) -> list[Array]:
    """NumPy's result. Where NumPy has no such function, ours for plain operands."""
    if call.function(np):
        return _downloaded(call(np, [each.copy() for each in values]))
    return _downloaded(call(pt, [pt.asarray(each.copy()) for each in values]))


def _expect(result: Any, expected: Sequence[Array]) -> None:
    for part, wanted in zip(_downloaded(result), expected, strict=True):
        require(part.dtype == wanted.dtype, f"dtype {part.dtype}, expected {wanted.dtype}")
        sizes = np.abs(wanted.astype(complex))
        compare(part, wanted, _SLACK * sizes.max(initial=1, where=np.isfinite(sizes)))


def _expect_as_numpy(trial: Trial, call: PublicCall, values: Sequence[Array]) -> None:
    """NumPy's result, or NumPy's error."""
    operands = [pt.asarray(each) for each in values]
    try:
        expected = _reference(call, values)
    except (ValueError, IndexError, ZeroDivisionError) as error:
        trial.expect_error(type(error), lambda: call(pt, operands))
    else:
        _expect(call(pt, operands), expected)


def layouts(trial: Trial, call: PublicCall) -> None:
    """Mixed orders, negative steps and small views of poisoned parents, which stay as they were."""
    values = call.operands(trial.rng)
    for turn in (("F", "C"), ("strided", "pitched"), ("offset", "strided")):
        operands = [trial.operand(each, turn[at % 2]) for at, each in enumerate(values)]
        _expect(call(pt, operands), _reference(call, values))
        for operand, before in zip(operands, values):
            compare_bits(operand.numpy(), before, "elements of an operand")


def replays(trial: Trial, call: PublicCall) -> None:
    """Under `pt.jit`, a call is replayed rightly on other values, or says that it needs them."""
    # Snapshots of the operands alone, because `call` finds its function by name.
    values = call.operands(trial.rng)
    operands = tuple(map(pt.asarray, values))
    first = Snapshot(operands)
    result, recorded = record(lambda: call(pt, operands), first, range(len(operands)))
    _expect(result, _reference(call, values))
    if isinstance(recorded, Fallback):
        require("needs a tensor's values" in recorded.reason, recorded.reason)
        return
    for _ in range(2):
        values = call.operands(trial.rng)
        later = Snapshot(tuple(map(pt.asarray, values)))
        require(later.parts == first.parts, "operands of the same shapes have another key")
        _expect(recorded.replay(later), _reference(call, values))


def broadcast_operands(trial: Trial, call: PublicCall) -> None:
    values = call.operands(trial.rng)
    for axis in (0, -1):
        stored = [
            each if letter.isupper() else each.take([0], axis)
            for letter, each in zip(call.letters, values)
        ]
        spread = [np.broadcast_to(few, each.shape) for few, each in zip(stored, values)]
        operands = [pt.broadcast_to(pt.asarray(few), x.shape) for few, x in zip(stored, values)]
        _expect(call(pt, operands), _reference(call, spread))


def overlap(trial: Trial, call: PublicCall) -> None:
    """The output starts where an operand does, or just beyond, forwards or reversed."""
    values = call.operands(trial.rng)
    (expected,) = _reference(call, values)
    dtype = expected.dtype
    for at, shared in enumerate(values):
        for shift, step in ((0, 1), (1, 1), (0, -1)):
            memory = pt.zeros(16 * (max(shared.size, expected.size) + 1), pt.uint8)
            operands = [pt.asarray(each) for each in values]
            operands[at] = memory.view(shared.dtype)[: shared.size].reshape(shared.shape)
            operands[at][...] = shared
            out = memory.view(dtype)[shift : shift + expected.size][::step].reshape(expected.shape)
            call(pt, operands, out=out)
            _expect(out, [expected])


def outputs(trial: Trial, call: PublicCall) -> None:
    """An output's old NaNs are not read, its neighbours stay, and a broadcast one is refused."""
    values = call.operands(trial.rng)
    (expected,) = _reference(call, values)
    function, dtype = partial(call, pt, [pt.asarray(each) for each in values]), expected.dtype
    for layout in ("F", "strided"):
        written = trial.written(lambda out: function(out=out), expected.shape, dtype, layout)
        _expect(written, [expected])
    one = pt.ones((), dtype)
    trial.expect_error(ValueError, lambda: function(out=pt.broadcast_to(one, expected.shape)))
    trial.expect(one, np.ones((), dtype))


# If one operand of these is empty, NumPy leaves the others unchecked.
_UNCHECKED_IF_EMPTY = ("take", "setitem", "put")
# On an empty axis NumPy trips over its own arithmetic, or forgets the weights' dtype.
_ODD_IF_EMPTY = re.compile("average|quantile|percentile|bincount,jv")


def empty_batch(trial: Trial, call: PublicCall) -> None:
    first, *others = values = call.operands(trial.rng)
    result = call(pt, [pt.asarray(each) for each in (first[:0], *others)])
    _expect(result, [part[:0] for part in _reference(call, values)])


def empty(trial: Trial, call: PublicCall) -> None:
    """Each operand loses its rows, its columns or neither, in every combination."""
    values = call.operands(trial.rng)
    for cuts in np.ndindex((4,) * len(values)):
        keys = [(np.s_[:], np.s_[:0], np.s_[..., :0], np.s_[:0, ..., :0])[cut] for cut in cuts]
        is_excused = call.name in _UNCHECKED_IF_EMPTY and len(set(cuts)) > 1
        is_excused |= call.name == "interp" and all(cuts)  # NumPy accepts this only from 2.5 on
        if not is_excused and all(x.ndim > 1 or cut < 2 for x, cut in zip(values, cuts)):
            _expect_as_numpy(trial, call, [each[key] for each, key in zip(values, keys)])


_ANY_FLOATS = "mvtxc"
# Which terms turn to NaN depends on the algorithm, or the docs say how these differ from NumPy.
_OWN_INFINITIES = re.compile("fft|linalg|least_squares|quantile|percentile|floor_divide|divmod")


def _expect_with(trial: Trial, call: PublicCall, special: float) -> None:
    """`special` in an operand's first, middle or last place, and all along a row and a column."""
    for at, letter in enumerate(call.letters):
        for places in (0, 3, -1, np.r_[:SIDE, : SIDE**2 : SIDE]) if letter in _ANY_FLOATS else ():
            values = call.operands(trial.rng)
            values[at].put(places, special, mode="wrap")
            _expect_as_numpy(trial, call, values)


def nan(trial: Trial, call: PublicCall) -> None:
    _expect_with(trial, call, np.nan)


def infinity(trial: Trial, call: PublicCall) -> None:
    """A compensated sum turns infinity into NaN, unless it takes care."""
    _expect_with(trial, call, np.inf)
    _expect_with(trial, call, -np.inf)


def threads(trial: Trial, call: PublicCall) -> None:
    """Threads share a call's plans and kernels, but not their arguments or scratch space."""
    jobs = [call.operands(trial.rng) for _ in range(12)]

    def run(values: Sequence[Array]) -> Any:
        with trial.device:
            return call(pt, [pt.asarray(each) for each in values])

    with ThreadPoolExecutor(4) as pool:
        for values, result in zip(jobs, pool.map(run, jobs)):
            _expect(result, _reference(call, values))


# Functions of n ones, and the power of n that they give.
_TOTALS: dict[str, tuple[Callable[[pt.Tensor], pt.Tensor], float]] = {
    "nansum": (pt.nansum, 1),
    "mean": (pt.mean, 0),
    "nanmean": (pt.nanmean, 0),
    "count_nonzero": (pt.count_nonzero, 1),
    "average": (lambda x: pt.average(x, weights=x, returned=True)[1], 1),
    "var": (lambda x: pt.var(x) + 1, 0),
    "vecdot": (lambda x: pt.vecdot(x, x), 1),
    "einsum": (lambda x: pt.einsum("i,i", x, x), 1),
    "norm": (pt.linalg.vector_norm, 0.5),
    "trace": (lambda x: pt.trace(pt.broadcast_to(x, (x.size, x.size))), 1),
    "fused": (pt.fuse(lambda x: (x * x).sum()), 1),
}
# These need memory for all their terms, or much time.
_STORED_TOTALS: dict[str, tuple[Callable[[pt.Tensor], pt.Tensor], float]] = {
    "matmul": (lambda x: pt.stack([x, x]) @ pt.stack([x, x], axis=1), 1),
    "syrk": (lambda x: pt.linalg.syrk(pt.stack([x, x]))[1, 0], 1),
    "nancumsum": (lambda x: pt.nancumsum(x)[-1], 1),
    "correlate": (lambda x: pt.correlate(x, x), 1),
    "histogram": (lambda x: pt.histogram(x, 1, (0, 2), weights=x)[0], 1),
    "bincount": (lambda x: pt.bincount(pt.zeros_like(x, pt.int8), x), 1),
    "softmax": (lambda x: pt.nn.softmax(x)[-1], -1),
    "avg_pool": (lambda x: pt.nn.avg_pool(x[None, None], x.size), 0),
    "conv": (lambda x: pt.nn.conv(x[None, :, None], x[None, :, None]), 1),
    "rfft": (lambda x: pt.fft.rfft(x)[0].real, 1),
}


def _expect_total(name: str, ones: pt.Tensor) -> None:
    total, power = (_TOTALS | _STORED_TOTALS)[name]
    result, exact = total(ones).numpy(), ones.size**power
    compare(result, np.full(result.shape, exact), 2**-20 * exact)


def stalling(trial: Trial, name: str) -> None:
    """A running float32 sum of ones stops at 2^24."""
    _expect_total(name, pt.ones(2**24 + 2**22, pt.float32))


def past_2_to_the_31(trial: Trial, name: str) -> None:
    _expect_total(name, pt.broadcast_to(pt.ones(1, pt.float32), (2**31 + 2**20,)))


_SOLVERS: dict[str, Callable[[pt.Tensor], Any]] = {
    **{name: getattr(pt.linalg, name) for name in ("inv", "inv_spd", "cholesky")},
    "solve": lambda a: pt.linalg.solve(a, a),
    "solve_triangular": lambda a: pt.linalg.solve_triangular(a, a),
    "cho_solve": lambda a: pt.linalg.cho_solve(a, a),
    "matrix_power": lambda a: pt.linalg.matrix_power(a, -2),
}
_ITERATIONS: dict[str, Callable[[pt.Tensor], Any]] = {
    **{name: getattr(pt.linalg, name) for name in ("eigh", "eigvals", "svd", "pinv")},
    **{name: getattr(pt.linalg, name) for name in ("matrix_rank", "qr", "det")},
    "lstsq": lambda a: pt.linalg.lstsq(a[-1], a[0])[0],
    "matrix_norm": lambda a: pt.linalg.matrix_norm(a, ord=2),
}


def solver_status(trial: Trial, name: str) -> None:
    """One bad matrix at the end of a batch gives an error or shows in the result."""
    for side in (3, 70):
        matrices = np.tile(np.eye(side, dtype=np.float32), (3, 1, 1))
        if name in _SOLVERS:
            matrices[-1, -1, -1] = 0
            trial.expect_error(np.linalg.LinAlgError, partial(_SOLVERS[name], pt.asarray(matrices)))
        matrices[-1, -1, -1] = np.nan
        try:
            parts = _downloaded((_SOLVERS | _ITERATIONS)[name](pt.asarray(matrices)))
        except np.linalg.LinAlgError:
            continue
        require(any(np.isnan(part).any() for part in parts), f"a NaN vanished at side {side}")


def integer_corners(trial: Trial, name: str, dtype: np.dtype[Any]) -> None:
    """Floor division and long shifts, by every way that leads to a kernel."""
    limits, apply = np.iinfo(dtype), getattr(operator, name)
    corners = np.array([limits.min, -9, -4, -1, 0, 4, 9, limits.bits, limits.max]).astype(dtype)
    a, b = np.meshgrid(corners, corners)
    x, y, expected = pt.asarray(a), pt.asarray(b), apply(a, b)
    trial.expect(pt.fuse(apply)(x, y), expected)
    trial.expect(getattr(operator, f"i{name}")(x.copy(), y), expected)
    for at, scalar in enumerate(corners.tolist()):
        trial.expect(apply(x[at], scalar), expected[at])
        trial.expect(apply(scalar, y[:, at]), expected[:, at])

    def at_each(index: Any, out: Any, first: Any, second: Any) -> None:
        out[index] = apply(first[index], second[index])

    pt.for_each(x.shape, at_each, out := pt.empty_like(x), x, y)
    trial.expect(out, expected)


def cases(menu: Menu) -> None:
    def each(check: Any, rows: Iterable[Any], sampled: str, *rest: Any, **flags: Any) -> None:
        """All rows, or in the sample the first that starts with `sampled`."""
        for row in rows if menu.full else [next(x for x in rows if str(x).startswith(sampled))]:
            menu.add(check.__name__, check, row, *rest, **flags)

    # NumPy's weighted histogram is a difference of running sums, which spreads a NaN to later bins.
    with_twins = [call for call in CALLS if call.function(np) and call.name != "weighted_histogram"]
    with_floats = [call for call in with_twins if set(call.letters) & set(_ANY_FLOATS)]
    for name in _COMPOSED.split()[: 1 if menu.full else None]:
        each(layouts, CALLS, f"{name},")
    each(broadcast_operands, CALLS, "sort")
    each(replays, CALLS, "linalg.solve")
    each(threads, CALLS, "unique")
    each(overlap, filter(PublicCall.has_one_output, CALLS), "cumsum")
    each(outputs, filter(PublicCall.has_one_output, CALLS), "fft.rfft")
    each(empty, (x for x in with_twins if not _ODD_IF_EMPTY.match(str(x))), "getitem")
    each(empty_batch, (x for x in CALLS if x.letters[0] == "x"), "nn.conv")
    each(nan, with_floats, "median")
    each(infinity, (x for x in with_floats if not _OWN_INFINITIES.search(x.name)), "cum")
    each(solver_status, _SOLVERS | _ITERATIONS, "solve_triangular")
    for dtype in (dtypes.int32, *(dtypes.int8, dtypes.uint16, dtypes.int64) * menu.full):
        each(integer_corners, ("floordiv", "mod", "lshift", "rshift"), "floor", dtype)
    each(stalling, _TOTALS | _STORED_TOTALS, "nansum", is_large=True)
    for name in _TOTALS if menu.full else ():
        menu.add("stalling-past_2_to_the_31", past_2_to_the_31, name, is_large=True)
