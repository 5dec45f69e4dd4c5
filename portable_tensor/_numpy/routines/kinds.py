"""Questions about the kind of a tensor or of its elements, and conversions that check them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import variant
from ..._runtime.selection import DeviceSpec
from ..._tensor.view import SCALAR_ACCESS
from .. import families as pt
from ..base import Operand, Tensor, as_operand, as_real, host_steps
from .operands import as_numbers

__all__ = ["asanyarray", "asarray_chkfinite", "common_type", "iscomplex", "iscomplexobj"]
__all__ += ["isfortran", "isneginf", "isposinf", "isreal", "isrealobj", "isscalar"]
__all__ += ["may_share_memory", "min_scalar_type", "real_if_close", "require"]

asanyarray = pt.asarray

_REQUIREMENTS = "C_CONTIGUOUS CONTIGUOUS F_CONTIGUOUS FORTRAN ALIGNED WRITEABLE OWNDATA ENSUREARRAY"


def _stand_in(x: Any) -> Any:
    """For NumPy's questions that a tensor's dtype answers."""
    return np.empty(0, x.dtype) if isinstance(x, Tensor) else x


def iscomplexobj(x: Any, /) -> bool:
    """Return whether the dtype is complex, whatever the values."""
    return np.iscomplexobj(_stand_in(x))


def isrealobj(x: Any, /) -> bool:
    """Return whether the dtype is not complex."""
    return not iscomplexobj(x)


def common_type(*arrays: Any) -> type:
    """Return the float or complex scalar type that holds all the arrays. Integers need float64."""
    return np.common_type(*map(_stand_in, arrays))


def min_scalar_type(x: Any, /) -> np.dtype[Any]:
    """Return the smallest dtype that holds a scalar. With axes, `x` gives its own dtype."""
    return np.min_scalar_type(x.numpy() if isinstance(x, Tensor) and not x.ndim else _stand_in(x))


def isscalar(x: Any, /) -> bool:
    """Return whether `x` is a number, or a tensor that stands for one, such as a sum."""
    return x.access in SCALAR_ACCESS if isinstance(x, Tensor) else np.isscalar(x)


def isfortran(x: Any, /) -> bool:
    """Return whether `x` is contiguous in F order, and not in C order."""
    return x.flags.fnc


def may_share_memory(x1: Any, x2: Any, /, max_work: int = 0) -> bool:
    """Return whether two tensors' spans of memory overlap. `max_work` asks for `shares_memory`."""
    if not (isinstance(x1, Tensor) and isinstance(x2, Tensor) and x1.storage is x2.storage):
        return False
    starts, ends = zip(*([x.offset + at for at in x.layout.byte_range()] for x in (x1, x2)))
    return pt.shares_memory(x1, x2) if max_work else max(starts) < min(ends)


def iscomplex(x: Operand, /) -> Tensor:
    """Return whether each element's imaginary part is not zero."""
    return pt.imag(*as_numbers("iscomplex", x)) != 0


def isreal(x: Operand, /) -> Tensor:
    """Return whether each element's imaginary part is zero."""
    return pt.imag(*as_numbers("isreal", x)) == 0


def _is_infinity(name: str, x: Operand, /, out: Tensor | None = None) -> Tensor:
    x = as_real(name, x, out)
    return pt.equal(x, np.float16(np.inf if name == "isposinf" else -np.inf), out)


isposinf = variant(_is_infinity, "isposinf", "Return whether each element is plus infinity.")
isneginf = variant(_is_infinity, "isneginf", "Return whether each element is minus infinity.")


def real_if_close(x: Operand, /, tol: float = 100) -> Tensor:
    """Return the real parts if all imaginary parts are below `tol`, and else `x`. The call waits.

    Above 1, `tol` counts epsilons of the dtype.
    """
    x = as_operand(x)
    if x.dtype.kind != "c":
        return x
    limit = tol * np.finfo(x.dtype).eps if tol > 1 else tol
    return pt.real(x) if (abs(pt.imag(x)) < limit).all() else x


def asarray_chkfinite(
    x: Any,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: DeviceSpec = None,
) -> Tensor:
    """Return `asarray`, or raise ValueError if there is a NaN or an infinity. The call waits."""
    x = pt.asarray(x, dtype, device=device, order=order)
    if x.dtype.kind in "fc":
        host_steps.require(pt.isfinite(x), "the tensor must not hold infinity or NaN")
    return x


def require(
    x: Any, /, dtype: DTypeLike | None = None, requirements: Iterable[str] | None = None
) -> Tensor:
    """Return `x` as a tensor of `dtype`, copied only if it fails one of the `requirements`.

    Those are "C" or "F" order, "A" for aligned, "W" for writeable, and "O" for owning its memory.
    """
    letters = {key: name[0] for name in _REQUIREMENTS.split() for key in (name, name[0])}
    names = {name.upper() for name in requirements or ()}
    wanted = {letters.get(name) for name in names}
    if None in wanted or {"C", "F"} <= wanted:
        raise ValueError(f"requirements are C or F, and A, W, O and E, not {sorted(names)}")
    order = "F" if "F" in wanted else "C" if "C" in wanted else "K"
    x = pt.asarray(x, dtype, order=order)
    return x if all(x.flags[letter] for letter in "AWO" if letter in wanted) else pt.copy(x, order)
