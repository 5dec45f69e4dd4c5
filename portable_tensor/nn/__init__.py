"""Building blocks of convolutional networks."""

from ._columns import col2im, im2col

__all__ = ["col2im", "im2col"]
