"""Answers a call of a ufunc, or of one of its methods, with the functions of `pt`."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.host_arrays import host_array
from .namespace import pt
from .numpy_functions import Function, is_default, no_device_form
from .operators import is_operand

# The functions that do the work of a ufunc's `reduce` and `accumulate`.
_FOLDS = {
    ("add", "reduce"): "sum",
    ("multiply", "reduce"): "prod",
    ("maximum", "reduce"): "max",
    ("minimum", "reduce"): "min",
    ("fmax", "reduce"): "nanmax",
    ("fmin", "reduce"): "nanmin",
    ("logical_and", "reduce"): "all",
    ("logical_or", "reduce"): "any",
    ("add", "accumulate"): "cumsum",
    ("multiply", "accumulate"): "cumprod",
}
_NOT_GIVEN = vars(np)["_NoValue"]
_DEFAULTS = {"casting": "same_kind", "order": "K", "where": True, "dtype": None, "keepdims": False}


def _counterpart(ufunc: np.ufunc) -> Function | None:
    """Another library's ufunc may share just the name."""
    name = ufunc.__name__
    if vars(np).get(name) is ufunc:
        return getattr(pt, name, None)
    if getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is ufunc:
        return getattr(pt.special, name, None)
    return None


def _cast_for(ufunc: np.ufunc, inputs: Sequence[Any], dtype: Any) -> list[Any]:
    """`inputs` in the types of NumPy's loop for `dtype=`."""
    device = next((x.device for x in inputs if isinstance(x, pt.Tensor)), None)
    inputs = [np.asarray(x) if isinstance(x, list | tuple | bool) else x for x in inputs]
    given = [getattr(x, "dtype", type(x)) for x in inputs]
    signature = (*[None] * ufunc.nin, *[np.dtype(dtype)] * ufunc.nout)
    loop = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout), signature=signature)
    return [
        kind.type(x) if np.isscalar(x) else pt.asarray(x, kind, device=device)
        for x, kind in zip(inputs, loop)
    ]


def _outer_operands(x1: Any, x2: Any) -> list[Any]:
    x1, x2 = (x if isinstance(x, pt.Tensor) else host_array(x) for x in (x1, x2))
    return [x1[..., *[None] * x2.ndim], x2]


def call(ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: dict[str, Any]) -> Any:
    operands = inputs[::2] if method == "at" else inputs  # its second input is an index
    if not all(map(is_operand, operands)):
        return NotImplemented
    function = _counterpart(ufunc)
    called = f"the ufunc {ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    if function is None:
        raise no_device_form(called)
    if not keywords and method == "__call__":
        return function(*inputs)

    keywords = {
        name: value
        for name, value in keywords.items()
        if name != "subok" and not is_default(value, _DEFAULTS.get(name, _NOT_GIVEN))
    }
    if "out" in keywords and ufunc.nout == 1:
        (keywords["out"],) = keywords["out"]
    if method == "__call__":
        return _apply(ufunc, function, called, inputs, keywords)
    if method == "outer":
        return _apply(ufunc, function, called, _outer_operands(*inputs), keywords)
    if fold := _FOLDS.get((ufunc.__name__, method)):
        known = {"axis", "out", "keepdims", *["dtype"] * (ufunc in (np.add, np.multiply))}
        _require_known(called, keywords, known)
        return getattr(pt, fold)(*inputs, **{"axis": 0} | keywords)
    if not hasattr(function, method):
        raise no_device_form(called)
    return getattr(function, method)(*inputs, **keywords)


def _require_known(called: str, keywords: dict[str, Any], known: set[str]) -> None:
    if unknown := keywords.keys() - known:
        raise no_device_form(called, sorted(unknown))


def _apply(
    ufunc: np.ufunc,
    function: Function,
    called: str,
    inputs: Sequence[Any],
    keywords: dict[str, Any],
) -> Any:
    known = {"out", "dtype", *["axis"] * (ufunc is np.vecdot), *["where"] * (ufunc.nout == 1)}
    _require_known(called, keywords, known)
    if "dtype" in keywords:
        inputs = _cast_for(ufunc, inputs, keywords.pop("dtype"))
    mask = keywords.pop("where", None)
    # Without `out`, NumPy leaves the elements that `where` skips undefined.
    if mask is None or (out := keywords.pop("out", None)) is None:
        return function(*inputs, **keywords)
    return pt.where(mask, function(*inputs, **keywords), out, out=out)
