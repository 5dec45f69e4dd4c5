"""Plans of the kernels in cl_kernels/signal/.

Recursive filters run in blocks along time, and `carry` scans the blocks' states in two-word
arithmetic.
"""
