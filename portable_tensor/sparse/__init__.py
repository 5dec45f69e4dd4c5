"""Sparse arrays and matrices on the device, with the signatures and results of `scipy.sparse`."""

import typing as _typing

from . import linalg as linalg
from ._construct import block_array as block_array
from ._construct import block_diag as block_diag
from ._construct import bmat as bmat
from ._construct import diags as diags
from ._construct import diags_array as diags_array
from ._construct import eye as eye
from ._construct import eye_array as eye_array
from ._construct import find as find
from ._construct import hstack as hstack
from ._construct import identity as identity
from ._construct import kron as kron
from ._construct import kronsum as kronsum
from ._construct import rand as rand
from ._construct import random as random
from ._construct import random_array as random_array
from ._construct import spdiags as spdiags
from ._construct import tril as tril
from ._construct import triu as triu
from ._construct import vstack as vstack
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
