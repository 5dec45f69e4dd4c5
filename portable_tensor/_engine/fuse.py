"""`pt.fuse`, which makes the engine compile fused kernels without waiting for them to recur."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from .._runtime.deferred import flush_every_device
from .hit_counts import fuses_at_once

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def fuse(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a function of tensors so that its work is fused from the first call.

    Without it, work on small tensors is fused once it repeats. The function runs at every call, so
    its Python logic is never frozen, and its work is launched when it returns.
    """

    @functools.wraps(function)
    def fused(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if fuses_at_once.get():
            return function(*arguments, **keywords)
        token = fuses_at_once.set(True)
        try:
            result = function(*arguments, **keywords)
            flush_every_device()
        finally:
            fuses_at_once.reset(token)
        return result

    return fused
