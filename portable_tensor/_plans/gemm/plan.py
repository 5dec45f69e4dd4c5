"""Plans matrix products: picks the kernel, and sums the parts of a split depth."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..._core import Axis, Builder, Expression, dtypes, identity, loops
from ..._core.layout import WIDEST_ACCESS, Layout, dense_layout
from ..._runtime.instructions import Plan, input_place
from ..._runtime.programs.program import Program
from ..common import Device, DType, Options, Scratch, Work, cached_plan, element_strides
from ..reduce.plan import plan_reduce
from ..reduce.recipes import Recipe, Reduction, accumulator_for
from . import packed, tile_choice, tiled
from .product import GENERAL, OUT, A, B, Product, Structure

# Matrices up to this size would leave most of a tile empty.
_MOST_DIRECT_OUTPUTS = 64
_MOST_DIRECT_DEPTH = 64
_LEAST_STACKED = 32


class Scaling(NamedTuple):
    """out = alpha * (a @ b) + beta * out, in `dtype`. Without beta, `out` is never read."""

    dtype: DType
    has_alpha: bool = False
    has_beta: bool = False

    @property
    def scalar_dtype(self) -> DType:
        return accumulator_for(self.dtype)

    @property
    def sum_dtype(self) -> DType:
        if self.dtype.kind in "fc":
            return self.scalar_dtype
        return dtypes.unsigned_of_size(max(self.dtype.itemsize, 4))  # wraps as NumPy's does

    def finish(self, out_dtype: DType) -> Expression:
        scalars = [self.scalar_dtype] * (self.has_alpha + self.has_beta)
        build = Builder([self.sum_dtype, *[out_dtype] * self.has_beta, *scalars])
        value = build.cast(0, self.scalar_dtype)
        if self.has_alpha:
            value = build.apply("multiply", value, 1 + self.has_beta)
        if self.has_beta:
            old = build.apply("multiply", build.cast(1, self.scalar_dtype), build.arguments[-1])
            value = build.apply("add", value, old)
        return build.finish(build.cast(build.cast(value, self.dtype), out_dtype))

    def recipe(self, a: DType, b: DType, out: DType, conjugated: int | None = None) -> Recipe:
        """The product as a reduction over the depth."""
        build = Builder([a, b])
        factors = [build.cast(factor, self.sum_dtype) for factor in build.arguments]
        if conjugated is not None:
            factors[conjugated - A] = build.apply("conj", factors[conjugated - A])
        element = build.finish(build.apply("multiply", *factors))
        return Recipe("sum", element, self.finish(out), self.has_beta)


class Fused(NamedTuple):
    """Element-wise work that takes the place of a product's own finish."""

    finish: Expression  # the sum, any extra input, scalars -> the output
    extra: Layout | None


def is_tiled(rows: int, columns: int, depth: int) -> bool:
    """Otherwise a reduction computes the product."""
    is_small = rows * columns <= _MOST_DIRECT_OUTPUTS and depth <= _MOST_DIRECT_DEPTH
    return not (is_small or 1 in (rows, columns) or depth == 0)


def is_small_stack(device: Device, matrices: int, rows: int, columns: int, depth: int) -> bool:
    """Whether a CPU takes the matrices a row at a time. Each width has a kernel of its own."""
    is_small = depth > 0 and max(rows, columns, depth) <= packed.MOST_STACKED_SIDE
    return device.settings.gemm.form == "cpu" and is_small and matrices >= _LEAST_STACKED


@cached_plan
def plan_gemm(
    device: Device,
    options: Options,
    operation: str,
    scaling: Scaling,
    out: Layout,
    a: Layout,
    b: Layout,
    structure: Structure = GENERAL,
    is_call: bool = True,
    fused: Fused | None = None,
) -> Plan:
    """For aligned layouts: out (*batch, m, n), not empty; a (*batch, m, k); b (*batch, k, n).

    With `fused` there is no batch, the product `is_tiled`, and `out` lies row by row.
    """
    shape = (*out.shape, a.shape[-1])
    # Each operand over (*batch, m, n, k).
    spread = (
        out._replace(shape=shape, strides=(*out.strides, 0)),
        a._replace(shape=shape, strides=(*a.strides[:-1], 0, a.strides[-1])),
        b._replace(shape=shape, strides=(*b.strides[:-2], 0, b.strides[-1], b.strides[-2])),
    )
    *batch, rows, columns, depth = loops.axes_of(shape, [element_strides(x) for x in spread])
    flops = (8 if scaling.dtype.kind == "c" else 2) * spread[OUT].size
    work = Work(operation, "matvec", flops=flops, is_call=is_call)
    finish, extra = fused or (scaling.finish(out.dtype), None)

    # A stack of matrices times one matrix is one taller product.
    batch = loops.merged(batch)
    shares_b = batch and batch[-1].strides[B] == 0 and not structure.triangle
    if shares_b and len(taller := loops.merged([batch[-1], rows])) == 1:
        batch, rows = batch[:-1], taller[0]

    extents = rows.extent, columns.extent, depth.extent
    is_stack = not structure.conjugated and is_small_stack(device, loops.count_of(batch), *extents)
    if not (is_stack or is_tiled(*extents)):
        recipe = scaling.recipe(a.dtype, b.dtype, out.dtype, structure.conjugated)
        reduction = Reduction(recipe, shape, (len(shape) - 1,), (out,), spread[1:])
        reduce = plan_reduce(device, options, work, reduction)
        assert reduce is not None
        return reduce

    axes = [*batch, rows, columns, depth]
    # Only real elements are counted: m * n * k may pass 2^31 long before any offset does.
    reach = max(
        loops.reach_of(
            [Axis(axis.extent, (axis.strides[slot],)) for axis in axes if axis is not unused]
        )
        for slot, unused in ((OUT, depth), (A, columns), (B, rows))
    )
    if extra:
        reach = max(reach, loops.reach_of(loops.axes_of(extra.shape, [element_strides(extra)])))
    product = Product(
        work,
        loops.index_dtype_for(reach, options.index_dtype),
        scaling.sum_dtype,
        finish,
        scaling.has_beta,
        (out.dtype, a.dtype, b.dtype),
        (out.alignment, a.alignment, b.alignment),
        tuple(batch),
        rows,
        columns,
        depth,
        structure=structure,
        extra=extra,
    )
    if is_stack:
        return packed.plan_stacks(device, product)
    if abs(rows.strides[OUT]) >= abs(columns.strides[OUT]):
        return plan_product(device, options, product)
    transposed = plan_product(device, options, _transposed(product))
    return Program(
        transposed.applied_to([input_place(OUT), input_place(B), input_place(A)], product.scalars)
    )


def _transposed(product: Product) -> Product:
    """out.T = b.T @ a.T: the kernels write along rows."""

    def swapped(triple: Sequence[Any]) -> tuple[Any, ...]:
        return triple[OUT], triple[B], triple[A]

    def axis(old: Axis) -> Axis:
        return Axis(old.extent, swapped(old.strides))

    return dataclasses.replace(
        product,
        dtypes=swapped(product.dtypes),
        alignments=swapped(product.alignments),
        batch=tuple(map(axis, product.batch)),
        rows=axis(product.columns),
        columns=axis(product.rows),
        depth=axis(product.depth),
        structure=product.structure.transposed(),
    )


def plan_product(device: Device, options: Options, product: Product) -> Plan:
    plan: Callable[[Product], Plan]
    if device.settings.gemm.form == "cpu":
        blocking = packed.choose(device, product)
        splits = blocking.splits
        plan = functools.partial(packed.plan, device, options, blocking=blocking)
    else:
        tiling = tile_choice.choose(device, options, product)
        splits = tiling.splits
        plan = functools.partial(tiled.plan, device, options, tiling=tiling)
    if splits == 1:
        return plan(product)

    # Each split writes its sums, and a reduction adds them in a fixed order.
    out_axes = [*product.batch, product.rows, product.columns]
    shape = tuple(axis.extent for axis in out_axes)
    partials = dense_layout((splits, *shape), product.sum_dtype)
    split_stride, *strides = element_strides(partials)
    *batch, rows, columns = (
        Axis(axis.extent, (stride, *axis.strides[1:])) for axis, stride in zip(out_axes, strides)
    )
    multiply = plan(
        dataclasses.replace(
            product,
            finish=identity([product.sum_dtype]),
            reads_output=False,
            extra=None,
            dtypes=(product.sum_dtype, *product.dtypes[1:]),
            alignments=(WIDEST_ACCESS, *product.alignments[1:]),
            batch=tuple(batch),
            rows=rows,
            columns=columns,
            out_split_stride=split_stride,
        )
    )
    out_dtype = product.dtypes[OUT]
    out_strides = tuple(axis.strides[OUT] * out_dtype.itemsize for axis in out_axes)
    plain = identity([product.sum_dtype])
    total = dense_layout(shape, product.sum_dtype)
    unfused = Reduction(Recipe("sum", plain, plain), partials.shape, (0,), (total,), (partials,))
    reduction = unfused._replace(
        recipe=Recipe("sum", plain, product.finish, product.reads_output),
        outputs=(Layout(shape, out_strides, out_dtype, product.alignments[OUT]),),
        sides=(product.extra,) if product.extra else (),
    )
    work = Work(product.work.operation, "reduce", is_call=False)
    add_up = plan_reduce(device, options, work, reduction, unfused)
    assert add_up is not None
    out, a, b, *extra = product.places
    sums = Scratch(device, partials.byte_range()[1]).temporary()
    return Program(
        multiply.applied_to((sums, a, b)) + add_up.applied_to((out, *extra, sums), product.scalars)
    )
