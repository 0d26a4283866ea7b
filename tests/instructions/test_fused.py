"""The fused casts, CastDequant, Scatter and their kin: the manual's examples, and values from exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from instructions.ub_harness import (
    A2,
    A5,
    F16,
    F32,
    Holed,
    holes,
    kinds,
    noise,
    ramp,
    result,
    results,
    same_bits,
    verdict,
)

import npusim
from npusim import ascendc as ac

I8, U8, I16, I32, U32, I64 = (np.dtype(code) for code in ("i1", "u1", "i2", "i4", "u4", "i8"))
INF, NAN, BOTH = np.inf, np.nan, (A2, A5)

#: Call, chips, source type, the two sources, result type, results. The first of each call is the manual's example;
#: those with infinities are from its tables of boundary values.
BINARY = [
    ("AbsSub", [A5], F16, [1, 2, 3, 512], [513, 514, 515, 1024], F16, [512] * 4),
    ("ExpSub", [A5], F16, [1, 2, 4, 510], [1, 1, 2, 510], F32, np.exp([0.0, 1, 2, 0])),
    ("ExpSub", [A5], F16, [1], [2**-12], F32, np.exp([1 - 2**-12])),
    (
        "Prelu",
        [A5],
        F32,
        [1, -2, -3, -512],
        [513, -514, 515, 1],
        F32,
        [1, 1028, -1545, -512],
    ),  # it prints -1045
    (
        "Prelu",
        [A5],
        F16,
        [0, -0.0, -0.0, -65504, INF],
        [NAN, 65504, -0.0, INF, 0],
        F16,
        [0, -0.0, 0, -INF, INF],
    ),
    ("AddReluCast", BOTH, F16, [1, 1, 3, 512], [0, 0.5, -4, -513], I8, [1, 2, 0, 0]),
    ("AddReluCast", BOTH, F16, [INF, -INF, NAN, 2.5], [0, 0, 1, 0], I8, [127, 0, 0, 2]),
    ("AddReluCast", [A2], F32, [-0.0, INF, -INF, NAN], [-0.0, 0, 0, 1], F16, [0, INF, 0, 0]),
    ("AddReluCast", [A2], I16, [32767, -32768, 100], [32767, -32768, 20], I8, [127, 0, 120]),
    ("AddReluCast", [A5], I64, [2**40, -5, 3], [1, 1, 4], I32, [2**31 - 1, 0, 7]),
    ("SubReluCast", BOTH, F16, [1, 2, 3, 512], [0, 0.5, 4, 513], I8, [1, 2, 0, 0]),
    ("SubReluCast", [A2], I16, [32767, -32768], [-32768, 32767], I8, [127, 0]),
    ("SubReluCast", BOTH, F32, [2050, 2052], [1, 1], F16, [2048, 2052]),
    ("MulCast", BOTH, F16, [1, -2, 3, -6], [1, 3, -4, 5], I8, [1, -6, -12, -30]),
    ("MulCast", BOTH, F16, [65504, INF, 0, 2.5], [65504, -65504, INF, 1], U8, [255, 0, 0, 2]),
]


@pytest.mark.parametrize(("name", "chips", "source", "first", "second", "target", "expected"), BINARY)
def test_two_sources(name, chips, source, first, second, target, expected):
    operands = (np.zeros(len(first), target), np.array(first, source), np.array(second, source))
    for soc in chips:
        same_bits(result(soc, lambda *t: getattr(ac, name)(*t, len(first)), *operands), expected)


def test_the_masked_form_counts_the_wider_type(soc):
    a, b = noise(512, F16) * 30, noise(512, F16, 1) * 30
    got = result(soc, lambda *t: ac.AddReluCast(*t, 128, 4, (1, 1, 1, 4, 8, 8)), np.zeros(512, I8), a, b)
    same_bits(got, np.rint(np.maximum(a + b, 0)))


@pytest.mark.parametrize(
    ("soc", "name", "source", "target"),
    [
        (A2, "AbsSub", F32, F32),
        (A5, "MulCast", F16, F16),
        (A5, "ExpSub", F16, F16),
        (A2, "AddDeqRelu", I32, F32),
    ],
)
def test_types_that_a_chip_lacks(soc, name, source, target):
    operands = (np.zeros(8, target), ramp(8, source), ramp(8, source))
    assert verdict(soc, lambda *t: getattr(ac, name)(*t, 8), *operands) == "unsupported"


def test_muls_cast_rounds_ties_away_from_zero():
    operands = (np.zeros(5, F16), np.array([6, 5, 11, 1024.5, -1024.5], F32), np.full(1, 2, F32))
    expected = [12, 10, 22, 2050, -2050]
    same_bits(result(A5, lambda d, s, k: ac.MulsCast(d, s, k[0], 5), *operands), expected)
    same_bits(result(A5, lambda d, s, k: ac.MulsCast(d, 2.0, s, 5), *operands), expected)


@pytest.mark.parametrize("dtype", [F32, F16, "bfloat16"])
@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("FLOOR", [-38, 64, 2]),
        ("CEIL", [-37, 65, 3]),
        ("RINT", [-37, 64, 2]),
        ("ROUND", [-37, 65, 3]),
        ("TRUNC", [-37, 64, 2]),
    ],
)
def test_truncate(dtype, mode, expected):
    dtype = npusim.numerics.dtypes.as_dtype(dtype)
    source = np.array([-37.25, 64.5, 2.5, -0.0, INF], dtype)
    got = result(
        A5, lambda d, s: ac.Truncate(ac.RoundMode[f"CAST_{mode}"], d, s, 5), np.zeros(5, dtype), source
    )
    same_bits(got, [*expected, 0, INF])


def test_the_manuals_truncate():
    source = np.array([-37.063736, 64.17277, -33.448692], F32)
    same_bits(result(A5, lambda t: ac.Truncate(ac.RoundMode.CAST_FLOOR, t, t, 3), source), [-38, 64, -34])


def test_the_manuals_mull():
    a, b = (
        np.array([-2039520159, 95829766, -1522913829], I32),
        np.array([-1791575569, -291976917, -1973597151], I32),
    )
    low, high, *_ = results(A5, lambda *t: ac.Mull(*t, 3), np.zeros(3, I32), np.zeros(3, I32), a, b)
    assert (list(low), list(high)) == ([-1560359025, 212356098, 1219226939], [850752575, -6514620, 699800065])


def test_mull_of_unsigned():
    a, b = noise(70, U32), noise(70, U32, 1)
    low, high, *_ = results(A5, lambda *t: ac.Mull(*t, 70), np.zeros(70, U32), np.zeros(70, U32), a, b)
    assert [int(h) << 32 | int(lo) for lo, h in zip(low, high, strict=True)] == [
        int(x) * int(y) for x, y in zip(a, b, strict=True)
    ]


def test_ands_and_ors():
    a, zero = ramp(512, I16, 1), np.zeros(1, I16)
    same_bits(result(A5, lambda d, s, k: ac.Ands(d, s, k[0], 512), a, a, zero), 0 * a)
    first = ac.BinaryConfig(0)
    same_bits(
        result(A5, lambda d, s, k: ac.Ors(d, k[0], s, 128, 4, (1, 1, 8, 8), config=first), 0 * a, a, zero), a
    )
    same_bits(result(A5, lambda t: ac.Ors(t, 0x4001, t, 512), a), a | 0x4001)
    assert holes(A5, lambda t: ac.Ands(t, t, 0, 16), Holed(a[:16], 3)) == []
    assert holes(A5, lambda t: ac.Ands(t, t, 1, 16), Holed(a[:16], 3)) == [3]


def test_the_manuals_interleaves():
    a, b, empty = ramp(512, F16, 1), ramp(512, F16, 513), np.zeros(512, F16)
    low, high, *_ = results(A5, lambda *t: ac.Interleave(*t, 512), empty, empty, a, b)
    assert ([*low[:3], low[-1]], [*high[:3], high[-1]]) == ([1, 513, 2, 768], [257, 769, 258, 1024])
    odd, even, *_ = results(A5, lambda *t: ac.DeInterleave(*t, 512), empty, empty, a, b)
    assert (list(odd), list(even)) == (list(range(1, 1024, 2)), list(range(2, 1025, 2)))
    odd, even, _ = results(A5, lambda *t: ac.DeInterleave(*t, 512), empty[:256], empty[:256], a)
    assert (list(odd), list(even)) == (list(range(1, 512, 2)), list(range(2, 513, 2)))


def test_faults_of_interleave():
    operands = [ramp(8)] * 4
    assert verdict(A5, lambda *t: ac.Interleave(*t, 7), *operands) == "out-of-range"
    assert verdict(A5, lambda a, b, c, d: ac.Interleave(a, b, a, d, 8), *operands) == "overlap"
    assert holes(A5, lambda *t: ac.Interleave(*t, 8), *operands[:3], Holed(ramp(8), 1)) == [3]


def scatter(dst, src, offsets):
    ac.Scatter(dst, src, offsets, 0, src.GetSize())


def test_the_manuals_scatter():
    offsets = np.arange(254, -1, -2, dtype=U32)
    same_bits(result(A5, scatter, np.zeros(128, F16), ramp(128, F16), offsets), ramp(128, F16)[::-1])


def test_scatter_with_a_base_a_mask_and_a_stride():
    def body(dst, src, offsets):
        ac.Scatter(dst, src, offsets, 8, 2, 2, 1)

    got = result(A5, body, np.zeros(8, F32), ramp(16, F32, 1), ramp(66, U32) % 62 * 4)
    assert list(got) == [0, 0, 1, 2, 9, 10, 0, 0]


@pytest.mark.parametrize(
    ("last", "found"), [(28, []), (0, ["overlap"]), (30, ["misaligned"]), (32, ["out-of-bounds"])]
)
def test_faults_of_scatter(last, found):
    offsets = np.array([*range(0, 28, 4), last], U32)
    assert kinds(A5, scatter, np.zeros(8, F32), ramp(8), offsets) == found


def test_the_manuals_gatherb(soc):
    offsets, source = np.arange(224, -1, -32, dtype=U32), ramp(128, np.uint16)
    got = result(soc, lambda *t: ac.Gatherb(*t, 1, (1, 8)), 0 * source, source, offsets)
    same_bits(got, source.reshape(8, 16)[::-1])
    assert kinds(soc, lambda *t: ac.Gatherb(*t, 1, (1, 8)), 0 * source, source, offsets + 2) == ["misaligned"]
    assert kinds(soc, lambda d, s, o: ac.Gatherb(s, s, o, 1, (1, 8)), source, source, offsets) == ["overlap"]


def add_deq_relu(dst, a, b):
    ac.SetDeqScale(0.1)
    ac.AddDeqRelu(dst, a, b, 16)


def test_the_manuals_add_deq_relu(soc):
    a, b = np.zeros((2, 16), I32)
    a[:10], b[:10] = [70, 36, 43, 54, 28, 49, 27, 82, 95, -9], [19, 33, 34, 50, 42, 2, 97, 93, 99, 1]
    got = result(soc, add_deq_relu, np.zeros(16, F16), Holed(a), Holed(b))
    assert [f"{value:.1f}" for value in got[:10]] == [
        "8.9",
        "6.9",
        "7.7",
        "10.4",
        "7.0",
        "5.1",
        "12.4",
        "17.5",
        "19.4",
        "0.0",
    ]


@pytest.mark.parametrize(("soc", "first", "second"), [(A2, range(16), range(8)), (A5, [], [])])
def test_add_deq_relu_spoils_its_sources_on_the_910b(soc, first, second):
    operands = (ramp(16, I32), ramp(16, I32), np.zeros(16, F16))
    assert holes(soc, lambda a, b, dst: add_deq_relu(dst, a, b), *operands) == list(first)
    assert holes(soc, lambda b, a, dst: add_deq_relu(dst, a, b), *operands) == list(second)


def test_cast_dequant_of_the_boundary_values(soc):
    def body(dst, src):
        ac.SetDeqScale(1.0)
        ac.CastDeq(dst, src, 5)

    source = np.array([0, 65504, -65504, 2**31 - 1, -(2**31)], I32)
    same_bits(result(soc, body, np.zeros(5, F16), source), [0, 65504, -65504, INF, -INF])


@pytest.mark.parametrize("form", [(256,), (128, 2, (1, 1, 8, 8)), ([2**64 - 1] * 2, 2, (1, 1, 8, 8))])
def test_the_manuals_cast_dequant_fills_the_second_halves(soc, form):
    def body(dst, src, table):
        ac.SetDeqScale(table, ac.VdeqInfo([1.0] * 16, [0] * 16, [False] * 16))
        ac.CastDequant(dst, src, *form)

    source = np.resize(np.array([20, 53, 26, 12, 36, 6, 20, 93, 66, 30, 56, 99, 59, 92, 7, 37, 22], I16), 256)
    got = result(soc, body, np.zeros(512, U8), source, np.zeros(16, np.uint64))
    same_bits(got, np.pad(source.reshape(16, 16), ((0, 0), (16, 0))))


@pytest.mark.parametrize(
    ("scale", "offset", "signed"), [(0.3, -7, True), (1 / 3, 100, False), (-2.5, 255, True)]
)
def test_cast_dequant_against_fractions(soc, scale, offset, signed):
    def body(dst, src):
        ac.SetDeqScale(scale, offset, signed)
        ac.CastDequant(dst, src, 128, 1, (1, 1, 8, 8), isVecDeq=False, halfBlock=False)

    source = noise(128, I16) // 32
    kept = Fraction(float((np.float32(scale).view(U32) & np.uint32(0xFFFFE000)).view(F32)))
    low = -128 * signed
    expected = [min(max(min(max(round(int(x) * kept), -256), 255) + offset, low), low + 255) for x in source]
    got = result(soc, body, np.full(256, 9, I8 if signed else U8), source).reshape(8, 2, 16)
    assert (list(got[:, 0].ravel()), set(got[:, 1].ravel())) == (expected, {9})


def test_each_lane_of_a_block_has_its_own_scale(soc):
    def body(dst, src, table):
        ac.SetDeqScale(table, (list(range(16)), [-1] * 16, [True] * 16))
        ac.CastDequant(dst, src, 32)

    got = result(soc, body, np.full(256, 9, I8), np.full(32, 2, I16), np.zeros(16, np.uint64))
    assert list(got[16:32]) == list(got[48:64]) == list(range(-1, 31, 2))
    assert {got[0], got[255]} == ({0} if soc == A5 else {9})  # the 950's count form stores whole repeats


def test_cast_dequant_with_the_other_kind_of_scale(soc):
    def body(dst, src):
        ac.SetDeqScale(1.0, 0, True)
        ac.CastDequant(dst, src, 16)

    assert verdict(soc, body, np.zeros(256, I8), ramp(16, I16)) == "uninitialized"
