"""Seeded, ordinary Python functions do the same with `pt.jit` as without it.

Each function is put together from the statements below. It runs in two equal worlds, several times,
with changes to the worlds in between. Most statements compute the number `k`, and the tensor work
has few forms, so that few kernels are compiled. For a long run, set JIT_FUNCTIONS=20000.
"""

import contextlib
import io
import os
import random
import textwrap
import warnings

import numpy as np

import portable_tensor as pt

COUNT = int(os.environ.get("JIT_FUNCTIONS", 300))

DEFINITIONS = """
import collections, configparser, contextlib, copy, dataclasses, enum, functools, heapq, io
import itertools, logging, math, operator, os, queue, random, types, warnings
import numpy as np
import portable_tensor as pt

def tensor(*values):
    return pt.asarray(np.float32(values))

class Mode(enum.Enum):
    SLOW = 1
    FAST = 2

Pair = collections.namedtuple("Pair", "low high")

@dataclasses.dataclass
class Config:
    rate: float = 0.5
    mode: Mode = Mode.SLOW

class Base:
    shared = 2
    def scale(self):
        return self.gain * self.shared

class Model(Base):
    def __init__(self):
        self.gain, self.calls, self.phase, self.log = random.Random(1).randint(2, 2), 0, "idle", []
        self.weights, self.spare, self.last = tensor(1, 2, 3, 4), tensor(4, 3, 2, 1), None
    def scale(self):
        return super().scale() + 1
    def __call__(self, k):
        return k + self.gain
    def __getitem__(self, at):
        return self.gain + at
    def __iadd__(self, k):
        self.calls += 1
        return self
    @property
    def double(self):
        return 2 * self.gain
    @property
    def ticket(self):
        self.calls += 1
        return self.calls
    @functools.cached_property
    def cached(self):
        return self.gain + 10
    def save(self):
        print(self.gain)

class Slotted:
    __slots__ = ("value",)
    def __repr__(self):
        return "s" * self.value

class Quiet:
    def __enter__(self):
        return self
    def __exit__(self, *error):
        return True

class Counting(dict):
    def __missing__(self, key):
        model.calls += 1
        return model.calls

def make_counter():
    count = 0
    def advance():
        nonlocal count
        count += 1
        return count
    return advance, lambda: count

def helper(k, extra=1, *, more=2):
    return k + extra + more + number

def remembering(k, seen=[]):
    seen.append(k)
    return len(seen)

def terms(count):
    for at in range(count):
        yield at * number

@functools.cache
def total():
    return tensor(0, 0, 0, 0)
"""

WORLD = """
number, flag, lazy = 3, False, None
items, table, members, memo, log = [1, 2, 3], {"a": 1, "b": 2}, {1, 2}, {}, []
nested = {"layers": [{"gain": 2}], "pair": Pair(1, [2])}
ring, groups = collections.deque([1, 2], 3), collections.defaultdict(int)
ordered, tally = collections.OrderedDict(a=1, b=2), collections.Counter()
model, config, slotted, space = Model(), Config(), Slotted(), types.SimpleNamespace(shift=1)
slotted.value, counting = 2, Counting()
array, other = np.arange(4.0), np.arange(4.0)
raw, text = bytearray(b"ab"), io.StringIO("123456789" * 20)
settings = types.ModuleType("settings")
settings.level = 1
advance, peek = make_counter()
partial, bound, fetch = functools.partial(helper, extra=5), model.scale, table.get
ticks, stream = itertools.count(), (n * n for n in range(999))
host_random, numpy_random = random.Random(0), np.random.default_rng(0)
device_random = pt.random.default_rng(0)
batches, parser = queue.Queue(), configparser.ConfigParser()
batches.queue.extend(range(99))
parser["run"] = {"rate": "1"}
os.environ["JIT_TEST"] = "1"
weights, places = tensor(1, 1, 2, 2), pt.asarray([0, 1])
inner = decorate(lambda k: k * number)
inner.calls = 0
"""

STEADY = """
k += number
k += sum(items) + len(log)
k += table["a"] + table.get("c", 0)
k += sum(value for key, value in sorted(table.items()) if key != "z")
k += max(members) + (3 in members)
k += nested["layers"][0]["gain"] + nested["pair"].high[0]
k += ring[-1] + len(groups) + next(iter(ordered.values()))
k += model.scale() + model.double
k = model(k) + model[1]
k += model.cached
k += config.rate + (config.mode is Mode.FAST) + config.mode.value
k += Config(2.0).rate + (config == Config())
k += Pair(1, number)._replace(low=n).low
k += slotted.value + space.shift + settings.level
k += len(f"{slotted}{n:03}") + len("%s" % (config,))
k += len("{}{:.2f}".format(slotted, n))
k += float(array.sum() + np.sqrt(other[1]))
k += math.hypot(n, 4) + operator.mul(n, 2) + functools.reduce(max, items)
k = helper(k, more=n) + partial(1) + bound() + fetch("b")
k += sum(terms(3)) + sum(itertools.accumulate(items)) + peek()
k += inner(n)
k += (lambda z, *rest, **named: z + len(rest) + len(named))(*items, **table)
k += (x is weights) + (model.last is x) + (array is other)
k += isinstance(n, float) + x.ndim + len(x)
k += 12 // (n - 2)
k += table["c"] if flag else 0
own = [k]; own.append(n); own.sort(); k += own[0]
own = {at: at * n for at in range(3)}; del own[0]; k += sum(own.values())
own = np.zeros(2); own += n; k += own[1]
if n == 3: raise ValueError(f"n is {n}")
assert number != 5, "five"
while k < 9: k += 4
with pt.options(max_groups=None), x.device: k += 1
import math as maths; k += maths.floor(k / 2)
match items: \\n    case [first, *_]: k += first
k += memo.setdefault(n, number)
if lazy is None: lazy = number\\nk += lazy
x += 1
weights[...] = x
picked = x[places]
weights[...] = device_random.random(4, pt.float32)
"""

# Each of these changes nothing on some calls, or changes something and puts it back.
SUBTLE = """
flag = True
number = 3
table["a"] = 1
members.add(2)
model.last = x
model.log = []
items = list(items)
model.weights, model.spare = model.spare, model.weights
array[0] = 0
array[:] = other
old = array[1]; array[1] = 9; k += other[1]; array[1] = old
items.append(n); k += len(items); items.pop()
model.phase = "busy"; picked = x[places]; model.phase = "idle"
log.append(0); picked = x[places]; log.pop()
k += groups[n]
ordered.move_to_end("a")
ring.append(2)
Base.shared = 2
settings.level = 1
helper.mark = n
x.shape = (4,)
weights.setflags(write=n != 3)
k += 0 if x.base is None else x.base.size
k += x.flags.owndata
k += 0 if other.base is None else other.base.sum()
k += min(1, np.float64(1) / (n - 1))
k += np.complex64(n).astype(float)
"""

UNSTEADY = """
number += 1
log.append(k)
table["a"] += 1
model.calls += 1
inner.calls += 1; k += inner.calls
model += 1
k += model.ticket
k += counting["missing"]
k += advance()
k += remembering(n)
tally.update("a")
array += 1
np.add(other, 1, out=other)
raw[0] += 1; k += raw[0]
heapq.heappush(items, n)
weights = weights.copy()
k += next(ticks)
k += next(stream)
k += host_random.random()
k += numpy_random.random()
k += batches.get()
k += parser.getint("run", "rate")
k += int(os.environ["JIT_TEST"])
k += int(text.read(1))
k += getattr(model, "ga" + "in")
k += vars(space)["shift"] + model.__dict__["gain"]
k += globals()["number"] + eval("items[0]")
k += copy.copy(model).gain
k += float("{0.gain}".format(model))
setattr(model, "calls", n)
print(k)
model.save()
warnings.warn("careful")
total()[...] += 1
k += x[0].item()
if x[1] > 2: k += 1
try: picked = x[places]\\nexcept IndexError: k += 100
try: picked = x[places]\\nfinally: log.clear()
with contextlib.suppress(IndexError): picked = x[places]; k += 1
with Quiet(): picked = x[places]; k += 1
"""

RESULTS = """
y
y
y, k
[y, y, x]
{"y": y, "items": items, "model": model}
(own := [y]), own, Pair(y[1:], x[:2])
y[1:], y, weights
y, config.mode, f"{k}", np.float32(k), x.dtype
y, array
y, np.full(2, k)
y, Config(k)
(each for each in [y])
"""

CHANGES = """
number += 1
flag = not flag
lazy = None
items.append(4)
items = [5, 6]
log.append(1)
table["a"] += 1
table["c"] = 7
members ^= {2, 3}
nested["layers"][0]["gain"] += 1; nested["pair"].high[0] += 1
ring.append(5); ordered.move_to_end("b"); groups.clear(); memo.clear()
model.gain += 1
model.last = None
model.log.append(1)
model = Model()
Base.shared += 1
Model.double = property(lambda self: 7)
model.scale = lambda: 9
config.rate *= 2; config.mode = Mode.FAST
slotted.value += 1; space.shift += 1; settings.level += 1
array += 1
other = array[:]
other = np.arange(8.0)[:4]
other = array
helper.__defaults__ = (4,)
helper = lambda k, **named: -k
advance()
parser["run"]["rate"] = "8"; os.environ["JIT_TEST"] = "6"
weights = tensor(5, 6, 7, 8)
places[0] = 9
places[0] = 9
places[0] = 2
device_random = pt.random.default_rng(1)
"""

OPERANDS = ["tensor(1, 2, 3, 4)", "tensor(8, 7, 6, 5)", "weights", "weights[...]", "model.weights"]
OPERANDS += ["tensor(*range(8))[:4]", "tensor(*range(12))[:4]"]
WATCHED = compile(
    """(x, weights, model.weights, model.last, items, model.log, array.tobytes(), other.tobytes(),
    repr((number, flag, lazy, items, table, members, memo, log, ring, groups, ordered, tally, raw,
    model.calls, model.phase, model.log, Base.shared, text.tell(), settings.level, vars(helper),
    peek(), batches.qsize(), ticks)), total.cache_info().currsize and total())""",
    "watched",
    "eval",
)
CONSTANTS = (int, float, str, bytes, np.generic, np.dtype, type(None))
DEFINED, MADE = compile(DEFINITIONS, "definitions", "exec"), compile(WORLD, "world", "exec")


def lines(text):
    return [line.replace("\\n", "\n") for line in text.strip().split("\n")]


STEADY, SUBTLE, UNSTEADY, RESULTS, CHANGES = map(
    lines, (STEADY, SUBTLE, UNSTEADY, RESULTS, CHANGES)
)


def generated(seed):
    """A function's source, and for each call the change before it and its arguments."""
    choose = random.Random(seed)
    pools = [STEADY] * choose.randint(1, 4) + choose.choice(
        [[], [], [SUBTLE], [SUBTLE], [UNSTEADY]]
    )
    choose.shuffle(pools)
    body = []
    for statement in map(choose.choice, pools):
        is_python = not any(word in statement for word in ("x +=", "[...]", "lazy"))
        block = choose.choice(["", "", "", "if n > 1:", "if not flag:", "for _ in range(2):"])
        is_nested = block and is_python
        body.append(f"{block}\n{textwrap.indent(statement, '    ')}" if is_nested else statement)
    body += [f"y = {choose.choice(['x', 'weights', 'model.weights'])} * float(k)"]
    body = ["global number, flag, lazy, items, model, array, weights", "k = n", *body]
    text = "\n".join([*body, f"return {choose.choice(RESULTS)}"])
    calls, n, operand = [], 1, choose.choice(OPERANDS)
    for _ in range(6):
        n = choose.choice([1, 2, 3, 1.0, True]) if choose.random() < 0.15 else n
        operand = choose.choice(OPERANDS) if choose.random() < 0.3 else operand
        changes = choose.sample(CHANGES, choose.choice([0, 0, 1, 6]))
        calls.append("\n".join([*changes, f"x, n = {operand}, {n}"]))
    return f"def function(x, n):\n{textwrap.indent(text, '    ')}", calls


def described(value, seen):
    """The value as plain data. `seen` has all objects so far, so that identities count too."""
    if isinstance(value, CONSTANTS):
        return type(value), value
    if isinstance(value, tuple):
        return type(value).__name__, [described(each, seen) for each in value]
    number = seen.setdefault(id(value), (len(seen), value))[0]
    if isinstance(value, pt.Tensor | np.ndarray):
        return number, value.tolist(), value.flags.writeable, value.base is None
    if isinstance(value, dict):
        return number, [described(each, seen) for each in value.items()]
    is_iterable = isinstance(value, list) or hasattr(value, "__next__")
    return number, type(value).__name__, is_iterable and [described(x, seen) for x in value]


def history(source, calls, decorate):
    world, seen, outcomes = {"__name__": "world", "decorate": decorate}, {}, []
    for code in (DEFINED, MADE, compile(source, "generated", "exec")):
        exec(code, world)
    function = decorate(world["function"])
    for call in calls:
        exec(call, world)
        with (
            warnings.catch_warnings(record=True) as given,
            contextlib.redirect_stdout(io.StringIO()) as printed,
        ):
            warnings.simplefilter("always")
            try:
                result = function(world["x"], world["n"])
            except Exception as error:
                result = type(error).__name__, str(error)
        said = [str(each.message) for each in given if "pt.jit" not in str(each.message)]
        outcomes.append((described((result, eval(WATCHED, world)), seen), said, printed.getvalue()))
    return outcomes


def test_results_effects_and_exceptions_are_the_same(replays, monkeypatch):
    monkeypatch.setenv("JIT_TEST", "1")
    replayed = 0
    for seed in range(COUNT):
        source, calls = generated(seed)
        before = len(replays)
        plain, jitted = (history(source, calls, each) for each in (lambda x: x, pt.jit))
        for number, pair in enumerate(zip(plain, jitted)):
            assert pair[0] == pair[1], f"seed {seed}:\n{source}\n{calls[: number + 1]}"
        replayed += len(replays) > before
    print(f"{replayed} of {COUNT} functions were replayed, in {len(replays)} of {6 * COUNT} calls")
    assert replayed > COUNT / 3


def test_every_steady_statement_is_replayed(replays, monkeypatch):
    monkeypatch.setenv("JIT_TEST", "1")
    for statement in STEADY:
        body = textwrap.indent(f"global lazy\nk = n\n{statement}\nreturn x * float(k)", "    ")
        replays.clear()
        history(f"def function(x, n):\n{body}", ["x, n = tensor(1, 2, 3, 4), 1"] * 3, pt.jit)
        assert replays, statement
