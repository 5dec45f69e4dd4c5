"""Element-wise functions with two results. They take the keywords of a ufunc."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ..._core import Builder, Casting, dtypes, order_like
from ..base import Tensor, as_result, new_result
from ..base.apply import Operand, apply, loop_types, uploaded
from ..base.checks import common_device, require_writeable
from ..base.copies import aligned, as_mask, as_operand, astype, copy, copyto
from ..base.expressions import run_map
from .ufunc import cast_for

__all__ = ["divmod", "frexp", "modf"]

Pair: TypeAlias = tuple[Tensor, Tensor]


def _call(
    twin: np.ufunc,
    compute: Callable[..., Pair],
    operands: Sequence[Any],
    outs: Sequence[Any],
    *,
    out: Any = None,
    where: Operand = True,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> Pair:
    name = twin.__name__
    if out is None and len(outs) == 1 and isinstance(outs[0], tuple):
        out, outs = outs[0], ()
    if len(outs) > 2 or (out is not None and (outs or type(out) is not tuple or len(out) != 2)):
        raise TypeError(f"{name} takes two outputs: after its operands, or as a tuple in `out`")
    targets = out or (*outs, None, None)[:2]
    given = [target for target in targets if target is not None]
    for target in given:
        require_writeable(target)
    with common_device((*operands, *given, where)):
        operands = uploaded(operands, None)
        if dtype is not None or casting != "same_kind":
            operands = cast_for(
                np.positive if twin.nin == 1 else np.add, operands, None, dtype, casting
            )
        # Both come first, and apart: an output may be an operand.
        results = [x if order == "K" else copy(x, order) for x in compute(*operands)]
    masks = [where is True or x is None or copy(as_mask(where, x)) for x in targets]
    for result, target in zip(results, targets):
        if target is not None:
            result.layout.broadcast(target.shape)
            dtypes.require_castable(result.dtype, target.dtype, name, casting)
    for place, target in enumerate(targets):
        if target is not None:
            copyto(target, results[place], casting, masks[place])
            results[place] = target
    return results[0], results[1]


def _real(name: str, x: Any) -> Tensor:
    x = as_operand(x)
    if x.dtype.kind not in "biuf":
        raise TypeError(f"{name} needs real numbers, not {x.dtype}")
    return aligned(astype(x, loop_types("fabs", [x.dtype])[-1], copy=False))


def _quotient_and_rest(*operands: Any) -> Pair:
    return apply("floor_divide", operands, None), apply("remainder", operands, None)


def _fraction_and_whole(x: Any) -> Pair:
    x = _real("modf", x)
    whole = apply("trunc", (x,), None)
    fraction = apply("where", (x == whole, 0, x - whole), None)  # an infinity has none
    return apply("copysign", (fraction, x), None), whole


def _mantissa_and_exponent(x: Any) -> Pair:
    x = _real("frexp", x)

    def part(name: str, dtype: dtypes.DType) -> Tensor:
        result = new_result(x.device, x.shape, dtype, order_like(x.layout, "K"))
        build = Builder([x.dtype])
        run_map("frexp", build.finish(build.apply(name, 0, dtype=dtype)), [result], [x])
        return as_result(result)

    return part("mantissa", x.dtype), part("exponent", dtypes.int32)


def divmod(x1: Operand, x2: Operand, /, *outs: Any, out: Any = None, **keywords: Any) -> Pair:
    """Return `(x1 // x2, x1 % x2)`."""
    return _call(np.divmod, _quotient_and_rest, (x1, x2), outs, out=out, **keywords)


def modf(x: Operand, /, *outs: Any, out: Any = None, **keywords: Any) -> Pair:
    """Return each element's fractional part and its whole part, both with its sign."""
    return _call(np.modf, _fraction_and_whole, (x,), outs, out=out, **keywords)


def frexp(x: Operand, /, *outs: Any, out: Any = None, **keywords: Any) -> Pair:
    """Return mantissas of magnitude from 0.5 to below 1, and their int32 exponents of 2."""
    return _call(np.frexp, _mantissa_and_exponent, (x,), outs, out=out, **keywords)
