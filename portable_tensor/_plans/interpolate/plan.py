"""Plans the evaluation of a tensor product of B-splines, and the roots of polynomials."""

import math

from ..._core.loops import ceil_div, index_dtype_for
from ..common import Device, DType, Launch, Options, Shape, Work, cached_plan, launch_of
from ..common.nests import require_steps

_GROUP_SIZE, _COLUMNS_PER_ITEM = 128, 8
_BISECTIONS = 64  # for a root of ordinary size
_LOAD_EFFORT = 16  # a load from anywhere in a table takes as long as this many operations


def _group_size(device: Device) -> int:
    """Both kernels have one form. A CPU's compiler makes vectors of a group's work items."""
    settings = device.settings
    is_cpu = settings.map.form == "cpu"
    return min(_GROUP_SIZE, settings.limits.group_size if is_cpu else settings.map.group_size)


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
    *sizes, width = shape
    group_size, parts = _group_size(device), ceil_div(width, _COLUMNS_PER_ITEM)
    terms = math.prod(degree + 1 for degree in degrees)
    require_steps(device, "a spline", 2 * terms * min(width, _COLUMNS_PER_ITEM))
    largest = max(math.prod(shape), (count + group_size) * max(width, len(sizes)))
    index_dtype = index_dtype_for(largest, options.index_dtype)
    constants = {"count": count, "width": width, "parts": parts}
    for axis, (size, derivative) in enumerate(zip(sizes, derivatives)):
        constants |= {f"size{axis}": size, f"derivative{axis}": derivative}
    searches = sum(size.bit_length() + degree**2 for size, degree in zip(sizes, degrees))
    nbytes = count * (len(sizes) + width) * dtype.itemsize
    effort = count * (parts * searches + width * terms) * _LOAD_EFFORT
    work = Work("interpolate", "interpolate/spline", nbytes, effort=effort)
    groups, variant = ceil_div(count * parts, group_size), {"dtype": dtype, "degrees": degrees}
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)


@cached_plan
def plan_roots(
    device: Device, options: Options, dtype: DType, shape: Shape, extrapolates: bool, jumps: bool
) -> Launch:
    """`shape` is that of the coefficients. See cl_kernels/interpolate/roots.cl.mako."""
    (order, pieces, width), group_size = shape, _group_size(device)
    steps = order**3 * _BISECTIONS // 3  # of Horner's rule, if all derivatives have real roots
    require_steps(device, "a search for roots", 8 * steps)
    index_dtype = index_dtype_for(2 * math.prod(shape) + group_size, options.index_dtype)
    constants = {"pieces": pieces, "width": width, "extrapolates": extrapolates, "jumps": jumps}
    nbytes = 2 * math.prod(shape) * dtype.itemsize
    work = Work("roots", "interpolate/roots", nbytes, effort=4 * steps * pieces * width)
    groups, variant = ceil_div(pieces * width, group_size), {"dtype": dtype, "degree": order - 1}
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)
