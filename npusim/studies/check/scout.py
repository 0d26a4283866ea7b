"""The second round: many cases along each axis, each run as cheaply as it can be."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from npusim.studies.check.case import Case, Mode, Subject
from npusim.studies.check.edges import Edges, Line
from npusim.studies.check.planning import plan
from npusim.studies.check.survey import Start
from npusim.studies.check.trial import PER_INSTRUCTION, Outcome, attempt, cheapest_mode

#: A core is stopped after this many instructions, or after this many times those of the first case.
_CUT, _CUT_FACTOR, _GLIMPSE = 400, 10, 60
#: A core that gets nowhere runs this many times longer before it is suspected of an endless loop.
PATIENCE = 8
_WIDE_LAST, _WIDE_OTHER = (1000, 1024), (101, 128)
#: What the lengths of a line may use of its allowance; the rest is for longer runs of those that were cut.
_FIRST_PASS = 0.8
_WORK_PER_LINE, _FEWEST_LINES, _FIRST_LINES = 140, 5, 2
#: The edges of a key or a tile are worth this much work, however many lines there are.
_LEAST_FOR_TILES = 80
#: A line of more weight is an axis of the first start.
_MAIN_LINE = 0.5


@dataclass(frozen=True)
class Walk:
    """One job: a line, and the work to spend on it."""

    line: Line
    cut: int
    #: The cut for a case that is too long to end anyway.
    glimpse: int
    weight: float
    allowance: float = 0.0


def walks(subject: Subject, starts: list[Start]) -> list[Walk]:
    """Each axis of each start with the other axes short; for the first of several axes, with one long too."""
    found: list[Walk] = []
    flat: list[Case] = []
    crossed = 0
    for start in starts:
        case, count = start.case, len(start.case.extents)
        cut = max(_CUT, min(_CUT_FACTOR * start.instructions, 4 * start.instructions + 4000))
        glimpse = max(_GLIMPSE, 3 * start.instructions)
        if any(_same_tiling(subject, case, other) for other in flat):
            found += [Walk(Line(case, (count - 1,)), cut, glimpse, 0.0)] if count else []
            continue
        flat += [case] if count == 1 else []
        lines = [(Line(case, (axis,)), 1.0) for axis in reversed(range(count))]
        crossing = count > 1 and crossed < subject.effort
        crossed += crossing
        for axis in (count - 1, count - 2) if crossing else ():
            other, lengths = (count - 2, _WIDE_OTHER) if axis == count - 1 else (count - 1, _WIDE_LAST)
            wide = (Line(case, (other,)).at(length) for length in lengths)
            lines += [(Line(base, (axis,)), 0.6) for base in wide if plan(subject, base).runs][:1]
        lines += [(Line(case, (count - 2, count - 1)), 0.3)] if crossing else []
        found += [Walk(line, cut, glimpse, start.weight * share / count**0.5) for line, share in lines]
    return found


def funded(found: list[Walk], allowance: float, turn: int, turns: int) -> list[Walk]:
    """Share out the allowance. If it does not reach for every line, the chips and dtypes take turns at
    all but the first, and the others get only their shortest cases."""
    lines = [number for number, walk in enumerate(found) if walk.weight]
    first, rest = lines[:_FIRST_LINES], lines[_FIRST_LINES:]
    count = max(_FEWEST_LINES, int(allowance / _WORK_PER_LINE)) - _FIRST_LINES
    count = min(len(rest), max(count, math.ceil(len(rest) / turns)))
    chosen = {*first, *(rest[(turn * count + i) % len(rest)] for i in range(count))}
    total = sum(found[number].weight for number in chosen)
    return [
        replace(walk, allowance=allowance * walk.weight / total) if number in chosen else walk
        for number, walk in enumerate(found)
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


def scout(subject: Subject, walk: Walk) -> list[Outcome]:
    if not walk.allowance:
        cases = (walk.line.at(length).but(mode=Mode.RANDOM, cut=walk.cut, budget=None) for length in (0, 1))
        return [attempt(subject, case) for case in cases]
    return _Scout(subject, walk).run()


class _Scout:
    def __init__(self, subject: Subject, walk: Walk) -> None:
        self.subject, self.walk = subject, walk
        self.edges = Edges(subject, walk.line)
        self.outcomes: dict[int, Outcome] = {}
        self.spent = 0.0
        self.hung = self.stall_explained = False

    def run(self) -> list[Outcome]:
        edges, allowance = self.edges, self.walk.allowance
        self._try((1, 0, 2), float("inf"))
        self._try(itertools.islice(edges.largest(), 1), float("inf"), glimpse=True)
        self._try(edges.switches(), self.work + max(allowance, _LEAST_FOR_TILES))
        top = next(
            (n for n in reversed(edges.rungs) if edges.plan(n).runs and edges.plan(n).elements < 1 << 27), 1
        )
        self._try([top], float("inf"), glimpse=True)
        seen = self.outcomes.get(top)
        lengths = edges.tile_lengths(sorted(seen.seen.tile_lengths) if seen else ())
        for multiple, share in ((1, 1.0), (2, 0.3)):
            self._try(edges.tiles(lengths, multiple), self.work + share * max(allowance, _LEAST_FOR_TILES))
        sources = [edges.cores(), edges.blocks(), edges.counters(), edges.octaves()]
        self._try(_in_turn(sources), max(allowance, self.work + allowance / 2))
        self._try(edges.largest(), 1.2 * allowance, glimpse=True)
        if self.walk.weight > _MAIN_LINE:
            self._try(edges.wraps(), float("inf"), glimpse=allowance < _WORK_PER_LINE)
        rng = random.Random(f"{self.subject.seed} {self.walk.line.base.family.target} {self.walk.line.axes}")
        self._try(
            _in_turn([edges.tiles(lengths, 3), edges.widths(), edges.others(rng)]), _FIRST_PASS * allowance
        )
        return [*self.outcomes.values(), *self._longer((1 - _FIRST_PASS) * allowance)]

    @property
    def work(self) -> float:
        return self.spent + self.edges.work

    def _try(self, lengths: Iterable[int], limit: float, glimpse: bool = False) -> None:
        for n in lengths:
            if self.hung or self.work > limit:
                return
            if n >= 0 and n not in self.outcomes:
                outcome = self._attempt(n, self.walk.glimpse if glimpse else self.walk.cut)
                if outcome and outcome.seen.stalled and not glimpse and not self.stall_explained:
                    self._explain_stall(n)

    def _attempt(self, n: int, cut: int, budget: int | None = None) -> Outcome | None:
        case, planned = self.edges.case(n), self.edges.plan(n)
        mode = cheapest_mode(case, planned)
        if mode is None or planned.skipped == "too large":
            return None
        if mode is Mode.RANDOM and len(self.outcomes) % 2:
            mode = Mode.EDGES
        outcome = self.outcomes[n] = attempt(self.subject, case.but(mode=mode, cut=cut, budget=budget))
        self.spent += outcome.work
        self.hung = outcome.hung
        return outcome

    def _explain_stall(self, high: int) -> None:
        """A core was stopped while it got nowhere in GM. Work within UB grows with the length little by
        little, and an endless loop comes all at once: so look at the longest case that still ends."""
        self.stall_explained, cut = True, self.walk.cut
        ended = [n for n, item in self.outcomes.items() if n < high and item.ran and not item.seen.was_cut]
        low = max(ended, default=-1)
        while not (low in self.outcomes and self.outcomes[low].seen.longest > cut // 2):
            if high - low == 1:
                self._attempt(high, cut, PATIENCE * cut)
                return
            middle = max(low + 1, math.isqrt(max(low, 1) * high)) if high > 2 else low + 1
            outcome = self._attempt(middle, cut)
            low, high = (low, middle) if outcome and outcome.seen.stalled else (middle, high)

    def _longer(self, allowance: float) -> Iterator[Outcome]:
        """Run the shortest cases that were cut again, for as long as the allowance lasts."""
        for _, outcome in sorted(self.outcomes.items()):
            cut = int(allowance / PER_INSTRUCTION / 2)
            if outcome.passed and outcome.seen.was_cut and cut > 2 * self.walk.cut and not self.hung:
                longer = attempt(self.subject, outcome.case.but(cut=cut, budget=None))
                allowance -= longer.work
                yield longer


def _in_turn(sources: list[Iterator[int]]) -> Iterator[int]:
    """Two from each source in turn, as an edge has two sides."""
    while sources:
        drawn = [(source, list(itertools.islice(source, 2))) for source in sources]
        sources = [source for source, pair in drawn if pair]
        yield from (n for _, pair in drawn for n in pair)
