"""Combines the shipped devices.toml and the user's into an order of devices and their settings.

`Config.settings` takes a device and the limits that it reports, and gives a value for every key.
Those values always fit the device.
"""

import functools
import os
from dataclasses import dataclass
from typing import Any

from ..._core.errors import ConfigError
from ..._core.loops import power_of_two_below
from .. import folders
from . import config_file
from .config_file import SECTIONS, ConfigFile
from .discovery import KINDS, Found
from .settings import TENSOR_CORE_DTYPES, Limits, Settings, Tile, WarpTile


@dataclass(frozen=True)
class Config:
    shipped: ConfigFile
    user: ConfigFile

    def exclusion(self, device: Found) -> str | None:
        """What in `selection.exclude` rules `device` out. The user's list replaces ours."""
        parts = (self.shipped.selection | self.user.selection)["exclude"]
        return next((part for part in parts if device.matches(part)), None)

    def rank(self, device: Found) -> tuple[int, int]:
        """A sort key: best first."""
        parts = self.user.selection.get("prefer", []) + self.shipped.selection["prefer"]
        places = (place for place, part in enumerate(parts) if device.matches(part))
        return KINDS.index(device.kind), next(places, len(parts))

    def users_keys(self, device: Found) -> set[tuple[str, str]]:
        """Each section and key that the user, and not the tuner, has set for `device`."""
        return {
            (section, key)
            for entry in self.user.entries_for(device)
            if not entry.is_tuned
            for section, table in entry.sections.items()
            for key in table
        }

    def settings(self, device: Found, reported: Limits) -> Settings:
        """Resolve every key.

        Shipped values shrink to fit the device, tuned ones that do not fit are passed over, and
        the user's own must fit.
        """
        shipped, user = self.shipped.entries_for(device), self.user.entries_for(device)
        asked: dict[str, Any] = {}
        for entry in shipped + user:
            asked |= entry.sections.get("limits", {})
        lowered = {key: min(value, asked.get(key, value)) for key, value in vars(reported).items()}
        # This one can be raised too, since a driver may round correctly without saying so.
        lowered["rounded_division"] = asked.get("rounded_division", reported.rounded_division)
        limits = Limits(**lowered)

        values: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
        misfits: dict[str, str] = {}  # Each key that does not fit has its place here.
        for entry in shipped + user:
            for section, table in entry.sections.items():
                for key, value in table.items() if section != "limits" else ():
                    misfits.pop(f"{section}.{key}", None)
                    if entry in shipped or fits(key, value, limits):
                        values[section][key] = _fitted(key, value, limits)
                    elif not entry.is_tuned:
                        misfits[f"{section}.{key}"] = entry.place
        for key, place in misfits.items():
            raise ConfigError(
                f"{place}: `{key}` asks for more than {device.name} has: groups of "
                f"{limits.group_size} work items and {limits.local_memory} bytes of local memory"
            )
        values["limits"] = vars(limits)
        return Settings(**{name: SECTIONS[name](**table) for name, table in values.items()})


def fits(key: str, value: Any, limits: Limits) -> bool:
    return _fitted(key, value, limits) == value


def _fitted(key: str, value: Any, limits: Limits) -> Any:
    if key == "group_size":
        return min(value, power_of_two_below(limits.group_size))
    if key.startswith("tiles_"):
        return tuple(tile for tile in value if _fits(tile, int(key.split("_")[1]), limits))
    if key == "float64" and not limits.float64:
        return ()
    if key in TENSOR_CORE_DTYPES:
        itemsize = TENSOR_CORE_DTYPES[key].itemsize
        return tuple(tile for tile in value if _fits(tile, itemsize, limits))
    return value


def _fits(tile: Tile | WarpTile, itemsize: int, limits: Limits) -> bool:
    return (
        tile.group_size <= limits.group_size and tile.local_bytes(itemsize) <= limits.local_memory
    )


@functools.cache
def load() -> Config:
    path = folders.user_config_file()
    # A file that the user named must exist; the one in the usual place need not.
    has_file = os.environ.get("PORTABLE_TENSOR_CONFIG") or os.path.exists(path)
    user = config_file.read(path) if has_file else ConfigFile({}, [])
    return Config(config_file.read(folders.SHIPPED / "devices.toml"), user)
