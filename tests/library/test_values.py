"""Every function against Python's own mathematics, and its special values."""

import math

import numpy as np
import pytest
from library.harness import assert_same_bits, compute

from npusim.chips.soc import load_soc
from npusim.numerics.library import FUNCTIONS
from npusim.numerics.library.accuracy import measure_library

INF, NAN = math.inf, math.nan

#: The exact function, a range, and the relative and absolute error that its method allows in float32.
CASES = {
    "Sin": (math.sin, -65504, 65504, 0, 2.5e-7),
    "Cos": (math.cos, -65504, 65504, 0, 2.5e-7),
    "Tan": (math.tan, -100, 100, 1e-6, 0),
    "Asin": (math.asin, -1, 1, 8e-5, 0),  # the first term left out of the series is 3e-5 at sqrt(1/2)
    "Acos": (math.acos, -1, 1, 8e-5, 2e-7),
    "Atan": (math.atan, -20, 20, 4e-5, 0),
    "Tanh": (math.tanh, -12, 12, 0, 2e-7),
    "Asinh": (math.asinh, -50, 50, 2e-7, 2e-7),
    "Acosh": (math.acosh, 1.1, 500, 5e-7, 0),
    "Sigmoid": (lambda x: 1 / (1 + math.exp(-x)), -9, 9, 2e-7, 0),
    "Erf": (math.erf, -5, 5, 5e-7, 0),
    "Log": (math.log, 0.01, 100, 1e-7, 0),
    "Log2": (math.log2, 0.01, 100, 2e-7, 0),
    "Log10": (math.log10, 0.01, 100, 2e-7, 0),
    "Floor": (math.floor, -300, 300, 0, 0),
    "Ceil": (math.ceil, -300, 300, 0, 0),
    "Round": (round, -300, 300, 0, 0),
    "Trunc": (math.trunc, -300, 300, 0, 0),
    "Sign": (lambda x: (x > 0) - (x < 0), -1, 1, 0, 0),
}


def uniform(name, dtype):
    exact, low, high, _, _ = CASES[name]
    x = np.random.default_rng(3).uniform(low, high, 3001).astype(dtype)
    return x, np.array([exact(value) for value in x.tolist()], np.float64)


def test_every_function_of_one_tensor_has_a_case():
    assert set(CASES) == set(FUNCTIONS) - {"Power"}


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("name", CASES)
def test_is_close_to_the_exact_function(name, dtype, soc):
    rtol, atol = CASES[name][3:]
    if dtype == np.float16 and (rtol or atol):
        rtol = 1.2e-3 if name in ("Asin", "Acos", "Sigmoid", "Log10") else 5.3e-4  # those four work in half
    x, expected = uniform(name, dtype)
    np.testing.assert_allclose(compute(name, soc, x).astype(np.float64), expected, rtol, atol)


@pytest.mark.parametrize("name", CASES)
def test_the_ideal_function_is_the_exact_one(name):
    x, expected = uniform(name, np.float64)
    np.testing.assert_allclose(FUNCTIONS[name].ideal(x), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "algorithm"),
    [
        ("Tanh", "SUBSECTION_COMPENSATION"),
        ("Erf", "SUBSECTION_POLYNOMIAL_APPROXIMATION"),
        ("Atan", "POLYNOMIAL_APPROXIMATION"),
    ],
)
def test_the_precise_algorithms_hold_at_every_size(name, algorithm):
    size = np.geomspace(1e-30, 1e30, 4000)
    x = np.concatenate([size, -size, np.linspace(-4, 4, 4000)]).astype(np.float32)
    expected = [CASES[name][0](value) for value in x.tolist()]
    np.testing.assert_allclose(compute(name, "ascend950", x, algorithm=algorithm), expected, rtol=2.5e-7)


SPECIAL = {
    "Sin": ([0.0, -0.0, INF, NAN], [0.0, -0.0, NAN, NAN]),
    "Tan": ([0.0, INF, NAN], [0.0, NAN, NAN]),
    "Asin": ([1, -1, 1.5, NAN], [math.pi / 2, -math.pi / 2, NAN, NAN]),
    "Acos": ([-1, 1.5], [math.pi, NAN]),
    "Acosh": ([-1, 0, 1], [NAN, NAN, 0.0]),
    "Sigmoid": ([-INF, -100, 0, 100, INF, NAN], [0.0, 0.0, 0.5, 1, 1, NAN]),
    "Tanh": ([0.0, NAN], [0.0, NAN]),
    "Log": ([0, 1, -1, INF], [-INF, 0.0, NAN, INF]),
    "Floor": ([-1.5, -0.5, -0.0, 0.5, INF, NAN], [-2, -1, 0.0, 0.0, INF, NAN]),
    "Ceil": ([-1.1, -0.0, 0.9, -INF], [-1, 0.0, 1, -INF]),
    "Round": ([0.5, 1.5, 2.5, -2.5, 65504], [0.0, 2, 2, -2, 65504]),
    "Trunc": ([9.33, -8.07, NAN], [9, -8, NAN]),
    "Sign": ([-INF, -2, -0.0, 0.0, NAN, 2, INF], [-1, -1, 0.0, 0.0, 0.0, 1, 1]),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("name", SPECIAL)
def test_special_values(name, dtype, soc):
    x, expected = SPECIAL[name]
    assert_same_bits(compute(name, soc, np.array(x, dtype)), expected)


def test_tanh_loses_small_inputs_as_its_formula_does(soc):
    """e^2x rounds to 1 below 2^-25, and to 1 + 2^-23 just above."""
    assert_same_bits(compute("Tanh", soc, np.array([2e-8, 4e-8], np.float32)), [0.0, 2.0**-24])


def test_atan_stops_growing_at_ten_thousand(soc):
    result = compute("Atan", soc, np.array([1e4, 1e9, INF], np.float32))
    assert_same_bits(result, [result[0]] * 3)
    assert result[0] == pytest.approx(math.atan(1e4), rel=CASES["Atan"][3])


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_asin_of_zero_needs_a_subnormal_divisor_in_half(dtype, soc):
    """The sign is 0 / 2^-15 there, which is 0 / 0 on a chip whose Div flushes subnormals."""
    flushed = (soc, dtype) == ("ascend950", np.float16)
    assert_same_bits(compute("Asin", soc, np.zeros(1, dtype)), [NAN if flushed else 0.0])
    assert_same_bits(compute("Acos", soc, np.zeros(1, dtype)), [NAN if flushed else math.pi / 2])


def test_acosh_of_infinity_differs_between_the_chips():
    x = np.array([INF], np.float32)
    assert_same_bits(compute("Acosh", "ascend910b", x), [NAN])
    assert_same_bits(compute("Acosh", "ascend950", x), [INF])


def test_half_sigmoid_overflows_early_only_where_it_works_in_half():
    x = np.array([-12], np.float16)  # e^12 is beyond half, but the result is a half subnormal
    assert_same_bits(compute("Sigmoid", "ascend910b", x), [0.0])
    assert_same_bits(compute("Sigmoid", "ascend950", x), [1 / (1 + math.exp(12))])


def test_sign_of_int64():
    x = np.array([-(2**63), -1, 0, 2**63 - 1], np.int64)
    assert compute("Sign", "ascend950", x).tolist() == [-1, -1, 0, 1]


def test_the_measured_errors_repeat_and_cover_every_function(soc):
    rules = load_soc(soc).rules
    rows = measure_library(rules, samples=2000)
    assert rows == measure_library(rules, samples=2000)
    assert {row.function for row in rows} == set(FUNCTIONS)
    by_name = {row.function: row for row in rows if row.dtype == np.float32 and not row.algorithm}
    assert 5e-8 < by_name["Sin"].max_absolute < 2e-7
    assert by_name["Floor"].accuracy.max_ulp == 0
