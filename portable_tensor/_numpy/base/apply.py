"""Applies a row of the scalar table to tensors, arrays and scalars."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..._core import Builder, DType, Options, current_options, dtypes, implied_dtype
from ..._core.layout import Layout, broadcast_shapes, shared_axis_order
from ..._core.scalar_ops import COMPARISONS, SCALAR_OPS, OperandType
from ..._core.special_ops import OPERATIONS
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._engine.recorder import Recorder, recorder_of
from ..._plans.common.operands import cached_plan
from ..._runtime.device import Device
from ..._tensor.view import Access, new_layout
from .checks import common_device, is_same_view, require_writeable, shares_memory
from .copies import aligned, as_operand, copy, through_aligned
from .expressions import recorded
from .host_steps import on_every_call
from .tensor import Tensor

Operand: TypeAlias = Tensor | ArrayLike
Method: TypeAlias = Callable[[Any, Any], Any]

_SCALAR_TYPES: dict[type, OperandType] = {
    int: int,
    float: float,
    complex: complex,
    bool: dtypes.bool_,
    **{np.dtype(code).type: dtypes.normalise(code) for code in "?bhilqBHILQefdFD"},
}
_NUMBERS = {kind: _SCALAR_TYPES[kind] for kind in (int, float, np.float32, np.float64, np.int64)}
# A real `pow` is up to 200 times slower than these.
_CHEAP_POWERS = {2: "square", 0.5: "power_of_half", -1: "reciprocal"}
NEGATIVE_POWER = "integers to negative integer powers are not allowed"


class _Resolved(NamedTuple):
    call: Call | None  # None if the result is empty
    converters: tuple[tuple[int, Callable[[Any], Any]], ...]  # give scalars their kernel's types
    layout: Layout
    access: Access


def apply(
    name: str, operands: Sequence[Any], out: Tensor | None, power: str | None = None
) -> Tensor:
    """Compute operation `name`. For a checked "pow", `power` is a cheaper operation or empty."""
    if power is None:
        if name == "pow":
            return _apply_power(operands[0], operands[1], out)
        power = ""
    device = None
    if out is not None:
        require_writeable(out)
        device = out._device
    signature: tuple[Layout | OperandType, ...] = ()
    arguments = []
    for x in operands:
        if type(x) is Tensor:
            if x._device is not device:
                device = x._device if device is None else common_device((*operands, out))
            if (
                out is not None
                and x is not out
                and shares_memory(x, out)
                and not is_same_view(x, out)
            ):
                x = copy(x)
            signature += (x.layout,)
        elif type(x) in _SCALAR_TYPES:
            signature += (_SCALAR_TYPES[type(x)],)
        else:
            return _apply_to_others(name, operands, out, power)
        arguments.append(x)

    device, options = device or common_device(()), current_options()
    found = _find(device, options, name, power, None if out is None else out.layout, signature)
    if found is None:
        operands = [aligned(x) if isinstance(x, Tensor) else x for x in operands]
        if out is None:
            return apply(name, operands, None, power)
        return through_aligned(out, lambda target: apply(name, operands, target, power))
    call, converters, layout, access = found
    try:
        for place, convert in converters:
            arguments[place] = convert(arguments[place])
    except OverflowError:
        tensors = [x for x in operands if isinstance(x, Tensor)]
        if name not in COMPARISONS or not tensors or tensors[0].dtype.kind not in "biu":
            raise
        # An integer beyond the tensor's range compares with every element as infinity does.
        beyond = np.float32(math.inf if arguments[place] > 0 else -math.inf)
        return apply(name, [x if isinstance(x, Tensor) else beyond for x in operands], out)
    if power:
        del arguments[1:]
    if out is None and call:
        return recorder_of(device).compute(options, call, arguments, Tensor, access)
    return recorded(device, call, arguments, layout if out is None else out)


def quick_operator(name: str, side: Literal["left", "right", "out"], otherwise: Method) -> Method:
    """An operator with a short way for tensors and Python's numbers, which most calls are.

    The tensor that it belongs to is on that `side`. For "out", it is also on the left.
    """
    is_reflected, is_in_place = side == "right", side == "out"

    def operator(self: Tensor, other: Any) -> Any:
        # `for_each` borrows the operators for its own values.
        if type(self) is not Tensor or (is_in_place and self.access != "write"):
            return otherwise(self, other)
        kind, device, options = type(other), self._device, current_options()
        if kind is Tensor and other._device is device:
            second = other.layout
            if is_in_place and other.storage is self.storage:
                return otherwise(self, other)
        elif (second := _NUMBERS.get(kind)) is None:
            return otherwise(self, other)
        call, convert, access = find(device, options, self.layout, second)
        recorder = device.deferred
        if call is None or type(recorder) is not Recorder:
            return otherwise(self, other)
        if convert:
            try:
                other = convert(other)
            except OverflowError:
                return otherwise(self, other)
        if not is_in_place:
            operands = (other, self) if is_reflected else (self, other)
            return recorder.compute(options, call, operands, Tensor, access)
        recorder.write(options, call, (self, other), self)
        return self

    @cached_plan
    def find(device: Device, options: Options, own: Layout, other: Any) -> tuple[Any, Any, Access]:
        signature = (other, own) if is_reflected else (own, other)
        found = _resolved(device, options, name, "", own if is_in_place else None, signature)
        call, converters, _, access = found or (None, (), None, "write")
        return call, converters[0][1] if converters else None, access

    return operator


def is_traced(x: Any) -> bool:
    """Whether `x` is a value inside `for_each`, which applies operations itself."""
    return hasattr(type(x), "_apply")


def _apply_to_others(name: str, operands: Sequence[Any], out: Tensor | None, power: str) -> Tensor:
    if traced := [x for x in operands if is_traced(x)]:
        return traced[0]._apply(name, operands, power)
    for x in operands:  # See take/masks.py.
        at_full_size = getattr(x, "apply_at_full_size", None) if isinstance(x, Tensor) else None
        if at_full_size and (result := at_full_size(name, operands, out, power)) is not None:
            return result
    plain = [x.view() if isinstance(x, Tensor) else x for x in uploaded(operands, out)]
    return apply(name, plain, out, power)


def uploaded(operands: Sequence[Any], out: Tensor | None, dtype: DType | None = None) -> list[Any]:
    """`operands` with every array as a tensor."""
    others = (*operands, out, dtype)
    return [
        x if type(x) in _SCALAR_TYPES or is_traced(x) else as_operand(x, *others) for x in operands
    ]


def operand_type(x: Any) -> OperandType:
    """How an operand counts in promotion."""
    return _implied(_SCALAR_TYPES[type(x)]) if type(x) in _SCALAR_TYPES else x.dtype


def loop_types(name: str, types: Sequence[OperandType], out: DType | None = None) -> list[DType]:
    """The dtypes that the operands are cast to, and then the result's."""
    loop = OPERATIONS[name].resolve(types)
    if loop[-1].kind not in "fc":  # `default_float` must not change the outcome of a comparison
        return list(loop)
    return [implied_dtype(dtype, *types, out) for dtype in loop]


def _implied(kind: OperandType) -> OperandType:
    return implied_dtype(kind) if isinstance(kind, np.dtype) else kind


def _refuse_negative(exponents: Any) -> None:
    if np.any(np.less(exponents, 0)):
        raise ValueError(NEGATIVE_POWER)


def _apply_power(base: Any, exponent: Any, out: Tensor | None) -> Tensor:
    given = exponent
    if type(base) is not Tensor or type(exponent) not in _SCALAR_TYPES:
        base, exponent = uploaded((base, exponent), out)
    is_number = type(exponent) in _SCALAR_TYPES
    if is_number:
        may_be_negative = isinstance(exponent, int | np.integer) and exponent < 0
    else:  # `for_each` checks its own, in the kernel
        may_be_negative = exponent.dtype.kind == "i" and not is_traced(exponent)
    if may_be_negative and getattr(base, "size", None) != 0:
        types = [operand_type(x) for x in (base, exponent)]
        if SCALAR_OPS["pow"].resolve(types)[-1].kind in "iu":
            if isinstance(given, Tensor):
                on_every_call(_refuse_negative, given)
            else:
                _refuse_negative(given)
    if not is_number:
        return apply("pow", (base, exponent), out, "")
    return apply("pow", (base, exponent), out, _CHEAP_POWERS.get(exponent, ""))


def _resolved(
    device: Device,
    options: Options,
    name: str,
    power: str,
    out: Layout | None,
    signature: tuple[Layout | OperandType, ...],
) -> _Resolved | None:
    """None if a tensor must be aligned first."""
    layouts = [x for x in signature if type(x) is Layout]
    types: Any = tuple([(x.dtype, True) if type(x) is Layout else (x, False) for x in signature])
    out_dtype = None if out is None else out.dtype
    operation, converters = _operation(options, name, power, out_dtype, types)
    shapes = {x.shape for x in layouts} - {()}
    shape = (
        broadcast_shapes(*(x.shape for x in layouts)) if len(shapes) > 1 else next(iter(shapes), ())
    )
    if out is None:
        order = None
        if len(shape) > 1:
            order = shared_axis_order((x.broadcast(shape) for x in layouts), len(shape))
        out, _ = new_layout(options, shape, operation.expression.result_dtypes[0], order)
    elif shape != out.shape and broadcast_shapes(shape, out.shape) != out.shape:
        raise ValueError(f"{name} gives shape {shape}, but `out` has shape {out.shape}")
    if not all(x.is_aligned for x in (out, *layouts)):
        return None
    sources = tuple([x if type(x) is Layout else None for x in signature[: 1 if power else None]])
    call = None if 0 in out.shape else call_of(operation, sources, out)
    return _Resolved(call, converters, out, "write" if out.shape or name == "where" else "scalar")


_find = cached_plan(_resolved)


@cached_plan
def _operation(
    options: Options,  # `default_float` decides the types
    name: str,
    power: str,
    out_dtype: DType | None,
    operands: tuple[tuple[OperandType, bool], ...],  # each with whether it is a tensor
) -> tuple[Operation, tuple[tuple[int, Callable[[Any], Any]], ...]]:
    types = [x if is_tensor else _implied(x) for x, is_tensor in operands]
    *loop_dtypes, result_dtype = loop_types(name, types, out_dtype)
    if out_dtype is not None:
        dtypes.require_castable(result_dtype, out_dtype, name)
    used = list(zip(operands, loop_dtypes))[: 1 if power else None]
    build = Builder(np.dtype(x) if is_tensor else dtype for (x, is_tensor), dtype in used)
    values = [build.cast(value, dtype) for value, dtype in zip(build.arguments, loop_dtypes)]
    result = build.apply(power or name, *values, dtype=result_dtype)
    expression = build.finish(result if out_dtype is None else build.cast(result, out_dtype))
    converters = [(place, dtype.type) for place, (x, dtype) in enumerate(used) if not x[1]]
    return operation_of(name, expression), tuple(converters)
