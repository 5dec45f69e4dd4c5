"""A blocked algorithm as a program whose launches work on parts of one workspace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._core import dtypes, loops
from ..._core.layout import alignment_of, dense_layout
from ..._core.loops import round_up
from ..._runtime.commands import Buffer
from ..._runtime.instructions import Instruction, Place, Plan, input_place
from ..._runtime.memory.region import Region
from ..._runtime.programs.program import Program
from ..common import Device, DType, Launch, Layout, Options, Shape, Work

WORKSPACE = 0  # the caller's tensors take the slots after it
_NO_FAILURE = 2**31 - 1
_LINE_BYTES = 64
STATUS = input_place(WORKSPACE)


class Block(NamedTuple):
    """A batch of matrices in one of a factorisation's buffers."""

    place: Place
    layout: Layout

    @property
    def rows(self) -> int:
        return self.layout.shape[-2]

    @property
    def columns(self) -> int:
        return self.layout.shape[-1]

    @property
    def transposed(self) -> "Block":
        rank = len(self.layout.shape)
        return Block(self.place, self.layout.permuted([*range(rank - 2), rank - 1, rank - 2]))

    def stride(self, axis: int) -> int:
        """In elements."""
        return self.layout.strides[axis] // self.layout.dtype.itemsize

    def __call__(self, rows: slice, columns: slice) -> "Block":
        """The part that `x[..., rows, columns]` would give."""
        (*shape, _, _), (*strides, _, _), dtype, alignment = self.layout
        shift = 0
        for part, extent, stride in zip(
            (rows, columns), self.layout.shape[-2:], self.layout.strides[-2:]
        ):
            kept = range(extent)[part]
            shift += kept.start * stride
            shape.append(len(kept))
            strides.append(kept.step * stride)
        offset = self.place.offset + shift
        is_own = self.place.buffer == WORKSPACE
        alignment = alignment_of(offset) if is_own else math.gcd(alignment, shift)
        layout = Layout(tuple(shape), tuple(strides), dtype, alignment)
        return Block(self.place.shifted(shift), layout)

    def spread(self, batch: Shape) -> "Block":
        """With the one batch axis split into `batch`."""
        numbering = dense_layout(batch, dtypes.uint8).strides
        strides = (*(n * self.layout.strides[0] for n in numbering), *self.layout.strides[1:])
        shape = (*batch, self.rows, self.columns)
        return Block(self.place, self.layout._replace(shape=shape, strides=strides))


class Failure(NamedTuple):
    matrix: int  # counted through the batch in C order
    position: int


@dataclass(frozen=True)
class Factorisation:
    """A program whose first input is a workspace, which starts with the status."""

    device: Device
    order: int
    workspace_bytes: int
    program: Program

    def enqueue(self, *tensors: Region) -> Buffer:
        """Queue every launch, and return the workspace."""
        workspace = Region(self.device.memory.allocate(self.workspace_bytes))
        self.program((workspace, *tensors))
        return workspace.buffer

    def run(self, *tensors: Region) -> Failure | None:
        """Also wait for the status, and return the earliest failure."""
        status = np.empty(1, np.int32)
        self.device.commands.read(self.enqueue(*tensors), STATUS.offset, status.view(np.uint8))
        return None if status[0] == _NO_FAILURE else Failure(*divmod(int(status[0]), self.order))


class Planner:
    """Collects the launches and the workspace for `matrices` matrices of size `order`."""

    def __init__(
        self,
        device: Device,
        options: Options,
        operation: str,
        dtype: DType,
        matrices: int,
        order: int,
    ) -> None:
        if matrices * order >= _NO_FAILURE:
            raise ValueError(f"{operation} takes fewer than 2^31 rows in all: split the batch")
        self.device, self.options, self.operation = device, options, operation
        self.dtype, self.matrices, self.order = dtype, matrices, order
        settings = device.settings.factor
        self.is_cpu = settings.form == "cpu" or settings.group_size == 1
        self.held_bytes = device.settings.held_bytes(settings, dtype)
        self.tall_rows = min(settings.group_size, 256)  # of the triangles that rows.cl.mako takes
        self._workspace_bytes = _LINE_BYTES  # the status
        self._instructions: list[Instruction] = []

    def reserve(self, nbytes: int) -> Place:
        place = STATUS.shifted(self._workspace_bytes)
        self._workspace_bytes += round_up(nbytes, _LINE_BYTES)
        return place

    def row_major(self, rows: int, columns: int) -> Block:
        """New matrices. Long rows start on cache lines, at a pitch that uses many cache sets."""
        pitch = columns * self.dtype.itemsize
        if columns >= 128:
            pitch = round_up(pitch, _LINE_BYTES)
            pitch += _LINE_BYTES * (pitch % (8 * _LINE_BYTES) == 0)
        strides = (rows * pitch, pitch, self.dtype.itemsize)
        layout = Layout((self.matrices, rows, columns), strides, self.dtype)
        return Block(self.reserve(self.matrices * rows * pitch), layout)

    def index_dtype(self, *blocks: Block) -> DType:
        spans = [block.layout.byte_range() for block in blocks]
        reach = max((end - start) // self.dtype.itemsize for start, end in spans)
        return loops.index_dtype_for(reach, self.options.index_dtype)

    def add(self, plan: Plan, places: Sequence[Place], *scalars: Any) -> None:
        self._instructions += plan.applied_to(places, scalars)

    def launch(
        self,
        template: str,
        parameters: dict[str, Any],
        groups: int,
        places: Sequence[Place],
        constants: dict[str, int],
        effort: int,
    ) -> None:
        """Add a kernel of this family, which takes about `effort` operations for each matrix.

        Without `group_size`, its groups have one item.
        """
        name = f"factorisations/{template}"
        kernel = self.device.compiler.kernel(name, dtype=self.dtype, **parameters)
        work = Work(
            self.operation, name, is_call=not self._instructions, effort=self.matrices * effort
        )
        constants = constants | {"order": self.order}
        self.add(Launch(kernel, groups, parameters.get("group_size", 1), constants, work), places)

    def finish(self) -> Factorisation:
        program = Program(self._instructions)
        return Factorisation(self.device, self.order, self._workspace_bytes, program)
