"""Element-wise comparisons, tests and bit operations."""

from .ufunc import Binary as _Binary
from .ufunc import Unary as _Unary

equal = _Binary("equal", "Return `x1 == x2`, element by element.")
not_equal = _Binary("not_equal", "Return `x1 != x2`, element by element.")
less = _Binary("less", "Return `x1 < x2`, element by element.")
less_equal = _Binary("less_equal", "Return `x1 <= x2`, element by element.")
greater = _Binary("greater", "Return `x1 > x2`, element by element.")
greater_equal = _Binary("greater_equal", "Return `x1 >= x2`, element by element.")
bitwise_and = _Binary("bitwise_and", "Return `x1 & x2`, element by element.")
bitwise_or = _Binary("bitwise_or", "Return `x1 | x2`, element by element.")
bitwise_xor = _Binary("bitwise_xor", "Return `x1 ^ x2`, element by element.")
bitwise_invert = _Unary("bitwise_invert", "Return `~x`, element by element.")
bitwise_left_shift = _Binary(
    "bitwise_left_shift", "Return `x1 << x2`. A count beyond the width gives 0."
)
bitwise_right_shift = _Binary(
    "bitwise_right_shift",
    "Return `x1 >> x2`. A count beyond the width gives 0, or -1 for a negative element.",
)
bitwise_count = _Unary(
    "bitwise_count", "Return how many bits are set in each integer's absolute value, as uint8."
)
isnan = _Unary("isnan", "Return whether each element is NaN.")
isinf = _Unary("isinf", "Return whether each element is infinite.")
isfinite = _Unary("isfinite", "Return whether each element is neither infinite nor NaN.")
signbit = _Unary("signbit", "Return whether each element's sign bit is set, as it is in -0.0.")
logical_and = _Binary("logical_and", "Return whether both elements of each pair are true.")
logical_or = _Binary("logical_or", "Return whether either element of each pair is true.")
logical_xor = _Binary("logical_xor", "Return whether just one element of each pair is true.")
logical_not = _Unary("logical_not", "Return whether each element is false.")
