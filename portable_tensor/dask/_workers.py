"""The plugin that settles each worker process on a device."""

import itertools
import os
import socket
from collections.abc import Sequence
from typing import Any

from dask.utils import parse_bytes
from distributed import Client, WorkerPlugin
from distributed.spill import SpillBuffer

from .._interop import pickles
from .._runtime import selection
from .._runtime.device import Device

# The rest of the pool is for the operands, temporaries and results of running tasks.
_SHARE_FOR_CHUNKS = 1 / 2
_SHARE_IN_TRANSIT = 1 / 8
_CLAIM = "portable_tensor_claim"


def _claim_turn(dask_scheduler: Any, address: str, machine: str, process: int) -> int:
    """The first turn that no live worker of the machine has.

    This runs on the scheduler's one thread, so claims cannot race. A claim is part of the
    scheduler's record of its worker, and so is free again for that worker's replacement.
    """
    claims = [
        worker.extra[_CLAIM]
        for worker in dask_scheduler.workers.values()
        if worker.address != address and _CLAIM in worker.extra
    ]
    taken = {turn: owner for place, owner, turn in claims if place == machine}
    if process in taken.values():
        raise RuntimeError(
            "two workers run in one process, which has only one default device: start the cluster "
            "with processes=True"
        )
    turn = next(turn for turn in itertools.count() if turn not in taken)
    dask_scheduler.workers[address].extra[_CLAIM] = machine, process, turn
    return turn


def _default_devices() -> list[Device]:
    """Several CPU devices are runtimes for the same processor, so only the best is taken."""
    selection.set_default_device(None)
    best = selection.device()
    if best.kind not in ("gpu", "integrated", "accelerator"):
        return [best]
    return [device for device in selection.devices() if device.kind == best.kind]


class DevicePlugin(WorkerPlugin):
    name = "portable-tensor-devices"

    def __init__(
        self, devices: int | str | Sequence[int | str] | None, memory_limit: int | str | None
    ) -> None:
        self._specs = None
        if devices is not None:
            self._specs = list(devices) if isinstance(devices, list | tuple | range) else [devices]
            if not self._specs:
                raise ValueError("`devices` is empty: name at least one, or pass None")
        self._limit = None if memory_limit is None else parse_bytes(memory_limit)
        if self._limit is not None and self._limit <= 0:
            raise ValueError(f"memory_limit must be positive, not {memory_limit}")
        self._lowered: list[tuple[Any, str, float]] = []
        self._limited: Device | None = None

    async def setup(self, worker: Any) -> None:
        async with Client(
            worker.scheduler.address,
            security=worker.security,
            asynchronous=True,
            set_as_default=False,
        ) as client:
            turn = await client.run_on_scheduler(
                _claim_turn,
                address=worker.address,
                machine=socket.gethostname(),
                process=os.getpid(),
            )
        specs: Any = self._specs or _default_devices()
        device = selection.device(specs[turn % len(specs)])
        selection.set_default_device(device)
        pickles.keeps_devices = False
        if self._limit is not None:
            device.set_memory_limit(self._limit)
            self._limited = device
        # Dask's own thresholds know only the host's memory.
        room = device.memory_stats()["limit_bytes"]
        self._lower(worker.state, "transfer_incoming_bytes_limit", room * _SHARE_IN_TRANSIT)
        self._lower(worker.state, "transfer_message_bytes_limit", room * _SHARE_IN_TRANSIT / 2)
        if isinstance(worker.data, SpillBuffer):
            self._lower(worker.data, "n", room * _SHARE_FOR_CHUNKS)

    def _lower(self, owner: Any, name: str, nbytes: float) -> None:
        self._lowered.append((owner, name, getattr(owner, name)))
        setattr(owner, name, min(getattr(owner, name), int(nbytes)))

    def teardown(self, worker: Any) -> None:
        """Dask calls this before a second `assign_devices` takes effect."""
        while self._lowered:
            setattr(*self._lowered.pop())
        if self._limited is not None:
            self._limited.set_memory_limit(None)
        pickles.keeps_devices = True
        selection.set_default_device(None)
