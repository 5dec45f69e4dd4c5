"""Plans huge calls for a laptop's GPU, and checks that no launch of them would take long.

Nothing is built or run, and no large buffer is allocated. Every value that is read back is 0.
"""

import contextlib
import dataclasses
import math
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import portable_tensor as pt
from portable_tensor._plans.megakernel import plan as megakernels
from portable_tensor._runtime import folders
from portable_tensor._runtime.commands import Commands
from portable_tensor._runtime.devices import config as configuration
from portable_tensor._runtime.memory.pool import Memory
from portable_tensor._runtime.programs.launches import CompiledKernel, Launch
from portable_tensor.cupy._cuda_c import ElementwiseKernel
from portable_tensor.scipy.interpolate import BSpline
from portable_tensor.scipy.linalg import solve_banded
from portable_tensor.scipy.spatial import distance

UNITS, BUDGET = 12, 5e9  # of an Iris Xe
# A launch has a group for every unit, even beyond the budget. This much takes about half a second.
LONGEST = 50 * BUDGET
G = 2**30


def nothing(*arguments):
    pass


@pytest.fixture
def planned(config, monkeypatch):
    """Gives the launches that a call plans, on a GPU with or without float64."""
    launches, found = [], pt.device().found
    make_kernel, make_launch, allocate = CompiledKernel.__init__, Launch.__init__, Memory.allocate
    unbuilt = SimpleNamespace(_set_arg_multi=nothing, _set_arg_buf_multi=nothing)

    def note(launch, kernel, *arguments):
        make_launch(launch, kernel, *arguments)
        launches.append((launch, kernel.budget.cost(launch.work)))

    def plan(call, float64=True):
        settings = f"[[device]]\nlimits.float64 = {str(float64).lower()}\n"
        settings += f"quirks = {{ parts_per_unit = 64, least_units = {UNITS} }}"
        gpu = dataclasses.replace(
            found, name="stand-in", vendor="Intel", platform="OpenCL", kind="integrated"
        )
        launches.clear()
        with monkeypatch.context() as patch:
            patch.setenv("PORTABLE_TENSOR_CONFIG", str(config(settings)))
            patch.setattr(configuration, "load", configuration.load.__wrapped__)
            patch.setattr(
                CompiledKernel,
                "__init__",
                lambda own, text, _, *rest: make_kernel(own, text, lambda _: unbuilt, *rest),
            )
            patch.setattr(Launch, "__init__", note)
            patch.setattr(cl, "enqueue_nd_range_kernel", nothing)
            patch.setattr(Memory, "allocate", lambda own, n: allocate(own, min(n, 2**22)))
            patch.setattr(Commands, "read", lambda own, buffer, at, target, *_: target.fill(0))
            with pt.Device(gpu) as device:
                device.memory.most_bytes, kept = math.inf, None
                with contextlib.suppress(np.linalg.LinAlgError):  # a status of 0 is a failure
                    kept = call()
                device.synchronize()
                del kept
        return [*launches]

    return plan


def x(*shape, dtype="float32"):
    return pt.empty(shape, dtype)


def indices(*shape):
    return pt.empty(shape, pt.int32)


def sparse_product():
    matrix = pt.sparse.csr_array((np.ones(2**16, "f"), np.arange(2**16), np.arange(2**16 + 1)))
    return matrix @ x(2**16, 2**14)


def many_small_launches():
    @pt.jit
    def steps(u):
        for _ in range(1500):
            u[1:] *= 2

    u = x(3000)
    with megakernels.at_once():
        return steps(u), steps(u)


def custom_kernel():
    pt.Kernel("twice", ["out", "a"], "out[i] = 2 * a[i];", outputs=["out"])(x(G), x(G))


# Each call has the name of its main kernel, and the operations that this kernel cannot do without.
# They are counted here by hand, so a plan that understates its work fails. A byte counts as 8.
CALLS = {
    "megakernel": ("megakernel", 1500 * 3000, many_small_launches),
    "formula": ("map", 200 * G, lambda: pt.special.gammainc(x(G), x(G))),
    "transpose": ("map", 64 * G, lambda: x(2**15, 2**15).T.copy()),
    "sum": ("reduce", 32 * G, lambda: x(G).sum()),
    "broadcast sum": ("reduce", 2**44, lambda: pt.broadcast_to(x(G), (2**14, G)).sum(1)),
    "product": ("gemm", 2 * 2**42, lambda: x(2**14, 2**14) @ x(2**14, 2**14)),
    "deep product": ("gemm", 2 * 2**38, lambda: x(256, 2**22) @ x(2**22, 256)),
    "conv": ("gemm", 2**40, lambda: pt.nn.conv(x(64, 256, 130, 130), x(256, 256, 3, 3))),
    "softmax": ("nn", 64 * G, lambda: pt.nn.softmax(x(2**20, 2**10))),
    "patches": ("patches", 32 * G, lambda: pt.nn.col2im(x(8, 900, 400, 400), (402, 402), (3, 3))),
    "sort": ("sort", 64 * G, lambda: pt.sort(x(G))),
    "cumsum": ("scan", 64 * G, lambda: pt.cumsum(x(G))),
    "take": ("take", 32 * G, lambda: pt.add.at(x(1000), indices(G), x(G))),
    "searchsorted": ("search", 200 * G, lambda: pt.searchsorted(x(G), x(G))),
    "gamma": ("random", 200 * G, lambda: pt.random.default_rng(0).standard_gamma(2, G, "f")),
    "fft": ("fft", 64 * G, lambda: pt.fft.fft(x(2**18, 2**11, dtype="complex64"))),
    "correlate": ("correlate", 2e12, lambda: pt.correlate(x(10**6), x(10**6), "full")),
    "long taps": ("correlate", 1e14, lambda: pt.convolve(x(10**7), x(10**7), "same")),
    "inv": ("factorisations", 2**18 * 64**3 / 2, lambda: pt.linalg.inv(x(2**18, 64, 64))),
    "cholesky": ("factorisations", 2**35, lambda: pt.linalg.cholesky(x(2**20, 32, 32))),
    "svd": ("spectral", 20_000 * 40 * 64**3, lambda: pt.linalg.svd(x(20_000, 64, 64))),
    "eigh": ("spectral", 20_000 * 4 * 90**3, lambda: pt.linalg.eigh(x(20_000, 90, 90))),
    "eigvalsh": ("spectral", 2**41, lambda: pt.linalg.eigvalsh(x(2**14, 512, 512))),
    "median": ("ndimage", 1.4e12, lambda: pt.ndimage.median_filter(x(4000, 6000), 31)),
    "window": ("ndimage", 4e11, lambda: pt.ndimage.convolve(x(4000, 6000), np.ones((101, 101)))),
    "zoom": ("ndimage", 2 * 6**3 * G, lambda: pt.ndimage.zoom(x(256, 256, 256), 4, order=5)),
    "distances": ("ndimage", 64 * G, lambda: pt.ndimage.distance_transform_cdt(x(2**15, 2**15))),
    "box": ("ndimage", 64 * G, lambda: pt.ndimage.uniform_filter(x(2**15, 2**15), 501)),
    "qr": ("spectral", 2 * 2**24 * 64**2, lambda: pt.linalg.qr(x(2**24, 64))),
    "upfirdn": ("signal", 2**40, lambda: pt.signal.upfirdn(np.ones(2**12, "f"), x(G), 1, 8)),
    "sosfilt": ("signal", 64 * G, lambda: pt.signal.sosfilt([[1, 2, 1, 1, 0.5, 0.25]] * 8, x(G))),
    # A sample waits for the one before, which takes as long as thousands of operations.
    "lfilter": ("signal", 8e10, lambda: pt.signal.lfilter([1], [1] + [0.01] * 40, x(8 * 10**6))),
    "unstable": ("signal", 8e10, lambda: pt.signal.lfilter([1], [1, -2, 0.5], x(8 * 10**7))),
    "banded": ("banded", 32 * G, lambda: solve_banded((1, 1), x(3, G), x(G), check_finite=False)),
    "cdist": ("spatial", 2**30 * 3 * 64, lambda: distance.cdist(x(2**15, 64), x(2**15, 64))),
    "spline": ("interpolate", 100 * G, lambda: BSpline.construct_fast(x(99), x(95), 3)(x(G))),
    "jv": ("map", 1000 * G, lambda: pt.special.jv(2.3, x(G))),
    "sparse": ("sparse", 64 * G, sparse_product),
    "packed": ("packed", 16 * G, lambda: pt.PackedSymmetric(x(2**15 * (2**16 + 1))) @ x(2**16)),
    "custom": ("custom", 64 * G, custom_kernel),
    "cuda": ("cuda", 64 * G, lambda: ElementwiseKernel("T a", "T b", "b = 2 * a")(x(G))),
}


def test_every_family_of_kernels_has_a_call():
    templates = (folders.SHIPPED / "cl_kernels").glob("*/*.cl.mako")
    families = {path.parent.name for path in templates if b"\nKERNEL(" in path.read_bytes()}
    assert families == {family for family, *_ in CALLS.values()}


def assert_short(launches):
    for launch, cost in launches:
        firsts = launch.firsts
        assert cost / firsts.stop * firsts.step <= BUDGET or firsts.step <= UNITS, launch.work
        assert cost / firsts.stop * UNITS <= LONGEST, f"one group is long: {launch.work}"


@pytest.mark.parametrize("name", CALLS)
def test_no_launch_of_a_huge_call_is_long(planned, name):
    family, operations, call = CALLS[name]
    launches = planned(call)
    assert_short(launches)
    own = [cost for launch, cost in launches if launch.work.variant.startswith(family)]
    assert sum(own) >= operations


@pytest.mark.filterwarnings("ignore:stand-in has no float64")
@pytest.mark.parametrize(
    "call",
    [
        lambda dtype: pt.exp(x(2**28, dtype=dtype)),
        lambda dtype: x(256, 2**21, dtype=dtype) @ x(2**21, 256, dtype=dtype),
        lambda dtype: pt.linalg.svd(x(20_000, 64, 64, dtype=dtype)),
    ],
)
def test_emulated_float64_takes_shorter_launches(planned, call):
    def costs(dtype, float64):
        assert_short(launches := planned(lambda: call(dtype), float64))
        return math.fsum(cost for _, cost in launches)

    assert costs("float64", False) > 30 * costs("float32", False)
    assert costs("float32", False) == costs("float32", True)


def test_the_budget_is_also_read_from_its_place_under_gemm(reopened):
    device = reopened("[[device]]\ngemm.launch_gflop = 7\nquirks.least_units = 3")
    assert (device.settings.quirks.launch_gflop, device.settings.quirks.least_units) == (7, 3)
    with pytest.raises(pt.ConfigError, match=r"launch_gflop` must be a number above 0"):
        reopened("[[device]]\ngemm.launch_gflop = 0")
