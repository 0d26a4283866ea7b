"""How a library function divides its scratch memory, and so its work."""

from dataclasses import dataclass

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
        stretches = [(self.header + chunk * sum(used[:i]), count * width) for i, width in enumerate(used)]
        return [(0, self.header), *stretches] if self.header else stretches


def floats(arrays: int, header: int = 0, spare: int = 0) -> Scratch:
    """Scratch that is `arrays` arrays of four-byte elements."""
    return Scratch((4,) * arrays, header, spare=spare)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def align(size: int, unit: int) -> int:
    return ceil_div(size, unit) * unit


def padded(count: int, itemsize: int) -> int:
    """`count` elements, filled up to whole blocks."""
    return align(count, BLOCK_BYTES // itemsize)
