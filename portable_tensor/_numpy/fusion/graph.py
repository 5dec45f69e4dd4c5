"""The graph of element-wise work that a fused function has asked for, but not yet run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.dtypes import DType, int64
from ..._core.expression import Builder, Expression
from ..._core.options import current_options
from ..base.tensor import Tensor

# Keeps a kernel quick to compile.
_MOST_NODES = 200


@dataclass(eq=False, slots=True, weakref_slot=True)
class Node:
    """An operation on other nodes; or, once `value` is set, a tensor or a NumPy scalar."""

    dtype: DType
    operation: str = ""
    operands: tuple[Node, ...] = ()
    value: Any = None

    def cast(self, dtype: DType) -> Node:
        return self if dtype == self.dtype else Node(dtype, "cast", (self,))

    def settle(self, value: Tensor) -> None:
        self.value, self.operands = value, ()


def in_order(roots: Iterable[Node]) -> list[Node]:
    """Every node that `roots` need, each after its operands."""
    seen: dict[Node, None] = {}
    # Not recursive: the loop that `for_each` unrolls may be deeper than Python's stack.
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, is_ready = stack.pop()
        if is_ready or not node.operands:
            seen[node] = None
        elif node not in seen:
            stack.append((node, True))
            stack += [(operand, False) for operand in reversed(node.operands)]
    return list(seen)


def are_alike(first: Node, second: Node) -> bool:
    """Whether two nodes compute the same from the same."""
    numbers: dict[Node, int] = {}
    known: dict[Any, int] = {}
    for node in in_order([first, second]):
        value = node.value.tobytes() if isinstance(node.value, np.generic) else node.value
        key = node.dtype, node.operation, value, *(numbers[each] for each in node.operands)
        numbers[node] = known.setdefault(key, len(known))
    return numbers[first] == numbers[second]


def tensors_of(root: Node) -> list[Tensor]:
    return [node.value for node in in_order([root]) if isinstance(node.value, Tensor)]


def fits_one_kernel(roots: Sequence[Node], like: Tensor) -> bool:
    """Whether the arguments stay within the device's limit, in any kernel shaped as `like`."""
    nodes = in_order(roots)
    tensors = [node.value for node in nodes if isinstance(node.value, Tensor)]
    scalars = sum(node.value is not None for node in nodes) - len(tensors)
    forced = current_options().index_dtype
    largest = max([like.size, *(x._buffer.size for x in tensors if x._buffer is not None)])
    index_bytes = 8 if largest >= 2**30 or (forced is not None and forced == int64) else 4
    axes = 2 * max(like.ndim, 2) + 2  # nests are padded, and a reduction has two
    per_tensor = 16 + index_bytes * (axes + 2)
    needed = (
        (len(tensors) + len(roots) + 2) * per_tensor + 16 * scalars + 3 * index_bytes * (axes + 4)
    )
    return len(nodes) <= _MOST_NODES and needed <= like.device._max_argument_bytes


def lowered(roots: Sequence[Node]) -> tuple[Expression, list[Any]]:
    """The expression of `roots`, and its arguments."""
    nodes = in_order(roots)
    leaves = [node for node in nodes if node.value is not None]
    build = Builder(leaf.dtype for leaf in leaves)
    numbers = dict(zip(leaves, build.arguments))
    for node in nodes:
        if node.value is None:
            operands = [numbers[operand] for operand in node.operands]
            numbers[node] = build.apply(node.operation, *operands, dtype=node.dtype)
    return build.finish(*(numbers[root] for root in roots)), [leaf.value for leaf in leaves]
