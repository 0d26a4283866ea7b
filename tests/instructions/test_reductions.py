"""Reductions of a tensor, a repeat, a block and a pair."""

from functools import reduce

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
    noise,
    ramp,
    result,
    results,
    same_bits,
    verdict,
)
from twins.rounding import add, numbers, tree_sum

import npusim
from npusim import ascendc as ac
from npusim.ascendc.vector import reduce as reduce_module

KEPT = 99
ORDER = ac.ReduceOrder


def kept(size, dtype=F32):
    return np.full(size, KEPT, dtype)


def chunks(values, size):
    return [values[i : i + size] for i in range(0, len(values), size)]


def counted_sum(soc, values, dtype):
    """The order of additions that each chip's count form has."""

    def plus(a, b):
        return add(a, b, dtype)

    def lanewise(a, b):
        return list(map(plus, a, b)) + a[len(b) :]

    repeats = chunks(values, 256 // dtype.itemsize)
    if soc == A2:
        return reduce(plus, [tree_sum(repeat, dtype) for repeat in repeats])
    if len(repeats) == 4:
        return tree_sum(lanewise(lanewise(*repeats[:2]), lanewise(*repeats[2:])), dtype)
    return tree_sum(reduce(lanewise, repeats) if len(repeats) < 4 else values, dtype)


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("repeats", [0.02, 1, 1.5, 2.3, 3.7, 4, 4.1, 11.4])
def test_reduce_sum_adds_in_the_chips_order(soc, dtype, repeats):
    src = noise(int(repeats * 256 / dtype.itemsize), dtype)
    after = result(soc, lambda *t: ac.ReduceSum(*t, src.size), kept(2, dtype), src, Undefined(16, dtype))
    same_bits(after, [counted_sum(soc, numbers(src), dtype), KEPT])


def test_reduce_sum_by_repeats_is_a_tree_of_trees_and_passes_255_repeats(soc):
    src = noise(300 * 16, F16)
    after = result(soc, lambda *t: ac.ReduceSum(*t, 11, 300, 1), kept(1, F16), src, Undefined(300, F16))
    same_bits(after, tree_sum([tree_sum(row[:11], F16) for row in chunks(numbers(src), 16)], F16))


def test_reduce_sum_of_integers_is_exact():
    src = ramp(100, np.int64, 2**55)
    assert result(A5, lambda d, s: ac.ReduceSum(d, s, s, 100), kept(1, np.int64), src) == 100 * 2**55 + 4950


@pytest.mark.parametrize("count", [24, ac.uint32_t(24), np.int64(24)])
def test_a_sum_in_a_loop_is_decoded_once_and_sees_new_data(soc, count, monkeypatch):
    decodes, decode = [], reduce_module._decode_sum
    monkeypatch.setattr(reduce_module, "_decode_sum", lambda *given: decodes.append(1) or decode(*given))

    def body(totals, total, row):
        decodes.clear()
        for i in range(4):
            ac.Duplicate(row, i, 24)
            ac.ReduceSum(total, row, row, count)
            totals.SetValue(i, total.GetValue(0))
            totals.SetValue(4 + i, ac.GetAccVal(F32))

    same_bits(result(soc, body, kept(8), kept(8), kept(24)), [0, 24, 48, 72] * 2)
    assert len(decodes) == (1 if npusim.Options().caches else 4)


def test_reduce_sum_takes_its_count_from_the_mask_register_only_where_the_chip_does(soc):
    def body(dst, src):
        ac.SetMaskCount()
        for i, count in enumerate((100, 70)):
            ac.SetVectorMask(F32, ac.MaskMode.COUNTER, count)
            ac.ReduceSum(dst, src, src, 1, isSetMask=False)
            dst.SetValue(i + 1, dst.GetValue(0))
        ac.SetMaskNorm()

    same_bits(result(soc, body, kept(3), np.ones(128, F32))[1:], {A2: [100, 70], A5: [1, 1]}[soc])


def test_reduce_sum_orders_the_scalar_pipe_itself_and_whole_reduce_does_not(soc):
    def read_after(instruction):
        def body(dst, src):
            instruction(dst, src)
            dst.GetValue(0)

        return verdict(soc, body, kept(8), ramp(64), auto_sync=False)

    assert read_after(lambda d, s: ac.ReduceSum(d, s, s, 64)) == ""
    assert read_after(lambda d, s: ac.WholeReduceSum(d, s, 64, 1, 1, 1, 8)) == "race"


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("count", [1, 50, 128, 1000, 9000])
@pytest.mark.parametrize(("instruction", "find"), [(ac.ReduceMax, np.argmax), (ac.ReduceMin, np.argmin)])
def test_an_extreme_and_its_first_index(soc, dtype, count, instruction, find):
    src = noise(count, dtype).round(1)  # many ties
    tmp = Undefined(512, dtype)
    indexed = result(soc, lambda *t: instruction(*t, count, True), kept(3, dtype), src, tmp)
    assert (indexed[0], indexed.view(f"u{dtype.itemsize}")[1], indexed[2]) == (
        src[find(src)],
        find(src),
        KEPT,
    )
    same_bits(
        result(soc, lambda *t: instruction(*t, count), kept(2, dtype), src, tmp), [src[find(src)], KEPT]
    )


def test_an_extreme_by_repeats_skips_masked_lanes(soc):
    src = ramp(192)
    after = result(
        soc, lambda *t: ac.ReduceMax(*t, [0b1010, 0], 3, 8, True), kept(2), src, Undefined(32, F32)
    )
    assert (after[0], after.view(np.uint32)[1]) == (131, 131)


@pytest.mark.parametrize(
    ("values", "largest", "smallest"),
    [([1, np.nan, 3], np.nan, np.nan), ([-0.0, 0.0, -0.0], 0.0, -0.0), ([-np.inf] * 3, -np.inf, -np.inf)],
)
@pytest.mark.parametrize("dtype", [F16, F32])
def test_extremes_of_special_values(soc, values, largest, smallest, dtype):
    def body(dst, src, tmp):
        ac.ReduceMax(dst, src, tmp, 3)
        ac.ReduceMin(dst[1], src, tmp, 3)

    same_bits(
        result(soc, body, kept(2, dtype), np.array(values, dtype), Undefined(8, dtype)), [largest, smallest]
    )


@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64])
def test_extremes_of_integers(dtype):
    def body(dst, src):
        ac.ReduceMax(dst, src, src, 300)
        ac.ReduceMin(dst[1], src, src, 300)

    src = noise(300, dtype)
    same_bits(result(A5, body, kept(2, dtype), src), [src.max(), src.min()])


def test_an_extreme_saturates(soc):
    operands = (kept(1, F16), np.array([1, np.inf], F16), Undefined(16, F16))
    assert result(soc, lambda *t: ac.ReduceMax(*t, 2), *operands, saturate=True) == 65504


def test_the_lowest_integer_can_be_the_largest():
    src = np.full(64, np.iinfo(np.int64).min)
    same_bits(result(A5, lambda d, s: ac.ReduceMax(d, s, s, 5, True), kept(2, np.int64), src), [src[0], 0])


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("order", list(ORDER))
def test_whole_reduce_lays_out_values_and_indices(soc, dtype, order):
    lanes, unsigned = 256 // dtype.itemsize, f"u{dtype.itemsize}"
    src = noise(3 * lanes, dtype)
    rows = src.reshape(3, lanes)[:, :40]
    after = result(soc, lambda d, s: ac.WholeReduceMin(d, s, 40, 3, 2, 1, 8, order), kept(16, dtype), src)
    expected = kept(16, dtype)
    if order == ORDER.ORDER_ONLY_VALUE:
        expected[:6:2] = rows.min(axis=1)
    elif order == ORDER.ORDER_ONLY_INDEX:
        expected.view(np.uint32)[:6:2] = rows.argmin(axis=1)
    else:
        value = int(order == ORDER.ORDER_INDEX_VALUE)
        expected[value:12:4] = rows.min(axis=1)
        expected.view(unsigned)[1 - value : 12 : 4] = rows.argmin(axis=1)
    same_bits(after, expected)


def test_whole_reduce_widens_16_bit_integers():
    src = np.full(128, 30000, np.int16)
    assert (
        result(A5, lambda d, s: ac.WholeReduceSum(d, s, 128, 1, 1, 1, 8), kept(1, np.int32), src) == 3840000
    )
    assert verdict(A5, lambda d, s: ac.WholeReduceSum(d, s, 128, 1, 1, 1, 8), src, src) == "unsupported"


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize(
    ("instruction", "block", "meaning", "empty"),
    [
        (ac.BlockReduceSum, True, tree_sum, 0),
        (ac.BlockReduceMax, True, lambda values, _: max(values), -np.inf),
        (ac.BlockReduceMin, True, lambda values, _: min(values), np.inf),
        (ac.PairReduceSum, False, tree_sum, 0),
    ],
)
def test_groups_and_what_a_masked_group_gets(soc, dtype, instruction, block, meaning, empty):
    lanes, width = 256 // dtype.itemsize, 32 // dtype.itemsize if block else 2
    src, groups, expected = noise(2 * lanes, dtype), lanes // width, []
    for repeat in chunks(numbers(src), lanes):
        active = [meaning(group, dtype) for group in chunks(repeat[:35], width)]
        expected += active + [{A2: KEPT, A5: empty}[soc]] * (groups - len(active)) + [KEPT] * groups
    same_bits(
        result(soc, lambda d, s: instruction(d, s, 2, 35, 2, 1, 8), kept(4 * groups, dtype), src), expected
    )


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        (
            lambda d, s: ac.ReduceRepeat(ac.ReduceType.MAX, d, s, 50, 2, 1, 1, 8),
            lambda d, s: ac.WholeReduceMax(d, s, 50, 2, 1, 1, 8),
        ),
        (
            lambda d, s: ac.ReduceDataBlock(ac.ReduceType.MIN, d, s, 50, 2, 1, 1, 8),
            lambda d, s: ac.BlockReduceMin(d, s, 2, 50, 1, 1, 8),
        ),
        (
            lambda d, s: ac.ReducePairElem(ac.ReduceType.SUM, d, s, 50, 2, 1, 1, 8),
            lambda d, s: ac.PairReduceSum(d, s, 2, 50, 1, 1, 8),
        ),
        (
            lambda d, s: ac.WholeReduceSum(d, s, 50, 2, 3, 1, 8),
            lambda d, s: ac.RepeatReduceSum(d, s, 2, 50, 0, 1, 3, 8),
        ),
    ],
)
def test_newer_and_older_names_agree(newer, older):
    same_bits(result(A2, newer, kept(64), noise(128)), result(A2, older, kept(64), noise(128)))


def test_reductions_work_in_place(soc):
    def body(data):
        ac.BlockReduceSum(data, data, 8, 64, 1, 1, 8)
        ac.WholeReduceSum(data, data, 64, 1, 1, 1, 8)

    assert result(soc, body, ramp(512))[0] == 511 * 256


def test_dst_and_scratch_may_both_be_the_source(soc):
    for instruction, expected in ((ac.ReduceSum, 999 * 500), (ac.ReduceMax, 999)):

        def body(dst, data, instruction=instruction):
            instruction(data, data, data, 1000)
            dst.SetValue(0, data.GetValue(0))

        assert results(soc, body, kept(1), Holed(ramp(1000)))[0] == expected


@pytest.mark.parametrize("dry", [False, True])
class TestUndefinedBytes:
    @pytest.mark.parametrize("instruction", [ac.ReduceSum, ac.ReduceMax])
    def test_a_total_is_undefined_if_an_element_that_it_counts_is(self, soc, dry, instruction):
        operands = (kept(8), Holed(ramp(128), 100), Undefined(8, F32))
        assert holes(soc, lambda *t: instruction(*t, 101), *operands, dry=dry) == [0]
        assert holes(soc, lambda *t: instruction(*t, 100), *operands, dry=dry) == []

    def test_only_the_group_with_the_hole_is_spoilt(self, soc, dry):
        operands = (kept(64), Holed(ramp(128), 75))
        assert holes(soc, lambda d, s: ac.WholeReduceMax(d, s, 64, 2, 1, 1, 8), *operands, dry=dry) == [2, 3]
        assert holes(soc, lambda d, s: ac.BlockReduceSum(d, s, 2, 64, 1, 1, 8), *operands, dry=dry) == [9]
        assert holes(soc, lambda d, s: ac.PairReduceSum(d, s, 2, 64, 1, 1, 8), *operands, dry=dry) == [37]
        assert holes(soc, lambda d, s: ac.WholeReduceSum(d, s, 11, 2, 1, 1, 8), *operands, dry=dry) == []

    def test_scratch_is_undefined_as_far_as_the_chip_uses_it(self, soc, dry):
        operands = (kept(32), kept(8), ramp(320))
        assert (
            len(holes(soc, lambda t, d, s: ac.ReduceSum(d, s, t, 320), *operands, dry=dry))
            == {A2: 0, A5: 5}[soc]
        )
        assert (
            len(holes(soc, lambda t, d, s: ac.ReduceMax(d, s, t, 320), *operands, dry=dry))
            == {A2: 10, A5: 0}[soc]
        )

    def test_the_accumulator_is_undefined_until_a_sum_sets_it(self, soc, dry):
        assert holes(soc, lambda d: d.SetValue(3, ac.GetAccVal(F32)), kept(8), dry=dry) == [3]


@pytest.mark.parametrize(
    ("soc", "expected", "bug", "correct"),
    [
        (
            A2,
            "out-of-bounds",
            lambda d, s, t: ac.ReduceSum(d, s, t, 1025),
            lambda d, s, t: ac.ReduceSum(d, s, t, 1024),
        ),
        (
            A2,
            "out-of-bounds",
            lambda d, s, t: ac.ReduceMax(d, s, t, 320),
            lambda d, s, t: ac.ReduceMax(d, s, t, 256),
        ),
        (
            A2,
            "out-of-bounds",
            lambda d, s, t: ac.ReduceSum(d, s, t, 64, 9, 8),
            lambda d, s, t: ac.ReduceSum(d, s, t, 64, 8, 8),
        ),
        (
            A5,
            "out-of-bounds",
            lambda d, s, t: ac.ReduceSum(d, s, t, 513),
            lambda d, s, t: ac.ReduceSum(d, s, t, 512),
        ),
        (
            A2,
            "out-of-bounds",
            lambda d, s, t: ac.ReduceMin(d[64], s, t, 65, True),
            lambda d, s, t: ac.ReduceMin(d[63], s, t, 65),
        ),
        (
            A2,
            "misaligned",
            lambda d, s, t: ac.ReduceSum(d, s[1], t, 8),
            lambda d, s, t: ac.ReduceSum(d[1], s[8], t, 8),
        ),
        (
            A2,
            "misaligned",
            lambda d, s, t: ac.WholeReduceMax(d[1], s, 64, 1, 1, 1, 8),
            lambda d, s, t: ac.WholeReduceMax(d[2], s, 64, 1, 1, 1, 8),
        ),
        (
            A2,
            "misaligned",
            lambda d, s, t: ac.BlockReduceSum(d[4], s, 1, 64, 1, 1, 8),
            lambda d, s, t: ac.BlockReduceSum(d[8], s, 1, 64, 1, 1, 8),
        ),
        (
            A2,
            "overlap",
            lambda d, s, t: ac.WholeReduceSum(s[64], s, 64, 2, 1, 1, 8),
            lambda d, s, t: ac.WholeReduceSum(s, s, 64, 2, 1, 1, 8),
        ),
        (
            A2,
            "out-of-range",
            lambda d, s, t: ac.WholeReduceSum(d, s, 8, 257, 0, 1, 0),
            lambda d, s, t: ac.WholeReduceSum(d, s, 8, 255, 0, 1, 0),
        ),
        (
            A2,
            "out-of-range",
            lambda d, s, t: ac.ReduceSum(d, s, t, 8, -1, 8),
            lambda d, s, t: ac.ReduceSum(d, s, t, 8, 1, 8),
        ),
        (
            A5,
            "portability",
            lambda d, s, t: ac.ReduceSum(d, s, t, 0),
            lambda d, s, t: ac.ReduceSum(d, s, t, 1),
        ),
        (
            A2,
            "unsupported",
            lambda d, s, t: ac.ReduceSum(d.ReinterpretCast(F16), s, t, 8),
            lambda d, s, t: ac.ReduceSum(d, s, t, 8),
        ),
        (
            A2,
            "unsupported",
            lambda d, s, t: ac.ReducePairElem(ac.ReduceType.MAX, d, s, 64, 1, 1, 1, 8),
            lambda d, s, t: ac.ReducePairElem(ac.ReduceType.SUM, d, s, 64, 1, 1, 1, 8),
        ),
    ],
)
def test_checks(soc, expected, bug, correct):
    operands = (kept(64), ramp(1024), Undefined(8, F32))
    assert verdict(soc, bug, *operands, read_back=False) == expected
    assert verdict(soc, correct, *operands, read_back=False) == ""


def test_scratch_must_not_run_ahead_of_the_source():
    assert verdict(A2, lambda d, s: ac.ReduceMax(d, s, s[64], 128), kept(8), Holed(ramp(128))) == "overlap"
    assert verdict(A2, lambda d, s: ac.ReduceMax(d, s, s, 128), kept(8), Holed(ramp(128))) == ""


def test_a_half_index_has_16_bits():
    def body(count):
        return lambda d, s: ac.ReduceMax(d, s, s, count, True)

    src = Holed(np.zeros(65537, F16))
    assert kinds(A5, body(65537), kept(2, F16), src) == ["out-of-range"]
    assert kinds(A5, body(65536), kept(2, F16), src) == []


def test_only_one_chip_reduces_integers(soc):
    data = ramp(8, np.int32)
    assert verdict(soc, lambda d, s: ac.ReduceMax(d, s, s, 8), data, data) == {A2: "unsupported", A5: ""}[soc]
