"""Sums of products over named axes, as batched matrix products."""

import itertools
import math
import operator
import re
import string
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from ..._core import dtypes
from ..._core.dtypes import Casting
from ..._core.layout import Layout
from ..._core.promotion import result_dtype
from ..arrays.patterns import interleaved
from ..arrays.views import permute_dims, reshape
from ..base.apply import Operand, loop_types
from ..base.checks import check_output
from ..base.copies import as_operands, astype, delivered
from ..base.tensor import Tensor, new_tensor
from ..map.arithmetic import multiply
from ..reduce import reductions
from .matmul import matmul
from .matrices import vecdot
from .operands import cast_operands

__all__ = ["dot", "einsum", "inner", "kron", "tensordot", "vdot"]

# A letter; or an axis of "...", counted from the last; or an axis of tensordot.
Label = str | int
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


class _Term(NamedTuple):
    tensor: Tensor
    labels: tuple[Label, ...]

    def in_order(self, labels: Sequence[Label]) -> Tensor:
        return permute_dims(self.tensor, [self.labels.index(label) for label in labels])

    def summed_to(self, kept: Collection[Label]) -> "_Term":
        axes = tuple(axis for axis, label in enumerate(self.labels) if label not in kept)
        if not axes:
            return self
        total = reductions.sum(self.tensor, axes, self.tensor.dtype)
        return _Term(total, tuple(label for label in self.labels if label in kept))


def _contract(a: _Term, b: _Term, kept: Collection[Label]) -> _Term:
    """Every label that is not `kept` is in both terms."""
    extents = dict(zip(a.labels + b.labels, a.tensor.shape + b.tensor.shape))
    batch = [label for label in a.labels if label in b.labels and label in kept]
    depth = [label for label in a.labels if label not in kept]
    rows, columns = (
        [label for label in x.labels if label not in y.labels] for x, y in ((a, b), (b, a))
    )

    def matrices(term: _Term, *groups: list[Label]) -> Tensor:
        shape = [extents[label] for label in batch] + [
            math.prod(map(extents.__getitem__, each)) for each in groups
        ]
        return reshape(term.in_order(batch + groups[0] + groups[1]), shape)

    product = (matmul if depth else multiply)(matrices(a, rows, depth), matrices(b, depth, columns))
    labels = (*batch, *rows, *columns)
    return _Term(reshape(product, [extents[label] for label in labels]), labels)


def _delivered(
    result: Tensor, out: Tensor | None, operation: str, casting: Casting = "same_kind"
) -> Tensor:
    check_output(operation, out, result.shape, result.dtype, casting)
    return delivered(result, out, casting)


def tensordot(x1: Operand, x2: Operand, /, axes: Any = 2, *, out: Tensor | None = None) -> Tensor:
    """Sum the products over the last `axes` axes of `x1` and the first of `x2`.

    `axes` may instead be a pair: the axes of `x1`, and the matching axes of `x2`.
    """
    a, b = as_operands((x1, x2), out)
    if not isinstance(axes, Sequence):
        if operator.index(axes) < 0:
            raise ValueError(f"axes must not be negative, not {axes}")
        axes = range(-axes, 0), range(axes)
    left, right = (normalize_axis_tuple(each, x.ndim) for each, x in zip(axes, (a, b), strict=True))
    if [a.shape[axis] for axis in left] != [b.shape[axis] for axis in right]:
        raise ValueError(
            f"tensordot: axes {left} of shape {a.shape} do not match "
            f"axes {right} of shape {b.shape}"
        )
    shared = dict(zip(right, left))
    first = _Term(a, tuple(range(a.ndim)))
    second = _Term(b, tuple(shared.get(axis, a.ndim + axis) for axis in range(b.ndim)))
    kept = set(first.labels) ^ set(second.labels)
    result = _delivered(_contract(first, second, kept).tensor, out, "tensordot")
    result.access = "write"  # NumPy's is an array even without axes
    return result


def _labels(text: str, rank: int) -> tuple[Label, ...]:
    before, dots, after = text.partition("...")
    spare = rank - len(before) - len(after)
    if not re.fullmatch("[a-zA-Z]*", before + after) or spare < 0 or (spare and not dots):
        raise ValueError(
            f"einsum: the subscripts {text!r} do not name the {rank} axes of their tensor"
        )
    return (*before, *range(-spare, 0), *after)


def _parse(
    subscripts: str, ranks: Sequence[int]
) -> tuple[list[tuple[Label, ...]], tuple[Label, ...]]:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if inputs.count(",") + 1 != len(ranks):
        raise ValueError(f"einsum: {subscripts!r} is not for {len(ranks)} operands")
    terms = [_labels(text, rank) for text, rank in zip(inputs.split(","), ranks)]
    every = [label for labels in terms for label in labels]
    if not arrow:
        output = "..." + "".join(
            sorted(x for x in every if isinstance(x, str) and every.count(x) == 1)
        )
    dotted = len({label for label in every if isinstance(label, int)})
    result = _labels(output, len(output.replace("...", "")) + dotted)
    if len(set(result)) < len(result) or not set(result) <= set(every):
        raise ValueError(
            f"einsum: each subscript of the output {output!r} must be an input's, and come once"
        )
    return terms, result


def _distinct(x: Tensor, labels: Sequence[Label], extents: dict[Label, int]) -> _Term:
    """`x` along the diagonal of each repeated label, without the axes that only broadcast."""
    strides: dict[Label, int] = {}
    for label, extent, stride in zip(labels, x.shape, x.strides):
        if extent != x.shape[labels.index(label)] or extent not in (1, extents[label]):
            raise ValueError(
                f"einsum: subscript {label!r} has the lengths {extent} and {extents[label]}"
            )
        if extent == extents[label]:
            strides[label] = strides.get(label, 0) + stride
    layout = Layout(tuple(extents[label] for label in strides), tuple(strides.values()), x.dtype)
    return _Term(x.with_layout(layout), tuple(strides))


def _spelled(arguments: Sequence[Any]) -> tuple[Any, Sequence[Any]]:
    """The subscripts and the operands, also of the form in which a list follows each operand."""
    if arguments and isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    if len(arguments) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")

    def letter(label: Any) -> str:
        if label is not Ellipsis and not 0 <= operator.index(label) < len(_LETTERS):
            raise ValueError(f"einsum's labels run from 0 to {len(_LETTERS) - 1}, not to {label}")
        return "..." if label is Ellipsis else _LETTERS[label]

    inputs = ",".join("".join(map(letter, labels)) for labels in arguments[1::2])
    output = "->" + "".join(map(letter, arguments[-1])) if len(arguments) % 2 else ""
    return inputs + output, arguments[:-1:2]


def einsum(
    *arguments: Any,
    out: Tensor | None = None,
    dtype: DTypeLike | None = None,
    order: str = "K",
    casting: Casting = "safe",
    optimize: Any = True,
) -> Tensor:
    """Evaluate Einstein's summation convention, as `numpy.einsum` does.

    The arguments are a string and the operands, or each operand followed by a list of numbers for
    its axes, and perhaps one for the result. One operand of which nothing is summed gives a view,
    such as the diagonal "ii->i". Operands are contracted in pairs, smallest result first, whatever
    `optimize` says.
    """
    subscripts, operands = _spelled(arguments)
    tensors = as_operands(operands, out, dtypes.optional(dtype))
    inputs, output = _parse(subscripts, [x.ndim for x in tensors])
    extents: dict[Label, int] = {}
    for x, labels in zip(tensors, inputs):
        dtypes.require_numeric(x.dtype, "einsum")
        extents |= {label: n for label, n in zip(labels, x.shape) if extents.get(label, 1) == 1}
    is_view = len(inputs) == 1 and len(set(inputs[0])) == len(output)
    if is_view and out is None:  # as in NumPy, a view keeps its dtype
        dtype = None
    if dtype is not None:
        tensors = cast_operands("einsum", tensors, dtype, casting)
    common = result_dtype(*tensors)
    dtype = reductions.wide_enough(out, common) if dtype is None else common
    terms = [
        _distinct(astype(x, dtype, copy=False), labels, extents)
        for x, labels in zip(tensors, inputs)
    ]

    def needed_beside(pair: Sequence[int]) -> set[Label]:
        return {*output, *(x for n, term in enumerate(terms) if n not in pair for x in term.labels)}

    def result_size(pair: Sequence[int]) -> int:
        labels = {label for n in pair for label in terms[n].labels} & needed_beside(pair)
        return math.prod(extents[label] for label in labels)

    terms = [term.summed_to(needed_beside([n])) for n, term in enumerate(terms)]
    while len(terms) > 1:
        pair = min(itertools.combinations(range(len(terms)), 2), key=result_size)
        product = _contract(terms[pair[0]], terms[pair[1]], needed_beside(pair))
        terms = [term for n, term in enumerate(terms) if n not in pair] + [product]
    result = terms[0].in_order(output)
    result = astype(result, dtype, copy=is_view and not output, order="K" if is_view else order)
    return _delivered(result, out, "einsum", "unsafe" if casting == "unsafe" else "same_kind")


def dot(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Sum the products over the last axis of `x1` and the last but one of `x2`, or its only one.

    That is `x1 @ x2` for vectors and matrices. A 0-d operand scales the other.
    """
    a, b = as_operands((x1, x2), out)
    if not a.ndim or not b.ndim:
        return multiply(a, b, out)
    return matmul(a, b, out) if b.ndim <= 2 else tensordot(a, b, (-1, -2), out=out)


def inner(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Sum the products over the last axis of both, without conjugating."""
    a, b = as_operands((x1, x2), out)
    return dot(a, b.mT if a.ndim and b.ndim > 1 else b, out)


def vdot(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return the sum of `conj(x1) * x2`. Both operands are flattened first."""
    a, b = (reshape(x, -1) for x in as_operands((x1, x2), out))
    return vecdot(a, b, out)


def kron(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return the Kronecker product: a block `x1[i, j] * x2` for each element of `x1`."""
    a, b = as_operands((x1, x2), out)
    ones = (1,) * max(a.ndim, b.ndim)
    blocks, block = (ones[x.ndim :] + x.shape for x in (a, b))
    shape = tuple(map(operator.mul, blocks, block))
    dtype = loop_types("multiply", (a.dtype, b.dtype))[-1]
    check_output("kron", out, shape, dtype)
    if out is None:
        out = new_tensor(a.device, shape, dtype)
    a, b = reshape(a, interleaved(blocks, ones)), reshape(b, interleaved(ones, block))
    multiply(a, b, reshape(out, interleaved(blocks, block), copy=False))
    return out
