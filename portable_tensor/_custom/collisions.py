"""The writes of `for_each` in which several coordinates may share an element."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from .._core import dtypes
from .._core.layout import Shape
from .._numpy.arrays.creation import arange, empty, zeros
from .._numpy.arrays.views import broadcast_to
from .._numpy.base.tensor import Tensor
from .._numpy.map import arithmetic
from .accesses import Target
from .updates import wraps


def _keys(
    shape: Shape, x: Tensor, target: Target, values: Iterator[Tensor], masks: bool
) -> tuple[tuple[Tensor, ...], Any]:
    """The key into `x[..., None]`, and the one that picks the coordinates which are in range.

    With that axis more, an array without any needs no case of its own.
    """
    indices = [next(values) for _ in target.indices]
    indices.append(broadcast_to(zeros((), dtypes.int8, device=x.device), shape))
    inside = next(values) if target.inside else None
    kept = inside if masks and inside is not None else ...
    return tuple(index[kept] for index in indices), kept


def accumulate(
    shape: Shape,
    tensors: Sequence[Tensor],
    targets: Sequence[Target],
    results: Sequence[Tensor],
    has_strays: bool,
) -> None:
    """Apply the updates. `results` has the value of each target's nodes at every coordinate."""
    values = iter(results)
    for target in targets:
        x = tensors[target.slot]
        key, kept = _keys(shape, x, target, values, has_strays)
        for operation, _ in target.steps:
            terms = next(values)[kept]
            terms = terms.astype(x.dtype, copy=False) if wraps(operation, x.dtype) else terms
            getattr(arithmetic, operation).at(x[..., None], key, terms)


def collide(
    shape: Shape, tensors: Sequence[Tensor], targets: Sequence[Target], results: Sequence[Tensor]
) -> bool:
    """Whether two coordinates write one element: each signs its own, and then looks again."""
    count, device, values = math.prod(shape), tensors[0].device, iter(results)
    numbers = arange(count, dtype=dtypes.position_dtype(count), device=device).reshape(shape)
    signed = {
        slot: empty((*tensors[slot].shape, 1), numbers.dtype, device=device)
        for slot in {target.slot for target in targets}
    }
    writes = []
    for target in targets:
        key, kept = _keys(shape, tensors[target.slot], target, values, True)
        writes.append((signed[target.slot], key, numbers[kept]))
    for table, key, own in writes:
        table[key] = own
    return any((table[key] != own).any() for table, key, own in writes)
