"""Runs one case, and says what came of it whatever the operator does."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.findings.log import Finding, KernelFault, Log
from npusim.host.interface import Call, OperatorBase
from npusim.host.run import Run
from npusim.host.simulate import logging_to
from npusim.numerics.dtypes import is_float
from npusim.numerics.measures import measure
from npusim.studies.check.case import Case, Mode, Ranges, Subject
from npusim.studies.check.data import Data, attrs_of, draw
from npusim.studies.check.guards import Endless, LineLimit, Stalled, Watchdog
from npusim.studies.check.planning import ENDLESS_LINES, Plan, call_of, crash, endless, plan
from npusim.studies.check.verdict import excuse
from npusim.studies.check.watch import Behaviour, Watch
from npusim.studies.check.wide import LARGE_FLOAT, defined_on_integers, overflowed

#: Work is counted in units of about a millisecond, from what a case does and never from the clock.
PER_CASE, PER_CORE, PER_INSTRUCTION, PER_ELEMENT, PER_LINE = 0.8, 0.9, 0.05, 0.00007, 0.0005
#: Up to this many elements, inputs and outputs together, data costs next to nothing.
SMALL = 50_000
#: No case with data has more.
MOST_DATA = 20_000_000
_DECLARE = "\nif such inputs cannot occur, say so with Input(range=...)"
_NO_VALUES = "a dry run has no values to compare"


@dataclass
class Outcome:
    case: Case
    plan: Plan
    findings: list[Finding] = field(default_factory=list)
    seen: Behaviour = field(default_factory=Behaviour)
    #: The ranges from which its data was drawn.
    ranges: Ranges = field(default_factory=dict)
    #: Why it is no case of this operator.
    rejected: str | None = None
    #: The golden function raised this, or gave another shape than `infer`.
    golden_fault: Finding | None = None
    compared: bool = False
    #: A dry run met a branch on a value.
    blind: bool = False
    work: float = PER_CASE

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def ran(self) -> bool:
        return not self.rejected and not self.plan.skipped

    @property
    def passed(self) -> bool:
        return self.ran and not self.errors

    @property
    def needs_values(self) -> bool:
        """Its only errors are stores of two cores to the same bytes, which equal values would make a warning."""
        return self.ran and bool(self.errors) and all(_NO_VALUES in error.message for error in self.errors)

    @property
    def hung(self) -> bool:
        return any(finding.kind == "budget" for finding in self.errors)

    def work_in_full(self, with_data: bool) -> float:
        """What the case would take on every core."""
        launch = PER_CORE * self.seen.cores_in_all + PER_INSTRUCTION * self.seen.instructions_in_all
        return PER_CASE + (1.4 * launch + PER_ELEMENT * self.plan.elements if with_data else launch)


def fault_key(finding: Finding) -> tuple[Any, ...]:
    """Findings with one key are one fault."""
    if finding.kind == "budget":  # it may strike at any line of the loop
        return finding.severity, finding.kind
    if finding.kind == "mismatch":
        return finding.severity, finding.kind, finding.message.split(":")[0]
    what = finding.message.split(":")[0] if finding.kind == "exception" else None
    return finding.severity, finding.kind, finding.file, finding.line, what


def cheapest_mode(case: Case, planned: Plan) -> Mode | None:
    """The most telling way to run a case that costs no more than two cores. None if there is none."""
    if case.family.needs_data:
        return Mode.RANDOM if planned.elements <= SMALL else None
    if planned.cores > 2:
        return Mode.EDGE_CORES
    return Mode.DRY if planned.elements > SMALL else Mode.RANDOM


def attempt(subject: Subject, case: Case) -> Outcome:
    planned = plan(subject, case, ENDLESS_LINES)
    outcome = Outcome(case, planned, rejected=planned.rejected, ranges=subject.ranges | case.family.ranges)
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
        outcome.golden_fault, outcome.findings = crash(data.refusal), []
        outcome.rejected = f"the golden function raises {outcome.golden_fault.message.splitlines()[0]}"
    if case.mode is Mode.EDGE_CORES and outcome.seen.skipped_cores and _kinds(outcome) & {"deadlock"}:
        if outcome.seen.was_cut or outcome.blind:  # it waits for a core that the search has stopped
            outcome.findings = [finding for finding in outcome.findings if finding.kind != "deadlock"]
        else:
            return attempt(subject, case.but(mode=Mode.DRY))
    return outcome


def _kinds(outcome: Outcome) -> set[str]:
    return {finding.kind for finding in outcome.errors}


def _run(subject: Subject, outcome: Outcome, data: Data | None) -> None:
    case, op = outcome.case, subject.op
    call = call_of(subject, case)
    if data:
        call = op.bind((), data.tensors | call.attrs | {"options": call.options})
    try:
        run = _launch(subject, outcome, call, count_lines=False)
    except Stalled:
        run = _launch(subject, outcome, call, count_lines=True)
    seen = outcome.seen
    launch = PER_CORE * seen.cores_run + PER_INSTRUCTION * seen.instructions
    outcome.work += 1.4 * launch if data else launch
    notes = [finding for finding in run.findings if finding.kind == "unchecked"]
    outcome.blind = any(finding.core is not None for finding in notes)
    outcome.findings = [finding for finding in run.findings if finding.kind != "unchecked"]
    if case.mode in (Mode.EXTREMES, Mode.LARGE_FLOATS, Mode.LARGE_INTEGERS):
        # No operator promises anything for these, unless its range says so
        outcome.findings = [replace(finding, severity="note") for finding in outcome.findings]
    if data and data.golden and run.complete and (run.ok or subject.options.on_fault == "report"):
        _compare(subject, outcome, data, run)


def _launch(subject: Subject, outcome: Outcome, call: Call, count_lines: bool) -> Run:
    case = outcome.case
    watch = Watch(case.cut, patient=case.budget is not None)
    options = replace(
        call.options,
        budget=case.budget,
        edge_cores_only=case.mode is Mode.EDGE_CORES,
        observers=(*subject.options.observers, watch),
    )
    run = Run(subject.op.name, call.soc, options, call.specs, call.attrs, dry=call.dry)
    outcome.seen = watch.seen
    lines = ENDLESS_LINES if case.budget else ENDLESS_LINES // 5
    guard = LineLimit(lines, lambda: watch.pulse) if count_lines else Watchdog(lambda: watch.pulse)
    try:
        with guard, logging_to(run) as log:
            subject.op.execute(replace(call, options=options), run, log)
        return run
    except KernelFault as fault:
        run.findings += [] if fault.finding in run.findings else [fault.finding]
    except Endless as loop:
        outcome.work += PER_LINE * lines
        if case.budget is None:
            watch.seen.was_cut = watch.seen.stalled = True
        else:
            run.findings.append(endless(loop, lines, "the kernel"))
    except MemoryError:
        outcome.plan.skipped = "too large"
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError) and not hasattr(error, "core"):  # a later step of a chain
            outcome.rejected = str(error)
        else:
            run.findings.append(crash(error))
    run.complete = False
    return run


def _compare(subject: Subject, outcome: Outcome, data: Data, run: Run) -> None:
    op, log = subject.op, Log(tuple(subject.options.allow), raising=False)
    outcome.compared = True
    for name, golden in (data.golden or {}).items():
        actual = run.outputs[name]
        if golden.shape != actual.shape and not golden.size == actual.size == 1:
            shapes = f"{list(actual.shape)} for {list(golden.shape)}"
            log.report("mismatch", f"'{name}' has another shape than the golden result: {shapes}", op.site)
            outcome.golden_fault = log.findings[-1]
            continue
        golden = golden.reshape(actual.shape)
        if verdict := _judge(op, outcome.case, data, name, actual, golden):
            log.report("mismatch", verdict[0], op.site, severity=verdict[1])
    outcome.findings += log.findings


def _judge(
    op: OperatorBase, case: Case, data: Data, name: str, actual: np.ndarray, golden: np.ndarray
) -> tuple[str, str | None] | None:
    """The message and the severity for an output that is not right. A severity of None is an error."""
    attrs, judged = attrs_of(op, case), np.ones(actual.shape, bool)
    headline, severity, advice = f"'{name}' differs from the golden result", None, ""
    if case.mode is Mode.LARGE_FLOATS:
        judged = overflowed(actual, golden)
        headline, severity = f"'{name}' overflows on the way for inputs of up to {LARGE_FLOAT:g}", "warning"
        advice = _DECLARE
    elif case.mode is Mode.LARGE_INTEGERS:
        judged, advice = defined_on_integers(op, data.tensors, attrs, name, actual), _DECLARE
    if not judged.any():
        return None
    if advice:  # the other elements count as right
        own = actual.astype(np.float64) if is_float(actual.dtype) else actual
        golden = np.where(judged, golden, own)
    accuracy = measure(actual, golden, op.tolerance_for(actual.dtype))
    if accuracy.ok:
        return None
    where = [int(i) for i in np.unravel_index(accuracy.worst_index or 0, actual.shape)]
    worst = f"the worst is {name}{where} = {accuracy.worst_actual:.9g}, for {accuracy.worst_golden:.9g}"
    uniform = case.mode is Mode.RANDOM
    if case.mode is Mode.EXTREMES:
        headline, severity = f"{headline} on infinities, NaN, or huge or tiny inputs", "note"
    elif not advice and (reason := excuse(op, data.tensors, attrs, name, actual, golden, uniform)):
        headline, severity = f"'{name}' misses the accuracy standard only because {reason}", "note"
    elif uniform and np.isnan(accuracy.worst_golden or 0.0):
        advice = _DECLARE
    return f"{headline}: {accuracy.reason}\n{worst}{advice}", severity
