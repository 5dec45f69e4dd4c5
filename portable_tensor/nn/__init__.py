"""Building blocks of convolutional networks."""

from ._columns import col2im, im2col
from ._convolution import conv
from ._softmax import log_softmax, softmax
from ._windows import avg_pool, image_patches, max_pool

__all__ = [
    "avg_pool",
    "col2im",
    "conv",
    "im2col",
    "image_patches",
    "log_softmax",
    "max_pool",
    "softmax",
]
