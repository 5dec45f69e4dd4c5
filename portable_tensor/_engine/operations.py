"""What the engine can be asked to compute: operations, and calls of them on layouts.

An `Operation` is an expression or a reduction, with its dtypes. A `Call` adds the layouts of the
operands and the output, but no memory, offsets or scalars, so a loop makes the same few calls over
and over. Both are interned, which makes them quick to compare and to use in a cache's key.
"""

import functools
import math
from dataclasses import dataclass

from .._core import loops
from .._core.expression import Expression
from .._core.layout import Layout, Shape
from .._core.loops import Axis
from .._plans.common.operands import Iota, Source
from .._plans.gemm.plan import Scaling
from .._plans.reduce.recipes import Recipe

# IEEE 754 or integer arithmetic fixes these results, so any width of vector gives the same bits.
_ONE_INSTRUCTION = frozenset(
    """add subtract multiply negative positive square conj real imag cast where maximum minimum
    fmax fmin clip equal not_equal less less_equal greater greater_equal logical_and logical_or
    logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_invert bitwise_left_shift
    bitwise_right_shift isnan isinf isfinite floor ceil trunc squared_magnitude
    displacement""".split()  # noqa: SIM905
)
_EXACT_IF_REAL = dict.fromkeys(("divide", "divide_by_real", "reciprocal", "sqrt"), 4)
_EXACT_IF_REAL |= {"gather": 2, "abs": 1}
_COSTLY = 16


@dataclass(frozen=True, eq=False)
class Operation:
    """What a call computes. Get one from `operation_of`, so that equal ones are the same object.

    A reduction's operands are the arguments of its element, and then the scalars of its finish.
    """

    name: str
    expression: Expression  # It has one result, or is the element of `recipe`.
    tables: tuple[int, ...] = ()  # The expression addresses these operands itself.
    recipe: Recipe | None = None  # Only a reduction has one.
    axes: Shape = ()  # These are reduced.
    is_call: bool = True  # A profile counts no call for a further part of the operation `name`.
    product: Scaling | None = None  # A product of two matrices has both of them as tables.

    @property
    def is_tiled(self) -> bool:
        """Whether a product's own kernel runs it. Its epilogue has one output and one input."""
        return self.product is not None and bool(self.tables)

    @functools.cached_property
    def _costs(self) -> list[int]:
        dtypes = self.expression.dtypes
        return [
            1
            if step.operation in _ONE_INSTRUCTION
            else _COSTLY
            if dtypes[step.operands[0]].kind == "c"
            else _EXACT_IF_REAL.get(step.operation, _COSTLY)
            for step in self.expression.steps
        ]

    @property
    def cost(self) -> int:
        """The rough cost of one element, in additions."""
        return sum(self._costs)

    @property
    def is_exact(self) -> bool:
        """Whether every width of vector gives the same bits, so that any kernel may compute it."""
        return _COSTLY not in self._costs


operation_of = functools.lru_cache(maxsize=2**12)(Operation)


# With more axes than this a kernel may be refused, and that error belongs at the calling line.
_MOST_DEFERRED_AXES = 6
# A write is interleaved if it is large, and leaves gaps within each line of the cache.
_LEAST_INTERLEAVED, _LINE_BYTES = 2**12, 128
# From this many elements on, a kernel takes longer than its statement takes in Python.
_LEAST_LARGE = 2**20


class Call:
    """An operation on layouts. Get one from `call_of`. The output is not empty.

    sources: for each operand, its layout if it is a tensor; else an Iota, or None for a scalar.
    domain: the shape that the operands broadcast to. For a reduction it has the reduced axes.
    """

    def __init__(
        self,
        operation: Operation,
        sources: tuple[Source, ...],
        out: Layout,
        domain: Shape | None = None,
    ) -> None:
        self.operation, self.sources, self.out = operation, sources, out
        self.tensors = [x for x in sources if isinstance(x, Layout)]
        self.domain = out.shape if domain is None else domain
        self.nbytes = out.byte_range()[1]  # This is what a new output takes.
        self.gives_integers = out.dtype.kind in "iu"
        self.is_large = math.prod(self.domain) >= _LEAST_LARGE
        self.is_eager = len(self.domain) > _MOST_DEFERRED_AXES and self._has_many_loops()
        self.is_interleaved = out.size >= _LEAST_INTERLEAVED and (
            out.dtype.itemsize
            < min(abs(step) for step, extent in zip(out.strides, out.shape) if extent > 1)
            <= _LINE_BYTES
        )

    def _has_many_loops(self) -> bool:
        """Whether too many axes remain once those that all operands cross evenly are merged."""
        operation, domain = self.operation, self.domain
        if operation.tables or Iota in map(type, self.sources):
            return True
        strides = [x.broadcast(domain).strides for x in self.tensors]
        axes = loops.axes_of(domain, strides)
        kept = [axis for axis in range(len(domain)) if axis not in operation.axes]
        out = self.out if len(self.out.shape) == len(kept) else self.out.permuted(kept)
        outer = [Axis(axes[n].extent, (x, *axes[n].strides)) for n, x in zip(kept, out.strides)]
        inner = [axes[axis] for axis in operation.axes]
        return len(loops.merged(outer, 0) + loops.merged(inner, 0)) > _MOST_DEFERRED_AXES


call_of = functools.lru_cache(maxsize=2**13)(Call)
