"""Where the shipped files, the user's settings and the caches are."""

import contextlib
import functools
import hashlib
import os
import platform
import tempfile
from pathlib import Path

import numpy as np
import platformdirs

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds the kernels and devices.toml inside the package; a checkout, beside it.
SHIPPED = PACKAGE / "_shipped" if (PACKAGE / "_shipped").is_dir() else PACKAGE.parent

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def user_config_file() -> Path:
    if named := os.environ.get("PORTABLE_TENSOR_CONFIG"):
        return Path(named).expanduser()
    return platformdirs.user_config_path("portable_tensor", appauthor=False) / "devices.toml"


def cache_folder() -> Path:
    if named := os.environ.get("PORTABLE_TENSOR_CACHE"):
        return Path(named).expanduser()
    return platformdirs.user_cache_path("portable_tensor", appauthor=False)


def system_cache_folder() -> Path:
    """Where PoCL and pyopencl keep their own caches."""
    return Path(os.environ.get("XDG_CACHE_HOME") or platformdirs.user_cache_path())


def can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(2**18))  # a full disk still takes an empty file
    except OSError:
        return False
    return True


@functools.cache
def processor_key() -> str:
    """Tells processors of one name apart: a home folder can be shared between machines."""
    return f"{platform.machine()} {np.show_config(mode='dicts').get('SIMD Extensions')}"


def _cache_file(section: str, key: str) -> Path:
    return cache_folder() / section / hashlib.sha256(key.encode()).hexdigest()


def read_cached(section: str, key: str) -> bytes | None:
    """What `write_cached` stored, if it is whole: a damaged binary can crash a driver."""
    try:
        stored = _cache_file(section, key).read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write_cached(section: str, key: str, content: bytes) -> None:
    """Store `content` atomically. A cache that cannot be written only costs time."""
    target = _cache_file(section, key)
    with contextlib.suppress(OSError):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(target)
