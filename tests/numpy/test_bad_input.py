"""Every public function refuses bad input with NumPy's kind of error, and names the values."""

import dataclasses
import inspect
import re
import warnings
from itertools import product
from operator import attrgetter

import numpy as np
import pytest
from numpy.exceptions import AxisError

import portable_tensor as pt
from portable_tensor._tools.sweep.calls import CALLS, FURTHER_CALLS, each

# With the tools' calls, these make up all that takes a tensor or a shape. A new function that
# computes belongs in `FURTHER_CALLS`, where `bench --all` finds it too.
FURTHER = [
    *each("flip expand_dims unstack size", "m", axis=0),
    *each("squeeze matrix_transpose diagonal ravel real imag asarray", "m"),
    *each("ascontiguousarray asfortranarray atleast_1d atleast_2d empty_like", "m"),
    *each("swapaxes moveaxis", "m", 0, 1),
    *each("permute_dims transpose", "m", (1, 0)),
    *each("reshape broadcast_to", "m", (6, 6)),
    *each("split array_split", "m", 2, axis=0),
    *each("hsplit vsplit", "m", 2),
    *each("fliplr flipud rot90", "m"),
    *each("sliding_window_view", "m", 2, axis=0),
    *each("ravel_multi_index", "i", (6,) * 6),
    *each("broadcast_arrays", "mm"),
    *each("put_along_axis", "mim", axis=0),
    *each("linalg.lstsq", "Dm"),
    *each("linalg.diagonal", "D"),
    *each("empty zeros ones", "", (2, 3)),
    *each("full", "", (2, 3), 1),
    *each("eye identity arange fft.fftfreq fft.rfftfreq", "", 3),
    *each("linspace logspace geomspace", "", 1, 2, 3),
    *each("tri diag_indices tril_indices triu_indices bartlett blackman hamming hanning", "", 3),
    *each("kaiser", "", 3, 1),
    *each("indices", "", (2, 3)),
    *each("diag_indices_from tril_indices_from triu_indices_from", "m"),
    *each("atleast_3d require", "m"),
    *each("rollaxis", "m", axis=1),
    *each("dsplit", "x", 2),
    *each("ix_", "jj"),
    *each("polydiv", "vv"),
    *each("roots", "v"),
    *each("gradient", "mR", axis=1),
]
EVERY = list({str(call): call for call in CALLS + FURTHER_CALLS + FURTHER}.values())
# These compute nothing from tensors, or have tests of their own.
OTHERS = """
    apply_along_axis apply_over_axes array2string array_repr array_str asnumpy base_repr binary_repr
    boundary broadcast_shapes can_cast common_type device devices einsum_path errstate explain finfo
    for_each format_float_positional format_float_scientific from_buffer from_dlpack frombuffer
    fromfile fromfunction fromiter fromstring fuse genfromtxt get_array_module get_printoptions
    geterr iinfo iscomplexobj isdtype isfortran isrealobj isscalar issubdtype iterable jit load
    loadtxt mask_indices may_share_memory min_scalar_type mintypecode ndim nn.col2im options
    piecewise printoptions profile promote_types put result_type save savetxt savez savez_compressed
    select set_default_device set_printoptions seterr shape shares_memory show_config unpackbits
    checkpoint custom_vjp grad stop_gradient value_and_grad vjp
"""


def for_calls(condition):
    return pytest.mark.parametrize("call", list(filter(condition, EVERY)), ids=str)


def operands_of(call):
    return call.operands(np.random.default_rng(0))


def changed(call, **keywords):
    return dataclasses.replace(call, keywords=call.keywords | keywords)


def kind_of(error):
    """The public class of an error. NumPy raises private subclasses of some."""
    classes = type(error).__mro__
    return next(each for each in classes if each.__module__ in ("builtins", "numpy.exceptions"))


def numpy_error(call, values):
    try:
        with warnings.catch_warnings(action="ignore"):
            call(np, [each.copy() for each in values])
    except Exception as error:
        return next(
            kind for kind in (AxisError, TypeError, kind_of(error)) if isinstance(error, kind)
        )
    return None


def refusal(kind, call, values, **keywords):
    """The message of the error, which must leave the operands as they were."""
    operands = [pt.asarray(each) for each in values]
    with pytest.raises(kind) as caught:
        call(pt, operands, **keywords)
    assert [x.numpy().tobytes() for x in operands] == [each.tobytes() for each in values]
    return str(caught.value)


def test_the_tables_have_every_public_function():
    listed = [call.function(pt) for call in EVERY] + list(attrgetter(*OTHERS.split())(pt))
    missing = [
        f"{module.__name__}.{name}"
        for module in (pt, pt.linalg, pt.fft, pt.nn, pt.special)
        for name in module.__all__
        if callable(function := getattr(module, name))
        and not (inspect.isclass(function) or name.startswith("_") or function in listed)
    ]
    assert not missing, f"add a row to `_tools/sweep/calls.py` or to FURTHER for {missing}"


SHAPE_CHANGES = {
    "shorter": lambda x: x[:-1],
    "narrower": lambda x: x[..., :-1],
    "a scalar": lambda x: x.reshape(-1)[0, ...],
    "one rank less": lambda x: x[0, ...],
    "one rank more": lambda x: np.stack([x, x]),
}
# Where we differ from NumPy on purpose: None accepts the input. NumPy's other errors here come
# from some step inside it.
SHAPE_DIFFERENCES = {
    ("correlate", "a scalar"): None,
    ("correlate", "one rank less"): None,
    ("fft.fftshift", "a scalar"): None,
    ("fft.ifftshift", "a scalar"): None,
    **dict.fromkeys(product(("poly", "polyder", "polyint"), ("a scalar", "one rank less"))),
    ("histogram2d", "a scalar"): ValueError,
    ("histogram2d", "one rank less"): ValueError,
    ("least_squares", "one rank more"): None,
    ("linalg.lstsq", "one rank more"): None,
    ("fft.irfftn", "a scalar"): ValueError,
    ("fft.rfftn", "a scalar"): ValueError,
    ("linalg.matrix_norm", "a scalar"): ValueError,
    ("linalg.matrix_norm", "one rank less"): ValueError,
    ("linalg.tensorinv", "a scalar"): ValueError,
    **dict.fromkeys(product(["trim_zeros"], SHAPE_CHANGES)),  # NumPy 2.1 takes only vectors
    ("tril", "a scalar"): ValueError,
    ("triu", "a scalar"): ValueError,
}
# Order statistics of bools are numbers, and bools can be weights.
TAKE_BOOLS = ("quantile", "percentile", "nanquantile", "nanpercentile", "weighted_histogram")


def variations(call, changes):
    """Each change to each operand in turn, with the error that NumPy has for it."""
    values = operands_of(call)
    for at, operand in enumerate(values):
        for label, change in changes.items():
            varied = [*values[:at], change(operand), *values[at + 1 :]]
            if error := numpy_error(call, varied):
                yield label, varied, error


@for_calls(lambda call: call.letters and call.function(np))
def test_wrong_shapes(call):
    assert numpy_error(call, operands_of(call)) is None
    for label, values, error in variations(call, SHAPE_CHANGES):
        if error := SHAPE_DIFFERENCES.get((call.name, label), error):
            assert re.search(r"\d|\(\)|at least one", refusal(error, call, values)), label


@for_calls(lambda call: call.letters and call.function(np))
def test_wrong_dtypes(call):
    changes = {name: lambda x, name=name: x.real.astype(name) for name in ("complex64", "float32")}
    if call.name not in TAKE_BOOLS:
        changes["bool"] = lambda x: x.astype(bool)
    changes["structured|f0|Void"] = lambda x: np.zeros(x.shape, "f4,f4")
    for label, values, error in variations(call, changes):
        if (label, error) != ("bool", ValueError):  # a singular matrix, or a mask of another size
            is_accident = error is AttributeError or call.name == "histogram2d"
            message = refusal(TypeError if is_accident else error, call, values)
            assert re.search(label, message), message


@for_calls(lambda call: call.takes("axis"))
def test_wrong_axes(call):
    values = operands_of(call)
    for axis in (7, -8):
        assert str(axis) in refusal(AxisError, changed(call, axis=axis), values)
    refusal(TypeError, changed(call, axis=0.5), values)
    if call.name != "roll":  # which may move along an axis twice
        refusal((TypeError, ValueError), changed(call, axis=(0, 0)), values)


@for_calls(lambda call: call.takes("dtype") and call.name != "astype")
def test_dtypes_that_tensors_cannot_hold(call):
    assert "object" in refusal(TypeError, call, operands_of(call), dtype=object)


@for_calls(lambda call: call.takes("device"))
def test_unknown_devices(call):
    assert "no such" in refusal(pt.DeviceError, call, operands_of(call), device="no such")


@pytest.fixture(scope="module")
def elsewhere():
    return pt.Device(pt.device().found)


@for_calls(lambda call: len(call.letters) > 1 and call.name != "copyto")
def test_operands_on_two_devices(call, elsewhere):
    values = operands_of(call)
    for moved in range(len(values)):
        places = [elsewhere if at == moved else None for at in range(len(values))]
        with pytest.raises(ValueError, match="two devices"):
            call(pt, [pt.asarray(each, device=place) for each, place in zip(values, places)])


@for_calls(lambda call: call.has_one_output() and call.letters)
def test_wrong_outputs(call, elsewhere):
    values = operands_of(call)
    assert "(5, 11)" in refusal(ValueError, call, values, out=pt.empty((5, 11), pt.complex64))
    assert "ndarray" in refusal(TypeError, call, values, out=np.empty((6, 6)))
    out = pt.empty((6, 6), pt.float32, device=elsewhere)
    assert "two devices" in refusal(ValueError, call, values, out=out)


def ones(*shape):
    return pt.ones(shape, pt.float32)


def images():
    return ones(1, 2, 6, 6)


def rng():
    return pt.random.default_rng(0)


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        # Windows
        (ValueError, "7", lambda: pt.sliding_window_view(ones(6), 7)),
        (ValueError, "-1", lambda: pt.sliding_window_view(ones(6), -1)),
        (ValueError, "7", lambda: pt.extract_patches(ones(6), (7,))),
        (ValueError, "7", lambda: pt.nn.max_pool(images(), 7)),
        (ValueError, "0", lambda: pt.nn.avg_pool(images(), 0)),
        (TypeError, "float", lambda: pt.nn.max_pool(images(), 1.5)),
        (ValueError, "-1", lambda: pt.nn.im2col(images(), 2, padding=-1)),
        (ValueError, "0", lambda: pt.nn.image_patches(images(), 2, dilation=0)),
        (ValueError, r"fill .*\(2,\)", lambda: pt.nn.image_patches(images(), 2, fill=(0, 0))),
        (ValueError, "7", lambda: pt.nn.conv(images(), ones(1, 2, 7, 7))),
        (ValueError, "3", lambda: pt.nn.conv(images(), ones(1, 3, 2, 2))),
        (ValueError, "3", lambda: pt.nn.conv(images(), ones(2, 2, 2, 2), ones(3))),
        (ValueError, "3", lambda: pt.nn.conv(images(), ones(2, 2, 2, 2), groups=3)),
        (ValueError, r"\(1, 4, 5\)", lambda: pt.nn.col2im(ones(1, 4, 5), 7, 2)),
        (ValueError, "-1", lambda: pt.pad(ones(3), -1)),
        (ValueError, "wide", lambda: pt.convolve(ones(3), ones(3), "wide")),
        # Counts and shapes
        (ValueError, "-2", lambda: pt.full((3, -2), 1)),
        (ValueError, "-2", lambda: pt.eye(-2)),
        (ValueError, "-2", lambda: pt.linspace(0, 1, -2)),
        (ValueError, "-2", lambda: pt.tile(ones(3), -2)),
        (ValueError, "-2", lambda: pt.repeat(ones(3), -2)),
        (ValueError, "-2", lambda: pt.diff(ones(3), -2)),
        (ValueError, "-2", lambda: pt.fft.fft(ones(3), -2)),
        (ValueError, "-2", lambda: pt.bincount(pt.asarray([1, -2]))),
        (ValueError, "7", lambda: pt.partition(ones(3), 7)),
        (ValueError, "7", lambda: pt.quantile(ones(3), 7)),
        (ValueError, "7", lambda: pt.unravel_index(pt.asarray([7]), (2, 3))),
        (ValueError, "7", lambda: pt.split(ones(3), 7)),
        (ValueError, "7", lambda: pt.histogram(ones(3), range=(0, 1, 7))),
        (ValueError, r"\(2,\)", lambda: pt.boundary(ones(3), "constant", (0, 0))),
        (ValueError, r"nan .*\(2,\)", lambda: pt.nan_to_num(ones(3), nan=(0, 0))),
        (TypeError, "int", lambda: pt.einsum(7, ones(3))),
        (AxisError, "7", lambda: pt.moveaxis(ones(3, 3), 0, 7)),
        (AxisError, "7", lambda: pt.swapaxes(ones(3, 3), 0, 7)),
        (AxisError, "7", lambda: pt.permute_dims(ones(3, 3), (0, 7))),
        (AxisError, "7", lambda: pt.trace(ones(3, 3), axis2=7)),
        (AxisError, "7", lambda: pt.fft.fftn(ones(3, 3), axes=(0, 7))),
        # What NumPy lacks
        (ValueError, "5", lambda: pt.linalg.gemm(ones(2, 3), ones(5, 2))),
        (ValueError, r"\(3,\)", lambda: pt.linalg.syrk(ones(3))),
        (ValueError, r"\(2, 3\)", lambda: pt.linalg.inv_spd(ones(2, 3))),
        (ValueError, "5", lambda: pt.linalg.solve_triangular(ones(3, 3), ones(5))),
        (ValueError, "5", lambda: pt.linalg.cho_solve(ones(3, 3), ones(5))),
        (ValueError, r"\(5,\)", lambda: pt.special.xlogy(ones(3), ones(5))),
        (TypeError, "complex64", lambda: pt.special.erf(ones(3) * 1j)),
        (TypeError, "complex64", lambda: pt.nn.softmax(ones(3) * 1j)),
        (ValueError, "-2", lambda: rng().random(-2)),
        (ValueError, "7", lambda: rng().integers(7, 2)),
        (ValueError, "7", lambda: rng().choice(3, 7, replace=False)),
        (TypeError, "int32", lambda: rng().random(2, pt.int32)),
        (AxisError, "7", lambda: rng().permutation(ones(3), 7)),
        # Rank
        (ValueError, "64 dimensions, not 65", lambda: ones(*[1] * 65)),
        (ValueError, "64 dimensions, not 65", lambda: ones(1).reshape([1] * 65)),
        (ValueError, "64 dimensions, not 66", lambda: pt.tensordot(*[ones(*[1] * 33)] * 2, 0)),
        (IndexError, "64 dimensions", lambda: ones(*[1] * 64)[None]),
    ],
)
def test_wrong_arguments(error, words, action):
    with pytest.raises(error, match=words):
        action()


def test_the_highest_rank_works():
    host = np.arange(2**12, dtype=np.float32).reshape([2] * 12 + [1] * 52)
    x = pt.asarray(host)
    got = (x.T + x.reshape(x.shape[::-1])).sum(axis=(53, 55, 57))
    np.testing.assert_array_equal(got.numpy(), (host.T + host.reshape(x.T.shape)).sum((53, 55, 57)))


def test_for_each_takes_a_deep_expression_and_refuses_an_endless_one():
    def count(index, out, x, steps):
        total = one = x[index]
        for _ in range(steps):
            total = total + one
        out[index] = total

    out = pt.zeros(3, pt.float32)
    pt.for_each(3, count, out, ones(3), 1000)
    assert out.tolist() == [1001] * 3
    with pytest.raises(ValueError, match="at most 1,000 operations"):
        pt.for_each(3, count, out, ones(3), 10**12)
