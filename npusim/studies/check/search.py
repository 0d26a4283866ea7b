"""The search: four rounds of independent jobs, whose results do not depend on where or when they ran."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from npusim.findings.log import Finding
from npusim.machine.options import Options
from npusim.studies.check.case import Case, Mode, Ranges, Subject, command
from npusim.studies.check.coverage import coverage_of, first_shape, waste_of
from npusim.studies.check.planning import Plan
from npusim.studies.check.promote import promoted
from npusim.studies.check.result import CheckResult, Failure
from npusim.studies.check.scout import Walk, funded, scout, walks
from npusim.studies.check.shrink import Fault, shrink
from npusim.studies.check.subject import subject_of
from npusim.studies.check.survey import Survey, survey
from npusim.studies.check.trial import Outcome, attempt, fault_key
from npusim.studies.workers import Workers

MAX_ELEMENTS = 2**33
BUDGET = 100_000
#: The work of each round, for all chips and dtypes together. A unit is about a millisecond.
SCOUTING, FULL_RUNS, SHRINKING = 5000, 9000, 6000
#: Few targets do not use all of that, and many do not thin it out without limit.
_FEWEST_SHARES, _MOST_SHARES = 4, 12


def check(
    op: Any,
    *,
    soc: Any = None,
    dtype: Any = None,
    attrs: Mapping[str, Any] | None = None,
    ranges: Ranges | None = None,
    seed: int = 0,
    effort: float = 1.0,
    max_elements: int = MAX_ELEMENTS,
    budget: int = BUDGET,
    strict: bool = False,
    fail_fast: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    options: Options | None = None,
    **keywords: Any,
) -> CheckResult:
    """Search an operator's shapes, dtypes and chips for faults, and shrink each to its smallest shape.

    `op` is anything that `load_operator` takes. `soc` and `dtype`, each one or a list, narrow the search;
    `attrs` and `ranges` fix attributes and the ranges of random data. `effort` scales the number of cases.
    No tensor has more than `max_elements`. A core that gets nowhere in `budget` instructions is in an endless
    loop. `strict` makes a warning a failure. `fail_fast` ends the search at the first one.
    `keywords` are the options of a run, such as `allow`.
    `progress` is told (done, total). After Ctrl-C what was found so far comes back, marked `interrupted`.
    """
    numbers = {"seed": seed, "max_elements": max_elements, "budget": budget, "effort": effort}
    subject = subject_of(op, soc, dtype, attrs, ranges, numbers, options, keywords)
    search = _Search(
        subject, Workers(jobs, scheduler), progress or (lambda done, total: None), strict, fail_fast
    )
    try:
        with search.workers:
            search.run()
    except KeyboardInterrupt:
        return search.result(interrupted=True)
    return search.result(interrupted=False)


def assert_correct(op: Any, **keywords: Any) -> None:
    """A whole test in one line: raises AssertionError, with each fault and its command, unless `check` passes."""
    __tracebackhide__ = True
    result = check(op, **keywords)
    if result.interrupted:
        raise KeyboardInterrupt
    if not result.ok:
        raise AssertionError("\n\n".join([result.summary, *map(str, result.failures), *result.untested]))


def _job(function: Callable[[Subject, Any], Any], subject: Subject, numbered: tuple[int, Any]) -> Any:
    return function(subject, numbered[1])


def _survey(subject: Subject, target: int) -> tuple[Survey, list[Walk]]:
    found = survey(subject, target)
    return found, walks(subject, found.starts)


def _outcomes_in(result: Any) -> list[Outcome]:
    """Those of a job of any round but the last."""
    return (
        result[0].outcomes if isinstance(result, tuple) else result if isinstance(result, list) else [result]
    )


def _crashed(case: Case) -> Outcome:
    message = "every worker died on this case or one near it: it crashes Python or runs out of memory"
    return Outcome(case, Plan(), [Finding("exception", "error", message)])


class _Search:
    def __init__(
        self,
        subject: Subject,
        workers: Workers,
        progress: Callable[[int, int], None],
        strict: bool,
        fail_fast: bool,
    ) -> None:
        self.subject, self.workers, self.progress = subject, workers, progress
        #: Each round's results, by the number of the job.
        self.surveys: dict[int, tuple[Survey, list[Walk]]] = {}
        self.scouted: dict[int, list[Outcome]] = {}
        self.in_full: dict[int, Outcome] = {}
        self.shrunk: dict[int, Fault | None] = {}
        self.done = 0
        self.failing = ("error", "warning") if strict else ("error",)
        self.fail_fast, self.stopped = fail_fast, False

    def run(self) -> None:
        self._explore()
        faults = [fault for fault in self._faults() if fault.finding.severity != "note"]
        self._round(shrink, faults, self.shrunk, lambda fault: fault)
        if self.stopped and not any(f and f.finding.severity in self.failing for f in self.shrunk.values()):
            self.fail_fast = self.stopped = False  # it had stopped at a loop that was only long
            self.shrunk.clear()
            self.run()

    def _explore(self) -> None:
        targets = range(len(self.subject.targets))
        share = self.subject.effort / min(max(len(targets), _FEWEST_SHARES), _MOST_SHARES)
        self._round(_survey, targets, self.surveys, None)
        surveys = sorted(self.surveys.items())
        lines = [
            walk
            for turn, (_, found) in surveys
            for walk in funded(found, SCOUTING * share, turn, len(targets))
        ]
        self._round(scout, lines, self.scouted, lambda walk: [_crashed(walk.line.base)])
        cases = [
            case for target in targets for case in promoted(self.subject, self._of(target), FULL_RUNS * share)
        ]
        self._round(attempt, cases, self.in_full, _crashed)

    def _round(self, function: Any, items: Sequence[Any], results: dict[int, Any], lost: Any) -> None:
        if self.stopped and function is not shrink:
            return
        total, checked = self.done + len(items), 0
        self.progress(self.done, total)
        job, on_loss = partial(_job, function, self.subject), lost and (lambda numbered: lost(numbered[1]))
        for (number, _), result in self.workers.map(job, enumerate(items), on_loss):
            results[number] = result
            self.done += 1
            self.progress(self.done, total)
            # The first job to fail by its number, not by its end, so that any count of workers stops alike.
            while self.fail_fast and function is not shrink and checked in results:
                outcomes, checked = _outcomes_in(results[checked]), checked + 1
                judged = [item for item in outcomes if item.ran and not item.needs_values]
                if any(f.severity in self.failing for item in judged for f in item.findings):
                    for later in [number for number in results if number >= checked]:
                        del results[later]
                    self.stopped = True
                    return

    def _outcomes(self) -> list[Outcome]:
        rounds: list[dict[int, Any]] = [self.surveys, self.scouted, self.in_full]
        return [item for jobs in rounds for number in sorted(jobs) for item in _outcomes_in(jobs[number])]

    def _of(self, target: int) -> list[Outcome]:
        return [outcome for outcome in self._outcomes() if outcome.case.family.target == target]

    def _sightings(self) -> dict[Any, list[Outcome]]:
        """The cases that showed each fault, smallest first."""
        found: dict[Any, list[Outcome]] = {}
        for outcome in self._outcomes():
            for key in dict.fromkeys(map(fault_key, outcome.findings if outcome.ran else ())):
                found.setdefault(key, []).append(outcome)
        for key in [key for key in found if key[0] == "error" and ("warning", *key[1:]) in found]:
            # With data the cores stored equal values at this line, and a dry run cannot say more.
            found[key] = [outcome for outcome in found[key] if not outcome.needs_values]
        found = {key: cases for key, cases in found.items() if cases}
        if all(key[0] != "error" for key in found) and not any(
            outcome.compared for outcome in self._outcomes()
        ):
            # A golden function that takes nothing at all is broken, and must not turn into a pass.
            for outcome in [item for item in self._outcomes() if item.golden_fault][:1]:
                fault = outcome.golden_fault
                assert fault is not None
                found[fault_key(fault)] = [replace(outcome, findings=[fault], rejected=None)]
        return {key: sorted(cases, key=_plainness) for key, cases in found.items()}

    def _faults(self) -> list[Fault]:
        """Errors and warnings first, in the order of the last round's jobs."""
        sightings = sorted(self._sightings().items(), key=lambda item: item[0][0] == "note")
        allowance = (
            max(1, self.subject.effort)
            * SHRINKING
            / min(max(2, sum(key[0] != "note" for key, _ in sightings)), 16)
        )
        faults = []
        for key, (first, *_) in sightings:
            own = first.case.family
            others = [start.case.family for start in self.surveys[own.target][0].starts]
            alike = [f for f in others if (f.attrs, f.ranges) == (own.attrs, own.ranges) and f != own]
            flat = [walk.line.base.family for walk in self.surveys[own.target][1] if not walk.weight]
            families = [own, *(family for family in alike if family not in flat)]
            faults.append(Fault(key, first, families, allowance, own in flat))
        return faults

    def result(self, interrupted: bool) -> CheckResult:
        result = CheckResult(self.subject.op.name, interrupted=interrupted)
        for index, target in enumerate(self.subject.targets):
            outcomes = self._of(index)
            ran = [outcome for outcome in outcomes if outcome.ran]
            reasons = [outcome.rejected for outcome in outcomes if outcome.rejected]
            result.cases += len(ran)
            result.rejected += len(reasons)
            result.coverage.append(coverage_of(target, ran))
            result.waste.append(waste_of(target, ran))
            if not ran and index in self.surveys:
                reason = f", as in: {reasons[0]}" if reasons else " or too large"
                result.untested.append(f"{target.soc_name} {target.dtype}: every case was rejected{reason}")
        result.remarks = self._remarks()
        sightings = self._sightings()
        faults = [self.shrunk.get(number, fault) for number, fault in enumerate(self._faults())]
        for fault in sorted(filter(None, faults), key=lambda fault: _plainness(fault.outcome)):
            severity = fault.finding.severity
            unconfirmed = fault.finding.kind == "budget" and fault not in self.shrunk.values()
            if severity == "note" or (unconfirmed and fault.outcome.case.budget != self.subject.budget):
                found = result.notes
            else:
                found = result.failures if severity in self.failing else result.warnings
            found.append(self._failure(fault, sightings[fault.key]))
        told = {_place(item.finding) for item in (*result.failures, *result.warnings)}
        result.notes = [note for note in result.notes if _place(note.finding) not in told]
        return result

    def _remarks(self) -> list[str]:
        remarks = sorted({remark for found, _ in self.surveys.values() for remark in found.remarks})
        outcomes = self._outcomes()
        if self.stopped:
            remarks.append("the search ended at its first fault")
        if any(example.shapes for example in self.subject.op.cases):
            remarks.append("the search starts from the operator's `cases`, and keeps to their ranks")
        if self.subject.op.golden is None:
            remarks.append("there is no golden function, so no values were compared")
        if any(outcome.plan.skipped == "too slow" for outcome in outcomes):
            remarks.append("the tiling takes too long on large shapes, or does not end; those were left out")
        if None in self.shrunk.values():
            remarks.append("a long loop looked endless but is not; some shapes near it were left out")
        refusals = [o.rejected for o in outcomes if o.golden_fault and o.rejected]
        if refusals:
            remarks.append(f"some shapes that the tiling takes were left out, as {refusals[0]}")
        return list({re.sub(r"\(.*", "", remark): remark for remark in remarks}.values())

    def _failure(self, fault: Fault, sightings: list[Outcome]) -> Failure:
        subject, outcome, finding = self.subject, fault.outcome, replace(fault.finding, count=1)
        case = outcome.case
        target = subject.targets[case.family.target]
        budget = case.budget if finding.kind == "budget" and finding.core is not None else None
        first_core = finding.core if outcome.seen.was_cut and finding.core else None
        seen_on = sorted({item.case.family.target for item in sightings})
        return Failure(
            soc=target.soc_name,
            dtype=target.dtype,
            shape=first_shape(outcome),
            inputs=case.specs(target.row),
            attrs=case.family.attrs,
            finding=finding,
            command=command(subject, case, outcome.ranges, budget, first_core),
            count=len(sightings),
            seen_on=[(subject.targets[index].soc_name, subject.targets[index].dtype) for index in seen_on],
            smallest=fault.proven,
        )


def _place(finding: Finding) -> tuple[Any, ...]:
    return finding.kind, finding.file, finding.line


def _plainness(outcome: Outcome) -> tuple[Any, ...]:
    case = outcome.case
    return case.mode is Mode.EXTREMES, case.order, len(case.family.attrs), case.family.target
