"""Every gradient rule against differences: of NumPy, or else of what other families check."""

from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt
from portable_tensor._core.derivatives import DERIVATIVES
from portable_tensor._tools.sweep.comparing import compare
from portable_tensor._tools.sweep.kit import Menu, Trial

# `a`, `b` and `c` are matrices of order 4, and `m` is far from singular.
_PROGRAMS = """
sum(a, 0); prod(a, 1); std(a); max(a, 1); cumsum(a, 1); cumprod(a, 0); sort(a); a[[0, 2, 0]]
roll(a, 1, 0); pad(a, 2, 'reflect'); put(a, [1, 5, 1], b[0, :3]) or a; add.at(a, [1, 1], b[0]) or a
a @ b; stack([a, b]) @ c; convolve(a[0], b[1, :3]); fft.fft(a, 6); fft.irfft(a + 1j * b)
linalg.solve(m, b); linalg.inv(m); linalg.det(m); linalg.slogdet(m)[1]; linalg.cholesky(m)
linalg.eigh(a)[1] ** 2; linalg.svd(m[:3], False)[2] ** 2; linalg.solve_triangular(m, b)
nn.softmax(a); nn.log_softmax(a); nn.conv(a[None], b[:, :, None]); nn.im2col(a[None], 2)
special.logsumexp(a, 1, b); signal.lfilter([1, 2], [2, 1], a, 1, b[:, :1])[1]
ndimage.gaussian_filter(a, 1); sparse.csr_array((a[0], ([0, 1, 1, 3], [2, 0, 3, 1]))) @ b
"""
_VIEWS = {"strided": "x[::-2, 1::2]", "broadcast": "broadcast_to(x[:4, :1], (4, 4))"}


def _run(text: str, layout: str, names: Any, *operands: object) -> Any:
    own = {name: eval(_VIEWS[layout], names | {"x": x}) for name, x in zip("abc", operands)}
    own["a"] = own["a"].copy() if " or " in text else own["a"]
    return eval(text, names | own | {"m": own["a"] + 4 * np.eye(4)})


def _check(trial: Trial, text: str, layout: str) -> None:
    point, step = trial.rng.uniform(0.1, 0.9, (2, 3, 8, 8))
    ours = vars(pt.special) | vars(pt)
    result, pullback = pt.vjp(partial(_run, text, layout, ours), *point)
    ends = [point + 1e-6 * step, point - 1e-6 * step]
    try:
        above, below = (_run(text, layout, vars(np), *x) for x in ends)
    except (NameError, AttributeError):
        above, below = (_run(text, layout, ours, *pt.asarray(x)).numpy() for x in ends)
    g = trial.values(result.shape, result.dtype)
    found, terms = np.vdot(pt.stack(pullback(g)).numpy(), step), (above - below) / 2e-6 * g.conj()
    compare(np.asarray(found), terms.real.sum(), 1e-6 * (1 + abs(terms).sum()))


def cases(menu: Menu) -> None:
    texts = [x.strip() for line in _PROGRAMS.strip().splitlines() for x in line.split(";")]
    for name, formulas in DERIVATIVES.items():
        if hasattr(pt, name) or hasattr(pt.special, name):
            given = ["3" if "?" in text else x for x, text in zip("abc", formulas.split(";"))]
            given[0] = {"acosh": "a + 1", "where": "a > 0.5"}.get(name, given[0])
            texts.append("ldexp(a, 3)" if name == "ldexp" else f"{name}({', '.join(given)})")
    menu.cross("rules", _check, texts, [*_VIEWS], sample=6)
