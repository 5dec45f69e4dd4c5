"""Plans of the kernels in cl_kernels/reduce/.

With a product as its element, the reduction is the matrix-vector kernel. It also takes tiny
matrices, which would leave a tile empty. If there are too few outputs to fill the device, the terms
are split, and a second pass adds the parts in a fixed order. Nothing uses float atomics.
"""
