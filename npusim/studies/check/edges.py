"""One axis of an operator's shapes, and the lengths along it at which the tiling changes."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from npusim.machine.memory.local import BLOCK
from npusim.studies.check.case import Case, Subject
from npusim.studies.check.effort import PER_LINE, PER_PLAN
from npusim.studies.check.planning import SLOW_LINES, Kind, Planned, plan

_STEP_PROBES = (1, 2, 3, 4, 7, 8, 16, 32, 33, 64, 96, 128, 1021, 1024, 1536)
_REPEAT = 256
_LONGEST = 1 << 33
_MOST_TILES, _MOST_SWITCHES = 4, 12


@dataclass(frozen=True)
class Line:
    """The cases that differ from `base` in the length of some axes, which move together."""

    base: Case
    axes: tuple[int, ...]

    def at(self, length: int) -> Case:
        extents = (length if axis in self.axes else extent for axis, extent in enumerate(self.base.extents))
        return self.base.but(extents=tuple(extents))


class Edges:
    """Finds lengths by asking the tiling. They count in steps of `step`, if it takes only multiples of that."""

    def __init__(self, subject: Subject, line: Line) -> None:
        self.subject, self.line = subject, line
        self.work = 0.0
        self.step = 1
        self._plans: dict[int, Planned] = {}
        lengths = (line.base.extents[line.axes[0]], *_STEP_PROBES)
        self.step = math.gcd(*(n for n in lengths if self.plan(n).kind is not Kind.REJECTED)) or 1
        self._plans = {n // self.step: known for n, known in self._plans.items() if n % self.step == 0}
        #: A coarse ladder of lengths, up to the largest that is in reach.
        self.rungs: list[int] = []
        for n in (0, 1, 2, *(4**power + 1 for power in range(1, 17)), _LONGEST):
            self.rungs.append(n)
            if self.plan(n).out_of_reach or self.plan(n).lines > SLOW_LINES // 3:
                break

    def case(self, n: int) -> Case:
        return self.line.at(n * self.step)

    def plan(self, n: int) -> Planned:
        if n not in self._plans:
            planned = self._plans[n] = plan(self.subject, self.case(n))
            self.work += PER_PLAN * max(1, len(planned.variants)) + PER_LINE * planned.lines
        return self._plans[n]

    def switches(self) -> Iterator[int]:
        """Both sides of each change of key or template, and of each end of what the operator takes."""
        low = 0
        for _ in range(_MOST_SWITCHES):
            state = self.plan(low).state
            turn = self._turn(lambda planned: planned.state != state, low, every=True)  # noqa: B023
            if turn is None:
                return
            yield turn - 1
            if not self.plan(turn).out_of_reach:
                yield turn
            # If a state comes back, as with alignment, skip ahead: else short lengths use up every switch.
            again = any(self.plan(n).state == self.plan(turn).state for n in self.rungs if n < low)
            low = next((n for n in self.rungs if n > 4 * turn), self.rungs[-1]) if again else turn

    def cores(self) -> Iterator[int]:
        """Around the second core, the last core, and the first length at which a core takes more."""
        chip = self.subject.target(self.line.base).soc.vector_cores
        for name in self._growing:
            if name.endswith(".block_dim"):
                for level in (1, chip - 1, 2, chip):
                    yield from self._around(name, level)
                if full := self._past(name, chip - 1):
                    level = self.plan(full).numbers[name]
                    if drop := self._turn(lambda p: p.numbers.get(name, level) < level, full, near=True):  # noqa: B023
                        yield from (drop - 1, drop)

    def tile_lengths(self, seen: Sequence[int]) -> list[int]:
        """What may be a tile: a field that stops growing, or the length of a copy in a long run."""
        large = [self.plan(n).numbers for n in self.rungs if self.plan(n).runs][-3:]
        fields = (item for item in (large[-1] if len(large) == 3 else {}).items() if ".data." in item[0])
        constant = {value for name, value in fields if all(numbers.get(name) == value for numbers in large)}
        constant -= set(self.line.base.extents)
        return sorted({length for length in (*constant, *seen) if length > 2}, reverse=True)[:_MOST_TILES]

    def tiles(self, lengths: Sequence[int], multiple: int) -> Iterator[int]:
        """Around each length at which the axis, or anything that grows with it, is so many tiles."""
        for length in lengths:
            level = multiple * length
            for name in self._growing:
                if not name.endswith(".block_dim"):
                    turns = [*self._around(name, level), *self._around(name, level - 1)]
                    yield from turns
                    # Far from every edge: a tail of some length, and a last core with less to do.
                    yield from ((turn + turn // (3 * multiple)) | 1 for turn in turns[1:2])
                    yield from self._last_core(name, level)
            yield from (level // self.step + offset for offset in (0, 1, -1))

    def counters(self) -> Iterator[int]:
        """Around where a field, such as a count of loops or of rows in a tile, passes 0, 1, 2 and 3."""
        for level in range(4):
            for name in self._growing:
                yield from self._around(name, level)

    def blocks(self) -> Iterator[int]:
        """Around a 32 B block and a 256 B repeat."""
        for size in self._item_sizes():
            for unit in (BLOCK // size, _REPEAT // size):
                yield from (unit // self.step + offset for offset in (0, 1, -1))

    def widths(self) -> Iterator[int]:
        """Around where a field outgrows 8, 12 or 16 bits, as a count of elements, bytes, blocks or repeats."""
        units = [unit for size in self._item_sizes() for unit in (1 / size, _REPEAT / size, BLOCK / size)]
        levels = [256, 65536, 4096, *(int(top * unit) for top in (256, 65536) for unit in units)]
        for level in dict.fromkeys(levels):
            yield level // self.step
            for name in self._growing:
                yield from self._around(name, level - 1)

    def octaves(self) -> Iterator[int]:
        """An odd length between each two powers of two, for what the kernel decides on its own."""
        powers = (*range(12, 4, -2), *range(13, 4, -2), *range(14, 21))
        yield from ((3 << power >> 1) // self.step | 1 for power in powers)

    def largest(self) -> Iterator[int]:
        """Just past 2^31 and 2^32 elements, and far enough past for the last core to start there."""
        yield from map(self._length_for, (2**32 + 2**29, 2**32, 2**31 + 2**28, 2**31, 2**24))

    def wraps(self) -> Iterator[int]:
        """Where the last core starts just past 2^32 bytes or elements. An offset that wraps in silence, as a
        shift does, then lands on the first core's tiles."""
        for top in (*(2**32 // size for size in self._item_sizes()[:1]), 2**32):
            cores = self.plan(self._length_for(top)).cores
            if cores > 1:
                yield self._length_for(-(-top * cores // (cores - 1)))

    def _length_for(self, size: int) -> int:
        """A length at which a tensor has just over `size` elements."""
        unit = max(1, self.line.at(self.step).order[0] // max(1, len(self.line.base.family.pattern.tensors)))
        return int((size // unit) ** (1 / len(self.line.axes))) + 1

    def others(self, rng: random.Random) -> Iterator[int]:
        """Lengths for what the tiling does not show: small ones, powers of two, round and random numbers."""
        pools = [
            [*range(3, 41)],
            [2**power + offset for power in range(5, 21) for offset in (0, 1, -1)],
            [digit * 10**power for power in range(1, 7) for digit in (1, 3, 5)],
            [int(2 ** rng.uniform(5, 22)) for _ in range(400)],
        ]
        for pool in pools:
            rng.shuffle(pool)
        while any(pools):
            yield from (pool.pop() for pool in pools if pool)

    def _last_core(self, name: str, level: int) -> Iterator[int]:
        """If `name` is a core's length: where the shorter last core has `level`, or one more or less."""
        if (turn := self._past(name, level)) is None:
            return
        numbers, shape = self.plan(turn).numbers, self.case(turn).extents
        length, cores = numbers[name], numbers[f"{name.split('.')[0]}.block_dim"]
        for unit in dict.fromkeys((self.step, math.prod(shape) // turn or 1)) if cores > 1 else ():
            for last in (level + 1, level, level - 1):
                n = ((cores - 1) * length + last) // unit
                if turn // 2 < n < 2 * turn and self.plan(n).numbers.get(name) == length:
                    yield n

    def _item_sizes(self) -> list[int]:
        row = self.subject.target(self.line.base).row
        return list(dict.fromkeys([*(dtype.itemsize for dtype in row.values()), 4]))

    @cached_property
    def _growing(self) -> list[str]:
        """The numbers of the tiling that change along the line; of those that go alike, one."""
        plans = [self.plan(n) for n in self.rungs if self.plan(n).runs]
        names = dict.fromkeys(name for planned in plans for name in planned.numbers)
        courses = {tuple(planned.numbers.get(name) for planned in plans): name for name in reversed(names)}
        return [name for course, name in reversed(courses.items()) if len(set(course) - {None}) > 1]

    def _around(self, name: str, level: int) -> list[int]:
        turn = self._past(name, level)
        return [] if turn is None else [turn - 1, turn]

    def _past(self, name: str, level: int) -> int | None:
        """The first length at which a number has crossed `level`, upwards or downwards."""
        low = next((n for n in self.rungs[1:] if name in self.plan(n).numbers), None)
        if low is None:
            return None
        above = self.plan(low).numbers[name] > level
        return self._turn(lambda p: name in p.numbers and (p.numbers[name] > level) != above, low)

    def _turn(
        self, turned: Callable[[Planned], Any], low: int, every: bool = False, near: bool = False
    ) -> int | None:
        """Bisect for a length above `low` at which `turned` begins to hold."""
        ahead = [low + (1 << power) for power in range(low.bit_length())] if near else self._plans
        for high in sorted(n for n in ahead if low < n <= self.rungs[-1]):
            if (planned := self.plan(high)).runs or every:
                if turned(planned):
                    break
                low = high
        else:
            return None
        # The end of what is in reach need not be exact.
        while high - low > 1 and not self.plan(high).out_of_reach:
            middle = (low + high) // 2
            low, high = (low, middle) if turned(self.plan(middle)) else (middle, high)
        return high if high - low == 1 else None
