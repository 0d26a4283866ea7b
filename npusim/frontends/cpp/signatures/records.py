"""C++ enums, structs and constants."""

from __future__ import annotations

import dataclasses
import enum
import math
import typing
from typing import Any

import numpy as np

from npusim import ascendc
from npusim.ascendc.types.integers import CInt
from npusim.ascendc.types.structs import Field
from npusim.frontends.cpp.signatures import reading
from npusim.frontends.cpp.signatures.catalog import Catalog, Entry
from npusim.frontends.cpp.signatures.declared import BY_HAND
from npusim.frontends.cpp.signatures.reading import Declaration

#: Structs that are template arguments. They have no constructor, so that `{.field = value}` works.
_AGGREGATES = ("Config", "Trait", "Mode")
_FLOATS: dict[type, str] = {float: "float", np.float32: "float", np.float16: "_Float16", np.float64: "double"}


def scoped(entry: Entry, text: str) -> str:
    return f"namespace {'::'.join(entry.scope)} {{ {text} }}"


def is_global(value: Any) -> bool:
    """Whether it is a plain C enum, as pipe_t is: Python then has its members as names of their own."""
    return reading.is_enum(value) and all(name in ascendc.__all__ for name in value.__members__)


def qualified(catalog: Catalog, value: Any) -> str:
    return (
        f"::{value.__name__}" if is_global(value) else "::AscendC::" + catalog.paths[value].replace(".", "::")
    )


def type_name(catalog: Catalog, annotation: Any, integer: str) -> str | None:
    """The C++ type of a plain annotation. `integer` is the one for int."""
    if not isinstance(annotation, type) or typing.get_origin(annotation):
        return None
    if issubclass(annotation, CInt):
        return annotation.__name__
    if issubclass(annotation, np.integer):
        return f"{np.dtype(annotation).name}_t"
    if annotation in catalog.paths:
        return qualified(catalog, annotation)
    if annotation.__name__ in BY_HAND:
        return annotation.__name__
    return {bool: "bool", int: integer, **_FLOATS}.get(annotation)


def literal(catalog: Catalog, value: Any) -> str:
    if isinstance(value, enum.Enum):
        return f"{qualified(catalog, type(value))}::{value.name}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | np.integer):
        return f"{int(value)}ULL" if value >= 2**63 else str(int(value))
    if isinstance(value, float | np.floating):
        return repr(float(value)) if math.isfinite(value) else f"{'-' if value < 0 else ''}__builtin_inff()"
    if type(value) in catalog.paths:
        value = [getattr(value, name) for name in reading.field_names(catalog.paths[type(value)])]
    items = value if isinstance(value, list | tuple) else ()
    return "{" + ", ".join(literal(catalog, item) for item in items) + "}"


def enum_text(catalog: Catalog, entry: Entry) -> str:
    members = entry.value.__members__
    if reading.spelling(entry.path).types:
        tags = (
            f'struct {name} {{ static constexpr auto kNpusimTag = "{entry.path}.{name}"; }};'
            for name in members
        )
        return scoped(entry, f"namespace {entry.name} {{ {' '.join(tags)} }}")
    body = ", ".join(f"{name} = {number_of(member)}" for name, member in members.items())
    if is_global(entry.value):
        text = f"enum {entry.name} : int32_t {{ {body} }};"
    else:
        text = scoped(entry, f"enum class {entry.name} : int32_t {{ {body} }};")
    name = qualified(catalog, entry.value)
    return f'{text}\ntemplate <> inline constexpr const char* npusim::kEnumName<{name}> = "{entry.path}";'


def number_of(member: enum.Enum) -> int:
    """A member's value in C++: its own if that is an integer, else its place."""
    return int(member.value) if isinstance(member.value, int) else list(type(member)).index(member)


def constant_text(catalog: Catalog, entry: Entry) -> str:
    value = entry.value
    if is_global(type(value)) and value.name == entry.name:
        return ""
    if type(value) in (tuple, list):
        return scoped(entry, f"inline constexpr uint64_t {entry.name}[] = {literal(catalog, value)};")
    narrow = isinstance(value, int) and -(2**31) <= value < 2**31
    kind = type_name(catalog, type(value), "int32_t" if narrow else "uint64_t")
    return scoped(entry, f"inline constexpr {kind} {entry.name} = {literal(catalog, value)};")


def alias_text(catalog: Catalog, entry: Entry) -> str:
    target = qualified(catalog, entry.value)
    original = next(other for other in catalog.entries if other.path == catalog.paths[entry.value])
    if original.kind == "namespace" or reading.spelling(original.path).types:
        return scoped(entry, f"namespace {entry.name} = {target};")
    if original.name == entry.name:
        return scoped(entry, f"using {target};")
    if template := reading.spelling(original.path).template:
        names = ", ".join(item.name for item in reading.template_parameters(template[0]))
        return scoped(entry, f"template <{template[0]}> using {entry.name} = {target}<{names}>;")
    return scoped(entry, f"using {entry.name} = {target};")


def record_text(catalog: Catalog, entry: Entry) -> str:
    declared = reading.spelling(entry.path)
    fields = _fields(catalog, entry)
    lines = [f"template <{declared.template[0]}>"] if declared.template else []
    lines += [f"struct {entry.name} {{"]
    lines += [
        f"static constexpr uint32_t {name} = {getattr(entry.value, name)};"
        for name, annotation in vars(entry.value).get("__annotations__", {}).items()
        if annotation == "ClassVar[int]"
    ]
    for field in fields:
        member = f"{field.type} {field.name}{field.extent} = {field.default};"
        aliases = "".join(f" {field.type} {name};" for name in _aliases(entry.value, field.name))
        lines.append(f"union {{ {member}{aliases} }};" if aliases else member)
    starts = [place for place, field in enumerate(fields) if field.name in declared.constructors]
    if fields and not entry.name.endswith(_AGGREGATES):
        starts = [0]
    lines += [_constructor(entry.name, fields[start:]) for start in starts]
    if is_tiling := entry.name.endswith("Tiling"):
        lines += [*map(_accessors, fields), "size_t GetDataSize() const { return sizeof(*this); }"]
    names = "".join(f", {field.name}" for field in fields)
    lines.append(f'void ToPython(npusim::Writer&) const {{ npusim::Writer::Struct("{entry.path}"{names}); }}')
    return scoped(
        entry, "\n".join([*lines, "};", f"namespace tiling {{ using AscendC::{entry.name}; }}" * is_tiling])
    )


def _accessors(field: Declaration) -> str:
    """What host code has on a field of a tiling."""
    kind, name = field.type, field.name
    return (
        f"{kind} get_{name}() const {{ return {name}; }} void set_{name}({kind} value) {{ {name} = value; }}"
    )


def _constructor(name: str, fields: list[Declaration]) -> str:
    parameters = (
        f"const {field.type} (&{field.name}){field.extent} = {field.default}"
        if field.extent
        else f"{field.type} {field.name} = {field.default}"
        for field in fields
    )
    members = ", ".join(f"{field.name}({field.name})" for field in fields if not field.extent)
    copies = " ".join(
        f"for (size_t i = 0; i < {field.extent[1:-1]}; ++i) this->{field.name}[i] = {field.name}[i];"
        for field in fields
        if field.extent
    )
    return f"constexpr {name}({', '.join(parameters)}) {': ' if members else ''}{members} {{ {copies} }}"


def _aliases(record: Any, name: str) -> list[str]:
    field = getattr(record, name, None)
    if not isinstance(field, Field):
        return []
    return [other for other, value in vars(record).items() if value is field and other != name]


def _fields(catalog: Catalog, entry: Entry) -> list[Declaration]:
    if text := reading.spelling(entry.path).fields:
        declared = (reading.split_declaration(item) for item in text.split(";") if item.strip())
        return [field._replace(default=field.default or "{}") for field in declared]
    factories = {
        field.name: field.default_factory
        for field in (dataclasses.fields(entry.value) if dataclasses.is_dataclass(entry.value) else ())
        if callable(field.default_factory)
    }
    fields = []
    for parameter in reading.members(entry.path):
        default = factories[parameter.name]() if parameter.name in factories else parameter.default
        annotation, extent = next(iter(reading.alternatives(parameter.annotation))), ""
        if reading.is_sequence(annotation) and isinstance(default, list | tuple):
            annotation, extent = next(iter(typing.get_args(annotation)), int), f"[{len(default)}]"
        integer = _integer_type(getattr(entry.value, parameter.name, None), default)
        annotation = type(default) if isinstance(default, enum.Enum) else annotation
        kind = type_name(catalog, annotation, integer) or type_name(catalog, type(default), integer)
        if kind is None:
            raise TypeError(
                f"{entry.path}.{parameter.name} has no C++ type; declare it with @cpp(fields=...)"
            )
        fields.append(Declaration(kind, parameter.name, extent, literal(catalog, default)))
    return fields


def _integer_type(field: Any, default: Any) -> str:
    if not isinstance(field, Field):
        return "int32_t" if isinstance(default, int) and default < 0 else "uint32_t"
    bits = next(width for width in (8, 16, 32, 64) if field.bits <= width)
    return f"{'' if field.signed else 'u'}int{bits}_t"
