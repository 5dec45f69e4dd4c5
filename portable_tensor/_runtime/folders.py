"""Where the shipped files, the user's settings and the caches are.

The disk cache takes a section and a key, and gives bytes. An entry is replaced atomically and has a
checksum, so a reader gets all of it or nothing, whatever other processes do.
"""

import hashlib
import os
from pathlib import Path

import platformdirs

from .._core.files import scratch_folder
from .._core.release import __version__
from .debug import log

PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds the kernels and devices.toml inside the package; a checkout, beside it.
SHIPPED = PACKAGE / "_shipped" if (PACKAGE / "_shipped").is_dir() else PACKAGE.parent
# Set by `portable-tensor warm`: the cache must get all that another process could need.
WARMS = os.environ.get("PORTABLE_TENSOR_WARM", "").strip() not in ("", "0")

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
        with scratch_folder(folder) as scratch:
            (scratch / "trial").write_bytes(bytes(2**18))  # A full disk takes an empty file.
    except OSError:
        return False
    return True


def _cache_file(section: str, key: str) -> Path:
    return cache_folder() / section / hashlib.sha256(f"{__version__}\n{key}".encode()).hexdigest()


def read_cached(section: str, key: str) -> bytes | None:
    """What `write_cached` stored, if it is whole: a damaged binary can crash a driver."""
    entry = _cache_file(section, key)
    try:
        stored = entry.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    if hashlib.sha256(content).digest() != checksum:
        log.warning("ignored the damaged cache entry %s", entry)
        return None
    return content


def write_cached(section: str, key: str, content: bytes) -> None:
    """Store `content` atomically. A cache that cannot be written only costs time."""
    target = _cache_file(section, key)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target.parent) as scratch:
            draft = scratch / target.name
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(target)
    except OSError as error:
        if WARMS and not target.exists():  # Windows refuses to replace a file that is being read
            raise
        log.warning("could not write to the cache %s: %s", cache_folder(), str(error))
