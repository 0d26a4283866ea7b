"""ATK's JSON. The tool is not public, so the meaning of each field is inferred from the vendor's files."""

import math
from typing import Any

from npusim.errors import InputError
from npusim.formats.cases import fields
from npusim.formats.cases.model import Argument, Attribute, CannotRun, Case, Tensor, Values

_ATTRIBUTE_DTYPES = {"int": "int64", "attr_bool": "bool", "float": "float64"}


def atk_case(entry: dict[str, Any], index: int) -> Case:
    name = fields.label(entry.get("id", index))
    op = fields.label(entry.get("aclnn_name") or entry.get("name", ""))
    inputs: list[Argument] = []
    attrs: list[Attribute] = []
    try:
        for position, given in enumerate(fields.listed(fields.required(entry, "inputs"), "'inputs'")):
            with fields.place(f"input {position + 1}"):
                _add(given, inputs, attrs)
    except CannotRun as reason:
        return Case(name, op, skip=str(reason))
    standard = entry.get("standard")
    accuracy = fields.keyed(standard).get("acc") if isinstance(standard, dict) else None
    return Case(name, op, tuple(inputs), tuple(attrs), exact=_word(accuracy) in ("md5", "equal"))


def _add(given: Any, inputs: list[Argument], attrs: list[Attribute]) -> None:
    """One parameter: an entry, or for a list parameter a list of entries."""
    many = isinstance(given, list)
    parts = [fields.keyed(part) for part in (given if many else [given])]
    if not parts:
        attrs.append(Attribute("", ()))
        return
    kind = _word(fields.required(parts[0], "type"))
    if kind in ("tensor", "tensors", "tensor_tuple"):
        tensors = tuple(_tensor(part) for part in parts if not _left_out(part))
        inputs.append((tensors if many else tensors[0]) if tensors else None)
    elif kind not in ("scalar", "scalars", "scalar_tuple", "attr", "attrs", "attr_tuple"):
        raise InputError(f"unknown type {fields.shown(kind)}; the usual ones are tensor, scalar and attr")
    elif _word(parts[0].get("dtype")) != "non_param":
        values = tuple(_attribute_value(part) for part in parts)
        attrs.append(Attribute(fields.label(parts[0].get("name", "")), values if many else values[0]))


def _word(value: Any) -> str:
    return fields.plain(value).lower() if isinstance(value, str) else ""


def _range(part: dict[str, Any]) -> Any:
    """`range_values`, out of the one-item list in which a constant may come."""
    given = part.get("range_values")
    return given[0] if isinstance(given, list) and len(given) == 1 else given


def _left_out(part: dict[str, Any]) -> bool:
    return _word(_range(part)) == "null"


def _tensor(part: dict[str, Any]) -> Tensor:
    shape = fields.shape_of(fields.required(part, "shape"))
    dtype = fields.dtype_name(fields.required(part, "dtype"))
    fields.required(part, "range_values")
    return Tensor(shape, dtype, _values(_range(part)), fields.label(part.get("name", "")))


def _values(given: Any) -> Values:
    if isinstance(given, dict):
        spec = fields.keyed(given)
        if _word(spec.get("name")) != "nd":
            raise CannotRun(f"the distribution {fields.shown(spec.get('name'))} is unknown")
        mean, std = (sorted(fields.finite(*_ends(fields.required(spec, key)))) for key in ("mean", "std"))
        return Values("normal", (*mean, *std))
    return fields.between(*_ends(given))


def _ends(given: Any) -> tuple[Any, Any]:
    ends = given if isinstance(given, list) else [given]
    if len(ends) not in (1, 2):
        raise InputError(f"a range has two ends, unlike {fields.shown(given)}")
    return ends[0], ends[-1]


def _attribute_value(part: dict[str, Any]) -> Any:
    kind, given = _word(fields.required(part, "dtype")), _range(part)
    if given is None or _left_out(part):
        return None
    if kind in ("str", "string", "torch_dtype"):
        return given
    dtype = fields.dtype_name(_ATTRIBUTE_DTYPES.get(kind, kind))
    if dtype == "bool" and _word(given) in ("true", "false"):
        return fields.flag(given)
    values = _values(given)
    low, high = values.parameters[:2]
    if values.kind != "uniform" or low < high:
        return Tensor((), dtype, values)
    if dtype == "bool":
        return bool(low)
    return int(low) if "int" in dtype and math.isfinite(low) else float(low)
