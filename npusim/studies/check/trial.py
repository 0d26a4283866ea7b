"""Runs one case, and says what came of it whatever the operator does."""

from dataclasses import dataclass, field, replace

from npusim.errors import InputError
from npusim.findings.causes import Cause, Reason
from npusim.findings.log import Finding, Log
from npusim.findings.tracebacks import exception_finding
from npusim.host.golden import shaped_like_output
from npusim.host.interface import Call
from npusim.host.run import Run
from npusim.studies.check.case import Case, Mode, Ranges, Subject
from npusim.studies.check.data import Data, draw
from npusim.studies.check.effects import behind, leaves_visible
from npusim.studies.check.effort import MOST_DATA, PER_CASE, PER_ELEMENT, PER_LINE, SMALL, launch_work
from npusim.studies.check.planning import ENDLESS_LINES, Kind, Planned, call_of, plan
from npusim.studies.check.verdict import Verdict
from npusim.studies.check.watch import Behaviour, Watch
from npusim.studies.guards import Endless, LineLimit, Stalled, Watchdog, endless


@dataclass
class Outcome:
    case: Case
    plan: Planned
    findings: list[Finding] = field(default_factory=list)
    seen: Behaviour = field(default_factory=Behaviour)
    #: The ranges from which its data was drawn.
    ranges: Ranges = field(default_factory=dict)
    kind: Kind = Kind.RAN
    #: Why it did not run.
    reason: str = ""
    #: The golden function raised this, or gave another shape than `infer`.
    golden_fault: Finding | None = None
    compared: bool = False
    #: Those of the findings that come only if the run keeps going after an error.
    hidden: list[Finding] = field(default_factory=list)
    #: A dry run met a branch on a value.
    blind: bool = False
    work: float = PER_CASE

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def ran(self) -> bool:
        return self.kind is Kind.RAN

    @property
    def passed(self) -> bool:
        return self.ran and not self.errors

    @property
    def needs_values(self) -> bool:
        """Its only errors are stores of two cores to the same bytes, which equal values would make a warning."""
        return self.ran and {error.cause for error in self.errors} == {Cause(Reason.VALUES_UNKNOWN)}

    @property
    def sound(self) -> bool:
        """Any errors leave its addresses right, so a run on every core may show more."""
        return (
            self.ran
            and leaves_visible(self.errors, "out-of-bounds")
            and leaves_visible(self.errors, "deadlock")
        )

    @property
    def not_finite(self) -> list[Finding]:
        """The warnings that an output has no finite element."""
        return [item for item in self.findings if item.cause and item.cause.reason is Reason.NOT_FINITE]

    @property
    def has_finite_values(self) -> bool:
        plain = self.case.mode is Mode.RANDOM and not self.case.structure and all(self.case.extents)
        return self.compared and plain and not self.not_finite

    @property
    def hung(self) -> bool:
        return any(finding.kind == "budget" for finding in self.errors)

    def work_in_full(self, with_data: bool) -> float:
        """What the case would take on every core."""
        launch = launch_work(self.seen.cores_in_all, self.seen.instructions_in_all, with_data)
        return PER_CASE + (launch + with_data * PER_ELEMENT * self.plan.elements)


def attempt(subject: Subject, case: Case, planned: Planned | None = None) -> Outcome:
    """`planned` is the plan of this shape, if that is at hand."""
    if planned is None or planned.kind is Kind.TOO_SLOW or planned.fault:
        planned = plan(subject, case, ENDLESS_LINES)
    outcome = Outcome(case, planned, kind=planned.kind, reason=str(planned.refusal or ""))
    outcome.ranges = subject.ranges | case.family.ranges
    outcome.work += PER_LINE * planned.lines
    if not outcome.ran:
        return outcome
    if case.mode.has_data and planned.elements > MOST_DATA:
        case = outcome.case = case.but(mode=Mode.DRY)
    data = draw(subject, case) if case.mode.has_data else None
    if data:
        outcome.ranges = data.ranges
        outcome.work += PER_ELEMENT * planned.elements
    if not (data and data.refusal):
        if planned.fault:
            outcome.findings.append(planned.fault)
        else:
            _run(subject, outcome, data)
    if outcome.errors and not data and planned.elements <= SMALL:
        data = draw(subject, case)
    if data and data.refusal:  # what the golden function does not take has no right answer
        outcome.golden_fault, outcome.findings = exception_finding(data.refusal), []
        outcome.kind = Kind.REJECTED
        outcome.reason = f"the golden function raises {outcome.golden_fault.message.splitlines()[0]}"
    if outcome.seen.skipped_cores and any(finding.kind == "deadlock" for finding in outcome.errors):
        if outcome.seen.stopped_early or outcome.blind:  # it waits for a core that the search has stopped
            outcome.findings = [finding for finding in outcome.findings if finding.kind != "deadlock"]
        else:
            return attempt(subject, case.but(mode=Mode.DRY), planned)
    return outcome


def _run(subject: Subject, outcome: Outcome, data: Data | None) -> None:
    case, op = outcome.case, subject.op
    if data:
        call = op.bind((), data.tensors | data.attrs | {"options": subject.target(case).options})
    else:
        call = call_of(subject, case, subject.specs(case))
    run = _guarded(subject, outcome, call, "raise")
    outcome.findings = [finding for finding in run.findings if finding.kind != "unchecked"]
    if case.mode in (Mode.EXTREMES, Mode.LARGE_FLOATS, Mode.LARGE_INTEGERS):
        # No operator promises anything for these, unless its range says so
        outcome.findings = [
            f if f.kind == "mismatch" else replace(f, severity="note") for f in outcome.findings
        ]
    known = len(outcome.findings)
    if keeps_going := subject.looks_behind and bool(outcome.errors) and leaves_visible(outcome.errors):
        run = _guarded(subject, outcome, call, "report")
        outcome.findings += behind(outcome.findings, [f for f in run.findings if f.kind != "unchecked"])
    errors = [finding for finding in run.findings if finding.severity == "error"]
    if subject.compares_bits:
        outcome.compared = bool(data) and run.complete and not run.faulted
    elif data and data.golden and run.complete and leaves_visible(errors, "mismatch"):
        _compare(subject, outcome, data, run)
    outcome.hidden = outcome.findings[known:] if keeps_going else []


def _guarded(subject: Subject, outcome: Outcome, call: Call, on_fault: str) -> Run:
    try:
        run = _launch(subject, outcome, call, on_fault, count_lines=False)
    except Stalled:
        run = _launch(subject, outcome, call, on_fault, count_lines=True)
    outcome.work += launch_work(outcome.seen.cores_run, outcome.seen.instructions, not call.dry)
    outcome.blind = any(finding.kind == "unchecked" and finding.core is not None for finding in run.findings)
    return run


def _launch(subject: Subject, outcome: Outcome, call: Call, on_fault: str, count_lines: bool) -> Run:
    case = outcome.case
    watch = Watch(case.instruction_limit, patient=case.budget is not None)
    call.options = replace(
        call.options,
        on_fault=on_fault,
        budget=case.budget,
        edge_cores_only=case.mode is Mode.EDGE_CORES,
        record="summary" if case.traced else "none",
        observers=(*subject.options.observers, watch),
    )
    run, outcome.seen = subject.op.new_run(call), watch.seen
    lines = ENDLESS_LINES if case.budget else ENDLESS_LINES // 5
    try:
        with LineLimit(lines, lambda: watch.pulse) if count_lines else Watchdog(lambda: watch.pulse):
            return subject.op.attempt(call, compare=False, run=run)
    except Endless as loop:
        outcome.work += PER_LINE * lines
        if case.budget is None:
            watch.seen.stopped_early = watch.seen.stalled = True
        else:
            run.findings.append(endless(loop, f"{lines} lines"))
    except MemoryError:
        outcome.kind = Kind.NO_MEMORY
    except InputError as error:  # from a later step of a chain
        if getattr(error, "fatal", False):
            raise
        outcome.kind, outcome.reason = Kind.REJECTED, str(error)
    run.complete = False
    return run


def _compare(subject: Subject, outcome: Outcome, data: Data, run: Run) -> None:
    op, log = subject.op, Log(tuple(subject.options.allow), raising=False)
    outcome.compared = True
    for name, golden in (data.golden or {}).items():
        try:
            golden = shaped_like_output(run, name, golden)
        except InputError as error:
            outcome.golden_fault = log.report(
                "mismatch", str(error), op.site, cause=Cause(Reason.SHAPE, name)
            )
        else:
            Verdict(op, data, name, run.outputs[name], golden).report(outcome.case, run, log)
    outcome.findings += log.findings
