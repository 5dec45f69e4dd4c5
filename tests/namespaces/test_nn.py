"""Errors, memory and replay of pt.nn's layers. The sweep checks their values."""

import numpy as np
import pytest

import portable_tensor as pt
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

    monkeypatch.setattr(_attention, "_MOST_SCORES", {"gpu": 500, "cpu": 500})
    replayed = pt.jit(lambda q, k, v: attend(q, k, v, is_causal=True))
    for values in np.random.default_rng(0).standard_normal((2, 3, 3, 40, 8), np.float32):
        expected = reference.attention(*values, np.where(np.tri(40), 0, -np.inf))
        np.testing.assert_allclose(replayed(*map(pt.asarray, values)).numpy(), expected, atol=1e-5)
    monkeypatch.setattr(_attention, "softmax", noted)
    attend(*map(pt.asarray, values), is_causal=True)
    assert max(sizes) <= 500
    assert sum(sizes) < 3 * 40 * 40  # It skips keys that come later.
