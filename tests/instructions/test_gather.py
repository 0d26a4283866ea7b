"""Gather and GatherMask."""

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
    results,
    same_bits,
    verdict,
)

from npusim import ascendc as ac

U32 = np.dtype(np.uint32)


def offsets(indices, dtype=F32):
    return (np.asarray(indices) * np.dtype(dtype).itemsize).astype(U32)


@pytest.mark.parametrize(
    ("soc", "dtype"),
    [(A2, F16), (A2, F32), (A2, ml_dtypes.bfloat16), (A5, np.int8), (A5, np.int32), (A5, np.uint64)],
)
def test_gather_counts_bytes_from_the_base(soc, dtype):
    src, indices = noise(200, dtype), np.random.default_rng(0).integers(0, 197, 300)
    after = result(
        soc,
        lambda *t: ac.Gather(*t, 3 * src.itemsize, 300),
        np.ones(301, dtype),
        src,
        offsets(indices, dtype),
    )
    same_bits(after, [*src[indices + 3], src.dtype.type(1)])


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize(("mask", "active"), [(3, [0, 1, 2]), ([0b10010, 0], [1, 4])])
def test_gather_by_repeats_reads_a_whole_repeat_of_offsets(soc, dtype, mask, active):
    lanes, per_block = 256 // dtype.itemsize, 32 // dtype.itemsize
    indices, expected = np.arange(2 * lanes)[::-1], np.zeros((2, per_block), dtype)
    expected[:, active] = 1 + indices.reshape(2, lanes)[:, active]
    operands = (np.zeros(2 * per_block, dtype), ramp(2 * lanes, dtype, 1), offsets(indices, dtype))
    same_bits(result(soc, lambda *t: ac.Gather(*t, 0, mask, 2, 1), *operands), expected)


def test_gather_sees_new_offsets_in_the_same_tensor(soc):
    def body(dst, src, table):
        for i in range(3):
            ac.Duplicate(table, 4 * i, 8)
            ac.Gather(dst, src, table, 0, 8)

    same_bits(result(soc, body, ramp(8), ramp(8, first=10), Undefined(8, U32)), [12] * 8)


def gather(*tensors):
    ac.Gather(*tensors, 0, 3)


def test_gather_takes_the_state_of_the_elements_that_it_picks(soc):
    operands = (ramp(8), Holed(ramp(8), 0, 5), offsets([4, 5, 6]))
    assert holes(soc, gather, *operands) == [1]
    assert holes(soc, gather, *operands, dry=True) == []


@pytest.mark.parametrize(
    ("expected", "bug", "correct"),
    [
        ("out-of-bounds", offsets([0, 8, 0]), offsets([0, 7, 0])),
        ("misaligned", np.array([0, 1, 2], U32), offsets([0, 1, 2])),
        ("uninitialized", Holed(offsets([0, 1, 2, 3]), 2), Holed(offsets([0, 1, 2, 3]), 3)),
        ("unsupported", offsets([0, 1, 2]).view(np.int32), offsets([0, 1, 2])),
    ],
)
def test_gather_checks_its_offsets(soc, expected, bug, correct):
    assert kinds(soc, gather, ramp(8), ramp(8), bug, read_back=False) == [expected]
    assert kinds(soc, gather, ramp(8), ramp(8), correct, read_back=False) == []


def test_a_dry_gather_says_that_it_left_the_offsets_out(soc):
    run, _ = launch(soc, gather, ramp(8), ramp(8), offsets([0, 800, 0]), dry=True)
    assert ([each.kind for each in run.findings], run.complete) == (["unchecked"], False)


def test_gather_must_not_pick_what_it_has_overwritten(soc):
    def body(data, table):
        ac.Gather(data, data, table, 0, 128)

    assert kinds(soc, body, ramp(256), offsets(np.arange(128)[::-1])) == ["overlap"]
    assert kinds(soc, body, ramp(256), offsets(128 + np.arange(128)[::-1])) == []


def test_the_count_of_gather_is_limited_to_255_whole_repeats_on_one_chip(soc):
    def found(count):
        operands = (Undefined(count, F32), ramp(8), np.zeros(count, U32))
        return kinds(soc, lambda *t: ac.Gather(*t, 0, count), *operands)

    assert (found(256 * 64 - 1), found(256 * 64)) == ([], {A2: ["out-of-range"], A5: []}[soc])


def packing(pattern, reduce_mode, mask, params):
    """A body on (dst, total, src[, pattern tensor]) that also stores the number kept."""

    def body(dst, total, src, *tensor):
        total.SetValue(0, ac.GatherMask(dst, src, *(tensor or [pattern]), reduce_mode, mask, params))

    return body


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize(
    ("pattern", "kept"),
    [
        (1, np.s_[0::2]),
        (2, np.s_[1::2]),
        (3, np.s_[0::4]),
        (4, np.s_[1::4]),
        (5, np.s_[2::4]),
        (6, np.s_[3::4]),
        (7, np.s_[:]),
    ],
)
def test_built_in_patterns(soc, dtype, pattern, kept):
    src = ramp(512 // dtype.itemsize, dtype, 1)
    dst, total, _ = results(soc, packing(pattern, False, 0, (1, 2, 8, 0)), 0 * src, ramp(1, U32), src)
    assert total == src[kept].size
    same_bits(dst, np.pad(src[kept], (0, src.size - total[0])))


def test_counter_mode_packs_rows_of_any_length(soc):
    src = ramp(3 * 80).reshape(3, 80)
    dst, total, _ = results(soc, packing(7, True, 70, (1, 3, 10, 0)), ramp(210), ramp(1, U32), src)
    assert total == 210
    same_bits(dst, src[:, :70])


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("stride", [0, 1])
def test_a_pattern_tensor(soc, dtype, stride):
    src, truth = noise(2 * 80, dtype).reshape(2, 80), noise(512, seed=1).reshape(2, 256) > 0
    expected = src[:, :70][truth[[0, stride], :70]]
    body = packing(None, True, 70, (1, 2, 80 * dtype.itemsize // 32, stride))
    dst, total, *_ = results(
        soc, body, ramp(140, dtype), ramp(1, U32), src, packed(truth).view(f"u{dtype.itemsize}")
    )
    assert total == expected.size
    same_bits(dst, [*expected, *range(expected.size, 140)])


def test_an_empty_pattern_writes_nothing(soc):
    dst, total, *_ = results(
        soc, packing(None, True, 9, (1, 1, 8, 0)), ramp(8), ramp(1, U32, 5), ramp(9), ramp(1, U32)
    )
    assert total == 0
    same_bits(dst, ramp(8))


def test_gather_mask_in_place(soc):
    """The manual's own example."""
    after = result(soc, lambda s: ac.GatherMask(s, s, 2, False, 0, (1, 2, 8, 0)), ramp(256, F16, 1))
    same_bits(after[:128], range(2, 257, 2))


@pytest.mark.parametrize("dry", [False, True])
def test_a_dropped_element_may_be_undefined(soc, dry):
    operands = (ramp(32), ramp(1, U32), Holed(ramp(64), 4, 5))
    assert holes(soc, packing(1, False, 0, (1, 1, 8, 0)), *operands, dry=dry) == [2]


@pytest.mark.parametrize("dry", [False, True])
def test_an_undefined_pattern_bit_spoils_the_count(soc, dry):
    def found(length):
        operands = (Undefined(64, F32), ramp(1, U32), ramp(64), Holed(np.full(2, 5, U32), 1))
        return set(kinds(soc, packing(None, True, length, (1, 1, 8, 0)), *operands, dry=dry)) - {"unchecked"}

    assert (found(33), found(32)) == ({"uninitialized"}, set())


@pytest.mark.parametrize(
    ("expected", "bug", "correct"),
    [
        ("out-of-bounds", (1, True, 65, (1, 1, 8, 0)), (1, True, 64, (1, 1, 8, 0))),
        ("out-of-bounds", (3, True, 8, (1, 2, 16, 0)), (3, True, 8, (1, 2, 15, 0))),
        ("out-of-bounds", (7, True, 2**31, (1, 1, 8, 0)), (7, True, 32, (1, 1, 8, 0))),
        ("out-of-range", (8, True, 8, (1, 1, 8, 0)), (7, True, 8, (1, 1, 8, 0))),
        ("portability", (7, True, 8, (1, 0, 8, 0)), (7, True, 8, (1, 1, 8, 0))),
    ],
)
def test_checks_of_gather_mask(soc, expected, bug, correct):
    def found(arguments):
        return verdict(
            soc, lambda d, s: ac.GatherMask(d, s, *arguments), ramp(32), ramp(128), read_back=False
        )

    assert (found(bug), found(correct)) == (expected, "")


def test_the_pattern_is_as_wide_as_the_elements(soc):
    body = packing(None, True, 8, (1, 1, 8, 0))
    assert verdict(soc, body, ramp(8), ramp(1, U32), ramp(8), ramp(2, np.uint16)) == "unsupported"
    assert verdict(soc, body, ramp(8), ramp(1, U32), ramp(8), ramp(2, U32)) == ""
