"""The public functions of the families. `routines/` and `statistics/` are composed of these."""

# `*` takes a module's `__all__`. That, and `x as x`, tell type checkers that a name is public.
# ruff: noqa: F403

from .._core.layout import broadcast_shapes as broadcast_shapes
from .arrays.creation import *
from .arrays.joins import *
from .arrays.mirror import Mirror as Mirror
from .arrays.padding import pad as pad
from .arrays.patterns import *
from .arrays.ranges import *
from .arrays.type_info import *
from .arrays.views import *
from .base.checks import shares_memory as shares_memory
from .base.copies import astype as astype
from .base.copies import copy as copy
from .base.copies import copyto as copyto
from .base.tensor import Tensor as Tensor
from .correlate.sliding import convolve as convolve
from .correlate.sliding import correlate as correlate
from .gemm.contractions import *
from .gemm.matmul import matmul as matmul
from .gemm.matrices import *
from .map.arithmetic import *
from .map.functions import *
from .map.logic import *
from .map.maths import *
from .patches.windows import extract_patches as extract_patches
from .patches.windows import sliding_window_view as sliding_window_view
from .reduce.reductions import *
from .scan.cumulative import *
from .scan.nonzero import *
from .search.bins import *
from .search.interpolation import interp as interp
from .search.sorted_search import *
from .sort.sort import *
from .take.choices import *
from .take.choices import ravel_multi_index as ravel_multi_index
from .take.choices import unravel_index as unravel_index
from .take.gather import take as take
from .take.gather import take_along_axis as take_along_axis
from .take.selections import put_along_axis as put_along_axis
