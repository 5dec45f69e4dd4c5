"""Plans turn layouts into launches. Each family has a folder, named as in cl_kernels/."""
