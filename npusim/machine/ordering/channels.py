"""The flags that one pipe raises for another, and the event ids that those take."""

from typing import NamedTuple

from npusim.machine.ordering.pipes import Clocks, event_name


class Channel:
    """One direction between two pipes of a core. Queues use `ids` event ids on it, or with 0 none."""

    def __init__(self, clocks: Clocks, source: int, target: int, ids: int) -> None:
        self.source, self.target = source, target
        self.name = event_name(source, target)
        #: A bit for each event id that is in use, and the bit of the highest id.
        self.used = 0
        self.last_id = 1 << ids >> 1
        self.at_source, self.at_target = clocks.done[source], clocks.done[target]


class Flag(NamedTuple):
    """A flag of SetFlag and WaitFlag."""

    source: int
    target: int
    id: int

    def __str__(self) -> str:
        return f"{event_name(self.source, self.target)} {self.id}"
