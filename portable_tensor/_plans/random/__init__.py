"""Plans of the kernels in cl_kernels/random/.

`sample` serves every distribution that needs rejection. Each element has its own Philox blocks, and
a bounded loop.
"""
