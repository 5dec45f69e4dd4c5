"""Element-wise maths functions, within OpenCL's error limits of a few ulp. Angles are radians."""

from .ufunc import Binary as _Binary
from .ufunc import Unary as _Unary

sqrt = _Unary("sqrt", "Return each element's square root.")
cbrt = _Unary("cbrt", "Return each element's cube root.")
exp = _Unary("exp", "Return e to the power of each element.")
exp2 = _Unary("exp2", "Return 2 to the power of each element.")
expm1 = _Unary("expm1", "Return `exp(x) - 1`, accurate near zero.")
log = _Unary("log", "Return each element's natural logarithm.")
log2 = _Unary("log2", "Return each element's logarithm to base 2.")
log10 = _Unary("log10", "Return each element's logarithm to base 10.")
log1p = _Unary("log1p", "Return `log(1 + x)`, accurate near zero.")
logaddexp = _Binary("logaddexp", "Return `log(exp(x1) + exp(x2))`, without overflow.")
logaddexp2 = _Binary("logaddexp2", "Return `log2(2**x1 + 2**x2)`, without overflow.")
sin = _Unary("sin", "Return each element's sine.")
cos = _Unary("cos", "Return each element's cosine.")
tan = _Unary("tan", "Return each element's tangent.")
asin = _Unary("asin", "Return each element's inverse sine.")
acos = _Unary("acos", "Return each element's inverse cosine.")
atan = _Unary("atan", "Return each element's inverse tangent.")
atan2 = _Binary(
    "atan2", "Return the angle of each point whose y is in `x1` and whose x is in `x2`."
)
hypot = _Binary("hypot", "Return `sqrt(x1**2 + x2**2)`, without overflow.")
sinh = _Unary("sinh", "Return each element's hyperbolic sine.")
cosh = _Unary("cosh", "Return each element's hyperbolic cosine.")
tanh = _Unary("tanh", "Return each element's hyperbolic tangent.")
asinh = _Unary("asinh", "Return each element's inverse hyperbolic sine.")
acosh = _Unary("acosh", "Return each element's inverse hyperbolic cosine.")
atanh = _Unary("atanh", "Return each element's inverse hyperbolic tangent.")
deg2rad = _Unary("deg2rad", "Convert each angle from degrees to radians.")
rad2deg = _Unary("rad2deg", "Convert each angle from radians to degrees.")
