"""A batch of matrix products, as both forms of the kernel see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._core.expression import Expression
from ..._core.loops import Axis, count_of, padded
from ..._runtime.instructions import Parameter, Place, inputs, parameters
from ..common import DType, Layout, Work, nest_constants
from ..common.operands import Operand, element_strides, scalar_operands

OUT, A, B = range(3)  # the order of each axis's strides


class Structure(NamedTuple):
    """What the factorisations ask of a product beyond `a @ b`."""

    # With "upper" or "lower", the elements of `out` outside that triangle become undefined.
    triangle: str = ""
    conjugated: int | None = None  # A or B. It must be complex, and of the sums' dtype.
    saves_memory: bool = False  # neither splits the depth nor repacks an input
    # With "upper", b[k, j] is zero for j > k + b_diagonal. A kernel may skip those terms.
    b_diagonal: int | None = None

    def transposed(self) -> "Structure":
        return self._replace(
            triangle={"upper": "lower", "lower": "upper", "": ""}[self.triangle],
            conjugated=None if self.conjugated is None else A + B - self.conjugated,
            b_diagonal=None,
        )


GENERAL = Structure()


class Side(NamedTuple):
    """An input seen as (outer, depth): the rows of a, or the columns of b."""

    dtype: DType
    alignment: int
    outer: int
    outer_stride: int
    depth_stride: int
    batch_strides: tuple[int, ...]


class Windows(NamedTuple):
    """Makes b the columns of a convolution: an element's offset is its pixel's plus its tap's."""

    pixel: tuple[Axis, ...]  # the nest that the columns count
    tap: tuple[Axis, ...]  # the nest that the depth counts

    def constants(self, index_dtype: DType) -> dict[str, int]:
        pixels = nest_constants("pixel", self.pixel, ["b"], index_dtype)
        return pixels | nest_constants("tap", self.tap, ["b"], index_dtype)


@dataclass(frozen=True)
class Product:
    work: Work
    index_dtype: DType
    sum_dtype: DType
    # The sum, the output's old value if `reads_output` or else any extra, scalars -> the output.
    finish: Expression
    reads_output: bool
    dtypes: tuple[DType, ...]  # of out, a and b
    alignments: tuple[int, ...]
    batch: tuple[Axis, ...]
    rows: Axis
    columns: Axis
    depth: Axis
    out_split_stride: int = 0
    padded: tuple[int, ...] = ()  # the inputs that can be read up to a whole vector past each line
    structure: Structure = GENERAL
    windows: Windows | None = None  # only the GPU form reads them
    extra: Layout | None = None  # This is a further matrix, which the epilogue reads.

    @property
    def computed_share(self) -> float:
        """Of the output's elements."""
        if not self.structure.triangle:
            return 1
        rows, columns = self.rows.extent, self.columns.extent
        return 1 - min(rows, columns) ** 2 / (2 * rows * columns)

    @property
    def places(self) -> list[Place]:
        """The inputs of the product's plan: out, a, b, and any extra input."""
        return inputs(4 if self.extra else 3)

    @property
    def scalars(self) -> list[Parameter]:
        """The parameters of the product's plan, which the finish takes."""
        return parameters(len(self.finish.arguments) - 1 - self.reads_output - bool(self.extra))

    @property
    def matrices(self) -> int:
        return count_of(self.batch)

    def side(self, slot: int) -> Side:
        outer = self.rows if slot == A else self.columns
        return Side(
            self.dtypes[slot],
            self.alignments[slot],
            outer.extent,
            outer.strides[slot],
            self.depth.strides[slot],
            tuple(axis.strides[slot] for axis in self.batch),
        )

    def distinct_matrices(self, slot: int) -> tuple[list[Axis], list[int]]:
        """An input's batch without its broadcast axes, and the strides that number its matrices."""
        own = [
            Axis(axis.extent if axis.strides[slot] else 1, (axis.strides[slot],))
            for axis in self.batch
        ]
        numbering = [count_of(own[n + 1 :]) if axis.extent > 1 else 0 for n, axis in enumerate(own)]
        return own, numbering

    def template_parameters(self) -> dict[str, Any]:
        extra = (Operand("extra", "input", self.extra.dtype),) if self.extra else ()
        return {
            "index_dtype": self.index_dtype,
            "sum_dtype": self.sum_dtype,
            "finish": self.finish,
            "reads_output": self.reads_output,
            "triangle": self.structure.triangle,
            "out": Operand("out", "output", self.dtypes[OUT]),
            "extra": extra,
            "scalars": scalar_operands(
                "scalar", self.finish.arguments[1 + self.reads_output + len(extra) :]
            ),
            "batch_rank": len(batch_nest(self.batch, 3)),
        }

    def constants(self, batch: Sequence[Axis]) -> dict[str, int]:
        extra_strides = element_strides(self.extra) if self.extra else (0, 0)
        return nest_constants(
            "batch", batch_nest(batch, 3), ("out", "a", "b"), self.index_dtype
        ) | {
            "rows": self.rows.extent,
            "columns": self.columns.extent,
            "depth": self.depth.extent,
            "a_outer_stride": self.rows.strides[A],
            "a_depth_stride": self.depth.strides[A],
            "b_outer_stride": self.columns.strides[B],
            "b_depth_stride": self.depth.strides[B],
            "out_row_stride": self.rows.strides[OUT],
            "out_column_stride": self.columns.strides[OUT],
            "out_split_stride": self.out_split_stride,
            "extra_row_stride": extra_strides[0],
            "extra_column_stride": extra_strides[1],
        }


def batch_nest(batch: Sequence[Axis], operands: int) -> list[Axis]:
    return padded(batch, operands, (2, 4))
