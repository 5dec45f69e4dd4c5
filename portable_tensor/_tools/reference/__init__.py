"""NumPy twins of what NumPy lacks. They share no code with the device side."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
