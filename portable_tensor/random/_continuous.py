"""The continuous distributions, which Generator and RandomState share."""

from typing import Any

import numpy as np

from .._core import DType, dtypes
from .._numpy.arrays.creation import asarray
from .._numpy.base import Operand, Tensor, assign, new_tensor, require
from .._numpy.map import arithmetic
from .._plans.random.plan import Distribution
from ._draws import Kind, Sampler, Size, as_drawn, real_numbers, refuse
from ._streams import Streams


def _scaled(streams: Streams, distribution: Distribution, out: Tensor, *parameters: Any) -> Tensor:
    """`parameters` are the shift, the scale and, for uniform values, the ceiling."""
    bits, number = 8 * out.itemsize, out.dtype.type
    if not isinstance(parameters[0], Tensor):
        return streams.fill(out, distribution, bits, [number(x) for x in parameters])
    # Through a temporary, since a parameter may share memory with `out`.
    values = new_tensor(out.device, out.shape, out.dtype, dense=True)
    _scaled(streams, distribution, values, *(0, 1, 1)[: len(parameters)])
    shift, scale, *ceiling = parameters
    values *= scale
    if not ceiling:
        return arithmetic.add(shift, values, out=out)
    values += shift
    return arithmetic.minimum(values, ceiling[0], out=out)


class Continuous(Sampler):
    def _floats(self, dtype: Kind, out: Tensor | None) -> DType:
        chosen = self._dtype(dtype, out, dtypes.float64)
        if chosen not in (dtypes.float32, dtypes.float64):
            raise TypeError(
                f"random floats are float32 or float64, not {chosen}: draw those, then use `astype`"
            )
        return chosen

    def _prepared(self, name: str, size: Size, dtype: Kind, out: Any, *values: Any) -> list[Any]:
        """The output, and then `values`: floats if all are single host numbers, else tensors."""
        dtype, given = self._floats(dtype, out), [real_numbers(self._device, x) for x in values]
        are_numbers = all(isinstance(x, np.ndarray) and x.ndim == 0 for x in given)
        given = [float(x) if are_numbers else asarray(x, dtype, device=self._device) for x in given]
        return [self._output(name, size, dtype, out, *given), *given]

    def _unbounded(
        self, name: Distribution, loc: Any, scale: Any, size: Size, dtype: Kind, out: Any = None
    ) -> Tensor:
        values, loc, scale = self._prepared(name, size, dtype, out, loc, scale)
        refuse(scale < 0, f"the scale of {name} values must not be negative")
        return as_drawn(_scaled(self._streams, name, values, loc, scale), size, out)

    def random(self, size: Size = None, dtype: Kind = None, out: Tensor | None = None) -> Tensor:
        """Return floats in [0, 1): bit for bit those of NumPy's Philox generator for this seed."""
        return Continuous.uniform(self, 0, 1, size, dtype, out=out)

    def uniform(
        self,
        low: Operand = 0.0,
        high: Operand = 1.0,
        size: Size = None,
        dtype: Kind = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return floats in [low, high), made from the next values of `random`."""
        values, start, end = self._prepared("uniform", size, dtype, out, low, high)
        # Rounding can carry low + width * value up to `high`, so the float below it is a ceiling.
        with np.errstate(all="ignore"):
            if not isinstance(start, Tensor):
                start, end = values.dtype.type(start), values.dtype.type(end)
            width, ceiling = end - start, np.nextafter(end, start)
        message = f"uniform needs a width that is finite in {values.dtype.type.__name__}"
        require(np.isfinite(width), message, OverflowError)
        refuse(width < 0, "uniform needs low <= high")
        return as_drawn(_scaled(self._streams, "uniform", values, start, width, ceiling), size, out)

    def standard_normal(
        self, size: Size = None, dtype: Kind = None, out: Tensor | None = None
    ) -> Tensor:
        """Return normal values of mean 0 and standard deviation 1."""
        return self.normal(0, 1, size, dtype, out=out)

    def normal(
        self,
        loc: Operand = 0.0,
        scale: Operand = 1.0,
        size: Size = None,
        dtype: Kind = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return normal values of mean `loc` and standard deviation `scale`."""
        return self._unbounded("normal", loc, scale, size, dtype, out)

    def standard_exponential(
        self, size: Size = None, dtype: Kind = None, method: str = "zig", out: Tensor | None = None
    ) -> Tensor:
        """Return exponential values of mean 1. They come by inversion, whatever `method` says."""
        return self.exponential(1, size, dtype, out=out)

    def exponential(
        self,
        scale: Operand = 1.0,
        size: Size = None,
        dtype: Kind = None,
        *,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return exponential values of mean `scale`."""
        return self._unbounded("exponential", 0, scale, size, dtype, out)

    def standard_gamma(
        self, shape: Operand, size: Size = None, dtype: Kind = None, out: Tensor | None = None
    ) -> Tensor:
        """Return gamma values of mean `shape`."""
        dtype = self._floats(dtype, out)
        if out is None:
            return self.gamma(shape, 1, size, dtype)
        self._output("standard_gamma", size, dtype, out)
        assign(out, self.gamma(shape, 1, out.shape, dtype))
        return out

    def gamma(
        self, shape: Operand, scale: Operand = 1.0, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return gamma values of mean `shape * scale`."""
        draw = self._draw("gamma", size, dtype)
        shape, scale = draw.not_negative("shape", shape), draw.not_negative("scale", scale)
        return draw.result("gamma", shape, scale)

    @np.errstate(all="ignore")
    def beta(self, a: Operand, b: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return beta values, from 0 to 1, of mean `a / (a + b)`."""
        draw = self._draw("beta", size, dtype)
        first, second = draw.together(draw.positive("a", a), draw.positive("b", b))
        return draw.result("beta", first, second, first / second)

    def chisquare(self, df: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return chi-squared values with `df` degrees of freedom."""
        draw = self._draw("chisquare", size, dtype)
        return draw.result("gamma", draw.positive("df", df) / 2, 2.0)

    def noncentral_chisquare(
        self, df: Operand, nonc: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return noncentral chi-squared values, of mean `df + nonc`."""
        draw = self._draw("noncentral_chisquare", size, dtype)
        df, nonc = draw.positive("df", df), draw.not_negative("nonc", nonc)
        return draw.result("noncentral_chisquare", df, nonc)

    def f(self, dfnum: Operand, dfden: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return ratios of two chi-squared values, each over its degrees of freedom."""
        draw = self._draw("f", size, dtype)
        return draw.result("f", draw.positive("dfnum", dfnum), draw.positive("dfden", dfden))

    def noncentral_f(
        self, dfnum: Operand, dfden: Operand, nonc: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return values like those of `f`, whose numerator has the noncentrality `nonc`."""
        draw = self._draw("noncentral_f", size, dtype)
        degrees = draw.positive("dfnum", dfnum), draw.positive("dfden", dfden)
        return draw.result("noncentral_f", *degrees, draw.not_negative("nonc", nonc))

    def standard_t(self, df: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return values of Student's distribution with `df` degrees of freedom."""
        draw = self._draw("standard_t", size, dtype)
        return draw.result("student", draw.positive("df", df))

    def standard_cauchy(self, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return Cauchy values, whose quartiles are -1 and 1."""
        return self._draw("standard_cauchy", size, dtype).result("cauchy")

    def gumbel(
        self, loc: Operand = 0.0, scale: Operand = 1.0, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return Gumbel values, of mode `loc`, with the long tail on the right."""
        draw = self._draw("gumbel", size, dtype)
        return draw.result("gumbel", draw.real(loc), draw.not_negative("scale", scale))

    def laplace(
        self, loc: Operand = 0.0, scale: Operand = 1.0, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return `loc` plus or minus exponential values of mean `scale`."""
        draw = self._draw("laplace", size, dtype)
        return draw.result("laplace", draw.real(loc), draw.not_negative("scale", scale))

    def logistic(
        self, loc: Operand = 0.0, scale: Operand = 1.0, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return values whose distribution function is `expit((x - loc) / scale)`."""
        draw = self._draw("logistic", size, dtype)
        return draw.result("logistic", draw.real(loc), draw.not_negative("scale", scale))

    def lognormal(
        self, mean: Operand = 0.0, sigma: Operand = 1.0, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return values whose logarithms are normal, with `mean` and the deviation `sigma`."""
        draw = self._draw("lognormal", size, dtype)
        return draw.result("lognormal", draw.real(mean), draw.not_negative("sigma", sigma))

    def pareto(self, a: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return Lomax values, which exceed x with the probability `(1 + x) ** -a`."""
        draw = self._draw("pareto", size, dtype)
        return draw.result("pareto", draw.positive("a", a))

    def power(self, a: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return values from 0 to 1, which are below x with the probability `x ** a`."""
        draw = self._draw("power", size, dtype)
        return draw.result("power", draw.positive("a", a))

    def rayleigh(self, scale: Operand = 1.0, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return Rayleigh values of mode `scale`."""
        draw = self._draw("rayleigh", size, dtype)
        return draw.result("rayleigh", draw.not_negative("scale", scale))

    def weibull(self, a: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return values that exceed x with the probability `exp(-x ** a)`, or zeros for `a=0`."""
        draw = self._draw("weibull", size, dtype)
        return draw.result("weibull", draw.not_negative("a", a))

    @np.errstate(all="ignore")
    def triangular(
        self, left: Operand, mode: Operand, right: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return values whose density rises from `left` to `mode`, and falls to `right`."""
        draw = self._draw("triangular", size, dtype)
        low, peak, high = draw.together(*map(draw.real, (left, mode, right)))
        is_wrong = (low > peak) | (peak > high) | (low == high)
        draw.refuse(is_wrong, "needs left <= mode <= right, and left < right")
        return draw.result("triangular", low, high, (peak - low) / (high - low))

    def vonmises(
        self, mu: Operand, kappa: Operand, size: Size = None, dtype: Kind = None
    ) -> Tensor:
        """Return angles from -pi to pi, of mode `mu` and concentration `kappa`."""
        draw = self._draw("vonmises", size, dtype)
        return draw.result("vonmises", draw.real(mu), draw.not_negative("kappa", kappa))

    def wald(self, mean: Operand, scale: Operand, size: Size = None, dtype: Kind = None) -> Tensor:
        """Return inverse Gaussian values, of variance `mean ** 3 / scale`."""
        draw = self._draw("wald", size, dtype)
        return draw.result("wald", draw.positive("mean", mean), draw.positive("scale", scale))
