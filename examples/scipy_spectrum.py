"""Finds the tone hidden in each of many noisy recordings, with SciPy's functions on the device.

pip install scipy
python examples/scipy_spectrum.py
"""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # before SciPy is imported

import numpy as np
from scipy import fft, special, stats

import portable_tensor as pt

RATE, SAMPLES, RECORDINGS = 8000, 4000, 256


def strongest_tones(recordings: pt.Tensor) -> tuple[pt.Tensor, pt.Tensor]:
    """Each row's loudest frequency in Hz, and the chance that noise alone would be as loud."""
    power = abs(fft.rfft(stats.zscore(recordings, axis=1), norm="ortho")) ** 2
    # In white noise of unit variance, each term's power is exponential with mean 1.
    log_chance_of_none = special.xlog1py(power.shape[1], -pt.exp(-power.max(axis=1)))
    return power.argmax(axis=1) * RATE // SAMPLES, -pt.expm1(log_chance_of_none)


def main() -> None:
    rng = np.random.default_rng(0)
    tones = 2 * rng.integers(50, 1900, RECORDINGS)
    waves = 0.25 * np.sin(2 * np.pi * np.outer(tones, np.arange(SAMPLES) / RATE))
    recordings = pt.asarray(waves + rng.standard_normal(waves.shape), dtype=pt.float32)

    with pt.options(implicit_download=False), pt.profile() as profile:
        found, chances = strongest_tones(recordings)
    print(f"found {np.sum(found.numpy() == tones)} of {RECORDINGS} tones on {pt.device().name}")
    print(f"the weakest would come from noise with probability {float(chances.max()):.1e}")
    print(f"SciPy read {profile.bytes_to_host} of {recordings.nbytes} bytes back")


if __name__ == "__main__":
    main()
