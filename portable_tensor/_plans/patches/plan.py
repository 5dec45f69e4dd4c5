"""A sliding window's geometry, and the plans of im2col and col2im."""

import math
from typing import Any, NamedTuple

from ..._core import Axis, ceil_div, count_of, dtypes, loops
from ..._core.layout import Layout, Shape, ShapeLike, as_extents, reshaped
from ..common import Device, Launch, Options, Work, cached_plan, element_strides, launch_of
from ..common.nests import capped_groups, in_blocks, nest_constants
from ..reduce.recipes import accumulator_for

_MOST_UNROLLED_TAPS = 9
_CPU_RUN = 1024
_CPU_UNITS_PER_ITEM = 32


class PatchWindow(NamedTuple):
    """One entry per spatial axis in each field."""

    taps: Shape
    steps: Shape
    padding: Shape
    dilation: Shape

    @classmethod
    def parse(
        cls,
        axes: int,
        kernel: ShapeLike,
        stride: ShapeLike,
        padding: ShapeLike,
        dilation: ShapeLike,
    ) -> "PatchWindow":
        """From users' arguments, each an int or one per axis."""
        return cls(
            _per_axis("kernel", kernel, axes, least=1),
            _per_axis("stride", stride, axes, least=1),
            _per_axis("padding", padding, axes, least=0),
            _per_axis("dilation", dilation, axes, least=1),
        )

    @property
    def spans(self) -> Shape:
        """The pixels from the first tap to the last."""
        return tuple(gap * (taps - 1) + 1 for taps, gap in zip(self.taps, self.dilation))

    def positions(self, pixels: Shape) -> Shape:
        """How often the window fits along each axis."""
        spans = self.spans
        padded = tuple(extent + 2 * padding for extent, padding in zip(pixels, self.padding))
        if any(span > extent for span, extent in zip(spans, padded)):
            raise ValueError(
                f"the window spans {spans} with its dilation, which does not fit in the spatial "
                f"shape {pixels} with padding {self.padding}"
            )
        return tuple(
            (extent - span) // step + 1 for extent, span, step in zip(padded, spans, self.steps)
        )


def _per_axis(name: str, given: ShapeLike, axes: int, least: int) -> Shape:
    values = as_extents(given)
    if len(values) == 1:
        values *= axes
    if len(values) != axes:
        raise ValueError(
            f"{name} must be one int, or one for each of {axes} spatial axes, not {given}"
        )
    if any(value < least for value in values):
        raise ValueError(f"{name} must be at least {least}, not {given}")
    return values


@cached_plan
def plan_patches(
    device: Device,
    options: Options,
    operation: str,
    window: PatchWindow,
    image: Layout,
    columns: Layout,
) -> Launch:
    """Plan "im2col" or "col2im". Call the launch with the output (not empty) and the input.

    The layouts are aligned: image (N, C, *spatial), and columns (N, C * taps, *positions).
    """
    axes = len(window.taps)
    by_tap = reshaped(columns, (*image.shape[:2], *window.taps, *columns.shape[2:]))
    assert by_tap is not None  # splitting an axis never needs a copy
    columns = by_tap
    image_strides, column_strides = element_strides(image), element_strides(columns)
    pixels, pixel_strides = image.shape[2:], image_strides[2:]
    positions, position_strides = columns.shape[2 + axes :], column_strides[2 + axes :]
    settings = device.settings.patches
    is_cpu = settings.form == "cpu"
    run, units_per_item, group_size = (
        (_CPU_RUN, _CPU_UNITS_PER_ITEM, 1) if is_cpu else (1, 1, settings.group_size)
    )

    nest = loops.axes_of(image.shape[:2], [column_strides, image_strides])
    parameters: dict[str, Any]
    if operation == "im2col":
        nest += [Axis(extent, (stride, 0)) for extent, stride in zip(positions, position_strides)]
        is_whole = image.dtype.itemsize <= 8  # else complex128, which has no integer twin
        bits = dtypes.unsigned_of_size(image.dtype.itemsize) if is_whole else image.dtype
        parameters = {"dtype": bits, "lanes": 8 if is_cpu else 1}
        unrolls = not is_cpu and math.prod(window.taps) <= _MOST_UNROLLED_TAPS
        parameters["unrolled"] = window.taps if unrolls else ()
    else:
        nest += [Axis(extent, (0, stride)) for extent, stride in zip(pixels, pixel_strides)]
        parameters = {
            "dtype": image.dtype,
            "sum_dtype": accumulator_for(image.dtype),
            "unit_step": set(window.steps) == {1},
        }
    nest[-1] = in_blocks(nest[-1], run)

    # Offsets are also computed for pixels in the padding, though never used.
    padded = [extent + 2 * padding for extent, padding in zip(pixels, window.padding)]
    reach = max(
        loops.reach_of(loops.axes_of((*image.shape[:2], *padded), [image_strides])),
        loops.reach_of(loops.axes_of(columns.shape, [column_strides])),
    )
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    parameters |= {"axes": axes, "run": run, "units_per_item": units_per_item}
    blocks = ceil_div(count_of(nest), group_size * units_per_item)
    constants = nest_constants("unit", nest, ["columns", "image"], index_dtype)
    constants |= {"units": count_of(nest), "blocks": blocks}
    per_axis = {
        "pixels": pixels,
        "positions": positions,
        "taps": window.taps,
        # With one position or tap, a step or dilation is never taken, and may be of any size.
        "step": [min(step, extent) for step, extent in zip(window.steps, padded)],
        "dilation": [min(gap, extent) for gap, extent in zip(window.dilation, padded)],
        "padding": window.padding,
        "pixel_stride": pixel_strides,
        "position_stride": position_strides,
        "tap_stride": column_strides[2 : 2 + axes],
    }
    constants |= {
        f"{name}{axis}": value for name, row in per_axis.items() for axis, value in enumerate(row)
    }
    nbytes = (math.prod(image.shape) + math.prod(columns.shape)) * image.dtype.itemsize
    work = Work(operation, f"patches/{operation}", nbytes)
    groups = capped_groups(blocks, device, options)
    return launch_of(device, work, index_dtype, groups, group_size, constants, **parameters)
