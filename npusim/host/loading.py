"""Finding an operator by name, or in a user's file or directory."""

import importlib
import os
import pkgutil
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from npusim.errors import InputError, unknown_name
from npusim.host.catalog import KERNELS, list_operators
from npusim.host.interface import OperatorBase, Provenance
from npusim.host.sources import Sources, load_file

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
    return _chosen(load_file(os.path.abspath(path)), wanted)


def load_module(path: str) -> ModuleType:
    """A user's Python file as a module."""
    return load_file(os.path.abspath(path)).module


def _built_in(name: str) -> Any:
    operator = getattr(importlib.import_module(f"{KERNELS}.{name}"), name)
    operator.loaded_from = Provenance(name, _built_in, (name,))
    return operator


def _chosen(sources: Sources, wanted: str) -> Any:
    path, variables = sources.path, vars(sources.module)
    found = {name: value for name, value in variables.items() if isinstance(value, OperatorBase)}
    for name, operator in found.items():
        operator.loaded_from = operator.loaded_from or Provenance(f"{path}:{name}", _chosen, (sources, name))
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
        return found[matches[0]]
    if not found:
        raise InputError(f"{path} defines no npusim.Operator at its top level")
    problem = f"has no operator {wanted!r}" if wanted else "defines several operators"
    raise InputError(f"{path} {problem}; write {os.path.basename(path)}:NAME with one of {', '.join(found)}")
