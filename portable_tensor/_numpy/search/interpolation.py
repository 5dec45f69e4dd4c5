"""Linear interpolation between samples."""

import numpy as np

from ..._core import Builder, DType, Expression, current_options, dtypes, implied_dtype, memoize
from ..._plans.common.operands import Table
from ..._plans.map.plan import plan_map
from ..arrays.creation import asarray
from ..arrays.joins import concat
from ..arrays.views import reshape
from ..base import Operand, Tensor, aligned, as_operands, as_result, astype, dense, new_tensor
from ..sort.sort import argsort
from ..take.gather import take_slices
from .sorted_search import searchsorted


@memoize
def _line_through_neighbours(dtype: DType) -> Expression:
    """NumPy's steps, which give a sample's own value at its place, even beside an infinity."""
    build = Builder([dtype, dtypes.int64, *[dtype] * 6, dtypes.bool_])
    x, segment, left, right, *tables, true = build.arguments
    x0, x1, y0, y1 = (build.apply("gather", each, segment, true, dtype=dtype) for each in tables)
    rise, run = build.apply("subtract", y1, y0), build.apply("subtract", x1, x0)
    slope = build.apply("divide", rise, run)
    from_left, from_right = (
        build.apply("add", build.apply("multiply", slope, build.apply("subtract", x, at)), value)
        for at, value in ((x0, y0), (x1, y1))
    )
    y = build.apply("where", build.test("equal", y0, y1), y0, from_right)
    y = build.apply("where", build.test("isnan", from_left), y, from_left)
    for test, place, value in (("equal", x0, y0), ("less", x0, left), ("greater", x1, right)):
        y = build.apply("where", build.test(test, x, place), value, y)
    return build.finish(build.apply("where", build.test("isnan", x), x, y))


def _interpolate(
    out: Tensor, x: Tensor, segments: Tensor, xp: Tensor, fp: Tensor, *ends: Tensor
) -> None:
    """`xp` and `fp` have their last sample twice, so that every segment has an end."""
    fp = dense(fp, fp.dtype)
    inputs, tables = [x, segments, *ends], [xp, xp[1:], fp, fp[1:]]
    sources = (*(each.layout.broadcast(x.shape) for each in inputs), *[Table(False)] * 4, None)
    expression = _line_through_neighbours(x.dtype)
    if launch := plan_map(
        x.device, current_options(), "interp", expression, (out.layout,), sources
    ):
        launch([out, *inputs, *tables], [np.True_])


def interp(
    x: Operand,
    xp: Operand,
    fp: Operand,
    left: Operand | None = None,
    right: Operand | None = None,
    period: float | None = None,
) -> Tensor:
    """Return, at `x`, the lines that join the samples `fp` at the ascending places `xp`.

    Beyond the samples the result is `left` or `right`, by default the nearest sample. With `period`
    the places wrap around, and may come in any order. The result is float64 or complex128.
    """
    x, xp, fp = as_operands((x, xp, fp), left, right)
    if x.dtype.kind not in "biuf" or xp.dtype.kind not in "biuf":
        raise TypeError(f"interp needs real places, not {x.dtype} and {xp.dtype}")
    if xp.ndim != 1 or xp.shape != fp.shape or (x.size and not xp.size):
        raise ValueError(
            f"xp and fp must be vectors of one length above 0, not shapes {xp.shape} and {fp.shape}"
        )
    if period == 0:
        raise ValueError("period must not be zero")
    wanted = implied_dtype(dtypes.complex128 if fp.dtype.kind == "c" else dtypes.float64, x, xp, fp)
    # Under `default_float`, places that are wide integers still need float64.
    device, dtype = x.device, np.result_type(wanted, x.dtype, xp.dtype)
    real = dtypes.real_of(dtype)
    if not x.size:
        return new_tensor(device, x.shape, wanted)
    x, xp, fp = dense(x, real), dense(xp, real), dense(fp, dtype)
    if period is not None:
        period, left, right = abs(float(period)), None, None
        x, xp = x % period, xp % period
        order = argsort(xp)
        xp, fp = take_slices(xp, order), take_slices(fp, order)
        xp, fp = concat([xp[-1:] - period, xp, xp[:1] + period]), concat([fp[-1:], fp, fp[:1]])
    ends = [
        aligned(reshape(asarray(nearest if given is None else given, dtype, device=device), ()))
        for given, nearest in ((left, fp[:1]), (right, fp[-1:]))
    ]
    segments, result = searchsorted(xp[1:], x, "right"), new_tensor(device, x.shape, dtype)
    xp, fp = concat([xp, xp[-1:]]), concat([fp, fp[-1:]])
    for part in ("real", "imag")[: 1 + (dtype.kind == "c")]:
        out, *samples = (getattr(each, part) for each in (result, fp, *ends))
        _interpolate(out, x, segments, xp, *samples)
    return as_result(astype(result, wanted, copy=False))
