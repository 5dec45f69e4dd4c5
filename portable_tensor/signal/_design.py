"""Windows, and the few default filters. They touch no samples, so NumPy designs them."""

import functools
import inspect
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def _cosines(n: Array, weights: ArrayLike) -> Array:
    terms = [weight * np.cos(np.pi * k * n / n[-1]) for k, weight in enumerate(np.ravel(weights))]
    return np.sum(terms, axis=0)


def _tukey(n: Array, alpha: float = 0.5) -> Array:
    if alpha <= 0:
        return np.ones_like(n)
    rise = np.minimum((1 - abs(n) / n[-1]) / min(alpha, 1), 1)
    return 0.5 - 0.5 * np.cos(np.pi * rise)


def _parzen(n: Array) -> Array:
    u = abs(n) / (len(n) / 2)
    return np.where(u <= 0.5, 1 - 6 * u**2 * (1 - u), 2 * (1 - u) ** 3)


def _bohman(n: Array) -> Array:
    u = abs(n) / n[-1]
    return np.where(u < 1, (1 - u) * np.cos(np.pi * u) + np.sin(np.pi * u) / np.pi, 0)


# Each takes the samples' distances from the middle, and then its parameters.
SHAPES: dict[str, Callable[..., Array]] = {
    "barthann": lambda n: 0.62 - 0.24 * abs(n) / n[-1] + 0.38 * np.cos(np.pi * n / n[-1]),
    "bartlett": lambda n: 1 - abs(n) / n[-1],
    "blackman": lambda n: _cosines(n, [0.42, 0.5, 0.08]),
    "blackmanharris": lambda n: _cosines(n, [0.35875, 0.48829, 0.14128, 0.01168]),
    "bohman": _bohman,
    "boxcar": lambda n: np.ones_like(n),
    "cosine": lambda n: np.cos(np.pi * n / len(n)),
    "exponential": lambda n, center=None, tau=1.0: np.exp(
        -abs(n if center is None else n + n[-1] - center) / tau
    ),
    "flattop": lambda n: _cosines(
        n, [0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368]
    ),
    "gaussian": lambda n, std: np.exp(-0.5 * (n / std) ** 2),
    "general_cosine": _cosines,
    "general_gaussian": lambda n, p, sig: np.exp(-0.5 * abs(n / sig) ** (2 * p)),
    "general_hamming": lambda n, alpha: _cosines(n, [alpha, 1 - alpha]),
    "hamming": lambda n: _cosines(n, [0.54, 0.46]),
    "hann": lambda n: _cosines(n, [0.5, 0.5]),
    "kaiser": lambda n, beta: np.i0(beta * np.sqrt(1 - (n / n[-1]) ** 2)) / np.i0(beta),
    "lanczos": lambda n: np.sinc(n / n[-1]),
    "nuttall": lambda n: _cosines(n, [0.3635819, 0.4891775, 0.1365995, 0.0106411]),
    "parzen": _parzen,
    "triang": lambda n: 1 - abs(n) / ((len(n) + 1) // 2),
    "tukey": _tukey,
}
_OTHER_NAMES = {"box": "boxcar", "ones": "boxcar", "rect": "boxcar", "rectangular": "boxcar"}
_OTHER_NAMES |= {"gauss": "gaussian", "halfcosine": "cosine", "poisson": "exponential"}
_OTHER_NAMES |= {"sinc": "lanczos", "tri": "triang", "triangle": "triang"}


def window_values(window: Any, count: int, is_periodic: bool = True) -> Array:
    """`window` is a name, a tuple of a name and parameters, or the beta of a Kaiser window."""
    if isinstance(window, numbers.Real):
        window = ("kaiser", window)
    name, *parameters = window if isinstance(window, tuple) and window else (window,)
    if isinstance(name, str) and name.endswith(("_periodic", "_symmetric")):
        name, _, ending = name.rpartition("_")
        is_periodic = ending == "periodic"
    shape = SHAPES.get(_OTHER_NAMES.get(name, name)) if isinstance(name, str) else None
    if shape is None:
        raise ValueError(
            f"window must be one of {', '.join(SHAPES)}, or its values, not {window!r}"
        )
    try:
        inspect.signature(shape).bind(None, *parameters)
    except TypeError as error:
        raise ValueError(f"window {window!r} has the wrong parameters: {error}") from None
    if count < 0 or int(count) != count:
        raise ValueError(f"a window's length must be a whole number from 0 on, not {count}")
    if count <= 1:
        return np.ones(int(count))
    whole = int(count) + is_periodic  # a periodic window leaves out the next period's first sample
    return shape(np.arange(whole) - (whole - 1) / 2, *parameters)[: int(count)]


def steady_state(b: Array, a: Array) -> Array:
    """The state of a filter that has long been fed with ones."""
    size, dtype = max(len(a), len(b)), np.result_type(a, b, np.float64)
    b, a = (np.pad(each.astype(dtype), (0, size - len(each))) / a[0] for each in (b, a))
    if a.sum() == 0:
        raise ValueError("a filter with a pole at 1 has no steady state to start from")
    return np.cumsum((b - a * (b.sum() / a.sum()))[:0:-1])[::-1]


@functools.lru_cache(maxsize=16)
def windowed_low_pass(count: int, cutoff: float, window: Any) -> Array:
    """Taps that add up to 1. `cutoff` is a fraction of the Nyquist frequency."""
    taps = np.sinc(cutoff * (np.arange(count) - (count - 1) / 2))
    taps *= window_values(window, count, is_periodic=False)
    return taps / taps.sum()


def chebyshev_low_pass(order: int, ripple_db: float, cutoff: float) -> Array:
    """Sections of type I, by the bilinear transform. The sharpest resonance comes last."""
    spread = math.asinh(1 / math.sqrt(10 ** (ripple_db / 10) - 1)) / order
    angles = np.pi / (2 * order) * np.arange(1 - order % 2, order, 2)
    analogue = -np.sinh(spread + 1j * angles) * math.tan(math.pi * cutoff / 2)
    poles = (1 + analogue) / (1 - analogue)
    sos = np.array([[1, 2, 1, 1, -2 * pole.real, abs(pole) ** 2] for pole in poles])
    if order % 2:
        sos[0] = 1, 1, 0, 1, -poles[0].real, 0
    sos[:, :3] *= (sos[:, 3:].sum(1) / sos[:, :3].sum(1))[:, None]
    if order % 2 == 0:  # zero frequency lies in a trough of the ripple
        sos[0, :3] *= 10 ** (-ripple_db / 20)
    return sos


def polynomial_fit(count: int, degree: int, derivative: int, places: Array) -> tuple[Array, Array]:
    """Matrices from `count` samples to their best polynomial, and on to its values at `places`."""
    legendre, half = np.polynomial.legendre, max(count - 1, 1) / 2
    fitting = np.linalg.pinv(legendre.legvander(np.arange(count) / half - 1, degree))
    derived = legendre.legder(np.eye(degree + 1), derivative, 1 / half)
    return fitting.T, legendre.legval(places / half - 1, derived)
