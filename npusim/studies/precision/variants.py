"""The rows of a study: every combination of chip, dtypes and attributes that was asked for."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.chips.soc import Soc, list_socs, load_soc
from npusim.errors import InputError, require_known
from npusim.host.interface import Call, OperatorBase, Row
from npusim.host.parameters import Attr, several
from npusim.machine.options import Options
from npusim.numerics.dtypes import as_dtype, is_float

#: The one option that changes bits, and so can be varied like an attribute.
SATURATE = "saturate"


@dataclass(frozen=True)
class Subject:
    """One of a study's operators."""

    label: str
    operator: OperatorBase
    #: Its own name for each input of the study's first operator.
    inputs: dict[str, str]
    #: Whose golden function it is measured against: its own, if it has one.
    judge: OperatorBase


@dataclass(frozen=True)
class Variant:
    subject: Subject
    soc: Soc
    #: The chip as it was named.
    chip: str
    #: The dtype of each input, and a name for them all.
    row: Row
    dtype: str
    attrs: dict[str, Any]
    #: Why the operator does not take this combination, if it does not.
    lacking: str = ""

    def bind(self, tensors: Mapping[str, Any], options: Options, **changes: Any) -> Call:
        options = dataclasses.replace(options, soc=self.soc, record="none", **changes)
        named = {self.subject.inputs[name]: tensor for name, tensor in tensors.items()}
        return self.subject.operator.bind((), {**named, **self.attrs, "options": options})


def chips(operator: OperatorBase, socs: Any, default: Any) -> dict[str, Soc]:
    """The chips by the names to show. Without `socs`: the default, or else the first that the operator runs on."""
    if socs is None:
        socs = next((soc for soc in (default, *list_socs()) if operator.rows(load_soc(soc))), default)
    found: dict[str, Soc] = {}
    for given in several(socs):
        for name in list_socs() if given == "all" else [given]:
            soc = load_soc(name)
            label = name if isinstance(name, str) and not os.path.exists(name) else soc.name
            if soc not in found.values():
                found[f"{label} ({len(found) + 1})" if label in found else label] = soc
    if not found:
        raise InputError("a study needs at least one chip")
    return found


def dtype_rows(operator: OperatorBase, socs: Iterable[Soc], dtypes: Any) -> list[Row]:
    """The inputs' dtypes to try. Each of `dtypes` is one dtype, or a dict of them by input.

    Without any, they are the operator's own that have a float input, if there are such.
    """
    own = [row for soc in socs for row in _rows_on(operator, soc)]
    own = own or [row for soc in list_socs() for row in _rows_on(operator, load_soc(soc))]
    if dtypes is None:
        rows = [row for row in own if any(map(is_float, row.values()))] or own
    else:
        rows = [row for wanted in several(dtypes) for row in _matching(operator, own, wanted)]
    if not rows:
        raise InputError("a study needs at least one dtype")
    return _distinct(rows)


def _rows_on(operator: OperatorBase, soc: Soc) -> list[Row]:
    return [{item.name: row[item.name] for item in operator.inputs} for row in operator.rows(soc)]


def _matching(operator: OperatorBase, own: list[Row], wanted: Any) -> list[Row]:
    """The operator's rows that `wanted` means; failing any, a row that it does not take."""
    names = operator.input_names
    if isinstance(wanted, Mapping):
        require_inputs(operator, wanted)
        asked = {name: as_dtype(dtype) for name, dtype in wanted.items()}
        found = [row for row in own if asked.items() <= row.items()]
        return found or [{name: asked.get(name, next(iter(asked.values()))) for name in names}]
    row = dict.fromkeys(names, as_dtype(wanted))
    return [row] if row in own else [r for r in own if _leading(r) == row[names[0]]] or [row]


def _leading(row: Row) -> np.dtype:
    return next((dtype for dtype in row.values() if is_float(dtype)), next(iter(row.values())))


def require_inputs(operator: OperatorBase, given: Iterable[str]) -> None:
    require_known("input", given, operator.input_names, operator.name)


def attribute_sets(
    operator: OperatorBase, attrs: Mapping[str, Any], vary: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """All the attributes, once for each combination of those in `vary`. None there means every legal value.

    An attribute that only another operator of the study has is passed over.
    """
    declared = {**operator.attrs, SATURATE: Attr(False)}
    attrs, vary = (
        {name: value for name, value in given.items() if name in declared} for given in (attrs, vary)
    )
    choices = {name: [attr.default] for name, attr in operator.attrs.items()}
    choices |= {name: [declared[name].checked(name, value)] for name, value in attrs.items()}
    for name, values in vary.items():
        attr = declared[name]
        if values is None:
            values = (attr.default, not attr.default) if isinstance(attr.default, bool) else attr.legal
        if values is None or not several(values):
            raise InputError(f"say which values of {name} to try, as in {name}=A,B")
        choices[name] = _distinct([attr.checked(name, value) for value in several(values)])
    order = [*vary, *(name for name in choices if name not in vary)]
    combinations = (
        dict(zip(order, values, strict=True))
        for values in itertools.product(*(choices[name] for name in order))
    )
    return [{name: combination[name] for name in choices} for combination in combinations]


def combine(
    subject: Subject, socs: Mapping[str, Soc], rows: Sequence[Row], attr_sets: Sequence[dict[str, Any]]
) -> list[Variant]:
    return [
        Variant(subject, soc, chip, row, _name(row, rows), attrs, _lacking(subject, soc, row))
        for (chip, soc), row, attrs in itertools.product(socs.items(), rows, attr_sets)
    ]


def _name(row: Row, rows: Sequence[Row]) -> str:
    """The one float dtype where that tells the row from the others; else a dtype for each input."""
    dtypes, leading = set(row.values()), _leading(row)
    unique = [_leading(other) for other in rows].count(leading) == 1
    if len(dtypes) == 1 or (unique and set(filter(is_float, dtypes)) == {leading}):
        return leading.name
    return ",".join(dtype.name for dtype in row.values())


def _lacking(subject: Subject, soc: Soc, row: Row) -> str:
    try:
        subject.operator.row_for(
            {subject.inputs[name]: np.empty(0, dtype) for name, dtype in row.items()}, soc
        )
    except InputError as error:
        return str(error)
    return ""


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
