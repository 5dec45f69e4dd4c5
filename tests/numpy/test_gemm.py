"""What the sweep cannot see of the GPU product: which kernel runs, and in how many launches."""

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._runtime.programs.compiler import templates

TILE = "{ warp_rows = 16, warp_columns = 16, warps_down = 1, warps_across = 1, depth = 8, stages = 2, speed = 9000 }"  # noqa: E501


@pytest.fixture
def with_cores(reopened):
    """A device whose tensor cores, if it may use them, always seem the fastest."""

    def reopen(form="emulated", tile=TILE):
        return reopened(f"""
            [[device]]
            gemm.form = "gpu"
            tensor_cores = {{ form = "{form}", tf32 = [{tile}], tf32x3 = [{tile}] }}
        """)

    return reopen


def error_of_product(device, precision, depth=64):
    """Relative to the largest element."""
    a = np.random.default_rng(0).standard_normal((24, depth), np.float32)
    b = np.random.default_rng(1).standard_normal((depth, 24), np.float32)
    exact = a.astype(float) @ b
    with device, pt.options(matmul_precision=precision):
        return np.abs(pt.matmul(a, b).numpy() - exact).max() / np.abs(exact).max()


def test_float32_loses_precision_only_when_allowed(with_cores):
    device = with_cores()
    true_float32 = error_of_product(device, "highest")
    assert true_float32 < 1e-6
    assert error_of_product(device, "tf32x3") <= 2 * true_float32
    assert 1e-5 < error_of_product(device, "tf32") < 1e-3
    assert error_of_product(device, "tf32x3", 63) == error_of_product(device, "highest", 63)


def test_cores_that_do_not_build_give_way_to_the_portable_kernel(with_cores):
    device = with_cores(tile=TILE.replace("speed", 'build_options = "-Dring=+", speed'))
    assert error_of_product(device, "tf32") < 1e-6


def test_cores_that_are_wrong_give_way_with_a_warning(with_cores, monkeypatch):
    render = templates.render
    monkeypatch.setattr(
        templates, "render", lambda *a, **k: render(*a, **k).replace("k < 8;", "k < 7;")
    )
    device = with_cores()
    with pytest.warns(RuntimeWarning, match="wrong tf32(x3)? product"):
        assert error_of_product(device, "tf32") < 1e-6


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (pt.matmul, [(1100, 1000), (1000, 1001)]),
        (pt.nn.conv, [(8, 64, 47, 47), (120, 64, 3, 3)]),
    ],
)
def test_a_long_product_takes_several_launches(reopened, function, shapes):
    numbers = np.random.default_rng(0)
    operands = [numbers.integers(-3, 4, shape).astype(np.float32) for shape in shapes]
    results, launches = [], []
    for gflop in (1000, 1):
        with reopened(f'[[device]]\ngemm = {{ form = "gpu", launch_gflop = {gflop} }}'):
            tensors = [pt.asarray(each) for each in operands]
            with pt.profile() as profile:
                results.append(function(*tensors).numpy())
        launches.append(profile.launches)
    assert launches[1] > launches[0]
    np.testing.assert_array_equal(*results)
    np.testing.assert_array_equal(results[0], function(*map(pt.asarray, operands)).numpy())
