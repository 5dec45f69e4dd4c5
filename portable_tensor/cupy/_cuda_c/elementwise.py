"""`ElementwiseKernel` and `ReductionKernel`, whose texts go into cl_kernels/cuda/frames.cu.mako."""

import copy
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._core import DType, Layout, Shape, broadcast_shapes, dtypes, loops, memoize
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor, aligned, checks, common_device, new_tensor
from ..._plans.common.nests import require_steps
from ..._runtime.programs.template_lookup import template
from .launching import launch, translate
from .records import Source

Walks = tuple[tuple[str, Shape, Shape], ...]  # Each indexer's name, shape and order of axes.

_WORDS = "bool,signed char,unsigned char,short,unsigned short,int,unsigned int,long long"
_WORDS += ",unsigned long long,float16,float,double,complex<float>,complex<double>"
WORDS = dict(zip(map(np.dtype, "?bBhHiIqQefdFD"), _WORDS.split(",")))
_firsts = memoize(lambda texts: list[Any]())  # Each list gets the first kernel with those texts.
_broadcast = memoize(broadcast_shapes)


class Parameter(NamedTuple):
    name: str
    type: str  # It is a dtype's name, or a placeholder of one letter.
    is_raw: bool
    is_output: bool


class _Kernel:
    in_params: str
    out_params: str
    name: str
    reduce_dims: bool
    options: Sequence[str]

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*", self.name, re.ASCII):
            raise ValueError(f"Invalid kernel name: {self.name!r}")
        if not (first := _firsts(repr(vars(self)))):  # Programs make a kernel anew for each call.
            self.params = list[Parameter]()
            for is_output, listed in ((False, self.in_params), (True, self.out_params)):
                self.nin = len(self.params)
                for text in filter(str.strip, listed.split(",")):
                    if not (words := re.fullmatch(r"\s*(raw\s+)?(\w+)\s+(?!i\b)(\w+)\s*", text)):
                        raise ValueError(f"{text!r} is not `[raw] type name`, or its name is i")
                    self.params.append(Parameter(words[3], words[2], bool(words[1]), is_output))
            first.append(copy.copy(self))
        self._first, self.variables = first[0], dict[Any, Tensor]()
        self.params, self.nin = first[0].params, first[0].nin

    @memoize
    def _types(self, *args: Layout | type) -> list[DType]:
        """Each parameter's dtype. Arrays decide the placeholders, and scalars follow them."""
        if len(args) not in (counts := (self.nin, len(self.params))):
            raise TypeError(f"Wrong number of arguments for {self.name}: {len(args)}, not {counts}")
        known = {p.type: np.dtype(p.type) for p in self.params if len(p.type) > 1}
        for p, x in sorted(zip(self.params, args), key=lambda pair: isinstance(pair[1], type)):
            if isinstance(x, type) and (p.is_output or np.dtype(x) not in WORDS):
                raise TypeError(f"Unsupported type {x} for {p.name} of {self.name}")
            dtype = known.setdefault(p.type, x.dtype if isinstance(x, Layout) else np.dtype(x))
            dtypes.require_numeric(dtype, self.name)
            if isinstance(x, Layout) and x.dtype != dtype:
                raise TypeError(f"Type is mismatched: {p.name} is {x.dtype}, and must be {dtype}")
        if unknown := [p.name for p in self.params if p.type not in known]:
            raise TypeError(f"no argument of {self.name} decides the type of {unknown[0]}")
        return [known[p.type] for p in self.params]

    def _shapes(self, args: Sequence[Any]) -> list[Shape]:
        pairs = zip(self.params, args)
        return [x.shape for p, x in pairs if isinstance(x, Tensor) and not p.is_raw]

    def _run(self, args: Any, walks: Walks, block: int, lanes: int, shares: int = 1) -> list[Any]:
        """The outputs, which the last of `walks` indexes. `shares` blocks find `lanes` elements."""
        types = self._first._types(*[x.layout if isinstance(x, Tensor) else type(x) for x in args])
        device, shape = common_device(args), walks[-1][1]
        made = [new_tensor(device, shape, dtype) for dtype in types[len(args) :]]
        values, outputs = [*args, *made], [*args[self.nin :], *made]
        written = [x.storage for x in outputs]
        for number, (p, x, dtype) in enumerate(zip(self.params, values, types)):
            if p.is_output and p.is_raw and made and self._shapes(args):
                raise ValueError(f"Output array size is undecided: {p.name} of {self.name} is raw")
            if p.is_output and not ((p.is_raw or x.shape == shape) and x.layout.is_aligned):
                raise ValueError(f"Out shape is mismatched: {p.name} must be {shape}, and aligned")
            if not isinstance(x, Tensor):
                values[number] = dtype.type(x)
            elif p.is_output:
                checks.require_writeable(x)
            elif x.storage in written or not x.layout.is_aligned:
                shared = (y for y in outputs if checks.shares_memory(x, y))
                is_apart = p.is_raw or all(checks.is_same_view(x, y) for y in shared)
                values[number] = aligned(x) if is_apart else x.copy()
        if count := math.prod(shape):
            signature = tuple(x.layout if isinstance(x, Tensor) else x.dtype for x in values)
            source, numbers = self._first._framed(signature, walks, block, lanes)
            blocks, values = loops.ceil_div(count, lanes), values + numbers
            last: list[Any] = [None, np.int32(0)] * (len(walks) - 1)
            if shares > 1:  # The shared memory has a total for each thread, which gives their size.
                size = sum(size for _, size in translate(source).shared) // block
                last[0] = pt.empty(shares * count * size, np.uint8, device=device)
                launch(source, (blocks, shares, 1, block, 1, 1, 0), values + last, self.variables)
                last[1] = np.int32(shares)
            launch(source, (blocks, 1, 1, block, 1, 1, 0), values + last, self.variables)
        return outputs

    @memoize
    def _framed(self, signature: Any, walks: Any, block: int, lanes: int) -> tuple[Source, Any]:
        """The source, and its last arguments: the extents and strides of arrays and indexers."""
        views = {p.name: x for p, x in zip(self.params, signature) if isinstance(x, Layout)}
        indexers = {p.name: walks[-p.is_output][0] for p in self.params if not p.is_raw}
        for indexer, shape, order in walks:
            own = {name: x for name, x in views.items() if indexers.get(name) == indexer}
            moving = [[s * (n > 1) for n, s in zip(x.shape, x.strides)] for x in own.values()]
            axes = loops.axes_of(shape, [(*[0] * (len(shape) - len(x)), *x) for x in moving])
            axes = [axes[k] for k in order]
            axes = loops.merged(axes) or axes[:1] if self.reduce_dims else axes
            views[indexer] = Layout(extents := tuple(x.extent for x in axes), (), dtypes.int8)
            for slot, (name, x) in enumerate(own.items()):
                views[name] = Layout(extents, tuple(y.strides[slot] for y in axes), x.dtype)
        is_narrow = max(abs(n) for x in views.values() for n in (x.size, *x.byte_range())) < 2**30
        frame = {"kernel": self, "signature": signature, "views": views, "indexers": indexers}
        frame |= {"is_narrow": is_narrow, "block": block, "lanes": lanes, "words": WORDS}
        main = template("cuda/frames.cu.mako").render(**frame)
        texts = ((name, getattr(self, name)) for name in re.findall(r'#include "(\w+)"', main))
        parts = tuple((name, "" if text is None else str(text)) for name, text in texts)
        numbers = [n for x in views.values() for n in x.shape + x.strides]
        source = Source(self.name, main, parts, tuple(self.options))
        return source, list(np.array(numbers, np.int32 if is_narrow else np.int64))


@dataclass(eq=False)
class ElementwiseKernel(_Kernel):
    """A kernel that runs `operation`, in CUDA C++, for each element of its broadcast arguments.

    In parameters such as "T x, raw float32 y", a type of one letter is a placeholder. A `raw` array
    is not broadcast, and `operation` indexes it itself, where `i` is the element's number.
    """

    in_params: str
    out_params: str
    operation: str
    name: str = "kernel"
    reduce_dims: bool = True
    preamble: str = ""
    no_return: bool = False
    return_tuple: bool = False
    options: Sequence[str] = ()
    loop_prep: str = ""
    after_loop: str = ""

    def __call__(
        self, *args: Any, size: int = -1, block_size: int = 128, stream: Any = None
    ) -> Any:
        """Run on the inputs, and on any outputs. `size` is needed if all arrays are `raw`."""
        if bool(shapes := self._shapes(args)) == (size != -1):
            raise ValueError(f"{self.name} needs `size` if all its arrays are raw, and only then")
        shape = _broadcast(*shapes or [(size,)])
        walk = "_ind", shape, tuple(range(len(shape)))
        outputs = self._run(args, (walk,), block_size, max(block_size, 1))
        is_single = len(outputs) == 1 and not self.return_tuple
        return None if self.no_return else outputs[0] if is_single else tuple(outputs)


@dataclass(eq=False)
class ReductionKernel(_Kernel):
    """A kernel that maps its broadcast arguments by `map_expr`, and reduces the results.

    `reduce_expr` joins `a` and `b`, which are of `reduce_type`, or else of the first output's type.
    `post_map_expr` stores the total `a`. All are CUDA C++. See also `ElementwiseKernel`.
    """

    in_params: str
    out_params: str
    map_expr: str
    reduce_expr: str
    post_map_expr: str
    identity: Any
    name: str = "reduce_kernel"
    reduce_type: str | None = None
    reduce_dims: bool = True
    preamble: str = ""
    options: Sequence[str] = ()

    def __call__(
        self, *args: Any, out: Any = None, axis: Any = None, keepdims: bool = False, **more: Any
    ) -> Tensor:
        """Reduce along `axis`, or along all axes, and return the first output."""
        if unknown := more.keys() - {"stream"}:
            raise TypeError(f"Wrong arguments for {self.name}: {', '.join(unknown)}")
        shape, device = _broadcast(*self._shapes(args[: self.nin])), common_device(args)
        every = range(len(shape))
        axes = sorted(normalize_axis_tuple(every if axis is None else axis, len(shape)))
        kept = tuple(1 if k in axes else shape[k] for k in every if keepdims or k not in axes)
        if 0 in shape and 0 not in kept and self.identity in (None, ""):
            raise ValueError(f"zero-size array to reduction {self.name}, which has no identity")
        length = math.prod(shape[k] for k in axes)
        block = loops.power_of_two_below(min(256, device.settings.limits.group_size))
        # Neighbouring threads should read neighbouring elements, and short rows need few threads.
        lanes = 1 if len(shape) - 1 in axes or math.prod(kept) < 32 else min(32, block)
        lanes = max(lanes, block // loops.power_of_two_above(max(length // 8, 1)))
        require_steps(device, self.name, 8 * length * lanes // block)
        inputs = "_in_ind", shape, (*axes, *(k for k in every if k not in axes))
        walks = inputs, ("_out_ind", kept, tuple(range(len(kept))))
        # Few outputs would leave most of the device idle, so several blocks share their inputs.
        wanted = 8 * device.compute_units // (loops.ceil_div(math.prod(kept), lanes) or 1)
        shares = max(min(wanted, length * lanes // (32 * block)), 1)
        return self._run(args if out is None else (*args, out), walks, block, lanes, shares)[0]
