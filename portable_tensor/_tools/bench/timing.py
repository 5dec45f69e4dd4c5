"""Times our call and its peers' in turn, on the wall clock with the queue drained."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_SECONDS_PER_RUNNER = 5  # one that has had this long takes no further turn
# A BLAS's threads spin for a moment after a call, and would slow whoever is timed next.
_PAUSE_SECONDS = 0.2


@dataclass(frozen=True)
class Runner:
    call: Callable[[], Any]
    drain: Callable[[], Any] = lambda: None

    def finished(self) -> Any:
        """One call's result, held until the work is done: a dropped one is never computed."""
        result = self.call()
        self.drain()
        return result


@dataclass(frozen=True)
class Contest:
    """One piece of work. `error` gives our result's error as a share of what is allowed."""

    ours: Runner
    error: Callable[[Any], float]
    amount: float  # in `unit`s times seconds
    unit: str
    peers: dict[str, Runner] = field(default_factory=dict)


def _once(runner: Runner) -> float:
    start = time.perf_counter()
    runner.finished()
    return time.perf_counter() - start


def best_seconds(
    runners: list[Runner], share_cores: bool, rounds: int = 5, turn: float = 0.1
) -> list[float]:
    """Each runner's best time for one call, after a warm-up. A turn lasts `turn` seconds."""
    for runner in runners:
        _once(runner)
    best = [float("inf")] * len(runners)
    for turns, (place, runner) in itertools.product(range(rounds), enumerate(runners)):
        if not (turns and turns * best[place] > _SECONDS_PER_RUNNER):
            time.sleep(_PAUSE_SECONDS if share_cores else 0)
            times = [_once(runner)]
            while sum(times) < turn:
                times.append(_once(runner))
            best[place] = min(best[place], *times)
    return best
