"""Connected components, and where the pixels of each label are."""

import operator
from typing import Any

import numpy as np

from .._core import DType, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor
from .._numpy.scan.nonzero import coordinates_of
from ._arguments import OutputLike, as_image, on_host, output_for, without_dtype
from ._components import label_into
from ._morphology import binary_dilation
from ._regions import Groups
from ._structures import generate_binary_structure
from ._windows import Axes, Sizes

__all__ = ["binary_fill_holes", "binary_propagation", "find_objects", "label", "value_indices"]


def label(input: Operand, structure: Operand | None = None, output: OutputLike = None) -> Any:
    """Number the connected regions of `input` that are not 0, in the order of their first pixels.

    `structure` is symmetric, has 3 cells on each axis, and marks the neighbours that touch its
    centre. By default those share a face. Return the labels, int32 unless `output` is a dtype, and
    their count. If `output` is a tensor, it gets the labels, and only the count is returned.
    """
    image = as_image(input, output)
    cells = on_host(
        generate_binary_structure(image.ndim, 1) if structure is None else structure, bool
    )
    if cells.ndim != image.ndim:
        raise RuntimeError(
            f"structure and input must have equal rank, not {cells.ndim} and {image.ndim}"
        )
    if cells.shape != (3,) * image.ndim:
        raise ValueError(f"structure dimensions must be equal to 3, not {cells.shape}")
    if (cells != np.flip(cells)).any():
        raise ValueError("the structure is not symmetric about its centre")
    if isinstance(output, Tensor) and output.shape != image.shape:
        raise ValueError(f"output shape not correct: it is {output.shape}, not {image.shape}")
    target = output_for(output, image, default=dtypes.int32)
    # The image has been read before a label is written, so the output may overlap it.
    labels = (target if target.dtype == dtypes.int32 else output_for(dtypes.int32, image)).place()
    count = int(label_into(labels, image, np.argwhere(cells) - 1)) if image.size else 0
    if count > _largest_whole(target.dtype):
        raise RuntimeError(
            f"insufficient bit-depth in requested output type: {target.dtype} for {count} labels"
        )
    labels = target.deliver(labels)
    return count if isinstance(output, Tensor) else (labels, count)


def _largest_whole(dtype: DType) -> int:
    """The dtype holds every whole number from 0 to this one."""
    if dtype.kind in "fc":
        return 2 ** (np.finfo(dtype).nmant + 1)
    return 1 if dtype.kind == "b" else np.iinfo(dtype).max


def find_objects(input: Operand, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """Return the slices that bound each of the labels 1, 2, ..., or None for one that is absent.

    The list ends at `max_label` if that is above 0, and otherwise at the greatest label.
    """
    image, count = _whole_numbers(input, "input", TypeError), operator.index(max_label)
    if count < 1:
        count = int(image.max())
    boxes: list[tuple[slice, ...] | None] = [None] * count
    if not image.ndim:
        return [() if number == int(image) else None for number in range(1, count + 1)]
    groups = Groups(image)
    lows, highs = (
        [groups.across_runs(operation, row).tolist() for row in coordinates_of(ends, image.shape)]
        for operation, ends in (("minimum", groups.runs.firsts()), ("maximum", groups.runs.lasts))
    )
    for number, low, high in zip(groups.labels.tolist(), zip(*lows), zip(*highs)):
        if 1 <= number <= count:
            boxes[number - 1] = tuple(slice(start, last + 1) for start, last in zip(low, high))
    return boxes


def _whole_numbers(input: Operand, name: str, error: type[Exception]) -> Tensor:
    image = as_image(input, takes_complex=True)
    if image.dtype.kind not in "biu":
        raise error(f"Parameter '{name}' must be an integer array, not {image.dtype}")
    return image


def value_indices(
    arr: Operand, *, ignore_value: int | None = None
) -> dict[Any, tuple[Tensor, ...]]:
    """Return, for each integer in `arr` but `ignore_value`, what `pt.nonzero(arr == it)` would."""
    image = _whole_numbers(arr, "arr", ValueError)
    groups, indices, start = Groups(image), {}, 0
    rows = coordinates_of(pt.argsort(image.reshape(-1)), image.shape)
    for value, count in zip(groups.labels.numpy(), groups.counts().tolist()):
        if ignore_value is None or value != ignore_value:
            indices[value] = tuple(row[start : start + count] for row in rows)
        start += count
    return indices


def binary_propagation(
    input: Operand,
    structure: Operand | None = None,
    mask: Operand | None = None,
    output: OutputLike = None,
    border_value: int = 0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return `input` dilated within `mask` until nothing changes. See `binary_dilation`.

    If `structure` is symmetric about a true centre, the launches do not depend on the image.
    """
    return binary_dilation(input, structure, -1, mask, output, border_value, origin, axes=axes)


def binary_fill_holes(
    input: Operand,
    structure: Operand | None = None,
    output: OutputLike = None,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return `input` as bools, true also where no path of zeros leads to the edge.

    `structure` marks the steps of such a path. See `binary_propagation`.
    """
    image = as_image(input, output, takes_complex=True)
    target = output_for(without_dtype(output), image, default=dtypes.bool_)
    nothing = pt.zeros(image.shape, dtypes.bool_, device=image.device)
    return target.deliver(
        ~binary_propagation(nothing, structure, image == 0, None, 1, origin, axes=axes)
    )
