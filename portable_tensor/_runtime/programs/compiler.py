"""Builds kernels, and caches them in memory and on disk.

It takes a template's name and parameters, and gives a `CompiledKernel`. A build does not hold the
device's lock, so threads can compile side by side while others launch. A cached binary is used only
for the same source, options, device and driver.
"""

import functools
import importlib
import re
import threading
import time
import warnings
import weakref
from typing import Any

import pyopencl as cl
from pyopencl import _cl

from ..._core.errors import KernelBuildError
from ..._core.signals import finishes_when_reentered
from .. import debug, folders, profiler
from ..commands import Commands
from ..debug import log
from ..devices import drivers
from . import templates
from .emulation import translation
from .emulation.preprocessor import Untranslatable
from .launches import CompiledKernel

_MOST_RECENT_KERNELS = 1024
_cache_switch = threading.RLock()


# pyopencl's Program class adds a cache of its own, which fails on a locked or read-only folder.
# The class beneath it does not.
def compile_source(context: cl.Context, source: str, options: str) -> Any:
    program: Any = _cl._Program(context, source)
    try:
        program._build(options.encode(), context.devices)
    except cl.Error as error:
        said = program.get_build_info(context.devices[0], cl.program_build_info.LOG)
        raise _explain(context.devices[0].name, said or str(error), source) from None
    return program


def kernel_of(program: Any, name: str) -> cl.Kernel:
    """Makes the kernel without pyopencl's cache of Python callers, which may be locked."""
    with _cache_switch:
        was_off = cl._PYOPENCL_NO_CACHE or not _has_caller_cache()
        cl._PYOPENCL_NO_CACHE = True
        try:
            return cl.Kernel(program, name)
        finally:
            cl._PYOPENCL_NO_CACHE = was_off


@functools.cache
def _has_caller_cache() -> bool:
    """The first import decides whether the program's own pyopencl kernels have that cache."""
    if not folders.can_write(folders.system_cache_folder() / "pytools"):
        return False
    importlib.import_module("pyopencl.invoker")
    return True


def _load_binary(context: cl.Context, binary: bytes, options: str) -> Any:
    program: Any = _cl._Program(context, context.devices, [binary])
    program._build(options.encode(), context.devices)
    return program


def _explain(device: str, said: str, source: str) -> KernelBuildError:
    """The compiler's log, and the source around the first line that it objects to."""
    message = f"{device} could not build a kernel:\n{said.strip()}"
    offending = ""
    objection = next((line for line in said.splitlines() if "error" in line.lower()), "")
    if place := re.search(r":(\d+):\d+|line (\d+)", objection):
        number, lines = int(place[1] or place[2]), source.splitlines()
        for near in range(max(number - 2, 1), min(number + 2, len(lines)) + 1):
            message += f"\n{'>' if near == number else ' '} {near:4} | {lines[near - 1]}"
        offending = "".join(lines[number - 1 : number])
    error = KernelBuildError(message)
    error.offending_line = offending
    return error


class Compiler:
    def __init__(self, commands: Commands) -> None:
        self._commands, self._quirks = commands, commands.quirks
        self._recent: dict[Any, CompiledKernel] = {}
        self._older: dict[Any, CompiledKernel] = {}
        self.kernels = weakref.WeakSet[CompiledKernel]()  # These are all that are still in use.
        templates.lookup()  # Later, a finaliser that uses tensors might find it half imported.
        if self._quirks.loop_interchange_fails:
            drivers.stop_loop_interchange()
        options = ["-w", self._quirks.build_options]
        offered = commands.found.handle.single_fp_config
        if (
            commands.settings.limits.rounded_division
            and offered & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        ):
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        self._options = " ".join(options)

    @finishes_when_reentered
    def kernel(self, template: str, build_options: str = "", **parameters: Any) -> CompiledKernel:
        """The kernel of `template`, specialised for `parameters`, which must be hashable."""
        key: Any = template, build_options, *parameters.items()
        if (found := self._recent.get(key)) is None:
            if len(self._recent) >= _MOST_RECENT_KERNELS:
                self.forget_unused()
            found = self._recent[key] = self._older.get(key) or self._compiled(*key)
        return found

    def forget_unused(self) -> None:
        """Drop the kernels that nothing has asked for since the last call. Each may take 1 MB."""
        self._older, self._recent = self._recent, {}

    def _compiled(
        self, template: str, build_options: str, *parameters: tuple[str, Any]
    ) -> CompiledKernel:
        with self._commands.guard.lock:  # This refuses in a forked child.
            self._commands.context  # noqa: B018 (Only one thread may open it.)
        source = templates.render(template, self._quirks, **dict(parameters))
        if debug.SHOWS_SOURCE:
            debug.show(f"source of {template}:\n{source}")
        options = " ".join(f"{self._options} {build_options}".split())

        def build(name: str) -> cl.Kernel:
            program = self._commands.wait(lambda: self._program(source, options, name))
            with self._commands.guard.lock:
                return kernel_of(program, name)

        kernel = CompiledKernel(source, build, self._commands, (template, parameters))
        self.kernels.add(kernel)
        return kernel

    def _program(self, source: str, options: str, name: str) -> Any:
        settings, device = self._commands.settings, self._commands.found.name
        try:
            translated = translation.translate(source, settings)
        except Untranslatable as error:
            said = f"error: line {error.line}: {error}"
            if translation.emulates_float64(source, settings) or not name.startswith("user_"):
                said += "\nThe kernel must be translated, to do arithmetic that this device lacks."
                raise _explain(device, said, source) from None
            # A user's kernel of floats still runs, if the driver finds it valid.
            program = self._build(source, options, name)
            message = f"{name} keeps {device}'s own division, which may be 2.5 ulp off: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
            return program
        if debug.SHOWS_SOURCE and translated != source:
            debug.show(f"translated for {device}:\n{translated}")
        return self._build(translated, options, name)

    def _build(self, source: str, options: str, name: str) -> Any:
        context, found, quirks = self._commands.context, self._commands.found, self._quirks
        # That quirk changes the binary without changing the source.
        key = "\n".join([found.target, str(quirks.loop_interchange_fails), options, source])
        cached = folders.read_cached("programs", key)
        if cached:
            try:
                program = _load_binary(context, cached, options)
                log.debug("loaded %s for %s from the cache", name, found.name)
                return program
            except cl.Error as error:
                log.warning("%s refused the cached binary of %s: %s", found.name, name, str(error))
        start = time.perf_counter()
        program = compile_source(context, source, options)
        # An empty entry says that the driver's own cache has the program.
        is_left_to_driver = quirks.caches_programs and not folders.WARMS
        if is_left_to_driver and cached == b"":
            log.debug("left %s to the cache of %s's driver", name, found.name)
            return program
        profiler.record_compile()
        if quirks.caches_programs and folders.WARMS:
            about = kernel_of(program, name).get_work_group_info
            group = about(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, found.handle)
            drivers.fill_pocl_binaries(group[0])
        binary = b"" if is_left_to_driver else program.get_info(cl.program_info.BINARIES)[0]
        folders.write_cached("programs", key, binary)
        log.info("compiled %s for %s in %.2f s", name, found.name, time.perf_counter() - start)
        return _load_binary(context, binary, options) if binary and quirks.bulky_builds else program
