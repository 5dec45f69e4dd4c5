"""CuPy's kernel classes, which run CUDA C++ on any OpenCL device.

A kernel class completes the user's text to a `Source`. libclang parses it (cursors.py), a printer
writes its instantiated functions as OpenCL C (statements.py, expressions.py, c_types.py and
barriers.py), and launching.py builds the result. CUDA's headers are in cl_kernels/cuda/.
"""

from .elementwise import ElementwiseKernel, ReductionKernel
from .raw import RawKernel, RawModule
from .records import CompileException

__all__ = ["CompileException", "ElementwiseKernel", "RawKernel", "RawModule", "ReductionKernel"]
