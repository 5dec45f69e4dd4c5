"""Windows of `M` samples, as in `scipy.signal.windows`.

With `sym` a window is symmetric, for designing filters; without, it is periodic, for spectra.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from .._core import default_float, defined_names, named
from .._numpy.arrays.creation import asarray
from .._numpy.base import Tensor
from .._runtime import selection
from .._runtime.selection import DeviceSpec
from ._design import window_values


def get_window(window: Any, Nx: int, fftbins: bool = True, *, device: DeviceSpec = None) -> Tensor:
    """Return `Nx` samples of a window, which is periodic if `fftbins`.

    `window` is a name, a tuple such as `("tukey", 0.25)`, or the beta of a Kaiser window. A name
    may end in "_periodic" or "_symmetric", which overrides `fftbins`.
    """
    target = selection.device(device)
    return asarray(window_values(window, Nx, bool(fftbins)), default_float(), device=target)


def _without_parameters(name: str, shape: str) -> Callable[..., Tensor]:
    def window(M: int, sym: bool = True, *, device: DeviceSpec = None) -> Tensor:
        return get_window(name, M, not sym, device=device)

    return named(window, name, f"Return a window of `M` samples: {shape}.")


barthann = _without_parameters("barthann", "the sum of a Bartlett and a Hann window, with weights")
bartlett = _without_parameters("bartlett", "a triangle whose ends are zero")
blackman = _without_parameters("blackman", "Blackman's sum of three cosines")
blackmanharris = _without_parameters(
    "blackmanharris", "Harris's sum of four cosines, with the lowest side lobes"
)
bohman = _without_parameters("bohman", "the convolution of two half periods of a cosine")
boxcar = _without_parameters("boxcar", "ones")
cosine = _without_parameters("cosine", "half a period of a cosine")
flattop = _without_parameters(
    "flattop", "the sum of five cosines that measures a tone's amplitude best"
)
hamming = _without_parameters("hamming", "a raised cosine whose ends are 0.08")
hann = _without_parameters("hann", "a raised cosine whose ends are zero")
lanczos = _without_parameters("lanczos", "the main lobe of a sinc")
nuttall = _without_parameters("nuttall", "Nuttall's sum of four cosines")
parzen = _without_parameters("parzen", "a cubic B-spline")
triang = _without_parameters("triang", "a triangle whose ends are above zero")


def exponential(
    M: int,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    *,
    device: DeviceSpec = None,
) -> Tensor:
    """Return a window that falls by e for each `tau` samples from `center`, or from the middle."""
    if sym and center is not None:
        raise ValueError(f"a symmetric window cannot have its center at {center}: pass sym=False")
    return get_window(("exponential", center, tau), M, not sym, device=device)


def gaussian(M: int, std: float, sym: bool = True, *, device: DeviceSpec = None) -> Tensor:
    """Return a Gaussian bell whose standard deviation is `std` samples."""
    return get_window(("gaussian", std), M, not sym, device=device)


def general_cosine(M: int, a: ArrayLike, sym: bool = True, *, device: DeviceSpec = None) -> Tensor:
    """Return the sum of cosines about the middle, with the weight `a[k]` for k periods."""
    return get_window(("general_cosine", a), M, not sym, device=device)


def general_gaussian(
    M: int, p: float, sig: float, sym: bool = True, *, device: DeviceSpec = None
) -> Tensor:
    """Return `exp(-abs(n / sig) ** (2 * p) / 2)`, where n counts from the middle."""
    return get_window(("general_gaussian", p, sig), M, not sym, device=device)


def general_hamming(M: int, alpha: float, sym: bool = True, *, device: DeviceSpec = None) -> Tensor:
    """Return a raised cosine whose mean is `alpha`."""
    return get_window(("general_hamming", alpha), M, not sym, device=device)


def kaiser(M: int, beta: float, sym: bool = True, *, device: DeviceSpec = None) -> Tensor:
    """Return Kaiser's window. A larger `beta` widens the main lobe and lowers the others."""
    return get_window(("kaiser", beta), M, not sym, device=device)


def tukey(M: int, alpha: float = 0.5, sym: bool = True, *, device: DeviceSpec = None) -> Tensor:
    """Return a flat window with cosine tapers, which take the fraction `alpha` of it."""
    return get_window(("tukey", alpha), M, not sym, device=device)


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
