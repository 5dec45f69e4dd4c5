"""A case of the sweep, and the cross products that cases come from."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..._core import DType, dtypes
from ..._runtime.device import Device

INDEX_DTYPES = (dtypes.int32, dtypes.int64)


@dataclass(frozen=True)
class Case:
    """`check(trial, *arguments)` raises if the device is wrong."""

    family: str
    operation: str
    check: Callable[..., None]
    arguments: tuple[Any, ...]
    index_dtype: DType | None
    is_large: bool  # would take a simulator minutes
    skip: str | None  # why the device cannot run it

    @property
    def id(self) -> str:
        index = [] if self.index_dtype is None else [f"index{8 * self.index_dtype.itemsize}"]
        return "/".join([self.family, self.operation, *map(str, self.arguments), *index])

    def reason_to_skip(self, device: Device) -> str | None:
        is_too_large = self.is_large and device.kind == "simulator"
        return self.skip or ("too large for a simulator" if is_too_large else None)


class Menu:
    """Collects each operation's cases for one device: all of them, or a sample."""

    def __init__(self, device: Device, full: bool) -> None:
        self.device, self.full = device, full
        self.family = ""  # of the cases that are added next
        self.cases: list[Case] = []
        self._turn = 0

    def add(
        self,
        operation: str,
        check: Callable[..., None],
        *arguments: Any,
        index: DType | None = None,
        is_large: bool = False,
        skip: str | None = None,
    ) -> None:
        self.cases.append(Case(self.family, operation, check, arguments, index, is_large, skip))

    def cross(
        self,
        operation: str,
        check: Callable[..., None],
        *choices: Sequence[Any],
        sample: int | tuple[Any, ...] = 1,
        is_large: bool = False,
        quick: Literal["no", "too", "only"] = "no",
    ) -> None:
        """Adds the cross product of `choices` and the index types, or `sample` cases of it.

        The sample takes turns through each list of choices, so that across operations every
        choice comes up. A tuple is instead the arguments of the sample's one case. `quick` says
        whether small cases also run with no index type forced, and so with the quick plans.
        """
        if isinstance(sample, tuple):
            self.add(operation, check, *sample, is_large=is_large)
        rows = list(itertools.product(*choices, INDEX_DTYPES)) if self.full else []
        for _ in range(0 if self.full or isinstance(sample, tuple) else sample):
            self._turn += 1
            picked = (row[self._turn % len(row)] for row in choices)
            rows.append((*picked, INDEX_DTYPES[self._turn % 3 == 0]))
        for *arguments, index in rows:
            if quick != "only":
                self.add(operation, check, *arguments, index=index, is_large=is_large)
            if quick != "no" and not is_large:
                self.add(operation, check, *arguments)
