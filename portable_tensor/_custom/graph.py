"""The graph of element-wise work that `for_each` traces."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.dtypes import DType
from .._core.expression import Builder, Expression


@dataclass(eq=False, slots=True)
class Node:
    """An operation on other nodes; or, if it has a `value`, a tensor or a NumPy scalar."""

    dtype: DType
    operation: str = ""
    operands: tuple[Node, ...] = ()
    value: Any = None

    def cast(self, dtype: DType) -> Node:
        return self if dtype == self.dtype else Node(dtype, "cast", (self,))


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
