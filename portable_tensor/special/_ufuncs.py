"""The element-wise special functions. `_core/special_ops.py` has their rows."""

from typing import TYPE_CHECKING

from numpy.typing import DTypeLike

from .._core import Casting, defined_names
from .._numpy.base import Operand, Tensor
from .._numpy.map.ufunc import Binary, Ufunc, Unary


class _Ternary(Ufunc):
    nin = 3

    def __call__(
        self,
        x1: Operand,
        x2: Operand,
        x3: Operand,
        /,
        out: Tensor | None = None,
        *,
        where: Operand = True,
        dtype: DTypeLike | None = None,
        casting: Casting = "same_kind",
    ) -> Tensor:
        return self._with_keywords((x1, x2, x3), out, where, dtype, casting)


erf = Unary("erf", "Return the error function of each element.")
erfc = Unary("erfc", "Return `1 - erf(x)`, accurate also where that is tiny.")
erfcx = Unary("erfcx", "Return `exp(x**2) * erfc(x)`, without overflow or underflow on the way.")
erfinv = Unary("erfinv", "Return the inverse of `erf`: infinite at -1 and 1, and NaN beyond them.")
erfcinv = Unary(
    "erfcinv", "Return the inverse of `erfc`: infinite at 0 and 2, and NaN beyond them."
)
ndtr = Unary("ndtr", "Return the standard normal distribution's probability below each element.")
log_ndtr = Unary(
    "log_ndtr", "Return the logarithm of `ndtr`, accurate also where that rounds to 0 or 1."
)
ndtri = Unary(
    "ndtri", "Return the inverse of `ndtr`: the standard normal quantile of each probability."
)
gammaln = Unary(
    "gammaln",
    "Return the logarithm of the gamma function's magnitude, which is infinite at its poles.",
)
expit = Unary("expit", "Return the logistic sigmoid `1 / (1 + exp(-x))`.")
log_expit = Unary(
    "log_expit", "Return the logarithm of `expit`, accurate also where that rounds to 0 or 1."
)
logit = Unary("logit", "Return `log(x / (1 - x))`, the inverse of `expit`.")
entr = Unary("entr", "Return `-x * log(x)`: 0 at 0, and minus infinity below it.")
xlogy = Binary("xlogy", "Return `x * log(y)`, and 0 where `x` is 0 and `y` is not NaN.", "x y")
xlog1py = Binary(
    "xlog1py", "Return `x * log1p(y)`, and 0 where `x` is 0 and `y` is not NaN.", "x y"
)
rel_entr = Binary(
    "rel_entr",
    "Return `x * log(x / y)` for positive pairs, 0 where `x == 0 <= y`, and else infinity.",
    "x y",
)
kl_div = Binary(
    "kl_div", "Return `rel_entr(x, y) - x + y`, accurate also where `x` is close to `y`.", "x y"
)
gamma = Unary(
    "gamma", "Return the gamma function: infinite at zero, and NaN at the negative integers."
)
digamma = Unary("digamma", "Return the derivative of `gammaln`.")
beta = Binary(
    "beta", "Return `gamma(a) * gamma(b) / gamma(a + b)`, without overflow on the way.", "a b"
)
betaln = Binary("betaln", "Return the logarithm of the magnitude of `beta`.", "a b")
gammainc = Binary(
    "gammainc", "Return the probability below `x` of the gamma distribution of shape `a`.", "a x"
)
gammaincc = Binary(
    "gammaincc", "Return `1 - gammainc(a, x)`, accurate also where that is tiny.", "a x"
)
betainc = _Ternary(
    "betainc",
    "Return the probability below `x` of the beta distribution of shapes `a` and `b`.",
    "a b x",
)
betaincc = _Ternary(
    "betaincc", "Return `1 - betainc(a, b, x)`, accurate also where that is tiny.", "a b x"
)
stdtr = Binary("stdtr", "Return the probability below `t` of Student's distribution.", "df t")
chdtr = Binary("chdtr", "Return the probability below `x` of the chi-squared distribution.", "df x")
chdtrc = Binary(
    "chdtrc", "Return the probability above `x` of the chi-squared distribution.", "df x"
)
fdtr = _Ternary("fdtr", "Return the probability below `x` of the F distribution.", "dfn dfd x")
fdtrc = _Ternary("fdtrc", "Return the probability above `x` of the F distribution.", "dfn dfd x")
j0 = Unary("j0", "Return the Bessel function of the first kind and order 0.")
j1 = Unary("j1", "Return the Bessel function of the first kind and order 1.")
y0 = Unary("y0", "Return the Bessel function of the second kind and order 0.")
y1 = Unary("y1", "Return the Bessel function of the second kind and order 1.")
i0 = Unary("i0", "Return the modified Bessel function of the first kind and order 0.")
i1 = Unary("i1", "Return the modified Bessel function of the first kind and order 1.")
i0e = Unary("i0e", "Return `exp(-abs(x)) * i0(x)`, without overflow on the way.")
i1e = Unary("i1e", "Return `exp(-abs(x)) * i1(x)`, without overflow on the way.")
k0 = Unary("k0", "Return the modified Bessel function of the second kind and order 0.")
k1 = Unary("k1", "Return the modified Bessel function of the second kind and order 1.")
k0e = Unary("k0e", "Return `exp(x) * k0(x)`, without underflow on the way.")
k1e = Unary("k1e", "Return `exp(x) * k1(x)`, without underflow on the way.")
jv = Binary(
    "jv", "Return the Bessel function of the first kind and real order `v`, for real `z`.", "v z"
)
yv = Binary(
    "yv", "Return the Bessel function of the second kind and real order `v`, for real `z`.", "v z"
)
iv = Binary(
    "iv",
    "Return the modified Bessel function of the first kind and real order `v`, for real `z`.",
    "v z",
)
kv = Binary(
    "kv",
    "Return the modified Bessel function of the second kind and real order `v`, for real `z`.",
    "v z",
)
ive = Binary("ive", "Return `exp(-abs(z)) * iv(v, z)`, without overflow on the way.", "v z")
kve = Binary("kve", "Return `exp(z) * kv(v, z)`, without underflow on the way.", "v z")
binom = Binary(
    "binom",
    "Return the binomial coefficient of real numbers, which is NaN for a negative whole `x`.",
    "x y",
)
exp1 = Unary(
    "exp1",
    "Return the exponential integral E1, which is NaN for negative numbers of a real dtype.",
    "z",
)
expi = Unary("expi", "Return the exponential integral Ei.")
ellipk = Unary(
    "ellipk", "Return the complete elliptic integral of the first kind, of the parameter `m`.", "m"
)
ellipkm1 = Unary("ellipkm1", "Return `ellipk(1 - p)`, accurate also where `p` is tiny.", "p")
ellipe = Unary(
    "ellipe", "Return the complete elliptic integral of the second kind, of the parameter `m`.", "m"
)
wofz = Unary(
    "wofz", "Return Faddeeva's function `exp(-z**2) * erfc(-1j * z)`, which is complex.", "z"
)


psi = digamma
jn = jve = jv
yve = yv


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
