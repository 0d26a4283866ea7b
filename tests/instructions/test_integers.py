import ctypes
import itertools
import json
import math
import operator
import pickle
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from npusim.ascendc.types.integers import (
    WideIndex,
    int8_t,
    int16_t,
    int32_t,
    int64_t,
    uint8_t,
    uint16_t,
    uint32_t,
    uint64_t,
)
from npusim.findings.log import KernelFault
from npusim.machine import context
from npusim.machine.memory.unknown import Unknown

TYPES = [int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t]
EXACT = {
    operator.add: operator.add,
    operator.sub: operator.sub,
    operator.mul: operator.mul,
    operator.truediv: lambda a, b: math.trunc(Fraction(a, b)),
    operator.floordiv: lambda a, b: math.trunc(Fraction(a, b)),
    operator.mod: lambda a, b: a - b * math.trunc(Fraction(a, b)),
}


@pytest.fixture
def reports(monkeypatch):
    """Collects the messages and lets the arithmetic go on."""
    seen = []
    monkeypatch.setattr(context, "report", lambda kind, message: seen.append(f"{kind}: {message}"))
    return seen


def in_c(ctype, value):
    return getattr(ctypes, f"c_{ctype.__name__[:-2]}")(value).value


def common(a, b):
    return next((ctype for ctype in (uint64_t, int64_t, uint32_t) if ctype in (a, b)), int32_t)


def edges(ctype):
    return {v for v in (ctype.min, -7, -1, 0, 1, 2, 7, ctype.max // 2 + 1, ctype.max) if v >= ctype.min}


def pairs():
    for left, right in itertools.product(TYPES, repeat=2):
        for a, b in itertools.product(edges(left), edges(right)):
            yield left(a), right(b), common(left, right)


def same(a, b):
    return type(a) is type(b) and a == b


@pytest.mark.parametrize("op", EXACT, ids=lambda op: op.__name__)
def test_arithmetic_gives_the_bits_of_c_and_reports_exactly_the_wrong_ones(op, reports):
    for a, b, ctype in pairs():
        if b == 0 and op not in (operator.add, operator.sub, operator.mul):
            continue
        reports.clear()
        device = in_c(ctype, EXACT[op](in_c(ctype, a), in_c(ctype, b)))
        assert same(op(a, b), ctype(device))
        assert len(reports) == (device != EXACT[op](int(a), int(b)))


@pytest.mark.parametrize("op", [operator.and_, operator.or_, operator.xor])
def test_bit_operations_are_silent(op, reports):
    assert all(same(op(a, b), ctype(in_c(ctype, op(int(a), int(b))))) for a, b, ctype in pairs())
    assert not reports


@pytest.mark.parametrize("op", [operator.lt, operator.le, operator.gt, operator.ge])
def test_ordering_converts_as_c_does(op, reports):
    for a, b, ctype in pairs():
        reports.clear()
        device = op(in_c(ctype, a), in_c(ctype, b))
        assert (op(a, b), len(reports)) == (device, device != op(int(a), int(b)))


def test_shifts(reports):
    assert same(uint32_t(0x80000001) << 1, uint32_t(2))
    assert same(uint8_t(255) << uint64_t(4), int32_t(4080))
    assert same(int32_t(-8) >> 1, int32_t(-4))
    assert same(uint64_t(1) << 63, uint64_t(2**63))
    assert same(~uint32_t(31), uint32_t(0xFFFFFFE0))
    assert not reports
    1 << uint32_t(40)
    assert "1 << 40 is undefined" in reports[0]


def test_a_python_int_is_a_literal(reports):
    assert same(uint8_t(200) + 100, int32_t(300))
    assert same(10 - uint32_t(3), uint32_t(7))
    assert same(uint32_t(10) + -3, uint32_t(7))
    assert same(uint32_t(4) * 2**32, int64_t(2**34))
    assert same(uint32_t(100) & ~31, uint32_t(96))
    assert same(-7 / int32_t(2), int32_t(-3))
    assert same(uint64_t(2) * 10**30, 2 * 10**30)
    assert divmod(int32_t(-7), 2) == divmod(-7, int32_t(2)) == (-3, -1)
    assert uint32_t(0) > -1
    assert not reports


def test_compound_assignment_keeps_the_type(reports):
    n = uint8_t(254)
    n += 1
    n <<= 1
    assert same(n, uint8_t(254)) and not reports
    n += 2
    assert same(n, uint8_t(0)) and len(reports) == 1


def test_conversions(reports):
    assert same(int32_t(-2.9), int32_t(-2))
    assert same(uint16_t(np.float16(7.5)), uint16_t(7))
    assert same(uint64_t.wrap(-1), uint64_t(2**64 - 1))
    assert not reports
    assert [uint16_t(65536), -uint32_t(1), abs(int32_t(-(2**31))), int8_t(math.inf)] == [
        0,
        2**32 - 1,
        -(2**31),
        127,
    ]
    assert len(reports) == 4
    assert (
        "integer-overflow: the value is 65536, but uint16_t holds 0 to 65535, so the device gets 0"
        in reports[0]
    )
    with pytest.raises(TypeError):
        int32_t("3")


def test_numpy_and_floats(reports):
    n = uint32_t(3)
    for mixed in (np.int16(2) * n, n * np.int16(2)):
        assert same(mixed, uint32_t(6))
    assert same(np.int64(7) / n, int64_t(2))
    assert same(np.float32(1.5) * n, np.float32(4.5)) and same(n / np.float16(2), np.float16(1.5))
    assert n * ml_dtypes.bfloat16(0.5) == ml_dtypes.bfloat16(0.5) * n == 1.5
    assert same(n / 2.0, 1.5) and same(1.5 / n, 0.5)
    assert np.int32(3) == n and np.int32(2) != n and np.float32(2) < n
    array = alias = np.arange(4)
    array += n
    assert alias.tolist() == [3, 4, 5, 6] and (n * array).tolist() == [9, 12, 15, 18]
    assert [0] * n == n * [0] == [0, 0, 0]
    assert np.dtype(uint32_t) == np.uint32
    assert not reports


def test_they_travel_as_ints():
    n = uint16_t(5)
    assert same(pickle.loads(pickle.dumps(n)), n)
    assert (json.dumps(n), f"{n}", f"{n:03}", repr(n)) == ("5", "5", "005", "uint16_t(5)")
    assert {5: "five"}[n] == "five"


def test_a_wrap_is_a_fault_at_the_callers_line():
    assert uint32_t(65535) * 65536 == 2**32 - 65536
    with pytest.raises(KernelFault, match="65536 \\* 65536 is 4294967296") as caught:
        uint32_t(65536) * 65536
    assert (caught.value.finding.kind, caught.value.finding.file) == ("integer-overflow", __file__)


def test_an_unknown_value_stays_unknown():
    assert isinstance(uint32_t(Unknown()), Unknown)
    assert isinstance(uint32_t(2) * Unknown(), Unknown)
    assert isinstance(uint32_t(2) < Unknown(), Unknown)


def test_a_block_index_is_wide_beside_a_c_integer_and_plain_otherwise():
    index = WideIndex(40)
    assert same(index * uint32_t(2**31), int64_t(40 * 2**31))
    assert same(uint32_t(3) - index, int64_t(-37))
    assert same(-(-index // 7), 6) and same(index / 16, 2.5) and same(index * 0.5, 20.0)
