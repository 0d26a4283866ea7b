"""The second round: many cases along each axis, each run as cheaply as it can be."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from npusim.studies.check.case import Case, Mode, Subject
from npusim.studies.check.edges import Edges, Line
from npusim.studies.check.effort import PER_INSTRUCTION, SMALL
from npusim.studies.check.planning import Kind, plan
from npusim.studies.check.survey import Start
from npusim.studies.check.trial import Outcome, attempt

#: A core that gets nowhere runs this many times longer before it is suspected of an endless loop.
PATIENCE = 8
_WIDE_LAST, _WIDE_OTHER = (1000, 1024), (101, 128)
#: What the lengths of a line may use of its allowance; the rest is for longer runs of those stopped early.
_FIRST_PASS = 0.8
_WORK_PER_LINE, _FEWEST_LINES, _FIRST_LINES = 140, 5, 2
#: The edges of a key or a tile are worth this much work, however many lines there are.
_LEAST_FOR_TILES = 80
#: A line of more weight is an axis of the first start.
_MAIN_LINE = 0.5


@dataclass(frozen=True)
class Route:
    """One job: a line, and the work to spend on it."""

    line: Line
    instruction_limit: int
    #: The limit for a case that is too long to end anyway.
    short_limit: int
    weight: float
    allowance: float = 0.0


def routes(subject: Subject, starts: list[Start]) -> list[Route]:
    """Each axis of each start with the other axes short; for the first of several axes, with one long too."""
    found: list[Route] = []
    flat: list[Case] = []
    crossed = 0
    for start in starts:
        case, count = start.case, len(start.case.extents)
        issued = start.instructions  # a core may run for some tiles, or under the short limit for three
        limits = max(400, min(10 * issued, 4 * issued + 4000)), max(60, 3 * issued)
        if any(_same_tiling(subject, case, other) for other in flat):
            found += [Route(Line(case, (count - 1,)), *limits, 0.0)] if count else []
            continue
        flat += [case] if count == 1 else []
        lines = [(Line(case, (axis,)), 1.0) for axis in reversed(range(count))]
        crossing = count > 1 and crossed < subject.effort.scale
        crossed += crossing
        for axis in (count - 1, count - 2) if crossing else ():
            other, lengths = (count - 2, _WIDE_OTHER) if axis == count - 1 else (count - 1, _WIDE_LAST)
            wide = (Line(case, (other,)).at(length) for length in lengths)
            lines += [(Line(base, (axis,)), 0.6) for base in wide if plan(subject, base).runs][:1]
        lines += [(Line(case, (count - 2, count - 1)), 0.3)] if crossing else []
        found += [Route(line, *limits, start.weight * share / count**0.5) for line, share in lines]
    return found


def share_budget(found: list[Route], allowance: float, turn: int, turns: int) -> list[Route]:
    """Share out the allowance. If it is too small for every line, the targets take turns at all but the
    first lines. A line that a target skips gets only its two shortest cases."""
    lines = [number for number, route in enumerate(found) if route.weight]
    first, rest = lines[:_FIRST_LINES], lines[_FIRST_LINES:]
    count = max(_FEWEST_LINES, int(allowance / _WORK_PER_LINE)) - _FIRST_LINES
    count = min(len(rest), max(count, math.ceil(len(rest) / turns)))
    chosen = {*first, *(rest[(turn * count + i) % len(rest)] for i in range(count))}
    total = sum(found[number].weight for number in chosen)
    return [
        replace(route, allowance=allowance * route.weight / total) if number in chosen else route
        for number, route in enumerate(found)
    ]


def _same_tiling(subject: Subject, case: Case, flat: Case) -> bool:
    """Whether the tiling sees only how many elements there are, so that one axis stands for all."""
    family, other = case.family, flat.family
    if (family.attrs, family.ranges) != (other.attrs, other.ranges) or family.pattern == other.pattern:
        return False
    if len(family.pattern.tensors) != len(other.pattern.tensors) or not case.extents:
        return False
    for axis, factor in itertools.product(range(len(case.extents)), (1, 67, 100_003)):
        probe = Line(case, (axis,)).at(case.extents[axis] * factor)
        size = probe.order[0] // len(family.pattern.tensors)
        ours, theirs = plan(subject, probe), plan(subject, flat.but(extents=(size,)))
        if (ours.state, ours.numbers, ours.elements) != (theirs.state, theirs.numbers, theirs.elements):
            return False
    return True


def scout(subject: Subject, route: Route) -> list[Outcome]:
    if not route.allowance:
        return [
            attempt(subject, route.line.at(n).run_as(Mode.RANDOM, route.instruction_limit)) for n in (0, 1)
        ]
    return _Scout(subject, route).run()


class _Scout:
    def __init__(self, subject: Subject, route: Route) -> None:
        self.subject, self.route = subject, route
        self.edges = Edges(subject, route.line)
        self.outcomes: dict[int, Outcome] = {}
        self.spent = 0.0
        self.hung = self.stall_explained = False

    def run(self) -> list[Outcome]:
        edges, allowance = self.edges, self.route.allowance
        self._try((1, 0, 2), math.inf)
        self._try(itertools.islice(edges.largest(), 1), math.inf, brief=True)
        self._try(edges.switches(), self.work + max(allowance, _LEAST_FOR_TILES))
        top = max(
            (n for n in edges.rungs if edges.plan(n).runs and edges.plan(n).elements < 2**27), default=1
        )
        self._try([top], math.inf, brief=True)
        seen = self.outcomes.get(top)
        lengths = edges.tile_lengths(sorted(seen.seen.tile_lengths) if seen else ())
        for multiple, share in ((1, 1.0), (2, 0.3)):
            self._try(edges.tiles(lengths, multiple), self.work + share * max(allowance, _LEAST_FOR_TILES))
        sources = [edges.cores(), edges.blocks(), edges.counters(), edges.octaves()]
        self._try(_in_turn(sources), max(allowance, self.work + allowance / 2))
        self._try(edges.largest(), 1.2 * allowance, brief=True)
        if self.route.weight > _MAIN_LINE:
            self._try(edges.wraps(), math.inf, brief=allowance < _WORK_PER_LINE)
        rng = random.Random(
            f"{self.subject.seed} {self.route.line.base.family.target} {self.route.line.axes}"
        )
        sources = [edges.tiles(lengths, 3), edges.widths(), edges.others(rng)]
        self._try(_in_turn(sources), _FIRST_PASS * allowance)
        return [*self.outcomes.values(), *self._longer((1 - _FIRST_PASS) * allowance)]

    @property
    def work(self) -> float:
        return self.spent + self.edges.work

    def _try(self, lengths: Iterable[int], limit: float, brief: bool = False) -> None:
        for n in lengths:
            if self.hung or self.work > limit:
                return
            if n >= 0 and n not in self.outcomes:
                outcome = self._attempt(n, self.route.short_limit if brief else self.route.instruction_limit)
                if outcome and outcome.seen.stalled and not brief and not self.stall_explained:
                    self._explain_stall(n)

    def _attempt(self, n: int, most: int, budget: int | None = None) -> Outcome | None:
        case, planned = self.edges.case(n), self.edges.plan(n)
        large, needs_data = planned.elements > SMALL, case.family.needs_data
        if planned.kind is Kind.TOO_LARGE or (large and needs_data):
            return None
        mode = Mode.DRY if large else Mode.EDGES if len(self.outcomes) % 2 else Mode.RANDOM
        mode = (
            Mode.EDGE_CORES if planned.cores > 2 and not needs_data else mode
        )  # scouting runs two cores at most
        outcome = self.outcomes[n] = attempt(self.subject, case.run_as(mode, most, budget), planned)
        self.spent += outcome.work
        self.hung = outcome.hung
        return outcome

    def _explain_stall(self, high: int) -> None:
        """A core was stopped while it made no progress in GM. Work within UB grows gradually with the length,
        but an endless loop begins at one length: bisect for the longest case that still ends."""
        self.stall_explained, most = True, self.route.instruction_limit
        ended = (n for n, item in self.outcomes.items() if item.ran and not item.seen.stopped_early)
        low = max((n for n in ended if n < high), default=-1)
        while not (low in self.outcomes and self.outcomes[low].seen.longest > most // 2):
            if high - low == 1:
                self._attempt(high, most, PATIENCE * most)
                return
            middle = max(low + 1, math.isqrt(max(low, 1) * high)) if high > 2 else low + 1
            outcome = self._attempt(middle, most)
            low, high = (low, middle) if outcome and outcome.seen.stalled else (middle, high)

    def _longer(self, allowance: float) -> Iterator[Outcome]:
        """Run the shortest cases that were stopped early again, for as long as the allowance lasts."""
        for _, outcome in sorted(self.outcomes.items()):
            most = int(allowance / PER_INSTRUCTION / 2)
            if self.hung or most <= 2 * self.route.instruction_limit:
                return
            if outcome.sound and outcome.seen.stopped_early:
                longer = attempt(self.subject, outcome.case.but(instruction_limit=most, budget=None))
                allowance -= longer.work
                yield longer


def _in_turn(sources: list[Iterator[int]]) -> Iterator[int]:
    """Two from each source in turn, as an edge has two sides."""
    while sources:
        drawn = [(source, list(itertools.islice(source, 2))) for source in sources]
        sources = [source for source, pair in drawn if pair]
        yield from (n for _, pair in drawn for n in pair)
