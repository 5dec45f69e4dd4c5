"""Building blocks of neural networks."""

# ruff: noqa: F403

import typing as _typing

from ._attention import scaled_dot_product_attention as scaled_dot_product_attention
from ._convolution import conv as conv
from ._layers import *
from ._top_k import top_k as top_k
from ._windows import *

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
