"""Products and element-wise operations of matrices that are given by their entries."""

from collections.abc import Callable

from .._core import DType, current_options, dtypes, result_dtype
from .._numpy import namespace as pt
from .._numpy.base import Tensor, common_device, dense, differentiable, new_tensor
from .._numpy.take.gather import take_slices
from .._plans.sparse.plan import plan_product
from ._entries import Entries, Pattern, Size, joined, keys_of, require_size, scattered

# Two sparse matrices may have far more products than their result has entries.
_LEAST_PRODUCTS_AT_ONCE = 2**20


def common_dtype(a: Tensor, b: Tensor) -> DType:
    common_device((a, b))
    return result_dtype(a, b)


@differentiable("sparse_product", "matrix x")
def times_dense(matrix: Entries, x: Tensor) -> Tensor:
    """`x` is a vector or a matrix that fits."""
    device, dtype = x.device, common_dtype(matrix.data, x)
    shape = (matrix.pattern.shape[0], *x.shape[1:])
    if not matrix.pattern.size or not x.size:
        return pt.zeros(shape, dtype, device=device)
    pattern, data = matrix.cast(dtype).grouped()
    working, width = dtypes.float32 if dtype == dtypes.float16 else dtype, x.size // len(x)
    plan = plan_product(
        device, current_options(), working, pattern.dtype, pattern.shape, pattern.size, width
    )
    out = new_tensor(device, shape, working, dense=True)
    carries = new_tensor(device, (plan.tiles, width), working, dense=True)
    rows = out, carries, pattern.tile_starts(plan.tile_size, plan.tiles), pattern.indptr
    plan.sums((*rows, pattern.columns, dense(data, working), dense(x, working)))
    if plan.join:
        plan.join(rows)
    return out if working == dtype else out.astype(dtype)


def times_sparse(a: Entries, b: Entries) -> Entries:
    """Each entry of `a` scales a row of `b`. Those products are sorted and summed, in batches."""
    shape, dtype = (a.pattern.shape[0], b.pattern.shape[1]), common_dtype(a.data, b.data)
    require_size(shape)
    a, b = a.cast(dtype).merged(), b.cast(dtype).merged()
    rows, ranges = a.pattern.rows, b.pattern.ranges(a.pattern.columns)
    # A row has at most as many products as `b` has entries, so it lies in at most two batches.
    batch, parts = max(b.pattern.size, _LEAST_PRODUCTS_AT_ONCE), []
    for first in range(0, max(ranges.total, 1), batch):
        right, left = ranges.members(first, min(first + batch, ranges.total))
        pattern = Pattern(shape, take_slices(rows, left), take_slices(b.pattern.columns, right))
        products = take_slices(a.data, left) * take_slices(b.data, right)
        parts.append(Entries(pattern, products).merged())
    return (parts[0] if len(parts) == 1 else joined(shape, parts).merged()).pruned()


def kronecker(a: Entries, b: Entries) -> Entries:
    dtype = common_dtype(a.data, b.data)
    (outer, scales), (inner, block) = a.cast(dtype), b.cast(dtype)
    shape = outer.shape[0] * inner.shape[0], outer.shape[1] * inner.shape[1]
    require_size(shape)
    wide = dtypes.position_dtype(max(*shape, *inner.shape))
    rows = outer.rows.astype(wide)[:, None] * inner.shape[0] + inner.rows
    columns = outer.columns.astype(wide)[:, None] * inner.shape[1] + inner.columns
    data = scales[:, None] * block
    return Entries(Pattern(shape, rows.reshape(-1), columns.reshape(-1)), data.reshape(-1))


def combined(function: Callable[[Tensor, Tensor], Tensor], a: Entries, b: Entries) -> Entries:
    """An element-wise function that takes two zeros to zero, of matrices of one shape."""
    dtype = common_dtype(a.data, b.data)
    a, b = a.cast(dtype).merged(), b.cast(dtype).merged()
    if a.pattern is b.pattern:
        return a.holding(function(a.data, b.data)).pruned()
    pattern, *places = a.pattern.union(b.pattern)
    both = (scattered(x.data, own, pattern.size) for x, own in zip((a, b), places))
    return Entries(pattern, function(*both)).pruned()


def stretched(a: Entries, shape: Size) -> Entries:
    """The broadcast of `a` to `shape`."""
    if a.pattern.shape == shape:
        return a
    copies = [new if old == 1 else 1 for old, new in zip(a.pattern.shape, shape)]
    return kronecker(a, Entries.of_dense(pt.ones(copies, a.data.dtype, device=a.data.device)))


def values_under(pattern: Pattern, factors: Entries | Tensor) -> Tensor:
    """What a sparse or dense matrix, broadcast to the pattern's shape, has at its places."""
    height, width = factors.pattern.shape if isinstance(factors, Entries) else factors.shape
    rows, columns = pt.minimum(pattern.rows, height - 1), pt.minimum(pattern.columns, width - 1)
    keys = keys_of((height, width), rows, columns)
    if isinstance(factors, Entries):
        return factors.at(keys)
    return take_slices(factors.reshape(-1), keys)
