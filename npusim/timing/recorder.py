"""The observer that feeds the time model."""

from npusim.machine.observer import Observer
from npusim.timing.timeline import Timeline


class Recorder(Observer):
    """Watches one launch. Once that has ended, also by a fault, `timeline` holds the estimate."""

    timeline: Timeline | None = None
