"""Factorisations against SciPy's LAPACK or, on a GPU, PyTorch; and `pt.scipy.linalg`."""

from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...reference import factorisations as residuals
from ...reference.factorisations import LIMIT, adjoint, orthogonality, product_residual
from .. import peers, runners
from ..runners import Array, Contest, Job, Rivals, Runner, Workloads, normal, our_runner


def _torch(function: Job, *arrays: Array) -> Rivals:
    return runners.torch_peer(function, *arrays) if pt.device().kind != "cpu" else {}


def _lapack_inverse(lapack: Any, x: Array) -> Any:
    """It fills one triangle of the inverse, where we and PyTorch fill both."""
    factor, _ = lapack.spotrf(x, lower=True, clean=False)
    return lapack.spotri(factor, lower=True, overwrite_c=True)


# The residual, the operations over n^3, and the call with LAPACK and with PyTorch.
_SOLVERS: dict[str, tuple[Job, float, Job, Job]] = {
    "cholesky": (
        residuals.of_cholesky,
        1 / 3,
        lambda lapack, x: lapack.spotrf(x, lower=True),
        lambda torch, x: torch.linalg.cholesky(x),
    ),
    "inv_spd": (
        residuals.of_inverse,
        1,
        _lapack_inverse,
        lambda torch, x: torch.cholesky_inverse(torch.linalg.cholesky(x)),
    ),
    "solve": (
        residuals.of_solution,
        2 / 3,
        lambda lapack, x, y: lapack.sgesv(x, y),
        lambda torch, x, y: torch.linalg.solve(x, y),
    ),
}


def _solver(name: str, n: int) -> Contest:
    residual, operations, with_lapack, with_torch = _SOLVERS[name]
    a, sides = normal((n, n)), [normal((n, 1), seed=1)] if name == "solve" else []
    a = a if sides else a @ a.T / np.float32(n) + np.eye(n, dtype=np.float32)
    rivals = _torch(with_torch, a, *sides)
    if not rivals and (lapack := peers.installed("scipy.linalg.lapack")):
        # The bare routines on LAPACK's own order: no checks for NaN, and no transposing copy.
        rivals["SciPy"] = Runner(partial(with_lapack, lapack, *map(np.asfortranarray, (a, *sides))))
    ours, flops = our_runner(getattr(pt.linalg, name), a, *sides), operations * n**3 / 1e9
    return Contest(ours, lambda x: residual(a, x.numpy(), *sides) / LIMIT, flops, "GFLOP/s", rivals)


def _orthogonal(name: str, *shape: int) -> Contest:
    a: Any = normal(shape) + normal(shape).mT if name == "eigh" else normal(shape)
    thin = {"full_matrices": False} if name == "svd" else {}
    # SciPy's "evd" is its fastest for all the vectors.
    for_scipy: Any = {"eigh": {"driver": "evd"}, "qr": {"mode": "economic"}}.get(name, thin)
    rivals = _torch(lambda torch, x: getattr(torch.linalg, name)(x, **thin), a)
    if not rivals and a.ndim > 2:  # SciPy loops over a batch in Python
        rivals["NumPy"] = Runner(partial(getattr(np.linalg, name), a, **thin))
    elif not rivals and (scipy := peers.installed("scipy.linalg")):
        rivals["SciPy"] = Runner(partial(getattr(scipy, name), a, check_finite=False, **for_scipy))

    def error(result: Any) -> float:
        parts = [x.numpy() for x in result]
        q, *values, right = (parts[1], parts[0], adjoint(parts[1])) if name == "eigh" else parts
        left = q * values[0][..., None, :] if values else q
        misfits = map(orthogonality, [q, right] if name == "svd" else [q])
        return max(product_residual(a, left, right, shape[-1]), *misfits) / LIMIT

    ours = our_runner(partial(getattr(pt.linalg, name), **thin), a)
    return Contest(ours, error, 1, "calls/s", rivals)


def _exponential(n: int) -> Contest:
    """The eigenvalues fill the unit disc."""
    a = normal((n, n), dtype=float) / n**0.5

    def error(result: pt.Tensor) -> float:
        """Against the series, applied to one vector."""
        term = expected = x = normal((n,), 1, np.float64)
        for k in range(1, 40):
            expected = expected + (term := a @ term / k)
        allowed = 100 * np.finfo(a.dtype).eps * np.linalg.norm(expected)
        return float(np.linalg.norm(result.numpy() @ x - expected) / allowed)

    rivals = runners.scipy_peer("linalg", lambda linalg, x: linalg.expm(x), a)
    return Contest(our_runner(pt.scipy.linalg.expm, a), error, 1, "calls/s", rivals)


def _tridiagonal(systems: int, n: int) -> Contest:
    """The elements are random, so the systems need pivoting. CuPy has no `solve_banded`."""
    bands, b = normal((systems, 3, n), 0, float), normal((systems, n, 1), 1, float)
    bands[:, 0, 0] = bands[:, 2, -1] = 0

    def error(result: pt.Tensor) -> float:
        x = result.numpy().astype(np.float64).mT
        above, on, below = np.moveaxis(bands * x, 1, 0)
        misfit = on + np.roll(above, -1, 1) + np.roll(below, 1, 1) - b[..., 0]
        allowed = 30 * np.finfo(b.dtype).eps * abs(bands).max((1, 2)) * abs(x).max((1, 2))
        return float(np.max(abs(misfit).max(1) / allowed))

    rivals = {}
    if scipy := peers.installed("scipy.linalg"):
        # SciPy would loop over a batch in Python, so it gets the systems joined into one.
        joined = np.moveaxis(bands, 1, 0).reshape(3, -1), b.ravel()
        rivals["SciPy"] = Runner(lambda: scipy.solve_banded((1, 1), *joined, check_finite=False))
    solve = partial(pt.scipy.linalg.solve_banded, (1, 1), check_finite=False)
    return Contest(our_runner(solve, bands, b), error, b.size / 1e6, "M rows/s", rivals)


def workloads_for(device: pt.Device) -> Workloads:
    """Those of `pt.scipy.linalg` are in float64, where the device has it."""
    order, rows, power = (2048, 128, 7) if runners.has_room(device) else (512, 32, 6)
    solvers = [(name, n) for name in ("cholesky", "inv_spd") for n in (400, 900, 4096)]
    return {
        **{f"{name} float32 n={n}": partial(_solver, name, n) for name, n in solvers},
        "solve float32 n=2048": partial(_solver, "solve", 2048),
        "eigh n=512": partial(_orthogonal, "eigh", 512, 512),
        "eigh 10000 of n=8": partial(_orthogonal, "eigh", 10_000, 8, 8),
        "thin svd 100000x64": partial(_orthogonal, "svd", 100_000, 64),
        "svd n=512": partial(_orthogonal, "svd", 512, 512),
        "svd 10000 of n=8": partial(_orthogonal, "svd", 10_000, 8, 8),
        "qr 100000x64": partial(_orthogonal, "qr", 100_000, 64),
        "qr n=1024": partial(_orthogonal, "qr", 1024, 1024),
        f"expm of {order}": partial(_exponential, order),
        f"10^5 tridiagonal systems of {rows}": partial(_tridiagonal, 10**5, rows),
        f"one tridiagonal system of 10^{power}": partial(_tridiagonal, 1, 10**power),
    }
