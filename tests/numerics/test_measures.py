import math
import pickle
from dataclasses import asdict

import numpy as np
import pytest
from twins.samples import every

from npusim.errors import InputError
from npusim.numerics.casts import round_to
from npusim.numerics.dtypes import BF16, F16, F32, F64, FP8_E4M3
from npusim.numerics.measures import Meter, Tolerance, measure, ulp_distance

pytestmark = pytest.mark.filterwarnings("error")
INF, NAN = math.inf, math.nan


def halves(*values):
    return np.array(values, F16)


def test_figures_worked_by_hand():
    ulp = 2.0**-10
    result = measure(halves(1, 2 + 6 * ulp, 4, -1 - ulp), np.array([1, 2, 4 + ulp, -1]))
    errors = [0, 6 * ulp / (2 + 1e-7), ulp / (4 + ulp + 1e-7), ulp / (1 + 1e-7)]
    assert result.mere == pytest.approx(sum(errors) / 4, rel=1e-12)
    assert result.mare == pytest.approx(errors[1], rel=1e-12)
    assert (result.max_ulp, result.correctly_rounded, result.count) == (3, 0.5, 4)
    assert result.bias_ulp == (0 + 3 - 0.25 - 1) / 4
    assert result.ulp_histogram == ((0, 2), (1, 1), (4, 1))
    assert (result.worst_index, result.worst_actual, result.worst_golden) == (1, 2 + 6 * ulp, 2)
    assert (result.ok, result.reason) == (False, "MERE 0.00104 is not under 0.000977")


@pytest.mark.parametrize(("dtype", "limit"), [(F32, 2**-13), (F16, 2**-10), (BF16, 2**-7)], ids=str)
def test_the_vendors_two_limits(dtype, limit):
    def reason(errors):
        return measure(np.ones(100, dtype), 1 / (1 + limit * np.array(errors))).reason

    assert reason([0.99] * 100) == reason([9.9] + [0] * 99) == ""
    assert reason([1.01] * 100).startswith("MERE")
    assert reason([10.1] + [0] * 99).startswith("MARE")


def test_a_subnormal_within_one_ulp_is_left_out_of_the_verdict_only():
    tiny = 2.0**-24
    golden = np.array([1.4 * tiny, 0, 1, 0])
    near = measure(halves(2 * tiny, tiny, 1, 0), golden)
    assert (near.ok, near.left_out) == (True, 2)
    assert near.mare == pytest.approx(tiny / 1e-7)
    far = measure(halves(3 * tiny, tiny, 1, 0), golden)
    assert (far.ok, far.left_out, far.worst_index) == (False, 1, 0)


def test_elements_left_out_do_not_dilute_the_mean():
    assert not measure(halves(1 + 2**-9, *[0] * 99), np.array([1] + [1e-9] * 99)).ok


@pytest.mark.parametrize("tolerance", [None, Tolerance(1e-3, 1e-3), Tolerance(0, 0)])
def test_nans_and_infinities_must_sit_where_the_rounded_golden_result_has_them(tolerance):
    golden = np.array([NAN, INF, -1e6, 1])
    good = measure(halves(NAN, INF, -INF, 1), golden, tolerance)
    assert (good.ok, good.mere, good.mare, good.max_ulp, good.bias_ulp) == (True, 0, 0, 0, 0)
    for index, value, nans in [
        (0, 0, 1),
        (1, -INF, 0),
        (1, NAN, 1),
        (2, -65504, 0),
        (3, INF, 0),
        (3, NAN, 1),
    ]:
        actual = halves(NAN, INF, -INF, 1)
        actual[index] = value
        bad = measure(actual, golden, tolerance)
        assert (bad.ok, bad.worst_index, bad.mare) == (False, index, INF)
        assert (bad.nan_mismatches, bad.inf_mismatches) == (nans, 1 - nans)


def test_a_tolerance_replaces_the_standard():
    actual, golden = np.array([0.25, 102], F32), np.array([0.0, 100])
    assert not measure(actual, golden).ok
    assert measure(actual, golden, Tolerance(rtol=0.02, atol=0.25)).ok
    assert measure(actual, golden, Tolerance(rtol=0.02, atol=0.24)).worst_index == 0
    result = measure(actual, golden, Tolerance(rtol=0.01, atol=0.25))
    assert (result.ok, result.worst_index) == (False, 1)
    assert result.reason == "1 of 2 elements is outside the tolerance"


def test_integers_and_booleans_must_be_equal():
    big = np.array([5, 2**62], np.int64)
    assert measure(big, big.copy()).ok
    result = measure(big, big + np.array([0, 1]))
    assert (result.ok, result.max_ulp, result.worst_index, result.worst_golden) == (False, 1, 1, 2**62 + 1)
    assert measure(np.array([2], np.int8), np.array([2.0])).ok
    for golden in (2.5, 258, NAN):
        assert not measure(np.array([2], np.int8), np.array([golden])).ok
    assert measure(np.array([True, False]), np.array([1.0, 0.0])).ok
    assert not measure(np.array([True, False]), np.array([True, True])).ok


def test_empty_arrays_and_scalars():
    empty = measure(np.empty((3, 0), F16), np.empty((3, 0)))
    assert (empty.ok, empty.count, empty.mere, empty.worst_index) == (True, 0, 0, None)
    assert measure(np.float32(2), 2.0).ok
    assert not measure(np.float32(2), 3.0).ok


@pytest.mark.parametrize("shape", [(50000,), (3, 20000), (20000, 3), (2, 3, 9000)])
def test_the_worst_index_of_a_large_strided_array(shape):
    actual = np.ones(shape[::-1], F32).T
    actual[np.unravel_index(41234, shape)] = 2
    result = measure(actual, np.broadcast_to(1.0, shape))
    assert (result.worst_index, result.count) == (41234, actual.size)
    assert result.mere == pytest.approx(1 / actual.size)


@pytest.mark.parametrize("tolerance", [None, Tolerance(1e-3, 0)])
def test_merged_meters_equal_one_measurement(tolerance):
    rng = np.random.default_rng(0)
    golden = rng.normal(size=3000) * 10.0 ** rng.integers(-8, 2, 3000)
    actual = round_to(golden * rng.normal(1, 1e-3, 3000), F16)
    actual[2500] = 99
    total = Meter(F16, tolerance)
    for start in range(0, 4000, 1000):
        part = Meter(F16, tolerance)
        part.add(actual[start : start + 1000], golden[start : start + 1000])
        total.merge(pickle.loads(pickle.dumps(part)))
    whole, merged = asdict(measure(actual, golden, tolerance)), asdict(total.result())
    assert merged.pop("ulp_histogram") == whole.pop("ulp_histogram")
    assert merged == pytest.approx(whole)
    assert (merged["worst_index"], sum(total.histogram.values())) == (2500, 3000)


@pytest.mark.parametrize("dtype", [F16, BF16, FP8_E4M3], ids=str)
def test_ulp_distance_counts_the_values_between(dtype):
    with np.errstate(invalid="ignore"):
        values = np.unique(every(dtype).astype(F64))[:-1].astype(dtype)  # in order, without NaN
    assert ulp_distance(values, values[:1]).tolist() == list(range(values.size))


def test_ulp_distance_at_the_edges():
    assert ulp_distance(halves(0.0, NAN, NAN), halves(-0.0, -NAN, INF)).tolist() == [0, 0, 65535]
    assert ulp_distance(np.array([-INF]), np.array([INF])).tolist() == [2 * 0x7FF0_0000_0000_0000]
    assert ulp_distance(np.array([-(2**63)]), np.array([2**63 - 1])).tolist() == [2**64 - 1]
    assert ulp_distance(np.float32(-0.0), np.float32(2.0**-149)) == 1


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: measure(halves(1, 2), np.ones(3)), "shape"),
        (lambda: measure(halves(1), np.array(["1"])), "real numbers"),
        (lambda: measure(np.ones(1, complex), np.ones(1)), "complex128"),
        (lambda: Meter(F32).add(halves(1), np.ones(1)), "float16"),
        (lambda: Meter(F32).merge(Meter(F16)), "one dtype"),
        (lambda: ulp_distance(halves(1), np.ones(1)), "one dtype"),
        (lambda: Tolerance(-1, 0), "rtol"),
        (lambda: Tolerance(0, NAN), "atol"),
    ],
)
def test_bad_input(action, message):
    with pytest.raises(InputError, match=message):
        action()


@pytest.mark.parametrize("gap", [0, 300_000])
def test_the_worst_element_is_of_the_kind_that_the_reason_names(gap):
    actual = np.array([2, *[1] * gap, np.inf, *[1] * gap, np.nan], F32)
    golden, exact = np.ones(actual.size), Tolerance(0, 0)
    found = measure(actual, golden, exact)
    assert found.reason.startswith("NaN") and math.isnan(found.worst_actual)
    found = measure(actual[:-1], golden[:-1], exact)
    assert found.reason.startswith("an infinity") and found.worst_index == gap + 1
