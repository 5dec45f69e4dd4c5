"""Work that needs Python also when `pt.jit` replays it: a flag's check, or a generator's turn."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._runtime import recording
from ..._tensor.storage import Storage
from .tensor import Tensor


def on_every_call(function: Callable[..., object], *tensors: Tensor) -> None:
    """Call `function(*tensors)`. It may read values, and must use no other tensors but its own."""
    if not recording.active or (own := recording.watched()) is None or own.fault:
        function(*tensors)
        return
    if own.before_host_step:
        own.before_host_step()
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

    buffers, offsets = [x.buffer for x in tensors], [x.offset for x in tensors]
    own.add(run, buffers, offsets, ())
    run(buffers, offsets)
