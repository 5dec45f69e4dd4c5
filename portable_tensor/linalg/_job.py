"""Launches the kernels of cl_kernels/spectral/, and moves matrices to and from lines.

Lines are a dense tensor (matrices, columns, pitch): see cl_kernels/spectral/lines.cl.mako.
"""

import math
from collections.abc import Sequence
from typing import Any

from .._core import DType, ceil_div, dtypes, loops
from .._numpy import namespace as pt
from .._numpy.base import Tensor, aligned, new_tensor, require_short_loops
from .._plans.common.operands import element_strides
from .._plans.spectral.plan import Team, line_team, plan_step, unit_team
from .._runtime.profiler import Work
from .._runtime.programs.launches import Launch
from ._operands import working_dtype

_EXPONENT_BIAS = 2048  # BIAS in lines.cl.mako
_MEASURED_RUN = 128  # long, as each run ends in an atomic operation


class Job:
    """The launches of one call of `operation`."""

    def __init__(self, x: Tensor, operation: str) -> None:
        self.device, self.operation, self.dtype = x.device, operation, working_dtype(x, operation)
        self.real_dtype = dtypes.real_of(self.dtype)
        self.is_cpu = x.device.settings.spectral.form == "cpu"
        self._has_begun = False

    def empty(self, *shape: int, dtype: DType | None = None) -> Tensor:
        return new_tensor(self.device, shape, self.dtype if dtype is None else dtype, dense=True)

    def zeros(self, *shape: int, dtype: DType | None = None) -> Tensor:
        tensor = self.empty(*shape, dtype=dtype)
        tensor.fill(0)
        return tensor

    def stacked(self, x: Tensor) -> Tensor:
        """`x` as (matrices, rows, columns), in a form that the kernels can read."""
        require_short_loops(self.operation, self.device, min(x.shape[-2:]))
        x = aligned(x.astype(self.dtype, copy=False))
        return x.reshape(math.prod(x.shape[:-2]), *x.shape[-2:])

    def identities(self, batch: Sequence[int], rows: int, columns: int) -> Tensor:
        """The factors of empty matrices."""
        result = self.empty(*batch, rows, columns)
        if result.size:
            result[...] = pt.eye(rows, columns, dtype=self.dtype, device=self.device)
        return result

    def unit_exponents(self, matrices: int) -> Tensor:
        """Those of matrices that were not scaled."""
        exponents = self.empty(matrices, dtype=dtypes.int32)
        exponents.fill(_EXPONENT_BIAS)
        return exponents

    def line_team(self, length: int) -> Team:
        """For lines of this length or pitch."""
        return line_team(self.device, self.dtype, length)

    def unit_team(self, dtype: DType | None = None, is_wide: bool = False) -> Team:
        """For kernels whose items work alone."""
        return unit_team(self.device, self.dtype if dtype is None else dtype, is_wide)

    def pitch(self, length: int) -> int:
        return loops.round_up(length, self.line_team(length).lanes)

    def plan(
        self,
        template: str,
        team: Team,
        groups: int,
        variant: dict[str, Any] | None = None,
        /,
        *,
        effort: int,
        **constants: int,
    ) -> Launch:
        """`effort` is an estimate of the operations of one group."""
        name, is_call = f"spectral/{template}", not self._has_begun
        work = Work(self.operation, name, is_call=is_call, effort=groups * effort)
        self._has_begun = True
        return plan_step(
            self.device, work, team, groups, tuple((variant or {}).items()), (*constants.items(),)
        )

    def run_units(
        self,
        template: str,
        team: Team,
        units: int,
        tensors: Sequence[Tensor],
        variant: dict[str, Any] | None = None,
        /,
        *,
        effort: int,
        **constants: int,
    ) -> None:
        """`effort` is an estimate of the operations of one unit."""
        per_group = team.group_size * team.units_per_item
        groups, effort = ceil_div(units, per_group), effort * min(units, per_group)
        self.plan(template, team, groups, variant, effort=effort, units=units, **constants)(tensors)

    def measure(self, matrix: Tensor, by_line: bool = False, is_hermitian: bool = False) -> Tensor:
        """The exponent of the largest element of each matrix, or of each of its columns."""
        matrices, _, columns = matrix.shape
        shape = (matrices, columns) if by_line else (matrices,)
        exponents = self.zeros(*shape, dtype=dtypes.int32)
        self._transfer("measure", matrix.mT, matrix, exponents, is_hermitian=is_hermitian)
        return exponents

    def load(
        self,
        matrix: Tensor,
        exponents: Tensor | None = None,
        chunks: int = 1,
        shape: tuple[int, int] | None = None,
        **flags: bool,
    ) -> Tensor:
        """New lines. A larger `shape`, (lines, pitch), extends the matrix as the identity."""
        matrices, rows, columns = matrix.shape
        shape = shape or (columns, self.pitch(ceil_div(rows, chunks)))
        lines = self.empty(matrices * chunks, *shape)
        self._transfer("load", lines, matrix, exponents, rescales=True, **flags)
        return lines

    def store(
        self, lines: Tensor, matrix: Tensor, exponents: Tensor | None = None, **flags: bool
    ) -> Tensor:
        """Fill `matrix`, with NaN where the input that gave `exponents` was not finite."""
        self._transfer("store", lines, matrix, exponents, **flags)
        return matrix

    def _transfer(
        self, direction: str, lines: Tensor, matrix: Tensor, exponents: Tensor | None, **flags: bool
    ) -> None:
        """The `flags` are `rescales`, `conjugates` and `is_hermitian`."""
        all_chunks, count, pitch = lines.shape
        matrices, rows, columns = matrix.shape
        matrix_stride, row_stride, column_stride = element_strides(matrix.layout)
        run = _MEASURED_RUN if self.is_cpu or direction == "measure" else 8
        runs = ceil_div(pitch, run)
        self.run_units(
            "transfer",
            self.unit_team(),
            all_chunks * runs * count,
            (lines, matrix, lines if exponents is None else exponents),
            {"direction": direction},
            effort=64 * run,
            matrix_stride=matrix_stride,
            row_stride=row_stride,
            column_stride=column_stride,
            rows=rows,
            columns=columns,
            chunks=all_chunks // matrices,
            count=count,
            pitch=pitch,
            run=run,
            runs=runs,
            has_exponents=exponents is not None,
            line_step=exponents is not None and exponents.ndim == 2,
            **{"rescales": False, "conjugates": False, "is_hermitian": False} | flags,
        )

    def lengths(self, lines: Tensor) -> Tensor:
        """The length of each line of square matrices."""
        keys = self.empty(*lines.shape[:2], dtype=self.real_dtype)
        self._arrange((keys, lines, keys, lines, keys), 1, False, True)
        return keys

    def arrange(
        self, values: Tensor, keys: Tensor, lines: Tensor, exponents: Tensor, sign: int
    ) -> Tensor:
        """Sort `keys` into `values`, descending if `sign` is -1. Return `lines` in that order."""
        target = self.empty(*keys.shape, self.pitch(keys.shape[1]))
        self._arrange((values, target, keys, lines, exponents), sign, True, False)
        return target

    def arrange_values(self, values: Tensor, keys: Tensor, exponents: Tensor) -> None:
        """Sort `keys` into `values`, descending."""
        unused = self.empty(1, 1, 1)
        self._arrange((values, unused, keys, unused, exponents), -1, False, False)

    def _arrange(
        self, tensors: Sequence[Tensor], sign: int, has_lines: bool, measures: bool
    ) -> None:
        _, target, keys, source, _ = tensors
        self.run_units(
            "arrange",
            self.unit_team(),
            keys.size,
            tensors,
            {"source_dtype": source.dtype},
            effort=64 * keys.shape[1],
            n=keys.shape[1],
            source_pitch=source.shape[2],
            pitch=target.shape[2],
            sign=sign,
            has_lines=has_lines,
            measures=measures,
        )
