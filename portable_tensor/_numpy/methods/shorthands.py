"""The methods that are another way to call a function of `pt`."""

from __future__ import annotations

import operator
from typing import Any

from numpy.typing import DTypeLike

from ..._core.dtypes import Casting, require_castable, require_numeric
from .. import namespace as pt
from ..base.tensor import Tensor, adds_to_tensor


def _unpacked(arguments: tuple[Any, ...]) -> Any:
    """Both `f(2, 3)` and `f((2, 3))`."""
    return arguments[0] if len(arguments) == 1 else arguments


@adds_to_tensor
class Shorthands:
    __slots__: tuple[str, ...] = ()

    @property
    def T(self: Any) -> Tensor:
        """A view with the axes reversed."""
        return pt.transpose(self)

    @property
    def mT(self: Any) -> Tensor:
        """A view with the last two axes swapped."""
        return pt.matrix_transpose(self)

    @property
    def real(self: Any) -> Tensor:
        """A view of the real parts."""
        return pt.real(self)

    @real.setter
    def real(self: Any, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self: Any) -> Tensor:
        """A view of the imaginary parts."""
        return pt.imag(self)

    @imag.setter
    def imag(self: Any, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"a tensor of {self.dtype} has no imaginary parts to set")
        self.imag[...] = value

    def transpose(self: Any, *axes: Any) -> Tensor:
        """Return a view with the axes in the given order, or reversed."""
        return pt.transpose(self, _unpacked(axes) if axes else None)

    def reshape(self: Any, *shape: Any, order: str = "C", copy: bool | None = None) -> Tensor:
        """Return the elements in another shape: a view where the strides allow it."""
        return pt.reshape(self, _unpacked(shape), order=order, copy=copy)

    def flatten(self: Any, order: str = "C") -> Tensor:
        """Return a copy of the elements along one axis."""
        flat = pt.ravel(self, order)
        return flat.copy() if flat.storage is self.storage else flat

    def copy(self: Any, order: str = "C") -> Tensor:
        """Return a copy in order "C", "F", or "K" to keep the order in memory."""
        return pt.astype(self, self.dtype, order=order or "C")

    def __copy__(self: Any) -> Tensor:
        return self.copy("K")

    def __deepcopy__(self: Any, memo: object) -> Tensor:
        return self.copy("K")

    def astype(
        self: Any,
        dtype: DTypeLike,
        order: str = "K",
        casting: Casting = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Tensor:
        """Return the values converted to `dtype`, if the rule `casting` allows that."""
        if casting != "unsafe":
            require_castable(self.dtype, pt.dtype(dtype), "astype", casting)
        return pt.astype(self, dtype, order=order, copy=copy)

    def fill(self: Any, value: Any) -> None:
        """Set every element to one value."""
        if getattr(value, "size", 1) != 1 or isinstance(value, list):
            raise ValueError("fill takes one value: use `x[...] = values` for more")
        self[...] = value

    def sort(
        self: Any, axis: int = -1, kind: str | None = None, order: None = None, **keywords: Any
    ) -> None:
        """Sort in place along `axis`: see `pt.sort`."""
        pt.sort(self, operator.index(axis), kind, order, out=self, **keywords)

    def partition(
        self: Any, kth: Any, axis: int = -1, kind: str = "introselect", order: None = None
    ) -> None:
        """Partition in place along `axis`: see `pt.partition`."""
        pt.copyto(self, pt.partition(self, kth, operator.index(axis), kind, order))

    def put(self: Any, indices: Any, values: Any, mode: Any = "raise") -> None:
        """Write `values` at positions of the flattened tensor: see `pt.put`."""
        pt.put(self, indices, values, mode)

    def choose(self: Any, *choices: Any, out: Tensor | None = None, mode: Any = "raise") -> Tensor:
        """Return at each place the choice that this tensor numbers: see `pt.choose`."""
        return pt.choose(self, _unpacked(choices), out, mode)

    def compress(
        self: Any, condition: Any, axis: int | None = None, out: Tensor | None = None
    ) -> Tensor:
        """Return the slices along `axis` where `condition` is true: see `pt.compress`."""
        return pt.compress(condition, self, axis, out)

    def dot(self: Any, other: Any, out: Tensor | None = None) -> Tensor:
        """Return the dot product: see `pt.dot`."""
        return pt.dot(self, other, out)

    def conj(self: Any, out: Tensor | None = None) -> Tensor:
        """Return the complex conjugates, or this tensor itself if it is real."""
        if self.dtype.kind == "c" or out is not None:
            return pt.conj(self, out)
        require_numeric(self.dtype, "conj")
        return self

    conjugate = conj

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        return (
            round(self.item())
            if ndigits is None and not self.shape
            else pt.round(self, ndigits or 0)
        )

    # These have the arguments of their functions.
    all, any, max, min, argmax, argmin = pt.all, pt.any, pt.max, pt.min, pt.argmax, pt.argmin
    sum, prod, mean, var, std = pt.sum, pt.prod, pt.mean, pt.var, pt.std
    cumsum, cumprod, trace, diagonal = pt.cumsum, pt.cumprod, pt.trace, pt.diagonal
    argsort, argpartition, searchsorted = pt.argsort, pt.argpartition, pt.searchsorted
    take, repeat, nonzero, clip, round = pt.take, pt.repeat, pt.nonzero, pt.clip, pt.round
    ravel, squeeze, swapaxes = pt.ravel, pt.squeeze, pt.swapaxes
