"""Where an operand's elements lie in a register.

Every result of a vector function gets a row of 256 entries in a plane: its bytes in the plane of values, and
one entry for each byte in the others. A mask's row holds one bit in each byte.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from npusim.numerics.dtypes import U8, UNSIGNED

#: The bytes of a register.
WIDTH = 256
BOOL = np.dtype(np.bool_)

#: Some rows of a plane.
Rows = slice | np.ndarray


class Lanes(NamedTuple):
    """`count` elements, `pitch` bytes apart from `offset` on. With `rows` 2, each row has half of every element."""

    dtype: np.dtype
    count: int  # type: ignore[assignment]
    pitch: int
    offset: int = 0
    rows: int = 1

    def read(self, plane: np.ndarray, at: Sequence[Rows]) -> np.ndarray:
        """The entries of each element, as [step, lane, entry]. Of values, an element's bits are one entry."""
        if self.rows == 1:
            return self._within(plane[at[0]])
        both = np.concatenate([self._within(plane[rows]) for rows in at], axis=2)
        return both.view(UNSIGNED[self.dtype.itemsize]) if plane.dtype == U8 else both

    def write(self, plane: np.ndarray, at: Sequence[Rows], elements: np.ndarray) -> None:
        """The reverse of `read`. The rest of each row becomes 0, and one entry stands for all of its element's."""
        for rows, filled in zip(at, self.as_rows(plane.dtype, elements), strict=True):
            plane[rows] = filled

    def as_rows(self, dtype: np.dtype, elements: np.ndarray) -> list[np.ndarray]:
        """What `write` would write."""
        size, parts = self.dtype.itemsize // self.rows, [elements]
        if dtype == U8 and self.count * size == WIDTH and self.rows == 1:
            return [np.ascontiguousarray(elements).reshape(len(elements), -1).view(U8)]
        if self.rows == 2:
            elements = np.ascontiguousarray(elements).view(UNSIGNED[size]) if dtype == U8 else elements
            parts = np.split(elements, 2, axis=2) if elements.shape[2] > 1 else [elements] * 2
        filled = [np.zeros((len(elements), WIDTH), dtype) for _ in parts]
        for rows, part in zip(filled, parts, strict=True):
            self._within(rows)[...] = part
        return filled

    def _within(self, rows: np.ndarray) -> np.ndarray:
        size = self.dtype.itemsize // self.rows
        if rows.dtype == U8:
            step = self.pitch // size
            return rows.view(UNSIGNED[size])[:, self.offset // size : self.count * step : step, None]
        return rows.reshape(len(rows), -1, self.pitch)[:, : self.count, self.offset : self.offset + size]

    @property
    def mask(self) -> "Lanes":
        """The bits of a mask that govern these lanes."""
        return Lanes(BOOL, self.count, self.pitch, self.offset)


@cache
def lanes_of(dtype: np.dtype, rows: int = 1) -> Lanes:
    """A register filled with `dtype`."""
    pitch = dtype.itemsize // rows
    return Lanes(dtype, WIDTH // pitch, pitch, 0, rows)


BYTES = lanes_of(U8)
#: All the bits of a mask.
BITS = lanes_of(BOOL)
