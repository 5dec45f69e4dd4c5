"""Images and volumes, as in `scipy.ndimage`."""

# ruff: noqa: F403

from .._core import missing_names as _missing_names
from ._distances import *
from ._edges import *
from ._fourier import *
from ._generic import *
from ._grey_morphology import *
from ._interpolation import *
from ._labels import *
from ._linear import *
from ._morphology import *
from ._ranks import *
from ._statistics import *
from ._structures import *

_missing_names.explain_missing_names()
