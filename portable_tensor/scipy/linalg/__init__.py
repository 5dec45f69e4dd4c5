"""Linear algebra with the signatures and results of `scipy.linalg`. Every function takes batches.

The arguments that let SciPy overwrite an operand or choose a LAPACK driver change nothing. With
`check_finite`, a call waits for the device to learn whether its operands are finite.
"""

# ruff: noqa: F403

from numpy.linalg import LinAlgError as LinAlgError

from ._banded import *
from ._decompositions import *
from ._exponential import *
from ._lu import *
from ._operands import LinAlgWarning as LinAlgWarning
from ._solvers import *
from ._special_matrices import *
