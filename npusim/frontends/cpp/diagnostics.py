"""Turns what the compiler or linker printed into one error, and says when the gap is ours."""

from __future__ import annotations

import os
import re

from npusim.errors import InputError

_ERROR = re.compile(r"^(?:(?P<place>.*?):\d+: )?(?:[\w.]+: )?(?:fatal )?error: (?P<text>.*)$")


class CompileError(InputError):
    """The C++ does not build. `output` holds everything that the compiler printed."""

    output = ""


def compile_error(printed: bytes, subject: str) -> CompileError:
    lines = os.fsdecode(printed).splitlines()
    found = next(filter(None, map(_ERROR.match, lines)), None)
    if found is None:
        message = f"the compiler failed on {subject}: {lines[0] if lines else 'it printed nothing'}"
    else:
        message = f"{found['place'] or subject}: {found['text']}"
    error = CompileError(message)
    error.output = "\n".join(lines)
    return error
