"""Runs a function in the middle of the package's code, as a signal handler or a debugger would."""

import contextlib
import itertools
import sys
from pathlib import Path

import portable_tensor

PACKAGE = str(Path(portable_tensor.__file__).parent)


@contextlib.contextmanager
def interrupted(handler, period):
    """Calls `handler` before every `period`th bytecode that this thread runs in the package."""
    count = itertools.count(1)

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        if event == "opcode" and next(count) % period == 0:
            handler()
        return trace

    earlier = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 looks at this when tracing starts.
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(earlier)
