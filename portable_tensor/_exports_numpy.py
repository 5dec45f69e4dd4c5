"""Public names."""

# ruff: noqa: F403, F405

from ._ops.storing import *
from ._statistics.closeness import *
from ._statistics.covariances import *
from ._statistics.nan_reductions import *
from ._statistics.quantiles import *
from ._tensor.exchange import from_dlpack
from ._tensor.pickling import _restore_tensor

# Stored tensors name `portable_tensor._restore_tensor`, so it stays there for ever.
__all__ = [
    "_restore_tensor",
    "allclose",
    "array_equal",
    "array_equiv",
    "asnumpy",
    "average",
    "corrcoef",
    "cov",
    "from_dlpack",
    "get_array_module",
    "isclose",
    "load",
    "median",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanpercentile",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "percentile",
    "quantile",
    "save",
    "savez",
    "savez_compressed",
]
