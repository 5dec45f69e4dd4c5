"""Rewrites a kernel's source for a device without float64, or without exact float32 division.

Operators, conversions and built-in functions become calls of the routines in cl_kernels/soft/.
docs/float64.md describes the design.
"""
