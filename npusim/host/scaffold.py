"""A working operator for a user to edit."""

import builtins
import keyword
import os
import re
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template

from npusim.errors import InputError
from npusim.formats.atomic import check_writable, whole_file

#: A file of such a name would be imported in place of the real thing.
_IMPORTED = ("dataclasses", "ml_dtypes", "npusim", "numpy")
#: The keywords of C++ that someone might well call an operator.
_CPP_WORDS = "and or not xor if new delete default switch case template operator float double int half main"


def new_operator(name: str | os.PathLike[str], *, cpp: bool = False) -> Path:
    """Write the operator `name` to `name.py`, and return that path. An existing file is never touched.

    With `cpp`, the operator is the directory `name`, and `name.py` adds its golden function.
    """
    folder, file = os.path.split(os.path.expanduser(name))
    stem = file[:-3] if file.lower().endswith(".py") else file
    identifier = stem.replace("-", "_")
    if not identifier.isidentifier():
        raise InputError(f"an operator's name is letters, digits and _, with no digit first; not {stem!r}")
    if identifier in _IMPORTED:
        raise InputError(f"{stem}.py would hide the package {stem}; choose another name")
    texts = _cpp_files(stem, identifier) if cpp else {f"{stem}.py": _python_file(stem, identifier)}
    path, directory = Path(folder, f"{stem}.py"), Path(folder, stem)
    _claim(path, partial(Path.touch, exist_ok=False))
    with ExitStack() as undo:
        undo.callback(path.unlink, missing_ok=True)
        if cpp:
            _claim(directory, Path.mkdir)
            undo.callback(shutil.rmtree, directory, ignore_errors=True)
        for relative, text in texts.items():
            Path(folder, relative).parent.mkdir(exist_ok=True)
            with whole_file(Path(folder, relative), "w") as out:
                out.write(text)
        undo.pop_all()
    return path


def _python_file(stem: str, identifier: str) -> str:
    template = _template("scaffold.txt")
    defined = {
        *re.findall(r"^(?:def |class |.* as |.*import )?(\w+)", template, re.MULTILINE),
        *dir(builtins),
    }
    variable = "op" if identifier in defined or keyword.iskeyword(identifier) else identifier
    return Template(template).substitute(name=identifier, variable=variable, file=f"{stem}.py")


def _cpp_files(stem: str, identifier: str) -> dict[str, str]:
    """The vendor's build finds the kernel `my_op` from the class `MyOp`, so both are made from the name."""
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+", identifier)
    name = "_".join(words).lower()
    if not identifier.isascii() or not name[:1].isalpha() or name in _CPP_WORDS.split():
        raise InputError(f"{stem!r} cannot name a C++ function; choose another name")
    camel = "".join(word.capitalize() for word in words)
    text = Template(_template("scaffold_cpp.txt")).substitute(name=name, Name=camel, file=stem)
    parts = re.split(r"^=== (.*)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def _template(name: str) -> str:
    return files("npusim.host").joinpath(name).read_text(encoding="utf-8")


def _claim(path: Path, create: Callable[[Path], None]) -> None:
    """Create `path` empty, in one step that fails if anything has that name."""
    if not os.path.lexists(path):
        check_writable(path)
    try:
        create(path)
    except FileExistsError:
        raise InputError(f"{path} exists already; choose another name, or remove it first") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
