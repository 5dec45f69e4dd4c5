"""Filters that apply the caller's function to each window."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import default_float
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_tensor, dense, new_tensor
from ._arguments import OutputLike, as_image, output_for
from ._batches import WindowBatch, for_batches, unbatched
from ._folds import truncated
from ._windows import Axes, Sizes, as_window, chosen_axes, footprint_of, line_of, padded, window_of

__all__ = ["generic_filter", "generic_filter1d", "vectorized_filter"]


def generic_filter(
    input: Operand,
    function: Callable[..., Any],
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Sizes = 0,
    extra_arguments: Iterable[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return `function(values, ...)` for the 1-d `values` of each window, as float64.

    `function` is traced: `values` stands for many windows at once. It takes indexing, operators,
    and NumPy's ufuncs, reductions, `sort` and `where`. Python cannot branch on it.
    """
    image = as_image(input, output)
    target, chosen = output_for(output, image), chosen_axes(axes, image.ndim)
    marks = footprint_of(size, footprint, len(chosen))
    window = window_of(marks, origin, mode, chosen, image.ndim, "footprint")
    traced = for_batches(function, extra_arguments, extra_keywords)
    if not image.size:
        return target.deliver_copy(image)

    def of_windows(windows: Tensor, call: Callable[..., Any]) -> Tensor:
        places = windows.shape[: image.ndim]
        values = dense(windows.transpose(*range(image.ndim, windows.ndim), *range(image.ndim)))
        values = values.reshape(marks.size, -1)
        values = values if marks.all() else values[np.flatnonzero(marks)]
        result = call(WindowBatch(values.T))
        return unbatched(result, math.prod(places), image.device).reshape(places)

    windows = pt.sliding_window_view(padded(_widest(image), window, cval), window.shape)
    budget = min(image.device.memory_stats()["limit_bytes"] // 16, 2**28)
    result = _in_batches(lambda x: traced(partial(of_windows, x)), windows, image.ndim, budget)
    return truncated(result, target)


def generic_filter1d(
    input: Operand,
    function: Callable[..., Any],
    filter_size: int,
    axis: int = -1,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    extra_arguments: Iterable[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
) -> Tensor:
    """Return what `function(extended_line, output_line, ...)` writes for each line along `axis`.

    `function` is traced, as in `generic_filter`, so it should work on slices and not on elements.
    """
    image = as_image(input, output)
    target, line = output_for(output, image), line_of(filter_size, axis, origin, mode, image.ndim)
    traced = for_batches(function, extra_arguments, extra_keywords)
    if not image.size:
        return target.deliver_copy(image)
    lines = pt.moveaxis(padded(_widest(image), as_window(line, image.ndim), cval), line.axis, -1)
    flat = lines.reshape(-1, lines.shape[-1])

    def of_lines(call: Callable[..., Any]) -> Tensor:
        results = new_tensor(image.device, (len(flat), image.shape[line.axis]), flat.dtype)
        pt.copyto(results, 0)
        # It may write to its input, and be called twice.
        call(WindowBatch(flat.copy()), WindowBatch(results))
        return results

    results = traced(of_lines)
    return truncated(pt.moveaxis(results.reshape(*lines.shape[:-1], -1), -1, line.axis), target)


def vectorized_filter(
    input: Operand,
    function: Callable[..., Any],
    *,
    size: Sizes | None = None,
    footprint: ArrayLike | Tensor | None = None,
    output: Tensor | None = None,
    mode: str = "reflect",
    cval: float | None = None,
    origin: Sizes | None = None,
    axes: Axes = None,
    batch_memory: int = 2**30,
) -> Tensor:
    """Return `function(windows, axis=...)`, which must reduce the given axes of a tensor.

    It gets at most `batch_memory` bytes of windows at once. Mode "valid" does not extend `input`.
    """
    image = as_image(input, output, takes_complex=True)
    if not callable(function):
        raise ValueError(f"`function` must be a callable, not {type(function).__name__}")
    if (size is None) == (footprint is None):
        raise ValueError("Either `size` or `footprint` must be provided, and not both")
    if cval is not None and mode not in ("constant", "grid-constant"):
        raise ValueError("Use of `cval` is compatible only with `mode='constant'`")
    if mode == "valid" and np.any(origin):
        raise ValueError("`mode='valid'` is incompatible with use of `origin`")
    if not (np.ndim(batch_memory) == 0 and np.isreal(batch_memory) and batch_memory > 0):
        raise ValueError(f"`batch_memory` must be a positive number, not {batch_memory!r}")
    chosen = chosen_axes(axes, image.ndim)
    last = tuple(range(-len(chosen), 0))
    try:
        marks = footprint_of(size, footprint, len(chosen))
        extension = "constant" if mode == "valid" else mode
        arguments = 0 if origin is None else origin, extension, chosen_axes(last, image.ndim)
        window = window_of(marks, *arguments, image.ndim, "footprint")
    except (RuntimeError, TypeError) as error:  # this function has only ValueError in SciPy
        raise ValueError(str(error)) from None
    if not image.size:
        return output_for(output, image).deliver_copy(image)
    if batch_memory < (least := marks.size * image.itemsize):
        raise ValueError(f"`batch_memory` is insufficient for minimum chunk size: {least} bytes")

    def of_windows(windows: Tensor) -> Tensor:
        if footprint is None:
            return as_tensor(function(windows, axis=last), image.device)
        return as_tensor(function(windows[..., marks], axis=-1), image.device)

    moved = pt.moveaxis(image, chosen, last)
    moved = moved if mode == "valid" else padded(moved, window, 0 if cval is None else cval)
    windows = pt.sliding_window_view(moved, marks.shape, last)
    result = pt.moveaxis(_in_batches(of_windows, windows, image.ndim, batch_memory), last, chosen)
    target = output_for(output, image, shape=result.shape, default=result.dtype)
    return target.deliver(result)


def _widest(image: Tensor) -> Tensor:
    return pt.astype(image, np.result_type(default_float(), image.dtype), copy=False)


def _in_batches(
    function: Callable[[Tensor], Tensor], windows: Tensor, ndim: int, most_bytes: float
) -> Tensor:
    """`function` of parts of `windows`, cut along the longest of its first `ndim` axes."""
    places = windows.shape[:ndim]
    if windows.nbytes <= most_bytes or max(places, default=1) == 1:
        return function(windows)
    axis = places.index(max(places))
    step, result = max(1, int(most_bytes * places[axis] // windows.nbytes)), None
    for start in range(0, places[axis], step):
        part = (slice(None),) * axis + (slice(start, start + step),)
        values = _in_batches(function, windows[part], ndim, most_bytes)
        if result is None:
            result = new_tensor(windows.device, places, values.dtype)
        result[part] = values
    assert result is not None
    return result
