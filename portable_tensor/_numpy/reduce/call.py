"""Runs a reduction over some axes of a tensor."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from numpy.lib.array_utils import normalize_axis_tuple

from ..._core import Casting, DType, Options, current_options, dtypes
from ..._core.expression import Builder, Expression, conversion
from ..._core.host_arrays import require_none_missing
from ..._core.layout import Layout, Shape, shared_axis_order
from ..._engine.operations import Operation, operation_of
from ..._plans.common.operands import cached_plan
from ..._plans.reduce.recipes import Recipe
from ..._runtime.device import Device
from ..._tensor.view import new_layout
from ..base import Tensor, check_output, require_writeable
from ..base.copies import apart_from, as_operand, delivered, through_aligned
from .unrolling import Planned, planned

Axes: TypeAlias = int | Sequence[int] | None


class Reduction(NamedTuple):
    """One call, apart from its tensors."""

    name: str  # "mean", "var", "std", "dot", "vecdot", or the kind of a Recipe
    axes: Shape
    keepdims: bool
    input_dtype: DType  # elements are cast to this,
    state_dtype: DType  # then to this, in which they are combined
    result_dtype: DType
    part_of: str = ""  # the operation that the profile counts this under, if not its own


def prepare(
    name: str, x: Any, axis: Axes, out: Tensor | None, dtype: Any = None
) -> tuple[Tensor, Shape]:
    """The operand, safe to read while `out` is written, and the reduced axes."""
    if out is not None:
        require_writeable(out)
    if out is not None or not isinstance(x, Tensor):
        require_none_missing(x, name)
        x = as_operand(x, out, dtypes.optional(dtype))
    axes = checked_axes(name, x.layout, axis)
    return apart_from(out, x), axes


def checked_axes(name: str, x: Layout, axis: Axes) -> Shape:
    """The reduced axes in ascending order. The elements must be numbers."""
    dtypes.require_numeric(x.dtype, name)
    rank = len(x.shape)
    return tuple(range(rank) if axis is None else sorted(normalize_axis_tuple(axis, rank)))


def finished(name: str, result: Tensor, out: Tensor | None, casting: Casting = "unsafe") -> Tensor:
    """`result`, in any `out`, which is checked first. NumPy's reductions cast to any dtype."""
    check_output(name, out, result.shape, result.dtype, casting)
    return delivered(result, out, casting)


def reduce(
    call: Reduction, inputs: Sequence[Tensor], out: Tensor | None, scalars: Sequence[Any] = ()
) -> Tensor:
    """A second input is the means of "var" and "std", or the other side of a dot product.

    "mean", "var" and "std" take their divisor as a scalar.
    """
    if out is not None:
        if not out.layout.is_aligned:
            return through_aligned(out, lambda target: reduce(call, inputs, target, scalars))
        dtypes.warn_of_lost_imaginary(call.result_dtype, out.dtype)
    device, options = inputs[0].device, current_options()
    out_layout = None if out is None else out.layout
    layouts = [x.layout for x in inputs]
    return plan_of(device, options, call, out_layout, *layouts).record(inputs, scalars, out)


@cached_plan
def plan_of(
    device: Device,
    options: Options,
    call: Reduction,
    out: Layout | None,
    x: Layout,
    *others: Layout,
) -> Planned:
    """What `reduce` records for tensors of these layouts."""
    reduced_shape = tuple(x.shape[axis] for axis in call.axes)
    if 0 in reduced_shape and call.name.endswith(("min", "max")):
        raise ValueError(
            f"{call.name} has no value over the empty axes {call.axes} of shape {x.shape}"
        )
    like = without_axes(x, call.axes, call.keepdims)
    if out is None:
        out = result_like(options, like, call.result_dtype)
    elif out.shape != like.shape:
        raise ValueError(f"{call.name} gives shape {like.shape}, but `out` has shape {out.shape}")
    dtypes.require_numeric(out.dtype, call.name)
    if call.name.endswith("dot"):  # NumPy's other reductions cast to any `out`
        dtypes.require_castable(call.result_dtype, out.dtype, call.name)

    types = [x.dtype, *(other.dtype for other in others)]
    if call.name.startswith("arg"):
        types.append(dtypes.position_dtype(math.prod(reduced_shape)))
    return planned(device, options, _operation(call, out.dtype, *types), (x, *others), x.shape, out)


def without_axes(x: Layout, axes: Shape, keepdims: bool) -> Layout:
    """The first element of `x` along `axes`."""
    if keepdims:
        return x._replace(shape=tuple(1 if axis in axes else n for axis, n in enumerate(x.shape)))
    return x.permuted([axis for axis in range(len(x.shape)) if axis not in axes])


def result_like(options: Options, like: Layout, dtype: DType) -> Layout:
    """The layout of a new result whose axes lie in the order of another's."""
    return new_layout(options, like.shape, dtype, shared_axis_order([like], len(like.shape)))[0]


def reduce_by(operation: Operation, inputs: Sequence[Tensor], *scalars: Any) -> Tensor:
    """A new result of any recipe, with `keepdims`. Aligned inputs broadcast to the first."""
    layouts = [x.layout for x in inputs]
    found = _plan_by(inputs[0].device, current_options(), operation, *layouts)
    return found.record(inputs, scalars)


@cached_plan
def _plan_by(device: Device, options: Options, operation: Operation, *layouts: Layout) -> Planned:
    assert operation.recipe
    like = without_axes(layouts[0], operation.axes, keepdims=True)
    out = result_like(options, like, operation.recipe.finish.result_dtypes[0])
    return planned(device, options, operation, layouts, layouts[0].shape, out)


@cached_plan
def _operation(call: Reduction, out_dtype: DType, *types: DType) -> Operation:
    if call.name.startswith("arg"):
        recipe = _position_recipe(call, types[0], types[1], out_dtype)
    elif call.name in ("dot", "vecdot"):
        recipe = _dot_recipe(call, types[0], types[1], out_dtype)
    else:
        recipe = _value_recipe(call, types[0], out_dtype)
    name = call.part_of or call.name
    return operation_of(name, recipe.element, (), recipe, call.axes, not call.part_of)


def _position_recipe(call: Reduction, dtype: DType, position: DType, out_dtype: DType) -> Recipe:
    element = Builder([dtype, position])
    finish = Builder([call.state_dtype, position])
    return Recipe(
        call.name,
        element.finish(element.cast(0, call.state_dtype), 1),
        finish.finish(finish.cast(1, out_dtype)),
    )


def _value_recipe(call: Reduction, dtype: DType, out_dtype: DType) -> Recipe:
    element = conversion(dtype, call.input_dtype, call.state_dtype)
    if call.name not in ("mean", "var", "std"):
        return Recipe(
            call.name, element, conversion(call.state_dtype, call.result_dtype, out_dtype)
        )
    if call.name != "mean":
        element = _squared_deviation(dtype, call.state_dtype)
    total = element.result_dtypes[0]
    finish = Builder([total, dtypes.real_of(total)])
    value = finish.apply("divide_by_real", 0, 1, dtype=total)
    if call.name == "std":
        value = finish.apply("sqrt", value)
    return Recipe(
        "sum", element, finish.finish(finish.cast(finish.cast(value, call.result_dtype), out_dtype))
    )


def _dot_recipe(call: Reduction, left: DType, right: DType, out_dtype: DType) -> Recipe:
    build = Builder([left, right])
    first, second = (build.cast(value, call.state_dtype) for value in build.arguments)
    first = build.apply("conj", first) if call.name == "vecdot" else first
    element = build.finish(build.apply("multiply", first, second))
    return Recipe("sum", element, conversion(call.state_dtype, call.result_dtype, out_dtype))


def _squared_deviation(dtype: DType, mean_dtype: DType) -> Expression:
    build = Builder([dtype, mean_dtype])
    deviation = build.apply("subtract", build.cast(0, mean_dtype), 1)
    return build.finish(
        build.apply("squared_magnitude", deviation, dtype=dtypes.real_of(mean_dtype))
    )
