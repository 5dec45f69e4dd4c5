"""Calls a function on the lines or the axes of a tensor."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core import DType, Shape, as_extents, broadcast_shapes
from ..arrays.creation import empty
from ..arrays.views import broadcast_to, expand_dims, moveaxis
from ..base import Operand, Tensor, as_operand, as_tensor
from .operands import as_tensors

__all__ = ["apply_along_axis", "apply_over_axes"]


_CORE_AXES = r"\((?:\w+(?:,\w+)*)?\)"
_OPERANDS = rf"{_CORE_AXES}(?:,{_CORE_AXES})*"


def _require_lengths(names: Sequence[str], shape: Shape, known: dict[str, int]) -> None:
    fits = [known.setdefault(name, extent) == extent for name, extent in zip(names, shape)]
    if len(names) != len(shape) or not all(fits):
        raise ValueError(f"shape {shape} does not fit the axes {names}, with the lengths {known}")


def apply_by_signature(
    function: Callable[..., Any], signature: str, tensors: Sequence[Tensor], wanted: Sequence[DType]
) -> Any:
    """Loops over the axes before those that `signature` names. `wanted` may be empty."""
    if not re.fullmatch(f"{_OPERANDS}->{_OPERANDS}", text := signature.replace(" ", "")):
        raise ValueError(f"a signature looks like '(m,n),(n)->(m)', not like {signature!r}")
    inputs, outputs = (
        [re.findall(r"\w+", axes) for axes in re.findall(_CORE_AXES, side)]
        for side in text.split("->")
    )
    if len(inputs) != len(tensors):
        raise TypeError(f"{signature!r} takes {len(inputs)} operands, not {len(tensors)}")
    lengths: dict[str, int] = {}
    cores = [x.shape[max(x.ndim - len(names), 0) :] for x, names in zip(tensors, inputs)]
    for names, core in zip(inputs, cores):
        _require_lengths(names, core, lengths)
    batch = broadcast_shapes(*(x.shape[: x.ndim - len(core)] for x, core in zip(tensors, cores)))
    spread = [broadcast_to(x, batch + core) for x, core in zip(tensors, cores)]

    def allocated(kinds: Sequence[DType]) -> list[Tensor]:
        shapes = [(*batch, *map(lengths.__getitem__, names)) for names in outputs]
        return [empty(*each, device=tensors[0].device) for each in zip(shapes, kinds, strict=True)]

    results = None
    for index in np.ndindex(batch):
        given = function(*(x[*index, ...] for x in spread))
        parts = as_tensors(tensors[0], *(given if isinstance(given, tuple) else [given]))[1:]
        if len(parts) != len(outputs):
            raise ValueError(f"{signature!r} has {len(outputs)} results, not {len(parts)}")
        for names, part in zip(outputs, parts):
            _require_lengths(names, part.shape, lengths)
        results = results or allocated(wanted or [part.dtype for part in parts])
        for result, part in zip(results, parts):
            result[*index, ...] = part
    if results is None and not (wanted and set().union(*outputs) <= lengths.keys()):
        raise ValueError(f"with no call for shape {batch}, the results' dtypes or lengths are open")
    results = results or allocated(wanted)
    return tuple(results) if len(results) > 1 else results[0]


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Operand, *arguments: Any, **keywords: Any
) -> Tensor:
    """Return `func1d(line, *arguments, **keywords)` for each line of `arr` along `axis`.

    The axes of the results replace `axis`, and the first result gives the dtype. This is a loop in
    Python with launches for each line, so a function that takes an `axis` is much faster.
    """
    x = as_operand(arr)
    axis = normalize_axis_index(axis, x.ndim)
    lines, results = moveaxis(x, axis, -1), None
    for index in np.ndindex(lines.shape[:-1]):
        _, result = as_tensors(x, func1d(lines[*index, :], *arguments, **keywords))
        if results is None:
            results = empty(lines.shape[:-1] + result.shape, result.dtype, device=x.device)
        results[*index, ...] = result
    if results is None:
        raise ValueError(f"shape {x.shape} has no line along axis {axis} to give a result's shape")
    own_axes = range(x.ndim - 1, results.ndim)
    return moveaxis(results, own_axes, range(axis, axis + len(own_axes)))


def apply_over_axes(func: Callable[..., Any], a: Operand, axes: int | Sequence[int]) -> Tensor:
    """Return `a` after `func(a, axis)` for each axis in turn. An axis that it drops is put back."""
    x = as_operand(a)
    for axis in [normalize_axis_index(axis, x.ndim) for axis in as_extents(axes)]:
        result = as_tensor(func(x, axis), x.device)
        if result.ndim not in (x.ndim, x.ndim - 1):
            raise ValueError(
                f"func must keep or drop an axis of {x.shape}, not give {result.shape}"
            )
        x = result if result.ndim == x.ndim else expand_dims(result, axis)
    return x
