"""Seeded loops with changing numbers and moving views do the same with `pt.jit` as without it.

Each loop is made from the grammar below. Its counters move at different rates, stand still and
wrap, so a recording that trusts a coincidence gives other bits at a later turn. All operands have
one element or four, so that few kernels are compiled. For a long run, set JIT_LOOPS=3000.
"""

import collections
import contextlib
import linecache
import math
import os
import random
import re
import textwrap
import traceback
import warnings

import numpy as np

import portable_tensor as pt
from portable_tensor._custom import recorded_call
from portable_tensor._engine import hit_counts, sequences
from portable_tensor._plans.megakernel.plan import at_once

COUNT, FIRST = int(os.environ.get("JIT_LOOPS", 20)), int(os.environ.get("JIT_FIRST", 0))

# A word in capitals stands for one of its choices. `i`, `j` and `k` are integers, and `t` starts
# as a float. "\n" starts a new line.
GRAMMAR = {
    "I": "i | i | i | i | j | j | k | i + 1 | i + 4 | j + 1 | i // 32 | i // 64 + 2 | 2 | 8 | "
    "i % 8 | -1 - i | i - 24 | 2 * i | 4 * i | min(i, 24) | max(i, 24) | np.int64(i) | 200 - i",
    "SLOW": "2 | 2 | i // 16 + 2 | i // 16 + 2 | i // 64 + 2 | j | k",
    "S": "t | t | t | t | i | j | k | -t | t * i | i - 24 | 2.0 | 1 | i // 32 | i > 24 | "
    "np.float32(t) | math.sin(t) | max(t, 3) | 1 / (i - 60) | (24 - i) * 0.0 | 2 ** (i + 60)",
    "N": "i | i | j | k | 3 * i | 24 - i | i // 32 | i * 2**25 | i * 2**57 | S",
    "LINE": "a | a | a | b | tail | backwards | flat | g[:, 1]",
    "GRID": "g | g | g | h | folded | g[8:] | g[::-1]",
    "ELEMENT": "LINE[I] | LINE[I] | GRID[I, 1] | GRID[I][k % 4] | columns[2, I] | row[1]",
    "ROW": "GRID[I] | GRID[I] | GRID[I] | GRID[I, ...] | GRID[None, I][0] | columns[:, I] | "
    "a[SPAN] | tail[SPAN] | b[SPAN] | row | row | x",
    "SPAN": "i : i + 4 | i : i + 4 | j : j + 4 | i + 1 : i + 5 | 4 * k : 4 * k + 4 | 8:12 | "
    "i - 24 : i - 20 | i + 8 : i + 4 : -1",
    "BLOCK": "GRID[SPAN]",
    "OTHER": "ints | octets | halves | halves | doubles | pairs | flags | longs",
    "COUNTER": r"""j += 1 | j += 4 | j -= 1 | j = (j + 7) % 90 | j = i // 40 + 2 | j = min(i, 30) |
        j = i + (i > 40) | j = 40 - j | k = i // 16 | k += i % 24 == 0 | k = -k | j, k = k, j |
        t += 0.25 | t += 0.25 | t *= -1.0625 | t = i / 8 | t = max(i - 30, 0.5) | t = t * t + 1.0 |
        t = np.float32(t) + 1 | t = np.float64(i) | if i == 37: t = 3 | if i % 16 == 5: j += 1 |
        if i == 45: t = math.inf""",
    "USUAL": r"""ELEMENT = S | ELEMENT += S | ELEMENT = ELEMENT | ELEMENT = ELEMENT * S + ELEMENT |
        ROW[...] = ROW | GRID[I] = ROW | GRID[I] = row | GRID[I] = S | a[SPAN] = ROW |
        GRID[I] += ROW | a[SPAN] *= S | x += ROW | x += ROW | x += ROW * ROW | x += ROW * S |
        x += S - ROW | x += ROW / (S) | x += ROW > (S) | x += ELEMENT | x = x + ROW |
        row = ROW | row = ROW | row, x = x, row | kept = ELEMENT | x += kept | kept += S |
        fresh = ROW + (S)\nGRID[I] = fresh | total += pt.shares_memory(ROW, ROW) |
        log.append(ROW) | log.append(ELEMENT) | total += ELEMENT.item() | log.append((i, j, t)) |
        log.append(0)""",
    "ALIASING": r"""x += h[SLOW] * h[SLOW + 1] + g[SLOW] * g[SLOW] | g[SLOW] = row | g[SLOW] = row |
        x += h[i // 64 + 2] * h[i // 64 + 3] + g[SLOW] * g[2] | x += g[I] * g[SLOW] |
        g[SLOW] = g[SLOW] | g[I] = g[SLOW] | g[SLOW] += g[SLOW] | x += g[i + 9]\ng[SLOW] = row |
        g[SLOW, 1] = g[SLOW, 1] + S | g[SLOW] = g[SLOW, ::-1] | x += g[I]\nx += h[SLOW] |
        x += g[i + 9]\ntotal += pt.shares_memory(g[SLOW], row)""",
    "TYPED": r"""OTHER[I] = N | OTHER[SPAN] = N | OTHER[SPAN] += N | OTHER[SPAN] *= S |
        x += OTHER[SPAN] < (N) | x += OTHER[SPAN] == (N) | kept = OTHER[SPAN] / (N)\nKEEP |
        kept = N - OTHER[SPAN]\nKEEP""",
    "INDEXING": r"""x += TABLE[PLACES] | x += TABLE[PLACES] | TABLE[PLACES] = ROW |
        TABLE[PLACES] += ROW | pt.add.at(TABLE, PLACES, ROW) | places = PLACES | places += 1 |
        places[...] = PLACES | places[k % 4] = N | longs[SPAN] = PLACES |
        if TEST:\n    places = PLACES |
        total += len(pt.bincount(pt.minimum(PLACES, 99), minlength=4))""",
    "MASKED": r"""x[MASK] = x[MASK] * 2 + ROW[MASK] | x[MASK] += S | x[x > 3] = x[x > 3] / 2 |
        x[x > (S)] = x[x > (S)] - 1 | x[x > 3] = x[x > (S)] + 1 | x[MASK] = ROW[MASK] |
        kept = ROW[MASK]\nx += kept.sum() | x += a[flags].sum() | x += x[flags[:4]].sum() |
        x += a[flags].sum() | b[flags] *= 0.5 | flags[I] = i % 3 |
        if TEST:\n    flags[1] ^= True | chosen = ROW > 5\nx[chosen] -= ROW[chosen] | x += ROW""",
    "MASK": "flags[:4] | flags[:4] | flags[SPAN] | x > 3 | row > 3 | ROW > 3",
    "TABLE": "a | b | a[:4] | b[:30] | a[:70] | x",
    "PLACES": "places | places | places[::-1] | places + 1 | places * 2 % 61 | places // 2 | "
    "places + (N) | ints[SPAN] | longs[SPAN] | ints[places] | places[places] | pt.argsort(ROW)",
    "KEEP": "log.append(kept) | pass",
    "RARE": r"""x += pt.where(ROW > (S), ROW, S) | x += pt.clip(ROW, S, 99) | x += ROW ** (i % 3) |
        x += ROW.sum(initial=S) | x += pt.full(4, S, pt.float32) | ROW.fill(S) |
        x += a[places + (N)] | x += GRID[I][places] | a[places + i] = ROW | places[1] = i // 16 |
        places[...] = N | x += a[ints[SPAN]] | x += BLOCK @ ROW | GRID[I] = pt.cumsum(ROW) |
        GRID[I] = pt.sort(ROW) | pt.add(ROW, S, out=ROW) | BLOCK[...] = BLOCK | LINE[:i] = S""",
    "COMPOUND": r"if TEST:\n    SIMPLE | for m in range(2):\n    GRID[i + m] += S",
    "SIMPLE": "GRID[I] = ROW | x += ROW * S | row = ROW | ELEMENT = S | j += 1",
    "TEST": "i % 2 | i > 30 | i < 30 | j == k | t > 4 | i // 16 % 2 | i == 50",
    "LOOP": r"""for i in range(TURNS): | for i in range(TURNS): | for i in range(2, TURNS): |
        for i in range(TURNS, 0, -1): | for i in range(0, 2 * TURNS, 2): |
        for i in range(-30, TURNS): | while (i := i + 1) < TURNS: | while i < TURNS:\n    i += 1 |
        for k in range(3):\n  for i in range(k, 70): |
        for k in range(20):\n  for i in range(k, k + 3):""",
    "TURNS": "20 | 24 | 40 | 40 | 70 | 70 | 100 | 200",
    # The last turn of this is recorded, so `row` comes from an earlier recording.
    "BEFORE": r"pass | for m in range(4):\n    row = g[m // 8 + 2]\n    x += row\nlog.append(0)",
}
CHOICES = {
    word: [each.strip().replace(r"\n", "\n") for each in text.split("|")]
    for word, text in GRAMMAR.items()
}
FUNCTION = """
def function(a, b, g, h, x, places, ints, octets, halves, doubles, pairs, flags, longs, log):
    tail, backwards, folded, flat, columns = a[4:], a[::-1], a.reshape(-1, 4), g.ravel(), g.T
    i, j, k, t, total, row, kept = 0, {j}, 2, 0.5, 0, g[{j}], b[0]
{loop}
    return i, j, k, t, total, row, kept, x
"""
THEMES = "USUAL", "ALIASING", "TYPED", "RARE", "INDEXING", "USUAL", "ALIASING", "MASKED"
MODULES = {"math": math, "np": np, "pt": pt}
OTHERS = np.int32, np.uint8, np.float16, np.float64, np.complex64, np.bool_, np.int64


def generated(seed):
    choose = random.Random(seed)
    # With few choices for each word, the same tensors and indices meet often.
    own = {
        word: choose.choices(each, k=choose.choice([2, 4, 30])) for word, each in CHOICES.items()
    }

    def expanded(text):
        return re.sub(r"\b[A-Z]+\b", lambda word: expanded(choose.choice(own[word[0]])), text)

    words = [THEMES[seed % len(THEMES)]] * choose.randint(1, 2)
    words += choose.choices([*THEMES, "COMPOUND"], k=choose.choice([0, 0, 1, 2]))
    words += ["COUNTER"] * choose.choice([0, 1, 1, 3])
    choose.shuffle(words)
    loop = expanded("BEFORE\nLOOP\n") + textwrap.indent(expanded("\n".join(words)), "    ")
    loop = textwrap.indent(loop, "    ")
    return FUNCTION.format(j=choose.choice([0, 2, 2, 2, 3, 8]), loop=loop)


def operands():
    values = np.random.default_rng(0).uniform(1, 9, (4, 1024)).astype(np.float32)
    arrays = [*values[:2], *values[2:].reshape(2, -1, 4), values[0, :4], np.int32([3, 0, 1, 2])]
    return [*map(pt.asarray, arrays + [(values[1] * 9 - 20).astype(int).astype(x) for x in OTHERS])]


def described(value):
    if isinstance(value, tuple | list):
        return [*map(described, value)]
    if not isinstance(value, pt.Tensor):
        return type(value), repr(value)
    array = np.array(value)
    if array.dtype.kind in "fc":  # The sign of a NaN depends on the order of a kernel's operands.
        array[np.isnan(array)] = np.nan
    return array.dtype, array.shape, array.tobytes()


def outcome(source, decorate):
    """What each of two calls gives, raises and warns of, and all that it leaves in tensors."""
    linecache.cache["loop"] = len(source), None, source.splitlines(keepends=True), "loop"
    exec(compile(source, "loop", "exec"), world := {"__name__": "world", **MODULES})
    function, found = decorate(world["function"]), []
    for _ in range(2):
        given, log = operands(), []
        with warnings.catch_warnings(record=True, action="always") as said:
            try:
                result = function(*given, log)
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                result = repr(error), [x.lineno for x in frames if x.filename == "loop"][-1]
        found += [*described([result, *given, log]), [str(x.message) for x in said]]
    return found


def in_units(function):
    """Printing keeps the call from being replayed whole."""
    return pt.jit(lambda *given: print(end="") or function(*given))


@contextlib.contextmanager
def without_new_kernels(monkeypatch):
    """Fused kernels and megakernels are compiled for each loop anew, which takes long."""
    with monkeypatch.context() as patch:
        patch.setattr(recorded_call, "fuse", lambda function: function)
        patch.setattr(hit_counts.HitCounts, "hit", lambda *given: False)
        patch.setattr(recorded_call, "_MEGAKERNEL_THRESHOLD", math.inf)
        patch.setattr(sequences, "MEGAKERNEL_THRESHOLD", math.inf)
        yield


def test_bits_results_and_exceptions_are_the_same(replays, monkeypatch):
    counts, failures = collections.Counter(), []
    for seed in range(FIRST, FIRST + COUNT):
        source = generated(seed)
        with pt.options(fuse=False):
            expected = outcome(source, lambda function: function)
        replays.clear()
        with at_once() if seed % 20 == 19 else without_new_kernels(monkeypatch):
            found = outcome(source, in_units if seed % 4 else pt.jit)
        if wrong := [at for at, (x, y) in enumerate(zip(found, expected)) if x != y]:
            failures.append(f"Seed {seed} differs in the parts {wrong}:{source}")
        counts.update({type(x).__name__ for x in replays if getattr(x, "changing", ())})
        counts["raised"] += len(expected[0]) == 2
    print(f"Of {COUNT} loops, so many were replayed with changing numbers, or raised: {counts}")
    assert not failures, "\n".join(failures)
    assert counts["Unit"] > COUNT / 2 and counts["Turns"] > COUNT / 40
