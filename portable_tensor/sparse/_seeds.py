"""The generators that SciPy's argument `rng` stands for."""

from typing import Any

import numpy as np

from .._runtime.device import Device
from ..random import Generator, default_rng


def generator_for(rng: Any, device: Device | None) -> Generator:
    """`rng` is a seed or a generator. One of NumPy's gives the seed of one of ours."""
    if isinstance(rng, np.random.Generator | np.random.RandomState):
        rng = int.from_bytes(rng.bytes(16))
    return default_rng(rng, device)
