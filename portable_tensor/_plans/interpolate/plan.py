"""Plans the evaluation of a tensor product of B-splines."""

import math

from ..._core import loops
from ..._core.dtypes import DType
from ..._core.layout import Shape
from ..._core.loops import ceil_div
from ..._core.options import Options
from ..._runtime.device import Device
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import Launch
from ..common.nests import require_steps
from ..common.operands import cached_plan

_GROUP_SIZE, _COLUMNS_PER_ITEM = 128, 8
_LOAD_EFFORT = 16  # a load from anywhere in a table takes as long as this many operations


@cached_plan
def plan_spline(
    device: Device,
    options: Options,
    dtype: DType,
    shape: Shape,
    degrees: Shape,
    derivatives: Shape,
    count: int,
) -> Launch:
    """`shape` is that of the coefficients. See cl_kernels/interpolate/spline.cl.mako."""
    (*sizes, width), settings = shape, device.settings
    most = settings.limits.group_size if settings.map.form == "cpu" else settings.map.group_size
    group_size, parts = min(_GROUP_SIZE, most), ceil_div(width, _COLUMNS_PER_ITEM)
    terms = math.prod(degree + 1 for degree in degrees)
    require_steps(device, "a spline", 2 * terms * min(width, _COLUMNS_PER_ITEM))
    largest = max(math.prod(shape), (count + group_size) * max(width, len(sizes)))
    kernel = device.compiler.kernel(
        "interpolate/spline",
        dtype=dtype,
        degrees=degrees,
        group_size=group_size,
        index_dtype=loops.index_dtype_for(largest, options.index_dtype),
    )
    constants = {"count": count, "width": width, "parts": parts}
    for axis, (size, derivative) in enumerate(zip(sizes, derivatives)):
        constants |= {f"size{axis}": size, f"derivative{axis}": derivative}
    searches = sum(size.bit_length() + degree**2 for size, degree in zip(sizes, degrees))
    work = Work(
        "interpolate",
        "interpolate/spline",
        count * (len(sizes) + width) * dtype.itemsize,
        effort=count * (parts * searches + width * terms) * _LOAD_EFFORT,
    )
    return Launch(kernel, ceil_div(count * parts, group_size), group_size, constants, work)
