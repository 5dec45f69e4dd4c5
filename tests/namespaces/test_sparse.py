"""Sparse arrays and their solvers, against SciPy's. The sweep has the other dtypes."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import portable_tensor as pt
from portable_tensor import sparse
from portable_tensor.sparse import _products

ROOT = Path(__file__).parents[2]
FORMATS = ["csr", "csc", "coo"]
# Unsorted, with an empty row, a place that comes twice, a pair that cancels, and an explicit zero.
DATA = np.array([3.0, 1, 2, 0, 5, -5, -4, 7])
INDICES, INDPTR = np.array([2, 0, 2, 1, 3, 3, 0, 4]), np.array([0, 3, 3, 6, 8])
DENSE = np.arange(20.0).reshape(4, 5) - 6


def untidy(format="csr"):
    return scipy.sparse.csr_array((DATA.copy(), INDICES.copy(), INDPTR.copy())).asformat(format)


def dense(x):
    x = x.toarray() if hasattr(x, "toarray") else x
    return x.numpy() if isinstance(x, pt.Tensor) else np.asarray(x)


OPERATIONS = """
    A @ DENSE[0]; A @ DENSE.T; DENSE[:, 0] @ A; DENSE.T @ A; A @ A.T; A[0] @ A.T; A[0] @ DENSE[0]
    A + A.T.tocsr().T; A - 2 * A; A * A; A * DENSE; A * DENSE[0]; A / 4; A + DENSE; -A; A**2
    A.sum(); A.sum(0); A.sum(-1); A.mean(1); A.diagonal(); A.diagonal(-3); A.diagonal(9); A.trace(2)
    A.T; A.tocsr(); A.tocsc(); A.tocoo(); A.reshape(2, 10); A.max(0); A.max()
    A[[3, -4, 3]]; A[1:3]; A[:, [4, 2]]; A[::-1, 1::2]; A[0]; A[0, 2]; A[[0, 2], [2, 3]]; A[:0]
    lib.kron(A, A.T, format="csr"); lib.eye_array(3, 5, k=1, format="csc")
    lib.diags_array([2.0, [3.0, 4]], offsets=[0, -2], shape=(4, 3), format="coo")
    lib.linalg.norm(A); lib.linalg.norm(A, 1); lib.linalg.norm(A, axis=0)
"""


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("text", OPERATIONS.strip().replace("\n    ", "; ").split("; "))
def test_an_operation_gives_scipys_result(text, format):
    matrix = getattr(sparse, f"{format}_array")(untidy(format))
    expected = eval(text, {"A": untidy(format), "lib": scipy.sparse, "DENSE": DENSE})
    with pt.options(implicit_download=False):
        result = eval(text, {"A": matrix, "lib": sparse, "DENSE": DENSE})
    assert pt.get_array_module(result) is pt
    assert sparse.issparse(result) == scipy.sparse.issparse(expected)
    np.testing.assert_allclose(dense(result), dense(expected), 1e-15, strict=True)
    if sparse.issparse(result):
        np.testing.assert_array_equal(result.get().toarray(), dense(result))


WIDENING = """
    A @ v; v @ A; A @ M; A.sum(0); A.sum(); A.mean(); A.mean(1); A * 2.5; A / 2; A * M; A + M; A + F
    A * F; A @ F; F @ A; A.maximum(F); A * F[[0]]; A.astype(float); A.toarray(); A.count_nonzero()
    lib.linalg.gmres(A, v)[0]; lib.linalg.norm(A)
"""


@pytest.mark.parametrize("dtype", [np.int8, bool])
@pytest.mark.parametrize("format", FORMATS)
def test_duplicates_add_up_in_the_dtype_that_scipy_uses(format, dtype):
    def outcome(lib, text):
        data, places = np.array([100, 100, 3], dtype), [0, 0, 1]
        parts = (data, (places, places)) if format == "coo" else (data, places, [0, 2, 3])
        names = {"A": getattr(lib, f"{format}_array")(parts), "F": lib.csr_array(np.eye(2))}
        return dense(eval(text, names | {"lib": lib, "v": np.ones(2), "M": np.ones((2, 2))}))

    for text in WIDENING.strip().replace("\n    ", "; ").split("; "):
        np.testing.assert_allclose(outcome(sparse, text), outcome(scipy.sparse, text), err_msg=text)


BAD_PARTS = {
    "below the axis": ([1.0], ([0], [2])),
    "not be negative": ([1.0], ([-1], [0])),
    "below the axis's": ([1.0], [2**32], [0, 1, 1]),
    "hold integers": ([1.0], ([0.5], [0])),
    "does not match": ([1.0, 2.0], ([0], [0])),
    "have 3 elements": ([1.0], [0], [0, 1]),
    "from 1 to 1": ([1.0], [0], [1, 1, 1]),
    "from 0 to 2": ([1.0], [0], [0, 1, 2]),
    "not decrease": ([1.0], [0], [0, 9, 1]),
}


@pytest.mark.parametrize("place", [np.asarray, pt.asarray])
@pytest.mark.parametrize("message", BAD_PARTS)
def test_bad_indices_raise_when_the_array_is_built(message, place):
    parts = [tuple(map(place, x)) if type(x) is tuple else place(x) for x in BAD_PARTS[message]]
    with pytest.raises(ValueError, match=message):
        sparse.csr_array(tuple(parts), (2, 2))


def test_data_is_shared_and_indices_are_out_of_reach():
    data, indices, indptr = pt.asarray(DATA), *(pt.asarray(x, pt.int32) for x in (INDICES, INDPTR))
    A = sparse.csr_array((data, indices, indptr))
    others = A.copy(), A[:], A + 0, A.tocsc(), A.tocoo()
    (A.T @ DENSE[:, 0]).numpy()
    indices[...], indptr[...] = 10**9, -(10**9)
    data *= 2
    for other in others:
        np.testing.assert_array_equal(dense(other), dense(untidy()))
    for own in (A.indices, A.indptr, A.tocoo().row):
        with pytest.raises(ValueError, match="read-only"):
            own[0] = 99
        own.setflags(write=True)
        own[...] = 10**9
    np.testing.assert_array_equal(dense(A.T @ DENSE[:, 0]), 2 * untidy().T @ DENSE[:, 0])
    np.testing.assert_array_equal(dense(A), 2 * dense(untidy()))


@pytest.mark.parametrize("text", ["A + 1", "A == A", "A / A", "A**0", "np.array(A)", "A >= 0"])
def test_nothing_turns_dense_unasked(text):
    with pytest.raises((NotImplementedError, TypeError)):
        eval(text, {"A": sparse.csr_array(untidy()), "np": np})


@pytest.mark.parametrize("text", ["S @ x.T", "x.T @ S", "S * x", "x * S", "S.dot(x[0])"])
@pytest.mark.parametrize("format", FORMATS)
def test_a_scipy_matrix_does_not_download_a_tensor(text, format):
    with pytest.raises(TypeError, match=r"pt\.sparse\.csr_array"):
        eval(text, {"S": untidy(format), "x": pt.asarray(DENSE)})


def test_memory_follows_the_entries():
    n = 10**9
    before = pt.device().memory_stats()["active_bytes"]
    A = sparse.coo_array(([1.0, 2, 3], ([n - 1, 5, 5], [5, n - 1, n - 1])), (n, n))
    results = A + A.T, A @ A, A.tocsc(), A[5:], pickle.loads(pickle.dumps(A.tocsr()))
    assert [each.data.tolist() for each in results] == [[6, 6], [5, 5], [1, 5], [1, 2, 3], [5, 1]]
    assert pt.device().memory_stats()["active_bytes"] - before < 2**20


def test_sparse_times_sparse_works_in_batches(monkeypatch):
    monkeypatch.setattr(_products, "_LEAST_PRODUCTS_AT_ONCE", 1)
    A = sparse.csr_array(DENSE)
    np.testing.assert_array_equal(dense(A @ A.T), DENSE @ DENSE.T)


@pytest.mark.filterwarnings("error")
def test_a_replay_sees_new_data_and_another_matrix():
    product, x = pt.jit(lambda A, x: A @ x), pt.asarray(DENSE[0])
    for expected in (untidy(), untidy()[::-1]):
        A = sparse.csr_array(expected)
        for _ in range(4):
            A.data *= 2
            expected = expected * 2
            assert product(A, x).tolist() == (expected @ DENSE[0]).tolist()


def test_stored_arrays_open_with_their_entries_in_order():
    # Never regenerate this file: it stands for those that users have.
    stored = pickle.loads((ROOT / "tests" / "stored" / "sparse-format-1.pickle").read_bytes())
    again = pickle.dumps(stored)
    assert b"portable_tensor." not in again
    for arrays in (stored, pickle.loads(again)):
        for array, format in zip(arrays, FORMATS, strict=True):
            assert (array.format, array.data.tolist()) == (format, untidy(format).data.tolist())
            np.testing.assert_array_equal(dense(array), dense(untidy()))
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        pt._restore_sparse(2)


class Labelled(sparse.csc_array):
    pass


def test_a_subclass_keeps_its_type_and_attributes_in_a_pickle():
    array = Labelled(untidy())
    array.label = "stiffness"
    again = pickle.loads(pickle.dumps(array))
    assert (type(again), again.label) == (Labelled, "stiffness")
    np.testing.assert_array_equal(dense(again), dense(untidy()))


SIZE = 40
SYMMETRIC = scipy.sparse.diags_array(
    [-1.0, np.linspace(2.2, 9, SIZE), -1.0], offsets=[-1, 0, 1], shape=(SIZE, SIZE), format="csr"
)
SKEWED = SYMMETRIC + scipy.sparse.eye_array(SIZE, k=3)
RIGHT_SIDE = np.cos(np.arange(SIZE))
SYSTEMS = {"cg": SYMMETRIC, "bicgstab": SKEWED, "gmres": SKEWED}


@pytest.mark.parametrize(
    "keywords",
    [{}, {"maxiter": 1}, {"x0": RIGHT_SIDE, "M": scipy.sparse.diags_array(1 / SKEWED.diagonal())}],
)
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_solver_gives_scipys_iterate_info_and_callbacks(name, keywords):
    """One more step would change the iterate by about 1e-6."""
    keywords = keywords | ({"restart": 7, "callback_type": "pr_norm"} if name == "gmres" else {})
    ours, theirs, seen, wanted = (
        getattr(sparse.linalg, name),
        getattr(scipy.sparse.linalg, name),
        [],
        [],
    )
    expected, status = theirs(
        SYSTEMS[name], RIGHT_SIDE, callback=lambda x: wanted.append(np.copy(x)), **keywords
    )
    for callback in (None, lambda x: seen.append(dense(x))):
        x, info = ours(SYSTEMS[name], RIGHT_SIDE, callback=callback, **keywords)
        assert info == status
        np.testing.assert_allclose(x.numpy(), expected, 0, 1e-11)
    np.testing.assert_allclose(seen, wanted, 0, 1e-11)


@pytest.mark.parametrize(
    ("name", "matrix", "b"),
    [
        ("bicgstab", [[0.0, 1], [-1, 0]], [1.0, 0]),
        ("gmres", [[0.0, 0], [0, 1]], [1.0, 0]),
        ("cg", [[2.0, 0], [0, 2]], [1.0, 0]),
        ("cg", [[2.0, 0], [0, 2]], [0.0, 0]),
    ],
)
def test_breakdowns_and_exact_solutions_end_as_in_scipy(name, matrix, b):
    matrix, b = (
        scipy.sparse.csr_array(np.kron(matrix, np.eye(SIZE // 2))),
        np.repeat(b, SIZE // 2) / 8,
    )
    x, info = getattr(sparse.linalg, name)(matrix, b)
    expected, status = getattr(scipy.sparse.linalg, name)(matrix, b)
    assert (x.tolist(), info) == (expected.tolist(), status)


def misfit(A, x, b):
    return np.linalg.norm(A @ x.numpy().astype(float) - b) / np.linalg.norm(b.astype(float))


@pytest.mark.parametrize("size", [1e-24, 1e19])
@pytest.mark.parametrize("name", [*SYSTEMS, "lsqr"])
def test_a_solver_takes_a_right_side_of_any_size(name, size):
    A, b = SYMMETRIC.astype(np.float32), np.float32(RIGHT_SIDE * size * 8)
    x, info, *_ = getattr(sparse.linalg, name)(A, b)
    assert info == (name == "lsqr")
    assert misfit(A, x, b) < (1e-4 if name == "lsqr" else 1e-5)


@pytest.mark.parametrize("name", SYSTEMS)
def test_success_is_claimed_only_for_the_true_residual(name):
    """In float32, no `x` has a residual much below 1e-5 here."""
    A = scipy.sparse.diags_array([-1, 2.001, -1], offsets=[-1, 0, 1], shape=(60, 60), dtype="f")
    b, solve = np.ones(60, np.float32), getattr(sparse.linalg, name)
    keywords = {"restart": 60, "maxiter": 4} if name == "gmres" else {}
    for rtol, can_be_met in [(1e-3, True), (1e-6, False)]:
        x, info = solve(A, b, rtol=rtol, **keywords)
        assert (info == 0) == (misfit(A, x, b) <= rtol) == can_be_met
        assert misfit(A, x, b) < 1e-3
    assert solve(A, b, maxiter=0)[1] != 0
    assert solve(A, b * np.inf, maxiter=2)[1] != 0


def test_lsqr_says_when_rounding_keeps_it_from_its_goal():
    A, b = SKEWED.astype(np.float32), np.float32(RIGHT_SIDE)
    x, reason, _, r1norm, *_ = sparse.linalg.lsqr(A, b, atol=0, btol=2e-8, iter_lim=999)
    assert reason == 4
    assert r1norm == pytest.approx(misfit(A, x, b) * np.linalg.norm(b))


def test_a_solver_does_not_wait_at_each_step():
    A, b = sparse.csr_array(SYMMETRIC), pt.asarray(RIGHT_SIDE)
    with pt.profile() as profile:
        info = sparse.linalg.cg(
            sparse.linalg.LinearOperator(A.shape, A.dot, dtype=A.dtype), b, rtol=0, maxiter=100
        )[1]
    assert info == 100
    assert profile.bytes_to_host < 4 * 25  # a look at the verdict reads four bytes


def test_lsqr_gives_scipys_figures():
    A = SKEWED[:, :30]
    keywords = {"damp": 3.0, "atol": 1e-3, "calc_var": True}
    results = sparse.linalg.lsqr(A, RIGHT_SIDE, **keywords)
    for result, expected in zip(results, scipy.sparse.linalg.lsqr(A, RIGHT_SIDE, **keywords)):
        np.testing.assert_allclose(dense(result), expected, 1e-8, 1e-12)


def test_operators_compose():
    A = sparse.linalg.aslinearoperator(sparse.csr_array(SKEWED))
    B = sparse.linalg.LinearOperator(A.shape, A.matvec, A.rmatvec, dtype=float)
    expected = (2 * SKEWED @ SKEWED.T - SKEWED @ SKEWED).T @ RIGHT_SIDE
    np.testing.assert_allclose(dense((2 * A @ B.T - B**2).H @ RIGHT_SIDE), expected, 1e-12)
    with pytest.raises(TypeError, match="copy every vector"):
        sparse.linalg.cg(scipy.sparse.linalg.aslinearoperator(SKEWED), RIGHT_SIDE)


def test_the_example_solves_poissons_equation(capsys):
    runpy.run_path(str(ROOT / "examples" / "poisson.py"))["main"](12)
    assert float(capsys.readouterr().out.split()[-1]) < 1e-6
