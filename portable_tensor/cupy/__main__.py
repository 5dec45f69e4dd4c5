"""usage: python -m portable_tensor.cupy (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]

Runs a program in which `import cupy` and `import cupyx` give ours.
"""

import os
import runpy
import sys

from ._modules import install


def main(arguments: list[str]) -> None:
    kind = arguments.pop(0) if arguments[:1] in (["-m"], ["-c"]) else ""
    if not arguments or arguments[0].startswith("-"):
        sys.exit(__doc__)
    program, sys.argv = arguments[0], arguments
    if not kind and not os.path.exists(program):
        sys.exit(f"there is no script {program!r}")
    if not (kind or sys.flags.safe_path):  # Python puts a script's own folder first.
        sys.path[0] = os.path.dirname(os.path.realpath(program))
    install()
    if kind == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    elif kind == "-c":
        exec(program, {"__name__": "__main__"})
    else:
        runpy.run_path(program, run_name="__main__")


if __name__ == "__main__":
    main(sys.argv[1:])
