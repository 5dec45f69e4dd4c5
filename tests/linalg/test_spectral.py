"""Errors, launch counts and working memory of qr, eigh, svd and what is built on them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import portable_tensor as pt
from portable_tensor import linalg


def normal(*shape: int) -> pt.Tensor:
    return pt.asarray(np.random.default_rng(0).standard_normal(shape, np.float32))


def thin_svd(x: pt.Tensor) -> Any:
    return linalg.svd(x, full_matrices=False)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: linalg.eigh(x), LinAlgError, "square"),
        (lambda x: linalg.eigvalsh(x[:2], "X"), ValueError, "UPLO"),  # type: ignore[arg-type]
        (lambda x: linalg.svd(x[0]), LinAlgError, "needs a matrix"),
        (lambda x: linalg.qr(x, mode="thin"), ValueError, "mode"),  # type: ignore[call-overload]
        (lambda x: linalg.qr(x, out=x), ValueError, "two tensors"),  # type: ignore[call-overload]
        (lambda x: linalg.svdvals(x, out=x), ValueError, "shape"),
        (lambda x: linalg.pinv(x, out=x.T.view(pt.int32)), TypeError, "cast"),
        (lambda x: linalg.pinv(x, 0.1, rtol=0.1), ValueError, "not both"),
        (lambda x: linalg.matrix_rank(x, 0.1, rtol=0.1), ValueError, "not both"),
        (lambda x: linalg.lstsq(x, x[0]), LinAlgError, "rows"),
        (lambda x: linalg.matrix_norm(x, ord=3), ValueError, "order"),
        (lambda x: linalg.norm(x[0], "fro"), ValueError, "order"),
        (lambda x: linalg.norm(x[None], 1), ValueError, "one axis or two"),
        (lambda x: linalg.vector_norm(x[:0], ord=-math.inf), ValueError, "empty"),
    ],
)
def test_bad_calls_raise_before_any_launch(
    call: Callable[[pt.Tensor], object], error: type[Exception], message: str
) -> None:
    x = normal(3, 2)
    with pt.profile() as profile, pytest.raises(error, match=message):
        call(x)
    assert profile.launches == 0


def test_a_rank_of_nan_raises() -> None:
    x = pt.asarray([[1, math.nan], [0, 1]], pt.float32)
    with pytest.raises(LinAlgError, match="finite"):
        linalg.matrix_rank(x)
    with pytest.raises(LinAlgError, match="finite"):
        linalg.lstsq(x, x[1])


def test_tolerances_broadcast_against_the_batch() -> None:
    x = pt.asarray(np.diag([4, 2, 1]), pt.float32)
    assert linalg.matrix_rank(x, rtol=[0.1, 0.3, 0.6]).tolist() == [3, 2, 1]
    assert linalg.matrix_rank(x, tol=1.5).item() == 2
    expected = [np.diag([0.25, 0.5, 1]), np.diag([0.25, 0, 0])]
    np.testing.assert_allclose(linalg.pinv(x, rtol=[0.1, 0.6]).numpy(), expected, atol=1e-6)


def test_lstsq_keeps_the_small_singular_values_of_a_tall_matrix() -> None:
    a = normal(20_000, 2) * pt.asarray([1, 1e-4], pt.float32)
    result = linalg.lstsq(a, a[:, 1])
    assert result.rank.item() == 2
    np.testing.assert_allclose(result.solution.numpy(), [0, 1], atol=1e-4)


def test_qr_resolves_columns_of_very_different_sizes() -> None:
    x, scales = normal(6, 3), np.array([1e-25, 1, 1e25], np.float32)
    r = linalg.qr(x * scales, mode="r").numpy()
    np.testing.assert_allclose(r / scales, linalg.qr(x, mode="r").numpy(), atol=1e-5)


def test_norms_of_whole_numbers_are_exact() -> None:
    assert linalg.norm(pt.asarray([5, -12], pt.int8)).item() == 13


@pytest.mark.parametrize("function", [linalg.qr, linalg.eigh, linalg.eigvalsh, linalg.svd])
def test_a_batch_takes_the_launches_of_one_matrix(function: Callable[[pt.Tensor], object]) -> None:
    counts = []
    for x in (normal(1, 4, 4), normal(10_000, 4, 4)):
        with pt.options(fuse=False), pt.profile() as profile:
            function(x)
        assert profile.bytes_to_host == 0
        counts.append(profile.launches)
    assert counts[0] == counts[1] <= 24


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (linalg.qr, (20_000, 64)),
        (linalg.qr, (640, 640)),
        (thin_svd, (20_000, 64)),
        (thin_svd, (128, 128)),
        (linalg.svdvals, (20_000, 64)),
        (linalg.svdvals, (128, 128)),
        (linalg.pinv, (20_000, 64)),
        (linalg.eigh, (512, 512)),
        (linalg.eigh, (100, 32, 32)),
        (linalg.eigvalsh, (256, 256)),
    ],
)
def test_working_memory_is_within_three_inputs(
    function: Callable[[pt.Tensor], Any], shape: tuple[int, ...], monkeypatch: pytest.MonkeyPatch
) -> None:
    x, memory = normal(*shape), pt.device().memory
    allocate, used = memory.allocate, [memory.stats()["active_bytes"]]

    def watched(nbytes: int) -> Any:
        buffer = allocate(nbytes)
        used.append(memory.stats()["active_bytes"])
        return buffer

    monkeypatch.setattr(memory, "allocate", watched)
    result = function(x)
    kept = sum(each.nbytes for each in (result if isinstance(result, tuple) else [result]))
    assert max(used) - used[0] - kept <= 3 * x.nbytes
