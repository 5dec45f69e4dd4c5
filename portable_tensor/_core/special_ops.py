"""The scalar operations of `pt.special`, which NumPy has no twins for.

The C body of each is the Mako def of the same name in `cl_kernels/lib/<family>.cl.mako`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import dtypes
from .dtypes import DType
from .scalar_ops import SCALAR_OPS, OperandType, ScalarOp, promote


@dataclass(frozen=True)
class SpecialOp:
    name: str
    arity: int = 1
    lanewise: str = ""  # dtype kinds whose C body branches, and so takes no vectors
    takes_complex: bool = False
    family: str = "special"
    is_complex: bool = False  # whether real operands are taken as complex ones

    def resolve(self, operands: Sequence[OperandType]) -> tuple[DType, ...]:
        """As in SciPy, single precision stays and all else becomes double."""
        for operand in operands:
            if isinstance(operand, np.dtype):
                dtypes.require_numeric(operand, self.name)
        dtype = promote(operands)
        if dtype.kind == "c" and not self.takes_complex:
            raise TypeError(f"{self.name} takes real numbers, not {dtype}")
        if dtype.kind != "c" and dtype != dtypes.float32:
            dtype = dtypes.float64
        if self.is_complex:
            dtype = np.result_type(dtype, dtypes.complex64)
        return (dtype,) * (self.arity + 1)


_BESSEL = ("j0", "j1", "y0", "y1", "i0", "i1", "i0e", "i1e", "k0", "k1", "k0e", "k1e")
_BESSEL_OF_ANY_ORDER = ("jv", "yv", "iv", "kv", "ive", "kve")
_ELLIPTIC = ("ellipk", "ellipkm1", "ellipe")
_TAILS_OF_ONE_PARAMETER = ("gammainc", "gammaincc", "chdtr", "chdtrc", "stdtr")
_TAILS_OF_TWO_PARAMETERS = ("betainc", "betaincc", "fdtr", "fdtrc")

SPECIAL_OPS = {
    row.name: row
    for row in (
        *map(SpecialOp, ("erf", "erfc", "erfcx", "ndtr", "log_ndtr", "gammaln")),
        *map(SpecialOp, ("expit", "log_expit", "logit", "entr")),
        *(SpecialOp(name, lanewise="f") for name in ("erfinv", "erfcinv", "ndtri")),
        *(SpecialOp(name, 2, lanewise="c", takes_complex=True) for name in ("xlogy", "xlog1py")),
        *(SpecialOp(name, 2) for name in ("rel_entr", "kl_div")),
        *(SpecialOp(name, family="bessel") for name in _BESSEL),
        SpecialOp("digamma", family="gamma"),
        SpecialOp("gamma", lanewise="f", family="gamma"),
        *(SpecialOp(name, 2, "f", family="gamma") for name in ("beta", "betaln", "binom")),
        *(SpecialOp(name, 2, "f", family="incomplete") for name in _TAILS_OF_ONE_PARAMETER),
        *(SpecialOp(name, 3, "f", family="incomplete") for name in _TAILS_OF_TWO_PARAMETERS),
        *(SpecialOp(name, 2, "f", family="bessel_orders") for name in _BESSEL_OF_ANY_ORDER),
        *(SpecialOp(name, 1, "f", family="integrals") for name in _ELLIPTIC),
        *(SpecialOp(name, 1, "fc", True, "integrals") for name in ("exp1", "expi")),
        SpecialOp("wofz", 1, "c", True, "integrals", is_complex=True),
    )
}

# These have no ufunc of their own name. Functions of `pt.special` are composed of them.
_DEGREE_AND_OTHERS = {"chebyshev": 2, "hermite": 3, "laguerre": 3, "gegenbauer": 3, "jacobi": 4}
_PARTS = (
    SpecialOp("riemann_zeta", 1, "f", family="zeta"),
    SpecialOp("hurwitz_zeta", 2, "f", family="zeta"),
    *(SpecialOp(name, 1, "f", family="integrals") for name in ("fresnel_sine", "fresnel_cosine")),
    SpecialOp("lambert_w", 2, "c", True, "integrals", is_complex=True),
    *(SpecialOp(*row, "f", family="orthogonal") for row in _DEGREE_AND_OTHERS.items()),
    SpecialOp("spherical_legendre", 3, "f", family="orthogonal"),
)

# All that an expression's step can name.
OPERATIONS: dict[str, ScalarOp | SpecialOp] = {
    **SCALAR_OPS,
    **SPECIAL_OPS,
    **{row.name: row for row in _PARTS},
}
