"""What is searched, one case of the search, and the command that repeats it."""

import dataclasses
import math
import os
import shlex
import sys
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np

from npusim.host.interface import Interface, Row, each, mapped
from npusim.host.loading import list_operators, load_operator
from npusim.host.spec import Spec
from npusim.machine.options import Options
from npusim.machine.soc import Soc
from npusim.studies.check.patterns import Extents, Pattern

Ranges = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Target:
    """One chip and one row of dtypes."""

    #: The chip as the command line spells it.
    soc_name: str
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

    op: Interface
    #: The operator as the command line spells it.
    spelling: str
    targets: tuple[Target, ...]
    options: Options
    seed: int
    #: The attributes and ranges that the user has fixed.
    attrs: dict[str, Any]
    ranges: Ranges
    max_elements: int
    #: The instructions after which a core that gets nowhere is in an endless loop.
    budget: int
    #: Scales every allowance of work.
    effort: float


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
    cut: int = 400
    #: If given, a core that reaches `cut` with no progress through GM runs on, and fails at this count.
    budget: int | None = None
    #: Is added to the search's seed.
    redraw: int = 0

    def but(self, **changes: Any) -> "Case":
        return dataclasses.replace(self, **changes)

    @property
    def shapes(self) -> dict[str, Any]:
        return self.family.pattern.shapes(self.extents)

    @cached_property
    def order(self) -> tuple[Any, ...]:
        """Sorts smaller cases first: by elements, then by rank."""
        shapes = [shape for value in self.shapes.values() for shape in each(value)]
        rank = sum(len(shape) or 1.5 for shape in shapes)  # [1] is a plainer example than a scalar
        return sum(map(math.prod, shapes)), rank, sum(map(sum, shapes)), shapes

    def specs(self, row: Row) -> dict[str, Any]:
        return {
            name: mapped(lambda shape: Spec(shape, row[name]), value)  # noqa: B023
            for name, value in self.shapes.items()
        }


def command(subject: Subject, case: Case, ranges: Ranges, budget: int | None, first_core: int | None) -> str:
    """The `npusim run` that repeats a case. `first_core` spares the wait for a long core before it."""
    target, options, usual = subject.targets[case.family.target], subject.options, Options()
    words = ["npusim", "run", subject.spelling, "--soc", target.soc_name]
    shapes = {name: _shape_text(value) for name, value in case.shapes.items()}
    words += _per_input("--shape", shapes, shapes)
    present = [name for name, text in shapes.items() if text != "none"]
    words += _per_input("--dtype", {name: target.row[name].name for name in present}, present)
    limits = {
        name: f"{_number(low)}:{_number(high)}" for name, (low, high) in ranges.items() if name in present
    }
    words += _per_input("--range", limits, present)
    for flag, pairs in (("--attr", case.family.attrs), ("--set", options.overrides)):
        words += [word for name, value in pairs.items() for word in (flag, f"{name}={literal(value)}")]
    order = options.core_order if first_core is None else (first_core,)
    for wanted, flags in (
        (subject.seed + case.redraw, ["--seed", str(subject.seed + case.redraw)]),
        (case.mode in (Mode.EDGES, Mode.EXTREMES), ["--edge-values"]),
        (not case.mode.has_data, ["--dry"]),
        (case.mode is Mode.EDGE_CORES, ["--edge-cores-only"]),
        (budget, ["--budget", str(budget)]),
        (options.allow, ["--allow", ",".join(options.allow)]),
        (options.on_fault != usual.on_fault, ["--keep-going"]),
        (order != usual.core_order, ["--core-order", order if isinstance(order, str) else _commas(order)]),
        (options.poison != usual.poison, ["--poison", str(options.poison)]),
        (options.saturate, ["--saturate"]),
        (options.auto_sync is False, ["--no-auto-sync"]),
    ):
        words += flags if wanted else []
    return shlex.join(words)


def spelling(op: Any) -> str:
    """How the command line names an operator that was given as `op`."""
    if not isinstance(op, Interface):
        return os.fspath(op)
    if op.loaded_from:
        return ":".join(op.loaded_from[:2])
    if op.name in list_operators() and load_operator(op.name) is op:
        return op.name
    for module in list(sys.modules.values()):  # the one that defines it has ended its import first
        variables = dict(getattr(module, "__dict__", {}))
        if variables.get("__file__") and (
            names := [name for name, value in variables.items() if value is op]
        ):
            return f"{variables['__file__']}:{names[0]}"
    return f"{op.site[0].co_filename if op.site else 'FILE.py'}:{op.name}"


def literal(value: Any) -> str:
    """A value as `--attr` reads it back."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str):
        plain = value.isidentifier() and value.lower() not in ("true", "false", "none", "null", "inf", "nan")
        return value if plain else repr(value)
    return repr(value).replace(", ", ",")


def _per_input(flag: str, values: dict[str, str], inputs: Any) -> list[str]:
    texts = [f"{name}={text}" for name, text in values.items()]
    if len(values) == len(inputs) and len(set(values.values())) == 1:
        texts = list(set(values.values()))
    return [word for text in texts for word in ([f"{flag}={text}"] if text[0] == "-" else [flag, text])]


def _shape_text(value: Any) -> str:
    return "none" if value is None else ";".join(_commas(shape) or "()" for shape in each(value)) or ";"


def _commas(numbers: Any) -> str:
    return ",".join(map(str, numbers))


def _number(value: float) -> str:
    return str(int(value)) if value == int(value) and abs(value) < 2**63 else repr(float(value))
