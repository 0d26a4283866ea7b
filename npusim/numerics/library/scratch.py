"""How a library function divides its scratch memory, and so its work."""

from dataclasses import dataclass
from typing import Any

BLOCK_BYTES, REPEAT_BYTES = 32, 256


@dataclass(frozen=True)
class Scratch:
    """The scratch holds `header` bytes, then several arrays of one chunk each. A chunk is as long as fits."""

    #: The bytes per element of each array.
    arrays: tuple[int, ...]
    header: int = 0
    #: A chunk is a multiple of this many elements.
    granule: int = 32
    #: How many of the arrays, counted from the last, are set aside but never written.
    spare: int = 0
    #: A call that is shorter than a chunk puts its arrays close together.
    packed: bool = False
    #: The arrays that count as written throughout, however short the call: they hold a scalar, or scattered bits.
    filled: tuple[int, ...] = ()

    def size(self, chunk: int) -> int:
        """The bytes needed for chunks of at least `chunk` elements."""
        return self.header + -(-chunk // self.granule) * self.granule * sum(self.arrays)

    def chunk(self, size: int) -> int:
        """The elements that one pass takes with `size` bytes of scratch. With 0 the function cannot run."""
        return max(size - self.header, 0) // sum(self.arrays) // self.granule * self.granule

    def written(self, chunk: int, count: int) -> list[tuple[int, int]]:
        """The (offset, bytes) of each stretch that a call on `count` elements overwrites."""
        used = self.arrays[: len(self.arrays) - self.spare]
        if count >= chunk:
            return [(0, self.header + chunk * sum(used))] if used else []
        pitch = align(count, self.granule) if self.packed else chunk
        stretches = [
            (self.header + pitch * sum(used[:i]), (chunk if i in self.filled else count) * width)
            for i, width in enumerate(used)
        ]
        return [(0, self.header), *stretches] if self.header else stretches


def floats(arrays: int, **details: Any) -> Scratch:
    """Scratch that is `arrays` arrays of four-byte elements."""
    return Scratch((4,) * arrays, **details)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def align(size: int, unit: int) -> int:
    return ceil_div(size, unit) * unit


def padded(count: int, itemsize: int) -> int:
    """`count` elements, filled up to whole blocks."""
    return align(count, BLOCK_BYTES // itemsize)
