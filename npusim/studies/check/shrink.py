"""The last round: the smallest shape that still shows a fault.

Each pass takes the best case so far and returns a smaller one that still fails, or else the same one.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from npusim.studies.check.case import Case, Family, Mode, Subject
from npusim.studies.check.edges import Edges, Line
from npusim.studies.check.effort import SMALL
from npusim.studies.check.faults import Fault, concerns_values
from npusim.studies.check.patterns import Extents
from npusim.studies.check.trial import Outcome, attempt

#: Of each family: the smallest shapes that are always tried, and the most that a proof may try.
_FIRST_SHAPES, _MOST_SHAPES = 24, 600
#: The instructions after which a core that gets nowhere is taken to be in the same endless loop.
_SUSPECT = 1600


class _Tester:
    """Runs each case once, for as long as the fault's allowance lasts."""

    def __init__(self, subject: Subject, fault: Fault) -> None:
        self.subject, self.fault, self.left = subject, fault, fault.allowance
        self._outcomes: dict[Any, Outcome] = {repr(fault.outcome.case): fault.outcome}

    def outcome(self, case: Case) -> Outcome:
        if (key := repr(case)) not in self._outcomes:
            self._outcomes[key] = attempt(self.subject, case)
            self.left -= self._outcomes[key].work
        return self._outcomes[key]

    def still_fails(self, case: Case) -> bool:
        return (self.left > 0 or repr(case) in self._outcomes) and self.fault.shows_in(self.outcome(case))

    def cleared(self, case: Case) -> bool:
        """Whether the case has run far enough to show the fault, and did not."""
        known = self._outcomes.get(repr(case))
        if known is None or self.fault.shows_in(known):
            return False
        return bool(self.fault.outcome.plan.fault) or not (known.seen.stopped_early or known.blind)

    def first_failing(self, best: Case, cases: Iterable[Case]) -> Case:
        smaller = sorted((case for case in cases if case.order < best.order), key=lambda case: case.order)
        return next(filter(self.still_fails, smaller), best)


def shrink(subject: Subject, fault: Fault) -> Fault | None:
    """None if it is no fault after all: a suspected endless loop that does end."""
    if fault.outcome.golden_fault and not fault.outcome.compared:
        return fault
    tester, families = _Tester(subject, fault), fault.families
    if fault.finding.severity == "note":
        return replace(fault, outcome=_traced(fault.outcome.case, tester))
    start = _cheapest(fault.outcome, tester)
    best, proven = _from_below(start, tester, families, _FIRST_SHAPES)
    for _ in range(0 if proven else 3):
        before = best
        for shrink_pass in _PASSES:
            best = shrink_pass(best, tester)
        if best is before:
            break
    if not proven:
        families = families[1:] if fault.flat and best.family != families[0] else families
        todo = math.prod(best.extents) * sum(family.pattern.axes**2 for family in families)
        if todo > _MOST_SHAPES or todo * tester.outcome(best).work >= 2 * tester.left:
            todo, tester.left = 4 * _FIRST_SHAPES, min(tester.left, fault.allowance / 10)  # no proof in reach
        best, proven = _from_below(best, tester, families, max(todo + 1, _FIRST_SHAPES))
    if fault.finding.kind == "mismatch":  # with other data, a smaller shape may fail too
        best, proven = _other_data(best, tester), False
    if fault.finding.kind == "budget" and fault.finding.core is not None:
        for suspect in (best.but(budget=subject.budget), fault.outcome.case.but(budget=subject.budget)):
            if (outcome := tester.outcome(suspect)).hung:
                return replace(fault, outcome=outcome, proven=proven and suspect.order == best.order)
        return None
    best = _plainest(fault.outcome.case if best is start else best, tester)
    return replace(fault, outcome=_traced(best, tester), proven=proven)


def _traced(case: Case, tester: _Tester) -> Outcome:
    """The outcome to show: for a wrong value, that of a run which records who stored it."""
    if concerns_values(tester.fault.finding) and tester.fault.shows_in(tester.outcome(case.but(traced=True))):
        case = case.but(traced=True)
    return tester.outcome(case)


def _cheapest(outcome: Outcome, tester: _Tester) -> Case:
    """The same shape, run in the cheapest way that shows the fault."""
    case = outcome.case.but(budget=None)
    if outcome.plan.fault:  # the kernel has no part in it
        return case.but(instruction_limit=0, mode=Mode.EDGE_CORES)
    if outcome.hung:  # a suspicion will do until the end
        case = case.run_as(case.mode, _SUSPECT // 4, min(outcome.case.budget or _SUSPECT, _SUSPECT))
    modes = [Mode.EDGE_CORES] * (outcome.plan.cores > 2) + [Mode.DRY] * (outcome.plan.elements > SMALL)
    cheaper = (case.but(mode=mode) for mode in modes if not case.family.needs_data)
    return next(filter(tester.still_fails, cheaper), case)


def _from_below(best: Case, tester: _Tester, families: list[Family], count: int) -> tuple[Case, bool]:
    """Try the `count` smallest shapes of each family. Also says whether no smaller shape is then left."""
    groups = [[best.but(family=f, extents=e) for e in _smallest(f.pattern.axes, count)] for f in families]
    reach = min((group[-1].order[0] for group in groups if len(group) >= count), default=math.inf)
    cases = [case for group in groups for case in group if case.order[0] <= reach]
    best = tester.first_failing(best, cases)
    return best, best.order[0] <= reach and all(tester.cleared(c) for c in cases if c.order < best.order)


def _fewer_axes(best: Case, tester: _Tester) -> Case:
    """The same elements in fewer axes, or the last axes alone."""
    cases, extents = [], best.extents
    for family in tester.fault.families:
        if 0 < (axes := family.pattern.axes) < len(extents):
            merged = (math.prod(extents[: len(extents) - axes + 1]), *extents[len(extents) - axes + 1 :])
            cases += [best.but(family=family, extents=other) for other in (merged, extents[-axes:])]
    return tester.first_failing(best, cases)


def _axes_of_one(best: Case, tester: _Tester) -> Case:
    for axis in range(len(best.extents)):
        best = tester.first_failing(best, [Line(best, (axis,)).at(1)])
    return best


def _shorter_axes(best: Case, tester: _Tester) -> Case:
    """Each axis to the first edge of the tiling that fails, and from there down by bisection."""
    for axis in range(len(best.extents)):
        if best.extents[axis] <= 1 or tester.left <= 0:
            continue
        edges = Edges(tester.subject, Line(best, (axis,)))
        tiles = edges.tile_lengths(sorted(tester.outcome(best).seen.tile_lengths))
        sources = (edges.switches(), edges.blocks(), edges.cores(), edges.counters(), range(2, 10))
        lengths = {*itertools.chain(*sources, edges.tiles(tiles, 1), edges.tiles(tiles, 2))}
        tester.left -= edges.work
        best = tester.first_failing(best, (edges.case(n) for n in lengths if n > 0))
        top = best.extents[axis] // edges.step
        # A fault may need a certain remainder, so bisect first among the lengths that have the same one.
        top = _bisect(edges, tester, top, stride=64, passing=0)
        top = next((n for n in (top - 2, top - 1) if n > 0 and tester.still_fails(edges.case(n))), top)
        top = _bisect(edges, tester, top, 1, max((n for n in lengths if n < top - 1), default=0))
        nearby = 32 if tester.outcome(edges.case(top)).work * 100 < tester.left else 0
        best = tester.first_failing(best, map(edges.case, range(max(1, top - nearby), top + 1)))
    return best


_PASSES = (_fewer_axes, _axes_of_one, _shorter_axes)


def _bisect(edges: Edges, tester: _Tester, failing: int, stride: int, passing: int) -> int:
    """The least length that fails, of those a whole number of strides below `failing`."""
    steps = 1  # the nearest goes first: if that passes, the rest most likely do
    while failing - steps * stride > passing:
        middle = failing - steps * stride
        failing, passing = (middle, passing) if tester.still_fails(edges.case(middle)) else (failing, middle)
        if steps == 1 and passing == middle:
            break
        steps = max(1, (failing - passing) // stride // 2)
    return failing


def _other_data(best: Case, tester: _Tester) -> Case:
    """A few elements may well miss the values that go wrong, so draw the smallest shapes again."""
    if any(item.value for item in tester.subject.op.inputs):  # other values would be another tiling
        return best
    shapes = filter(all, _smallest(best.family.pattern.axes, 6 + best.family.pattern.axes))
    cases = (
        best.but(extents=extents, redraw=redraw)
        for number, extents in enumerate(shapes)
        for redraw in range(1, 8 if number else 48)  # the very smallest has room for one edge value
    )
    return next((c for c in cases if c.order < best.order and tester.fault.shows_in(tester.outcome(c))), best)


def _plainest(best: Case, tester: _Tester) -> Case:
    """Prefer a run on random data, which needs the fewest flags and shows the most."""
    known, first = tester.outcome(best), tester.fault.outcome.case
    if (best.mode is Mode.RANDOM and not best.structure) or known.plan.elements > 40 * SMALL or known.hung:
        return best
    case = best.run_as(Mode.RANDOM, max(best.instruction_limit, first.instruction_limit)).but(structure=None)
    outcome = tester.outcome(case)
    return case if tester.fault.shows_in(outcome) and not outcome.seen.stopped_early else best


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
