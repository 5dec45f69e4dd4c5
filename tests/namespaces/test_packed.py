"""Packed matrices and mirrors, apart from the values that the sweep checks."""

import numpy as np
import pytest

import portable_tensor as pt


@pytest.fixture
def symmetric():
    return pt.PackedSymmetric(np.arange(6, dtype=np.float32))


def test_packed_data_is_shared_with_the_tensor_and_the_transpose():
    data = pt.arange(6, dtype=pt.float32)
    lower = pt.PackedTriangular(data)
    lower.T[0, 2] = 9
    lower *= 2
    lower.data[0] = 1
    lower.data += 1
    assert data.tolist() == [2, 3, 5, 19, 9, 11]
    assert (np.float32(2) * lower.T)[0, 2].item() == 38
    assert (np.ones(3, np.float32) @ lower).tolist() == [24, 14, 11]


def test_packed_operations_make_no_dense_copy(reopened):
    n = 512
    with reopened() as device:
        packed = pt.PackedSymmetric.zeros(n, pt.float32)
        v, m = pt.ones(n, pt.float32), pt.ones((n, 3), pt.float32)
        packed.add_outer(v).add_gram(m)
        packed *= 2
        packed[3, 5] = 0
        results = packed.trace(), (packed @ v)[0], (pt.PackedTriangular(packed.data).T @ v)[0]
    assert [each.item() for each in results] == [8 * n] * 3
    stats = device.memory_stats()
    assert stats["active_bytes"] + stats["cached_bytes"] - packed.data.nbytes < n * n * 4


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        (ValueError, r"n\(n \+ 1\)/2", lambda s: pt.PackedSymmetric(s.data[:5])),
        (ValueError, "square", lambda s: s.from_dense(s.to_dense()[:2])),
        (ValueError, "take must be", lambda s: s.from_dense(s.to_dense(), "both")),
        (
            ValueError,
            "not symmetric",
            lambda s: s.from_dense(pt.tril(s.to_dense()), "mean_checked"),
        ),
        (ValueError, r"shape \(3,\), not \(2,\)", lambda s: s.add_outer(s.data[:2])),
        (ValueError, "do not match", lambda s: s @ s.data),
        (ValueError, "same elements", lambda s: s + pt.PackedTriangular(s.data)),
        (TypeError, "same_kind", lambda s: s.add_outer(s.data[:3], alpha=1j)),
        (TypeError, "unsupported operand", lambda s: s * s),
        (IndexError, "out of bounds", lambda s: s[0, 3]),
        (IndexError, "two integers", lambda s: s[0]),
        (IndexError, "always zero", lambda s: pt.PackedTriangular(s.data).__setitem__((0, 1), 1)),
        (np.linalg.LinAlgError, "positive definite", lambda s: s.cholesky()),
    ],
)
def test_bad_input_is_named_and_changes_nothing(symmetric, error, words, action):
    with pytest.raises(error, match=words):
        action(symmetric)
    assert symmetric.data.tolist() == list(range(6))


def test_add_gram_with_beta_zero_ignores_the_old_values(symmetric):
    symmetric.data.fill(np.nan)
    assert symmetric.add_gram(np.ones((3, 2), np.float32), beta=0).data.tolist() == [2] * 6


def test_a_host_only_mirror_touches_no_device(python):
    program = """
import pyopencl
del pyopencl.get_platforms
import portable_tensor as pt
mirror = pt.Mirror((2, 3), pt.float32, device_backed=False)
mirror.host += 1
mirror.sync_device()
mirror.sync_host()
print(mirror.tensor, mirror.host.sum())
"""
    assert python("-c", program).stdout.split() == ["None", "6.0"]
