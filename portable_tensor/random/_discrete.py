"""Unbiased integers and the discrete distributions, which Generator and RandomState share."""

import operator
from typing import Any

import numpy as np

from .._core import DType, Shape, dtypes
from .._engine.bounds import declare
from .._numpy.base import Operand, Tensor, as_tensor, assign, copyto, new_tensor, require
from .._runtime.device import Device
from ._draws import Kind, Sampler, Size, as_drawn, require_on
from ._streams import Streams

# NumPy's limits. The first leaves ten standard deviations below the greatest int64.
_MOST_MEAN = 2.0**63 - 10 * 2.0**31.5
MOST_OF_A_COLOUR = 10**9


def fill_integers(streams: Streams, out: Tensor, low: int, span: int) -> Tensor:
    """Fill `out` with values from `low` to `low + span - 1`, which its dtype holds."""
    bits, unsigned = 32 if span <= 2**32 else 64, dtypes.unsigned_of_size(out.itemsize)
    scalars = (
        dtypes.unsigned_of_size(bits // 8).type(span % 2**bits),
        unsigned.type(low % 2 ** (8 * out.itemsize)),
    )
    streams.fill(out.view(unsigned), "integers", bits, scalars)
    return out


def draw_below(streams: Streams, spans: Tensor, shape: Shape) -> Tensor:
    """Contiguous uint64 values below `spans`, which broadcast to `shape`. 0 stands for 2^64."""
    values = new_tensor(spans.device, shape, dtypes.uint64, dense=True)
    assign(values, spans)
    return streams.fill(values, "below", 64)


def _bound(device: Device, value: Any) -> Any:
    """A Python int, or a tensor of integers. As in NumPy, a single float is cut towards zero."""
    require_on(device, value)
    if not isinstance(value, Tensor) and np.ndim(value) == 0:
        return int(value) if isinstance(value, float | np.floating) else operator.index(value)
    bound = as_tensor(value, device)
    if bound.dtype.kind not in "iu":
        raise TypeError(f"integers needs bounds of an integer dtype, not {bound.dtype}")
    return bound


def _require_valid(low: Any, high: Any, endpoint: bool, dtype: DType) -> None:
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for holds, complaint in (
        (low >= least, f"low is out of bounds for {dtype}"),
        (high <= most + (not endpoint), f"high is out of bounds for {dtype}"),
        (low <= high, "low > high") if endpoint else (low < high, "low >= high"),
    ):
        bounds = f", with {low=} and {high=}" if holds is False else ""
        require(holds, f"integers: {complaint}{bounds}")


def _wrapped(bound: Any) -> Any:
    """Modulo 2^64."""
    return bound.astype(dtypes.uint64) if isinstance(bound, Tensor) else np.uint64(bound % 2**64)


class Discrete(Sampler):
    def _integers(
        self, low: Any, high: Any, size: Size, dtype: Kind, endpoint: bool = False, out: Any = None
    ) -> Tensor:
        dtype = self._dtype(dtype, out, dtypes.int64)
        if dtype.kind not in "biu":
            raise TypeError(f"integers gives an integer dtype or bool, not {dtype}")
        low, high = (_bound(self._device, x) for x in ((0, low) if high is None else (low, high)))
        values = self._output("integers", size, dtype, out, low, high)
        if values.size == 0:
            return values
        _require_valid(low, high, endpoint, dtype)
        if isinstance(low, int) and isinstance(high, int):
            fill_integers(self._streams, values, low, high - low + endpoint)
            if out is None:
                declare(values, low, high - 1 + endpoint)
        else:
            low, high = _wrapped(low), _wrapped(high)
            drawn = draw_below(self._streams, high - low + int(endpoint), values.shape)
            drawn += low
            copyto(values, drawn, casting="unsafe")
        return as_drawn(values, size, out)

    def bytes(self, length: int) -> bytes:
        """Return random bytes, on the host."""
        return self._integers(0, 256, operator.index(length), dtypes.uint8).numpy().tobytes()

    def binomial(self, n: Operand, p: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return the successes in `n` trials, each of which has the probability `p`."""
        draw = self._draw("binomial", size, dtype, is_discrete=True)
        trials, chance = draw.count("n", n), draw.real(p)
        draw.refuse(~((chance >= 0) & (chance <= 1)), "needs 0 <= p <= 1")
        return draw.result("binomial", trials, chance)

    def poisson(self, lam: Operand = 1.0, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return Poisson counts of mean `lam`."""
        draw = self._draw("poisson", size, dtype, is_discrete=True)
        mean = draw.real(lam)
        draw.refuse(~((mean >= 0) & (mean <= _MOST_MEAN)), f"needs 0 <= lam <= {_MOST_MEAN:.4g}")
        return draw.result("poisson", mean)

    @np.errstate(all="ignore")
    def negative_binomial(
        self, n: Operand, p: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return the failures before `n` successes, each of which has the probability `p`."""
        draw = self._draw("negative_binomial", size, dtype, is_discrete=True)
        successes, chance = draw.together(draw.real(n), draw.real(p))
        is_valid = (successes > 0) & (chance > 0) & (chance <= 1)
        draw.refuse(~is_valid, "needs n > 0 and 0 < p <= 1")
        odds = (1 - chance) / chance
        is_too_large = odds * (successes + 10 * successes**0.5) > _MOST_MEAN
        draw.refuse(is_too_large, "would overflow int64: n is too large, or p too small")
        return draw.result("negative_binomial", successes, odds)

    @np.errstate(all="ignore")
    def geometric(self, p: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return the trials up to the first success, each of which has the probability `p`."""
        draw = self._draw("geometric", size, dtype, is_discrete=True)
        chance = draw.real(p)
        draw.refuse(~((chance > 0) & (chance <= 1)), "needs 0 < p <= 1")
        return draw.result("geometric", -np.log1p(-chance))

    def hypergeometric(
        self, ngood: Operand, nbad: Operand, nsample: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return the good items among `nsample` that are taken from `ngood + nbad`."""
        draw = self._draw("hypergeometric", size, dtype, is_discrete=True)
        good, bad = draw.count("ngood", ngood), draw.count("nbad", nbad)
        taken, most = draw.count("nsample", nsample), MOST_OF_A_COLOUR
        draw.refuse((good >= most) | (bad >= most), f"needs ngood and nbad below {most:,}")
        draw.refuse(taken > good + bad, "needs nsample <= ngood + nbad")
        return draw.result("hypergeometric", good, bad, taken)

    def logseries(self, p: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return counts k from 1 on, with probabilities in proportion to `p ** k / k`."""
        draw = self._draw("logseries", size, dtype, is_discrete=True)
        ratio = draw.real(p)
        draw.refuse(~((ratio >= 0) & (ratio < 1)), "needs 0 <= p < 1")
        return draw.result("logseries", np.log1p(-ratio))

    def zipf(self, a: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return counts k from 1 to 2**63 - 1, with probabilities in proportion to `k ** -a`."""
        draw = self._draw("zipf", size, dtype, is_discrete=True)
        exponent = draw.real(a)
        draw.refuse(~(exponent > 1), "needs a > 1")
        return draw.result("zipf", exponent - 1)
