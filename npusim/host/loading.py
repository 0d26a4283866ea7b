"""Finding an operator by name, or in a user's file or directory."""

from __future__ import annotations

import hashlib
import importlib
import linecache
import os
import pkgutil
import sys
import tokenize
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from npusim.errors import InputError, unknown_name
from npusim.host.catalog import KERNELS, list_operators
from npusim.host.interface import OperatorBase, Origin

#: The front ends build on this package, so we name the one for directories and do not import it.
_DIRECTORY_LOADER = "npusim.frontends.cpp.operator:load_directory"


def load_operator(
    name: str | os.PathLike[str] | OperatorBase,
    *,
    include: Sequence[str | os.PathLike[str]] = (),
    define: Mapping[str, Any] | None = None,
) -> Any:
    """A built-in by name, a C++ operator's directory, or the operator in `path/to/file.py`.

    `file.py:name` and `directory:name` pick one of several. `include` and `define` are for a directory's compiler.
    """
    if not isinstance(name, str | os.PathLike | OperatorBase):
        raise InputError(f"an operator is a built-in's name, a directory or a Python file, not {name!r}")
    text = "" if isinstance(name, OperatorBase) else os.fspath(name)
    path, colon, wanted = text.rpartition(":")
    if not colon or os.path.isdir(text) or not (path.lower().endswith(".py") or os.path.isdir(path)):
        path, wanted = text, ""
    built_ins = {built_in.replace("_", ""): built_in for built_in in list_operators()}
    built_in = built_ins.get(text.lower().replace("_", "").replace("-", ""))
    if os.path.isdir(os.path.join(path, "op_host") if built_in else path):
        return pkgutil.resolve_name(_DIRECTORY_LOADER)(path, wanted or None, include, define or {})
    if include or define:
        raise InputError(
            "-I and -D are for a C++ directory; in Python, pass include= and define= to cpp_operator"
        )
    if isinstance(name, OperatorBase):
        return name
    if built_in:
        return _built_in(built_in)
    if not path.lower().endswith(".py"):
        if os.sep in text:
            raise InputError(f"{text} is no operator's directory and no .py file")
        raise unknown_name("operator", text, [*built_ins.values(), "a directory", "a .py file"])
    return _from_source(os.path.abspath(path), wanted, _source(path))


def load_module(path: str) -> ModuleType:
    """A user's Python file as a module."""
    return _module(os.path.abspath(path), _source(path))


def _built_in(name: str) -> Any:
    operator = getattr(importlib.import_module(f"{KERNELS}.{name}"), name)
    operator.loaded_from = Origin(name, _built_in, (name,))
    return operator


def _source(path: str) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _from_source(path: str, wanted: str, source: str) -> Any:
    found = {
        name: value for name, value in vars(_module(path, source)).items() if isinstance(value, OperatorBase)
    }
    if wanted:
        matches = [name for name in found if name == wanted] or [
            n for n, op in found.items() if op.name == wanted
        ]
    else:  # what the file only imports, such as a chain's steps, does not count; a chain outranks its own steps
        own = [name for name, op in found.items() if op.site and op.site.file == path] or list(found)
        matches = list({id(found[name]): name for name in own}.values())
        chains = [name for name in matches if hasattr(found[name], "steps")]
        matches = chains if len(chains) == 1 else matches
    if len(matches) == 1:
        operator = found[matches[0]]
        origin = Origin(f"{path}:{matches[0]}", _from_source, (path, matches[0], source))
        operator.loaded_from = operator.loaded_from or origin
        return operator
    if not found:
        raise InputError(f"{path} defines no npusim.Operator at its top level")
    problem = f"has no operator {wanted!r}" if wanted else "defines several operators"
    raise InputError(f"{path} {problem}; write {os.path.basename(path)}:NAME with one of {', '.join(found)}")


def _module(path: str, source: str) -> ModuleType:
    """Run a file's text as a module, once for each version of the text. It can import the files beside it."""
    version = hashlib.sha1(f"{path}{source}".encode(errors="backslashreplace")).hexdigest()[:10]
    name = f"{Path(path).stem}_{version}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = path
        linecache.cache[path] = (len(source), None, source.splitlines(True), path)
        sys.path.insert(0, os.path.dirname(path))
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
        finally:
            sys.path.remove(os.path.dirname(path))
    return sys.modules[name]
