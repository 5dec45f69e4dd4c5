"""Recovers the speed of waves along a string from the signals that a few receivers record.

python examples/wave_speed.py [iterations] [figure.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize

import portable_tensor as pt

POINTS, STEPS, BLOCK, DT = 96, 120, 12, 0.6  # The points are one unit apart.
SOURCES, RECEIVERS = [16, 48, 80], slice(4, None, 8)


def signals(speed: pt.Tensor, start: pt.Tensor) -> pt.Tensor:
    """What the receivers record of each pluck in `start`, which has one on each row."""
    u, velocity = start.copy(), pt.zeros_like(start)
    stiffness = DT * speed[1:-1] ** 2
    record = pt.empty((STEPS, *u[:, RECEIVERS].shape))
    for first in range(0, STEPS, BLOCK):
        with pt.checkpoint():  # The gradient keeps the state of each block, and not of each step.
            for step in range(first, first + BLOCK):
                velocity[:, 1:-1] += stiffness * (u[:, :-2] - 2 * u[:, 1:-1] + u[:, 2:])
                u += DT * velocity
                record[step] = u[:, RECEIVERS]
    return record


def misfit(speed: pt.Tensor, start: pt.Tensor, recorded: pt.Tensor) -> pt.Tensor:
    roughness = (pt.diff(speed) ** 2).sum()
    return ((signals(speed, start) - recorded) ** 2).sum() + 0.1 * roughness


def main(iterations: int = 30, path: str = "wave_speed.png") -> None:
    x = np.arange(POINTS)
    true = 1 + 0.2 * np.exp(-(((x - 36) / 7) ** 2)) - 0.15 * np.exp(-(((x - 64) / 6) ** 2))
    start = pt.asarray([np.exp(-(((x - place) / 3) ** 2)) for place in SOURCES])
    recorded = signals(pt.asarray(true), start)
    slope = pt.jit(pt.value_and_grad(misfit))

    def objective(speed: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = slope(pt.asarray(speed), start, recorded)
        return float(value), gradient.numpy()

    guess, limits = np.ones(POINTS), [(0.5, 1.5)] * POINTS  # Faster waves would be unstable.
    found = minimize(objective, guess, jac=True, bounds=limits, options={"maxiter": iterations}).x
    print(f"the largest error fell from {abs(guess - true).max():.3f}", end=" ")
    print(f"to {abs(found - true).max():.3f} on {start.device.name}")

    figure = Figure((9, 3.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.imshow(recorded[:, 1].numpy(), "RdBu", aspect="auto", vmin=-0.5, vmax=0.5)
    left.set(title="Signals of the middle pluck", xlabel="receiver", ylabel="time step")
    right.plot(x, true, label="true")
    right.plot(x, guess, ":", label="first guess")
    right.plot(x, found, "--", label="recovered")
    right.set(title="Wave speed", xlabel="position")
    right.legend()
    figure.savefig(path)
    print(f"saved {path}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])
