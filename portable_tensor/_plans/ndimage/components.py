"""Plans the packing of a binary image into words, and the union-find over its runs."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._core.loops import ceil_div, division_constants, index_dtype_for
from ..._runtime import recording
from ..._runtime.memory.region import Constant
from ..common import Device, Launch, Options, Shape, Work, cached_plan, launch_of, uploaded_constant

_CPU_WORDS, _GPU_PAINTED_WORDS = 1024, 8  # for each item


def words_shape(shape: Shape) -> Shape:
    """The rows of an image, and the words in each."""
    return math.prod(shape[:-1]), ceil_div(shape[-1], 32)


def _over_words(
    device: Device,
    options: Options,
    operation: str,
    template: str,
    shape: Shape,
    constants: dict[str, int],
    **parameters: Any,
) -> Launch:
    settings, (rows, row_words) = device.settings.ndimage, words_shape(shape)
    words = items = rows * row_words
    group_size, span = (1, _CPU_WORDS) if settings.form == "cpu" else (settings.group_size, 1)
    if template == "paint" and settings.form == "gpu":
        items, span = 32 * words, _GPU_PAINTED_WORDS
    index_dtype = index_dtype_for(32 * words, options.index_dtype)
    magic, shift = division_constants(row_words, 8 * index_dtype.itemsize)
    sizes = {"words": words, "row_words": row_words, "width": shape[-1]}
    constants = constants | sizes | {"row_magic": magic, "row_shift": shift}
    pixel_bytes = {"bits": 1, "paint": 4}.get(template, 0)
    nbytes = 8 * words + pixel_bytes * math.prod(shape)
    work = Work(operation, f"ndimage/{template}", nbytes, is_call=template == "bits")
    groups, parameters["span"] = ceil_div(items, group_size * span), span
    return launch_of(device, work, index_dtype, groups, group_size, constants, **parameters)


@cached_plan
def plan_bits(
    device: Device,
    options: Options,
    operation: str,
    shape: Shape,
    finds: Literal["runs", "zeros"],
    joins_row: bool = False,
) -> Launch:
    constants = {"joins_row": int(joins_row)}
    return _over_words(device, options, operation, "bits", shape, constants, finds=finds)


class Labelling(NamedTuple):
    """The launches in their order, as their templates describe them."""

    pack: Launch
    plant: Launch
    unite: Launch
    count_roots: Launch
    number: Launch
    spread: Launch
    paint: Launch
    links: Constant
    most_runs: int


@cached_plan
@recording.paused()
def plan_labelling(
    device: Device, options: Options, shape: Shape, offsets: frozenset[Shape]
) -> Labelling:
    """Pixels touch if they are one of the symmetric `offsets` apart. No axis is empty."""
    padding = max(3 - len(shape), 0)  # so that the usual ranks share a kernel
    shape = (1,) * padding + shape
    centre = (0,) * len(shape)
    steps = {(0,) * padding + offset for offset in offsets} | {centre}
    back = (*centre[1:], -1)
    joins_row = back in steps
    most_runs = math.prod(shape[:-1]) * ceil_div(shape[-1], 1 + joins_row)
    if most_runs >= 2**31:
        raise ValueError(f"an image of shape {shape[padding:]} could overflow the int32 labels")

    links = []
    for step in sorted(step for step in steps if step < centre and step != back):
        spare = int(np.sign(step[-1]))
        links.append((*step, spare * (joins_row and (*step[:-1], step[-1] - spare) in steps)))
    table = uploaded_constant(device, np.array(links or [centre], np.int32))

    constants = {f"extent{axis}": extent for axis, extent in enumerate(shape)}
    common = device, options, "label"
    plant, unite, count, number, spread = (
        _over_words(
            *common,
            "forest",
            shape,
            constants | {"link_count": len(links)},
            stage=stage,
            rank=len(shape) if stage == "unite" else 1,
            reads_atomically=device.kind == "simulator",
        )
        for stage in ("plant", "unite", "count", "number", "spread")
    )
    pack = plan_bits(*common, shape, "runs", joins_row)
    paint = _over_words(*common, "paint", shape, {}, is_cpu=device.settings.ndimage.form == "cpu")
    return Labelling(pack, plant, unite, count, number, spread, paint, table, most_runs)
