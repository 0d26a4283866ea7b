"""What counts as a wrong value, and what is only floating point."""

import numpy as np
import pytest
from check.parts import elementwise, search

import npusim
from npusim import ascendc as ac


def verdict(compute, golden, inputs=("x",), dtype=np.float16, **keywords):
    op = elementwise(compute, golden, inputs, dtypes=[dtype], **keywords)
    return search(op, effort=0.05, max_elements=5000, fail_fast=True)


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


def test_a_step_in_the_function_excuses_nothing():
    def step(y, x, count):
        ac.Muls(y, x, 1e30, count)
        ac.Maxs(y, y, 0.0, count)
        ac.Mins(y, y, 1.0, count)

    assert verdict(step, lambda x: 1.0 * (x > 0), dtype=np.float32).ok
    assert not verdict(step, lambda x: 1.0 * (x >= 0), dtype=np.float32).ok


def test_any_result_will_do_where_the_function_has_none():
    def root(y, x, count):
        ac.Abs(y, x, count)
        ac.Sqrt(y, y, count)

    result = verdict(root, np.sqrt)
    assert result.ok and "undefined for some inputs" in notes(result)


@pytest.mark.parametrize(("rtol", "ok"), [(1e-3, True), (1e-5, False)])
def test_the_operators_own_tolerance_holds(rtol, ok):
    result = verdict(ac.Exp, np.exp, tolerance=npusim.Tolerance(rtol, 0))
    assert result.ok == ok
