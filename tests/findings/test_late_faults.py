"""A call is decoded once, and a core runs block after block. Nothing may leak from, or be hidden by, an earlier one."""

import numpy as np
import pytest
from findings.harness import (
    EVENT,
    F16,
    F32,
    I32,
    OLD,
    assert_clean,
    assert_finding,
    catches,
    correct,
    drain,
    event,
    exactly,
    filled,
    load,
    queue,
    scratch,
    simulate,
)

from npusim import ascendc as ac


def on_core(core, bug):
    return bug and ac.GetBlockIdx() == core


@catches("uninitialized", "elements of 'y': 24 to 31", cores=4, core=3)
def test_what_an_earlier_block_left_in_ub_is_undefined(x, y, ws, bug):
    a, b = scratch(a=8, b=8)
    if not on_core(3, bug):
        ac.Duplicate(a, 1, 8)
    ac.Abs(b, a, 8)  # other
    drain()
    ac.DataCopy(y[8 * ac.GetBlockIdx()], b, 8)  # here


@catches("uninitialized", "8 of the 256 elements of 'y': 32 to 39", "the workspace from byte 0")
def test_undefined_bytes_in_one_late_round(x, y, ws, bug):
    a, b = scratch(a=8, b=8)
    for tile in range(8):
        ac.DataCopy(a, ws.ReinterpretCast(F32) if bug and tile == 4 else x, 8)  # other
        drain()
        ac.Abs(b, a, 8)
        drain()
        ac.DataCopy(y[8 * tile], b, 8)  # here
        drain()


@catches("uninitialized", "element 43 of 'y'")
def test_one_undefined_scalar_in_a_late_round(x, y, ws, bug):
    a, b, never = scratch(a=8, b=8, never=8)
    ac.Duplicate(a, 1, 8)
    for tile in range(8):
        a.SetValue(3, never.GetValue(0) if bug and tile == 5 else 2)  # other
        ac.Abs(b, a, 8)
        drain()
        ac.DataCopy(y[8 * tile], b, 8)  # here
        drain()


@catches("uninitialized", "elements of 'y': 0 to 7")
def test_more_defined_spans_than_are_remembered(x, y, ws, bug):
    a, b, never, many = scratch(a=8, b=8, never=8, many=1100)
    ac.Duplicate(a, 1, 8)
    for last in (False, True):
        ac.Abs(b, a, 8)
        for index in range(0 if last else 1100):
            many.SetValue(index, 0)
        ac.Abs(a, never if bug else a, 8)  # other
    drain()
    ac.DataCopy(y, b, 8)  # here


@catches("out-of-bounds", "bytes 1024 to 1055 of 'y'", cores=4, core=3)
def test_only_the_last_tile_of_the_last_core_is_outside(x, y, ws, bug):
    a = filled()
    for tile in range(8 + on_core(3, bug)):
        ac.DataCopy(y[64 * ac.GetBlockIdx() + 8 * tile], a, 8)  # here


@catches("race", "V_MTE3", cores=4, core=2)
def test_a_flag_that_one_core_skips_in_one_round(x, y, ws, bug):
    a = scratch(a=8)
    for tile in range(4):
        ac.Duplicate(a, 1, 8)  # other
        if not (on_core(2, bug) and tile == 3):
            event(EVENT.V_MTE3)
        ac.DataCopy(y[32 * ac.GetBlockIdx() + 8 * tile], a, 8)  # here
        event(EVENT.MTE3_V)


@correct(cores=3)
def test_a_block_does_not_race_with_the_one_before_it(x, y, ws):
    a = scratch(a=8)
    ac.DataCopy(a, x, 8)
    event(EVENT.MTE2_MTE3)
    ac.DataCopy(y[8 * ac.GetBlockIdx()], a, 8)


@catches("out-of-bounds", "'a', which has 32 B", cores=4, core=2)
def test_a_buffer_that_is_smaller_on_one_core(x, y, ws, bug):
    ac.Duplicate(scratch(a=8 if on_core(2, bug) else 16), 0, 16)  # here


@catches("out-of-bounds", "into unallocated UB", cores=3, core=2)
def test_a_neighbour_that_only_earlier_cores_placed(x, y, ws, bug):
    pipe = ac.TPipe()
    a = scratch(pipe=pipe, a=8)
    if ac.GetBlockIdx() < 2:
        scratch(pipe=pipe, b=8)
    ac.Duplicate(a, 0, 8 + on_core(2, bug))  # here


@catches("queue-misuse", "after FreeTensor", cores=3, core=2)
def test_use_after_free_on_a_late_core(x, y, ws, bug):
    que = queue(ac.TPipe(), "que")
    a = que.AllocTensor(F32)
    if on_core(2, bug):
        que.FreeTensor(a)  # other
    ac.Duplicate(a, 0, 8)  # here
    que.FreeTensor(a)


def test_a_waiver_on_one_core_does_not_cover_the_next(soc, dry):
    def kernel(x, y, ws, _):
        a = scratch(a=16)
        with ac.allow("overlap" if ac.GetBlockIdx() else "misaligned", "on core 0 only"):
            ac.Duplicate(a[1], 0, 8)  # here

    note, error = simulate(kernel, soc=soc, dry=dry, cores=3).findings
    assert_finding(note, "misaligned", severity="note", core=0)
    assert_finding(error, "misaligned", core=1)
    assert error.count == 2


def test_modes_flags_and_buffers_that_a_block_leaves_do_not_reach_the_next(soc):
    def kernel(x, y, ws, _):
        pipe = ac.TPipe()
        que, a = queue(pipe, "que"), scratch(pipe=pipe, a=64)
        held = que.AllocTensor(F32)
        assert (held.GetSize(), held.GetUserTag()) == (64, -1)
        ac.Duplicate(a, 7, ac.MASK_PLACEHOLDER, 1, isSetMask=False)
        drain()
        ac.DataCopy(y[64 * ac.GetBlockIdx()], a, 64)
        ac.SetFlag(EVENT.V_S, 0)
        ac.SetAtomicAdd(F32)
        ac.SetMaskCount()
        ac.SetVectorMask(F32, 3)
        held.SetUserTag(5)
        held.SetSize(1)

    run = simulate(kernel, soc=soc, cores=4, init=1)
    assert [(finding.kind, finding.count) for finding in run.findings] == [("leftover", 4)] * 4
    assert (run.outputs["y"] == 7).all()


@catches("uninitialized", "the pad register", cores=3, core=2)
def test_nor_does_the_pad_register(x, y, ws, bug):
    a = scratch(a=8)
    if not on_core(2, bug):
        ac.SetPadValue(F32(9))
    ac.DataCopyPad(a, x, exactly(5), (False, 0, 3, 0))  # other
    drain()
    ac.DataCopy(y[8 * ac.GetBlockIdx()], a, 8)  # here


@catches("uninitialized", "SetDeqScale", cores=3, core=2, on=[OLD])
def test_nor_the_dequantisation_scale(x, y, ws, bug):
    a, b = scratch(I32, a=8, b=8)
    if not on_core(2, bug):
        ac.SetDeqScale(1)
    ac.Cast(b.ReinterpretCast(F16), a, ac.RoundMode.CAST_NONE, 8)  # here


@correct(cores=4, dtype=F16, gives=np.repeat([np.inf, 65504, np.inf, np.inf], 16))
def test_nor_saturation(x, y, ws):
    a = filled(60000, F16)
    if ac.GetBlockIdx() == 1:
        ac.SetSaturationFlag(ac.SaturationMode.FLOAT, True)
    ac.Add(a, a, a, 16)
    drain()
    ac.DataCopy(y[16 * ac.GetBlockIdx()], a, 16)


@catches("uninitialized", "elements of 'y': 16 to 23", cores=3, core=2)
def test_a_partial_mask_on_a_late_core(x, y, ws, bug):
    a = scratch(a=64)
    ac.SetVectorMask(F32, 8 if on_core(2, bug) else 16)
    ac.Duplicate(a, 1, ac.MASK_PLACEHOLDER, 1, isSetMask=False)
    drain()
    ac.DataCopy(y[8 * ac.GetBlockIdx()], a[8], 8)  # here


@pytest.mark.parametrize("layouts", ["ww", "wnw", "nwn", "w-n-w", "ww-nn"])
def test_a_library_function_finds_each_cores_own_stack(soc, layouts):
    """A wide layout has one more buffer, just where a narrow one's stack begins. `-` is an idle core."""

    def kernel(x, y, ws, _):
        core, pipe = ac.GetBlockIdx(), ac.TPipe()
        if layouts[core] == "-":
            return
        a, b = scratch(pipe=pipe, a=8, b=8)
        kept = scratch(pipe=pipe, kept=8) if layouts[core] == "w" else a
        load(a, x, 8)
        ac.Duplicate(kept, 1, 8)
        ac.Sin(b, a, 8)
        drain()
        ac.DataCopy(y[8 * core], kept, 8)

    run = simulate(kernel, soc=soc, cores=len(layouts))
    assert_clean(run)
    assert run.outputs["y"][: 8 * len(layouts) : 8].tolist() == [layout != "-" for layout in layouts]


@catches("uninitialized", "Select", cores=3, core=2, on=[OLD])
def test_select_finds_what_lies_in_its_scratch_after_an_idle_core(x, y, ws, bug):
    if ac.GetBlockIdx() == 1:
        return
    _, a = scratch(below=188416 // 4 if on_core(2, bug) else 8, a=192)
    ac.Duplicate(a, 0, 192)
    mask = a[128].ReinterpretCast(np.uint8)
    ac.Select(a[64], mask, a[64], 0, ac.SELMODE.VSEL_TENSOR_SCALAR_MODE, 64)  # other
    drain()
    ac.DataCopy(y[8 * ac.GetBlockIdx()], a, 8)  # here
