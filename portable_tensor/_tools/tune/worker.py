"""The process that builds, checks and times candidates. A driver may take it down."""

import dataclasses
import functools
import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt

from ..._runtime.devices import config_file
from ..._runtime.memory.pool import Memory
from ..sweep.catalogue import cases_for, matching, run_case
from ..sweep.child import described, reply, requests
from ..sweep.comparing import Mismatch, require
from . import verdict
from .studies import Study, studies_for
from .workloads import sizes_for

_SECONDS_PER_SAMPLE = 0.005  # long enough to hide the wait for the queue
_CASES_PER_PATTERN = 3

Tables = dict[str, dict[str, Any]]  # settings, as devices.toml has them


def _variant(device: pt.Device, tables: Tables) -> pt.Device:
    """`device` with other settings. Plans are cached by device, so it needs to be a new one."""
    variant = pt.Device(device.found)
    sections = {
        name: config_file.SECTIONS[name](**config_file.section("a candidate", name, table))
        for name, table in tables.items()
    }
    variant.settings = dataclasses.replace(device.settings, **sections)
    variant.commands, variant.memory = device.commands, device.memory
    variant.compiler = device.compiler
    if variant.settings.transfer != device.settings.transfer:
        variant.memory = Memory(device.commands, variant.settings.transfer)
    return variant


class Arena:
    """One study's work on the device. All candidates read the same buffers."""

    def __init__(self, device: pt.Device, study: Study) -> None:
        self.device, self.study = device, study
        self._workloads = study.workloads(sizes_for(device))
        arrays = {id(array): array for each in self._workloads for array in each.arrays}
        self._uploads = {key: pt.asarray(array, device=device) for key, array in arrays.items()}
        self._checked: dict[Any, tuple[pt.Device, list[Callable[[], Any]]]] = {}

    def _calls(self, tables: Tables) -> tuple[pt.Device, list[Callable[[], Any]]]:
        """Raises unless each gives the right result."""
        variant = _variant(self.device, tables)
        if variant.settings not in self._checked:
            calls: list[Callable[[], Any]] = []
            for number, workload in enumerate(self._workloads, 1):
                buffers = ((self._uploads[id(x)].export_buffer(), x) for x in workload.arrays)
                tensors = [pt.from_buffer(y, x.shape, x.dtype, device=variant) for y, x in buffers]
                calls.append(functools.partial(workload.call, *tensors))
                results = self._poisoned(variant, calls[-1])
                require(workload.is_right(*results), f"workload {number} has a wrong result")
            self._checked[variant.settings] = variant, calls
        return self._checked[variant.settings]

    def _poisoned(self, variant: pt.Device, call: Callable[[], Any]) -> list[Any]:
        """Or a recycled buffer would hold the last candidate's right answer."""
        variant.memory.poisons = True
        try:
            with variant:
                result = call()
        finally:
            variant.memory.poisons = False
        return [np.asarray(x) for x in (result if isinstance(result, tuple) else [result])]

    def _seconds(self, variant: pt.Device, call: Callable[[], Any], repeats: int) -> float:
        with variant:
            start = time.perf_counter()
            for _ in range(repeats):
                result = call()
                # Deferred work is launched here, while its result is held, or it would be skipped.
                _ = variant.queue
                del result
            variant.synchronize()
            return time.perf_counter() - start

    def start(self, present: Tables) -> None:
        self._calls(present)

    def compare(self, present: Tables, candidate: Tables) -> verdict.Gains:
        (old, old_calls), (new, new_calls) = self._calls(present), self._calls(candidate)
        counts = [math.ceil(_SECONDS_PER_SAMPLE / self._seconds(old, f, 1)) for f in old_calls]
        gains: list[list[float]] = []
        while len(gains) < verdict.ROUNDS and not verdict.is_lost(gains):
            step = -1 if len(gains) % 2 else 1  # neither side always goes first
            gains.append([])
            for old_call, new_call, count in zip(old_calls, new_calls, counts):
                turns = [(old, old_call), (new, new_call)][::step]
                before, after = [self._seconds(*turn, count) for turn in turns][::step]
                gains[-1].append(before / after)
        return gains

    def sweep(self, candidate: Tables) -> None:
        variant, _ = self._calls(candidate)
        every = cases_for(variant, full=True)
        for pattern in self.study.cases:
            cases = [x for x in matching(every, [pattern]) if not (x.is_large or x.skip)]
            require(cases, f"the sweep has no case {pattern}")
            places = range(1, 2 * _CASES_PER_PATTERN, 2)
            for place in {len(cases) * place // (2 * _CASES_PER_PATTERN) for place in places}:
                outcome = run_case(cases[place], variant)
                require(outcome.status == "passed", f"{outcome.id}: {outcome.message}")


def main(device_key: str) -> None:
    # Tensor cores that give a wrong product only warn, and leave the work to the portable kernel.
    warnings.filterwarnings("error", "the tensor cores")
    device, arena = pt.device(device_key), None
    studies = {study.name: study for study in studies_for(device)}
    for request in requests():
        try:
            study = studies[request.pop("study")]
            if arena is None or arena.study is not study:
                arena = None  # frees its buffers
                device.free_cached()
                arena = Arena(device, study)
            reply(answer=getattr(arena, request.pop("action"))(**request))
        except Mismatch as mismatch:
            reply(fault=str(mismatch), is_harmless=False)
        except Exception as error:
            reply(fault=described(error), is_harmless=isinstance(error, pt.KernelBuildError))
