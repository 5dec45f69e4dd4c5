"""Reads and checks one devices.toml."""

import dataclasses
import difflib
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from .._core.errors import ConfigError
from .discovery import KINDS, Found
from .settings import TEXT, Rule, Settings, one_of, whole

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
}  # most specific first


@dataclass(frozen=True)
class Entry:
    """One `[[device]]` table."""

    place: str  # the file and the entry's number, for messages
    conditions: dict[str, Any]
    sections: dict[str, dict[str, Any]]

    @property
    def specificity(self) -> tuple[bool, ...]:
        return tuple(condition in self.conditions for condition in _CONDITIONS)

    def applies_to(self, device: Found) -> bool:
        def holds(condition: str, wanted: Any) -> bool:
            actual = getattr(device, "runtime" if condition == "platform" else condition)
            if _CONDITIONS[condition] is _PART:
                return wanted.strip().casefold() in actual.casefold()
            return wanted == actual

        return all(holds(*condition) for condition in self.conditions.items())


@dataclass(frozen=True)
class ConfigFile:
    selection: dict[str, list[str]]
    entries: list[Entry]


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
    _check(place, "format", version, one_of(FORMAT))
    _check_keys(place, "", document, ("format", "selection", "device"))
    selection = document.get("selection", {})
    _check_keys(place, "selection.", selection, ("prefer", "exclude"))
    for key, value in selection.items():
        _check(place, f"selection.{key}", value, _PARTS)
    tables = document.get("device", [])
    if not isinstance(tables, list):
        _fail(place, "device", "must be written [[device]], with double brackets")
    return ConfigFile(
        {key: [part.strip() for part in parts] for key, parts in selection.items()},
        [_entry(f"{path}, [[device]] {number}", table) for number, table in enumerate(tables, 1)],
    )


def _entry(place: str, table: Any) -> Entry:
    _check_keys(place, "", table, [*_CONDITIONS, *SECTIONS])
    conditions = {key: table[key] for key in _CONDITIONS if key in table}
    for key, value in conditions.items():
        _check(place, key, value, _CONDITIONS[key])
    sections = {
        key: _values(place, f"{key}.", table[key], schema)
        for key, schema in SECTIONS.items()
        if key in table
    }
    return Entry(place, conditions, sections)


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
            nearest = difflib.get_close_matches(key.lower(), known, n=1)
            hint = f"did you mean `{nearest[0]}`?" if nearest else f"use {', '.join(known)}"
            _fail(place, prefix + key, f"is not a known key: {hint}")


def _check(place: str, key: str, value: Any, rule: Rule) -> None:
    if not rule.accepts(value):
        _fail(place, key, f"must be {rule.expectation}, not {value!r}")


def _fail(place: str, key: str, problem: str) -> NoReturn:
    raise ConfigError(f"{place}: `{key}` {problem}")
