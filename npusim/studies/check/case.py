"""What is searched, one case of the search, and the command that repeats it."""

import dataclasses
import math
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property, partial
from typing import Any

from npusim.chips.soc import Soc
from npusim.host.inputs.shapes import EVERY, linked
from npusim.host.interface import OperatorBase, Row
from npusim.host.spec import Spec, each, mapped
from npusim.machine.options import Options
from npusim.studies.check.effort import Effort
from npusim.studies.check.patterns import Extents, Pattern
from npusim.studies.spelling import flag, option_flags, pairs

Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Target:
    """One chip and one row of dtypes."""

    #: The chip as the user named it, and as a command names it in any directory.
    soc_name: str
    soc_spelling: str
    soc: Soc
    row: Row
    #: The search's options, with this chip.
    options: Options

    @property
    def dtype(self) -> str:
        """The first float type of the row, else its first type."""
        names = [dtype.name for dtype in self.row.values()]
        return next((name for name in names if "float" in name), names[0])


@dataclass(frozen=True)
class Subject:
    """An operator, and all that every job needs to know about the search."""

    op: OperatorBase
    #: The operator as the command line spells it.
    spelling: str
    targets: tuple[Target, ...]
    options: Options
    #: The attributes and ranges that the user has fixed.
    attrs: dict[str, Any]
    ranges: Ranges
    seed: int
    max_elements: int
    #: The instructions after which a core that gets nowhere is in an endless loop.
    budget: int
    effort: Effort
    #: A case that ends in an error runs again and keeps going, for the faults behind that one.
    looks_behind: bool = True
    #: The operator compares two kernels' bits itself, so only data counts, and no value is excused.
    compares_bits: bool = False
    structures: tuple[str, ...] = ("zeros", "constant", "ties", "outlier")
    #: Why a chip and dtype is no target, and what limits the ranges of the others.
    untested: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    def target(self, case: "Case") -> Target:
        return self.targets[case.family.target]

    def specs(self, case: "Case") -> dict[str, Any]:
        return case.specs(self.target(case).row)

    def attrs_of(self, case: "Case") -> dict[str, Any]:
        return {name: attr.default for name, attr in self.op.attrs.items()} | case.family.attrs


@dataclass(frozen=True)
class Family:
    """Cases that differ only in their extents."""

    #: An index into the subject's targets.
    target: int
    pattern: Pattern
    attrs: dict[str, Any] = field(default_factory=dict)
    ranges: Ranges = field(default_factory=dict)
    #: The inputs whose values are indices.
    indices: tuple[str, ...] = ()
    #: The kernel needs values even to run, as one that calls `numpy()` does.
    needs_data: bool = False


class Mode(Enum):
    RANDOM = "random data"
    #: Zeros, ones, halves and the ends of the range among the random data.
    EDGES = "edge values"
    #: The dtype's largest and smallest numbers, infinities and NaN too.
    EXTREMES = "extreme values"
    #: Uniform data, in a wider range than the default.
    LARGE_FLOATS = "large floats"
    LARGE_INTEGERS = "large integers"
    DRY = "dry"
    EDGE_CORES = "dry, first and last cores only"

    @property
    def has_data(self) -> bool:
        return self not in (Mode.DRY, Mode.EDGE_CORES)


@dataclass(frozen=True)
class Case:
    family: Family
    extents: Extents
    mode: Mode = Mode.RANDOM
    #: A core is stopped after this many instructions, which is no fault.
    instruction_limit: int = 400
    #: If given, a core that reaches the limit with no progress through GM runs on, and fails at this count.
    budget: int | None = None
    #: Is added to the search's seed.
    redraw: int = 0
    #: One of `host.inputs.structure.STRUCTURES`, for the data.
    structure: str | None = None
    #: Record the stores, so that a wrong value is traced to its line.
    traced: bool = False

    def but(self, **changes: Any) -> "Case":
        return dataclasses.replace(self, **changes)

    def run_as(self, mode: Mode, limit: int, budget: int | None = None) -> "Case":
        return self.but(mode=mode, instruction_limit=limit, budget=budget)

    def but_family(self, **changes: Any) -> "Case":
        return self.but(family=dataclasses.replace(self.family, **changes))

    @cached_property
    def shapes(self) -> dict[str, Any]:
        return self.family.pattern.shapes(self.extents)

    @cached_property
    def all_shapes(self) -> list[tuple[int, ...]]:
        return [shape for value in self.shapes.values() for shape in each(value)]

    @property
    def first_shape(self) -> tuple[int, ...]:
        return next(iter(self.all_shapes), ())

    @cached_property
    def order(self) -> tuple[Any, ...]:
        """Sorts smaller cases first: by elements, then by rank."""
        shapes = self.all_shapes
        rank = sum(len(shape) or 1.5 for shape in shapes)  # [1] is a plainer example than a scalar
        return sum(map(math.prod, shapes)), rank, sum(map(sum, shapes)), shapes

    def specs(self, row: Row) -> dict[str, Any]:
        return {name: mapped(partial(Spec, dtype=row[name]), value) for name, value in self.shapes.items()}


def case_flags(subject: Subject, case: Case, ranges: Ranges, **options: Any) -> list[str]:
    """The flags of `npusim run` that repeat a case, but for the chip. `options` replace those of the search."""
    target = subject.target(case)
    shapes = {name: _shape_text(value) for name, value in case.shapes.items()}
    # One shape for all goes to the leading input, and the others follow it as the operator's cases say.
    alike = not subject.op.cases or next(linked(subject.op, {EVERY: case.first_shape})) == case.shapes
    words = _per_input("--shape", shapes, shapes if alike else ())
    present = [name for name, text in shapes.items() if text != "none"]
    words += _per_input("--dtype", {name: target.row[name].name for name in present}, present)
    limits = {name: ":".join(map(_number, ends)) for name, ends in ranges.items() if name in present}
    words += _per_input("--range", limits, present)
    words += pairs("--attr", case.family.attrs)
    for wanted, flags in (
        (subject.seed + case.redraw, ["--seed", str(subject.seed + case.redraw)]),
        (case.mode in (Mode.EDGES, Mode.EXTREMES), ["--edge-values"]),
        (case.structure and case.mode.has_data, ["--structure", str(case.structure)]),
        (not case.mode.has_data, ["--dry"]),
        (case.mode is Mode.EDGE_CORES, ["--edge-cores-only"]),
    ):
        words += flags if wanted else []
    return words + option_flags(dataclasses.replace(subject.options, **options))


def _per_input(name: str, values: dict[str, str], inputs: Any) -> list[str]:
    texts = [f"{key}={text}" for key, text in values.items()]
    if len(values) == len(inputs) and len(set(values.values())) == 1:
        texts = list(set(values.values()))
    return [word for text in texts for word in flag(name, text)]


def _shape_text(value: Any) -> str:
    return (
        "none"
        if value is None
        else ";".join(",".join(map(str, shape)) or "()" for shape in each(value)) or ";"
    )


def _number(value: float) -> str:
    return str(int(value)) if value == int(value) and abs(value) < 2**63 else repr(float(value))
