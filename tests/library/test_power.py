import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from library.harness import assert_same_bits, compute

EDGES = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf]
PRECISE = "DOUBLE_FLOAT_TECH"


def pairs(bases, exponents, dtype=np.float32):
    return [np.array(column, dtype) for column in zip(*itertools.product(bases, exponents), strict=True)]


def exact(x, y):
    with np.errstate(all="ignore"):
        return np.power(x.astype(np.float64), np.asarray(y, np.float64))


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 1.5e-6), (np.float16, 5e-4)])
def test_tensors_and_scalars_in_either_place(dtype, rtol, soc):
    random = np.random.default_rng(4)
    x, y = random.uniform(0.2, 9, 1001).astype(dtype), random.uniform(-4, 4, 1001).astype(dtype)
    np.testing.assert_allclose(compute("Power", soc, x, y), exact(x, y), rtol)
    np.testing.assert_allclose(compute("Power", soc, x, -0.5), exact(x, -0.5), rtol)
    np.testing.assert_allclose(compute("Power", soc, 3.0, y), exact(np.full(1001, 3.0), y), rtol)


@pytest.mark.parametrize("algorithm", ["", PRECISE])
def test_ascend950_has_the_special_cases_of_c(algorithm):
    values = [*EDGES, math.nan, 0.5, -0.5, 2, -2, 3, -3]
    x, y = pairs(values, values)
    result, expected = compute("Power", "ascend950", x, y, algorithm=algorithm), exact(x, y)
    np.testing.assert_allclose(result, expected, rtol=5e-7)
    assert_same_bits(result[expected == 0], expected[expected == 0])


def test_ascend910b_has_them_too_when_no_operand_is_nan():
    values = [*EDGES, 0.5, -0.5, 2, -2, 3, -3]
    x, y = pairs(values, values)
    np.testing.assert_allclose(compute("Power", "ascend910b", x, y), exact(x, y), rtol=5e-7)


def test_on_ascend910b_a_nan_can_give_one():
    """Its Compare NE is false for a NaN, so `x != 1` and `y != 0` fail: it is taken for 1^y or x^0."""
    x, y = np.array([[math.nan, 2, math.nan], [2, math.nan, 0.5]], np.float32)
    assert_same_bits(compute("Power", "ascend910b", x, y), [1, 1, math.nan])


def test_double_float_keeps_the_bits_that_a_large_exponent_costs():
    x = np.random.default_rng(5).uniform(0.5, 2, 2000).astype(np.float32)
    np.testing.assert_allclose(
        compute("Power", "ascend950", x, 100, algorithm=PRECISE), exact(x, 100), 2.5e-7
    )
    assert not np.allclose(compute("Power", "ascend950", x, 100), exact(x, 100), 1e-6, 0)


def test_double_float_takes_bfloat16_and_subnormal_bases():
    x = np.array([2.0**-130, 4, 9], ml_dtypes.bfloat16)
    assert compute("Power", "ascend950", x, 0.5, algorithm=PRECISE).tolist() == [2.0**-65, 2, 3]


def test_the_integer_examples_of_the_manual(soc):
    x, y = np.arange(2, 10, dtype=np.int32), np.array([4, 3, 2, 1] * 2, np.int32)
    assert compute("Power", soc, x, y).tolist() == [16, 27, 16, 5, 1296, 343, 64, 9]
    assert compute("Power", soc, 2, y).tolist() == [16, 8, 4, 2] * 2
    assert compute("Power", soc, x, 4).tolist() == [16, 81, 256, 625, 1296, 2401, 4096, 6561]


@pytest.mark.parametrize(
    ("chip", "dtype"),
    [("ascend910b", "int32"), *[("ascend950", f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32)]],
)
def test_integer_powers_wrap(chip, dtype):
    info = np.iinfo(dtype)
    x, y = pairs([0, 1, 2, 3, 7, info.max, info.min, info.min + 1], [0, 1, 2, 7, 33, info.max], dtype)
    wrapped = [pow(a, b, 2**info.bits) for a, b in zip(x.tolist(), y.tolist(), strict=True)]
    np.testing.assert_array_equal(compute("Power", chip, x, y), np.array(wrapped).astype(dtype))


def test_a_negative_integer_exponent_truncates(soc):
    x, y = pairs([-2, -1, 0, 1, 5], [-1, -2], np.int32)
    assert compute("Power", soc, x, y).tolist() == [0, 0, -1, 1, 0, 0, 1, 1, 0, 0]
