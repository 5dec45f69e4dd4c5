"""The Tensor class, and what every family's functions are built from."""
