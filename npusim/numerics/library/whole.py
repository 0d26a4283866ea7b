"""Functions with whole results: Floor, Ceil, Round, Trunc and Sign."""

from collections.abc import Callable

from npusim.numerics.dtypes import F32
from npusim.numerics.library.alu import Tracer, Value


def rounding(mode: str) -> Callable[[Tracer, Value], Value]:
    """The sequence that rounds in `mode`. A zero result is +0. Only the memory form widens half."""
    return lambda alu, x: (
        x.round_to_integer(mode) if alu.registers else x.cast(F32).round_to_integer(mode).cast(x.dtype)
    )


def sign(alu: Tracer, x: Value) -> Value:
    """-1, 0 or 1. NaN gives 0."""
    dtype = x.dtype
    if alu.registers:
        return alu.select(x > 0, 1, alu.select(x < 0, -1, 0, dtype), dtype)
    zero = alu.duplicate(0, dtype)
    up = alu.select(x < zero, zero, alu.duplicate(1, dtype), dtype)
    return up + alu.select(x > zero, zero, alu.duplicate(-1, dtype), dtype)
