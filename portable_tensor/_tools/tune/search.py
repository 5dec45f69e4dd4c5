"""Climbs from a device's settings to faster ones, within a time budget."""

import dataclasses
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._runtime.device import Device
from ..._runtime.devices import config, config_file
from ..sweep.child import Child, ChildDied
from . import candidates, verdict, worker
from .candidates import Change
from .studies import FAMILIES, Study

_SHARE_FOR_SEARCHING = 0.7  # of a study's time; the rest confirms its winner
_GRACE_SECONDS = 10  # beyond the budget, for the step in progress
_LEAST_CANDIDATES = 2  # or a short budget would all go to starting studies


class _Fault(Exception):
    """Settings did not build, did not run, or gave a wrong result."""


class _OutOfTime(Exception):
    pass


@dataclass
class Finding:
    study: Study
    status: str = "not reached"  # or "nothing to try", "unfinished", "finished", "failed"
    tried: int = 0
    gain: float = 1.0
    changes: Change = field(default_factory=dict)
    faults: list[tuple[Change, str]] = field(default_factory=list)
    seen: set[Any] = field(default_factory=set)  # the family's settings that need no further trial


class Search:
    def __init__(
        self, device: Device, studies: Sequence[Study], budget: float, time_limit: float
    ) -> None:
        """`budget` and `time_limit`, which is for one candidate, are in seconds."""
        self.findings = list(map(Finding, studies))
        self._device, self._time_limit = device, time_limit
        self._sections = {family: getattr(device.settings, family) for family in FAMILIES}
        self._users_keys = config.load().users_keys(device.found)
        self._deadline = time.monotonic() + budget
        self._child: Child | None = None

    def run(self, on_step: Callable[[Finding], None]) -> Generator[Finding, None, None]:
        """Yields each finding when it has gained a confirmed change."""
        waiting = []
        for finding in self.findings:
            section = self._sections[finding.study.family]
            finding.seen.add(section)
            if self._next_change(finding, section):
                waiting.append(finding)
            else:
                finding.status = "nothing to try"
        try:
            # A study that ran out of time queues again, for what the others leave.
            while waiting and (left := self._deadline - time.monotonic()) > 0:
                share = waiting[0].study.weight / sum(each.study.weight for each in waiting)
                finding = waiting.pop(0)
                until = time.monotonic() + left * share * _SHARE_FOR_SEARCHING
                if self._improve(finding, until, on_step):
                    yield finding
                if finding.status == "unfinished":
                    waiting.append(finding)
        except _OutOfTime:
            return
        finally:
            self._end_child()

    def _improve(self, finding: Finding, until: float, on_step: Callable[[Finding], None]) -> bool:
        study = finding.study
        path = [self._sections[study.family]]  # each is faster than the one before
        finding.seen.add(path[0])
        finding.status = "unfinished"
        on_step(finding)
        try:
            self._ask(study, "start", present=path[0])
        except _Fault as fault:
            finding.status = "failed"
            finding.faults.append(({}, str(fault)))
            return False
        least = finding.tried + _LEAST_CANDIDATES
        while change := self._next_change(finding, path[-1]):
            if time.monotonic() > (self._deadline if finding.tried < least else until):
                break
            candidate = dataclasses.replace(path[-1], **change)
            finding.seen.add(candidate)
            if gains := self._winning_gains(finding, path[-1], candidate):
                largest = verdict.by_workload(gains)[0]
                change = candidates.with_measured_speed(change, path[-1], largest)
                path.append(dataclasses.replace(path[-1], **change))
            finding.tried += 1
            on_step(finding)
        else:
            finding.status = "finished"
        return any(self._confirm(finding, winner) for winner in path[:0:-1])

    def _next_change(self, finding: Finding, section: Any) -> Change | None:
        family, limits = finding.study.family, self._device.settings.limits
        for change in finding.study.changes(section, self._device):
            if dataclasses.replace(section, **change) not in finding.seen and all(
                (family, key) not in self._users_keys and config.fits(key, value, limits)
                for key, value in change.items()
            ):
                return change
        return None

    def _winning_gains(
        self, finding: Finding, present: Any, candidate: Any, *, with_sweep: bool = False
    ) -> verdict.Gains | None:
        try:
            gains = self._ask(finding.study, "compare", present=present, candidate=candidate)
            if not verdict.is_won(gains):
                return None
            if with_sweep:
                self._ask(finding.study, "sweep", candidate=candidate)
        except _Fault as fault:
            finding.faults.append((_difference(present, candidate), str(fault)))
            return None
        return gains

    def _confirm(self, finding: Finding, winner: Any) -> bool:
        """The best of many trials may have been lucky, so it is timed afresh."""
        present = self._sections[finding.study.family]
        if not (gains := self._winning_gains(finding, present, winner, with_sweep=True)):
            return False
        self._sections[finding.study.family] = winner
        finding.changes |= _difference(present, winner)
        finding.gain *= verdict.overall(gains)
        return True

    def _ask(self, study: Study, action: str, **sections: Any) -> Any:
        left = self._deadline + _GRACE_SECONDS - time.monotonic()
        settings = {
            role: {
                family: config_file.as_table(vars(each))
                for family, each in (self._sections | {study.family: section}).items()
            }
            for role, section in sections.items()
        }
        # A BLAS's threads spin after a reference, and would slow a CPU device.
        self._child = self._child or Child(worker.__name__, self._device.found.key, blas_threads=1)
        self._child.request(study=study.name, action=action, **settings)
        try:
            message = self._child.receive(min(self._time_limit, left))
        except ChildDied as fate:
            if time.monotonic() >= self._deadline + _GRACE_SECONDS:
                raise _OutOfTime from None
            message = {"fault": str(fate), "is_harmless": False}
        if "answer" in message:
            return message["answer"]
        if not message["is_harmless"]:  # it may have written anywhere
            self._end_child()
        raise _Fault(message["fault"])

    def _end_child(self) -> None:
        if self._child:
            self._child.close()
        self._child = None


def _difference(old: Any, new: Any) -> Change:
    return {key: value for key, value in vars(new).items() if value != getattr(old, key)}
