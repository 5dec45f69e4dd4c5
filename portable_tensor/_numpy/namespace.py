"""The public names that follow NumPy's main namespace."""

# `*` takes a module's `__all__`. That, and `x as x`, tell type checkers that a name is public.
# ruff: noqa: F403, F405

from .._core.layout import broadcast_shapes as broadcast_shapes
from .arrays.creation import *
from .arrays.differences import *
from .arrays.grids import *
from .arrays.joins import *
from .arrays.mirror import Mirror as Mirror
from .arrays.padding import pad as pad
from .arrays.patterns import *
from .arrays.ranges import *
from .arrays.splits import *
from .arrays.type_info import *
from .arrays.views import *
from .base.checks import shares_memory as shares_memory
from .base.copies import astype as astype
from .base.copies import copy as copy
from .base.copies import copyto as copyto
from .base.tensor import Tensor as Tensor
from .constants import *
from .correlate.sequences import convolve as convolve
from .correlate.sequences import correlate as correlate
from .gemm.contractions import *
from .gemm.matmul import matmul as matmul
from .gemm.matrices import *
from .map.arithmetic import *
from .map.functions import *
from .map.logic import *
from .map.maths import *
from .map.pairs import *
from .map.ufunc import Ufunc as _Ufunc
from .patches.windows import extract_patches as extract_patches
from .patches.windows import sliding_window_view as sliding_window_view
from .reduce.reductions import *
from .routines.aliases import *
from .routines.applying import *
from .routines.bits import *
from .routines.calculus import *
from .routines.curves import *
from .routines.editing import *
from .routines.float_errors import *
from .routines.histograms import *
from .routines.indices import *
from .routines.kinds import *
from .routines.powers import *
from .routines.products import *
from .routines.sets import *
from .routines.stacking import *
from .scan.cumulative import cumprod as cumprod
from .scan.cumulative import cumsum as cumsum
from .scan.cumulative import cumulative_prod as cumulative_prod
from .scan.cumulative import cumulative_sum as cumulative_sum
from .scan.nonzero import argwhere as argwhere
from .scan.nonzero import flatnonzero as flatnonzero
from .scan.nonzero import nonzero as nonzero
from .search.bins import *
from .search.interpolation import interp as interp
from .search.sets import unique as unique
from .search.sets import unique_all as unique_all
from .search.sets import unique_counts as unique_counts
from .search.sets import unique_inverse as unique_inverse
from .search.sets import unique_values as unique_values
from .search.sorted_search import digitize as digitize
from .search.sorted_search import isin as isin
from .search.sorted_search import repeat as repeat
from .search.sorted_search import searchsorted as searchsorted
from .sort.sort import argpartition as argpartition
from .sort.sort import argsort as argsort
from .sort.sort import partition as partition
from .sort.sort import sort as sort
from .statistics.closeness import *
from .statistics.covariances import *
from .statistics.nan_reductions import *
from .statistics.quantiles import *
from .take.choices import *
from .take.gather import take as take
from .take.gather import take_along_axis as take_along_axis
from .take.positions import ravel_multi_index as ravel_multi_index
from .take.positions import unravel_index as unravel_index
from .take.selections import put_along_axis as put_along_axis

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
