"""Work that needs Python also when `pt.jit` replays it: a flag's check, or a generator's turn."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from ..._runtime import recording
from ..._runtime.deferred import flush_every_device
from ..._tensor.storage import Storage
from .tensor import Tensor


def on_every_call(
    function: Callable[..., object], *tensors: Tensor, raises: bool = True, writes: bool = True
) -> None:
    """Call `function(*tensors)`. It may read values, and must use no other tensors but its own."""
    if not recording.active or (own := recording.watched()) is None or own.fault:
        function(*tensors)
        return
    described = [(x.device, x.layout, x.access) for x in tensors]

    def run(buffers: Sequence[Any], offsets: Sequence[int]) -> None:
        # As if exported: the engine then launches all work on them at once.
        storages = {id(x): Storage(x, None, x.size if x else 0) for x in buffers}
        stand_ins = [
            Tensor.of_storage(device, storages[id(buffer)], offset, layout, access)
            for buffer, offset, (device, layout, access) in zip(buffers, offsets, described)
        ]
        with recording.paused():
            function(*stand_ins)

    if raises:  # An error in a replay must come after all earlier writes.
        flush_every_device()
    buffers = [x.buffer if writes else x.buffer_to_read for x in tensors]
    offsets = [x.offset for x in tensors]
    own.add(run, buffers, offsets, (), steps=1)
    run(buffers, offsets)


def require(holds: Any, message: str, error: type[Exception] = ValueError) -> None:
    """Raise unless `holds` is true throughout. For a tensor this waits, at each replay too."""

    def check(flag: Any) -> None:
        if not flag:
            raise error(message)

    # A mask that keeps its name would be stored, and not fused into the reduction.
    holds = holds.all() if getattr(holds, "ndim", 0) else holds
    on_every_call(check, holds) if isinstance(holds, Tensor) else check(holds)


def warn_unless(holds: Tensor, message: str, category: type[Warning]) -> None:
    """As `require`, with a warning that names the user's line."""

    def check(flag: Tensor) -> None:
        if not flag:
            recording.caller_at(recording.users_frame())(warnings.warn, message, category)

    holds = holds.all() if holds.ndim else holds
    on_every_call(check, holds)
