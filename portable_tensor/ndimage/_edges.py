"""Filters that find edges: first and second derivatives."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_index

from .._core import defined_names, variant
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_tensor
from ._arguments import OutputLike, boundary_of, per_axis
from ._linear import correlate1d, gaussian_filter, image_and_output, line_pass
from ._windows import Axes, Modes, chosen_axes, in_passes


def _smoothed_difference(
    name: str,
    input: Operand,
    axis: int = -1,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
) -> Tensor:
    image, target = image_and_output(input, output)
    across = (1, 2, 1) if name == "sobel" else (1, 1, 1)
    axis, modes = normalize_axis_index(axis, image.ndim), per_axis(mode, image.ndim, "mode")
    passes = [
        line_pass(name, image, (-1, 0, 1) if each == axis else across, each, modes[each], cval)
        for each in sorted(range(image.ndim), key=axis.__ne__)
    ]
    return in_passes(passes, image, target)


prewitt = variant(
    _smoothed_difference,
    "prewitt",
    "Return the central difference along `axis`, summed over 3 neighbours on each other axis.",
)
sobel = variant(
    _smoothed_difference,
    "sobel",
    "Return the central difference along `axis`, weighted by 1, 2, 1 on each other axis.",
)


def generic_laplace(
    input: Operand,
    derivative2: Callable[..., Any],
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    extra_arguments: Iterable[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the sum over the axes of `derivative2(input, axis, output, mode, cval, ...)`."""
    arguments = input, output, mode, cval, tuple(extra_arguments), extra_keywords or {}, axes
    return _combined(derivative2, arguments, is_length=False)


def generic_gradient_magnitude(
    input: Operand,
    derivative: Callable[..., Any],
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    extra_arguments: Iterable[Any] = (),
    extra_keywords: Mapping[str, Any] | None = None,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the length of the vector of `derivative(input, axis, output, mode, cval, ...)`."""
    arguments = input, output, mode, cval, tuple(extra_arguments), extra_keywords or {}, axes
    return _combined(derivative, arguments, is_length=True)


def _combined(derivative: Callable[..., Any], arguments: Any, is_length: bool) -> Tensor:
    """The sum of the derivatives along the axes, or the length of their vector."""
    input, output, mode, cval, extras, keywords, axes = arguments
    image, target = image_and_output(input, output)
    if not (chosen := chosen_axes(axes, image.ndim)):
        return target.deliver_copy(image)
    for each in (modes := per_axis(mode, len(chosen), "mode")):
        boundary_of(each)  # A bad mode is refused before any launch.

    def term(axis: int, mode: str) -> Tensor:
        place = target._replace(given=None).place()
        returned = derivative(image, axis, place, mode, cval, *extras, **keywords)
        value = place if returned is None else as_tensor(returned, image.device)
        value = pt.astype(value, target.dtype, copy=value is image)
        return value * value if is_length else value

    total = reduce(pt.add, map(term, chosen, modes))
    return target.deliver(pt.sqrt(total) if is_length else total)


def laplace(
    input: Operand,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the sum of the second differences along the axes."""

    def second_difference(image: Tensor, *others: Any) -> Tensor:
        return correlate1d(image, (1, -2, 1), *others)

    return generic_laplace(input, second_difference, output, mode, cval, axes=axes)


def _by_gaussian(
    name: str,
    input: Operand,
    sigma: float | Sequence[float],
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    *,
    axes: Axes = None,
    **kwargs: Any,
) -> Tensor:
    sigmas, order = sigma, 2 if name == "gaussian_laplace" else 1
    combine: Callable[..., Tensor] = generic_gradient_magnitude
    if order == 2:
        input, _ = image_and_output(input, None)
        combine, axes = generic_laplace, chosen_axes(axes, input.ndim)
        sigmas = per_axis(sigma, len(axes), "sigma")
        if len(axes) < input.ndim:
            sigmas = [dict(zip(axes, sigmas)).get(axis, 0) for axis in range(input.ndim)]

    def derivative(image: Tensor, axis: int, *others: Any) -> Tensor:
        orders = [order * (each == axis) for each in range(image.ndim)]
        return gaussian_filter(image, sigmas, orders, *others, **kwargs)

    return combine(input, derivative, output, mode, cval, axes=axes)


gaussian_laplace = variant(
    _by_gaussian,
    "gaussian_laplace",
    "Return the Laplacian by derivatives of a Gaussian. `kwargs` go to `gaussian_filter`.",
)
gaussian_gradient_magnitude = variant(
    _by_gaussian,
    "gaussian_gradient_magnitude",
    """Return the gradient's length by derivatives of a Gaussian.

    `sigma` and `kwargs` go to `gaussian_filter`, which smooths every axis, as in SciPy.
    """,
)


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
