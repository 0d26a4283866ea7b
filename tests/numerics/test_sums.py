import math
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from twins import rounding as twin
from twins.rounding import array_of, assert_same_bits, numbers
from twins.samples import A2, A5, SATURATING

from npusim.numerics.dtypes import F16, F32
from npusim.numerics.sums import pair_sum, reduce_sum, tree_sum

FLOATS = pytest.mark.parametrize("dtype", [F16, F32], ids=str)


@pytest.fixture(autouse=True)
def _as_in_a_launch():
    with np.errstate(all="ignore"):
        yield


def sample(dtype, shape, top=9):
    return np.random.default_rng(3).uniform(-top, top, shape).astype(dtype)


def slow_reduce_sum(values, dtype, rules):
    def add(a, b):
        return twin.add(a, b, dtype, saturate)

    def fold(a, b):
        return list(map(add, a, b)) + a[len(b) :]

    saturate = rules.saturate and dtype == F16
    lanes = 256 // dtype.itemsize
    repeats = [values[i : i + lanes] for i in range(0, len(values), lanes)]
    if rules.reduce_sum == "sequential":
        return reduce(add, [twin.tree_sum(repeat, dtype, saturate) for repeat in repeats])
    if len(repeats) == 4:
        values = fold(fold(*repeats[2:]), fold(*repeats[:2]))
    elif len(repeats) < 4:
        values = reduce(fold, repeats)
    return twin.tree_sum(values, dtype, saturate)


@FLOATS
@pytest.mark.parametrize("length", [1, 2, 3, 8, 13, 64, 100])
def test_tree_sum_of_each_row(dtype, length):
    values = sample(dtype, (length, 3, 2)).T
    expected = [twin.tree_sum(numbers(row), dtype) for row in values.reshape(6, length)]
    assert_same_bits(tree_sum(values, A2), array_of(expected, dtype).reshape(2, 3))


@FLOATS
@pytest.mark.parametrize("rules", [A2, A5, SATURATING, replace(A5, saturate=True)], ids=range(4))
@pytest.mark.parametrize("repeats", [0.3, 1, 1.1, 2, 2.7, 3, 3.1, 4, 4.1, 11.5])
def test_reduce_sum_adds_in_the_chips_order(dtype, rules, repeats):
    values = sample(dtype, int(repeats * 256 / dtype.itemsize), 60000 if rules.saturate else 9)
    total = reduce_sum(values, rules)
    assert type(total) is dtype.type
    assert total == slow_reduce_sum(numbers(values), dtype, rules)


def test_the_running_total_saturates_and_can_come_back():
    values = np.zeros(3 * 128, F16)
    values[::128] = 60000, 60000, -32768
    assert reduce_sum(values, SATURATING) == 65504 - 32768
    assert reduce_sum(values, A2) == math.inf


def test_a_missing_lane_adds_nothing():
    assert np.signbit(tree_sum(np.full(5, -0.0, F32), A2))
    assert pair_sum(np.array([[1, 2, 4], [8, 16, 32]], F16), A2).tolist() == [[3, 4], [24, 32]]
    assert reduce_sum(np.empty(0, F16), A5) == 0
    assert tree_sum(np.empty((2, 0), F32), A2).tolist() == [0, 0]


def test_float64_is_ideal_and_integers_wrap():
    values = sample(np.float64, 1000)
    assert reduce_sum(values, SATURATING) == pytest.approx(math.fsum(values), rel=1e-13)
    assert tree_sum(values, SATURATING) == pytest.approx(math.fsum(values), rel=1e-13)
    assert reduce_sum(np.full(3, 2**62, np.int64), A5) == -(2**62)
    assert tree_sum(np.full(3, 2**30, np.int32), A5) == -(2**30)
