"""The writes of `for_each` in which several coordinates may share an element.

The kernel does not make these writes itself. It stores each coordinate's indices and terms, which
the functions here take. They apply every update, or find out that a write would be lost.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from .._core import Shape, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Tensor
from .accesses import WriteSite
from .updates import wraps


def _keys(
    shape: Shape, x: Tensor, target: WriteSite, values: Iterator[Tensor], masks: bool
) -> tuple[tuple[Tensor, ...], Any]:
    """The key into `x[..., None]`, and the one that picks the coordinates which are in range.

    With that axis more, an array without any needs no case of its own.
    """
    indices = [next(values) for _ in target.indices]
    indices.append(pt.broadcast_to(pt.zeros((), dtypes.int8, device=x.device), shape))
    inside = None if target.inside is None else next(values)
    kept = inside if masks and inside is not None else ...
    return tuple(index[kept] for index in indices), kept


def accumulate(
    shape: Shape,
    tensors: Sequence[Tensor],
    targets: Sequence[WriteSite],
    results: Sequence[Tensor],
    is_out_of_range: bool,
) -> None:
    """Apply the updates. `results` has the value of each target's nodes at every coordinate."""
    values = iter(results)
    for target in targets:
        x = tensors[target.slot]
        key, kept = _keys(shape, x, target, values, is_out_of_range)
        for operation, _ in target.steps:
            terms = next(values)[kept]
            terms = terms.astype(x.dtype, copy=False) if wraps(operation, x.dtype) else terms
            getattr(pt, operation).at(x[..., None], key, terms)


def collide(
    shape: Shape, tensors: Sequence[Tensor], targets: Sequence[WriteSite], results: Sequence[Tensor]
) -> bool:
    """Whether two coordinates write one element: each stores its number, and reads it back."""
    count, device, values = math.prod(shape), tensors[0].device, iter(results)
    numbers = pt.arange(count, dtype=dtypes.position_dtype(count), device=device).reshape(shape)
    writers = {
        slot: pt.empty((*tensors[slot].shape, 1), numbers.dtype, device=device)
        for slot in {target.slot for target in targets}
    }
    writes = []
    for target in targets:
        key, kept = _keys(shape, tensors[target.slot], target, values, True)
        writes.append((writers[target.slot], key, numbers[kept]))
    for table, key, own in writes:
        table[key] = own
    return any((table[key] != own).any() for table, key, own in writes)
