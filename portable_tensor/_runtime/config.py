"""Combines the shipped devices.toml and the user's into an order of devices and their settings."""

import functools
import os
from dataclasses import dataclass
from typing import Any

from .._core.errors import ConfigError
from .._core.loops import power_of_two_below
from . import config_file, folders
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

    def settings(self, device: Found, reported: Limits) -> Settings:
        """Resolve every key. Shipped values shrink to fit the device; the user's must fit."""
        values: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
        user_places: dict[tuple[str, str], str] = {}
        for file in (self.shipped, self.user):
            entries = [entry for entry in file.entries if entry.applies_to(device)]
            for entry in sorted(entries, key=lambda entry: entry.specificity):
                for section, table in entry.sections.items():
                    values[section].update(table)
                    if file is self.user:
                        user_places.update({(section, key): entry.place for key in table})

        values["limits"] = {
            key: min(value, values["limits"].get(key, value))
            for key, value in vars(reported).items()
        }
        limits = Limits(**values["limits"])
        for section, table in values.items():
            for key, value in table.items() if section != "limits" else ():
                table[key] = _fitted(key, value, limits)
                if table[key] != value and (section, key) in user_places:
                    raise ConfigError(
                        f"{user_places[section, key]}: `{section}.{key}` asks for more than "
                        f"{device.name} has: groups of {limits.group_size} work items and "
                        f"{limits.local_memory} bytes of local memory"
                    )
        return Settings(**{name: SECTIONS[name](**table) for name, table in values.items()})


def _fitted(key: str, value: Any, limits: Limits) -> Any:
    if key == "group_size":
        return min(value, power_of_two_below(limits.group_size))
    if key.startswith("tiles_"):
        return tuple(tile for tile in value if _fits(tile, int(key.split("_")[1]), limits))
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
