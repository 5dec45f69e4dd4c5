"""A place in a device's memory."""

from ..commands import Buffer


class Region:
    """A buffer and a byte offset: all that a launch needs of an operand. A tensor is one."""

    __slots__ = ("buffer", "offset")

    def __init__(self, buffer: Buffer, offset: int = 0) -> None:
        self.buffer, self.offset = buffer, offset


class Constant(Region):
    """A plan's own table, which nothing writes again. So a replay may go on reading it."""

    __slots__ = ()
