"""What counts as a wrong value, and what is only floating point."""

import numpy as np
import pytest
from check.parts import elementwise, search

import npusim
from npusim import ascendc as ac
from npusim.host.inputs.edge_values import with_edge_values


def verdict(compute, golden, inputs=("x",), dtype=np.float16, **keywords):
    op = elementwise(compute, golden, inputs, dtypes=[dtype], **keywords)
    return search(op, effort=0.02, max_elements=1100, fail_fast=True)


def notes(result):
    return " ".join(note.finding.message for note in result.notes)


def multiply_add(y, a, b, c, count):
    ac.Mul(y, a, b, count)
    ac.Add(y, y, c, count)


def test_cancellation_is_a_note():
    result = verdict(multiply_add, lambda a, b, c: a * b + c, ("a", "b", "c"))
    assert result.ok and "terms cancel" in notes(result)


def test_a_small_error_that_is_everywhere_is_a_fault():
    assert not verdict(multiply_add, lambda a, b, c: (a * b + c) * 1.003, ("a", "b", "c")).ok
    assert not verdict(multiply_add, lambda a, b, c: a * b + c + 0.02, ("a", "b", "c")).ok


def test_an_overflow_on_the_way_is_a_note_unless_the_range_asks_for_such_inputs():
    def halve_twice(y, x, count):
        ac.Muls(y, x, 4.0, count)
        ac.Muls(y, y, 0.25, count)

    result = verdict(halve_twice, lambda x: x)
    assert result.ok and "huge or tiny" in notes(result)
    assert not verdict(halve_twice, lambda x: x, [npusim.Input("x", range=(-20000, 20000))]).ok


def test_a_fault_at_exactly_zero_is_found():
    def sign(y, x, count):
        ac.Abs(y, x, count)
        ac.Div(y, x, y, count)

    failure = verdict(sign, np.sign, dtype=np.float32).failures[0]
    assert failure.finding.kind == "mismatch" and "--edge-values" in failure.command
    assert failure.shape == (1,)


def test_a_step_in_the_function_excuses_nothing():
    def step(y, x, count):
        ac.Muls(y, x, 1e30, count)
        ac.Maxs(y, y, 0.0, count)
        ac.Mins(y, y, 1.0, count)

    assert verdict(step, lambda x: 1.0 * (x > 0), dtype=np.float32).ok
    assert not verdict(step, lambda x: 1.0 * (x >= 0), dtype=np.float32).ok


def test_a_number_where_the_function_has_none_is_a_fault_unless_the_range_keeps_it_out():
    def root(y, x, count):
        ac.Abs(y, x, count)
        ac.Sqrt(y, y, count)

    assert "Input(range=" in verdict(root, np.sqrt).failures[0].finding.message
    assert verdict(root, np.sqrt, [npusim.Input("x", range=(0, 2))]).ok


def test_any_result_will_do_at_a_lone_point_where_the_function_has_none():
    result = verdict(lambda y, x, n: ac.Muls(y, x, 1.0, n), lambda x: x * x / x, dtype=np.float32)
    assert result.ok and "undefined for some inputs" in notes(result)


def test_an_exp_that_overflows_on_the_way_is_a_warning():
    def sigmoid(sign):
        def compute(y, x, count):
            ac.Muls(x, x, sign, count)
            ac.Exp(x, x, count)
            ac.Adds(y, x, 1.0, count)
            if sign < 0:
                ac.Duplicate(x, 1.0, count)
            ac.Div(y, x, y, count)

        return verdict(compute, lambda x: 1 / (1 + np.exp(-x)), dtype=np.float32)

    naive, sound = sigmoid(1.0), sigmoid(-1.0)
    assert naive.ok and "--range=-100:100" in naive.warnings[0].command
    assert sound.ok and not sound.warnings


def test_integers_that_lose_bits_in_a_float():
    def through_float(y, x, count):
        ac.Cast(y.ReinterpretCast(np.float32), x, ac.RoundMode.CAST_RINT, count)
        ac.Cast(y, y.ReinterpretCast(np.float32), ac.RoundMode.CAST_RINT, count)

    assert verdict(through_float, lambda x: x, dtype=np.int32).failures[0].shape == (1,)
    assert verdict(through_float, lambda x: x, [npusim.Input("x", range=(-(2**24), 2**24))], np.int32).ok


def test_an_integer_result_that_does_not_fit_may_saturate():
    def double(y, x, count):
        ac.Mins(x, x, 2**14 - 1, count)
        ac.Maxs(x, x, -(2**14), count)
        ac.Add(y, x, x, count)

    assert verdict(double, lambda x: 2 * x, dtype=np.int16).ok


@pytest.mark.parametrize("limits", [(-2, 2), (3, 4)])
def test_the_ends_of_a_range_stand_alone_in_a_long_tensor(limits):
    op, x = elementwise(), np.linspace(*limits, 500, dtype=np.float16)
    for seed, ends in ((0, limits), (1, limits[::-1])):
        first, *rest, last = with_edge_values(op, {"x": x}, seed, {"x": limits})["x"]
        assert (first, last) == ends and limits[0] < min(rest) and max(rest) < limits[1]


@pytest.mark.parametrize(("rtol", "ok"), [(1e-3, True), (1e-5, False)])
def test_the_operators_own_tolerance_holds(rtol, ok):
    result = verdict(ac.Exp, np.exp, tolerance=npusim.Tolerance(rtol, 0))
    assert result.ok == ok


@pytest.mark.parametrize(("every", "ok"), [(200, True), (5, False)])
def test_outliers_are_allowed_their_share_by_chance(every, ok):
    def golden(x):  # one element in so many is off, the first among them
        return np.where(np.arange(x.size).reshape(x.shape) % every, 2 * x, 9.0)

    double = lambda y, x, n: ac.Muls(y, x, 2.0, n)  # noqa: E731
    assert verdict(double, golden, tolerance=npusim.Tolerance(1e-3, 0, outliers=0.01)).ok == ok
