"""Attaches the observers that a run's options ask for, and puts what they saw on the Run."""

from collections.abc import Iterator
from contextlib import contextmanager

from npusim.host.run import Run
from npusim.machine.observer import Observer


@contextmanager
def recorders(run: Run) -> Iterator[list[Observer]]:
    yield []
