"""Plans of the kernels in cl_kernels/correlate/.

One kernel serves direct convolutions of any rank.
"""
