"""The calls that `bench --all` times: the sweep's table, and statements for what that lacks."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ..sweep.calls import CALLS, FURTHER_CALLS, PublicCall
from ..sweep.families.random import _LAWS

# `xp` is NumPy or its like, `sp` SciPy or its like, and `g` a generator. `n` is the size, and `s`
# its root. Other single letters are operands. Each name after "for" fills the braces in turn.
_TABLE = """
m {} p for + - * / // % ** @ < ==; m.{}(0) for sum prod mean var std min max argmin argmax any all
m.{}() for copy flatten nonzero round byteswap trace; m.{}(0) for cumsum cumprod; c.conj(); m.dot(p)
m.compress(b[0], -1); m.put(j, 0.5); (i % 2).choose([m, p]); xp.asfortranarray(m)
m.argsort(stable=True); m.clip(0.3, 0.6); m.repeat(2, 0); m.take(j, 0); m.astype("f8"); m.fill(1)
xp.add.{}(m) for reduce accumulate; xp.add.outer(v, q); xp.add.reduceat(v, xp.arange(0, n, 9))
xp.{}(n) for zeros ones arange bartlett blackman hamming hanning fft.fftfreq fft.rfftfreq
xp.{}(s) for eye identity tri tril_indices triu_indices; xp.diag_indices(n); xp.indices((s, s))
xp.{}(1, 2, n) for linspace logspace geomspace; xp.full(n, 2.5); xp.kaiser(n, 9); xp.vander(v, 6)
xp.mask_indices(s, xp.triu); xp.fromfunction(xp.add, (s, s)); xp.choose(i % 2, [m, p])
xp.unravel_index(i, (2, 3)); xp.ravel_multi_index((i, i), (6, 6)); xp.select([b], [m])
xp.piecewise(m, [b], [1, 2]); xp.unpackbits(i.astype("u1")); xp.apply_over_axes(xp.sum, m, 0)
xp.apply_along_axis(xp.sum, 0, m[:, :9]); xp.{}(D[0, :9]) for poly roots; xp.polyval(v[:8], m)
xp.polydiv(v[:s], xp.asarray([1, 0.5])); xp.polynomial.polynomial.polyvander(v, 5)
xp.polynomial.polynomial.{}(m, v[:8]) for polyval polyvalfromroots; xp.nn.col2im(x, (35, 35), 4)
xp.polynomial.polynomial.polycompanion(v); xp.nn.layer_norm(m, m.shape[-1])
g.{}(size=n) for random normal uniform exponential standard_normal standard_exponential
g.{}(9, size=n) for integers chisquare standard_gamma; g.choice(v, n); g.permutation(n)
g.{}(m) for shuffle permuted; g.dirichlet([1, 2, 3], n // 3); g.multinomial(9, [0.3, 0.7], n // 2)
g.multivariate_normal([0, 1], [[2, 1], [1, 2]], n // 2); xp.random.randint(9, size=n)
g.multivariate_hypergeometric([5, 9], 6, n // 2); xp.random.{}(n) for rand randn random_sample
sp.fft.{}(c) for fft fft2 fftn hfft hfft2 hfftn ifft ifft2 ifftn irfft irfft2 irfftn
sp.fft.{}(m) for ihfft ihfft2 ihfftn rfft rfft2 rfftn; xp.nn.image_patches(x, 2, padding="valid")
sp.ndimage.{}(m) for laplace prewitt sobel spline_filter spline_filter1d
sp.ndimage.{}(m, 3) for gaussian_filter gaussian_filter1d gaussian_gradient_magnitude grey_closing
  gaussian_laplace grey_dilation grey_erosion grey_opening black_tophat white_tophat maximum_filter
  maximum_filter1d median_filter minimum_filter minimum_filter1d morphological_gradient
  morphological_laplace uniform_filter uniform_filter1d fourier_ellipsoid fourier_gaussian
  fourier_shift fourier_uniform
sp.ndimage.{}(b) for binary_closing binary_dilation binary_erosion binary_fill_holes label
  binary_hit_or_miss binary_opening binary_propagation distance_transform_bf distance_transform_cdt
  distance_transform_edt
sp.ndimage.{}(m, i, xp.arange(6)) for center_of_mass extrema maximum maximum_position mean median
  minimum minimum_position standard_deviation sum sum_labels variance
sp.ndimage.{}(m, k) for convolve correlate; sp.ndimage.{}(m, h) for convolve1d correlate1d
sp.ndimage.{}(m, 2, 3) for rank_filter percentile_filter; sp.ndimage.histogram(m, 0, 1, 9)
sp.ndimage.{}(i) for find_objects value_indices; sp.ndimage.{}(m, 1.3) for rotate shift zoom
sp.ndimage.affine_transform(m, k[:2, :2]); sp.ndimage.map_coordinates(m, xp.stack([m, p]) * 2)
sp.ndimage.generic_filter(m, xp.max, 3); sp.ndimage.vectorized_filter(m, xp.max, size=3)
sp.ndimage.{}(m, sp.ndimage.sobel) for generic_laplace generic_gradient_magnitude
sp.ndimage.generic_filter1d(m, lambda line, out: out.__setitem__(..., line[2:] - line[:-2]), 3)
sp.ndimage.geometric_transform(m, lambda at: (at[0] / 2, at[1] / 2))
sp.ndimage.labeled_comprehension(m, i, [1, 2, 3], xp.mean, float, 0)
sp.signal.{}(m) for detrend hilbert medfilt medfilt2d; sp.signal.{}(v, q) for coherence csd
sp.signal.{}(v) for periodogram spectrogram stft welch; sp.signal.istft(c); sp.signal.decimate(v, 3)
sp.signal.{}(m, k) for convolve convolve2d correlate correlate2d fftconvolve oaconvolve
sp.signal.{}(h, xp.asarray([1, -0.5]), v) for lfilter filtfilt; sp.signal.upfirdn(h, v, 2, 3)
sp.signal.{}(xp.asarray([[1, 2, 1, 1, -0.5, 0.25]] * 2), v) for sosfilt sosfiltfilt
sp.signal.resample(v, n // 2); sp.signal.resample_poly(v, 2, 3); sp.signal.savgol_filter(m, 5, 2)
sp.linalg.{}(D) for cholesky det eigh eigvalsh expm inv lu lu_factor norm pinv qr svd svdvals
sp.linalg.{}(D, m) for solve solve_triangular; sp.linalg.lstsq(D, m)[0]; sp.linalg.khatri_rao(m, p)
sp.linalg.cho_solve(sp.linalg.cho_factor(D), m); sp.linalg.lu_solve(sp.linalg.lu_factor(D), m)
sp.linalg.solve_banded((1, 1), t.T + xp.asarray([[0], [2], [0]]), v); sp.linalg.block_diag(m, p)
sp.linalg.{}(v) for circulant companion fiedler fiedler_companion hankel toeplitz
sp.linalg.{}(s) for dft helmert hilbert; sp.linalg.hadamard(2 ** (s.bit_length() - 1))
sp.linalg.convolution_matrix(v, 9); sp.linalg.leslie(v, q[1:]); sp.spatial.KDTree(t).query(t / 2)[0]
sp.spatial.distance.cdist(t, t); sp.spatial.distance.pdist(t)
sp.spatial.distance.squareform(v[: s * (s - 1) // 2]); sp.interpolate.PPoly(t[1:].T, R)(R + 0.01)
sp.interpolate.{}(R, v)(R[1:] - 0.01) for Akima1DInterpolator CubicSpline PchipInterpolator interp1d
  make_interp_spline
sp.interpolate.CubicHermiteSpline(R, v, q)(R[1:] - 0.01); sp.interpolate.BSpline(R, v, 3)(R[5:-5])
sp.interpolate.RBFInterpolator(t[:99], v[:99], None, 1)(t)
sp.interpolate.interpn([R, R], m, xp.stack([m, p], -1) * 9 + 1)
sp.interpolate.RegularGridInterpolator([R, R], m)(xp.stack([m, p], -1) * 9 + 1)
S {} S for + @; S @ u; S.T @ u; S[::2]; S[:, ::2]; S.sum(0); S.multiply(S); S.{}() for tocsc tocoo
sp.sparse.{}(t // 0.5) for csr_array csc_array coo_array; sp.sparse.{}(S) for find tril triu
sp.sparse.{}([S, S]) for hstack vstack block_diag; sp.sparse.{}([[S, S]]) for bmat block_array
sp.sparse.{}(S, S[:2, :2]) for kron kronsum; sp.sparse.{}(n) for eye eye_array identity
sp.sparse.{}(v) for diags diags_array; sp.sparse.spdiags(t.T, [0, 1, 2], n // 3, n // 3)
sp.sparse.{}(s, s, 0.1).data for rand random; sp.sparse.random_array((s, s), density=0.1).data
sp.sparse.linalg.{}(S, u)[0] for bicgstab cg gmres lsqr; sp.sparse.linalg.expm_multiply(S, u)
sp.sparse.linalg.eigsh(S, 1)[0]; sp.sparse.linalg.minres(S, u, rtol=1e-9)[0]
sp.sparse.linalg.norm(S); xp.nn.scaled_dot_product_attention(x, x, x); xp.lexsort(t.T)
xp.unique((t * 9).astype(int), axis=0); xp.unique(m, True, True, True)
sp.sparse.linalg.svds(S, 1)[1]; sp.sparse.linalg.lobpcg(S, u[:, None].copy(), maxiter=99)[0]
"""
# What a user of the peer would write, where it has no function that takes the same arguments.
_TWINS = """
nn.softmax: sp.special.softmax(m, 0); nn.log_softmax: sp.special.log_softmax(m, 0)
nn.gelu: m * sp.special.ndtr(m); nn.layer_norm: nn.layer_norm(m, -1, 1e-5)
nn.max_pool: nn.windows(x, 0, (2, 2), (2, 2), [(0, 0)] * 2, (1, 1)).max(2)
nn.avg_pool: nn.windows(x, 0, (2, 2), (2, 2), [(0, 0)] * 2, (1, 1)).mean(2)
nn.im2col: nn.im2col(x, (2, 2), (1, 1), (0, 0), (1, 1)); linalg.gemm: m @ p
nn.col2im: nn.col2im(x, (35, 35), (4, 4), (1, 1), (0, 0), (1, 1)); linalg.syrk: m @ m.mT
nn.image_patches: xp.moveaxis(window(x, (2, 2), (1, 2)), 3, 5).reshape(len(x), -1, 2, 2, 32)
nn.scaled_dot_product_attention: sp.special.softmax(x @ x.mT / 32**0.5, -1) @ x
nn.top_k: -xp.sort(xp.partition(-m, 1)[..., :2])
extract_patches: window(m, (2, 3)).reshape(-1, 2, 3)
linalg.solve_triangular: sp.linalg.solve_triangular(D, m); linalg.inv_spd: xp.linalg.inv(D)
linalg.cho_solve: sp.linalg.cho_solve((D, True), m); nn.conv: nn.conv(x, w, 1, *[(1, 1)] * 3)
"""


class Statement(NamedTuple):
    function: str  # its dotted name, if it has one
    letters: str  # of its operands
    run: Callable[[dict[str, Any], list[Any]], Any]  # takes a library's names, and the operands


def _parsed(text: str) -> Statement:
    letters = "".join(dict.fromkeys(re.findall(r"(?<![.\w\"])(?![gns])[a-zA-Z]\b", text)))
    code, name = compile(text, text, "eval"), re.split(r"[^\w.]", text.removeprefix("xp."))[0]
    return Statement(name, letters, lambda names, xs: eval(code, names | dict(zip(letters, xs))))


def _from_sweep(call: PublicCall) -> Statement:
    root = "sp" if re.match(r"special\.|fft\.i?d[cs]t", call.name) else "xp"
    return Statement(call.name, call.letters, lambda names, xs: call(names[root], xs))


_texts = [f"g.{law}({''.join(f'{x}, ' for x in row[:2][-1])}size=n)" for law, row in _LAWS.items()]
for _entry in re.split(r";|\n(?! )", _TABLE.strip()):
    _template, _, _names = _entry.strip().partition(" for ")
    _texts += map(_template.format, _names.split() or [""])
TWINS = {name: _parsed(text) for name, text in re.findall(r"(\S+): ([^;\n]+)", _TWINS)}
# By their text. One of the table here replaces the sweep's calls of the same function.
STATEMENTS = {text: _parsed(text) for text in _texts}
_own = {statement.function for statement in STATEMENTS.values()}
STATEMENTS |= {str(x): _from_sweep(x) for x in CALLS + FURTHER_CALLS if x.name not in _own}
