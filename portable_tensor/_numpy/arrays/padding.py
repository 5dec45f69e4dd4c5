"""Extends a tensor at its edges."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from ..._core import host_array, order_like
from ..base import Tensor, check_output, new_result, require_choice
from ..base.apply import Operand, apply
from ..base.copies import as_operand, astype, copy, delivered
from .joins import concat
from .ranges import linspace
from .remapping import Move, moved_shape, remap
from .views import broadcast_to, moveaxis

# Each mode's one keyword, and its default.
_KEYWORDS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "linear_ramp": {"end_values": 0},
    **{mode: {} for mode in ("edge", "empty", "wrap")},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {"stat_length": None} for mode in ("maximum", "mean", "median", "minimum")},
}


def _pairs(name: str, given: Any, rank: int) -> NDArray[Any]:
    try:
        array = host_array(given)
        is_usual = array.shape in ((), (2,), (rank, 2))  # For these, `full` is much quicker.
        return np.full((rank, 2), array) if is_usual else np.broadcast_to(array, (rank, 2))
    except ValueError:
        raise ValueError(
            f"{name} must be a number, a pair, or a pair for each of {rank} axes, not {given}"
        ) from None


def _widths(given: Any, rank: int) -> list[list[int]]:
    if isinstance(given, dict):
        by_axis = {normalize_axis_index(axis, rank): pair for axis, pair in given.items()}
        given = [_pairs("pad_width", by_axis.get(axis, 0), 1)[0] for axis in range(rank)]
    if host_array(given).dtype.kind not in "iu":
        raise TypeError(f"pad_width must hold integers, not {given}")
    widths = _pairs("pad_width", given, rank).tolist()
    if any(min(pair) < 0 for pair in widths):
        raise ValueError(f"pad_width must not be negative, not {given}")
    return widths


def _statistic(mode: str, x: Tensor) -> Tensor:
    """Over the first axis."""
    if mode in ("maximum", "minimum"):
        return x.max(0) if mode == "maximum" else x.min(0)
    if mode == "median" and len(x):
        ranked = copy(x)
        ranked.sort(0)
        middle = ranked[(len(x) - 1) // 2 : len(x) // 2 + 1]
        x = apply("where", (ranked[-1] == ranked[-1], middle, ranked[-1]), None)  # NaN comes last
    return x.mean(0).round() if x.dtype.kind in "iu" else x.mean(0)


def _border(mode: str, x: Tensor, width: int, setting: Any) -> Tensor:
    """The `width` slices that go before the first axis of `x`, which is not empty."""
    if mode == "linear_ramp":
        return linspace(setting, x[0, ...], width, endpoint=False, dtype=x.dtype)
    if mode not in ("reflect", "symmetric"):
        value = astype(_statistic(mode, x[:setting]), x.dtype, copy=False)
        return broadcast_to(value, (width, *x.shape[1:]))
    skipped = int(mode == "reflect" and len(x) > 1)
    grown = x = x[: width + 1]
    while (lacking := width + len(x) - len(grown)) > 0:
        mirrored = 2 * grown[:1] - grown[skipped : skipped + lacking][::-1]
        grown = concat([astype(mirrored, x.dtype, copy=False), grown])
    return grown[:width]


def _with_borders(mode: str, x: Tensor, widths: list[list[int]], settings: Any) -> Tensor:
    """One axis at a time, so that the corners come from the earlier axes' borders."""
    for axis, (pair, (first, last)) in enumerate(zip(widths, settings)):
        if any(pair):
            lines = moveaxis(x, axis, 0)
            before = _border(mode, lines, pair[0], first)
            after = _border(mode, lines[::-1], pair[1], last)[::-1]
            x = concat([moveaxis(part, 0, axis) for part in (before, lines, after)], axis)
    return x


def _by_function(
    function: Callable[..., object], x: Tensor, widths: list[list[int]], keywords: dict[str, Any]
) -> Tensor:
    result = pad(x, widths)
    for axis, pair in enumerate(widths):
        lines = moveaxis(result, axis, -1)
        for index in np.ndindex(lines.shape[:-1]):
            function(lines[*index, :], tuple(pair), axis, keywords)
    return result


def pad(
    x: Operand,
    pad_width: Any,
    mode: str | Callable[..., object] = "constant",
    *,
    out: Tensor | None = None,
    **keywords: Any,
) -> Tensor:
    """Return `x` extended on each axis, in any of the modes of `numpy.pad`.

    `pad_width` is one number, a pair (before, after), a pair per axis, or a dict by axis. The
    keywords are `constant_values`, `end_values` for "linear_ramp" and `stat_length` for a
    statistic, in the first three of those forms; and `reflect_type="odd"` for a mirror. A function
    as `mode` is called for each line.
    """
    x = as_operand(x, out)
    widths = _widths(pad_width, x.ndim)
    moves = tuple(
        Move(axis, before, before + x.shape[axis] + after)
        for axis, (before, after) in enumerate(widths)
        if before or after
    )
    shape = moved_shape(x.shape, moves)
    check_output("pad", out, shape, x.dtype)
    if callable(mode):
        return delivered(_by_function(mode, x, widths, keywords), out)
    require_choice("mode", mode, _KEYWORDS)
    if unknown := keywords.keys() - _KEYWORDS[mode]:
        raise ValueError(f"mode {mode!r} does not take {sorted(unknown)}")
    name, setting = next(iter((_KEYWORDS[mode] | keywords).items()), ("", 0))
    if name == "reflect_type" and setting not in ("even", "odd"):
        raise ValueError(f"reflect_type must be 'even' or 'odd', not {setting!r}")
    settings, constants = _pairs(name, setting, x.ndim), []
    if mode in ("constant", "empty"):
        mode = "constant"
        constants = [value for move in moves for value in settings[move.axis].tolist()]
    elif any(not x.shape[move.axis] for move in moves):
        raise ValueError(f"mode {mode!r} cannot extend an empty axis of shape {x.shape}")
    elif name == "stat_length" and setting is not None:
        settings = settings.round().astype(int)
        if (settings < 0).any():
            raise ValueError(f"stat_length must not be negative, not {setting}")
    only_moves = name in ("", "constant_values") or (name == "reflect_type" and setting == "even")
    if not only_moves and moves and x.size:
        result = _with_borders(mode, x, widths, settings)
        return delivered(astype(result, x.dtype, copy=False, order=x._order()), out)
    target = out
    if target is None or target.dtype != x.dtype:
        target = new_result(x.device, shape, x.dtype, order_like(x.layout, "A"))
    remap("pad", mode, x, moves, target, constants)
    return delivered(target, out)
