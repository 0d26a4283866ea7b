"""The data of a case, and the golden result for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.host.inputs.data import DEFAULT_RANGE, random_inputs
from npusim.host.inputs.edge_values import with_edge_values
from npusim.host.interface import OperatorBase, each, mapped
from npusim.studies.check.case import Case, Mode, Ranges, Subject
from npusim.studies.check.wide import wide_ranges


@dataclass
class Data:
    tensors: dict[str, Any]
    #: What `--range` must say to draw the same.
    ranges: Ranges
    golden: dict[str, np.ndarray] | None = None
    #: What the golden function raised, if it does not take these inputs.
    refusal: Exception | None = None


def draw(subject: Subject, case: Case) -> Data:
    """Inputs for a case. Indices are drawn from the widest range that the golden function takes."""
    op, family, seed = subject.op, case.family, subject.seed + case.redraw
    specs = case.specs(subject.targets[family.target].row)
    ranges = subject.ranges | family.ranges | wide_ranges(subject, case)
    if case.mode is Mode.EDGES:  # a range keeps the extremes out
        ranges = {item.name: DEFAULT_RANGE for item in op.inputs if item.range is None} | ranges
    declared = {item.name: item.range for item in op.inputs}
    extents = {extent for value in specs.values() for spec in each(value) for extent in spec.shape}
    given = [limits[1] for name in family.indices if (limits := subject.ranges.get(name) or declared[name])]
    tops = sorted({*given, *(extent - 1 for extent in extents if extent), 2, 1, 0}, reverse=True)
    for top in tops if family.indices and op.golden else [0]:
        for name in family.indices:
            low, high = subject.ranges.get(name) or declared[name] or (0, top)
            ranges = ranges | {name: (low, max(low, min(high, top)))}
        tensors = random_inputs(op, specs, seed, ranges)
        if case.mode in (Mode.EDGES, Mode.EXTREMES):
            tensors = with_edge_values(op, tensors, seed, ranges)
        data = Data(tensors, ranges)
        try:
            data.golden = op.golden_outputs(tensors, attrs_of(op, case)) if op.golden else None
            break
        except Exception as error:
            data.refusal = error
    return data


def attrs_of(op: OperatorBase, case: Case) -> dict[str, Any]:
    return {name: attr.default for name, attr in op.attrs.items()} | case.family.attrs


def index_inputs(subject: Subject, case: Case) -> tuple[str, ...]:
    """The integer inputs that the golden function refuses when they are huge. With no golden function
    nothing tells, so those are the ones without a range."""
    op, row = subject.op, subject.targets[case.family.target].row
    whole = [
        i for i in op.inputs if row[i.name].kind in "iu" and not i.value and case.shapes[i.name] is not None
    ]
    if not whole or not op.golden:
        return tuple(item.name for item in whole if not item.range and item.name not in subject.ranges)
    ranges = subject.ranges | case.family.ranges | {item.name: (0.0, 0.0) for item in whole}
    zeros = random_inputs(op, case.specs(row), subject.seed, ranges)

    def refuses(name: str) -> bool:
        huge = mapped(lambda t: np.full_like(t, min(np.iinfo(t.dtype).max, 1 << 20)), zeros[name])
        try:
            op.golden_outputs(zeros | {name: huge}, attrs_of(op, case))
        except Exception:
            return True
        return False

    return tuple(item.name for item in whole if refuses(item.name))
