"""A sliding window's geometry."""

from typing import NamedTuple

from ..._core.layout import Shape, ShapeLike, as_extents


class PatchWindow(NamedTuple):
    """One entry per spatial axis in each field."""

    taps: Shape
    steps: Shape
    padding: Shape
    dilation: Shape

    @classmethod
    def parse(
        cls,
        axes: int,
        kernel: ShapeLike,
        stride: ShapeLike,
        padding: ShapeLike,
        dilation: ShapeLike,
    ) -> "PatchWindow":
        """From users' arguments, each an int or one per axis."""
        return cls(
            _per_axis("kernel", kernel, axes, least=1),
            _per_axis("stride", stride, axes, least=1),
            _per_axis("padding", padding, axes, least=0),
            _per_axis("dilation", dilation, axes, least=1),
        )

    @property
    def spans(self) -> Shape:
        """The pixels from the first tap to the last."""
        return tuple(gap * (taps - 1) + 1 for taps, gap in zip(self.taps, self.dilation))

    def positions(self, pixels: Shape) -> Shape:
        """How often the window fits along each axis."""
        spans = self.spans
        padded = tuple(extent + 2 * padding for extent, padding in zip(pixels, self.padding))
        if any(span > extent for span, extent in zip(spans, padded)):
            raise ValueError(
                f"the window spans {spans} with its dilation, which does not fit in the spatial "
                f"shape {pixels} with padding {self.padding}"
            )
        return tuple(
            (extent - span) // step + 1 for extent, span, step in zip(padded, spans, self.steps)
        )


def _per_axis(name: str, given: ShapeLike, axes: int, least: int) -> Shape:
    values = as_extents(given)
    if len(values) == 1:
        values *= axes
    if len(values) != axes:
        raise ValueError(
            f"{name} must be one int, or one for each of {axes} spatial axes, not {given}"
        )
    if any(value < least for value in values):
        raise ValueError(f"{name} must be at least {least}, not {given}")
    return values
