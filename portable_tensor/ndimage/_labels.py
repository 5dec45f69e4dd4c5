"""Connected components, in a fixed number of launches, and where the pixels of each label are."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import DType, current_options, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, dense, new_tensor
from .._numpy.scan.cumulative import scan
from .._numpy.scan.nonzero import coordinates_of
from .._numpy.take.gather import take_slices
from .._numpy.take.keys import Selection
from .._numpy.take.scatter import put
from .._plans.ndimage.components import plan_labelling, words_shape
from ._arguments import OutputLike, as_image, on_host, output_for
from ._regions import Groups
from ._structures import generate_binary_structure

__all__ = ["find_objects", "label", "value_indices"]


def label(input: Operand, structure: Operand | None = None, output: OutputLike = None) -> Any:
    """Number the connected regions of `input` that are not 0, in the order of their first pixels.

    `structure` is symmetric, has 3 cells on each axis, and marks the neighbours that touch its
    centre. By default those share a face. Return the labels, int32 unless `output` is a dtype, and
    their count. If `output` is a tensor, it gets the labels, and only the count is returned.
    """
    image = as_image(input, output)
    structure = generate_binary_structure(image.ndim, 1) if structure is None else structure
    cells = on_host(structure, bool)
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


def as_bytes(image: Tensor) -> Tensor:
    """A packed byte for each pixel, which is 0 where the pixel is."""
    return dense(image, None if image.itemsize == 1 else dtypes.bool_)


def label_into(labels: Tensor, image: Tensor, offsets: NDArray[Any]) -> Tensor:
    """Fill the packed int32 `labels`, and return their count. The image is not empty.

    Pixels that are not 0 touch if they are a row of the symmetric `offsets` apart.
    """
    device, shape = image.device, image.shape or (1,)
    steps = frozenset(map(tuple, offsets.tolist())) if image.ndim else frozenset()
    plan = plan_labelling(device, current_options(), shape, steps)
    rows, row_words = words_shape(shape)
    bits, starts, ends, roots, parents, run_labels = (
        new_tensor(device, (size,), dtypes.int32, dense=True)
        for size in [rows * row_words] * 4 + [plan.most_runs + 1] * 2
    )
    plan.pack((bits, starts, ends, as_bytes(image)))
    scan("label", "add", ends, ends, 0)
    plan.plant((parents, ends))
    plan.unite((parents, ends, bits, starts, plan.links))
    plan.count_roots((roots, ends, parents))
    scan("label", "add", roots, roots, 0)
    plan.number((run_labels, ends, parents, roots))
    plan.spread((run_labels, parents, ends))
    plan.paint((labels, ends, bits, starts, run_labels))
    return roots[-1, ...]


def flooded(seeds: Tensor, mask: Tensor, offsets: NDArray[Any]) -> Tensor:
    """Whether each pixel is in a component of `mask` that holds a seed. Both are bool."""
    if not mask.size:
        return mask & seeds
    labels = new_tensor(mask.device, mask.shape, dtypes.int32, dense=True)
    label_into(labels, mask, offsets)
    is_reached = pt.zeros(mask.size + 1, dtypes.bool_, device=mask.device)
    put(Selection(is_reached, labels * seeds, 0), ~is_reached[0], is_distinct=False)
    return take_slices(is_reached, labels) & mask
