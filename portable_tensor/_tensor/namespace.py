"""`pt`, for methods such as `x.sum()`, whose work is done by the layers above.

It is the package itself, still filling up while this module loads, so use it only inside calls.
"""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import portable_tensor as pt
else:
    pt = sys.modules["portable_tensor"]

__all__ = ["pt"]
