"""A process that inherits the path of `install` finds this, and the `cupy` beside it."""

import cupy  # noqa: F401
