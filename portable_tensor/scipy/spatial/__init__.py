"""Distances between points and searches for neighbours, as in `scipy.spatial`."""

from . import distance
from ._kdtree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree", "distance"]
