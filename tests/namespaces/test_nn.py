"""Errors, memory and replay of pt.nn's layers. The sweep checks their values."""

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._plans.nn.attention import Tile
from portable_tensor._runtime.profiler import VariantLog, listening
from portable_tensor._tools.reference import nn as reference
from portable_tensor.nn import _attention

attend = pt.nn.scaled_dot_product_attention


def ones(*shape):
    return pt.asarray(np.ones(shape, np.float32))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "last axes", lambda: pt.nn.layer_norm(ones(2, 3), 2)),
        (ValueError, "bias", lambda: pt.nn.layer_norm(ones(2, 3), 3, bias=ones(2))),
        (ValueError, "tanh", lambda: pt.nn.gelu(ones(2), approximate="sigmoid")),
        (ValueError, "take 3 of the 2", lambda: pt.nn.top_k(ones(2), 3)),
        (TypeError, "real", lambda: pt.nn.top_k([1j], 1)),
        (ValueError, "shapes", lambda: attend(ones(2, 3), ones(4, 3), ones(5, 3))),
        (ValueError, "broadcast", lambda: attend(*[ones(2, 3)] * 3, ones(2, 3))),
        (TypeError, "bools or floats", lambda: attend(*[ones(2, 3)] * 3, [1, 0])),
        (
            ValueError,
            "divide",
            lambda: attend(ones(3, 2, 2), *[ones(2, 2, 2)] * 2, enable_gqa=True),
        ),
    ],
)
def test_bad_arguments_raise_before_any_launch(error, message, call):
    with pt.profile() as profile, pytest.raises(error, match=message):
        call()
    assert profile.launches == 0


@pytest.mark.filterwarnings("error:pt.jit")
def test_attention_holds_only_a_block_of_scores_and_replays(monkeypatch):
    sizes, softmax = [], _attention.softmax

    def noted(scores, out):
        sizes.append(scores.size)
        return softmax(scores, out=out)

    monkeypatch.setattr(_attention, "tile_for", lambda *_: None)
    monkeypatch.setattr(_attention, "_MOST_SCORES", {"gpu": 500, "cpu": 500})
    replayed = pt.jit(lambda q, k, v: attend(q, k, v, is_causal=True))
    for values in np.random.default_rng(0).standard_normal((2, 3, 3, 40, 8), np.float32):
        expected = reference.attention(*values, np.where(np.tri(40), 0, -np.inf))
        np.testing.assert_allclose(replayed(*map(pt.asarray, values)).numpy(), expected, atol=1e-5)
    monkeypatch.setattr(_attention, "softmax", noted)
    attend(*map(pt.asarray, values), is_causal=True)
    assert max(sizes) <= 500
    assert sum(sizes) < 3 * 40 * 40  # It skips keys that come later.


# Intel's CPU runtime miscompiles some GPU forms when it makes vectors from their work items.
GPU_FORM = """
[[device]]
gemm.form = "gpu"
tensor_cores.form = "emulated"
quirks.launch_gflop = 0.05
[[device]]
kind = "cpu"
platform = "Intel(R) OpenCL"
quirks.build_options = "-Dkernel=__attribute__((intel_vec_len_hint(1)))__kernel"
"""
TILES = [
    ("float32", Tile(32, 32, 2, 8, 8)),
    ("float32", Tile(64, 64, 4, 8, 32, 2)),
    ("float16", Tile(64, 64, 4, 8, 16, 2)),
    ("float16", Tile(64, 64, 2, cores="emulated")),
    ("float16", Tile(128, 32, 4, cores="emulated")),
]


@pytest.fixture
def gpu_form(reopened):
    with reopened(GPU_FORM) as device:
        yield device


def is_fused(call):
    with listening(VariantLog()) as log:
        call().numpy()
    return "nn/attention" in log.variants


def assert_like_composition(monkeypatch, tile, *operands, **keywords):
    """The kernel agrees with the composition in float64, also on what is not finite."""
    wide = [x.astype(pt.float64) for x in operands[:3]]
    expected = attend(*wide, *operands[3:], **keywords).numpy()
    monkeypatch.setattr(_attention, "tile_for", lambda *_: tile)
    actual = attend(*operands, **keywords).numpy()
    size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    units = 1 if actual.dtype == np.float16 else 16
    np.testing.assert_allclose(actual, expected, 0, units * np.finfo(actual.dtype).eps * size)


@pytest.mark.parametrize(("dtype", "tile"), TILES)
def test_fused_attention_takes_any_lengths_and_layouts(gpu_form, monkeypatch, dtype, tile):
    rng = np.random.default_rng(0)
    for queries, keys in (131, 70), (70, 131), (1, 1):
        shapes = (3, queries, 6, 37), (1, 2, 37, keys), (3, 2, keys, 101), (queries, keys)
        q, k, v, bias = (pt.asarray(rng.standard_normal(x).astype(dtype)) for x in shapes)
        operands = q.swapaxes(1, 2), k.mT, v[::-1], bias
        assert_like_composition(monkeypatch, tile, *operands, is_causal=True, enable_gqa=True)


@pytest.mark.parametrize(("dtype", "tile"), TILES[::3])
@pytest.mark.parametrize("masking", ["none", "bools", "floats"])
def test_fused_attention_on_extreme_numbers(gpu_form, monkeypatch, dtype, tile, masking):
    rng = np.random.default_rng(0)
    q, k, v = (rng.standard_normal((6, n, 16)).astype(dtype) for n in (9, 150, 150))
    q[0, 1, 0], k[1, 70, 0], k[2, 70, 0] = np.nan, np.nan, np.inf
    v[3, 149, 0], v[3, 0, 1] = np.inf, np.nan
    q[4, :, 0], k[4, :, 0] = 1, -np.inf
    seen = rng.random((9, 150)) < 0.5
    seen[1], seen[2, :130] = False, False
    masks = {"none": [], "bools": [seen], "floats": [np.where(seen, 0, -np.inf).astype("f")]}
    assert_like_composition(monkeypatch, tile, *map(pt.asarray, (q, k, v, *masks[masking])))
    if masking == "floats":  # The lowest float hides nothing, and the greatest values add up.
        lowest = np.full((9, 150), np.finfo("f").min)
        large = np.full_like(v[5], np.finfo(dtype).max / 2)
        assert_like_composition(monkeypatch, tile, *map(pt.asarray, (q[5], k[5], large, lowest)))


@pytest.mark.filterwarnings("error:pt.jit")
def test_fused_attention_replays_in_ranges_of_groups(gpu_form):
    replayed = pt.jit(lambda q, k, v: attend(q, k, v, is_causal=True))
    for values in np.random.default_rng(0).standard_normal((3, 3, 200, 100, 7), np.float32):
        expected = reference.attention(*values, np.where(np.tri(100), 0, -np.inf))
        np.testing.assert_allclose(replayed(*map(pt.asarray, values)).numpy(), expected, atol=1e-5)


def test_attention_is_composed_where_the_kernel_cannot_serve(gpu_form):
    x = ones(40, 8)
    assert is_fused(lambda: attend(x, x, x))
    assert not is_fused(lambda: attend(x, x, ones(40, 129)))
    assert not is_fused(lambda: attend(x, x, x, np.zeros(40)))
    assert not is_fused(lambda: attend(x[:1], *[ones(300, 8)] * 2))
    assert not is_fused(lambda: pt.grad(lambda q: attend(q, x, x).sum())(x))
