"""The plan of the kernel in cl_kernels/megakernel/."""
