"""What `dask.array` must know of a type of chunk."""

import contextlib
import math

import numpy as np
from dask.array import register_chunk_type
from dask.array.dispatch import percentile_lookup, to_numpy_dispatch
from dask.sizeof import sizeof

from .._numpy.base.tensor import Tensor

register_chunk_type(Tensor)
percentile_lookup.register(Tensor, percentile_lookup.dispatch(np.ndarray))
to_numpy_dispatch.register(Tensor, lambda x, **_: x.numpy())


@sizeof.register(Tensor)
def _bytes_held(x: Tensor) -> int:
    """As Dask counts NumPy's arrays: a broadcast element once.

    Dask asks at the end of each task, so this also launches the task's work.
    """
    with contextlib.suppress(MemoryError):  # it stays recorded, and raises where it is used
        x.device.deferred.flush()
    return x.itemsize * math.prod(n if step else min(n, 1) for n, step in zip(x.shape, x.strides))
