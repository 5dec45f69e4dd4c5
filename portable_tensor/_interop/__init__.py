"""NumPy's protocols, DLPack, pickles and files."""
