"""An operand in GM that nested loops walk: that of a copy in several dimensions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from npusim.machine.memory.gm import GmOperand, GmUser
from npusim.machine.memory.ranges import span_of
from npusim.numerics.dtypes import U8

#: The rounds of each loop and its step in bytes, the outermost loop first.
Loops = Sequence[tuple[int, int]]


def starts_of(loops: Loops) -> np.ndarray:
    """The offset of every innermost round, in order."""
    starts = np.zeros(1, np.int64)
    for rounds, step in loops:
        starts = (starts[:, None] + np.arange(rounds) * step).ravel()
    return starts


class LoopedOperand(GmOperand):
    """A burst of `length` bytes in each innermost round. `pitch` is only the mean distance between bursts."""

    def __init__(
        self, core: GmUser, what: str, allocation: Any, writing: bool, length: int, loops: Loops
    ) -> None:
        bursts, last = math.prod(rounds for rounds, _ in loops), sum((n - 1) * step for n, step in loops)
        super().__init__(core, what, allocation, writing, length, bursts, last // max(bursts - 1, 1))
        self.reach, self.shape = last + length, (bursts, length)
        self._loops = loops
        self._bounds = np.array(span_of(starts_of(loops), length))

    @property
    def overlaps_itself(self) -> bool:
        return int((self._bounds[1::2] - self._bounds[::2]).sum()) < self.bursts * self.length

    def seek(self, address: int) -> None:
        self.address, self.view = address, None
        self.span = tuple((self._bounds + address).tolist())
        self.inside = address >= 0 and self.span[-1] <= self._room
        if not self.inside:
            self._out_of_bounds()

    def addresses(self) -> np.ndarray:
        return self.address + starts_of(self._loops)[:, None] + np.arange(self.length)

    def load(self) -> np.ndarray:
        if self.inside and self.holder.bytes is not None:
            return self._window().copy().reshape(self.shape)
        values = np.full(self.shape, self.core.poison, U8)
        for row, start, end in self._pieces(values):
            row[:] = self.holder.read(start, end)
        return values

    def _window(self) -> np.ndarray:
        shape, strides = zip(*self._loops, (self.length, 1), strict=True)
        return np.ndarray(shape, U8, self.holder.bytes, self.address, strides)

    def _pieces(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, int, int]]:
        starts = (self.address + starts_of(self._loops)).tolist() if self.span else []
        for at, row in zip(starts, values.reshape(self.shape), strict=False):
            start, end = max(at, 0), min(at + self.length, self.holder.size)
            if start < end:
                yield row[start - at : end - at], start, end
