"""The discrete distributions, which Generator and RandomState share."""

import numpy as np

from .._numpy.base.apply import Operand
from .._numpy.base.tensor import Tensor
from ._draws import Draw, Kind, Sampler, Size

# NumPy's limits. The first leaves ten standard deviations below the greatest int64.
_MOST_MEAN = 2.0**63 - 10 * 2.0**31.5
MOST_OF_A_COLOUR = 10**9


class Discrete(Sampler):
    def binomial(self, n: Operand, p: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return the successes in `n` trials, each of which has the probability `p`."""
        draw = Draw(self, "binomial", size, dtype, is_discrete=True)
        trials, chance = draw.count("n", n), draw.real(p)
        draw.refuse(~((chance >= 0) & (chance <= 1)), "needs 0 <= p <= 1")
        return draw.result("binomial", trials, chance)

    def poisson(self, lam: Operand = 1.0, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return Poisson counts of mean `lam`."""
        draw = Draw(self, "poisson", size, dtype, is_discrete=True)
        mean = draw.real(lam)
        draw.refuse(~((mean >= 0) & (mean <= _MOST_MEAN)), f"needs 0 <= lam <= {_MOST_MEAN:.4g}")
        return draw.result("poisson", mean)

    @np.errstate(all="ignore")
    def negative_binomial(
        self, n: Operand, p: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return the failures before `n` successes, each of which has the probability `p`."""
        draw = Draw(self, "negative_binomial", size, dtype, is_discrete=True)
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
        draw = Draw(self, "geometric", size, dtype, is_discrete=True)
        chance = draw.real(p)
        draw.refuse(~((chance > 0) & (chance <= 1)), "needs 0 < p <= 1")
        return draw.result("geometric", -np.log1p(-chance))

    def hypergeometric(
        self, ngood: Operand, nbad: Operand, nsample: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return the good items among `nsample` that are taken from `ngood + nbad`."""
        draw = Draw(self, "hypergeometric", size, dtype, is_discrete=True)
        good, bad = draw.count("ngood", ngood), draw.count("nbad", nbad)
        taken, most = draw.count("nsample", nsample), MOST_OF_A_COLOUR
        draw.refuse((good >= most) | (bad >= most), f"needs ngood and nbad below {most:,}")
        draw.refuse(taken > good + bad, "needs nsample <= ngood + nbad")
        return draw.result("hypergeometric", good, bad, taken)

    def logseries(self, p: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return counts k from 1 on, with probabilities in proportion to `p ** k / k`."""
        draw = Draw(self, "logseries", size, dtype, is_discrete=True)
        ratio = draw.real(p)
        draw.refuse(~((ratio >= 0) & (ratio < 1)), "needs 0 <= p < 1")
        return draw.result("logseries", np.log1p(-ratio))

    def zipf(self, a: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return counts k from 1 to 2**63 - 1, with probabilities in proportion to `k ** -a`."""
        draw = Draw(self, "zipf", size, dtype, is_discrete=True)
        exponent = draw.real(a)
        draw.refuse(~(exponent > 1), "needs a > 1")
        return draw.result("zipf", exponent - 1)
