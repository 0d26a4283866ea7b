"""Who last touched which bytes. It grows with the bytes touched, not with the instructions run."""

from npusim.machine.ranges import RangeMap, Span, runs
from npusim.machine.sites import Site

#: An instruction's number on its core, its name, and the user's line.
Stamp = tuple[int, str, Site]

READ, WRITE = "read", "write"

#: How many distinct spans a track collects before it sorts them into its map.
RECENT_SPANS = 64


def _number(access: tuple[Span, Stamp]) -> int:
    return access[1][0]


class Track:
    """The latest accesses of one pipe in one mode: READ, WRITE, or the name of an atomic operation.

    A pipe starts its work in order, so whoever has waited for the latest access to a byte has waited
    for the earlier ones too. Whoever has waited for instruction `latest` need not look at all.
    """

    __slots__ = ("latest", "mode", "pipe", "recent", "rivals", "settled")

    def __init__(self, pipe: int, mode: str, rivals: list["Track"]) -> None:
        self.pipe = pipe
        self.mode = mode
        #: The tracks that an access on this one must be ordered against.
        self.rivals = rivals
        self.latest = 0
        self.recent: dict[Span, Stamp] = {}
        self.settled: RangeMap[Stamp] = RangeMap()

    def clear(self) -> None:
        self.latest = 0
        self.recent.clear()
        if self.settled.starts:
            self.settled = RangeMap()

    def settle(self) -> RangeMap[Stamp]:
        """The last access to each byte."""
        recent = self.recent
        for span, stamp in sorted(recent.items(), key=_number) if len(recent) > 1 else recent.items():
            for start, end in (span,) if len(span) == 2 else runs(span):
                self.settled.assign(start, end, stamp)
        recent.clear()
        return self.settled


class History:
    """The tracks of one stretch of memory on one core."""

    __slots__ = ("aliases", "everyone", "tracks", "writers")

    def __init__(self) -> None:
        self.tracks: dict[tuple[int, str], Track] = {}
        self.aliases = [self]
        self.writers: list[Track] = []
        self.everyone: list[Track] = []

    def track(self, pipe: int, mode: str) -> Track:
        track = self.tracks.get((pipe, mode))
        if track is None:
            track = self.tracks[pipe, mode] = Track(
                pipe, mode, self.writers if mode == READ else self.everyone
            )
            for history in self.aliases:
                history._watch(track)
        return track

    def alias(self, other: "History") -> None:
        """The two stretches share bytes, so each must see the other's accesses."""
        for one, another in ((self, other), (other, self)):
            one.aliases.append(another)
            for track in another.tracks.values():
                one._watch(track)

    def _watch(self, track: Track) -> None:
        self.everyone.append(track)
        if track.mode != READ:
            self.writers.append(track)
