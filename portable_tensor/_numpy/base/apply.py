"""Applies a row of the scalar table to tensors, arrays and scalars."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._core.expression import Builder
from ..._core.layout import Layout, broadcast_shapes, shared_axis_order
from ..._core.options import Options, current_options
from ..._core.scalar_ops import COMPARISONS, SCALAR_OPS, OperandType
from ..._core.special_ops import OPERATIONS
from ..._core.tracing import current_trace
from ..._plans.common.operands import cached_plan
from ..._plans.map.plan import plan_map
from ..._runtime.device import Device
from ..._tensor.view import new_layout
from .checks import common_device, is_same_view, require_writeable, shares_memory
from .copies import aligned, as_tensor, copy, through_aligned
from .tensor import Tensor, allocate

Operand: TypeAlias = Tensor | ArrayLike

_SCALAR_TYPES: dict[type, OperandType] = {
    int: int,
    float: float,
    complex: complex,
    bool: dtypes.bool_,
    **{np.dtype(code).type: dtypes.normalise(code) for code in "?bhilqBHILQefdFD"},
}
# A real `pow` is up to 200 times slower than these.
_CHEAP_POWERS = {2: "square", 0.5: "power_of_half", -1: "reciprocal"}
NEGATIVE_POWER = "integers to negative integer powers are not allowed"


class _Plan(NamedTuple):
    launch: Callable[..., None] | None
    layout: Layout
    nbytes: int
    converters: tuple[Callable[[Any], Any], ...]  # give each scalar its kernel's type


def apply(
    name: str, operands: Sequence[Any], out: Tensor | None, power: str | None = None
) -> Tensor:
    """Compute operation `name`. For a checked "pow", `power` is a cheaper operation or empty."""
    if power is None:
        if name == "pow":
            return _apply_power(operands[0], operands[1], out)
        power = ""
    if (trace := current_trace()) and (
        result := trace.apply(name, operands, out, power)
    ) is not None:
        return result
    device = None
    if out is not None:
        require_writeable(out)
        device = out._device
    signature: list[Layout | OperandType] = []
    tensors, scalars = [], []
    for x in operands:
        if type(x) is Tensor:
            if x._device is not device:
                device = x._device if device is None else common_device((*operands, out))
            if out is not None and not is_same_view(x, out) and shares_memory(x, out):
                x = copy(x)
            signature.append(x._layout)
            tensors.append(x)
        elif type(x) in _SCALAR_TYPES:
            signature.append(_SCALAR_TYPES[type(x)])
            scalars.append(x)
        else:
            return _apply_to_others(name, operands, out, power)

    device = device or common_device(())
    out_layout = None if out is None else out._layout
    plan = _plan(device, current_options(), name, power, out_layout, *signature)
    if plan is None:
        operands = [aligned(x) if isinstance(x, Tensor) else x for x in operands]
        if out is None:
            return apply(name, operands, None, power)
        return through_aligned(out, lambda target: apply(name, operands, target, power))
    launch, layout, nbytes, converters = plan
    if scalars:
        try:
            scalars = list(map(operator.call, converters, scalars))
        except OverflowError:
            if name not in COMPARISONS or not tensors or tensors[0].dtype.kind not in "biu":
                raise
            # An integer beyond the tensor's range compares with every element as infinity does.
            beyond = np.float32(math.inf if scalars[0] > 0 else -math.inf)
            return apply(name, [x if isinstance(x, Tensor) else beyond for x in operands], out)
    if out is None:
        out = allocate(device, layout, nbytes)
        if not layout.shape and name != "where":
            out._access = "scalar"
    if launch:
        launch([out, *tensors], scalars)
    return out


def is_traced(x: Any) -> bool:
    """Whether `x` is a value inside `for_each`, which applies operations itself."""
    return hasattr(type(x), "_apply")


def _apply_to_others(name: str, operands: Sequence[Any], out: Tensor | None, power: str) -> Tensor:
    if traced := [x for x in operands if is_traced(x)]:
        return traced[0]._apply(name, operands, power)
    plain = [x.view() if isinstance(x, Tensor) else x for x in uploaded(operands, out)]
    return apply(name, plain, out, power)


def uploaded(operands: Sequence[Any], out: Tensor | None) -> list[Any]:
    """`operands` with every array as a tensor."""
    device = common_device((*operands, out))
    return [
        x if type(x) in _SCALAR_TYPES or is_traced(x) else as_tensor(x, device) for x in operands
    ]


def signature_of(x: Any) -> Layout | OperandType:
    return x._layout if isinstance(x, Tensor) else _SCALAR_TYPES[type(x)]


def operand_type(x: Any, device: Device) -> OperandType:
    """How an operand counts in promotion."""
    return _implied(_SCALAR_TYPES[type(x)], device) if type(x) in _SCALAR_TYPES else x.dtype


def loop_types(device: Device, name: str, types: Sequence[OperandType]) -> list[DType]:
    """The dtypes that the operands are cast to on `device`, and then the result's."""
    return [device._implied(dtype) for dtype in OPERATIONS[name].resolve(types)]


def _implied(kind: OperandType, device: Device) -> OperandType:
    return device._implied(kind) if isinstance(kind, np.dtype) else kind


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
        types = [operand_type(x, common_device((base, exponent, out))) for x in (base, exponent)]
        if SCALAR_OPS["pow"].resolve(types)[-1].kind in "iu" and np.any(np.less(given, 0)):
            raise ValueError(NEGATIVE_POWER)
    if not is_number:
        return apply("pow", (base, exponent), out, "")
    return apply("pow", (base, exponent), out, _CHEAP_POWERS.get(exponent, ""))


@cached_plan
def resolve(
    device: Device,
    options: Options,
    name: str,
    out: Layout | None,
    *signature: Layout | OperandType,
) -> tuple[list[DType], DType, Layout, int]:
    """The operands' dtypes in the kernel, the result's, and the output's layout and new bytes."""
    layouts = [x for x in signature if isinstance(x, Layout)]
    types = [x.dtype if isinstance(x, Layout) else _implied(x, device) for x in signature]
    *loop_dtypes, result_dtype = loop_types(device, name, types)
    shape = broadcast_shapes(*(layout.shape for layout in layouts))
    if out is None:
        order = shared_axis_order((x.broadcast(shape) for x in layouts), len(shape))
        return loop_dtypes, result_dtype, *new_layout(options, shape, result_dtype, order)
    dtypes.require_castable(result_dtype, out.dtype, name)
    if broadcast_shapes(shape, out.shape) != out.shape:
        raise ValueError(f"{name} gives shape {shape}, but `out` has shape {out.shape}")
    return loop_dtypes, result_dtype, out, 0


@cached_plan
def _plan(
    device: Device,
    options: Options,
    name: str,
    power: str,
    out: Layout | None,
    *signature: Layout | OperandType,
) -> _Plan | None:
    """None if a tensor must be aligned first."""
    loop_dtypes, result_dtype, out, nbytes = resolve(device, options, name, out, *signature)
    if not all(x.is_aligned for x in (out, *signature) if isinstance(x, Layout)):
        return None
    used = list(zip(signature, loop_dtypes))[: 1 if power else None]
    sources = tuple(x.broadcast(out.shape) if isinstance(x, Layout) else None for x, _ in used)
    build = Builder(x.dtype if isinstance(x, Layout) else dtype for x, dtype in used)
    values = [build.cast(value, dtype) for value, dtype in zip(build.arguments, loop_dtypes)]
    result = build.apply(power or name, *values, dtype=result_dtype)
    expression = build.finish(build.cast(result, out.dtype))
    scalar_dtypes: list[DType] = [dtype for x, dtype in used if not isinstance(x, Layout)]
    launch = plan_map(device, options, name, expression, (out,), sources)
    # Python calls a bound method faster than it calls an object.
    run = launch.__call__ if launch else None
    return _Plan(run, out, nbytes, tuple(dtype.type for dtype in scalar_dtypes))
