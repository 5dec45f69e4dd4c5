"""Sums of exponentials over axes, with SciPy's signatures."""

import math
from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from .. import nn
from .._core import Builder, Shape, identity, inexact_dtype, memoize, order_like
from .._core.dtypes import DType, bool_
from .._engine.operations import Operation, operation_of
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, aligned, as_operand, defer, differentiable, new_result
from .._numpy.reduce.call import Axes, prepare, reduce_by
from .._plans.reduce.recipes import Recipe, accumulator_for

__all__ = ["log_softmax", "logsumexp", "softmax"]


def _over_axes(normalise: Callable[[Tensor], Tensor], x: Operand, axis: Axes) -> Tensor:
    x = as_operand(x)
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    kept = x.ndim - len(axes)
    last = tuple(range(kept, x.ndim))
    moved = pt.moveaxis(x, axes, last)
    rows = moved.reshape(*moved.shape[:kept], math.prod(moved.shape[kept:]))
    return pt.moveaxis(normalise(rows).reshape(moved.shape), last, axes)


def softmax(x: Operand, axis: Axes = None) -> Tensor:
    """Return `exp(x)` over its sum along `axis`, or over the sum of all, without overflow."""
    return _over_axes(nn.softmax, x, axis)


def log_softmax(x: Operand, axis: Axes = None) -> Tensor:
    """Return the logarithm of `softmax`, accurate also where that would be zero."""
    return _over_axes(nn.log_softmax, x, axis)


@differentiable("logsumexp", "a b")
def logsumexp(
    a: Operand,
    axis: Axes = None,
    b: Operand | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """Return `log(sum(b * exp(a), axis))`, without overflow or underflow on the way.

    A negative sum gives NaN. With `return_sign`, return the logarithm of the sum's magnitude, and
    its sign.
    """
    a = pt.atleast_1d(as_operand(a, b))
    weights = b if b is None or type(b) in (int, float) else as_operand(b, a)
    dtype = inexact_dtype(a.dtype if weights is None else pt.result_type(a, weights))
    if dtype.kind != "f":
        raise TypeError(f"logsumexp takes real numbers, not {dtype}")
    a = a.astype(accumulator_for(dtype), copy=False)
    if weights is not None:
        weights = pt.asarray(weights, a.dtype, device=a.device)
        a = pt.where(weights == 0, -math.inf, a)  # also where `a` is infinite or NaN
    a, axes = prepare("logsumexp", a, axis, None)
    results = _log_of_sum(a, weights, axes, return_sign)
    results = [x.astype(dtype, copy=False) for x in results]
    if not keepdims:
        results = [x.squeeze(axes) for x in results]
    return tuple(results) if return_sign else results[0]


def _log_of_sum(a: Tensor, weights: Any, axes: Shape, is_signed: bool) -> list[Tensor]:
    """The greatest terms are summed apart, so that the rest count however small they are."""
    greatest, *sums = _reductions(a.dtype, axes, weights is not None)
    most = reduce_by(greatest, [a])
    inputs = [a, most] if weights is None else [a, most, aligned(weights)]
    leading, rest = (reduce_by(each, inputs) for each in sums)
    if weights is None and not is_signed:
        size = new_result(a.device, most.shape, a.dtype, order_like(most.layout, "K"))
        defer(_positive_logarithm(a.dtype), (most, leading, rest), size)
        return [size]
    whole = leading + rest
    close = pt.log(abs(leading)) + pt.log1p(rest / leading)
    size = most + pt.where(abs(rest) < abs(leading), close, pt.log(abs(whole)))
    if is_signed:
        return [size, pt.where(most == -math.inf, 0, pt.sign(whole))]
    return [pt.where(whole < 0, math.nan, size)]


@memoize
def _reductions(dtype: DType, axes: Shape, is_weighted: bool) -> list[Operation]:
    """The maximum, and the sums of the greatest terms and of the others, each divided by it."""
    plain, elements = identity([dtype]), []
    for is_leading in (True, False):
        build = Builder([dtype] * (2 + is_weighted))
        is_lower = build.test("not_equal", 0, 1)
        if is_leading:
            term = build.cast(build.test("logical_not", is_lower), dtype)
        else:
            power = build.apply("exp", build.apply("subtract", 0, 1))
            term = build.apply("where", is_lower, power, build.cast(is_lower, dtype))
        elements.append(build.finish(build.apply("multiply", term, 2) if is_weighted else term))
    recipes = [Recipe("max", plain, plain), *(Recipe("sum", x, plain) for x in elements)]
    return [operation_of("logsumexp", x.element, (), x, axes, x.kind == "max") for x in recipes]


@memoize
def _positive_logarithm(dtype: DType) -> Operation:
    """`most + log(leading + rest)`, where `leading` is a count that may be 0."""
    build = Builder([dtype] * 3)
    most, leading, rest = build.arguments
    share = build.apply(
        "where", build.cast(leading, bool_), build.apply("divide", rest, leading), rest
    )
    logarithm = build.apply("add", build.apply("log", leading), build.apply("log1p", share))
    expression = build.finish(build.apply("add", most, logarithm))
    return operation_of("logsumexp", expression, is_call=False)
