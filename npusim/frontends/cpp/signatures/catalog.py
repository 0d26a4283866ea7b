"""The public names of `npusim.ascendc`, sorted by what each becomes in C++."""

from __future__ import annotations

import enum
import inspect
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from npusim import ascendc
from npusim.frontends.cpp.signatures import reading
from npusim.frontends.cpp.signatures.declared import BY_HAND, PYTHON_ONLY, TENSORS


class Entry(NamedTuple):
    #: "enum", "record", "class", "tensor", "function", "constant", "namespace" or "alias".
    kind: str
    path: str
    value: Any

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def scope(self) -> list[str]:
        return ["AscendC", *self.path.split(".")[:-1]]


def methods(path: str) -> list[str]:
    """The paths of a class's methods that C++ gets."""
    owner = reading.resolve(path)
    names = (name for name in dir(owner) if name[0].isupper() and inspect.isfunction(getattr(owner, name)))
    return [f"{path}.{name}" for name in names if f"{path}.{name}" not in BY_HAND]


class Catalog:
    def __init__(self) -> None:
        #: The first path of each class and namespace. Later ones are aliases.
        self.paths: dict[Any, str] = {}
        self.entries = list(self._walk("", ascendc))

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind in kinds]

    def _walk(self, prefix: str, owner: Any) -> Iterator[Entry]:
        names = getattr(owner, "__all__", None) or [name for name in vars(owner) if name[0] != "_"]
        members = [
            (name, getattr(owner, name)) for name in names if prefix + name not in BY_HAND | PYTHON_ONLY
        ]
        # A class goes by its own name, and the outer scope's names come before those of a namespace.
        members.sort(key=lambda item: (_is_namespace(item[1]), _own_name(item[1]).lower() != item[0].lower()))
        for name, value in members:
            path = prefix + name
            if isinstance(value, type | types.ModuleType) and self.paths.setdefault(value, path) != path:
                yield Entry("alias", path, value)
                continue
            yield Entry(_kind(path, value), path, value)
            if _is_namespace(value):
                yield from self._walk(f"{path}.", value)


def _own_name(value: Any) -> str:
    name = getattr(value, "__name__", "")
    return "Reg" if isinstance(value, types.ModuleType) and ".reg" in name else name


def _is_namespace(value: Any) -> bool:
    if not isinstance(value, type) or reading.is_enum(value) or reading.is_record(value):
        return isinstance(value, types.ModuleType)
    members = [member for name, member in vars(value).items() if name[0] != "_"]
    return value.__init__ is object.__init__ and not any(map(inspect.isfunction, members))  # type: ignore[misc]


def _kind(path: str, value: Any) -> str:
    if _is_namespace(value):
        return "namespace"
    if reading.is_enum(value):
        return "enum"
    if path in TENSORS:
        return "tensor"
    if isinstance(value, type):
        return "record" if reading.is_record(value) and _has_plain_fields(path) else "class"
    if isinstance(value, int | float | tuple | list | enum.Enum) or reading.is_record(type(value)):
        return "constant"
    if callable(value):
        return "function"
    raise TypeError(f"ascendc.{path} has no C++ form; list it in signatures/declared.py")


def _has_plain_fields(path: str) -> bool:
    """An array needs a length, which its default gives. A struct without is kept in Python."""
    if reading.spelling(path).fields:
        return True
    parameters = reading.signature(path).positional
    return not any(reading.is_sequence(item.annotation) and item.default == () for item in parameters)
