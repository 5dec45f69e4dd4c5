"""pt.random. Seeds are fixed, and a sound generator fails each test about once in a million."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt
from portable_tensor.random import default_rng

from ...._core.options import current_options
from ...._plans.random.plan import Distribution, plan_fill
from ..comparing import compare, compare_bits, epsilon, require
from ..kit import LAYOUTS, REALS, Array, DType, Menu, Trial, dtypes

_STANDARD_ERRORS = 5


def _seed(trial: Trial) -> int:
    return int(trial.rng.integers(2**63))


def _expect_frequencies(outcomes: Array, probabilities: Any, what: str) -> None:
    """Pearson's test, through Wilson and Hilferty's normal approximation."""
    expected = outcomes.size * np.asarray(probabilities, float)
    counts = np.bincount(outcomes.ravel().astype(np.int64), minlength=expected.size)
    require(counts.size == expected.size, f"{what}: a value is out of range")
    possible = expected > 0
    require(not counts[~possible].any(), f"{what}: an impossible value came up")
    freedom = possible.sum() - 1
    statistic = np.sum((counts - expected)[possible] ** 2 / expected[possible]) / freedom
    score = (np.cbrt(statistic) - 1 + 2 / (9 * freedom)) / math.sqrt(2 / (9 * freedom))
    require(score < _STANDARD_ERRORS, f"{what}: frequencies are {score:.1f} standard errors off")


def _check_numpy_stream(trial: Trial) -> None:
    seed = _seed(trial)
    ours, theirs = default_rng(seed), np.random.Generator(np.random.Philox(seed))
    sizes: list[Any] = [None, 0, 1, 1, 2, 3, 5, 8, (3, 7), 67]
    for size in [*(sizes[k] for k in trial.rng.integers(len(sizes), size=60)), 9001, 9001]:
        dtype = REALS[trial.rng.integers(len(REALS))]
        expected = np.asarray(theirs.random(size, dtype), dtype)
        compare_bits(ours.random(size, dtype).numpy(), expected)
    compare_bits(ours.random(9).numpy(), theirs.random(9, np.float64))
    for child, twin in zip(ours.spawn(2) + ours.spawn(1), theirs.spawn(3), strict=True):
        compare_bits(child.random(9, np.float32).numpy(), twin.random(9, np.float32))


def _philox4x32(keys: Array, blocks: int) -> Array:
    """A row of four words for each block."""
    mask = 2**32 - 1
    key0, key1, high0, high1 = (int(key) >> shift & mask for key in keys for shift in (0, 32))
    counters = np.arange(blocks, dtype=np.uint64)
    a, b, c, d = np.broadcast_arrays(counters, *np.array([0, high0, high1], np.uint64))
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second >> 32 ^ b ^ key0, second & mask, first >> 32 ^ d ^ key1, first & mask
        key0, key1 = key0 + 0x9E3779B9 & mask, key1 + 0xBB67AE85 & mask
    return np.stack([a, b, c, d], axis=1)


def _converted(distribution: str, words: Array, dtype: DType) -> tuple[Any, Any]:
    """Values from words by NumPy's own functions, and the size that their errors go with."""
    bits = 8 * dtype.itemsize
    words = words.astype(f"u{dtype.itemsize}")
    u = np.minimum((words | 1).astype(dtype) * 2.0**-bits, np.nextafter(dtype.type(1), 0))
    exponential = -np.log(u.astype(np.longdouble))
    if distribution == "exponential":
        return exponential, exponential
    radius, turn = np.sqrt(2 * exponential[::2, None]), words[1::2, None]
    angle = (turn << 2 | 2).view(f"i{dtype.itemsize}") * np.longdouble(np.pi / 2 * 2.0**-bits)
    pair = np.hstack([np.cos(angle), np.sin(angle)]) * np.where(turn >> bits - 1, -radius, radius)
    return np.where(turn >> bits - 2 & 1, pair[:, ::-1], pair).ravel(), radius.repeat(2)


def _check_values(trial: Trial, distribution: str, dtype: DType) -> None:
    """A seed's values are the same on every device, up to rounding."""
    seed, is_wide = _seed(trial), dtype.itemsize == 8
    stream = {"normal": 1, "exponential": 3}[distribution] + is_wide
    keys = np.random.SeedSequence(seed).generate_state(2 * stream + 2, np.uint64)[-2:]
    words = _philox4x32(keys, 1100).ravel()
    words = words[::2] | words[1::2] << 32 if is_wide else words
    expected, size = _converted(distribution, words, dtype)
    actual = getattr(default_rng(seed), distribution)(size=words.size, dtype=dtype)
    # OpenCL allows 2.5 ulp for the division and 3 for the root; the series add two.
    compare(actual.numpy(), expected, 8 * epsilon(dtype) * size)


def _check_extreme_bits(trial: Trial, distribution: Distribution, dtype: DType) -> None:
    bits, ones = 8 * dtype.itemsize, 2**64 - 1
    launch = plan_fill(trial.device, current_options(), distribution, dtype, bits, 4, True)
    # A ceiling out of reach, so that the converter alone must stay below 1.
    scalars = np.array([0, 1, 2] if distribution == "uniform" else [0, 1], dtype)
    for keys in itertools.product((0, ones, ones >> 32, ones ^ ones >> 32), repeat=2):
        out = pt.empty(4, dtype)
        launch([out], [*map(np.uint64, (*keys, 0)), *scalars])
        values = out.numpy()
        is_sound = {
            "uniform": (values >= 0) & (values < 1),
            "normal": np.abs(values) < 10,
            "exponential": (values > 0) & (values < 45),
        }[distribution]
        require(is_sound.all(), f"the bits {keys[0]:#x}, {keys[1]:#x} give {values}")


def _check_distribution(trial: Trial, distribution: str, dtype: DType) -> None:
    """Moments, the Kolmogorov-Smirnov distance, and correlation with the values that follow."""
    count = 2**20
    values = (
        getattr(default_rng(_seed(trial)), distribution)(size=count, dtype=dtype)
        .numpy()
        .astype(float)
    )
    ranked = np.sort(values)
    if distribution == "normal":
        moments = [0 if k % 2 else math.prod(range(1, k, 2)) for k in range(9)]
        below = np.vectorize(math.erfc)(-ranked / math.sqrt(2)) / 2
    else:
        moments, below = [math.factorial(k) for k in range(9)], -np.expm1(-ranked)
    for k in range(1, 5):
        error = math.sqrt((moments[2 * k] - moments[k] ** 2) / count)
        compare(np.asarray(np.mean(values**k)), moments[k], _STANDARD_ERRORS * error)
    distance = np.max(np.abs(below - (np.arange(count) + 0.5) / count)) + 0.5 / count
    require(distance * math.sqrt(count) < 2.7, f"the Kolmogorov-Smirnov distance is {distance}")
    for series, lag in itertools.product((values, values**2), (1, 2, 3, 4, 64)):
        correlation = np.corrcoef(series[lag:], series[:-lag])[0, 1]
        compare(np.asarray(correlation), 0, _STANDARD_ERRORS / math.sqrt(count))


_DRAWS: dict[str, Callable[..., pt.Tensor]] = {
    "uniform": lambda rng, **where: rng.uniform(-2, 3, dtype=np.float32, **where),
    "normal": lambda rng, **where: rng.normal(1, 2, dtype=np.float32, **where),
    "exponential": lambda rng, **where: rng.exponential(3, dtype=np.float32, **where),
    "integers": lambda rng, **where: rng.integers(-(2**31), 2**30, dtype=np.int32, **where),
}


def _check_placement(trial: Trial, name: str, layout: str) -> None:
    """Values depend on neither the layout, the grid, nor how the calls divide them."""
    seed, draw, shape = _seed(trial), _DRAWS[name], (3, 11, 131)
    count = math.prod(shape)
    expected = draw(default_rng(seed), size=2 * count + 3).numpy()
    rng = default_rng(seed)
    compare_bits(draw(rng, size=3).numpy(), expected[:3])
    compare_bits(draw(rng, size=(2, 0)).numpy(), expected[:0].reshape(2, 0))
    middle = expected[3 : 3 + count].reshape(shape)
    trial.expect_bits_written(lambda out: draw(rng, out=out), layout, middle)
    with pt.options(max_groups=1, debug_strides=True):
        compare_bits(draw(rng, size=shape).numpy(), expected[3 + count :].reshape(shape))


def _check_parameters(trial: Trial, dtype: DType) -> None:
    """Numbers and tensors as parameters, also where `out` is one of them."""
    seed, shape = _seed(trial), (5, 33)
    rng, plain = default_rng(seed), default_rng(seed)
    low, scale = trial.values(shape, dtype), np.abs(trial.values((33,), dtype))
    for a, b in ((dtype.type(-1.5), dtype.type(0.3)), (low, scale)):
        expected = a + b * plain.standard_normal(shape, dtype).numpy()
        trial.expect(rng.normal(a, b, shape, dtype=dtype), expected)
        expected = b * plain.exponential(size=shape, dtype=dtype).numpy()
        trial.expect(rng.exponential(b, shape, dtype=dtype), expected)
        expected = a + (a + b - a) * plain.random(shape, dtype).numpy()
        expected = np.minimum(expected, np.nextafter(a + b, a))
        trial.expect(rng.uniform(a, a + b, shape, dtype=dtype), expected)
    x, expected = pt.asarray(low), low[::-1] + plain.standard_normal(shape, dtype).numpy()
    trial.expect(rng.normal(x[::-1], out=x), expected)
    # Half of these would round up to the bound.
    trial.expect(rng.uniform(1, 1 + epsilon(dtype), 99, dtype=dtype), np.ones(99, dtype))


def _check_integers(trial: Trial, dtype: DType) -> None:
    rng, count = default_rng(_seed(trial)), 3000
    if dtype.kind == "b":
        _expect_frequencies(rng.integers(2, size=count, dtype=dtype).numpy(), [0.5, 0.5], "bools")
        return
    least, most, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
    # At three quarters of a word, a remainder favours the first third, and a product without
    # rejection favours every third value.
    spans = {2**bits: 4, 3 << bits - 2: 3, 3 << min(bits, 32) - 2: 3, 7: 7}
    for (span, bins), low in itertools.product(spans.items(), (None, least)):
        low = most - span + 1 if low is None else low
        drawn = rng.integers(low, low + span - 1, count, dtype, endpoint=True)
        require(drawn.dtype == dtype, f"dtype {drawn.dtype}, expected {dtype}")
        offsets = drawn.numpy().astype(object) - low
        for outcomes in (offsets * bins // span, offsets % bins):
            _expect_frequencies(outcomes, [1 / bins] * bins, f"{span} integers from {low}")
    trial.expect(rng.integers(most, most + 1, 5, dtype), np.full(5, most, dtype))


def _check_integer_bounds(trial: Trial, dtype: DType) -> None:
    """A range for each column."""
    limits = np.iinfo(dtype)
    lows, spans = [limits.min, limits.min, 5], [2**limits.bits, 3 << limits.bits - 2, 6]
    highs = np.array([low + span - 1 for low, span in zip(lows, spans)], dtype)
    drawn = default_rng(_seed(trial)).integers(np.array(lows, dtype), highs, (1001, 3), dtype, True)
    for column, low, span, bins in zip(drawn.numpy().astype(object).T, lows, spans, (4, 3, 6)):
        for outcomes in ((column - low) * bins // span, (column - low) % bins):
            _expect_frequencies(outcomes, [1 / bins] * bins, f"{span} integers from {low}")


def _check_permutation(trial: Trial) -> None:
    rng = default_rng(_seed(trial))
    order = rng.permutation(1200).numpy()
    compare_bits(np.sort(order), np.arange(1200, dtype=np.int64))
    patterns = np.argsort(order.reshape(-1, 3))
    outcomes = 2 * patterns[:, 0] + (patterns[:, 1] > patterns[:, 2])
    _expect_frequencies(outcomes, [1 / 6] * 6, "orders of three")
    values, seed = trial.values((4, 30), dtypes.float32), _seed(trial)
    expected = values[:, default_rng(seed).permutation(30).numpy()]
    x = trial.operand(values, "strided")
    trial.expect(default_rng(seed).permutation(x, 1), expected)
    default_rng(seed).shuffle(x, -1)
    trial.expect(x, expected)
    trial.expect(rng.permutation(x[:0]), values[:0])


def _check_choice(trial: Trial) -> None:
    rng, p = default_rng(_seed(trial)), np.array([0, 0.5, 0.1, 0, 0.15, 0.25, 0])
    _expect_frequencies(rng.choice(7, (30, 50), p=p).numpy(), p, "weighted")
    values = np.arange(14, dtype=np.float32).reshape(2, 7)
    drawn = rng.choice(trial.operand(values, "F"), (20, 30), axis=1).numpy()
    compare_bits(drawn[1], drawn[0] + 7)
    _expect_frequencies(drawn[0], [1 / 7] * 7, "unweighted")
    trial.expect(rng.choice(values, 0, axis=1), values[:, :0])


def _check_distinct_choice(trial: Trial) -> None:
    rng, p = default_rng(_seed(trial)), np.array([0, 0.6, 0.1, 0.3])
    for population, count in ((500, 400), (2**17, 2000), (2**50, 400)):
        drawn = rng.choice(population, count, replace=False).numpy()
        require(np.unique(drawn).size == count, f"a sample of {population} has repeats")
        _expect_frequencies(drawn * 4 // population, [1 / 4] * 4, f"a sample of {population}")
    pairs = np.array([rng.choice(4, 2, False, p).numpy() for _ in range(250)])
    chances = p[:, None] * p / (1 - p[:, None]) * (1 - np.eye(4))
    _expect_frequencies(pairs @ [4, 1], chances.ravel(), "weighted pairs")


# Parameters that reach each branch of each law of the sampling kernel.
_LAWS: dict[str, list[tuple[float, ...]]] = {
    "gamma": [(0.4, 2), (1, 1), (700, 0.5)],
    "beta": [(0.3, 0.6), (2, 0.8), (4, 9)],
    "f": [(1, 5), (6, 3)],
    "noncentral_chisquare": [(0.5, 2), (3, 90)],
    "noncentral_f": [(3, 7, 2)],
    "standard_t": [(0.8,), (6,)],
    "standard_cauchy": [()],
    **{name: [(1, 2)] for name in ("gumbel", "laplace", "logistic")},
    "lognormal": [(1, 0.5)],
    **{name: [(2.5,)] for name in ("pareto", "power", "rayleigh")},
    "weibull": [(0.7,)],
    "triangular": [(-1, 0, 4)],
    "vonmises": [(3, 0.5), (0, 40)],
    "wald": [(2, 3)],
    "poisson": [(0,), (3,), (40,), (1e12,)],
    "binomial": [(9, 0.25), (200, 0.75), (10**12, 0.5), (5, 1)],
    "negative_binomial": [(2.5, 0.1)],
    "geometric": [(0.2,), (1e-9,), (1,)],
    "hypergeometric": [(4, 9, 6), (700, 500, 300), (5, 0, 3)],
    "logseries": [(0,), (0.9,)],
    "zipf": [(1.5,)],
}


def _check_law(trial: Trial, name: str, dtype: DType) -> None:
    """The Kolmogorov-Smirnov distance from a far larger sample by NumPy. A column for each row."""
    rows, count = _LAWS[name], 300 if trial.device.kind == "simulator" else 20_000
    columns = [np.array(column) for column in zip(*rows)]
    theirs = getattr(trial.rng, name)(*columns, size=(10 * count, len(rows)))
    keywords = {"dtype": dtype} if theirs.dtype.kind == "f" else {}
    given = [trial.operand(x, "strided") for x in columns]
    seed, shape = _seed(trial), (count, len(rows))
    ours = getattr(default_rng(seed), name)(*given, size=shape, **keywords).numpy()
    for row, mine, other in zip(rows, np.sort(ours.T), np.sort(theirs.T)):
        shares = [np.searchsorted(x, other, "right") / x.size for x in (mine, other)]
        distance = np.abs(shares[0] - shares[1]).max()
        require(distance * math.sqrt(count / 1.1) < 2.7, f"{row}: the distance is {distance}")
    # A value depends on its place in the stream, and not on how the calls or the grid divide it.
    draw = getattr(default_rng(seed), name)
    draw(*rows[-1], size=len(rows) - 1, **keywords)
    compare_bits(draw(*(x[-1] for x in given), **keywords).numpy(), ours[0, -1, ...])
    with pt.options(max_groups=1):
        compare_bits(draw(*given, size=(count - 1, len(rows)), **keywords).numpy(), ours[1:])


def cases(menu: Menu) -> None:
    single, unbounded = dtypes.float32, ["normal", "exponential"]
    menu.cross("numpy_stream", _check_numpy_stream, sample=())
    menu.cross("values", _check_values, unbounded, REALS, sample=("normal", single))
    menu.add("values", _check_values, "exponential", single)
    menu.add("values", _check_values, "normal", dtypes.float64, index=dtypes.int64)
    drawn = ["uniform", *unbounded]
    menu.cross("extreme_bits", _check_extreme_bits, drawn, REALS, sample=("uniform", single))
    menu.add("extreme_bits", _check_extreme_bits, "normal", single)
    for arguments in itertools.product(unbounded, REALS) if menu.full else [("normal", single)]:
        menu.add("distribution", _check_distribution, *arguments, is_large=True)
    menu.cross("placement", _check_placement, list(_DRAWS), LAYOUTS, sample=("normal", "offset"))
    menu.add("placement", _check_placement, "uniform", "strided")
    menu.cross("parameters", _check_parameters, REALS, sample=0)
    whole = [dtypes.bool_, *dtypes.INTEGERS]
    menu.cross("integers", _check_integers, whole, sample=(dtypes.int64,))
    menu.cross("integer_bounds", _check_integer_bounds, dtypes.INTEGERS, sample=0)
    menu.cross("permutation", _check_permutation, sample=())
    menu.cross("choice", _check_choice, sample=())
    menu.cross("law", _check_law, list(_LAWS), REALS, sample=("gamma", single))
    menu.add("law", _check_law, "binomial", single)
    if menu.full:
        menu.add("distinct_choice", _check_distinct_choice, is_large=True)
