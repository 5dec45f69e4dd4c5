"""What users of Kaldi, Eigen and Caffe rely on. The sample has these whole."""

import itertools
from typing import Any

import numpy as np
import pyopencl as cl

import portable_tensor as pt

from ...reference import nn as reference
from ..comparing import compare_bits, epsilon, require, require_small, sum_tolerance, widened
from ..kit import INDEX_DTYPES, REALS, Array, DType, Menu, Trial, dtypes

_PAIR = np.dtype([("first", np.int32), ("second", np.int32)])


def device_arrays(trial: Trial, element: Any, order: Any) -> None:
    """Kaldi's CuArray."""
    dtype = _PAIR if isinstance(element, str) else element
    value = np.array((7, -9) if dtype.names else 7, dtype)
    shapes = [(0,), (1,), (8,), (27,), (64,), (3, 9)]
    with pt.profile() as profile:
        for debug_strides, shape in itertools.product((False, True), shapes):
            with pt.options(debug_strides=debug_strides):
                host = trial.raw(shape, dtype)
                if dtype.kind == "f" and host.size:
                    host.view(np.uint8).flat[1 : dtype.itemsize] = 0xFF  # a NaN with a payload
                host = np.asarray(host, order=order)
                x = pt.asarray(host)
                compare_bits(x.numpy(), host)
                compare_bits(x.numpy(out=np.empty_like(host)), host)
                for old_length, source in ((0, host), (5, x)):
                    y = pt.zeros(old_length, dtype)
                    y.copy_from(source)
                    compare_bits(y.numpy(), host)
                for new_shape in (shape, (shape[0] + 3,)):
                    x.reset(new_shape)
                    compare_bits(x.numpy(), np.zeros(new_shape, dtype))
                    x.fill(value)
                    compare_bits(x.numpy(), np.full(new_shape, value))
    require("fill" in str(profile) and profile.bytes_to_host, f"the profile is:\n{profile}")
    trial.printout = str(profile)


def eigen_patches(trial: Trial, dtype: DType, order: Any) -> None:
    """Eigen's extract_patches, also over a caller's buffer."""
    host = np.asarray(trial.values((2, 3, 5, 7), dtype), order=order)
    queue, offset = trial.device.queue, 3 * dtype.itemsize
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, offset + host.nbytes)
    cl.enqueue_copy(queue, buffer, host.ravel(order), dst_offset=offset)
    where: Any = {"device": trial.device, "offset": offset, "order": order}
    viewed = pt.from_buffer(buffer, host.shape, dtype, **where)
    for patch in ((1, 1, 1, 1), (2, 3, 5, 7), (1, 2, 2, 1), (1, 2, 3, 5)):
        expected = reference.extract_patches(host, patch, order)
        patches = pt.extract_patches(pt.asarray(host), patch, order=order)
        require(patches.flags[f"{order}_CONTIGUOUS"], f"strides {patches.strides} are not {order}")
        compare_bits(patches.numpy(), expected)
        out = pt.empty(expected.shape, dtype, order=order)
        pt.extract_patches(viewed, patch, order=order, out=out)
        compare_bits(out.numpy(), expected)


def caffe_im2col(trial: Trial, dtype: DType, order: Any) -> None:
    """Caffe's im2col: on grids that are too small, and an image at a time."""
    host = np.asarray(trial.values((5, 500, 10, 10), dtype), order=order)
    expected = reference.im2col(host, (3, 3), (2, 2), (0, 0), (1, 1))
    x = pt.asarray(host)
    compare_bits(pt.nn.im2col(x, 3, stride=2).numpy(), expected)
    full_grid = 5 * 500 * 4 * 4 // 256
    for shortfall in range(2, 9):
        with pt.options(max_groups=full_grid // shortfall):
            compare_bits(pt.nn.im2col(x, 3, stride=2).numpy(), expected)
    y = pt.empty((5, 4500, 4, 4), dtype, order=order)
    for n in range(5):
        pt.nn.im2col(x[n : n + 1], 3, stride=2, out=y[n : n + 1])
    compare_bits(y.numpy(), expected)


def _pitched(trial: Trial, values: Array, order: str) -> pt.Tensor:
    """Each of Kaldi's dense matrices has a pitch beyond its width."""
    return _pitched(trial, values.T, "C").T if order == "F" else trial.operand(values, "pitched")


def _require_small(residual: Array, scale: float, dtype: DType) -> None:
    scaled = np.linalg.norm(residual, 1) / (len(residual) * scale * epsilon(dtype))
    require_small(residual.shape, residual=float(scaled))


def _identity_plus_outer(c: Array, dtype: DType) -> Array:
    return (np.eye(len(c)) + np.outer(c, c)).astype(dtype)


def zero_above_diagonal(trial: Trial, dtype: DType, order: str) -> None:
    for shape in ((33, 33), (20, 45), (45, 20)):
        values = trial.values(shape, dtype)
        m = _pitched(trial, values, order)
        pt.tril(m, out=m)
        trial.expect(m, np.tril(values))


def cholesky(trial: Trial, dtype: DType, order: str) -> None:
    for n in (300, int(trial.rng.integers(301, 500)), 500):
        values = _identity_plus_outer(trial.rng.integers(1, 5, n), dtype)
        m = _pitched(trial, values, order)
        pt.linalg.cholesky(m, out=m)
        factor = m.numpy().astype(float)
        require(not np.triu(factor, 1).any(), "the upper triangle is not zero")
        _require_small(factor @ factor.T - values, float(np.linalg.norm(values, 1)), dtype)


def inverse(trial: Trial, dtype: DType, order: str) -> None:
    sizes = (500, int(trial.rng.integers(501, 900)), 900)
    for c in (np.arange(1, 9), *(1 + np.arange(n) / n for n in sizes)):
        values = _identity_plus_outer(c, dtype)
        m = _pitched(trial, values, order)
        pt.linalg.inv_spd(m, out=m)
        scale = float(np.linalg.norm(values, 1) * np.linalg.norm(np.linalg.inv(values), 1))
        residual = m.numpy().astype(float) @ values - np.eye(len(c))
        _require_small(residual, scale, dtype)
        # At this condition, that bound alone would pass zeros in float32.
        miss = np.abs(residual).max()
        require(miss < 0.01, f"the product is {miss:.3g} off the identity")


def packed_matrices(trial: Trial, dtype: DType, order: str) -> None:
    for n in range(1, 31):
        values, v = trial.values((n, n), dtype), trial.values((n,), dtype)
        m = _pitched(trial, values, order)
        triangular = pt.PackedTriangular.from_dense(m)
        trial.expect_product(triangular @ v, np.tril(values), v)
        trial.expect_product(triangular.T @ v, np.tril(values).T, v)
        tolerance = sum_tolerance(dtype, n, np.abs(values).trace())
        for packed in (triangular, pt.PackedSymmetric.from_dense(m)) if n <= 17 else ():
            trial.expect(packed.trace(), widened(values).trace(), tolerance, dtype)

    lower, upper = np.tril(values) + np.tril(values, -1).T, np.triu(values) + np.triu(values, 1).T
    pack = pt.PackedSymmetric.from_dense
    trial.expect(pack(m, "lower").to_dense(), lower)
    trial.expect(pack(m, "upper").to_dense(), upper)
    trial.expect(pack(m, "mean").to_dense(), (lower + upper) / 2)
    # Either side of the 1% limit: the ratio is skew * (n - 1) / (n + 1).
    signs = np.sign(np.subtract.outer(np.arange(n), np.arange(n))).astype(dtype)
    near, far = (_pitched(trial, 1 + skew * signs, order) for skew in (0.0102, 0.0112))
    trial.expect(pack(near, "mean_checked").to_dense(), np.ones((n, n), dtype), epsilon(dtype))
    trial.expect_error(ValueError, lambda: pack(far, "mean_checked"))


def single_elements(trial: Trial, dtype: DType, order: str) -> None:
    values = trial.values((6, 6), dtype)
    m = _pitched(trial, values, order)
    vector = m[0].copy()
    symmetric = pt.PackedSymmetric.from_dense(m)
    triangular = pt.PackedTriangular.from_dense(m)
    for matrix in (m, symmetric, triangular):
        trial.expect(matrix[4, 1], values[4, 1])
        matrix[4, 1] = 2.5
        matrix[4, 1] += 1
        trial.expect(matrix[4, 1], dtype.type(3.5))
    vector[-1] = symmetric[1, 4]
    trial.expect(vector, np.append(values[0, :-1], dtype.type(3.5)))
    trial.expect(triangular[1, 4], dtype.type(0))
    trial.expect(m[1, 4], values[1, 4])


def matrix_arithmetic(trial: Trial, dtype: DType, order: str) -> None:
    m = _pitched(trial, np.zeros((40, 28), dtype), order)
    pt.random.default_rng(7).standard_normal(dtype=dtype, out=m)
    a, b = m.numpy(), trial.values((40, 28), dtype)
    is_normal = abs(a.mean()) < 0.15 and abs(a.std() - 1) < 0.1
    require(is_normal, f"mean {a.mean()}, deviation {a.std()}")
    other = _pitched(trial, b, order)
    m *= 0.5
    m *= other
    a = a * dtype.type(0.5) * b
    trial.expect(m, a)

    wide_a, wide_b = widened(a), widened(b)
    for left, right, x, y in ((wide_a, wide_b.T, m, other.T), (wide_a.T, wide_b, m.T, other)):
        old = trial.values((len(left), len(left)), dtype)
        c = _pitched(trial, old, order)
        pt.linalg.gemm(x, y, alpha=0.25, beta=-2, out=c)
        tolerance = sum_tolerance(dtype, 40, np.abs(left) @ np.abs(right) + 2 * np.abs(old))
        trial.expect(c, 0.25 * left @ right - 2 * old, tolerance, dtype)
    for axis in (0, 1):  # the diagonals of M'M and MM'
        squares = (wide_a**2).sum(axis)
        trial.expect(pt.vecdot(m, m, axis=axis), squares, sum_tolerance(dtype, 40, squares), dtype)
    trial.expect_product(m[3] @ other[5], a[3], b[5])
    trial.expect(m.sum(), wide_a.sum(), sum_tolerance(dtype, 1, np.abs(wide_a).sum()), dtype)
    trial.expect(m.min(), a.min())
    trial.expect(m.flatten(), a.flatten())

    m += pt.outer(other[:, 0], other[0])
    a += np.outer(b[:, 0], b[0])
    row = m[2]
    row.fill(9)
    a[2] = 9
    trial.expect(m, a)


def cases(menu: Menu) -> None:
    for order, index in itertools.product("CF", INDEX_DTYPES):
        for element in (*REALS, dtypes.int32, "pair"):
            menu.add("device-arrays", device_arrays, element, order, index=index)
        for dtype in REALS:
            menu.add("patches", eigen_patches, dtype, order, index=index)
            menu.add("im2col", caffe_im2col, dtype, order, index=index, is_large=True)
    large = cholesky, inverse
    parts = zero_above_diagonal, *large, packed_matrices, single_elements, matrix_arithmetic
    for part, dtype, order, index in itertools.product(parts, REALS, "CF", INDEX_DTYPES):
        name = f"matrices/{part.__name__}"
        menu.add(name, part, dtype, order, index=index, is_large=part in large)
