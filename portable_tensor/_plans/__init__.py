"""Plans launches: one module per kernel family, named like its folder in cl_kernels/."""
