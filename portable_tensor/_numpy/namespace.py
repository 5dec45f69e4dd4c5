"""The public names that follow NumPy's main namespace."""

# ruff: noqa: F403, F405

from .constants import *
from .families import *
from .map.ufunc import Ufunc as _Ufunc
from .routines.applying import *
from .routines.bits import *
from .routines.calculus import *
from .routines.curves import *
from .routines.editing import *
from .routines.float_errors import *
from .routines.histograms import *
from .routines.indices import *
from .routines.kinds import *
from .routines.sets import *
from .routines.stacking import *
from .statistics.closeness import *
from .statistics.covariances import *
from .statistics.nan_reductions import *
from .statistics.quantiles import *

# NumPy's other names
absolute = abs
amax = max
amin = min
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
around = round
bitwise_not = bitwise_invert
concatenate = concat
conjugate = conj
degrees = rad2deg
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
ndarray = Tensor
power = pow
radians = deg2rad
right_shift = bitwise_right_shift
row_stack = vstack
true_divide = divide
ufunc = _Ufunc
