"""Dtypes, layouts and expressions: everything that needs no OpenCL."""
