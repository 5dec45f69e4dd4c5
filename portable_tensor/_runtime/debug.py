"""PORTABLE_TENSOR_DEBUG: 1 prints each launch and how tapes are cut, 2 also kernels' source."""

import os
import sys

_setting = os.environ.get("PORTABLE_TENSOR_DEBUG", "").strip()
SHOWS_LAUNCHES = _setting not in ("", "0")
SHOWS_SOURCE = _setting.isdecimal() and int(_setting) >= 2


def show(text: str) -> None:
    print(f"[portable_tensor] {text}", file=sys.stderr)
