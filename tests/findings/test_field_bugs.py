"""Sixteen bugs that were met on Ascend hardware or found in shipped kernels, each beside its fix.

A docstring names the public record: a commit of the vendor's ops-math, unless it says otherwise.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from findings.harness import (
    EVENT,
    F16,
    F32,
    I32,
    NEW,
    NO_PAD,
    OLD,
    VECIN,
    VECOUT,
    assert_clean,
    assert_finding,
    catches,
    drain,
    event,
    exactly,
    flush,
    load,
    queue,
    scratch,
    simulate,
)

import npusim
from npusim import ascendc as ac


def test_01_a_ub_budget_that_forgot_the_float32_scratch(dry):
    """37ba12183"""

    def kernel(x, y, ws, divisor):
        tile = npusim.floor_align(npusim.load_soc(OLD).ub_size // divisor, 32)
        pipe = ac.TPipe()
        queue(pipe, "out", VECOUT, 2, tile)
        pipe.InitBuffer(ac.TBuf(name="wide"), 2 * tile)  # here

    assert_clean(simulate(kernel, 6, dry=dry, dtype=F16, size=128))
    (finding,) = simulate(kernel, 2, dry=dry, dtype=F16, size=128).findings
    assert_finding(finding, "ub-overflow", "'wide' needs 196352 B", "out 2 x 98176", "total is 392704 B")


@catches("out-of-bounds", "bytes 0 to 255 of 'wide', which has 32 B", "224 B past its end, into 'rows'")
def test_02_a_byte_count_passed_as_an_element_count(x, y, ws, bug):
    """2e8ee0803"""
    narrow, wide, _ = scratch(narrow=8, wide=8, rows=256)
    ac.Duplicate(narrow, 0, 8)
    ac.Cast(wide.ReinterpretCast(np.int64), narrow, ac.RoundMode.CAST_RINT, 32 if bug else 4)  # here


@catches(
    "gm-overrun",
    "'x', which has 16 B: 240 B past its end",
    severity="warning",
    core=0,
    size=4,
    init=None,
    gives=range(4),
)
def test_03_a_whole_window_loaded_from_a_short_row(x, y, ws, bug):
    """54a377d85"""
    window = scratch(window=64)
    ac.DataCopyPad(window, x, exactly(64 if bug else 4), NO_PAD)  # here
    event(EVENT.MTE2_MTE3)
    ac.DataCopyPad(y, window, exactly(4))


def test_04_a_remainder_of_0_taken_as_an_empty_last_tile(dry):
    """b5f49fb7d"""

    def kernel(x, y, ws, bug):  # here
        length, tile = 8192, 4096
        loops, start = npusim.ceil_div(length, tile), ac.GetBlockIdx() * length
        tail = length % tile if bug else length - (loops - 1) * tile
        out = queue(ac.TPipe(), "out", VECOUT, 2, 4 * tile)
        for loop in range(loops):
            count = tail if loop == loops - 1 else tile
            points = out.AllocTensor(F32)
            ac.Duplicate(points, loop, count)  # here
            out.EnQue(points)
            ac.DataCopyPad(y[start + loop * tile], out.DeQue(), exactly(count))  # here
            out.FreeTensor(points)

    settings = {"dry": dry, "cores": 48, "size": 393216, "init": None}
    assert_clean(simulate(kernel, False, **settings))
    compute, store, hole = simulate(kernel, True, **settings).findings
    assert_finding(compute, "portability", "Duplicate with a count of 0", severity="note")
    assert_finding(store, "portability", "DataCopyPad with a length of 0", severity="note")
    assert_finding(hole, "unwritten-output", "196608 of the 393216 elements", "4096 to 8191, 12288 to 16383")


@catches(
    "out-of-range",
    "blockLen = 65536",
    "would see 0",
    "DataCopyExtParams",
    size=16384,
    init=None,
    gives=range(16384),
)
def test_05_a_16_bit_block_length_wraps(x, y, ws, bug):
    """f8db900a8"""
    tile, params = scratch(tile=16384), ac.DataCopyParams() if bug else ac.DataCopyExtParams()
    params.blockLen = 16384 * 4  # here
    ac.DataCopyPad(tile, x, params, NO_PAD)
    event(EVENT.MTE2_MTE3)
    ac.DataCopyPad(y, tile, params)


def zero_fill(x, y, ws, repeats):
    zeros = scratch(zeros=256 * 64)
    ac.Duplicate(zeros, 0, 64, repeats, 1, 8)  # here
    event(EVENT.V_MTE3)
    ac.DataCopy(y, zeros, 256)  # here


def test_06_a_repeat_count_that_wraps_on_one_chip(dry):
    """c96965a1a"""
    assert_clean(simulate(zero_fill, 196, soc=OLD, dry=dry))
    assert_clean(simulate(zero_fill, 255, soc=NEW, dry=dry))
    assert_finding(simulate(zero_fill, 256, soc=NEW, dry=dry).findings[0], "out-of-range", "repeatTime = 256")
    note, error = simulate(zero_fill, ac.uint8_t.wrap(256), soc=NEW, dry=dry).findings
    assert_finding(note, "portability", "repeatTime 0", severity="note")
    assert_finding(error, "uninitialized", "256 of the 256 elements", "'zeros' from byte 0")


def test_07_an_int32_product_of_dimensions():
    """b4097cd9c"""

    def one_hot(width):
        @dataclass
        class Data:
            suffix: width

        def tiling(ctx):
            suffix = width(1)
            for extent in ctx.inputs["x"].shape:
                suffix *= extent  # here
            return npusim.Tiling(1, Data(suffix))  # here

        def kernel(x, y, ws, data):
            y.SetValue(data.suffix - 1, 1)

        outputs = [npusim.Output("y", init=0)]
        return npusim.Operator(
            "one_hot", inputs=["x"], outputs=outputs, dtypes=[I32], tiling=tiling, kernel=kernel
        )

    indices = npusim.Spec((2147483649, 1, 1), I32)
    assert_clean(one_hot(ac.int64_t).run(indices, soc=NEW))
    with pytest.raises(npusim.KernelFault) as caught:
        one_hot(ac.int32_t).run(indices, soc=NEW)
    assert_finding(caught.value.finding, "integer-overflow", "2147483649", "int32_t", "-2147483647")


@catches(
    "race",
    "write after read with no MTE3_MTE2 event",
    "'in_x' (buffer 0)",
    size=192,
    init=None,
    gives=range(192),
)
def test_08_an_input_queue_as_the_source_of_a_store(x, y, ws, bug):
    """6d86f3857"""
    que = queue(ac.TPipe(), "in_x", VECIN, 2)
    for offset in range(0, 192, 64):
        tile = que.AllocTensor(F32)
        ac.DataCopy(tile, x[offset], 64)  # here
        que.EnQue(tile)
        tile = que.DeQue()
        event(EVENT.MTE2_MTE3)
        ac.DataCopy(y[offset], tile, 64)  # other
        if not bug:
            event(EVENT.MTE3_MTE2)
        que.FreeTensor(tile)


@catches("race", "read after write with no V_MTE3 event", "EnQue and DeQue of a VECOUT queue")
def test_09_a_store_without_enque_and_deque(x, y, ws, bug):
    """9edcfa333"""
    que = queue(ac.TPipe(), "out", VECOUT)
    ones = que.AllocTensor(F32)
    ac.Duplicate(ones, 1, 8)  # other
    if not bug:
        que.EnQue(ones)
        ones = que.DeQue()
    ac.DataCopy(ws.ReinterpretCast(F32), ones, 8)  # here
    que.FreeTensor(ones)


@catches("deadlock", "allows 8 queue buffers at VECIN", "in0, in1, in2, in3, in4, in5, in6, in7", on=[OLD])
def test_10_nine_input_queues(x, y, ws, bug):
    """The FAQ on AllocTensor and FreeTensor in the programming guide of asc-devkit 9.1.0."""
    pipe, inputs = ac.TPipe(), 1 if bug else 9
    queues = [queue(pipe, f"in{i}", size=32 * inputs) for i in range(9 // inputs)]
    tensors = [que.AllocTensor(F32) for que in queues]
    for que, tensor in zip(queues, tensors, strict=True):
        ac.DataCopy(tensor, x, 8 * inputs)
        que.EnQue(tensor)  # here
    for que in queues:
        que.FreeTensor(que.DeQue())


@pytest.mark.parametrize("pitch", [1, 8, 16])
def test_11_cores_overwrite_each_other_through_a_cache_line(soc, dry, pitch):
    """hw-native-sys/PTOAS, issue 915."""

    def kernel(x, y, ws, _):
        y.SetValue(pitch * ac.GetBlockIdx(), 1)  # here
        flush(y[pitch * ac.GetBlockIdx()])

    run = simulate(kernel, soc=soc, dry=dry, cores=16, dtype=I32)
    if pitch == 16:
        assert_clean(run)
    else:
        (finding,) = run.findings
        assert_finding(finding, "core-race", "cores 0 and 1", "64 B cache line: bytes 0 to 63 of 'y'")


def test_12_the_wrong_rounding_mode_is_no_fault_but_shows_as_a_bias():
    """b425ec62c"""

    def kernel(x, y, ws, mode):
        count = x.GetSize()
        wide, narrow = scratch(wide=count, narrow=count)
        narrow = narrow.ReinterpretCast(F16)
        load(narrow, x, count)
        ac.Cast(wide, narrow, ac.RoundMode.CAST_NONE, count)
        ac.Sqrt(wide, wide, count)
        ac.Cast(narrow, wide, mode, count)
        event(EVENT.V_MTE3)
        ac.DataCopyPad(y, narrow, exactly(count, F16))

    def sqrt(mode):
        return npusim.Operator(
            "sqrt",
            inputs=["x"],
            outputs=["y"],
            dtypes=[F16],
            kernel=kernel,
            golden=np.sqrt,
            tiling=lambda ctx: npusim.Tiling(1, mode),
        )

    up, nearest = sqrt(ac.RoundMode.CAST_CEIL), sqrt(ac.RoundMode.CAST_RINT)
    assert [op(F16([2])).view(np.uint16)[0] for op in (up, nearest)] == [0x3DA9, 0x3DA8]
    x = np.arange(0x3C00, 0x4400, dtype=np.uint16).view(F16)  # every value from 1 to 4
    biased, fixed = up.run(x), nearest.run(x)
    assert_clean(biased)
    assert_clean(fixed)
    assert set(biased.outputs["y"].view(np.int16) - fixed.outputs["y"].view(np.int16)) == {0, 1}
    assert (biased.accuracy["y"].max_ulp, fixed.accuracy["y"].max_ulp) == (1, 0)
    assert biased.accuracy["y"].bias_ulp == pytest.approx(0.5, abs=0.05)
    assert fixed.accuracy["y"].bias_ulp == pytest.approx(0, abs=0.05)


@catches("uninitialized", "element 0 of 'y'", "ReduceMax", "'partials' from byte 260", gives=[64])
def test_13_a_reduction_over_lanes_that_were_never_written(x, y, ws, bug):
    """78be0ffd7"""
    partials, best, work = scratch(partials=128, best=8, work=128)
    if not bug:
        ac.Duplicate(partials, -np.inf, 128)
    load(work, x, 65)
    ac.Adds(partials, work, 0, 65)
    ac.ReduceMax(best, partials, work, 64, 2, 8)  # other
    event(EVENT.V_MTE3)
    ac.DataCopyPad(y, best, exactly(1))  # here


@catches("misaligned", "src starts at byte 36 of 'matrix'", "4 B past a 32 B boundary", size=4, gives=[3])
def test_14_a_copy_that_starts_on_the_diagonal(x, y, ws, bug):
    """28aabf259"""
    matrix, column = scratch(matrix=16, column=8)
    ac.DataCopyPad(matrix, x, (2, 8, 0, 0, 0), NO_PAD)
    drain()
    source = matrix[1 * 8 + 1]
    if not bug:
        column.SetValue(0, source.GetValue(0))
        source = column
    ac.DataCopyPad(y, source, exactly(1))  # here


def test_15_an_empty_tensor_launches_no_core(dry):
    """9f0d07bda"""

    def run(least_cores, handles_empty):
        def tiling(ctx):
            size = ctx.inputs["a"].size
            return npusim.Tiling(max(least_cores, npusim.ceil_div(size, 1024)), key=size == 0)  # here

        def kernel(a, b, equal, ws, _):  # here
            if handles_empty and ac.TILING_KEY_IS(1):
                equal.SetValue(0, True)

        op = npusim.Operator(
            "tensor_equal",
            inputs=["a", "b"],
            outputs=["equal"],
            dtypes=[{"a": F32, "b": F32, "equal": np.bool_}],
            infer=lambda ctx: [npusim.Spec((1,), np.bool_)],
            tiling=tiling,
            kernel=kernel,
        )
        empty = npusim.Spec((0,), F32) if dry else np.empty(0, F32)
        return op.run(empty, empty, soc=NEW, on_fault="report")

    assert_finding(*run(0, False).findings, "out-of-range", "block_dim = 0", "still needs one core")
    assert_finding(*run(1, False).findings, "unwritten-output", "element 0 of 'equal'")
    fixed = run(1, True)
    assert_clean(fixed)
    assert dry or fixed.outputs["equal"].tolist() == [True]


@pytest.mark.parametrize(
    ("room", "kind", "text"),
    [
        (8, "out-of-bounds", "bytes 0 to 35 of 'sums', which has 32 B"),
        (16, "uninitialized", "'sums' from byte 32"),
    ],
)
def test_16_packed_rows_stored_as_one_burst_each(soc, dry, room, kind, text):
    """tile-ai/tilelang-ascend, issue 1682."""

    def kernel(x, y, ws, bug):
        sums = scratch(sums=room)
        ac.Duplicate(sums, 5, 2)
        event(EVENT.V_MTE3)
        ac.DataCopyPad(y, sums, (2, 4, 0, 0, 0) if bug else (1, 8, 0, 0, 0))  # here

    assert_clean(simulate(kernel, False, soc=soc, dry=dry, size=2, init=None))
    assert_finding(simulate(kernel, True, soc=soc, dry=dry, size=2, init=None).findings[0], kind, text)


def test_16_and_the_second_value_is_element_8(soc):
    def kernel(x, y, ws, _):
        sums = scratch(sums=16)
        load(sums, x, 16)
        ac.DataCopyPad(y, sums, (2, 4, 0, 0, 0))

    assert simulate(kernel, soc=soc).outputs["y"][:2].tolist() == [0, 8]
