"""Sin and Cos for any finite input (RADIAN_REDUCTION): find the quadrant and the angle within it exactly."""

import numpy as np

from npusim.numerics.dtypes import F32
from npusim.numerics.library.alu import I32, Tracer, Value

U64 = np.dtype(np.uint64)

#: The first 192 bits of 1 / (2 pi).
TURNS_PER_RADIAN = 0x28BE60DB_9391054A_7F09D5F4_7D4D3770_36D8A566_4F10E410

#: For each exponent field, the 96 of those bits that matter: higher ones only add whole turns.
_WINDOWS = [TURNS_PER_RADIAN >> (128 - max(field - 126, 0)) if field < 255 else 0 for field in range(256)]
WINDOW_HIGH = [window >> 32 & (1 << 64) - 1 for window in _WINDOWS]
WINDOW_LOW = [window & (1 << 32) - 1 for window in _WINDOWS]

RADIANS_PER_UNIT = 3.4061215800865545e-19  # 2 pi / 2^64
ROUNDER = 1.5 * 2.0**23  # adding this leaves a whole number, in the last bits
HALF_PI = (1.57079601, 3.13916473e-7, 5.39030253e-15)
SINE = (2.86567956e-6, -1.98559923e-4, 8.33338592e-3, -1.66666672e-1)
COSINE = (2.44677067e-5, -1.38877297e-3, 4.16666567e-2, -0.5, 1.0)


def sin(alu: Tracer, x: Value) -> Value:
    is_odd, sine, cosine = _parts(alu, x)
    return alu.select(is_odd, cosine, sine).cast(x.dtype)


def cos(alu: Tracer, x: Value) -> Value:
    is_odd, sine, cosine = _parts(alu, x)
    return alu.select(is_odd, 0.0 - sine, cosine).cast(x.dtype)


def sin_cos(alu: Tracer, x: Value) -> tuple[Value, Value]:
    is_odd, sine, cosine = _parts(alu, x)
    return alu.select(is_odd, cosine, sine).cast(x.dtype), alu.select(is_odd, 0.0 - sine, cosine).cast(
        x.dtype
    )


def _parts(alu: Tracer, source: Value) -> tuple[Value, Value, Value]:
    """Whether the quadrant is odd, and the sine and cosine with that last quarter turn left out."""
    x = source.cast(F32)
    x = alu.multiply_add(x, 0.0, x)  # infinity becomes NaN
    r, quadrant = _reduce_float(alu, x) if source.dtype == F32 else _reduce_half(alu, x)
    z = r * r
    cosine = alu.fused_horner(z, COSINE)
    sine = alu.multiply_add(alu.fused_horner(z, SINE), alu.multiply_add(r, z, 0.0), r)
    is_opposite = (quadrant & 2) > 0
    sine, cosine = (alu.select(is_opposite, 0.0 - part, part) for part in (sine, cosine))
    return (quadrant & 1) > 0, sine, cosine


def _reduce_half(alu: Tracer, x: Value) -> tuple[Value, Value]:
    shifted = alu.multiply_add(x, 0.636619747, ROUNDER)
    quarters = shifted + -ROUNDER
    for part in HALF_PI:
        x = alu.multiply_add(quarters, -part, x)
    return x, shifted.view(I32)


def _reduce_float(alu: Tracer, x: Value) -> tuple[Value, Value]:
    """Payne and Hanek's method: the fraction of a turn as a 64-bit integer."""
    bits = x.bits().cast(U64)
    field, mantissa = (bits >> 23) & 0xFF, ((bits & 0x7FFFFF) | 0x800000) * 256
    turn = mantissa * alu.look_up(WINDOW_HIGH, field) + (mantissa * alu.look_up(WINDOW_LOW, field) >> 32)
    quadrant = (turn + (1 << 61)) >> 62
    rest = (turn - quadrant * (1 << 62)).view(np.dtype(np.int64))
    top = (rest >> 32).cast(I32)
    high = top.cast(F32, "ROUND")
    low = ((rest & 0xFFFFFFFF) >> 1).cast(I32).cast(F32, "ROUND") * 2.0
    low = (top - high.cast(I32, "ROUND")).cast(F32, "ROUND") * 2.0**32 + low
    r = alu.multiply_add(high * 2.0**32, RADIANS_PER_UNIT, low * RADIANS_PER_UNIT)
    quadrant, is_negative, is_large = quadrant.cast(I32), x < 0.0, abs(x) > np.pi / 4
    r, quadrant = alu.select(is_negative, -r, r), alu.select(is_negative, -quadrant, quadrant, I32)
    return alu.select(is_large, r, x), alu.select(is_large, quadrant, 0, I32)
