"""Short ways for `x[mask]`, which programs repeat with one mask, as in `z[m] = z[m] + c[m]`."""

import weakref
from typing import NamedTuple

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._core.expression import Builder
from ..._core.layout import Layout, memoize
from ..._engine.operations import Operation, operation_of
from ..._runtime import recording
from ..._tensor.storage import Storage
from ..base.expressions import defer
from ..base.tensor import Tensor, new_result
from ..scan.nonzero import flatnonzero

_MOST_KEPT_BYTES = 2**24


class _Kept(NamedTuple):
    storage: weakref.ref[Storage]
    offset: int
    layout: Layout
    stamp: object
    positions: Tensor


_last: _Kept | None = None  # only ever replaced whole


def _forget(_: object) -> None:
    global _last
    _last = None


def positions_of(mask: Tensor) -> Tensor:
    """`flatnonzero(mask)`, to read only. It waits for the count unless it has just seen `mask`."""
    global _last
    last, storage, place = _last, mask.storage, (mask.offset, mask.layout)
    if (
        last
        and not recording.current.get()
        and last[:4] == (weakref.ref(storage), *place, storage.stamp)
    ):
        return last.positions
    last = _last = None
    stamp = storage.stamped()
    positions = flatnonzero(mask)
    if positions.nbytes <= _MOST_KEPT_BYTES and not storage.is_exported:
        _last = _Kept(weakref.ref(storage, _forget), *place, stamp, positions)
    return positions


def is_plain(x: Tensor, mask: object) -> bool:
    """Whether `mask` has a bool for each element of `x`, and those lie in one run."""
    if type(mask) is not Tensor or mask.device is not x.device:
        return False
    own, given = x.layout, mask.layout
    is_mask = given.dtype == dtypes.bool_ and given.shape == own.shape and own.shape != ()
    return is_mask and own.dtype.char not in "?eV" and own.is_aligned and own.is_contiguous()


@memoize
def _gathering(dtype: DType) -> Operation:
    build = Builder([dtype, dtypes.int64])
    value = build.apply("gather", 0, 1, build.test("equal", 1, 1), dtype=dtype)
    return operation_of("take", build.finish(value), (0,))


def masked(x: Tensor, mask: Tensor) -> Tensor:
    """`x[mask]` if `is_plain`. It fuses with the work that follows."""
    positions = positions_of(mask)
    result = new_result(x.device, positions.shape, x.dtype)
    defer(_gathering(x.dtype), (x, positions), result)
    return result
