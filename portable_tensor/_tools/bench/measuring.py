"""Runs benchmarks in a child process, so that one that fails loses none of the others."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from typing import Any

import portable_tensor as pt

from ..._runtime.device import Device
from ..sweep.child import LEAST_STARTUP_SECONDS, Child, ChildDied, described, reply, requests
from .catalogue import workloads_for
from .results import Peer, Result
from .runners import Contest, best_seconds


def measure(device: Device, jobs: Iterable[Any], time_limit: float) -> Iterator[Result]:
    """Each job has a benchmark's name and, for `--all`, a size and a seed. Times are in seconds."""
    child = None
    with ExitStack() as children:
        for job in jobs:
            try:
                if child is None:
                    child = children.enter_context(closing(Child(__name__, device.found.key)))
                    child.receive(max(time_limit, LEAST_STARTUP_SECONDS))
                child.request(**job)
                result = Result.from_json(child.receive(time_limit))
            except ChildDied as fate:
                result = Result(job["name"], error=str(fate))
            if result.error and child:  # the driver may be in a bad state
                child.close()
                child = None
            yield result


def _result(name: str, contest: Contest, device: Device) -> Result:
    faults = {}
    for peer, runner in contest.peers.items():
        try:
            runner.finished()
        except Exception as error:
            faults[peer] = described(error)
    peers = {peer: each for peer, each in contest.peers.items() if peer not in faults}
    ours, *others = best_seconds([contest.ours, *peers.values()], share_cores=device.kind == "cpu")
    is_right = bool(contest.error(contest.ours.call()) <= 1)
    ratios = {peer: Peer(seconds / ours, seconds) for peer, seconds in zip(peers, others)}
    return Result(name, ours, contest.amount / ours, contest.unit, is_right, ratios, faults)


def main(device_key: str) -> None:
    """The child's side."""
    pt.set_default_device(device_key)
    device = pt.device()
    workloads = workloads_for(device)
    reply(ready=True)
    for request in requests():
        name = request["name"]
        try:
            if "seed" in request:
                from .every_call import timed  # it needs SciPy

                result = timed(name, request["size"], request["seed"])
            else:
                result = _result(name, workloads[name](), device)
        except Exception as error:
            result = Result(name, error=described(error))
        reply(**dataclasses.asdict(result))
        device.free_cached()
