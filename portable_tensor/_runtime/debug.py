"""The operator's log, and the developer's printout.

PORTABLE_TENSOR_DEBUG=1 prints each launch and where kernels end, and 2 also kernels' source.
"""

import logging
import os
import sys

# A handler may keep its records, so give them an error's text: the error holds frames and buffers.
log = logging.getLogger("portable_tensor")
log.addHandler(logging.NullHandler())  # Without it, Python would print the log's warnings.

_setting = os.environ.get("PORTABLE_TENSOR_DEBUG", "").strip()
SHOWS_LAUNCHES = _setting not in ("", "0")
SHOWS_SOURCE = _setting.isdecimal() and int(_setting) >= 2


def show(text: str) -> None:
    print(f"[portable_tensor] {text}", file=sys.stderr)
