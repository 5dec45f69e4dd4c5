"""Lets `pt.fuse`, which lies above the operations, hear of them while its function runs."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Protocol

from .dtypes import DType


class Trace(Protocol):
    def apply(self, name: str, operands: Sequence[Any], out: Any, power: str) -> Any:
        """The result of an element-wise operation, or None to have it run at once."""

    def cast(self, x: Any, dtype: DType) -> Any:
        """`x` as `dtype`, or None to have it converted at once."""

    def before_write(self, buffer: Any) -> None:
        """Compute whatever still needs the present values in `buffer`."""


active_trace: ContextVar[Trace | None] = ContextVar("trace", default=None)
current_trace = active_trace.get
