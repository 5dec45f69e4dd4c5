"""Finds the other libraries that can do a benchmark's work. None is a dependency."""

import importlib
from typing import Any

import portable_tensor as pt


def installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def cupy() -> Any:
    """CuPy, if it is installed and its current card is of the same model as ours."""
    device = pt.device()
    cupy = installed("cupy") if device.platform == "NVIDIA CUDA" else None
    if cupy is None or cupy.__name__ != "cupy":  # our own stand-in can take that name
        return None
    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    return cupy if card == device.name else None


def libraries() -> list[tuple[str, Any, Any]]:
    """The names and the modules of the peers like NumPy and SciPy. The best comes first."""
    on_host = ("NumPy or SciPy", installed("numpy"), installed("scipy"))
    if cupy() is None:
        return [on_host]
    for name in pt.scipy.__all__:
        installed(f"cupyx.scipy.{name}".replace("sparse", "sparse.linalg"))
    return [("CuPy", cupy(), installed("cupyx.scipy")), on_host]


def torch() -> tuple[Any, str] | None:
    """PyTorch and its name for our device, if it is installed and can use the same hardware."""
    device = pt.device()
    if (torch := installed("torch")) is None:
        return None
    if device.kind == "cpu":
        return torch, "cpu"
    has_card = torch.cuda.is_available() and torch.cuda.get_device_name() == device.name
    return (torch, "cuda") if has_card else None
