"""Faults that users of other GPU array libraries have met."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import portable_tensor as pt

from ..comparing import require
from ..kit import Menu, Trial


def mixed_layouts(trial: Trial) -> None:
    a = pt.arange(4).reshape(2, 2)
    trial.expect(a + a.copy(order="F"), [[0, 2], [4, 6]])


def output_overlaps_input(trial: Trial) -> None:
    a = pt.arange(4).reshape(2, 2)
    a += a.T
    trial.expect(a, [[0, 3], [3, 6]])


def write_to_broadcast(trial: Trial) -> None:
    b = pt.broadcast_to(pt.ones(1), (3,))
    trial.expect_error(ValueError, lambda: b.__iadd__(1))
    trial.expect(b, np.ones(3))


def negative_steps(trial: Trial) -> None:
    trial.expect(pt.arange(7)[5::-2], [5, 3, 1])


def reducing_a_small_view(trial: Trial) -> None:
    trial.expect(pt.arange(12).reshape(3, 4)[:2, :2].max(), 5)


def empty_axes(trial: Trial) -> None:
    trial.expect(pt.ones((0, 3)).min(axis=1), np.ones(0))
    trial.expect_error(ValueError, lambda: pt.ones((0, 3)).min(axis=0))
    no_terms = pt.ones((2, 0), pt.float32) @ pt.ones((0, 2), pt.float32)
    trial.expect(no_terms, np.zeros((2, 2), np.float32))


def truth_value(trial: Trial) -> None:
    require(not pt.asarray(0.0), "0.0 is true")
    trial.expect_error(ValueError, lambda: bool(pt.ones(2)))


def floor_division(trial: Trial) -> None:
    trial.expect_all(divmod(pt.asarray([-9, 9]), pt.asarray([4, -4])), ([-3, -3], [3, -3]))


def long_shifts(trial: Trial) -> None:
    x = pt.asarray([5, -5], pt.int32)
    trial.expect(x << 32, np.array([0, 0], np.int32))
    trial.expect(x >> 32, np.array([0, -1], np.int32))


def python_scalars_stay_weak(trial: Trial) -> None:
    trial.expect(pt.ones(3, pt.float32) * 0.1, np.full(3, 0.1, np.float32))


def nan_in_reductions(trial: Trial) -> None:
    x = pt.asarray([2, np.nan, 9, np.nan], pt.float32)
    trial.expect(x.max(), np.float32(np.nan))
    trial.expect(x.argmax(), 1)


def infinity_in_sums(trial: Trial) -> None:
    trial.expect(pt.asarray([1, np.inf] + [1] * 999, pt.float32).sum(), np.float32(np.inf))


def beta_zero_ignores_output(trial: Trial) -> None:
    for size in (1, 36):
        a, out = pt.full((size, size), 2, pt.float32), pt.full((size, size), np.nan, pt.float32)
        pt.linalg.gemm(a, pt.full_like(a, 3), beta=0, out=out)
        trial.expect(out, np.full((size, size), 6 * size, np.float32))


def threads_share_kernels(trial: Trial) -> None:
    def total(value: int) -> int:
        return int(pt.full(9, value, device=trial.device).sum())

    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(total, range(40)))
    require(totals == [9 * value for value in range(40)], f"the threads' sums are {totals}")


def grid_too_small(trial: Trial) -> None:
    values = trial.values((150, 230), np.dtype(np.float32))
    x = pt.asarray(values)
    with pt.options(max_groups=2):
        trial.expect(x + x, values + values)
        trial.expect(x.T.copy(), values.T)


def more_than_2_to_the_31(trial: Trial) -> None:
    trial.expect(pt.broadcast_to(pt.ones(1, pt.int8), (2**31 + 1,)).sum(), 2**31 + 1)


def long_loops(trial: Trial) -> None:
    with pt.options(max_groups=1):
        trial.expect(pt.ones(2**26 + 2**20, pt.float32).min(), np.float32(1))


def long_float32_sums(trial: Trial) -> None:
    ones = pt.ones((2**25, 2), pt.float32)
    trial.expect(ones.sum(axis=0), np.full(2, 2**25, np.float32))
    trial.expect(ones.reshape(2, 2**25).sum(axis=1), np.full(2, 2**25, np.float32))
    ones.fill(0.1)
    exact = 2**26 * float(np.float32(0.1))
    trial.expect(ones.sum(), exact, 2**-22 * exact, ones.dtype)


_LARGE = (more_than_2_to_the_31, long_loops, long_float32_sums)


def cases(menu: Menu) -> None:
    """Each other function of this file is a case."""
    for name, check in globals().items():
        if inspect.isfunction(check) and check.__module__ == __name__ and check is not cases:
            menu.add(name, check, is_large=check in _LARGE)
