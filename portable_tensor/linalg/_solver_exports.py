"""The public names of the factorisations and solvers."""

from ._cholesky import cholesky, inv_spd
from ._lu import det, inv, slogdet, solve
from ._syrk import syrk
from ._triangular import cho_solve, solve_triangular

__all__ = [
    "cho_solve",
    "cholesky",
    "det",
    "inv",
    "inv_spd",
    "slogdet",
    "solve",
    "solve_triangular",
    "syrk",
]
