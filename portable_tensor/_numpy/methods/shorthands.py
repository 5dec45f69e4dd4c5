"""The methods that are another way to call a function of `pt`."""

from __future__ import annotations

from typing import Any, cast

from numpy.typing import DTypeLike, NDArray

from .. import namespace as pt
from ..base.tensor import Tensor, adds_to_tensor
from ..reduce.call import Axes


def _unpacked(arguments: tuple[Any, ...]) -> Any:
    """Both `f(2, 3)` and `f((2, 3))`."""
    return arguments[0] if len(arguments) == 1 else arguments


@adds_to_tensor
class Shorthands:
    __slots__: tuple[str, ...] = ()

    @property
    def _self(self) -> Tensor:
        return cast("Tensor", self)

    @property
    def T(self) -> Tensor:
        """A view with the axes reversed."""
        return pt.transpose(self._self)

    @property
    def mT(self) -> Tensor:
        """A view with the last two axes swapped."""
        return pt.matrix_transpose(self._self)

    @property
    def real(self) -> Tensor:
        """A view of the real parts."""
        return pt.real(self._self)

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Tensor:
        """A view of the imaginary parts."""
        return pt.imag(self._self)

    @imag.setter
    def imag(self, value: Any) -> None:
        self.imag[...] = value

    def transpose(self, *axes: Any) -> Tensor:
        """Return a view with the axes in the given order, or reversed."""
        return pt.transpose(self._self, _unpacked(axes) if axes else None)

    def swapaxes(self, axis1: int, axis2: int) -> Tensor:
        """Return a view with two axes swapped."""
        return pt.swapaxes(self._self, axis1, axis2)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Tensor:
        """Return the elements in another shape: a view where the strides allow it."""
        return pt.reshape(self._self, _unpacked(shape), order=order, copy=copy)

    def ravel(self, order: str = "C") -> Tensor:
        """Return the elements along one contiguous axis: a view where possible."""
        return pt.ravel(self._self, order)

    def flatten(self, order: str = "C") -> Tensor:
        """Return a copy of the elements along one axis."""
        flat = pt.ravel(self._self, order)
        return flat.copy() if flat._storage is self._self._storage else flat

    def squeeze(self, axis: Axes = None) -> Tensor:
        """Return a view without the given axes of length 1, or without all of them."""
        return pt.squeeze(self._self, axis)

    def copy(self, order: str = "C") -> Tensor:
        """Return a copy in order "C", "F", or "K" to keep the order in memory."""
        return pt.astype(self._self, self._self.dtype, order=order)

    def __copy__(self) -> Tensor:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.copy("K")

    def astype(self, dtype: DTypeLike, *, order: str = "K", copy: bool = True) -> Tensor:
        """Return the values converted to `dtype`."""
        return pt.astype(self._self, dtype, order=order, copy=copy)

    def fill(self, value: Any) -> None:
        """Set every element to one value."""
        if getattr(value, "size", 1) != 1 or isinstance(value, list):
            raise ValueError("fill takes one value: use `x[...] = values` for more")
        self._self[...] = value

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
        """Return a view of the diagonal of two axes."""
        return pt.diagonal(self._self, offset, axis1, axis2)

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        """Return the sum along the diagonal of two axes."""
        return pt.trace(self._self, offset, axis1, axis2, dtype, out)

    def take(self, indices: Any, axis: int | None = None, out: Tensor | None = None) -> Tensor:
        """Return the slices at `indices` along `axis`: see `pt.take`."""
        return pt.take(self._self, indices, axis, out)

    def sort(self, axis: int = -1) -> None:
        """Sort in place along `axis`."""
        pt.sort(self._self, axis=axis, out=self._self)

    def argsort(self, axis: int = -1) -> Tensor:
        """Return the indices that sort along `axis`, stably."""
        return pt.argsort(self._self, axis=axis)

    def searchsorted(self, v: Any, side: Any = "left", sorter: Any = None) -> Tensor:
        """Return where `v` would go in this sorted vector: see `pt.searchsorted`."""
        return pt.searchsorted(self._self, v, side=side, sorter=sorter)

    def nonzero(self) -> tuple[Tensor, ...]:
        """Return the indices of the elements that are not zero, a tensor for each axis."""
        return pt.nonzero(self._self)

    def repeat(self, repeats: Any, axis: int | None = None) -> Tensor:
        """Return each slice along `axis` repeated: see `pt.repeat`."""
        return pt.repeat(self._self, repeats, axis=axis)

    def cumsum(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Tensor | None = None
    ) -> Tensor:
        """Return the running sums: see `pt.cumsum`."""
        return pt.cumsum(self._self, axis, dtype, out)

    def cumprod(
        self, axis: int | None = None, dtype: DTypeLike | None = None, out: Tensor | None = None
    ) -> Tensor:
        """Return the running products: see `pt.cumprod`."""
        return pt.cumprod(self._self, axis, dtype, out)

    def dot(self, other: Any, out: Tensor | None = None) -> Tensor:
        """Return the dot product: see `pt.dot`."""
        return pt.dot(self._self, other, out)

    def get(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Copy the elements to the host: CuPy's name for `numpy`."""
        return self._self.numpy(out)

    def conj(self) -> Tensor:
        """Return the complex conjugates."""
        return pt.conj(self._self)

    conjugate = conj

    def clip(self, min: Any = None, max: Any = None, out: Tensor | None = None) -> Tensor:
        """Return the values limited to a range."""
        return pt.clip(self._self, min, max, out=out)

    def round(self, decimals: int = 0, out: Tensor | None = None) -> Tensor:
        """Return the values rounded, halves to even."""
        return pt.round(self._self, decimals, out=out)

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        keepdims: bool = False,
    ) -> Tensor:
        """Return the sum: see `pt.sum`."""
        return pt.sum(self._self, axis, dtype=dtype, keepdims=keepdims, out=out)

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        keepdims: bool = False,
    ) -> Tensor:
        """Return the product: see `pt.prod`."""
        return pt.prod(self._self, axis, dtype=dtype, keepdims=keepdims, out=out)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        keepdims: bool = False,
    ) -> Tensor:
        """Return the mean: see `pt.mean`."""
        return pt.mean(self._self, axis, dtype=dtype, keepdims=keepdims, out=out)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> Tensor:
        """Return the variance: see `pt.var`."""
        return pt.var(
            self._self,
            axis,
            dtype=dtype,
            ddof=ddof,
            correction=correction,
            keepdims=keepdims,
            out=out,
        )

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> Tensor:
        """Return the standard deviation: see `pt.std`."""
        return pt.std(
            self._self,
            axis,
            dtype=dtype,
            ddof=ddof,
            correction=correction,
            keepdims=keepdims,
            out=out,
        )

    def min(self, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
        """Return the least value: see `pt.min`."""
        return pt.min(self._self, axis, keepdims=keepdims, out=out)

    def max(self, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
        """Return the greatest value: see `pt.max`."""
        return pt.max(self._self, axis, keepdims=keepdims, out=out)

    def argmin(
        self, axis: int | None = None, out: Tensor | None = None, keepdims: bool = False
    ) -> Tensor:
        """Return the position of the first least value: see `pt.argmin`."""
        return pt.argmin(self._self, axis, keepdims=keepdims, out=out)

    def argmax(
        self, axis: int | None = None, out: Tensor | None = None, keepdims: bool = False
    ) -> Tensor:
        """Return the position of the first greatest value: see `pt.argmax`."""
        return pt.argmax(self._self, axis, keepdims=keepdims, out=out)

    def any(self, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
        """Return whether any element is true: see `pt.any`."""
        return pt.any(self._self, axis, keepdims=keepdims, out=out)

    def all(self, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False) -> Tensor:
        """Return whether every element is true: see `pt.all`."""
        return pt.all(self._self, axis, keepdims=keepdims, out=out)
