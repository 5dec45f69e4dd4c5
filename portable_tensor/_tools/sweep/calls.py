"""One valid call of each operation, as data, for checks that apply to all of them alike."""

import inspect
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ..._core.scalar_ops import SCALAR_OPS
from ..._core.special_ops import SPECIAL_OPS

SIDE = 6


def _eighths(rng: np.random.Generator, *shape: int) -> NDArray[Any]:
    """Inside every function's domain, with repeats, and exact in sums."""
    return (rng.integers(1, 8, shape) / 8).astype(np.float32)


def _definite(rng: np.random.Generator) -> NDArray[Any]:
    half = _eighths(rng, SIDE, SIDE)
    return half + half.T + 2 * SIDE * np.eye(SIDE, dtype=np.float32)


# An operand's letter, and its values. Those in capitals must keep them for the call to be valid.
_OPERANDS: dict[str, Callable[[np.random.Generator], NDArray[Any]]] = {
    "m": lambda rng: _eighths(rng, SIDE, SIDE),
    "v": lambda rng: _eighths(rng, SIDE),
    "t": lambda rng: _eighths(rng, SIDE, 3),
    "x": lambda rng: _eighths(rng, 2, 2, SIDE, SIDE),
    "w": lambda rng: _eighths(rng, 2, 2, 3, 3),
    "c": lambda rng: _eighths(rng, SIDE, SIDE) + 1j * _eighths(rng, SIDE, SIDE),
    "i": lambda rng: rng.integers(0, SIDE, (SIDE, SIDE)),
    "j": lambda rng: rng.integers(0, SIDE, SIDE),
    "b": lambda rng: rng.random((SIDE, SIDE)) < 0.5,
    "D": _definite,
    "R": lambda rng: np.cumsum(_eighths(rng, SIDE)) / 4,  # rising
}


@dataclass(frozen=True)
class PublicCall:
    name: str
    letters: str
    rest: tuple[Any, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        settings = [*map(str, self.rest), *(f"{key}={x}" for key, x in self.keywords.items())]
        return ",".join([self.name, self.letters, *settings]).replace(" ", "")

    def operands(self, rng: np.random.Generator) -> list[NDArray[Any]]:
        return [_OPERANDS[letter](rng) for letter in self.letters]

    def function(self, xp: Any) -> Any:
        """The function in `pt` or `np`, or None if there is none."""
        if self.name in _STATEMENTS:
            return lambda *arguments: _STATEMENTS[self.name](xp, *arguments)
        try:
            return operator.attrgetter(self.name)(xp)
        except AttributeError:
            return None

    def takes(self, parameter: str) -> bool:
        return parameter in inspect.signature(self.function(pt)).parameters

    def has_one_output(self) -> bool:
        several = "divmod frexp special.fresnel modf linalg.slogdet linalg.qr"
        return self.takes("out") and self.name not in several.split()

    def __call__(self, xp: Any, operands: Sequence[Any], **keywords: Any) -> Any:
        leading = [list(operands)] if self.name in _JOINS.split() else operands
        if self.name == "einsum":
            return xp.einsum(*self.rest, *operands, **keywords)
        return self.function(xp)(*leading, *self.rest, **self.keywords | keywords)


def _changed(change: Callable[..., object]) -> Callable[..., Any]:
    def statement(xp: Any, x: Any, *others: Any) -> Any:
        copied = x.copy(order="K")
        change(xp, copied, *others)
        return copied

    return statement


_STATEMENTS: dict[str, Callable[..., Any]] = {
    "getitem": lambda xp, x, key: x[key],
    "setitem": _changed(lambda xp, x, key, value: x.__setitem__(key, value)),
    "add_at": _changed(lambda xp, x, key, value: xp.add.at(x, key, value)),
    "maximum_at": _changed(lambda xp, x, key, value: xp.maximum.at(x, key, value)),
    "put": _changed(lambda xp, x, key, value: xp.put_along_axis(x, key, value, 1)),
    "weighted_average": lambda xp, x, weights: xp.average(x, 0, weights),
    "weighted_histogram": lambda xp, x, edges, weights: xp.histogram(x, edges, weights=weights),
    "least_squares": lambda xp, a, b: xp.linalg.lstsq(a, b)[0],
    "kth": lambda xp, x: xp.partition(x, 2)[..., 2],
    "fused": lambda xp, a, b: getattr(xp, "fuse", lambda f: f)(lambda: (a * b + 0.1).sum(0))(),
}
_JOINS = "concatenate stack hstack vstack dstack column_stack block linalg.multi_dot"


def each(names: str, letters: str, *rest: Any, **keywords: Any) -> list[PublicCall]:
    return [PublicCall(name, letters, rest, keywords) for name in names.split()]


def within(module: str, names: str) -> str:
    return " ".join(f"{module}.{name}" for name in names.split())


_REDUCTIONS = (
    "sum prod mean var std min max argmin argmax any all count_nonzero ptp median average nansum "
    "nanprod nanmean nanvar nanstd nanmin nanmax nanargmin nanargmax nanmedian"
)
_SCANS = "cumsum cumprod nancumsum nancumprod"

CALLS = [
    # Element-wise
    *each("exp sign isnan nan_to_num round copy", "m"),
    *each("conj abs angle iscomplex isreal real_if_close", "c"),
    *each("sinc i0 fix isposinf isneginf", "m"),
    *each("add maximum fmin less floor_divide divmod isclose fused", "mm"),
    *each("multiply power maximum isclose", "m", 0.1),
    *each("left_shift remainder", "ii"),
    *each("clip", "m", 0.3, 0.6),
    *each("clip", "mmv"),
    *each("where", "bmm"),
    *each("where", "bm", 0.1),
    *each("allclose array_equal", "mm"),
    *each(within("special", "erf erfinv ndtri gammaln expit logit entr"), "m"),
    *each(within("special", "xlogy rel_entr"), "mm"),
    *each("special.xlog1py", "m", 0.1),
    # Reductions and scans
    *each(f"{_REDUCTIONS} {_SCANS}", "m"),
    *each(f"{_REDUCTIONS} {_SCANS}", "m", axis=0),
    *each(f"{_REDUCTIONS} {_SCANS}", "m", axis=1),
    *each("cumulative_sum cumulative_prod", "m", axis=0, include_initial=True),
    *each("quantile nanquantile percentile nanpercentile", "m", 0.3, axis=0),
    *each("weighted_average", "mv"),
    *each("cov corrcoef trace", "m"),
    *each("diff", "m", 2, axis=0),
    *each("diff", "m", prepend=0.5),
    *each("gradient unwrap trapezoid", "m", axis=0),
    *each("gradient", "m", 0.5, edge_order=2),
    *each("trapezoid", "mR"),
    *each("ediff1d", "m"),
    # Arranging
    *each("concatenate stack hstack vstack dstack column_stack block", "mm"),
    *each("append", "mv"),
    *each("tril triu diag", "m"),
    *each("diag", "v", 1),
    *each("roll repeat", "m", 2, axis=0),
    *each("repeat", "mj", axis=1),
    *each("tile", "m", 2),
    *each("pad", "m", 2, constant_values=0.1),
    *each("pad", "m", 2, mode="reflect"),
    *each("meshgrid", "vv"),
    *each("resize", "m", (5, 9)),
    *each("delete", "mj", axis=1),
    *each("insert", "mjv", axis=0),
    *each("trim_zeros", "j"),
    *each("diagflat", "t"),
    *each("packbits", "b", axis=0),
    *each("extract_patches", "m", (2, 3)),
    # Order, indexing and sets
    *each("sort", "m", axis=0),
    *each("argsort", "m", stable=True),
    *each("kth", "m"),
    *each("take", "mj", axis=1),
    *each("choose", "jm"),
    *each("take_along_axis", "mi", axis=0),
    *each("getitem", "mj"),
    *each("getitem", "mb"),
    *each("setitem add_at maximum_at", "mjm"),
    *each("setitem", "mb", 0.1),
    *each("put", "mim"),
    *each("nonzero flatnonzero argwhere", "b"),
    *each("searchsorted", "Rm"),
    *each("digitize", "mR"),
    *each("isin union1d setdiff1d setxor1d", "mv"),
    *each("intersect1d", "mv", return_indices=True),
    *each("sort_complex", "m"),
    *each("unique", "m", True, True, True),
    *each("unique", "i", axis=0),
    *each("bincount", "j"),
    *each("bincount", "jv"),
    *each("histogram", "m", 4),
    *each("weighted_histogram", "mRm"),
    *each("histogram_bin_edges", "m", "rice"),
    *each("histogram2d", "vv", 4),
    *each("histogramdd", "t", 2),
    *each("interp", "mRv"),
    *each("unravel_index", "i", (2, 3)),
    # Products and solvers
    *each("matmul dot inner vdot vecdot kron tensordot linalg.gemm", "mm"),
    *each("matmul matvec", "mv"),
    *each("vecmat", "vm"),
    *each("linalg.multi_dot", "mmt"),
    *each("outer convolve correlate", "vv"),
    *each("convolve", "vv", mode="same"),
    *each("cross", "tt"),
    *each("einsum", "mm", "ij,kj->ki"),
    *each(within("linalg", "norm vector_norm matrix_norm syrk"), "m"),
    *each("linalg.norm", "m", np.inf, axis=0),
    *each("linalg.matrix_power", "m", 3),
    *each(within("linalg", "cholesky inv inv_spd det slogdet pinv matrix_rank"), "D"),
    *each(within("linalg", "eigvalsh svdvals cond"), "D"),
    *each("linalg.cond", "D", 1),
    *each(within("linalg", "solve solve_triangular cho_solve"), "Dm"),
    *each("least_squares", "Dm"),
    # Polynomials
    *each("polyadd polysub polymul", "vv"),
    *each("polyval", "vm"),
    *each("polyder polyint poly vander", "v"),
    # Signals and networks
    *each(within("fft", "fft ifft irfft hfft fft2 ifftn irfftn"), "c"),
    *each(within("fft", "rfft ihfft rfft2 fftshift ifftshift"), "m"),
    *each(within("fft", "fft rfft irfft"), "m", 37, axis=0),
    *each(within("fft", "dct idct dst idst"), "m", axis=0),
    *each(within("fft", "dctn idctn dstn idstn"), "m"),
    *each(within("nn", "softmax log_softmax"), "m", axis=0),
    *each(within("nn", "max_pool avg_pool im2col image_patches"), "x", 2),
    *each(within("special", "softmax log_softmax logsumexp"), "m", axis=0),
    *each("nn.gelu", "m"),
    *each("nn.layer_norm", "m", (SIDE,)),
    *each("nn.top_k", "m", 2),
    *each("nn.scaled_dot_product_attention", "mmm"),
    *each("nn.conv", "xw", padding=1),
]
_INTEGRAL = ("bitwise", "gcd", "lcm")
_ONE_DEGREE = """polygamma yn kn spherical_jn spherical_yn spherical_in spherical_kn eval_legendre
    eval_sh_legendre eval_laguerre eval_hermite eval_hermitenorm eval_chebyt eval_chebyu eval_chebyc
    eval_chebys eval_sh_chebyt eval_sh_chebyu"""
# The other operations that compute. The sweep leaves these to their families.
FURTHER_CALLS = [
    *(
        PublicCall(name, {"ldexp": "mi"}.get(name, "mi"[name.startswith(_INTEGRAL)] * row.arity))
        for name, row in SCALAR_OPS.items()
        if name != "where"
    ),
    *(PublicCall(f"special.{name}", "m" * row.arity) for name, row in SPECIAL_OPS.items()),
    *each(within("special", "zeta fresnel lambertw") + " frexp modf lexsort", "m"),
    *each(within("special", _ONE_DEGREE), "im"),
    *each(within("special", "eval_gegenbauer eval_genlaguerre"), "imm"),
    *each(within("special", "eval_jacobi eval_sh_jacobi"), "immm"),
    *each("special.sph_harm_y", "iimm"),
    *each("array asarray_chkfinite zeros_like ones_like", "m"),
    *each("unique_all unique_counts unique_inverse unique_values", "m"),
    *each("partition argpartition", "m", 2, axis=0),
    *each("full_like fill_diagonal", "m", 2),
    *each("astype", "m", "float32"),
    *each("array_equiv copyto linalg.vecdot", "mm"),
    *each("linalg.outer", "vv"),
    *each(within("linalg", "trace eig eigvals eigh svd qr"), "D"),
    *each(within("fft", "fftn rfftn ifft2 irfft2"), "m"),
    *each("extract", "bm"),
    *each("compress", "jm", axis=0),
    *each("place putmask", "mbv"),
    *each("polyfit", "Rm", 1),
    *each("linalg.tensorinv", "D", 1),
    *each("linalg.tensorsolve", "Dv"),
]
