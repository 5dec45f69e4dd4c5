"""Run a script once, and leave all of its kernels in the cache folder."""

import argparse
import json
import os
import subprocess
import sys

from ..._runtime import folders, processes
from . import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "PORTABLE_TENSOR_CACHE names the folder. Options go before SCRIPT."
    parser.add_argument("script", metavar="SCRIPT", help="a Python program")
    parser.add_argument("rest", nargs=argparse.REMAINDER, metavar="ARGS", help="its arguments")


def run(arguments: argparse.Namespace) -> int:
    cache = folders.cache_folder().absolute()
    if not os.path.exists(arguments.script):
        raise common.UsageError(f"there is no script {arguments.script}")
    if not folders.can_write(cache):
        raise common.UsageError(f"{cache} cannot be written: set PORTABLE_TENSOR_CACHE to another")
    # Through the environment, so that the script's own child processes take part.
    variables = {"PORTABLE_TENSOR_WARM": "1", "PORTABLE_TENSOR_CACHE": str(cache)}
    if arguments.device is not None:
        variables["PORTABLE_TENSOR_DEVICE"] = arguments.device
    status = subprocess.call(
        [sys.executable, arguments.script, *arguments.rest],
        env=os.environ | variables,
        stdout=sys.stderr if arguments.json else None,
    )
    if status:
        fate = f"the script ended with {processes.describe_exit(status)}"
        return common.failure(f"{fate}, so the cache may be incomplete")
    sizes = [entry.stat().st_size for entry in cache.glob("programs/[!.]*")]
    if arguments.json:
        print(json.dumps({"cache": str(cache), "kernels": len(sizes), "bytes": sum(sizes)}))
    else:
        print(f"{cache} holds {len(sizes)} kernels, in {sum(sizes) / 1e6:.1f} MB.")
    return 0
