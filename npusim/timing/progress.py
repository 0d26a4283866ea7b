"""A core's stream so far, folded into a bounded summary. Cores that do the same share one."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from npusim.findings.sites import Site
from npusim.timing.player import Player
from npusim.timing.steps import MEET, VECTOR, Step

#: The steps that are played at a time, and about as many as are kept for drawing.
CHUNK = 8192
_SHARED_STEPS = 64 * CHUNK
#: What remembering a Progress costs beside its steps, counted in steps.
_OVERHEAD = 512


class Total(NamedTuple):
    """All calls of one instruction from one place. `basic_calls` counts those inside library functions."""

    calls: int = 0
    basic_calls: int = 0
    cycles: float = 0.0
    startup: float = 0.0
    conflict: float = 0.0


@dataclass(frozen=True, eq=False)
class Progress:
    player: Player
    #: The first steps, and whether they are all.
    head: tuple[Step, ...] = ()
    whole: bool = True
    #: By pipe, name and place.
    totals: dict[tuple[int, str, Site | None], Total] = field(default_factory=dict)
    #: The cycles spent waiting for other cores.
    meeting: float = 0.0

    def then(self, steps: tuple[Step, ...]) -> Progress:
        totals, meeting = self.totals.copy(), self.meeting
        for step, calls in Counter(steps).items():
            work = step.work
            if step.kind == MEET:
                meeting += calls * work.cycles
            elif step.kind <= VECTOR:
                old = totals.get(key := (step.pipe, step.name, step.site), Total())
                totals[key] = Total(
                    old.calls + calls,
                    old.basic_calls + calls * work.calls,
                    old.cycles + calls * work.cycles,
                    old.startup + calls * work.startup,
                    old.conflict + calls * work.conflict,
                )
        fits = len(self.head) < CHUNK
        head = self.head + steps if fits else self.head
        return Progress(self.player.copy().play(steps), head, fits, totals, meeting)


class Progresses:
    """Remembers what was played, up to a limit, so that the usual core costs no more than a look-up."""

    def __init__(self) -> None:
        self._known: dict[tuple[Progress, tuple[Step, ...]], Progress] = {}
        self._size = 0

    def after(self, before: Progress, steps: tuple[Step, ...]) -> Progress:
        if not steps:
            return before
        progress = self._known.get((before, steps))
        if progress is None:
            progress = before.then(steps)
            if self._size < _SHARED_STEPS:
                self._known[before, steps] = progress
                self._size += len(steps) + _OVERHEAD + (len(progress.head) if progress.whole else 0)
        return progress
