"""Banded systems.

A work item solves one system for one right-hand side, by elimination with partial pivoting. Where
that would leave a GPU idle, the items each reduce a part of a system by rotations, and the few
equations that remain are solved in the same way: see scipy/linalg/_staircase.py.
"""
