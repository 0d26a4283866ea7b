import math
import operator
from dataclasses import replace
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pytest
from twins import rounding as twin
from twins.rounding import array_of, assert_same_bits, numbers
from twins.samples import A2, A5, SATURATING, call, edges, operands, random_bits

from npusim.errors import InputError
from npusim.numerics.arithmetic import compare_function, value_function
from npusim.numerics.dtypes import BF16, F16, F32, F64, bits_of

DIGITS = Context(prec=50)
FLOATS = pytest.mark.parametrize("dtype", [F16, BF16, F32], ids=str)
RULES = pytest.mark.parametrize(
    "rules", [A2, A5, SATURATING, replace(A5, saturate=True)], ids=["910b", "950", "910b-sat", "950-sat"]
)


def run(name, rules, *sources):
    return call(value_function(name, sources[0].dtype, rules), sources[0].dtype, *sources)


def ieee(function, *values):
    """For operands that make the result exact: zeros, infinities, NaNs and domain errors."""
    with np.errstate(all="ignore"):
        return float(function(*values))


def regular(*values):
    return all(math.isfinite(value) and value != 0 for value in values)


def order(value):
    return value, math.copysign(1, value)


def relu(a):
    return a if a > 0 or a != a else 0.0


EXACT = {
    "Add": lambda a, b: Fraction(a) + Fraction(b) if regular(a, b) else a + b,
    "Sub": lambda a, b: EXACT["Add"](a, -b),
    "Mul": operator.mul,
    "Div": lambda a, b: Fraction(a) / Fraction(b) if regular(a, b) else ieee(np.divide, a, b),
    "Max": lambda a, b: math.nan if a != a or b != b else max(a, b, key=order),
    "Min": lambda a, b: math.nan if a != a or b != b else min(a, b, key=order),
    "LeakyRelu": lambda a, b: a * b if math.copysign(1, a) < 0 else a,
    "AddRelu": lambda a, b: relu(EXACT["Add"](a, b)),
    "SubRelu": lambda a, b: relu(EXACT["Sub"](a, b)),
    "Abs": abs,
    "Neg": operator.neg,
    "Relu": relu,
    "Sqrt": lambda a: Fraction(DIGITS.sqrt(Decimal(a))) if 0 < a < math.inf else ieee(np.sqrt, a),
    "Ln": lambda a: Fraction(DIGITS.ln(Decimal(a))) if 0 < a < math.inf else ieee(np.log, a),
    "Exp": lambda a: Fraction(DIGITS.exp(Decimal(a))) if abs(a) < 700 else ieee(np.exp, a),
}


def slowly(name, dtype, rules, *values):
    def flush(value):
        flushes = rules.flush_subnormals and name in ("Div", "Sqrt", "Exp", "Ln")
        return value * 0 if flushes and abs(value) < 2.0 ** twin.FORMATS[dtype][1] else value

    exact = EXACT[name](*map(flush, values))
    if dtype == BF16:
        exact = twin.to_float(exact, F32)
    return flush(twin.to_float(exact, dtype, saturate=rules.saturate and dtype != F32))


def check(name, rules, *sources):
    dtype = sources[0].dtype
    columns = [numbers(np.broadcast_to(source, sources[0].shape)) for source in sources]
    expected = array_of([slowly(name, dtype, rules, *row) for row in zip(*columns, strict=True)], dtype)
    assert_same_bits(run(name, rules, *sources), expected, sources[0])


@RULES
@FLOATS
@pytest.mark.parametrize(
    "name", ["Add", "Sub", "Mul", "Div", "Max", "Min", "LeakyRelu", "AddRelu", "SubRelu"]
)
def test_two_sources(name, dtype, rules):
    check(name, rules, *operands(dtype, 2, 200))
    for scalar in edges(dtype)[[0, 2, 9, 16, 20]]:
        check(name, rules, edges(dtype), scalar)


@RULES
@FLOATS
@pytest.mark.parametrize("name", ["Abs", "Neg", "Relu", "Sqrt", "Exp", "Ln"])
def test_one_source(name, dtype, rules):
    check(name, rules, np.append(*operands(dtype, 1, 150), np.array([-10, -16, -88, -100, 11.09], dtype)))


def test_ln_where_float64_alone_rounds_twice():
    hard = ["0x1.827a74p-7", "0x1.2f1fd6p+3", "0x1.bacb4ap+25", "0x1.b121a6p+76", "0x1.6351d8p+95"]
    check("Ln", A2, np.array([float.fromhex(text) for text in hard], F32))


@pytest.mark.parametrize("dtype", [F16, F32], ids=str)
@pytest.mark.parametrize("rules", [A5, replace(A5, saturate=True)], ids=["default", "saturating"])
def test_reciprocal_and_rsqrt_through_div(dtype, rules):
    (values,) = operands(dtype, 1, 300)

    def reciprocal(value):
        return slowly("Div", dtype, rules, 1.0, value)

    def rsqrt(value):
        root = slowly("Sqrt", dtype, rules, value)
        return root if value < 0 else reciprocal(root)

    for name, slow in (("Reciprocal", reciprocal), ("Rsqrt", rsqrt)):
        expected = array_of(list(map(slow, numbers(values))), dtype)
        assert_same_bits(run(name, rules, values), expected, values)


@RULES
@FLOATS
def test_multiply_add(dtype, rules):
    a, b, c = operands(dtype, 3, 500)
    saturate = rules.saturate and dtype != F32
    results = [
        twin.add(
            x * y if rules.fused_multiply_add else twin.multiply(x, y, dtype, saturate), z, dtype, saturate
        )
        for x, y, z in zip(numbers(a), numbers(b), numbers(c), strict=True)
    ]
    expected = array_of(results, dtype)
    assert_same_bits(run("MulAddDst", rules, a, b, c), expected, a, b, c)
    assert_same_bits(run("FusedMulAdd", rules, a, c, b), expected, a, b, c)
    assert_same_bits(run("MulAddRelu", rules, a, c, b), array_of(list(map(relu, results)), dtype), a, b, c)
    for scalar in b[-1], edges(dtype)[0]:
        assert_same_bits(
            run("Axpy", rules, a, scalar, c), run("MulAddDst", rules, a, np.full_like(a, scalar), c)
        )


@pytest.mark.parametrize(("dtype", "tiny"), [(F32, 2.0**-100), (BF16, 2.0**-100), (F16, 2.0**-24)], ids=str)
def test_a_tiny_addend_breaks_the_products_tie(dtype, tiny):
    ulp = 2.0 ** -twin.FORMATS[dtype][0]
    a = array_of([1024 * (1 + ulp)] * 3, dtype)  # times 1.5, this lies half-way between two values
    result = run("Axpy", A5, a, dtype.type(1.5), array_of([-tiny, 0, tiny], dtype))
    assert numbers(result) == [1024 * (1.5 + steps * ulp) for steps in (1, 2, 2)]


@RULES
def test_half_sources_into_float(rules):
    a, b = operands(F16, 2, 300)
    c = np.random.default_rng(2).uniform(-9, 9, a.size).astype(F32)
    rows = zip(numbers(a), numbers(b), numbers(c), strict=True)
    expected = array_of([twin.fused_multiply_add(*row, F32) for row in rows], F32)
    assert_same_bits(call(value_function("MulAddDst", F32, rules, F16), F32, a, b, c), expected, a, b, c)
    assert call(value_function("Axpy", F32, rules, F16), F32, a, b[-1], c)[-1] == expected[-1]


@RULES
def test_float64_is_the_ideal_operation(rules):
    x = np.array([4.0, 2.0**-1040])
    assert run("Reciprocal", rules, x[:1]).tolist() == [0.25]
    assert run("Rsqrt", rules, x).tolist() == [0.5, 2.0**520]
    assert run("Div", rules, x, np.float64(2)).tolist() == [2.0, 2.0**-1041]
    assert run("Ln", rules, x)[0] == pytest.approx(math.log(4), rel=1e-15)
    for src in (None, F16):
        axpy = value_function("Axpy", F64, rules, src)
        assert call(axpy, F64, x, np.float64(0.1), x)[0] == 4 * 0.1 + 4


WHOLE = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": lambda a, b: math.trunc(Fraction(a, b)) if b else -1,
    "Max": max,
    "Min": min,
    "And": operator.and_,
    "Or": operator.or_,
    "Abs": abs,
    "Neg": operator.neg,
    "Not": operator.invert,
    "Relu": lambda a: max(a, 0),
    "MulAddDst": lambda a, b, c: a * b + c,
}


@pytest.mark.parametrize("dtype", ["int8", "int16", "uint16", "int32", "int64", "uint64"])
@pytest.mark.parametrize("name", WHOLE)
def test_integers_wrap(name, dtype):
    low, high = twin.range_of(dtype)
    values = np.array([v for v in (low, low + 1, -7, -2, -1, 0, 1, 2, 7, high) if v >= low], dtype)
    arity = 3 if name == "MulAddDst" else 1 if name in ("Abs", "Neg", "Not", "Relu") else 2
    sources = [grid.ravel() for grid in np.meshgrid(*[values] * arity)]
    expected = [twin.to_integer(v, dtype, wrap=True) for v in map(WHOLE[name], *map(numbers, sources))]
    assert run(name, A2, *sources).tolist() == expected


@pytest.mark.parametrize(
    ("name", "dtype", "places", "expected"),
    [
        # The manual's examples, on 0b1010101010101010.
        ("ShiftLeft", "uint16", 1, 0b0101010101010100),
        ("ShiftRight", "uint16", 1, 0b0101010101010101),
        ("ShiftRight", "int16", 1, 0b1101010101010101),
        ("ShiftRight", "int16", 3, 0b1111010101010101),
        # What a 910B3 is reported to do with a signed type, against the manual.
        ("ShiftLeft", "int16", 1, 0b0101010101010100),
        # The manual's rules for a shift past the width.
        ("ShiftLeft", "int16", 17, 0),
        ("ShiftLeft", "uint16", 16, 0),
        ("ShiftRight", "uint16", 17, 0),
        ("ShiftRight", "int16", 17, 0xFFFF),
    ],
)
def test_shifts(name, dtype, places, expected):
    source = np.array([0b1010101010101010], np.uint16).view(dtype)
    assert bits_of(run(name, A2, source, source.dtype.type(places))).tolist() == [expected]


def test_logic_on_floats_works_on_their_bits():
    values = random_bits(F32, 50)
    assert bits_of(run("Or", A2, values, np.float32(-0.0))).tolist() == (bits_of(values) | 1 << 31).tolist()


@FLOATS
@pytest.mark.parametrize("rules", [A2, A5], ids=["910b", "950"])
@pytest.mark.parametrize("mode", ["LT", "GT", "EQ", "LE", "GE", "NE"])
def test_compare(mode, dtype, rules):
    a, b = operands(dtype, 2, 50)
    compare = getattr(operator, mode.lower())
    pairs = zip(numbers(a), numbers(b), strict=True)
    expected = [compare(x, y) and (rules is A5 or (x == x and y == y)) for x, y in pairs]
    function = compare_function(mode, dtype, rules)
    assert call(function, bool, a, b).tolist() == expected
    assert call(function, bool, a, b[-1])[-1] == expected[-1]


@RULES
@FLOATS
def test_no_elements(dtype, rules):
    for name, arity in (("Div", 2), ("Max", 2), ("Exp", 1), ("Rsqrt", 1), ("MulAddDst", 3)):
        assert run(name, rules, *[np.empty(0, dtype)] * arity).size == 0


def test_unknown_operations_are_refused():
    with pytest.raises(InputError, match="'Exp' on int32"):
        value_function("Exp", np.dtype("int32"), A2)
    with pytest.raises(InputError, match="compare mode"):
        compare_function("NEQ", F32, A2)
