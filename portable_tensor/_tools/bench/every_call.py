"""The child's side of `bench --all`: draws a statement's operands, checks it, and times it."""

import contextlib
import dataclasses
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

from ..reference import nn, patches
from ..reference.factorisations import adjoint, doubled
from ..sweep.child import described, reply, requests
from . import peers
from .results import Peer, Result
from .statements import STATEMENTS, Statement, twin_of
from .timing import Runner, best_seconds

_PROBED = 1024  # the size at which the peer shows whether it takes a draw, and what it returns
_DRAWS = 12  # before plain square float32 operands are taken
# These take time as the square of the size or worse, or call Python for each element.
_SLOW = r"^(convolve|correlate|polymul|linalg.eig|linalg.eigvals)$|_bf|generic_filter$|geometric_t"
_WAYS = ["", "", "NumPy's", "Array API"], ["", "legacy"]  # to arrays' functions, and to random's
_INDEXES = "take|item|_at|put|delete|insert|bincount"  # other integer operands are below 6
# What all right answers have in common, where there are several. They take the first operand too.
_INVARIANTS: dict[str, Any] = {
    r"\.eigh$": lambda x, w, v: [w, (v * w[..., None, :]) @ adjoint(v)],
    r"\.svd$": lambda x, u, s, vh: [s, (u * s[..., None, :]) @ vh],
    r"\.qr$": lambda x, q, r: [abs(r), q @ r],
    r"\.eig$": lambda x, w, v: [np.sort(w.real), x @ v - v * w[..., None, :] + 1],
    "eigvals$|roots$|unique_values": lambda x, w: [np.sort(abs(w))],
    "^partition": lambda x, y: [np.sort(y[:2], 0), y[2], np.sort(y, 0)],
    "argpartition": lambda x, i: [np.sort(np.take_along_axis(x, i[:3], 0), 0), np.sort(i, 0)],
    "top_k": lambda x, values, *_: [values],
}


def _operands(statement: Statement, n: int, seed: list[int]) -> list[Any]:
    """About `n` elements. The seed gives one form and dtype at every size."""
    rng, side, letters = np.random.default_rng(seed), math.isqrt(n), statement.letters
    few, odd, turns = (
        int(rng.integers(3, 9)),
        side | 1,
        rng.integers([6, 7, 2]) * (seed[-1] < _DRAWS),
    )
    forms: Any = (side, side), (side, side), (odd, odd), (n // few**2, few, few), (n // few, few)
    shape = (*forms, (few, n // few))[min(turns[0], 3) if "D" in letters else turns[0]]
    dtype = np.dtype("fffdi?F"[turns[1]])
    length = (
        shape[turns[2] - 2] if set(letters) & set("mpcibD") else n // (1 + 2 * ("t" in letters))
    )
    most = min(length, *shape[-2:]) if re.search(_INDEXES, statement.function) else 6

    def values(*extents: int, dtype: Any = dtype) -> Any:
        x = rng.uniform(0.125, 0.875, extents)
        x = x + 1j * rng.random(extents) if dtype.kind == "c" else x
        return (x < 0.5 if dtype.kind == "b" else x * 99 if dtype.kind == "i" else x).astype(dtype)

    def definite() -> Any:
        half = (values(*shape, dtype=np.result_type(dtype, "f")) - 0.5) / (4 * shape[-1] ** 0.5)
        return half + adjoint(half) + np.eye(shape[-1], dtype=half.dtype)

    def sparse() -> Any:
        places = rng.integers(0, n // 8, (2, n // 2))
        half = scipy.sparse.csr_array((rng.random(n // 2) / 16, places), (n // 8, n // 8))
        return half + half.T + scipy.sparse.diags_array(1 + 9 / np.arange(1, n // 8 + 1)).tocsr()

    shapes = dict.fromkeys("mpo", shape) | dict.fromkeys("vq", (length,)) | {"t": (length, 3)}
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
    return [np.asfortranarray(x) if turns[0] == 1 and "S" not in letters else x for x in drawn]


def _runner(statement: Statement, hosts: list[Any], n: int, xp: Any, sp: Any, way: str) -> Runner:
    """`way` is the way in: through NumPy's functions, the Array API, or the library's own."""
    xs = [sp.sparse.csr_matrix(x) if hasattr(x, "nnz") else xp.array(x, order="K") for x in hosts]
    names = {"xp": xp, "sp": sp, "n": n, "s": math.isqrt(n), "nn": nn, "patches": patches}
    names |= {"g": xp.random.default_rng(0), "window": xp.lib.stride_tricks.sliding_window_view}
    if way == "legacy":
        names["g"] = xp.random
    elif way and xp is pt:
        names["xp"] = np if way == "NumPy's" else xs[0].__array_namespace__()
    statement = statement if xp is pt else twin_of(statement)
    drain = list if xp is np else (pt.device() if xp is pt else xp.cuda.Device()).synchronize
    # A statement that returns nothing has changed its first operand.
    return Runner(lambda: xs[0] if (y := statement.run(names, xs)) is None else y, drain)


def _arrays(result: Any) -> list[Any]:
    if isinstance(result, dict | list | tuple):
        parts = result.values() if isinstance(result, dict) else result
        return [x for part in parts for x in _arrays(part)]
    if hasattr(result, "tocoo"):
        rows, columns, data = _arrays([(x := result.tocoo()).row, x.col, x.data])
        return [np.bincount(rows, data.real * np.cos(columns), result.shape[0])]
    if isinstance(result, slice):
        return [np.array([result.start, result.stop])]
    return [np.asarray(result.get() if hasattr(result, "get") else result)]


def _agree(function: str, hosts: list[Any], *results: Any) -> bool:
    same = next((f for key, f in _INVARIANTS.items() if re.search(key, function)), lambda _, *x: x)
    ours, theirs = (same(hosts and hosts[0], *_arrays(result)) for result in results)
    if [x.shape for x in ours] != [x.shape for x in theirs]:
        return False
    if re.search(r"^g\.|rand", function):
        a, b = (x[0].real.ravel()[:50_000].astype(float) for x in (ours, theirs))
        return bool(scipy.stats.ks_2samp(a, b, method="asymp").pvalue > 1e-6)
    slack = [
        1e-4 * np.mean(abs(y), where=np.isfinite(y)) if y.dtype.kind in "fc" else 0 for y in theirs
    ]
    return all(
        np.allclose(x, y, 1e-3 * (y.dtype.kind in "fc"), np.nan_to_num(least) + 1e-36, True)
        for x, y, least in zip(ours, theirs, slack)
    )


def _contest(text: str, statement: Statement, n: int, seed: list[int]) -> Result | None:
    """None if a side does not take this draw. The last draw is plain, and both must take it."""
    is_plain, draw = seed[-1] == _DRAWS, partial(_operands, statement, seed=seed)
    way = "" if is_plain else np.random.default_rng(seed[::-1]).choice(_WAYS[text.startswith("g.")])
    way = way if statement.letters or way == "legacy" else ""
    probed = None
    with contextlib.suppress(() if is_plain else Exception):
        probed = _arrays(_runner(statement, draw(_PROBED), _PROBED, np, scipy, way).call())
    if probed is None:
        return None
    if (returned := sum(x.size for x in probed)) > 16 * _PROBED and "x" not in statement.letters:
        n = min(n, int(_PROBED * math.sqrt(4 * n / returned)))  # the result grows as the square
    n = min(n, 16 * math.isqrt(n)) if re.search(_SLOW, statement.function) else n
    runner = partial(_runner, statement, hosts := draw(n), n, way=way)
    try:
        result = (ours := runner(pt, pt.scipy)).finished()
    except (TypeError, NotImplementedError):
        if is_plain:
            raise
        return None
    for peer, xp, sp in peers.libraries(pt.device()):  # noqa: B007
        with contextlib.suppress(() if xp is np else Exception):  # CuPy lacks many functions
            wall, cpu = time.perf_counter(), time.process_time()
            expected = (theirs := runner(xp, sp)).finished()
            has_threads = time.process_time() - cpu > 1.2 * (time.perf_counter() - wall)
            break
    first = [f"{x.dtype} {x.shape}{'.T' * (hasattr(x, 'flags') and x.flags.fnc)}" for x in hosts]
    name = ", ".join([f"{text} of {first[0] if hosts else n}", *[way] * bool(way)])
    agrees = partial(_agree, statement.function, hosts, result)
    if not agrees(expected):  # the peer may be the one that rounds more
        wide = [doubled(x) if x.dtype.kind in "fc" else x for x in hosts]
        if not agrees(_runner(statement, wide, n, np, scipy, way).call()):
            return Result(name)
    own, other = best_seconds([ours, theirs], has_threads, rounds=2, turn=0.005)
    return Result(name, own, n / own / 1e6, "million/s", True, {peer: Peer(other / own, other)})


def timed(text: str, n: int, seed: int) -> Result:
    seeds = ([seed, zlib.crc32(text.encode()), attempt] for attempt in range(_DRAWS + 1))
    try:
        with warnings.catch_warnings(action="ignore"), pt.options(implicit_download=False):
            return next(filter(None, (_contest(text, STATEMENTS[text], n, x) for x in seeds)))
    except Exception as error:
        return Result(text, error=described(error))


def main(device_key: str) -> None:
    pt.set_default_device(device_key)
    reply(ready=True)
    for request in requests():
        size, seed, text = request["name"].split(": ", 2)
        result = timed(text, int(size), int(seed))
        reply(**dataclasses.asdict(result) | {"name": f"{size}: {result.name}"})
        pt.device().free_cached()
