"""Sums of products over named axes, as batched matrix products."""

import itertools
import math
import operator
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from ..._core import Casting, dtypes, result_dtype, variant
from ..._core.layout import Layout, Shape, as_extents, as_shape, memoize
from ..arrays.patterns import interleaved
from ..arrays.views import reshape
from ..base import Tensor, as_operands, astype, output_or_new
from ..base.apply import Operand, loop_types
from ..map.arithmetic import conj, multiply
from ..reduce import reductions
from ..reduce.call import finished
from .matmul import matmul
from .matrices import vecdot
from .operands import cast_operands
from .pairs import Label, Labels, Pair, contract

__all__ = ["dot", "einsum", "einsum_path", "inner", "kron", "matvec", "tensordot", "vdot", "vecmat"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def tensordot(x1: Operand, x2: Operand, /, axes: Any = 2, *, out: Tensor | None = None) -> Tensor:
    """Sum the products over the last `axes` axes of `x1` and the first of `x2`.

    `axes` may instead be a pair: the axes of `x1`, and the matching axes of `x2`.
    """
    a, b = as_operands((x1, x2), out)
    if isinstance(axes, Sequence):
        left, right = (tuple(as_extents(each)) for each in axes)
    elif operator.index(axes) < 0:
        raise ValueError(f"axes must not be negative, not {axes}")
    else:
        left, right = tuple(range(-axes, 0)), tuple(range(axes))
    pair = _tensordot_pair(a.shape, b.shape, left, right)
    result = finished("tensordot", contract("tensordot", a, b, pair), out, "same_kind")
    result.access = "write"  # NumPy's is an array even without axes
    return result


@memoize
def _tensordot_pair(a: Shape, b: Shape, left: Shape, right: Shape) -> Pair:
    left, right = normalize_axis_tuple(left, len(a)), normalize_axis_tuple(right, len(b))
    if [a[axis] for axis in left] != [b[axis] for axis in right]:
        raise ValueError(
            f"tensordot: axes {left} of shape {a} do not match axes {right} of shape {b}"
        )
    as_shape([1] * (len(a) + len(b) - 2 * len(left)))  # This refuses a result of too many axes.
    shared = dict(zip(right, left))
    second = tuple(shared.get(axis, len(a) + axis) for axis in range(len(b)))
    return Pair(tuple(range(len(a))), second, frozenset(left))


def _labels(text: str, rank: int) -> tuple[Label, ...]:
    before, dots, after = text.partition("...")
    spare = rank - len(before) - len(after)
    if not re.fullmatch("[a-zA-Z]*", before + after) or spare < 0 or (spare and not dots):
        raise ValueError(
            f"einsum: the subscripts {text!r} do not name the {rank} axes of their tensor"
        )
    return (*before, *range(-spare, 0), *after)


@memoize
def _parse(subscripts: str, ranks: Shape) -> tuple[list[Labels], Labels]:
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


def _distinct(x: Layout, labels: Labels, extents: dict[Label, int]) -> tuple[Layout | None, Labels]:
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
    return None if len(strides) == len(labels) else layout, tuple(strides)


class _Path(NamedTuple):
    """The steps of an einsum. Each contraction takes two terms from a list, and appends one."""

    views: tuple[Layout | None, ...]  # An operand has None if it is taken as it is.
    summed: tuple[Shape, ...]  # These axes of each view are summed first.
    contractions: tuple[tuple[int, int, Pair], ...]
    order: Shape  # This turns the last term into the result.


@memoize
def _path(subscripts: str, *layouts: Layout) -> _Path:
    inputs, output = _parse(subscripts, tuple(len(x.shape) for x in layouts))
    extents: dict[Label, int] = {}
    for x, labels in zip(layouts, inputs):
        extents |= {label: n for label, n in zip(labels, x.shape) if extents.get(label, 1) == 1}
    views, whole = zip(*(_distinct(x, labels, extents) for x, labels in zip(layouts, inputs)))
    terms: list[Labels] = list(whole)

    def needed_beside(pair: Sequence[int]) -> set[Label]:
        return {*output, *(x for n, term in enumerate(terms) if n not in pair for x in term)}

    def result_size(pair: Sequence[int]) -> int:
        labels = {label for n in pair for label in terms[n]} & needed_beside(pair)
        return math.prod(extents[label] for label in labels)

    needed = [needed_beside([n]) for n in range(len(terms))]
    summed = [tuple(n for n, x in enumerate(term) if x not in y) for term, y in zip(terms, needed)]
    terms = [tuple(x for x in term if x in kept) for term, kept in zip(terms, needed)]
    contractions = []
    while len(terms) > 1:
        first, second = both = min(itertools.combinations(range(len(terms)), 2), key=result_size)
        pair = Pair(terms[first], terms[second], frozenset(terms[first]) - needed_beside(both))
        contractions.append((first, second, pair))
        terms = [term for n, term in enumerate(terms) if n not in both] + [pair.result]
    return _Path(views, tuple(summed), tuple(contractions), tuple(map(terms[0].index, output)))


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
    inputs, output = _parse(subscripts, tuple([x.ndim for x in tensors]))
    for x in tensors:
        dtypes.require_numeric(x.dtype, "einsum")
    is_view = len(inputs) == 1 and len(set(inputs[0])) == len(output)
    if is_view and out is None:  # as in NumPy, a view keeps its dtype
        dtype = None
    if dtype is not None:
        tensors = cast_operands("einsum", tensors, dtype, casting)
    common = tensors[0].dtype
    if any(x.dtype != common for x in tensors):
        common = result_dtype(*tensors)
    dtype = reductions.wide_enough(out, common) if dtype is None else common
    terms = [x if x.dtype == dtype else astype(x, dtype) for x in tensors]
    path = _path(subscripts, *[x.layout for x in terms])
    terms = [x.with_layout(view) if view else x for x, view in zip(terms, path.views)]
    terms = [reductions.sum(x, axes, dtype) if axes else x for x, axes in zip(terms, path.summed)]
    for first, second, pair in path.contractions:
        b, a = terms.pop(second), terms.pop(first)
        terms.append(contract("einsum", a, b, pair))
    result = terms[0]
    if is_view or path.order != tuple(range(len(output))):
        result = result.with_layout(result.layout.permuted(path.order))
    result = astype(result, dtype, copy=is_view and not output, order="K" if is_view else order)
    return finished("einsum", result, out, "unsafe" if casting == "unsafe" else "same_kind")


def dot(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Sum the products over the last axis of `x1` and the last but one of `x2`, or its only one.

    That is `x1 @ x2` for vectors and matrices. A 0-d operand scales the other.
    """
    if type(x1) is Tensor is type(x2) and x1.ndim and 0 < x2.ndim <= 2:
        return matmul(x1, x2, out)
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
    out = output_or_new("kron", out, a.device, shape, dtype)
    a, b = reshape(a, interleaved(blocks, ones)), reshape(b, interleaved(ones, block))
    multiply(a, b, reshape(out, interleaved(blocks, block), copy=False))
    return out


def _with_vectors(
    name: str,
    x1: Operand,
    x2: Operand,
    /,
    out: Tensor | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    a, v = as_operands((x1, x2) if name == "matvec" else (x2, x1), out)
    if a.ndim < 2 or not v.ndim:
        raise ValueError(f"{name} needs matrices and vectors, not shapes {a.shape} and {v.shape}")
    if name == "matvec":
        return finished(name, matmul(a, v[..., None], dtype=dtype)[..., 0], out, "same_kind")
    row = (conj(v) if v.dtype.kind == "c" else v)[..., None, :]
    return finished(name, matmul(row, a, dtype=dtype)[..., 0, :], out, "same_kind")


matvec = variant(
    _with_vectors,
    "matvec",
    "Return each matrix of `x1` times its vector of `x2`. The leading axes broadcast.",
)
vecmat = variant(
    _with_vectors, "vecmat", "Return each conjugated vector of `x1` times its matrix of `x2`."
)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """Return NumPy's cheapest order of contractions for these shapes, and a report on it."""
    shaped = [np.broadcast_to(0, x.shape) if isinstance(x, Tensor) else x for x in operands]
    return np.einsum_path(*shaped, optimize=optimize)
