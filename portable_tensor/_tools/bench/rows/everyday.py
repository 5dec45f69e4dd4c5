"""Programs as their fields write them in plain NumPy: they index, mask, scatter, join and wait."""

from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ..runners import Workloads, has_room, normal
from .programs import Arrays, Benchmark, contest


def _ising(xp: Any, spins: Any, draws: Any, beta: float = 0.44) -> Any:
    """Metropolis sweeps over the two colours of a checkerboard, and the magnetisation of each."""
    spins, history = spins.copy(), []
    i, j = xp.indices(spins.shape)
    for draw in draws:
        for colour in (0, 1):
            field = sum(xp.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))
            cost = 2 * spins * field
            flips = ((i + j) % 2 == colour) & ((cost <= 0) | (draw < xp.exp(-beta * cost)))
            spins[flips] *= -1
        history.append(abs(spins.mean()))
    return xp.stack(history)


def _page_rank(xp: Any, sources: Any, targets: Any, damping: float = 0.85) -> Any:
    """Power iteration on a list of edges, until the ranks settle."""
    n = int(max(sources.max(), targets.max())) + 1
    degree = xp.bincount(sources, minlength=n)
    rank, change = xp.full(n, 1 / n), 1.0
    while change > 1e-9:
        share = xp.where(degree > 0, rank / xp.maximum(degree, 1), 0)
        new = damping * xp.bincount(targets, weights=share[sources], minlength=n)
        new += (1 - damping + damping * rank[degree == 0].sum()) / n
        rank, change = new, float(xp.abs(new - rank).sum())
    return rank


def _mixture(xp: Any, points: Any, k: int = 5) -> Any:
    """The means of a Gaussian mixture with full covariances, by expectation-maximisation."""
    n, d = points.shape
    weights, means, covariances = xp.ones(k) / k, points[:k], [xp.eye(d)] * k
    for _ in range(10):
        log_p = xp.empty((n, k))
        for c in range(k):
            factor = xp.linalg.cholesky(covariances[c])
            z = (points - means[c]) @ xp.linalg.inv(factor).T
            log_scale = xp.log(weights[c]) - xp.log(xp.diag(factor)).sum()
            log_p[:, c] = log_scale - 0.5 * (z**2).sum(axis=1)
        shares = xp.exp(log_p - log_p.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        counts = shares.sum(axis=0)
        weights, means = counts / n, shares.T @ points / counts[:, None]
        for c in range(k):
            apart = points - means[c]
            covariances[c] = (shares[:, c] * apart.T) @ apart / counts[c] + 1e-6 * xp.eye(d)
    return means


def _molecules(xp: Any, x: Any, v: Any, dt: float = 0.004, cutoff: float = 2.5) -> Any:
    """Leapfrog steps of a Lennard-Jones fluid in a periodic box, with a list of neighbours."""
    box = 1.1 * len(x) ** (1 / 3)
    for step in range(40):
        if step % 20 == 0:
            d = x[:, None] - x[None, :]
            d -= box * xp.round(d / box)
            i, j = xp.nonzero(xp.triu(xp.linalg.norm(d, axis=-1) < cutoff + 0.4, 1))
        d = x[i] - x[j]
        d -= box * xp.round(d / box)
        r2 = xp.sum(d**2, axis=1)
        pair = xp.where(r2 < cutoff**2, 24 * (2 * r2**-7 - r2**-4), 0.0)[:, None] * d
        force = xp.zeros_like(x)
        xp.add.at(force, i, pair)
        xp.add.at(force, j, -pair)
        v = v + dt * force
        x = (x + dt * v) % box
    return v


def _shock_tube(xp: Any, x: Any, gamma: float = 1.4) -> Any:
    """Sod's problem by finite volumes, with minmod slopes and Rusanov's flux."""

    def flux_and_speed(state: Any) -> Any:
        rho, momentum, energy = state
        u = momentum / rho
        p = (gamma - 1) * (energy - 0.5 * rho * u**2)
        flux = xp.array([momentum, momentum * u + p, (energy + p) * u])
        return flux, xp.abs(u) + xp.sqrt(gamma * p / rho)

    dx, time = 1 / len(x), 0.0
    state = xp.vstack([xp.where(x < 0.5, 1, 0.125), xp.zeros_like(x), xp.where(x < 0.5, 2.5, 0.25)])
    while time < 8 * dx:
        padded = xp.pad(state, ((0, 0), (2, 2)), mode="edge")
        jumps = xp.diff(padded, axis=1)
        a, b = jumps[:, :-1], jumps[:, 1:]
        slope = 0.5 * (xp.sign(a) + xp.sign(b)) * xp.minimum(abs(a), abs(b))
        left, right = padded[:, 1:-2] + slope[:, :-1] / 2, padded[:, 2:-1] - slope[:, 1:] / 2
        (f_left, s_left), (f_right, s_right) = flux_and_speed(left), flux_and_speed(right)
        speed = xp.maximum(s_left, s_right)
        dt = 0.4 * dx / float(speed.max())
        state -= dt / dx * xp.diff(0.5 * (f_left + f_right - speed * (right - left)), axis=1)
        time += dt
    return state


def _spins(side: int) -> Arrays:
    generator = np.random.default_rng(0)
    return [generator.choice([-1, 1], (side, side)), generator.random((10, side, side))]


def _edges(pages: int) -> Arrays:
    """A few pages draw most of the links, and some link to none."""
    sources, targets = np.random.default_rng(0).random((2, 10 * pages))
    return [(pages * sources**0.5).astype(int), (pages * targets**3).astype(int)]


def _blobs(count: int) -> Arrays:
    return [normal((count, 8), 0, float) + normal((5, 8), 1, float)[np.arange(count) % 5]]


def _lattice(count: int) -> Arrays:
    sites = np.indices((round(count ** (1 / 3)),) * 3).reshape(3, -1).T
    return [1.1 * np.ascontiguousarray(sites), normal(sites.shape, 0, float)]


# The first size is the small one. Only large GPUs run the second as well.
PROGRAMS = {
    "Ising model {0}x{0}": Benchmark(_ising, _spins, 256, 2048),
    "PageRank {} pages": Benchmark(_page_rank, _edges, 20_000, 1_000_000),
    "Gaussian mixture {} points": Benchmark(_mixture, _blobs, 20_000, 1_000_000),
    "molecular dynamics {} atoms": Benchmark(_molecules, _lattice, 8**3, 20**3),
    "shock tube {} cells": Benchmark(_shock_tube, lambda n: [np.linspace(0, 1, n)], 10_000, 2**21),
}


def workloads_for(device: pt.Device) -> Workloads:
    return {
        f"everyday {name.format(size)}": partial(contest, program, size, False)
        for name, program in PROGRAMS.items()
        for size in (program.size, program.size_for_large_gpus)[: 1 + has_room(device)]
    }
