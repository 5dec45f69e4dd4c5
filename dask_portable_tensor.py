"""Dask's entry point. It stands outside the package, so that Dask alone does not import that."""

import importlib
from typing import Any


def register(sizeof: Any) -> None:
    """Without its size, Dask counts a tensor as a few bytes and never spills it."""
    sizeof.register_lazy("portable_tensor", lambda: importlib.import_module("portable_tensor.dask"))
