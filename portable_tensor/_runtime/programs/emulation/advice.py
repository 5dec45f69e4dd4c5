"""Tells the user, once, that heavy work runs in emulated float64.

Each emulated launch that is planned shows its `Work` here. A device gets at most one warning.
"""

import warnings

from ...profiler import Work

# A launch of about a million elements, or a product of 400 by 400.
_HEAVY_BYTES, _HEAVY_OPERATIONS = 2**23, 2**27
_warned: set[str] = set()  # These are the names of devices.


def warn_if_heavy(work: Work, device: str) -> None:
    is_heavy = work.nbytes >= _HEAVY_BYTES or work.flops + work.effort >= _HEAVY_OPERATIONS
    if is_heavy and device not in _warned:
        _warned.add(device)
        warnings.warn(
            f"{device} has no float64, so {work.operation} computes it in software. The results "
            "are right, but float32 is faster. To make that the default, use "
            "pt.options(default_float=pt.float32) or set PORTABLE_TENSOR_DEFAULT_FLOAT=float32.",
            RuntimeWarning,
            stacklevel=2,
        )
