"""What goes into a translation, and what comes out of it."""

from typing import NamedTuple

from ..._core.errors import KernelBuildError


class CompileException(KernelBuildError):
    """CUDA C++ is not valid, or has something that cannot be translated with its meaning kept."""


class Source(NamedTuple):
    name: str
    main: str  # It includes the user's `parts` by name, and points `_entry` to the kernel.
    parts: tuple[tuple[str, str], ...]
    options: tuple[str, ...]


class Translation(NamedTuple):
    code: str  # OpenCL C's types and functions. The last function is named `entry`.
    entry: str
    parameters: tuple[tuple[str, str, str], ...]  # Each has a name, a type in OpenCL C and a dtype.
    variables: tuple[tuple[str, str, bytes], ...]  # Each has a name, Clang's key and its bytes.
    shared: tuple[tuple[str, int], ...]  # Each static shared variable's name and bytes.
    has_loops: bool
