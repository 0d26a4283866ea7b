"""Copy, Brcb, CreateVecIndex and the transpositions."""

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

from npusim import ascendc as ac

TO_NHWC, TO_NCHW = ac.TransposeType.TRANSPOSE_NCHW2NHWC, ac.TransposeType.TRANSPOSE_NHWC2NCHW


def test_copy_moves_the_masked_lanes_of_each_repeat(soc):
    expected = np.zeros((2, 24), F32)
    expected[:, :8], expected[:, 16:19] = ramp(8, first=1), [9, 10, 11]
    after = result(soc, lambda d, s: ac.Copy(d, s, 11, 2, (2, 1, 3, 0)), np.zeros(48, F32), ramp(16, first=1))
    same_bits(after, expected)


def test_in_counter_mode_copy_repeats_a_row_of_any_length(soc):
    def body(dst, src):
        ac.SetMaskCount()
        ac.SetVectorMask(F32, ac.MaskMode.COUNTER, 100)
        ac.Copy(dst, src, ac.MASK_PLACEHOLDER, 3, ac.CopyRepeatParams(1, 1, 13, 0), isSetMask=False)
        ac.SetMaskNorm()

    same_bits(result(soc, body, np.zeros(3 * 104, F32), ramp(100)), np.tile(np.pad(ramp(100), (0, 4)), 3))


@pytest.mark.parametrize("dtype", [np.int8, F16, np.int64])
def test_copy_has_a_count_form_on_one_chip(dtype):
    operands = (np.zeros(301, dtype), noise(301, dtype))
    same_bits(result(A5, lambda d, s: ac.Copy(d, s, 300), *operands), np.pad(operands[1][:300], (0, 1)))
    assert verdict(A2, lambda d, s: ac.Copy(d, s, 300), *operands) == "unsupported"


@pytest.mark.parametrize(("soc", "dtype"), [(A2, F16), (A2, np.int32), (A5, np.uint8), (A5, np.int64)])
@pytest.mark.parametrize("strides", [(1, 8), (2, 17), (2, 1)])
def test_brcb_fills_a_block_with_each_element(soc, dtype, strides):
    src = noise(16, dtype)
    expected = np.zeros((32, 32 // src.itemsize), dtype)
    for i, value in enumerate(src):
        expected[i // 8 * strides[1] + i % 8 * strides[0]] = value
    same_bits(result(soc, lambda d, s: ac.Brcb(d, s, 2, strides), np.zeros_like(expected), src), expected)


@pytest.mark.parametrize("dtype", [F16, F32, np.int16, np.int32])
@pytest.mark.parametrize("count", [1, 9, 64, 1000])
def test_create_vec_index_counts_up(soc, dtype, count):
    after = result(soc, lambda d: ac.CreateVecIndex(d, -3, count), np.zeros(count + 1, dtype))
    same_bits(after, [*range(-3, count - 3), 0])


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_create_vec_index_on_the_narrowest_and_widest_integers(dtype):
    same_bits(result(A5, lambda d: ac.CreateVecIndex(d, -3, 300), np.zeros(300, dtype)), ramp(300, dtype, -3))


@pytest.mark.parametrize(("mask", "active"), [(3, [0, 1, 2]), ([0b10010, 0], [1, 4])])
def test_create_vec_index_counts_masked_lanes_too(soc, mask, active):
    expected = np.zeros((2, 8), np.int32)
    expected[:, active] = np.add.outer([10, 74], active)
    same_bits(
        result(soc, lambda d: ac.CreateVecIndex(d, 10, mask, 2, 1, 1), np.zeros(16, np.int32)), expected
    )


def test_transpose_turns_a_square_also_in_place(soc):
    src = noise(256, F16).reshape(16, 16)
    same_bits(result(soc, ac.Transpose, 0 * src, src), src.T)
    same_bits(result(soc, lambda s: ac.Transpose(s, s), src), src.T)


@pytest.mark.parametrize("dtype", [np.uint8, F16, F32])
def test_transpose_between_nchw_and_nhwc(soc, dtype):
    def convert(kind, src):
        return result(
            soc, lambda *t: ac.Transpose(*t, (2, 3, 4, 8, kind)), 0 * src, src, Undefined(8192, np.uint8)
        )

    nchw = noise(2 * 3 * 4 * 8, dtype).reshape(2, 3, 4, 8)
    same_bits(convert(TO_NHWC, nchw), nchw.transpose(0, 2, 3, 1))
    same_bits(convert(TO_NCHW, nchw.transpose(0, 2, 3, 1).copy()), nchw)


def rows(tensor, pitch):
    return [tensor[i * pitch] for i in range(16)]


@pytest.mark.parametrize("dtype", [F16, F32])
@pytest.mark.parametrize("given_as", ["tensors", "addresses", "a tensor of addresses"])
def test_trans_data_turns_16_planes_into_nc1hwc0(soc, dtype, given_as):
    per_block = 32 // dtype.itemsize
    src = noise(16 * 48, dtype).reshape(16, 48)

    def body(dst, src, table):
        params = ac.TransDataTo5HDParams(False, False, 48 // per_block, 16, 1)
        lists = [rows(dst, per_block), rows(src, 48)]
        addresses = [[row.GetPhyAddr() for row in each] for each in lists]
        for i, address in enumerate(addresses[0] + addresses[1]):
            table.SetValue(i, address)
        arguments = {"tensors": lists, "addresses": [dtype, *addresses]}.get(
            given_as, [dtype, table, table[16]]
        )
        ac.TransDataTo5HD(*arguments, params)

    same_bits(result(soc, body, 0 * src, src, Undefined(32, np.uint64)), src.T)


@pytest.mark.parametrize("dst_high", [0, 1])
@pytest.mark.parametrize("src_high", [0, 1])
def test_trans_data_on_bytes_works_on_half_blocks(soc, dst_high, src_high):
    src, expected = noise(512, np.int8).reshape(16, 2, 16), np.zeros((16, 2, 16), np.int8)
    expected[:, dst_high] = src[:, src_high].T

    def body(dst, src):
        ac.TransDataTo5HD(rows(dst, 32), rows(src, 32), (dst_high, src_high, 1, 0, 0))

    same_bits(result(soc, body, 0 * src, src), expected)


def test_a_single_repeat_of_trans_data_starts_one_stride_on(soc):
    def body(dst, src):
        ac.TransDataTo5HD(rows(dst, 16), rows(src, 16), (False, False, 1, 0, 16))

    src = noise(512, F16).reshape(2, 16, 16)
    same_bits(result(soc, body, np.zeros(256, F16), src), src[1].T)


@pytest.mark.parametrize("dry", [False, True])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (lambda d, s: ac.Copy(d, s, 128, 2, (1, 1, 8, 0)), [3, 131]),
        (lambda d, s: ac.Brcb(d, s, 1, (1, 8)), list(range(48, 64))),
        (lambda d, s: ac.CreateVecIndex(d, s.GetValue(3), 5), list(range(5))),
        (lambda d, s: ac.CreateVecIndex(d, s.GetValue(4), 5), []),
        (ac.Transpose, [48]),
        (lambda d, s: ac.TransDataTo5HD(rows(d, 16), rows(s, 16), None), [48]),
    ],
)
def test_undefined_elements_move_with_the_data(soc, body, expected, dry):
    assert holes(soc, body, ramp(256, F16), Holed(ramp(256, F16), 3), dry=dry) == expected


@pytest.mark.parametrize(
    ("expected", "bug", "correct"),
    [
        ("overlap", lambda s, d: ac.Copy(d, s, 17, 1, None), lambda s, d: ac.Copy(d, s, 16, 1, None)),
        (
            "overlap",
            lambda s, d: ac.Copy(s[128], s, 128, 2, (1, 1, 8, 8)),
            lambda s, d: ac.Copy(s, s[128], 128, 2, (1, 1, 8, 8)),
        ),
        (
            "out-of-range",
            lambda s, d: ac.Copy(d, s, 1, 1, (1, 1, 4096, 8)),
            lambda s, d: ac.Copy(d, s, 1, 1, (1, 1, 4095, 8)),
        ),
        ("out-of-bounds", lambda s, d: ac.Brcb(d, s, 3, (1, 8)), lambda s, d: ac.Brcb(d, s, 2, (1, 8))),
        ("out-of-range", lambda s, d: ac.Brcb(d, s, 1, (0, 8)), lambda s, d: ac.Brcb(d, s, 1, (1, 8))),
        ("overlap", lambda s, d: ac.Brcb(s, s, 2, (1, 8)), lambda s, d: ac.Brcb(s[16], s, 2, (1, 8))),
        ("misaligned", lambda s, d: ac.Brcb(d, s[8], 1, (1, 8)), lambda s, d: ac.Brcb(d, s[16], 1, (1, 8))),
        ("portability", lambda s, d: ac.Brcb(d, s, 0, (1, 8)), lambda s, d: ac.Brcb(d, s, 1, (1, 8))),
        (
            "out-of-bounds",
            lambda s, d: ac.CreateVecIndex(d, 0, 257),
            lambda s, d: ac.CreateVecIndex(d, 0, 256),
        ),
        ("overlap", lambda s, d: ac.Transpose(s[16], s), lambda s, d: ac.Transpose(s[256], s)),
        (
            "misaligned",
            lambda s, d: ac.Transpose(d, s, s[256], (1, 2, 3, 4, TO_NHWC)),
            lambda s, d: ac.Transpose(d, s, s[256], (1, 2, 4, 4, TO_NHWC)),
        ),
        (
            "overlap",
            lambda s, d: ac.Transpose(d, s, s[16], (1, 2, 4, 4, TO_NHWC)),
            lambda s, d: ac.Transpose(d, s, s[32], (1, 2, 4, 4, TO_NHWC)),
        ),
        (
            "out-of-bounds",
            lambda s, d: ac.TransDataTo5HD(rows(d, 16), rows(s, 16), (0, 0, 1, 16, 0)),
            lambda s, d: ac.TransDataTo5HD(rows(d, 16), rows(s, 16), (0, 0, 1, 0, 0)),
        ),
        (
            "out-of-bounds",
            lambda s, d: ac.TransDataTo5HD(F16, [2**16] * 16, rows(s, 16), None),
            lambda s, d: ac.TransDataTo5HD(F16, [row.GetPhyAddr() for row in rows(d, 16)], rows(s, 16), None),
        ),
        (
            "overlap",
            lambda s, d: ac.TransDataTo5HD(rows(s[256], 16), rows(s, 16), (0, 0, 2, 16, 16)),
            lambda s, d: ac.TransDataTo5HD(rows(s, 16), rows(s, 16), (0, 0, 2, 16, 16)),
        ),
    ],
)
def test_checks(soc, expected, bug, correct):
    operands = (ramp(1280, F16), ramp(256, F16))
    assert verdict(soc, bug, *operands, read_back=False) == expected
    assert verdict(soc, correct, *operands, read_back=False) == ""
