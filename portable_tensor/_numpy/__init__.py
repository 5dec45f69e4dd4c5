"""The NumPy-like functions and the public Tensor, with a folder for each family."""
