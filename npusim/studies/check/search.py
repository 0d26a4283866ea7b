"""The search: four rounds of independent jobs, whose results do not depend on where or when they ran."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from npusim.errors import InputError
from npusim.findings.log import Finding
from npusim.machine.options import Options
from npusim.studies.check.case import Case, Mode, Ranges, Subject
from npusim.studies.check.coverage import coverage_of, waste_of
from npusim.studies.check.faults import Fault, faults_in, plainness
from npusim.studies.check.planning import Kind, Planned
from npusim.studies.check.promote import promoted
from npusim.studies.check.result import CheckResult, Failure
from npusim.studies.check.scout import Route, routes, scout, share_budget
from npusim.studies.check.shrink import shrink
from npusim.studies.check.subject import subject_of
from npusim.studies.check.survey import Survey, survey
from npusim.studies.check.trial import Outcome, attempt
from npusim.studies.workers import ClusterLost, Workers

MAX_ELEMENTS = 2**33
BUDGET = 100_000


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
    subject = replace(subject, looks_behind=not fail_fast)
    failing = ("error", "warning") if strict else ("error",)
    search = Search(subject, lambda finding: finding.severity in failing, fail_fast, progress)
    return search.run(Workers(jobs, scheduler))


def assert_correct(op: Any, **keywords: Any) -> None:
    """A whole test in one line: raises AssertionError, with each fault and its command, unless `check` passes."""
    __tracebackhide__ = True
    result = check(op, **keywords)
    if result.interrupted:
        raise InputError(result.error) if result.error else KeyboardInterrupt
    if not result.ok:
        raise AssertionError("\n\n".join([result.summary, *map(str, result.failures), *result.untested]))


@dataclass
class _Batch:
    """What a job of the first three rounds returns. Only a survey has more than outcomes."""

    outcomes: list[Outcome]
    survey: Survey = field(default_factory=Survey)
    routes: list[Route] = field(default_factory=list)


def _explore(subject: Subject, job: tuple[int, int | Route | Case]) -> _Batch:
    if isinstance(item := job[1], int):
        found = survey(subject, item)
        return _Batch(found.outcomes, found, routes(subject, found.starts))
    return _Batch(scout(subject, item) if isinstance(item, Route) else [attempt(subject, item)])


def _crashed(job: tuple[int, Any]) -> _Batch:
    case = job[1].line.base if isinstance(job[1], Route) else job[1]
    message = "every worker died on this case or one near it: it crashes Python or runs out of memory"
    return _Batch([Outcome(case, Planned(), [Finding("exception", "error", message)])])


@dataclass
class Search:
    subject: Subject
    #: Whether a finding is a failure.
    fails: Callable[[Finding], bool]
    fail_fast: bool
    progress: Callable[[int, int], None] | None
    #: In the order of their jobs, whichever ended first. The surveys come first, one for each target.
    batches: list[_Batch] = field(default_factory=list)
    #: By the fault's key. None for a suspected endless loop that ended.
    shrunk: dict[Any, Fault | None] = field(default_factory=dict)
    done: int = 0
    stopped: bool = False

    def run(self, workers: Workers) -> CheckResult:
        try:
            with workers:
                self._rounds(workers)
                if self.stopped and not any(f and self.fails(f.finding) for f in self.shrunk.values()):
                    # It had stopped at a loop that was only long.
                    self.batches, self.shrunk, self.fail_fast, self.stopped = [], {}, False, False
                    self._rounds(workers)
        except KeyboardInterrupt:
            return self._result(interrupted=True)
        except ClusterLost as error:
            return replace(self._result(interrupted=True), error=str(error))
        return self._result(interrupted=False)

    def _rounds(self, workers: Workers) -> None:
        subject, effort, targets = self.subject, self.subject.effort, range(len(self.subject.targets))
        self._round(workers, targets, None)
        shares = [
            share_budget(b.routes, effort.scouting, i, len(targets)) for i, b in enumerate(self.batches)
        ]
        self._round(workers, [route for share in shares for route in share], _crashed)
        cases = [case for i in targets for case in promoted(subject, self.outcomes(i), effort.full_runs)]
        self._round(workers, cases, _crashed)
        faults = faults_in(self.outcomes())
        sharing = min(max(2, sum(fault.finding.severity != "note" for fault in faults)), 16)
        jobs = [self._to_shrink(fault, effort.shrinking / sharing) for fault in faults]
        for fault, smaller in self._map(workers, partial(shrink, subject), jobs, lambda fault: fault):
            self.shrunk[fault.key] = smaller

    def _map(self, workers: Workers, function: Any, jobs: list[Any], lost: Any) -> Iterator[tuple[Any, Any]]:
        tell, total = self.progress or (lambda done, total: None), self.done + len(jobs)
        tell(self.done, total)
        for result in workers.map(function, jobs, lost):
            yield result
            self.done += 1
            tell(self.done, total)

    def _round(self, workers: Workers, items: Sequence[Any], lost: Any) -> None:
        jobs, early = [] if self.stopped else list(enumerate(items, len(self.batches))), {}
        for (number, _), batch in self._map(workers, partial(_explore, self.subject), jobs, lost):
            early[number] = batch
            # Take the jobs in order, so that any count of workers stops at the same one.
            while len(self.batches) in early:
                self.batches.append(early.pop(len(self.batches)))
                judged = (item for item in self.batches[-1].outcomes if item.ran and not item.needs_values)
                if self.fail_fast and any(any(map(self.fails, item.findings)) for item in judged):
                    self.stopped = True
                    return

    def outcomes(self, target: int | None = None) -> list[Outcome]:
        outcomes = (outcome for batch in self.batches for outcome in batch.outcomes)
        return [outcome for outcome in outcomes if target in (None, outcome.case.family.target)]

    def faults(self) -> list[Fault]:
        """The errors first, and of each severity the smallest."""
        faults = [self.shrunk.get(fault.key, fault) for fault in faults_in(self.outcomes())]
        return sorted(
            filter(None, faults), key=lambda fault: (fault.key[0] != "error", plainness(fault.outcome))
        )

    def _to_shrink(self, fault: Fault, allowance: float) -> Fault:
        own = fault.outcome.case.family
        others = [start.case.family for start in self.batches[own.target].survey.starts]
        flat = [route.line.base.family for route in self.batches[own.target].routes if not route.weight]
        alike = [
            f for f in others if (f.attrs, f.ranges) == (own.attrs, own.ranges) and f not in (own, *flat)
        ]
        return replace(fault, families=[own, *alike], allowance=allowance, flat=own in flat)

    def _result(self, interrupted: bool) -> CheckResult:
        result = CheckResult(self.subject.op.name, remarks=self._remarks(), interrupted=interrupted)
        result.untested = list(self.subject.untested)
        for kind in (Kind.TOO_LARGE, Kind.TOO_SLOW, Kind.NO_MEMORY, Kind.NOT_MEANT):
            if cases := [outcome for outcome in self.outcomes() if outcome.kind is kind]:
                example = f" (as in: {cases[0].reason})" if cases[0].reason else ""
                result.left_out[kind.value + example] = len(cases)
        for index, target in enumerate(self.subject.targets):
            ran = [outcome for outcome in self.outcomes(index) if outcome.ran]
            reasons = [outcome.reason for outcome in self.outcomes(index) if outcome.kind is Kind.REJECTED]
            result.cases += len(ran)
            result.compared += sum(outcome.compared for outcome in ran)
            result.rejected += len(reasons)
            result.coverage.append(coverage_of(target, ran))
            result.waste.append(waste_of(target, ran))
            if not ran and index < len(self.batches):
                reason = f", as in: {reasons[0]}" if reasons else " or too large"
                result.untested.append(f"{target.soc_name} {target.dtype}: every case was rejected{reason}")
        for fault in self.faults():
            finding = fault.finding
            unconfirmed = finding.kind == "budget" and fault.key not in self.shrunk
            unconfirmed &= fault.outcome.case.budget != self.subject.budget
            if finding.severity == "note" or unconfirmed:
                found = result.notes
            else:
                found = result.failures if self.fails(finding) else result.warnings
            found.append(Failure.of(self.subject, fault))
        told = {_place(item.finding) for item in (*result.failures, *result.warnings)}
        result.notes = [note for note in result.notes if _place(note.finding) not in told]
        return result

    def _remarks(self) -> list[str]:
        op, outcomes = self.subject.op, self.outcomes()
        refusals = [item.reason for item in outcomes if item.golden_fault and not item.ran]
        plain = [item for item in outcomes if item.passed and item.case.mode is Mode.RANDOM and op.golden]
        uncompared = sum(not (item.compared or item.seen.stopped_early) for item in plain)
        shaped, ended = any(case.shapes for case in op.cases), None in self.shrunk.values()
        remarks = {
            "the search ended at its first fault": self.stopped,
            "the search starts from the operator's `cases`, and keeps to their ranks": shaped,
            "there is no golden function, so no values were compared": op.golden is None,
            f"in {uncompared} cases a waived error stopped a core, so no values were compared": uncompared,
            "a long loop looked endless but is not; some shapes near it were left out": ended,
            f"{len(refusals)} cases that the tiling takes count as rejected, as {''.join(refusals[:1])}": refusals,
        }
        remarks |= dict.fromkeys(self.subject.remarks, True)
        surveyed = {topic: text for batch in self.batches for topic, text in batch.survey.remarks.items()}
        return [*sorted(surveyed.values()), *(text for text, holds in remarks.items() if holds)]


def _place(finding: Finding) -> tuple[Any, ...]:
    return finding.kind, finding.file, finding.line
