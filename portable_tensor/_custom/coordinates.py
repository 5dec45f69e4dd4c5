"""`pt.for_each`, which runs a function at every coordinate of a shape.

It takes the function and its arrays, traces it, and launches the result as one element-wise kernel.
Every read sees the values from before the call, so an input that the kernel overwrites is copied.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import Layout, Shape, ShapeLike, as_shape, current_options, dtypes
from .._core.expression import Expression
from .._core.host_arrays import require_plain
from .._numpy.arrays.creation import zeros
from .._numpy.base import Tensor, new_tensor, on_every_call
from .._numpy.base.apply import NEGATIVE_POWER
from .._numpy.base.checks import common_device, is_same_view, require_writeable, shares_memory
from .._numpy.base.copies import aligned, as_tensor, assign, copy
from .._plans.common.operands import Iota, Table
from .._plans.map.plan import plan_map
from .._runtime.device import Device
from .accesses import FLAG, Accesses, IndexedAccess, StridedAccess, WriteSite
from .boundaries import BoundedArray
from .collisions import accumulate, collide
from .on_host import run_on_host
from .stand_ins import trace
from .traced import Tracer
from .updates import collision


class _LoopBody(NamedTuple):
    expression: Expression
    stores: tuple[StridedAccess, ...]
    arguments: list[Any]  # strided accesses, pointers, positions and NumPy scalars
    targets: Sequence[WriteSite]  # their nodes are the expression's further results
    check: "_LoopBody | None" = None  # gives the writes that must not collide

    @property
    def written(self) -> list[StridedAccess | IndexedAccess]:
        return [
            *self.stores,
            *(x for x in self.arguments if isinstance(x, IndexedAccess) and x.is_written),
        ]


def for_each(shape: ShapeLike, function: Callable[..., object], /, *arguments: Any) -> None:
    """Run `function(index, *arguments)` at every coordinate of `shape`, as one kernel.

    `index` is a tuple of coordinates. The function reads and writes single elements of the tensors
    among `arguments`, and computes with operators and NumPy's ufuncs; `np.where` takes the place
    of `if`. Reads see the values from before the call, except what that coordinate has itself
    written. An index outside `0 <= i < n` raises IndexError, unless `pt.boundary` defines the read.

    When several coordinates write one element, `+=`, `-=`, `*=`, maximum and minimum accumulate.
    Otherwise one of them wins; or, if the function also reads that array, it raises ValueError.

    If the arrays are NumPy's, the same function runs on the host. Beside tensors, they are
    uploaded, and can only be read.
    """
    shape = as_shape(shape)
    given = [BoundedArray(x, None) if isinstance(x, Tensor | np.ndarray) else x for x in arguments]
    arrays = [x.array for x in given if isinstance(x, BoundedArray)]
    if not arrays:
        raise TypeError("for_each needs a tensor or a NumPy array among its arguments")
    for array in arrays:
        dtypes.require_numeric(array.dtype, "for_each")
        require_plain(array)
    name = getattr(function, "__name__", "for_each")
    if any(isinstance(array, Tensor) for array in arrays):
        device = common_device(arrays)
        if 0 not in shape:
            _run_on_device(name, device, shape, function, given)
    elif 0 not in shape:
        run_on_host(name, shape, function, given)


def _run_on_device(
    name: str, device: Device, shape: Shape, function: Callable[..., object], given: Sequence[Any]
) -> None:
    tensors: list[Tensor] = []
    described = []  # with each array replaced by its slot in `tensors`
    for x in given:
        if isinstance(x, BoundedArray):
            tensor = x.array if isinstance(x.array, Tensor) else as_tensor(x.array, device)
            same = (
                n
                for n, other in enumerate(tensors)
                if is_same_view(tensor, other) and tensor.dtype == other.dtype
            )
            if (slot := next(same, len(tensors))) == len(tensors):
                tensors.append(tensor)
            x = x._replace(array=slot)
        described.append(x)
    usable = [aligned(tensor) for tensor in tensors]
    layouts = tuple(x.layout for x in usable)
    roots = function, *((..., *x) if isinstance(x, BoundedArray) else (x,) for x in described)
    body = trace(
        "for_each", roots, lambda: _traced(shape, function, described, layouts), (shape, layouts)
    )

    written = {target.slot for target in (*body.written, *body.targets)} - {FLAG}
    for x, place in zip(given, described):
        if isinstance(x, BoundedArray) and place.array in written:
            require_writeable(x.array)
    if not written:
        return
    run = functools.partial(_run_body, name, shape, body)
    try:
        if body.check or body.targets or IndexedAccess(FLAG, True) in body.written:
            on_every_call(run, *usable)
        else:
            run(*usable)
    finally:  # the accesses other than one out of range take place
        for slot in written:
            if usable[slot] is not tensors[slot]:
                assign(tensors[slot], usable[slot])


def _run_body(name: str, shape: Shape, body: "_LoopBody", *tensors: Tensor) -> None:
    usable = list(tensors)
    if body.check:
        places, _ = _launch(name, shape, body.check, usable)
        if collide(shape, usable, body.check.targets, places):
            raise collision(name)
    terms, flags = _launch(name, shape, body, usable)
    is_out_of_range, has_negative_power = (False, False) if flags is None else flags.tolist()
    if has_negative_power:
        raise ValueError(f"for_each: {NEGATIVE_POWER}, so what {name} has written is undefined")
    accumulate(shape, usable, body.targets, terms, is_out_of_range)
    if is_out_of_range:
        raise IndexError(
            f"for_each: {name} computed an index that is out of bounds. That access was left out, "
            "and the others have taken place"
        )


def _traced(
    shape: Shape,
    function: Callable[..., object],
    described: Sequence[Any],
    layouts: tuple[Layout, ...],
) -> _LoopBody:
    tracer = Tracer(shape)
    accesses = Accesses(tracer, layouts)
    stand_ins = [accesses.stand_in(x) if isinstance(x, BoundedArray) else x for x in described]
    function(tracer.coordinates(), *stand_ins)
    accumulated, checked = accesses.colliding_writes()
    stores, scatters = accesses.results()
    body = _lowered(tracer, stores, accumulated, scatters)
    return body._replace(check=_lowered(tracer, [], checked, [])) if checked else body


def _lowered(
    tracer: Tracer,
    stores: Sequence[tuple[StridedAccess, int]],
    targets: Sequence[WriteSite],
    scatters: Sequence[int],
) -> _LoopBody:
    results = [node for _, node in stores] + [node for each in targets for node in each.nodes]
    expression, arguments = tracer.lowered(results, scatters)
    return _LoopBody(expression, tuple(view for view, _ in stores), arguments, targets)


def _strided_copy(x: Tensor) -> Tensor:
    """A copy with the same strides, so that a body's offsets hold for it."""
    low, high = x.layout.byte_range()
    span = x.with_layout(Layout(((high - low) // x.itemsize,), (x.itemsize,), x.dtype), low)
    return copy(span).with_layout(x.layout, -low)


def _launch(
    name: str, shape: Shape, body: _LoopBody, tensors: list[Tensor]
) -> tuple[list[Tensor], Tensor | None]:
    """Gives the values of the targets' nodes, and the flags if the kernel has any."""
    device, written = tensors[0].device, body.written
    flag = zeros(2, dtypes.int32, device=device) if IndexedAccess(FLAG, True) in written else None
    live: list[Any] = [*tensors, flag]
    copies: dict[int, Tensor] = {}

    def bound(source: StridedAccess | IndexedAccess, is_read: bool) -> Tensor:
        x = live[source.slot]
        # Reading just the element that this coordinate overwrites is safe.
        if is_read and any(
            target != source and shares_memory(x, live[target.slot]) for target in written
        ):
            if source.slot not in copies:
                copies[source.slot] = _strided_copy(x)
            x = copies[source.slot]
        return (
            x.with_layout(source.layout, source.shift) if isinstance(source, StridedAccess) else x
        )

    outputs = [bound(view, False) for view in body.stores]
    further = body.expression.result_dtypes[len(outputs) :]
    outputs += [new_tensor(device, shape, dtype) for dtype in further]
    sources: list[Any] = []
    inputs, scalars = [], []
    for argument in body.arguments:
        if isinstance(argument, StridedAccess):
            inputs.append(bound(argument, True))
            sources.append(inputs[-1].layout)
        elif isinstance(argument, IndexedAccess):
            inputs.append(bound(argument, not argument.is_written))
            sources.append(Table(argument.is_written))
        else:
            sources.append(argument if isinstance(argument, Iota) else None)
            scalars += [] if isinstance(argument, Iota) else [argument]
    if outputs or written:
        layouts, options = tuple(x.layout for x in outputs), current_options()
        launch = plan_map(
            device, options, name, body.expression, layouts, tuple(sources), shape=shape
        )
        assert launch is not None
        launch((*outputs, *inputs), scalars)
    return outputs[len(body.stores) :], flag
