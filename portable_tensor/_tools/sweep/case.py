"""A case of the sweep, and the cross products that cases come from."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._runtime.device import Device

INDEX_DTYPES = (dtypes.int32, dtypes.int64)


@dataclass(frozen=True)
class Case:
    """`check(trial, *arguments)` raises if the device is wrong."""

    family: str
    operation: str
    check: Callable[..., None]
    arguments: tuple[Any, ...] = ()
    index_dtype: DType | None = None
    is_large: bool = False  # would take a simulator minutes

    @property
    def id(self) -> str:
        index = [] if self.index_dtype is None else [f"index{8 * self.index_dtype.itemsize}"]
        return "/".join([self.family, self.operation, *map(str, self.arguments), *index])

    def reason_to_skip(self, device: Device) -> str | None:
        if self.is_large and device.kind == "simulator":
            return "too large for a simulator"
        return None


class Menu:
    """Gives each operation's cases for one device: all of them, or a sample."""

    def __init__(self, device: Device, full: bool) -> None:
        self.device, self.full = device, full
        self._turn = 0

    def cross(
        self,
        family: str,
        operation: str,
        check: Callable[..., None],
        *choices: Sequence[Any],
        sample: int = 1,
    ) -> Iterator[Case]:
        """The cross product of `choices` and the index types, or `sample` cases of it.

        The sample takes turns through each list of choices, so that across operations every
        choice comes up.
        """
        if self.full:
            for *arguments, index_dtype in itertools.product(*choices, INDEX_DTYPES):
                yield Case(family, operation, check, tuple(arguments), index_dtype)
            return
        for _ in range(sample):
            self._turn += 1
            arguments = [row[self._turn % len(row)] for row in choices]
            index_dtype = INDEX_DTYPES[self._turn % 3 == 0]
            yield Case(family, operation, check, tuple(arguments), index_dtype)
