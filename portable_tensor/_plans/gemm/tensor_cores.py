"""Decides whether a product may use tensor cores, and tries them before their first use."""

import functools
import warnings

import numpy as np

from ..._core import Axis, dtypes
from ..._core.errors import KernelBuildError
from ..._core.expression import conversion
from ..._core.layout import WIDEST_ACCESS
from ..._runtime import debug
from ..._runtime.devices.settings import TENSOR_CORE_DTYPES
from ..._runtime.recording import paused
from ..._tensor.view import View
from ..common import Device, Options, Work
from . import tiled
from .product import A, B, Product

# In shorter sums, splitting the operands can cost more than twice float32's own error.
_LEAST_DEPTH_FOR_TF32X3 = 64


def modes_for(device: Device, options: Options, product: Product) -> list[str]:
    """The modes that keep the precision that `product` is owed."""
    dtype = product.dtypes[A]
    if device.settings.tensor_cores.form == "none" or dtype != product.dtypes[B]:
        return []
    if product.sum_dtype != np.promote_types(dtype, dtypes.float32):
        return []
    modes = [mode for mode, stored in TENSOR_CORE_DTYPES.items() if stored == dtype]
    if dtype != dtypes.float32 or options.matmul_precision == "tf32":
        return modes
    is_deep = product.depth.extent >= _LEAST_DEPTH_FOR_TF32X3
    return ["tf32x3"] * (options.matmul_precision == "tf32x3" and is_deep)


@functools.cache
@paused()
def work(device: Device, mode: str) -> bool:
    """Whether a product of small whole numbers, which every mode must get exactly, is right."""
    tile = device.settings.tensor_cores.tiles(mode)[-1]
    dtype = TENSOR_CORE_DTYPES[mode]
    sum_dtype = np.promote_types(dtype, dtypes.float32)
    rows, columns, depth = tile.rows + 8, tile.columns + 8, (tile.stages + 1) * tile.depth + 8
    numbers = np.random.default_rng(0)
    a, b = (numbers.integers(-4, 5, shape) for shape in ((rows, depth), (depth, columns)))
    product = Product(
        Work("tensor core check", "", is_call=False),
        dtypes.int32,
        sum_dtype,
        conversion(sum_dtype, sum_dtype),
        False,
        (sum_dtype, dtype, dtype),
        (WIDEST_ACCESS,) * 3,
        (),
        Axis(rows, (columns, depth, 0)),
        Axis(columns, (1, 0, 1)),
        Axis(depth, (0, 1, columns)),
    )
    try:
        multiply = tiled.plan(device, Options(), product, tiled.Tiling(tile, 1, depth, mode))
    except KernelBuildError:  # an older card, which lacks the instruction
        debug.log.info("%s cannot build the %s product for tensor cores", device.name, mode)
        return False
    out = View.from_host(np.full((rows, columns), np.nan, sum_dtype), device)
    multiply([out, *(View.from_host(x.astype(dtype), device) for x in (a, b))], ())
    if not (is_right := np.array_equal(out.to_host(), a @ b)):
        warnings.warn(
            f"the tensor cores of {device.name} gave a wrong {mode} product, so they are not "
            "used. Run `portable-tensor check --sample`.",
            RuntimeWarning,
            stacklevel=2,
        )
    return is_right
