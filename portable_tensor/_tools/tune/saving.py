"""Writes tuned values to the user's devices.toml, and leaves the rest of it as it was."""

import codecs
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import AoT, InlineTable

from ..._core.errors import ConfigError
from ..._core.files import replacing, scratch_folder
from ..._runtime.devices import config_file
from ..._runtime.devices.discovery import Found
from .candidates import Change

_NOTE = "by `portable-tensor tune`, which may change this entry. Your other entries win."


def require_writable(path: Path) -> None:
    """Creates the file if there is none."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(path.parent):  # as each later draft will need
            if path.exists():
                path.open("ab").close()
            else:
                _replace(path, f"format = {config_file.FORMAT}\n".encode())
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be written ({error.strerror}): set PORTABLE_TENSOR_CONFIG to another "
            "file, or use --dry-run"
        ) from None


def save(path: Path, device: Found, family: str, changes: Change) -> None:
    """The file is read anew, because the user may have edited it during the search."""
    config_file.read(path)
    stored = path.read_bytes()
    text = stored.decode("utf-8-sig").replace("\r\n", "\n")
    text = with_changes(text, device, family, changes)
    mark = codecs.BOM_UTF8 if stored.startswith(codecs.BOM_UTF8) else b""
    _replace(path, mark + text.replace("\n", "\r\n" if b"\r\n" in stored else "\n").encode())


def with_changes(text: str, device: Found, family: str, changes: Change) -> str:
    if "format" not in tomlkit.parse(text):
        text = f"format = {config_file.FORMAT}\n{text}"
    document: Any = tomlkit.parse(text)
    identity = {"name": device.name, "platform": device.platform, "tuned": True}

    def own_entries() -> list[Any]:
        entries = document.get("device", [])
        return [each for each in entries if identity.items() <= each.unwrap().items()]

    if not own_entries():
        if isinstance(document.get("device", AoT([])), AoT):
            # As text, so that it comes after everything that the user wrote.
            new = f"[[device]]\n{tomlkit.dumps(identity).rstrip()}  # {_NOTE}\n"
            document = tomlkit.parse(text.removesuffix("\n") + f"\n\n{new}")
        else:
            document["device"].append(_inline(identity))
    entry = own_entries()[-1]
    table = {key: _item(value) for key, value in config_file.as_table(changes).items()}
    if family in entry:
        entry[family].update(table)
    else:
        entry[family] = _inline(table) if isinstance(entry, InlineTable) else table
    return tomlkit.dumps(document)


def _inline(table: dict[str, Any]) -> InlineTable:
    inline = tomlkit.inline_table()
    inline.update(table)
    return inline


def _item(value: Any) -> Any:
    """A list of tiles has one on each line."""
    if not isinstance(value, list):
        return value
    lines = tomlkit.array()
    lines.extend(map(_inline, value))
    return lines.multiline(True)


def _replace(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
        config_file.read(draft)  # never install what could not be read
