"""Finds what the user calls a buffer, so that messages and pictures can use that name."""

import linecache
import re
from collections.abc import Iterator
from typing import Any

from npusim.findings.sites import Site, locate, user_frames
from npusim.machine.core import Core

_DEPTH = 2
_PYTHON_NAME = r"\s*(?:self\.)?([\w.\[\]]+)\s*(?::[^=]+)?=[^=]"
#: `Type name = ...`, or `LocalTensor<T> name(...)`.
_CPP_NAME = r"([\w\[\]]+)(?:\s*=[^=]|(?<=\w)\((?=[\w:]*Position::))"


def name_of(core: Core, holder: object, site: Site) -> str:
    """The variable, attribute or list entry that holds a queue or TBuf, if any. The outermost function's wins."""
    key = ("name", site, len(core.ub.buffers))
    if key not in core.device.shared:
        found = (name for name, value in _visible() if value is holder)
        core.device.shared[key] = next(found, "")
    return core.device.shared[key]


def assigned_name(site: Site, fallback: str) -> str:
    """The name on the left of the line at `site`, for a tensor that no variable holds yet."""
    line = linecache.getline(*locate(site))
    match = (
        re.search(_CPP_NAME, line)
        if line.rstrip().endswith(";") or "::" in line
        else re.match(_PYTHON_NAME, line)
    )
    return match[1] if match else fallback


def _visible() -> Iterator[tuple[str, Any]]:
    for frame in reversed(list(user_frames())):
        variables = frame.f_locals
        # Variables that a closure shares are listed last, but tend to be defined before a loop's own.
        for name in (*frame.f_code.co_cellvars, *variables):
            yield from _members(name, variables.get(name), _DEPTH)


def _members(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    yield name, value
    if not depth:
        return
    if isinstance(value, list | tuple):
        inner = [(f"{name}[{i}]", item) for i, item in enumerate(value[:64])]
    elif isinstance(value, dict):
        inner = [(f"{name}[{key}]", item) for key, item in value.items()]
    elif type(value).__module__.startswith("npusim.ascendc"):  # no name of the user's lies within
        return
    else:
        inner = list(getattr(value, "__dict__", {}).items())
    for inner_name, item in inner:
        yield from _members(inner_name, item, depth - 1)
