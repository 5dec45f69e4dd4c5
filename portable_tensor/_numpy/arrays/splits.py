"""Functions that cut a tensor into views."""

import itertools
import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from ..base import Tensor, as_operand
from .views import moveaxis, ndim

__all__ = ["array_split", "hsplit", "split", "unstack", "vsplit"]


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """Return a view for each position on `axis`, without that axis. A vector gives scalars."""
    x = as_operand(x)
    if not x.ndim:
        raise ValueError("a 0-d tensor has no axis to unstack")
    x = moveaxis(x, operator.index(axis), 0)
    return tuple(x[place] for place in range(len(x)))


def array_split(x: Any, /, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Return views cut at the given indices, or so many whose lengths differ by at most one."""
    x = as_operand(x)
    axis = normalize_axis_index(axis, x.ndim)
    cuts = indices_or_sections
    if ndim(cuts):
        edges = [0, *(cuts.tolist() if isinstance(cuts, Tensor) else cuts), x.shape[axis]]
    elif (count := operator.index(cuts)) > 0:
        length, spare = divmod(x.shape[axis], count)
        edges = [part * length + min(part, spare) for part in range(count + 1)]
    else:
        raise ValueError(f"the number of sections must be positive, not {count}")
    return [x[*[slice(None)] * axis, start:end] for start, end in itertools.pairwise(edges)]


def split(x: Any, /, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Return views cut at the given indices, or so many of equal length."""
    parts = array_split(x, indices_or_sections, axis)
    if not ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        length = sum(part.shape[axis] for part in parts)
        raise ValueError(f"{length} does not divide into {len(parts)} equal parts: use array_split")
    return parts


def vsplit(x: Any, /, indices_or_sections: Any) -> list[Tensor]:
    """Return `split` along the first axis, of at least two."""
    if ndim(x) < 2:
        raise ValueError(f"vsplit needs at least two dimensions, not {ndim(x)}")
    return split(x, indices_or_sections)


def hsplit(x: Any, /, indices_or_sections: Any) -> list[Tensor]:
    """Return `split` along the second axis, or along a vector."""
    return split(x, indices_or_sections, int(ndim(x) > 1))
