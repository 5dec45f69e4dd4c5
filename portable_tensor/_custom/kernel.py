"""`pt.Kernel`, which runs a user's own OpenCL C.

It takes a Mako template and tensors, and launches a kernel that is cached like the built-in ones.
Shapes, strides and scalars are arguments of that kernel, so new ones never compile it again.
"""

import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import DType, Layout, dtypes, implied_dtype, loops
from .._core.cl_types import ClType
from .._core.errors import KernelBuildError
from .._core.options import Options, current_options
from .._numpy.base import Tensor
from .._numpy.base.checks import common_device, is_same_view, require_writeable, shares_memory
from .._numpy.base.copies import aligned, as_tensor, copy
from .._plans.common.nests import capped_groups
from .._plans.common.operands import cached_plan, element_strides
from .._runtime.device import Device
from .._runtime.profiler import Work
from .._runtime.programs.launches import Launch
from .._runtime.programs.templates import lookup

_LINE_MARK = re.compile(r"FROM\((body|preamble), (\d+)\)")


class TemplateArgument(NamedTuple):
    """What a template knows of an argument, under its name. The rest is C text."""

    name: str
    dtype: DType
    ndim: int | None  # None for a scalar
    is_output: bool
    is_contiguous: bool

    def __str__(self) -> str:
        return self.name

    @property
    def type(self) -> ClType:
        return ClType(self.dtype)

    @property
    def shape(self) -> tuple[str, ...]:
        return tuple(f"{self.name}_extent{axis}" for axis in range(self.ndim or 0))

    @property
    def strides(self) -> tuple[str, ...]:
        return tuple(f"{self.name}_stride{axis}" for axis in range(self.ndim or 0))

    def at(self, *coordinates: object) -> str:
        """The element at `coordinates`."""
        if len(coordinates) != self.ndim:
            raise IndexError(
                f"{self.name} has {self.ndim} axes, but `at` got {len(coordinates)} indices"
            )
        terms = [f"({place}) * {stride}" for place, stride in zip(coordinates, self.strides)]
        return f"{self.name}[{' + '.join(terms) or 0}]"

    def coordinates(self, number: object = "i") -> list[str]:
        """Those of element `number`, counted in C order."""
        steps = [
            "".join(f" / {extent}" for extent in self.shape[axis + 1 :])
            for axis in range(len(self.shape))
        ]
        return [f"(({number}){step} % {extent})" for step, extent in zip(steps, self.shape)]

    def flat(self, number: object = "i") -> str:
        """Element `number`, counted in C order, whatever the strides."""
        if self.is_contiguous and self.ndim:
            return f"{self.name}[{number}]"
        return self.at(*self.coordinates(number))


class Kernel:
    """Your own OpenCL C, as a Mako template that is specialised, cached and profiled like ours.

        scale = pt.Kernel("scale", ["y", "x", "factor"], "${y.flat()} = factor * ${x.flat()};",
                          outputs=["y"])
        scale(y, x, 2.0)

    `body` runs for each `i` from 0 to `size`. Each tensor is a pointer of its name, and each scalar
    a value. In the template, each is also an object with `type`, `dtype`, `ndim`, `shape`,
    `strides`, `at(*coordinates)`, `flat(i)` and `coordinates(i)`. Only `outputs` can be written.
    `preamble` is a template of what comes before the kernel, such as functions.

    With `group_size`, the body runs just once per work item, in groups of that size, so it may
    use local memory and barriers. The last group then also has items with `i >= size`.
    """

    def __init__(
        self,
        name: str,
        arguments: Sequence[str],
        body: str,
        *,
        outputs: Sequence[str],
        preamble: str = "",
        group_size: int | None = None,
    ) -> None:
        if isinstance(arguments, str) or isinstance(outputs, str):
            raise TypeError("arguments and outputs are lists of names")
        for word in (name, *arguments):
            if not re.fullmatch(r"[A-Za-z_]\w*", word, re.ASCII):
                raise ValueError(f"{word!r} is not a name that C accepts")
        if len(set(arguments) - {"i", "size", "lib", "group_size"}) < len(arguments):
            raise ValueError(
                f"arguments need distinct names other than i, size, lib and group_size: {arguments}"
            )
        if not outputs or not set(outputs) <= set(arguments):
            raise ValueError(
                f"outputs must be one or more of the arguments {arguments}, not {outputs}"
            )
        if group_size is not None and operator.index(group_size) < 1:
            raise ValueError(f"group_size must be at least 1, not {group_size}")
        self._name, self._arguments, self._outputs = name, tuple(arguments), tuple(outputs)
        self._group_size = group_size
        self._texts = {"body": body, "preamble": preamble}
        self._templates = {
            part: lookup().users_template(x, part) for part, x in self._texts.items()
        }

    def __call__(self, *values: Any, size: int | None = None, **parameters: Any) -> None:
        """Launch with a value for each argument. `size` defaults to that of the first output.

        `parameters` become variables of the templates, and each new set compiles a kernel. A
        Python float takes the first output's dtype if that is a float. An input that overlaps an
        output is copied first, unless it is the same view.
        """
        if len(values) != len(self._arguments):
            raise TypeError(
                f"{self._name} takes the arguments {self._arguments}, but got {len(values)} values"
            )
        device, named = common_device(values), dict(zip(self._arguments, values))
        outputs = [named[name] for name in self._outputs]
        for out in outputs:
            require_writeable(out)
            if not out.layout.is_aligned:
                raise ValueError(f"an output of {self._name} lies off the boundaries of its dtype")
        for name, x in named.items():
            if name not in self._outputs:
                named[name] = _as_input(x, device, outputs)
            dtypes.require_numeric(named[name].dtype, self._name)
        size = outputs[0].size if size is None else operator.index(size)
        if size < 0:
            raise ValueError(f"size must not be negative, not {size}")
        if size:
            signature = tuple(
                x.layout if isinstance(x, Tensor) else x.dtype for x in named.values()
            )
            # Equal values of two types, such as 1 and 1.0, render differently.
            typed = tuple((key, value, type(value)) for key, value in sorted(parameters.items()))
            launch = self._plan(device, current_options(), size, signature, typed)
            tensors = [x for x in named.values() if isinstance(x, Tensor)]
            launch(tensors, [x for x in named.values() if not isinstance(x, Tensor)])

    @cached_plan
    def _plan(
        self,
        device: Device,
        options: Options,
        size: int,
        signature: tuple[Layout | DType, ...],
        typed: tuple[tuple[str, Any, type], ...],
    ) -> Launch:
        arguments, constants, reach, nbytes = [], {"size": size}, size, 0
        for name, x in zip(self._arguments, signature):
            if not isinstance(x, Layout):
                arguments.append(TemplateArgument(name, x, None, False, False))
                continue
            argument = TemplateArgument(
                name, x.dtype, len(x.shape), name in self._outputs, x.is_contiguous()
            )
            arguments.append(argument)
            constants |= dict(zip(argument.shape + argument.strides, x.shape + element_strides(x)))
            reach = max(reach, loops.reach_of(loops.axes_of(x.shape, [element_strides(x)])))
            nbytes += x.size * x.dtype.itemsize
        limit = device.settings.limits.group_size
        group_size = self._group_size or device.settings.map.group_size
        if group_size > limit:
            raise ValueError(f"group_size is {group_size}, but {device.name} allows {limit}")
        try:
            built = device.compiler.kernel(
                "custom/frame",
                name=self._name,
                arguments=tuple(arguments),
                parameters=typed,
                group_size=group_size,
                is_looping=self._group_size is None,
                index_dtype=loops.index_dtype_for(reach, options.index_dtype),
                **self._templates,
            )
        except KernelBuildError as error:
            raise self._located(error) from None
        groups = loops.ceil_div(size, group_size)
        groups = groups if self._group_size else capped_groups(groups, device, options)
        return Launch(built, groups, group_size, constants, Work(self._name, "custom", nbytes))

    def _located(self, error: KernelBuildError) -> KernelBuildError:
        """`error`, led by the line of the user's template that it is about."""
        if not (mark := _LINE_MARK.search(error.offending_line)):
            return error
        part, number = mark[1], int(mark[2])
        line = self._texts[part].split("\n")[number - 1].strip()
        return KernelBuildError(
            f"in line {number} of the {part} of {self._name}:\n    {line}\n{error}"
        )


def _as_input(x: Any, device: Device, outputs: Sequence[Tensor]) -> Any:
    if isinstance(x, np.generic):
        return x.astype(implied_dtype(x.dtype, *outputs))
    if isinstance(x, int | float | complex):
        like = outputs[0].dtype
        follows = like.kind in "fc" and not isinstance(x, int)
        dtype = np.result_type(dtypes.real_of(like), x) if follows else np.dtype(type(x))
        return implied_dtype(dtype, *outputs).type(x)
    x = as_tensor(x, device)
    clashes = any(shares_memory(x, out) and not is_same_view(x, out) for out in outputs)
    return copy(x) if clashes else aligned(x)
