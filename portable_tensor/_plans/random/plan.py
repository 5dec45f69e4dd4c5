"""Plans the kernels that draw random values."""

from typing import Any, Literal, TypeAlias

from ..._core.loops import ceil_div, index_dtype_for
from ..common import Device, DType, Launch, Options, Work, cached_plan, capped_groups

# See cl_kernels/random/fill.cl.mako.
Distribution: TypeAlias = Literal["uniform", "normal", "exponential", "integers", "below"]

_FILL_EFFORT, _SAMPLE_EFFORT = 100, 2000  # operations for one value
_UNITS_PER_CPU_ITEM = 512
_MOST_UNITS_PER_GPU_ITEM, _LEAST_GROUPS_PER_UNIT = 16, 8
# These draw nothing before their one rejection loop.
_RESUMABLE = ("poisson", "binomial", "hypergeometric")
# The first two are written for one lane. In float32, the others mix masks of two widths.
_SCALAR, _SCALAR_IN_FLOAT32 = ("vonmises", "zipf"), ("noncentral_chisquare", "noncentral_f")


def _striding(
    device: Device,
    options: Options,
    work: Work,
    template: str,
    units: int,
    sizes: dict[str, int],
    **parameters: Any,
) -> Launch:
    settings = device.settings.random
    group_size, units_per_item = 1, _UNITS_PER_CPU_ITEM
    if settings.form == "gpu":
        group_size = settings.group_size
        spare = units // (group_size * _LEAST_GROUPS_PER_UNIT * device.compute_units)
        # A limited grid has many turns, and `capped_groups` allows each only a few steps.
        units_per_item = 1 if options.max_groups else min(max(spare, 1), _MOST_UNITS_PER_GPU_ITEM)
    index_dtype = index_dtype_for(max(sizes.values()), options.index_dtype)
    parameters |= {"group_size": group_size, "index_dtype": index_dtype}
    kernel = device.compiler.kernel(template, **parameters)
    turns = ceil_div(units, group_size * units_per_item)
    groups = capped_groups(turns, device, options)
    constants = sizes | {"turns": turns, "units_per_item": units_per_item}
    return Launch(kernel, groups, group_size, constants, work)


@cached_plan
def plan_fill(
    device: Device,
    options: Options,
    distribution: Distribution,
    dtype: DType,
    bits: int,
    count: int,
    is_verbatim: bool = False,
) -> Launch:
    """Call the launch with a contiguous tensor of `count` > 0 elements, and the scalars."""
    per_block = (256 if distribution == "uniform" else 128) // bits
    # Vector units have no wide product of 64-bit words.
    needs_wide_product = distribution == "uniform" or (dtype.kind == "u" and bits == 64)
    is_scalar = device.settings.random.form == "gpu" or needs_wide_product
    lanes = 1 if is_scalar else device.settings.map.lanes
    nbytes, effort = count * dtype.itemsize, count * _FILL_EFFORT
    work = Work("random", f"random/{distribution}", nbytes, effort=effort)
    units = ceil_div(count + per_block - 1, per_block * lanes)  # the first value may lie mid-block
    variant = {"distribution": distribution, "dtype": dtype, "bits": bits, "lanes": lanes}
    variant |= {"is_verbatim": is_verbatim, "per_block": per_block}
    return _striding(device, options, work, "random/fill", units, {"count": count}, **variant)


@cached_plan
def plan_sample(
    device: Device,
    options: Options,
    law: str,
    dtype: DType,
    out_dtype: DType,
    count: int,
    parameters: tuple[tuple[DType, int], ...],
) -> Launch:
    """See cl_kernels/random/sample.cl.mako. Each parameter is given by its dtype and its period."""
    sizes = {"count": count} | {f"period{k}": period for k, (_, period) in enumerate(parameters)}
    kinds = tuple(kind for kind, _ in parameters)
    variant = {"law": law, "dtype": dtype, "out_dtype": out_dtype, "kinds": kinds}
    is_gpu = device.settings.random.form == "gpu"
    is_scalar = is_gpu or law in _SCALAR or (law in _SCALAR_IN_FLOAT32 and dtype.itemsize == 4)
    lanes = 1 if is_scalar else device.settings.map.lanes
    variant |= {"lanes": lanes, "is_resumed": is_gpu and law in _RESUMABLE}
    nbytes, effort = count * out_dtype.itemsize, count * _SAMPLE_EFFORT
    work = Work("random", f"random/{law}", nbytes, effort=effort)
    units = ceil_div(count, lanes)
    return _striding(device, options, work, "random/sample", units, sizes, **variant)
