"""NumPy's less common arguments and methods, against NumPy."""

import io
import pickle
import warnings

import numpy as np
import pytest

import portable_tensor as pt

# Of the float32 matrices `a` and `b`, `n` with some NaN, integers `i` and the mask `m`: all 3 by 5.
ROWS = """
xp.zeros((2, 3), "f4", "f").strides
xp.ones_like(a.T, shape=(2, 4)).strides, xp.full_like(a.T, 2, None, "K", True, 4)
xp.empty_like(a.T, None, "A", shape=(2, 3, 4)).strides
xp.array(a, ndmin=4), xp.array([1, 2], ndmin=2), xp.asarray(a, None, "F").strides
xp.array([a.T, b.T]).shape
xp.eye(N=2, M=3, k=1, dtype="f4"), xp.arange(stop=3), xp.arange(1, 4, None)
xp.ndarray((2, 3), "f4", a, 8, (20, 4))
xp.linspace(start=a[0], stop=b, num=4, retstep=True, axis=-1)
xp.linspace(np.float32(1), 2, 4, False, True), xp.linspace(a[0, 0], 9, 1, retstep=True)
xp.linspace(0, 5e-324, 5) > 0
xp.logspace(a[0], 2, 3, base=b[:, :1], axis=1)
xp.concatenate([a, i], dtype="f4"), xp.vstack([a, b], dtype="i8", casting="unsafe")
xp.copyto(a, a[::-1], where=m[0]) or a, xp.copyto(b, 7, where=m) or b
a.T.astype("i8", "C", "unsafe").strides, a.T.copy(None).strides, a.reshape(5, 3, order="f")
a[0, 0, ...].squeeze(0), xp.ascontiguousarray(a[0, 0]), a[0, 0].argsort()
xp.tril(a[0]), xp.tile(a, reps=2)
xp.pad(a, ((1, 2), (3, 0)), "maximum"), xp.pad(a, 2, "minimum", stat_length=((1, 2), (2, 9)))
xp.pad(a, 1, "mean", stat_length=2), xp.pad(n, (1, 0), "median")
xp.pad(a, (3, 2), "linear_ramp", end_values=(1, -2))
xp.pad(a, (9, 4), "reflect", reflect_type="odd"), xp.pad(a[:1], 7, "symmetric", reflect_type="odd")
xp.pad(a, 1, lambda line, widths, axis, keywords: line[:1].fill(keywords["k"] + axis), k=3)
xp.pad(a, 1, "empty")[1:-1, 1:-1]
xp.sum(a, 1, None, None, True, 2, m), a.prod(0, initial=2), a.sum(where=m[0])
a.max(1, initial=3), a.min(0, where=m, initial=4), a[:0].max(0, initial=-1)
a.all(1, where=m), xp.any(a > 4, 0, None, True, where=m)
a.mean(1, where=m), a.std(1, ddof=1, where=m), a.var(0, mean=b[:1]), i.mean(1, "i8")
xp.nanmean(n, 1, where=m), xp.nanvar(n, 1, None, None, 1, True), xp.nanmax(n, 0, initial=2)
a.sum(0, out=i[0]), a.cumsum(1, out=i)
(a * 1j + b).sum(0, out=b[0])
xp.quantile(a, [0.2, 0.9], 1, None, False, "lower", True), xp.median(a, 0, None, True)
xp.quantile(a, [0, 0.4, 1], 1, method="inverted_cdf", weights=i[0])
xp.nanpercentile(n, 60, 1, method="inverted_cdf", weights=b)
xp.sort(a, 0, "stable"), a.argsort(kind="mergesort"), a.sort(0, kind="heapsort") or a
a.partition(2) or a[:, 2], xp.take_along_axis(b, b.argpartition(1, 0), 0)[1]
xp.searchsorted(xp.sort(a[0]), v=b), xp.isin(i, test_elements=[1, 3], kind="sort")
a.take(i * 3 - 7, 1, mode="wrap"), a.take([-2, 99], mode="clip"), a[0].take([True, False])
a.put([0, -1, 4, 0], [7, 8, 9]) or a, xp.put(b.T, i * 9, 5, "clip") or b
xp.putmask(a.T, m.T, b[0, :2]) or a, xp.place(b, m, [7, 8, 9]) or b
(i % 3).choose([a, 2.5, b[0]]), xp.choose(i[0] - 2, a, mode="wrap")
a.compress([0, 1, 1], 1), xp.extract(m, a)
xp.select([a > 3, m[0]], [a, -1], b)
xp.piecewise(a, [a > 3, m], [lambda x, k: x * k, -1, lambda x, k: x + k], 2)
a.T.flat[2:12:3], a.flat[7], a.T.flat[-2], a.T.flat[i], a.flat[m.ravel()], list(a.T.flat)
a.ravel() + b.T.flat, xp.asarray(a.T.flat), a.flat > 2
a.T.flat.__setitem__(slice(None, None, 2), [7, 8]) or a, setattr(b, "flat", a[0, :4]) or b
xp.fill_diagonal(a.T, [7, 8, 9], wrap=True) or a
a.item(7), a.T.item(4, 1), a.T.tobytes("A"), bytes(i), a.T.byteswap().tobytes()
a.getfield("u2", 2), round(a.mean(), 1), round(a[0, 0] + 0.5)
(c := a.T.copy("F")).resize((4, 4), refcheck=False) or c
a.base is None, a[1:].T.base is a, a.flags.owndata, a[1].flags["OWNDATA"], a.T.flags.fnc
(a + b)[1:].base.shape, xp.may_share_memory(a[:, 0], a[:, 1]), xp.may_share_memory(a[0], a[1])
xp.bincount(i[0, :0], a[0, :0], 2)
a.setflags(write=False) or a.setflags(write=True) or a.fill(1) or a
xp.add(a, b, order="F").strides, xp.clip(a, a_min=2, a_max=4), xp.clip(a, 2, 4, b, where=m)
xp.nan_to_num(n, nan=b[0])
xp.add.at(i, ([0, 0], [1, 1]), 1.5) or i
xp.divmod(a, b, a, None), xp.modf(b / 4, out=(n, b), where=m), xp.frexp(a)
xp.einsum(a, [0, 1], b, [2, 1], [2, 0]), xp.einsum(a, [..., 0]), xp.einsum(a, [30, 1])
xp.einsum("ij->j", a, dtype="i8", casting="unsafe")
xp.matmul(a, b, axes=[(1, 0), (0, 1), (1, 0)]), xp.matmul(a, i.T, dtype="f4", order="F").strides
xp.vecdot(a, b, axis=0, keepdims=True), xp.cross(a, b.T, 0, 1, 0)
xp.linalg.svd(a[:, :3], compute_uv=False, hermitian=True)
xp.linalg.qr(a, "raw"), xp.linalg.qr(a.T, "raw")
"""
REFUSED = """
xp.zeros(2, order="X")
xp.ndarray((2, 3), "f4", a, 32, (20, 4))
xp.stack([a, b], dtype="i8")
xp.hstack([a, i], casting="no")
xp.concatenate([a, b], out=xp.empty((6, 5), "f4"), dtype="f4")
xp.copyto(a, b, where=i)
a.astype("i8", casting="same_kind")
xp.pad(a, 1, "edge", stat_length=1)
a.max(where=m)
xp.quantile(a, 0.5, weights=b)
xp.sort(a, kind="bogo")
a.put([15], 1)
xp.putmask(i, m, a)
xp.place(a, m, [])
xp.choose(i, [a, b])
xp.compress([1, 1, 1, 1], a, 0)
xp.select([i], [a])
a.flat[15]
a.setflags(write=False) or a.fill(0)
setattr(a.flags, "writeable", False) or a[0].setflags(write=True)
xp.modf(a, out=(i, a))
xp.einsum("ij->j", a, dtype="i8")
"""


def outcome(row, xp):
    a, b = np.random.default_rng(0).integers(1, 6, (2, 3, 5)).astype("f4")
    values = {"a": a, "b": b, "n": np.where(b == 3, np.nan, a), "i": b.astype("i8"), "m": a != b[0]}
    with warnings.catch_warnings(action="ignore"), pt.options(implicit_download=False):
        return eval(row, {"xp": xp, "np": np} | {k: xp.array(x) for k, x in values.items()})


def assert_same(result, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(result, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray | np.generic | float):
        np.testing.assert_allclose(pt.asnumpy(result), expected, 1e-5, 1e-6, strict=True)
    else:
        assert result == expected


@pytest.mark.parametrize("row", ROWS.strip().splitlines())
def test_as_in_numpy(row):
    assert_same(outcome(row, pt), outcome(row, np))


@pytest.mark.parametrize("row", REFUSED.strip().splitlines())
def test_refused_as_in_numpy(row):
    with pytest.raises((IndexError, TypeError, ValueError)) as theirs:
        outcome(row, np)
    with pytest.raises(next(c for c in theirs.type.__mro__ if c.__module__ == "builtins")) as ours:
        outcome(row, pt)
    assert "argument" not in str(ours.value)  # as in Python's complaint about a signature


def test_a_complex_sum_into_a_real_output_warns():
    with pytest.warns(np.exceptions.ComplexWarning):
        pt.ones((3, 5), pt.complex64).sum(0, out=pt.empty(5, pt.float32))


def test_files_and_pickles(tmp_path):
    x = pt.arange(6).reshape(2, 3).T
    x.tofile(tmp_path / "x")
    x.dump(file := io.BytesIO())
    assert np.fromfile(tmp_path / "x", np.int64).tolist() == [0, 3, 1, 4, 2, 5]
    assert pickle.loads(file.getvalue()).tolist() == pickle.loads(x.dumps()).tolist() == x.tolist()


def test_transfers_as_in_cupy():
    x = pt.empty((3, 2), pt.int64).T
    x.set(np.arange(6).reshape(2, 3))
    assert x.get().flags.c_contiguous and x.get(order="A").tolist() == [[0, 1, 2], [3, 4, 5]]
    with pytest.raises(TypeError, match="float64"):
        x.set(np.zeros((2, 3)))


def test_edges_that_begin_with_nan_descend():
    """As in NumPy before 2.6, which refuses them."""
    assert pt.digitize(pt.asarray([1.5, np.nan]), [np.nan, 2, 1]).tolist() == [2, 0]
