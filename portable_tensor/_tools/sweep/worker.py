"""The process that runs one device's cases, and reports them on its standard output."""

import dataclasses
import json
import time

import portable_tensor as pt

from .catalogue import cases_for, matching, run_case, thinned
from .child import reply


@dataclasses.dataclass(frozen=True)
class Order:
    """Which cases to run: of those chosen, each `shares`th from number `share` on."""

    full: bool = False
    patterns: tuple[str, ...] = ()
    share: int = 0
    shares: int = 1
    left_out: tuple[str, ...] = ()  # patterns
    is_quick: bool = False  # only a few cases of each family


def main(device_key: str, order_json: str) -> None:
    device, order = pt.device(device_key), Order(**json.loads(order_json))
    # Neighbours often need the same kernels, so a share is made of short runs of cases.
    run = 16 if order.full or order.patterns else 1
    chosen = cases_for(device, order.full, order.patterns)
    unwanted = {case.id for case in matching(chosen, order.left_out)}
    chosen = [case for case in chosen if case.id not in unwanted]
    if order.is_quick:
        chosen = thinned(chosen)
    cases = [case for at, case in enumerate(chosen) if at // run % order.shares == order.share]
    reply(total=len(cases))
    for case in cases:
        reply(starting=case.id)
        start = time.perf_counter()
        outcome = run_case(case, device)
        outcome.seconds = round(time.perf_counter() - start, 3)
        reply(outcome=dataclasses.asdict(outcome))
    reply(done=True)
