"""Plans of the kernels in cl_kernels/gemm/.

A deep product with too few tiles to fill the device is split along its depth, and a reduction adds
the parts in a fixed order.
"""
