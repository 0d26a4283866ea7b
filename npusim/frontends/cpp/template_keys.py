"""Unpacks a tiling key into a kernel's template arguments, as its ASCENDC_TPL declarations say.

Fields are packed from the low bit. An integer is stored as its place in the declared list, and anything else
as its value. A combination that ASCENDC_TPL_SEL does not list is not compiled for the device.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from npusim.errors import InputError
from npusim.frontends.cpp.definition import DTYPE_NAMES, ELEMENT_TYPES

INVALID_KEY = 2**64 - 1
_RANGES, _LIST = 0, 1
#: The values of C_DT_ and C_FORMAT_ names, and of the truth values.
_NAMES = {
    **{f"DT_{name.upper()}": element.code for name, element in ELEMENT_TYPES.items()},
    **{"DT_FLOAT": 0, "DT_DOUBLE": 11, "DT_BF16": 27, "DT_INT4": 29},
    **{"DT_FLOAT4_E2M1": 40, "DT_FLOAT4_E1M2": 41, "FORMAT_NCHW": 0, "FORMAT_NHWC": 1, "FORMAT_ND": 2},
    **{
        "FORMAT_NC1HWC0": 3,
        "FORMAT_NDHWC": 27,
        "FORMAT_FRACTAL_NZ": 29,
        "FORMAT_NCDHW": 30,
        "FORMAT_NCL": 47,
    },
    **{"false": 0, "true": 1},
}
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.LShift: operator.lshift,
    ast.BitOr: operator.or_,
}


class _Field(NamedTuple):
    #: UINT, TYPE or VALUE; in a selection also STRUCT, which names the tiling struct.
    kind: str
    name: str
    bits: int
    values: list[int]


class NoSuchKey(Exception):
    """The device has no kernel for a key. The message says why."""


class Instance(NamedTuple):
    #: By name: an integer, or a C++ type.
    arguments: dict[str, Any]
    #: The tiling struct, if the selection names one.
    struct: str | None = None


class TemplateKeys:
    """`preprocessed` is the kernel's source after the preprocessor: see template_argument.h."""

    def __init__(self, preprocessed: str) -> None:
        self._fields = [_field(*entry) for entry in _declaration(preprocessed, "npusim_key_fields")]
        self._choices = [
            [_field(*entry) for entry in choice]
            for choice in _declaration(preprocessed, "npusim_key_choices")
        ]

    def instance(self, key: int) -> Instance:
        if not self._fields:
            return Instance({})
        if key == INVALID_KEY:
            raise NoSuchKey("GET_TPL_TILING_KEY was given a value that ASCENDC_TPL_ARGS_DECL does not list")
        values, rest = {}, key
        for field in self._fields:
            rest, code = divmod(rest, 1 << field.bits)
            if code not in (range(len(field.values)) if field.kind == "UINT" else field.values):
                raise NoSuchKey(
                    f"its field {field.name} holds {code}, which ASCENDC_TPL_ARGS_DECL does not allow"
                )
            values[field.name] = field.values[code] if field.kind == "UINT" else code
        if rest:
            raise NoSuchKey(f"ASCENDC_TPL_ARGS_DECL declares only {sum(f.bits for f in self._fields)} bits")
        arguments = {field.name: _argument(field, values[field.name]) for field in self._fields}
        for choice in self._choices:
            if all(values[field.name] in field.values for field in choice if field.name in values):
                return Instance(arguments, next((f.name for f in choice if f.kind == "STRUCT"), None))
        shown = ", ".join(f"{name} = {value}" for name, value in arguments.items())
        raise NoSuchKey(f"it stands for {shown}, which ASCENDC_TPL_SEL does not select")


def _argument(field: _Field, value: int) -> Any:
    if field.kind != "TYPE":
        return value
    if value not in DTYPE_NAMES:
        raise InputError(f"npusim has no element type for {field.name} = {value}: the gap is ours")
    return ELEMENT_TYPES[DTYPE_NAMES[value]].cpp


def _field(kind: str, name: str, bits: int, values: list[int]) -> _Field:
    if kind == "UINT" and values[0] == _LIST:
        values = values[1:]
    elif kind == "UINT":
        end = 2 + 2 * values[1]
        ranges = zip(values[2:end:2], values[3:end:2], strict=False)
        singles = [] if values[0] == _RANGES else values[end:]
        values = [value for low, high in ranges for value in range(low, high + 1)] + singles
    return _Field(kind, name, bits, values)


def _declaration(preprocessed: str, marker: str) -> Sequence[Any]:
    """The list that follows `marker`. It is C++ that also parses as Python, but for suffixes and scopes."""
    found = re.search(rf'"{marker} ?(\[(?:\\.|[^"\\])*\])"', preprocessed)
    text = found[1].replace('\\"', '"') if found else "[]"
    text = re.sub(r"\b(0[xX][\da-fA-F]+|\d+)[uUlL]+\b|(?:\w+ ?)?:: ?", lambda match: match[1] or "", text)
    try:
        return _evaluated(ast.parse(text, mode="eval").body)
    except SyntaxError:
        raise InputError(f"cannot read the kernel's ASCENDC_TPL declarations: {text[:200]}") from None


def _evaluated(node: ast.expr) -> Any:
    if isinstance(node, ast.List | ast.Tuple):
        return [_evaluated(item) for item in node.elts]
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return _OPERATORS[type(node.op)](_evaluated(node.left), _evaluated(node.right))
    if isinstance(node, ast.Name) and node.id.removeprefix("C_") in _NAMES:
        return _NAMES[node.id.removeprefix("C_")]
    raise InputError(
        f"a value in an ASCENDC_TPL declaration must be a number or a macro, not {ast.unparse(node)}"
    )
