"""Power: e^(y ln|x|) with the special cases selected afterwards, or repeated squaring for integers."""

import math

import numpy as np

from npusim.numerics.dtypes import F32, is_float
from npusim.numerics.library.alu import I32, Tracer, Value

INFINITY_BITS = 0x7F800000

#: (atanh(q) - q) / q^3 in powers of q * q, the highest first, and ln 2 in two parts.
ATANH_FIT = (0.129394531, 0.141957462, 0.200015724, 0.333333254)
LN2, LN2_REST = 0.693147182, -1.90465421e-9


def power(alu: Tracer, base: Value, exponent: Value) -> Value:
    if not is_float(base.dtype):
        return _integer_power(alu, base, exponent)
    x, y = base.cast(F32), exponent.cast(F32)
    size = alu.exp(y * alu.ln(abs(x)))
    special_cases = _register_cases if alu.registers else _memory_cases
    return special_cases(alu, size, x, y).cast(base.dtype, "RINT")


def _memory_cases(alu: Tracer, size: Value, x: Value, y: Value) -> Value:
    """NE is false for a NaN on this chip, so a NaN can take the branch that gives 1."""
    nearest = abs(y).round_to_integer("RINT")
    odd_sign = ((nearest - (nearest * 0.5).round_to_integer("FLOOR") * 2.0) * -2.0 + 1.0).round_to_integer(
        "RINT"
    )
    y_size = abs(y)
    is_whole = abs(y_size - y_size.round_to_integer("RINT")) < 1e-8
    is_negative = (x.bits() >> 31).equals(1)
    result = alu.select(is_negative & is_whole, odd_sign, 1.0) * size
    is_not_one = y_size.differs(0.0) & x.differs(1.0) & (x.differs(-1.0) | y_size.differs(math.inf))
    result = alu.select(is_not_one, result, 1.0)
    is_real = y_size.equals(math.inf) | is_whole | (x >= 0.0) | x.equals(-math.inf)
    return alu.select(is_real, result, math.nan)


def _register_cases(alu: Tracer, size: Value, x: Value, y: Value) -> Value:
    """The cases of C's pow. Each Select overrides those before it."""
    is_odd = alu.multiply_add((y * 0.5).round_to_integer("FLOOR"), -2.0, y).equals(1.0)
    negative_base = alu.select(
        y.differs(y.round_to_integer("FLOOR")), math.nan, alu.select(is_odd, -size, size)
    )
    result = alu.select(x < 0.0, negative_base, size)
    edge = alu.select(y < 0.0, (x.bits() ^ INFINITY_BITS).view(F32), x)  # 0 and infinity change places
    result = alu.select(abs(x).equals(math.inf) | x.equals(0.0), alu.select(is_odd, edge, abs(edge)), result)
    result = alu.select(x.differs(x) | y.differs(y), math.nan, result)
    is_one = y.equals(0.0) | x.equals(1.0) | (x.equals(-1.0) & abs(y).equals(math.inf))
    return alu.select(is_one, 1.0, result)


def power_double_float(alu: Tracer, base: Value, exponent: Value) -> Value:
    """Carries ln|x| and its product with y as pairs of floats, so that a large y loses no bits."""
    x, y = base.cast(F32), exponent.cast(F32)
    high, low = _long_logarithm(alu, abs(x))
    product = high * y
    rest = alu.multiply_add(low, y, alu.multiply_add(high, y, -product))
    growth = alu.exp(product)
    is_outside = (product >= 88.7228390) | (product < -104.0)
    size = alu.select(
        is_outside, alu.select(product >= 0.0, math.inf, 0.0), alu.multiply_add(rest, growth, growth)
    )
    return _register_cases(alu, size, x, y).cast(base.dtype, "RINT")


def _split(alu: Tracer, x: Value) -> tuple[Value, Value]:
    """(m, e) with x = m * 2^e and sqrt(1/2) <= m < sqrt(2)."""
    is_subnormal = x < 2.0**-126
    bits = alu.select(is_subnormal, x * 2.0**23, x).view(I32)
    field = (bits - int(np.float32(math.sqrt(0.5)).view(I32))) & -(1 << 23)
    e = alu.multiply_add(field.cast(F32, "ROUND"), 2.0**-23, alu.select(is_subnormal, -23.0, 0.0))
    return (bits - field).view(F32), e


def _long_logarithm(alu: Tracer, x: Value) -> tuple[Value, Value]:
    """ln x = e ln 2 + 2 atanh((m - 1) / (m + 1)), as a float and the error of that float."""
    multiply_add = alu.multiply_add
    m, e = _split(alu, x)
    inverse, m = 1.0 / (m + 1.0), m + -1.0
    q = m * inverse
    q_low = inverse * multiply_add(-m, q, q * -2.0 + m)
    z = q * q
    series, q, q_low = alu.fused_horner(z, ATANH_FIT) * z, q + q, q_low + q_low
    first = e * LN2 + q
    middle = multiply_add(q, series, q - multiply_add(e, -LN2, first))
    rest = multiply_add(e, LN2_REST, multiply_add(q_low * 3.0, series, q_low)) + middle
    high = first + rest
    return high, first - high + rest


def _integer_power(alu: Tracer, x: Value, y: Value) -> Value:
    """Products wrap, so their order does not matter: this is one round for each bit of the exponent."""
    dtype = x.dtype
    left = y if alu.registers else alu.select(y.cast(F32) < 0.0, -y, y, dtype)
    result, square = alu.duplicate(1, dtype), x
    for _ in range(8 * dtype.itemsize):
        result = alu.select((left & 1).equals(1), result * square, result, dtype)
        left, square = left >> 1, square * square
    if dtype.kind == "u":
        return result
    if alu.registers:
        return alu.select(y < 0, alu.select(x.equals(1) | x.equals(-1), result, 0, dtype), result, dtype)
    inverse = (alu.duplicate(1.0) / result.cast(F32)).cast(dtype, "TRUNC")
    return alu.select(result.equals(0), 0, alu.select(y.cast(F32) < 0.0, inverse, result, dtype), dtype)
