"""The gradient of a call of the engine: an expression, a reduction or a product of matrices."""

import math
from functools import partial
from threading import get_ident
from typing import Any

from .._core import Builder, Layout, Shape, memoize
from .._core.derivatives import DERIVATIVES
from .._core.expression import Expression
from .._core.special_ops import OPERATIONS
from .._engine.operations import Call, operation_of
from .._numpy import namespace as pt
from .._numpy.base.apply import apply
from .._numpy.base.expressions import defer
from .._numpy.base.tensor import Tensor, new_result
from .._plans.common.operands import Iota
from .._tensor.taping import tapes
from ..linalg._operands import adjoint
from .shadows import Shadows
from .tape import hidden, observe, on_write, refuse, tracking

_NAMES: Any = {name: lambda *x, name=name: apply(name, x, None) for name in OPERATIONS}
_NAMES |= {"__name__": __name__, "pi": math.pi, "ln2": math.log(2), "ln10": math.log(10)}


def on_call(write: Any, options: Any, call: Call, operands: Any, out: Any) -> bool:
    """If a tape must note this call, make it with the recorder's `write` and return True."""
    given = [x for x in operands if isinstance(x, Tensor)] + [out]
    listeners = tracking(given)
    if not hidden.get():
        listeners = [x for x in tapes[:] if x in listeners or (x.log and x.thread == get_ident())]
    if not listeners:
        on_write(out.storage)
        return False
    # The call has the layouts. Only storages and offsets are taken from the tensors.
    layouts = zip(given, (*call.tensors, call.out))
    tensors = [Tensor.of_storage(x.device, x.storage, x.offset, own) for x, own in layouts]
    scalars = [x for x in operands if not isinstance(x, Tensor | Iota)]

    def run(*own: Tensor) -> tuple[Tensor, ...]:
        write(options, call, (*own[:-1], *scalars), own[-1])
        return own[-1:]

    observe(run, tensors, partial(_prepared, call, tensors, scalars), listeners, True)
    return True


@memoize
def _part(expression: Expression, value: int) -> tuple[Expression, list[int]]:
    """The expression of one value alone, and the arguments that it takes."""
    build = Builder(expression.arguments)
    needed = build.needed_by(*build.inline(expression._replace(results=(value,)), build.arguments))
    return build.finish(needed[-1], keep=needed), [x for x in needed if x not in build.steps]


@memoize
def _chain(expression: Expression, wanted: frozenset[int]) -> list[tuple[int, int, Any, Any]]:
    """The links back from the result to `wanted`: a step, its operand, a formula and its values."""
    links, reached, live = [], set(wanted), {*expression.results}
    for step, (name, operands, dtype) in enumerate(expression.steps, len(expression.arguments)):
        formulas = DERIVATIVES.get(f"{name} {dtype.kind}") or DERIVATIVES.get(name) or "?; ?; ?; ?"
        for operand, text in zip(operands, map(str.strip, formulas.split(";"))):
            if operand in reached and dtype.kind in "fc" and text != "0":
                if text == "?":
                    refuse([], f"has no gradient rule for an operand of `{name}`")
                reached.add(step)
                code, values = compile(text, name, "eval"), dict(zip("abc", operands), y=step)
                used = {x: values[x] for x in code.co_names if x in values}
                links.append((step, operand, code, used))
    for step, operand, _, _ in reversed(links):
        live |= {operand} if step in live else set()
    return [link for link in reversed(links) if link[0] in live]


def _value(expression: Expression, known: Any, number: int, like: Tensor, tables: Shape) -> Tensor:
    """One of the expression's values, from those that are `known`, in the shape of `like`."""
    if isinstance(known.get(number), Tensor):
        return pt.broadcast_to(known[number], like.shape)
    part, used = _part(expression, number)
    out = new_result(like.device, like.shape, part.result_dtypes[0])
    tables = tuple(used.index(x) for x in tables if x in used)
    defer(operation_of("gradient", part, tables), [known[x] for x in used], out)
    return out


def _pulled(expression: Expression, wanted: Any, known: Any, g: Tensor, tables: Shape = ()) -> Any:
    """The gradients of the values `wanted`, each in the shape of `g`."""
    gradients, types = {expression.results[0]: g}, expression.dtypes
    for step, operand, code, used in _chain(expression, wanted):
        values = {name: _value(expression, known, x, g, tables) for name, x in used.items()}
        share = eval(code, _NAMES, values | {"g": (own := gradients[step])})
        if "g" not in code.co_names:  # A branch that `where` did not choose may have NaN here.
            share = own * pt.where((own != 0) | pt.isfinite(share), share.conj(), 0)
        share = share if types[operand].kind == "c" else share.real
        share = share.astype(types[operand], copy=False)
        gradients[operand] = gradients[operand] + share if operand in gradients else share
    return gradients


def _shares(kind: str, terms: Tensor, state: Tensor, axes: Shape) -> Tensor:
    """The derivative of a product or an extreme by each term. Equal extremes share theirs."""
    if kind != "prod":
        is_chosen = (terms == state) | (terms != terms) & (state != state)
        return is_chosen / is_chosen.sum(axes, terms.real.dtype, keepdims=True)
    moved = pt.moveaxis(terms, axes, range(len(axes)))
    lines = moved.reshape(-1, *moved.shape[len(axes) :])
    # These are the products of the terms before and after each. A division would fail at zeros.
    ends = lines[:-1], lines[:0:-1]
    before, after = (pt.cumulative_prod(x, axis=0, include_initial=True) for x in ends)
    return pt.moveaxis((before * after[::-1]).reshape(moved.shape), range(len(axes)), axes).conj()


def _prepared(call: Any, tensors: list[Tensor], scalars: Any, keep: Any, places: Any) -> Any:
    operation, rest, first = call.operation, iter(scalars), frozenset({0})
    expression, recipe, axes = operation.expression, operation.recipe, operation.axes
    count, result = len(expression.arguments), expression.results[0]
    numbers = [n for n, x in enumerate(call.sources) if isinstance(x, Layout)]
    sources = {n: place for n, place in zip(numbers, places) if place}
    # A gather's table gets the sum of the gradients of the values that are read from it.
    gathers = {n: x.operands for n, x in enumerate(expression.steps, count) if x[0] == "gather"}
    sources |= {n: sources.get(table) for n, (table, _, _) in gathers.items()}
    wanted = frozenset(n for n in sources if sources[n] and (recipe or n not in operation.tables))
    if call.out.dtype.kind not in "fc" or 0 in call.domain or (recipe and recipe.counts_terms):
        wanted = frozenset()
    links = _chain(expression, wanted)
    wanted &= {result, *(link[1] for link in links)}
    if not (wanted or places[-1]):
        return None
    values = {x for link in links for x in link[3].values()}
    values.update(*(gathers[n][1:] for n in wanted if n in gathers))
    needs_result = result in values and not recipe
    needed = {n for x in values if x != result or recipe for n in _part(expression, x)[1]}
    if recipe and wanted:
        used = {x for link in _chain(recipe.finish, first) for x in link[3].values()}
        needs_result = recipe.kind != "sum" or not used <= {*range(1, len(recipe.finish.arguments))}
        needed = {*numbers} if needs_result else needed
    known: Any = {n: next(rest) if x is None else x for n, x in enumerate(call.sources)}
    known |= {n: keep(x) for n, x in zip(numbers, tensors) if n in needed}

    def of_terms(g: Tensor, y: Tensor | None) -> Tensor:
        shape = [1 if axis in axes else n for axis, n in enumerate(call.domain)]
        own, g = {n - count + 1: known[n] for n in range(count, len(known))}, g.reshape(shape)
        if y is not None:
            terms = _value(expression, known, result, pt.broadcast_to(g, call.domain), ())
            own[0] = getattr(pt, recipe.kind)(terms, axes, keepdims=True)
            own[recipe.finish.results[0]] = y.reshape(shape)
        g = _pulled(recipe.finish, first, own, g)[0]
        g = g if recipe.kind == "sum" else g * _shares(recipe.kind, terms, own[0], axes)
        return pt.broadcast_to(g, call.domain)

    def pull(y: Tensor | None, _: Any, written: Any, shadows: Shadows) -> None:
        # In `x += y`, the gradient of `x` can stay where it is.
        stays = operation.name in ("add", "subtract") and sources.get(0) == written[0]
        if (g := shadows.take(written[0], not stays)) is None or not wanted:
            return
        if operation.is_tiled:
            for n in wanted:
                shadows.add(sources[n], adjoint(known[0]) @ g if n else g @ adjoint(known[1]))
            return
        g, given = of_terms(g, y) if recipe else g, {} if recipe or y is None else {result: y}
        gradients = _pulled(expression, wanted, known | given, g, tables := operation.tables)
        if operation.name in ("max", "min", "nanmax", "nanmin") and given:
            # A short reduction became a chain of `maximum`, which would share a tie unevenly.
            hits = {n: (known[n] == y) | (known[n] != known[n]) & (y != y) for n in wanted}
            ties = sum(x.astype(g.dtype) for x in hits.values())
            gradients = {n: pt.where(hits[n], g / ties, 0) for n in wanted}
        for n in sorted(wanted)[stays:]:
            if n in gathers:
                at, mask = (_value(expression, known, x, g, tables) for x in gathers[n][1:])
                shadows.add_at(sources[n], pt.where(mask, at, 0), pt.where(mask, gradients[n], 0))
            else:
                shadows.add(sources[n], gradients[n])

    return lambda outputs: partial(pull, keep(outputs[0]) if needs_result else None)
