"""The assertions of `numpy.testing`, for tensors on any device. They download what they compare."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import defined_names, named
from .._numpy.base.tensor import Tensor


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_on_host, value))
    if isinstance(value, dict):
        return {key: _on_host(item) for key, item in value.items()}
    return value.numpy() if isinstance(value, Tensor) else value


def _downloading(name: str) -> Callable[..., Any]:
    def assertion(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True  # pytest then points at the caller
        return getattr(np.testing, name)(*_on_host(arguments), **_on_host(keywords))

    return named(assertion, name, f"Call `numpy.testing.{name}`, with each tensor downloaded.")


assert_allclose = _downloading("assert_allclose")
assert_almost_equal = _downloading("assert_almost_equal")
assert_array_almost_equal = _downloading("assert_array_almost_equal")
assert_array_almost_equal_nulp = _downloading("assert_array_almost_equal_nulp")
assert_array_equal = _downloading("assert_array_equal")
assert_array_less = _downloading("assert_array_less")
assert_array_max_ulp = _downloading("assert_array_max_ulp")
assert_equal = _downloading("assert_equal")


def assert_array_list_equal(
    xlist: Sequence[Any], ylist: Sequence[Any], err_msg: str = "", verbose: bool = True
) -> None:
    """Raise AssertionError unless two sequences have equal lengths and equal arrays, as in CuPy."""
    assert_equal(len(xlist), len(ylist), err_msg or "the sequences differ in length", verbose)
    for x, y in zip(xlist, ylist):
        assert_array_equal(x, y, err_msg, verbose)


if not TYPE_CHECKING:  # they cannot read a computed list
    __all__ = defined_names(globals())
