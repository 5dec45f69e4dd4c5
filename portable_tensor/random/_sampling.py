"""Draws indices into a population: permutations, and samples with or without weights."""

import math
from typing import Any

import numpy as np

from .._core import dtypes
from .._core.layout import Shape
from .._engine.bounds import declare
from .._numpy.arrays.creation import asarray, zeros
from .._numpy.base.tensor import Tensor, new_tensor
from .._numpy.map import logic, maths
from .._numpy.reduce import reductions
from .._numpy.scan.cumulative import cumsum
from .._numpy.search.sorted_search import searchsorted
from .._numpy.sort.sort import argsort
from .._numpy.take.gather import take_slices
from .._runtime.device import Device
from ._integers import draw_below, fill_integers
from ._outputs import real_numbers, refuse
from ._reals import draw_unbounded
from ._streams import Streams

# Probabilities become whole numbers of this many tickets in all, so that their sums are exact.
_TICKETS = 2.0**62
# A sample below this share of a population beyond this size is cheaper than a permutation.
_SPARSE_SHARE, _LEAST_SPARSE_POPULATION = 1 / 64, 2**16


def permuted_indices(streams: Streams, device: Device, shape: Shape, axis: int = 0) -> Tensor:
    """The order of random 64-bit keys. Two given keys tie with probability 2^-64."""
    return argsort(fill_integers(streams, new_tensor(device, shape, dtypes.int64), 0, 2**64), axis)


def _any_indices(streams: Streams, device: Device, population: int, count: int) -> Tensor:
    picks = fill_integers(streams, new_tensor(device, (count,), dtypes.int64), 0, population)
    declare(picks, 0, population - 1)
    return picks


def _distinct_indices(streams: Streams, device: Device, population: int, count: int) -> Tensor:
    if population < _LEAST_SPARSE_POPULATION or count > _SPARSE_SHARE * population:
        return permuted_indices(streams, device, (population,))[:count].copy()
    # Draw repeats again. That treats all indices alike, so all samples are equally likely.
    picks = _any_indices(streams, device, population, count)
    repeats = zeros(count, dtypes.bool_, device=device)
    while True:
        order = argsort(picks)
        ranked = take_slices(picks, order)
        if not reductions.any(logic.equal(ranked[1:], ranked[:-1], out=repeats[1:])):
            return picks
        is_repeat = take_slices(repeats, argsort(order))
        picks = logic.where(is_repeat, _any_indices(streams, device, population, count), picks)


def _weighted_indices(streams: Streams, p: Tensor, count: int) -> Tensor:
    totals = cumsum(p * _TICKETS, dtype=dtypes.uint64)
    return searchsorted(totals, draw_below(streams, totals[-1:], (count,)), side="right")


def _distinct_weighted_indices(streams: Streams, p: Tensor, count: int) -> Tensor:
    """The first to ring of exponential clocks with rates `p`. Logarithms cannot overflow."""
    times = draw_unbounded(streams, p.device, "exponential", 0, 1, p.shape, p.dtype, None)
    return argsort(maths.log(times) - maths.log(p))[:count].copy()


def _probabilities(device: Device, given: Any, population: int) -> Tensor:
    given = real_numbers(device, given)
    if given.shape != (population,):
        raise ValueError(f"p must have shape {(population,)}, not {given.shape}")
    p = asarray(given, dtypes.float64, device=device)
    refuse(~(p >= 0), "p must not hold negative numbers or NaN")
    epsilon = max(np.finfo(x.dtype).eps for x in (p, given) if x.dtype.kind == "f")
    refuse(abs(p.sum() - 1) > math.sqrt(epsilon), "the probabilities in p must sum to 1")
    return p


def sampled_indices(
    streams: Streams, device: Device, population: int, count: int, replace: bool, p: Any
) -> Tensor:
    """`count` int64 indices below `population`."""
    if count and population == 0:
        raise ValueError("cannot take a sample from an empty population")
    if not replace and count > population:
        raise ValueError(f"cannot take {count} of a population of {population} with replace=False")
    p = None if p is None else _probabilities(device, p, population)
    if count == 0:
        return new_tensor(device, (0,), dtypes.int64)
    if p is None:
        return (_any_indices if replace else _distinct_indices)(streams, device, population, count)
    if replace:
        return _weighted_indices(streams, p, count)
    refuse(
        (p > 0).sum() < count, f"replace=False needs at least {count} nonzero probabilities in p"
    )
    return _distinct_weighted_indices(streams, p, count)
