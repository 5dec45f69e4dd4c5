"""Random programs give the same bits fused and unfused, and NumPy's values, dtypes and errors.

    python tests/engine/test_differential.py --programs 200000 --seed 0 --jobs 16

Each program runs unfused first. NumPy follows, and wherever a function may round otherwise, it
checks the device's result against a bound and goes on with that result. So all else is exact.
"""

import argparse
import collections
import contextlib
import functools
import inspect
import itertools
import multiprocessing
import os
import traceback
import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from interruptions import interrupted
from program_generator import Structure

import portable_tensor as pt
from portable_tensor._engine.bounds import interval_of, names_each_once
from portable_tensor._plans.megakernel import plan as megakernels
from portable_tensor._runtime.memory.pool import Memory
from portable_tensor._runtime.programs.compiler import templates

SUMS = {"sum", "nansum", "mean", "cumsum", "matmul"}
PRODUCTS = {"prod", "cumprod"}
MATHS = {"exp", "tanh", "multiply", "divide", "sqrt"}  # but see `exact_for_floats`
SELECTIONS = {"maximum", "minimum", "max", "min", "nanmax", "sort"}  # either zero may win a tie
ERRORS = (np.exceptions.AxisError, TypeError, ValueError, IndexError, OverflowError)
WAYS = ["by default", "by default, again", "under pt.fuse", "interrupted"]
SEEDS_PER_STRUCTURE = 200
# One program in so many is also interrupted, since tracing every bytecode is slow.
INTERRUPT_EVERY = int(os.environ.get("INTERRUPT_EVERY", 4))


class Disagreement(AssertionError):
    pass


def numbers(shape, dtype, *seed):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind not in "fc":  # unsigned ones wrap round
        return np.asarray(rng.integers(*(0, 2) if dtype.kind == "b" else (-5, 6), shape), "i8")
    values = np.asarray(rng.normal(0, 2, shape))
    if dtype.kind == "c":
        return values + 1j * rng.normal(0, 2, shape)
    specials = [0.0, -0.0, 1.0] + [np.nan, np.inf, -np.inf] * (rng.random() < 0.2)
    if values.size:
        values.flat[rng.integers(values.size, size=3)] = rng.choice(specials, 3)
    return values


def same_bits(a, b):
    """Any NaN equals any NaN."""
    if a.dtype.kind == "c":
        return same_bits(a.real, b.real) & same_bits(a.imag, b.imag)
    if a.dtype.kind == "f":
        return (a == b) & (np.signbit(a) == np.signbit(b)) | np.isnan(a) & np.isnan(b)
    return a == b


def require_same(what, got, expected, same=same_bits):
    if (got.shape, got.dtype) != (expected.shape, expected.dtype):
        raise Disagreement(f"{what}: {got.dtype}{got.shape}, not {expected.dtype}{expected.shape}")
    if len(wrong := np.argwhere(~np.asarray(same(got, expected)))):
        at = tuple(wrong[0].tolist())
        raise Disagreement(f"{what}: {got[at]!r} and not {expected[at]!r} at {at}, of {len(wrong)}")


def require_within_bounds(x, values):
    """What the host believes of a tensor's integers must be true."""
    low, high, _ = known = interval_of(x)
    repeats = names_each_once(x) and np.unique(values).size < values.size
    if repeats or not low <= int(values.min()) <= int(values.max()) <= high:
        raise Disagreement(f"{values} does not keep to {known}")


@functools.cache
def exact_for_floats():
    """OpenCL lets float32 quotients and roots be 3 ulp off, but most devices round them right."""
    x = np.linspace(1, 9, 4096, dtype=np.float32)
    on_device = pt.asarray(x)
    is_right = np.array_equal(pt.sqrt(on_device) / on_device, np.sqrt(x) / x)
    return {"multiply", "divide", "sqrt"} if is_right else {"multiply"}


def is_close(name, operands, keywords, got, expected):
    """Where `got` is within the bound that holds for any order of evaluation.

    With n terms, that is n eps times the function of the operands' magnitudes (Higham, Accuracy and
    Stability of Numerical Algorithms, chapters 3 and 4). A partial result that may leave the
    dtype's range voids it. OpenCL allows exp 3 ulp and tanh 5.
    """
    kind = got.dtype.kind
    if kind not in "fc" or (kind == "f" and name in exact_for_floats()):
        return same_bits(got, expected)
    if name in SELECTIONS:
        return same_bits(got, expected) | (got == expected)
    function, limits = functools.partial(getattr(np, name), **keywords), np.finfo(got.dtype)
    wide = [np.asarray(each).astype(np.result_type(got, np.longdouble)) for each in operands]
    exact, sizes = function(*wide), [np.nan_to_num(abs(x), nan=0, posinf=0) for x in wide]
    scale = function(*sizes) if name in SUMS else abs(exact)
    terms = wide[0].size // max(got.size, 1)
    if name in ("matmul", "cumsum", "cumprod"):
        terms = wide[0].shape[keywords.get("axis", -1)]
    is_void = scale * (terms if name == "mean" else 1) > limits.max / 2
    if name in PRODUCTS:
        is_void = function(np.maximum(sizes[0], 1)) > limits.max / 2
        is_void |= function(np.where(sizes[0] > 0, np.minimum(sizes[0], 1), 1)) < 2 * limits.tiny
    if kind == "c":  # a complex infinity has no agreed form
        is_void |= ~np.isfinite(exact)
    eps = np.finfo(np.result_type(got, np.float32)).eps  # float16 is computed in float32
    steps = 6 if name in MATHS else terms + 2
    bound = (steps * eps + limits.eps) * scale + steps * limits.smallest_subnormal
    is_near = np.isfinite(exact) & (abs(got - exact) <= bound)
    return is_void | is_near | same_bits(got, exact.astype(got.dtype))


class Rounding:
    """A library whose functions that may round otherwise go through `call`."""

    def __init__(self, library, call):
        self._library, self._call = library, call

    def __getattr__(self, name):
        if name in SUMS | PRODUCTS | MATHS | SELECTIONS:
            return functools.partial(self._call, name)
        return getattr(self._library, name)


class Run:
    """One run of a program: the functions that it may call, and all that it saw."""

    def __init__(self, xp, is_fused=False):
        self.xp, self.is_fused, self.seen, self.failures = xp, is_fused, [], 0
        self.tensors = []

    def helpers(self):
        names = "xp", "new", "see", "ready", "old", "diagonal", "refused", "together", "scarce"
        return {name: getattr(self, name) for name in names} | {"key": np.s_}

    def execute(self, program, arguments):
        with self.refused():
            program(**self.helpers(), **arguments)

    def execute_interrupted(self, whole, seed):
        """Other code reads the program's tensors, and computes with its own, at any bytecode."""
        own, counter = pt.asarray(np.zeros(5)), itertools.count()
        turn, failures = itertools.count(seed), []

        def handle():
            number = next(turn)
            # Each failure restarts the flush that it interrupts, so they must not go on for ever.
            if len(failures) == 20:
                return
            try:
                if number % 3 and self.tensors:
                    self.tensors[number % len(self.tensors)].numpy()
                elif number % 2:
                    pt.device().synchronize()
                own.__iadd__(1), next(counter)
            except MemoryError:  # The program may be injecting those just now.
                failures.append(number)

        with interrupted(handle, 300 + next(turn) % 1500):
            whole()
        if own.tolist() != [count := next(counter)] * 5:
            raise Disagreement(f"interrupted: the handler counted {own.tolist()} and not {count}")
        return count

    def new(self, shape, dtype, *seed):
        array = self.xp.asarray(np.asarray(numbers(shape, dtype, *seed)).astype(dtype))
        if seed and np.sum(seed) % 2:  # The others may be dropped, as the program likes.
            self.tensors.append(array)
        return array

    def see(self, value):
        line = inspect.currentframe().f_back.f_lineno
        self.seen.append((f"line {line}", np.array(value)))
        if isinstance(value, pt.Tensor) and value.dtype.kind in "iu" and value.size:
            require_within_bounds(value, self.seen[-1][1])

    def ready(self, value):
        np.asarray(value)
        return value

    def old(self, value):
        """Marks a value that is read before a write. Not all of NumPy sees overlap itself."""
        return np.array(value) if isinstance(value, np.ndarray | np.generic) else value

    def diagonal(self, array):
        """Ours is open to writes."""
        view = array.diagonal()
        if isinstance(view, np.ndarray):
            view.flags.writeable = array.flags.writeable
        return view

    @contextlib.contextmanager
    def refused(self):
        try:
            yield
        except ERRORS as error:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_name == "program"]
            kind = next(kind for kind in ERRORS if isinstance(error, kind))
            self.seen.append((f"{kind.__name__} at line {lines[0]}", np.array(0)))

    def together(self, *jobs):
        if not self.is_fused:
            return [job() for job in jobs]

        def on(device, job):
            with device:
                return job()

        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(on, itertools.repeat(pt.device()), jobs))

    def scarce(self, allowed, job):
        """Runs `job` with room for only so many allocations, and if that fails, again with room."""
        allocate, count = Memory.allocate, itertools.count()

        def failing(*arguments):
            if next(count) >= allowed:
                raise MemoryError("injected")
            return allocate(*arguments)

        if self.is_fused:
            with contextlib.suppress(MemoryError), mock.patch.object(Memory, "allocate", failing):
                return job()
            self.failures += 1
        return job()

    def require_like(self, other, way):
        ended = ("the end", None)
        pairs = itertools.zip_longest(self.seen, other.seen, fillvalue=ended)
        for (place, got), (expected_place, expected) in pairs:
            if place != expected_place:
                raise Disagreement(f"{way}: came to {place} and not {expected_place}")
            require_same(f"{way}, {place}", got, expected)


def check(source, **arguments):
    """Runs the function `program` of `source` in every way. Gives counts of what happened."""
    program, results = function_of(source), collections.deque()

    def noted(name, *operands, **keywords):
        result = getattr(pt, name)(*operands, **keywords)
        results.append(result.numpy())
        return result

    def adopted(name, *operands, out=None, **keywords):
        expected = np.asarray(getattr(np, name)(*operands, **keywords))
        if out is not None:  # raises what NumPy would
            expected = getattr(np, name)(*operands, **keywords, out=np.empty_like(out))
        if not results:
            raise Disagreement(f"unfused: raised before {name}, or in it: {unfused.seen[-1][0]}")
        got = results.popleft()
        require_same(name, got, expected, functools.partial(is_close, name, operands, keywords))
        if out is not None:
            out[...] = got
        return got[()] if out is None else out

    unfused, on_host = Run(Rounding(pt, noted)), Run(Rounding(np, adopted))
    # Without poison, a recycled buffer would hold the right answer from the last run.
    poison = mock.patch.object(pt.device().memory, "poisons", True)
    with warnings.catch_warnings(action="ignore"), poison:
        with pt.options(fuse=False):
            unfused.execute(program, arguments)
        on_host.execute(program, arguments)
        unfused.require_like(on_host, "unfused and NumPy")
        counts = collections.Counter(programs=1, values=len(unfused.seen))
        seed = zlib.crc32(repr(arguments).encode())
        for way in WAYS if seed % INTERRUPT_EVERY == 0 else WAYS[:-1]:
            run = Run(pt, is_fused=True)
            whole = functools.partial(run.execute, program, arguments)
            if way == "interrupted":
                counts["interruptions"] += run.execute_interrupted(whole, seed)
            else:
                with megakernels.at_once() if way == "under pt.fuse" else contextlib.nullcontext():
                    (pt.fuse(whole) if way == "under pt.fuse" else whole)()
            run.require_like(unfused, f"{way} and unfused")
            counts["failed allocations"] += run.failures
    last_line = source.count("\n") + 1
    counts["complete"] = any(place == f"line {last_line}" for place, _ in unfused.seen)
    return counts


@functools.lru_cache(4)
def function_of(source):
    names = {}
    exec(compile(source, "<program>", "exec"), names)
    return names["program"]


def report(structure, seed, fault):
    """The program as a script, without the statements that the fault does not need."""
    statements, arguments = structure.statements, structure.arguments(seed)
    for at in reversed(range(len(statements))):
        fewer = statements[:at] + statements[at + 1 :]
        try:
            check(structure.source(fewer or ["pass"]), **arguments)
        except Exception as error:
            if type(error) is type(fault):
                statements, fault = fewer, error
    source = structure.source(statements)
    used = {name: value for name, value in arguments.items() if f" {name}," in source}
    return (
        f"# Seed {seed}: {type(fault).__name__}: {' '.join(str(fault).split())}\n"
        f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
        "from math import inf, nan\nfrom test_differential import check\n"
        f'check("""\\\n{source}""", **{used})\n'
    )


def numbered(number):
    with warnings.catch_warnings(action="ignore"):
        return Structure(number, Run(np).helpers())


def run_seeds(seeds):
    """Runs seeds of one structure, up to the first that fails. Gives counts, and its report."""
    structure = numbered(seeds[0] // SEEDS_PER_STRUCTURE)
    counts, source = collections.Counter(structures=1), structure.source()
    for seed in seeds:
        try:
            counts.update(check(source, **structure.arguments(seed)))
        except Exception as fault:
            return counts, report(structure, seed, fault)
    return counts, ""


@pytest.mark.parametrize("structure", range(10))
def test_programs_agree_fused_unfused_and_with_numpy(structure):
    first = structure * SEEDS_PER_STRUCTURE
    counts, failure = run_seeds(range(first, first + 8))
    if failure:
        pytest.fail(failure, pytrace=False)
    assert counts["complete"], "every program ended early, with an error"


def test_a_complex_product_with_a_real_keeps_the_signs_of_its_zeros():
    """Intel's compiler drops the terms of a cast's zero, in the work after a reduction."""
    source = "def program(xp, new, see, **_):\n m, v = new([18, 18], 'f4', 0), new([18], 'f4', 2)\n"
    check(source + " see(xp.multiply(1.0 + xp.matmul(m, v).astype('c8'), v - m[0]))")


def test_a_failed_allocation_is_injected_and_survived():
    source = "def program(new, see, ready, scarce, **_):\n x = new([9], 'f4', 0)\n"
    assert check(source + " see(scarce(0, lambda: ready(x + x)))")["failed allocations"]


@pytest.mark.parametrize("name", sorted(SUMS | PRODUCTS | {"exp", "tanh"}))
def test_a_bound_allows_rounding_and_little_more(name):
    x = np.linspace(0.5, 1.5, 16, dtype=np.float32)
    operands, keywords = [x] * (1 + (name == "matmul")), {"axis": 0} if "cum" in name else {}
    right = np.asarray(getattr(np, name)(*operands))
    assert is_close(name, operands, keywords, right, right).all()
    for factor in np.float32([1.00001, np.inf, np.nan]):
        assert not is_close(name, operands, keywords, right * factor, right).any()


def test_a_missed_overlap_is_caught(monkeypatch):
    for module in ("_numpy.base.checks", "_engine.views"):
        monkeypatch.setattr(f"portable_tensor.{module}.overlap", lambda *_: False)
    source = "def program(new, see, **_):\n x = new([4099], 'f4', 0)\n x[1:] += x[:0:-1]\n see(x)"
    with pytest.raises(Disagreement, match="and not"):
        check(source)


def test_a_wrong_kernel_is_caught_and_the_report_runs(reopened, monkeypatch):
    render = templates.render
    monkeypatch.setattr(
        templates, "render", lambda *a, **k: render(*a, **k).replace("a + b;", "a - b;")
    )
    structure = numbered(0)
    structure.statements = ["x = new([n], 'f4', data)", "y = x[1:]", "see(x + x)"]
    with reopened():
        script = report(structure, 0, Disagreement())
        assert "x[1:]" not in script
        with pytest.raises(Disagreement, match="and not"):
            exec(script, {})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--programs", type=int, default=4000, help="how many to run")
    add("--seed", type=int, default=0, help="the first program's; each further one takes the next")
    add("--jobs", type=int, default=1, help="processes")
    add(
        "--reuse",
        type=int,
        default=SEEDS_PER_STRUCTURE,
        help="the most programs of one structure; the rest of its %(default)s seeds are skipped",
    )
    asked = parser.parse_args()
    if min(asked.programs, asked.jobs, asked.reuse) < 1 or asked.seed < 0:
        parser.error("the counts must be positive, and the seed not negative")
    seeds = (s for s in itertools.count(asked.seed) if s % SEEDS_PER_STRUCTURE < asked.reuse)
    groups = itertools.groupby(
        itertools.islice(seeds, asked.programs), lambda seed: seed // SEEDS_PER_STRUCTURE
    )
    totals = collections.Counter()
    with ProcessPoolExecutor(asked.jobs, multiprocessing.get_context("spawn")) as pool:
        spread = pool.map if asked.jobs > 1 else map
        for counts, failure in spread(run_seeds, [list(group) for _, group in groups]):
            totals.update(counts, failures=bool(failure))
            print(failure, end="\n" if failure else "", flush=True)
    print(
        f"{totals['programs']:,} programs of {totals['structures']:,} distinct structures agreed "
        f"(NumPy; unfused; {'; '.join(WAYS)}). {totals['complete']:,} ran to their last line; the "
        f"rest raised as NumPy does. {totals['values']:,} reads were compared, and "
        f"{totals['failed allocations']:,} failed allocations and {totals['interruptions']:,} "
        "interruptions survived. "
        f"{totals['failures']:,} structures were given up at a failure."
    )
    return bool(totals["failures"])


if __name__ == "__main__":
    raise SystemExit(main())
