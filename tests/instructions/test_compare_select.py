"""Compare, Select and the compare mask register."""

import operator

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
    kinds,
    launch,
    noise,
    packed,
    ramp,
    result,
    same_bits,
    verdict,
)

import npusim
from npusim import ascendc as ac

CMP = ac.CMPMODE
SAME_BITS, WITH_SCALAR, TWO_TENSORS = ac.SELMODE
MEANINGS = {mode: getattr(operator, mode.name.lower()) for mode in CMP}
ROW = (1, 1, 1, 8, 8, 8)


def mask_bytes(size, value=0xA5):
    return np.full(size, value, np.uint8)


def few_values(size, dtype, seed):
    return np.random.default_rng(seed).integers(-2, 3, size).astype(dtype)


@pytest.mark.parametrize("mode", list(CMP))
@pytest.mark.parametrize(
    ("soc", "dtype"),
    [(A2, F16), (A2, F32), (A5, ml_dtypes.bfloat16), (A5, np.int8), (A5, np.uint32), (A5, np.int64)],
)
def test_compare_gives_one_bit_an_element(soc, dtype, mode):
    def body(dst, a, b):
        ac.Compare(dst, a, b, mode, 256)
        ac.Compares(dst[32], a, 1, mode, 256)

    a, b, meaning = few_values(256, dtype, 0), few_values(256, dtype, 1), MEANINGS[mode]
    expected = [*packed(meaning(a, b)), *packed(meaning(a, 1)), 0xA5]
    same_bits(result(soc, body, mask_bytes(65), a, b), expected)


def test_nan_is_unequal_on_one_chip_only(soc):
    after = result(
        soc, lambda d, s: ac.CompareScalar(d, s, 0, CMP.NE, 64), mask_bytes(8), np.full(64, np.nan, F32)
    )
    same_bits(after, [{A2: 0, A5: 255}[soc]] * 8)


def test_a_remainder_is_compared_on_one_chip_only(soc):
    run, (after, _) = launch(soc, lambda d, s: ac.Compares(d, s, 0, CMP.GE, 72), mask_bytes(32), ramp(128))
    assert [each.kind for each in run.findings] == [{A2: "suspicious", A5: "portability"}[soc]]
    same_bits(after[:9], [255] * 8 + [{A2: 0xA5, A5: 255}[soc]])


def test_compare_by_repeats_follows_source_strides_and_heeds_the_mask_on_one_chip_only(soc):
    a, b = noise(256), noise(8, seed=1)
    after = result(
        soc, lambda d, a, b: ac.Compare(d, a, b, CMP.LT, 20, 2, (1, 1, 0, 8, 16, 0)), mask_bytes(16), a, b
    )
    truth = a.reshape(2, 128)[:, :64] < np.tile(b, 8)
    same_bits(after, packed(truth & (np.arange(64) < {A2: 64, A5: 20}[soc])))


def test_compare_in_place(soc):
    data = noise(256)
    after = result(soc, lambda s: ac.Compares(s.ReinterpretCast(np.uint8), s, 0, CMP.GT, 256), data)
    same_bits(after.view(np.uint8)[:32], packed(data > 0))


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("count", [5, 300])
@pytest.mark.parametrize("mode", list(ac.SELMODE))
def test_select(soc, dtype, count, mode):
    def body(dst, bits, a, b):
        ac.Select(dst, bits, a, -0.0 if mode == WITH_SCALAR else b, mode, count)

    a, b, truth = noise(count, dtype), noise(count, dtype, 1), noise(512, seed=2) > 0
    used = np.resize(truth[: 256 // dtype.itemsize] if mode == SAME_BITS else truth, count)
    expected = np.where(used, a, -0.0 if mode == WITH_SCALAR else b)
    same_bits(result(soc, body, np.ones(count + 1, dtype), packed(truth), a, b), [*expected, 1])


@pytest.mark.parametrize("dtype", [np.int8, ml_dtypes.bfloat16, np.uint64])
def test_select_on_other_types_and_with_a_wider_mask_type(dtype):
    a, b, truth = noise(300, dtype), noise(300, dtype, 1), noise(320, seed=2) > 0
    bits = packed(truth).view(np.uint32)
    after = result(A5, lambda a, bits, b: ac.Select(a, bits, a, b, TWO_TENSORS, 300), a, bits, b)
    same_bits(after, np.where(truth[:300], a, b))


def test_the_register_carries_a_comparison_to_select_and_to_memory(soc):
    def body(dst, bits, a, b):
        ac.Compare(a, b, CMP.GT, 64, ROW)
        ac.GetCmpMask(bits)
        ac.Select(F32, SAME_BITS, dst, a, b, 1, ROW)

    a, b = noise(64), noise(64, seed=1)
    run, (dst, bits, *_) = launch(soc, body, ramp(64), mask_bytes(16), a, b)
    assert not run.findings
    same_bits(dst, np.maximum(a, b))
    same_bits(bits[:8], packed(a > b))


def test_the_register_holds_a_scalar_or_the_address_of_the_bits(soc):
    def body(dst, bits, a, b, scalar, address):
        ac.SetVectorMask(F32, 64)
        ac.SetCmpMask(scalar)
        ac.Select(dst, bits, a, 2, ROW)
        ac.Duplicate(address, bits.GetPhyAddr(), 8)
        ac.SetCmpMask(address)
        ac.Select(TWO_TENSORS, dst[128], a, b, 2, ac.BinaryRepeatParams())

    a, b, truth = noise(128), noise(128, seed=1), noise(128, seed=2) > 0
    after = result(soc, body, ramp(256), packed(truth), a, b, ramp(8, first=7), Undefined(8, np.uint32))
    same_bits(after, [*np.where(truth, a, 7), *np.where(truth, a, b)])


@pytest.mark.parametrize(
    ("compare", "select", "scalar_first"),
    [
        (lambda a, one: (1, a), {}, True),
        (lambda a, one: (a, one[1]), {"config": ac.BinaryConfig(1)}, False),
        (lambda a, one: (one[1], a), {"config": ac.BinaryConfig(0)}, True),
    ],
)
def test_a_scalar_may_come_first_or_lie_in_a_tensor_on_one_chip(compare, select, scalar_first):
    def body(dst, bits, a, one):
        ac.Compares(bits, *compare(a, one), CMP.LT, 64, **select)
        ac.Select(dst, bits, *compare(a, one), WITH_SCALAR, 64, **select)

    operands = (ramp(64), mask_bytes(8), noise(64), ramp(8))
    dst, bits, *_ = launch(A5, body, *operands)[1]
    same_bits(dst, np.minimum(operands[2], 1))
    same_bits(bits, packed(operands[2] > 1 if scalar_first else operands[2] < 1))
    assert (verdict(A5, body, *operands), verdict(A2, body, *operands)) == ("", "unsupported")


@pytest.mark.parametrize("dry", [False, True])
class TestUndefinedBytes:
    def test_a_mask_is_tracked_per_bit(self, soc, dry):
        def body(dst, bits, a):
            ac.Compares(bits, a, 9, CMP.LT, 64)
            ac.Select(dst, bits, dst, 0, WITH_SCALAR, 64)

        assert holes(soc, body, ramp(64), Undefined(8, np.uint8), Holed(ramp(64), 3, 42), dry=dry) == [3, 42]

    def test_so_is_the_register(self, soc, dry):
        def body(dst, a):
            ac.Compare(a, dst, CMP.LT, 64, ROW)
            ac.Select(SAME_BITS, dst, dst, dst, 1, ROW)

        assert holes(soc, body, ramp(64), Holed(ramp(64), 3, 42), dry=dry) == [3, 42]

    def test_bits_keep_their_state_through_and_and_not(self, soc, dry):
        def body(dst, bits, a):
            ac.Compares(bits.ReinterpretCast(np.uint8), a, 9, CMP.LT, 64)
            ac.Not(bits, bits, 4)
            ac.And(bits, bits, bits, 4)
            ac.Select(dst, bits, dst, 0, WITH_SCALAR, 64)

        assert holes(soc, body, ramp(64), Undefined(4, np.uint16), Holed(ramp(64), 42), dry=dry) == [42]

    def test_a_tail_rounded_up_for_compare_is_harmless(self, soc, dry):
        def body(dst, bits, a):
            ac.Duplicate(a, 1, 13)
            ac.Compares(bits, a, 0, CMP.GT, 64)
            ac.Select(dst, bits, a, 0, WITH_SCALAR, 13)

        assert holes(soc, body, ramp(64), Undefined(8, np.uint8), Undefined(64, F32), dry=dry) == []

    def test_select_takes_the_state_of_the_chosen_source_only(self, soc, dry):
        def body(dst, bits, a, b):
            ac.Select(dst, bits, a, b, TWO_TENSORS, 8)

        operands = (ramp(8), mask_bytes(1, 0x0F), Holed(ramp(8), 0, 4, 7), Holed(ramp(8), 1, 5, 7))
        assert holes(soc, body, *operands, dry=dry) == ([7] if dry else [0, 5, 7])

    def test_an_undefined_scalar_spoils_only_where_it_is_chosen(self, soc, dry):
        def body(dst, bits, junk):
            ac.Select(dst, bits, dst, junk.GetValue(0), WITH_SCALAR, 8)

        operands = (ramp(8), mask_bytes(1, 0x3F), Undefined(8, F32))
        assert holes(soc, body, *operands, dry=dry) == ([] if dry else [6, 7])

    def test_an_undefined_scalar_spoils_every_bit(self, dry):
        def body(bits, a, junk):
            ac.Compares(bits, a, junk, CMP.EQ, 64)

        assert holes(A5, body, mask_bytes(32), ramp(64), Undefined(8, F32), dry=dry) == list(range(8))

    def test_the_register_starts_undefined(self, soc, dry):
        assert holes(soc, ac.GetCmpMask, mask_bytes(32), dry=dry) == list(range(16))

    def test_select_overwrites_the_register_on_one_chip(self, soc, dry):
        def body(bits, data):
            ac.SetCmpMask(bits)
            ac.Select(data, bits, data, 0, WITH_SCALAR, 8)
            ac.GetCmpMask(bits)

        assert len(holes(soc, body, mask_bytes(32), ramp(8), dry=dry)) == {A2: 16, A5: 0}[soc]


def test_bits_that_compare_left_out_are_found_in_the_output():
    def body(count):
        def select(dst, bits, a):
            ac.Compares(bits, a, 0, CMP.GT, count)
            ac.Select(dst, bits, a, 0, WITH_SCALAR, 100)

        return select

    operands = (ramp(100), Undefined(16, np.uint8), ramp(128))
    assert verdict(A2, body(100), *operands) == "suspicious uninitialized"
    assert verdict(A2, body(128), *operands) == ""


def test_select_overwrites_data_in_the_last_8_kib_of_ub(soc):
    def body(address):
        def select(dst, bits):
            high = ac.LocalTensor(F32, ac.TPosition.VECCALC, address, 8)
            ac.Duplicate(high, 1, 8)
            ac.Select(dst, bits, dst, 0, WITH_SCALAR, 8)
            ac.Add(dst, dst, high, 8)

        return select

    operands, scratch = (ramp(8), mask_bytes(1)), 184 * 1024
    assert verdict(soc, body(scratch), *operands) == {A2: "uninitialized", A5: ""}[soc]
    assert verdict(soc, body(scratch - 32), *operands) == ""
    with pytest.raises(npusim.KernelFault, match=f"Select .which uses UB from byte {scratch}"):
        launch(A2, body(scratch), *operands)


def test_integers_are_only_tested_for_equality_on_one_chip(soc):
    def found(mode):
        return kinds(soc, lambda d, s: ac.Compare(d, s, s, mode, 64), mask_bytes(8), ramp(64, np.int32))

    assert (found(CMP.EQ), found(CMP.LT)) == ([], {A2: ["unsupported"], A5: []}[soc])


@pytest.mark.parametrize(
    ("expected", "bug", "correct"),
    [
        (
            "out-of-bounds",
            lambda s, m: ac.Compare(m, s, s, CMP.EQ, 320),
            lambda s, m: ac.Compare(m, s, s, CMP.EQ, 256),
        ),
        (
            "out-of-bounds",
            lambda s, m: ac.Select(s, m, s, 0, WITH_SCALAR, 257),
            lambda s, m: ac.Select(s, m, s, 0, WITH_SCALAR, 256),
        ),
        (
            "out-of-bounds",
            lambda s, m: ac.Select(s, m, s, s, TWO_TENSORS, 320),
            lambda s, m: ac.Select(s, m, s, s, SAME_BITS, 320),
        ),
        (
            "misaligned",
            lambda s, m: ac.Compares(m[8], s, 0, CMP.EQ, 64),
            lambda s, m: ac.Compares(m, s[8], 0, CMP.EQ, 64),
        ),
        (
            "misaligned",
            lambda s, m: ac.Select(s, m[8], s, 0, WITH_SCALAR, 8),
            lambda s, m: ac.Select(s[8], m, s, 0, WITH_SCALAR, 8),
        ),
        ("misaligned", lambda s, m: ac.SetCmpMask(m[8]), lambda s, m: ac.SetCmpMask(m[16])),
        (
            "overlap",
            lambda s, m: ac.Select(s[8], m, s, 0, WITH_SCALAR, 64),
            lambda s, m: ac.Select(s[64], m, s, 0, WITH_SCALAR, 64),
        ),
        (
            "overlap",
            lambda s, m: ac.Select(s, s.ReinterpretCast(np.uint8), s, 0, WITH_SCALAR, 65),
            lambda s, m: ac.Select(s, s.ReinterpretCast(np.uint8), s, 0, WITH_SCALAR, 64),
        ),
        (
            "overlap",
            lambda s, m: ac.Compares(s[64].ReinterpretCast(np.uint8), s, 0, CMP.EQ, 128),
            lambda s, m: ac.Compares(s[64].ReinterpretCast(np.uint8), s, 0, CMP.EQ, 64),
        ),
        (
            "unsupported",
            lambda s, m: ac.Select(s, m, s, 0, TWO_TENSORS, 8),
            lambda s, m: ac.Select(s, m, s, 0, WITH_SCALAR, 8),
        ),
        (
            "unsupported",
            lambda s, m: ac.Select(s, m, s, s, WITH_SCALAR, 8),
            lambda s, m: ac.Select(s, m, s, s, TWO_TENSORS, 8),
        ),
        (
            "unsupported",
            lambda s, m: ac.Compare(m, s, s.ReinterpretCast(F16), CMP.EQ, 64),
            lambda s, m: ac.Compare(m, s, s, CMP.EQ, 64),
        ),
        (
            "portability",
            lambda s, m: ac.Compares(m, s, 0, CMP.EQ, 0),
            lambda s, m: ac.Compares(m, s, 0, CMP.EQ, 64),
        ),
    ],
)
def test_checks(soc, expected, bug, correct):
    operands = (ramp(320), mask_bytes(32))
    assert verdict(soc, bug, *operands, read_back=False) == expected
    assert verdict(soc, correct, *operands, read_back=False) == ""


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s, m: ac.Compare(m, s, s, 64, 64), "takes a CMPMODE"),
        (lambda s, m: ac.Compare(m, s, 0.5, CMP.LT, 64), "must be a LocalTensor"),
        (lambda s, m: ac.Select(s, m, s, s, 2, 64), "takes a SELMODE"),
        (lambda s, m: ac.Select(s, None, s, s, TWO_TENSORS, 64), "selMask must be a LocalTensor"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        launch(A2, call, ramp(64), mask_bytes(32))
