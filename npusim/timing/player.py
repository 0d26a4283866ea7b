"""Plays a core's steps on its four pipes. Times are cycles from the core's start."""

from __future__ import annotations

import copy
from collections import deque
from collections.abc import Iterable

from npusim.machine.ordering.pipes import PIPES, S
from npusim.timing.parameters import Parameters
from npusim.timing.steps import BARRIER, COPY, DRAIN, SCALAR, SIGNAL, VECTOR, WAIT, Step


class Drawing:
    """Is told of each interval. This one keeps nothing."""

    def work(self, step: Step, pipe: int, start: float, end: float, done: float) -> None: ...

    def idle(self, step: Step, pipe: int, start: float, end: float, on: int | None, reason: str) -> None:
        """`on` is the pipe waited for; None is the other cores."""


class Player:
    """Each pipe works in order. An instruction starts once it is issued and its pipe is free."""

    def __init__(self, figures: Parameters, stretch: float = 1.0) -> None:
        self.figures = figures
        #: Multiplies the pipe time of every copy.
        self.stretch = stretch
        #: By pipe: when it can start its next instruction, when its last result is there, and its time at work.
        self.free = [0.0] * len(PIPES)
        self.done = [0.0] * len(PIPES)
        self.busy = [0.0] * len(PIPES)
        #: When each flag fires, and what raised it.
        self._flags: dict[int, tuple[float, Step]] = {}
        #: By pipe: when its latest instructions left its queue.
        self._started = [deque([0.0] * figures.issue_depth, figures.issue_depth) for _ in PIPES]

    @property
    def end(self) -> float:
        return max(*self.free, *self.done)

    def copy(self) -> Player:
        twin = copy.copy(self)
        twin.free, twin.done, twin.busy = self.free.copy(), self.done.copy(), self.busy.copy()
        twin._flags, twin._started = self._flags.copy(), [starts.copy() for starts in self._started]
        return twin

    def play(self, steps: Iterable[Step], drawing: Drawing | None = None) -> Player:
        free, done, busy, flags = self.free, self.done, self.busy, self._flags
        for step in steps:
            kind, pipe = step.kind, step.pipe
            if kind == SCALAR:
                start, cycles = free[S], step.work.cycles
                free[S] = start + cycles
                busy[S] += cycles
                if drawing:
                    drawing.work(step, S, start, free[S], free[S])
            elif kind == SIGNAL:
                flags[step.slot] = (max(free[S], free[pipe], done[pipe]), step)
            elif kind == WAIT:
                fires, signal = flags.pop(step.slot)
                if fires > free[pipe]:
                    reason = step.name if step.name == signal.name else f"{step.name}, until {signal.name}"
                    self._hold(step, pipe, fires, signal.pipe, reason, drawing)
            elif kind in (COPY, VECTOR):
                self._issue(step, drawing)
            elif kind == BARRIER:
                self._hold(step, pipe, done[pipe], pipe, step.name, drawing)
            elif kind == DRAIN:
                last = max(PIPES, key=lambda other: (done[other], free[other]))
                self._hold(step, S, self.end, last, step.name, drawing)
            else:
                self._hold(step, S, free[S] + step.work.cycles, None, step.name, drawing)
        return self

    def _hold(
        self, step: Step, pipe: int, until: float, on: int | None, reason: str, drawing: Drawing | None
    ) -> None:
        since = max(self.free[pipe], self.free[S])
        if until > since:
            self.free[pipe] = until
            if drawing:
                drawing.idle(step, pipe, since, until, on, reason)

    def _issue(self, step: Step, drawing: Drawing | None) -> None:
        free, done, pipe, work = self.free, self.done, step.pipe, step.work
        started, issue = self._started[pipe], self.figures.issue
        if started[0] > free[S]:
            self._hold(step, S, started[0], pipe, "that pipe's instruction queue is full", drawing)
        issued = free[S]
        free[S] = issued + issue * work.calls
        self.busy[S] += issue * work.calls
        start = max(free[pipe], issued + issue)
        started.append(start)
        cycles = work.cycles * self.stretch if step.kind == COPY else work.cycles
        end = free[pipe] = max(start + cycles, free[S])
        ready = max(end + work.latency, done[pipe])
        self.busy[pipe] += ready - max(start, done[pipe])
        done[pipe] = ready
        if drawing:
            drawing.work(step, S, issued, free[S], free[S])
            drawing.work(step, pipe, start, end, ready)
