"""Places in the user's code. Taking one is cheap; its line is worked out only when it is shown."""

import os
from collections.abc import Iterator
from sys import _getframe
from types import CodeType, FrameType

import numpy as np

#: The (kind, reason) pairs of the `allow` blocks that are open.
Waivers = tuple[tuple[str, str], ...]
#: A code object, an offset into its bytecode, and the waivers in force there.
Site = tuple[CodeType, int, Waivers]

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LIBRARIES = (_PACKAGE, os.path.dirname(np.__file__) + os.sep)
_KERNELS = _PACKAGE + "kernels" + os.sep


class _Ownership(dict[str, bool]):
    def __missing__(self, filename: str) -> bool:
        ours = self[filename] = filename.startswith(_LIBRARIES) and not filename.startswith(_KERNELS)
        if not ours:
            _USERS.add(filename)
        return ours


#: File name -> whether it is the simulator's own code. A built-in kernel counts as a user's.
OURS = _Ownership()
#: Those known not to be: a plain set is quicker to ask.
_USERS: set[str] = set()


def user_site(waivers: Waivers = (), skip: int = 1) -> Site:
    """The innermost call in the user's code. The first `skip` frames are known to be ours."""
    frame = _getframe(skip)
    if (code := frame.f_code).co_filename not in _USERS:
        while OURS[code.co_filename] and (outer := frame.f_back):
            frame, code = outer, outer.f_code
    return code, frame.f_lasti, waivers


def user_frames() -> Iterator[FrameType]:
    """The user's frames on the running core, innermost first."""
    frame: FrameType | None = _getframe(1)
    while frame:
        if not OURS[frame.f_code.co_filename]:
            yield frame
        frame = frame.f_back


def site_of_function(function: object) -> Site | None:
    """The `def` line of a user's function, for a finding that no single call causes."""
    while inner := getattr(function, "__wrapped__", None) or getattr(function, "func", None):
        function = inner
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return (code, -1, ()) if code else None


def locate(site: Site) -> tuple[str, int]:
    """The file and line of a site."""
    code, offset, _ = site
    lines = (line for start, end, line in code.co_lines() if start <= offset < end and line)
    return code.co_filename, next(lines, code.co_firstlineno)


def show(site: Site) -> str:
    """A site as `my_op.py:31`."""
    file, line = locate(site)
    return f"{os.path.basename(file)}:{line}"
