"""The third round: which scouted cases are worth running on every core, and which with data."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

from npusim.findings.causes import Cause, Reason
from npusim.studies.check.case import Case, Mode, Subject
from npusim.studies.check.data import wide_ranges
from npusim.studies.check.effort import MOST_DATA, SMALL
from npusim.studies.check.scout import PATIENCE
from npusim.studies.check.trial import Outcome

#: The work that the one large case with data may take, even beyond the allowance.
_LARGE_CASE = 900
_UNEVEN_CASES = 3
_FEW = 100
_WIDE = (Mode.LARGE_INTEGERS, Mode.LARGE_FLOATS)


def promoted(subject: Subject, outcomes: list[Outcome], allowance: float) -> list[Case]:
    """The cases of one target to run in full, the most telling first, within an allowance of work."""
    passed = [
        item
        for item in outcomes
        if (item.passed or item.needs_values or (item.sound and subject.looks_behind))
        and not item.seen.stopped_early
    ]
    passed.sort(key=lambda item: (item.work_in_full(True), item.case.order))
    choice = _Choice(passed, allowance, math.inf if subject.compares_bits else SMALL)
    for outcome in [item for item in passed if item.seen.uneven and item.seen.skipped_cores][:_UNEVEN_CASES]:
        choice.take(outcome, choice.affordable_mode(outcome), allowance / 2)
    choice.overlaps()
    choice.several_tiles()
    choice.nested_loops()
    choice.unread_inputs()
    choice.values(subject)
    choice.novel(_features, with_data=True, share=0.7)
    choice.novel(_features, with_data=False, share=1.0)
    choice.novel(lambda item: {frozenset(_features(item))}, with_data=False, share=1.0)
    # In the order of scouting, which began with the edges of the tiling.
    for outcome in outcomes:
        if id(outcome) in choice.modes:
            choice.take(outcome, choice.affordable_mode(outcome), allowance)
    choice.structures(subject)
    return choice.cases


def _features(outcome: Outcome) -> set[Any]:
    """What a case has that another may lack. Each thing counts anew under another key or other attributes."""
    plan, family = outcome.plan, outcome.case.family
    variant = (plan.variants, plan.switches, repr(family.attrs))
    return {(variant, feature) for feature in outcome.seen.features | outcome.seen.steps} | {repr(family)}


def _flat(outcome: Outcome) -> bool:
    """Whether all tensors are vectors of one length that the cores share out, as an elementwise operator's are."""
    shapes = {*outcome.case.all_shapes, *outcome.plan.outputs.values()}
    return len(shapes) == 1 and len(outcome.case.first_shape) == 1 and outcome.plan.cores > 1


def _room(elements: int, outcome: Outcome) -> tuple[Any, ...]:
    """How well a case can hold a structure: it has rows and columns, and the rows are not too short."""
    shape = max(outcome.case.all_shapes, key=len, default=())
    size, columns = math.prod(shape), shape[-1] if shape else 1
    return (
        min(size, max(2, elements)),
        min(size // max(1, columns), 2),
        min(columns, 30),
        -outcome.work_in_full(True),
    )


class _Choice:
    def __init__(self, passed: list[Outcome], allowance: float, with_data: float) -> None:
        """`with_data` are the most elements of a case that gets data as a matter of course."""
        self.passed, self.allowance, self.with_data = passed, allowance, with_data
        self.cases: list[Case] = []
        self.spent = 0.0
        #: The mode in which each outcome's case has run or will run, by the outcome's id.
        self.modes = {id(item): item.case.mode for item in passed}

    def affordable_mode(self, outcome: Outcome) -> Mode:
        if outcome.plan.elements > self.with_data and not outcome.blind:
            return Mode.DRY
        return Mode.EDGES if len(self.cases) % 2 else Mode.RANDOM

    def has(self, outcome: Outcome, with_data: bool) -> bool:
        mode = self.modes[id(outcome)]
        return mode.has_data or (mode is Mode.DRY and not with_data)

    def take(self, outcome: Outcome, mode: Mode, limit: float, again: bool = False, redraw: int = 0) -> bool:
        """Whether the case now runs in this mode, or in a better one."""
        if self.has(outcome, mode.has_data) and not again:
            return True
        # What a dry run did not reach is taken to cost a few instructions for each element.
        work = outcome.work_in_full(mode.has_data) + (0.03 * outcome.plan.elements if outcome.blind else 0)
        if self.spent + work > limit or (mode.has_data and outcome.plan.elements > MOST_DATA):
            return False
        self.spent += work
        self.modes[id(outcome)] = mode
        case, most = outcome.case, max(outcome.case.instruction_limit, 2 * outcome.seen.longest)
        if outcome.blind:
            most += 4 * outcome.plan.elements // max(1, outcome.plan.cores)
        # Two cores have ended, so one that does not is in an endless loop; but a blind run has shown no end.
        budget = None if outcome.blind and outcome.plan.elements > _FEW else PATIENCE * most
        self.cases.append(case.run_as(mode, most, budget).but(redraw=redraw))
        return True

    def several_tiles(self) -> None:
        """Only data shows a wrong offset in a later tile, so one such case runs even if it is large."""
        limit = self.spent + max(_LARGE_CASE * min(1.0, self.allowance / 400), self.allowance / 2)
        for tiles in (3, 2):
            fit = [item for item in self.passed if item.seen.tiles >= tiles and item.plan.cores > 1]
            fit.sort(key=lambda item: len(item.seen.tails - {"full"}) == 0)
            before = self.spent
            if any(self.take(item, Mode.RANDOM, limit) for item in fit):
                self.spent = before + min(self.spent - before, self.allowance / 3)
                return

    def overlaps(self) -> None:
        """Only data tells whether two cores that store to the same bytes store the same values."""
        cheapest = {
            error.line: item
            for item in reversed(self.passed)
            for error in item.errors
            if error.cause == Cause(Reason.VALUES_UNKNOWN)
        }
        for outcome in cheapest.values():
            self.take(outcome, Mode.RANDOM, self.spent + _LARGE_CASE)

    def nested_loops(self) -> None:
        """An offset may be wrong only in a later tile of a later row."""
        for outcome in [item for item in self.passed if item.seen.nested][:1]:
            self.take(outcome, Mode.RANDOM, self.spent + self.allowance / 2 + 100)

    def unread_inputs(self) -> None:
        """A maximum seldom misses one element that was dropped, unless that is the largest or the smallest."""
        unread = [item for item in self.passed if item.seen.unread and not item.blind]
        limit = self.spent + self.allowance / 8 + 50
        for outcome, redraw in itertools.product(unread[:_UNEVEN_CASES], (0, 1)):
            self.take(outcome, Mode.EDGES, limit, again=True, redraw=redraw)

    def values(self, subject: Subject) -> None:
        """For each key and set of attributes, a case with room for every edge value, and for large values."""
        done: set[Any] = set()
        for outcome in self.passed:
            kind = (outcome.plan.variants, repr(outcome.case.family.attrs))
            if outcome.case.order[0] >= 250 * len(outcome.case.family.pattern.tensors) and kind not in done:
                wide = [mode for mode in _WIDE if wide_ranges(subject, outcome.case.but(mode=mode))]
                for mode in (Mode.EDGES, *wide, *([] if done else [Mode.EXTREMES])):
                    self.take(outcome, mode, self.spent + self.allowance / 4 + 100, again=True)
                done.add(kind)

    def structures(self, subject: Subject) -> None:
        """For each key and set of attributes, every structure on a small matrix; and an outlier in a later tile."""
        by_kind: dict[Any, list[Outcome]] = {}
        for item in self.passed:
            if item.plan.elements <= SMALL:
                by_kind.setdefault((item.plan.variants, repr(item.case.family.attrs)), []).append(item)
        jobs = [
            (max(items, key=partial(_room, 4000 if name == "short" else 0)), name)  # few values are halfway
            for items in by_kind.values()
            for name in subject.structures
        ]
        jobs += [(item, "outlier") for item in self.passed if item.seen.tiles > 1 and not _flat(item)][:1]
        for outcome, structure in jobs:
            wide = structure == "outlier" and wide_ranges(subject, outcome.case.but(mode=Mode.LARGE_FLOATS))
            for mode in (Mode.RANDOM, Mode.LARGE_FLOATS) if wide else (Mode.RANDOM,):
                if self.take(outcome, mode, self.spent + self.allowance / 20 + 30, again=True):
                    self.cases[-1] = self.cases[-1].but(structure=structure)

    def novel(self, features: Callable[[Outcome], set[Any]], with_data: bool, share: float) -> None:
        """The cheapest case for each feature that no chosen case has."""
        known = set().union(*(features(item) for item in self.passed if self.has(item, with_data)))
        for outcome in self.passed:
            mode = Mode.RANDOM if with_data else self.affordable_mode(outcome)
            if not features(outcome) <= known and self.take(outcome, mode, share * self.allowance):
                known |= features(outcome)
