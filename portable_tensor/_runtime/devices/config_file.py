"""Reads and checks one devices.toml.

`read` takes a path and gives a `ConfigFile`, in which every key is known and every value is valid.
Any fault raises a `ConfigError` that says where it is.
"""

import dataclasses
import difflib
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from ..._core.errors import ConfigError
from .discovery import KINDS, Found
from .settings import SWITCH, TEXT, Rule, Settings, one_of, whole

FORMAT = 1
SECTIONS: dict[str, Any] = {section.name: section.type for section in dataclasses.fields(Settings)}

_PART = Rule("non-empty text in quotes", lambda value: TEXT.accepts(value) and bool(value.strip()))
_PARTS = Rule(
    'a list of non-empty names, such as ["NVIDIA"]',
    lambda value: isinstance(value, list) and all(map(_PART.accepts, value)),
)
_CONDITIONS = {
    "name": _PART,
    "platform": _PART,
    "vendor": _PART,
    "vector_bits": whole(32, 4096),
    "kind": one_of(*KINDS),
}  # The most specific comes first.
_TOP_KEYS = ("format", "selection", "device")
_SELECTION_KEYS = ("prefer", "exclude")
_ENTRY_KEYS = (*_CONDITIONS, "tuned", *SECTIONS)


@dataclass(frozen=True)
class Entry:
    """One `[[device]]` table."""

    place: str  # Messages name the entry by this: its file and its number.
    conditions: dict[str, list[Any]]  # Each holds if one of its choices does.
    sections: dict[str, dict[str, Any]]
    is_tuned: bool  # `portable-tensor tune` wrote it.

    @property
    def specificity(self) -> tuple[bool, ...]:
        return tuple(condition in self.conditions for condition in _CONDITIONS)

    def applies_to(self, device: Found) -> bool:
        def holds(condition: str, wanted: Any) -> bool:
            actual = getattr(device, "runtime" if condition == "platform" else condition)
            # What was measured on an RTX 3060 says little of an RTX 3060 Ti.
            if _CONDITIONS[condition] is _PART and not (self.is_tuned and condition == "name"):
                return _as_typed(wanted).casefold() in actual.casefold()
            return wanted == actual

        return all(
            any(holds(condition, wanted) for wanted in choices)
            for condition, choices in self.conditions.items()
        )


@dataclass(frozen=True)
class ConfigFile:
    selection: dict[str, list[str]]
    entries: list[Entry]

    def entries_for(self, device: Found) -> list[Entry]:
        """Those that apply, the weakest first."""
        applying = [entry for entry in self.entries if entry.applies_to(device)]
        return sorted(applying, key=lambda entry: (not entry.is_tuned, entry.specificity))


def _as_typed(part: str) -> str:
    """A name that was copied from a web page can have no-break spaces."""
    return part.replace("\N{NO-BREAK SPACE}", " ").strip()


def read(path: Path) -> ConfigFile:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: save this file as UTF-8 ({error})") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"{path}: {error}") from None

    place = str(path)
    version = document.get("format", FORMAT)
    if type(version) is int and version > FORMAT:
        _fail(place, "format", f"is {version}, but this release reads {FORMAT}: upgrade it")
    _check(place, "format", version, Rule(f"the number {FORMAT}", one_of(FORMAT).accepts))
    _check_keys(place, "", document, _TOP_KEYS)
    selection = document.get("selection", {})
    _check_keys(place, "selection.", selection, _SELECTION_KEYS)
    for key, value in selection.items():
        _check(place, f"selection.{key}", value, _PARTS)
    tables = document.get("device", [])
    if not isinstance(tables, list):
        _fail(place, "device", "must be written [[device]], with double brackets")
    return ConfigFile(
        {key: list(map(_as_typed, parts)) for key, parts in selection.items()},
        [_entry(f"{path}, [[device]] {number}", table) for number, table in enumerate(tables, 1)],
    )


def _entry(place: str, table: Any) -> Entry:
    _check_keys(place, "", table, _ENTRY_KEYS)
    _check(place, "tuned", table.get("tuned", False), SWITCH)
    conditions = {
        key: value if isinstance(value, list) and value else [value]
        for key, value in table.items()
        if key in _CONDITIONS
    }
    for key, choices in conditions.items():
        for value in choices:
            _check(place, key, value, _CONDITIONS[key])
    # Format 1 also has this key under `gemm`.
    if isinstance(table.get("gemm"), dict) and "launch_gflop" in table["gemm"]:
        moved = section(place, "quirks", {"launch_gflop": table["gemm"].pop("launch_gflop")})
        table["quirks"] = moved | section(place, "quirks", table.get("quirks", {}))
    sections = {name: section(place, name, table[name]) for name in SECTIONS if name in table}
    return Entry(place, conditions, sections, table.get("tuned", False))


def section(place: str, name: str, table: Any) -> dict[str, Any]:
    """The checked values of one section's table. `as_table` is the way back."""
    return _values(place, f"{name}.", table, SECTIONS[name])


def as_table(values: Mapping[str, Any]) -> dict[str, Any]:
    def record(tile: Any) -> dict[str, Any]:
        return {key: value for key, value in vars(tile).items() if value != ""}

    return {
        key: list(map(record, value)) if isinstance(value, tuple) else value
        for key, value in values.items()
    }


def _values(place: str, prefix: str, table: Any, schema: Any) -> dict[str, Any]:
    metadata = {field.name: field.metadata for field in dataclasses.fields(schema)}
    _check_keys(place, prefix, table, metadata)
    values = dict(table)
    for key, value in table.items():
        if "list_of" in metadata[key]:
            values[key] = _records(place, prefix + key, value, metadata[key]["list_of"])
        else:
            _check(place, prefix + key, value, metadata[key]["rule"])
    return values


def _records(place: str, key: str, tables: Any, schema: Any) -> tuple[Any, ...]:
    if not isinstance(tables, list) or not tables:
        _fail(place, key, "must be a list of one or more tables")
    records = []
    for number, table in enumerate(tables):
        values = _values(place, f"{key}[{number}].", table, schema)
        for field in dataclasses.fields(schema):
            if field.name not in values and field.default is dataclasses.MISSING:
                _fail(place, f"{key}[{number}].{field.name}", "is missing")
        records.append(schema(**values))
    return tuple(records)


def _check_keys(place: str, prefix: str, table: Any, known: Collection[str]) -> None:
    if not isinstance(table, dict):
        _fail(place, prefix.rstrip(".") or "device", f"must be a table, not {table!r}")
    for key in table:
        if key not in known:
            _fail(place, prefix + key, f"is not a known key: {_hint(key, known)}")


def _hint(key: str, known: Collection[str]) -> str:
    """The nearest key that is right here, or the place where this one is."""
    homes = [
        f"`{name}.{key}`"
        for name, schema in SECTIONS.items()
        if key in (field.name for field in dataclasses.fields(schema))
    ]
    nearest = difflib.get_close_matches(key.lower(), known, n=1)
    guess = f"did you mean `{nearest[0]}`?" if nearest else f"use {', '.join(known)}"
    if homes:
        return f"{guess} (a [[device]] entry can have {', '.join(homes)})"
    for keys, home in (
        (_TOP_KEYS, "at the top of the file, before any table"),
        (_SELECTION_KEYS, "under [selection]"),
        (_ENTRY_KEYS, "right under a line [[device]]"),
    ):
        if key in keys:
            return f"it belongs {home}"
    return guess


def _check(place: str, key: str, value: Any, rule: Rule) -> None:
    if not rule.accepts(value):
        _fail(place, key, f"must be {rule.expectation}, not {value!r}")


def _fail(place: str, key: str, problem: str) -> NoReturn:
    raise ConfigError(f"{place}: `{key}` {problem}")
