"""Attaches the observers that a run's options ask for, and puts what they saw on the Run."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

from npusim.host.run import Run
from npusim.machine.observer import Observer


@contextmanager
def recorders(run: Run) -> Iterator[list[Observer]]:
    """The observers for one launch. Their results reach `run` after a fault too."""
    observers: list[Observer] = []
    if run.options.record != "none":
        from npusim.report.recorder import Recorder

        observers.append(recorder := Recorder())
        run.recording = recorder.recording
    if run.options.record == "steps":
        from npusim.report.walker import Walker

        observers.append(Walker(run.recording))
    clock = None
    if run.options.timing:
        from npusim import timing

        observers.append(clock := timing.Recorder())
    ended = False
    try:
        yield observers
        ended = True
    finally:
        if clock and clock.timeline:
            run.timeline = dataclasses.replace(
                clock.timeline, name=run.name, complete=ended and clock.timeline.complete
            )
            run.time_us = run.timeline.time_us
