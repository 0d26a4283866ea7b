"""Bounds and alignment, in UB and in GM."""

import numpy as np
import pytest
from findings.harness import (
    F16,
    F32,
    NEW,
    NO_PAD,
    OLD,
    VECIN,
    VECOUT,
    assert_clean,
    assert_finding,
    catches,
    correct,
    drain,
    exactly,
    filled,
    load,
    queue,
    scratch,
    simulate,
)

import npusim
from npusim import ascendc as ac

CAPACITY = {OLD: 196608, NEW: 253952}


def test_ub_can_be_filled_to_its_last_byte_and_no_further(soc, dry):
    def kernel(x, y, ws, extra):
        pipe = ac.TPipe()
        queue(pipe, "in_x", buffers=2, size=32000)
        pipe.InitBuffer(ac.TBuf(name="tmp"), CAPACITY[soc] - 64000 + extra)  # here

    assert_clean(simulate(kernel, 0, soc=soc, dry=dry))
    (finding,) = simulate(kernel, 1, soc=soc, dry=dry).findings
    left = CAPACITY[soc] - 64000
    assert_finding(
        finding, "ub-overflow", f"'tmp' needs {left + 32} B, but {left} B", "in_x 2 x 32000", core=0
    )


def test_a_tensor_placed_by_hand_must_fit_too(soc, dry):
    def kernel(x, y, ws, count):
        ac.LocalTensor(F32, VECIN, CAPACITY[soc] - 256, count, name="top")  # here

    assert_clean(simulate(kernel, 64, soc=soc, dry=dry))
    (finding,) = simulate(kernel, 65, soc=soc, dry=dry).findings
    assert_finding(finding, "ub-overflow", "'top'", f"to {CAPACITY[soc] + 3}", f"UB has {CAPACITY[soc]} B")


def test_buffers_get_the_vendors_addresses_and_order(soc, dry):
    seen = []

    def kernel(x, y, ws, _):
        pipe = ac.TPipe()
        out = queue(pipe, "out", VECOUT, 1, 33)
        tmp = scratch(pipe=pipe, tmp=1)
        double = queue(pipe, "double", VECIN, 2, 100)
        for que in (out, double, double, double):
            tensor = que.AllocTensor(F32)
            seen.append((tensor.GetPhyAddr(), tensor.GetSize()))
            que.FreeTensor(tensor)
        seen.extend(
            (t.GetPhyAddr(), t.GetLength()) for t in (tmp, ac.PopStackBuffer(F32), ac.PopStackBuffer(F16))
        )
        pipe.Reset()
        seen.append(scratch(pipe=pipe, again=8).GetPhyAddr())

    assert_clean(simulate(kernel, soc=soc, dry=dry))
    stack = (352, {OLD: 196480, NEW: 253952}[soc] - 352)
    assert seen == [(0, 16), (96, 32), (224, 32), (96, 32), (64, 32), stack, stack, 0]


@catches("portability", "'none' gets 0 B", severity="note")
def test_a_buffer_of_length_0(x, y, ws, bug):
    ac.TPipe().InitBuffer(ac.TBuf(name="none"), 0 if bug else 1)  # here


def test_an_empty_stack_buffer(soc, dry):
    def kernel(x, y, ws, left):
        scratch(np.uint8, all={OLD: 196480, NEW: 253952}[soc] - left)
        ac.PopStackBuffer(F32)  # here

    assert_clean(simulate(kernel, 32, soc=soc, dry=dry))
    (finding,) = simulate(kernel, 0, soc=soc, dry=dry).findings
    assert_finding(finding, "portability", "0 B of UB left", severity="note")


@catches("out-of-bounds", "bytes 0 to 259 of 'a', which has 256 B", "4 B past its end, into 'b'")
def test_one_element_past_a_buffer(x, y, ws, bug):
    a, _ = scratch(a=64, b=64)
    ac.Duplicate(a, 0, 64 + bug)  # here


@catches("out-of-bounds", "32 B before its start, into 'a'")
def test_a_negative_offset(x, y, ws, bug):
    _, b = scratch(a=64, b=64)
    ac.Duplicate(b[8][-16 if bug else -8], 0, 8)  # here


@catches("out-of-bounds", "it leaves UB")
def test_an_access_that_leaves_ub(x, y, ws, bug):
    ac.Duplicate(scratch(a=64), 0, 2**20 if bug else 64)  # here


@catches("out-of-bounds", "Adds's src covers bytes 0 to 543", "32 B past its end, into unallocated UB")
def test_a_repeat_stride_that_reaches_past_the_end(x, y, ws, bug):
    a, b = scratch(a=128, b=128)
    ac.Adds(a, b, 1, 64, 2, (1, 1, 8, 8 + bug))  # here


@correct()
def test_masked_lanes_may_lie_past_the_end(x, y, ws):
    a = scratch(a=72)
    ac.Adds(a, a, 1, 8, 2, (1, 1, 8, 8))


@correct()
def test_the_rounding_of_a_buffer_to_32_bytes_is_usable(x, y, ws):
    ac.DataCopy(scratch(a=3), x, 8)


@catches("out-of-bounds", "DataCopyPad's dst covers bytes 0 to 63", "32 B past its end")
def test_padding_counts_as_written(x, y, ws, bug):
    ac.DataCopyPad(scratch(a=8), x, exactly(7), (True, 1, int(bug), 0))  # here


@catches("out-of-bounds", "GetValue(64)", "4 B past its end")
def test_a_scalar_read_past_a_buffer(x, y, ws, bug):
    filled().GetValue(63 + bug)  # here


@catches("out-of-bounds", "9 elements of float32 from byte 32 do not fit 'a', which has 64 B")
def test_a_part_of_a_tbuf_that_does_not_fit(x, y, ws, bug):
    buffer = ac.TBuf(name="a")
    ac.TPipe().InitBuffer(buffer, 64)
    buffer.GetWithOffset(F32, 8 + bug, 32)  # here


@catches("misaligned", "bufOffset 8 into 'a'")
def test_a_tbuf_offset_in_elements(x, y, ws, bug):
    buffer = ac.TBuf(name="a")
    ac.TPipe().InitBuffer(buffer, 64)
    buffer.GetWithOffset(F32, 8, 8 if bug else 32)  # here


@catches("misaligned", "Add's src1 starts at byte 16 of 'b' (UB address 272), 16 B past")
def test_a_vector_operand_off_a_block(x, y, ws, bug):
    a, b = scratch(a=64, b=64)
    ac.Add(a, a, b[4 if bug else 8], 8)  # here


@correct(gives=[4])
def test_scalars_and_gm_addresses_need_no_alignment(x, y, ws):
    a = scratch(a=8)
    ac.DataCopy(a, x[1], 8)
    a.SetValue(0, a[1].GetValue(2))
    ac.DataCopyPad(y, a, exactly(1))


@catches("misaligned", "byte 2 of 'x', within an element of float32")
def test_a_block_copy_from_within_an_element(x, y, ws, bug):
    a, odd = scratch(a=8), ac.GlobalTensor(F32).SetGlobalBuffer(x.ReinterpretCast(np.uint8)[2])
    if bug:
        ac.DataCopy(a, odd, 8)  # here
    else:
        ac.DataCopyPad(a, odd, exactly(8), NO_PAD)


@pytest.mark.parametrize(
    ("call", "tensor", "excess", "kind"),
    [
        *[("load", tensor, 4, "gm-overrun") for tensor in ("x", "y")],
        ("load", "x", 508, "gm-overrun"),
        ("load", "x", 512, "out-of-bounds"),
        ("store", "y", 4, "gm-overrun"),
        ("store", "y", 28, "gm-overrun"),
        ("store", "y", 32, "out-of-bounds"),
        *[(call, "ws", 4, "out-of-bounds") for call in ("load", "store")],
    ],
)
def test_how_far_past_a_gm_tensor_is_a_warning(soc, dry, call, tensor, excess, kind):
    def kernel(x, y, ws, excess):
        a, gm = filled(count=256), {"x": x, "y": y, "ws": ws.ReinterpretCast(F32)}[tensor][excess // 4]
        ac.DataCopy(*((a, gm) if call == "load" else (gm, a)), 256)  # here

    assert_clean(simulate(kernel, 0, soc=soc, dry=dry))
    (finding,) = simulate(kernel, excess, soc=soc, dry=dry).findings
    name = "the workspace" if tensor == "ws" else f"'{tensor}'"
    numbers = f"bytes {excess} to {1023 + excess} of {name}, which has 1024 B: {excess} B past its end"
    assert_finding(finding, kind, numbers, severity="warning" if kind == "gm-overrun" else "error", core=0)


def test_an_overrun_leaves_the_memory_behind_an_array_alone(soc):
    def kernel(y):
        ac.DataCopy(y, filled(7), 8)

    whole = np.zeros(8, F32)
    assert npusim.launch(kernel, whole[:5], soc=soc).ok
    assert whole.tolist() == [7] * 5 + [0] * 3


@catches("out-of-bounds", "bytes -4 to 27 of 'x'", "4 B before its start")
def test_a_load_before_the_start_is_no_overrun(x, y, ws, bug):
    ac.DataCopy(scratch(a=8), x[-bug], 8)  # here


@catches("out-of-bounds", "bytes 0 to 1055 of 'y'", "32 B past its end")
def test_the_last_burst_of_a_store_with_gaps(x, y, ws, bug):
    ac.DataCopy(y, filled(), (2, 1, 0, 30 + bug))  # here


@catches("out-of-bounds", "stores to bytes 0 to 31 of 'x', which is a read-only input")
def test_a_store_to_an_input(x, y, ws, bug):
    ac.DataCopy(x if bug else y, filled(), 8)  # here


@catches("out-of-bounds", "SetValue stores to bytes 8 to 11 of 'x'")
def test_a_scalar_store_to_an_input(x, y, ws, bug):
    (x if bug else y).SetValue(2, 1)  # here


@catches("out-of-bounds", "points nowhere")
def test_a_global_tensor_that_was_never_pointed(x, y, ws, bug):
    gm = ac.GlobalTensor(F32)
    if not bug:
        gm.SetGlobalBuffer(x)
    ac.DataCopy(scratch(a=8), gm, 8)  # here


@catches("portability", "DataCopy runs 4 B past the count given to SetGlobalBuffer for 'x'", severity="note")
def test_the_count_of_a_global_tensor_limits_nothing(x, y, ws, bug):
    gm = ac.GlobalTensor(F32).SetGlobalBuffer(x[8], 16 - bug)
    ac.DataCopy(scratch(a=8), gm[8], 8)  # here


@catches("portability", "GetValue runs 4 B past the count", severity="note")
def test_nor_does_it_limit_a_scalar(x, y, ws, bug):
    ac.GlobalTensor(F32).SetGlobalBuffer(x, 4).GetValue(3 + bug)  # here


def test_a_tensor_list_has_an_end(soc, dry):
    def kernel(xs, index):
        xs.GetDataPtr(index)  # here

    xs = [npusim.Spec((8,), F32) if dry else np.zeros(8, F32) for _ in range(2)]
    assert_clean(npusim.launch(kernel, xs, 1, soc=soc))
    (finding,) = npusim.launch(kernel, xs, 2, soc=soc, on_fault="report").findings
    assert_finding(finding, "out-of-bounds", "tensor 2 of a list of 2")


@catches("truncated-copy", "15 float32 elements (60 B) moves only 32 B: the last 28 B", severity="warning")
def test_a_count_that_drops_a_remainder(x, y, ws, bug):
    ac.DataCopy(scratch(a=16), x, 16 - bug)  # here


@catches("truncated-copy", "moves only 0 B: the last 4 B", severity="warning", gives=[1])
def test_a_count_under_one_block(x, y, ws, bug):
    ac.DataCopy(y, filled(), 1 if bug else 8)  # here


@catches("overlap", "dst and src overlap in 'a', 32 B apart", "coincide or be disjoint")
def test_a_shifted_destination_within_a_repeat(x, y, ws, bug):
    a = scratch(a=72)
    ac.Adds(a[8 * bug], a, 1, 64)  # here


@catches("overlap", "repeat 1 reads what repeat 0 wrote")
def test_a_repeat_that_reads_what_an_earlier_one_wrote(x, y, ws, bug):
    a = scratch(a=192)
    dst, src = (a[64], a) if bug else (a, a[64])
    ac.Adds(dst, src, 1, 128)  # here


@catches("overlap", "dst and src0", gives=np.arange(64) * 4 + 384)
def test_only_src1_may_accumulate_over_repeats(x, y, ws, bug):
    a, total = scratch(a=256, total=64)
    load(a, x, 256)
    ac.Duplicate(total, 0, 64)
    sources, strides = ((total, a), (0, 8)) if bug else ((a, total), (8, 0))
    ac.Add(total, *sources, 64, 4, (1, 1, 1, 0, *strides))  # here
    drain()
    ac.DataCopy(y, total, 64)


@catches("overlap", "Cast's dst and src")
def test_a_cast_in_place_may_narrow_but_not_widen(x, y, ws, bug):
    a = scratch(a=256)
    halves = a.ReinterpretCast(F16)
    ac.Cast(*((a, halves) if bug else (halves, a)), ac.RoundMode.CAST_NONE, 256)  # here


@catches("portability", "32 B apart: the manual wants them to coincide", severity="note")
def test_a_source_that_runs_ahead_within_a_repeat(x, y, ws, bug):
    a = scratch(a=128)
    ac.Adds(a, a[8 if bug else 64], 1, 64)  # here


@catches("overlap", "dst block stride of 0")
def test_a_destination_block_stride_of_0(x, y, ws, bug):
    a, b = scratch(a=64, b=64)
    ac.Adds(a, b, 1, 8 + bug, 1, (0, 1, 8, 8))  # here


@catches("overlap", "within UB writes bytes of 'a' that it has yet to read")
def test_a_copy_within_ub_onto_its_own_source(x, y, ws, bug):
    a = scratch(a=64)
    ac.DataCopy(a[8 if bug else 16], a, 16)  # here
