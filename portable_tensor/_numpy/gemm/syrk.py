"""The symmetric rank-k update."""

import numpy as np

from ..._core.options import current_options
from ..._plans.factorisations.gram import plan_gram
from ..base.apply import Operand
from ..base.checks import check_output, shares_memory
from ..base.copies import delivered
from ..base.tensor import Tensor
from ..map.arithmetic import add, multiply
from .matmul import as_factor
from .operands import inexact_operands, readable, target_for


def syrk(
    a: Operand,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    conjugate: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return `alpha * (a @ a.mT) + beta * out`, in `out` if it is given.

    The product takes half the work of `gemm`, has both triangles and is exactly symmetric. With
    `conjugate=True` it is `a @ a.conj().mT`, and alpha must be real. With `beta=0` the old values
    of `out` are not read.
    """
    alpha, beta = as_factor("alpha", alpha), as_factor("beta", beta)
    if beta != 0 and out is None:
        raise ValueError("beta scales `out`, so syrk needs `out` unless beta is 0")
    (x,), dtype = inexact_operands("syrk", (a,), out)
    if x.ndim < 2:
        raise ValueError(f"syrk needs matrices, not shape {x.shape}: pass a vector as `v[:, None]`")
    if conjugate and alpha.imag:
        raise ValueError(f"with conjugate=True, alpha must be real, not {alpha}")
    if isinstance(alpha, complex) or isinstance(beta, complex):
        dtype = np.result_type(dtype, 1j)
    shape = (*x.shape[:-1], x.shape[-2])
    check_output("syrk", out, shape, dtype)

    writes_out = out is not None and beta == 0 and not shares_memory(x, out)
    gram = target_for(out if writes_out else None, x, shape, dtype)
    if gram.size:
        x = readable(x, dtype)
        conjugates = bool(conjugate) and dtype.kind == "c"
        plan = plan_gram(x.device, current_options(), gram.layout, x.layout, conjugates)
        plan(gram, x, dtype.type(alpha))
    if out is None or beta == 0:
        return delivered(gram, out)
    return add(gram, out if beta == 1 else multiply(out, beta), out=out)
