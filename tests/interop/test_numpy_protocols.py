"""NumPy's own functions and ufuncs, called on tensors."""

import inspect

import numpy as np
import pytest
import scipy.special
from numpy.testing.overrides import get_overridable_numpy_array_functions

import portable_tensor as pt
from portable_tensor._interop import numpy_functions


@pytest.fixture
def host():
    return np.random.default_rng(0).integers(1, 9, (4, 4)).astype(np.float32) + 20 * np.eye(
        4, dtype="f"
    )


CALLS = """
np.exp(x / 9)
np.arctan2(x, 2)
np.ones(4, "f") + x
np.float32(2) * x
np.divmod(x, 3)[1]
np.matmul(x, x)
np.matmul(x.astype("i1"), x.astype("i1"), dtype="f")
np.vecdot(x, x, axis=0)
np.add(x.astype("i1"), 125, dtype="i2")
np.divide(x, x - 3, out=np.zeros_like(x), where=x != 3)
np.add.reduce(x)
np.add.reduce(x, 1, keepdims=True)
np.multiply.reduce(x, axis=(1,), dtype="f")
np.fmax.reduce(x, None)
np.logical_and.reduce(x > 2)
np.multiply.outer(x[0], x)
np.add.at(x, ([0, 0, 2], slice(1, 3)), 5) or x
np.sum(x)
np.sum(x, 0, None, None, True)
np.sum(a=x, axis=1, out=np.empty(4, "f", like=x))
np.std(x, 0, None, None, 1)
np.sum(x, 1, where=x[0] > 3)
np.all(x > 2, 0, where=x < 9)
np.amax(x, 1)
np.clip(x, a_min=2, a_max=5)
np.clip(x, None, 5)
np.where(x > 3, x, 0)
np.concatenate([x, np.ones((1, 4), "f")])
np.stack(arrays=[x, x], axis=-1)
np.tile(x, reps=2)
np.sort(x, 0, kind="stable")
np.cross(x[:, :3], x[::-1, 1:])
np.einsum("ij,kj->ik", x, x)
np.pad(x, 1, constant_values=7)
np.linspace(0, 1, 5, dtype="f") * x[0, 0]
np.eye(3, M=4, k=1, dtype="f", like=x)
np.asanyarray([1, 2], like=x)
np.full_like(x, 3, shape=(2, 5))
np.ones_like(x, "i4", shape=3)
np.percentile(x, 30, 1, None, False, "lower")
np.add.accumulate(x)
np.subtract.reduce(x)
np.cumsum(x, 1)
np.where(x > 20)[1]
np.fft.rfft(x, 6, norm="ortho")
np.fft.fftshift(x, axes=0)
np.arange(1, 9, 2, "f", like=x)
np.array([], "f", ndmin=2, like=x)
np.array(x, ndmin=3, like=x)
np.einsum("ij,kj", *[x.astype("i1")] * 2, dtype="i4")
np.vstack([x.astype("i1")] * 2, dtype="f")
np.linalg.solve(a=x, b=x[0])
np.linalg.norm(x, 1, 0)
np.linalg.diagonal(x, offset=1)
np.lib.stride_tricks.sliding_window_view(x, 2, 0)
"""


@pytest.mark.parametrize("call", CALLS.strip().splitlines())
def test_a_call_stays_on_the_device(call, host, x):
    expected = eval(call, {"np": np, "x": host.copy()})
    with pt.options(implicit_download=False), pt.profile() as profile:
        result = eval(call, {"np": np, "x": x})
    assert isinstance(result, pt.Tensor)
    assert profile.bytes_to_host <= 8  # a status flag
    np.testing.assert_allclose(result.numpy(), expected, rtol=1e-5, atol=1e-6, strict=True)


def test_a_new_shape_keeps_c_order(x):
    assert np.zeros_like(x, shape=(3, 5)).flags.c_contiguous


def test_questions_about_a_tensor_need_no_download(host, x):
    with pt.profile() as profile:
        assert (np.shape(x), np.ndim(x), np.result_type(x, 1j)) == ((4, 4), 2, np.complex64)
        assert np.isrealobj(x) and not np.iscomplexobj(x)
        assert np.may_share_memory(x, x[1]) and not np.shares_memory(x, host)
        assert np.may_share_memory(x[:, 0], x[:, 1]) and not np.shares_memory(x[:, 0], x[:, 1])
    assert profile.bytes_to_host == 0


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda x: np.busday_count(x, x), "numpy.busday_count has"),
        (lambda x: np.emath.sqrt(x), r"scimath\w*\.sqrt has"),  # not `pt.sqrt`
        (lambda x: np.isnat(x), "isnat has"),
        (lambda x: scipy.special.ber(x), "ber has"),
        (lambda x: np.add(x, 1, signature="ff->f"), "add with `signature=` has"),
    ],
)
def test_what_is_missing_is_named(call, named, x):
    with pytest.raises(TypeError, match=f"{named} no device form"):
        call(x)


def test_a_function_is_looked_up_when_it_is_called(x, monkeypatch):
    monkeypatch.setattr(
        pt._numpy.namespace, "polyfit", lambda x, y, deg: ("ours", deg), raising=False
    )
    assert np.polyfit(x, x, deg=2) == ("ours", 2)


def test_a_host_output_is_refused(host, x):
    with pytest.raises(TypeError, match="must be a Tensor"):
        host += x


def test_other_array_types_get_their_turn(x):
    class Other:
        def __array_ufunc__(self, *arguments, **keywords):
            return "theirs"

        __array_function__ = __array_ufunc__

    assert np.add(x, Other()) == np.concatenate([x, Other()]) == "theirs"


def test_new_tensors_join_the_one_that_they_are_like():
    x = pt.zeros(2, pt.int8, device=pt.devices()[-1])
    assert np.arange(3, like=x).device is np.zeros_like(x, shape=5).device is x.device


def test_an_omitted_argument_means_what_it_does_in_numpy():
    """A default that is NumPy's own is left out of the call, so ours must agree with it."""
    harmless = {"device", "optimize", "order", "stable", "allow_pickle", "dtype"}
    differing = set()
    for function in get_overridable_numpy_array_functions():
        if ours := numpy_functions.counterpart(function):
            own = inspect.signature(ours).parameters
            for name, default in numpy_functions._route(function, ours).defaults.items():
                is_open = default is np._NoValue or name in harmless or name not in own
                default = "backward" if name == "norm" else default  # what None means there
                if not is_open and own[name].default != default:
                    differing.add((function.__name__, name))
    assert differing <= {("cross", "axis"), ("reshape", "shape")}  # optional in NumPy 2.1
