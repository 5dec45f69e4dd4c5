"""How a dtype is named in a kernel, alone or as a vector."""

from dataclasses import dataclass

from . import dtypes
from .dtypes import DType

_INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}


@dataclass(frozen=True)
class ClType:
    """`lanes` values of `dtype` in registers.

    A bool is a uchar of 0 or 1. A float16 is a float that is rounded after each step. A complex
    value is a struct of `re` and `im`, each with all the lanes.
    """

    dtype: DType
    lanes: int = 1

    def __str__(self) -> str:
        return self.tag if self.kind == "c" else self.word + self.suffix

    @property
    def kind(self) -> str:
        return self.dtype.kind

    @property
    def is_half(self) -> bool:
        return self.dtype == dtypes.float16

    @property
    def bits(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def suffix(self) -> str:
        return "" if self.lanes == 1 else str(self.lanes)

    @property
    def tag(self) -> str:
        """Tells this type's functions from another's."""
        return f"{self.kind}{self.bits}" + (self.suffix and f"x{self.suffix}")

    @property
    def word(self) -> str:
        """The scalar type of one lane, or of half a complex lane."""
        if self.kind in "fc":
            return "double" if dtypes.is_double(self.dtype) else "float"
        return ("" if self.kind == "i" else "u") + _INTEGER_NAMES[self.dtype.itemsize]

    @property
    def stored_word(self) -> str:
        return "ushort" if self.is_half else self.word

    @property
    def stored(self) -> str:
        """The type of one element in memory."""
        return self.stored_word + ("2" if self.kind == "c" else "")

    @property
    def mask(self) -> str:
        """The type that a comparison of two such vectors gives."""
        size = 4 if self.is_half else dtypes.real_of(self.dtype).itemsize
        return _INTEGER_NAMES[size] + self.suffix

    @property
    def unsigned(self) -> "ClType":
        return self.of(dtypes.unsigned_of_size(self.dtype.itemsize))

    @property
    def real(self) -> "ClType":
        return self.of(dtypes.real_of(self.dtype))

    @property
    def truth(self) -> "ClType":
        return self.of(dtypes.bool_)

    @property
    def scalar(self) -> "ClType":
        return ClType(self.dtype)

    def of(self, dtype: DType) -> "ClType":
        return ClType(dtype, self.lanes)

    def with_lanes(self, lanes: int) -> "ClType":
        return ClType(self.dtype, lanes)
