"""Tolerances by output, for integers, and with outliers."""

import copy

import numpy as np
import pytest

import npusim
from npusim import Tolerance
from npusim.numerics.measures import Meter, measure

GOLDEN = np.arange(100, dtype=np.int8)


def off(by, count, golden=GOLDEN):
    actual = golden.copy()
    actual[:count] += by
    return actual


@pytest.mark.parametrize(
    ("tolerance", "by", "count", "ok"),
    [
        (None, 1, 1, False),
        (Tolerance(0, 1), 1, 100, True),
        (Tolerance(0, 1), 2, 1, False),
        (Tolerance(0, 0, outliers=0.29), 1, 29, True),
        (Tolerance(0, 0, outliers=0.29), 1, 30, False),
        (Tolerance(0, 0, outliers=0.29), 2, 1, False),
        (Tolerance(0, 1, outliers=0.01), -2, 1, True),
        (Tolerance(0, 1, outliers=0.01), -3, 1, False),
    ],
)
def test_an_integer_outlier_misses_by_one_at_most(tolerance, by, count, ok):
    assert measure(off(by, count), GOLDEN, tolerance).ok == ok


def test_integers_neither_wrap_nor_lose_their_last_bits():
    assert not measure(np.int8([-128]), np.int64([128]), Tolerance(0, 1)).ok
    assert measure(np.int8([127]), np.int64([128]), Tolerance(0, 1)).ok
    large = np.int64([2**62])
    assert [measure(large + step, large, Tolerance(0, 1)).ok for step in (1, 2)] == [True, False]
    assert not measure(np.int8([0]), np.array([np.nan]), Tolerance(0, 1)).ok


def test_a_float_outlier_may_be_far_off_but_not_nan():
    golden, lenient = np.ones(100, np.float32), Tolerance(1e-3, 0, outliers=0.02)
    assert [measure(off(50, count, golden), golden, lenient).ok for count in (2, 3)] == [True, False]
    assert not measure(off(np.nan, 1, golden), golden, lenient).ok


def test_only_outliers_apply_to_booleans():
    golden, one_wrong = np.zeros(100, bool), np.arange(100) == 7
    assert not measure(one_wrong, golden, Tolerance(1, 1)).ok
    assert measure(one_wrong, golden, Tolerance(0, 0, outliers=0.01)).ok


def test_outliers_are_a_share_of_all_the_pieces():
    first, second = (Meter(GOLDEN.dtype, Tolerance(0, 0, outliers=0.01)) for _ in range(2))
    first.add(off(1, 2), GOLDEN)
    second.add(GOLDEN, GOLDEN)
    assert first.result().reason == "2 of 100 elements are outside the tolerance, which allows 1"
    first.merge(second)
    assert first.result().ok and first.result().outliers == 2


def pair(tolerance):
    """Its outputs are its inputs, and its golden function is 1 off for both."""
    return npusim.Chain(
        "pair", inputs=("x", "i"), outputs=("y", "index"), dtypes=({"x": "f4", "i": "int32", "index": "int32"},),
        steps=lambda ctx, x, i: (x, i), golden=lambda x, i: (x + 1, i + 1), tolerance=tolerance,
    )  # fmt: skip


@pytest.mark.parametrize(
    ("tolerance", "passing"),
    [
        ({"y": Tolerance(0, 1)}, ["y"]),
        ({"index": Tolerance(0, 1)}, ["index"]),
        ({np.int32: Tolerance(0, 1), "float16": Tolerance(0, 1)}, ["index"]),
        ({"y": Tolerance(0, 0), np.float32: Tolerance(0, 1)}, []),
        ({"y": {"float32": Tolerance(0, 1)}}, ["y"]),
        (Tolerance(0, 1), ["y", "index"]),
        (Tolerance(1e-3, 0), ["y"]),  # a relative tolerance for all does not loosen an index
        ({"index": Tolerance(1e-3, 0)}, ["index"]),
    ],
)
def test_a_tolerance_goes_by_output_then_by_dtype(tolerance, passing):
    run = pair(tolerance).run(np.full(4, 2000, "f4"), np.full(4, 2000, "i4"))
    assert [name for name, accuracy in run.accuracy.items() if accuracy.ok] == passing


@pytest.mark.parametrize(
    ("tolerance", "message"),
    [
        ({"indx": Tolerance(0, 1)}, "did you mean 'index'"),
        ({"x": Tolerance(0, 1)}, "no output or dtype 'x'"),
        ({np.int8: Tolerance(0, 1)}, "applies to nothing: its outputs are float32 or int32"),
        ({"y": {np.int32: Tolerance(0, 1)}}, "applies to nothing: 'y' is float32"),
        (1e-3, "must be an npusim.Tolerance"),
    ],
)
def test_a_tolerance_that_applies_to_nothing_is_refused(tolerance, message):
    with pytest.raises(npusim.InputError, match=message):
        pair(tolerance)
    with pytest.raises(npusim.InputError, match=message):
        copy.copy(pair(None)).tolerance = tolerance
