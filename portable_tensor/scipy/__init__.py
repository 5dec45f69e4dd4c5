"""SciPy's modules on the device, with SciPy's layout, signatures and results.

SciPy itself need not be installed. `ndimage`, `signal`, `sparse` and `special` are the modules of
those names in `portable_tensor`.
"""

import sys as _sys

from .. import ndimage, signal, sparse, special
from .._core import missing_names as _missing_names
from . import fft, interpolate, linalg, spatial

__all__ = ["fft", "interpolate", "linalg", "ndimage", "signal", "sparse", "spatial", "special"]

# As with `os.path`, these entries let `import portable_tensor.scipy.sparse.linalg` work.
for _module in (ndimage, signal, signal.windows, sparse, sparse.linalg, special):
    _sys.modules[_module.__name__.replace("portable_tensor", __name__)] = _module

_missing_names.explain_missing_names()
_sys.meta_path.append(_missing_names.MissingScipyModules)
