"""The NumPy-like functions, a module per family."""
