"""Benchmarks of eigh, svd and qr, against SciPy's LAPACK or, on a GPU, PyTorch."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ...._core.layout import Shape
from ...reference.factorisations import LIMIT, adjoint, orthogonality, product_residual
from .. import peers
from ..runners import normal, our_runner, torch_peer
from ..timing import Contest, Runner


def _rivals(
    device: pt.Device, a: NDArray[Any], name: str, for_scipy: dict[str, Any], **for_torch: Any
) -> dict[str, Runner]:
    def with_torch(torch: Any, x: Any) -> Any:
        return getattr(torch.linalg, name)(x, **for_torch)

    if device.kind != "cpu" and (rivals := torch_peer(device, with_torch, a)):
        return rivals
    if a.ndim > 2:  # SciPy loops over a batch in Python
        return {"NumPy": Runner(lambda: getattr(np.linalg, name)(a, **for_torch))}
    if (scipy := peers.installed("scipy.linalg")) is None:
        return {}
    function = getattr(scipy, name)
    return {"SciPy": Runner(lambda: function(a, check_finite=False, **for_scipy))}


def _contest(ours: Runner, error: Callable[..., list[float]], rivals: dict[str, Runner]) -> Contest:
    def share(result: tuple[pt.Tensor, ...]) -> float:
        return float(np.max(error(*(x.numpy() for x in result)))) / LIMIT

    return Contest(ours, share, 1, "calls/s", rivals)


def _eigh(shape: Shape, device: pt.Device) -> Contest:
    a = normal(shape)
    a = a + a.mT
    return _contest(
        our_runner(device, pt.linalg.eigh, a),
        lambda w, v: [
            product_residual(a, v * w[..., None, :], adjoint(v), shape[-1]),
            orthogonality(v),
        ],
        _rivals(device, a, "eigh", {"driver": "evd"}),  # its fastest for all the vectors
    )


def _svd(shape: Shape, device: pt.Device) -> Contest:
    a = normal(shape)
    return _contest(
        our_runner(device, lambda x: pt.linalg.svd(x, full_matrices=False), a),
        lambda u, s, vh: [
            product_residual(a, u * s[..., None, :], vh, shape[-1]),
            orthogonality(u),
            orthogonality(vh),
        ],
        _rivals(device, a, "svd", {"full_matrices": False}, full_matrices=False),
    )


def _qr(shape: Shape, device: pt.Device) -> Contest:
    a = normal(shape)
    return _contest(
        our_runner(device, pt.linalg.qr, a),
        lambda q, r: [product_residual(a, q, r, shape[-1]), orthogonality(q)],
        _rivals(device, a, "qr", {"mode": "economic"}),
    )


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    """By name."""
    work = functools.partial
    return {
        "eigh n=512": work(_eigh, (512, 512)),
        "eigh 10000 of n=8": work(_eigh, (10_000, 8, 8)),
        "thin svd 100000x64": work(_svd, (100_000, 64)),
        "svd n=512": work(_svd, (512, 512)),
        "svd 10000 of n=8": work(_svd, (10_000, 8, 8)),
        "qr 100000x64": work(_qr, (100_000, 64)),
        "qr n=1024": work(_qr, (1024, 1024)),
    }
