"""Matrix products: square ones in each precision, and every other shape in float32."""

import math
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import clblast
from ..runners import Contest, Job, Workloads, array_peer, has_room, normal, our_runner

_TF32_EPSILON = 2.0**-10
_CHECKED_ROWS = 64


def _product(
    left: Any, right: Any, dtype: Any = np.float32, orders: Any = "CC", precision: str = "highest"
) -> Contest:
    drawn = np.result_type(dtype, np.float32)
    a = normal(left, 0, drawn).astype(dtype, orders[0])
    b = normal(right, 1, drawn).astype(dtype, orders[1])
    x, y = pt.asarray(a), pt.asarray(b)
    rivals = array_peer(lambda x, y: x @ y, a, b, names=("OpenBLAS", "cuBLAS"))
    if dtype != np.float16 and precision == "highest" and (multiply := clblast.product(x, y)):
        rivals["CLBlast"] = our_runner(multiply)

    def ours() -> pt.Tensor:
        with pt.options(matmul_precision=precision):
            return x @ y

    def error(result: pt.Tensor) -> float:
        rows = np.linspace(0, left[-2] - 1, _CHECKED_ROWS, dtype=int)
        wide_a, wide_b = a[..., rows, :].astype(float), b.astype(float)
        expected = wide_a @ wide_b

        def miss(product: pt.Tensor) -> Any:
            return np.abs(product.numpy().take(rows, a.ndim - 2) - expected)

        if precision == "tf32x3":
            return float(miss(result).max() / (2 * miss(x @ y).max()))
        relative = math.sqrt(left[-1]) * np.finfo(drawn).eps
        relative += _TF32_EPSILON * (precision == "tf32")
        allowed = relative * (np.abs(wide_a) @ np.abs(wide_b))
        return float(np.max(miss(result) / (allowed + np.finfo(dtype).eps * np.abs(expected))))

    flops = 2 * a.size * (right[-1] if b.ndim > 1 else 1)
    call = ours if precision != "highest" else lambda: x @ y
    return Contest(our_runner(call), error, flops / 1e9, "GFLOP/s", rivals)


def workloads_for(device: pt.Device) -> Workloads:

    def square(n: int, **details: Any) -> Job:
        return partial(_product, (n, n), (n, n), **details)

    is_large = has_room(device)
    found = {
        f"product {dtype} n={n}": square(n, dtype=np.dtype(dtype))
        for dtype in ("float32", "float64")
        for n in ((1024, 4096) if is_large else (256, 1024, 4096))
    }
    n, side, stack = (4096, 16384, 1024) if is_large else (1024, 4096, 64)
    if device.settings.tensor_cores.form == "ptx":
        found[f"product float16 n={n}"] = square(n, dtype=np.float16)
        for precision in ("tf32x3", "tf32"):
            found[f"product {precision} n={n}"] = square(n, precision=precision)
    shapes: Workloads = {
        f"small n={n // 8}": square(n // 8),
        f"odd n={n - 1}": square(n - 1),
        "skinny 64x100000x64": partial(_product, (64, 100_000), (100_000, 64)),
        f"a.T @ b n={n}": square(n, orders="FC"),
        f"a @ b.T n={n}": square(n, orders="CF"),
        f"batched {stack}x128x128": partial(_product, (stack, 128, 128), (stack, 128, 128)),
        f"matrix-vector n={side}": partial(_product, (side, side), (side,)),
    }
    return found | {f"product shape {name}": each for name, each in shapes.items()}
