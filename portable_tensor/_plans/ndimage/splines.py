"""Plans the filter that gives a spline's coefficients, and the spline's evaluation at points."""

import enum
import functools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..._core import ceil_div, dtypes, loops
from ..._core.boundaries import Boundary
from ..common import Device, DType, Launch, Options, Shape, Work, cached_plan, launch_of

_PRECISION = {dtypes.float32: 2.0**-25, dtypes.float64: 2.0**-54}
_RUN = 16
# A group's rows and the items across each; and the columns that an item takes.
_CPU_TILE, _GPU_ACROSS, _GPU_TURNS = (16, 1, 128), 16, 8


class OutsideRule(enum.IntEnum):
    """What happens to a point outside the image, as the kernel numbers it."""

    EXTENDS = 0  # nothing: the boundary goes on
    ENDS = 1  # it has the constant's value
    REPEATS = 2  # it moves by whole lengths from the first sample to the last


class Mode(NamedTuple):
    boundary: Boundary  # of the coefficients
    rule: OutsideRule = OutsideRule.EXTENDS

    @property
    def is_periodic(self) -> bool:
        """If not, the filter needs padding."""
        return self.boundary not in (Boundary.CONSTANT, Boundary.NEAREST)


@functools.cache
def _pieces(order: int) -> tuple[tuple[float, ...], ...]:
    """Each tap's weight as a polynomial in the fraction, from the B-spline's truncated powers."""

    def factor(tap: int, power: int) -> float:
        total = sum(
            (-1) ** knot * math.comb(order + 1, knot) * (order - tap - knot) ** (order - power)
            for knot in range(order - tap + 1)
        )
        return float(Fraction(total * math.comb(order, power), math.factorial(order)))

    powers = range(order, -1, -1)
    return tuple(tuple(factor(tap, power) for power in powers) for tap in range(order + 1))


@functools.cache
def _poles(order: int) -> tuple[tuple[float, float], ...]:
    """The roots of the spline's stencil inside the unit circle, largest first, with residues."""
    weights = [np.polyval(piece, 0 if order % 2 else 0.5) for piece in _pieces(order)]
    stencil = np.array(weights[: order // 2 * 2 + 1])
    slope = np.polyder(stencil)
    roots = np.sort(np.roots(stencil).real)[order // 2 :]
    roots -= np.polyval(stencil, roots) / np.polyval(slope, roots)
    gains = roots ** (order // 2 - 1) / np.polyval(slope, roots)
    return tuple(zip(roots.tolist(), gains.tolist()))


@cached_plan
def plan_prefilter(
    device: Device,
    options: Options,
    source: DType,
    real: DType,
    shape: Shape,
    axis: int,
    order: int,
    mode: Mode,
    padding: int,
) -> Launch:
    """Call it with the result, which is `padding` longer on both sides, the image and `cval`."""
    group_size, poles = device.settings.ndimage.group_size, _poles(order)
    length, lines = shape[axis], math.prod(shape) // shape[axis]
    runs = ceil_div(length + 2 * padding, _RUN)
    halo = math.ceil(math.log(_PRECISION[real], -poles[0][0]))
    variant = {"source": source, "real": real, "poles": poles, "halo": halo, "run": _RUN}
    index_dtype = loops.index_dtype_for(lines * runs * _RUN, options.index_dtype)
    stand_ins = {Boundary.CONSTANT: Boundary.MIRROR, Boundary.NEAREST: Boundary.REFLECT}
    constants = {
        "items": lines * runs,
        "length": length,
        "inner": math.prod(shape[axis + 1 :]),
        "runs": runs,
        "padding": padding,
        "pads_with": mode.boundary,
        "boundary": stand_ins.get(mode.boundary, mode.boundary),
    }
    nbytes = lines * length * (source.itemsize + real.itemsize)
    work = Work("spline_filter", "ndimage/prefilter", nbytes)
    groups = ceil_div(lines * runs, group_size)
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)


class Resampling(NamedTuple):
    """The tensors' shapes, and parameters that the kernel describes under the same names."""

    source: DType
    target: DType
    real: DType | None
    image_shape: Shape
    out_shape: Shape
    orders: tuple[int | None, ...]
    points: DType | None
    terms: tuple[Shape, ...]
    stretch: int
    is_fixed: bool
    is_near: bool  # whether the points are known to lie within 2^29 of the origin
    padding: int
    mode: Mode


@cached_plan
def plan_resample(device: Device, options: Options, operation: str, job: Resampling) -> Launch:
    settings, size = device.settings.ndimage, math.prod(job.out_shape)
    rows, columns = size // job.out_shape[-1], job.out_shape[-1]
    if settings.form == "cpu":
        group_size, across, turns = _CPU_TILE
    else:
        group_size, turns = settings.group_size, _GPU_TURNS
        across = max(_GPU_ACROSS, group_size // loops.power_of_two_above(rows))
        across = min(across, group_size, loops.power_of_two_above(ceil_div(columns, turns)))
    reach = max(size * max(len(job.orders), job.stretch), math.prod(job.image_shape))
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    is_short = max(job.image_shape) < 2**29
    shared = "source", "target", "real", "orders", "points", "terms", "is_fixed"
    variant = {name: getattr(job, name) for name in shared} | {
        "pieces": _pieces(max(order or 0 for order in job.orders)),
        "out_rank": len(job.out_shape) if job.points is None else 1,
        "steps_inside": job.is_near and job.real == dtypes.float32 and any(job.orders) and is_short,
        "has_constant_taps": job.mode.boundary == Boundary.CONSTANT,
    }
    bits, blocks = 8 * index_dtype.itemsize, ceil_div(columns, across * turns)
    constants = {
        "rows": rows,
        "columns": columns,
        "blocks": blocks,
        "across_shift": across.bit_length() - 1,
        "turns": turns,
        "stretch": job.stretch,
        "padding": job.padding,
        **job.mode._asdict(),
    }
    constants["block_magic"], constants["block_shift"] = loops.division_constants(blocks, bits)
    for axis, length in enumerate(job.image_shape):
        constants[f"length{axis}"] = length
        constants[f"stride{axis}"] = math.prod(job.image_shape[axis + 1 :])
    for axis, extent in enumerate(job.out_shape):
        magic, shift = loops.division_constants(extent, bits)
        constants |= {f"extent{axis}": extent, f"magic{axis}": magic, f"shift{axis}": shift}
    nbytes = size * job.target.itemsize + math.prod(job.image_shape) * job.source.itemsize
    groups = blocks * ceil_div(rows, group_size // across)
    taps = math.prod((order or 0) + 1 for order in job.orders)
    effort = size * (16 * taps + 64 * len(job.orders))  # and for each axis, its place and weights
    work = Work(operation, "ndimage/resample", nbytes, effort=effort)
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)
