"""Groups the findings of all cases into faults."""

from dataclasses import dataclass, field, replace
from typing import Any

from npusim.findings.causes import Reason
from npusim.findings.log import Finding
from npusim.studies.check.case import Family, Mode
from npusim.studies.check.planning import Kind
from npusim.studies.check.trial import Outcome


def fault_key(finding: Finding) -> tuple[Any, ...]:
    """Findings with one key are one fault."""
    if finding.kind == "budget":  # it may strike at any line of the loop
        return finding.severity, finding.kind
    if concerns_values(finding):  # at any store to the output
        return finding.severity, finding.kind, finding.cause
    cause = finding.cause if finding.kind == "exception" else None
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

    @property
    def finding(self) -> Finding:
        return next(finding for finding in self.outcome.findings if fault_key(finding) == self.key)

    def shows_in(self, outcome: Outcome) -> bool:
        return outcome.ran and self.key in map(fault_key, outcome.findings)


def faults_in(outcomes: list[Outcome]) -> list[Fault]:
    """Each at its smallest case, the notes last."""
    found: dict[Any, list[Outcome]] = {}
    for outcome in outcomes:
        for key in dict.fromkeys(map(fault_key, outcome.findings if outcome.ran else ())):
            found.setdefault(key, []).append(outcome)
    for key in [key for key in found if key[0] == "error" and ("warning", *key[1:]) in found]:
        # With data the cores stored equal values at this line, and a dry run cannot say more.
        found[key] = [outcome for outcome in found[key] if not outcome.needs_values]
    if not any(cases and key[0] == "error" for key, cases in found.items()):
        # A golden function that takes nothing at all is broken, and must not turn into a pass.
        refused = next((outcome for outcome in outcomes if outcome.golden_fault), None)
        if refused and (fault := refused.golden_fault) and not any(item.compared for item in outcomes):
            found[fault_key(fault)] = [replace(refused, findings=[fault], kind=Kind.RAN)]
    faults = [
        Fault(key, min(cases, key=plainness), [item.case.family.target for item in cases])
        for key, cases in found.items()
        if cases
    ]
    return sorted(faults, key=lambda fault: fault.finding.severity == "note")


def plainness(outcome: Outcome) -> tuple[Any, ...]:
    """Sorts first the case that makes the best example."""
    case = outcome.case
    return case.mode is Mode.EXTREMES, case.order, len(case.family.attrs), case.family.target
