"""The routines that compose other operations, each in a row that is compared with NumPy."""

import io

import numpy as np
import pytest

import portable_tensor as pt

HOST = {
    "v": np.float32([3, 0, 1.5, 7, 1.5, -4]),
    "r": np.float32([0, 1, 1.5, 3, 4, 6]),  # rising
    "m": np.float32([[9, 2, 0, 1, 5, 1], [1, 7, 3, 0, 2, 8], [0, 1, 6, 2, 2, 4]]),
    "c": np.complex64([1 + 2j, 3, 1 - 2j]),
    "i": np.int64([4, -1, 0, 4, 2]),
    "b": np.array([1, 0, 0, 1, 1, 0], bool),
    "u": np.uint8([[1, 128], [201, 54]]),
}

# With `xp` as `pt`, and again as `np` on tensors. A row without an operand runs only the first way.
ROWS = """
xp.indices((2, 3)); xp.indices((2, 3), "f", sparse=True); xp.fromfunction(xp.add, (2, 3))
xp.ix_(i, b); xp.ix_([], [1]); xp.diag_indices(3, 3); xp.diag_indices_from(m[:, :3])
xp.tri(3, 4, -1); xp.tril_indices(3, 1, 4); xp.triu_indices(3, 1); xp.mask_indices(3, xp.triu, 1)
xp.tril_indices_from(m); xp.triu_indices_from(m, -1)
pt.r_[v, 0, 1:3]; pt.r_[0:1:3j, [5]]; pt.c_[v, r, m.T]; pt.r_["1,2,0", v, r]; pt.r_["0,3,1", v, r]
xp.block([[m, m[:, :1]], [v, r[0]]]); xp.block([[[v]], [[r]]]); xp.block(v)
xp.atleast_3d(v, m, v[0]); xp.dsplit(m[None], 2); xp.rollaxis(m[None], 2, 1); xp.diagflat(v, -1)
xp.rollaxis(m[None], 0, 3); pt.broadcast(m, v).shape; list(pt.broadcast(v[:2], r[0]))
xp.delete(m, -1, 1); xp.delete(m, i, 1); xp.delete(v, b); xp.delete(m, slice(1, None, 4))
xp.delete(v, slice(4, 2)); xp.delete(v, [])
xp.insert(v, 6, 9); xp.insert(m, -1, v[:3], 1); xp.insert(m, [1], v[:3], 1); xp.insert(v, i, r[1:])
xp.insert(m, [3, 0], v, 0); xp.insert(v, slice(0, 6, 2), 9); xp.insert(v, [], [])
xp.resize(v, (2, 4)); xp.resize(m, 4); xp.resize(v[:0], 2)
xp.trim_zeros(v * b); xp.trim_zeros(r, "b"); xp.trim_zeros(r, "F"); xp.trim_zeros(r * 0)
xp.gradient(m); xp.gradient(i, 0.5); xp.gradient(m, r, axis=1, edge_order=2); xp.gradient(v, r)
xp.gradient(m.T, r, 2); xp.gradient(v, edge_order=2); xp.gradient(v[:2])
xp.gradient(xp.where(v == 7, np.nan, v), 3 * xp.arange(6.0, dtype="f"))
xp.gradient(xp.where(v == 7, np.inf, v), r)
xp.trapezoid(m, dx=0.5, axis=0); xp.trapezoid(m.T, r, axis=0); xp.trapezoid(m, m); xp.trapezoid(i)
xp.ediff1d(m); xp.ediff1d(v, r[:2], 5); xp.unwrap(m); xp.unwrap(m, 7, 0); xp.unwrap(i, period=4)
xp.union1d(m, v); xp.intersect1d(m, v); xp.intersect1d(v, m, return_indices=True)
xp.setdiff1d(m, v); xp.setdiff1d(r[::-1], v, True); xp.setxor1d(r, v); xp.intersect1d(v[:0], v)
xp.lexsort((r[::-1], v)); xp.lexsort(m); xp.lexsort((m, m * (m > 3)), 0); xp.sort_complex(v)
xp.packbits(m > 1); xp.packbits(m > 1, 0, "little"); xp.unpackbits(u); xp.packbits(b[:0])
xp.unpackbits(u, 0, -3, "little"); xp.unpackbits(u, 1, 19); xp.packbits(xp.tile(u - 1, 4), 1)
xp.histogram2d(v, r, (2, 3)); xp.histogram2d(v, r, r, density=True, weights=r)
xp.histogramdd(m.T, 2, [(0, 5), None, (1, 4)]); xp.histogramdd(v, [r]); xp.histogramdd(m.T[:0], 1)
xp.histogram_bin_edges(v, 3); xp.histogram_bin_edges(v, r); xp.histogram(m, "sturges", (1, 8))
[xp.histogram_bin_edges(m**2, rule) for rule in "doane fd rice scott sqrt stone".split()]
xp.apply_along_axis(xp.outer, 0, m, v); xp.apply_along_axis(len, 1, m)
xp.apply_along_axis(lambda x: (x[0], x.sum()), 1, m); xp.apply_over_axes(xp.sum, m, [0, -1])
xp.iscomplex(c); xp.isreal(c); xp.isreal(v); xp.iscomplexobj(c); xp.isrealobj(c)
xp.isposinf(v * np.inf); xp.isneginf(v * np.inf); xp.real_if_close(c); xp.real_if_close(c, 1e9)
pt.isscalar(v.sum()); pt.isscalar(v); pt.isfortran(m.T); xp.common_type(v, c); xp.iterable(v)
xp.min_scalar_type(i[0]); xp.min_scalar_type(i); xp.may_share_memory(v, v[1:]); pt.asanyarray(v)
pt.asarray_chkfinite(v); pt.require(m, None, "F").strides; pt.require(v, None, "CAWO") is v
pt.require(v[1:], None, ["OWNDATA"]).strides; pt.require(xp.broadcast_to(v, (2, 6)), None, "W")
xp.bartlett(5); xp.hanning(4); xp.hamming(1); xp.blackman(5); xp.hanning(-1); xp.kaiser(5, 14)
xp.sinc(v); xp.i0(v); xp.geomspace(-1, -1000, 4)
xp.geomspace(r[1:], 9, 3, False, axis=1)
xp.einsum_path("ij,jk,k", m, m.T, v[:3])[0]
xp.vander(r, 3); xp.vander(i, increasing=True); xp.vander(r, 0); xp.poly(v); xp.poly(c)
xp.poly(m @ m.T); xp.polyadd(v, c); xp.polysub(2, v); xp.polymul(r, v); xp.polydiv(v, r[1:4])
xp.polyder(v, 2); xp.polyint(v, 2, [1, 2]); xp.polyval(v, m); xp.polyval(m, v); xp.polyval(v, 2)
xp.sort(xp.roots(xp.poly(r[:4]))); xp.roots(r[:3]); xp.roots(r[:2])
xp.polyfit(r, v, 2); xp.polyfit(r, m.T, 1, w=r, cov=True); xp.polyfit(r, v, 1, 1e-6, True)
pt.poly1d(r) * pt.poly1d(v) - 1; 2 * pt.poly1d(r) ** 2; pt.poly1d(v) / pt.poly1d(r[:4])
pt.poly1d(v, True)(r); pt.poly1d(r)(pt.poly1d(v[:2])); pt.poly1d(r).deriv().integ(k=3)
v + pt.poly1d(v); [pt.poly1d(r)[k] for k in (0, 4, 5)]; str(pt.poly1d(v, variable="z"))
pt.polynomial.polynomial.polyval(v, m); pt.polynomial.polynomial.polyvalfromroots(v, r)
pt.polynomial.polynomial.polyvander(m, 2); pt.polynomial.polynomial.polycompanion(v * b)
pt.polynomial.polyutils.as_series([v * b, c]); pt.polynomial.polyutils.trimcoef(r[::-1], 1)
xp.linalg.cond(m); xp.linalg.cond(m.reshape(2, 3, 3), "fro"); xp.linalg.cond(m[:, :3], -2)
xp.linalg.cond(xp.stack([m[:, :3], 0 * m[:, :3]]), 1); xp.linalg.multi_dot([v, m.T, m, m.T])
xp.linalg.tensorinv(m[:, None, :3]); xp.linalg.tensorsolve(m[None, :, :3], v[:3], (0,))
pt.lib.stride_tricks.as_strided(v[2:], (2, 3), (-8, 4)); pt.lib.stride_tricks.as_strided(m, (4,))
xp.array2string(m, precision=2); xp.array_str(m); xp.array_repr(v)
pt.format_float_positional(v[2]); pt.format_float_scientific(v[2], 2)
xp.frombuffer(b"ab", "u1"); xp.fromstring("1 2", sep=" "); xp.fromiter(range(3), int)
xp.loadtxt(["1 2", "3 4"], unpack=True); xp.genfromtxt(["1,,3"], "f", delimiter=",")
pt.vectorize(lambda x, y: x * y if x > y else -x if x else y)(m, v)
pt.vectorize(lambda x, k: (max(x, k[0]), not x), "f?", excluded=[1])(v, [2])
pt.vectorize(otypes="l")(lambda x, y=0: 2**x if x >= 0 else y)(i, y=7)
pt.vectorize(lambda x: x * x > 255)(u); pt.vectorize(xp.convolve, signature="(n),(m)->(k)")(m, v)
pt.vectorize(lambda x, y: (x.sum() * y, x), "ff", signature="(n),()->(),(n)")(m[:0], 2)
"""
# The older NumPy that we support lacks these, or has another rule.
if np.lib.NumpyVersion(np.__version__) >= "2.3.0":
    ROWS += """\
xp.matvec(m, m); xp.vecmat(c, m); xp.trim_zeros(m * (m > 5) * b, axis=1); xp.insert(v, b, 9)
xp.histogram_bin_edges(m**2, "auto")
"""


def rows():
    return [row.strip() for line in ROWS.strip().splitlines() for row in line.split(";")]


def expect(result, expected):
    if isinstance(expected, np.poly1d):
        assert isinstance(result, pt.poly1d)
        expect(result.coeffs, expected.coeffs)
    elif isinstance(expected, list | tuple):
        assert type(result) is type(expected)
        for pair in zip(result, expected, strict=True):
            expect(*pair)
    elif isinstance(result, pt.Tensor):
        np.testing.assert_allclose(result.numpy(), expected, 2e-5, 2e-5, strict=True)
    else:
        assert not isinstance(expected, np.ndarray)
        assert result == expected


@pytest.mark.parametrize("row", rows())
def test_a_routine_agrees_with_numpy(row):
    with np.errstate(invalid="ignore"):
        expected = eval(row, {"np": np, "xp": np, "pt": np, **HOST})
    has_operand = HOST.keys() & set(compile(row, row, "eval").co_names)
    for xp in (pt, np) if has_operand else (pt,):
        tensors = {name: pt.asarray(x) for name, x in HOST.items()}
        with pt.options(implicit_download="roots(" in row):
            expect(eval(row, {"np": np, "xp": xp, "pt": pt, **tensors}), expected)
        pt.testing.assert_equal(tensors, HOST)


REFUSED = """
IndexError 7 pt.insert(v, 7, 0)
IndexError -7 pt.insert(v, i - 6, 0)
IndexError 6 pt.delete(v, 6)
ValueError (5,) pt.delete(v, b[1:])
ValueError (5,) pt.gradient(v, r[1:])
ValueError least pt.gradient(v[:2], edge_order=2)
ValueError deep pt.block([v, [v]])
TypeError tuple pt.block((v, v))
ValueError 'r' pt.r_["r", v]
ValueError 40 pt.unpackbits(u, count=-40)
ValueError 'most' pt.histogram(v, "most")
ValueError finite pt.histogram2d(v * np.inf, r)
ValueError start pt.geomspace(r, 2)
ValueError NaN pt.asarray_chkfinite(v / 0)
ValueError 'raise' pt.errstate(divide="raise")
ValueError 28 pt.lib.stride_tricks.as_strided(v, (7,))
ValueError -4 pt.lib.stride_tricks.as_strided(v, (2,), (-4,))
ValueError read-only pt.lib.stride_tricks.as_strided(v, (2, 2), (4, 4)).fill(0)
ValueError paths pt.vectorize(lambda x: all(x < k for k in range(99)))(v)
ValueError negative pt.vectorize(lambda x: 2**x)(i)
ValueError (3,) pt.vectorize(pt.dot, signature="(n),(n)->()")(m, c)
ValueError otypes pt.vectorize(lambda x: (x, x) if x else x)(v)
TypeError changes pt.vectorize(lambda x: x + np.random.rand())(v)
TypeError ufuncs pt.vectorize(float)(v)
TypeError host pt.roots(v)
AssertionError Mismatch pt.testing.assert_allclose(v, r)
AssertionError length pt.testing.assert_array_list_equal([v], [v, v])
AttributeError x.numpy() pt.busday_count
AttributeError scipy.special.hyp2f1 pt.special.hyp2f1
"""


@pytest.mark.parametrize("row", REFUSED.strip().splitlines())
def test_a_refusal_names_its_cause(row):
    error, word, call = row.split(" ", 2)
    tensors = {name: pt.asarray(x) for name, x in HOST.items()}
    with pytest.raises(eval(error)) as caught, pt.options(implicit_download=False):
        eval(call, {"np": np, "pt": pt, **tensors})
    assert word in str(caught.value)


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("pt.cuda.Device(0)", "portable_tensor.cupy"),
        ("from portable_tensor import RawKernel", "portable_tensor.cupy"),
        ("pt.get_default_memory_pool()", "portable_tensor.cupy"),
        ("pt.linalg.solve_banded", "scipy.linalg.solve_banded"),
    ],
)
def test_a_name_of_cupy_or_scipy_says_what_to_write(statement, advice):
    with pytest.raises((AttributeError, ImportError), match=advice):
        exec(statement)


def test_a_misspelt_name_is_not_blamed_on_the_device():
    with pytest.raises(AttributeError, match=r"has no attribute 'solv'$"):
        pt.linalg.solv  # noqa: B018


def test_a_float32_fit_keeps_the_term_that_numpy_drops():
    years = np.arange(2010, 2021, dtype=np.float32)
    fitted = pt.polyfit(years, (years - 2010) ** 2, 2)
    pt.testing.assert_allclose(fitted, [1, -4020, 2010**2], 1e-6)


def test_a_strided_view_writes_through():
    x = pt.zeros(6, pt.float32)
    pt.lib.stride_tricks.as_strided(x[1:], (2, 2), (4, 12))[...] = 1
    assert x.tolist() == [0, 1, 1, 0, 1, 1]


def test_text_files(tmp_path):
    x, path = pt.asarray(HOST["m"]), tmp_path / "x.txt.gz"
    np.savetxt(path, x, header="six columns")
    with pytest.raises(ValueError, match="format"):
        pt.savetxt(path, x, fmt="%d %d")
    pt.testing.assert_array_equal(pt.loadtxt(path, pt.float32), x, strict=True)
    pt.savetxt(text := io.StringIO(), x[0, :2], "%d")
    assert text.getvalue() == "9\n2\n"
    HOST["m"].tofile(path)
    pt.testing.assert_array_equal(pt.fromfile(path, pt.float32, offset=4), x.ravel()[1:])


def test_a_replay_sees_inside_polynomials_and_vectorized_functions():
    shift, p = 1, pt.poly1d(pt.ones(2, pt.float32))
    shifted = pt.vectorize(lambda x: x + shift)
    replayed, x = pt.jit(lambda x: p(shifted(x))), pt.zeros(1, pt.float32)
    assert replayed(x).tolist() == [2]
    shift = 2
    assert replayed(x).tolist() == [3]
    p[2] = 1
    assert replayed(x).tolist() == [7]


def test_routines_replay_on_other_values():
    def routines(xp, x):
        relu = xp.vectorize(lambda each: each if each > 1 else 0, "f")
        return xp.polyval([1, 2], xp.gradient(relu(xp.insert(xp.delete(x, 0), 2, 5))))

    replayed = pt.jit(lambda x: routines(pt, x))
    for host in (HOST["v"], HOST["r"]):
        expect(replayed(pt.asarray(host)), routines(np, host))


@pytest.mark.parametrize(
    "call",
    [
        "xp.isin(a, 0.1)",
        "xp.isin(0.1, a)",
        "xp.isin(a, 0.5)",
        "xp.isin(a, 0.1 + 0j)",
        "xp.isin(a, 2**24 + 1)",
        "xp.isin(a, 1e300, invert=True)",
        "xp.searchsorted(a, 0.1, 'right')",
        "xp.digitize(0.1, a)",
        "xp.setdiff1d(a, 0.1)",
        "xp.intersect1d(a, 0.1)",
    ],
)
def test_a_python_number_matches_no_other_float(call):
    host = np.float32([0.1, 0.5, 2**24])
    result, expected = (eval(call, {"xp": xp, "a": xp.asarray(host)}) for xp in (pt, np))
    assert result.tolist() == expected.tolist()
