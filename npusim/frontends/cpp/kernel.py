"""A C++ kernel as a Python callable, for `launch` or an Operator."""

from __future__ import annotations

import functools
import inspect
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from npusim.chips.soc import Soc, load_soc
from npusim.errors import InputError
from npusim.findings.log import KernelFault
from npusim.findings.sites import DEFINITION, Site
from npusim.frontends.cpp import build, fibers, guard
from npusim.frontends.cpp.aliases import alias_flags
from npusim.frontends.cpp.core_caller import CoreCaller
from npusim.frontends.cpp.launch_state import LaunchState
from npusim.frontends.cpp.lines import make_quotable, read_source
from npusim.frontends.cpp.sources import find_function, rewriting_launches
from npusim.machine.context import current_core

_HEADERS = guard.INCLUDE / "kernel"
#: memory.cpp gets every load and store from the thread sanitizer. Static constructors go where the loader
#: does not look, since each core runs them for itself.
_KERNEL_FLAGS = (
    *("-Xclang", "-fsanitize=thread", "-mllvm", "-tsan-instrument-read-before-write"),
    *("-mllvm", "-tsan-handle-cxx-exceptions=0", "-mllvm", "-tsan-instrument-atomics=0"),
    *(
        "-ftrivial-auto-var-init=pattern",
        "-fno-use-init-array",
    ),
    *("-ffunction-sections", "-fvisibility=hidden"),
)
_WRAPPED = ("abort", "exit", "_exit", "_Exit", "quick_exit", "__assert_fail", "__cxa_atexit")
#: The vendor's older macro for each architecture, and its own name for the vector core.
_CHIP_MACROS = {
    2201: ("__CCE_AICORE__=220", "__DAV_C220_VEC__"),
    3510: ("__CCE_AICORE__=310", "__DAV_C310__"),
}


def chip_flags(soc: Soc) -> list[str]:
    return [
        f"-D{macro}" for macro in (f"__NPU_ARCH__={soc.arch}", *_CHIP_MACROS.get(soc.arch, ()), "__DAV_VEC__")
    ]


def header_flags() -> list[str]:
    """What makes the vendor's kernel headers ours."""
    calls = f'-DNPUSIM_KERNEL_CALLS="{guard.generated_header("kernel")}"'
    folders = (guard.INCLUDE, _HEADERS, guard.INCLUDE / "shared")
    return [calls, *(f"-I{folder}" for folder in folders), *alias_flags(_HEADERS / "aliases.txt", _HEADERS)]


def kernel_object(
    source: Path, soc: Soc, user_flags: Sequence[str], header: Path = _HEADERS / "npusim_kernel.h"
) -> Path:
    """`header` is precompiled."""
    common = [*guard.LINE_FLAGS, *guard.LENIENT_FLAGS, *guard.CHECK_FLAGS, *_KERNEL_FLAGS, *header_flags()]
    precompiled = build.precompile(header, [*common, "-fpch-instantiate-templates"])
    calls = (
        ["-DNPUSIM_WATCHES_CALLS"] if soc.register_based else ["-mllvm", "-tsan-instrument-func-entry-exit=0"]
    )
    return build.compile_object(source, [*common, *calls, *chip_flags(soc), *user_flags], precompiled)


def kernel_library(objects: Sequence[Path], name: str, flags: Sequence[str] = ()) -> Path:
    wraps = [f"--wrap={function}" for function in _WRAPPED]
    return build.link([*objects, guard.runtime_library()], name, [*wraps, *flags])


def run_core(function: int, site: Site | None, launch: LaunchState) -> None:
    """Run the native `function` as the current core's kernel."""
    core = current_core()
    try:
        with fibers.running(launch.image, function) as fiber:
            CoreCaller(core, fiber.channel, launch).serve(fiber.resume, site, core.options.caches)
    except KernelFault as fault:
        launch.judge_fault(fault)
        raise


class CppKernel:
    """One instance of the kernel `entry` in `file`. It is built for a chip when it first runs there.

    `template` is the C++ text of its template arguments, and `prelude` is C++ to put before the file.
    """

    def __init__(
        self,
        file: str | os.PathLike[str],
        entry: str,
        *,
        include: Iterable[str | os.PathLike[str]] = (),
        define: Mapping[str, object] | None = None,
        template: Sequence[str] = (),
        prelude: str = "",
        system_workspace: int = 0,
        flags: Sequence[str] = (),
    ) -> None:
        self.file, self.prelude = os.path.abspath(file), prelude
        self.entry = f"{entry}<{', '.join(template)}>" if template else entry
        self.__name__ = entry.partition("<")[0].rpartition("::")[2].strip()
        self._flags = [*build.user_flags([os.path.dirname(self.file), *include], define or {}), *flags]
        self._built: dict[int, tuple[fibers.Image, int]] = {}
        try:
            line, self._parameters = find_function(read_source(self.file), self.__name__)
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from None
        self.site = Site.at(self.file, line, call=DEFINITION)
        make_quotable(self.file)

    @property
    def __signature__(self) -> inspect.Signature:
        """The names of its parameters, by which `launch` calls the tensors."""
        kind = inspect.Parameter
        if self._parameters is None:
            return inspect.Signature([kind("argument", kind.VAR_POSITIONAL)])
        return inspect.Signature([kind(name, kind.POSITIONAL_ONLY) for name in self._parameters])

    def build(self, soc: Soc | str) -> tuple[fibers.Image, int]:
        """The loaded library for this chip, and the address that starts the kernel."""
        chip = load_soc(soc)
        if chip.arch not in self._built:
            source = self._source(f'#line {self.site.line} "{self.file}"\nNPUSIM_ENTRY({self.entry})\n')
            compiled = kernel_object(source, chip, [*self._flags, *rewriting_launches(self.file)])
            image = fibers.load(kernel_library([compiled], os.path.basename(self.file)))
            self._built[chip.arch] = image, image.function("npusim_entry")
        return self._built[chip.arch]

    def preprocessed(self, soc: Soc | str) -> str:
        """The prelude and the file after the preprocessor, without our precompiled declarations."""
        flags = [*header_flags(), "-DNPUSIM_KERNEL_H", *chip_flags(load_soc(soc)), *self._flags]
        return read_source(build.preprocess(self._source(""), flags))

    def _source(self, ending: str) -> Path:
        text = f'#include "kernel_operator.h"\n{self.prelude}\n#include "{self.file}"\n{ending}'
        return build.generated(os.path.basename(self.file), text)

    def __call__(self, *arguments: Any) -> None:
        core = current_core()
        image, function = self._built.get(core.soc.arch) or self.build(core.soc)
        run = functools.partial(run_core, function, self.site)
        if self not in core.device.shared:
            launch = LaunchState(core.device, image, self._parameters or (), arguments, run)
            core.device.shared[self] = launch
            launch.watch_undefined_scalars()
        run(core.device.shared[self])

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_built": {}}

    def __repr__(self) -> str:
        return f"<C++ kernel {self.entry} of {self.file}>"


def load_kernel(
    name: str | os.PathLike[str],
    *,
    include: Iterable[str | os.PathLike[str]] = (),
    define: Mapping[str, object] | None = None,
) -> CppKernel:
    """The kernel `file.cpp:name`, or `file.cpp:name<float, 2>`, for `launch` or an Operator.

    Arrays become its pointers, and numbers are converted to the types of its other parameters. A struct, or
    the tiling data behind a pointer, is given as bytes or as a dataclass. `include` and `define` reach the compiler.
    """
    match = re.fullmatch(r"(.+?\.\w+):(?!:)\s*([A-Za-z_][\w:]*\s*(?:<.*>)?)", os.fspath(name))
    if match is None:
        raise InputError(f"name a kernel as file.cpp:function, not {os.fspath(name)!r}")
    folders = [include] if isinstance(include, str | os.PathLike) else include
    return CppKernel(match[1], match[2], include=folders, define=define)
