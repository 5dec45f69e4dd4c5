"""Random numbers, drawn on the device from counter-based streams.

The functions are the methods of one default RandomState for each device, as in `numpy.random`.
"""

from numpy.random import SeedSequence as SeedSequence

from ._generator import Generator as Generator
from ._generator import default_rng as default_rng
from ._legacy import DefaultState as _DefaultState
from ._legacy import RandomState as RandomState
from ._legacy import get_random_state as get_random_state
from ._legacy import set_random_state as set_random_state
from ._streams import Philox as Philox

_default = _DefaultState()
beta = _default.beta
binomial = _default.binomial
bytes = _default.bytes
chisquare = _default.chisquare
choice = _default.choice
dirichlet = _default.dirichlet
exponential = _default.exponential
f = _default.f
gamma = _default.gamma
geometric = _default.geometric
get_state = _default.get_state
gumbel = _default.gumbel
hypergeometric = _default.hypergeometric
laplace = _default.laplace
logistic = _default.logistic
lognormal = _default.lognormal
logseries = _default.logseries
multinomial = _default.multinomial
multivariate_normal = _default.multivariate_normal
negative_binomial = _default.negative_binomial
noncentral_chisquare = _default.noncentral_chisquare
noncentral_f = _default.noncentral_f
normal = _default.normal
pareto = _default.pareto
permutation = _default.permutation
poisson = _default.poisson
power = _default.power
rand = _default.rand
randint = _default.randint
randn = _default.randn
random = _default.random
random_integers = _default.random_integers
random_sample = ranf = sample = _default.random_sample
rayleigh = _default.rayleigh
seed = _default.seed
set_state = _default.set_state
shuffle = _default.shuffle
standard_cauchy = _default.standard_cauchy
standard_exponential = _default.standard_exponential
standard_gamma = _default.standard_gamma
standard_normal = _default.standard_normal
standard_t = _default.standard_t
triangular = _default.triangular
uniform = _default.uniform
vonmises = _default.vonmises
wald = _default.wald
weibull = _default.weibull
zipf = _default.zipf

__all__ = [name for name in dir() if not name.startswith("_")]
