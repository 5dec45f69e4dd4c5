"""Softmax, layer normalisation and the GELU activation."""

import math

from numpy.lib.array_utils import normalize_axis_index

from .._core import DType, ShapeLike, as_shape, current_options, inexact_dtype, order_like
from .._engine.fuse import fuse
from .._numpy import namespace as pt
from .._numpy.base import Tensor, as_real, differentiable, is_tracked, new_tensor
from .._numpy.base.apply import Operand, apply
from .._numpy.base.checks import check_output, is_same_view, output_or_new, require_choice
from .._numpy.base.copies import aligned, apart_from, assign
from .._plans.nn.rows import plan_rows
from .._plans.reduce.recipes import accumulator_for

__all__ = ["gelu", "layer_norm", "log_softmax", "softmax"]


def softmax(x: Operand, /, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """Return `exp(x)` over its sum along `axis`, without overflow."""
    return _normalise("softmax", x, axis, out)


def log_softmax(x: Operand, /, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """Return the logarithm of `softmax`, accurate also where that would be zero."""
    return _normalise("log_softmax", x, axis, out)


@differentiable("softmax", "x")
def _normalise(name: str, x: Operand, axis: int, out: Tensor | None) -> Tensor:
    x = as_real(name, x, out)
    axis = normalize_axis_index(axis, x.ndim)
    dtype = inexact_dtype(x.dtype)
    out = output_or_new(name, out, x.device, x.shape, dtype, order_like(x.layout, "K"))
    x, working = aligned(x) if is_same_view(x, out) else apart_from(out, x), accumulator_for(dtype)
    if launch := plan_rows(x.device, current_options(), name, working, axis, out.layout, x.layout):
        launch((out, x))
    elif x.size:
        _along_any_axis(name, x, axis, working, out)
    return out


@fuse
def _along_any_axis(name: str, x: Tensor, axis: int, working: DType, out: Tensor) -> None:
    most = x.max(axis, keepdims=True)

    def shifted() -> Tensor:
        return pt.astype(x, working, copy=False) - most

    total = pt.exp(shifted()).sum(axis, keepdims=True)
    if name == "softmax":
        pt.divide(pt.exp(shifted()), total, out=out)
    else:
        pt.subtract(shifted(), pt.log(total), out=out)


@fuse
def gelu(x: Operand, /, *, approximate: str = "none", out: Tensor | None = None) -> Tensor:
    """Return `x` times the standard normal probability below it.

    With `approximate="tanh"`, that probability is the usual cubic approximation.
    """
    require_choice("approximate", approximate, ("none", "tanh"))
    x = as_real("gelu", x, out)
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
    x, shape = as_real("layer_norm", x, weight, bias), as_shape(normalized_shape)
    given = {"weight": weight, "bias": bias}
    affine = {
        name: as_real("layer_norm", each, x) for name, each in given.items() if each is not None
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
    layouts = results.layout, rows.layout
    launch = plan_rows(x.device, options, "layer_norm", working, axis, *layouts, *affine)
    if launch and not is_tracked(rows, affine):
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
