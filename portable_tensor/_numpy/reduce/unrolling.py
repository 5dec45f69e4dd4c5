"""Records a reduction: over a short axis of a large operand, as an element-wise operation.

`x.sum(1)` of shape (n, 3) is then `x[:, 0] + x[:, 1] + x[:, 2]`, which fuses with the work before
and after it. The choice follows from layouts alone, so fusion changes no bit of the result.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._core import Builder, Layout, Options, Shape, dense_layout, dtypes, loops
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._plans.common.operands import Iota, cached_plan, element_strides
from ..._runtime.device import Device
from ..base import Tensor, recorded

# Longer rows move faster in the vectors of a reduction's own kernel.
MOST_TERMS = 12
# Each count of terms has a kernel of its own, which must not be compiled for a small operand.
_LEAST_OUTPUTS = 2**13
_MOST_AXES = 8


class Slice(NamedTuple):
    """A view of one of a reduction's tensors."""

    tensor: int
    layout: Layout
    shift: int = 0


class Planned(NamedTuple):
    """A reduction of tensors with certain layouts."""

    call: Call | None  # This is None if the result is empty.
    out: Layout
    slices: tuple[Slice, ...] = ()  # If there are any, the call takes these for the tensors.
    constants: tuple[Any, ...] = ()  # The call takes these after the tensors.

    def record(
        self, tensors: Sequence[Tensor], scalars: Sequence[Any] = (), out: Tensor | None = None
    ) -> Tensor:
        """The scalars are those of the recipe's finish."""
        call, layout, slices, constants = self
        if slices:
            tensors = [tensors[n].with_layout(view, shift) for n, view, shift in slices]
        operands = (*tensors, *constants, *scalars)
        return recorded(tensors[0].device, call, operands, layout if out is None else out)


def planned(
    device: Device,
    options: Options,
    operation: Operation,
    layouts: Sequence[Layout],
    shape: Shape,
    out: Layout,
) -> Planned:
    """The reduction of tensors that broadcast to `shape`. `out` may keep the reduced axes."""
    if 0 in out.shape:
        return Planned(None, out)
    if found := unrolled(device, options, operation, layouts, shape, out):
        return found
    assert operation.recipe
    iotas: tuple[Iota, ...] = ()
    if operation.recipe.counts_terms:
        counting = dense_layout(tuple(shape[axis] for axis in operation.axes), dtypes.uint8)
        strides = dict(zip(operation.axes, element_strides(counting)))
        iotas = (Iota(tuple(strides.get(axis, 0) for axis in range(len(shape)))),)
    sources = *layouts, *iotas, *[None] * _finish_scalars(operation)
    return Planned(call_of(operation, sources, out, shape), out, (), iotas)


def unrolled(
    device: Device,
    options: Options,
    operation: Operation,
    layouts: Sequence[Layout],
    shape: Shape,
    out: Layout,
) -> Planned | None:
    """As `planned`, for an element-wise call. This is None if the layouts do not suit one."""
    recipe, axes = operation.recipe, operation.axes
    count = math.prod(shape[axis] for axis in axes)
    if not 0 < count <= MOST_TERMS or out.size < _LEAST_OUTPUTS:
        return None
    assert recipe
    places = list(itertools.product(*(range(shape[axis]) for axis in axes)))
    terms = [
        [Slice(number, *_term(x, shape, axes, place, out)) for number, x in enumerate(layouts)]
        for place in places
    ]
    slices = tuple(dict.fromkeys(itertools.chain(*terms)))
    if not _fits(device, options, [out, *(x.layout.broadcast(out.shape) for x in slices)]):
        return None
    constants: tuple[Any, ...] = ()
    if recipe.counts_terms:
        constants = tuple(map(recipe.state_dtypes[1].type, range(count)))
    elif recipe.is_compensated:  # As in NumPy, a sum of negative zeros is zero.
        constants = recipe.neutral
    folding = _folding(operation, tuple(tuple(map(slices.index, term)) for term in terms))
    sources = *(x.layout for x in slices), *[None] * (len(constants) + _finish_scalars(operation))
    return Planned(call_of(folding, sources, out), out, slices, constants)


def _finish_scalars(operation: Operation) -> int:
    assert operation.recipe
    return len(operation.recipe.finish.arguments) - len(operation.recipe.state_dtypes)


def _term(x: Layout, shape: Shape, axes: Shape, place: Shape, out: Layout) -> tuple[Layout, int]:
    """The elements of `x` at one place of the reduced axes, and the shift to the first of them."""
    strides = x.broadcast(shape).strides
    shift = sum(at * strides[axis] for axis, at in zip(axes, place))
    extents = tuple(n if strides[axis] and axis not in axes else 1 for axis, n in enumerate(shape))
    # With its own strides, an operand that lacks the reduced axes is still read as a whole.
    own = strides[: len(shape) - len(x.shape)] + x.strides
    term = Layout(extents, own, x.dtype, math.gcd(x.alignment, shift))
    if len(out.shape) < len(shape):
        term = term.permuted([axis for axis in range(len(shape)) if axis not in axes])
    return term, shift


def _fits(device: Device, options: Options, layouts: Sequence[Layout]) -> bool:
    """Whether the device is sure to take the arguments of an element-wise kernel on these."""
    axes = loops.merged(loops.axes_of(layouts[0].shape, list(map(element_strides, layouts))), 0)
    width = (options.index_dtype or loops.index_dtype_for(loops.reach_of(axes), None)).itemsize
    rank = 4 if len(axes) <= 4 else _MOST_AXES
    # Each tensor has a buffer, an offset and strides. The loops and scalars take the rest.
    needed = len(layouts) * (16 + width * (rank + 2)) + 3 * width * rank + 192
    return len(axes) <= _MOST_AXES and needed <= device.max_argument_bytes


@cached_plan
def _folding(operation: Operation, terms: tuple[tuple[int, ...], ...]) -> Operation:
    """The operation that combines terms in turn. Each lists the slices that its element takes."""
    recipe = operation.recipe
    assert recipe
    types = {n: dtype for term in terms for n, dtype in zip(term, recipe.element.arguments)}
    build = Builder(types.values())
    state = [build.argument(recipe.state_dtypes[0])] if recipe.is_compensated else []
    for term in terms:
        position = [build.argument(recipe.state_dtypes[1])] if recipe.counts_terms else []
        element = build.inline(recipe.element, [*term, *position])
        combine = recipe.advance or recipe.combine
        state = build.inline(combine, state + element) if state else element
    scalars = [build.argument(dtype) for dtype in recipe.finish.arguments[len(state) :]]
    expression = build.finish(*build.inline(recipe.finish, state + scalars))
    return operation_of(operation.name, expression, is_call=operation.is_call)
