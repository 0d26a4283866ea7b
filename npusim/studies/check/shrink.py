"""The last round: the smallest shape that still shows a fault."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from npusim.findings.log import Finding
from npusim.studies.check.case import Case, Family, Mode, Subject
from npusim.studies.check.edges import Edges, Line
from npusim.studies.check.patterns import Extents
from npusim.studies.check.planning import plan
from npusim.studies.check.trial import PER_INSTRUCTION, SMALL, Outcome, attempt, fault_key

_FIRST_SHAPES = 24
#: So many of the smallest shapes get other data, so many times; the very smallest has room for one edge value.
_REDRAWN, _REDRAWS, _REDRAWS_OF_ONE = 6, 8, 48
#: The instructions after which a core that gets nowhere is taken to be in the same endless loop.
_SUSPECT = 1600
_MOST_SHAPES = 600
#: The work of one run that goes on to the end of a core that was cut short.
_LONG_RUN = 6000


@dataclass
class Fault:
    """One job: a fault's smallest case so far, and the families in which a smaller one may lie."""

    key: tuple[Any, ...]
    outcome: Outcome
    families: list[Family]
    allowance: float
    #: The first family's tiling is that of a later one with the same elements in one axis.
    flat: bool = False
    #: Every smaller shape of these families was tried.
    proven: bool = False

    @property
    def finding(self) -> Finding:
        return next(finding for finding in self.outcome.findings if fault_key(finding) == self.key)


def shrink(subject: Subject, fault: Fault) -> Fault | None:
    """None if it is no fault after all: a suspected endless loop that does end."""
    if fault.outcome.golden_fault and not fault.outcome.compared:
        return fault
    shrinker = _Shrinker(subject, fault)
    proven = shrinker.run()
    if fault.finding.kind != "budget" or fault.finding.core is None:  # plain Python has had its full count
        return replace(fault, outcome=shrinker.best, proven=proven)
    for suspect in (shrinker.best, fault.outcome):
        if suspect.case.budget == subject.budget:
            return replace(fault, outcome=suspect, proven=proven and suspect is shrinker.best)
        outcome = attempt(subject, suspect.case.but(budget=subject.budget))
        if outcome.hung:
            return replace(fault, outcome=outcome, proven=proven and suspect is shrinker.best)
    return None


class _Shrinker:
    def __init__(self, subject: Subject, fault: Fault) -> None:
        self.subject, self.fault, self.best = subject, fault, fault.outcome
        self.left = fault.allowance
        self.known: dict[Any, bool] = {}
        #: Some case was cut short, or left out, before it could show the fault.
        self.unsure = False
        case = self.best.case
        self.model = case.but(budget=None)
        if self.best.plan.fault:  # the kernel has no part in it
            self.model = case.but(cut=0, budget=None, mode=Mode.EDGE_CORES)
        elif self.best.hung:  # a suspicion will do until the end
            self.model = case.but(cut=_SUSPECT // 4, budget=min(case.budget or _SUSPECT, _SUSPECT))

    def run(self) -> bool:
        """Whether the best case is then known to be the smallest."""
        if self.model.mode not in (Mode.EDGE_CORES, Mode.EXTREMES) and self.best.plan.cores > 2:
            self._prefer(Mode.EDGE_CORES)
        if self.model.mode.has_data and self.best.plan.elements > SMALL:
            self._prefer(Mode.DRY)
        if not self._ascend(_FIRST_SHAPES):
            for _ in range(3):
                before = self.best
                self._flatten()
                for axis in range(len(self.best.case.extents)):
                    self._try([Line(self.best.case, (axis,)).at(1)])
                for axis in range(len(self.best.case.extents)):
                    self._shorten(axis)
                if self.best is before:
                    break
            self._run_to_the_end()
        # A proof that cannot be finished gets only a few more shapes.
        if self.fault.flat and self.best.case.family != self.fault.families[0]:
            self.fault = replace(self.fault, families=self.fault.families[1:])
        size = math.prod(self.best.case.extents)
        todo = size * sum(family.pattern.axes**2 for family in self.fault.families)
        provable = todo <= _MOST_SHAPES and todo * self.best.work < 2 * self.left
        self.left = self.left if provable else min(self.left, self.fault.allowance / 10)
        proven = self._ascend(max(todo + 1, _FIRST_SHAPES) if provable else 4 * _FIRST_SHAPES)
        if self.fault.finding.kind == "mismatch":  # with other data, a smaller shape may fail too
            self._redraw()
            proven = False
        self._plainest()
        return proven

    def _prefer(self, mode: Mode) -> None:
        """Go on in a cheaper mode, if the fault shows in it."""
        if not self.best.case.family.needs_data and self._shows(self._attempt(self.best.case.but(mode=mode))):
            self.model = self.model.but(mode=mode)

    def _attempt(self, case: Case) -> Outcome:
        outcome = attempt(self.subject, case)
        self.left -= outcome.work
        return outcome

    def _shows(self, outcome: Outcome) -> bool:
        return outcome.ran and any(fault_key(finding) == self.fault.key for finding in outcome.findings)

    def _fails(self, case: Case) -> bool:
        """Whether the fault shows in this shape. A smaller case that shows it becomes the best."""
        key = (repr(case.family), case.extents)
        if key not in self.known:
            if self.left <= 0:
                self.unsure = True
                return False
            case = self.model.but(family=case.family, extents=case.extents)
            outcome = self._attempt(case)
            self.known[key] = self._shows(outcome)
            unseen = (outcome.seen.was_cut or outcome.blind) and not self.best.plan.fault
            self.unsure |= unseen and not self.known[key]
            if self.known[key] and case.order < self.best.case.order:
                self.best = outcome
        return self.known[key]

    def _try(self, cases: Iterable[Case]) -> bool:
        """Try the smaller of these cases, smallest first, until one fails."""
        smaller = sorted((case for case in cases if case.order < self.best.case.order), key=lambda c: c.order)
        return any(map(self._fails, smaller))

    def _ascend(self, count: int) -> bool:
        """Try the `count` smallest shapes of each family. True if no smaller shape than the best is left."""
        cases, complete_below = [], math.inf
        for family in self.fault.families:
            shapes = [self.model.but(family=family, extents=e) for e in _smallest(family.pattern.axes, count)]
            cases += shapes
            if len(shapes) >= count:
                complete_below = min(complete_below, shapes[-1].order[0])
        self.unsure = False
        self._try(case for case in cases if case.order[0] <= complete_below)
        return self.best.case.order[0] <= complete_below and not self.unsure

    def _flatten(self) -> None:
        """The same elements in fewer axes."""
        extents = self.best.case.extents
        for family in self.fault.families:
            if 0 < (count := family.pattern.axes) < len(extents):
                merged = (
                    math.prod(extents[: len(extents) - count + 1]),
                    *extents[len(extents) - count + 1 :],
                )
                self._try(self.model.but(family=family, extents=e) for e in (merged, extents[-count:]))

    def _shorten(self, axis: int) -> None:
        if self.best.case.extents[axis] <= 1 or self.left <= 0:
            return
        edges = Edges(self.subject, Line(self.best.case, (axis,)))

        def length() -> int:
            return self.best.case.extents[axis] // edges.step

        tiles = edges.tile_lengths(sorted(self.best.seen.tile_lengths))
        sources = (edges.switches(), edges.blocks(), edges.cores(), edges.counters(), range(2, 10))
        lengths = {*itertools.chain(*sources, edges.tiles(tiles, 1), edges.tiles(tiles, 2))}
        self.left -= edges.work
        self._try(edges.case(n) for n in lengths if n > 0)
        # A fault may need a remainder too, so bisect among lengths with the same one before among all.
        for stride in (64, 1):
            passing = max((n for n in lengths if n < length() - 1), default=0) if stride == 1 else 0
            if stride == 1 and not self._try(
                edges.case(length() - back) for back in (1, 2) if length() > back
            ):
                break
            top, good, bad = length(), (length() - passing) // stride + 1, 0
            if stride > 1 and (top <= stride or not self._fails(edges.case(top - stride))):
                continue
            while good - bad > 1:
                middle = (good + bad) // 2
                failed = top > middle * stride and self._fails(edges.case(top - middle * stride))
                good, bad = (good, middle) if failed else (middle, bad)
        if self.best.work * 100 < self.left:
            self._try(edges.case(length() - back) for back in range(1, min(33, length())))

    def _run_to_the_end(self) -> None:
        """A 32-bit offset wraps first at the end of the last core, which a run that is cut never reaches."""
        case = self.best.case
        if case.order[0] < 1 << 30 or not case.extents or self.best.plan.fault:
            return
        axis = max(range(len(case.extents)), key=lambda axis: case.extents[axis])
        others = math.prod(case.extents) // case.extents[axis]
        for bits in (31, 32):
            shorter = Line(case, (axis,)).at(2**bits // others + 1)
            if 0.9 * case.order[0] < shorter.order[0] < case.order[0]:
                outcome = attempt(
                    self.subject, shorter.but(cut=int(_LONG_RUN / PER_INSTRUCTION / 2), budget=None)
                )
                self.best = outcome if self._shows(outcome) else self.best

    def _redraw(self) -> None:
        """A few elements may well miss the values that go wrong, so draw them again."""
        if any(item.value for item in self.subject.op.inputs):  # other values would be another tiling
            return
        family = self.best.case.family
        for number, extents in enumerate(
            filter(all, _smallest(family.pattern.axes, _REDRAWN + family.pattern.axes))
        ):
            for redraw in range(1, _REDRAWS if number else _REDRAWS_OF_ONE):
                case = self.model.but(family=family, extents=extents, redraw=redraw)
                if case.order < self.best.case.order and self._shows(outcome := self._attempt(case)):
                    self.best = outcome

    def _plainest(self) -> None:
        """Prefer a plain run, which needs the fewest flags and shows the most."""
        case = self.best.case
        planned = plan(self.subject, case)
        if (
            case.mode not in (Mode.RANDOM, Mode.EXTREMES)
            and planned.elements <= 40 * SMALL
            and not self.best.hung
        ):
            outcome = attempt(
                self.subject, case.but(mode=Mode.RANDOM, cut=max(case.cut, self.fault.outcome.case.cut))
            )
            if self._shows(outcome) and not outcome.seen.was_cut:
                self.best = outcome


def _smallest(axes: int, count: int) -> list[Extents]:
    """An empty shape for each axis, then all shapes by their size, until there are `count`."""
    shapes = [tuple(int(axis != empty) for axis in range(axes)) for empty in range(axes)]
    for size in range(1, count + 1) if axes else [1]:
        if len(shapes) < count:
            shapes += _factorings(size, axes)
    return shapes


def _factorings(size: int, axes: int) -> Iterator[Extents]:
    if axes <= 1:
        yield (size,) * axes
        return
    for first in range(1, size + 1):
        if size % first == 0:
            yield from ((first, *rest) for rest in _factorings(size // first, axes - 1))
