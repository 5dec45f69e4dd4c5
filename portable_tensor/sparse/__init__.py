"""Sparse arrays and matrices on the device, with the signatures and results of `scipy.sparse`."""

# ruff: noqa: F403

import typing as _typing

from .._core import missing_names as _missing_names
from . import linalg as linalg
from ._construct import *
from ._derived import *
from ._formats import *
from ._matrices import coo_matrix as coo_matrix
from ._matrices import csc_matrix as csc_matrix
from ._matrices import csr_matrix as csr_matrix
from ._matrices import isspmatrix as isspmatrix
from ._matrices import isspmatrix_coo as isspmatrix_coo
from ._matrices import isspmatrix_csc as isspmatrix_csc
from ._matrices import isspmatrix_csr as isspmatrix_csr
from ._matrices import spmatrix as spmatrix

_missing_names.explain_missing_names()
if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
