"""Writes a file so that readers find the old contents or the new, whatever goes wrong."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def scratch_folder(parent: Path, *, private: bool = False) -> Iterator[Path]:
    """Tries one name. On Windows, `tempfile` takes a refusal for a clash, and tries billions."""
    folder = parent / f".draft-{secrets.token_hex(8)}"
    # On Windows, what is made in a private folder stays its owner's alone when it is moved out.
    folder.mkdir(mode=0o700 if private else 0o777)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` if the block ends without an error.

    A symbolic link stays a link, and the old file's permissions stay.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device has nothing to keep
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    with contextlib.ExitStack() as stack:
        try:
            if target.exists():
                target.open("ab").close()  # renaming alone would get past a read-only file
            scratch = scratch_folder(target.parent, private=target.exists())
            draft = stack.enter_context(scratch) / target.name
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        if target.exists():
            old = target.stat()
            # Only root may give a file away, and Windows has no such call.
            with contextlib.suppress(OSError, LookupError, AttributeError):
                shutil.chown(draft, group=old.st_gid)
                shutil.chown(draft, user=old.st_uid)
            shutil.copymode(target, draft)
        draft.replace(target)


def write_whole(file: Any, write: Callable[[Any], object]) -> None:
    """`file` is open, or a path, whose old contents survive a failure."""
    if not isinstance(file, str | os.PathLike):
        write(file)
        return
    with replacing(file) as draft, draft.open("wb") as new:
        write(new)
