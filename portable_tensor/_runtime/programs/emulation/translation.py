"""Decides what a kernel's source needs on its device, and caches the translation on disk.

`translate` takes a source and a device's settings, and gives the source to build. One that needs
nothing comes back unchanged. The cache's key covers the translator's own code, so an entry is never
stale. `warn_if_heavy` tells the user, once for each device, that heavy work is emulated.
"""

import functools
import hashlib
import re
import warnings
from pathlib import Path

from ... import folders
from ...devices.settings import Settings
from ...profiler import Work
from . import routines
from .arithmetic import Arithmetic, Rewrites
from .built_ins import DOUBLE_CONSTANTS
from .preprocessor import Untranslatable, without_comments

_DOUBLE = re.compile(r"\b(as_|convert_|)double(\d*)(?=\b|_rt)")
_DOUBLE_CONSTANT = re.compile(rf"\b(?:{'|'.join(DOUBLE_CONSTANTS)})\b")
_EXTENSION = re.compile(r"#pragma OPENCL EXTENSION cl_khr_fp64.*\n")
_FLOAT = re.compile(r"float|half|\d\.|\.\d|\d[eE][-+]?\d|FLT_|_F\b")
# A kernel with more operators than this calls their routines, where others inline them.
_MOST_INLINED = 40
# A launch of about a million elements, or a product of 400 by 400.
_HEAVY_BYTES, _HEAVY_OPERATIONS = 2**23, 2**27
_warned: set[str] = set()  # These are the names of devices.


def emulates_float64(source: str, settings: Settings) -> bool:
    """A literal such as 0.5 does not count: a driver without float64 takes it for a float."""
    if settings.limits.float64:
        return False
    code = without_comments(source)
    return bool(_DOUBLE.search(code) or _DOUBLE_CONSTANT.search(code))


def translate(source: str, settings: Settings) -> str:
    """`source` as the device can build it, with IEEE's results. It may raise Untranslatable."""
    emulates = emulates_float64(source, settings)
    otherwise = "native" if settings.limits.float64 else "absent"
    corrects = not settings.limits.rounded_division and _may_divide_floats(source)
    if emulates or corrects:
        source = _cached(source, Rewrites("emulated" if emulates else otherwise, "f32" * corrects))
    # The imitation comes last, so that it spoils the routines' own estimates too.
    if settings.quirks.rough_division and _may_divide_floats(source):
        source = _cached(source, Rewrites(otherwise, "rough"))
    return source


def _may_divide_floats(source: str) -> bool:
    code = without_comments(source)
    return ("/" in code or "sqrt" in code) and bool(_FLOAT.search(code))


@functools.cache
def _fingerprint() -> str:
    """Of the translator and its routines, which change within a version as they are developed."""
    files = [*Path(__file__).parent.glob("*.py"), *folders.SHIPPED.glob("cl_kernels/soft/*")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


def _cached(source: str, rewrites: Rewrites) -> str:
    key = f"{_fingerprint()}\n{rewrites}\n{source}"
    if cached := folders.read_cached("translations", key):
        return cached.decode()
    rewritten = _rewritten(source, rewrites)
    folders.write_cached("translations", key, rewritten.encode())
    return rewritten


def _rewritten(source: str, rewrites: Rewrites) -> str:
    # Most processes translate nothing, and need not import the parser.
    from .rewriter import Rewriter
    from .syntax import Unit

    unit = Unit(source, has_float64=rewrites.float64 != "absent")
    emulates = rewrites.float64 == "emulated"
    if emulates and unit.has_assembly:
        raise Untranslatable("assembly cannot be mixed with emulated doubles")
    arithmetic = Arithmetic(rewrites)
    rewriter = Rewriter(arithmetic)
    try:
        rewriter.statement(unit.tree)
    except Untranslatable as error:
        raise Untranslatable(str(error), rewriter.line) from None
    if not emulates and not arithmetic.used:
        return source
    text = unit.text()
    if emulates:
        text = _DOUBLE.sub(r"\1ulong\2", _EXTENSION.sub("", text))
    inlines = max(rewriter.operations.values(), default=0) <= _MOST_INLINED
    return routines.source(arithmetic.used, inlines) + text


def warn_if_heavy(work: Work, device: str) -> None:
    is_heavy = work.nbytes >= _HEAVY_BYTES or work.flops + work.effort >= _HEAVY_OPERATIONS
    if is_heavy and device not in _warned:
        _warned.add(device)
        warnings.warn(
            f"{device} has no float64, so {work.operation} computes it in software. The results "
            "are right, but float32 is faster. To make that the default, use "
            "pt.options(default_float=pt.float32) or set PORTABLE_TENSOR_DEFAULT_FLOAT=float32.",
            RuntimeWarning,
            stacklevel=2,
        )
