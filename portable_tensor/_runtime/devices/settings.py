"""The keys of a `[[device]]` entry in devices.toml, and the values that each may take.

Each section is a frozen dataclass, and each field carries the `Rule` that config_file.py checks it
by. So a key is declared only here. Plans read the resolved `Settings`, and never a vendor's name.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..._core import DType, dtypes

# The modes of the tensor cores, and the dtype that each multiplies.
TENSOR_CORE_DTYPES = {
    "float16": dtypes.float16,
    "tf32": dtypes.float32,
    "tf32x3": dtypes.float32,
    "float64": dtypes.float64,
}


@dataclass(frozen=True)
class Rule:
    expectation: str
    accepts: Callable[[Any], bool]


def _ruled(rule: Rule, **options: Any) -> Any:
    return field(metadata={"rule": rule}, **options)


def one_of(*choices: object) -> Rule:
    return Rule(
        "one of " + ", ".join(map(repr, choices)),
        lambda value: any(type(value) is type(choice) and value == choice for choice in choices),
    )


def whole(least: int, most: int) -> Rule:
    return Rule(
        f"a whole number from {least} to {most}",
        lambda value: type(value) is int and least <= value <= most,
    )


def power_of_two(least: int, most: int) -> Rule:
    return Rule(
        f"a power of two from {least} to {most}",
        lambda value: whole(least, most).accepts(value) and value.bit_count() == 1,
    )


TEXT = Rule("text in quotes", lambda value: isinstance(value, str))
SWITCH = Rule("true or false", lambda value: isinstance(value, bool))
_POSITIVE = Rule("a number above 0", lambda value: type(value) in (int, float) and value > 0)
_FORM = one_of("gpu", "cpu")
_GROUP_SIZE = power_of_two(1, 8192)
_LANES = one_of(4, 8, 16)


@dataclass(frozen=True)
class Limits:
    """Lowers what the driver reports."""

    float64: bool = _ruled(SWITCH, default=True)
    group_size: int = _ruled(whole(1, 2**20), default=2**20)
    local_memory: int = _ruled(whole(2**14, 2**40), default=2**40)
    rounded_division: bool = _ruled(SWITCH, default=True)  # This covers float32's roots too.


@dataclass(frozen=True)
class Quirks:
    build_options: str = _ruled(TEXT, default="")
    caches_programs: bool = _ruled(SWITCH, default=False)
    bulky_builds: bool = _ruled(SWITCH, default=False)
    slow_profiling: bool = _ruled(SWITCH, default=False)
    costly_events: bool = _ruled(SWITCH, default=False)
    works_in_finish: bool = _ruled(SWITCH, default=False)
    most_loop_steps: int = _ruled(whole(2**12, 2**40), default=2**40)
    mixed_angles_fail: bool = _ruled(SWITCH, default=False)
    wide_doubles_fail: bool = _ruled(SWITCH, default=False)
    rough_division: bool = _ruled(SWITCH, default=False)
    loose_erfc_tail: bool = _ruled(SWITCH, default=False)
    widened_comparisons_fail: bool = _ruled(SWITCH, default=False)
    loop_interchange_fails: bool = _ruled(SWITCH, default=False)
    branches_with_barriers_fail: bool = _ruled(SWITCH, default=False)
    cast_addresses_fail: bool = _ruled(SWITCH, default=False)
    complex_products_fail: bool = _ruled(SWITCH, default=False)
    unrolls_too_far: bool = _ruled(SWITCH, default=False)
    parts_per_unit: int = _ruled(whole(1, 64), default=1)
    least_units: int = _ruled(whole(1, 1024), default=1)
    launch_gflop: float = _ruled(_POSITIVE, default=10**9)
    event_clock_mhz: int = _ruled(whole(1, 10**4), default=1000)


@dataclass(frozen=True)
class TransferSettings:
    staging_threads: int = _ruled(whole(0, 64), default=0)
    maps_buffers: bool = _ruled(SWITCH, default=False)


@dataclass(frozen=True)
class MapSettings:
    form: str = _ruled(_FORM)
    group_size: int = _ruled(_GROUP_SIZE)
    tile: int = _ruled(one_of(16, 32, 64))
    lanes: int = _ruled(_LANES)


@dataclass(frozen=True)
class ReduceSettings:
    form: str = _ruled(_FORM)
    group_size: int = _ruled(_GROUP_SIZE)
    groups_per_unit: int = _ruled(whole(1, 256))
    lanes: int = _ruled(_LANES)


@dataclass(frozen=True)
class FormSettings:
    form: str = _ruled(_FORM)
    group_size: int = _ruled(_GROUP_SIZE)


@dataclass(frozen=True)
class HoldingSettings(FormSettings):
    """Of a family whose GPU form keeps `held_bytes` of data in each work item's registers."""

    held_bytes: int = _ruled(power_of_two(64, 1024))


@dataclass(frozen=True)
class Tile:
    """One shape of the GPU product: see cl_kernels/gemm/tiled.cl.mako."""

    rows: int = _ruled(power_of_two(16, 256))
    columns: int = _ruled(power_of_two(16, 256))
    depth: int = _ruled(power_of_two(4, 64))
    item_rows: int = _ruled(power_of_two(1, 16))
    item_columns: int = _ruled(power_of_two(1, 16))
    speed: int = _ruled(whole(1, 10_000), default=100)
    build_options: str = _ruled(TEXT, default="")

    @property
    def group_size(self) -> int:
        return (self.rows // self.item_rows) * (self.columns // self.item_columns)

    def local_bytes(self, itemsize: int) -> int:
        """Two buffers for each operand, with 16 bytes of padding on each line."""
        return 2 * self.depth * ((self.rows + self.columns) * itemsize + 2 * 16)


@dataclass(frozen=True)
class WarpTile:
    """One shape of the product on tensor cores: see cl_kernels/gemm/cores.cl.mako."""

    warp_rows: int = _ruled(power_of_two(16, 128))
    warp_columns: int = _ruled(power_of_two(16, 128))
    warps_down: int = _ruled(power_of_two(1, 8))
    warps_across: int = _ruled(power_of_two(1, 8))
    depth: int = _ruled(power_of_two(8, 64))
    stages: int = _ruled(whole(2, 8))
    speed: int = _ruled(whole(1, 10_000), default=100)
    build_options: str = _ruled(TEXT, default="")

    @property
    def rows(self) -> int:
        return self.warp_rows * self.warps_down

    @property
    def columns(self) -> int:
        return self.warp_columns * self.warps_across

    @property
    def group_size(self) -> int:
        return 32 * self.warps_down * self.warps_across

    def local_bytes(self, itemsize: int) -> int:
        return self.stages * self.depth * (self.rows + self.columns) * itemsize


@dataclass(frozen=True)
class HalfWarpTile(WarpTile):
    depth: int = _ruled(power_of_two(16, 64))  # One instruction is 16 deep.


def _tiles(kind: type = Tile) -> Any:
    return field(metadata={"list_of": kind})


@dataclass(frozen=True)
class GemmSettings:
    form: str = _ruled(_FORM)
    tiles_4: tuple[Tile, ...] = _tiles()
    tiles_8: tuple[Tile, ...] = _tiles()
    tiles_16: tuple[Tile, ...] = _tiles()
    vector_bytes: int = _ruled(one_of(16, 32, 64))
    item_rows: int = _ruled(whole(1, 16))
    item_vectors: int = _ruled(whole(1, 8))
    block_rows: int = _ruled(whole(16, 512))
    block_columns: int = _ruled(whole(16, 512))
    block_depth: int = _ruled(whole(16, 4096))

    def tiles(self, itemsize: int) -> tuple[Tile, ...]:
        return {4: self.tiles_4, 8: self.tiles_8, 16: self.tiles_16}[itemsize]


@dataclass(frozen=True)
class TensorCoreSettings:
    form: str = _ruled(one_of("none", "ptx", "emulated"))
    float16: tuple[WarpTile, ...] = _tiles(HalfWarpTile)
    tf32: tuple[WarpTile, ...] = _tiles(WarpTile)
    tf32x3: tuple[WarpTile, ...] = _tiles(WarpTile)
    float64: tuple[WarpTile, ...] = _tiles(WarpTile)

    def tiles(self, mode: str) -> tuple[WarpTile, ...]:
        return getattr(self, mode)


@dataclass(frozen=True)
class Settings:
    limits: Limits
    quirks: Quirks
    transfer: TransferSettings
    map: MapSettings
    reduce: ReduceSettings
    patches: FormSettings
    gemm: GemmSettings
    tensor_cores: TensorCoreSettings
    factor: HoldingSettings
    spectral: HoldingSettings
    sort: FormSettings
    random: FormSettings
    scan: FormSettings
    fft: HoldingSettings
    ndimage: FormSettings
    signal: HoldingSettings
    sparse: FormSettings

    def emulates(self, dtype: DType) -> bool:
        """Whether arithmetic in `dtype` is done in software."""
        return dtypes.is_double(dtype) and not self.limits.float64

    def held_bytes(self, family: HoldingSettings, dtype: DType) -> int:
        """The family's `held_bytes`, less what the routines of emulated float64 need."""
        return family.held_bytes // 2 if self.emulates(dtype) else family.held_bytes
