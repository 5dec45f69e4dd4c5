"""The nodes of a graph: all that the scheduler knows of the calls that are launched together.

Nodes have no layouts, offsets or scalars, so the turns of a loop over slices of any length give the
same nodes and share one schedule. A node names its operands by their numbers, which are lower than
its own. Storages are numbered too, and so are shapes: equal shapes have one number.
"""

import enum
from typing import NamedTuple, TypeAlias

from .operations import Operation


class Load(NamedTuple):
    """Elements that a storage held before the graph began."""

    storage: int
    is_whole: bool


class Slice(NamedTuple):
    """Any view of the result of the node `base`, other than the whole result as it is."""

    base: int
    shape: int
    # If its coordinates give those of the base, it can be taken of the base's operands instead.
    is_mapped: bool
    is_shifted: bool  # It does not start at the base's first element.
    repeats: bool  # It has more elements than the base.
    parts: int = 1  # The base has at least so many times its elements. This is at most MOST_PARTS.


MOST_PARTS = 16


class Given(enum.StrEnum):
    """An operand without memory."""

    SCALAR = "scalar"  # Its value is an argument of the launch.
    IOTA = "iota"  # Its value follows from the coordinates, as in `arange`.


class Compute(NamedTuple):
    """An operation. Its result becomes the values of a storage, or of a part if it `is_store`."""

    operation: Operation
    storage: int
    shape: int
    domain: int  # The operands broadcast to this shape.
    is_column_major: bool
    operands: tuple[int, ...]
    is_store: bool = False
    broadcast: tuple[int, ...] = ()  # The operands at these places have far fewer elements.


Node: TypeAlias = Load | Slice | Given | Compute


class Overlap(NamedTuple):
    """Which nodes that read a store's storage are safe from it. Any other may clash with it."""

    store: int
    same: tuple[int, ...]  # These read just the elements that it writes, in the same order.
    apart: tuple[int, ...]  # These read none of them.


class Graph(NamedTuple):
    """All stores go to one storage, and no node reads or writes what an earlier store wrote."""

    nodes: tuple[Node, ...]
    is_live: tuple[bool, ...]  # For each storage, whether anything outside the graph can read it.
    overlaps: tuple[Overlap, ...] = ()  # There is one for each store.
    is_large: bool = False  # A pass over its tensors takes so long that larger kernels pay.
