"""Runs a file as `python FILE ARGS` would."""

import os
import sys
from collections.abc import Sequence
from types import ModuleType

from npusim.errors import InputError


def run_script(path: str | os.PathLike[str], arguments: Sequence[str] = ()) -> None:
    """Run `path` as `__main__`, under the session that is installed. What it raises passes through."""
    file = os.path.abspath(path)
    try:
        with open(file, "rb") as stream:
            source = stream.read()
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    try:
        code = compile(source, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{os.fspath(path)} is not Python: {error}") from None
    main = ModuleType("__main__")
    main.__file__ = file
    outer = sys.argv, sys.path[:], sys.modules["__main__"]
    sys.argv, sys.modules["__main__"] = [os.fspath(path), *arguments], main
    sys.path.insert(0, os.path.dirname(os.path.realpath(file)))
    try:
        exec(code, vars(main))
    finally:
        sys.argv, sys.path[:], sys.modules["__main__"] = outer
