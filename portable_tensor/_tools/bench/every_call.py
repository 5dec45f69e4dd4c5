"""For `bench --all`: draws a statement's operands, checks it, and times it."""

import contextlib
import math
import re
import time
import warnings
import zlib
from functools import partial
from typing import Any

import numpy as np
import scipy

import portable_tensor as pt

from ..._runtime.profiler import summary
from ..reference import nn
from ..reference.factorisations import adjoint, doubled
from . import peers
from .results import Peer, Result
from .runners import Runner, best_seconds
from .statements import STATEMENTS, TWINS, Statement

_PROBED = 1024  # the size at which the peer shows whether it takes a draw, and what it returns
_DRAWS = 12  # before square float32 operands are taken
# These take time as the square of the size or worse, or call Python for each element.
_SLOW = r"^(convolve|polymul|linalg.eig|linalg.eigvals)$|_bf|generic_filter$|geometric_t"
# On other dtypes these round at ties, where either neighbour is right.
_INEXACT_ONLY = r"nn\.|ndimage.(zoom|rotate|shift|map_c|.*transform$)"
# For these, SciPy stores other bytes than 0 and 1 in bools, drops imaginary parts, or gives NaN.
_INEXACT_ONLY += "|sobel|prewitt|laplace|generic_gradient|savgol|sh_jacobi|medfilt2d"
_NO_XP = r"sp\.|special|(xp\.)?nn\.|[mcS]\W"  # these have only one way in
_INDEXES = "take|item|_at|put|delete|insert|bincount"  # other integer operands are below 6
# What all right answers have in common, where there are several. They take the first operand too.
_INVARIANTS: dict[str, Any] = {
    # An element errs as the matrix's norm does, in SciPy too, so a small one gets an allowance.
    r"\.eigh$": lambda x, w, v: [w, (v * w[..., None, :]) @ adjoint(v) - x + w.max() / 100],
    r"\.svd$": lambda x, u, s, vh: [s, (u * s[..., None, :]) @ vh - x + s.max() / 100],
    r"\.pinv$": lambda x, y: [y + abs(y).max() / 100],
    r"\.qr$": lambda x, q, r: [abs(r), q @ r],
    r"\.eig$": lambda x, w, v: [np.sort(w.real), x @ v - v * w[..., None, :] + 1],
    "eigvals$|roots$|unique_values": lambda x, w: [np.sort(abs(w))],
    "^partition": lambda x, y: [np.sort(y[:2], 0), y[2], np.sort(y, 0)],
    "argpartition": lambda x, i: [np.sort(np.take_along_axis(x, i[:3], 0), 0), np.sort(i, 0)],
    "top_k|extrema": lambda x, values, *_: [values],
    "_position": lambda x, *places: [x[*np.reshape(places, (-1, x.ndim)).T]],
}


def _operands(name: str, letters: str, seed: list[int], n: int) -> list[Any]:
    """About `n` elements. The seed gives one form and dtype at every size."""
    rng, side = np.random.default_rng(seed), math.isqrt(n)
    few, square = int(rng.integers(3, 9)), (side, side)
    form, kind, axis = rng.integers([6, 7, 2]) * (seed[-1] < _DRAWS)
    # Square, transposed, odd, stacked, tall and wide
    forms: Any = square, square, (side | 1,) * 2, (n // few**2, few, few), (n // few, few)
    shape = (*forms, (few, n // few))[min(form, 3) if "D" in letters else form]
    dtype = np.dtype(("fffdfdf" if re.search(_INEXACT_ONLY, name) else "fffdi?F")[kind])
    length = shape[axis - 2] if {*letters} & {*"mpcibD"} else n // 3 if "t" in letters else n
    most = min(length, *shape[-2:]) if re.search(_INDEXES, name) else 6

    def values(*extents: int, dtype: Any = dtype) -> Any:
        x = rng.uniform(0.125, 0.875, extents)
        x = x + 1j * rng.random(extents) if dtype.kind == "c" else x
        if dtype.kind in "fc" and re.search("fft|d[cs]tn?$", name):
            x -= x.mean()  # The peak that a mean gives would spread its rounding over the rest.
        return (x < 0.5 if dtype.kind == "b" else x * 99 if dtype.kind == "i" else x).astype(dtype)

    def definite() -> Any:
        half = (values(*shape, dtype=np.result_type(dtype, "f")) - 0.5) / (4 * shape[-1] ** 0.5)
        return half + adjoint(half) + np.eye(shape[-1], dtype=half.dtype)

    def sparse() -> Any:
        places = rng.integers(0, n // 8, (2, n // 2))
        half = scipy.sparse.csr_array((rng.random(n // 2) / 16, places), (n // 8, n // 8))
        return half + half.T + scipy.sparse.diags_array(1 + 9 / np.arange(1, n // 8 + 1)).tocsr()

    shapes = dict.fromkeys("mp", shape) | dict.fromkeys("vq", (length,)) | {"t": (length, 3)}
    shapes |= {"x": (n // 2**14 + 1, 16, 32, 32), "w": (16, 16, 3, 3), "k": (3, 3), "h": (15,)}
    others: dict[str, Any] = {
        "c": lambda: values(*shape, dtype=np.result_type(dtype, "F")),
        "i": lambda: rng.integers(0, most, shape),
        "j": lambda: rng.integers(0, most, length),
        "b": lambda: rng.random(shape) < 0.5,
        "u": lambda: rng.random(n // 8),
        "R": lambda: np.cumsum(rng.uniform(0.125, 0.875, length)),
        "D": definite,
        "S": sparse,
    }
    drawn = [values(*shapes[x]) if x in shapes else others[x]() for x in letters]
    return [np.asfortranarray(x) if form == 1 and "S" not in letters else x for x in drawn]


def _runner(statement: Statement, way: str, hosts: list[Any], n: int, xp: Any, sp: Any) -> Runner:
    """`way` is the way in: through NumPy's functions, the Array API, or the library's own."""
    xs = [sp.sparse.csr_matrix(x) if hasattr(x, "nnz") else xp.array(x, order="K") for x in hosts]
    rng, window = xp.random.default_rng(0), xp.lib.stride_tricks.sliding_window_view
    names = {"xp": xp, "sp": sp, "n": n, "s": math.isqrt(n), "nn": nn, "window": window}
    names["g"] = xp.random if way == "legacy" else rng
    if xp is pt and way in ("NumPy's", "Array API"):
        names["xp"] = np if way == "NumPy's" else xs[0].__array_namespace__()
    run = (statement if xp is pt else TWINS.get(statement.function, statement)).run
    drain = list if xp is np else (pt.device() if xp is pt else xp.cuda.Device()).synchronize
    # A statement that returns nothing has changed its first operand.
    return Runner(lambda: xs[0] if (y := run(names, xs)) is None else y, drain)


def _arrays(result: Any) -> list[Any]:
    if isinstance(result, dict | list | tuple):
        parts = result.values() if isinstance(result, dict) else result
        return [x for part in parts for x in _arrays(part)]
    if hasattr(result, "tocoo"):
        rows, columns, data = _arrays([(x := result.tocoo()).row, x.col, x.data])
        return [np.bincount(rows, data.real * np.cos(columns), result.shape[0])]
    result = (result.start, result.stop) if isinstance(result, slice) else result
    return [np.asarray(result.get() if hasattr(result, "get") else result)]


def _agree(function: str, hosts: list[Any], *results: Any) -> bool:
    same = next((f for key, f in _INVARIANTS.items() if re.search(key, function)), lambda _, *x: x)
    ours, theirs = (same(hosts and hosts[0], *_arrays(result)) for result in results)
    if [x.shape for x in ours] != [x.shape for x in theirs]:
        return False
    if re.search(r"^g\.|rand", function):
        a, b = (x[0].real.ravel()[:50_000].astype(float) for x in (ours, theirs))
        return bool(scipy.stats.ks_2samp(a, b, method="asymp").pvalue > 1e-6)
    for x, y in zip(ours, theirs):
        typical = np.nan_to_num(np.mean(abs(y), where=np.isfinite(y)))
        rtol, atol = (1e-3, 1e-4 * typical + 1e-36) if y.dtype.kind in "fc" else (0, 0)
        if not np.allclose(x, y, rtol, atol, equal_nan=True):
            return False
    return True


def _contest(text: str, size: int, seed: list[int]) -> Result:
    function, letters, _ = statement = STATEMENTS[text]
    ways = ["", "", "NumPy's", "Array API"] if letters and not re.match(_NO_XP, text) else [""]
    ways = ["", "legacy"] if text.startswith("g.") else ways
    way = ways[zlib.crc32(repr(seed).encode()) % len(ways) * (seed[-1] < _DRAWS)]
    draw, runner = partial(_operands, function, letters, seed), partial(_runner, statement, way)
    try:
        returned = sum(x.size for x in _arrays(runner(draw(_PROBED), _PROBED, np, scipy).call()))
    except Exception as error:
        raise TypeError(f"the peer refuses: {error}") from error
    n = min(size, 16 * math.isqrt(size)) if re.search(_SLOW, function) else size
    if returned > 16 * _PROBED and "x" not in letters:  # the result grows as the square
        n = min(n, int(_PROBED * math.sqrt(4 * n / returned)))
    with pt.options(implicit_download=way != "NumPy's"):  # or NumPy would do the work
        result = (ours := runner(hosts := draw(n), n, pt, pt.scipy)).finished()
    for peer, xp, sp in peers.libraries():  # noqa: B007
        with contextlib.suppress(*[Exception] * (xp is not np)):  # CuPy lacks many functions
            wall, cpu = time.perf_counter(), time.process_time()
            expected = (theirs := runner(hosts, n, xp, sp)).finished()
            has_threads = time.process_time() - cpu > 1.2 * (time.perf_counter() - wall)
            break
    about = [f"{x.dtype} {x.shape}{'.T' * ('S' not in letters and np.isfortran(x))}" for x in hosts]
    name = ", ".join(filter(None, [f"{size}: {text} of {max(about, key=len, default=n)}", way]))
    if not _agree(function, hosts, result, expected):  # the peer may be the one that rounds more
        wide = [doubled(x) if x.dtype.kind in "fc" else x for x in hosts]
        if not _agree(function, hosts, result, runner(wide, n, np, scipy).call()):
            return Result(name)
    own, other = best_seconds([ours, theirs], has_threads, rounds=2, turn=0.005)
    ratio, limit = {peer: Peer(other / own, other)}, ""
    if own > other:
        with pt.profile() as record:
            ours.finished()
        limit = summary(record)
    return Result(name, own, n / own / 1e6, "million/s", True, ratio, profile=limit)


def timed(text: str, n: int, seed: int) -> Result:
    """With the first draw of operands that neither side refuses. The last draw is plain."""
    with warnings.catch_warnings(action="ignore"):
        for attempt in range(_DRAWS):
            with contextlib.suppress(TypeError, NotImplementedError, MemoryError):
                return _contest(text, n, [seed, zlib.crc32(text.encode()), attempt])
        return _contest(text, n, [seed, _DRAWS])
