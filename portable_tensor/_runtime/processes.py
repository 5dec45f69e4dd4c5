"""Starts the child processes that keep a crashing driver away from the user's.

`python_command` takes a module's name and gives a command line. The child imports the same copy of
the package as its parent.
"""

import os
import signal
import sys

from .folders import PACKAGE


def python_command(module: str, *arguments: str) -> list[str]:
    """Runs `main(*arguments)` of one of this package's modules in a fresh interpreter."""
    # The child gets this process's import path: the package may not be installed.
    path = [entry for entry in sys.path if entry] + [str(PACKAGE.parent)]
    program = f"import sys; sys.path[:] = {path!r}; from {module} import main; main(*sys.argv[1:])"
    return [sys.executable, "-c", program, *arguments]


def describe_exit(status: int) -> str:
    if status < 0 and os.name == "posix":
        return f"signal {-status} ({signal.strsignal(-status)})"
    return f"exit status {status}"
