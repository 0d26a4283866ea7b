"""The operators of a study: one, or several that are compared on the same inputs."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from npusim.chips.soc import Soc
from npusim.errors import InputError, require_known
from npusim.host.interface import OperatorBase, Row
from npusim.studies.precision.instructions import load_subject
from npusim.studies.precision.variants import SATURATE, Subject, Variant, attribute_sets, combine


class Rivals:
    """The first operator names the inputs, and its cases and ranges hold for all."""

    def __init__(self, given: Any) -> None:
        operators = [load_subject(op) for op in (given if isinstance(given, list | tuple) else [given])]
        if not operators:
            raise InputError("a study needs at least one operator")
        self.first = operators[0]
        judge = next((op for op in operators if op.golden), None)
        if judge is None or not self.first.inputs:
            raise InputError(
                f"{self.first.name} needs inputs and a golden function for its precision to be measured"
            )
        self.subjects = []
        for label, op in zip(_labels(operators), operators, strict=True):
            _require_as_many("inputs", op, op.input_names, self.first, self.first.input_names)
            if not op.golden:
                _require_as_many("outputs", op, op.output_names, judge, judge.output_names)
            names = dict(zip(self.first.input_names, op.input_names, strict=True))
            self.subjects.append(Subject(label, op, names, op if op.golden else judge))
        self.name = " and ".join(subject.label for subject in self.subjects)

    def variants(
        self, socs: Mapping[str, Soc], rows: Sequence[Row], attrs: Mapping[str, Any], vary: Mapping[str, Any]
    ) -> list[Variant]:
        """Every combination. It is bad input if no operator takes any of them."""
        declared = dict.fromkeys(name for subject in self.subjects for name in subject.operator.attrs)
        require_known("attribute", (*attrs, *vary), [*declared, SATURATE], self.name)
        found = [
            variant
            for subject in self.subjects
            for variant in combine(subject, socs, rows, attribute_sets(subject.operator, attrs, vary))
        ]
        if all(variant.lacking for variant in found):
            raise InputError(found[0].lacking)
        return found


def _require_as_many(
    what: str, op: OperatorBase, own: Sequence[str], other: OperatorBase, theirs: Sequence[str]
) -> None:
    if len(own) != len(theirs):
        raise InputError(
            f"cannot compare {op.name}, with the {what} {list(own)}, and {other.name}, with {list(theirs)}"
        )


def _labels(operators: Sequence[OperatorBase]) -> list[str]:
    """Their names; where two share one, their files; failing that, numbers."""
    names = [op.name for op in operators]
    files = [os.path.basename(op.loaded_from.spelling) if op.loaded_from else op.name for op in operators]
    numbered = [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return next(labels for labels in (names, files, numbered) if len(set(labels)) == len(labels))
