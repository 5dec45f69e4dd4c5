"""Where CuPy and NumPy differ in silence, code gets the result of the namespace that it imports."""

import pickle
import warnings

import numpy as np
import pytest

import portable_tensor as pt
import portable_tensor.cupy as cp


def outcome(program, xp):
    names = {"xp": xp, "np": np}
    try:
        exec(f"x = xp.arange(3); m = xp.arange(6).reshape(2, 3); {program}", names)
    except IndexError:
        return IndexError
    return names["r"].tolist() if hasattr(names["r"], "tolist") else names["r"]


@pytest.mark.parametrize(
    ("program", "in_cupy"),
    [
        ("v = x[1]; v += 5; r = x", [0, 6, 2]),
        ("v = m[1, np.int64(2)]; m[1] = 0; r = v", 0),
        ("v, _, _ = x; v -= 1; r = x", [-1, 1, 2]),
        ("r = s = x.sum(); s += 1", 4),
        ("r = x.sum(); v = r[...]; v *= 2", 6),
        ("row = m[x.argmin()]; row += 1; r = m[0]", [0, 1, 2]),
        ("x[[1, 3]] = 10; r = x", [10, 10, 2]),
        ("r = x[xp.asarray([-4, 7])]", [2, 1]),
        ("r = m[..., None, [4]]", [[[1]], [[4]]]),
        ("r = m[xp.asarray([False, True]), [5]]", [5]),
        ("r = x[x.sum()]", 0),
        ("r = xp.take(x, xp.asarray([4]))", [1]),
        ("r = m.take(xp.asarray([4]), 1)", [[1], [4]]),
        ("x.put(xp.asarray([4]), 9); r = x", [0, 9, 2]),
        ("r = hasattr(x, '__cuda_array_interface__')", True),
        ("r = hasattr(x, 'reduced_view') and m.T.reduced_view().tolist()[0]", [0, 3]),
        ("r = xp.isscalar(x.sum())", False),
        *[
            (f"r = ({result}).flags.c_contiguous", True)
            for result in ("m.T + 1", "2 * m.T", "-m.T", "xp.exp(m.T)", "np.exp(m.T)")
        ],
        ("r = xp.where(m.T > 0, m.T, m.T).strides", (16, 8)),
    ],
)
def test_each_namespace_keeps_its_own_results(program, in_cupy):
    assert outcome(program, cp) == in_cupy
    assert outcome(program, pt) == outcome(program, np) != in_cupy


@pytest.mark.parametrize(
    "program",
    ["r = x[3]", "x[3] = 1", "r = m[2, [0]]", "r = x[:0][[0]]", "r = m[xp.ones(3, bool)]"],
)
def test_only_arrays_of_integers_wrap(program):
    assert outcome(program, cp) is IndexError


def test_a_module_with_neither_namespace_follows_its_caller():
    helper = {}
    exec("def bump(x):\n v = x[1]; v += 5; return x", helper)
    for xp, expected in ((cp, 6), (pt, 1)):
        assert eval("bump(xp.arange(3))", {"xp": xp, "bump": helper["bump"]})[1] == expected


def test_an_output_and_an_order_that_were_asked_for_stay():
    x = cp.ones((3, 2)).T
    assert cp.add(x, 1, out=x) is x and cp.add(x, 1, x) is x and x.clip(0, 1, out=x) is x
    assert cp.add(x, 1, order="F").flags.fnc and cp.zeros_like(x).flags.fnc


@pytest.mark.parametrize("source", "efd")
@pytest.mark.parametrize("target", "iIlL")
def test_a_cast_saturates(source, target):
    limits = np.iinfo(target)
    x = cp.asarray([np.inf, -np.inf, -1.5, 7.9], source)
    assert x.astype(target).tolist() == [limits.max, limits.min, max(-1, limits.min), 7]


def test_cupys_keywords():
    x = cp.arange(6.0)
    assert cp.sum(a=x) == 15 and cp.dot(b=cp.ones((6, 2)), a=x).shape == (2,)
    assert cp.where(condition=x > 4, y=0, x=x).sum() == 5
    assert cp.reshape(x, newshape=(2, 3)).shape == (2, 3)
    assert cp.argmax(x.reshape(2, 3), 1, None, None, True).shape == (2, 1)
    assert cp.array(x, None, False) is x
    assert cp.asarray([1], blocking=True).get(cp.cuda.Stream()) == [1]
    assert cp.asnumpy(x.reshape(2, 3), None, "F").flags.fnc
    assert cp.histogramdd(x[:, None], 1, None, x)[0] == 15
    assert cp.ndarray((2,), x.dtype, x, (16,)).tolist() == [0, 2]
    assert cp.ndarray((2,), x.dtype, memptr=x).tolist() == [0, 1]
    assert cp.linalg.norm(x=x[3:5]) == 5 and cp.fft.fft(a=x)[0] == 15
    with pytest.raises(TypeError, match="'b'"):
        cp.sum(x, b=0)
    with pytest.raises(IndexError):
        cp.put(x, [9], 1, "raise")


def test_a_function_that_takes_any_keyword_gets_them_all(tmp_path):
    names = ["a", "indices", "plan", "x"]
    cp.savez(tmp_path / "f.npz", **dict.fromkeys(names, cp.ones(1)))
    assert sorted(np.load(tmp_path / "f.npz")) == names


def test_functions_pickle_by_name():
    for function in (cp.sum, cp.zeros, cp.linalg.norm, cp.cupyx.scipy.ndimage.label):
        assert pickle.loads(pickle.dumps(function)) is function


def test_a_masked_update_still_needs_no_count():
    x = cp.arange(8.0)
    with pt.profile() as profile:
        x[x > 3] *= 2
    assert "download" not in str(profile)
    assert x.sum() == 50


@pytest.mark.filterwarnings("error")
def test_jit_replays_a_function_of_cupy():
    @pt.jit
    def step(x):
        first = x[0]
        first += cp.sum(a=cp.ones_like(x))

    x = cp.zeros(3)
    for _ in range(5):
        step(x)
    assert x.tolist() == [15, 0, 0]


def test_jit_keeps_the_rules_in_a_loop():
    def loop(x, places):
        print(end="")
        for n in range(12):
            element = x[4 * n]
            element += 1
            x[places + n + 40] += x[places + n + 44]
        return x.tolist()

    assert pt.jit(loop)(cp.arange(48), cp.arange(2)) == loop(cp.arange(48), cp.arange(2))


def test_jit_of_a_module_without_a_namespace_follows_each_caller():
    library, numpy_user = {"__name__": "library"}, {"__name__": "user", "pt": pt}
    exec("def bump(x):\n    first = x[0]\n    first += 1", library)
    exec("def call(function, x):\n    function(x)", numpy_user)
    bump, x = pt.jit(library["bump"]), cp.zeros(3)
    with warnings.catch_warnings(action="ignore"):  # It has no source, and runs as plain code.
        for _ in range(3):
            bump(x)
            numpy_user["call"](bump, x)
    assert x.tolist() == [3, 0, 0]


def test_jit_records_anew_once_the_namespace_is_imported(python):
    script = """
import portable_tensor as pt

@pt.jit
def bump(x):
    for n in range(20):
        element = x[n]
        element += 1

for _ in range(3):
    bump(x := pt.zeros(20))
assert not x.any() and pt.explain(bump).startswith("2 calls")
import portable_tensor.cupy as cp
bump(x)
assert x.all()
"""
    python("-c", script)


def test_an_upload_drops_a_mask_as_cupys_does():
    masked = np.ma.masked_equal([1, 2, 3], 2)
    assert cp.asarray(masked).tolist() == cp.array(masked).tolist() == [1, 2, 3]
