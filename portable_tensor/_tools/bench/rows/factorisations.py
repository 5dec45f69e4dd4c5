"""Benchmarks of the factorisations, against SciPy's LAPACK on a CPU and PyTorch on a GPU."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ...reference import factorisations as residuals
from .. import peers
from ..runners import normal, our_runner, torch_peer
from ..timing import Contest, Runner


def _rivals(
    device: pt.Device,
    with_lapack: Callable[..., Any],
    with_torch: Callable[..., Any],
    *arrays: NDArray[Any],
) -> dict[str, Runner]:
    """Each function takes its library, and then the arrays."""
    if device.kind != "cpu" and (rivals := torch_peer(device, with_torch, *arrays)):
        return rivals
    if (lapack := peers.installed("scipy.linalg.lapack")) is None:
        return {}
    # The bare routines on LAPACK's own order: no checks for NaN, and no transposing copy.
    by_columns = [np.asfortranarray(array) for array in arrays]
    return {"SciPy": Runner(lambda: with_lapack(lapack, *by_columns))}


def _positive_definite(n: int) -> NDArray[Any]:
    a = normal((n, n))
    return a @ a.T / np.float32(n) + np.eye(n, dtype=np.float32)


def _cholesky(n: int, device: pt.Device) -> Contest:
    a = _positive_definite(n)
    return Contest(
        our_runner(device, pt.linalg.cholesky, a),
        lambda result: residuals.of_cholesky(a, result.numpy()) / residuals.LIMIT,
        n**3 / 3e9,
        "GFLOP/s",
        _rivals(
            device,
            lambda lapack, x: lapack.spotrf(x, lower=True),
            lambda torch, x: torch.linalg.cholesky(x),
            a,
        ),
    )


def _inverse(n: int, device: pt.Device) -> Contest:
    """LAPACK fills one triangle of the inverse, where we and PyTorch fill both."""

    def with_lapack(lapack: Any, x: NDArray[Any]) -> Any:
        factor, _ = lapack.spotrf(x, lower=True, clean=False)
        return lapack.spotri(factor, lower=True, overwrite_c=True)

    a = _positive_definite(n)
    return Contest(
        our_runner(device, pt.linalg.inv_spd, a),
        lambda result: residuals.of_inverse(a, result.numpy()) / residuals.LIMIT,
        n**3 / 1e9,
        "GFLOP/s",
        _rivals(
            device,
            with_lapack,
            lambda torch, x: torch.cholesky_inverse(torch.linalg.cholesky(x)),
            a,
        ),
    )


def _solve(n: int, device: pt.Device) -> Contest:
    a, b = normal((n, n)), normal((n, 1), seed=1)
    return Contest(
        our_runner(device, pt.linalg.solve, a, b),
        lambda result: residuals.of_solution(a, result.numpy(), b) / residuals.LIMIT,
        2 * n**3 / 3e9,
        "GFLOP/s",
        _rivals(
            device,
            lambda lapack, x, y: lapack.sgesv(x, y),
            lambda torch, x, y: torch.linalg.solve(x, y),
            a,
            b,
        ),
    )


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    found: dict[str, Callable[[pt.Device], Contest]] = {
        f"{name} float32 n={n}": functools.partial(contest, n)
        for name, contest in (("cholesky", _cholesky), ("inv_spd", _inverse))
        for n in (400, 900, 4096)
    }
    return found | {"solve float32 n=2048": functools.partial(_solve, 2048)}
