"""Who last touched which bytes. It grows with the bytes touched, not with the instructions run."""

from operator import itemgetter
from typing import Any, Final

from npusim.findings.sites import Site
from npusim.machine.memory.ranges import RangeMap, Span

#: An instruction's number on its core, its name, and the user's line.
Stamp = tuple[int, str, Site]

READ: Final = "read"
WRITE: Final = "write"
#: The one mode of all scalar atomics, which never race with each other.
SCALAR_ATOMIC = "atomic operation"

#: How many distinct spans a track collects before it sorts them into its map: in GM, and in UB, where they recur.
RECENT_SPANS: Final = 64
_RECURRING_SPANS: Final = 8192

_STAMP = itemgetter(1)


class Track:
    """The latest accesses of one pipe in one mode: READ, WRITE, or the name of an atomic operation.

    A pipe starts its work in order, so whoever has waited for the latest access to a byte has waited
    for the earlier ones too. Whoever has waited for instruction `latest` need not look at all.
    """

    def __init__(self, pipe: int, mode: str) -> None:
        self.pipe = pipe
        self.mode = mode
        #: The tracks that an access on this one must be ordered against.
        self.rivals: list[Track] = []
        self.latest = 0
        #: In GM: no access so far has reached past this byte. Tiles move on, so most need no closer look.
        self.end = 0
        self.recent: dict[Span, Any] = {}
        self.settled: RangeMap[Stamp] = RangeMap()

    def clear(self) -> None:
        self.latest = self.end = 0
        self.recent.clear()
        if self.settled:
            self.settled = RangeMap()

    def settle(self) -> RangeMap[Stamp]:
        """The last access to each byte."""
        recent = self.recent
        if not recent:
            return self.settled
        for span, stamp in sorted(recent.items(), key=_STAMP):
            for pair in range(0, len(span), 2):
                self.settled.assign(span[pair], span[pair + 1], stamp)
        recent.clear()
        return self.settled


class History:
    """The tracks of one stretch of memory on one core. The pipes `in_order` never race with themselves."""

    def __init__(self, in_order: tuple[int, ...]) -> None:
        self.in_order = in_order
        self.tracks: dict[tuple[int, str], Track] = {}
        self.aliases = [self]

    def track(self, pipe: int, mode: str) -> Track:
        track = self.tracks.get((pipe, mode))
        if track is None:
            track = self.tracks[pipe, mode] = Track(pipe, mode)
            for history in self.aliases:
                history._introduce(track)
        elif len(track.recent) > _RECURRING_SPANS:
            track.settle()
        return track

    def alias(self, other: "History") -> None:
        """This new stretch shares bytes with `other`, so each must see the other's accesses."""
        self.aliases.append(other)
        other.aliases.append(self)

    def _introduce(self, new: Track) -> None:
        for track in self.tracks.values():
            commute = track.mode == new.mode != WRITE  # two reads, or atomics of one kind
            if not commute and not (track.pipe == new.pipe and new.pipe in self.in_order):
                new.rivals.append(track)
                if track is not new:
                    track.rivals.append(new)
