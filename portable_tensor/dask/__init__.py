"""Tensors as the chunks of `dask.array`, and a device for each worker of `dask.distributed`.

Importing this module tells Dask about tensors. It needs the extra: `portable-tensor[dask]`.
"""

from collections.abc import Sequence
from typing import Any

from . import _chunks as _chunks

__all__ = ["assign_devices"]


def assign_devices(
    client: Any,
    devices: int | str | Sequence[int | str] | None = None,
    *,
    memory_limit: int | str | None = None,
) -> None:
    """Give each worker of a `dask.distributed` client a device, also those that start later.

    The workers of one machine take turns through `devices`, which are specs for `pt.device`, so
    they share only if there are too few. By default these are all GPUs of the default device's
    kind, or else that device alone. A worker creates and receives every tensor on its own device.

    `memory_limit`, in bytes or as text such as "4GiB", limits each worker's pool. The worker keeps
    chunks in half of that, and spills the others to disk.

    Call it before the workers hold tensors. Each worker must be a process of its own.
    """
    from ._workers import DevicePlugin  # `dask.array` works without `distributed`

    client.register_plugin(DevicePlugin(devices, memory_limit))
