"""Permutations of a population, and samples of it with or without weights."""

import math
import operator
from collections.abc import MutableSequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core import Shape, as_shape, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_tensor, new_tensor, require, require_writeable
from .._numpy.take.gather import take_slices
from .._runtime.device import Device
from ._continuous import Continuous
from ._discrete import Discrete, draw_below, fill_integers
from ._draws import Size, as_drawn, real_numbers, refuse, require_on

# Probabilities become whole numbers of this many tickets in all, so that their sums are exact.
_TICKETS = 2.0**62
# A sample below this share of a population beyond this size is cheaper than a permutation.
_SPARSE_SHARE, _LEAST_SPARSE_POPULATION = 1 / 64, 2**16


def _probabilities(device: Device, given: Any, population: int) -> Tensor:
    given = real_numbers(device, given)
    if given.shape != (population,):
        raise ValueError(f"p must have shape {(population,)}, not {given.shape}")
    p = pt.asarray(given, dtypes.float64, device=device)
    require(p >= 0, "p must not hold negative numbers or NaN")
    epsilon = max(np.finfo(x.dtype).eps for x in (p, given) if x.dtype.kind == "f")
    refuse(abs(p.sum() - 1) > math.sqrt(epsilon), "the probabilities in p must sum to 1")
    return p


class Sampling(Continuous, Discrete):
    def _order(self, shape: Shape, axis: int = 0) -> Tensor:
        """That of random 64-bit keys. Two given keys tie with probability 2^-64."""
        keys = new_tensor(self._device, shape, dtypes.int64)
        return pt.argsort(fill_integers(self._streams, keys, 0, 2**64), axis)

    def _distinct_indices(self, population: int, count: int) -> Tensor:
        if population < _LEAST_SPARSE_POPULATION or count > _SPARSE_SHARE * population:
            return self._order((population,))[:count].copy()
        # Draw repeats again. That treats all indices alike, so all samples are equally likely.
        picks = self._integers(0, population, count, dtypes.int64)
        repeats = pt.zeros(count, dtypes.bool_, device=self._device)
        while True:
            order = pt.argsort(picks)
            ranked = take_slices(picks, order)
            if not pt.equal(ranked[1:], ranked[:-1], out=repeats[1:]).any():
                return picks
            again = self._integers(0, population, count, dtypes.int64)
            picks = pt.where(take_slices(repeats, pt.argsort(order)), again, picks)

    def _indices(self, population: int, count: int, replace: bool, p: Any) -> Tensor:
        """`count` int64 indices below `population`."""
        if count and population == 0:
            raise ValueError("cannot take a sample from an empty population")
        if not replace and count > population:
            raise ValueError(f"replace=False cannot take {count} of a population of {population}")
        p = None if p is None else _probabilities(self._device, p, population)
        if count == 0 or (p is None and replace):
            return self._integers(0, population, count, dtypes.int64)
        if p is None:
            return self._distinct_indices(population, count)
        if replace:
            totals = pt.cumsum(p * _TICKETS, dtype=dtypes.uint64)
            return pt.searchsorted(
                totals, draw_below(self._streams, totals[-1:], (count,)), "right"
            )
        message = f"replace=False needs at least {count} nonzero probabilities in p"
        require((p > 0).sum() >= count, message)
        # The first to ring of exponential clocks with rates `p`. Logarithms cannot overflow.
        times = self._unbounded("exponential", 0, 1, p.shape, p.dtype)
        return pt.argsort(pt.log(times) - pt.log(p))[:count].copy()

    def _population(self, x: Operand, axis: int) -> tuple[Tensor | None, int, int]:
        """The tensor to draw from, or None for `arange(x)`; the axis; and its length."""
        require_on(self._device, x)
        if (x.ndim if isinstance(x, Tensor) else np.ndim(x)) == 0:
            try:
                count = operator.index(x)  # type: ignore[arg-type]
            except TypeError:
                raise ValueError(
                    f"a population is an integer or has an axis, unlike {x!r}"
                ) from None
            if not 0 <= count <= 2**63:
                raise ValueError(f"a population has from 0 to 2**63 members, not {count}")
            return None, 0, count
        x = as_tensor(x, self._device)
        axis = normalize_axis_index(axis, x.ndim)
        return x, axis, x.shape[axis]

    def permutation(self, x: Operand, axis: int = 0) -> Tensor:
        """Return the slices of `x` along `axis`, or for an integer `arange(x)`, in random order."""
        members, axis, count = self._population(x, axis)
        order = self._order((count,))
        return order if members is None else take_slices(members, order, axis)

    def shuffle(self, x: Tensor | MutableSequence[Any], axis: int = 0) -> None:
        """Put the slices of `x` along `axis`, or the items of a list, in random order, in place."""
        if isinstance(x, MutableSequence):
            normalize_axis_index(axis, 1)
            items = list(x)
            for place, source in enumerate(self.permutation(len(x)).tolist()):
                x[place] = items[source]
            return
        require_writeable(x)
        if x.ndim == 0:
            raise TypeError("a 0-d tensor has nothing to shuffle")
        x[...] = self.permutation(x, normalize_axis_index(axis, x.ndim))

    def choice(
        self,
        a: Operand,
        size: Size = None,
        replace: bool = True,
        p: Operand | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Tensor:
        """Return a sample of the slices of `a` along `axis`, or for an integer of `arange(a)`.

        `p` gives each one's probability, and sums to 1. With `replace=False`, none comes twice.
        The sample is in the order drawn, whatever `shuffle` says.
        """
        members, axis, count = self._population(a, axis)
        shape = () if size is None else as_shape(size)
        picks = self._indices(count, math.prod(shape), replace, p).reshape(shape)
        return as_drawn(picks, size, None) if members is None else take_slices(members, picks, axis)
