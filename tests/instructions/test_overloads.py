"""Shifts, and the overloads of lane-by-lane instructions that only one chip has."""

import numpy as np
import pytest
from instructions.ub_harness import A2, A5, F16, F32, Holed, holes, ramp, result, same_bits, verdict

from npusim import ascendc as ac


@pytest.mark.parametrize("dtype", [F16, F32, np.int64])
@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("Adds", np.add),
        ("Subs", np.subtract),
        ("Muls", np.multiply),
        ("Divs", np.divide),
        ("Maxs", np.maximum),
        ("Mins", np.minimum),
    ],
)
def test_a_scalar_may_come_first_or_lie_in_a_tensor(name, meaning, dtype):
    def body(dst, src, scalars):
        instruction = getattr(ac, name)
        instruction(dst, 6, src, 16)
        instruction(dst[16], scalars[6], src, 16, config=ac.BinaryConfig(0))
        instruction(dst[32], src, scalars[6], 16)

    src = ramp(16, dtype, 1)
    operands = (ramp(48, dtype), src, ramp(8, dtype))
    same_bits(
        result(A5, body, *operands), np.concatenate([meaning(6, src), meaning(6, src), meaning(src, 6)])
    )
    assert verdict(A2, body, *operands) == "unsupported"


def test_duplicate_takes_the_first_element_of_a_tensor():
    def body(dst, src):
        ac.Duplicate(dst, src[3], 5)

    same_bits(result(A5, body, ramp(6), ramp(8)), [3, 3, 3, 3, 3, 5])
    assert holes(A5, body, ramp(6), Holed(ramp(8), 3)) == [0, 1, 2, 3, 4]
    assert verdict(A2, body, ramp(6), ramp(8)) == verdict(A5, body, ramp(6), ramp(8, F16)) == "unsupported"


def test_the_count_form_takes_the_mask_register_on_one_chip_only(soc):
    def body(data):
        ac.SetVectorMask(F32, 3)
        ac.Adds(data, data, 1, 100, isSetMask=False)

    assert result(soc, body, np.zeros(128, F32)).sum() == {A2: 3, A5: 100}[soc]


def test_shift_right_rounds_signed_types():
    def body(data):
        ac.ShiftRight(data, data, 5, 4, 1, (1, 1, 8, 8), True)

    same_bits(result(A2, body, np.array([17, 15, -17, 32767], np.int16)), [1, 0, -1, 1024])
    same_bits(result(A2, body, np.array([17, 15, 48, 0], np.uint16)), [0, 0, 1, 0])
    assert verdict(A5, body, ramp(4, np.int16)) == "unsupported"


@pytest.mark.parametrize("instruction", [ac.ShiftLeft, ac.ShiftRight])
def test_the_range_of_a_shift(soc, instruction):
    found = [verdict(soc, lambda s, n=n: instruction(s, s, n, 4), ramp(4, np.int16)) for n in (-1, 0, 16, 17)]
    assert found == ["out-of-range", "", "", {A2: "out-of-range", A5: ""}[soc]]


def test_two_shifts_wrap_int16_to_the_range_of_int8(soc):
    def body(data):
        ac.ShiftLeft(data, data, 8, 4)
        ac.ShiftRight(data, data, 8, 4)

    same_bits(result(soc, body, np.array([128, -129, 255, -5], np.int16)), [-128, 127, -1, -5])
