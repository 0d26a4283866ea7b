"""Kernel libraries loaded into this process, and the stacks that their cores run on."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from npusim.frontends.cpp import guard
from npusim.frontends.cpp.lines import Lines, facts_of
from npusim.frontends.cpp.wire import Channel

_POINTER = ctypes.c_void_p
_LOADING = threading.Lock()


@functools.cache
def _runtime() -> ctypes.PyDLL:
    """As a PyDLL it keeps Python's lock, on which the runtime relies."""
    runtime = ctypes.PyDLL(str(guard.runtime_library()))
    runtime.npusim_new_image.restype = runtime.npusim_new_fiber.restype = _POINTER
    return runtime


class Image:
    """A loaded kernel library. Its static constructors run at the start of each core, not when it is loaded.

    Those of a whole program belong to its host code, and do not run here.
    """

    def __init__(self, path: Path, is_program: bool) -> None:
        facts, runtime = facts_of(path), _runtime()
        self._library = ctypes.PyDLL(os.fspath(path))
        self.base = _POINTER.from_address(self._library._handle).value or 0  # the link map starts with it
        self.lines = Lines(facts, lambda: self.base)
        writable = [facts["sections"][name] for name in (".data", ".bss") if name in facts["sections"]]
        start = min((address for address, _ in writable), default=0)
        end = max((address + size for address, size in writable), default=0)
        constructors, size = facts["sections"].get(".ctors", (0, 0))
        sections = (self.base + start, end - start, self.base + constructors, 0 if is_program else size // 8)
        self.handle = _POINTER(runtime.npusim_new_image(*map(_POINTER, sections)))

    def function(self, name: str) -> int:
        return ctypes.cast(self._library[name], _POINTER).value or 0


_IMAGES: dict[Path, Image] = {}


def load(path: Path, is_program: bool = False) -> Image:
    with _LOADING:
        if path not in _IMAGES:
            _IMAGES[path] = Image(path, is_program)
        _IMAGES[path].lines.refresh()
        return _IMAGES[path]


class Fiber:
    def __init__(self) -> None:
        self.channel = Channel()
        self._memory = (ctypes.c_char * len(self.channel.memory)).from_buffer(self.channel.memory)
        self.handle = _POINTER(_runtime().npusim_new_fiber(self._memory))
        if not self.handle:
            raise MemoryError("no room for a kernel's stack")
        #: Runs the kernel to its next call. Returns the length of the call's tokens, or 0 at the end.
        self.resume: Callable[[], int] = functools.partial(_runtime().npusim_resume, self.handle)


_IDLE: list[Fiber] = []


@contextmanager
def running(image: Image, function: int) -> Iterator[Fiber]:
    """A fiber at the start of `function`. Leaving early drops its C++ frames without running destructors."""
    try:
        fiber = _IDLE.pop()
    except IndexError:
        fiber = Fiber()
    _runtime().npusim_start(fiber.handle, image.handle, _POINTER(function))
    try:
        yield fiber
    finally:
        _runtime().npusim_stop(fiber.handle)
        _IDLE.append(fiber)
