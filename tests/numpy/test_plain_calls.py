"""Plain calls give NumPy's result or an error, where it would be easy to give another."""

import itertools
import re
from functools import partial

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._tools.sweep.calls import CALLS
from portable_tensor._tools.sweep.trial import Trial


@pytest.fixture
def trial(request):
    return Trial(pt.device(), request.node.name)


def statements(text):
    return re.split("; |\n", text.strip())


def test_masked_arrays_and_matrices_are_refused(trial):
    masked, x = np.ma.masked_equal([10, -9999, 10], -9999), pt.arange(3)
    for action in (pt.mean, pt.asarray, x.__add__, x.take, x.__getitem__, x.copy_from):
        trial.expect_error(TypeError, partial(action, masked))
    trial.expect(x + np.ma.masked_equal([1, 2, 3], 0), [1, 3, 5])
    square, matrix = pt.ones((2, 2), pt.int64), np.ones((2, 2), np.int64).view(np.matrix)
    trial.expect_error(TypeError, lambda: square * matrix)
    trial.expect_error(TypeError, lambda: matrix * square)


@pytest.mark.parametrize("call", [x for x in CALLS if x.name != "fused"], ids=str)
def test_no_operand_may_have_masked_values(trial, call):
    is_statement = call.name in ("getitem", "setitem", "put", "add_at", "maximum_at")
    for at in range(is_statement, len(call.letters)):
        values = call.operands(trial.rng)
        operands = [pt.asarray(each) for each in values]
        operands[at] = np.ma.array(values[at], mask=values[at] == values[at].flat[0])
        trial.expect_error(TypeError, partial(call, pt, operands))


# Of a vector `v`, a matrix `m` and an array `z` without axes.
_NO_AXES = """
v.sum(); v.max(); v.argmax(); v.mean(); v.std(); v.any(); xp.count_nonzero(v); xp.ptp(v); v[1]
v @ v; xp.dot(v, v); xp.vdot(v, v); xp.inner(v, v); xp.vecdot(v, v); xp.einsum("i,i", v, v)
xp.trace(m); xp.linalg.det(m); xp.linalg.slogdet(m)[1]; xp.linalg.norm(v); xp.linalg.norm(m, 1)
xp.linalg.matrix_rank(m); xp.median(v); xp.quantile(v, 0.3); xp.nanmean(v); xp.nanstd(v)
xp.average(v, weights=v); xp.corrcoef(v); xp.take(v, 1); xp.searchsorted(v, 2); xp.digitize(2, v)
xp.interp(1.5, v, v); xp.unravel_index(3, (2, 2))[0]; xp.ravel_multi_index((1, 1), (2, 2))
xp.unstack(v)[0]; z + 1; -z; z[()]; xp.sqrt(z); xp.round(z, 1); xp.clip(z, 0, 1); xp.nan_to_num(z)
xp.isclose(z, z); divmod(z, 2)[1]; xp.einsum("", z); v.sum().astype("i4"); v.sum().copy()
v.sum().real; v.sum().T; xp.random.default_rng(0).normal()
xp.random.default_rng(0).integers(9); z; z.copy(); z.astype("i4"); z[...]; v[1, ...]
xp.where(z > 0, z, z); xp.tensordot(v, v, 1); xp.asarray(v.sum()); xp.array(v[0]); xp.copy(v.sum())
v.sum()[...]; v.sum()[None]; v.sum().reshape(1); v[0].ravel(); xp.atleast_2d(v.sum())
xp.zeros_like(v.sum()); xp.sum(v, out=z); xp.squeeze(v[:1]); xp.flip(z); xp.roll(z, 1); xp.cov(v)
xp.isin(z, v); xp.choose(xp.array(1), v); v.flat[1]; xp.frexp(z)[0]; v.max(initial=0)
v.mean(where=v > 1); xp.select([z > 0], [z])
"""


def test_results_without_axes_are_scalars_where_numpys_are(trial):
    """`*=` changes an alias just where it does in NumPy."""
    for statement in statements(_NO_AXES):
        is_shared = []
        for xp in (np, pt):
            v, m = xp.arange(1, 4, dtype="f4"), xp.eye(2, dtype="f4")
            alias = result = eval(statement, {"xp": xp, "v": v, "m": m, "z": xp.ones((), "f4")})
            result *= result.dtype.type(0) if hasattr(result, "dtype") else 0
            is_shared.append(result is alias and isinstance(result, np.ndarray | pt.Tensor))
        assert is_shared[0] == is_shared[1], f"{statement} is an array in only one of the two"
    total, history = pt.ones(3, pt.int32).sum(), []
    for _ in range(3):
        total += 1
        history.append(total)
        spread = total.reshape(1)
        spread += 9
    trial.expect(pt.stack(history), [4, 5, 6])


_VIEWS = """
xp.einsum("ii->i", a); xp.einsum("ij->ji", a); xp.einsum("ij", a); xp.einsum("ij->i", a)
a.T.ravel(); a.T.ravel("K"); a.T.ravel("A"); a.ravel(); a.flatten(); a.T.flatten("K")
a.T.reshape(-1, order="F"); a[a.sum(1).argmax()]; a[xp.arange(3)[1], 1:]; a[xp.asarray(1)]
a[::2].reshape(-1); xp.rot90(a); xp.unstack(a)[1]; xp.split(a, 3)[1]; xp.real(a); xp.roll(a, 0)
xp.tile(a, 1); xp.concat([a]); xp.pad(a, 0); a.sum(()); xp.repeat(a, 1, 0)
xp.meshgrid(a[0], copy=False)[0]; xp.atleast_2d(a[0])
"""


def test_a_write_reaches_the_base_where_it_does_in_numpy(trial):
    for statement in statements(_VIEWS):
        arrays = [xp.arange(9).reshape(3, 3) for xp in (np, pt)]
        for xp, a in zip((np, pt), arrays):
            eval(statement, {"xp": xp, "a": a})[...] = -1
        assert arrays[1].tolist() == arrays[0].tolist(), f"a write to {statement} differs"


def test_comparison_with_what_is_no_number(trial):
    x = pt.arange(2)
    for other in (None, "text", object(), {}, int):
        trial.expect(x == other, [False, False])
        trial.expect(other != x, [True, True])
    trial.expect(x == range(2), [True, True])
    assert None not in x, "None is in a tensor"


def test_the_order_in_memory_is_numpys(trial):
    for axes in itertools.permutations(range(3)):
        results = []
        for xp in (np, pt):
            a = xp.arange(6).reshape(2, 3)
            view = xp.broadcast_to(a.T[:, None], (3, 2, 2)).transpose(axes)
            others = view + 1, view.copy("K"), view.astype("i4"), xp.concat([a.T, a.T], 1)
            orders = [x.ravel("K") for x in (view, *others)] + [view.flatten("K")]
            results.append([x.tolist() for x in orders])
        assert results[0] == results[1], f"the order in memory differs for the axes {axes}"


def test_a_trace_keeps_no_value_that_may_change(trial):
    def draw(index, out):
        out[index] = np.random.rand()

    def draw_with(index, out, xp):
        out[index] = xp.random.rand()

    def count(index, out):
        vars(count)["calls"] = out[index] = vars(count).get("calls", 0) + 1

    for function, *arguments in ((draw,), (draw_with, np), (count,)):
        out = pt.empty((3, 1), pt.float32)
        for row in out:
            pt.for_each(1, function, row, *arguments)
        assert len(set(out[:, 0].tolist())) == 3, f"{function.__name__} kept an old value"
