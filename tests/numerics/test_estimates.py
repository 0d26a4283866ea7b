import math
from fractions import Fraction

import numpy as np
import pytest
from twins import rounding as twin
from twins.samples import A2, call, edges, every, random_bits

from npusim.numerics.arithmetic import value_function
from npusim.numerics.dtypes import F16, F32, F64


def estimate(name, values):
    return call(value_function(name, values.dtype, A2), values.dtype, values)


def arm_reciprocal(x):
    if x == 0 or not math.isfinite(x):
        return math.copysign(math.inf, x) if x == 0 else 1 / x
    m, e = math.frexp(abs(x))
    b = 2**19 // (2 * math.floor(512 * m) + 1)
    return math.copysign(math.ldexp((b + 1) // 2, -9 - (e - 1)), x)


def arm_rsqrt(x):
    if not 0 < x < math.inf:
        return math.nan if x < 0 else arm_reciprocal(x)
    m, e = math.frexp(x)
    a = (2 * math.floor(256 * m) + 1) * (2 if (e - 1) % 2 else 1)
    b = int(2**14 / math.sqrt(a)) - 2
    while a * (b + 1) ** 2 < 2**28:
        b += 1
    return math.ldexp((b + 1) // 2, -9 - (e - 1) // 2)


@pytest.mark.parametrize(("name", "slow"), [("Reciprocal", arm_reciprocal), ("Rsqrt", arm_rsqrt)])
@pytest.mark.parametrize("dtype", [F16, F32], ids=str)
def test_equals_arms_algorithm(name, slow, dtype):
    values = every(F16) if dtype == F16 else np.append(edges(F32), random_bits(F32, 20000))
    largest = twin.FORMATS[dtype][2]
    # Only a subnormal result is inexact, and that is truncated; one too large is an infinity.
    results = [
        twin.to_float(v, dtype, "TRUNC" if abs(v) <= largest else "RINT")
        for v in map(slow, twin.numbers(values))
    ]
    twin.assert_same_bits(estimate(name, values), twin.array_of(results, dtype), values)


@pytest.mark.parametrize(("name", "power", "worst"), [("Reciprocal", 1, 2.853e-3), ("Rsqrt", 0.5, 3.277e-3)])
def test_the_value_at_one_and_the_worst_error(name, power, worst):
    starts = np.arange(1, 4, 1 / 256, F32)
    values = np.append(starts, np.nextafter(starts + np.float32(1 / 256), np.float32(0)))
    results = estimate(name, values)
    assert Fraction(float(results[0])) == Fraction(511, 512)
    assert np.abs(results * values.astype(F64) ** power - 1).max() == pytest.approx(worst, abs=1e-6)


def test_the_vendors_boundary_values():
    largest = np.array([3.4028235e38], F32)
    assert estimate("Reciprocal", largest)[0] == np.float32(2.938736e-39)
    assert estimate("Rsqrt", largest)[0] == np.float32(5.421011e-20)
