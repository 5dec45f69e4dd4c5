"""Makes installed drivers visible to the OpenCL loader, and says how to get more.

It works through environment variables of this process, which the loader and PoCL read. It registers
nothing on the machine, and keeps the libraries that the user has named.
"""

import atexit
import contextlib
import ctypes
import os
import shutil
import site
import sys
import tempfile
from pathlib import Path

from .. import folders
from ..debug import log

GPU_DRIVERS = {
    "NVIDIA": "the NVIDIA driver, which includes OpenCL (Debian: nvidia-opencl-icd). In a "
    "container, set NVIDIA_DRIVER_CAPABILITIES=compute,utility",
    "AMD": "ROCm's rocm-opencl-runtime, or Mesa's mesa-opencl-icd with RUSTICL_ENABLE=radeonsi. "
    "On Windows, the Adrenalin driver",
    "Intel": "intel-opencl-icd (Intel's compute runtime). On Windows, the graphics driver",
}
CPU_DRIVERS = (
    'Intel\'s CPU runtime, which also runs on AMD processors (pip install ".[cpu]" in the '
    "project's folder), or a current PoCL (Debian: pocl-opencl-icd; conda-forge: pocl-cpu)"
)
NO_PLATFORM_REMEDY = (
    "check that the library and those that it needs exist, and import portable_tensor before "
    "asking pyopencl for its platforms. conda-forge's and Debian's loaders ignore the variable, as "
    "does an elevated Windows process: there, register the library, in an `.icd` file on Linux"
)
# Where pip puts Intel's runtime, below the prefix.
_INTEL_LIBRARIES = {"linux": "lib/libintelocl.so", "win32": "Library/bin/intelocl64.dll"}


def installation_advice(with_cpu: bool) -> str:
    lines = [f"  {vendor} GPU: install {driver}." for vendor, driver in GPU_DRIVERS.items()]
    lines.append("  Apple GPU: OpenCL is part of macOS.")
    return "\n".join([*lines, f"  CPU: install {CPU_DRIVERS}."] if with_cpu else lines)


def expose_unregistered_drivers() -> None:
    """Name the drivers that have no usable `.icd` file. The loader reads this once.

    Intel's wheel registers a placeholder path, and NVIDIA's containers often register nothing.
    The loader passes over a name that it cannot open, and over all in an elevated Windows process.
    """
    if sys.platform not in _INTEL_LIBRARIES:
        return
    inner = Path(_INTEL_LIBRARIES[sys.platform])
    intel = [sys.prefix / inner, site.getuserbase() / inner]
    if hasattr(sys, "frozen"):
        intel = [Path(sys.prefix, inner.name)]
    found = [str(library) for library in intel if library.exists()][:1]
    if os.path.exists("/dev/nvidiactl"):
        found.append("libnvidia-opencl.so.1")
    if found:
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(dict.fromkeys(_named() + found))


def _named() -> list[str]:
    return [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if name]


def _offers_platforms(name: str) -> bool:
    """Asks a driver's library, but only if the loader has loaded it. This loads nothing."""
    try:
        if sys.platform == "win32":
            library = ctypes.windll.kernel32.GetModuleHandleW(name) and ctypes.CDLL(name)
        else:
            library = ctypes.CDLL(name, os.RTLD_NOLOAD)
        address_of = library.clGetExtensionFunctionAddress
    except (OSError, AttributeError):
        return False
    address_of.restype, count = ctypes.c_void_p, ctypes.c_uint()
    if address := address_of(b"clIcdGetPlatformIDsKHR"):
        signature = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint, ctypes.c_void_p, ctypes.c_void_p)
        signature(address)(0, None, ctypes.byref(count))
    return count.value > 0


def named_without_platforms() -> list[str]:
    """The libraries in OCL_ICD_FILENAMES that came to nothing, once the loader has started."""
    return [name for name in _named() if not _offers_platforms(name)]


def stop_loop_interchange() -> None:
    """PoCL has no build option for this. It reads the variable whenever it compiles a kernel."""
    os.environ["POCL_FORCE_PARALLEL_OUTER_LOOP"] = "0"


def fill_pocl_binaries(group_size: int) -> None:
    """PoCL compiles again at a launch, for a small grid or a large, unless the binary has both."""
    shape = f"{group_size}-1-1-goffs0"
    # PoCL 3 takes only the first, and nearly all grids are small.
    os.environ["POCL_BINARY_SPECIALIZE_WG"] = f"{shape}-smallgrid,{shape}"


def give_pocl_a_writable_cache() -> None:
    """PoCL offers no device without one, so fall back on a folder that lasts for this process."""
    usual = folders.system_cache_folder() / "pocl" / "kcache"
    if not folders.can_write(Path(os.environ.get("POCL_CACHE_DIR") or usual)):
        with contextlib.suppress(OSError):  # The other runtimes need no folder.
            scratch = tempfile.mkdtemp(prefix="portable_tensor_pocl_")
            os.environ["POCL_CACHE_DIR"] = scratch
            log.info("PoCL's cache folder cannot be written, so it gets %s", scratch)
            atexit.register(_remove_own, scratch, os.getpid())


def _remove_own(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child must leave it.
        shutil.rmtree(folder, ignore_errors=True)
