"""The sweep's sample, with a share for each device. `portable-tensor check` runs it whole."""

import pytest

import portable_tensor as pt
from portable_tensor._sweep.catalogue import cases_for, run_case

DEVICES = pt.devices() or [pt.device()]
SHARES = [
    pytest.param(device, case, id=f"{number}-{case.id}")
    for number, device in enumerate(DEVICES)
    for case in cases_for(device)[number :: len(DEVICES)]
]


@pytest.mark.parametrize(("device", "case"), SHARES)
def test_case(device, case):
    outcome = run_case(case, device)
    if outcome.status == "skipped":
        pytest.skip(outcome.message)
    assert outcome.status == "passed", outcome.message
