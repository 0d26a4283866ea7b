"""Every value of one input, in pieces of bounded size."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from npusim.errors import InputError
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import UNSIGNED, bits_of, is_float
from npusim.studies.precision.samples import Range, Samples
from npusim.studies.precision.shapes import SAMPLES
from npusim.studies.precision.variants import Variant

#: The values of one launch.
PIECE = 1 << 20


@dataclass(frozen=True)
class Sweep:
    """Input `name` takes every bit pattern, or every value in its range. The others are drawn as in `samples`."""

    samples: Samples
    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.samples.shapes[self.name], tuple):
            raise InputError(f"an exhaustive study needs '{self.name}' to be one tensor")
        for name in self.samples.given:
            if self.samples.shapes[name] == self.samples.shapes[self.name]:
                raise InputError(f"an exhaustive study makes its own values and shape for '{name}'")

    def count(self, variant: Variant) -> int:
        return sum(map(len, self._patterns(variant)))

    def pieces(self, variant: Variant) -> int:
        return -(-self.count(variant) // PIECE)

    def piece(self, variant: Variant, number: int) -> dict[str, Any]:
        parts, start = [], number * PIECE
        for patterns in self._patterns(variant):
            parts.append(patterns[max(start, 0) : max(start + PIECE, 0)])
            start -= len(patterns)
        return self._tensors(variant, parts, number)

    def overview(self, variant: Variant) -> dict[str, Any]:
        """Every n-th value. n is odd, so that the last bits vary too."""
        step = self.count(variant) // (SAMPLES + 1) + 1 | 1
        return self._tensors(variant, [patterns[::step] for patterns in self._patterns(variant)], 0)

    def describe(self) -> dict[str, str]:
        limits = self.samples.ranges.get(self.name)
        within = f" in [{limits[0]:.9g}, {limits[1]:.9g}]" if limits else ""
        return self.samples.describe() | {self.name: f"every value{within}"}

    def _patterns(self, variant: Variant) -> list[range]:
        dtype = variant.row[self.name]
        if dtype.itemsize > 4 or not (is_float(dtype) or dtype.kind in "iu"):
            raise InputError(
                f"an exhaustive study takes numbers of up to 32 bits, and '{self.name}' is {dtype}"
            )
        limits = self.samples.ranges.get(self.name)
        if limits is None:
            return [range(256**dtype.itemsize)]
        found = (_floats_within if is_float(dtype) else _integers_within)(dtype, limits)
        if not any(found):
            raise InputError(f"no {dtype} lies in the range {limits[0]}:{limits[1]}")
        return found

    def _tensors(self, variant: Variant, parts: list[range], number: int) -> dict[str, Any]:
        dtype, shapes = variant.row[self.name], self.samples.shapes
        bits = [
            np.arange(part.start, part.stop, part.step).astype(UNSIGNED[dtype.itemsize]) for part in parts
        ]
        values = np.concatenate(bits).view(dtype)
        others = {
            name: values.shape if shape == shapes[self.name] else shape for name, shape in shapes.items()
        }
        given = {**self.samples.given, self.name: values}
        return dataclasses.replace(self.samples, shapes=others, given=given).piece(variant, number)


def _floats_within(dtype: np.dtype, limits: Range) -> list[range]:
    """The bit patterns of the positive values in a range, and of the negative ones."""

    def sizes(least: float, most: float, sign: int) -> range:
        ends = round_to(np.abs([max(least, 0.0), most]), dtype)
        first, last = bits_of(ends).tolist()
        first += float(ends[0]) < least
        last -= not float(ends[1]) <= most
        return range(sign + first, sign + last + 1) if most >= 0 else range(0)

    low, high = limits
    return [sizes(low, high, 0), sizes(-high, -low, 1 << 8 * dtype.itemsize - 1)]


def _integers_within(dtype: np.dtype, limits: Range) -> list[range]:
    own = np.iinfo(dtype)
    return [range(max(math.ceil(limits[0]), own.min), min(math.floor(limits[1]), own.max) + 1)]
