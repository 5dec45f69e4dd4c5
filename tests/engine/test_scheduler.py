"""How tapes are cut. The rows are written by hand, so no device takes part."""

import numpy as np

from portable_tensor._core.expression import Builder, identity
from portable_tensor._engine.grouping import Limits
from portable_tensor._engine.rows import (
    READ,
    SCALAR,
    VIEW,
    Computed,
    Given,
    Read,
    Reread,
    Store,
    operation_of,
)
from portable_tensor._engine.scheduler import schedule
from portable_tensor._plans.reduce.recipes import Recipe

FLOAT = np.dtype(np.float32)
MATRIX, INNER, VECTOR = range(3)  # the numbers of three shapes


class Sketch:
    """Storages 0 to 99 exist beforehand. Each result gets one of its own, unless it has `into`."""

    def __init__(self):
        self.rows, self.storages = [], 100

    def _add(self, row):
        self.rows.append(row)
        return len(self.rows) - 1

    def read(self, slot, is_whole=True):
        return self._add(Read(READ, slot, is_whole))

    def scalar(self):
        return self._add(Given(SCALAR))

    def view(self, base, shape=INNER, is_mapped=True):
        return self._add(Reread(VIEW, base, shape, is_mapped, True, False))

    def _compute(self, operation, operands, shape, domain, into):
        self.storages += 1
        slot = self.storages - 1 if into is None else into
        return self._add(Computed(operation, slot, shape, domain, False, operands))

    def apply(self, name, *operands, shape=MATRIX, into=None):
        build = Builder([FLOAT] * len(operands))
        operation = operation_of(name, build.finish(build.apply(name, *build.arguments)))
        return self._compute(operation, operands, shape, shape, into)

    def sum(self, operand):
        plain = identity([FLOAT])
        operation = operation_of("sum", plain, (), Recipe("sum", plain, plain), (1,))
        return self._compute(operation, (operand,), VECTOR, MATRIX, None)

    def stencil(self, read, shape):
        total = read()
        for _ in range(4):
            total = self.apply("add", total, read(), shape=shape)
        return total

    def cut(self, *held, store=None, **limits):
        slots = {self.rows[each].slot for each in held}
        is_held = [slot < 100 or slot in slots for slot in range(self.storages)]
        return schedule(self.rows, is_held, store, Limits(**limits))

    def kernels(self, *held, **keywords):
        tasks = self.cut(*held, **keywords).tasks
        return [" ".join(each.name for each in task.kernel.operations) for task in tasks]


def test_a_chain_is_one_kernel_and_what_nobody_holds_is_left_out():
    tape = Sketch()
    product = tape.apply("multiply", tape.read(0), tape.scalar())
    tape.apply("sin", product)
    result = tape.apply("add", product, tape.read(1))
    assert tape.kernels(result) == ["multiply add"]
    assert tape.kernels(result, steps=0) == ["multiply", "add"]
    assert tape.kernels() == []


def test_results_of_one_shape_share_a_kernel():
    tape = Sketch()
    shared = tape.apply("exp", tape.read(0))
    first, second = tape.apply("sin", shared), tape.apply("cos", shared)
    other = tape.apply("negative", tape.read(1), shape=VECTOR)
    assert sorted(tape.kernels(first, second, other)) == ["exp sin cos", "negative"]


def test_a_stencil_goes_into_its_store_unless_it_reads_what_that_writes():
    tape = Sketch()
    total = tape.stencil(lambda: tape.read(0, is_whole=False), INNER)
    tape.apply("multiply", total, tape.scalar(), shape=INNER, into=1)
    assert tape.kernels(store=Store((), ())) == ["add add add add multiply"]
    tape.rows[-1] = tape.rows[-1]._replace(slot=0)
    assert tape.kernels(store=Store((0,), ())) == ["add add add add", "multiply"]
    reads = tuple(n for n, row in enumerate(tape.rows) if row.kind == READ)
    assert len(tape.kernels(store=Store(reads[:1], reads[1:]))) == 1


def test_a_view_passes_to_the_inputs_but_no_stencil_goes_into_a_stencil():
    tape = Sketch()
    scaled = tape.apply("multiply", tape.read(0), tape.scalar())
    inner = tape.stencil(lambda: tape.view(scaled), INNER)
    assert len(tape.kernels(inner)) == 1
    outer = tape.stencil(lambda: tape.view(inner, VECTOR), VECTOR)
    assert tape.kernels(outer) == ["multiply add add add add", "add add add add"]
    flat = tape.apply("negative", tape.view(scaled, VECTOR, is_mapped=False), shape=VECTOR)
    assert tape.kernels(flat) == ["multiply", "negative"]


def test_a_reduction_takes_the_work_before_it_and_an_exact_tail():
    tape = Sketch()
    total = tape.sum(tape.apply("exp", tape.read(0)))
    scaled = tape.apply("divide", total, tape.read(1), shape=VECTOR)
    assert tape.kernels(scaled) == tape.kernels(scaled, total) == ["exp sum divide"]
    assert tape.kernels(scaled, lone_reductions=frozenset({total})) == ["exp", "sum divide"]
    assert tape.kernels(tape.apply("log", total, shape=VECTOR)) == ["exp sum", "log"]


def test_costly_work_is_not_repeated_by_a_broadcast():
    for name, count in (("negative", 1), ("exp", 2)):
        tape = Sketch()
        row = tape.apply(name, tape.read(0), shape=VECTOR)
        assert len(tape.kernels(tape.apply("add", row, tape.read(1)))) == count


def test_long_chains_are_cut_at_the_limits():
    tape = Sketch()
    total = tape.read(0)
    for slot in range(1, 100):
        total = tape.apply("add", total, tape.read(slot))
    by_tensors, by_steps = tape.cut(total, tensors=12).tasks, tape.cut(total, steps=10).tasks
    assert max(len(task.buffers) for task in by_tensors) <= 12 and len(by_tensors) <= 12
    assert max(len(task.kernel.operations) for task in by_steps) < 10 and len(by_steps) <= 12


def test_an_update_keeps_its_buffer_unless_the_old_values_are_still_needed():
    tape = Sketch()
    tape.apply("add", tape.read(0), tape.scalar(), into=0)
    assert tape.cut().results == ((0, 0),)
    tape = Sketch()
    turned = tape.apply("negative", tape.read(0, is_whole=False))
    tape.apply("add", tape.read(0), turned, into=0)
    ((slot, buffer),) = tape.cut().results
    assert slot == 0 and buffer >= tape.storages
