"""Runs an expression at every element of tensors that kernels can use as they are."""

from collections.abc import Sequence
from typing import Any

from ..._core import Expression, Layout, current_options
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._engine.recorder import recorder_of
from ..._plans.common.operands import Iota, Source
from ..._plans.map.plan import plan_map
from ..._runtime.device import Device
from ..._tensor.taping import is_tracked
from ..._tensor.view import Access
from .tensor import Tensor, promise


def split_arguments(arguments: Sequence[Any]) -> tuple[tuple[Source, ...], list[Tensor], list[Any]]:
    """What a plan knows of each argument, and the tensors and scalars that its launch takes."""
    sources: list[Source] = []
    tensors, scalars = [], []
    for x in arguments:
        if isinstance(x, Tensor):
            sources.append(x.layout)
            tensors.append(x)
        elif isinstance(x, Iota):
            sources.append(x)
        else:
            sources.append(None)
            scalars.append(x)
    return tuple(sources), tensors, scalars


def defer(operation: Operation, operands: Sequence[Any], out: Tensor) -> None:
    """Record `out = operation(*operands)`."""
    if 0 not in out.layout.shape:
        call = call_of(operation, split_arguments(operands)[0], out.layout)
        recorded(out.device, call, operands, out)


def recorded(
    device: Device, call: Call | None, operands: Sequence[Any], out: Tensor | Layout
) -> Tensor:
    """`out`, or a new result of that layout, with `call` recorded unless the result is empty."""
    for x in operands:
        # One that arrived without room is uploaded now. That may flush, which no call can span.
        if type(x) is not Tensor and isinstance(x, Tensor):
            x.view()
    if isinstance(out, Tensor):
        if call:
            recorder_of(device).write(current_options(), call, operands, out)
        return out
    if not call:
        return promise(device, out, 0)
    access: Access = "write" if out.shape else "scalar"
    return recorder_of(device).compute(current_options(), call, operands, Tensor, access)


def run_map(
    operation: str, expression: Expression, outputs: Sequence[Tensor], arguments: Sequence[Any]
) -> None:
    """Each argument is an aligned tensor that broadcasts, an Iota, or a NumPy scalar."""
    if len(outputs) == 1 or is_tracked(arguments):
        for out, result in zip(outputs, expression.results):
            defer(operation_of(operation, expression._replace(results=(result,))), arguments, out)
        return
    sources, tensors, scalars = split_arguments(arguments)
    layouts, shape = tuple([out.layout for out in outputs]), outputs[0].shape
    sources = tuple([x.broadcast(shape) if isinstance(x, Layout) else x for x in sources])
    device = outputs[0].device
    if launch := plan_map(device, current_options(), operation, expression, layouts, sources):
        launch((*outputs, *tensors), scalars)
