"""Runs benchmarks in a child process, so that one that fails loses none of the others."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from ..._runtime import selection
from ..._runtime.device import Device
from ..sweep.child import LEAST_STARTUP_SECONDS, Child, ChildDied, described, reply, requests
from .catalogue import workloads_for
from .results import Peer, Result
from .timing import Contest, Runner, best_seconds


def measure(
    device: Device, names: Iterable[str], time_limit: float, module: str = __name__
) -> Iterator[Result]:
    """`time_limit` is in seconds per benchmark. The child runs `main` of `module`."""
    child = None
    with ExitStack() as children:
        for name in names:
            try:
                if child is None:
                    child = children.enter_context(Child(module, device.found.key))
                    child.receive(max(time_limit, LEAST_STARTUP_SECONDS))
                child.request(name=name)
                result = Result.from_json(child.receive(time_limit))
            except ChildDied as fate:
                result = Result(name, error=str(fate))
            if result.error and child:  # the driver may be in a bad state
                child.close()
                child = None
            yield result


def _fault_of(runner: Runner) -> str:
    try:
        runner.finished()
    except Exception as error:
        return described(error)
    return ""


def _result(name: str, contest: Contest, device: Device) -> Result:
    faults = {peer: fault for peer, each in contest.peers.items() if (fault := _fault_of(each))}
    peers = {peer: each for peer, each in contest.peers.items() if peer not in faults}
    ours, *others = best_seconds([contest.ours, *peers.values()], share_cores=device.kind == "cpu")
    return Result(
        name,
        seconds=ours,
        rate=contest.amount / ours,
        unit=contest.unit,
        correct=bool(contest.error(contest.ours.call()) <= 1),
        peers={peer: Peer(seconds / ours, seconds) for peer, seconds in zip(peers, others)},
        failed_peers=faults,
    )


def main(device_key: str) -> None:
    """The child's side."""
    device = selection.device(device_key)
    workloads = workloads_for(device)
    reply(ready=True)
    for request in requests():
        name = request["name"]
        try:
            result = _result(name, workloads[name](device), device)
        except Exception as error:
            result = Result(name, error=described(error))
        reply(**dataclasses.asdict(result))
        device.free_cached()
