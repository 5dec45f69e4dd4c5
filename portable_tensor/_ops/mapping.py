"""Runs an expression at every element of tensors that kernels can use as they are."""

from collections.abc import Sequence
from typing import Any

from .._core.expression import Expression
from .._core.layout import Layout
from .._core.options import current_options
from .._launch.map import plan_map
from .._launch.operands import Position, Source
from .._tensor import Tensor


def split_arguments(arguments: Sequence[Any]) -> tuple[tuple[Source, ...], list[Tensor], list[Any]]:
    """What a plan knows of each argument, and the tensors and scalars that its launch takes."""
    sources = tuple(
        x._layout if isinstance(x, Tensor) else x if isinstance(x, Position) else None
        for x in arguments
    )
    tensors = [x for x in arguments if isinstance(x, Tensor)]
    return sources, tensors, [x for x, source in zip(arguments, sources) if source is None]


def run_map(
    operation: str, expression: Expression, outputs: Sequence[Tensor], arguments: Sequence[Any]
) -> None:
    """Each argument is an aligned tensor that broadcasts, a Position, or a NumPy scalar."""
    sources, tensors, scalars = split_arguments(arguments)
    sources = tuple(x.broadcast(outputs[0].shape) if isinstance(x, Layout) else x for x in sources)
    layouts = tuple(out._layout for out in outputs)
    device = outputs[0]._device
    if launch := plan_map(device, current_options(), operation, expression, layouts, sources):
        launch((*outputs, *tensors), scalars)
