"""A source whose last lanes lie past its buffer. That changes no result as long as nothing uses those lanes."""

from __future__ import annotations

import numpy as np

from npusim.findings.sites import Site
from npusim.machine.memory.allocations import Origin
from npusim.machine.memory.gm import LOAD_SLACK
from npusim.machine.memory.local import UbOperand
from npusim.numerics.dtypes import UNSIGNED


class Overhanging(UbOperand):
    """Elements in a row. Those past the buffer count as undefined, whatever the neighbour holds."""

    #: The elements within the buffer. None where the operand is no more than a UbOperand.
    _inside: UbOperand | None = None

    def _out_of_bounds(self) -> None:
        buffer, start, end = self.buffer, self.span[0], self.span[-1]
        in_a_row = self.offsets is None and len(self.shape) == 1
        near = buffer.address <= start < buffer.end < end < buffer.end + LOAD_SLACK
        if not (in_a_row and near and end <= self.memory.size):
            super()._out_of_bounds()
            return
        count = (buffer.end - start) // self.dtype.itemsize
        self._inside = UbOperand(self._core, self._what, buffer, start, self.dtype, count, align=1)
        self.span = self._inside.span
        self._core.report(
            "portability",
            f"{self._what} covers {self.describe(start, end)}, which has {buffer.size} B\n"
            "the lanes past its end are undefined, which does no harm while they are not used\n"
            "round the size given to InitBuffer up as the count is",
        )

    def is_defined(self) -> bool:
        return self._inside is None and super().is_defined()

    def taint(self) -> np.ndarray:
        if self._inside is None:
            return super().taint()
        bits = np.full(self.shape, -1).astype(UNSIGNED[self.dtype.itemsize])
        bits[: self._inside.shape[0]] = self._inside.taint()
        return bits

    def origin(self, reader: str, site: Site) -> Origin:
        return super().origin(reader, site) if self._inside is None else self.causes(reader, site)[0][0]

    def causes(self, reader: str, site: Site) -> list[tuple[Origin, np.ndarray]]:
        inside = self._inside
        if inside is None:
            return super().causes(reader, site)
        count, outside = inside.shape[0], self.taint()
        outside[:count] = 0
        own = [] if inside.is_defined() else inside.causes(reader, site)
        causes = [(origin, np.pad(bits, (0, self.shape[0] - count))) for origin, bits in own]
        return [
            *causes,
            (Origin(f"bytes that {reader} read past the end of {self.buffer.label}", site), outside),
        ]
