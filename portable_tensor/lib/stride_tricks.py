"""Views with strides of the caller's choice."""

from collections.abc import Sequence

from .._core.layout import Layout, ShapeLike, as_extents, as_shape, dense_layout, repeats_elements
from .._numpy.base import Operand, Tensor, as_operand
from .._numpy.patches.windows import sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: Operand,
    /,
    shape: ShapeLike | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
) -> Tensor:
    """Return a view from the first element of `x`, with this shape and these strides in bytes.

    A view that would leave the memory that `x` is a part of raises ValueError. One whose elements
    may overlap is read-only, since parallel writes to it would have no order.
    """
    x = as_operand(x)
    shape = x.shape if shape is None else as_shape(shape)
    if strides is None:  # as in NumPy, a tensor in C order stays so
        strides = dense_layout(shape, x.dtype).strides if x.flags.c_contiguous else x.strides
    layout = Layout(shape, as_extents(strides), x.dtype)
    if len(layout.strides) != len(shape):
        raise ValueError(f"shape {shape} needs a stride for each axis, not {layout.strides}")
    first, end = (x.offset + reach for reach in layout.byte_range())
    if layout.size and (first < 0 or end > x.storage.nbytes):
        raise ValueError(
            f"shape {shape} with strides {layout.strides} spans bytes {first} to {end} of an "
            f"allocation of {x.storage.nbytes}"
        )
    is_writeable = writeable and x.flags.writeable and not repeats_elements(layout)
    return x.with_layout(layout, access="write" if is_writeable else "read")
