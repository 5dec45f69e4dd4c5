"""Element-wise arithmetic. Operands broadcast and promote as in NumPy 2."""

from .ufunc import Binary as _Binary
from .ufunc import Unary as _Unary

add = _Binary("add", "Return `x1 + x2`, element by element.")
subtract = _Binary("subtract", "Return `x1 - x2`, element by element.")
multiply = _Binary("multiply", "Return `x1 * x2`, element by element.")
divide = _Binary("divide", "Return `x1 / x2`, element by element. Integers divide as floats.")
floor_divide = _Binary(
    "floor_divide",
    """Return `x1 // x2`, rounded towards minus infinity. An integer over zero gives 0.

    With an infinite operand the result is `x1 / x2`, as the Array API standard has it.
    """,
)
remainder = _Binary(
    "remainder", "Return `x1 % x2`, with the sign of `x2`. An integer modulo zero gives 0."
)
fmod = _Binary("fmod", "Return the remainder of `x1 / x2` with the sign of `x1`, as in C.")
gcd = _Binary("gcd", "Return the greatest common divisor of each pair of integers.")
lcm = _Binary(
    "lcm", "Return the least common multiple of each pair of integers. It wraps where it overflows."
)
negative = _Unary("negative", "Return `-x`, element by element.")
positive = _Unary("positive", "Return `+x`: a copy.")
abs = _Unary("abs", "Return each element's absolute value, or a complex one's magnitude.")
fabs = _Unary("fabs", "Return each real element's absolute value, as a float.")
heaviside = _Binary(
    "heaviside",
    "Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero.",
)
sign = _Unary(
    "sign", "Return -1, 0 or 1 by each element's sign, or `x / abs(x)` for complex numbers."
)
square = _Unary("square", "Return `x * x`, element by element.")
reciprocal = _Unary("reciprocal", "Return `1 / x` in the dtype of `x`.")
conj = _Unary("conj", "Return each element's complex conjugate.")
maximum = _Binary(
    "maximum", "Return the greater of each pair of elements, or NaN if either is NaN."
)
minimum = _Binary("minimum", "Return the lesser of each pair of elements, or NaN if either is NaN.")
fmax = _Binary("fmax", "Return the greater of each pair of elements, ignoring a NaN.")
fmin = _Binary("fmin", "Return the lesser of each pair of elements, ignoring a NaN.")
copysign = _Binary("copysign", "Return the magnitudes of `x1` with the signs of `x2`.")
nextafter = _Binary("nextafter", "Return the next float after each element of `x1`, towards `x2`.")
spacing = _Unary("spacing", "Return the step from each element to the next float.")
ldexp = _Binary("ldexp", "Return `x1 * 2**x2`, for integers `x2`.")
floor = _Unary("floor", "Round each element down to a whole number.")
ceil = _Unary("ceil", "Round each element up to a whole number.")
trunc = _Unary("trunc", "Round each element towards zero.")
rint = _Unary("rint", "Round each element to the nearest whole number, halves to even, as a float.")
pow = _Binary(
    "pow",
    """Return `x1 ** x2`, element by element.

    An integer to a negative power raises ValueError. If the exponents are a tensor of signed
    integers, the call waits for that check.
    """,
)
float_power = _Binary("float_power", "Return `x1 ** x2` in double precision, if the device has it.")
