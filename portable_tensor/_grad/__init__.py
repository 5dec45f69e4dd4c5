"""Reverse-mode gradients. The functions return partials, whose contents `pt.jit` can see."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any

from .._numpy import namespace as pt
from .._numpy.base import Tensor, as_operand
from .._tensor.taping import hooks, tapes
from .calls import on_call
from .functions import blank, mapped, on_function, refilled, tensors_in
from .shadows import Shadows
from .tape import Log, Tape, hidden, hiding, observe, on_buffer, on_write, refuse, tracking

__all__ = ["checkpoint", "custom_vjp", "grad", "stop_gradient", "value_and_grad", "vjp"]

Function = Callable[..., Any]
vars(hooks).update({x.__name__: x for x in (on_buffer, on_call, on_function, refuse)})
hooks.on_allocation = Log.on_allocation
hooks.tracks = lambda tree: any(x.variables for x in tapes[:]) and bool(tracking(tensors_in(tree)))


def _copies(tree: Any) -> Any:
    return mapped(lambda x: as_operand(x).copy("K"), tree, object)


def _matched(like: Any, given: Any) -> list[Tensor | None]:
    """Copies of the gradients that a user gave for the tensors of `like`. None stands for zeros."""
    if isinstance(like, Tensor):
        g = None if given is None else pt.array(given, device=like.device)
        if g is not None and g.shape != like.shape:
            raise ValueError(f"a gradient of shape {g.shape} was given for shape {like.shape}")
        return [g]
    if not isinstance(like, tuple | list | dict):
        return []
    if given is not None and (isinstance(given, Tensor) or len(given) != len(like)):
        raise ValueError(f"{len(like)} gradients are needed here, in a {type(like).__name__}")
    keys = like if isinstance(like, dict) else range(len(like))
    return [g for key in keys for g in _matched(like[key], given and given[key])]


def _taken(like: Any, places: Any, shadows: Shadows) -> Any:
    """The gradients at `places`, each in a tensor of its own."""
    found: dict[Any, Tensor] = {}
    for x, g in zip(tensors_in(like), map(shadows.take, places)):
        g = pt.zeros_like(x) if g is None else g
        g = g.copy("K") if g.storage in found or g.layout != g.storage.layout else g
        found[g.storage] = g
    return refilled(like, [*found.values()])


def _forward(tape: Tape, function: Function, primals: Any, has_aux: bool) -> tuple[Any, ...]:
    primals = _copies(primals)
    if others := [x.dtype for x in tensors_in(primals) if x.dtype.kind not in "fc"]:
        raise TypeError(f"a gradient needs real or complex floats, not {others[0]}")
    like, inputs = blank(primals), [tape.place(x, True) for x in tensors_in(primals)]
    result = function(*primals)
    if tape.fault:
        raise tape.fault
    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise TypeError("with has_aux=True, the function must return a pair")
    result, *aux = result if has_aux else [result]
    result = mapped(as_operand, result, object)
    form, outputs = blank(result), [*map(tape.place, tensors_in(result))]
    tape.variables.clear()

    def pullback(cotangent: Any) -> Any:
        # `grad` pulls back once, so each step can let go of its values when it has run.
        shadows, steps = Shadows(), tape.steps if tape in tapes else tape.steps[:]
        for place, g in zip(outputs, _matched(form, cotangent)):
            shadows.add(place, g)
        while steps:
            steps.pop()(shadows)
        return _taken(like, inputs, shadows)

    return result, pullback, *aux


def vjp(function: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `function(*primals)`, and a function from its gradient to those of the `primals`.

    Arguments and results are as for `grad`, but of any shape. With `has_aux`, `aux` comes third.
    """
    with Tape() as tape:
        results = _forward(tape, function, primals, has_aux)
        for storage in [*tape.kept]:  # The tape cannot hear of later writes, so it copies now.
            on_write(storage, tape)
    return results


def _gradient(function: Function, settings: Any, /, *given: Any, **named: Any) -> Any:
    argnums, has_aux, has_value = settings
    numbers = argnums if isinstance(argnums, Sequence) else [argnums]
    chosen = {n % len(given): given[n] for n in numbers if -len(given) <= n < len(given)}
    if len(chosen) != len(numbers):
        raise ValueError(f"argnums={argnums} must name distinct ones of {len(given)} arguments")

    def of_chosen(*own: Any) -> Any:
        return function(*(dict(enumerate(given)) | dict(zip(chosen, own))).values(), **named)

    with Tape() as tape:
        value, pullback, *aux = _forward(tape, of_chosen, (*chosen.values(),), has_aux)
        if not isinstance(value, Tensor) or value.shape or value.dtype.kind != "f":
            raise TypeError("grad needs a result that is one real float: for others, use `pt.vjp`")
        gradient = pullback(pt.ones_like(value))[slice(None) if numbers is argnums else 0]
    if has_value:
        return (value, *aux) if has_aux else value, gradient
    return (gradient, *aux) if has_aux else gradient


def _wrapping(wrapper: Function, function: Function, *others: Any) -> Any:
    return functools.wraps(function, updated=())(functools.partial(wrapper, function, *others))


def grad(function: Function, argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Function:
    """Return a function that gives the gradient of a real scalar by the arguments `argnums`.

    They may be nested in tuples, lists and dicts, and the gradient is nested alike. The function
    gets copies of them. For complex ones, a step against the gradient goes downhill. With
    `has_aux`, the function returns `(value, aux)`, and this one gives `(gradient, aux)`.
    """
    return _wrapping(_gradient, function, (argnums, has_aux, False))


def value_and_grad(function: Function, argnums: Any = 0, has_aux: bool = False) -> Function:
    """As `grad`, but it gives `(value, gradient)`, or with `has_aux` `((value, aux), gradient)`."""
    return _wrapping(_gradient, function, (argnums, has_aux, True))


def stop_gradient(x: Any) -> Any:
    """Return a copy through which no gradient passes. Tensors may be nested as for `grad`."""
    with hiding(tensors_in(x)):
        return _copies(x)


def checkpoint() -> contextlib.ExitStack:
    """Save memory: the backward pass computes again what it needs of a `with` block's values.

    The block's Python runs only once, and may do all that it may elsewhere. Nesting has no effect.
    """
    stack, own = contextlib.ExitStack(), [x for x in tapes[:] if x.thread == get_ident()][-1:]
    for tape in (x for x in own if x.variables and not x.log):
        tape.log = Log(tape)
        tape.steps.append(tape.log.pull)
        stack.callback(setattr, tape, "log", None)
    return stack


def _customised(function: Function, rules: Any, /, *given: Any, **named: Any) -> Any:
    if not (listeners := tracking(tensors_in((given, named)))):
        return function(*given, **named)
    if not rules or named:
        raise TypeError("a custom_vjp function needs `defvjp`, and takes no keyword arguments")
    # Only the innermost tape takes the rule. For a second derivative, the others follow `forward`.
    tape, (forward, backward), plain = listeners[-1], rules, mapped(pt.copy, given)
    for x in tensors_in(plain):
        tape.variables.pop(x.storage, None)
        on_write(x.storage)  # A checkpoint cannot compute this copy again, so it must keep it.
        x.setflags(write=False)  # A write to this copy would not reach the caller.
    result, residuals = forward(*plain)
    if tape in tracking(tensors_in(result)):
        raise TypeError("a custom_vjp function must get all that is differentiated as arguments")
    parts = given, residuals, _copies(result)
    like, first, last = blank(parts), len(tensors_in(plain)), len(tensors_in(parts[:2]))

    def pull(kept: list[Tensor], places: Any, written: Any, shadows: Shadows) -> None:
        gs = _copies(_taken(like[2], written, shadows))
        for place, g in zip(places, _matched(like[0], backward(refilled(like[1], kept), gs))):
            shadows.add(place, g)

    def attach(*own: Tensor) -> Sequence[Tensor]:
        for x in own[last:] if hidden.get() else ():
            on_write(x.storage)  # An outer checkpoint must keep it: it cannot repeat `forward`.
        if not hidden.get():
            inner = tracking(own[:first])[-1:]
            step = functools.partial(pull, [*map(inner[0].keep, own[first:last])])
            observe(attach, own, lambda *_: lambda _: step, inner)
        return own[last:]

    attach(*tensors_in(parts))
    return parts[2]


def custom_vjp(function: Function) -> Any:
    """Give a function a gradient of your own, with `function.defvjp(forward, backward)`.

    `forward` takes the arguments, read-only, and returns `(result, residuals)`. It may use NumPy or
    any kernel. `backward(residuals, g)` returns a tuple: a gradient, or None, for each argument.
    """
    customised = _wrapping(_customised, function, rules := list[Function]())
    customised.defvjp = lambda fwd, bwd: rules.__setitem__(slice(None), (fwd, bwd))
    return customised
