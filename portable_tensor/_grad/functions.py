"""Puts a function with kernels of its own on the tapes, by its rule."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from .._numpy import namespace as pt
from .._numpy.base.copies import Tensor, as_operand, promise
from .tape import hiding, observe, refuse, tracking

_signature = cache(inspect.signature)


def mapped(function: Callable[[Any], Any], tree: Any, kind: Any = Tensor) -> Any:
    """Nested tuples, lists and dicts, with `function` applied to the leaves of a `kind`."""
    if isinstance(tree, dict):
        return {key: mapped(function, x, kind) for key, x in tree.items()}
    if isinstance(tree, tuple | list):
        return getattr(tree, "_make", type(tree))([mapped(function, x, kind) for x in tree])
    return function(tree) if isinstance(tree, kind) and tree is not None else tree


def tensors_in(tree: Any) -> list[Tensor]:
    found: list[Tensor] = []
    mapped(found.append, tree)
    return found


def blank(tree: Any) -> Any:
    """The tree with tensors that have the same devices and layouts, but no values."""
    return mapped(lambda x: promise(x.device, x.layout, 0), tree)


def refilled(tree: Any, tensors: Sequence[Any]) -> Any:
    rest = iter(tensors)
    return mapped(lambda _: next(rest), tree)


def on_function(name: str, operands: Any, function: Any, arguments: Any, keywords: Any) -> Any:
    from ..sparse._entries import Entries  # These load the large namespaces, so they wait.
    from . import rules

    (bound := (signature := _signature(function)).bind(*arguments, **keywords)).apply_defaults()
    named, name = bound.arguments, name.format(**bound.arguments)
    if name in ("argsort", "searchsorted"):  # Their results have no gradient.
        with hiding(tensors_in({**named, "out": None})):
            return function(*arguments, **keywords)
    rule = getattr(rules, f"of_{name}", None) or refuse(tensors_in(named))
    needs, updates = _signature(rule).parameters, "chosen" in named
    if "g" not in needs:
        return rule(**{key: named[key] for key in needs})
    for key, value in named.items():
        if key in operands and value is not None and not tensors_in(value):
            named[key] = as_operand(value, *tensors_in(named))
        elif key in operands and isinstance(value, list | tuple) and not isinstance(value, Entries):
            named[key] = pt.asarray(value)  # A rule gives one gradient, so it needs one tensor.
        elif key not in (*operands, "out", "output", "chosen") and tracking(tensors_in(value)):
            refuse(tensors_in(value), f"has no gradient rule for `{key}`")
    tensors, like, results = tensors_in(named), mapped(np.copy, blank(named), np.ndarray), [None]
    owners = [key for key, value in named.items() for _ in tensors_in(value)]

    def run(*own: Tensor) -> Sequence[Tensor]:
        again = inspect.BoundArguments(signature, given := refilled(like, own))
        result = function(*again.args, **again.kwargs)
        results[:1] = [result] * len(results)  # Only the first run's result is for the caller.
        return own[:1] if updates else tensors_in(given["out"] if result is None else result)

    def prepare(keep: Any, _: Any) -> Any:
        is_needed = [key in needs and (n or not updates) for n, key in enumerate(owners)]
        kept = refilled(like, [keep(x) if own else None for x, own in zip(tensors, is_needed)])
        return lambda ys: partial(pull, kept, mapped(keep, ys) if "result" in needs else blank(ys))

    def pull(kept: Any, ys: list[Tensor], places: Any, written: Any, shadows: Any) -> None:
        found = [shadows.of(x).view(*x[1:], ys[0]) if updates else shadows.take(x) for x in written]
        if any(is_used := [g is not None for g in found]):
            gs = [pt.zeros_like(y) if g is None else g for g, y in zip(found, ys)]
            given = {"g": gs, "result": ys} if ys[1:] else {"g": gs[0], "result": ys[0]}
            given |= kept | {"like": like, "is_used": is_used}
            shares = rule(**{key: given[key] for key in needs if key in given})
            for key, share in zip(operands, shares if operands[1:] else [shares]):
                if key in owners and (place := places[owners.index(key)]):
                    shadows.add(place, share() if callable(share) else share)

    observe(run, tensors, prepare, tracking(tensors))
    return results.pop()
