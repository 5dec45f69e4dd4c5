"""Random programs that run line by line on NumPy and on a device, and must agree exactly.

A step writes one line of Python about the arrays that are alive. Floats hold whole numbers, NaN or
infinity, and a step that would sum or multiply beyond the exact range is left out, so neither the
order of a sum nor a fused multiply-add can change a result.
"""

# ruff: noqa: SIM905

import functools
import math
import random
import warnings
from typing import NamedTuple

import numpy as np

import portable_tensor as pt

EXTENTS = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 5, 7, 8, 13, 16, 17, 33, 70, 300, 1100, 17000)
DTYPES = "float32 int32 uint8 complex64 int64 float16 bool int8 float64 uint64 int16".split()
DTYPES += ["complex128", "uint32"]
ARITHMETIC = "add subtract multiply maximum minimum floor_divide remainder bitwise_xor".split()
TESTS = "less equal greater_equal not_equal logical_and".split()
UNARY = "negative sign square invert isnan conj".split()
REDUCTIONS = "sum max argmin prod any min argmax all count_nonzero nansum nanmax".split()
FUSED = """
def chain(a, b):
    return xp.where(a == b, a, b + b) - a
def two_results(a, b):
    both = a + b
    return xp.stack([both, both - b])
def closing_sum(a, b):
    return xp.sum(a * b, axis=-1)
def write_between(a, b):
    before = a + b
    a[...] = old(b)
    return before - a
def update(a, b):
    twice = b + b
    a += twice
    return twice + a
def view_of_intermediate(a, b):
    both = a + b
    turned = xp.flip(both)
    both += a
    return turned - both
"""
BODIES = [line[4:-7] for line in FUSED.splitlines() if line.startswith("def")]


class Palette(NamedTuple):
    """What a batch of programs may use. A narrow one needs few kernels, which keeps it quick."""

    dtypes: list[str]
    arithmetic: list[str]
    test: str
    unary: str
    reductions: list[str]
    body: str
    most_elements: int

    @classmethod
    def numbered(cls, number):
        """Consecutive numbers take turns through every list."""

        def turn(choices, count=1):
            return [choices[(count * number + each) % len(choices)] for each in range(count)]

        other = DTYPES[(number + 1 + number // len(DTYPES)) % len(DTYPES)]
        return cls(
            [*turn(DTYPES) * 3, other],
            turn(ARITHMETIC, 2),
            *turn(TESTS),
            *turn(UNARY),
            turn(REDUCTIONS, 2),
            *turn(BODIES),
            40_000 if number % 7 == 6 else 2000,
        )


class Disagreement(AssertionError):
    pass


class LeftOut(Exception):
    """The step has no exactly defined result, or nothing to work on."""


def numbers(shape, dtype, seed):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    values = np.asarray(rng.integers(-5, 6, shape)).astype(dtype)  # unsigned ones wrap round
    if dtype.kind == "c":
        values += 1j * rng.integers(-2, 3, shape)
    if dtype.kind == "f" and seed % 4 == 0 and values.size:
        values.flat[rng.integers(values.size, size=2)] = rng.choice([np.nan, np.inf, -np.inf], 2)
    return values


def diagonal(array, offset):
    """NumPy's diagonal, but open to writes, as ours is."""
    view = array.diagonal(offset)
    view.flags.writeable = array.flags.writeable
    return view


def namespace(xp):
    """`old(x)` marks a value that is read before a write. Not all of NumPy sees overlap itself."""
    names = {
        "xp": xp,
        "key": np.s_,
        "diagonal": pt.diagonal if xp is pt else diagonal,
        "new": lambda *arguments: xp.asarray(numbers(*arguments)),
        "old": (lambda x: x) if xp is pt else (lambda x: x.copy() if hasattr(x, "ndim") else x),
    }
    exec(compiled(FUSED, "exec"), names)
    return names | {body: pt.fuse(names[body]) for body in BODIES if xp is pt}


@functools.lru_cache(64)
def compiled(source, mode):
    return compile(source, "<program>", mode)


def outcome(line, names):
    try:
        exec(compiled(line, "exec"), names)
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        return error
    return None


def kind_of(error):
    """The public class of an error. NumPy raises private subclasses of some."""
    classes = type(error).__mro__
    return next(each for each in classes if each.__module__ in ("builtins", "numpy.exceptions"))


def laid_out_like(array, tensor):
    """NumPy does not promise a result's strides, but they decide what `reshape` shares."""
    order = sorted(range(array.ndim), key=lambda axis: -abs(tensor.strides[axis]))
    return array.transpose(order).copy().transpose(np.argsort(order))


class Program:
    def __init__(self, palette):
        self.palette = palette
        self.host, self.device = namespace(np), namespace(pt)
        self.live, self.lines = [], []

    def run(self, steps):
        """Each step is the name of a method, and a seed for its choices."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            for name, seed in steps:
                self.random = random.Random(seed)
                try:
                    getattr(self, name if self.live else "create")()
                except LeftOut:
                    continue
        self.compare(self.live)

    # Running and comparing

    def fail(self, complaint):
        raise Disagreement("\n".join([complaint, *self.lines]))

    def execute(self, line, on_host=None):
        """Whether the line ran. If NumPy refuses it, the device must, and change nothing."""
        self.lines.append(line)
        expected, got = outcome(on_host or line, self.host), outcome(line, self.device)
        if kind_of(expected) is not kind_of(got):
            self.fail(f"NumPy raised {expected!r}, and the device {got!r}")
        return expected is None

    def compare(self, names):
        for name in names:
            expected, got = np.asarray(self.host[name]), self.device[name].numpy()
            if (got.shape, got.dtype) != (expected.shape, expected.dtype):
                self.fail(f"{name} is {got.dtype}{got.shape}, not {expected.dtype}{expected.shape}")
            if not ((got == expected) | ((got != got) & (expected != expected))).all():
                self.fail(f"{name} is\n{got}\nand not\n{expected}")

    def define(self, expression, is_view=False):
        name = f"a{len(self.lines)}"
        if not self.execute(f"{name} = {expression}"):
            return
        self.compare([name])
        array = self.host[name] = np.asarray(self.host[name])
        if not is_view:
            self.host[name] = laid_out_like(array, self.device[name])
        # Results of other dtypes are checked but not kept: each would multiply the kernels.
        is_kept = is_view or array.dtype.name in self.palette.dtypes
        if is_kept and array.size <= self.palette.most_elements:
            self.live.append(name)

    def write(self, line, on_host=None):
        self.execute(line, on_host)
        self.compare(self.live)

    def value(self, expression):
        return eval(compiled(expression, "eval"), self.host)

    # What keeps results exact

    def require_exact(self, bound, *operands):
        """`bound` gives the largest intermediate from the operands' largest finite magnitudes."""
        values = [self.value(each) for each in operands]
        dtype = np.result_type(*values)
        if dtype.kind in "fc":
            sizes = [np.abs(np.asarray(each, complex)) for each in values]
            if dtype.kind == "c" and not all(np.isfinite(each).all() for each in sizes):
                raise LeftOut
            largest = [each.max(initial=1, where=np.isfinite(each)) for each in sizes]
            if bound(*largest) > 2 ** np.finfo(dtype).nmant:
                raise LeftOut

    def require_castable(self, source, dtype):
        """C leaves the conversion of a float beyond an integer's range undefined."""
        values, dtype = np.asarray(self.value(source)), np.dtype(dtype)
        if values.dtype.kind in "fc" and dtype.kind in "iu":
            real, limits = values.real.astype(float), np.iinfo(dtype)
            if not ((real >= limits.min) & (real < limits.max)).all():
                raise LeftOut

    def require_exact_arithmetic(self, name, *operands):
        is_complex = any(np.iscomplexobj(self.value(each)) for each in operands)
        if is_complex or name in ("floor_divide", "remainder"):
            self.require_exact(lambda a, b: 2 * a * b, *operands)
        is_float = np.result_type(*map(self.value, operands)).kind == "f"
        if name == "floor_divide" and is_float:
            # Infinities follow the standard. A zero would show its sign, which sums leave open.
            dividend, divisor = map(self.value, operands)
            if np.isinf(dividend).any() or np.isinf(divisor).any() or not np.all(divisor):
                raise LeftOut

    # Choices

    def one_of(self, *choices):
        return self.random.choice(choices)

    def rarely(self):
        """Whether to make a mistake on purpose."""
        return self.random.random() < 0.03

    def pick(self, least_rank=0, writeable=False):
        names = [
            name
            for name in self.live
            if self.host[name].ndim >= least_rank
            and (self.host[name].flags.writeable or not writeable)
        ]
        if not names:
            raise LeftOut
        name = self.one_of(names[-1], *names)
        return name, self.host[name]

    def axis(self, array):
        if self.rarely():
            return self.one_of(array.ndim, -array.ndim - 1)
        return self.random.randrange(-array.ndim, array.ndim)

    def fresh(self, shape, dtype=None):
        dtype = dtype or self.one_of(*self.palette.dtypes)
        return f"new({tuple(shape)}, '{dtype}', {self.random.randrange(1000)})"

    def stretch(self, extent, length):
        """A slice of `length` out of `extent`."""
        steps = [step for step in (1, 1, 1, -1, 2, -2, 3) if (length - 1) * abs(step) < extent]
        step = self.one_of(*steps)
        if length == 0:
            return "0:0"
        span = (length - 1) * abs(step)
        low = self.random.randrange(extent - span)
        if step > 0:
            return f"{low}:{low + span + 1}:{step}"
        return f"{low + span}:{low - 1 if low else ''}:{step}"

    def cut(self, shape, may_broadcast=True):
        """An array of `shape`, or one that broadcasts to it: if possible, a view of a live one."""
        name, array = self.pick()
        axes = self.random.sample(range(array.ndim), array.ndim)
        if self.random.random() < 0.6:
            axes.sort()
        extents = [array.shape[axis] for axis in axes]
        wanted = ([None] * array.ndim + list(shape))[len(shape) :]
        lengths = [1 if n is None or n > extent else n for extent, n in zip(extents, wanted)]
        if array.size == 0 or not (may_broadcast or lengths[-len(shape) :] == list(shape)):
            return self.fresh(shape)
        key = [
            str(self.random.randrange(extent)) if n is None else self.stretch(extent, length)
            for extent, n, length in zip(extents, wanted, lengths)
        ]
        turned = name if axes == sorted(axes) else f"{name}.transpose({axes})"
        return f"{turned}[{', '.join([*key, '...'])}]"

    def partner(self, shape, may_be_scalar=True):
        if may_be_scalar and self.random.random() < 0.15:
            return self.one_of("0", "1", "2", "3")
        return self.cut(shape)

    def basic_key(self, array):
        def bound(extent):
            return self.one_of("", "", self.random.randint(-extent - 1, extent + 1))

        key = []
        for extent in array.shape[: self.random.randint(0, array.ndim)]:
            kind = self.random.random()
            if kind < 0.2 and extent:
                key.append(str(extent if self.rarely() else self.random.randrange(-extent, extent)))
            elif kind < 0.3:
                key.append(f"{bound(extent)}:{bound(extent)}:{self.one_of('', -1, 2, -3)}")
            else:
                key.append(self.stretch(extent, self.random.randint(extent // 2, extent)))
            key += ["None"] * (self.random.random() < 0.1)
        return ", ".join([*key, "..."])

    def indices(self, extent, shape):
        values = [self.random.randrange(-extent, extent) for _ in range(math.prod(shape))]
        return self.one_of("{}", "xp.asarray({})").format(np.reshape(values, shape).tolist())

    def advanced_key(self, array):
        if array.size == 0:
            raise LeftOut
        first = self.random.randrange(array.ndim)
        if self.random.random() < 0.4:
            mask = self.fresh(array.shape[first : self.random.randint(first + 1, array.ndim)], "?")
            return ", ".join([":"] * first + [mask])
        shape = self.one_of((1,), (3,), (6,), (2, 3), (20,))
        key = []
        for axis, extent in enumerate(array.shape):
            if axis == first or self.random.random() < 0.3:
                key.append(self.indices(extent, shape if axis == first else shape[-1:]))
            else:
                key.append(self.one_of(":", ":", "::-1", "1:", "-1"))
        return ", ".join(key)

    def selected(self, name, key):
        try:
            return self.value(f"{name}[{key}]")
        except IndexError:
            raise LeftOut from None

    def result(self, call):
        """Keep what `call` gives, or have it written to a view of a live array."""
        if self.random.random() < 0.75 or outcome(call, self.host):
            return self.define(call)
        expected = np.asarray(self.value(call))
        out = self.cut(expected.shape, may_broadcast=False)
        target = self.value(out)
        if (target.dtype, target.shape) != (expected.dtype, expected.shape):
            return self.define(call)
        # Only NumPy's ufuncs allow for an `out` that overlaps an operand.
        return self.write(f"{call[:-1]}, out={out})", on_host=f"{out}[...] = {call}")

    # Steps

    def create(self):
        shape = [self.one_of(*EXTENTS) for _ in range(self.one_of(0, 1, 1, 2, 2, 2, 2, 3, 3, 4))]
        while math.prod(filter(None, shape)) > self.palette.most_elements:
            shape.pop(0)
        self.define(self.fresh(shape) + self.one_of("", "", ".T"))

    def subscript(self):
        name, array = self.pick()
        self.define(f"{name}[{self.basic_key(array)}]", is_view=True)

    def view(self):
        name, array = self.pick(1)
        factor = self.one_of(*(n for n in (1, 2, 3, 4, 5) if array.size % n == 0 or self.rarely()))
        choices = [
            f"{name}.T",
            f"xp.moveaxis({name}, {self.axis(array)}, {self.axis(array)})",
            f"xp.flip({name}, {self.axis(array)})",
            f"xp.expand_dims({name}, {self.axis(array)})",
            f"xp.squeeze({name})",
            f"xp.broadcast_to({name}, {(2, *(3 if n == 1 else n for n in array.shape))})",
            f"{name}.reshape({self.one_of((factor, -1), (-1, factor), -1)})",
            f"{name}.reshape({array.shape[::-1]}, order='{self.one_of(*'CF')}')",
            f"diagonal({name}, {self.random.randint(-2, 2)})",
        ]
        if array.dtype.kind == "c":
            choices += [f"{name}.real", f"{name}.imag"]
        self.define(self.one_of(*choices), is_view=True)

    def cast(self):
        name, _ = self.pick()
        dtype = self.one_of(*self.palette.dtypes)
        self.require_castable(name, dtype)
        self.define(f"{name}.astype('{dtype}', order='{self.one_of(*'CFK')}')")

    def elementwise(self):
        name, array = self.pick()
        function = self.one_of(*self.palette.arithmetic, self.palette.test, self.palette.unary)
        if function == self.palette.unary:
            self.require_exact_arithmetic(function, name, name)
            if function == "sign" and array.dtype.kind == "c":
                raise LeftOut
            return self.result(f"xp.{function}({name})")
        other = self.pick()[0] if self.rarely() else self.partner(array.shape)
        self.require_exact_arithmetic(function, name, other)
        return self.result(f"xp.{function}({name}, {other})")

    def assign(self):
        name, array = self.pick(writeable=not self.rarely())
        key = self.basic_key(array)
        source = self.partner(self.selected(name, key).shape)
        self.require_castable(source, array.dtype)
        self.write(f"{name}[{key}] = old({source})")

    def update(self):
        name, array = self.pick(writeable=True)
        key = self.basic_key(array)
        source = self.partner(self.selected(name, key).shape)
        function, target = self.one_of(*self.palette.arithmetic), f"{name}[{key}]"
        self.require_exact_arithmetic(function, target, source)
        self.write(f"xp.{function}({target}, {source}, out={target})")

    def require_exact_total(self, function, name, count):
        if "prod" in function:
            self.require_exact(lambda largest: (2 * largest) ** count, name)
        elif "sum" in function:
            self.require_exact(lambda largest: largest * count, name)

    def reduce(self):
        name, array = self.pick(1)
        function = self.one_of(*self.palette.reductions)
        axis = self.one_of(None, self.axis(array), self.axis(array))
        if not function.startswith("arg") and self.random.random() < 0.3:
            axis = tuple(self.random.sample(range(array.ndim), self.random.randint(0, array.ndim)))
        self.require_exact_total(function, name, array.size)
        self.result(f"xp.{function}({name}, axis={axis}, keepdims={self.one_of(False, True)})")

    def scan(self):
        name, array = self.pick(1)
        function = "cumprod" if "prod" in self.palette.reductions else "cumsum"
        self.require_exact_total(function, name, array.size)
        self.result(f"xp.{function}({name}, axis={self.one_of(None, *[self.axis(array)] * 3)})")

    def product(self):
        name, array = self.pick(1)
        depth, width = array.shape[-1] + self.rarely(), self.one_of(1, 2, 3, 5, 17)
        shape = self.one_of((depth,), (depth, width), (*array.shape[:-2], depth, width))
        other = self.cut(shape, may_broadcast=False)
        self.require_exact(lambda a, b: 2 * a * b * depth, name, other)
        self.result(f"xp.matmul({name}, {other})")

    def gather(self):
        name, array = self.pick(1)
        self.define(f"{name}[{self.advanced_key(array)}]")

    def scatter(self):
        name, array = self.pick(1, writeable=True)
        key = self.advanced_key(array)
        chosen = self.selected(name, key)
        source = self.partner(chosen.shape)
        if self.random.random() < 0.7:
            self.require_castable(source, array.dtype)
            return self.write(f"{name}[{key}] = old({source})")
        values = np.asarray(self.value(source))
        if values.dtype != array.dtype:
            raise LeftOut
        self.require_exact(lambda a, b: a + b * chosen.size, name, source)
        spread = f"xp.broadcast_to({source}, {chosen.shape})"  # NumPy 2.4 reads past shorter values
        return self.write(f"xp.add.at({name}, key[{key}], old({spread}))")

    def join(self):
        name, array = self.pick(1)
        axis = self.random.randrange(array.ndim)
        shape = [self.one_of(0, 1, 3) if at == axis else n for at, n in enumerate(array.shape)]
        shape[0] += self.rarely()
        longer, alike = self.cut(shape, False), self.cut(array.shape, False)
        self.result(
            self.one_of(
                f"xp.concatenate([{name}, {longer}, {name}], axis={axis})",
                f"xp.stack([{alike}, {name}], axis={self.axis(array)})",
            )
        )

    def rearrange(self):
        name, array = self.pick(1)
        choices = [
            f"xp.roll({name}, {self.random.randint(-9, 9)}, {self.axis(array)})",
            f"xp.repeat({name}, {self.one_of(0, 1, 2)}, axis={self.axis(array)})",
            f"xp.tile({name}, {self.one_of(2, (2, 1))})",
        ]
        if array.dtype.kind != "c":
            choices.append(f"xp.sort({name}, axis={self.axis(array)})")
        self.define(self.one_of(*choices))

    def fused(self):
        name, array = self.pick(1, writeable=True)
        other = self.partner(array.shape, may_be_scalar=False)
        if self.value(other).dtype != array.dtype:
            raise LeftOut
        self.require_exact(lambda a, b: 8 * a * b * array.shape[-1], name, other)
        self.define(f"{self.palette.body}({name}, {other})")
        self.compare(self.live)


STEPS = (
    "create subscript subscript view view cast elementwise elementwise assign assign update update "
    "reduce reduce scan product gather scatter join rearrange fused"
).split()
