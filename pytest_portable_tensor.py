"""A pytest plugin: a test that takes the fixture `pt_device` runs on each OpenCL device.

It lies outside the package so that loading it imports nothing: suites that do not use the fixture
pay nothing for it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from portable_tensor import Device


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("portable_tensor").addoption(
        "--pt-device",
        action="append",
        metavar="SPEC",
        help="run the tests that use pt_device only on this device (may be repeated)",
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "pt_device" not in metafunc.fixturenames:
        return
    import portable_tensor as pt

    specs = metafunc.config.getoption("pt_device")
    # With no device at all, `pt.device()` raises: skipping would look like success.
    chosen = dict.fromkeys(map(pt.device, specs)) if specs else pt.devices() or [pt.device()]
    names = [f"{pt.devices().index(device)}-{device.name}" for device in chosen]
    metafunc.parametrize("pt_device", list(chosen), ids=names, indirect=True)


@pytest.fixture
def pt_device(request: pytest.FixtureRequest) -> Iterator[Device]:
    """Each usable device in turn, as the current device."""
    with request.param as device:
        yield device
