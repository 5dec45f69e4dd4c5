"""CuPy's namespace on any OpenCL device. Its arrays are our tensors."""
