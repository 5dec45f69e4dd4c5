"""The steps of QR, `eigh` and the SVD, on the kernels of cl_kernels/spectral/."""
