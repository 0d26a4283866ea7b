"""Sin, Cos and Tan: subtract the nearest multiple of pi, then approximate on [-pi/2, pi/2]."""

from npusim.numerics.dtypes import F32
from npusim.numerics.library.alu import Tracer, Value, horner

ONE_OVER_PI = 0.31830987

#: Pi as a sum. The leading parts have few bits, so that their products with a whole number are exact.
PI = (3.140625, 9.670257568359375e-4, 6.2771141529083252e-7, 1.2164491636212915e-10)
COS_PI_REST = -1.0290623200529979e-13
TAN_PI_REST = -1.0291767438275201e-13
HALF_PI, HALF_PI_REST = 1.5707963705062866, -4.371139000189375e-8

#: sin(r) / r in powers of r * r, the highest first.
SINE = (2.604926501e-6, -1.980894471e-4, 8.333049340e-3, -0.1666665792, 1.0)

TAN_NUMERATOR = (0.06985208315519988, -6.87115736516342, 61.203625728110894)
TAN_FAR_POLE = -24.804892886112677


def sin(alu: Tracer, source: Value) -> Value:
    """The result is not clamped: 1.0000001 occurs."""
    x = source.cast(F32)
    k = (x * ONE_OVER_PI).round_to_integer("RINT" if alu.registers else "ROUND")
    r = x - k * PI[0] - k * PI[1] - k * PI[2] - k * PI[3]
    return _signed_sine(r, k).cast(source.dtype)


def cos(alu: Tracer, source: Value) -> Value:
    """cos(x) = sin(x + pi/2), with pi/2 added in two parts during the reduction."""
    x = source.cast(F32)
    k = (x * ONE_OVER_PI + 0.5).round_to_integer("RINT")
    r = x - k * PI[0] - k * PI[1] + HALF_PI - k * PI[2] - k * PI[3] - k * COS_PI_REST + HALF_PI_REST
    return alu.clamp(_signed_sine(r, k), 1.0).cast(source.dtype)


def _signed_sine(r: Value, k: Value) -> Value:
    """sin(r + k * pi)."""
    z = r * r
    sign = (k * 0.5).round_to_integer("FLOOR") * 4.0 + k * -2.0 + 1.0
    return horner(z * SINE[0], z, SINE[1:]) * r * sign


def tan(alu: Tracer, source: Value) -> Value:
    """A rational function. The distances to the poles at -pi/2 and pi/2 get reductions of their own."""
    x = source.cast(F32)
    if source.dtype == F32 and not alu.registers:
        x = x + 0.0  # a working copy
    k = (x * ONE_OVER_PI).round_to_integer("RINT")
    r = x - k * PI[0] - k * PI[1]
    above, below = r + HALF_PI, r + -HALF_PI
    part = k * PI[2]
    r, above, below = r - part, above - part + HALF_PI_REST, below - part + -HALF_PI_REST
    for piece in (PI[3], TAN_PI_REST):
        part = k * piece
        r, above, below = r - part, above - part, below - part
    z = r * r
    numerator = horner(z * TAN_NUMERATOR[0], z, TAN_NUMERATOR[1:]) * r
    return (numerator / ((z + TAN_FAR_POLE) * above * below)).cast(source.dtype)
