"""msOpST's JSON, in which one entry stands for every combination of its alternatives."""

import itertools
import math
import os
from collections.abc import Iterator
from typing import Any

from npusim.errors import InputError
from npusim.formats.cases import fields
from npusim.formats.cases.model import MAX_CASES, Attribute, CannotRun, Case, Tensor, Values

_RANGED = ("uniform", "triangular", "relu", "sigmoid", "softmax", "tanh")
_LEFT_OUT = ("undefined", "reserved")


def msopst_cases(entry: dict[str, Any], index: int, folder: str) -> Iterator[Case]:
    """The cases of one entry. `folder` is where its relative paths start."""
    name = fields.label(entry.get("case_name") or index)
    op = fields.label(entry.get("op", ""))
    fields.refuse_misspelt(entry, ("attr", "expect"))
    try:
        inputs = _descriptions(fields.required(entry, "input_desc"), "input", folder)
        outputs = _descriptions(entry.get("output_desc", []), "output", folder)
        attrs = tuple(
            _attribute(fields.keyed(attr)) for attr in fields.listed(entry.get("attr", []), "'attr'")
        )
    except CannotRun as reason:
        yield Case(name, op, skip=str(reason))
        return
    count = max(map(len, inputs), default=1)
    if any(len(choices) not in (1, count) for choices in inputs):
        counts = " and ".join(str(len(choices)) for choices in inputs)
        raise InputError(f"the inputs have {counts} alternatives, which cannot be paired")
    if any(len(choices) not in (1, count) for choices in outputs):
        outputs = []  # there is no telling which belongs to which case
    expect = fields.plain(str(entry.get("expect") or "success")).lower()
    if expect not in ("success", "failed"):
        raise InputError(f"'expect' is success or failed, not {fields.shown(entry['expect'])}")
    for n in range(count):
        given, expected = ([choices[n % len(choices)] for choices in side] for side in (inputs, outputs))
        yield Case(
            name if count == 1 else f"{name}_{n + 1:03}",
            op,
            tuple(given),
            attrs,
            tuple(tensor for tensor in expected if tensor),
            expect_refusal=expect == "failed",
        )


def _descriptions(given: Any, side: str, folder: str) -> list[list[Tensor | None]]:
    found: list[list[Tensor | None]] = []
    for position, description in enumerate(fields.listed(given, f"'{side}_desc'")):
        with fields.place(f"{side} {position + 1}"):
            found.append(_tensors(fields.keyed(description), folder))
        if sum(map(len, found)) > 4 * MAX_CASES:
            raise InputError(f"its tensors have more than the limit of {4 * MAX_CASES:,} alternatives")
    return found


def _refuse_fuzz(entry: dict[str, Any]) -> None:
    if any(value in ("fuzz", ["fuzz"]) for key, value in entry.items() if key != "name"):
        raise CannotRun("its values come from a fuzz script, and nothing in a case file is run")


def _choices(given: Any) -> list[Any]:
    return given if isinstance(given, list) and given else [given]


def _list_choices(given: Any) -> list[Any]:
    """The alternatives of a field whose value is itself a list."""
    return given if isinstance(given, list) and given and isinstance(given[0], list) else [given]


def _tensors(entry: dict[str, Any], folder: str) -> list[Tensor | None]:
    """The cross product of one tensor's alternatives."""
    _refuse_fuzz(entry)
    fields.refuse_misspelt(entry, ("value_range", "data_distribute"))
    types = _choices(fields.required(entry, "type"))
    if all(str(kind).lower() in _LEFT_OUT for kind in types):
        return [None]
    shapes = entry.get("typical_shape", fields.required(entry, "shape"))
    axes: list[list[Any]] = [
        _choices(entry.get("format")),
        [fields.shape_of(shape) for shape in _list_choices(shapes)],
        [None if str(kind).lower() in _LEFT_OUT else fields.dtype_name(kind) for kind in types],
        _choices(entry.get("data_distribute", "uniform")),
        _list_choices(entry.get("value_range", [0.1, 1.0])),
    ]
    if math.prod(map(len, axes)) > MAX_CASES:
        raise InputError(f"its alternatives make more than the limit of {MAX_CASES:,} cases")
    name = fields.label(entry.get("name", ""))
    fixed = _fixed(entry["value"], axes[1], folder) if entry.get("value", "") not in ("", []) else None
    return [
        dtype and Tensor(shape, dtype, fixed or _values(kind, ends), name)
        for _, shape, dtype, kind, ends in itertools.product(*axes)
    ]


def _values(distribution: Any, ends: Any) -> Values:
    kind = str(distribution).strip().lower()
    if len(fields.listed(ends, "'value_range'")) != 2:
        raise InputError(f"'value_range' has two ends, unlike {fields.shown(ends)}")
    if kind in _RANGED:
        return fields.between(ends[0], ends[1], kind=kind)
    if kind not in ("normal", "laplace", "beta"):
        raise InputError(f"unknown 'data_distribute' {fields.shown(distribution)}")
    first, second = fields.finite(*ends)
    spread = abs(second)
    return Values(kind, (first, first, spread, spread) if kind == "normal" else (first, spread))


def _fixed(value: Any, shapes: list[tuple[int, ...]], folder: str) -> Values:
    if isinstance(value, str):
        return Values("file", (os.path.join(folder, value.replace("\\", "/")),))
    elements = tuple(_elements(value))
    for shape in shapes:
        if len(elements) != math.prod(shape):
            raise InputError(f"'value' has {len(elements)} elements, but the shape is {list(shape)}")
    return Values("listed", elements)


def _elements(value: Any) -> Iterator[float]:
    if isinstance(value, list):
        for item in value:
            yield from _elements(item)
    else:
        yield fields.number(value)


def _attribute(entry: dict[str, Any]) -> Attribute:
    _refuse_fuzz(entry)
    name = fields.label(fields.required(entry, "name"))
    kind = str(entry.get("type", "")).strip().lower().replace("list_", "")

    def converted(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(converted, value))
        if value is None or kind not in ("int", "float", "bool"):
            return value
        if kind == "float":
            return float(fields.number(value))
        return fields.whole(value) if kind == "int" else fields.flag(value)

    with fields.place(f"attribute {name}"):
        return Attribute(name, converted(entry.get("value")))
