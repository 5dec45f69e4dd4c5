"""A place in a device's memory, which is all that a launch needs to know of an operand.

A launch asks each operand for `buffer` if it may write it, and for `buffer_to_read` otherwise. It
calls `mark_written` once a write is enqueued. So a tensor hears of every access, although the
runtime knows nothing of tensors.
"""

from ..commands import Buffer


class Region:
    """A buffer and a byte offset. A tensor is one, and launches deferred work when it is asked."""

    __slots__ = ("buffer", "offset")

    def __init__(self, buffer: Buffer, offset: int = 0) -> None:
        self.buffer, self.offset = buffer, offset

    @property
    def buffer_to_read(self) -> Buffer:
        """The buffer, for a launch or a transfer that does not write it."""
        return self.buffer

    def mark_written(self) -> None:
        """Call this once a write is enqueued. A signal handler may have read the old values."""


class Constant(Region):
    """A plan's own table, which nothing writes again. So a replay may go on reading it."""

    __slots__ = ()
