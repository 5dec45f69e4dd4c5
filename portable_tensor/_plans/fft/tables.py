"""The constants that Fourier kernels look up. They depend only on lengths, never on data."""

import functools
import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._runtime.memory.region import Region
from ..._runtime.recording import paused
from ..common import Device, DType, Shape, uploaded_constant
from .radices import roots

# A real signal goes through a transform of half its length, as pairs. "after" turns the result
# into the signal's spectrum; "before" prepares a spectrum so that the result is the signal.
Twist: TypeAlias = Literal["", "before", "after"]


def fine_shift(period: int) -> int:
    return period.bit_length() // 2


def split_roots(period: int) -> NDArray[Any]:
    """What `root` in cl_kernels/lib/fourier.cl.mako reads."""
    step = 1 << fine_shift(period)
    fine, coarse = np.arange(step), np.arange(0, period, step)
    return np.concatenate([roots(fine, period) - 1, roots(coarse, period)])


class Tables(NamedTuple):
    """One pass's table: each stage's twiddles, then the roots of a twist or those of the phase."""

    dtype: DType
    radices: Shape
    form: str
    twist: Twist
    period: int  # of the phase's roots; 0 if there is no phase

    @property
    def constants(self) -> dict[str, int]:
        twiddles = math.prod(self.radices) - 1
        return {"twists": twiddles, "fine": twiddles, "fine_shift": fine_shift(self.period)}


@functools.lru_cache(maxsize=128)
@paused()
def uploaded(device: Device, tables: Tables) -> tuple[Region, ...]:
    """The table, and for the CPU form the slot of each result."""
    rest = length = math.prod(tables.radices)
    parts = []
    for radix in tables.radices:
        rest //= radix
        twiddles = roots(np.outer(np.arange(1, radix), np.arange(rest)), radix * rest)
        parts.append(twiddles.ravel("C" if tables.form == "gpu" else "F"))
    if tables.twist:
        quarter_turn = 1j if tables.twist == "before" else -1j
        parts.append(quarter_turn * roots(np.arange(length + 1), 2 * length))
    else:
        parts.append(split_roots(tables.period or 1))
    arrays = [np.concatenate(parts).astype(tables.dtype)]
    if tables.form == "cpu":
        slots = np.arange(length).reshape(tables.radices).ravel("F")
        arrays.append(np.append(slots, length).astype(np.int32))
    return tuple(uploaded_constant(device, array) for array in arrays)
