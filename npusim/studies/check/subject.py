"""Checks the arguments of a search, and settles its chips and dtypes."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from npusim.chips.soc import Soc, list_socs, load_soc
from npusim.errors import InputError, require_known
from npusim.host.inputs.data import check_range, range_misfit
from npusim.host.inputs.shapes import EVERY
from npusim.host.interface import OperatorBase
from npusim.host.loading import load_operator
from npusim.host.parameters import several
from npusim.host.simulate import options_from
from npusim.machine.options import KEYWORDS, Options
from npusim.numerics.dtypes import as_dtype, is_float
from npusim.studies.check.case import Ranges, Subject, Target
from npusim.studies.check.effort import Effort
from npusim.studies.spelling import soc_spelling, spelling


class NoTarget(InputError):
    """The operator has none of the chips or dtypes asked for."""


def check_arguments(given: Mapping[str, Any]) -> None:
    """Raise InputError for those of `check`'s arguments that would be wrong for any operator."""
    for name, least in (("seed", 0), ("max_elements", 0), ("budget", 1)):
        if not isinstance(value := given.get(name, least), Integral) or value < least:
            raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    if not isinstance(effort := given.get("effort", 1), Real) or not 0 < float(effort) < math.inf:
        raise InputError(f"effort must be a number above 0, not {effort!r}")
    for name, load in (("soc", load_soc), ("dtype", as_dtype)):
        values = given.get(name) or ()
        for value in values.values() if isinstance(values, Mapping) else several(values):
            load(value)
    options_from(given.get("options"), {key: given[key] for key in KEYWORDS if key in given and key != "soc"})


def subject_of(
    op: Any,
    soc: Any,
    dtype: Any,
    attrs: Mapping[str, Any] | None,
    ranges: Ranges | None,
    numbers: dict[str, Any],
    options: Options | None,
    keywords: Mapping[str, Any],
) -> Subject:
    operator = load_operator(op)
    if unknown := [key for key in keywords if key not in KEYWORDS]:
        hint = f"; write attrs={{{unknown[0]!r}: ...}}" if unknown[0] in operator.attrs else ""
        raise InputError(f"check has no option {unknown[0]!r}{hint}")
    check_arguments(numbers)
    if EVERY in (ranges := dict(ranges or {})):
        ranges = dict.fromkeys(operator.input_names, ranges.pop(EVERY)) | ranges
    require_known("attribute", attrs or {}, operator.attrs, operator.name)
    require_known("input", ranges, operator.input_names, operator.name)
    for name, value in (attrs or {}).items():
        operator.attrs[name].checked(name, value)
    for low, high in ranges.values():
        check_range(low, high)
    settled = replace(options_from(options, keywords), record="none", timing=False)
    if soc is None and options is not None and options.soc != Options.soc:
        soc = options.soc
    targets, untested, remarks = _within_range(operator, _targets(operator, soc, dtype, settled), ranges)
    numbers = numbers | {"effort": Effort.of(float(numbers["effort"]), len(targets))}
    numbers |= {"untested": untested, "remarks": remarks}
    return Subject(operator, spelling(op), targets, settled, dict(attrs or {}), ranges, **numbers)


def _within_range(op: OperatorBase, targets: tuple[Target, ...], ranges: Ranges) -> tuple[Any, ...]:
    """The targets whose dtypes can hold the inputs' ranges, why the others cannot, and what the former lose."""
    kept, untested, remarks = [], [], []
    for target in targets:
        declared = {i.name: i.range for i in op.inputs if i.range and is_float(target.row[i.name])}
        try:
            remarks += [
                range_misfit(name, target.row[name], *ends) for name, ends in (declared | ranges).items()
            ]
            kept.append(target)
        except InputError as error:
            untested.append(f"{target.soc_name} {target.dtype}: {error}")
    if not kept:
        raise InputError(untested[0])
    return tuple(kept), tuple(untested), tuple(dict.fromkeys(filter(None, remarks)))


def _targets(op: OperatorBase, socs: Any, dtypes: Any, options: Options) -> tuple[Target, ...]:
    targets, offered = [], []
    chips = list(list_socs()) if socs is None else several(socs)
    for chip in chips:
        soc = load_soc(chip)
        if socs is not None and not op.rows(soc):
            raise NoTarget(f"{op.name} does not run on {soc.name}")
        # A call picks the first row that fits its inputs, so a second one with the same inputs is never used.
        rows = {tuple(row[item.name] for item in op.inputs): row for row in reversed(op.rows(soc))}
        for row in reversed(rows.values()):
            name = chip.name if isinstance(chip, Soc) else os.fspath(chip)
            target = Target(name, soc_spelling(chip), soc, row, replace(options, soc=soc))
            offered.append(target.dtype)
            targets += [target] if _wanted(op, target, dtypes) else []
    if not targets:
        takes = ", ".join(dict.fromkeys(offered)) or "none"
        raise NoTarget(f"{op.name} does not take the dtype asked for on these chips; it takes {takes}")
    return tuple(targets)


def _wanted(op: OperatorBase, target: Target, dtypes: Any) -> bool:
    if isinstance(dtypes, Mapping):
        require_known("input", dtypes, target.row, op.name)
        return all(target.row[name] == as_dtype(dtype) for name, dtype in dtypes.items())
    used = [target.row[item.name] for item in op.inputs or op.outputs]
    return dtypes is None or any(as_dtype(dtype) in used for dtype in several(dtypes))
