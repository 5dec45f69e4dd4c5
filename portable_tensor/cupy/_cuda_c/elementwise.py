"""`ElementwiseKernel` and `ReductionKernel`, whose texts go into frames of cl_kernels/cuda/."""

import math
import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ..._core import dtypes, loops
from ..._core.dtypes import DType
from ..._core.layout import Layout, Shape, broadcast_shapes, memoize
from ..._numpy import namespace as pt
from ..._numpy.base.checks import common_device, is_same_view, require_writeable, shares_memory
from ..._numpy.base.copies import aligned, copy
from ..._numpy.base.tensor import Tensor
from ..._plans.common.nests import require_steps
from ..._runtime.device import Device
from ..._runtime.programs import template_lookup
from ..._runtime.programs.launches import Launch
from .launching import Globals, planned, translate
from .records import Source, Translation

_TYPE_NAMES = {
    **{"b1": "bool", "i1": "signed char", "i2": "short", "i4": "int", "i8": "long long"},
    **{"u1": "unsigned char", "u2": "unsigned short", "u4": "unsigned", "u8": "unsigned long long"},
    **{"f2": "float16", "f4": "float", "f8": "double"},
    **{"c8": "complex<float>", "c16": "complex<double>"},
}
_REDUCTION_BLOCK = 256


class ParameterInfo(NamedTuple):
    name: str
    dtype: DType | None  # It is None if `ctype` is a placeholder.
    ctype: str
    raw: bool
    is_const: bool


def _type_name(dtype: DType) -> str:
    return _TYPE_NAMES[dtype.str[1:]]


def _parsed(listed: str, is_const: bool) -> tuple[ParameterInfo, ...]:
    found = []
    for text in listed.split(",") if listed.strip() else ():
        if len(text.split()) < 2 or not {"raw", "_non_const"}.issuperset(text.split()[:-2]):
            raise ValueError(f"{text.strip()!r} is not of the form `[raw] type name`")
        *words, ctype, name = text.split()
        dtype = None if len(ctype) == 1 else np.dtype(ctype)
        ctype = ctype if dtype is None else _type_name(dtype)
        is_fixed = is_const and "_non_const" not in words
        found.append(ParameterInfo(name, dtype, ctype, "raw" in words, is_fixed))
    return tuple(found)


class Geometry(NamedTuple):
    """What a frame needs to know of a call."""

    shapes: dict[str, Shape]  # Each indexer and each raw array has its own.
    layouts: dict[str, Layout]  # Each array has one, after broadcasting and merging.

    def walk(self, indexer: str, shape: Shape, axes: Shape, arrays: dict, merges: bool) -> None:
        """Add an indexer over these `axes` of `shape`, and the `arrays` that it indexes."""
        strides = []
        for x in arrays.values():
            moving = (stride * (extent > 1) for extent, stride in zip(x.shape, x.strides))
            strides.append((0,) * (len(shape) - len(x.shape)) + tuple(moving))
        nest = [loops.axes_of(shape, strides)[axis] for axis in axes]
        nest = loops.merged(nest) or nest[:1] if merges else nest
        own = self.shapes[indexer] = tuple(axis.extent for axis in nest)
        for slot, (name, x) in enumerate(arrays.items()):
            self.layouts[name] = Layout(own, tuple(axis.strides[slot] for axis in nest), x.dtype)


class _Kernel:
    """What both kinds do with their parameters."""

    def __init__(
        self, in_params: str, out_params: str, name: str, reduce_dims: bool, options: Sequence[str]
    ) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise ValueError(f"Invalid kernel name: {name!r}")
        self.in_params, self.out_params = _parsed(in_params, True), _parsed(out_params, False)
        self.params = self.in_params + self.out_params
        self.nin, self.nout, self.nargs = map(len, (self.in_params, self.out_params, self.params))
        self.name = self.__name__ = name
        self.reduce_dims, self.options, self.globals = reduce_dims, tuple(options), Globals()

    def _types(self, args: Sequence[Any]) -> list[DType]:
        """Each parameter's dtype. Arrays decide the placeholders, and scalars follow them."""
        if len(args) not in (self.nin, self.nargs):
            raise TypeError(
                f"Wrong number of arguments for {self.name!r}: it takes {self.nin}, or "
                f"{self.nargs} with the outputs, but got {len(args)}"
            )
        known = {p.ctype: p.dtype for p in self.params if p.dtype is not None}
        for p, x in sorted(zip(self.params, args), key=lambda pair: np.isscalar(pair[1])):
            if not p.is_const or isinstance(x, Tensor):
                if not p.is_const:
                    require_writeable(x)
                dtypes.require_numeric(x.dtype, self.name)
                if known.setdefault(p.ctype, x.dtype) != x.dtype:
                    raise TypeError(
                        f"Type is mismatched: {p.name} of {self.name} is {x.dtype}, and must be "
                        f"{known[p.ctype]}"
                    )
            elif isinstance(x, int | float | complex | np.number | np.bool_):
                known.setdefault(p.ctype, np.result_type(x))
            else:
                raise TypeError(f"Unsupported type {type(x)} for {p.name} of {self.name}")
        if unknown := [p for p in self.params if p.ctype not in known]:
            raise TypeError(f"no argument of {self.name} decides the type of {unknown[0].name}")
        return [known[p.ctype] for p in self.params]

    def _shapes(self, args: Sequence[Any]) -> list[Shape]:
        return [x.shape for p, x in zip(self.params, args) if isinstance(x, Tensor) and not p.raw]

    def _completed(self, args: Sequence[Any], shape: Shape, sizes_raw: bool) -> list[Any]:
        """The arguments as the kernel takes them, with new outputs of `shape` if there are none."""
        types, device, outputs = self._types(args), common_device(args), list(args[self.nin :])
        if not outputs:
            if not sizes_raw and any(p.raw for p in self.out_params):
                raise ValueError(f"Output array size is undecided: {self.name} has a raw output")
            outputs = [pt.empty(shape, dtype, device=device) for dtype in types[self.nin :]]
        for p, out in zip(self.out_params, outputs):
            if not p.raw and out.shape != shape:
                raise ValueError(f"Out shape is mismatched: {p.name} is {out.shape}, not {shape}")
            if not out.layout.is_aligned:
                raise ValueError(f"{p.name} of {self.name} lies off the boundaries of its dtype")
        inputs = []
        for p, x, dtype in zip(self.in_params, args, types):
            if not isinstance(x, Tensor):
                inputs.append(x.astype(dtype) if isinstance(x, np.generic) else dtype.type(x))
                continue
            clashes = any(shares_memory(x, out) and not is_same_view(x, out) for out in outputs)
            inputs.append(copy(x) if clashes and not p.raw else aligned(x))
        return inputs + outputs

    def _run(self, values: list[Any], *details: Any) -> None:
        signature = tuple(x.layout if isinstance(x, Tensor) else x.dtype for x in values)
        tensors, device = [x for x in values if isinstance(x, Tensor)], common_device(values)
        launch, translation = self._plan(device, signature, *details)
        scalars = [x for x in values if not isinstance(x, Tensor)]
        launch(tensors + self.globals.of(translation, device), scalars)

    def _plan(self, device: Device, signature: Any, *details: Any) -> tuple[Launch, Translation]:
        raise NotImplementedError

    def _arrays(self, signature: Any, among: Sequence[ParameterInfo]) -> dict[str, Layout]:
        pairs = zip(self.params, signature)
        return {p.name: x for p, x in pairs if p in among and isinstance(x, Layout) and not p.raw}

    def _framed(
        self, device: Device, signature: Any, geometry: Geometry, grid: Shape, **frame: Any
    ) -> tuple[Launch, Translation]:
        """`grid` has the numbers of blocks and of threads. `frame` has the frame's parameters."""
        (shapes, layouts), typedefs = geometry, {}
        for p, x in zip(self.params, signature):
            if p.dtype is None:
                typedefs[p.ctype] = _type_name(x.dtype if isinstance(x, Layout) else x)
            if p.raw and isinstance(x, Layout):
                shapes[p.name], layouts[p.name] = x.shape, x
        constants = {f"_{x}_shape{k}": n for x in shapes for k, n in enumerate(shapes[x])}
        for name, x in layouts.items():
            constants |= {f"_{name}_stride{k}": n for k, n in enumerate(x.strides)}
        spans = [abs(end) for x in layouts.values() for end in x.byte_range()]
        parts = frame.pop("parts")
        main = template_lookup.template("cuda/frames.cu.mako").render(
            params=self.params,
            typedefs=typedefs,
            ranks={name: len(shape) for name, shape in shapes.items()},
            is_contiguous={name: x.is_contiguous() for name, x in layouts.items()},
            constants=constants,
            is_narrow=max([*spans, *map(math.prod, shapes.values())]) < 2**31 - 2**11,
            **frame,
        )
        source = Source(self.name, main, tuple(parts.items()), "_kernel", self.options)
        nbytes = sum(x.size * x.dtype.itemsize for x in layouts.values())
        return planned(source, device, (grid[:1], grid[1:]), nbytes, constants), translate(source)


class ElementwiseKernel(_Kernel):
    """A kernel that runs `operation`, in CUDA C++, for each element of its broadcast arguments.

        squared_error = ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)")

    A type of one letter is a placeholder. A `raw` array is not broadcast, and `operation` indexes
    it itself. `i` is the element's number, and `_ind.size()` their count. `preamble` comes before
    the kernel, and `loop_prep` and `after_loop` come around its loop.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        options: Sequence[str] = (),
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        super().__init__(in_params, out_params, name, reduce_dims, options)
        if any(p.name == "i" for p in self.params):
            raise ValueError("Can not use 'i' as a parameter name")
        self.operation, self.preamble = operation, preamble
        self.loop_prep, self.after_loop = loop_prep, after_loop
        self.no_return, self.return_tuple = no_return, return_tuple

    def __call__(
        self, *args: Any, size: int = -1, stream: Any = None, block_size: int = 128
    ) -> Any:
        """Run on the inputs, and on any outputs. `size` is needed if all arrays are `raw`."""
        shapes = self._shapes(args)
        if bool(shapes) == (size != -1):
            raise ValueError(f"{self.name} needs `size` if all its arrays are raw, and only then")
        if block_size < 1:
            raise ValueError("block_size must be greater than zero")
        shape = broadcast_shapes(*shapes or [(operator.index(size),)])
        values = self._completed(args, shape, not shapes)
        if 0 not in shape:
            self._run(values, shape, block_size)
        outputs = tuple(values[self.nin :])
        if self.no_return:
            return None
        return outputs[0] if self.nout == 1 and not self.return_tuple else outputs

    @memoize
    def _plan(self, device: Device, signature: Any, *details: Any) -> tuple[Launch, Translation]:
        (shape, block), geometry = details, Geometry({}, {})
        arrays = self._arrays(signature, self.params)
        geometry.walk("_ind", shape, tuple(range(len(shape))), arrays, self.reduce_dims)
        parts = {x: getattr(self, x) for x in ("preamble", "loop_prep", "operation", "after_loop")}
        grid = loops.ceil_div(math.prod(shape), block), block
        return self._framed(
            device, signature, geometry, grid, parts=parts, lanes=0, block=0, inputs=()
        )


class ReductionKernel(_Kernel):
    """A kernel that maps its broadcast arguments, and reduces the results. Its texts are CUDA C++.

        norm = ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0")

    `reduce_expr` joins `a` and `b`, which are of `reduce_type`, or else of the first output's type.
    `post_map_expr` stores the total `a`. The parameters are those of `ElementwiseKernel`.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: Any,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Sequence[str] = (),
    ) -> None:
        super().__init__(in_params, out_params, name, reduce_dims, options)
        self.map_expr, self.reduce_expr, self.post_map_expr = map_expr, reduce_expr, post_map_expr
        self.identity, self.preamble = "" if identity is None else str(identity), preamble
        self.reduce_type = reduce_type or self.out_params[0].ctype

    def __call__(
        self,
        *args: Any,
        out: Any = None,
        axis: Any = None,
        keepdims: bool = False,
        stream: Any = None,
    ) -> Tensor:
        """Reduce along `axis`, or along all axes, and return the first output."""
        args += () if out is None else (out,)
        if not (shapes := self._shapes(args[: self.nin])):
            raise ValueError(f"Loop size is undecided: {self.name} needs an array that is not raw")
        shape = broadcast_shapes(*shapes)
        every = range(len(shape))
        axes = tuple(sorted(normalize_axis_tuple(every if axis is None else axis, len(shape))))
        kept = tuple(1 if k in axes else shape[k] for k in every if keepdims or k not in axes)
        values = self._completed(args, kept, False)
        if 0 not in kept:
            if 0 in shape and not self.identity:
                raise ValueError(f"zero-size array to reduction {self.name}, which has no identity")
            self._run(values, shape, axes, kept)
        return values[self.nin]

    @memoize
    def _plan(self, device: Device, signature: Any, *details: Any) -> tuple[Launch, Translation]:
        (shape, axes, kept), geometry = details, Geometry({}, {})
        order = axes + tuple(k for k in range(len(shape)) if k not in axes)
        inputs, outputs = (self._arrays(signature, x) for x in (self.in_params, self.out_params))
        geometry.walk("_in_ind", shape, order, inputs, self.reduce_dims)
        geometry.walk("_out_ind", kept, tuple(range(len(kept))), outputs, self.reduce_dims)
        count, length = math.prod(kept), math.prod(shape[k] for k in axes)
        block = loops.power_of_two_below(min(_REDUCTION_BLOCK, device.settings.limits.group_size))
        # A block finds `lanes` outputs. Neighbouring threads should read neighbouring elements.
        lanes = 1 if len(shape) - 1 in axes or count < 32 else min(32, block)
        lanes = block if length <= 16 else max(lanes, block // 32 * (length < block))
        require_steps(device, self.name, 8 * length * lanes // block)
        names = "preamble reduce_type identity map_expr reduce_expr post_map_expr"
        parts = {name: getattr(self, name) for name in names.split()}
        grid = loops.ceil_div(count, lanes), block
        frame = {"parts": parts, "lanes": lanes, "block": block, "inputs": inputs}
        return self._framed(device, signature, geometry, grid, **frame)
