"""hifloat8, fp8_e8m0 and the 4-bit pairs, and the precision modes of Div and its kin."""

from dataclasses import replace
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import npusim
from npusim.numerics.bitwise import every_value
from npusim.numerics.dtypes import as_dtype, dtype_name
from npusim.numerics.precision_modes import precision_function
from npusim.numerics.rules import Rules
from npusim.numerics.small_floats import any_cast_function, numbers_in

RULES = Rules("divide", True, True, True, "folded", "zero", "register")
BF16 = np.dtype(ml_dtypes.bfloat16)


def cast(values, dst, mode="NONE", saturate=False):
    dst = as_dtype(dst)
    out = np.empty(values.size * numbers_in(values.dtype) // numbers_in(dst), dst)
    with np.errstate(all="ignore"):
        any_cast_function(values.dtype, dst, mode, replace(RULES, saturate=saturate))(values, out)
    return out


def codes(values, name):
    return np.array(values, np.uint8).view(as_dtype(name))


def nibbles(packed):
    return np.stack([packed.view(np.uint8) & 15, packed.view(np.uint8) >> 4], axis=1).reshape(-1)


def test_the_raw_types_have_names():
    assert dtype_name(as_dtype("hifloat8_t")) == "hifloat8"
    assert as_dtype("hifloat8") != as_dtype("fp8_e8m0")
    with pytest.raises(npusim.InputError):
        as_dtype(np.dtype([("other", "u1")]))


def test_hifloat8_has_the_values_of_the_manual():
    given = {
        0: 0,
        1: 2.0**-22,
        7: 2.0**-16,
        8: 1,
        0b0_01_01_110: 14,
        0x6E: 32768,
        0x6F: np.inf,
        0xEF: -np.inf,
    }
    assert cast(codes(list(given), "hifloat8"), "float32").tolist() == list(given.values())
    values = cast(codes(range(256), "hifloat8"), "float32")
    assert np.flatnonzero(np.isnan(values)).tolist() == [0x80]
    per_binade = np.unique(np.floor(np.log2(values[1:128][np.isfinite(values[1:128])])), return_counts=True)[
        1
    ]
    assert per_binade.tolist() == [1] * 7 + [2] * 8 + [4] * 4 + [8] * 7 + [4] * 4 + [2] * 7 + [1]


def test_hifloat8_rounds_every_half_to_the_nearest_with_ties_away():
    grid = np.append(np.unique(cast(codes(range(128), "hifloat8"), "float32"))[:-1], 1.5 * 2**15)
    halves = every_value(np.dtype(np.float16))[:0x7C00]
    nearest = grid[np.searchsorted((grid[1:] + grid[:-1]) / 2, halves.astype(np.float32), "right")]
    for sign in (1, -1):
        got = cast(cast(halves * np.float16(sign), "hifloat8", "ROUND"), "float32")
        assert np.array_equal(got, sign * np.where(nearest > 2**15, np.inf, nearest))
    edges = np.array([1e9, -np.inf, np.nan, -0.0], np.float32)
    assert cast(edges, "hifloat8", "ROUND").view(np.uint8).tolist() == [0x6F, 0xEF, 0x80, 0]
    assert cast(edges, "hifloat8", "ROUND", saturate=True).view(np.uint8).tolist() == [0x6E, 0xEE, 0, 0]


def test_hybrid_rounding_takes_its_threshold_from_the_low_bits():
    # 17 is a quarter of the way from 16 to 20, which is 4096 in 14 bits. Near 1 the rule is ties away.
    bits = np.array([17, 17, 1.0625], np.float32).view(np.uint32) + np.array([100, 8000, 0], np.uint32)
    assert cast(cast(bits.view(np.float32), "hifloat8", "HYBRID"), "float32").tolist() == [20, 16, 1.125]


def test_fp4_e2m1_agrees_with_ml_dtypes():
    values = every_value(BF16)
    values = values[(values.view(np.uint16) & 0x7FFF) < 0x7F80]
    packed = cast(values, "fp4x2_e2m1", "RINT")
    expected = values.astype(np.float32).astype(ml_dtypes.float4_e2m1fn)
    assert np.array_equal(nibbles(packed), expected.view(np.uint8))
    assert np.array_equal(cast(packed, BF16).astype(np.float32), expected.astype(np.float32))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("RINT", [0.5, -0.5]), ("ROUND", [0.75, -0.5]), ("FLOOR", [0.5, -0.5]), ("CEIL", [0.75, -0.25])],
)
def test_fp4_e1m2_rounds_by_quarters(mode, expected):
    assert cast(cast(np.array([0.625, -0.375], BF16), "fp4x2_e1m2", mode), BF16).tolist() == expected


def test_int4_pairs_and_e8m0():
    packed = cast(np.array([1, -2, 100, -100], np.int16), "int4x2")
    assert packed.view(np.uint8).tolist() == [0xE1, 0x87]
    assert cast(packed, "float16").tolist() == [1, -2, 7, -8]
    assert cast(np.array([1, 3.9, -0.25], BF16), "fp8_e8m0").view(np.uint8).tolist() == [127, 128, 125]
    theirs = np.arange(1, 256, dtype=np.uint8).view(ml_dtypes.float8_e8m0fnu).astype(np.float32)
    ours = cast(codes(range(1, 256), "fp8_e8m0"), BF16).astype(np.float32)
    assert np.array_equal(ours, theirs, equal_nan=True)


def precise(name, algorithm, *sources):
    out = np.empty_like(sources[0])
    with np.errstate(all="ignore"):
        precision_function(name, out.dtype, RULES, algorithm)(*sources, out)
    return out


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(("name", "ideal"), [("Sqrt", np.sqrt), ("Ln", np.log), ("Exp", np.exp)])
def test_ftz_false_keeps_subnormals(name, ideal, dtype):
    tiny = (np.linspace(0.01, 0.9, 200) * np.finfo(dtype).smallest_normal).astype(dtype)
    x = np.log(tiny.astype(np.float64)).astype(dtype) if name == "Exp" else tiny
    expected = ideal(x.astype(np.float64))
    error = np.abs(precise(name, "PRECISION_1ULP_FTZ_FALSE", x) - expected)
    assert (error <= 1.5 * np.abs(np.spacing(expected.astype(dtype)))).all()
    assert set(precise(name, "INTRINSIC", x).tolist()) == {-np.inf if name == "Ln" else 0}


def test_div_ftz_false_is_ieee_where_the_quotient_is_normal():
    bits = np.random.default_rng(0).integers(0, 2**32, (2, 20000), dtype=np.uint32)
    bits[0, :4000] &= 0x807FFFFF
    bits[1, 2000:6000] &= 0x807FFFFF
    a, b = bits.view(np.float32)
    with np.errstate(all="ignore"):
        expected = a / b
    got = precise("Div", "PRECISION_0ULP_FTZ_FALSE", a, b)
    normal = ~(np.abs(expected) < np.finfo(np.float32).smallest_normal)
    assert np.array_equal(got[normal], expected[normal], equal_nan=True)
    assert Fraction(float(np.abs(got[~normal] - expected[~normal]).max())) <= Fraction(1, 2**149)
