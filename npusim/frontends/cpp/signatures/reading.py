"""What a name of `npusim.ascendc` says about its C++ side. The generator and the calls both go by this."""

from __future__ import annotations

import collections.abc
import dataclasses
import enum
import inspect
import re
import sys
import types
import typing
from functools import cache, reduce
from typing import Any, NamedTuple

from npusim import ascendc
from npusim.ascendc.spelling import Spelling, spelling_of
from npusim.ascendc.types.structs import Struct
from npusim.frontends.cpp.signatures.declared import SPELLINGS

Parameter = inspect.Parameter
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


@cache
def resolve(path: str) -> Any:
    """The object at a dotted path, such as "TQue.EnQue"."""
    return reduce(getattr, path.split("."), ascendc)


def spelling(path: str) -> Spelling:
    declared = spelling_of(resolve(path))
    return declared if declared != Spelling() else SPELLINGS.get(path, declared)


def evaluated(annotation: Any, owner: Any) -> Any:
    """An annotation of the function or class `owner`, as an object. One that cannot be evaluated is Any."""
    if annotation is Parameter.empty:
        return Any
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if not isinstance(annotation, str):
        return annotation
    names = getattr(inspect.unwrap(owner), "__globals__", None) or vars(sys.modules[owner.__module__])
    try:
        return eval(annotation, names, _Public(names))
    except (NameError, AttributeError, TypeError):
        return Any


class _Public(dict[str, Any]):
    """Finds the names that a module imports only for type checking."""

    def __missing__(self, name: str) -> Any:
        if name in ascendc.__all__:
            return getattr(ascendc, name)
        raise KeyError(name)


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union but None, or the annotation itself."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    members = typing.get_args(annotation) if is_union else (annotation,)
    return tuple(member for member in members if member not in (None, type(None)))


def is_enum(value: Any) -> bool:
    return isinstance(value, enum.EnumMeta)


def is_record(value: Any) -> bool:
    """Whether it is a class of plain fields."""
    if not isinstance(value, type) or typing.get_origin(value):
        return False
    return issubclass(value, Struct) or dataclasses.is_dataclass(value) or hasattr(value, "_fields")


def is_sequence(annotation: Any) -> bool:
    return (typing.get_origin(annotation) or annotation) in (tuple, list, collections.abc.Sequence)


def is_type(parameter: Parameter) -> bool:
    """Whether it takes an element type."""
    return parameter.name.endswith(("dtype", "Dtype", "Type")) and parameter.annotation is Any


class Signature(NamedTuple):
    """A function's or constructor's parameters, without `self`, and with their annotations evaluated."""

    positional: tuple[Parameter, ...]
    keywords: tuple[Parameter, ...]
    variadic: bool
    #: Its *args start with an element type.
    takes_types: bool
    returns: Any


@cache
def signature(path: str) -> Signature:
    target = resolve(path)
    found = inspect.signature(target)
    parameters = [
        parameter.replace(annotation=evaluated(parameter.annotation, target))
        for parameter in found.parameters.values()
        if parameter.name != "self"
    ]
    positional = tuple(parameter for parameter in parameters if parameter.kind in _POSITIONAL)
    starred = [parameter.name for parameter in parameters if parameter.kind is Parameter.VAR_POSITIONAL]
    leads = re.match(r"`\(\[?dtype", target.__doc__ or "") is not None or "dtype" in starred
    return Signature(
        positional,
        tuple(parameter for parameter in parameters if parameter.kind is Parameter.KEYWORD_ONLY),
        bool(starred),
        leads,
        target if isinstance(target, type) else evaluated(found.return_annotation, target),
    )


def is_method(path: str) -> bool:
    target = resolve(path)
    return not isinstance(target, type) and next(iter(inspect.signature(target).parameters), "") == "self"


def outputs(path: str) -> int:
    """How many references C++ passes, last, to receive the result."""
    declared, returns = spelling(path), signature(path).returns
    if declared.out is not None or declared.updates or declared.returns:
        return declared.out or 0
    items = typing.get_args(returns)
    return len(items) if typing.get_origin(returns) is tuple and Ellipsis not in items else 0


def field_names(path: str) -> list[str]:
    """The members of a struct, in the order of its constructor."""
    if fields := spelling(path).fields:
        return [split_declaration(text).name for text in fields.split(";") if text.strip()]
    return [parameter.name for parameter in members(path)]


def members(path: str) -> tuple[Parameter, ...]:
    """A struct's constructor's parameters; or its fields, if the constructor has overloads."""
    target = resolve(path)
    if not signature(path).variadic:
        return signature(path).positional
    return tuple(
        Parameter(field.name, _POSITIONAL[1], default=field.default, annotation=evaluated(field.type, target))
        for field in dataclasses.fields(target)
    )


class Declaration(NamedTuple):
    """A C++ variable or template parameter: `type name[extent] = default`."""

    type: str
    name: str
    extent: str = ""
    default: str = ""


def split_declaration(text: str) -> Declaration:
    left, _, default = text.partition("=")
    match = re.fullmatch(r"\s*(.*?)\s*\b(\w+)\s*((?:\[\w*\])*)\s*", left, re.DOTALL)
    if match is None:
        raise ValueError(f"{text!r} is no C++ declaration")
    return Declaration(match[1], match[2], match[3], default.strip())


def template_parameters(text: str) -> list[Declaration]:
    """The items of a template parameter list."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "<({") - (character in ">)}")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [split_declaration(item) for item in items if item.strip()]
