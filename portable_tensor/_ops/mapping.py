"""Runs an expression at every element of tensors that kernels can use as they are."""

from collections.abc import Sequence
from typing import Any

from .._core.expression import Expression
from .._core.options import current_options
from .._launch.map import plan_map
from .._launch.operands import Position, Source
from .._tensor import Tensor


def run_map(
    operation: str, expression: Expression, outputs: Sequence[Tensor], arguments: Sequence[Any]
) -> None:
    """Each argument is an aligned tensor that broadcasts, a Position, or a NumPy scalar."""
    shape = outputs[0].shape
    tensors, scalars = list(outputs), []
    sources: list[Source] = []
    for argument in arguments:
        if isinstance(argument, Tensor):
            tensors.append(argument)
            sources.append(argument._layout.broadcast(shape))
        elif isinstance(argument, Position):
            sources.append(argument)
        else:
            scalars.append(argument)
            sources.append(None)
    layouts = tuple(out._layout for out in outputs)
    launch = plan_map(
        outputs[0]._device, current_options(), operation, expression, layouts, tuple(sources)
    )
    if launch:
        launch(tensors, scalars)
