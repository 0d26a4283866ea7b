"""Asin, Acos and Atan: Taylor series on a folded argument, with the sign put back at the end."""

import math
from collections.abc import Sequence

import numpy as np

from npusim.numerics.dtypes import F32
from npusim.numerics.library.alu import Tracer, Value, horner, soft_sign, with_sign_of

HALF_PI = math.pi / 2
TAN_EIGHTH_PI = math.sqrt(2) - 1

#: The Taylor series of asin(x) / x in powers of x * x, the highest first.
ARCSINE = tuple(math.comb(2 * n, n) / (4**n * (2 * n + 1)) for n in range(7, -1, -1))

#: The same for atan(x) / x, and a fitted polynomial for (atan(x) - x) / x^3 on [0, 1].
ARCTANGENT = tuple((-1) ** n / (2 * n + 1) for n in range(6, -1, -1))
ARCTANGENT_FIT = (
    *(0.00245002890, -0.0143969795, 0.0398497507, -0.0725297481),
    *(0.105184801, -0.141718030, 0.199887753, -0.333329409),
)
HALF_PI_FACTORS = (1.68325555, 0.933189452)


def asin(alu: Tracer, x: Value) -> Value:
    return _arcsine(alu, x).cast(x.dtype)


def acos(alu: Tracer, x: Value) -> Value:
    return (-(_arcsine(alu, x) + -HALF_PI)).cast(x.dtype)


def _arcsine(alu: Tracer, x: Value) -> Value:
    """In float32: the series below sqrt(1/2), and pi/2 - asin(sqrt(1 - x^2)) from there on."""
    if x.dtype == F32:
        far = -_series(alu.sqrt(-(x * x) + 1.0)) + HALF_PI
        near, size = _series_of_root(alu, x * x, ARCSINE)
    else:
        wide = x.cast(F32)
        # The register form rounds the coefficients to half, although it sums in float32.
        series = np.array(ARCSINE, x.dtype).tolist() if alu.registers else ARCSINE
        far = -_series_of_root(alu, -(wide * wide) + 1.0, series)[0] + HALF_PI
        size = abs(x)
        near = _series(size)
    is_near = _is_below(alu, size, math.sqrt(0.5))
    total = (near * is_near).cast(F32) + far * (-is_near + 1.0).cast(F32)
    return total * soft_sign(x).cast(F32)


def _series(x: Value) -> Value:
    return horner(x * x * ARCSINE[0], x * x, ARCSINE[1:]) * x


def _series_of_root(alu: Tracer, square: Value, series: Sequence[float]) -> tuple[Value, Value]:
    """asin(sqrt(square)), and that root."""
    ratio = horner(square * 1.0 * series[0], square, series[1:])
    root = alu.sqrt(square)
    return ratio * root, root


def _is_below(alu: Tracer, x: Value, bound: float) -> Value:
    """1 where 0 <= x < bound < 1 and 0 above, through a Cast to an integer and back."""
    integer = np.dtype(np.int32 if x.dtype == F32 else np.int8)
    return -(alu.minimum(x, bound) + -bound).cast(integer, "FLOOR").cast(x.dtype)


def atan(alu: Tracer, source: Value) -> Value:
    """The least of four series, about 0, pi/8, pi/4 and 3 pi/8: each is too high outside its own range."""
    x = alu.clamp(source.cast(F32), 10000.0)
    size = abs(x)
    least = _taylor(alu, size, 4)
    least = alu.minimum(least, _taylor(alu, _turn_back(size), 4) + math.pi / 8)
    turned = abs((size + -1.0) / (size + 1.0))
    least = alu.minimum(least, _taylor(alu, turned, 4) + math.pi / 4)
    least = alu.minimum(least, _taylor(alu, _turn_back(turned), 6) + math.pi / 8 + math.pi / 4)
    return (least * soft_sign(x)).cast(source.dtype)


def _turn_back(x: Value) -> Value:
    """|tan(atan(x) - pi/8)|."""
    return abs((x + -TAN_EIGHTH_PI) / (x * TAN_EIGHTH_PI + 1.0))


def _taylor(alu: Tracer, x: Value, degree: int) -> Value:
    """atan(x), up to the power 2 * degree + 1."""
    z, series = x * x, ARCTANGENT[-degree - 1 :]
    top = x * x * series[0]
    if not alu.registers:
        return horner(top, z, series[1:]) * x
    # The register form uses its top coefficient twice, and at degree 6 has no product between two sums.
    if degree == 6:
        top = horner(top, z, series[:2])
    return horner(top, z, ARCTANGENT[-5:]) * x


def atan_polynomial(alu: Tracer, x: Value) -> Value:
    """One polynomial on [0, 1], and pi/2 - atan(1 / x) beyond."""
    size = abs(x)
    is_large = size >= 1.0
    t = alu.select(is_large, 1.0 / size, size)
    z = t * t
    near = alu.multiply_add(alu.fused_horner(z, ARCTANGENT_FIT) * z, t, t)
    far = alu.multiply_add(alu.duplicate(HALF_PI_FACTORS[0]), HALF_PI_FACTORS[1], -near)
    return with_sign_of(alu.select(is_large, far, near), x)
