"""Byte ranges: the unit of all bookkeeping."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np

#: The bytes of one access, as rising bounds (start, end, start, end...). Most have one pair.
Span = tuple[int, ...]

T = TypeVar("T")


def runs(span: Span) -> Iterator[tuple[int, int]]:
    """The (start, end) pairs of a span."""
    bounds = iter(span)
    return zip(bounds, bounds, strict=True)


def span_of(starts: np.ndarray, length: int) -> Span:
    """The span covered by pieces of `length` bytes, which may come in any order and overlap."""
    starts = np.sort(starts, axis=None)
    breaks = np.flatnonzero(starts[1:] > starts[:-1] + length)
    bounds = np.empty(2 * len(breaks) + 2, np.int64)
    bounds[0], bounds[-1] = starts[0], starts[-1] + length
    bounds[1:-1:2], bounds[2::2] = starts[breaks] + length, starts[breaks + 1]
    return tuple(bounds.tolist())


def burst_span(start: int, bursts: int, length: int, pitch: int) -> Span:
    """The span of `bursts` pieces whose starts are `pitch` bytes apart."""
    if bursts == 1 or pitch <= length:
        return start, start + (bursts - 1) * pitch + length
    return tuple(bound for at in range(start, start + bursts * pitch, pitch) for bound in (at, at + length))


class RangeMap(Generic[T]):
    """Values on disjoint ranges, kept in order."""

    __slots__ = ("ends", "starts", "values")

    def __init__(self) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.values: list[T] = []

    def __bool__(self) -> bool:
        return bool(self.starts)

    def __iter__(self) -> Iterator[tuple[int, int, T]]:
        return zip(self.starts, self.ends, self.values, strict=True)

    def touches(self, start: int, end: int) -> bool:
        """Whether any byte from `start` to `end` has a value."""
        return bisect_right(self.ends, start) < bisect_left(self.starts, end)

    def within(self, span: Span) -> Iterator[tuple[int, int, T]]:
        """The parts of the map that lie in `span`."""
        for start, end in runs(span):
            for i in range(bisect_right(self.ends, start), bisect_left(self.starts, end)):
                yield max(start, self.starts[i]), min(end, self.ends[i]), self.values[i]

    def assign(self, start: int, end: int, value: T | None) -> None:
        """Give a range this value, or with None take its values away."""
        starts, ends, values = self.starts, self.ends, self.values
        if value is not None and (not ends or ends[-1] <= start):  # as when tiles follow each other
            starts.append(start)
            ends.append(end)
            values.append(value)
            return
        first = bisect_right(ends, start)
        if first < len(starts) and starts[first] < end:
            if value is None and starts[first] == start and end < ends[first]:  # as when tiles fill an output
                starts[first] = end
                return
            if starts[first] < start:  # keep the head of the first range
                starts.insert(first + 1, start)
                ends.insert(first, start)
                values.insert(first, values[first])
                first += 1
            last = bisect_right(ends, end, first)
            if last < len(starts) and starts[last] < end:  # and the tail of the last
                starts[last] = end
            if last > first:
                del starts[first:last], ends[first:last], values[first:last]
        if value is not None:
            starts.insert(first, start)
            ends.insert(first, end)
            values.insert(first, value)
