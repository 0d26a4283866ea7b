"""A working one-file operator for a user to edit."""

import builtins
import keyword
import os
import re
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from string import Template

from npusim.errors import InputError
from npusim.formats.atomic import check_writable, whole_file

#: A file of such a name would be imported in place of the real thing.
_IMPORTED = ("dataclasses", "ml_dtypes", "npusim", "numpy")


def new_operator(name: str | os.PathLike[str]) -> Path:
    """Write the operator `name` to `name.py`, and return that path. An existing file is never touched."""
    folder, file = os.path.split(os.path.expanduser(name))
    stem = file[:-3] if file.lower().endswith(".py") else file
    identifier = stem.replace("-", "_")
    if not identifier.isidentifier():
        raise InputError(f"an operator's name is letters, digits and _, with no digit first; not {stem!r}")
    if identifier in _IMPORTED:
        raise InputError(f"{stem}.py would hide the package {stem}; choose another name")
    path = Path(folder, f"{stem}.py")
    template = files("npusim.host").joinpath("scaffold.txt").read_text(encoding="utf-8")
    defined = {
        *re.findall(r"^(?:def |class |.* as |.*import )?(\w+)", template, re.MULTILINE),
        *dir(builtins),
    }
    variable = "op" if identifier in defined or keyword.iskeyword(identifier) else identifier
    _claim(path)
    try:
        with whole_file(path, "w") as out:
            out.write(Template(template).substitute(name=identifier, variable=variable, file=path.name))
    except BaseException:
        with suppress(OSError):
            path.unlink()
        raise
    return path


def _claim(path: Path) -> None:
    """Create `path` empty, in one step that fails if anything has that name."""
    if not os.path.lexists(path):
        check_writable(path)
    try:
        with open(path, "x"):
            pass
    except FileExistsError:
        raise InputError(f"{path} exists already; choose another name, or remove it first") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
