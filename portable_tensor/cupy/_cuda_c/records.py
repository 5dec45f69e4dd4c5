"""What goes into a translation, and what comes out of it."""

from typing import NamedTuple

from ..._core.errors import KernelBuildError


class CompileException(KernelBuildError):
    """CUDA C++ is not valid, or has something that cannot be translated with its meaning kept."""


class Source(NamedTuple):
    """A kernel in CUDA C++. `main` includes the user's `parts` by name, so errors can name them."""

    name: str
    main: str
    parts: tuple[tuple[str, str], ...]
    entry: str  # This is the kernel's name in C++, with any template arguments.
    options: tuple[str, ...]


class Parameter(NamedTuple):
    name: str
    spelling: str  # This is its type in OpenCL C.
    is_pointer: bool
    dtype: str  # This is NumPy's name for the value, or for what a pointer points to.
    is_const: bool


class Variable(NamedTuple):
    """A variable that outlives a launch. It is kept in a tensor."""

    name: str
    identity: str  # This is the same in all kernels of a module.
    initial: bytes
    is_const: bool


class Translation(NamedTuple):
    """A kernel in OpenCL C, which cl_kernels/cuda/frame.cl.mako completes for a launch."""

    types: str
    functions: str
    entry: str
    parameters: tuple[Parameter, ...]
    variables: tuple[Variable, ...]
    shared: tuple[tuple[str, str, int], ...]  # Each static variable has a name, a type and a size.
    is_cooperative: bool  # The threads of a block share memory, or wait for each other.
    has_loops: bool
