"""A few eigenvalues of a Hermitian operator, and a few singular values of any."""

import math
import warnings
from typing import Any

import numpy as np

from ... import linalg
from ..._core import dtypes
from ..._engine.fuse import fuse
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor, as_tensor, require_choice, require_untracked
from ..._numpy.take.gather import take_slices
from ...random import Generator
from .._arithmetic import Sparse
from .._construct import eye_array
from .._inputs import generator_for
from ._iteration import or_one, square_operator, steady_product, vector, working_dtype
from ._lanczos import MOST_ENTRIES_PER_ROW, ArpackError, Product, Request, lanczos
from ._operators import LinearOperator, aslinearoperator, device_of, is_matrix
from ._recurrences import minres

_SPARE_VECTORS = 26  # by default. Fewer would converge more slowly, and wait more often.
_MOST_DENSE_ORDER = 2048  # of a sparse matrix that is inverted as a dense one


def _inverse(A: LinearOperator, is_explicit: bool, like: Tensor) -> Product:
    """`is_explicit` if `A` is made of matrices, so that its elements are quick to find."""
    if is_explicit:
        identity = pt.eye(len(like), dtype=like.dtype, device=like.device)
        return steady_product(aslinearoperator(linalg.inv(A @ identity)), like.dtype)
    epsilon = float(np.finfo(like.dtype).eps)

    def solve(b: Tensor) -> Tensor:
        x = minres(A, b, rtol=16 * epsilon)[0]
        if not linalg.vector_norm(b - A @ x) <= math.sqrt(epsilon) * linalg.vector_norm(b):
            raise ValueError("eigsh: minres cannot invert this matrix, so pass OPinv or Minv")
        return x

    return solve


def _transformed(
    A: LinearOperator,
    M: LinearOperator | None,
    shift: float | None,
    mode: str,
    inverse: LinearOperator | None,
    is_explicit: bool,
    like: Tensor,
) -> tuple[Product, Product | None]:
    """An operator with the problem's eigenvectors, and the metric in which it is Hermitian."""
    dtype, device = like.dtype, like.device
    factor, divisor, metric = A, M, M
    if shift is not None:
        mass = M or aslinearoperator(eye_array(len(like), dtype=dtype, device=device))
        factor = {"normal": mass, "buckling": A, "cayley": A + shift * mass}[mode]
        divisor, metric = A - shift * mass, A if mode == "buckling" else M
    multiply, inner = steady_product(factor, dtype), metric and steady_product(metric, dtype)
    if divisor is None:
        return multiply, None
    divide = steady_product(inverse, dtype) if inverse else _inverse(divisor, is_explicit, like)
    return lambda x: divide(multiply(x)), inner


def _limits(n: int, k: int, ncv: int | None, maxiter: int | None) -> tuple[int, int]:
    """The size of the basis, and the most cycles."""
    size = min(max(2 * k + 1, k + _SPARE_VECTORS) if ncv is None else int(ncv), n)
    if size <= k < n:
        raise ValueError(f"ncv must be k < ncv <= n, not {ncv}")
    if maxiter is not None and (maxiter != int(maxiter) or maxiter <= 0):
        raise ValueError(f"maxiter must be a positive integer, not {maxiter}")
    return size, 10 * n if maxiter is None else int(maxiter)


def _start(v0: Any, n: int, A: LinearOperator, rng: Generator) -> Tensor:
    dtype = working_dtype(A, pt.empty(0, dtypes.float32, device=rng.device))
    if v0 is None:
        return rng.standard_normal(n, dtypes.real_of(dtype)).astype(dtype)
    start = vector("v0", v0, n, rng.device)
    dtypes.require_castable(start.dtype, dtype, "v0")
    if not start.any():
        raise ArpackError("the starting vector is zero")
    return start.astype(dtype)


def _if_very_sparse(A: LinearOperator, like: Tensor) -> Any:
    """The matrix of `A`, if its products are so cheap that a polynomial of it could pay."""
    matrix = A.args[0] if is_matrix(A) else None
    if not isinstance(matrix, Sparse) or matrix.nnz > MOST_ENTRIES_PER_ROW * len(like):
        return None
    return matrix.astype(like.dtype, copy=False).tocsr()


@fuse
def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: float | None = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """Return `k` ascending eigenvalues of Hermitian `A`, and their eigenvectors as columns.

    `which` asks for the largest or smallest in magnitude ("LM", "SM") or in value ("LA", "SA"), or
    for both ends ("BE"). With a positive definite `M`, the problem is `A x = w M x`. With `sigma`,
    `which` applies to `1 / (w - sigma)`, so the default finds the eigenvalues nearest to `sigma`;
    `mode` "buckling" takes `w / (w - sigma)`, and "cayley" `(w + sigma) / (w - sigma)`. `Minv` and
    `OPinv` are the inverses of `M` and `A - sigma * M`.

    The basis has `ncv` vectors, and begins with `v0`. After `maxiter` restarts,
    `ArpackNoConvergence` is raised. `tol` is relative, and 0 asks for full precision. As in
    SciPy, a looser one can miss copies of a repeated eigenvalue, which `lobpcg` would find.
    """
    device, is_dense = device_of(A, M, OPinv, v0), isinstance(A, Tensor | np.ndarray)
    A = square_operator("A", A, device)
    n = A.shape[0]
    M, Minv, OPinv = (
        None if given is None else square_operator(name, given, device, n)
        for name, given in (("M", M), ("Minv", Minv), ("OPinv", OPinv))
    )
    require_choice("which", which, ("LM", "SM", "LA", "SA", "BE"))
    if k <= 0:
        raise ValueError(f"k must be positive, not {k}")
    if k >= n:
        message = f"k >= N for a matrix of order N = {n}: use pt.scipy.linalg.eigh"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        if not is_dense or not (M is None or is_matrix(M)):
            raise TypeError(message)
    if (sigma is None and OPinv) or (Minv and (sigma is not None or M is None)):
        raise ValueError("OPinv goes only with sigma, and Minv only with M and without sigma")
    if sigma is not None and mode not in ("normal", "buckling", "cayley"):
        raise ValueError(f"unrecognized mode {mode!r}")
    rng = generator_for(rng, device)
    start = _start(v0, n, A if M is None else A + M, rng)
    is_explicit = is_matrix(A) and (M is None or is_matrix(M))
    is_explicit &= is_dense or n <= _MOST_DENSE_ORDER
    shift = None if sigma is None else float(sigma)
    product, inner = _transformed(A, M, shift, mode, OPinv or Minv, is_explicit, start)
    size, cycles = _limits(n, min(k, n), n if k >= n else ncv, maxiter)
    request = Request(min(k, n), which, float(tol), size, cycles, start, rng)
    matrix = _if_very_sparse(A, start) if M is sigma is None else None
    found = lanczos(request, product, inner, matrix)
    require_untracked("has no gradient rule", found.values)  # Its gradient may not have converged.
    if shift is not None:
        gains = {"normal": 1, "buckling": shift, "cayley": 2 * shift}[mode]
        found = found._replace(values=shift + gains / (found.values - (mode != "normal")))
    found.require_converged()
    if not return_eigenvectors and sigma is None and which != "BE" and k < n:
        return found.values[::-1].copy()  # as in SciPy, the most wanted comes last
    order = pt.argsort(found.values)
    values = take_slices(found.values, order)
    return (values, take_slices(found.vectors, order).T) if return_eigenvectors else values


@fuse
def svds(
    A: Any,
    k: int = 6,
    ncv: int | None = None,
    tol: float = 0,
    which: str = "LM",
    v0: Any = None,
    maxiter: int | None = None,
    return_singular_vectors: bool | str = True,
    solver: str = "arpack",
    rng: Any = None,
    options: None = None,
    *,
    random_state: Any = None,
) -> Any:
    """Return U, the `k` largest singular values in ascending order, and Vh; with "SM", the least.

    `return_singular_vectors` False gives the values alone, and "u" or "vh" puts None for the other
    side. Every `solver` is `eigsh` of the smaller of `A.H @ A` and `A @ A.H`, so `v0` has
    `min(A.shape)` elements. The other arguments are as there.
    """
    with (device := device_of(A, v0)):
        A = aslinearoperator(A)
    n, which, solver = min(A.shape), str(which).upper(), str(solver).lower()
    if solver not in ("arpack", "lobpcg", "propack") or which not in ("LM", "SM"):
        raise ValueError(f"svds has no solver {solver!r} with which={which!r}")
    if int(k) != k or not 0 < k < n + (solver == "propack"):
        raise ValueError(f"k must be an integer with 0 < k < min(A.shape) = {n}, not {k}")
    if ncv is not None and (int(ncv) != ncv or not k < ncv < n):
        raise ValueError(f"ncv must be an integer with k < ncv < min(A.shape), not {ncv}")
    if not 0 <= tol < math.inf:
        raise ValueError(f"tol must be a non-negative floating point value, not {tol}")
    if return_singular_vectors not in {True, False, "u", "vh"}:
        raise ValueError("return_singular_vectors must be True, False, 'u' or 'vh'")
    if v0 is not None and (v0 if isinstance(v0, Tensor) else np.asarray(v0)).dtype.kind not in "fc":
        raise ValueError("v0 must hold real or complex floating-point numbers")
    is_wide = A.shape[0] < A.shape[1]
    if v0 is not None and solver == "propack" and not is_wide:  # PROPACK starts on the left
        v0 = A.rmatvec(as_tensor(v0, device))
    rng = generator_for(random_state if rng is None else rng, device)
    start = _start(v0, n, A, rng)
    forward, backward = (steady_product(x, start.dtype) for x in (A, A.H)[:: -1 if is_wide else 1])

    # Without this scale, the squares of the singular values could overflow or underflow.
    gain = or_one(linalg.vector_norm(forward(start / linalg.vector_norm(start))))
    size, cycles = _limits(n, int(k), ncv, maxiter)
    request = Request(int(k), which[0] + "A", float(tol**2), size, cycles, start, rng)
    found = lanczos(request, lambda x: backward(forward(x) / gain) / gain)
    found._replace(values=found.values * gain**2).require_converged()
    if not return_singular_vectors:
        return linalg.svdvals(forward(found.vectors.T))[::-1].copy()
    u, values, vh = linalg.svd(forward(found.vectors.T), full_matrices=False)
    u, vh = u[:, ::-1].copy(), vh[::-1] @ found.vectors.conj()
    u, vh = (vh.conj().T, u.conj().T) if is_wide else (u, vh)
    sides = {"u": (u, None), "vh": (None, vh)}.get(str(return_singular_vectors), (u, vh))
    return sides[0], values[::-1].copy(), sides[1]
