"""First and second derivatives of whole programs, against differences in NumPy and SciPy.

Its kernels take too long to compile for every run, so test_gradients.py runs only a share. After a
change to a rule or to a function that has one, run `pytest tests/grad/thorough.py`.
"""

import numpy as np
import pytest
import scipy.fft
import scipy.interpolate
import scipy.linalg
import scipy.ndimage
import scipy.signal
import scipy.sparse
import scipy.sparse.linalg
import scipy.special

import portable_tensor as pt

SHARED = {"np": np, "S": scipy.sparse.random_array((4, 4), density=0.5, rng=0).tocsr()}
SHARED |= {"sos": scipy.signal.butter(4, 0.3, output="sos")}
THEIRS = vars(np) | SHARED | {"sp": scipy, "windows": np.lib.stride_tricks.sliding_window_view}


def ours():
    own = {"sp": pt.scipy, "windows": pt.lib.stride_tricks.sliding_window_view}
    return vars(pt) | SHARED | own | {"S": pt.sparse.csr_array(SHARED["S"])}


def run(program, names, a, b):
    """`a` and `b` are real matrices of order 4, and `z` is a complex one."""
    names = names | {"a": a, "b": b, "z": a + 1j * b + 2 * np.eye(4)}
    *statements, result = program.split("; ")
    exec("\n".join(statements), names)
    return eval(result, names)


def check(program, reference=True, second=False):
    rng = np.random.default_rng(0)
    point, step = rng.uniform(0.1, 0.9, (2, 2, 4, 4))
    theirs, own = (x | {"a0": point[0]} for x in (THEIRS, ours()))

    def plain(x):
        if reference:
            return np.asarray(run(program, theirs, *x.copy()))
        return run(program, own, *pt.asarray(x)).numpy()

    value = plain(point)
    weights = rng.normal(size=value.shape) + 1j * rng.normal(size=value.shape)

    def loss(x):
        return (run(program, own, x[0], x[1]) * weights).real.sum()

    found, gradient = pt.value_and_grad(loss)(point)
    expected = ((plain(point + 1e-6 * step) - plain(point - 1e-6 * step)) * weights).real / 2e-6
    np.testing.assert_allclose(float(found), (value * weights).real.sum(), 1e-9, 1e-9)
    np.testing.assert_allclose(np.vdot(gradient.numpy(), step), expected.sum(), 1e-6, 1e-6)
    if second:
        # The square makes the gradient of the result depend on the point too.
        slope = pt.grad(lambda x: loss(x) ** 2)
        curvature = pt.grad(lambda x: (slope(x) * step).sum())(point).numpy()
        expected = (slope(point + 1e-6 * step) - slope(point - 1e-6 * step)).numpy() / 2e-6
        np.testing.assert_allclose(curvature, expected, 1e-5, 1e-6 * abs(expected).max())


WRITES_AND_VIEWS = """
a[1:-1, 1:-1] += b[2:, 1:-1] * a[:-2, 1:-1]; a[1:] *= a[:-1]; a
a *= a; exp(a, out=a); a[0] = b[1]; a[:, 0] = 2; a * a.T
a[1:] = a[:-1]; a += a.T; a += a; a -= b; sin(a)
c = zeros(6); c[1:5] = a[0]; c[2] = c[1] * c[3]; c[::2] *= c[1::2]; c
a[a > 0.5] = a[a > 0.5] ** 2 + b[a > 0.5]; a
a[[0, 2, 0]] = b[:3] ** 2; add.at(a, ([1, 1], [2, 2]), b[0, :2]); a[[3, 3, 1]] * a[0]
copyto(a, b * b, where=a > 0.5); fill_diagonal(a, b[0]); a
z.real *= z.imag; z.imag[0] = 1; z.view(float64) ** 2
(a * a).view(complex128) ** 2
windows(a.ravel(), 3) ** 2 * broadcast_to(b[0, :1], (14, 3))
a.reshape(2, 8).T[::-1] * b.reshape(8, 2) + a[2, 1]
concatenate([a, b * a])[1:7] * roll(tile(b, (2, 1)), 3)[2:] + pad(a, (1, 1), 'edge')[:, :4]
"""
FUNCTIONS = """
abs(z) * sign(z) + angle(z) * conj(z) / z ** 1.5 + sqrt(z) * log(z) + arcsin(z) * arccosh(z)
prod(z, (0, 1)) + cumprod(z, 1) + var(z, 0) + linalg.norm(z) + linalg.norm(a, 3, 1)
nanmax(a, 0) * median(b, 1) + quantile(a, 0.3) + sort(b, 0) + cov(a) + average(a, 0, b)
einsum('ij,jk,k->ik', z, b, a[0]) + kron(a[:2, :2], b[:2, :2]) + tril(z @ z[0]) + trace(z)
tile(z, (20, 20)) @ tile(b, (20, 10))
stack([z, z * b]) @ b[0] + z[0] @ stack([z, b]) + cross(a[0, :3], b[1, :3]).sum()
fft.ifft(fft.fft2(z, (5, 3)), 4, norm='ortho')[:4] + fft.irfft(fft.rfft(a, 5) ** 2, 4)
fft.irfft(z, 7) + fft.hfft(z, 7) + fft.ihfft(a, 12) + sp.fft.dct(a, 2, 7) * sp.fft.dst(b, 3, 7)
linalg.solve(z, b[0]) + linalg.inv(z) * linalg.det(z) + linalg.slogdet(z)[0] + linalg.pinv(z)
linalg.cholesky(z + 2 * eye(4)) + linalg.cholesky(z + 2 * eye(4), upper=True)
sp.linalg.solve_triangular(z, z.T, lower=True) + sp.linalg.solve_triangular(z, b[0], trans='T')
w, v = linalg.eigh(z, 'U'); (v * exp(w)) @ v.conj().T + linalg.eigvalsh(a)
u, s, v = linalg.svd(z[:3], False); (u * s**2) @ v + linalg.svdvals(z)
u, s, v = linalg.svd(z[:, :3]); (u[:, :3] / s) @ v
convolve(z[0], z[1, :2], 'same') + correlate(a[0], z[2]) + S @ z + b @ S
sp.signal.convolve2d(a, b[:2, :3], 'same') + sp.signal.fftconvolve(a, b, 'same')
y, state = sp.signal.lfilter([1, 2j, 3], [2, 1], z, 0, b[:2]); y * state[1] + state[0]
sp.signal.sosfiltfilt(sos, concatenate([a.ravel(), b.ravel()]))
sp.ndimage.correlate(a, np.arange(6.0).reshape(2, 3), mode='wrap', origin=(-1, 1))
sp.ndimage.uniform_filter(z, (2, 51), mode='mirror') + sp.ndimage.sobel(a, mode='nearest')
sp.special.logsumexp(a, 0, b - 0.1) + sp.special.softmax(a) + sp.special.gammaln(b)
"""
NETWORKS = """
nn.conv(a.reshape(2, 2, 2, 2), b.reshape(4, 1, 2, 2), b[0], stride=2, padding=1, groups=2)
nn.max_pool(a[None, None], 3, 1, 1) * nn.avg_pool(nn.gelu(b)[None, None], 2, 2, 1).sum()
nn.layer_norm(a, 4, b[0], b[1]) + nn.log_softmax(a, 0) * nn.top_k(b, 1)[0]
nn.scaled_dot_product_attention(a, b, a * b, np.tri(4, k=-1, dtype=bool), is_causal=True)
linalg.cho_solve(z, b) + sp.linalg.solve_triangular(z, b, unit_diagonal=True)
linalg.gemm(a, b, alpha=2j, beta=3j, out=z)
"""


@pytest.mark.parametrize("program", WRITES_AND_VIEWS.strip().splitlines())
def test_writes_and_views(program):
    check(program, second=True)


@pytest.mark.parametrize("program", FUNCTIONS.strip().splitlines())
def test_functions(program):
    check(program, second=True)


@pytest.mark.parametrize("program", NETWORKS.strip().splitlines())
def test_functions_that_numpy_lacks(program):
    check(program, reference=False, second=True)
