"""What `pt.grad` and its relatives promise, apart from the rules themselves."""

import contextlib
import gc
import pickle
import runpy
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import portable_tensor as pt


@pytest.fixture
def host():
    return np.array([0.5, 1.5, 2.5])


def close(found, expected):
    np.testing.assert_allclose(found.numpy(), expected, 1e-12, 1e-14)


def test_arguments_and_results_nest(x, host):
    def f(scale, p, *, shift):
        return (scale * p["w"][0] * p["b"] + shift).sum(), {"twice": 2 * p["b"]}

    both = pt.value_and_grad(f, (0, -1), has_aux=True)
    (value, aux), (of_scale, of_p) = both(2.0, {"w": [x, x], "b": host}, shift=1)
    close(value, 2 * host @ host + 3)
    close(aux["twice"], 2 * host)
    close(of_scale, host @ host)
    close(of_p["w"][0], 2 * host)
    close(of_p["w"][1], np.zeros(3))


def test_gradients_have_the_dtypes_of_the_arguments_and_go_downhill():
    z, single = pt.asarray([1 + 2j], pt.complex64), pt.ones(2, pt.float32)
    of_z, of_single = pt.grad(lambda z, w: (abs(z) ** 2 * w.astype(float)).sum(), (0, 1))(z, single)
    assert (of_z.dtype, of_single.dtype) == (pt.complex64, pt.float32)
    np.testing.assert_allclose(of_z.numpy(), [4 + 8j], 1e-6)


def test_arguments_are_copies_and_gradients_are_apart(x, host):
    def f(a, b):
        a *= x
        return (a + b).sum()

    of_a, of_b = pt.grad(f, (0, 1))(x, x)
    close(x, host)
    close(of_a, host)
    close(of_b, np.ones(3))
    first, second = pt.grad(lambda a, b: pt.exp(a + b).sum(), (0, 1))(x, x)
    first[...] = 0
    close(second, np.exp(2 * host))


def test_empty_and_constant_results(x):
    close(pt.grad(lambda x: (x[:0] ** 2).sum() + x[:0].prod())(x), np.zeros(3))
    close(pt.grad(lambda x: 1.0)(x), np.zeros(3))
    assert pt.grad(lambda x: pt.sin(x).sum())(x[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: pt.grad(pt.sin)(x), TypeError, "one real float"),
        (lambda x: pt.grad(pt.sum)(pt.arange(3)), TypeError, "not int64"),
        (lambda x: pt.grad(pt.sum, 1)(x), ValueError, "argnums"),
        (lambda x: pt.grad(pt.sum, has_aux=True)(x), TypeError, "pair"),
        (lambda x: pt.vjp(pt.sin, x)[1](x[:1]), ValueError, "shape"),
    ],
)
def test_bad_input(x, call, error, words):
    with pytest.raises(error, match=words):
        call(x)


def exported(x):
    x.to_pyopencl()
    return x


LEAKS = {
    "__float__": lambda x: float(x[0]),
    "item": lambda x: x.sum().item(),
    "numpy": lambda x: x[::2].numpy(),
    "__array__": np.asarray,
    "tolist": lambda x: x.tolist(),
    "__dlpack__": np.from_dlpack,
    "__reduce": pickle.dumps,
    "float64 as int64": lambda x: x.view(pt.int64) + 0,
    "float64 as float32": lambda x: x.view(pt.float32) + 0,
    "qr": lambda x: pt.linalg.qr(x[:, None]),
    "median_filter": lambda x: pt.ndimage.median_filter(x, 2),
    "jv": lambda x: pt.special.jv(x, 1.0),
    "lfilter` has no gradient rule for `b": lambda x: pt.signal.lfilter(x, [1.0], x),
    "correlate": lambda x: pt.ndimage.correlate(x, x),
    "gemm": lambda x: pt.linalg.gemm(x, x, alpha=x[0]),
    "at": lambda x: pt.multiply.at(x, [0], 2.0),
    "csr_array": lambda x: pt.sparse.csr_array(x[None]),
    "`gammainc`": lambda x: pt.special.gammainc(x, 1.0),
    "`sum`": lambda x: pt.sum([x, x]),
    "`clip`": lambda x: pt.clip(x + 1j, 0, 1),
    "`poly1d` drops": lambda x: pt.poly1d(x - 0.5),
    "`polymul` drops": lambda x: pt.polymul(x - 0.5, x),
    "`polydiv` drops": lambda x: pt.polydiv(x * [1, 0, 1], [1.0, 0, 0]),
    "`poly` has": lambda x: pt.poly(pt.diag(x)),
    "`eigsh`": lambda x: pt.sparse.linalg.eigsh(pt.diag(x), 1),
    "`lobpcg`": lambda x: pt.sparse.linalg.lobpcg(pt.diag(pt.tile(x, 2)), pt.ones((6, 1))),
    "other code": lambda x: pt.copyto(exported(pt.zeros(3)), x),
}


@pytest.mark.parametrize("words", LEAKS)
def test_no_value_leaves_unnoticed(x, words):
    def f(x):
        LEAKS[words](x)
        return x.sum()

    with pytest.raises(TypeError, match=f"({words}).*custom_vjp"):
        pt.grad(f)(x)


@pytest.mark.parametrize("words", ["__float__", "jv"])
def test_a_refusal_that_is_caught_still_counts(x, words):
    def f(x):
        with contextlib.suppress(TypeError):
            return x.sum() * LEAKS[words](x)
        return x.sum()

    with pytest.raises(TypeError, match=words):
        pt.grad(f)(x)


def test_branches_text_and_stopped_values_are_allowed(x, host):
    def f(x):
        assert f"{x[0]:.1f} {x}" == "0.5 [0.5 1.5 2.5]"
        while x.sum() < 10:
            x = 2 * x
        return x[int(x[0])] * float(pt.stop_gradient(x[0])) + pt.floor(x).numpy().sum()

    close(pt.grad(f)(x), [0, 0, 8])


def test_other_threads_take_part_and_take_their_own_gradients(x, host):
    with ThreadPoolExecutor(2) as pool:
        close(
            pt.grad(lambda x: sum(pool.map(pt.sin, [x, 2 * x])).sum())(x),
            np.cos(host) + 2 * np.cos(2 * host),
        )
        with pytest.raises(TypeError, match="host"):
            pt.grad(lambda x: pool.submit(float, x.sum()).result())(x)
        slopes = pool.map(lambda n: pt.grad(lambda y: (y * y * x * n).sum())(x), range(8))
        for n, slope in enumerate(slopes):
            close(slope, 2 * n * host**2)


def test_views_and_writes_in_place():
    def f(a):
        a = a.copy()
        a[1:] += a[:-1] * a[:, :1].T[:, 1:].T
        a[0], a[[2, 2], 1] = 2, a[1, :2]
        a *= a.T
        return (a[::-1] * a[1] * a.ravel()[2:5]).sum()

    point, step = np.random.default_rng(0).normal(size=(2, 3, 3))
    expected = f(point + 1e-30j * step).imag / 1e-30
    close((pt.grad(f)(point) * step).sum(), expected)


def test_blocks_of_padded_rows():
    expected = np.ones((6, 6))
    expected[1:, :5] += 2
    with pt.options(debug_strides=True):
        close(pt.grad(lambda a: a.sum() + (2 * a[1:, :5]).sum())(np.ones((6, 6))), expected)


def test_constants_may_be_overwritten(x, host):
    def f(x):
        weights, order = pt.asarray([1.0, 2.0, 3.0]), pt.asarray([2, 2, 0])
        y = (x * weights)[order]
        pt.cumsum(pt.ones(3), out=weights)
        order[...] = 1
        return (y * weights).sum()

    close(pt.grad(f)(x), [3, 0, 9])
    weights = x.copy()
    y, pullback = pt.vjp(lambda x: pt.exp(x * weights), x)
    y[...] = weights[...] = 0
    for scale in (1, 2):
        close(pullback(np.full(3, scale))[0], scale * host * np.exp(host**2))


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (lambda x: pt.where(x > 0, pt.sqrt(x) * pt.log(x), x), [-1, 0, 1], [1, 1, 1]),
        (lambda x: pt.where(x[0] > 0, pt.nn.softmax(x - np.inf), x), [0, 1], [1, 1]),
        (abs, [-1, 0, 1], [-1, 0, 1]),
        (lambda x: pt.maximum(x, 0), [-1, 0, 1], [0, 0.5, 1]),
        (lambda x: pt.clip(x, 0, 1), [-1, 0, 0.5, 1, 2], [0, 0.5, 1, 0.5, 0]),
        (pt.max, [1, 3, 3], [0, 0.5, 0.5]),
        (pt.nanmax, [1, np.nan, 3], [0, 0, 1]),
        (pt.nanstd, [1, np.nan, 3], [-0.5, 0, 0.5]),
        (lambda x: pt.sort(x)[0], [1, 1, 3], [1, 0, 0]),
        (pt.median, [1, 2, 2, 3], [0, 0.5, 0.5, 0]),
        (pt.grad(lambda x: pt.sinc(x).sum()), [0], [-(np.pi**2) / 3]),
        (pt.prod, [2, 0, 3], [0, 6, 0]),
        (pt.cumprod, [2, 0, 3], [1, 8, 0]),
        (pt.linalg.norm, [0, 0], [0, 0]),
        (pt.std, [1, 1], [0, 0]),
        (lambda x: x**0 + x**3 + 0.0 ** (x + 1), [0, 1], [0, 3]),
        (pt.sqrt, [0], [np.inf]),
        (lambda x: pt.modf(x)[0], [-2, 0, 3], [1, 1, 1]),
        (lambda x: pt.ldexp(x, 1030) * 2.0**-1000, [1e-300], [2**30]),
        (pt.special.ellipk, [0, 1e-15], [np.pi / 8] * 2),
        (pt.special.ellipe, [0, 1e-15], [-np.pi / 8] * 2),
        (pt.special.ellipkm1, [1, 1 - 1e-15], [-np.pi / 8] * 2),
        (lambda x: pt.special.logsumexp([0.0, 0.0], b=x), [0, 1], [1, 1]),
        (lambda x: pt.scipy.interpolate.interp1d([0, 1, 2], [0, 2, 4])(x), [0, 1, 2], [2, 2, 2]),
    ],
)
def test_ties_and_kinks(function, point, expected):
    close(pt.grad(lambda x: function(x).sum())(np.array(point, float)), expected)


@pytest.fixture(scope="module")
def thorough():
    return runpy.run_path(str(Path(__file__).with_name("thorough.py")))


def test_a_share_of_the_thorough_programs(thorough):
    lines = (thorough["WRITES_AND_VIEWS"] + thorough["FUNCTIONS"]).split("\n")
    for program in filter(None, lines):  # This much needs no kernel.
        assert thorough["run"](program, thorough["THEIRS"], *np.eye(4) + np.ones((2, 4, 4))).size
    with pt.options(fuse=False):
        thorough["test_writes_and_views"](lines[3])


# `a0` has the values of `a`, but is constant. So `a - a0` is zero, and still has a gradient.
AT_SPECIAL_POINTS = """
linalg.det([[a[0, 0], a[0, 1]], [b[0, 0], 2.0]])
sp.special.logsumexp([a[0], b[0]], 0)
sp.linalg.expm(triu(b) + a - a0)
sp.sparse.dia_array((a[:1] - a0[:1], [0]), shape=(4, 4)).toarray()
s = sp.sparse.eye_array(4, format='csr'); s[0, 1] = (a - a0)[0, 0]; s.toarray()
sp.sparse.linalg.expm_multiply(S * 9, a[0] - a0[0])
linalg.eigh(diag([0, 1e-16, 2, 3]) + a - a0)[1][:, -1] ** 2 + linalg.eigvalsh(eye(4) + a - a0).sum()
"""


@pytest.mark.filterwarnings("ignore:Changing the sparsity")
@pytest.mark.parametrize("program", AT_SPECIAL_POINTS.strip().splitlines())
def test_lists_of_tensors_and_shortcuts_at_zeros(thorough, program):
    with pt.options(fuse=False):
        thorough["check"](program)


def corner_of_logarithm(x):
    """At the identity, neither the values nor the vectors get any gradient from it."""
    w, v = pt.linalg.eigh(x)
    return (v[1] * pt.log(w)) @ v[0]


@pytest.mark.parametrize("function", [pt.linalg.pinv, corner_of_logarithm])
def test_vectors_of_equal_values_have_no_gradient(function):
    with pytest.raises(ValueError, match="values are equal"):
        pt.grad(lambda x: function(x).sum())(np.eye(4))


def test_ties_share_evenly_at_any_size():
    for rows in (1, 2**13):  # A short axis of a large tensor is unrolled.
        close(pt.grad(lambda x: x.max(1).sum())(pt.ones((rows, 4))), np.full((rows, 4), 0.25))
        spoilt = np.tile([1, np.nan, 2, 0], (rows, 1))
        close(pt.grad(lambda x: x.max(1).sum())(spoilt), np.isnan(spoilt))


def test_a_second_derivative_at_a_zero_residual(x, host):
    slope = pt.grad(lambda y: ((pt.sin(y) - pt.sin(x)) ** 2).sum())
    close(pt.grad(lambda y: slope(y).sum())(x), 2 * np.cos(host) ** 2)


def test_an_inner_gradient_keeps_its_variable_apart():
    close(pt.grad(lambda x: x * pt.grad(lambda y: x * y + y)(x))(3.0), 7)


def host_sine():
    sine = pt.custom_vjp(lambda x, n: pt.asarray(n * np.sin(x.numpy())))
    sine.defvjp(
        lambda x, n: (sine(x, n), (x, n)), lambda own, g: (g * own[1] * pt.cos(own[0]), None)
    )
    return sine


def test_custom_rules(x, host):
    sine = host_sine()
    close(sine(x, 2), 2 * np.sin(host))
    slope = pt.grad(lambda x: sine(x * x, 2).sum())
    close(slope(x), 4 * host * np.cos(host**2))
    close(pt.grad(lambda x: slope(x).sum())(x), 4 * np.cos(host**2) - 8 * host**2 * np.sin(host**2))


def test_a_custom_rule_cannot_drop_a_gradient(x):
    def f(x, forward, backward=lambda _, g: (g,)):
        (own := pt.custom_vjp(lambda y: y)).defvjp(lambda y: (forward(x, y), None), backward)
        return own(x).sum()

    with pytest.raises(TypeError, match="as arguments"):
        pt.grad(f)(x, lambda x, y: x * y)
    with pytest.raises(ValueError, match="read-only"):
        pt.grad(f)(x, lambda x, y: pt.sin(y, out=y))
    with pytest.raises(ValueError, match="1 gradients"):
        pt.grad(f)(x, lambda x, y: y, lambda _, g: g)


def stepped(speed, block, steps=3, blocks=2):
    """It writes in place, draws numbers, and changes Python's variables and a constant."""
    rng, sine, time = pt.random.default_rng(0), host_sine(), 0
    u, drift, record = pt.ones(len(speed)), pt.zeros(len(speed)), pt.zeros(steps * blocks)
    for _ in range(blocks):
        with block():
            for _ in range(steps):
                drift += 0.1
                new = pt.empty_like(u)
                new[1:], new[0] = pt.sin(u[:-1] * speed[1:]), time
                u += new * rng.random(len(u)) * drift + pt.fft.ifft(pt.fft.fft(u) * speed).real / 9
                u[[1, 1]] = sine(u[:2], 2)
                record[time] = u[1] * u[-1]
                time += 1
    return (record**2).sum() + (u * u).sum()


def test_a_checkpoint_changes_no_gradient(x):
    with pt.options(fuse=False):
        plain, saving = (
            pt.grad(lambda x, own=own: stepped(x, own))
            for own in (contextlib.nullcontext, pt.checkpoint)
        )
        close(saving(x), plain(x).numpy())
        first, second = (pt.grad(lambda x, own=own: own(x).sum())(x) for own in (plain, saving))
        np.testing.assert_allclose(second.numpy(), first.numpy(), 1e-10)


def held_tensors(function, size=2**14):
    """How many tensors of the argument's size are alive when the function returns."""
    found = []

    def measured(x):
        result = function(x).sum()
        x.device.synchronize()
        found.append(x.device.memory_stats()["active_bytes"])
        return result

    x = pt.ones(size)
    gc.collect()
    x.device.synchronize()
    before = x.device.memory_stats()["active_bytes"]
    pt.grad(measured)(x)
    return (found[0] - before) / x.nbytes


def test_only_what_is_needed_is_kept():
    def loop(step, block=contextlib.nullcontext):
        def f(u):
            for _ in range(4):
                with block():
                    for _ in range(10):
                        u[1:-1] += step(u[2:])
            return u

        return f

    assert held_tensors(loop(lambda x: -0.5 * x)) < 4
    assert 39 < held_tensors(loop(pt.sin)) < 44
    assert held_tensors(loop(pt.sin, pt.checkpoint)) < 8


def test_gradients_and_jit_compose(x, host):
    def loss(p, x):
        with pt.checkpoint():
            y = pt.linalg.solve(pt.diag(p["w"]), pt.tanh(x))
            y[1:] *= y[:-1]
        return pt.sort(y).cumsum().sum()

    slope, inner = pt.grad(loss), pt.jit(loss)
    fast = pt.jit(slope)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for scale in (1, 2, 3):
            p = {"w": x * scale}
            inner(p, x)
            expected = slope(p, x)["w"].numpy()
            close(fast(p, x)["w"], expected)
            close(pt.grad(inner)(p, x)["w"], expected)


def test_the_example_recovers_the_wave_speed(tmp_path, capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "wave_speed.py"))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "pt.jit")
        example["main"](20, str(tmp_path / "speed.png"))
    assert float(capsys.readouterr().out.split(" to ")[1].split()[0]) < 0.02
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")
