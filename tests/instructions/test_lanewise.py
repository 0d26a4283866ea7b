"""Every lane-by-lane instruction, on every type that each chip takes, against exact arithmetic."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from instructions.ub_harness import (
    A2,
    A5,
    F16,
    F32,
    Holed,
    Undefined,
    holes,
    noise,
    ramp,
    result,
    same_bits,
    verdict,
)
from twins import rounding

import npusim
from npusim import ascendc as ac

COUNT = 70
SCALAR = 3


def divide(a, b):
    return (
        rounding.divide(a if b > 0 else -a, abs(b), "TRUNC")
        if isinstance(a, int)
        else Fraction(a) / Fraction(b)
    )


def exactly(operation):
    return lambda a, b: operation(a, b) if isinstance(a, int) else operation(Fraction(a), Fraction(b))


plus, minus, times = map(exactly, (operator.add, operator.sub, operator.mul))
BINARY = {
    "Add": plus,
    "Sub": minus,
    "Mul": times,
    "Div": divide,
    "Max": max,
    "Min": min,
    "And": operator.and_,
    "Or": operator.or_,
}
UNARY = {
    "Abs": abs,
    "Neg": operator.neg,
    "Relu": lambda a: max(a, 0),
    "Exp": math.exp,
    "Ln": math.log,
    "Sqrt": math.sqrt,
}
WITH_SCALAR = {
    **{f"{name}s": BINARY[name] for name in ("Add", "Sub", "Mul", "Div", "Max", "Min")},
    "LeakyRelu": lambda a, slope: a if a > 0 else a * slope,
    "ShiftRight": operator.rshift,
}


def each_type(*names):
    return pytest.mark.parametrize(
        ("soc", "name", "dtype"),
        [
            pytest.param(soc, name, dtype, id=f"{soc}-{name}-{dtype}")
            for soc in (A2, A5)
            for name in names
            for dtype in npusim.load_soc(soc).dtypes(name)
            if not (soc == A2 and name in ("And", "Or") and dtype.itemsize == 4)
        ],
    )


def rounded(value, dtype):
    if dtype.kind in "iu":
        return rounding.to_integer(value, dtype, wrap=True)
    return rounding.to_float(value, dtype)


def check(soc, name, meaning, sources, scalars=()):
    """`meaning` gets dst's old element, then the sources'. The element after the count must stay."""
    dtype = sources[0].dtype
    dst = noise(COUNT + 1, dtype, 9)
    lanes = zip(*map(rounding.numbers, (dst[:COUNT], *sources)), strict=True)
    expected = rounding.array_of([rounded(meaning(*lane), dtype) for lane in lanes], dtype)
    after = result(soc, lambda *tensors: getattr(ac, name)(*tensors, *scalars, COUNT), dst, *sources)
    rounding.assert_same_bits(after, np.append(expected, dst[COUNT:]), *sources)


def operands(count, dtype):
    return [noise(COUNT, dtype, seed) for seed in range(count)]


@each_type(*BINARY)
def test_binary(soc, name, dtype):
    check(soc, name, lambda _, a, b: BINARY[name](a, b), operands(2, dtype))


@each_type(*UNARY)
def test_unary(soc, name, dtype):
    (src,) = operands(1, dtype)
    check(soc, name, lambda _, a: UNARY[name](a), [abs(src) if name in ("Ln", "Sqrt") else src])


@each_type(*WITH_SCALAR)
def test_with_a_scalar(soc, name, dtype):
    check(soc, name, lambda _, a: WITH_SCALAR[name](a, SCALAR), operands(1, dtype), [SCALAR])


@each_type("AddRelu", "SubRelu")
def test_then_relu(soc, name, dtype):
    sources = [each >> 2 if dtype.kind in "iu" else each for each in operands(2, dtype)]
    check(soc, name, lambda _, a, b: max(rounded(BINARY[name[:3]](a, b), dtype), 0), sources)


@each_type("Axpy", "MulAddDst", "FusedMulAdd", "MulAddRelu")
def test_multiply_add_rounds_the_product_on_one_chip_only(soc, name, dtype):
    def multiply_add(a, b, c):
        return rounded(plus(rounded(times(a, b), dtype) if soc == A2 else times(a, b), c), dtype)

    meanings = {
        "Axpy": lambda old, a: multiply_add(a, SCALAR, old),
        "MulAddDst": lambda old, a, b: multiply_add(a, b, old),
        "FusedMulAdd": lambda old, a, b: multiply_add(a, old, b),
        "MulAddRelu": lambda old, a, b: max(multiply_add(a, old, b), 0),
    }
    check(soc, name, meanings[name], operands(1 if name == "Axpy" else 2, dtype), [SCALAR] * (name == "Axpy"))


def test_half_products_are_added_into_float(soc):
    dst, (a, b) = noise(COUNT, F32, 9), operands(2, F16)
    same_bits(result(soc, lambda *t: ac.MulAddDst(*t, COUNT), dst, a, b), a.astype(F32) * b + dst)
    same_bits(result(soc, lambda *t: ac.Axpy(*t, 0.1, COUNT), dst, a), a.astype(F32) * np.float16(0.1) + dst)


@each_type("Not")
def test_not(soc, name, dtype):
    (src,) = operands(1, dtype)
    same_bits(result(soc, lambda s: ac.Not(s, s, COUNT), src).view(np.uint8), ~src.view(np.uint8))


@each_type("Duplicate")
def test_duplicate(soc, name, dtype):
    same_bits(result(soc, lambda d: ac.Duplicate(d, 1, COUNT), np.zeros(COUNT + 1, dtype)), [1] * COUNT + [0])


@pytest.mark.parametrize(
    ("name", "dtype", "places", "expected"),
    [
        ("ShiftLeft", np.uint16, 1, 0b0101010101010100),
        ("ShiftRight", np.uint16, 1, 0b0101010101010101),
        ("ShiftRight", np.int16, 3, 0b1111010101010101),
    ],
)
def test_the_shifts_that_the_manual_prints(soc, name, dtype, places, expected):
    src = np.array([0b1010101010101010], np.uint16).view(dtype)
    assert result(soc, lambda s: getattr(ac, name)(s, s, places, 1), src).view(np.uint16) == expected


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize(("instruction", "power"), [(ac.Reciprocal, -1), (ac.Rsqrt, -0.5)])
def test_inverses_are_estimates_on_one_chip(soc, dtype, instruction, power):
    src = np.linspace(1, 4, 500).astype(dtype)
    error = abs(result(soc, lambda s: instruction(s, s, 500), src) / src.astype(float) ** power - 1).max()
    assert 2e-3 < error < 3.3e-3 if soc == A2 else error <= np.finfo(dtype).eps


def test_32_bit_and_counts_16_bit_lanes_on_one_chip(soc):
    after = result(soc, lambda d, s: ac.And(d, d, s, 8), np.full(8, -1, np.int32), np.zeros(8, np.int32))
    assert np.count_nonzero(after == 0) == {A2: 4, A5: 8}[soc]


def test_a_scalar_is_converted_to_the_element_type_first(soc):
    # 1 + 2^-11 + 2^-23 would round up; the scalar alone rounds to 2^-11, and the tie goes to even.
    assert result(soc, lambda s: ac.Adds(s, s, 2**-11 + 2**-23, 1), np.ones(1, F16)) == 1
    assert result(soc, lambda s: ac.Muls(s, s, 2.9, 1), np.full(1, 10, np.int32)) == 20


def test_saturation_mode_holds_halves_at_the_largest_value(soc):
    def body(data):
        ac.Muls(data, data, 2, 1)

    def switching(data):
        for index, saturate in ((0, False), (16, True)):
            ac.SetSaturationFlag(ac.SaturationMode.FLOAT, saturate)
            body(data[index])

    big = np.full(32, 60000, F16)
    assert (result(soc, body, big)[0], result(soc, body, big, saturate=True)[0]) == (np.inf, 65504)
    same_bits(result(soc, switching, big)[::16], [np.inf, 65504])


@pytest.mark.parametrize("dry", [False, True])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda d, a, b: ac.Add(d, a, b, 8), [2, 3]),
        (lambda d, a, b: ac.MulAddDst(d, a, b, 8), [1, 2, 3]),
        (lambda d, a, b: ac.Axpy(d, a, 2, 8), [1, 2]),
        (lambda d, a, b: ac.Muls(d, a, b.GetValue(3), 5), [0, 1, 2, 3, 4]),
        (lambda d, a, b: ac.Duplicate(d, a.GetValue(2) + 1, 3), [0, 1, 2]),
        (lambda d, a, b: ac.Abs(d, a, [0b1001, 0], 1, None), [1]),
    ],
)
def test_undefined_lanes(soc, body, expected, dry):
    assert holes(soc, body, *(Holed(ramp(8), hole) for hole in (1, 2, 3)), dry=dry) == expected


def test_and_with_0_defines_a_lane(soc):
    operands = (Undefined(16, np.uint16), np.array([0] * 15 + [1], np.uint16))
    assert holes(soc, lambda d, s: ac.And(d, d, s, 16), *operands) == [15]


def test_types_that_a_chip_lacks(soc):
    def found(dtype, *extent, source=None):
        return verdict(soc, lambda d, s: ac.Add(d, s, s, *extent), ramp(8, dtype), ramp(8, source or dtype))

    assert found(ml_dtypes.bfloat16, 8) == found(np.int64, 8) == {A2: "unsupported", A5: ""}[soc]
    assert found(np.int64, 8, 1, None) == found(F32, 8, source=F16) == "unsupported"
