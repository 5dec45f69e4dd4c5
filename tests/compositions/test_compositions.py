"""Functions that only compose others, with the sweep's tools and in more detail than it has.

With `EVERY_CASE=1`, they take every dtype, layout and index type.
"""

import os

import defaults_cases
import gradient_cases
import pytest
import rearrangement_cases
import statistics_cases

import portable_tensor as pt
from portable_tensor._tools.sweep.case import Menu
from portable_tensor._tools.sweep.catalogue import run_case

MENU = Menu(pt.device(), full=bool(os.environ.get("EVERY_CASE")))
for module in (defaults_cases, gradient_cases, rearrangement_cases, statistics_cases):
    MENU.family = module.__name__.removesuffix("_cases")
    module.cases(MENU)


@pytest.mark.parametrize("case", MENU.cases, ids=lambda case: case.id)
def test_case(case):
    outcome = run_case(case, MENU.device)
    assert outcome.status == "passed", outcome.message
