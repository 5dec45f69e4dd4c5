"""`pt.scipy.linalg` and `pt.scipy.fft`, against SciPy. All is in float64, to compile little."""

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
from numpy.testing import assert_allclose

import portable_tensor as pt
from portable_tensor.scipy import fft, linalg
from portable_tensor.scipy.linalg import _banded

RNG = np.random.default_rng(0)
A, B, WIDE = (RNG.standard_normal(shape) for shape in [(2, 5, 5), (2, 5, 3), (2, 4, 7)])
DEFINITE = A @ A.mT + np.eye(5)


@pytest.fixture(autouse=True)
def on_the_device():
    with pt.options(implicit_download=False):
        yield


def agree(ours, theirs, tolerance=1e-11):
    if isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            agree(*pair, tolerance)
    else:
        assert ours.shape == np.shape(theirs)
        assert_allclose(ours.numpy(), theirs, rtol=tolerance, atol=tolerance)


CALLS = {
    "solve": lambda m: m.solve(A, B[0, :, 0], transposed=True),
    "solve upper half": lambda m: m.solve(A, B, assume_a="sym"),
    "solve definite": lambda m: m.solve(np.tril(DEFINITE), B, lower=True, assume_a="pos"),
    "solve tridiagonal": lambda m: m.solve(A, B, assume_a="tridiagonal"),
    "unit triangle": lambda m: m.solve_triangular(A, B, "T", lower=True, unit_diagonal=True),
    "cholesky is upper": lambda m: m.cholesky(DEFINITE),
    "cho_solve": lambda m: m.cho_solve(m.cho_factor(DEFINITE[0]), B),
    "lu wide": lambda m: m.lu(WIDE),
    "lu tall": lambda m: m.lu(WIDE.mT, p_indices=True),
    "lu permuted": lambda m: m.lu(A, permute_l=True),
    "lu in panels": lambda m: m.lu_factor(np.random.default_rng(1).standard_normal((90, 70))),
    "lu_solve": lambda m: tuple(m.lu_solve(m.lu_factor(A), B[0], trans) for trans in (0, 1)),
    "qr pivoted": lambda m: m.qr(B, mode="economic", pivoting=True),
    "lstsq": lambda m: m.lstsq(B[0], A[0, 0]),
    "eigh subset": lambda m: abs(m.eigh(A, DEFINITE, lower=False, subset_by_index=[1, 3])[1]),
    "eigh type 3": lambda m: m.eigvalsh(A[0], DEFINITE[0], type=3, subset_by_value=[0, np.inf]),
    "expm of mixed norms": lambda m: m.expm((A - A.mT) * [[[1e-3]], [[30]]]),
    "expm of a stiff triangle": lambda m: m.expm([[-1e-3, 1], [0, -1e12]]),
    "toeplitz": lambda m: m.toeplitz(A[:, 0], B[0, 0]),
    "circulant": lambda m: m.circulant(A[0]),
    "block_diag": lambda m: m.block_diag(A, [1.0, 2], B[0]),
    "convolution_matrix": lambda m: m.convolution_matrix(A[0, 0], 4, "same"),
    "companions": lambda m: (m.companion(A[0]), m.fiedler_companion(WIDE[0])),
    "integer tables": lambda m: (m.pascal(5, "lower"), m.invhilbert(5, exact=True)),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_scipys_result(name):
    agree(CALLS[name](linalg), CALLS[name](scipy.linalg))


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (ValueError, "infs or NaNs", lambda: linalg.solve(A, B * np.nan)),
        (ValueError, "square", lambda: linalg.cholesky(WIDE)),
        (ValueError, "incompatible", lambda: linalg.solve_banded((1, 1), A[0, :3], B[0, :4])),
        (ValueError, "pivot", lambda: linalg.lu_solve((A[0], [0, 1, 2, 3, 5]), B)),
        (linalg.LinAlgError, "singular", lambda: linalg.solve_banded((1, 1), 0 * A[0, :3], B)),
    ],
)
def test_bad_input_is_refused(error, words, call):
    with pytest.raises(error, match=words):
        call()


def test_nearly_singular_matrices_give_a_warning():
    with pytest.warns(linalg.LinAlgWarning, match="ill-conditioned") as caught:
        linalg.solve(np.diag([1, 1e-20, 1]), np.ones(3))
    assert caught[0].filename == __file__
    with pytest.warns(linalg.LinAlgWarning, match="Singular"):
        linalg.lu_factor(np.ones((3, 3)))


def test_a_system_in_parts_survives_a_zero_diagonal_and_a_huge_row(monkeypatch):
    monkeypatch.setattr(_banded, "plan_whole", lambda *_: None)
    bands, x = np.tile([[1.0], [0], [1]], 3000), np.cos(np.arange(3000))
    b = np.convolve(x, [1, 0, 1], "same")
    bands[0, 1], b[0] = 1e30, 1e30 * b[0]
    agree(linalg.solve_banded((1, 1), bands, b), x)


def test_transforms_take_scipys_arguments():
    agree(
        fft.hfft2(x=A, s=(4, 4), norm="forward", workers=-1),
        scipy.fft.hfft2(A, (4, 4), norm="forward"),
    )
    with pytest.raises(ValueError, match="repeated"):
        fft.fftn(A, axes=(1, 1))


@pytest.mark.parametrize("real", [False, True])
def test_fast_lengths_are_scipys(real):
    for n in [*range(300), 10**9 + 7]:
        assert fft.next_fast_len(n, real) == scipy.fft.next_fast_len(n, real)
        assert fft.prev_fast_len(n, real) == scipy.fft.prev_fast_len(n, real)


def test_bandwidths_may_differ_within_a_batch():
    lower, upper = [1, 4], [3, 0]
    each = [scipy.linalg.solve_banded(*given) for given in zip(zip(lower, upper), A, B)]
    agree(linalg.solve_banded((lower, upper), A, B), each, 1e-9)


def test_a_sparse_operand_is_refused():
    with pytest.raises(ValueError, match="toarray"):
        linalg.eigh(pt.sparse.eye_array(2))
