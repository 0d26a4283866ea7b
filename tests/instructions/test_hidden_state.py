"""What a call needs of the mask register and leaves there, what else it overwrites, and which pipe writes.

The expected values are derived from `impl/basic_api` of asc-devkit 9.1.0.
"""

import numpy as np
import pytest
from instructions.ub_harness import (
    A2,
    A5,
    F16,
    F32,
    Undefined,
    holes,
    kinds,
    launch,
    ramp,
    result,
    same_bits,
    verdict,
)

from npusim import ascendc as ac

U8, U16, U32, U64 = np.uint8, np.uint16, np.uint32, np.uint64
UNARY, BINARY = (1, 1, 8, 8), (1, 1, 1, 8, 8, 8)
SCALAR_MODE = ac.SELMODE.VSEL_TENSOR_SCALAR_MODE
#: The mask that each call below starts from.
BEFORE = [0, 1, 2]


def first(count):
    return list(range(count))


def even(count):
    return list(range(0, 2 * count, 2))


def by_register(tensor):
    ac.Duplicate(tensor, 1, ac.MASK_PLACEHOLDER, 1, 1, 8, isSetMask=False)


def in_counter_mode(call):
    def body(*tensors):
        ac.SetMaskCount()
        call(*tensors)
        ac.SetMaskNorm()

    return body


def operands():
    """A dst, a src, scratch, and uint32 zeros."""
    return ramp(8192), ramp(8192), Undefined(512, F32), np.zeros(256, U32)


LEAVES = {
    "Adds, count": (lambda d, s, t, z: ac.Adds(d, s, 1, 5), first(128), BEFORE),
    "Adds, length": (lambda d, s, t, z: ac.Adds(d, s, 1, 5, 1, UNARY), first(5), BEFORE),
    "Adds, whole repeat": (lambda d, s, t, z: ac.Adds(d, s, 1, 64, 1, UNARY), first(64), BEFORE),
    "Adds, bits": (lambda d, s, t, z: ac.Adds(d, s, 1, [0b1010, 0], 1, UNARY), [1, 3], [1, 3]),
    "Compare": (
        lambda d, s, t, z: ac.Compare(z.ReinterpretCast(U8), s, s, ac.CMPMODE.EQ, 64),
        BEFORE,
        BEFORE,
    ),
    "Gather, short": (lambda d, s, t, z: ac.Gather(d, s, z, 0, 5), first(5), BEFORE),
    "Gather, tail": (lambda d, s, t, z: ac.Gather(d, s, z, 0, 71), first(7), BEFORE),
    "Gather, no tail": (lambda d, s, t, z: ac.Gather(d, s, z, 0, 128), first(64), BEFORE),
    "Gather, length": (lambda d, s, t, z: ac.Gather(d, s, z, 0, 5, 1, 8), first(5), first(5)),
    "GatherMask, odd": (
        lambda d, s, t, z: ac.GatherMask(d, s, 2, True, 9, (1, 1, 8, 0)),
        [0, 3],
        range(1, 64, 2),
    ),
    "GatherMask, all": (lambda d, s, t, z: ac.GatherMask(d, s, 7, True, 9, (1, 1, 8, 0)), [0, 3], BEFORE),
    "Extract": (lambda d, s, t, z: ac.Extract(d, z, s, 1), [], BEFORE),
    "ReduceSum, count": (lambda d, s, t, z: ac.ReduceSum(d, s, t, 100), first(128), BEFORE),
    "ReduceSum, one repeat": (lambda d, s, t, z: ac.ReduceSum(d, s, t, 9, 1, 8), first(9), BEFORE),
    "ReduceSum, 5 repeats": (lambda d, s, t, z: ac.ReduceSum(d, s, t, 9, 5, 8), [0, 2], BEFORE),
    "ReduceSum, 100 repeats": (lambda d, s, t, z: ac.ReduceSum(d, s, t, 9, 100, 8), first(2), BEFORE),
    "ReduceMax, short": (lambda d, s, t, z: ac.ReduceMax(d, s, t, 9), first(9), BEFORE),
    "ReduceMax, tail": (lambda d, s, t, z: ac.ReduceMax(d, s, t, 100), first(2), BEFORE),
    "ReduceMax, 3 repeats": (lambda d, s, t, z: ac.ReduceMax(d, s, t, 192), even(1), BEFORE),
    "ReduceMin, 3 repeats, index": (lambda d, s, t, z: ac.ReduceMin(d, s, t, 192, True), even(3), BEFORE),
    "ReduceMin, 100 repeats": (lambda d, s, t, z: ac.ReduceMin(d, s, t, 9, 100, 8, True), even(4), BEFORE),
    "CreateVecIndex, a block": (lambda d, s, t, z: ac.CreateVecIndex(d, 0, 8), BEFORE, BEFORE),
    "CreateVecIndex, 21": (lambda d, s, t, z: ac.CreateVecIndex(d, 0, 21), first(5), BEFORE),
    "CreateVecIndex, a repeat": (lambda d, s, t, z: ac.CreateVecIndex(d, 0, 64), first(8), BEFORE),
    "CreateVecIndex, 100": (lambda d, s, t, z: ac.CreateVecIndex(d, 0, 100), first(36), BEFORE),
    "CreateVecIndex, 128": (lambda d, s, t, z: ac.CreateVecIndex(d, 0, 128), first(64), BEFORE),
    "CreateVecIndex, bits": (lambda d, s, t, z: ac.CreateVecIndex(d, 0, [16, 0], 1, 1, 8), BEFORE, [4]),
    "Brcb": (lambda d, s, t, z: ac.Brcb(d, s, 1, (1, 8)), first(128), BEFORE),
}


@pytest.mark.parametrize("name", LEAVES)
def test_the_mask_that_a_call_leaves(soc, name):
    call, *expected = LEAVES[name]

    def body(probe, *tensors):
        ac.SetVectorMask(F16, len(BEFORE))
        call(*tensors)
        by_register(probe)

    run, (probe, *_) = launch(soc, body, np.zeros(128, F16), *operands())
    assert run.ok
    assert np.flatnonzero(probe).tolist() == list(expected[soc == A5])


def test_a_length_without_the_counter_template_becomes_bits(soc):
    def body(mode):
        return in_counter_mode(lambda dst: (ac.SetVectorMask(F32, mode, 5), by_register(dst)))

    assert result(soc, body(ac.MaskMode.COUNTER), np.zeros(64, F32)).sum() == 5
    run, (dst,) = launch(soc, body(ac.MaskMode.NORMAL), np.zeros(64, F32))
    (finding,) = run.findings
    assert (dst.sum(), finding.kind) == (31, "suspicious")
    assert "MaskMode.COUNTER" in finding.message


def test_so_does_the_length_of_a_call_on_one_chip(soc):
    def body(mask):
        return in_counter_mode(lambda dst: ac.Duplicate(dst, 1, mask, 1, 1, 8))

    assert result(soc, body([5, 0]), np.zeros(64, F32)).sum() == 5
    run, (dst,) = launch(soc, body(5), np.zeros(64, F32))
    assert (dst.sum(), [each.kind for each in run.findings]) == {A2: (31, ["suspicious"]), A5: (5, [])}[soc]


def test_a_count_in_a_call_leaves_the_counter_alone_on_one_chip(soc):
    def body(dst, other):
        ac.SetVectorMask(F32, ac.MaskMode.COUNTER, 3)
        ac.Duplicate(other, 1, [5, 0], 1, 1, 8)
        by_register(dst)

    assert result(soc, in_counter_mode(body), np.zeros(64, F32), ramp(64)).sum() == {A2: 5, A5: 3}[soc]


@pytest.mark.parametrize(
    "call",
    [
        lambda d, s, t, z: ac.Gather(d, s, z, 0, 5),
        lambda d, s, t, z: ac.ReduceMax(d, s, t, 100),
        lambda d, s, t, z: ac.ReduceMin(d, s, t, 5, True),
        lambda d, s, t, z: ac.ReduceSum(d, s, t, [100, 0], 2, 8),
        lambda d, s, t, z: ac.CreateVecIndex(d, 0, 9),
        lambda d, s, t, z: ac.Select(d, z, s, 0.0, SCALAR_MODE, [64, 0], 1, BINARY),
    ],
)
def test_a_call_that_is_made_of_masked_ones_needs_normal_mode(soc, call):
    assert verdict(soc, in_counter_mode(call), *operands()) == {A2: "unsupported", A5: ""}[soc]
    assert verdict(soc, call, *operands()) == ""


@pytest.mark.parametrize(
    "call",
    [
        lambda d, s, t, z: ac.Gather(d, s, z, 0, [5, 0], 1, 8),
        lambda d, s, t, z: ac.ReduceMax(d, s, t, 1),
        lambda d, s, t, z: ac.ReduceMax(d, s, t, [50, 0], 1, 8),
        lambda d, s, t, z: ac.ReduceSum(d, s, t, 100),
        lambda d, s, t, z: ac.CreateVecIndex(d, 0, 8),
        lambda d, s, t, z: ac.Select(d, z, s, 0.0, SCALAR_MODE, 64),
    ],
)
def test_their_nearest_forms_that_work_in_counter_mode(soc, call):
    assert verdict(soc, in_counter_mode(call), *operands()) == ""


@pytest.mark.parametrize(
    "call",
    [
        lambda d, s, t, z: ac.GatherMask(d, s, 7, False, 0, (1, 1, 8, 0)),
        lambda d, s, t, z: ac.Extract(d, z, s, 1),
    ],
)
def test_packing_ends_counter_mode_on_one_chip(soc, call):
    found = verdict(soc, lambda *tensors: (ac.SetMaskCount(), call(*tensors)), *operands())
    assert found == {A2: "", A5: "leftover"}[soc]


def test_compare_takes_its_own_length_even_without_is_set_mask():
    def body(bits, src):
        ac.SetVectorMask(F32, 3)
        ac.Compare(bits, src, src, ac.CMPMODE.EQ, 5, 1, BINARY, isSetMask=False)

    assert result(A5, body, np.zeros(32, U8), ramp(64))[0] == 0b11111


def test_gather_counts_at_most_255_repeats_in_counter_mode():
    def found(count):
        body = in_counter_mode(lambda d, s, z: ac.Gather(d, s, z, 0, count, 1, 8))
        return verdict(A5, body, Undefined(count, F32), ramp(8), np.zeros(count, U32))

    assert (found(255 * 64), found(255 * 64 + 1)) == ("", "out-of-range")


def test_compare_into_the_register_ends_on_the_scalar_pipe_of_one_chip(soc):
    def body(data):
        ac.Abs(data, data, 8)
        ac.Compare(data[8], data[8], ac.CMPMODE.EQ, 8, BINARY)
        data.GetValue(0)

    assert verdict(soc, body, ramp(16), auto_sync=False) == {A2: "race", A5: ""}[soc]


def event(which):
    ac.SetFlag(which, 0)
    ac.WaitFlag(which, 0)


@pytest.mark.parametrize("extent", [(64,), (3,), (64, 1, 1, 8), ([1 << 40, 0], 1, 1, 8)])
def test_create_vec_index_starts_on_the_scalar_pipe(soc, extent):
    def found(wait):
        def body(index, other):
            ac.Adds(other, index, 1, 64)
            wait()
            ac.CreateVecIndex(index, 0, *extent)

        return verdict(soc, body, ramp(64), ramp(64), auto_sync=False)

    assert found(lambda: ac.PipeBarrier(ac.PIPE_V)) == {A2: "race", A5: ""}[soc]
    assert found(lambda: event(ac.HardEvent.V_S)) == ""


@pytest.mark.parametrize(("count", "expected"), [(8, ""), (40, ""), (128, ""), (100, "race")])
def test_only_a_tail_after_whole_repeats_leaves_create_vec_index_running(count, expected):
    def body(index):
        ac.CreateVecIndex(index, 0, count)
        ac.Adds(index, index, 1, count)

    assert verdict(A2, body, ramp(128), auto_sync=False) == expected


def test_the_scalar_pipe_may_read_the_first_block_of_an_index_at_once(soc):
    def found(element):
        def body(index):
            ac.CreateVecIndex(index, 0, 64)
            index.GetValue(element)

        return verdict(soc, body, ramp(64), auto_sync=False)

    assert (found(7), found(8)) == ({A2: "", A5: "race"}[soc], "race")


@pytest.mark.parametrize(
    ("which", "call"),
    [
        (ac.HardEvent.V_S, lambda d, s, t, z: ac.ReduceSum(d, s, t, 64)),
        (ac.HardEvent.S_MTE3, lambda d, s, t, z: ac.ReduceMax(d, s, t, 64)),
        (ac.HardEvent.S_V, lambda d, s, t, z: ac.CreateVecIndex(d, 0, 64)),
    ],
)
def test_a_call_uses_the_lowest_free_id_of_its_inner_events(which, call):
    def found(take):
        def body(*tensors):
            number = take(ac.GetTPipePtr(), which)
            ac.SetFlag(which, number)
            call(*tensors)
            ac.WaitFlag(which, number)

        return verdict(A2, body, *operands())

    assert (found(ac.TPipe.FetchEventID), found(ac.TPipe.AllocEventID)) == ("suspicious", "")


def test_a_reduction_that_ends_on_the_scalar_pipe_orders_earlier_scalar_stores(soc):
    def body(dst, src, tmp, other):
        other.SetValue(0, 1)
        ac.ReduceSum(dst, src, tmp, 64)
        ac.Not(other.ReinterpretCast(U16), other.ReinterpretCast(U16), 8)

    assert verdict(soc, body, *operands(), auto_sync=False) == {A2: "", A5: "race"}[soc]


def test_trans_data_packs_its_address_lists_in_place(soc):
    def body(times):
        def transposing(dsts, srcs, dst, src):
            for i in range(16):
                dsts.SetValue(i, dst[16 * i].GetPhyAddr())
                srcs.SetValue(i, src[16 * i].GetPhyAddr())
            for _ in range(times):
                ac.TransDataTo5HD(F16, dsts, srcs, (False, False, 1, 0, 0))

        return transposing

    tensors = (ramp(16, U64), ramp(16, U64), ramp(256, F16), ramp(256, F16))
    assert holes(soc, body(1), *tensors, auto_sync=False) == first(4)
    assert "uninitialized" in kinds(soc, body(2), *tensors, read_back=False)


def test_transpose_with_one_channel_leaves_its_scratch(soc):
    def lost(channels):
        def body(scratch, dst, src):
            ac.Transpose(dst, src, scratch, (1, channels, 4, 4, ac.TransposeType.TRANSPOSE_NCHW2NHWC))

        return len(holes(soc, body, ramp(2048, U8), ramp(32, F16), ramp(32, F16)))

    assert (lost(1), lost(2)) == (0, 2048)


@pytest.mark.parametrize(
    "params", [(0, 0, 0, 0, 10), (1, 1, 16, 8, 10), (1, 1, 16, 16, ac.TransposeType.TRANSPOSE_ND2ND_ONLY)]
)
def test_transpose_with_params_does_nothing_unless_they_name_a_square(soc, params):
    def body(given):
        return lambda dst, src, scratch: ac.Transpose(dst, src, scratch, given)

    tensors = (np.zeros(256, F16), ramp(256, F16), ramp(32, U8))
    run, (dst, *_) = launch(soc, body(params), *tensors)
    assert [finding.kind for finding in run.findings] == ["suspicious"]
    assert not dst.any()
    same_bits(result(soc, body((1, 1, 16, 16, 10)), *tensors), ramp(256, F16).reshape(16, 16).T)


@pytest.mark.parametrize(
    ("count", "expected"), [(64, "misaligned"), (100, "misaligned"), (128, "portability")]
)
def test_a_value_and_its_index_are_aligned_as_a_pair(count, expected):
    def body(at):
        return lambda dst, src, tmp, _: ac.ReduceMax(dst[at], src, tmp, count, True)

    assert verdict(A2, body(1), *operands()) == expected
    assert verdict(A2, body(2), *operands()) == ""


@pytest.mark.parametrize(("reduce", "sign"), [(ac.ReduceMax, 1), (ac.ReduceMin, -1)])
@pytest.mark.parametrize("later", [5, 67, 130])
def test_the_index_of_a_zero(soc, reduce, sign, later):
    src = np.full(192, -sign, F32)
    src[3], src[later] = -0.0 * sign, 0.0 * sign
    dst = result(soc, lambda d, s, t: reduce(d, s, t, 192, True), ramp(2), src, Undefined(64, F32))
    same_bits(dst[:1], [0.0 * sign])
    assert dst.view(U32)[1] == {A2: later, A5: 3}[soc]


@pytest.mark.parametrize("dtype", [U8, U16])
def test_gather_keeps_16_bits_of_a_narrow_index(dtype):
    table = (np.arange(65_600) % 251).astype(dtype)

    def gather(index, base=0):
        offsets = np.full(8, index * table.itemsize, U32)
        body = lambda d, s, o: ac.Gather(d, s, o, base * table.itemsize, 8)  # noqa: E731
        run, (dst, *_) = launch(A5, body, np.zeros(8, dtype), table, offsets, on_fault="report")
        return [finding.kind for finding in run.findings], dst[0]

    assert gather(65_535) == ([], table[65_535])
    assert gather(65_535, base=32) == ([], table[65_567])
    assert gather(65_540) == (["out-of-range"], table[4])


@pytest.mark.parametrize(
    ("call", "legal", "illegal"),
    [
        (lambda bits, x: ac.Select(x, bits, x, 0.0, SCALAR_MODE, 64), U64, np.int8),
        (lambda bits, x: ac.Compare(bits, x, x, ac.CMPMODE.LT, 64), np.int8, U16),
        (lambda bits, x: ac.Compares(bits, x, 0.0, ac.CMPMODE.LT, 64), U8, np.int8),
    ],
)
def test_the_type_of_a_bit_mask(call, legal, illegal):
    assert verdict(A5, call, np.zeros(32, illegal), ramp(64)) == "unsupported"
    assert verdict(A5, call, np.zeros(32, legal), ramp(64)) == ""
    assert verdict(A2, call, np.zeros(32, illegal), ramp(64)) == ("portability" if illegal is U16 else "")


def test_only_compares_is_limited_to_equality_in_float64():
    tensors = (np.zeros(32, U8), ramp(32, np.float64), np.full(32, 3.0))
    assert result(A5, lambda d, a, b: ac.Compare(d, a, b, ac.CMPMODE.LT, 32), *tensors)[0] == 0b111
    assert verdict(A5, lambda d, a, b: ac.Compares(d, a, 3, ac.CMPMODE.LT, 32), *tensors) == "unsupported"


@pytest.mark.parametrize(
    "call",
    [
        lambda x, src, z: ac.Gather(x, src, z, 0, 64),
        lambda x, src, z: ac.Brcb(x, src, 1, (1, 8)),
        lambda x, src, z: ac.Subs(x, x, src[0], 64),
        lambda x, src, z: ac.Muls(x, src[0], x, 64, config=ac.BinaryConfig(0)),
        lambda x, src, z: ac.Duplicate(x, src, 64),
        lambda x, src, z: ac.Select(x, z, x, src, SCALAR_MODE, 64, config=ac.BinaryConfig(1)),
    ],
)
def test_a_source_that_the_manual_keeps_out_of_dst(call):
    tensors = (ramp(128), np.zeros(64, U32))
    assert kinds(A5, lambda x, z: call(x, x, z), *tensors) == ["portability"]
    assert verdict(A5, lambda x, z: call(x, x[64], z), *tensors) == ""
