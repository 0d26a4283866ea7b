"""Groups the findings of all cases into faults."""

from dataclasses import dataclass, field, replace
from typing import Any

from npusim.findings.causes import Cause, Reason
from npusim.findings.log import Finding
from npusim.studies.check.case import Family, Mode
from npusim.studies.check.planning import Kind
from npusim.studies.check.trial import Outcome

_SEVERITIES = ("error", "warning", "note")


def fault_key(finding: Finding) -> tuple[Any, ...]:
    """Findings with one key are one fault."""
    if finding.kind == "budget":  # it may strike at any line of the loop
        return finding.severity, finding.kind
    if concerns_values(finding):  # at any store to the output
        return finding.severity, finding.kind, finding.cause
    cause = finding.cause if finding.kind in ("exception", "out-of-bounds") else None
    return finding.severity, finding.kind, finding.file, finding.line, cause


def concerns_values(finding: Finding) -> bool:
    return finding.kind == "mismatch" or bool(finding.cause and finding.cause.reason is Reason.BIASED)


@dataclass
class Fault:
    key: tuple[Any, ...]
    #: The smallest case so far, and the target of each case that showed it.
    outcome: Outcome
    targets: list[int]
    #: Where a smaller case may lie, and the work to spend on looking.
    families: list[Family] = field(default_factory=list)
    allowance: float = 0.0
    #: The first family's tiling is that of a later one with the same elements in one axis.
    flat: bool = False
    #: Every smaller shape of these families was tried.
    proven: bool = False
    #: The findings of other faults that are all but the same.
    also: list[Finding] = field(default_factory=list)

    @property
    def finding(self) -> Finding:
        return _finding(self.outcome, self.key)

    def shows_in(self, outcome: Outcome) -> bool:
        return outcome.ran and self.key in map(fault_key, outcome.findings)


def faults_in(outcomes: list[Outcome]) -> list[Fault]:
    """Each at its smallest case, with those that are all but the same folded into it."""
    found: dict[Any, list[Outcome]] = {}
    tested = {item.case.family.target for item in outcomes if item.has_finite_values}
    for outcome in outcomes:
        if outcome.case.family.target in tested and outcome.not_finite:  # the report counts these
            outcome = replace(outcome, findings=[f for f in outcome.findings if f not in outcome.not_finite])
        for key in dict.fromkeys(map(fault_key, outcome.findings if outcome.ran else ())):
            found.setdefault(key, []).append(outcome)
    for key in [key for key in found if key[0] == "error" and ("warning", *key[1:]) in found]:
        # With data the cores stored equal values at this line, and a dry run cannot say more.
        found[key] = [
            item for item in found[key] if _finding(item, key).cause != Cause(Reason.VALUES_UNKNOWN)
        ]
    if not any(cases and key[0] == "error" for key, cases in found.items()):
        # A golden function that takes nothing at all is broken, and must not turn into a pass.
        refused = next((outcome for outcome in outcomes if outcome.golden_fault), None)
        if refused and (finding := refused.golden_fault) and not any(item.compared for item in outcomes):
            found[fault_key(finding)] = [replace(refused, findings=[finding], kind=Kind.RAN)]
    faults: dict[Any, Fault] = {}
    ids = {key: set(map(id, cases)) for key, cases in found.items()}
    for key in sorted(
        filter(found.get, found), key=lambda key: (_SEVERITIES.index(key[0]), -len(found[key]))
    ):
        fault = Fault(key, min(found[key], key=plainness), [item.case.family.target for item in found[key]])
        if twin := next((f for f in faults.values() if _alike(f, fault, ids[key] <= ids[f.key])), None):
            twin.also.append(replace(fault.finding, count=1))
        else:
            faults[key] = fault
    return list(faults.values())


def _finding(outcome: Outcome, key: tuple[Any, ...]) -> Finding:
    return next(finding for finding in outcome.findings if fault_key(finding) == key)


def _alike(main: Fault, other: Fault, never_alone: bool) -> bool:
    """Whether one change is likely to cure both."""
    a, b = main.finding, other.finding
    here, there = (a.file, a.line), (b.file, b.line)
    if (a.kind, b.kind) == ("out-of-bounds", "gm-overrun"):
        return here == there or there in [(finding.file, finding.line) for finding in main.also]
    if (a.kind, a.severity) != (b.kind, b.severity) or b.severity == "note":
        return False
    if a.kind in ("race", "core-race"):  # with one earlier access, or between the same two lines
        first, second = (a.other_file, a.other_line), (b.other_file, b.other_line)
        return first == second or (first, second) == (there, here)
    return never_alone


def plainness(outcome: Outcome) -> tuple[Any, ...]:
    """Sorts first the case that makes the best example."""
    case = outcome.case
    return (
        case.mode is Mode.EXTREMES,
        case.order,
        bool(case.structure),
        len(case.family.attrs),
        case.family.target,
    )
