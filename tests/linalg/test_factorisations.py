"""The solvers' errors, launch counts and memory. The sweep checks their values."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import portable_tensor as pt
from portable_tensor import linalg

UNARY = [linalg.cholesky, linalg.inv_spd, linalg.inv, linalg.det, linalg.slogdet]
BINARY = [linalg.solve, linalg.solve_triangular, linalg.cho_solve]


def definite(*batch, n):
    return pt.asarray(np.tile(np.eye(n, dtype=np.float32) + 1, (*batch, 1, 1)))


def operands(function, a):
    return [a, a] if function in BINARY else [a]


@pytest.mark.parametrize("function", UNARY + BINARY)
@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
def test_matrices_must_be_square(function, shape):
    a = pt.asarray(np.ones(shape, np.float32))
    with pt.profile() as profile, pytest.raises(LinAlgError, match="square"):
        function(*operands(function, a))
    assert profile.launches == 0


@pytest.mark.parametrize("function", BINARY)
@pytest.mark.parametrize("shape", [(), (4,), (4, 3), (5, 3, 1)])
def test_right_hand_sides_must_match(function, shape):
    with pytest.raises(ValueError, match=r"right-hand side|broadcast"):
        function(definite(2, n=3), np.ones(shape, np.float32))


@pytest.mark.parametrize("function", [*UNARY[:-1], *BINARY, linalg.syrk])
def test_out_is_checked(function):
    given = operands(function, definite(n=3))
    shape = () if function is linalg.det else (3, 3)
    with pytest.raises(ValueError, match="shape"):
        function(*given, out=pt.empty((4, 4), dtype=pt.float32))
    with pytest.raises(TypeError, match="cast"):
        function(*given, out=pt.empty(shape, dtype=pt.int32))
    with pytest.raises(TypeError, match="Tensor"):
        function(*given, out=np.empty(shape, np.float32))


def test_bad_options():
    a = definite(n=3)
    with pytest.raises(ValueError, match="needs `out`"):
        linalg.syrk(a, beta=1)
    with pytest.raises(ValueError, match="real"):
        linalg.syrk(a, alpha=1j, conjugate=True)
    with pytest.raises(ValueError, match="trans"):
        linalg.solve_triangular(a, a, trans="N")
    with pytest.raises(TypeError, match="tuple"):
        linalg.slogdet(a, out=a)


def test_failure_names_the_position_and_spares_an_out_of_another_dtype():
    out = pt.asarray(np.full((2, 2), 7, np.float16))
    with pytest.raises(LinAlgError, match=r"not positive definite.*position 1 "):
        linalg.cholesky(np.float32([[1, 3], [3, 1]]), out=out)
    with pytest.raises(LinAlgError, match=r"singular.*position 1 "):
        linalg.inv(np.float32([[3, 7], [3, 7]]), out=out)
    assert (out.numpy() == 7).all()


def test_integers_and_halves_are_promoted():
    factor = linalg.cholesky([[4, 2], [2, 10]])
    assert factor.dtype == pt.float64
    np.testing.assert_allclose(factor.numpy(), [[2, 0], [1, 3]], rtol=1e-6)
    assert linalg.cholesky(np.eye(2, dtype=np.float16)).dtype == pt.float32


def test_slogdet_fills_a_pair():
    pair = pt.empty(2, dtype=pt.float32)
    linalg.slogdet(np.float32([[0, 2], [1, 0]]), out=(pair[0, ...], pair[1, ...]))
    np.testing.assert_allclose(pair.numpy(), [-1, np.log(2)], rtol=1e-6)


@pytest.mark.parametrize("function", [*UNARY, *BINARY, linalg.syrk])
def test_a_batch_takes_few_launches_and_reads_only_a_status(function):
    given = operands(function, definite(10_000, n=4))
    with pt.profile() as profile:
        function(*given)
    assert profile.launches <= 8
    assert profile.bytes_to_host <= 4
    assert profile.bytes_to_device == 0


def peak_bytes(monkeypatch, call):
    """The most memory in use during `call`, beyond its operands and its result."""
    memory, levels = pt.device().memory, []
    allocate = memory.allocate

    def watched(nbytes):
        buffer = allocate(nbytes)
        levels.append(memory.stats()["active_bytes"])
        return buffer

    monkeypatch.setattr(memory, "allocate", watched)
    result = call()  # noqa: F841 (held, so that it counts below)
    return max(levels) - memory.stats()["active_bytes"]


@pytest.mark.parametrize("function", UNARY + BINARY)
@pytest.mark.parametrize("shape", [(300,), (100, 3), (100, 20)])
def test_working_memory(function, shape, monkeypatch):
    given = operands(function, definite(*shape[:-1], n=shape[-1]))
    assert peak_bytes(monkeypatch, lambda: function(*given)) <= 3 * sum(x.nbytes for x in given)


def test_a_broadcast_matrix_is_factored_once(monkeypatch):
    a, b = definite(n=100), pt.asarray(np.ones((200, 100, 1), np.float32))
    assert peak_bytes(monkeypatch, lambda: linalg.solve(a, b)) <= 3 * (a.nbytes + b.nbytes)


@pytest.mark.parametrize("function", [f for f in UNARY + BINARY if f is not linalg.inv_spd])
def test_tiny_matrices_need_only_a_status(function, monkeypatch):
    given = operands(function, definite(1000, n=4))
    with pt.profile() as profile:
        assert peak_bytes(monkeypatch, lambda: function(*given)) <= 1024
    assert profile.launches <= 2


def test_a_failure_counts_tiny_matrices_through_their_own_batch():
    a = np.tile(np.eye(3, dtype=np.float32), (2, 1, 1, 1))
    a[1, 0, 2, 2] = 0
    with pytest.raises(LinAlgError, match=r"matrix \[1, 0\] .*position 2 "):
        linalg.solve(a, np.ones((5, 2, 4, 3, 7), np.float32))


def test_a_replay_that_fails_on_tiny_matrices_spares_out():
    a, out = definite(5, n=3), pt.empty((5, 3, 3), dtype=pt.float32)
    invert = pt.jit(lambda a, out: linalg.inv(a, out=out))
    for _ in range(4):
        a *= 2
        before = invert(a, out).numpy()
        np.testing.assert_allclose(before, np.linalg.inv(a.numpy()), rtol=1e-5)
    a *= 2
    a[3] = 0
    with pytest.raises(LinAlgError, match=r"matrix \[3\]"):
        invert(a, out)
    np.testing.assert_array_equal(out.numpy(), before)
