"""Traces a function that branches, with one call for each path through it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.dtypes import DType, bool_
from .._core.promotion import result_dtype
from .._runtime.device import Device
from .graph import Node
from .traced import Space, Traced

_MOST_PATHS = 64


class Paths(Space):
    """Each path's last result says whether NumPy would refuse a power of integers on it."""

    name = "vectorize"

    def __init__(self, device: Device) -> None:
        super().__init__(device, ())
        self.has_powers = False
        self._constants: dict[tuple[DType, bytes], Node] = {}
        self._choices: list[bool] = []  # at each branch of the present path
        self._met = 0  # how many of those the present call has passed
        self._held: list[Node] = []  # the conditions that it took to hold
        # Those and the results, for each path. An element takes the first whose conditions hold.
        self._paths: list[tuple[list[Node], tuple[Any, ...]]] = []

    def node(self, value: Any, dtype: DType) -> Node:
        """Each path meets the constants anew, and each new node would take a kernel argument."""
        node = super().node(value, dtype)
        if not isinstance(node.value, np.generic):
            return node
        return self._constants.setdefault((dtype, node.value.tobytes()), node)

    def branch(self, condition: Node) -> bool:
        if self._met == len(self._choices):
            self._choices.append(True)
        if len(self._paths) + sum(self._choices) >= _MOST_PATHS:  # each True leaves a path open
            raise ValueError(
                f"vectorize follows at most {_MOST_PATHS} paths through a function, so values "
                "cannot decide how long a loop runs: write such a loop in a `pt.Kernel`"
            )
        choice = self._choices[self._met]
        self._met += 1
        if choice:
            self._held.append(condition)
        return choice

    def follow(self, run: Callable[[], tuple[Any, ...]]) -> None:
        while True:
            self._met, self._held, self.negative_powers = 0, [], []
            results = run()
            self.has_powers |= bool(self.negative_powers)
            is_refused = functools.reduce(np.logical_or, self.negative_powers or [False])
            self._paths.append((self._held, (*results, is_refused)))
            while self._choices and not self._choices[-1]:
                self._choices.pop()
            if not self._choices:
                return
            self._choices[-1] = False

    def merged(self, place: int, dtype: DType | None) -> Node:
        """Result number `place`, from whichever path an element takes."""
        values = [results[place] for _, results in self._paths]
        for value in values:
            if not isinstance(value, Traced | int | float | complex | np.number | np.bool_):
                raise TypeError(f"vectorize needs numbers as results, not {type(value).__name__}")
        if dtype is None:
            dtype = result_dtype(*values)
        result = self.node(values[-1], dtype)
        for (conditions, _), value in zip(self._paths[-2::-1], values[-2::-1]):
            holds = functools.reduce(lambda *pair: Node(bool_, "logical_and", pair), conditions)
            result = Node(dtype, "where", (holds, self.node(value, dtype), result))
        return result
