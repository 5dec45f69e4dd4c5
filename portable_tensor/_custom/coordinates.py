"""`pt.for_each`."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import dtypes
from .._core.expression import Expression
from .._core.host_arrays import require_plain
from .._core.layout import Layout, Shape, ShapeLike, as_shape
from .._core.options import current_options
from .._numpy.arrays.creation import zeros
from .._numpy.base.apply import NEGATIVE_POWER
from .._numpy.base.checks import common_device, is_same_view, require_writeable, shares_memory
from .._numpy.base.copies import aligned, as_tensor, assign, copy
from .._numpy.base.host_steps import on_every_call
from .._numpy.base.tensor import Tensor, new_tensor
from .._plans.common.operands import Position, Table
from .._plans.map.plan import plan_map
from .._runtime.device import Device
from .accesses import FLAG, Accesses, Pointer, Target, TracedArray, View
from .boundaries import Boundary
from .collisions import accumulate, collide
from .fingerprints import Changeable, fingerprint
from .graph import Node, lowered
from .on_host import run_on_host
from .traced import Space
from .updates import collision

_MOST_PROGRAMS = 512


class _Program(NamedTuple):
    expression: Expression
    stores: tuple[View, ...]
    arguments: list[Any]  # Views, Pointers, Positions and NumPy scalars
    targets: Sequence[Target]  # their nodes are the expression's further results
    check: "_Program | None" = None  # gives the writes that must not collide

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
    written. An index outside `0 <= i < n` raises IndexError, unless `pt.boundary` defines the read.

    When several coordinates write one element, `+=`, `-=`, `*=`, maximum and minimum accumulate.
    Otherwise one of them wins; or, if the function also reads that array, it raises ValueError.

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
    program = _program(device, shape, function, described, tuple(x.layout for x in usable))

    written = {target.slot for target in (*program.written, *program.targets)} - {FLAG}
    for x, place in zip(given, described):
        if isinstance(x, Boundary) and place.array in written:
            require_writeable(x.array)
    if not written:
        return
    run = functools.partial(_run_program, name, shape, program)
    try:
        if program.check or program.targets or Pointer(FLAG, True) in program.written:
            on_every_call(run, *usable)
        else:
            run(*usable)
    finally:  # the accesses beside a stray one take place
        for slot in written:
            if usable[slot] is not tensors[slot]:
                assign(tensors[slot], usable[slot])


def _run_program(name: str, shape: Shape, program: "_Program", *tensors: Tensor) -> None:
    usable = list(tensors)
    if program.check:
        places, _ = _launch(name, shape, program.check, usable)
        if collide(shape, usable, program.check.targets, places):
            raise collision(name)
    terms, flags = _launch(name, shape, program, usable)
    is_stray, has_negative_power = (False, False) if flags is None else flags.tolist()
    if has_negative_power:
        raise ValueError(f"for_each: {NEGATIVE_POWER}, so what {name} has written is undefined")
    accumulate(shape, usable, program.targets, terms, is_stray)
    if is_stray:
        raise IndexError(
            f"for_each: {name} computed an index that is out of bounds. That access was left out, "
            "and the others have taken place"
        )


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
    function(accesses.space.coordinates(), *stand_ins)
    accumulated, checked = accesses.contested()
    stores, scatters = accesses.results()
    program = _lowered(stores, accumulated, scatters)
    if checked:
        program = program._replace(check=_lowered([], checked, []))
    if key is not None:
        if len(_programs) >= _MOST_PROGRAMS:
            _programs.clear()
        _programs[key] = program
    return program


def _lowered(
    stores: Sequence[tuple[View, Node]], targets: Sequence[Target], scatters: Sequence[Node]
) -> _Program:
    results = [node for _, node in stores] + [node for each in targets for node in each.nodes]
    expression, arguments = lowered([*results, *scatters])
    expression = expression._replace(results=expression.results[: len(results)])
    return _Program(expression, tuple(view for view, _ in stores), arguments, targets)


def _snapshot(x: Tensor) -> Tensor:
    """A copy with the same strides, so that a program's offsets hold for it."""
    low, high = x.layout.byte_range()
    span = x.with_layout(Layout(((high - low) // x.itemsize,), (x.itemsize,), x.dtype), low)
    return copy(span).with_layout(x.layout, -low)


def _launch(
    name: str, shape: Shape, program: _Program, tensors: list[Tensor]
) -> tuple[list[Tensor], Tensor | None]:
    """Gives the values of the targets' nodes, and the flags if the kernel has any."""
    device, written = tensors[0].device, program.written
    flag = zeros(2, dtypes.int32, device=device) if Pointer(FLAG, True) in written else None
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
        return x.with_layout(source.layout, source.shift) if isinstance(source, View) else x

    outputs = [bound(view, False) for view in program.stores]
    further = program.expression.result_dtypes[len(outputs) :]
    outputs += [new_tensor(device, shape, dtype) for dtype in further]
    sources: list[Any] = []
    inputs, scalars = [], []
    for argument in program.arguments:
        if isinstance(argument, View):
            inputs.append(bound(argument, True))
            sources.append(inputs[-1].layout)
        elif isinstance(argument, Pointer):
            inputs.append(bound(argument, not argument.is_written))
            sources.append(Table(argument.is_written))
        else:
            sources.append(argument if isinstance(argument, Position) else None)
            scalars += [] if isinstance(argument, Position) else [argument]
    if outputs or written:
        layouts, options = tuple(x.layout for x in outputs), current_options()
        launch = plan_map(
            device, options, name, program.expression, layouts, tuple(sources), shape=shape
        )
        assert launch is not None
        launch((*outputs, *inputs), scalars)
    return outputs[len(program.stores) :], flag
