"""The Array API standard's inspection namespace."""

from typing import Any

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._core.layout import MAX_RANK
from ..._core.promotion import implied_dtype
from ..._runtime import selection
from ..._runtime.device import Device
from ..._runtime.selection import DeviceSpec
from .type_info import isdtype


class __array_namespace_info__:
    """What this library and its devices offer, in the Array API standard's terms."""

    def capabilities(self) -> dict[str, Any]:
        """Return which of the standard's optional parts there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """Return the current device."""
        return selection.device()

    def devices(self) -> tuple[Device, ...]:
        """Return every usable device, best first."""
        return selection.devices()

    def default_dtypes(self, *, device: DeviceSpec = None) -> dict[str, DType]:
        """Return the dtypes that Python's numbers and indices get on `device`."""
        selection.device(device)  # all are alike, but a wrong name is an error
        return {
            "real floating": implied_dtype(dtypes.float64),
            "complex floating": implied_dtype(dtypes.complex128),
            "integral": dtypes.int64,
            "indexing": dtypes.int64,
        }

    def dtypes(
        self, *, device: DeviceSpec = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Return the standard's dtypes of `kind` on any device. float16 is not one of them."""
        selection.device(device)
        return {
            dtype.name: dtype
            for dtype in dtypes.NUMERIC
            if dtype != dtypes.float16 and (kind is None or isdtype(dtype, kind))
        }
