"""CuPy's kernel classes. libclang parses their CUDA C++, and a printer writes it as OpenCL C."""

from .elementwise import ElementwiseKernel, ReductionKernel
from .raw import RawKernel, RawModule
from .records import CompileException

__all__ = ["CompileException", "ElementwiseKernel", "RawKernel", "RawModule", "ReductionKernel"]
