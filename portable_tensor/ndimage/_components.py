"""Connected components, in a fixed number of launches."""

from typing import Any

from numpy.typing import NDArray

from .._core import current_options, dtypes
from .._numpy.arrays.creation import zeros
from .._numpy.base import Tensor, dense, new_tensor
from .._numpy.scan.cumulative import scan
from .._numpy.take.gather import take_slices
from .._numpy.take.keys import Selection
from .._numpy.take.scatter import put
from .._plans.ndimage.components import plan_labelling, words_shape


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
    is_reached = zeros(mask.size + 1, dtypes.bool_, device=mask.device)
    put(Selection(is_reached, labels * seeds, 0), ~is_reached[0], is_distinct=False)
    return take_slices(is_reached, labels) & mask
