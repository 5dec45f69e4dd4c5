"""How graphs are scheduled. The nodes are written by hand, so no device takes part."""

import numpy as np

from portable_tensor._core.expression import Builder, identity
from portable_tensor._engine.grouping import LARGE, KernelLimits
from portable_tensor._engine.nodes import Compute, Given, Graph, Load, Overlap, Slice
from portable_tensor._engine.operations import operation_of
from portable_tensor._engine.scheduler import CopyBack, schedule
from portable_tensor._plans.reduce.recipes import Recipe

FLOAT = np.dtype(np.float32)
MATRIX, INNER, VECTOR = range(3)  # the numbers of three shapes


class Sketch:
    """Storages 0 to 99 exist beforehand. Each result gets one of its own, unless it has `into`."""

    def __init__(self):
        self.nodes, self.storages = [], 100

    def _add(self, node):
        self.nodes.append(node)
        return len(self.nodes) - 1

    def read(self, slot, is_whole=True):
        return self._add(Load(slot, is_whole))

    def scalar(self):
        return self._add(Given.SCALAR)

    def view(self, base, shape=INNER, is_mapped=True, parts=1):
        return self._add(Slice(base, shape, is_mapped, True, False, parts))

    def _compute(self, operation, operands, shape, domain, into):
        self.storages += 1
        slot = self.storages - 1 if into is None else into
        return self._add(Compute(operation, slot, shape, domain, False, operands))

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

    def schedule(self, *held, store=None, **limits):
        slots = {self.nodes[each].storage for each in held}
        is_live = tuple(slot < 100 or slot in slots for slot in range(self.storages))
        *nodes, last = self.nodes
        overlaps = (Overlap(len(nodes), *store),) if store else ()
        nodes.append(last._replace(is_store=True) if store else last)
        return schedule(Graph(tuple(nodes), is_live, overlaps), KernelLimits(**limits))

    def kernels(self, *held, **keywords):
        kernels = self.schedule(*held, **keywords).kernels
        return [" ".join(each.name for each in kernel.operations) for kernel in kernels]


def test_a_chain_is_one_kernel_and_what_is_dead_is_left_out():
    graph = Sketch()
    product = graph.apply("multiply", graph.read(0), graph.scalar())
    graph.apply("sin", product)
    result = graph.apply("add", product, graph.read(1))
    assert graph.kernels(result) == ["multiply add"]
    assert graph.kernels(result, steps=0) == ["multiply", "add"]
    assert graph.kernels() == []


def test_results_of_one_shape_share_a_kernel():
    graph = Sketch()
    shared = graph.apply("exp", graph.read(0))
    first, second = graph.apply("sin", shared), graph.apply("cos", shared)
    other = graph.apply("negative", graph.read(1), shape=VECTOR)
    assert sorted(graph.kernels(first, second, other)) == ["exp sin cos", "negative"]


def test_a_stencil_goes_into_its_store_unless_it_reads_what_that_writes():
    graph = Sketch()
    total = graph.stencil(lambda: graph.read(0, is_whole=False), INNER)
    graph.apply("multiply", total, graph.scalar(), shape=INNER, into=1)
    assert graph.kernels(store=((), ())) == ["add add add add multiply"]
    graph.nodes[-1] = graph.nodes[-1]._replace(storage=0)
    assert graph.kernels(store=((0,), ())) == ["add add add add", "multiply"]
    reads = tuple(n for n, x in enumerate(graph.nodes) if isinstance(x, Load))
    assert len(graph.kernels(store=(reads[:1], reads[1:]))) == 1


def test_a_view_passes_to_the_inputs_but_no_stencil_goes_into_a_stencil():
    graph = Sketch()
    scaled = graph.apply("multiply", graph.read(0), graph.scalar())
    inner = graph.stencil(lambda: graph.view(scaled), INNER)
    assert len(graph.kernels(inner)) == 1
    outer = graph.stencil(lambda: graph.view(inner, VECTOR), VECTOR)
    assert graph.kernels(outer) == ["multiply add add add add", "add add add add"]
    flat = graph.apply("negative", graph.view(scaled, VECTOR, is_mapped=False), shape=VECTOR)
    assert graph.kernels(flat) == ["multiply", "negative"]


def test_a_reduction_takes_the_work_before_it_and_an_exact_epilogue():
    graph = Sketch()
    total = graph.sum(graph.apply("exp", graph.read(0)))
    scaled = graph.apply("divide", total, graph.read(1), shape=VECTOR)
    assert graph.kernels(scaled) == graph.kernels(scaled, total) == ["exp sum divide"]
    assert graph.kernels(scaled, unfused_reductions=frozenset({total})) == ["exp", "sum divide"]
    assert graph.kernels(graph.apply("log", total, shape=VECTOR)) == ["exp sum", "log"]


def test_costly_work_is_not_repeated_by_a_broadcast():
    for name, count in (("negative", 1), ("exp", 2)):
        graph = Sketch()
        row = graph.apply(name, graph.read(0), shape=VECTOR)
        assert len(graph.kernels(graph.apply("add", row, graph.read(1)))) == count


def test_columns_of_a_result_do_not_repeat_its_work():
    for parts, expected in ((3, ["exp add add"]), (2, ["exp", "add add"])):
        graph = Sketch()
        powers = graph.apply("exp", graph.read(0))
        first, second, third = (graph.view(powers, VECTOR, parts=parts) for _ in range(3))
        total = graph.apply("add", first, second, shape=VECTOR)
        assert graph.kernels(graph.apply("add", total, third, shape=VECTOR)) == expected


def test_a_broadcast_of_small_operands_is_computed_again_for_each_reduction():
    for broadcast, expected in (((0, 1), ["add sum"] * 3), ((), ["add", "sum", "sum", "sum"])):
        graph = Sketch()
        scores = graph.apply("add", graph.read(0), graph.read(1))
        graph.nodes[scores] = graph.nodes[scores]._replace(broadcast=broadcast)
        assert graph.kernels(*(graph.sum(scores) for _ in range(3))) == expected


def test_kernels_that_share_rows_are_offered_as_stages():
    graph = Sketch()
    x = graph.read(0)
    powers = graph.apply("exp", graph.apply("subtract", x, graph.sum(x)))
    result = graph.apply("divide", powers, graph.sum(powers))
    assert graph.schedule(result).chains == (range(3),)
    assert graph.schedule(result, steps=0).chains == ()
    graph = Sketch()
    assert graph.schedule(graph.sum(graph.read(0)), graph.sum(graph.read(1))).chains == ()


def test_a_long_chain_of_copies_is_cut():
    graph = Sketch()
    copy, result = operation_of("copy", identity([FLOAT])), graph.read(0)
    for _ in range(2000):
        result = graph._compute(copy, (result,), MATRIX, MATRIX, None)
    assert len(graph.kernels(result, steps=LARGE.steps)) == 6


def test_long_chains_are_cut_at_the_limits():
    graph = Sketch()
    total = graph.read(0)
    for slot in range(1, 100):
        total = graph.apply("add", total, graph.read(slot))
    by_tensors, by_steps = (
        graph.schedule(total, tensors=12).tasks,
        graph.schedule(total, steps=10).tasks,
    )
    assert (
        max(len(task.tensors) + len(task.outputs) for task in by_tensors) <= 12
        and len(by_tensors) <= 12
    )
    assert max(len(task.operations) for task in by_steps) < 10 and len(by_steps) <= 12


def test_an_update_is_made_in_place_unless_the_old_values_are_still_needed():
    graph = Sketch()
    graph.apply("add", graph.read(0), graph.scalar(), into=0)
    assert not graph.schedule().temporaries
    graph = Sketch()
    turned = graph.apply("negative", graph.read(0, is_whole=False))
    updated = graph.apply("add", graph.read(0), turned, into=0)
    assert graph.schedule().tasks[1:] == (CopyBack(updated),)
