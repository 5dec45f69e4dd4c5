"""Writes random array programs as Python source. test_differential.py runs them.

A `Structure` is the text of a function whose sizes, offsets, scalars and data are arguments, so one
set of kernels serves many programs. While it is written, it runs on NumPy at the sizes in `MODEL`,
which lie so far apart that an extent tells which argument it came from.
"""

# ruff: noqa: SIM905

import math
import random
import re
import textwrap

import numpy as np

MODEL = {"n": 12, "m": 22, "k": 32}
SIZES = (4, 5, 6, 7, 8, 8, 9, 10, 13, 16, 17, 18, 33)
LONG_SIZES = (64, 70, 258, 300, 1100, 4099)  # only for `n`, which no shape has twice
FRACTIONS = (0.1, -0.3, 1 / 3, 2.5, -1.0, 1.0, 2.0, 7.7) * 3 + (0.0, -0.0, math.inf, math.nan)
DTYPES = """float32 float64 int32 float32 uint8 complex64 float64 int64 float16 float32 bool int8
    float32 uint64 int16 float64 complex128 uint32 float32""".split()
OPERATORS = {"b": "^ & | +", "i": "+ - * ^ // %", "f": "+ + - * *", "c": "+ -"}
BINARY = {
    "b": "logical_and not_equal bitwise_xor",
    "i": "add subtract multiply maximum minimum",
    "f": "add subtract multiply divide maximum minimum",
    "c": "add subtract",
}
UNARY = {
    "b": "invert",
    "i": "negative abs sign square invert",
    "f": "negative abs square floor sqrt exp tanh",
    "c": "negative conj",
}
REDUCTIONS = "sum sum sum sum mean prod max min argmax argmin any all count_nonzero nansum nanmax"
WRITES = "assign assign update update into stencil stencil poke masked put".split()
STEPS = """create compute compute compute view view reduce reduce product rearrange gather scatter
    drop drop read loop loop triangle branch threads scarce mistake join stale_indices
    neighbours lookup rows short_axis""".split()


class LeftOut(Exception):
    """The step has nothing to work on."""


def symbol(extent, within=4):
    """The argument that an extent of the model follows, if any."""
    return next((name for name, size in MODEL.items() if abs(extent - size) <= within), None)


def spelt(extent):
    name = symbol(extent)
    return f"{name}{extent - MODEL[name]:+}".removesuffix("+0") if name else str(extent)


def block(head, *statements):
    return f"{head}:\n" + textwrap.indent("\n".join(statements), "    ")


class Structure:
    """`helpers` are the names that a program may call, for NumPy."""

    def __init__(self, number, helpers):
        self.random, self.helpers = random.Random(number), sorted(helpers.keys() - {"xp"})
        self.dtypes = [DTYPES[number % len(DTYPES)]] * 4 + [self.one_of(*DTYPES)]
        self.model = helpers | MODEL | {"data": 0}
        self.choices, self.statements, self.live = {}, [], []
        self.laid_out = set()  # NumPy promises their strides, which decide what `reshape` shares
        length = self.random.randint(8, 18)
        while len(self.statements) < length:
            try:
                step = self.one_of(*STEPS, *WRITES) if len(self.live) > 1 else "create"
                self.add(getattr(self, step)())
            except (LeftOut, TypeError, ValueError, IndexError):
                continue
        self.statements += [f"see({name})" for name in self.shuffled(self.live)]

    def arguments(self, seed):
        rng = random.Random(seed)
        sizes = {name: rng.choice(SIZES) for name in MODEL}
        if rng.random() < 0.1:
            sizes = {"n": rng.choice(LONG_SIZES), "m": rng.randint(4, 8), "k": rng.randint(4, 8)}
        return sizes | {"data": seed} | {name: rng.choice(of) for name, of in self.choices.items()}

    def source(self, statements=None):
        body = "\n".join(statements or self.statements)
        used = set(re.findall(r"\w+", body))
        names = [name for name in (*self.helpers, *MODEL, "data", *self.choices) if name in used]
        return block(f"def program({', '.join(['xp', *names, '**_'])})", body)

    def add(self, statement):
        if statement:
            exec(statement, self.model)
            self.statements.append(statement)

    def define(self, *expressions, call="{}", is_laid_out=False):
        names = [f"a{len(self.statements)}{'b' * each}" for each in range(len(expressions))]
        self.add(f"{', '.join(names)} = {call.format(*expressions)}")
        for name in names:
            shape = self.model[name].shape
            is_known = all(extent <= 4 or symbol(extent, 2) for extent in shape)
            if is_known and len(shape) <= 3 and list(map(symbol, shape)).count("n") <= 1:
                self.live.append(name)
                self.laid_out |= {name} if is_laid_out else set()
            else:
                self.add(f"see({name})")

    def value(self, expression):
        return eval(expression, self.model)

    def kind(self, *expressions):
        return np.result_type(*map(self.value, expressions)).kind.replace("u", "i")

    # Choices

    def one_of(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def shuffled(self, items):
        return self.random.sample(items, len(items))

    def argument(self, letter, choices):
        """A value that changes from program to program."""
        name = f"{letter}{len(self.choices)}"
        self.choices[name], self.model[name] = choices, choices[0]
        return name

    def scalar(self, kind):
        return self.argument("s", {"b": (True, False), "i": (1, 2, 3, 0)}.get(kind, FRACTIONS))

    def pick(self, least_rank=1, writeable=False):
        names = [name for name in self.live if self.model[name].ndim >= least_rank]
        names = [name for name in names if not writeable or self.model[name].flags.writeable]
        if not names:
            raise LeftOut
        name = self.one_of(names[-1], *names)
        return name, self.model[name]

    def axis(self, array):
        return self.random.randrange(-array.ndim, array.ndim)

    # Expressions

    def fresh(self, shape, dtype=None):
        extents, dtype = ", ".join(map(spelt, shape)), dtype or self.one_of(*self.dtypes)
        return f"new([{extents}], '{dtype}', data, {self.random.randrange(100)})"

    def window(self, extent, length):
        if extent == length:
            return ":"
        slack = 0 if symbol(extent) != symbol(length) else extent - length
        start = self.argument("o", range(slack + 1))
        return f"{start}:{start}+{spelt(length)}"

    def cut(self, shape, name=None, may_broadcast=True):
        """A view of a live array that has `shape`, or broadcasts to it."""
        name = name or self.pick()[0]
        extents, order, key = self.model[name].shape, [], []
        free = list(range(len(extents)))
        for length in shape:
            fits = [at for at in free if symbol(extents[at]) == symbol(length)]
            if fits := [at for at in fits if extents[at] >= length]:
                order.append(self.one_of(fits[0], *fits))
                free.remove(order[-1])
            key.append(self.window(extents[order[-1]], length) if fits else "None")
        if "None" in key and not (may_broadcast and order):
            return self.fresh(shape)
        key += [self.argument("i", (0, -1)) for _ in free]
        if order + free != sorted(order + free):
            name += f".transpose({order + free})"
        name += "" if set(key) == {":"} else f"[{', '.join(key)}]"
        return name + (self.one_of(*[""] * 8, "[::-1]", "[..., ::-1]") if shape else "")

    def part(self, name):
        """A view of most of an array."""
        shape = [max(each - self.one_of(0, 0, 1, 2), 1) for each in self.model[name].shape]
        turned = self.shuffled(shape) if self.chance(0.2) else shape
        return self.cut(turned[self.chance(0.2) and len(shape) > 1 :], name, may_broadcast=False)

    def converted(self, text, dtype):
        """`text`, fit for `dtype`. C leaves a float beyond an integer's range undefined."""
        if self.kind(text) == "c" and np.dtype(dtype).kind != "c":
            text = f"xp.{self.one_of('real', 'imag')}({text})"
        if self.kind(text) == "f" and np.dtype(dtype).kind in "iu":
            text = f"xp.fmin(abs({text}), 100)"
        return text

    def cast(self, text, dtype):
        is_same = self.value(text).dtype == dtype
        return text if is_same else f"{self.converted(text, dtype)}.astype('{dtype}')"

    def leaf(self, shape):
        dtype, draw = self.one_of(*self.dtypes), self.random.random()
        if not shape or draw < 0.08:
            return self.one_of(self.cut(()), *(x for x in self.live if not self.model[x].ndim))
        if draw < 0.14:
            fill = self.scalar(np.dtype(dtype).kind.replace("u", "i"))
            return f"xp.full([{', '.join(map(spelt, shape))}], {fill}, dtype='{dtype}')"
        if draw < 0.2:
            start = self.argument("o", range(4))
            steps = f"{start}, {start}+{spelt(shape[-1])}, dtype='{self.one_of('i4', 'f4')}'"
            return self.cast(f"xp.arange({steps})", dtype)
        if draw < 0.28:
            shift, axis = self.argument("r", range(-5, 6)), self.random.randrange(len(shape))
            return f"xp.roll({self.cut(shape, may_broadcast=False)}, {shift}, {axis})"
        if draw < 0.36:
            return self.gathered(shape)
        return self.cut(shape)

    def integers(self, shape):
        """Integers of just this shape, of which the host may know the bounds."""
        dtype = self.one_of("int64", "int64", "int32", "int8", "uint8")
        text = self.cast(self.cut(shape, may_broadcast=False), dtype)
        if shape and self.chance(0.3):
            text = f"(xp.zeros_like({text}) + xp.arange({spelt(shape[-1])}))"
        for _ in range(self.one_of(0, 1, 1, 2)):
            number = self.argument("s", (1, 2, 3, 7, 50, 127))
            operator = self.one_of(*"+ - * // & | ^ >> <<".split())
            text = self.one_of(f"({text} {operator} {number})", f"({number} - {text})")
        return text

    def indices(self, shape, extent):
        """Valid indices into an axis of `extent`."""
        text, length = f"{self.integers(shape)}.astype('{self.one_of('i8', 'i4')}')", spelt(extent)
        return self.one_of(
            f"({text} % ({length}))",
            f"({text} % -({length}))",
            f"xp.clip({text}, -({length}), {length} - 1)",
            f"xp.where({text} > 0, {text} % ({length}), -1)",
        )

    def gathered(self, shape):
        name, array = self.pick()
        if array.ndim > 1 and self.chance(0.3):
            return f"xp.take({name}, {self.indices(shape, array.shape[0])})"
        key = [self.indices(shape, array.shape[0])]
        for extent in array.shape[1:]:
            key.append(self.one_of("-1", self.indices(shape[-1:], extent)))
        return f"{name}[{', '.join(key)}]"

    def expression(self, shape, depth=2, first=None):
        """Something that broadcasts to `shape`. `first` is its leftmost operand."""
        if depth == 0:
            return first or self.leaf(shape)
        left, draw = self.expression(shape, depth - 1, first), self.random.random()
        if draw < 0.15:
            return f"xp.{self.one_of(*UNARY[self.kind(left)].split())}({left})"
        if draw < 0.22:
            return self.cast(left, self.one_of(*self.dtypes))
        right = self.expression(shape, self.random.randrange(depth))
        right = self.one_of(*[right] * 4, left, *[self.scalar(self.kind(left))] * 2)
        kind = self.kind(left, right)
        if draw < 0.32:
            test = self.one_of("==", "!=", *["<", ">="] * 2 * (kind != "c"))
            return f"xp.where({left} {test} {right}, {self.leaf(shape)}, {left})"
        left, right = self.shuffled([left, right])
        if draw < 0.5:
            functions = BINARY[kind].split() + ["multiply"] * 2 * (kind == "c")
            return f"xp.{self.one_of(*functions)}({left}, {right})"
        return f"({left} {self.one_of(*OPERATORS[kind].split())} {right})"

    def formula(self, most_depth=2):
        """An expression with the whole shape of a live array, or of a part of one."""
        name, _ = self.pick()
        first = self.one_of(name, self.part(name))
        return self.expression(self.value(first).shape, self.random.randint(0, most_depth), first)

    def with_tail(self, text):
        return self.expression(self.value(text).shape, self.one_of(0, 1, 1, 2), text)

    def advanced_key(self, array):
        first = self.random.randrange(array.ndim)
        if self.chance(0.4):
            return ", ".join([":"] * first + [self.fresh(array.shape[first:][:2], "bool")])
        lists = ([0, -1, 0], [-1, 1, 0], [0, 0, 0])
        key = [self.one_of(":", "::-1", "-1", str(lists[0])) for _ in array.shape]
        key[first] = self.one_of("{}", "xp.asarray({})").format(self.argument("j", lists))
        return ", ".join(key)

    # Steps that write. Each gives a statement.

    def target(self):
        name, array = self.pick(writeable=True)
        target = self.part(name)
        shape = self.value(target).shape
        first = self.cut(shape, name) if self.chance(0.5) else None
        return target, array.dtype, self.expression(shape, self.random.randint(0, 2), first)

    def assign(self):
        target, dtype, source = self.target()
        source = self.scalar(self.kind(target)) if self.chance(0.15) else source
        return f"{target}[...] = old({self.converted(source, dtype)})"

    def update(self):
        target, dtype, source = self.target()
        operator = self.one_of(*OPERATORS[self.kind(target)].split())
        target += "" if target.endswith("]") else "[...]"
        return f"{target} {operator}= {self.cast(source, dtype)}"

    def into(self):
        target, dtype, source = self.target()
        function = self.one_of(*BINARY[self.kind(target)].split())
        other = self.cast(self.one_of(target, self.leaf(self.value(target).shape)), dtype)
        return f"xp.{function}({self.cast(source, dtype)}, {other}, out={target})"

    def stencil(self):
        name, array = self.pick(writeable=True)
        if self.chance(0.15):
            return f"{name}[::2] += {name}[::-2]"
        inner = [extent - 2 if symbol(extent) else extent for extent in array.shape]
        source = self.one_of(name, self.pick()[0])
        total = " + ".join(self.cut(inner, source) for _ in range(self.one_of(2, 3, 5)))
        total = self.converted(self.expression(inner, 1, f"({total})"), array.dtype)
        key = ", ".join("1:-1" if symbol(extent) else ":" for extent in array.shape)
        return f"{name}[{key}] = old({total})"

    def poke(self):
        name, array = self.pick(writeable=True)
        key = ", ".join(self.argument("i", (0, 1, -1) if symbol(n) else (0,)) for n in array.shape)
        source = self.one_of(self.scalar(self.kind(name)), self.expression((), 1, self.cut(())))
        return f"{name}[{key}] = old({self.converted(source, array.dtype)})"

    def scatter(self):
        name, array = self.pick(writeable=True)
        key, source = self.advanced_key(array), self.cast(self.cut(()), array.dtype)
        if self.chance(0.3) and self.kind(name) == "i":
            return f"xp.add.at({name}, key[{key}], {source})"
        return f"{name}[{key}] = old({self.one_of(source, f'{name}[{key}][::-1]')})"

    def put(self):
        """A write through indices that may repeat, or that are known not to."""
        name, array = self.pick(writeable=True)
        axis = self.random.randrange(array.ndim)
        extent, length = array.shape[axis], spelt(array.shape[axis])
        order = f"xp.argsort({self.integers([extent])}, kind='stable')"
        step = self.argument("s", (0, 1, 2))
        indices = self.one_of(
            self.indices([extent], extent),
            f"(xp.arange({length}) * {step} % ({length}))",
            f"(xp.arange({length}) * 2 - ({length}))",
            f"{order}[{self.indices([extent], extent)}]",
            f"{order}[::-1]",
        )
        source = self.cast(self.cut(array.shape, may_broadcast=False), array.dtype)
        # Of several values for one place, NumPy keeps the last only if it goes through in order.
        operator = self.one_of("", *OPERATORS[self.kind(name)].split())
        return f"{name}[{':, ' * axis}{indices}] {operator}= xp.ascontiguousarray(old({source}))"

    def masked(self):
        """An update through a mask, in which other work may come between the read and the write."""
        name, array = self.pick(writeable=True)
        covered = array.shape[: self.random.randint(1, array.ndim)]
        test = self.cast(self.cut(covered, may_broadcast=False), "float32")
        key = self.one_of("mask", "mask", "mask, ...", *["mask, :"] * (covered != array.shape))
        own, kind = f"{name}[{key}]", self.kind(name)
        other = f"{self.cast(self.cut(array.shape, may_broadcast=False), array.dtype)}[{key}]"
        operator, scalar = self.one_of(*OPERATORS[kind].split()), self.scalar(kind)
        change = self.one_of(f"{name}.fill({scalar})", "xp.invert(mask, out=mask)", "0", "0")
        value = self.one_of(
            f"({other} {operator} {own}) {operator} {scalar}",
            f"xp.where({own} != {other}, {scalar}, {other})",
            f"({other}, {change})[0] {operator} {scalar}",
            f"ready({other} {operator} {own})",
            f"{other}[::-1]",
            f"{own} ** {other}" if kind == "i" else other,
            self.cast(self.cut(array.shape[len(covered) :][-1:]), array.dtype),
            scalar,
        )
        update = f"{own} {self.one_of('', operator)}= old({value})"
        if self.random.random() < 0.3:  # Each use then compares anew, maybe after a change.
            limits = f"limit, bar = {test}, {self.scalar('f')}\n"
            update = update.replace("xp.invert(mask, out=mask)", "limit.__imul__(-1)")
            return limits + block("with refused()", update.replace("mask", "limit < bar"))
        return f"mask = {test} < {self.scalar('f')}\n" + block("with refused()", update)

    def rebind(self):
        name, array = self.pick(0)
        self.laid_out.discard(name)
        step = self.cast(self.expression(array.shape, 2, name), array.dtype)
        return self.one_of(f"{name} = {step}", f"{name} = {step}", f"{name} += {step}")

    def write(self):
        return getattr(self, self.one_of(*WRITES))()

    # Other steps

    def create(self):
        n, m, k = MODEL.values()
        shape = self.one_of([n], [n], *[[n, m]] * 3, [m, n], [m, m], [m, k], [k, m, n], [n, 3], [])
        fresh = self.fresh(shape)
        self.define(self.one_of(fresh, fresh, f"{self.fresh(shape[::-1])}.T"), is_laid_out=True)

    def compute(self):
        text, dtype = self.formula(3), self.one_of(*self.dtypes)
        if self.chance(0.3):
            text = f"{self.converted(text, dtype)}.astype('{dtype}', order='{self.one_of(*'CF')}')"
            return self.define(text, is_laid_out=True)
        return self.define(self.cast(text, dtype) if self.chance(0.7) else f"{text}.copy()")

    def view(self):
        name, array = self.pick()
        extents = ", ".join(map(spelt, array.shape[::-1]))
        choices = [
            *[self.part(name)] * 4,
            self.cut((), name),
            f"{name}.T",
            f"xp.moveaxis({name}, {self.axis(array)}, {self.axis(array)})",
            f"xp.flip({name}, {self.axis(array)})",
            f"xp.expand_dims({name}, {self.axis(array)})",
            f"xp.broadcast_to({name}, (2, *{name}.shape))",
            *[f"{name}.real", f"{name}.imag"] * (array.dtype.kind == "c"),
            *[f"{name}.reshape({extents})"] * 3 * (name in self.laid_out),
            *[f"diagonal({name})"] * 2 * (array.ndim > 1 and array.shape[0] == array.shape[1]),
        ]
        self.define(self.one_of(*choices), is_laid_out=name in self.laid_out)

    def keep_or_write(self, call):
        name, _ = self.pick(writeable=True)
        result = self.value(call)
        out = self.cut(result.shape, name, may_broadcast=False)
        if result.ndim and result.dtype == self.value(out).dtype and self.chance(0.3):
            return f"{call[:-1]}, out={out})"
        return self.define(self.with_tail(call))

    def reduce(self):
        text = self.formula()
        array, function = self.value(text), self.one_of(*REDUCTIONS.split())
        function = "sum" if array.dtype.kind == "c" else function
        if self.chance(0.15):
            function = "cumprod" if function == "prod" else "cumsum"
            return self.keep_or_write(f"xp.{function}({text}, axis={self.axis(array)})")
        pairs = [(0, -1)] * (array.ndim > 1 and not function.startswith("arg"))
        axis = self.one_of(None, self.axis(array), self.axis(array), *pairs)
        call = f"xp.{function}({text}, axis={axis}, keepdims={self.chance(0.4)})"
        return self.define(call) if function == "count_nonzero" else self.keep_or_write(call)

    def rows(self):
        """Reductions whose results are broadcast back, which may be stages of one kernel."""
        name, array = self.pick(writeable=True)
        axis, kind = self.axis(array), self.kind(name)
        start = self.cast(self.expression(array.shape, self.one_of(0, 0, 1), name), array.dtype)
        lines = [f"r = {start}.copy()"]
        for _ in range(self.one_of(1, 2, 3)):
            function = self.one_of("sum", *["max", "min"] * (kind != "c"))
            source = self.one_of("r", "r", name, "r[::-1]")
            total = f"xp.{function}({source}, axis={axis}, keepdims=True).astype('{array.dtype}')"
            total = self.one_of(total, total, total, f"{total}[::-1]", f"{total}[..., ::-1]")
            operator, target = self.one_of(*OPERATORS[kind].split()), self.one_of("r", "r", name)
            lines.append(
                self.one_of(
                    f"r = r {operator} {total}",
                    f"{target} {operator}= {total}",
                    f"{name}[::-1] = old(r {operator} {total})",
                    f"{name}[1:] = old((r {operator} {total})[1:])",
                )
            )
        return "\n".join([*lines, "see(r)"])

    def short_axis(self):
        """Reductions and products over a short axis of a large operand, which are unrolled."""
        dtype, width = self.one_of(*self.dtypes), self.one_of(1, 2, 3, 4, 9)
        lines = [f"{x} = new([8192 + m, {width}], '{dtype}', data, {ord(x)})" for x in "fg"]
        kind = np.dtype(dtype).kind.replace("u", "i")
        operator = self.one_of(*OPERATORS[kind].split())
        text = self.one_of("f", *(f"(f {operator} {x})" for x in ("g", "g[0]", "g[::-1, :1]")))
        function = "sum" if kind == "c" else self.one_of(*REDUCTIONS.split())
        call = self.one_of(
            f"xp.{function}({text}, axis=1)",
            f"xp.{function}({text}.T, axis=0, keepdims=True)",
            f"xp.matmul({text}, g[:{width}])",
            f"xp.matmul(g[:2], {text}.T)",
            f"xp.matmul({text}, g[1], out=f[:, 0])",
            f"({text} + xp.sum({text}, axis=1, keepdims=True))",
        )
        return "\n".join([*lines, f"see({call} + {self.scalar('i')})", "see(f)"])

    def product(self):
        left = self.formula(1)
        depth = self.value(left).shape[-1]
        right = self.cut(self.one_of([depth], [depth, MODEL["m"]], [depth, 3]), may_broadcast=False)
        return self.keep_or_write(f"xp.matmul({left}, {right})")

    def rearrange(self):
        text = self.formula(1)
        array = self.value(text)
        axis, widths = self.axis(array), self.one_of(1, (0, 1), (2, 0))
        mode = self.one_of("'edge'", "'wrap'", "'reflect'", "'constant'")
        mode = self.one_of(mode, f"constant_values={self.scalar(self.kind(text))}")
        edge = f"{self.cut(array.shape, may_broadcast=False)}[:1]"
        choices = [
            *[f"xp.pad({text}, {widths}, {mode})"] * 4,
            *[f"xp.roll({text}, {self.argument('r', range(-9, 10))}, {axis})"] * 2,
            f"xp.roll({text}, {self.argument('r', range(-9, 10))})",
            f"xp.concatenate([{edge}, {text}])",
            f"xp.stack([{text}, {self.cut(array.shape, may_broadcast=False)}], axis={axis})",
            *[f"xp.sort({text}, axis={axis})"] * (array.dtype.kind != "c"),
        ]
        self.define(self.with_tail(self.one_of(*choices)))

    def gather(self):
        """These extents follow no argument, so the results are only read."""
        text = self.formula(1)
        choices = [
            *[f"{text}[{self.advanced_key(self.value(text))}]"] * 3,
            f"{text}.reshape(-1, order='{self.one_of(*'CF')}')[1::3]",
            self.one_of(f"xp.repeat({text}, 2, axis=0)", f"xp.tile({text}, 2)"),
        ]
        return f"see({self.one_of(*choices)})"

    def lookup(self):
        text = self.formula(1)
        array = self.value(text)
        axis, count = self.axis(array), self.one_of(*MODEL.values(), 3)
        extent, length = array.shape[axis], spelt(array.shape[axis])
        lines = self.cast(self.cut(array.shape, may_broadcast=False), "int32")
        choices = [
            *[f"xp.take({text}, {self.indices([count], extent)}, axis={axis})"] * 2,
            f"xp.take_along_axis({text}, xp.argsort({lines}, {axis}, 'stable'), {axis})",
            f"xp.take_along_axis({text}, xp.argmax({lines}, {axis}, keepdims=True), {axis})",
            f"xp.bincount({self.integers([count])}.astype('i8') % ({length}), minlength={length})",
            self.integers(array.shape),
        ]
        self.define(self.with_tail(self.one_of(*choices)))

    def stale_indices(self):
        """Indices that have been used are written to, and may then be out of range."""
        name, array = self.pick(writeable=True)
        valid = self.indices([MODEL["m"]], array.shape[0])
        valid = self.one_of(valid, f"({valid} * 1.0).astype('i8')")  # The second must be checked.
        number = self.argument("s", (0, 1, -1, 3, 40, -40, 5000))
        change = self.one_of(
            f"index[1] = {number}",
            f"index[1:][::-2] += {number}",
            f"index[[2, 0]] = {number}",
            f"index[index != 1] -= {number}",
            f"index.view('u1')[1] = {number} % 100",
            f"xp.add.at(index, [0, 0], {number})",
            "xp.cumsum(index, out=index, dtype=index.dtype)",
        )
        part = self.one_of("index", "index[:2]", "index[2:]", "(index - 1)")
        uses = [f"see({name}[{part}])", f"{name}[{part}] = 1", f"see(xp.take({name}, {part}, 0))"]
        later = [block("with refused()", use) for use in self.shuffled(uses)[:2]]
        return "\n".join([f"index = {valid}", f"see({name}[index[1:]])", change, *later])

    def join(self):
        text = self.formula(1)
        array, count = self.value(text), self.one_of(2, 2, 3, 4, 5, 8, 9, 19)
        others = [self.cut(array.shape, may_broadcast=False) for _ in range(min(count, 3) - 1)]
        parts, axis = [self.one_of(text, *others) for _ in range(count)], self.axis(array)
        if self.chance(0.5):
            joined = f"xp.stack([{', '.join(parts)}], axis={self.one_of(axis, 0, -1)})"
        else:
            keys = ":", ":", ":1", ":0", "::-2", f"{self.argument('o', range(4))}:"
            parts = [f"{x}[{':, ' * (axis % array.ndim)}{self.one_of(*keys)}]" for x in parts]
            joined = f"xp.concatenate([{', '.join(parts)}], axis={axis})"
        ending = self.one_of(
            "", "[1:]", "[..., ::-1]", ".T", f" + {self.scalar(self.kind(joined))}"
        )
        return f"see({joined}{ending})"

    def neighbours(self):
        """Stores to the columns of a tall matrix, which share a kernel if they keep apart."""
        dtype, width = self.one_of(*self.dtypes), self.one_of(2, 3, 4, 9)
        lines = [f"{x} = new([4096 + m, {width}], '{dtype}', data, {ord(x)})" for x in "fg"]
        operators = OPERATORS[np.dtype(dtype).kind.replace("u", "i")].split()
        first = self.argument("o", range(width))
        for turn in range(self.random.randint(2, 5)):
            own, other = f"({first} + {turn}) % {width}", self.random.randrange(width)
            sources = [f"g[:, {other}]", f"f[:, {own}]", f"f[:, {other}]", f"f[::-1, {own}]"]
            sources += [f"xp.roll(f[:, {own}], 1)", f"f[xp.arange(len(f)) // 2, {other}]"]
            value = f"{self.one_of(*sources)} {self.one_of(*operators)} {self.one_of(*sources)}"
            column = self.one_of(own, own, own, other)
            lines.append(f"f[:, {column}] {self.one_of('', '', operators[0])}= old({value})")
            lines += [self.one_of(f"g = g {operators[0]} f", "g[0] = f[1]")] * self.chance(0.15)
        return "\n".join([*lines, "see(f)", "see(g)"])

    def drop(self):
        name, _ = self.pick(0)
        self.live.remove(name)
        return self.one_of(f"del {name}", f"del {name}", f"{name} + {name}\ndel {name}")

    def read(self):
        choices = self.pick(0)[0], f"{self.cut(())}.item()", f"list({self.pick()[0]}[:3])[-1]"
        return f"see({self.one_of(*choices)})"

    def loop(self):
        body = [self.one_of(self.write, self.rebind)() for _ in range(self.one_of(1, 2, 3))]
        body += [self.read()] * self.chance(0.3)
        return block(f"for turn in range({self.argument('t', (1, 2, 3, 5, 9))})", *body)

    def triangle(self):
        """A loop whose slices change length."""
        name, array = self.pick(writeable=True)
        other = self.cast(self.cut(array.shape, may_broadcast=False), array.dtype)
        total = self.converted(f"xp.sum({name}[:1] + {other}[:1], axis=0)", array.dtype)
        body = self.one_of(
            f"{name}[t:] += {other}[:-t]",
            f"{name}[:t] = old({name}[-t:] + {other}[t])",
            f"{name}[t] = old({total.replace('[:1]', '[:t]')})",
        )
        return block(f"for t in range(1, min(len({name}), 7))", body)

    def branch(self):
        test = self.cast(self.formula(1), "float32")
        return block(f"if xp.sum({test}) < {self.scalar('f')}", self.write())

    def threads(self):
        """Threads that run at once write to different places, so there is one right result."""
        name, _ = self.pick(writeable=True)
        if self.chance(0.4):
            call = "together(lambda: {}, lambda: ready({}))"
            return self.define(self.formula(), self.formula(), call=call)
        halves = [f"{name}[{key}]" for key in (":2", "2:")]
        halves = [f"{half} += {self.scalar(self.kind(name))}\nready({half})" for half in halves]
        jobs = self.one_of([self.write()], halves)
        definitions = [block(f"def job{at}()", job) for at, job in enumerate(jobs)]
        return "\n".join([*definitions, f"together({', '.join(['job0', 'job1'][: len(jobs)])})"])

    def scarce(self):
        call = f"scarce({self.argument('f', (0, 0, 1, 2, 3))}, lambda: {{}})"
        if self.chance(0.3):
            return self.define(self.formula(), call=call)
        choices = f"ready({self.pick(0)[0]})", f"ready({self.formula()})", self.into()
        return f"see({call.format(self.one_of(*choices))})"

    def mistake(self):
        name, array = self.pick()
        wrong = self.one_of(
            f"{name} + xp.ones({name}.shape[-1] + 2)",
            f"{name}[len({name})] = 1",
            f"{name}[...] = xp.ones({name}.shape[-1] + 2)",
            f"xp.sum({name} + {name}, axis={array.ndim})",
            f"xp.add({name}, 1j, out={name})",
            f"xp.broadcast_to({name}, {name}.shape)[0] = 1",
        )
        return block("with refused()", wrong)
