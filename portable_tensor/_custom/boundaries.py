"""What a read beyond an array's edge gives under `for_each`.

`boundary` pairs an array with a mode, and `folded` takes an index and gives one inside the array.
It uses only ufuncs, so the device and the host fold alike.
"""

from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from .._core import boundaries
from .._core.dtypes import as_scalar
from .._numpy.base import Tensor, require_choice

Mode = Literal["clamp", "wrap", "reflect", "constant"]


class BoundedArray(NamedTuple):
    array: Any
    mode: Mode | None  # None: such a read is an error
    value: Any = 0


def boundary(x: Any, mode: Mode, value: Any = 0) -> BoundedArray:
    """Wrap an argument of `for_each`, so that reads beyond its edge are defined.

    For `a b c`, "clamp" reads `a a | a b c | c c`, "wrap" reads `b c | a b c | a b`, and "reflect"
    reads `c b | a b c | b a`, as `numpy.pad` does. "constant" reads `value`. Writes must be inside.
    """
    if not isinstance(x, Tensor | np.ndarray):
        raise TypeError(f"boundary wraps a tensor or a NumPy array, not {type(x).__name__}")
    require_choice("mode", mode, get_args(Mode))
    if mode != "constant" and x.size == 0:
        raise ValueError(f"shape {x.shape} has no elements to {mode}")
    return BoundedArray(x, mode, as_scalar(value, x.dtype, "value"))


def folded(index: Any, extent: int, mode: Mode | None) -> Any:
    """`index`, an array or a traced value, brought inside by a mode that does so."""
    if mode in (None, "constant"):
        return index
    padding = "edge" if mode == "clamp" else str(mode)
    fold = boundaries.Fold.of(padding, extent)
    return boundaries.folded(lambda name, *xs: getattr(np, name)(*xs), index, padding, fold, True)
