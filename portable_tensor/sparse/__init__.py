"""Sparse arrays and matrices on the device, with the signatures and results of `scipy.sparse`."""

from . import linalg
from ._combine import block_array, block_diag, bmat, find, hstack, kron, kronsum, tril, triu, vstack
from ._construct import (
    diags,
    diags_array,
    eye,
    eye_array,
    identity,
    rand,
    random,
    random_array,
    spdiags,
)
from ._derived import bsr_array, bsr_matrix, dia_array, dia_matrix
from ._formats import coo_array, csc_array, csr_array, issparse, sparray
from ._matrices import (
    coo_matrix,
    csc_matrix,
    csr_matrix,
    isspmatrix,
    isspmatrix_coo,
    isspmatrix_csc,
    isspmatrix_csr,
    spmatrix,
)

__all__ = [
    "block_array",
    "block_diag",
    "bmat",
    "bsr_array",
    "bsr_matrix",
    "coo_array",
    "coo_matrix",
    "csc_array",
    "csc_matrix",
    "csr_array",
    "csr_matrix",
    "dia_array",
    "dia_matrix",
    "diags",
    "diags_array",
    "eye",
    "eye_array",
    "find",
    "hstack",
    "identity",
    "issparse",
    "isspmatrix",
    "isspmatrix_coo",
    "isspmatrix_csc",
    "isspmatrix_csr",
    "kron",
    "kronsum",
    "linalg",
    "rand",
    "random",
    "random_array",
    "sparray",
    "spdiags",
    "spmatrix",
    "tril",
    "triu",
    "vstack",
]
