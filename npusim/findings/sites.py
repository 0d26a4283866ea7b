"""Places in the user's code, in any language, and how the place of a Python call is found."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator
from sys import _getframe
from types import CodeType, FrameType
from typing import Any

import numpy as np

#: The (kind, reason) pairs of the `allow` blocks that are open.
Waivers = tuple[tuple[str, str], ...]

#: The `call` of a site that stands for a whole function.
DEFINITION = -1

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = (_PACKAGE, os.path.dirname(np.__file__) + os.sep)
_KERNELS = _PACKAGE + "kernels" + os.sep


class Site:
    """A call in the user's code. Sites are interned: make one with `Site.at`, and compare them with `is`."""

    __slots__ = ("call", "file", "line", "waivers")

    file: str
    line: int
    waivers: Waivers
    #: Tells apart the calls on one line, or the instances of one template. Each front end has its own numbers.
    call: int

    @staticmethod
    def at(file: str, line: int, waivers: Waivers = (), call: int = 0) -> Site:
        site = object.__new__(Site)
        site.file, site.line, site.waivers, site.call = key = file, line, waivers, call
        return _INTERNED.setdefault(key, site)

    def waiving(self, waivers: Waivers) -> Site:
        return Site.at(self.file, self.line, waivers, self.call)

    def __reduce__(self) -> tuple[Any, ...]:
        return Site.at, (self.file, self.line, self.waivers, self.call)

    def __repr__(self) -> str:
        return f"<Site {show(self)}>"


_INTERNED: dict[tuple[str, int, Waivers, int], Site] = {}


def locate(site: Site) -> tuple[str, int]:
    """The file and line of a site."""
    return site.file, site.line


def show(site: Site) -> str:
    """A site as `my_op.py:31`."""
    return f"{os.path.basename(site.file)}:{site.line}"


class _Ownership(dict[str, bool]):
    def __missing__(self, filename: str) -> bool:
        ours = self[filename] = filename.startswith(_LIBRARIES) and not filename.startswith(_KERNELS)
        return ours


#: File name -> whether it is the simulator's own code. A built-in kernel counts as a user's.
OURS = _Ownership()
#: The sites of each live code object, by its id (hashing code is slow) and the offset into its bytecode.
_CALLS: dict[int, dict[int, Site]] = {}


def site_of_frame(frame: FrameType) -> Site:
    """The innermost call in the user's code, from `frame` outwards."""
    code = frame.f_code
    while OURS[code.co_filename] and (outer := frame.f_back):
        frame, code = outer, outer.f_code
    try:
        return _CALLS[id(code)][frame.f_lasti]
    except KeyError:
        return _first_visit(code, frame)


def _first_visit(code: CodeType, frame: FrameType) -> Site:
    if id(code) not in _CALLS:
        _CALLS[id(code)] = {}
        weakref.finalize(code, _CALLS.pop, id(code), None).atexit = False
    site = Site.at(code.co_filename, frame.f_lineno or code.co_firstlineno, call=frame.f_lasti)
    _CALLS[id(code)][frame.f_lasti] = site
    return site


def user_site() -> Site:
    """The innermost call in the user's Python."""
    return site_of_frame(_getframe(1))


def user_frames() -> Iterator[FrameType]:
    """The user's frames on the running core, innermost first."""
    frame: FrameType | None = _getframe(1)
    while frame:
        if not OURS[frame.f_code.co_filename]:
            yield frame
        frame = frame.f_back


def site_of_function(function: object) -> Site | None:
    """Where a user's function is defined, for a finding that no single call causes.

    A function of another language has that place as its attribute `site`.
    """
    while inner := getattr(function, "__wrapped__", None) or getattr(function, "func", None):
        function = inner
    if isinstance(site := getattr(function, "site", None), Site):
        return Site.at(site.file, site.line, call=DEFINITION)
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return Site.at(code.co_filename, code.co_firstlineno, call=DEFINITION) if code else None
