"""Plans the distances of all pairs of points, and the searches in a k-d tree."""

import math
from typing import Literal, NamedTuple

from ..._core import ceil_div, dtypes, loops
from ..common import Device, DType, Launch, Options, Work, cached_plan, launch_of, require_steps

Task = Literal["locate", "nearest", "count", "list"]

_TERM_EFFORTS = {"power": 100, "entropy": 400, "canberra": 20}
_PLAIN_EFFORT = 4
_GPU_TILE_ROWS, _CPU_TILE_ROWS, _CPU_TURNS = 16, 4, 64
_QUERIES_PER_GROUP = 64
_MOST_UNROLLED_AXES = 8
_CAPACITIES = (1, 8, 32)
_VISIT_EFFORT = 16  # for one coordinate of a point, with its share of the boxes and of the waiting


@cached_plan
def plan_pairs(
    device: Device,
    options: Options,
    dtype: DType,
    shape: tuple[int, int, int],
    term: str,
    *,
    is_weighted: bool,
    has_root: bool,
    is_condensed: bool,
) -> Launch:
    """`shape` is the rows, the columns and the depth. See cl_kernels/spatial/pairs.cl.mako."""
    (rows, columns, depth), settings = shape, device.settings.map
    terms = depth**2 if term == "quadratic" else depth
    if settings.form == "cpu":
        lanes = settings.lanes * 4 // dtype.itemsize
        tile_rows, group_size, turns = _CPU_TILE_ROWS, 1, ceil_div(_CPU_TURNS, 1 + terms // 64)
    else:
        lanes, tile_rows, turns = 1, _GPU_TILE_ROWS, 1
        group_size = min(settings.group_size, 32 if columns <= 64 else 128)
    if term in _TERM_EFFORTS:  # the arithmetic outweighs the loads, and a tile compiles slowly
        tile_rows = 2
    require_steps(device, "a distance", 2 * turns * (terms + lanes))
    largest = max(rows * columns, rows * depth, columns * depth, terms)
    index_dtype = loops.index_dtype_for(largest, options.index_dtype)
    variant = {"dtype": dtype, "term": term, "tile_rows": tile_rows, "lanes": lanes}
    variant |= {"is_weighted": is_weighted, "has_root": has_root, "is_condensed": is_condensed}
    across = ceil_div(columns, turns * group_size * lanes)
    constants = {"rows": rows, "columns": columns, "depth": depth, "across": across, "turns": turns}
    # The groups of a condensed result differ in their work, so its effort is that of the square.
    work = Work(
        "pdist" if is_condensed else "cdist",
        "spatial/pairs",
        (rows * columns // (1 + is_condensed) + (rows + columns) * depth) * dtype.itemsize,
        effort=rows * columns * terms * _TERM_EFFORTS.get(term, _PLAIN_EFFORT),
    )
    groups = ceil_div(rows, tile_rows) * across
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)


class TreeShape(NamedTuple):
    dtype: DType
    size: int
    axes: int
    leaves: int
    leaf_size: int
    is_periodic: bool


class TreeSearch(NamedTuple):
    task: Task
    queries: int
    p: float = 2
    k: int = 1  # for "list", the mean number of points that a query finds, as a power of two
    is_ordered: bool = False
    has_radii: bool = False  # one for each query
    only_later: bool = False


def _visits(tree: TreeShape, search: TreeSearch) -> int:
    """An estimate of the points that one query looks at."""
    if search.task == "locate":
        return 2 * tree.leaves.bit_length()
    if search.task == "nearest":
        return min((search.k + 4 * tree.leaf_size) << min(tree.axes, 40), tree.size)
    # The radius is on the device, so this assumes a ball whose surface crosses the whole tree.
    return int(tree.leaf_size * tree.leaves ** (1 - 1 / tree.axes)) + search.k


@cached_plan
def plan_tree_search(
    device: Device, options: Options, tree: TreeShape, search: TreeSearch
) -> Launch:
    """See cl_kernels/spatial/search.cl.mako."""
    k, pitch = search.k if search.task == "nearest" else 1, tree.leaves * tree.leaf_size
    require_steps(device, "a search", (pitch + k) * (tree.axes + 1 + k.bit_length()))
    # A CPU's compiler would put a group's walks in the lanes of vectors, where they diverge.
    settings = device.settings.map
    group_size = 1 if settings.form == "cpu" else min(settings.group_size, _QUERIES_PER_GROUP)
    norm = {1: 1, 2: 2, math.inf: "max"}.get(search.p, "power")
    largest = max(4 * pitch * tree.axes, search.queries * max(tree.axes, k))
    kernel = device.compiler.kernel(
        "spatial/search",
        dtype=tree.dtype,
        label_dtype=dtypes.int64,
        task=search.task,
        only_later=search.only_later,
        norm=norm,
        axes=tree.axes if tree.axes <= _MOST_UNROLLED_AXES else 0,
        capacity=next((each for each in _CAPACITIES if each >= k), 0),
        is_periodic=tree.is_periodic,
        is_ordered=search.is_ordered,
        group_size=group_size,
        index_dtype=loops.index_dtype_for(largest, options.index_dtype),
    )
    constants = {"count": search.queries, "size": tree.size, "pitch": pitch, "k": k}
    constants |= {"leaves": tree.leaves, "leaf_size": tree.leaf_size, "any_axes": tree.axes}
    constants["radius_step"] = search.has_radii
    each = _VISIT_EFFORT + _TERM_EFFORTS["power"] * (norm == "power")
    work = Work(
        "KDTree",
        f"spatial/search {search.task}",
        search.queries * (tree.axes * tree.dtype.itemsize + 8 * search.k),
        effort=search.queries * _visits(tree, search) * tree.axes * each,
    )
    return Launch(kernel, ceil_div(search.queries, group_size), group_size, constants, work)
