"""Builds the kernels with AMD's and Intel's GPU compilers, which need no GPU.

Fails on an error, a spilled register, too much local memory, or a template that was not reached.
docs/runtimes.md says how to install the compilers.
"""

import argparse
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from gpu_sources import Gpu, Source, sources
from reached import templates_of

from portable_tensor._runtime import folders

_AMD = ("Advanced Micro Devices, Inc.", "AMD Accelerated Parallel Processing")
_INTEL = ("Intel(R) Corporation", "Intel(R) OpenCL Graphics")
_ROCM = Gpu(*_AMD, "gpu", 60, True, 256, 2**16)
TARGETS = {
    "gfx1030": _ROCM,  # RDNA 2
    "gfx90a": _ROCM,  # CDNA 2
    # As under Mesa's driver, which hides float64.
    "gfx1030+emulated": _ROCM._replace(float64=False, rounded_division=False),
    "tgllp": Gpu(*_INTEL, "integrated", 96, False, 256, 2**16, rounded_division=False),  # Iris Xe
    "acm-g10": Gpu(*_INTEL, "gpu", 512, False, 1024, 2**16),  # Arc A770
}
_NOT_FOR_THESE = {"gemm/cores"}  # NVIDIA's tensor cores
# In complex128, the state of a long filter or of a band leaves Intel's GPUs too few registers.
_MAY_SPILL_IF_EMULATED = {"signal/staged", "banded/parts"}


class Built(NamedTuple):
    error: str = ""
    spilled: int = 0  # registers
    local_bytes: int = 0


def _number(pattern: str, text: str) -> int:
    return max(map(int, re.findall(pattern, text)), default=0)


def _command(target: str, options: list[str], device_libs: str) -> list[str]:
    if TARGETS[target].vendor == _ROCM.vendor:
        processor = target.partition("+")[0]
        return [
            *f"clang-19 -target amdgcn-amd-amdhsa -mcpu={processor} -O3 -S k.cl -o k.bin".split(),
            f"--rocm-device-lib-path={device_libs}",
            *options,
        ]
    command = f"ocloc compile -file k.cl -device {target} --format zebin -output_no_suffix"
    return [*command.split(), "-output", "k.bin", "-options", " ".join(options)]


def _compile(command: list[str], text: str) -> Built:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cl").write_text(text, encoding="utf-8")
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        said = done.stdout + done.stderr
        if done.returncode:
            return Built(said.strip() or f"exit status {done.returncode}")
        # Both outputs describe the kernel in YAML. Intel's compiler only warns of spills.
        said += Path(folder, "k.bin").read_text(encoding="latin-1")
    if not re.search(r"\.vgpr_spill_count:|simd_size:", said):
        return Built("the compiler's output does not describe the kernel")
    return Built(
        spilled=_number(r"(?:\.vgpr_spill_count:|spilled around) +(\d+)", said),
        local_bytes=_number(r"(?:\.group_segment_fixed_size|slm_size): +(\d+)", said),
    )


@functools.cache
def _version(compiler: str) -> bytes:
    asking = ["--version"] if compiler != "ocloc" else ["query", "OCL_DRIVER_VERSION"]
    with tempfile.TemporaryDirectory() as folder:
        said = subprocess.check_output([compiler, *asking], cwd=folder)
        return said + b"".join(path.read_bytes() for path in Path(folder).iterdir())


def build(target: str, source: Source, device_libs: str) -> Built:
    # "-w" would hide Intel's warning.
    options = ["-cl-std=CL1.2", *(each for each in source.options.split() if each != "-w")]
    command = _command(target, options, device_libs)
    key = repr((_version(command[0]), command, source.text))
    if cached := folders.read_cached("gpu-compilers", key):
        return Built(*json.loads(cached))
    built = _compile(command, source.text)
    if not built.error:
        folders.write_cached("gpu-compilers", key, json.dumps(built).encode())
    return built


def _longest(found: list[Source], count: int) -> list[Source]:
    """Of each template, with emulated float64 and without. The longest hold the most."""
    seen: Counter[tuple[str, bool]] = Counter()
    kept = []
    for source in sorted(found, key=lambda each: (each.template, -len(each.text), each.text)):
        seen[kind := (source.template, source.is_emulated)] += 1
        kept += [source] * (seen[kind] <= count)
    return kept


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device_libs", type=Path, help="ROCm's folder amdgcn/bitcode")
    parser.add_argument("--target", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--template", nargs="+", default=["*"], help="such as 'fft/*'")
    parser.add_argument("--longest", type=int, default=sys.maxsize, help="kernels per template")
    parser.add_argument("--share", default="1/1", help="K/N takes every Nth build, from the Kth")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    asked = parser.parse_args()
    share, shares = map(int, asked.share.split("/"))

    faults, builds, sources_for = 0, [], functools.cache(sources)
    for target in asked.target:
        found = sources_for(TARGETS[target])
        reached = {source.template for source in found}
        print(f"{target}: the plans ask for {len(found)} kernels of {len(reached)} templates")
        for template in sorted(templates_of("GPU") - _NOT_FOR_THESE - reached):
            print(f"{target}: nothing reached {template}")
            faults += 1
        builds += [
            (target, source)
            for source in _longest(found, asked.longest)
            if any(fnmatchcase(source.template, pattern) for pattern in asked.template)
        ]
    builds = builds[share - 1 :: shares]
    if not builds:
        parser.error("no kernel is chosen")
    most_local = 0
    with ThreadPoolExecutor(asked.jobs) as pool:
        results = pool.map(lambda each: build(*each, str(asked.device_libs.resolve())), builds)
        for (target, source), built in zip(builds, results):
            most_local = max(most_local, built.local_bytes)
            spills = built.spilled and not (
                source.is_emulated and source.template in _MAY_SPILL_IF_EMULATED
            )
            if built.error or spills or built.local_bytes > TARGETS[target].local_memory:
                fault = built.error or f"{built.spilled} spilled, {built.local_bytes} local bytes"
                print(f"{target}: {source.template}, for {source.origin}: {fault}", flush=True)
                faults += 1
    print(f"{len(builds)} builds, {faults} faults, at most {most_local} bytes of local memory")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
