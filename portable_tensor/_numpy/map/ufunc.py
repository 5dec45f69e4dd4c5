"""A row of the table of scalar operations as an object like NumPy's ufuncs."""

import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import Casting, dtypes
from ..._core.host_arrays import host_array, require_aligned
from ..._core.special_ops import OPERATIONS
from ..base import Tensor, as_tensor, astype, common_device, copyto, require_writeable
from ..base.apply import Operand, apply, operand_type, uploaded
from ..take import selections
from . import folds


def cast_for(
    twin: Any, operands: Sequence[Any], out: Any, dtype: DTypeLike | None, casting: Casting
) -> list[Any]:
    """`operands` in the types of NumPy's loop for `dtype`, if `casting` allows that."""
    wanted = dtypes.optional(dtype)
    operands = uploaded(operands, out, wanted)
    if twin is None:  # a special function, whose operands all have the result's type
        twin = (np.positive, np.add, vars(np)["_core"].umath.clip)[len(operands) - 1]
    given = [operand_type(x) for x in operands]
    outs = [out.dtype if isinstance(out, Tensor) else None] * twin.nout
    signature = (*[None] * twin.nin, *[wanted] * twin.nout)
    loop = twin.resolve_dtypes((*given, *outs), signature=signature, casting=casting)
    if dtype is None:
        return operands
    if not any(isinstance(x, Tensor) for x in operands):  # `default_float` would narrow scalars
        device = common_device((out,))
        return [as_tensor(np.asarray(x, kind), device) for x, kind in zip(operands, loop)]
    return [
        astype(x, kind, copy=False) if isinstance(x, Tensor) else kind.type(x)
        for x, kind in zip(operands, loop)
    ]


class Ufunc:
    """An element-wise function. `operands` names its parameters, if not as NumPy does."""

    nin: int
    nout = 1
    __call__: Callable[..., Tensor]

    def __init__(self, name: str, doc: str, operands: str = "") -> None:
        self.__name__, self.__qualname__, self.__doc__ = name, name, doc
        self.__module__ = sys._getframe(1).f_globals["__name__"]  # Pickles look for it there.
        self._twin = getattr(OPERATIONS[name], "twin", None)
        self.identity = getattr(self._twin, "identity", None)
        self.nargs, self.signature = self.nin + self.nout, None
        loops = dict.fromkeys(getattr(self._twin, "types", ()))
        self.types = [loop for loop in loops if not set(loop) & set("gGmMO")]
        self.ntypes = len(self.types)
        _, *parameters = inspect.signature(type(self).__call__).parameters.values()
        for place, operand in enumerate(operands.split()):
            parameters[place] = parameters[place].replace(name=operand)
        self.__signature__ = inspect.Signature(parameters, return_annotation=Tensor)

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    def _with_keywords(
        self,
        operands: Sequence[Any],
        out: Any,
        where: Any,
        dtype: Any,
        casting: Casting,
        order: str | None = None,
    ) -> Tensor:
        if isinstance(out, tuple):
            (out,) = out
        if out is not None:
            require_writeable(out)
        operands = cast_for(self._twin, operands, out, dtype, casting)
        if where is not True:
            where = as_tensor(where, common_device((*operands, out, where)))
            if where.dtype.kind != "b":
                raise TypeError(f"`where` must hold bools, not {where.dtype}")
            if self.__name__ == "pow" and isinstance(operands[1], Tensor):
                operands[1] = operands[1] * where  # an exponent that is skipped may be negative
        # Without `out`, NumPy leaves the elements that `where` skips undefined.
        if out is None:
            result = apply(self.__name__, operands, None)
            if order in ("A", "a"):
                order = "CF"[all(x.flags.f_contiguous for x in operands if isinstance(x, Tensor))]
            return (
                result if order is None else astype(result, result.dtype, copy=False, order=order)
            )
        if where is True and casting != "unsafe":
            return apply(self.__name__, operands, out)
        copyto(out, apply(self.__name__, operands, None), "unsafe", where)
        return out


class Unary(Ufunc):
    nin = 1

    def __call__(
        self,
        x: Operand,
        /,
        out: Tensor | None = None,
        *,
        where: Operand = True,
        dtype: DTypeLike | None = None,
        casting: Casting = "same_kind",
        order: str | None = None,
        subok: bool = True,
    ) -> Tensor:
        is_plain = where is True and dtype is order is None and casting == "same_kind"
        if is_plain and type(out) is not tuple:
            return apply(self.__name__, (x,), out)
        return self._with_keywords((x,), out, where, dtype, casting, order)

    def at(self, x: Tensor, indices: Any, /) -> None:
        """Apply the function to `x[indices]` in place, once for each time that an index occurs."""
        selections.update_at(self.__name__, x, indices)


class Binary(Ufunc):
    nin = 2

    def __call__(
        self,
        x1: Operand,
        x2: Operand,
        /,
        out: Tensor | None = None,
        *,
        where: Operand = True,
        dtype: DTypeLike | None = None,
        casting: Casting = "same_kind",
        order: str | None = None,
        subok: bool = True,
    ) -> Tensor:
        if type(x1) is not Tensor and type(x2) is not Tensor:
            require_aligned(x1, x2)
        is_plain = where is True and dtype is order is None and casting == "same_kind"
        if is_plain and type(out) is not tuple:
            return apply(self.__name__, (x1, x2), out)
        return self._with_keywords((x1, x2), out, where, dtype, casting, order)

    def outer(self, x1: Operand, x2: Operand, /, **keywords: Any) -> Tensor:
        """Return the function of each element of `x1` with each of `x2`. Keywords are a call's."""
        a, b = (x if isinstance(x, Tensor) else host_array(x) for x in (x1, x2))
        return self(a[..., *[None] * b.ndim], b, **keywords)

    def at(self, x: Tensor, indices: Any, values: Operand, /) -> None:
        """Update `x[indices]` in place with `values`, once for each time that an index occurs.

        The result is the same from run to run, and a long float sum does not stall.
        """
        selections.update_at(self.__name__, x, indices, values)

    reduce, accumulate, reduceat = folds.reduce, folds.accumulate, folds.reduceat
