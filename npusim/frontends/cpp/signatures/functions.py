"""C++ functions and classes. Each only forwards its arguments, so one declaration serves all overloads."""

from __future__ import annotations

import re
import typing
from collections.abc import Iterator
from typing import Any

from npusim.ascendc.types.tensors import GlobalTensor, LocalTensor
from npusim.frontends.cpp.signatures import reading
from npusim.frontends.cpp.signatures.catalog import Catalog, Entry, methods
from npusim.frontends.cpp.signatures.declared import BASES
from npusim.frontends.cpp.signatures.reading import Declaration
from npusim.frontends.cpp.signatures.records import scoped, type_name

_VARIADIC_ARGUMENTS = 14
_TYPES = ("T", "U", "W", "X")
_MOST_VALUES_BEFORE_A_CONFIG = 4
_TYPE_WORDS = ("typename", "class")


def function_text(catalog: Catalog, path: str) -> str:
    """Every declaration of a function or method."""
    result = _result(catalog, path)
    lines = []
    for template, passed, first in _templates(path, result):
        parameters, arguments = _parameters(path, first)
        own = re.sub(r"\bT\b", first[1], result) if first else result
        method = reading.is_method(path)
        call = f'"{path}", NPUSIM_CALLER, {{{passed}}}, {{{", ".join(["*this"] * method + arguments)}}}'
        lines.append(
            f"template <{template}> {own} {path.rpartition('.')[2]}({parameters}){' const' * method} "
            f"{{ return npusim::Ask<{own}>({call}); }}"
        )
    if path.startswith("TQue") and path.endswith(
        (".AllocTensor", ".DeQue")
    ):  # as a queue of depth 0 has them
        call = f'npusim::Ask<LocalTensor<T>>("{path}", NPUSIM_CALLER, {{}}, {{*this, tensor}})'
        name = path.rpartition(".")[2]
        lines.append(f"template <class T> void {name}(LocalTensor<T>& tensor) const {{ tensor = {call}; }}")
    return "\n".join(lines)


def class_text(catalog: Catalog, entry: Entry) -> str:
    declared, name = reading.spelling(entry.path), BASES.get(entry.path, entry.name)
    template = reading.template_parameters(declared.template[0]) if declared.template else []
    element = next((item.name for item in template if item.type in _TYPE_WORDS), None)
    create = (
        f'npusim::Call("{entry.path}", caller, {{{_by_name(template)}}}, arguments, &npusim::Arg::Put<{name}>'
    )
    lines = [f"template <{declared.template[0]}>"] if template else []
    lines += [
        f"class {name} : public npusim::Object {{ public:",
        f"using PrimType = {element};" if element else "",
        f"{name}() = default;",
        "void Create(const void* caller, std::initializer_list<npusim::Arg> arguments = {}) const "
        f"{{ if (handle == 0) {create}, const_cast<{name}*>(this)); }}",
        f"void ToPython(npusim::Writer&) const {{ Put(npusim::kDtype<{element or 'void'}>); }}",
    ]
    signature = reading.signature(entry.path)
    if signature.variadic or {item.name for item in signature.positional} - {item.name for item in template}:
        parameters, arguments = _parameters(entry.path, None)
        parameters = parameters.replace(" = npusim::Absent()", "", 1)
        lines.append(
            f"explicit {name}({parameters}) {{ Create(NPUSIM_CALLER, {{{', '.join(arguments)}}}); }}"
        )
    if declared.copy:
        copy = f'npusim::Call("{".".join([*entry.scope[1:], declared.copy])}", NPUSIM_CALLER, {{}}, {{*this, other}});'
        lines += [
            f"{name}(const {name}& other) {{ {copy} }}",
            f"{name}({name}&&) = default; {name}& operator=({name}&&) = default;",
            f"{name}& operator=(const {name}& other) {{ {copy} return *this; }}",
        ]
    lines += [function_text(catalog, method) for method in methods(entry.path)]
    return scoped(entry, "\n".join([*lines, "};"]))


def _result(catalog: Catalog, path: str) -> str:
    declared, annotation = reading.spelling(path), reading.signature(path).returns
    if declared.returns:
        return declared.returns
    if declared.updates and typing.get_origin(annotation) is tuple:
        annotation = typing.get_args(annotation)[0]
    elif declared.updates or reading.outputs(path):
        return "void"
    annotation = next(iter(reading.alternatives(annotation)), None)
    if annotation is None or annotation is typing.NoReturn:
        return "void"
    if annotation in (LocalTensor, GlobalTensor):
        return f"{annotation.__name__}<T>"
    return type_name(catalog, annotation, "int64_t") or "T"


def _parameters(path: str, first: tuple[str, str] | None) -> tuple[str, list[str]]:
    signature, declared = reading.signature(path), reading.spelling(path)
    fills = reading.is_record(signature.returns) and not isinstance(reading.resolve(path), type)
    count = _VARIADIC_ARGUMENTS if signature.variadic else len(signature.positional) + fills
    names = [f"a{place}" for place in range(count + reading.outputs(path))]
    kind = "npusim::Ref" if declared.updates or reading.outputs(path) or fills else "npusim::Arg"
    parameters = [f"{kind} {name} = npusim::Absent()" for name in names]
    if first:
        parameters[0] = f"{first[0]} a0"
    return ", ".join(parameters), names


def _templates(path: str, result: str) -> Iterator[tuple[str, str, tuple[str, str] | None]]:
    """For each overload: its template parameters, the arguments that they give, and where the result's type
    is deduced, the type of its first parameter and what stands for T."""
    needs_type = re.search(r"\bT\b", result) is not None
    signature, declared = reading.signature(path), reading.spelling(path)
    deduced = ("const First&", "typename npusim::Elements<First>::Type")
    can_deduce = needs_type and (signature.variadic or bool(signature.positional))
    if declared.template:
        for place, text in enumerate(declared.template):
            yield from _declared_template(text, place == 0, deduced if can_deduce else None, needs_type)
        return
    if can_deduce and not _leads_with_a_type(signature):
        yield "auto... V, class First", "V...", deduced
    has_config = any(
        any(map(reading.is_record, reading.alternatives(p.annotation))) for p in signature.keywords
    )
    for count in range(needs_type, len(_TYPES) + 1):
        types = [f"class {name}" for name in _TYPES[:count]]
        passed = [f"npusim::Type<{name}>()" for name in _TYPES[:count]]
        yield ", ".join([*types, "auto... V"]), ", ".join([*passed, "V..."]), None
        for before in range(_MOST_VALUES_BEFORE_A_CONFIG + 1 if has_config and count < len(_TYPES) else 0):
            values = [f"V{place}" for place in range(before)]
            only_structs = "std::enable_if_t<std::is_class_v<std::remove_reference_t<decltype(C)>>, int> = 0"
            template = [
                *types,
                *(f"auto {name}" for name in values),
                "const auto& C",
                "auto... V",
                only_structs,
            ]
            yield ", ".join(template), ", ".join([*passed, *values, "C", "V..."]), None
    if any(reading.is_enum(item.annotation) for item in signature.positional[:1]):
        yield "auto V0, class T, auto... V", "V0, npusim::Type<T>(), V...", None
        yield "auto V0, class T, class U, auto... V", "V0, npusim::Type<T>(), npusim::Type<U>(), V...", None
    if path.endswith(("EnQue", "DeQue")):
        yield "TPosition S, TPosition D, class T", "S, D, npusim::Type<T>()", None


def _declared_template(
    text: str, is_first: bool, deduced: tuple[str, str] | None, needs_type: bool
) -> Iterator[tuple[str, str, Any]]:
    """Arguments have no type to deduce from, so a type that is left out is void, and is not passed."""
    items = reading.template_parameters(text)
    types = [item.name for item in items if item.type in _TYPE_WORDS]
    parameters = []
    for place, item in enumerate(items):
        default = item.default or ("void" if item.name in types and (place or is_first) else "")
        parameters.append(f"{item.type} {item.name}{f' = {default}' if default else ''}")
    if not needs_type or ("T" in types and not deduced):
        yield ", ".join(parameters), _by_name(items), None
    elif types and deduced:
        chosen = f"std::conditional_t<std::is_void_v<{types[0]}>, {deduced[1]}, {types[0]}>"
        yield ", ".join([*parameters, "class First = void"]), _by_name(items), (deduced[0], chosen)
    elif types:
        yield ", ".join([*parameters, f"class T = {types[0]}"]), _by_name(items), None
    else:
        yield ", ".join([*parameters, "class First"]), _by_name(items), deduced


def _leads_with_a_type(signature: reading.Signature) -> bool:
    return signature.takes_types or any(reading.is_type(parameter) for parameter in signature.positional[:1])


def _by_name(items: list[Declaration]) -> str:
    values = (f"npusim::Type<{item.name}>()" if item.type in _TYPE_WORDS else item.name for item in items)
    return ", ".join(
        f'npusim::Named("{item.name}"), {value}' for item, value in zip(items, values, strict=True)
    )
