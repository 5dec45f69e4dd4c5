"""Building blocks of neural networks."""

import typing as _typing

from ._attention import scaled_dot_product_attention as scaled_dot_product_attention
from ._convolution import conv as conv
from ._layers import gelu as gelu
from ._layers import layer_norm as layer_norm
from ._layers import log_softmax as log_softmax
from ._layers import softmax as softmax
from ._top_k import top_k as top_k
from ._windows import avg_pool as avg_pool
from ._windows import col2im as col2im
from ._windows import im2col as im2col
from ._windows import image_patches as image_patches
from ._windows import max_pool as max_pool

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
