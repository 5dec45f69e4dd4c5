"""Sparse matrices, blocks, assignment and eigenvalues, against SciPy and dense arrays."""

import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from portable_tensor.scipy.sparse import linalg

import portable_tensor as pt
from portable_tensor.scipy import sparse
from portable_tensor.sparse.linalg import _lanczos

DENSE = np.array([[0, -2, 0, 0], [-1, -3, -4, -1], [0, 0, 0, 0], [5, 0, 5, -6.0]])


@pytest.fixture(autouse=True)
def on_the_device():
    with pt.options(implicit_download=False):
        yield


def assigned(m, key, value):
    a = m.csc_matrix(DENSE)
    a[key] = value
    return a


CALLS = {
    "product": lambda m: m.csr_matrix(DENSE) * m.eye(4, k=1, format="csr") ** 2,
    "product with a vector": lambda m: m.coo_matrix(DENSE) * DENSE[1],
    "a column": lambda m: m.csr_matrix(DENSE)[1:, 2],
    "a new axis": lambda m: m.csr_array(DENSE)[1, :, None],
    "row sums": lambda m: m.csr_matrix(DENSE).sum(axis=1),
    "explicit maxima": lambda m: m.csr_matrix(DENSE).max(axis=1, explicit=True),
    "argmax": lambda m: m.csr_array(DENSE).argmax(axis=1),
    "flat argmin": lambda m: m.csc_array(DENSE).argmin(),
    "blocks": lambda m: m.bmat([[m.csr_matrix(DENSE), None], [DENSE[:1], m.eye(1)]], "csr"),
    "stack of rows": lambda m: m.vstack([m.csr_array(DENSE[k:]) for k in (1, 99, 0)]),
    "stack": lambda m: m.vstack([m.csc_array(DENSE), m.csc_array(DENSE[:2])]),
    "kronsum": lambda m: m.kronsum(m.csr_array(DENSE), DENSE[:2, :2]),
    "spdiags": lambda m: m.spdiags(DENSE[:2], [1, -2], 3, 4, "csr"),
    "triu": lambda m: m.triu(DENSE, -1),
    "assign a block": lambda m: assigned(m, np.s_[1:3, [0, 2]], [0, 7]),
    "the last assignment wins": lambda m: assigned(m, ([2, 2], [1, 1]), [8, 9]),
}


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_scipys_result(name):
    ours, theirs = CALLS[name](sparse), CALLS[name](scipy.sparse)
    if sparse.issparse(ours):
        assert type(ours).__name__ == type(theirs).__name__
        ours, theirs = ours.toarray(), theirs.toarray()
    assert_array_equal(ours.numpy(), np.asarray(theirs), strict=True)


def test_a_matrix_stays_one_in_a_pickle_and_on_the_host():
    restored = pickle.loads(pickle.dumps(sparse.csc_matrix(DENSE)))
    assert type(restored) is sparse.csc_matrix and not isinstance(restored, sparse.sparray)
    assert type(restored.get()) is scipy.sparse.csc_matrix
    assert_array_equal(restored.get().toarray(), DENSE)


def test_random_places_are_distinct_and_seeded():
    a, b = (sparse.random(20, 30, 0.5, rng=7).toarray().numpy() for _ in range(2))
    assert np.count_nonzero(a) == 300
    assert_array_equal(a, b)


@pytest.fixture(scope="module")
def grid():
    """A Laplacian with repeated eigenvalues, and the same as a dense array."""
    line = sparse.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(9, 9))
    return (a := sparse.kronsum(line, line)), a.toarray().numpy()


def test_eigsh_finds_repeated_eigenvalues(grid):
    a, dense = grid
    values, vectors = (x.numpy() for x in linalg.eigsh(a, 4, which="SA", rng=0))
    assert_allclose(values, np.linalg.eigvalsh(dense)[:4], rtol=1e-12)
    assert_allclose(vectors.T @ dense @ vectors, np.diag(values), atol=1e-13)
    with pytest.raises(linalg.ArpackNoConvergence):
        linalg.eigsh(a, 4, ncv=8, maxiter=1)


@pytest.mark.parametrize(("which", "places"), [("SM", [0, 1]), ("LM", [-2, -1])])
def test_a_slow_search_goes_on_with_a_polynomial(which, places, monkeypatch):
    chosen, choose = [], _lanczos.filter_for
    monkeypatch.setattr(_lanczos, "filter_for", lambda *x: chosen.append(choose(*x)) or chosen[0])
    a = sparse.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(400, 400))
    values, vectors = linalg.eigsh(a, 2, which=which, rng=0)
    assert chosen[0] is not None
    assert_allclose(values.numpy(), 2 - 2 * np.cos(np.arange(1, 401)[places] * np.pi / 401), 1e-10)
    assert abs(a @ vectors - vectors * values).max() < 1e-13


def test_eigsh_goes_beyond_an_invariant_subspace():
    a = sparse.diags_array(np.arange(81.0) % 9)
    assert_allclose(linalg.eigsh(a, 5, rng=0)[0].numpy(), [8] * 5, rtol=1e-13)


def test_svds_scales_before_it_squares(grid):
    a, dense = grid
    values = linalg.svds(a[:60] * 1e-200, 2, return_singular_vectors=False, rng=0)
    assert_allclose(values.numpy(), scipy.linalg.svdvals(dense[:60])[1::-1] * 1e-200, rtol=1e-12)


def test_lobpcg_keeps_to_its_constraints(grid):
    a, dense = grid
    expected, vectors = np.linalg.eigh(dense)
    start = np.random.default_rng(0).standard_normal((81, 2))
    values, _ = linalg.lobpcg(a, start, Y=vectors[:, :1], largest=False, maxiter=99)
    assert_allclose(values.numpy(), expected[1:3], rtol=1e-9)


def test_minres_claims_only_a_true_solution(grid):
    (a, dense), b = grid, np.cos(np.arange(81)) * 1e12
    x, info = linalg.minres(a, b, shift=3.3, rtol=1e-9)
    assert info == 0
    assert np.linalg.norm((dense - 3.3 * np.eye(81)) @ x.numpy() - b) <= 1e-9 * np.linalg.norm(b)
    assert linalg.minres(a, b, shift=4)[1] != 0  # which is an eigenvalue


def test_expm_multiply_follows_the_times(grid):
    (a, dense), b = grid, np.cos(np.arange(81))
    expected = [scipy.linalg.expm(-t * dense) @ b for t in (1, 3, 5)]
    assert_allclose(linalg.expm_multiply(-a, b, 1, 5, 3).numpy(), expected, atol=1e-14)


@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_diagonals_and_blocks_have_scipys_arrays(kind):
    def arrays(m):
        dia, bsr = getattr(m, f"dia_{kind}"), getattr(m, f"bsr_{kind}")
        bands = dia((DENSE[1::2], [-1, 2]), shape=(5, 4))
        blocks = bsr((DENSE.reshape(2, 4, 2), [2, 0], [0, 1, 1, 2]), shape=(12, 6))
        tiled = (2 * m.csc_array(DENSE).tobsr((1, 2))).T.tocsr().tobsr((2, 1))
        tiled = tiled if m is sparse else tiled.sorted_indices()
        parts = bands.offsets, bands.toarray(), bands.T @ np.arange(5.0), dia(DENSE).data
        return *parts, blocks.data, blocks.T.toarray(), tiled.data, tiled.indices, tiled.indptr

    for ours, theirs in zip(arrays(sparse), arrays(scipy.sparse), strict=True):
        assert_array_equal(ours.numpy(), theirs)
    blocks = pickle.loads(pickle.dumps(-getattr(sparse, f"bsr_{kind}")(DENSE, blocksize=(1, 2)).T))
    assert blocks.get().blocksize == (2, 1)
    assert_array_equal(blocks.todia().get().toarray(), -DENSE.T)
    with pytest.raises(ValueError, match="read-only"):
        blocks.data[0] = 1
    with pytest.raises(ValueError, match="do not tile"):
        blocks.tobsr((3, 1))


@pytest.mark.parametrize("maxprint", [50, 3])
def test_printing_lists_the_entries_as_scipy_does(maxprint):
    ours, theirs = (m.csr_array(DENSE, maxprint=maxprint) for m in (sparse, scipy.sparse))
    assert str(ours) == str(theirs)


def test_odd_operands_are_taken_as_in_scipy():
    a, total, pairs = sparse.csr_array(DENSE), np.ones((4, 4)), np.array([[0, 1], [3, 3]])
    total += a
    assert_array_equal(total.numpy(), 1 + DENSE)
    assert_array_equal(a[pairs, pairs.T].toarray().numpy(), DENSE[pairs, pairs.T])
    assert (a == a[:2]) is False
    assert (a != a[:2]) is True
    assert sparse.csr_matrix(5).shape == (1, 1)
    with pytest.warns(np.exceptions.ComplexWarning):
        assert sparse.csr_array([[2 + 1j]], dtype=int).data.tolist() == [2]


def test_svds_refuses_a_start_of_integers():
    with pytest.raises(ValueError, match="floating"):
        linalg.svds(DENSE, 1, v0=[1, 2, 3, 4])


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_blocks_and_diagonals_come_out_in_scipys_order(format, is_shuffled):
    def results(m):
        tidy, rng = m.csr_array(DENSE), np.random.default_rng(0)
        places = rng.integers(0, np.reshape(DENSE.shape, (2, 1)), (2, 20))
        other = m.coo_array((rng.random(20), tuple(places)), DENSE.shape) if is_shuffled else tidy
        yield m.block_array([[tidy, None, other], [other, tidy, None]], format=format)
        yield m.block_diag([other, tidy[:0], tidy], format=format)
        yield m.diags_array([1.0, 2.0, 3.0], offsets=[2, -1, 0], shape=(5, 6), format=format)

    for ours, theirs in zip(results(sparse), results(scipy.sparse), strict=True):
        assert ours.indptr.tolist() == theirs.indptr.tolist()
        assert ours.indices.tolist() == theirs.indices.tolist()
        np.testing.assert_allclose(ours.data.numpy(), theirs.data)
