"""The keywords and methods that every ufunc has, against NumPy's."""

import inspect
import pickle

import numpy as np
import pytest

import portable_tensor as pt

CALLS = """
f(a, b, dtype="f4")
f(a, b, out=b, where=a > 2)
f(a, b, out=(xp.zeros((3, 5), "i2"),), casting="unsafe")
f(a, b.astype("i1"), casting="no")
f(a, b, where=a, out=b)
f.outer(a[0], b[::-1, 1])
f.reduce(a)
f.reduce(a[:, ::-1], 1, keepdims=True)
f.reduce(a, None)
f.reduce(a, 1, initial=3)
f.reduce(a, 0, initial=2, where=b > 1)
f.reduce(a[:0])
f.reduce(a[:0], 1)
f.reduce(a, 0, out=a[1])
f.accumulate(a, 1)
f.accumulate(a[:0])
f.reduceat(a, [0, 3, 1, 1, 2], 1)
f.reduceat(a, [5], 1)
f.at(a, ([0, 2, 0, 0], [1, 1, 1, 1]), b[0, :4]) or a
f.at(a, (slice(None), [4, 4]), 2) or a
"""


def outcome(call, xp, name):
    a, b = (
        np.random.default_rng(0).integers(1, 6, (2, 3, 5)).astype("f4" if name == "hypot" else "i8")
    )
    try:
        return eval(call, {"xp": xp, "f": getattr(xp, name), "a": xp.array(a), "b": xp.array(b)})
    except (TypeError, ValueError, IndexError) as error:
        return next(kind for kind in (TypeError, IndexError, ValueError) if isinstance(error, kind))


@pytest.mark.parametrize("name", ["add", "maximum", "subtract", "bitwise_and", "hypot"])
def test_keywords_and_methods(name):
    for call in CALLS.strip().splitlines():
        expected, result = (outcome(call, xp, name) for xp in (np, pt))
        if isinstance(expected, type) or isinstance(result, type):
            assert result is expected, call
        else:
            np.testing.assert_allclose(result.numpy(), expected, 1e-6, strict=True, err_msg=call)


@pytest.mark.parametrize(
    ("name", "dtype", "longest"),
    [
        ("add", "f4", 129),
        ("add", "f4", 130),
        ("add", "f2", 100),
        ("add", "?", 9),
        ("maximum", "f8", 4097),
        ("maximum", "f8", 4098),
        ("bitwise_xor", "u1", 300),
    ],
)
def test_reduceat_of_short_and_long_stretches(name, dtype, longest):
    """Short ones are folded by one work item each, and long ones are updates at indices."""
    host = (np.random.default_rng(0).random((3, longest + 20)) * 9 // 1).astype(dtype)
    if host.dtype.kind == "f":
        host[1, 12] = np.nan
    starts = [4, 2, 2, 10, longest + 10, longest + 11]
    for x, axis in ((host, 1), (host.T, 0), (host[0, ::-1], 0), (host[:0], 1)):
        result = getattr(pt, name).reduceat(pt.asarray(x), starts, axis)
        expected = getattr(np, name).reduceat(x, starts, axis)
        np.testing.assert_array_equal(result.numpy(), expected, strict=True)


def test_a_unary_function_at_repeated_indices():
    x = pt.asarray([2, 3, 4])
    pt.square.at(x, [0, 0, 2])
    assert x.tolist() == [16, 3, 16]


def test_logical_and_special_functions_have_them_too():
    assert pt.logical_xor.reduce(pt.asarray([3, 0, 5, 1])).item() is True
    assert pt.special.xlogy.outer([0, 2], [1], dtype=pt.float32).dtype == np.float32
    with pytest.raises(TypeError, match="in turn"):
        pt.less.reduce(pt.arange(3))


def test_functions_that_share_a_body_keep_their_own_names():
    assert pickle.loads(pickle.dumps(pt.nanstd)) is pt.nanstd
    assert list(inspect.signature(pt.prod).parameters)[:3] == ["x", "axis", "dtype"]
    with pytest.raises(TypeError, match=r"^prod\(\) got an unexpected keyword argument 'axes'"):
        pt.ones(2).prod(axes=0)


def test_signatures_docstrings_and_pickles():
    assert list(inspect.signature(pt.special.xlogy).parameters)[:4] == ["x", "y", "out", "where"]
    assert "x1 + x2" in pt.add.__doc__
    assert (pt.add.nin, pt.add.identity, pickle.loads(pickle.dumps(pt.add))) == (2, 0, pt.add)


@pytest.mark.parametrize(
    "call",
    [
        "xp.subtract.accumulate(a)",
        "xp.copysign.reduce(a)",
        "xp.copysign.reduce(a, initial=1, where=a > 0)",
        "xp.copysign.reduceat(a, [0, 7])",
        "xp.negative.at(a, xp.zeros(len(a), int)) or a",
    ],
)
def test_a_fold_in_order_takes_no_launch_for_each_element(call):
    host = np.random.default_rng(0).standard_normal(100_001, np.float32)
    with pt.profile() as profile:
        result = eval(call, {"xp": pt, "a": pt.asarray(host)}).numpy()
    np.testing.assert_array_equal(result, eval(call, {"xp": np, "a": host}), strict=True)
    assert profile.launches < 1000


def test_a_fold_of_integer_powers_refuses_a_negative_exponent():
    assert pt.pow.accumulate(pt.asarray([-2, 3, 2])).tolist() == [-2, -8, 64]
    with pytest.raises(ValueError, match="negative"):
        pt.pow.reduce(pt.asarray([2, -1]))
