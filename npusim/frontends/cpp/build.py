"""Compiles and links C++, and builds nothing twice.

    header = precompile(INCLUDE / "prelude.h", flags)
    library = link([compile_object(source, [*flags, "-DX=1"], header)], "my_kernel")

Each result is a file in the cache. Its name is a digest of the compiler, the flags and the contents of every
file that went into it.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from npusim.frontends.cpp import cache
from npusim.frontends.cpp.diagnostics import compile_error
from npusim.frontends.cpp.toolchain import run_tool, system_libraries, toolchain

SUPPORT = Path(__file__).parent / "support"
# Every build starts with these. A later flag overrides an earlier one.
BASE_FLAGS = (
    "-std=c++17",
    "-O0",
    "-fPIC",
    "-fsigned-char",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fno-stack-protector",
    "-w",
    "-ferror-limit=1",
    "-fno-color-diagnostics",
    "-fno-caret-diagnostics",
    "-fdebug-compilation-dir=/",
)
# The compiled parts of libc++, each built when a link first needs it. Kernels need none, and few tilings
# need streams, which take the longest.
_LIBCXX_PARTS = ("libcxx_core.cpp", "libcxx_streams.cpp")


def user_flags(include: Iterable[str | os.PathLike[str]], define: Mapping[str, object]) -> list[str]:
    """The compiler's flags for folders of headers, and for macros. A macro whose value is None is 1."""
    macros = (f"-D{name}" if value is None else f"-D{name}={value}" for name, value in define.items())
    return [*(f"-I{os.path.abspath(folder)}" for folder in include), *macros]


def generated(name: str, text: str) -> Path:
    """A source file or header that holds `text`. Its name ends in `name`."""
    path = cache.folder() / f"{cache.digest(text)}-{name}"
    if not cache.use(path):
        cache.write(path, os.fsencode(text))
    return path


def precompile(header: Path, flags: Sequence[str]) -> Path:
    """A precompiled header. Its users pass the same flags, and may add folders and macros."""
    return _compile(header, [*flags, "-Xclang", "-fno-pch-timestamp", "-x", "c++-header"], ".pch")


def compile_object(source: Path, flags: Sequence[str], precompiled: Path | None = None) -> Path:
    """An object file. Give folders as `-I/absolute/path`, in one word."""
    header = ["-include-pch", str(precompiled)] if precompiled else []
    return _compile(source, [*flags, *header, "-c", "-x", "c++"], ".o")


def preprocess(source: Path, flags: Sequence[str]) -> Path:
    """A file with the preprocessor's output."""
    return _compile(source, [*flags, "-E", "-x", "c++"], ".ii")


def link(objects: Sequence[Path], name: str, flags: Sequence[str] = ()) -> Path:
    """A shared library of files from the cache: objects, and libraries that it calls.

    Every symbol must be defined, unless `flags` has `-z undefs`.
    """
    tools = toolchain()
    builtins = compile_object(SUPPORT / "builtins.cpp", ["-O2"])
    inputs = [*map(str, objects), str(builtins), "--as-needed", *system_libraries()]
    options = [
        "-shared",
        "-Bsymbolic",
        "-z",
        "defs",
        "--eh-frame-hdr",
        "--gc-sections",
        "--threads=1",
        *flags,
    ]
    support = [_content(SUPPORT / part) for part in _LIBCXX_PARTS]
    key = cache.digest(tools.identity, inputs, options, support)
    library = cache.folder() / f"{key}.so"
    parts = list(_LIBCXX_PARTS)
    while not cache.use(library):
        with cache.draft() as output:
            ok, printed = run_tool([*tools.linker, *options, *inputs, "-o", str(output)], name)
            if ok:
                with contextlib.suppress(FileExistsError):  # never replace a library that may be loaded
                    os.link(output, library)
            elif parts and re.search(rb"undefined [\w ]*symbol: .*std::", printed):
                inputs.insert(0, str(_libcxx(parts.pop(0))))
            else:
                raise compile_error(printed, name)
    return library


def _libcxx(part: str) -> Path:
    library = toolchain().root / "lib" / "libcxx"
    text = (SUPPORT / part).read_text()  # a copy in the cache serves every installation of npusim
    flags = ["-std=c++23", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections", "-DNDEBUG"]
    flags += ["-D_LIBCPP_BUILDING_LIBRARY", "-DLIBC_NAMESPACE=llvm_libc"]
    flags += [f"-isystem{library / 'src'}", f"-isystem{library / 'libc'}"]
    return compile_object(generated(part, text), flags)


def _compile(source: Path, flags: Sequence[str], suffix: str) -> Path:
    tools = toolchain()
    arguments = [*BASE_FLAGS, *flags, os.path.abspath(source)]
    key = cache.digest(tools.identity, arguments)
    if found := _cached(key, suffix):
        return found
    subject = re.sub(r"^[0-9a-f]{32}-", "", source.name)
    with cache.locked(key), cache.draft() as output, cache.draft() as rule:
        if found := _cached(key, suffix):
            return found
        started = rule.stat().st_mtime_ns
        with _progress(subject):
            command = [*tools.clang, *arguments, "-MMD", "-MT", "x", "-MF", str(rule), "-o", str(output)]
            ok, printed = run_tool(command, subject)
        if not ok:
            raise compile_error(printed, subject)
        read = _prerequisites(os.fsdecode(rule.read_bytes()))
        files = sorted({*read, *_rivals(read, [flag[2:] for flag in flags if flag.startswith("-I")])})
        result = _result(key, files, suffix)
        if any(_edited(file, started) for file in read):  # we cannot tell which version was compiled
            result = result.with_stem(cache.digest(key, started))
        output.replace(result)
        cache.write(cache.folder() / f"{key}.json", json.dumps(files).encode())
    cache.trim()
    return result


def _cached(key: str, suffix: str) -> Path | None:
    """The result of this command, if the files that it read last time still have the same contents."""
    listing = cache.folder() / f"{key}.json"
    if not cache.use(listing):
        return None
    try:
        result = _result(key, json.loads(listing.read_bytes()), suffix)
    except ValueError:  # cut short, as by a power failure
        return None
    return result if cache.use(result) else None


def _result(key: str, files: Sequence[str], suffix: str) -> Path:
    return cache.folder() / f"{cache.digest(key, [(file, _content(file)) for file in files])}{suffix}"


def _content(path: str | Path) -> str | None:
    try:
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    except OSError:
        return None


def _edited(path: str, since: int) -> bool:
    """Files in the cache never change, though each use renews their time."""
    if Path(path).parent == cache.folder():
        return False
    return not os.path.exists(path) or since < os.stat(path).st_mtime_ns <= time.time_ns()


def _prerequisites(rule: str) -> list[str]:
    """The files in the compiler's Make rule. Its own headers are left out: its identity covers them."""
    words = re.findall(r"(?:\\ |[^ \n])+", rule.removeprefix("x:").replace("\\\n", " "))
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def _rivals(read: Sequence[str], folders: Sequence[str]) -> set[str]:
    """Paths at which a new file could be included in place of one that was read."""
    names = {file[len(folder) + 1 :] for file in read for folder in folders if file.startswith(folder + "/")}
    ours = (str(SUPPORT.parent), str(cache.folder()))
    places = {place for place in (*folders, *map(os.path.dirname, read)) if not place.startswith(ours)}
    return {path for place in places for name in names if not os.path.exists(path := f"{place}/{name}")}


@contextlib.contextmanager
def _progress(subject: str) -> Iterator[None]:
    shown = sys.stderr is not None and sys.stderr.isatty()
    if shown:
        print(f"\r\x1b[Kcompiling {subject} ...", end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
