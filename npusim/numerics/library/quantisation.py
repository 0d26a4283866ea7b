"""AscendQuant, AscendDequant and AscendAntiQuant."""

import numpy as np

from npusim.numerics.dtypes import F16, F32
from npusim.numerics.library.alu import Value

I8, I16 = np.dtype(np.int8), np.dtype(np.int16)


def quantise(x: Value, scale: Value, offset: Value) -> Value:
    """x * scale + offset, all in float16 whatever the source's type, and then to the nearest int8."""
    x, scale, offset = (value.cast(F16, "RINT") for value in (x, scale, offset))
    return (x * scale + offset).cast(I8, "RINT")


def quantise_by_policy(x: Value, scale: Value, offset: Value | None, mode: str) -> Value:
    """The same for each token or group, in the type of the scale."""
    y = x.cast(scale.dtype) * scale
    y = y if offset is None else y + offset
    if y.dtype == F16:
        return y.cast(I8, mode)
    return y.cast(F32).cast(I16, mode).cast(F16, "RINT").cast(I8, "RINT")


def dequantise(x: Value, scale: Value) -> Value:
    """int32 times a scale, in float32. Past 2^24 the register function rounds a tie away from zero."""
    return x.cast(F32, "ROUND" if x.alu.registers else "NONE") * scale.cast(F32)


def antiquantise(x: Value, offset: Value | None, scale: Value, through: np.dtype) -> Value:
    """(x + offset) * scale, in the type `through`."""
    y = x.cast(F16).cast(through, "NONE" if through == F32 else "RINT")
    return (y if offset is None else y + offset.cast(through)) * scale.cast(through)
