import math
from fractions import Fraction

import numpy as np
import pytest
from twins import rounding as twin
from twins.rounding import MODES, assert_same_bits
from twins.samples import A2, SATURATING, WRAPPING, call, edges, every, random_bits

from npusim.errors import InputError
from npusim.numerics import halves
from npusim.numerics.casts import cast_function, dequantize_function, round_to, scalar_of
from npusim.numerics.dtypes import BF16, F16, F32, F64, FP8_E4M3, FP8_E5M2, INT4, bits_of

FIVE = MODES[:5]
FROM_SHORT_TYPES = [
    ("float16", "float32", ["NONE"]),
    ("bfloat16", "float32", ["NONE"]),
    ("float16", "int4 int8 uint8 int16 int32 bfloat16", FIVE),
    ("bfloat16", "int32 float16", FIVE),
    ("int16", "float16", FIVE),
    ("int16", "float32 int4 uint8 int32 uint32", ["NONE"]),
    ("uint16", "uint8 uint32", ["NONE"]),
    ("int4", "float16 bfloat16 int16", ["NONE"]),
    ("int8", "float16 int16 int32", ["NONE"]),
    ("uint8", "float16 uint16 uint32", ["NONE"]),
    ("float8_e4m3fn", "float32", ["NONE"]),
    ("float8_e5m2", "float32", ["NONE"]),
]


def check(source, dst, mode, rules=A2):
    actual = call(cast_function(source.dtype, np.dtype(dst), mode, rules), dst, source)
    expected = twin.cast(source, dst, "RINT" if mode == "NONE" else mode, rules.saturate, rules.wrap_casts)
    assert_same_bits(actual, expected, source)


def midpoints(dtype, wide=F32):
    """Every value half-way between two of `dtype`, the one past the largest too, and their neighbours."""
    values = np.array(sorted({v for v in twin.numbers(every(dtype)) if 0 <= v < math.inf}))
    middles = (values + np.append(values[1:], 2 * values[-1] - values[-2])) / 2
    bits = bits_of(np.concatenate([middles, -middles]).astype(wide))
    return np.concatenate([bits - 1, bits, bits + 1]).view(wide)


def awkward_floats():
    halves_and_limits = [k / 2 for k in range(-9, 10)] + [s * 2.0**k for k in range(66) for s in (1, -1)]
    bits = bits_of(np.array([*halves_and_limits, 32767.5, -32768.5, 2**23 - 0.5], F32))
    return np.concatenate(
        [np.concatenate([bits - 1, bits, bits + 1]).view(F32), edges(F32), random_bits(F32, 999)]
    )


def awkward_integers(dtype):
    """Around the powers of two, and around the float32 midpoints just above them."""
    low, high = twin.range_of(dtype)
    marks = [2**k + odd * 2**k // 2**24 for k in range(65) for odd in (0, 1, 3)]
    values = [sign * mark + step for mark in marks for sign in (1, -1) for step in (-1, 0, 1)]
    return np.append(np.array([v for v in values if low <= v <= high], dtype), random_bits(dtype, 500))


@pytest.mark.parametrize(
    ("src", "dst", "mode"),
    [
        (src, dst, mode)
        for src, targets, modes in FROM_SHORT_TYPES
        for dst in targets.split()
        for mode in modes
    ],
)
def test_every_value_of_a_short_type(src, dst, mode):
    check(every(src), dst, mode)


@pytest.mark.parametrize(
    ("dst", "mode"),
    [
        *[(F16, mode) for mode in MODES],
        *[(BF16, mode) for mode in FIVE],
        (FP8_E4M3, "RINT"),
        (FP8_E5M2, "RINT"),
    ],
    ids=str,
)
def test_every_midpoint_and_its_neighbours(dst, mode):
    check(np.concatenate([midpoints(dst), awkward_floats()]), dst, mode)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dst", [F16, BF16], ids=str)
def test_a_value_that_the_target_holds_is_kept(dst, mode):
    values = every(dst)
    wide = twin.array_of(twin.numbers(values), F32)
    assert_same_bits(call(cast_function(F32, dst, mode, A2), dst, wide), values)


@pytest.mark.parametrize("rules", [A2, SATURATING, WRAPPING], ids=["default", "saturating", "wrapping"])
@pytest.mark.parametrize("mode", FIVE)
def test_from_float32_and_long_integers(mode, rules):
    for dst in ("float32", "float16", "bfloat16", "int16", "int32", "int64"):
        check(awkward_floats(), dst, mode, rules)
    check(np.arange(-9, 9, 0.25, F32), "int32", mode, rules)  # nothing out of range
    for src in ("int32", "int64"):
        check(awkward_integers(src), F32, mode, rules)


@pytest.mark.parametrize("rules", [A2, WRAPPING], ids=["clamping", "wrapping"])
def test_between_long_integers(rules):
    pairs = {"int32": "int16 int64 uint8 uint16", "int64": "int32", "uint32": "uint8 int16 uint16"}
    for src, targets in pairs.items():
        for dst in targets.split():
            check(awkward_integers(src), dst, "NONE", rules)


@pytest.mark.parametrize("mode", FIVE)
def test_int64_to_float64(mode):
    source = awkward_integers("int64")
    ulps = [2 ** max(value.bit_length() - 53, 0) for value in source.tolist()]
    expected = [twin.divide(value, ulp, mode) * ulp for value, ulp in zip(source.tolist(), ulps, strict=True)]
    assert call(cast_function(source.dtype, F64, mode, A2), F64, source).tolist() == expected


@pytest.mark.parametrize("dtype", [F16, BF16], ids=str)
def test_a_short_float_rounds_to_an_integral_value(dtype):
    check(every(dtype)[::16], dtype, "ROUND")


def test_none_is_rint_when_bits_are_lost():
    check(awkward_floats(), F16, "NONE")
    check(awkward_integers("int32"), F32, "NONE")
    check(every(F16)[::7], "int8", "NONE")


def test_the_switches_on_short_types():
    for dst in (FP8_E4M3, FP8_E5M2):
        check(np.concatenate([midpoints(dst), edges(F32)]), dst, "RINT", SATURATING)
    check(every(BF16)[::4], F16, "RINT", SATURATING)
    check(edges(F16), F32, "NONE", SATURATING)
    for dst in (INT4, "int8", "uint8"):
        check(every(F16)[::16], dst, "ROUND", WRAPPING)
    check(every("int16")[::15], INT4, "NONE", WRAPPING)


@pytest.mark.parametrize(
    ("src", "dst", "values", "expected"),
    [
        ("float32", "int16", [3.4028235e38, math.inf, -math.inf, math.nan], [0, 32767, -32768, 0]),
        ("int16", "uint32", [-32768, 32767], [0, 32767]),
        ("int32", "int16", [-(2**31), 2**31 - 1], [0, -1]),
    ],
)
def test_wrapping_gives_the_vendors_boundary_values(src, dst, values, expected):
    function = cast_function(np.dtype(src), np.dtype(dst), "RINT", WRAPPING)
    assert call(function, dst, np.array(values, src)).tolist() == expected


def test_a_host_that_drops_nan_payloads(monkeypatch):
    monkeypatch.setattr(halves, "_HOST_KEEPS_PAYLOADS", False)
    check(awkward_floats(), F16, "RINT")
    check(awkward_floats(), F16, "ROUND")


@pytest.mark.parametrize("dst", [F16, BF16, np.dtype("int32")], ids=str)
def test_empty_and_strided_sources(dst):
    for mode in FIVE:
        check(np.empty(0, F32), dst, mode, SATURATING)
        check(edges(F32)[::3], dst, mode)


def test_an_unknown_mode_is_refused():
    with pytest.raises(InputError, match="HYBRID"):
        cast_function(F32, F16, "HYBRID", A2)


def test_dequantize_scales_in_float_then_narrows():
    source = np.append(awkward_integers("int32"), np.arange(-3000, 3000, 7, np.int32))
    for scale in np.array([1, -0.37, 2**-24], F16):
        steps = [twin.multiply(twin.to_float(v, F32), float(scale), F32) for v in source.tolist()]
        expected = twin.array_of([twin.to_float(v, F16) for v in steps], F16)
        assert_same_bits(call(dequantize_function(A2), F16, source, scale), expected, source)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [F16, BF16, FP8_E4M3, FP8_E5M2], ids=str)
def test_round_to_rounds_float64_once(dtype):
    values = np.append(midpoints(dtype, F64)[::7], [1e300, -1e-300, np.inf, np.nan, -0.0])
    assert_same_bits(round_to(values, dtype), twin.cast(values, dtype), values)


def test_round_to_keeps_the_shape_and_takes_any_type():
    values = np.arange(6.0).reshape(2, 3).T + 0.75
    assert round_to(values, BF16).astype(F64).tolist() == values.tolist()
    assert round_to(values, np.dtype("int32")).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert round_to(True, F16).shape == ()
    assert not np.shares_memory(round_to(values, F64), values)
    whole = awkward_integers("uint64")
    assert_same_bits(round_to(whole, F32), twin.cast(whole, F32))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (1 + 2**-8 + 2**-40, "bfloat16", 1 + 2**-7),
        (1 + 2**-11 + 2**-40, "float16", 1 + 2**-10),
        (2**60 + 2**36 + 1, "float32", 2**60 + 2**37),
        (-(10**400), "float32", -math.inf),
        (65520.0, "float16", math.inf),
        (1e-30, "float16", 0.0),
        (np.float32(0.5), "bfloat16", 0.5),
        (Fraction(1, 4), "float32", 0.25),
        (-2.9, "int32", -2),
        (1e30, "int64", 2**63 - 1),
        (math.nan, "int16", 0),
        (-1, "uint16", 65535),
        (np.int64(40000), "int16", -25536),
        (True, "float16", 1.0),
        (0.5, "bool", True),
    ],
    ids=lambda value: str(value)[:12],
)
def test_scalar_of(value, dtype, expected):
    scalar = scalar_of(value, np.dtype(dtype))
    assert scalar.dtype == dtype
    assert scalar.item() == expected


def test_scalar_of_keeps_the_sign_of_zero_and_refuses_text():
    assert [bool(np.signbit(scalar_of(zero, F16))) for zero in (0.0, -0.0, 0)] == [False, True, False]
    with pytest.raises(TypeError):
        scalar_of("1", F32)
