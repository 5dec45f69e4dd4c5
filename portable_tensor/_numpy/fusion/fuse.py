"""`pt.fuse`.

The function runs at every call, on real shapes and scalars, so its Python logic is never frozen.
Element-wise operations give tensors without a buffer. Whatever touches one's buffer has it
computed first, which is how every other operation splits the kernel without knowing of it.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

from ..._core.dtypes import DType
from ..._core.expression import Expression
from ..._core.layout import Layout, order_like
from ..._core.options import current_options
from ..._core.tracing import active_trace
from ..._runtime.commands import Buffer
from ..._runtime.device import Device
from ..._tensor.view import new_layout
from ..base.apply import resolve, signature_of, uploaded
from ..base.checks import common_device, is_same_view, shares_memory
from ..base.copies import aligned
from ..base.expressions import run_map
from ..base.tensor import Tensor, as_result
from .graph import Node, fits_one_kernel, lowered, tensors_of

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Deferred(Tensor):
    """A result that has no buffer yet. Once it has one, it becomes a plain Tensor."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name != "_buffer":
            raise AttributeError(f"a tensor has no attribute {name!r}")
        _waiting[id(self)].trace.compute([self])
        return self._buffer

    def __bool__(self) -> bool:
        raise TypeError(
            "a fused function cannot branch on a tensor's values: choose between results with "
            "`pt.where(condition, a, b)`"
        )

    def _adopt(self, other: Tensor) -> None:
        _waiting[id(self)].trace.compute([self])
        self._adopt(other)

    def _unevaluated(self) -> tuple[Expression, list[Any]]:
        return lowered([_waiting[id(self)].node])


class _Waiting(NamedTuple):
    tensor: weakref.ref[Tensor]
    node: Node
    trace: _Trace


# By id. A temporary drops out as soon as the function lets go of it, and is never computed.
_waiting: dict[int, _Waiting] = {}


class _Trace:
    def __init__(self, name: str) -> None:
        self._name = name
        self._leaves: weakref.WeakValueDictionary[Any, Node] = weakref.WeakValueDictionary()

    def _node(self, x: Tensor) -> Node:
        if type(x) is Deferred:
            return _waiting[id(x)].node
        x = aligned(x)
        key = id(x._buffer), x._offset, x._layout
        # A view of its own, since `reset` may give `x` other storage.
        return self._leaves.setdefault(key, Node(x.dtype, value=x.view()))

    def _defer(self, tensor: Tensor, node: Node) -> Tensor:
        key = id(tensor)
        _waiting[key] = _Waiting(weakref.ref(tensor, lambda _: _waiting.pop(key, None)), node, self)
        return tensor

    def _placeholder(self, device: Device, layout: Layout) -> Tensor:
        tensor = object.__new__(Deferred)
        tensor._device, tensor._layout, tensor._offset, tensor._access = device, layout, 0, "write"
        return tensor

    def waiting(self) -> list[Tensor]:
        own = [entry.tensor() for entry in list(_waiting.values()) if entry.trace is self]
        return [tensor for tensor in own if tensor is not None]

    def compute(self, tensors: Sequence[Tensor]) -> None:
        """Give buffers and values to deferred tensors, in as few kernels as their shapes allow."""
        groups: list[tuple[list[Tensor], list[Node]]] = []
        for tensor in tensors:
            node = _waiting[id(tensor)].node
            for members, nodes in groups:
                is_alike = (members[0].shape, members[0].device) == (tensor.shape, tensor.device)
                if is_alike and fits_one_kernel([*nodes, node], tensor):
                    members.append(tensor)
                    nodes.append(node)
                    break
            else:
                groups.append(([tensor], [node]))
        for members, nodes in groups:
            buffers = [x.device._memory.allocate(x._layout.byte_range()[1]) for x in members]
            for tensor, buffer in zip(members, buffers):
                tensor._buffer, tensor.__class__ = buffer, Tensor
                del _waiting[id(tensor)]
            expression, arguments = lowered(nodes)
            run_map(self._name, expression, members, arguments)
            for tensor, node in zip(members, nodes):
                node.settle(tensor.view())

    def before_write(self, buffer: Buffer) -> None:
        def reads_it(x: Tensor) -> bool:
            leaves = tensors_of(_waiting[id(x)].node)
            return any(leaf.size and leaf._buffer.int_ptr == buffer.int_ptr for leaf in leaves)

        if buffer is not None:
            self.compute(list(filter(reads_it, self.waiting())))

    def cast(self, x: Tensor, dtype: DType) -> Tensor | None:
        if x.dtype.names or dtype.names or (x.dtype.kind == "c" and dtype.kind != "c"):
            return None
        layout, _ = new_layout(current_options(), x.shape, dtype, order_like(x._layout, "K"))
        result = self._placeholder(x.device, layout)
        operation = "positive" if dtype == x.dtype else "cast"
        return self._defer(
            result, self._fitted(result, [x], lambda: Node(dtype, operation, (self._node(x),)))
        )

    def _fitted(self, like: Tensor, operands: Sequence[Any], build: Callable[[], Node]) -> Node:
        """The node from `build`, with its operands computed first if it would grow too large."""
        node = build()
        if fits_one_kernel([node], like):
            return node
        self._compute_among(operands)
        return build()

    def apply(
        self, name: str, operands: Sequence[Any], out: Tensor | None, power: str
    ) -> Tensor | None:
        operands = uploaded(operands, out)
        device = common_device((*operands, out))
        is_plain = out is None or (
            isinstance(out, Tensor) and out._access == "write" and out._layout.is_aligned
        )
        if not is_plain or not any(isinstance(x, Tensor) for x in operands):
            self._compute_among(operands)
            return None
        signature = [signature_of(x) for x in operands]
        out_layout = None if out is None else out._layout
        loop_dtypes, dtype, layout, _ = resolve(
            device, current_options(), name, out_layout, *signature
        )
        used = list(zip(operands, loop_dtypes))[: 1 if power else None]
        try:
            used = [(x if isinstance(x, Tensor) else kind.type(x), kind) for x, kind in used]
        except OverflowError:  # the eager operation knows what to do, or to say
            self._compute_among(operands)
            return None

        def build() -> Node:
            nodes = [
                self._node(x).cast(kind) if isinstance(x, Tensor) else Node(kind, value=x)
                for x, kind in used
            ]
            return Node(dtype, power or name, tuple(nodes)).cast(layout.dtype)

        result = self._placeholder(device, layout) if out is None else out
        if out is None and name != "where":
            as_result(result)
        node = self._fitted(result, operands, build)
        if type(result) is Deferred:  # also an `out` that has no buffer, and so no views, yet
            return self._defer(result, node)
        return self._write(result, node, operands)

    def _write(self, out: Tensor, node: Node, operands: Sequence[Any]) -> Tensor | None:
        if any(
            shares_memory(leaf, out) and not is_same_view(leaf, out) for leaf in tensors_of(node)
        ):
            self._compute_among(operands)
            return None
        expression, arguments = lowered([node])
        run_map(self._name, expression, [out], arguments)
        return out

    def _compute_among(self, operands: Sequence[Any]) -> None:
        self.compute(list({id(x): x for x in operands if type(x) is Deferred}.values()))


def fuse(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a function of tensors so that its element-wise work runs as one kernel.

    Casts, broadcasts, views of the inputs, several results of one shape and a closing reduction
    are fused too. Anything else splits the kernel. The element-wise results equal those of the
    plain function, which is what runs under `pt.options(fuse=False)`.
    """

    @functools.wraps(function)
    def fused(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if not current_options().fuse or active_trace.get() is not None:
            return function(*arguments, **keywords)
        trace = _Trace(getattr(function, "__name__", "fused"))
        token = active_trace.set(trace)
        try:
            return function(*arguments, **keywords)
        finally:
            # Also after an error: a tensor that got out must not wait on inputs that may change.
            active_trace.reset(token)
            trace.compute(trace.waiting())

    return fused
