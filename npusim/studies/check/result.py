"""What a search found, as data and as text."""

import os
import shlex
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from npusim.findings.log import Finding
from npusim.host.spec import each, mapped
from npusim.report.table import aligned
from npusim.studies.check.case import Subject, case_flags
from npusim.studies.check.coverage import Coverage, Waste
from npusim.studies.check.faults import Fault
from npusim.studies.spelling import literal, operator_flags

_MOST_LISTED = 8
_PARTLY_CHECKED = {
    "edge_cores_only": "ran on their first and last cores only, so unwritten output and races with the other cores "
    "were not checked there",
    "cut_short": "had a long core stopped after its first tiles",
    "blind": "ran dry only up to a branch on a value",
    "not_finite": "had a result with no finite element, which tests no value",
    "spoiled": "had an error that may hide others: search again after the fix",
}


@dataclass
class Failure:
    """One fault, at the smallest shape found."""

    soc: str
    dtype: str
    #: Of the first input.
    shape: tuple[int, ...]
    #: A Spec for each input; a list of them for a tensor list; None for one that is left out.
    inputs: dict[str, Any]
    #: Those that the case sets; the others have their defaults.
    attrs: dict[str, Any]
    finding: Finding
    #: Repeats it.
    command: str
    #: The cases that showed it, and their chips and dtypes.
    count: int = 1
    seen_on: list[tuple[str, str]] = field(default_factory=list)
    #: Every smaller shape was tried, with this chip, dtype and attributes.
    smallest: bool = False
    #: Findings at other lines or outputs that most likely have the same cause.
    also: list[Finding] = field(default_factory=list)

    @classmethod
    def of(cls, subject: Subject, fault: Fault) -> "Failure":
        outcome, case, finding = fault.outcome, fault.outcome.case, replace(fault.finding, count=1)
        options: dict[str, Any] = {
            "budget": case.budget if finding.kind == "budget" and finding.core is not None else None
        }
        if outcome.seen.stopped_early and finding.core:  # spare the wait for a long core before it
            options["core_order"] = (finding.core,)
        if fault.finding in outcome.hidden:
            options["on_fault"] = "report"
        target = subject.target(case)
        words = ["npusim", "run", subject.spelling, *operator_flags(subject.op), "--soc", target.soc_spelling]
        repeat = shlex.join(words + case_flags(subject, case, outcome.ranges, **options))
        where = target.soc_name, target.dtype, case.first_shape, subject.specs(case), case.family.attrs
        seen_on = [(t.soc_name, t.dtype) for i, t in enumerate(subject.targets) if i in fault.targets]
        return cls(*where, finding, repeat, len(fault.targets), seen_on, fault.proven, fault.also)

    @property
    def case(self) -> str:
        """`float16[4, 8] on ascend910b`, with each input and attribute where they differ."""
        return described(self.inputs, self.attrs, self.dtype, self.soc)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "shape": list(self.shape),
            "inputs": inputs_to_dict(self.inputs),
            "finding": self.finding.to_dict(),
            "also": [finding.to_dict() for finding in self.also],
            "seen_on": [{"soc": soc, "dtype": dtype} for soc, dtype in self.seen_on],
        }

    def lines(self) -> Iterator[tuple[str, str]]:
        chips: dict[str, list[str]] = {}
        for soc, dtype in self.seen_on:
            chips.setdefault(soc, []).append(dtype)
        where = "; ".join(f"{soc} {', '.join(dict.fromkeys(dtypes))}" for soc, dtypes in chips.items())
        headline, _, details = str(self.finding).partition("\n")
        yield headline, "bold red" if self.finding.severity == "error" else "bold yellow"
        yield from ((line, "") for line in details.splitlines())
        yield f"  {'smallest shape' if self.smallest else 'smallest shape found'}: {self.case}", "bold"
        yield f"  seen in {counted(self.count, 'case')}: {where}", ""
        yield from ((f"  also {_in_brief(finding)}", "") for finding in self.also[:_MOST_LISTED])
        if len(self.also) > _MOST_LISTED:
            yield f"  and {len(self.also) - _MOST_LISTED} more like these", ""
        yield f"  {self.command}", "cyan"

    def __str__(self) -> str:
        return "\n".join(text for text, _ in self.lines())


@dataclass(repr=False)
class CheckResult:
    name: str
    #: The cases that ran, and those that the operator turned down.
    cases: int = 0
    rejected: int = 0
    #: Errors; with `strict`, warnings too. Errors come first, and of each sort the smallest.
    failures: list[Failure] = field(default_factory=list)
    warnings: list[Failure] = field(default_factory=list)
    notes: list[Failure] = field(default_factory=list)
    #: What limited the search.
    remarks: list[str] = field(default_factory=list)
    #: Each chip and dtype on which no case ran, with a reason that the operator gave.
    untested: list[str] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    waste: list[Waste] = field(default_factory=list)
    interrupted: bool = False
    #: The cases that neither ran nor were rejected, by the reason.
    left_out: dict[str, int] = field(default_factory=dict)
    #: The cases whose values were compared with the golden result.
    compared: int = 0
    #: What interrupted the search, if it was not Ctrl-C.
    error: str = ""

    @property
    def ok(self) -> bool:
        """True when the search ended, ran at least one case, and found no failure."""
        return self.cases > 0 and not self.failures and not self.interrupted

    def to_dict(self) -> dict[str, Any]:
        found = {
            key: [item.to_dict() for item in vars(self)[key]] for key in ("failures", "warnings", "notes")
        }
        tables = {key: [asdict(item) for item in vars(self)[key]] for key in ("coverage", "waste")}
        return {"ok": self.ok} | vars(self) | found | tables

    def lines(self) -> Iterator[tuple[str, str]]:
        """The report, each line with its style on a terminal."""
        if self.cases:
            yield from self._covered()
        if self.ok:
            yield from self._wasted()
        if self.notes or self.remarks or self.untested or self.left_out:
            yield from _heading("Notes")
        for text in (*self.untested, *self.left_out_lines(), *self.remarks):
            yield f"  {text}", ""
        for note in self.notes:
            yield f"  {_in_brief(note.finding)}", ""
            yield f"    {note.command}", "dim"
        for failure in (*self.failures, *self.warnings):
            yield "", ""
            yield from failure.lines()
        yield "", ""
        yield self.summary, "bold green" if self.ok else "bold red"

    def left_out_lines(self) -> list[str]:
        return [f"{counted(count, 'case')} left out, as {why}" for why, count in self.left_out.items()]

    @property
    def summary(self) -> str:
        counts = counted(self.cases, "case")
        if self.rejected:
            counts += f"; the operator rejected {self.rejected:,} more"
        if self.left_out:
            counts += f"; {sum(self.left_out.values()):,} left out"
        if self.untested and self.cases:
            counts += f"; {len(self.untested)} of the chips and dtypes untested"
        found = counted(len(self.failures), "fault") if self.failures else "no fault found"
        if self.warnings:
            found += f", {counted(len(self.warnings), 'warning')}"
        if self.interrupted:
            return f"{self.name}: interrupted; so far {found} in {counts}"
        if not self.cases:
            advice = "list shapes that it takes in Operator(cases=...)"
            return f"{self.name}: nothing was tested, as it rejected all {self.rejected:,} cases; {advice}"
        return f"{self.name}: {'passed' if self.ok else 'FAILED'}; {found} in {counts}"

    def __str__(self) -> str:
        return "\n".join(text for text, _ in self.lines()).strip("\n")

    def __repr__(self) -> str:
        return f"<CheckResult {self.summary}>"

    def _covered(self) -> Iterator[tuple[str, str]]:
        rows = [item for item in self.coverage if item.with_data + item.dry + item.edge_cores_only]
        yield from _heading("Covered: the cases of each sort, and the elements of the largest")
        sorts = ("with data", "largest", "dry", "largest", "first and last core", "largest")
        yield from _table(("chip", "dtype", *sorts, "tiles a core"), [_coverage_row(item) for item in rows])
        for label, values in (
            ("keys and templates", [variant for c in rows for variant in c.variants]),
            ("attributes", [attrs for c in rows for attrs in c.attrs]),
            ("ranks", [str(rank) for rank in sorted(rank for c in rows for rank in c.ranks)]),
            ("broadcasting", [text for c in rows for text in c.broadcasts]),
            ("data with structure", [text for c in rows for text in c.structures]),
            ("last tiles", [tail for c in rows for tail in c.tails]),
        ):
            if unique := list(dict.fromkeys(values)):
                more = f" and {len(unique) - _MOST_LISTED} more" if len(unique) > _MOST_LISTED else ""
                yield _wrapped(f"{label}: {'; '.join(unique[:_MOST_LISTED])}{more}"), ""
        for field_name, text in _PARTLY_CHECKED.items():
            if count := sum(getattr(c, field_name) for c in rows):
                yield _wrapped(f"{counted(count, 'case')} {text}"), "dim"

    def _wasted(self) -> Iterator[tuple[str, str]]:
        if rows := [_waste_row(waste) for waste in self.waste if waste.ub_used]:
            yield from _heading("Wasted, on large shapes")
            yield from _table(("chip", "dtype", "unused UB", "idle cores", "busiest core / mean"), rows)


def described(inputs: dict[str, Any], attrs: dict[str, Any], dtype: str, soc: str) -> str:
    texts = {name: ", ".join(map(str, each(spec))) or "none" for name, spec in inputs.items()}
    alike = len(set(texts.values())) == 1
    tensors = set(texts.values()) if alike else [f"{name}: {text}" for name, text in texts.items()]
    settings = [f"{name}={literal(value)}" for name, value in attrs.items()]
    return f"{', '.join([*tensors, *settings]) or dtype} on {soc}"


def inputs_to_dict(inputs: dict[str, Any]) -> dict[str, Any]:
    return {
        name: mapped(lambda spec: {"shape": list(spec.shape), "dtype": spec.dtype.name}, value)
        for name, value in inputs.items()
    }


def _in_brief(finding: Finding) -> str:
    place = (
        f" ({os.path.basename(finding.file)}:{finding.line})"
        if finding.file and finding.kind != "mismatch"
        else ""
    )
    return f"{finding.kind}: {finding.message.splitlines()[0]}{place}"


def _coverage_row(c: Coverage) -> tuple[Any, ...]:
    dry = c.dry, c.largest_on_every_core if c.dry else 0
    edge_cores = c.edge_cores_only, c.largest if c.edge_cores_only else 0
    tiles = f"{c.tiles_per_core:,} ({c.tiles_with_data:,} with data)"
    return c.soc, c.dtype, c.with_data, c.largest_with_data, *dry, *edge_cores, tiles


def _waste_row(waste: Waste) -> tuple[str, ...]:
    unused = max(0, waste.ub_size - waste.ub_used)
    idle = "not reached" if waste.idle_cores is None else "none"
    if waste.idle_shape:
        idle = f"{waste.idle_cores} of {waste.cores} at {list(waste.idle_shape)}"
    balance = "not reached" if waste.imbalance is None else "even"
    if waste.imbalance_shape and waste.imbalance != 1:
        balance = f"{waste.imbalance:.2f} at {list(waste.imbalance_shape)}"
    return waste.soc, waste.dtype, f"{unused:,} B ({unused / waste.ub_size:.0%})", idle, balance


def _heading(text: str) -> Iterator[tuple[str, str]]:
    yield "", ""
    yield text, "bold"


def _table(header: tuple[str, ...], rows: list[Any]) -> Iterator[tuple[str, str]]:
    numbers = [column for column, cell in enumerate(rows[0]) if isinstance(cell, int)]
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows]
    return ((line.plain, "dim" if line.style else "") for line in aligned([header, *cells], numbers, "  "))


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 108, initial_indent="  ", subsequent_indent="    ")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
