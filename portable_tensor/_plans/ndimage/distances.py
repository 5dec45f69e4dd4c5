"""Plans the passes of a distance transform, one for each axis but the last."""

import itertools
import math
from typing import NamedTuple

from ..._core import DeviceError, ceil_div, dtypes, loops
from ..common import Device, DType, Launch, Options, Scratch, Shape, Work, cached_plan, launch_of

_CPU_LANES = 16
# A GPU cuts its lines into bands, until it has this many items for each compute unit.
_ITEMS_PER_UNIT, _LEAST_BAND = 3072, 32
_LOOP_STEPS_PER_PIXEL, _LONGEST_AXIS = 12, 2**30


class DistanceTransform(NamedTuple):
    shape: Shape  # of two or more axes, none empty
    metric: str
    real: DType  # of the spacings, and of Euclidean distances
    is_sampled: bool
    gives_distances: bool
    gives_keys: bool
    last_wins: bool  # of equally near zeros, the last in C order; or else the first in F order
    is_vector: bool  # the first axis was added to a vector


class Passes(NamedTuple):
    launches: list[tuple[Launch, Scratch]]  # from the last axis but one to the first
    key_dtype: DType
    fields: list[tuple[int, int]]  # the lowest bit and the mask of each coordinate in a key


@cached_plan
def plan_distances(
    device: Device, options: Options, operation: str, job: DistanceTransform
) -> Passes:
    shape, settings = job.shape, device.settings.ndimage
    most = min(device.settings.quirks.most_loop_steps // _LOOP_STEPS_PER_PIXEL, _LONGEST_AXIS)
    if max(shape[:-1]) > most or shape[-1] > _LONGEST_AXIS:
        raise DeviceError(
            f"on {device.name}, {operation} takes at most {_LONGEST_AXIS} pixels on the last axis "
            f"and {most} on the others, not shape {shape}"
        )
    order = -1 if job.last_wins else 1
    widths = [(extent - 1).bit_length() for extent in shape]
    lowest = [0, *itertools.accumulate(widths[::order])][:-1][::order]
    fields = [(low, 2**width - 1) for low, width in zip(lowest, widths)]
    reach = max(2 ** sum(widths) - 1, 2 * sum(extent**2 for extent in shape))
    key_dtype = loops.index_dtype_for(reach, options.index_dtype)
    distance = job.real if job.metric == "euclidean" else dtypes.int32
    group_size, lanes = settings.group_size, 1
    if settings.form == "cpu":
        group_size, lanes = 1, _CPU_LANES if 4 * shape[-1] > _CPU_LANES else 1
    row_items = ceil_div(shape[-1], lanes)

    launches = []
    for axis in reversed(range(len(shape) - 1)):
        length = band = shape[axis]
        lines = math.prod(shape[:-1]) // length * row_items
        if settings.form == "gpu":
            wanted = ceil_div(_ITEMS_PER_UNIT * device.compute_units, lines)
            band = min(max(ceil_div(length, wanted), _LEAST_BAND), length)
        bands = ceil_div(length, band)
        variant = {"done": len(shape) - 1 - axis, "metric": job.metric, "lanes": lanes}
        variant["sampled"] = job.real if job.is_sampled else None
        variant["distance"] = distance if job.gives_distances and not axis else None
        variant["gives_keys"] = job.gives_keys or axis > 0
        constants = {
            "inner": math.prod(shape[axis + 1 :]),
            "row_items": row_items,
            "items": lines * bands,
            "band": band,
            "bands": bands,
            "flip": -job.last_wins,
            "ghost_axis": int(job.is_vector),
        }
        for number, (extent, (low, mask)) in enumerate(zip(shape[axis:], fields[axis:])):
            constants |= {f"extent{number}": extent, f"field{number}": low, f"mask{number}": mask}
        groups = ceil_div(lines * bands, group_size)
        stacks = Scratch(device, groups * group_size * lanes * band * 2 * key_dtype.itemsize)
        # Where zeros are rare, each band searches its whole line.
        effort = math.prod(shape) * bands * _LOOP_STEPS_PER_PIXEL
        work = Work(operation, "ndimage/envelope", 8 * math.prod(shape), 0, False, effort)
        launch = launch_of(device, work, key_dtype, groups, group_size, constants, **variant)
        launches.append((launch, stacks))
    return Passes(launches, key_dtype, fields)
