"""The sweep's sample, with a share for each device. `portable-tensor check` runs it whole."""

import pytest

import portable_tensor as pt
from portable_tensor._tools.sweep.catalogue import cases_for, run_case

DEVICES = pt.devices() or [pt.device()]
# The best device compiles fastest, so it takes fifteen turns.
TURNS = [0] * 14 + list(range(len(DEVICES)))
SHARES = [
    pytest.param(device, case, id=f"{number}-{case.id}")
    for number, device in enumerate(DEVICES)
    for place, case in enumerate(cases_for(device))
    if TURNS[place % len(TURNS)] == number
]


@pytest.mark.parametrize(("device", "case"), SHARES)
def test_case(device, case):
    outcome = run_case(case, device)
    if outcome.status == "skipped":
        pytest.skip(outcome.message)
    assert outcome.status == "passed", outcome.message
