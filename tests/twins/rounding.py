"""Rounding in exact arithmetic: the slow, obvious twin of npusim.numerics.

Values are Python floats, which hold every value of the narrower formats, or exact Fractions and ints.
A dtype is anything that NumPy takes for one.
"""

import math
from fractions import Fraction
from functools import cache

import ml_dtypes  # noqa: F401  (gives NumPy the names below)
import numpy as np

MODES = ("RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD")

#: Fraction bits, the exponent of the smallest normal number, and the largest finite number.
FORMATS = {
    np.dtype("float32"): (23, -126, (2**24 - 1) * 2**104),
    np.dtype("float16"): (10, -14, 65504),
    np.dtype("bfloat16"): (7, -126, 255 * 2**120),
    np.dtype("float8_e4m3fn"): (3, -6, 448),
    np.dtype("float8_e5m2"): (2, -14, 57344),
}
_WITHOUT_INFINITY = np.dtype("float8_e4m3fn")


def divide(numerator, denominator, mode):
    """The integer that `mode` picks for numerator / denominator. The denominator is positive."""
    below, rest = divmod(numerator, denominator)
    if rest == 0 or mode == "FLOOR":
        return below
    if mode == "CEIL":
        return below + 1
    if mode == "TRUNC":
        return below + (numerator < 0)
    if mode == "ODD":
        return below if below % 2 else below + 1
    if 2 * rest != denominator:
        return below + (2 * rest > denominator)
    return below + (numerator > 0 if mode == "ROUND" else below % 2)


def _is_special(value):
    return isinstance(value, float) and not math.isfinite(value)


def _round_unbounded(value, fraction_bits, min_exponent, mode):
    numerator, denominator = value.as_integer_ratio()
    exponent = abs(numerator).bit_length() - denominator.bit_length()
    if abs(numerator) << max(-exponent, 0) < denominator << max(exponent, 0):
        exponent -= 1
    step = max(exponent, min_exponent) - fraction_bits
    steps = divide(numerator << max(-step, 0), denominator << max(step, 0), mode)
    return math.ldexp(abs(steps), step)


def to_float(value, dtype, mode="RINT", saturate=False):
    """`value` rounded to a floating-point dtype, as a Python float."""
    dtype = np.dtype(dtype)
    fraction_bits, min_exponent, largest = FORMATS[dtype]
    if value != value:
        return 0.0 if saturate else math.nan
    if value == 0:
        return float(value)
    sign = 1.0 if value > 0 else -1.0
    if not _is_special(value):
        size = _round_unbounded(value, fraction_bits, min_exponent, mode)
        if size <= largest:
            return sign * size
        if mode in ("TRUNC", "ODD", "FLOOR" if value > 0 else "CEIL"):
            return sign * largest
    if saturate:
        return sign * largest
    return math.nan if dtype == _WITHOUT_INFINITY else sign * math.inf


@cache
def range_of(dtype):
    name = np.dtype(dtype).name
    bits = int(name.removeprefix("u").removeprefix("int"))
    return (0, 2**bits - 1) if name.startswith("u") else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def to_integer(value, dtype, mode="RINT", wrap=False):
    """`value` rounded to an integer dtype, as a Python int."""
    low, high = range_of(dtype)
    if _is_special(value):
        return 0 if value != value else high if value > 0 else low
    whole = divide(*value.as_integer_ratio(), mode)
    return (whole - low) % (high - low + 1) + low if wrap else min(max(whole, low), high)


def numbers(array):
    """The elements of an array as Python floats or ints."""
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64).tolist() if array.dtype in FORMATS else array.tolist()


def array_of(values, dtype):
    """Python numbers that `dtype` holds exactly, as an array."""
    with np.errstate(all="ignore"):
        return (
            np.array(values, np.float64).astype(dtype)
            if np.dtype(dtype) in FORMATS
            else np.array(values, dtype)
        )


def cast(array, dtype, mode="RINT", saturate=False, wrap=False):
    """The Cast instruction on a 1-D array."""
    dtype = np.dtype(dtype)
    values = numbers(array)
    if dtype not in FORMATS:
        return array_of([to_integer(value, dtype, mode, wrap) for value in values], dtype)
    if dtype == array.dtype:
        whole = [v if _is_special(v) else float(divide(*v.as_integer_ratio(), mode)) for v in values]
        return array_of(whole, dtype)
    return array_of([to_float(v, dtype, mode, saturate and dtype.itemsize < 4) for v in values], dtype)


def add(a, b, dtype, saturate=False):
    exact = a + b if _is_special(a + b) or a + b == 0 else Fraction(a) + Fraction(b)
    return to_float(exact, dtype, saturate=saturate)


def multiply(a, b, dtype, saturate=False):
    return to_float(a * b, dtype, saturate=saturate)  # a Python float holds the product exactly


def fused_multiply_add(a, b, c, dtype, saturate=False):
    return add(a * b, c, dtype, saturate)


def tree_sum(values, dtype, saturate=False):
    """Neighbours added level by level, each sum rounded. An odd one out moves up as it is."""
    while len(values) > 1:
        sums = [add(a, b, dtype, saturate) for a, b in zip(values[::2], values[1::2], strict=False)]
        values = sums + values[2 * len(sums) :]
    return values[0]


def assert_same_bits(actual, expected, *inputs):
    """The arrays are equal bit for bit, except that any NaN matches a NaN."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    unsigned = f"u{actual.itemsize}"
    with np.errstate(invalid="ignore"):
        same = (actual.view(unsigned) == expected.view(unsigned)) | (
            (actual != actual) & (expected != expected)
        )
    if not same.all():
        i = np.flatnonzero(~same)[0]
        given = [numbers(values[i : i + 1])[0] for values in inputs]
        got, wanted = actual.reshape(-1)[i], expected.reshape(-1)[i]
        raise AssertionError(
            f"{np.count_nonzero(~same)} differ; at {i}, {given} gave {got!r}, not {wanted!r}"
        )
