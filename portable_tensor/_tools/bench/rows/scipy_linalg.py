"""Benchmarks of `pt.scipy.linalg`, against CuPy where it has the function, else SciPy."""

import functools
from collections.abc import Callable

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import array_peer, has_room, normal, our_runner
from ..timing import Contest, Runner


def _real_dtype(device: pt.Device) -> type:
    return np.float64 if device.settings.limits.float64 else np.float32


def _exponential(n: int, device: pt.Device) -> Contest:
    """The eigenvalues fill the unit disc."""
    a = normal((n, n), dtype=_real_dtype(device)) / n**0.5

    def error(result: pt.Tensor) -> float:
        """Against the series, applied to one vector."""
        term = expected = x = normal((n,), 1, np.float64)
        for k in range(1, 40):
            expected = expected + (term := a @ term / k)
        allowed = 100 * np.finfo(a.dtype).eps * np.linalg.norm(expected)
        return float(np.linalg.norm(result.numpy() @ x - expected) / allowed)

    theirs = peers.installed("cupyx.scipy.linalg" if peers.cupy_on(device) else "scipy.linalg")
    rivals = array_peer(device, theirs.expm, a, names=("SciPy", "CuPy")) if theirs else {}
    return Contest(our_runner(device, pt.scipy.linalg.expm, a), error, 1, "calls/s", rivals)


def _tridiagonal(systems: int, n: int, device: pt.Device) -> Contest:
    """The elements are random, so the systems need pivoting. CuPy has no `solve_banded`."""
    bands, b = (
        normal(shape, seed, _real_dtype(device))
        for seed, shape in enumerate([(systems, 3, n), (systems, n, 1)])
    )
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
    solve = functools.partial(pt.scipy.linalg.solve_banded, (1, 1), check_finite=False)
    return Contest(our_runner(device, solve, bands, b), error, b.size / 1e6, "M rows/s", rivals)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    """In float64, where the device has it."""
    order, rows, power = (2048, 128, 7) if has_room(device) else (512, 32, 6)
    return {
        f"expm of {order}": functools.partial(_exponential, order),
        f"10^5 tridiagonal systems of {rows}": functools.partial(_tridiagonal, 10**5, rows),
        f"one tridiagonal system of 10^{power}": functools.partial(_tridiagonal, 1, 10**power),
    }
