"""Benchmarks of sparse products, solvers and eigenvalues, against CuPy on its cards, else SciPy."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from .. import peers
from ..runners import has_room, normal
from ..timing import Contest, Runner

_SIDE, _POWER_LAW_ROWS, _STEPS = 160, 2**21, 100


def _laplacian(device: pt.Device, sides: tuple[int, ...] = (_SIDE,) * 3) -> Any:
    dtype = np.float64 if device.settings.limits.float64 else np.float32
    line = functools.partial(pt.sparse.diags_array, offsets=[-1, 0, 1], dtype=dtype, device=device)
    return functools.reduce(pt.sparse.kronsum, (line([-1, 2, -1], shape=(n, n)) for n in sides))


def _power_law(device: pt.Device) -> Any:
    """Row lengths follow Zipf's law with exponent 2, and the columns are uniformly random."""
    rng, size = np.random.default_rng(0), _POWER_LAW_ROWS
    rows = np.repeat(np.arange(size), np.minimum(rng.zipf(2, size), size))
    data = normal(rows.shape, 1, np.float64 if device.settings.limits.float64 else np.float32)
    parts = data, (rows, rng.integers(0, size, rows.size))
    return pt.sparse.csr_array(parts, (size, size), device=device)


def _contest(
    work: Callable[[Any, Any, Any], Any], matrix: Any, x: NDArray[Any]
) -> tuple[Runner, dict[str, Runner]]:
    """`work` takes a library's `sparse.linalg`, its matrix and its vector."""
    device, parts = matrix.device, [y.numpy() for y in (matrix.data, matrix.indices, matrix.indptr)]
    own = functools.partial(work, pt.sparse.linalg, matrix, pt.asarray(x, device=device))
    cupy = peers.cupy_on(device)
    name, module, place = ("CuPy", "cupyx.scipy", cupy) if cupy else ("SciPy", "scipy", np)
    rivals = {}
    if solvers := peers.installed(f"{module}.sparse.linalg"):
        kind = peers.installed(f"{module}.sparse").csr_matrix
        theirs = kind(tuple(map(place.asarray, parts)), matrix.shape)
        call = functools.partial(work, solvers, theirs, place.asarray(x))
        rivals[name] = Runner(call, cupy.cuda.Device().synchronize) if cupy else Runner(call)
    return Runner(own, device.synchronize), rivals


def _product(make: Callable[[pt.Device], Any], device: pt.Device) -> Contest:
    matrix = make(device)
    x = normal(matrix.shape[1:], dtype=matrix.dtype)

    def error(result: pt.Tensor) -> float:
        lengths = np.diff(matrix.indptr.numpy())
        rows = np.repeat(np.arange(len(x)), lengths)
        terms = matrix.data.numpy().astype(np.float64) * x[matrix.indices.numpy()]
        expected, size = (np.bincount(rows, each, len(x)) for each in (terms, abs(terms)))
        allowed = (2 + np.sqrt(lengths)) * np.finfo(x.dtype).eps * size
        return float(np.max(abs(result.numpy() - expected) / allowed))

    ours, rivals = _contest(lambda _, matrix, x: matrix @ x, matrix, x)
    nbytes = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes + 2 * x.nbytes
    return Contest(ours, error, nbytes / 1e9, "GB/s", rivals)


def _conjugate_gradients(device: pt.Device) -> Contest:
    matrix = _laplacian(device)
    b = normal(matrix.shape[1:], dtype=matrix.dtype)

    def error(result: tuple[pt.Tensor, int]) -> float:
        """In exact arithmetic the residual is orthogonal to `x`. It is also much less than `b`."""
        x = np.pad(result[0].numpy().astype(np.float64).reshape((_SIDE,) * 3), 1)
        image = 6 * x - sum(np.roll(x, step, axis) for step in (-1, 1) for axis in range(3))
        x, residual = x[1:-1, 1:-1, 1:-1].ravel(), b - image[1:-1, 1:-1, 1:-1].ravel()
        slant = abs(x @ residual / (x @ b)) / (_STEPS * np.finfo(b.dtype).eps)
        shrinkage = np.linalg.norm(residual) / np.linalg.norm(b)
        return float(max(slant, shrinkage / 0.05)) if result[1] == _STEPS else np.inf

    def work(solvers: Any, matrix: Any, b: Any) -> Any:
        return solvers.cg(matrix, b, maxiter=_STEPS)

    ours, rivals = _contest(work, matrix, b)
    return Contest(ours, error, _STEPS, "steps/s", rivals)


def _eigenvalues(sides: tuple[int, int, int], device: pt.Device) -> Contest:
    """The largest are near 1, so a tolerance means the same whether it is relative or absolute."""
    matrix = _laplacian(device, sides) * (1 / 12)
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

    ours, rivals = _contest(work, matrix, normal(matrix.shape[1:], dtype=matrix.dtype))
    return Contest(ours, error, 1, "calls/s", rivals)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    """In float64, where the device has it."""
    sides = (110, 100, 90) if has_room(device) else (55, 50, 45)
    return {
        f"CSR times vector, Laplacian of {_SIDE}^3": functools.partial(_product, _laplacian),
        "CSR times vector, 2^21 power-law rows": functools.partial(_product, _power_law),
        f"{_STEPS} steps of CG, Laplacian of {_SIDE}^3": _conjugate_gradients,
        "eigsh, Laplacian of {} x {} x {}".format(*sides): functools.partial(_eigenvalues, sides),
    }
