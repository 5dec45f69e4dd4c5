"""Launches the reduction of Hermitian lines to tridiagonal form, and the solvers for that form."""

import itertools

import numpy as np

from ..._core import ceil_div, dtypes
from ..._numpy.base import Tensor
from .job import Job

# Below these sizes of the trailing matrix, a step takes one group less time than a launch does.
_CPU_LONE_SIZE = 640
_GPU_LONE_SIZE = 96
_LEAST_LINES_PER_GROUP = 8  # each group has three lines of scratch

_STAGES = ("tear", "sort", "deflate", "solve", "reweigh", "combine")
_REAL_FIELDS, _INT_FIELDS = 6, 5  # of a Block in merge.cl.mako


def tridiagonalise(job: Job, lines: Tensor) -> tuple[Tensor, Tensor]:
    """Turn `lines` into reflectors. Return their taus, and the bands (matrices, 2, n)."""
    matrices, n, pitch = lines.shape
    team = job.line_team(pitch)
    shared_steps = max(n - (_CPU_LONE_SIZE if job.is_cpu else _GPU_LONE_SIZE), 0)
    wanted = ceil_div(job.device.compute_units * (1 if job.is_cpu else 4), matrices)
    most_groups = min(wanted, ceil_div(n, max(team.crews, _LEAST_LINES_PER_GROUP)))
    most_groups = most_groups if shared_steps else 1
    taus, bands = job.empty(matrices, n), job.empty(matrices, 2, n, dtype=job.real_dtype)
    products, scratch = job.empty(matrices, 2, pitch), job.empty(matrices, most_groups, 3, pitch)
    tensors = (lines, taus, bands, products, scratch)
    shared, lone = (
        job.plan(
            "tridiagonal",
            team,
            matrices * groups,
            effort=effort,
            n=n,
            pitch=pitch,
            groups=groups,
            most_groups=most_groups,
        )
        for groups, effort in (
            (most_groups, 32 * n**2 // most_groups),
            (1, 8 * (n - shared_steps) ** 3),
        )
    )
    steps = list(np.arange(shared_steps + 1, dtype=np.int32))
    for bounds in itertools.pairwise(steps):
        shared(tensors, bounds)
    lone(tensors, (steps[-1], np.int32(n)))
    return taus, bands


def bisect(job: Job, values: Tensor, bands: Tensor, exponents: Tensor) -> None:
    """Fill `values` with the eigenvalues, ascending and at the input's scale."""
    matrices, _, n = bands.shape
    team = job.unit_team(job.real_dtype, is_wide=True)._replace(units_per_item=1)
    runs = ceil_div(n, team.lanes)
    tensors, bits = (values, bands, exponents), 8 * job.real_dtype.itemsize
    job.run_units("bisect", team, matrices * runs, tensors, effort=16 * bits * n, n=n, runs=runs)


def divide_and_conquer(job: Job, bands: Tensor) -> tuple[Tensor, Tensor]:
    """The eigenvalues in no order, and their vectors as real lines without padding."""
    matrices, _, n = bands.shape
    real, team = job.real_dtype, job.unit_team(job.real_dtype, is_wide=True)
    vectors, merged = job.zeros(matrices, n, n, dtype=real), job.zeros(matrices, n, n, dtype=real)
    values = job.empty(matrices, n, dtype=real)
    reals = job.empty(matrices, _REAL_FIELDS, n, dtype=real)
    ints = job.empty(matrices, _INT_FIELDS, n, dtype=dtypes.int32)

    def run(stage: str, width: int) -> None:
        across = ceil_div(min(width, n), team.lanes)
        units = {"deflate": ceil_div(n, width), "combine": ceil_div(n, min(4, width)) * across}
        per_matrix = units.get(stage, n)
        job.run_units(
            "merge",
            team,
            matrices * per_matrix,
            (merged, vectors, values, bands, reals, ints),
            {"stages": _STAGES},
            # Each unit passes over its block once, and a root takes about ten such passes.
            effort=min(width, n) * (160 if stage == "solve" else 16),
            stage=_STAGES.index(stage),
            n=n,
            width=width,
            tiles_across=across,
            per_matrix=per_matrix,
        )

    run("tear", 1)
    for level in range((n - 1).bit_length()):
        for stage in _STAGES[1:]:
            run(stage, 2 << level)
        vectors, merged = merged, vectors
    return values, vectors
