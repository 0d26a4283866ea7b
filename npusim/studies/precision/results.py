"""What a precision study found, as objects, JSON and CSV."""

import csv
import io
import os
import re
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from npusim.findings.log import Finding
from npusim.formats.atomic import whole_file
from npusim.numerics.measures import Accuracy

#: The verdicts of a variant that was measured; of one that broke; and of one that does not exist.
PASS, FAIL = "pass", "fail"
FAULT = "fault"
#: Of one whose result is too large for its dtype throughout, so that agreement with the golden one says nothing.
OVERFLOW = "overflow"
UNSUPPORTED, NOT_MODELLED, REJECTED = "unsupported", "not-modelled", "rejected"

_FIGURES = ("mere", "mare", "max_ulp", "correctly_rounded", "bias_ulp", "nan_mismatches", "inf_mismatches")
_NUMBERS = re.compile(r"(?:(?:^|,)[-+]?(?:inf|\d+(?:\.\d*)?(?:e[-+]?\d+)?))+")


class Caveat(NamedTuple):
    """An instruction whose bits are "assumed" (within 1 ULP), "fitted" to published values, or "guessed"."""

    instruction: str
    basis: str
    why: str


class Points(NamedTuple):
    """For a plot: the signed error in ULPs of the worst in each `group` elements, against `label`."""

    label: str
    x: np.ndarray
    ulps: np.ndarray
    group: int


@dataclass(frozen=True)
class Error:
    """MERE and MARE over the finite elements, and the NaNs and infinities that are out of place."""

    mere: float
    mare: float
    mismatches: int
    #: For an integer output, the mean and the largest difference. One that should be 0 has no relative error.
    mean_off: float | None = None
    max_off: float | None = None

    @property
    def weight(self) -> float:
        """What lines are ranked by."""
        return self.mere if self.mean_off is None else self.mean_off


@dataclass(frozen=True)
class Caller:
    file: str
    line: int
    source: str


@dataclass(frozen=True)
class Culprit:
    """A line of the kernel, and the error of the output when that line alone rounds."""

    file: str | None
    line: int | None
    #: In a chain, the operator that ran it.
    step: str
    source: str
    instructions: tuple[str, ...]
    error: Error
    #: For a line of a shared helper, the calls that led there, innermost first.
    called_from: tuple[Caller, ...] = ()


@dataclass(frozen=True)
class Blame:
    #: The worst first. A line that adds nothing is left out.
    lines: list[Culprit]
    #: What remains when no line rounds: from Python scalars, constants, and the formula itself.
    rest: Error
    #: The error of the real run.
    total: Error
    used_scalars: bool
    #: A chain's steps made or copied an array with NumPy. The roundings before such a copy are in `rest`.
    host_made: bool

    @property
    def relies_on_rounding(self) -> bool:
        """The kernel does far worse without its roundings, so the ranking is not to be trusted."""
        return self.rest.weight > 4 * self.total.weight + 1e-7


@dataclass
class Figures:
    """The errors of one output."""

    dtype: str
    accuracy: Accuracy
    #: Misplaced NaNs and infinities make MERE and MARE infinite. These are then the figures without them.
    without_mismatches: Accuracy | None
    worst_index: tuple[int, ...]
    #: The inputs at that index, for those that are shaped like the output.
    worst_input: dict[str, Any]
    points: Points | None = field(repr=False)
    blame: Blame | None = None

    def to_dict(self) -> dict[str, Any]:
        found = {"dtype": self.dtype, **asdict(self.accuracy)}
        found |= {"worst_index": list(self.worst_index), "worst_input": self.worst_input}
        if self.without_mismatches:
            found["without_mismatches"] = {key: getattr(self.without_mismatches, key) for key in _FIGURES}
        if self.blame:
            lines = [asdict(culprit) for culprit in self.blame.lines]
            found["blame"] = [line | line.pop("error") for line in lines]
            found["blame_rest"] = asdict(self.blame.rest)
            found["host_made"] = self.blame.host_made
            found["relies_on_rounding"] = self.blame.relies_on_rounding
        return found


@dataclass
class Result:
    """One variant. Its figures are those of its worst output, and None if it did not run."""

    soc: str
    dtype: str
    attrs: dict[str, Any]
    verdict: str
    #: Why it did not pass.
    reason: str = ""
    outputs: dict[str, Figures] = field(default_factory=dict)
    rests_on: list[Caveat] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    #: Why blame was asked for and could not be given.
    no_blame: str = ""
    #: The operator, as the study names it.
    op: str = ""

    @property
    def ok(self) -> bool:
        return self.verdict == PASS

    @property
    def mere(self) -> float | None:
        return max((figures.accuracy.mere for figures in self.outputs.values()), default=None)

    @property
    def mare(self) -> float | None:
        return max((figures.accuracy.mare for figures in self.outputs.values()), default=None)

    @property
    def max_ulp(self) -> int | None:
        return max((figures.accuracy.max_ulp for figures in self.outputs.values()), default=None)

    def to_dict(self) -> dict[str, Any]:
        keys = ("op", "soc", "dtype", "attrs", "mere", "mare", "max_ulp", "ok", "verdict", "reason")
        return {key: getattr(self, key) for key in keys} | {
            "rests_on": [caveat._asdict() for caveat in self.rests_on],
            "outputs": {name: figures.to_dict() for name, figures in self.outputs.items()},
            "findings": [finding.to_dict() for finding in self.findings],
            **({"no_blame": self.no_blame} if self.no_blame else {}),
        }


@dataclass(repr=False)
class Measurements:
    """All that a study found."""

    name: str
    #: What each input holds, in words.
    inputs: dict[str, str]
    #: None for an exhaustive study.
    shapes: dict[str, Any] | None
    seed: int
    #: The attributes that were varied, and those that were set.
    varied: list[str]
    fixed: dict[str, Any]
    variants: list[Result]
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Some variant ran, and all that ran passed. One that the chip lacks is no failure."""
        verdicts = {variant.verdict for variant in self.variants}
        return PASS in verdicts and not verdicts & {FAIL, FAULT}

    @property
    def measured(self) -> bool:
        """The comparison was made: some variant has figures, good or bad, and no kernel had a fault."""
        verdicts = {variant.verdict for variant in self.variants}
        return bool(verdicts & {PASS, FAIL}) and FAULT not in verdicts

    def label(self, variant: Result) -> str:
        """What tells a variant from the others."""
        attrs = (f"{name}={shown(variant.attrs[name])}" for name in self.varied if name in variant.attrs)
        return " ".join((*[variant.op] * self.differs("op"), variant.soc, variant.dtype, *attrs))

    def differs(self, key: str) -> bool:
        """Whether the variants have more than one `op`, `soc` or `dtype`."""
        return len({getattr(variant, key) for variant in self.variants}) > 1

    def to_dict(self) -> dict[str, Any]:
        keys = ("ok", "measured", "inputs", "shapes", "seed", "notes")
        variants = [variant.to_dict() for variant in self.variants]
        return {"op": self.name, **{key: getattr(self, key) for key in keys}, "variants": variants}

    def to_csv(self) -> str:
        """A row for each variant and output."""
        text, figures = io.StringIO(), (*_FIGURES, "count", "left_out", "worst_actual", "worst_golden")
        ours = ("output", *figures, "worst_input", "ok", "verdict", "rests_on", "reason")
        attrs = list(dict.fromkeys(name for variant in self.variants for name in variant.attrs))
        keys = ("op", "soc", "dtype") if self.differs("op") else ("soc", "dtype")
        writer = csv.writer(text, lineterminator="\n")

        def write(cells: list[Any]) -> None:
            writer.writerow(map(_no_formula, cells))

        write([*keys, *(f"attr_{a}" if a in (*ours, *keys) else a for a in attrs), *ours])
        for variant in self.variants:
            start = [
                *(getattr(variant, key) for key in keys),
                *(shown(variant.attrs.get(a, "")) for a in attrs),
            ]
            basis = " ".join(f"{caveat.instruction}:{caveat.basis}" for caveat in variant.rests_on)
            if not variant.outputs:
                write([*start, *[""] * (len(figures) + 2), "false", variant.verdict, "", variant.reason])
            for name, found in variant.outputs.items():
                verdict, reason = verdict_of(variant, found)
                worst = " ".join(f"{key}={value!r}" for key, value in found.worst_input.items())
                numbers = [getattr(found.accuracy, key) for key in figures]
                write([*start, name, *numbers, worst, shown(verdict == PASS), verdict, basis, reason])
        return text.getvalue()

    def write_csv(self, path: str | os.PathLike[str]) -> None:
        with whole_file(path) as file:
            file.write(self.to_csv().encode())


def _no_formula(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula. A leading apostrophe keeps it text."""
    risky = (
        isinstance(cell, str)
        and cell.lstrip().startswith(("=", "+", "-", "@"))
        and not _NUMBERS.fullmatch(cell)
    )
    return f"'{cell}" if risky else cell


def verdict_of(variant: Result, figures: Figures) -> tuple[str, str]:
    """The verdict on one output, and its reason."""
    if variant.verdict not in (PASS, FAIL):
        return variant.verdict, variant.reason
    return PASS if figures.accuracy.ok else FAIL, figures.accuracy.reason


def shown(value: Any) -> str:
    """An attribute's value as the command line takes it."""
    if isinstance(value, tuple | list):
        return ",".join(map(shown, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
