"""A call gives the same bits when a tiny budget cuts each of its launches into many."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt

from ..comparing import compare_bits, require
from ..kit import Menu, Trial, dtypes


def _striding(x: pt.Tensor) -> pt.Tensor:
    """Each group goes on to further blocks, in steps of the whole grid."""
    with pt.options(max_groups=x.device.compute_units + 1):
        x += x
        return x


def _own_kernel(x: pt.Tensor) -> pt.Tensor:
    grid = "get_group_id(0) + 100 * get_num_groups(0) + 10000 * get_global_size(0)"
    body = f"if (i < size) out[i] = {grid} + get_global_id(1);"
    kernel = pt.Kernel("grid", ["out"], body, outputs=["out"], group_size=4)
    kernel(out := pt.empty(x.shape, dtypes.int32))
    return out


# Each function, and the shape of its operand for each compute unit.
_CALLS: dict[str, tuple[Callable[[pt.Tensor], Any], tuple[int, ...]]] = {
    "striding": (_striding, (40_000,)),
    "own-kernel": (_own_kernel, (10,)),
    "feedback": (lambda x: pt.signal.lfilter([1], [1] + [0.01] * 40, x.reshape(-1)[:60]), (60,)),
    "sum": (lambda x: x.sum(1), (40, 2000)),
    "product": (lambda x: x @ x.mT, (3, 70, 70)),
    "sort": (pt.sort, (9, 3000)),
    "cumsum": (pt.cumsum, (50_000,)),
    "fft": (pt.fft.rfft, (600, 256)),
    "inv": (pt.linalg.inv, (3, 40, 40)),
    "svd": (pt.linalg.svdvals, (3, 12, 12)),
    "median": (lambda x: pt.ndimage.median_filter(x, 9), (300, 300)),
    "convolve": (lambda x: pt.convolve(x, x[:50]), (2500,)),
    "unstable": (lambda x: pt.signal.lfilter([1], [1, -1.5], x.reshape(-1)[:90]), (90,)),
    "gamma": (lambda x: pt.random.default_rng(0).standard_gamma(abs(x) + 1), (20_000,)),
}
_SAMPLED = ("striding", "own-kernel", "feedback")


@functools.cache
def _with_tiny_budget(device: pt.Device) -> pt.Device:
    """Plans are cached by device, so another budget needs another device."""
    twin = pt.Device(device.found)
    quirks = dataclasses.replace(device.settings.quirks, launch_gflop=1e-9)
    settings = dataclasses.replace(device.settings, quirks=quirks)
    twin.settings = twin.commands.settings = settings
    return twin


def _check_split(trial: Trial, name: str) -> None:
    function, (first, *others) = _CALLS[name]
    values = trial.values((first * trial.device.compute_units, *others), dtypes.float32)
    results, launches = [], []
    for device in (trial.device, _with_tiny_budget(trial.device)):
        with device, pt.profile() as profile:
            results.append(np.asarray(function(pt.asarray(values)).numpy()))
        launches.append(profile.launches)
    require(launches[1] > launches[0], f"a tiny budget took {launches[1]} launches, and no more")
    compare_bits(results[1], results[0])


def cases(menu: Menu) -> None:
    for name in _CALLS if menu.full else _SAMPLED:
        menu.add("split", _check_split, name, is_large=name == "median")
