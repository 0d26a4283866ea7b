"""How an output compares with a device's dump."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Difference:
    """One element whose bits differ."""

    #: Into the flat tensor, and by axis.
    index: int
    position: tuple[int, ...]
    actual: float | int
    expected: float | int
    actual_bits: str
    expected_bits: str
    #: None between a NaN and a number.
    ulp: int | None
    #: Who stored it: the kernel, the core, and which of that core's stores to the tensor, from 0.
    kernel: str | None
    core: int | None
    tile: int | None
    #: The line of that store.
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Comparison:
    ok: bool
    count: int
    #: Elements whose bits differ, and those of them that are further off than allowed.
    different: int
    failing: int
    #: The largest distance between two numbers. A NaN on one side only is counted apart.
    max_ulp: int
    nan_mismatches: int
    #: The first failing element; if none fails, the first that differs.
    first: Difference | None

    def __str__(self) -> str:
        if self.first is None:
            return f"all {self.count:,} elements match bit for bit"
        parts = [f"{self.different:,} of {self.count:,} elements differ, by at most {self.max_ulp:,} ULP"]
        if self.nan_mismatches:
            parts.append(f"{self.nan_mismatches:,} with NaN on one side only")
        elif not self.max_ulp:
            parts.append("only in the sign of a zero or the bits of a NaN")
        return ", ".join(parts)
