"""The compiler: clang and lld from the `ziglang` package, with the C and C++ headers that come with it.

We call `zig clang` and `zig ld.lld` and name the headers ourselves. `zig c++` would do that for us, but it
takes over a second for each link, and over a minute to build its libraries the first time.
"""

from __future__ import annotations

import functools
import importlib.util
import os
import platform
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from npusim.errors import InputError

TIME_LIMIT = 300  # seconds, for one call of the compiler or the linker

_HEADER_FAMILIES = {"x86_64": "x86", "aarch64": "aarch64"}
# What a build of libc++ writes into its `__config_site`, which ziglang leaves to the command line.
_LIBCXX_SETTINGS = {
    "ABI_VERSION": 1,
    "ABI_NAMESPACE": "__1",
    "HAS_THREADS": 1,
    "HAS_MONOTONIC_CLOCK": 1,
    "HAS_TERMINAL": 1,
    "HAS_MUSL_LIBC": 0,
    "HAS_VENDOR_AVAILABILITY_ANNOTATIONS": 0,
    "HAS_FILESYSTEM": 1,
    "HAS_RANDOM_DEVICE": 1,
    "HAS_LOCALIZATION": 1,
    "HAS_UNICODE": 1,
    "HAS_WIDE_CHARACTERS": 1,
    "HAS_TIME_ZONE_DATABASE": 0,
    "DISABLE_VISIBILITY_ANNOTATIONS": 1,
    "PSTL_BACKEND_SERIAL": 1,
    "HARDENING_MODE": "_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT": "_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
}
# libstdc++ serves only the language's own runtime: new, exceptions and type information. NumPy needs all four.
_SYSTEM_LIBRARIES = ("libstdc++.so.6", "libgcc_s.so.1", "libm.so.6", "libc.so.6")


@dataclass(frozen=True)
class Toolchain:
    """The commands that compile and link, and what tells this compiler from another."""

    root: Path
    identity: str
    target_flags: tuple[str, ...]

    @property
    def clang(self) -> tuple[str, ...]:
        return (str(self.root / "zig"), "clang", *self.target_flags)

    @property
    def linker(self) -> tuple[str, ...]:
        return (str(self.root / "zig"), "ld.lld")


@functools.cache
def toolchain() -> Toolchain:
    machine = platform.machine()
    if sys.platform != "linux" or machine not in _HEADER_FAMILIES or platform.libc_ver()[0] != "glibc":
        raise InputError("C++ operators need Linux with glibc, on x86-64 or arm64; on Windows, use WSL")
    spec = importlib.util.find_spec("ziglang")
    if spec is None or spec.origin is None:
        raise InputError("C++ operators need a compiler: pip install 'npusim[cpp]'")
    root = Path(spec.origin).parent
    family = _HEADER_FAMILIES[machine]
    libc = (f"{family}-linux-gnu", "generic-glibc", f"{family}-linux-any", "any-linux-any")
    folders = ("libcxx/include", "libcxxabi/include", "include", *(f"libc/include/{name}" for name in libc))
    flags = (
        f"--target={machine}-unknown-linux-gnu",
        "--no-default-config",
        "-nostdinc",
        *(f"-isystem{root / 'lib' / folder}" for folder in folders),
        "-D__GLIBC_MINOR__=17",
        *(f"-D_LIBCPP_{name}={value}" for name, value in _LIBCXX_SETTINGS.items()),
    )
    binary = (root / "zig").stat()
    return Toolchain(root, f"{root} {binary.st_size} {binary.st_mtime_ns} {flags}", flags)


@functools.cache
def system_libraries() -> tuple[str, ...]:
    """The files of the C and C++ runtimes that this process uses. Linking to them needs no system compiler."""
    import ctypes

    for name in _SYSTEM_LIBRARIES:
        ctypes.CDLL(name)
    lines = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    mapped = {Path(line[line.index("/") :]) for line in lines if "/" in line}
    # Before glibc 2.34, threads and dlopen have libraries of their own. The loader serves thread-local data.
    stems = (
        "libstdc++.so",
        "libgcc_s.so",
        "libm.so",
        "libm-2",
        "libc.so",
        "libc-2",
        "libpthread",
        "libdl",
        "ld-",
    )
    return tuple(sorted(str(path) for path in mapped if path.name.startswith(stems) and path.exists()))


def run_tool(command: Sequence[str], subject: str) -> tuple[bool, bytes]:
    """Whether the compiler or linker succeeded, and what it printed."""
    # CPATH and its kin would bring in a toolkit's headers, behind the cache's back.
    environment = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "TMPDIR")}
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=TIME_LIMIT)
        except subprocess.TimeoutExpired:
            raise InputError(f"building {subject} took over {TIME_LIMIT} s, which is the limit") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return process.returncode == 0, output
