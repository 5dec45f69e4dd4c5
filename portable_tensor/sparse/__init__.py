"""Sparse arrays and matrices on the device, with the signatures and results of `scipy.sparse`."""

# ruff: noqa: F403

import typing as _typing

from . import linalg as linalg
from ._construct import *
from ._derived import bsr_array as bsr_array
from ._derived import bsr_matrix as bsr_matrix
from ._derived import dia_array as dia_array
from ._derived import dia_matrix as dia_matrix
from ._formats import coo_array as coo_array
from ._formats import csc_array as csc_array
from ._formats import csr_array as csr_array
from ._formats import issparse as issparse
from ._formats import sparray as sparray
from ._matrices import coo_matrix as coo_matrix
from ._matrices import csc_matrix as csc_matrix
from ._matrices import csr_matrix as csr_matrix
from ._matrices import isspmatrix as isspmatrix
from ._matrices import isspmatrix_coo as isspmatrix_coo
from ._matrices import isspmatrix_csc as isspmatrix_csc
from ._matrices import isspmatrix_csr as isspmatrix_csr
from ._matrices import spmatrix as spmatrix

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
