"""CuPy's namespace on any OpenCL device. Its arrays are our tensors.

    import portable_tensor.cupy as cp

After `install()`, or under `python -m portable_tensor.cupy script.py`, `import cupy` gives it too.
"""

import typing as _typing

from . import _namespace as _namespace
from ._modules import install as install

__version__ = "14.0.0"  # Programs compare this with the release of CuPy whose interface they need.


def load_ipython_extension(ipython: object) -> None:
    """IPython calls this for `%load_ext portable_tensor.cupy`."""
    install()


if _typing.TYPE_CHECKING:  # `_namespace` adds the names at run time.

    def __getattr__(name: str) -> _typing.Any: ...
