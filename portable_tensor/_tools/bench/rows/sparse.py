"""Benchmarks of sparse products, solvers and eigenvalues, against CuPy on its cards, else SciPy."""

import functools
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers, runners
from ..runners import Array, Contest, Job, Workloads, normal, our_runner, scipy_peer

_SIDE, _POWER_LAW_ROWS, _STEPS = 160, 2**21, 100


def _laplacian(sides: tuple[int, ...] = (_SIDE,) * 3) -> Any:
    line = partial(pt.sparse.diags_array, offsets=[-1, 0, 1], dtype=float)
    return functools.reduce(pt.sparse.kronsum, (line([-1, 2, -1], shape=(n, n)) for n in sides))


def _power_law() -> Any:
    """Row lengths follow Zipf's law with exponent 2, and the columns are uniformly random."""
    rng, size = np.random.default_rng(0), _POWER_LAW_ROWS
    rows = np.repeat(np.arange(size), np.minimum(rng.zipf(2, size), size))
    parts = normal(rows.shape, 1, float), (rows, rng.integers(0, size, rows.size))
    return pt.sparse.csr_array(parts, (size, size))


def _contest(work: Job, matrix: Any, x: Array, error: Job, amount: float, unit: str) -> Contest:
    """`work` takes a library's `sparse.linalg`, its matrix and its vector."""
    rivals, cupy = {}, peers.cupy()
    if sparse := peers.installed("cupyx.scipy.sparse" if cupy else "scipy.sparse"):
        parts = (y.numpy() for y in (matrix.data, matrix.indices, matrix.indptr))
        theirs = sparse.csr_matrix(tuple(map((cupy or np).asarray, parts)), matrix.shape)
        rivals = scipy_peer("sparse.linalg", lambda solvers, x: work(solvers, theirs, x), x)
    ours = our_runner(partial(work, pt.sparse.linalg, matrix), x)
    return Contest(ours, error, amount, unit, rivals)


def _product(make: Job) -> Contest:
    matrix = make()
    x = normal(matrix.shape[1:], dtype=matrix.dtype)

    def error(result: pt.Tensor) -> float:
        lengths = np.diff(matrix.indptr.numpy())
        rows = np.repeat(np.arange(len(x)), lengths)
        terms = matrix.data.numpy().astype(np.float64) * x[matrix.indices.numpy()]
        expected, size = (np.bincount(rows, each, len(x)) for each in (terms, abs(terms)))
        allowed = (2 + np.sqrt(lengths)) * np.finfo(x.dtype).eps * size
        return float(np.max(abs(result.numpy() - expected) / allowed))

    nbytes = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes + 2 * x.nbytes
    return _contest(lambda _, matrix, x: matrix @ x, matrix, x, error, nbytes / 1e9, "GB/s")


def _conjugate_gradients() -> Contest:
    matrix = _laplacian()
    b = normal(matrix.shape[1:], dtype=matrix.dtype)

    def error(result: tuple[pt.Tensor, int]) -> float:
        """In exact arithmetic the residual is orthogonal to `x`. It is also much less than `b`."""
        x = np.pad(result[0].numpy().astype(np.float64).reshape((_SIDE,) * 3), 1)
        image = 6 * x - sum(np.roll(x, step, axis) for step in (-1, 1) for axis in range(3))
        x, residual = x[1:-1, 1:-1, 1:-1].ravel(), b - image[1:-1, 1:-1, 1:-1].ravel()
        slant = abs(x @ residual / (x @ b)) / (_STEPS * np.finfo(b.dtype).eps)
        shrinkage = np.linalg.norm(residual) / np.linalg.norm(b)
        return float(max(slant, shrinkage / 0.05)) if result[1] == _STEPS else np.inf

    return _contest(lambda m, a, b: m.cg(a, b, maxiter=_STEPS), matrix, b, error, _STEPS, "steps/s")


def _eigenvalues(sides: tuple[int, int, int]) -> Contest:
    """The largest are near 1, so a tolerance means the same whether it is relative or absolute."""
    matrix = _laplacian(sides) * (1 / 12)
    tolerance = 1e-10 if matrix.dtype == np.float64 else 1e-5

    def error(result: tuple[pt.Tensor, pt.Tensor]) -> float:
        waves = (2 - 2 * np.cos(np.arange(1, n + 1) * np.pi / (n + 1)) for n in sides)
        expected = np.sort(functools.reduce(np.add.outer, waves), None)[-6:] / 12
        values, vectors = result
        misfit = pt.linalg.vector_norm(matrix @ vectors - vectors * values, axis=0).numpy()
        return float(np.max([abs(values.numpy() - expected), misfit]) / (2 * tolerance))

    def work(solvers: Any, matrix: Any, start: Any) -> Any:
        # The copy keeps a solver that writes to its start from changing the next call's work.
        return solvers.eigsh(matrix, 6, which="LA", v0=start.copy(), tol=tolerance, maxiter=20_000)

    return _contest(work, matrix, normal(matrix.shape[1:], dtype=matrix.dtype), error, 1, "calls/s")


def workloads_for(device: pt.Device) -> Workloads:
    """In float64, where the device has it."""
    sides = (110, 100, 90) if runners.has_room(device) else (55, 50, 45)
    return {
        f"CSR times vector, Laplacian of {_SIDE}^3": partial(_product, _laplacian),
        "CSR times vector, 2^21 power-law rows": partial(_product, _power_law),
        f"{_STEPS} steps of CG, Laplacian of {_SIDE}^3": _conjugate_gradients,
        "eigsh, Laplacian of {} x {} x {}".format(*sides): partial(_eigenvalues, sides),
    }
