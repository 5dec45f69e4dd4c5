"""Plans the filters that visit each tap of a window."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._core import dtypes, loops
from ..._core.boundaries import Boundary
from ..._runtime.memory.region import Region
from ..._runtime.recording import paused
from ..common import Device, DType, Options, Shape, Work, launch_of, uploaded_constant
from ..common.nests import nest_constants, require_steps
from .window_tiles import MOST_ROWS, WindowTiling, room_for, tiling_for

# The sizes of the networks that find a median
_NETWORK_INPUTS = (5, 9, 15, 25, 27, 49)
# A last axis this short, which the window does not cross, is walked with the one before it.
_MOST_CHANNELS = 16


class FoldDtypes(NamedTuple):
    """The dtypes of the image, of what cl_kernels/lib/folds.cl.mako holds, and of the output."""

    source: DType
    held: DType
    target: DType


class Window(NamedTuple):
    shape: Shape
    before: Shape  # on each axis, how many of its elements lie before the output's place
    boundary: Boundary
    marks: bytes  # of a bool array: which elements are taps
    weights: bytes = b""  # one for each tap: float64 for sums, and the image's dtype for keys
    is_line: bool = False  # whether to add in the order of SciPy's `correlate1d`

    @property
    def footprint(self) -> NDArray[np.bool_]:
        return np.frombuffer(self.marks, bool).reshape(self.shape)


# Takes the output, the image and the kernel's scalars.
Filter: TypeAlias = Callable[[Region, Region, Sequence[Any]], None]


def as_held(values: Any, held: DType) -> NDArray[Any]:
    """float64 `values` in the type of a sum."""
    with np.errstate(all="ignore"):
        high = np.asarray(values).astype(held)
        if held.kind == "c":
            high.imag = np.where(np.isfinite(high), values - high.real, 0)
    return high


@functools.lru_cache(maxsize=128)  # few, since each holds tables on the device
@paused()
def plan_window(
    device: Device,
    options: Options,
    operation: str,
    arithmetic: FoldDtypes,
    shape: Shape,
    window: Window,
    wanted: int | None = None,
) -> Filter | None:
    """Folds each window of a contiguous image; or, with `wanted`, takes its key of that rank.

    Pieces change the order of a sum. Where that matters and the window does not fit, this is None.
    """
    source, held, target = arithmetic
    shape, sides, before, channels = _merged(shape, window)
    places = np.argwhere(window.footprint.reshape(sides))
    places[:, -1] *= channels
    sides, taps = (*sides[:-1], (sides[-1] - 1) * channels + 1), len(places)
    weights = np.frombuffer(window.weights, source if held.kind == "u" else np.float64)
    room = room_for(device, held)
    # On a flat region, the order decides whether an integer result is truncated to one less.
    is_ordered = held == dtypes.float64 and target.kind != "f"
    is_ordered = is_ordered and (source.kind == "f" or bool((weights % 1).any()))
    tiling = tiling_for(room, shape, sides, taps, is_ordered)
    is_whole = tiling.piece == sides
    if is_ordered and not is_whole:
        return None

    mirror_sign = 0
    if window.is_line and is_whole and held == dtypes.float64:
        places, weights, mirror_sign = in_line_order(places, weights)
    table, pieces, order = _table(places, before, tiling)
    weights = weights[order] if weights.size else np.zeros(1, source)
    weights = weights if held.kind == "u" else as_held(weights, held)

    rounds = 1
    variant: dict[str, Any] = {"blocks": room.blocks, "packs": room.packs}
    if wanted is None:
        template, own = "window_fold", {"mirror_sign": mirror_sign, "reach": tiling.reach}
        variant["has_weights"] = bool(window.weights)
    elif is_whole and (inputs := _network_inputs(taps, wanted)):
        template, own = "window_median", {"taps": taps, "lows_end": taps + inputs // 2 - wanted}
        variant = {"inputs": inputs, "network": _network(inputs), "is_padded": taps < inputs}
    else:
        template, own, rounds = "window_rank", {"wanted": wanted}, 8 * held.itemsize
    require_steps(device, f"this window of {operation}", rounds * (taps + pieces * 8 * room.packs))

    size = math.prod(shape)
    index_dtype = loops.index_dtype_for(size + 2 * max(sides), options.index_dtype)
    variant |= arithmetic._asdict() | {"rank": len(shape), "lanes": room.lanes, "depth": room.depth}
    variant |= {"capacity": room.capacity, "most_rows": MOST_ROWS}
    counts = tiling.counts(shape)
    constants = nest_constants("grid", loops.axes_of(counts, []), [], index_dtype) | own
    for name, values in (("extent", shape), ("tile", tiling.tile), ("staged", tiling.staged)):
        constants |= {f"{name}{axis}": value for axis, value in enumerate(values)}
    constants |= {
        "mode": window.boundary,
        "channels": channels,
        "rows": tiling.rows,
        "pitch_magic": loops.ceil_div(2**31, tiling.staged[-1]),
        "span": tiling.span,
        "pieces": pieces,
    }
    nbytes = size * (source.itemsize + target.itemsize)
    work = Work(operation, f"ndimage/{template}", nbytes, 2 * size * taps * rounds)
    groups = math.prod(counts)
    launch = launch_of(device, work, index_dtype, groups, room.group_size, constants, **variant)
    tables = [uploaded_constant(device, x) for x in (table, weights)]
    return lambda out, image, scalars: launch((out, image, *tables), scalars)


def _merged(shape: Shape, window: Window) -> tuple[Shape, Shape, Shape, int]:
    """The image's shape, the window's, and its `before`, on few axes; and the channels."""
    axes = [(1, 1, 0)]
    for extent, side, before in zip(shape, window.shape, window.before):
        if (side, before) == (1, 0) and (extent == 1 or axes[-1][1:] == (1, 0)):
            axes[-1] = (axes[-1][0] * extent, *axes[-1][1:])
        else:
            axes.append((extent, side, before))
    channels = 1
    if len(axes) > 1 and axes[-1][1:] == (1, 0) and axes[-1][0] <= _MOST_CHANNELS:
        channels = axes.pop()[0]
        extent, side, before = axes[-1]
        axes[-1] = (extent * channels, side, before * channels)
    axes = axes[axes[0] == (1, 1, 0) :]
    extents, sides, befores = zip(*[(1, 1, 0)] * (3 - len(axes)), *axes)
    return extents, sides, befores, channels


def in_line_order(
    places: NDArray[Any], weights: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], int]:
    """A symmetric line starts at its centre, and then takes pairs. Any other starts at its end."""
    centre = len(weights) // 2
    for sign in (1, -1):
        if len(weights) % 2 and np.array_equal(weights, sign * weights[::-1]):
            order = np.roll(np.arange(centre + 1), 1)
            paired = weights[order]
            paired[0] /= 2  # it is its own mirror image
            return places[order], paired, sign
    return np.roll(places, 1, axis=0), np.roll(weights, 1), 0


def _table(
    places: NDArray[Any], before: Shape, tiling: WindowTiling
) -> tuple[NDArray[Any], int, NDArray[Any]]:
    """The kernel's table, the number of its pieces, and the order of its taps."""
    piece_of, within = np.divmod(places, tiling.piece)
    numbers = np.ravel_multi_index(tuple(piece_of.T), piece_of.max(axis=0) + 1)
    order = np.argsort(numbers, kind="stable")
    _, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
    pieces = np.column_stack([piece_of[firsts] * tiling.piece - before, counts.cumsum()])
    offsets = within[order] @ tiling.strides
    return np.concatenate([pieces.ravel(), offsets]).astype(np.int32), len(pieces), order


def _network_inputs(taps: int, wanted: int) -> int | None:
    needed = 2 * max(wanted, taps - 1 - wanted) + 1
    return next((inputs for inputs in _NETWORK_INPUTS if inputs >= needed), None)


@functools.cache
def _network(inputs: int) -> tuple[tuple[int, int], ...]:
    """Batcher's merge exchange. The compiler drops the steps that the median does not need."""
    pairs: list[tuple[int, int]] = []
    top = bit = loops.power_of_two_below(inputs - 1)
    while bit:
        distance, side, limit = bit, 0, 2 * top
        while distance:
            pairs += [(n, n + distance) for n in range(inputs - distance) if n & bit == side]
            limit //= 2
            distance, side = limit - bit, bit
        bit //= 2
    return tuple(pairs)
