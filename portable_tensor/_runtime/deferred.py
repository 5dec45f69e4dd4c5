"""Work that has been asked for but not launched, as the layers below the engine see it."""

from typing import Any


class Deferred:
    """Holds nothing. The engine gives a device a tape in its place."""

    def flush(self) -> None:
        """Launch all of the work."""

    def release_memory(self, is_urgent: bool) -> None:
        """Launch the work if it keeps dropped tensors alive: many, or if `is_urgent` any."""

    def download_element(self, element: Any, target: Any) -> bool:
        """Read `x[i]` straight from `x`, if its copy has not been launched. Else return False."""
        return False


every_tape: list[Deferred] = []


def flush_every_device() -> None:
    for tape in every_tape:
        tape.flush()
