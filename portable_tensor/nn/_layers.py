"""Layer normalisation and the GELU activation."""

import math

from .._core.dtypes import DType
from .._core.layout import ShapeLike, as_shape
from .._core.options import current_options
from .._core.promotion import inexact_dtype
from .._engine.fuse import fuse
from .._numpy import namespace as pt
from .._numpy.base.apply import Operand, apply
from .._numpy.base.checks import check_output
from .._numpy.base.copies import aligned, assign
from .._numpy.base.tensor import Tensor, new_tensor
from .._plans.nn.rows import plan_rows
from .._plans.reduce.recipes import accumulator_for
from ._softmax import real_tensor


@fuse
def gelu(x: Operand, /, *, approximate: str = "none", out: Tensor | None = None) -> Tensor:
    """Return `x` times the standard normal probability below it.

    With `approximate="tanh"`, that probability is the usual cubic approximation.
    """
    if approximate not in ("none", "tanh"):
        raise ValueError(f'approximate must be "none" or "tanh", not {approximate!r}')
    x = real_tensor("gelu", x, out)
    dtype = inexact_dtype(x.dtype)
    check_output("gelu", out, x.shape, dtype)
    x = x.astype(accumulator_for(dtype), copy=False)
    if approximate == "none":
        gate = apply("ndtr", [x], None)
    else:  # (1 + tanh(z)) / 2 would cancel for negative z
        gate = apply("expit", [x * (1 + 0.044715 * x * x) * math.sqrt(8 / math.pi)], None)
    return (x * gate).astype(dtype, copy=False) if out is None else pt.multiply(x, gate, out=out)


def layer_norm(
    x: Operand,
    normalized_shape: ShapeLike,
    /,
    weight: Operand | None = None,
    bias: Operand | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Return `(x - mean) / sqrt(variance + eps) * weight + bias`, in the float dtype of `x`.

    The moments are those over the last axes, which have `normalized_shape`, as `weight` and `bias`
    do. The variance is the biased one, taken about the mean.
    """
    x, shape = real_tensor("layer_norm", x, weight, bias), as_shape(normalized_shape)
    given = {"weight": weight, "bias": bias}
    affine = {
        name: real_tensor("layer_norm", each, x) for name, each in given.items() if each is not None
    }
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(f"layer_norm over {shape} needs those last axes, not shape {x.shape}")
    for name, each in affine.items():
        if each.shape != shape:
            raise ValueError(f"layer_norm over {shape} needs that {name} shape, not {each.shape}")
    dtype = inexact_dtype(x.dtype)
    out = new_tensor(x.device, x.shape, dtype, dense=True)
    if out.size == 0:
        return out
    working, flat = accumulator_for(dtype), (*x.shape[: -len(shape)], math.prod(shape))
    rows, results = aligned(x.reshape(flat)), out.reshape(flat)
    affine = {
        name: aligned(pt.ascontiguousarray(each, working)).reshape(-1)
        for name, each in affine.items()
    }
    options, axis = current_options(), rows.ndim - 1
    if launch := plan_rows(
        x.device, options, "layer_norm", working, axis, results.layout, rows.layout, *affine
    ):
        launch((results, rows, *affine.values()), [working.type(eps)])
    else:
        _of_any_rows(rows, working, affine, float(eps), results)
    return out


@fuse
def _of_any_rows(
    rows: Tensor, working: DType, affine: dict[str, Tensor], eps: float, out: Tensor
) -> None:
    mean = rows.mean(-1, working, keepdims=True)
    spread = pt.sqrt(pt.square(rows - mean).mean(-1, keepdims=True) + eps)
    assign(out, (rows - mean) / spread * affine.get("weight", 1) + affine.get("bias", 0))
