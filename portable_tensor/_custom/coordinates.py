"""`pt.for_each`."""

import contextlib
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import dtypes
from .._core.expression import Expression
from .._core.layout import Layout, Shape, ShapeLike, as_shape
from .._core.options import current_options
from .._core.tracing import active_trace
from .._launch.map import plan_map
from .._launch.operands import Position, Table
from .._ops.checks import common_device, is_same_view, require_writeable, shares_memory
from .._ops.copying import aligned, as_tensor, assign, copy
from .._ops.creation import zeros
from .._runtime.device import Device
from .._tensor import Tensor
from .accesses import FLAG, Accesses, Pointer, TracedArray, View
from .boundaries import Boundary
from .fingerprints import Changeable, fingerprint
from .graph import lowered
from .on_host import run_on_host
from .traced import Space

_MOST_PROGRAMS = 512


class _Program(NamedTuple):
    expression: Expression
    stores: tuple[View, ...]
    arguments: list[Any]  # Views, Pointers, Positions and NumPy scalars

    @property
    def written(self) -> list[View | Pointer]:
        return [
            *self.stores,
            *(x for x in self.arguments if isinstance(x, Pointer) and x.is_written),
        ]


_programs: dict[Hashable, _Program] = {}


def for_each(shape: ShapeLike, function: Callable[..., object], /, *arguments: Any) -> None:
    """Run `function(index, *arguments)` at every coordinate of `shape`, as one kernel.

    `index` is a tuple of coordinates. The function reads and writes single elements of the tensors
    among `arguments`, and computes with operators and NumPy's ufuncs; `np.where` takes the place
    of `if`. Reads see the values from before the call, except what that coordinate has itself
    written. When several coordinates write one element, one of them wins. An index outside
    `0 <= i < n` raises IndexError, unless `pt.boundary` defines the read.

    If the arrays are NumPy's, the same function runs on the host. Beside tensors, they are
    uploaded, and can only be read.
    """
    shape = as_shape(shape)
    given = [Boundary(x, None) if isinstance(x, Tensor | np.ndarray) else x for x in arguments]
    arrays = [x.array for x in given if isinstance(x, Boundary)]
    if not arrays:
        raise TypeError("for_each needs a tensor or a NumPy array among its arguments")
    for array in arrays:
        dtypes.require_numeric(array.dtype, "for_each")
    if any(isinstance(array, Tensor) for array in arrays):
        device = common_device(arrays)
        if 0 not in shape:
            _run_on_device(device, shape, function, given)
    elif 0 not in shape:
        run_on_host(shape, function, given)


def _run_on_device(
    device: Device, shape: Shape, function: Callable[..., object], given: Sequence[Any]
) -> None:
    tensors: list[Tensor] = []
    described = []  # with each array replaced by its slot in `tensors`
    for x in given:
        if isinstance(x, Boundary):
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
    program = _program(device, shape, function, described, tuple(x._layout for x in usable))

    written = {target.slot for target in program.written} - {FLAG}
    for x, place in zip(given, described):
        if isinstance(x, Boundary) and place.array in written:
            require_writeable(x.array)
    if program.written:
        _launch(getattr(function, "__name__", "for_each"), shape, program, usable)
    for slot in written:
        if usable[slot] is not tensors[slot]:
            assign(tensors[slot], usable[slot])


def _program(
    device: Device,
    shape: Shape,
    function: Callable[..., object],
    described: Sequence[Any],
    layouts: tuple[Layout, ...],
) -> _Program:
    key = None
    with contextlib.suppress(Changeable):
        marks = [
            (Boundary, fingerprint(tuple(x))) if isinstance(x, Boundary) else fingerprint(x)
            for x in described
        ]
        key = device, shape, layouts, fingerprint(function), *marks
    if program := _programs.get(key):
        return program

    accesses = Accesses(Space(device, shape), layouts)
    stand_ins = [
        TracedArray(accesses, x.array, x) if isinstance(x, Boundary) else x for x in described
    ]
    token = active_trace.set(None)  # an enclosing fused function has no part in this
    try:
        function(accesses.space.coordinates(), *stand_ins)
        stores, scatters = accesses.results()
    finally:
        active_trace.reset(token)
    expression, arguments = lowered([node for _, node in stores] + scatters)
    expression = expression._replace(results=expression.results[: len(stores)])
    program = _Program(expression, tuple(view for view, _ in stores), arguments)
    if key is not None:
        if len(_programs) >= _MOST_PROGRAMS:
            _programs.clear()
        _programs[key] = program
    return program


def _snapshot(x: Tensor) -> Tensor:
    """A copy with the same strides, so that a program's offsets hold for it."""
    low, high = x._layout.byte_range()
    span = x._view(Layout(((high - low) // x.itemsize,), (x.itemsize,), x.dtype), low)
    return copy(span)._view(x._layout, -low)


def _launch(name: str, shape: Shape, program: _Program, tensors: list[Tensor]) -> None:
    device, written = tensors[0].device, program.written
    flag = zeros((), dtypes.int32, device=device) if Pointer(FLAG, True) in written else None
    live: list[Any] = [*tensors, flag]
    snapshots: dict[int, Tensor] = {}

    def bound(source: View | Pointer, is_read: bool) -> Tensor:
        x = live[source.slot]
        # Reading just the element that this coordinate overwrites is safe.
        if is_read and any(
            target != source and shares_memory(x, live[target.slot]) for target in written
        ):
            if source.slot not in snapshots:
                snapshots[source.slot] = _snapshot(x)
            x = snapshots[source.slot]
        return x._view(source.layout, source.shift) if isinstance(source, View) else x

    outputs = [bound(view, False) for view in program.stores]
    sources: list[Any] = []
    inputs, scalars = [], []
    for argument in program.arguments:
        if isinstance(argument, View):
            inputs.append(bound(argument, True))
            sources.append(inputs[-1]._layout)
        elif isinstance(argument, Pointer):
            inputs.append(bound(argument, not argument.is_written))
            sources.append(Table(argument.is_written))
        else:
            sources.append(argument if isinstance(argument, Position) else None)
            scalars += [] if isinstance(argument, Position) else [argument]
    layouts = tuple(x._layout for x in outputs)
    launch = plan_map(
        device, current_options(), name, program.expression, layouts, tuple(sources), shape=shape
    )
    assert launch is not None
    launch((*outputs, *inputs), scalars)
    if flag is not None and flag.item():
        raise IndexError(
            f"for_each: {name} computed an index that is out of bounds. That access was left out, "
            "and the others have taken place"
        )
