"""The first round: which ranks, related shapes, attributes and optional inputs the operator takes."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from npusim.findings.causes import Reason
from npusim.findings.log import Finding
from npusim.host.parameters import Example
from npusim.studies.check.broadcasting import broadcast_cases, checks_shapes
from npusim.studies.check.case import Case, Family, Mode, Ranges, Subject
from npusim.studies.check.data import index_inputs
from npusim.studies.check.edges import Line
from npusim.studies.check.effort import SMALL
from npusim.studies.check.patterns import Extents, Pattern, guesses, readings, trial_extents
from npusim.studies.check.planning import Kind, plan
from npusim.studies.check.trial import Outcome, attempt

RANKS = (1, 2, 3, 4, 0)
#: Tried when the operator takes none of those.
HIGH_RANKS = (5, 6)
_PATTERNS_PER_RANK = 4
_ATTRIBUTE_SETS = 16
_BROADCAST_STARTS = 4
#: The instructions of one core on a first case.
_FIRST_LIMIT = 20_000
_EXAMPLE_DATA, _GUESS_DATA = 2_000_000, 300_000
_NEEDS_DATA = "the kernel cannot run without data, so only small shapes were tried"


@dataclass
class Start:
    """A case that the operator takes, from which each axis is varied."""

    case: Case
    #: The most instructions of one core there.
    instructions: int
    #: Its share of the effort.
    weight: float = 1.0


@dataclass
class Survey:
    starts: list[Start] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    #: By topic, so that the targets do not repeat each other.
    remarks: dict[int | str, str] = field(default_factory=dict)


def survey(subject: Subject, target: int) -> Survey:
    return _Surveyor(subject, target).run()


class _Surveyor:
    def __init__(self, subject: Subject, target: int) -> None:
        self.subject, self.op, self.target = subject, subject.op, target
        self.result = Survey()
        #: Cases on which the host code or the golden function raised, perhaps because they are not meant.
        self.crashes: list[Outcome] = []

    def run(self) -> Survey:
        for example in self.op.cases:
            self._from_example(example)
        shaped = [example for example in self.op.cases if example.shapes]
        if not shaped or not self.result.starts:
            self._from_guesses({}, 1.0)
        for attrs in self._attribute_sets():
            self._vary(attrs=attrs, guess=not shaped)
        for start in list(self.result.starts)[: len(shaped) or 2]:
            self._vary_inputs(start.case)
        self._vary_broadcasting()
        if not self.result.starts:
            self._nothing_taken()
        elif not shaped:
            taken = {len(start.case.first_shape) for start in self.result.starts}
            for crash in reversed(self.crashes):
                if (rank := len(crash.case.first_shape)) not in taken and (
                    fault := crash.golden_fault or crash.plan.fault
                ):
                    where = f" ({fault.place})" if fault.kind == "exception" and fault.place else ""
                    headline = fault.message.splitlines()[0]
                    self.result.remarks[rank] = f"rank {rank} was left out: {headline}{where}"
        for crash in self.crashes if self.result.starts else ():
            fault = crash.golden_fault or crash.plan.fault
            reason = fault.message.splitlines()[0] if fault else crash.reason
            if all(crash is not outcome for outcome in self.result.outcomes):
                self.result.outcomes.append(
                    Outcome(crash.case, crash.plan, kind=Kind.NOT_MEANT, reason=reason)
                )
        return self.result

    def _from_example(self, example: Example) -> None:
        attrs = example.attrs | self.subject.attrs
        if not example.shapes:
            self._from_guesses(attrs, 0.5)
            return
        shapes = {item.name: example.shapes.get(item.name) for item in self.op.inputs}
        for item in self.op.inputs:
            if shapes[item.name] is None and not item.optional:
                shapes[item.name] = next(shape for shape in example.shapes.values() if shape is not None)
            if item.many and isinstance(shapes[item.name], tuple):
                shapes[item.name] = [shapes[item.name]] * 2
        patterns = readings(shapes, [item.name for item in self.op.inputs if item.value])
        givens = [Case(Family(self.target, patterns[0][0], attrs, r), patterns[0][1]) for r in self._values()]
        given = min(givens, key=lambda case: plan(self.subject, case).kind is Kind.REJECTED)
        outcome = self._try(given)
        self.result.outcomes.append(outcome)
        if outcome.golden_fault and not outcome.ran:
            self.crashes.append(outcome)
        if not outcome.ran or outcome.hung:
            return
        # The freest reading in which every axis can change; failing that, the one with the most that can.
        cases = [given.but(family=replace(outcome.case.family, pattern=p), extents=e) for p, e in patterns]
        case = max(cases, key=lambda case: self._free_axes(case) / max(1, len(case.extents)))
        small = (case.but(extents=self._cut_down(case, most)) for most in (5, 64))
        start = next((c for c in small if c.order < case.order and self._is_taken(c)), case)
        if self._is_new(start):
            self._keep(self._try(start), 1.0)

    def _cut_down(self, case: Case, most: int) -> Extents:
        *outer, last = case.extents or (0,)
        return (*(min(extent, 3) for extent in outer), min(last, most))[: len(case.extents)]

    def _is_taken(self, case: Case) -> bool:
        """Whether the host code takes it. The golden function has its say too, as the host code may not check."""
        planned = plan(self.subject, case)
        return planned.runs and (planned.elements > SMALL or not self._try(case, limit=1).golden_fault)

    def _free_axes(self, case: Case) -> int:
        doubled = (Line(case, (axis,)).at(2 * extent) for axis, extent in enumerate(case.extents))
        return sum(map(self._is_taken, doubled))

    def _from_guesses(self, attrs: dict[str, Any], weight: float) -> None:
        attrs, before = attrs | self.subject.attrs, len(self.result.starts)
        for ranks, thorough in ((RANKS, False), (HIGH_RANKS, False), ((1, 2, 3), True)):
            for rank in ranks if self.op.inputs else ranks[:1]:
                for outcome in self._taken_at(rank, attrs, thorough):
                    found = len(self.result.starts) - before
                    self._keep(outcome, weight / (1 + found))
                    if outcome.hung:
                        return
            if len(self.result.starts) > before:
                return

    def _taken_at(self, rank: int, attrs: dict[str, Any], thorough: bool) -> list[Outcome]:
        """First runs of the patterns of one rank that the operator takes."""
        patterns = list(guesses(self.op.inputs, rank, thorough))
        if self.op.infer is None and not hasattr(self.op, "steps"):  # all shapes must then be equal
            patterns = [p for p in patterns if len(set(p.tensors)) <= 1][:1]
        before = len(self.crashes)
        for place, ranges in itertools.product(range(3 if thorough else 99), self._values()):
            cases = [
                Case(Family(self.target, pattern, attrs, ranges), extents)
                for pattern in patterns
                for extents in trial_extents(pattern.axes)[place : place + 1]
            ]
            if not cases:
                break
            if taken := self._choose(cases):
                return taken
            if sum(bool(crash.golden_fault) for crash in self.crashes[before:]) >= 3 * len(patterns):
                break
        return []

    def _choose(self, cases: list[Case]) -> list[Outcome]:
        taken: list[Outcome] = []
        doubtful: list[Outcome] = []
        for case in cases:
            planned = plan(self.subject, case)
            if planned.kind is not Kind.RAN or planned.elements > _GUESS_DATA:
                if planned.kind is Kind.REJECTED and case is cases[0]:
                    self.result.outcomes.append(attempt(self.subject, case))
                continue
            if planned.fault and planned.fault.kind == "exception":
                self.crashes.append(Outcome(case, planned, [planned.fault]))
                continue
            outcome = self._try(case)
            if outcome.golden_fault:
                self.crashes.append(outcome)
            elif outcome.hung:
                return [outcome]
            elif not checks_shapes(self.subject, case):
                # It would take anything, so only a pattern on which it works is known to be meant.
                if outcome.passed:
                    return [*taken, outcome]
                doubtful.append(outcome)
            elif outcome.ran:
                taken.append(outcome)
            if len(taken) == _PATTERNS_PER_RANK:
                break
        doubtful.sort(key=lambda item: any(f.kind in ("mismatch", "out-of-bounds") for f in item.errors))
        return taken or doubtful[:1]

    def _values(self) -> list[Ranges]:
        """Ranges for the inputs that the tiling reads: their own with its two ends, or else small numbers."""
        given = {i.name: self.subject.ranges.get(i.name) or i.range for i in self.op.inputs if i.value}
        choices = {
            name: (ends, (ends[0],) * 2, (ends[1],) * 2) if ends else ((1, 1), (2, 2), (0, 0))
            for name, ends in given.items()
        }
        return [{name: ranges[i] for name, ranges in choices.items()} for i in range(3 if given else 1)]

    def _attribute_sets(self) -> Iterator[dict[str, Any]]:
        """Every combination of choices; if they are too many, each choice on its own."""
        choices = {
            name: [choice for choice in attr.choices if repr(choice) != repr(attr.default)]
            for name, attr in self.op.attrs.items()
            if attr.choices is not None and name not in self.subject.attrs
        }
        options = [[{}, *({name: choice} for choice in others)] for name, others in choices.items()]
        combinations = list(itertools.islice(itertools.product(*options), 1, _ATTRIBUTE_SETS + 1))
        if len(combinations) == _ATTRIBUTE_SETS:
            combinations = [(one,) for option in options for one in option[1:]]
        for combination in combinations:
            yield {name: value for part in combination for name, value in part.items()}

    def _vary(self, attrs: dict[str, Any], guess: bool) -> None:
        """Take other attributes from the first cases that allow them."""
        kept = 0
        for start in [s for s in self.result.starts if not s.case.family.attrs.keys() & attrs.keys()]:
            if kept < 2 and self._is_new(
                case := start.case.but_family(attrs=start.case.family.attrs | attrs)
            ):
                kept += self._keep_if_taken(case, 0.5 * start.weight)
        if not kept and guess:
            self._from_guesses(attrs, 0.5)

    def _vary_inputs(self, case: Case) -> None:
        pattern, optional = case.family.pattern, [item.name for item in self.op.inputs if item.optional]
        patterns: list[Pattern] = [pattern.without([name]) for name in optional] + [pattern.without(optional)]
        patterns += [pattern.with_lists_of(count) for count in (1, 3, 9)] + [pattern.with_lists_of(3, True)]
        cases = [case.but_family(pattern=other) for other in patterns if other.tensors]
        for other in filter(self._is_new, cases + [case.but_family(ranges=r) for r in self._values()]):
            self._keep_if_taken(other, 0.5)

    def _vary_broadcasting(self) -> None:
        """At each rank, every way to broadcast the inputs that the host code takes."""
        if self.op.infer is None and not hasattr(self.op, "steps"):
            return
        bases: dict[int, Case] = {}
        for start in self.result.starts:
            bases.setdefault(max(map(len, start.case.all_shapes), default=0), start.case)
        known = set().union(*(_paths(outcome) for outcome in self.result.outcomes))
        room = _BROADCAST_STARTS
        for base in bases.values():
            for outcome in self._broadcasts_of(base):
                if room and outcome.sound and not _paths(outcome) <= known:  # it deserves other lengths too
                    known, room = known | _paths(outcome), room - 1
                    self._keep(outcome, 0.25)
                else:
                    self.result.outcomes.append(outcome)
                if outcome.hung:
                    return

    def _broadcasts_of(self, base: Case) -> Iterator[Outcome]:
        for case, planned, meant in broadcast_cases(self.subject, base):
            if not meant:
                reason = "the outputs lack the broadcast shape"
                self.crashes.append(Outcome(case, planned, [*filter(None, [planned.fault])], reason=reason))
            elif self._is_new(case):
                if (outcome := self._try(case)).golden_fault:
                    self.crashes.append(outcome)
                else:
                    yield outcome

    def _is_new(self, case: Case) -> bool:
        return all(start.case.family != case.family for start in self.result.starts)

    def _keep_if_taken(self, case: Case, weight: float) -> bool:
        outcome = self._try(case)
        fault = outcome.plan.fault
        guessed = any(i.value and not i.range and i.name not in self.subject.ranges for i in self.op.inputs)
        not_meant = fault and fault.kind == "exception" and (guessed or _is_rank_error(fault))
        if outcome.golden_fault or not_meant:
            self.crashes.append(outcome)
            return False
        self._keep(outcome, weight)
        return outcome.ran

    def _try(self, case: Case, limit: int = _FIRST_LIMIT) -> Outcome:
        planned = plan(self.subject, case)
        if planned.kind is Kind.REJECTED or planned.elements > _EXAMPLE_DATA:
            return attempt(self.subject, case.run_as(Mode.EDGE_CORES, limit // 10))
        case = case.but_family(indices=index_inputs(self.subject, case))
        budget = self.subject.budget if limit > 1 and planned.elements < 1000 else None
        limit = limit if limit == 1 else max(400, min(limit, 2 * limit // max(1, planned.cores)))
        return attempt(self.subject, case.run_as(Mode.RANDOM, limit, budget))

    def _keep(self, outcome: Outcome, weight: float) -> None:
        self.result.outcomes.append(outcome)
        case = outcome.case
        if not outcome.ran or outcome.hung:
            return
        if outcome.sound and case.mode.has_data:
            dry = attempt(self.subject, case.but(mode=Mode.DRY))
            if not dry.needs_values and {e.kind for e in dry.errors} - {e.kind for e in outcome.errors}:
                case, self.result.remarks["data"] = case.but_family(needs_data=True), _NEEDS_DATA
        self.result.starts.append(Start(case, outcome.seen.longest, weight))

    def _nothing_taken(self) -> None:
        """With no case that works, an exception is no sign of a shape that is not meant: it is the fault."""
        if self.crashes and not any(outcome.errors for outcome in self.result.outcomes):
            crash = min(self.crashes, key=lambda item: _is_rank_error(item.golden_fault or item.plan.fault))
            findings = [crash.golden_fault] if crash.golden_fault else crash.findings
            self.result.outcomes.append(replace(crash, findings=findings, kind=Kind.RAN))


def _paths(outcome: Outcome) -> set[Any]:
    """The ways that it took through the tiling and the kernel."""
    return {(outcome.plan.variants, outcome.plan.switches, step) for step in outcome.seen.steps}


def _is_rank_error(fault: Finding | None) -> bool:
    return bool(fault and fault.cause and fault.cause.reason is Reason.BAD_INDEX)
