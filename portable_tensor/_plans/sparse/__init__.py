"""Plans for sparse matrices.

A product cuts rows and entries into equal tiles, and `join` finishes the rows that cross them.
"""
