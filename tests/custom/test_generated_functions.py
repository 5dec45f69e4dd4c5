"""Seeded, ordinary Python functions do the same with `pt.jit` as without it.

Each function is put together from the statements below. It runs in two equal worlds, several times,
with changes to the worlds in between. Most statements compute the number `k`, and the tensor work
has few forms, so that few kernels are compiled. Half of the functions have their statements in a
loop, where units replay them. For a long run, set JIT_FUNCTIONS=20000.
"""

import collections
import contextlib
import io
import linecache
import os
import random
import textwrap
import traceback
import warnings

import numpy as np

import portable_tensor as pt
from portable_tensor._custom import recorded_call
from portable_tensor._engine import sequences

COUNT, FIRST = int(os.environ.get("JIT_FUNCTIONS", 120)), int(os.environ.get("JIT_FIRST", 0))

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

def push(into, at, by=1.0):
    into[at] = into[at + 1] * by
    by *= 2
    return by

class Stepper(Base):
    def __init__(self):
        self.gain, self.__steps, self.u = 1, 0, tensor(1, 2, 3, 4)
    def step(self, by):
        self.__steps += 1
        self.u[1:] += by
        return super().scale() + self.__steps

def scaled(row, count):
    for at in range(count):
        row[1:] += at
        yield at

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
batches.queue.extend(range(999))
parser["run"] = {"rate": "1"}
os.environ["JIT_TEST"] = "1"
weights, places = tensor(1, 1, 2, 2), pt.asarray([0, 1])
walls = pt.asarray([True, False, True, False])
line, grid = tensor(*range(100)), tensor(*range(400)).reshape(100, 4)
counts, stepper = pt.asarray(np.zeros(4, np.int32)), Stepper()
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
while -9 < k < 9: k += 4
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

# These stand in a loop whose variable is `i`, and in which `t` is a float and `j` an integer.
TURNS = """
t += 0.25
t = math.sin(t) + i
t = -t if i % 5 == 0 else t
t = np.float32(t) * 0.5
t = 1 / (i - 40)
j += 1
j = (j + 7) % 90
j, t = j + 1, t + 1
j = min(i, 20)
line[i] = t
line[j] = i
line[i] += 1
line[-1 - i] = k
line[i] = line[i - 1]
line[i] = line[0]
line[i] = line[j]
line[i + 40] = 1
line[line > 50] = line[line > 50] - 1
line[line > t] = line[line > t] * 0.5
line[i] = weights[walls].sum()
walls[i % 4] = i % 3 > 0
line[i : i + 4] = x
line[:i] = t
line[i:] = 0
line[i : i + 8 : 2] = x
line[j : i + 70] = 2
grid[i] = x * t
grid[i] = grid[i + 1]
grid[i] = grid[8]
grid[i] = grid[j]
grid[i, 1:] = grid[i, :-1]
grid[..., i % 4][:4] = x
grid[None, i][0] = x
grid[(i, 0), :] = t
grid[i][j % 4] = t
grid[i, 0], line[i] = pair = t, j
row = grid[i]; row[1:] += t
row = grid[i]
x[...] = row
grid[i] = row
grid[:, 1:] = grid[:, :-1]
x[1:] += t
x[1:] = x[1:] * i
x[1:] = x[:-1] > t
x[1:] = pt.ones(3, pt.float32) ** (i % 3)
x[1:] += items[i % 2]
k += pt.shares_memory(grid[i], grid[8])
k += isinstance(t, float) + len(f"{i}{t}") + (type(j) is int)
k += sum(i for _ in range(2))
counts[1:] = j * 2**26
line[:4] = line[counts + i * 2]
line[:4] = line[pt.zeros(4, pt.int32) + i * 2]
spare = x * t; x[1:] = spare[:-1]
row, x = x, row
t = push(line, i, 0.5)
k += stepper.step(t)
k += sum(scaled(x, 5))
log.append(line[i])
for at in range(3): line[i + at] = t
for at in range(i % 3): x[1:] += at
for i in range(2): x[1:] += i
if i % 2: row = x[::-1]
if i == 30: late = x * 2
if i > 33: x[...] = late
if i == 37: break
if i % 7 == 0: continue
if i == 50: return x, i
if line[i] > 20: x[1:] += t
while 0 <= x[1] < i: x[1:] += 16
assert i != 45, i
del row; row = x
with pt.options(max_groups=None): line[i] = t
try: row = x * 2; x[:2] = x[places]; t += 1\\nexcept IndexError: k += t
try: t += 1; line[i * 2] = t; j += 1\\nexcept IndexError: k += 1\\nfinally: x[1:] += j
def bump():\\n    nonlocal t\\n    t += 1\\n    x[1:] += t\\nbump()
later = lambda: (i, j)
x[1:] += (lambda z=j: z)()
class Local:\\n    by = i\\nx[1:] += Local.by
x[...] = device_random.random(4, pt.float32)
x[...] = pt.random.default_rng(3).random(4, pt.float32)
x[...] = seeded.random(4, pt.float32)
"""
LOOPS = ["for i in range(7):", "for i in range(70):", "for i in range(66, 0, -1):"]
LOOPS += ["for i in range(70):", "for i in range(0, 130, 2):", "for i in [*range(12)]:"]
LOOPS += ["for i in terms(9):", "while (i := (turn := turn + 1)) < 12:", "for i in np.arange(9):"]
AROUND = ["{}", "{}", "{}", "with Quiet():\n{}", "for _ in range(2):\n{}", "print(n)\nif n:\n{}"]
AROUND += [
    "try:\n{}\nexcept (IndexError, ZeroDivisionError, NameError) as error: k += len(str(error))"
]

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
walls[1] = number % 2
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
    """(x, line, grid, counts, stepper.u, weights, model.weights, model.last, items, model.log,
    array.tobytes(), other.tobytes(), log, repr((number, flag, lazy, items, table, members, memo,
    ring, groups, ordered, tally, raw,
    model.calls, model.phase, model.log, Base.shared, text.tell(), settings.level, vars(helper),
    peek(), batches.qsize(), ticks)), total.cache_info().currsize and total())""",
    "watched",
    "eval",
)
CONSTANTS = (int, float, str, bytes, np.generic, np.dtype, type(None))


def compiled(text, name):
    """As if from a file, so that `pt.jit` finds the source."""
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    return compile(text, name, "exec")


DEFINED, MADE = compiled(DEFINITIONS, "definitions"), compiled(WORLD, "world")


def lines(text):
    return [line.replace("\\n", "\n") for line in text.strip().split("\n")]


STEADY, SUBTLE, UNSTEADY, TURNS, RESULTS, CHANGES = map(
    lines, (STEADY, SUBTLE, UNSTEADY, TURNS, RESULTS, CHANGES)
)


def in_a_loop(body, choose):
    body = choose.sample(body, min(len(body), choose.choice([0, 0, 0, 1, 2])))
    # The first of them are the likeliest to settle.
    body += choose.sample(TURNS[: choose.choice([16, 42, None, None])], choose.randint(1, 4))
    choose.shuffle(body)
    loop = f"{choose.choice(LOOPS)}\n{textwrap.indent(chr(10).join(body), '    ')}"
    around = choose.choice(AROUND)
    loop = loop if around == "{}" else around.format(textwrap.indent(loop, "    "))
    start = "turn, i, j, t, row, later = 0, 0, 3, 0.5, grid[2], int"
    seeded = ["seeded = pt.random.default_rng(n == 1)"] * ("seeded" in loop)
    return [
        start,
        *seeded,
        loop,
        "log.append((i, j, t, row, later()))" if choose.random() < 0.5 else "k += j + t",
    ]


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
    body = in_a_loop(body, choose) if seed % 2 else body
    body += [f"y = {choose.choice(['x', 'weights', 'model.weights'])} * float(k)"]
    body = ["global number, flag, lazy, items, model, array, weights", "k = n", *body]
    text = "\n".join([*body, f"return {choose.choice(RESULTS)}"])
    calls, n, operand = [], 1, choose.choice(OPERANDS)
    for _ in range(3 if seed % 2 else 6):
        n = choose.choice([1, 2, 3, 1.0, True]) if choose.random() < 0.15 else n
        operand = choose.choice(OPERANDS) if choose.random() < 0.3 else operand
        changes = choose.sample(CHANGES, choose.choice([0, 0, 1, 6]))
        calls.append("\n".join([*changes, f"x, n = {operand}, {n}"]))
    return f"def function(x, n):\n{textwrap.indent(text, '    ')}", calls


def described(value, seen):
    """The value as plain data. `seen` has all objects so far, so that identities count too."""
    if isinstance(value, CONSTANTS):
        return type(value), repr(value)
    if isinstance(value, tuple):
        return type(value).__name__, [described(each, seen) for each in value]
    number = seen.setdefault(id(value), (len(seen), value))[0]
    if isinstance(value, pt.Tensor | np.ndarray):
        return (
            number,
            value.tolist() if value.dtype == object else np.asarray(value).tobytes(),
            value.shape,
            value.flags.writeable,
            value.base is None,
        )
    if isinstance(value, dict):
        return number, [described(each, seen) for each in value.items()]
    is_iterable = isinstance(value, list) or hasattr(value, "__next__")
    return number, type(value).__name__, is_iterable and [described(x, seen) for x in value]


def history(source, calls, decorate):
    world, seen, outcomes = {"__name__": "world", "decorate": decorate}, {}, []
    for code in (DEFINED, MADE, compiled(source, "generated")):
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
                frames = traceback.extract_tb(error.__traceback__)
                own = [x.lineno for x in frames if x.filename in ("generated", "definitions")]
                result = type(error).__name__, str(error), own[-1:]
        said = [str(each.message) for each in given if "pt.jit" not in str(each.message)]
        outcomes.append((described((result, eval(WATCHED, world)), seen), said, printed.getvalue()))
    return outcomes


def test_results_effects_and_exceptions_are_the_same(replays, monkeypatch):
    monkeypatch.setenv("JIT_TEST", "1")
    # Most of the time would go into compiling a kernel for each combination of statements.
    monkeypatch.setattr(recorded_call, "fuse", lambda function: function)
    monkeypatch.setattr(recorded_call, "_MEGAKERNEL_THRESHOLD", float("inf"))
    monkeypatch.setattr(sequences, "MEGAKERNEL_THRESHOLD", float("inf"))
    counts = collections.Counter()
    for seed in range(FIRST, FIRST + COUNT):
        source, calls = generated(seed)
        replays.clear()
        plain, jitted = (history(source, calls, each) for each in (lambda x: x, pt.jit))
        for number, pair in enumerate(zip(plain, jitted)):
            assert pair[0] == pair[1], f"seed {seed}:\n{source}\n{calls[: number + 1]}"
        counts.update({type(each).__name__ for each in replays})
        counts["changing"] += any(getattr(each, "changing", ()) for each in replays)
    print(f"Of {COUNT} functions, so many had each kind of replay: {counts}")
    assert min(counts["_Jitted"], counts["Unit"], counts["changing"]) > COUNT / 8
    assert counts["Turns"] > COUNT / 60


def test_every_steady_statement_is_replayed(replays, monkeypatch):
    monkeypatch.setenv("JIT_TEST", "1")
    for statement in STEADY:
        body = textwrap.indent(f"global lazy\nk = n\n{statement}\nreturn x * float(k)", "    ")
        replays.clear()
        history(f"def function(x, n):\n{body}", ["x, n = tensor(1, 2, 3, 4), 1"] * 3, pt.jit)
        assert replays, statement
