"""The data of a case, and the golden result for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.host.inputs.data import DEFAULT_RANGE, random_inputs
from npusim.host.inputs.edge_values import with_edge_values
from npusim.host.inputs.structure import with_structure
from npusim.host.spec import mapped
from npusim.numerics.dtypes import is_float
from npusim.studies.check.case import Case, Mode, Ranges, Subject

#: Far enough for Exp to overflow float32.
LARGE_FLOAT = 100.0
#: By bytes: enough to lose bits in the float of that size, and in the next narrower integer.
_LARGE_INTEGER = {4: 2**26, 8: 2**40}


@dataclass
class Data:
    tensors: dict[str, Any]
    #: What `--range` must say to draw the same.
    ranges: Ranges
    attrs: dict[str, Any]
    golden: dict[str, np.ndarray] | None = None
    #: What the golden function raised, if it does not take these inputs.
    refusal: Exception | None = None


def draw(subject: Subject, case: Case) -> Data:
    """Inputs for a case. Indices are drawn from the widest range that the golden function takes."""
    op, family, seed = subject.op, case.family, subject.seed + case.redraw
    specs = subject.specs(case)
    ranges = subject.ranges | family.ranges | wide_ranges(subject, case)
    if case.mode is Mode.EDGES:  # a range keeps the extremes out
        ranges = {item.name: DEFAULT_RANGE for item in op.inputs if item.range is None} | ranges
    declared = {item.name: item.range for item in op.inputs}
    extents = {extent for shape in case.all_shapes for extent in shape}
    given = [limits[1] for name in family.indices if (limits := subject.ranges.get(name) or declared[name])]
    tops = sorted({*given, *(extent - 1 for extent in extents if extent), 2, 1, 0}, reverse=True)
    for top in tops if family.indices and op.golden else [0]:
        for name in family.indices:
            low, high = subject.ranges.get(name) or declared[name] or (0, top)
            ranges = ranges | {name: (low, max(low, min(high, top)))}
        tensors = random_inputs(op, specs, seed, ranges)
        if case.structure:
            tensors = with_structure(op, tensors, case.structure, seed, ranges)
        if case.mode in (Mode.EDGES, Mode.EXTREMES):
            tensors = with_edge_values(op, tensors, seed, ranges)
        data = Data(tensors, ranges, subject.attrs_of(case))
        try:
            data.golden = op.golden_outputs(tensors, data.attrs) if op.golden else None
            break
        except Exception as error:
            data.refusal = error
    return data


def wide_ranges(subject: Subject, case: Case) -> Ranges:
    """The ranges that the case's mode widens: the default hides a lost sign or bit, and an Exp that overflows."""
    op, family = subject.op, case.family
    row, fixed = subject.target(case).row, {*subject.ranges, *family.ranges, *family.indices}
    fixed |= {item.name for item in op.inputs if item.range or item.value}
    free = [name for name, shape in case.shapes.items() if shape is not None and name not in fixed]
    if case.mode is Mode.LARGE_FLOATS:
        return {name: (-LARGE_FLOAT, LARGE_FLOAT) for name in free if is_float(row[name])}
    # Only the first input that holds numbers: a later integer may well be a shift, a power or a length.
    first = next((item.name for item in op.inputs if row[item.name] != np.bool_), None)
    if case.mode is Mode.LARGE_INTEGERS and first in free and row[first].kind in "iu":
        info = np.iinfo(row[first])
        top = _LARGE_INTEGER.get(row[first].itemsize, 1 << info.bits)
        return {first: (max(info.min, -top), min(info.max, top))}
    return {}


def index_inputs(subject: Subject, case: Case) -> tuple[str, ...]:
    """The integer inputs that the golden function refuses when they are huge. With no golden function
    nothing tells, so those are the ones without a range."""
    op, row = subject.op, subject.target(case).row
    present = [item for item in op.inputs if not item.value and case.shapes[item.name] is not None]
    integers = [item for item in present if row[item.name].kind in "iu"]
    if not integers or not op.golden:
        return tuple(item.name for item in integers if not item.range and item.name not in subject.ranges)
    ranges = subject.ranges | case.family.ranges | {item.name: (0.0, 0.0) for item in integers}
    zeros = random_inputs(op, case.specs(row), subject.seed, ranges)

    def refuses(name: str) -> bool:
        huge = mapped(lambda t: np.full_like(t, min(np.iinfo(t.dtype).max, 1 << 20)), zeros[name])
        try:
            op.golden_outputs(zeros | {name: huge}, subject.attrs_of(case))
        except Exception:
            return True
        return False

    return tuple(item.name for item in integers if refuses(item.name))
