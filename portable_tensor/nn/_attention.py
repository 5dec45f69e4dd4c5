"""Scaled dot-product attention: one kernel on a GPU, or else a block of scores at a time."""

import math

from .._core import current_options, dtypes, inexact_dtype
from .._core.layout import WIDEST_ACCESS
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, common_device, is_tracked, new_tensor
from .._numpy.base.copies import aligned, as_operands, as_tensor
from .._numpy.gemm.matmul import gemm
from .._plans.gemm.plan import Scaling, plan_gemm
from .._plans.nn.attention import plan_attention, tile_for
from .._plans.reduce.recipes import accumulator_for
from ._layers import softmax

# The scores of one block: enough to fill a GPU, and to keep a CPU's launches long.
_MOST_SCORES = {"gpu": 2**26, "cpu": 2**22}
# With fewer queries in a block, skipping the keys that come after them would gain nothing.
_LEAST_CAUSAL_QUERIES = 512


def scaled_dot_product_attention(
    query: Operand,
    key: Operand,
    value: Operand,
    attn_mask: Operand | None = None,
    *,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Return `softmax(scale * query @ key.mT + mask) @ value`, as PyTorch does.

    The shapes are (..., L, E), (..., S, E) and (..., S, V), whose first axes broadcast. `scale`
    defaults to `1 / sqrt(E)`. `attn_mask` broadcasts to (..., L, S): bools say which keys take
    part, and floats are added. With `is_causal`, query i sees only the keys up to i. A query that
    sees no key gives zeros. With `enable_gqa`, each head of `key` and `value`, along axis -3,
    serves several neighbouring heads of `query`. Memory grows with L and S, not with L * S.
    """
    device = common_device((query, key, value, attn_mask))
    q, k, v = map(aligned, as_operands((query, key, value), attn_mask))
    mask = None if attn_mask is None else aligned(as_tensor(attn_mask, device))
    dtype = inexact_dtype(pt.result_type(q, k, v))
    if dtype.kind != "f":
        raise TypeError(f"attention needs real numbers, not {dtype}")
    if mask is not None and mask.dtype.kind not in "bf":
        raise TypeError(f"attn_mask holds bools or floats, not {mask.dtype}")
    inner = 3 if enable_gqa else 2
    shapes = f"not {q.shape}, {k.shape} and {v.shape}"
    if min(q.ndim, k.ndim, v.ndim) < inner or (q.shape[-1], v.shape[-2]) != k.shape[:-3:-1]:
        raise ValueError(f"attention needs shapes (..., L, E), (..., S, E), (..., S, V), {shapes}")
    if enable_gqa and (k.shape[-3] != v.shape[-3] or not k.shape[-3] or q.shape[-3] % k.shape[-3]):
        raise ValueError(f"the heads of key and value must agree and divide the query's, {shapes}")

    batch = pt.broadcast_shapes(*(x.shape[:-inner] for x in (q, k, v)))
    rows = (*batch, *q.shape[-inner:-1])
    out = new_tensor(device, (*rows, v.shape[-1]), dtype, dense=True)
    by_query = [out, pt.broadcast_to(q.astype(dtype, copy=False), (*rows, q.shape[-1]))]
    if mask is not None:
        by_query.append(pt.broadcast_to(mask, (*rows, k.shape[-2])))
    if out.size == 0 or k.shape[-2] == 0:
        return pt.zeros_like(out)
    by_key = [x.astype(dtype, copy=False) for x in (k, v)]
    if enable_gqa:
        by_query = [
            x.reshape(*batch, k.shape[-3], rows[-2] // k.shape[-3], *x.shape[-2:]) for x in by_query
        ]
        by_key = [x[..., None, :, :] for x in by_key]
    by_key = [pt.broadcast_to(x, (*by_query[0].shape[:-2], *x.shape[-2:])) for x in by_key]
    factor = 1 / math.sqrt(max(q.shape[-1], 1)) if scale is None else float(scale)
    results, q, *masks = by_query
    k, v = (x[..., : q.shape[-2], :] for x in by_key) if is_causal else by_key
    is_plain = all(x.itemsize <= 4 for x in by_query) and not is_tracked(by_query, by_key)
    if is_plain and (tile := tile_for(device, results.layout, *k.shape[-2:])):
        tensors = results, *map(_in_vectors, (q, k, v)), *masks
        layouts = [x.layout for x in tensors]
        launch = plan_attention(device, current_options(), tile, bool(is_causal), *layouts)
        launch(tensors, [dtypes.float32.type(factor)])
    else:
        _attend(by_query, by_key, factor, 0 if is_causal else None)
    return out


def _in_vectors(x: Tensor) -> Tensor:
    """`x`, or a copy padded with zeros, such that its lines are whole aligned vectors."""
    spare = -x.shape[-1] % (WIDEST_ACCESS // x.itemsize)
    starts = x.layout._replace(shape=(*x.shape[:-1], 1)).common_alignment
    if (spare, x.strides[-1], starts) == (0, x.itemsize, WIDEST_ACCESS):
        return x
    distinct = x[tuple(slice(None if step else 1) for step in x.strides[:-1])]
    padded = pt.zeros((*distinct.shape[:-1], x.shape[-1] + spare), x.dtype, device=x.device)
    padded[..., : x.shape[-1]] = distinct
    return pt.broadcast_to(padded, (*x.shape[:-1], padded.shape[-1]))


def _attend(by_query: list[Tensor], by_key: list[Tensor], scale: float, first: int | None) -> None:
    """Halves the work until its scores fit. If it is causal, `first` numbers its first query."""
    out = by_query[0]
    if first is not None:
        by_key = [x[..., : first + out.shape[-2], :] for x in by_key]
    *batch, queries, _ = out.shape
    device, keys = out.device, by_key[0].shape[-2]
    most = min(_MOST_SCORES[device.settings.map.form], device.memory_stats()["total_bytes"] // 128)
    is_too_large = math.prod(batch) * queries * keys > most
    skips_keys = first is not None and queries >= max(2 * _LEAST_CAUSAL_QUERIES, keys // 4)
    if is_too_large and not skips_keys and math.prod(batch) > 1:
        axis = next(axis for axis, extent in enumerate(batch) if extent > 1)
        for half in slice(batch[axis] // 2), slice(batch[axis] // 2, None):
            part = (*[slice(None)] * axis, half)
            _attend([x[part] for x in by_query], [x[part] for x in by_key], scale, first)
    elif skips_keys or (is_too_large and queries > 1):
        for start, stop in (0, queries // 2), (queries // 2, queries):
            parts = [x[..., start:stop, :] for x in by_query]
            _attend(parts, by_key, scale, None if first is None else first + start)
    else:
        _attend_block(by_query, by_key, scale, first)


def _scaled_products(a: Tensor, b: Tensor, scale: float) -> Tensor:
    """In the dtype of the sums. `matmul` would round them to float16, where they may overflow."""
    dtype, options = accumulator_for(a.dtype), current_options()
    if is_tracked(a, b):
        return gemm(a.astype(dtype, copy=False), b, alpha=scale)
    out = new_tensor(a.device, (*a.shape[:-1], b.shape[-1]), dtype, dense=True)
    layouts, scaling = (out.layout, a.layout, b.layout), Scaling(dtype, has_alpha=True)
    plan_gemm(a.device, options, "attention", scaling, *layouts)((out, a, b), [dtype.type(scale)])
    return out


def _attend_block(
    by_query: list[Tensor], by_key: list[Tensor], scale: float, first: int | None
) -> None:
    (out, q, *masks), (k, v) = by_query, by_key
    device, shape = out.device, (*q.shape[:-1], k.shape[-2])
    scores = _scaled_products(q, k.mT, scale)
    for mask in (x[..., : shape[-1]] for x in masks):
        scores = pt.where(mask, scores, -math.inf) if mask.dtype.kind == "b" else scores + mask
    if first is not None and first < shape[-1]:
        late = scores[..., first:]  # every query sees the keys before these
        queries, keys = (pt.arange(n, dtype=dtypes.int32, device=device) for n in late.shape[-2:])
        late[...] = pt.where(keys <= queries[:, None], late, -math.inf)
    sees_none = scores.max(-1, keepdims=True) == -math.inf if masks else None
    if sees_none is not None and is_tracked(scores, v):  # Their NaN would reach the gradients.
        scores = pt.where(sees_none, 0, scores)
    weights = scores if scores.dtype == out.dtype else new_tensor(device, shape, out.dtype)
    pt.matmul(softmax(scores, out=weights), v, out=out)
    if sees_none is not None:
        out[...] = pt.where(sees_none, 0, out)
