"""Work that has been asked for but not launched, as the layers below the engine see it.

They cannot import the engine, so each device has a `Deferred`, which the engine replaces with its
own subclass when it records the device's first operation.
"""

from typing import Any


class Deferred:
    """This one holds no work."""

    def flush(self) -> None:
        """Launch all pending work."""

    def prepare_to_read(self, storage: Any) -> None:
        """Launch the work that writes the storage."""

    def prepare_to_write(self, storage: Any) -> None:
        """Launch the work that reads or writes the storage."""

    def release_memory(self, is_urgent: bool) -> None:
        """Launch the work if it keeps dropped tensors alive: many, or if `is_urgent` any."""

    def download_element(self, element: Any, target: Any) -> bool:
        """Read `x[i]` straight from `x`, if its copy has not been launched. Else return False."""
        return False


every_deferred: dict[Any, Deferred] = {}  # The keys are devices.


def flush_every_device() -> None:
    """Launch the pending work of all devices."""
    for deferred in list(every_deferred.values()):
        deferred.flush()
